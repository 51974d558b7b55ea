//! HDF5 and NetCDF-4, with all that such files say about their own numbers.

use std::path::Path;

use pairlaw::read::Reader;

use crate::{Reading, finish, options, read, refused, sample};

fn species(reading: &Reading) -> Vec<String> {
    reading.frames()[0].species().unwrap().names().to_vec()
}

#[test]
fn netcdf_is_unpacked_and_put_in_order() {
    let packed = read(sample("packed.nc"), "");
    packed.is_clean();
    packed.warns("not seen");
    let axes = read(sample("axes.nc"), "");
    axes.is_clean();
    assert_eq!((axes.ids(), &axes.warnings[..]), (vec![Some(&[1, 2][..]); 2], &[][..]));
}

#[test]
fn arrays_with_body_parts_give_a_position_for_each_animal() {
    for name in ["movement.nc", "sleap.h5", "deeplabcut.h5.gz"] {
        read(sample(name), "dt=0.5").is_clean();
        assert_eq!(read(sample(name), "columns=pos=head").positions()[1], [6.0, 6.0, 8.0, 8.0], "{name}");
    }
}

#[test]
fn filters_are_undone_and_frames_that_were_never_written_left_out() {
    for name in ["blosc", "zstd", "lz4"] {
        let reading = read(sample("filters.h5"), &format!("dt=0.5 columns=pos={name}"));
        reading.is_clean();
        reading.warns("never written");
    }
    refused(sample("filters.h5"), "columns=pos=bzip2", &["bzip2: this is compressed with the HDF5 filter 307"]);
}

#[test]
fn links_are_followed_and_nothing_vanishes() {
    let reading = read(sample("linked.h5"), "");
    assert_eq!((reading.times(), species(&reading)), (vec![0.0, 0.5], vec!["sheep".into(), "wolf".into()]));
    let layout = &reading.description.layout;
    assert!(layout.contains("time=time, id=ids; not used: far, is_wolf, lost, raw/b;"), "{layout}");
    assert_eq!(species(&read(sample("linked.h5"), "species=is_wolf")), ["false", "true"]);
    refused(sample("linked.h5"), "columns=pos=lost", &["lost: this is a link to '/gone', which is not there"]);
    let path = Path::new(env!("CARGO_MANIFEST_DIR")).join("fixtures/samples/linked.h5");
    let message = Reader::open(&path, &options("columns=pos=far")).and_then(finish).err().unwrap().to_string();
    assert!(message.contains("'far' has 60 frames"), "{message}");
}

#[test]
fn records_and_data_frames_are_tables() {
    for name in ["records.h5", "appendable.h5.gz"] {
        let reading = read(sample(name), "");
        reading.is_clean();
        assert_eq!(
            (species(&reading), &reading.warnings[..]),
            (vec!["sheep".into(), "wolf".into()], &[][..]),
            "{name}"
        );
    }
    let fixed = read(sample("fixed.h5.gz"), "");
    fixed.is_clean();
    fixed.warns("'type' is not used: this is a pickle");
    assert_eq!(fixed.ids(), [Some(&[1, 2][..]); 2]);
    let cells = read(sample("frame.h5ad"), "species=is_wolf");
    cells.is_clean();
    assert_eq!(species(&cells), ["false", "true"]);
}

#[test]
fn records_may_hold_texts_of_any_length() {
    let reading = read(sample("texts.h5.gz"), "");
    let first = reading.frames()[0];
    let wolf = first.species().unwrap().kinds().iter().position(|&kind| kind == 1).unwrap();
    assert_eq!(first.species().unwrap().names(), ["sheep", "wolf"]);
    assert_eq!(reading.positions().iter().map(|all| all[2 * wolf]).collect::<Vec<_>>(), [1.5, 5.0]);
    assert!(first.ids().is_some() && reading.ids()[0] == reading.ids()[1]);
}

#[test]
fn obsm_gives_a_value_for_each_cell() {
    for (flags, weights) in [("", [3.0, 4.0]), ("columns=weight=size species=clone", [2.0, 1.0])] {
        let reading = read(sample("weighted.h5ad.gz"), flags);
        reading.is_clean();
        assert_eq!(reading.frames()[1].attribute(pairlaw::Attribute::Weight), Some(&weights[..]));
        assert_eq!(reading.frames()[1].species().is_some(), !flags.is_empty());
    }
}
