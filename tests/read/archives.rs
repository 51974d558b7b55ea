//! Parquet, .npz and AnnData.

use crate::{read, refused, sample};

#[test]
fn every_layout_gives_the_same_frames() {
    for name in ["long.parquet", "agents.parquet", "arrays.npz", "columns.npz"] {
        let reading = read(sample(name), "");
        reading.is_clean();
        assert_eq!((reading.ids(), &reading.warnings[..]), (vec![Some(&[1, 2][..]); 2], &[][..]), "{name}");
    }
    let nested = read(sample("nested.parquet"), "");
    nested.is_clean();
    nested.warns("not seen");
}

#[test]
fn unnamed_arrays_must_be_chosen() {
    refused(sample("unnamed.npz"), "", &["arr_0, arr_1", "--columns pos=arr_0"]);
    read(sample("unnamed.npz"), "columns=pos=arr_0,time=arr_2").is_clean();
    assert_eq!(read(sample("unnamed.npz"), "columns=pos=arr_1[2]").positions(), [[4.0, -8.5], [12.0, 16.0]]);
}

#[test]
fn unusable_archives_are_refused() {
    refused(sample("pickled.npz"), "", &["trajectories", "pickle", "numpy.save"]);
    refused(sample("swapped.npz"), "", &["'t' has the shape [2]", "3 frames", "swapaxes"]);
    refused(sample("axes.npz"), "", &["numpy.stack"]);
    refused(sample("hollow.h5"), "", &["positions", "ends before the data"]);
    let mut bytes = sample("columns.npz");
    let at = memchr::memmem::find(&bytes, &(-4.25_f64).to_le_bytes()).unwrap();
    bytes[at] = 1;
    refused(bytes, "", &["checksum"]);
}

#[test]
fn anndata_has_labelled_times_and_no_identities() {
    let reading = read(sample("cells.h5ad"), "");
    assert_eq!(reading.times(), [3.0, 10.0]);
    assert_eq!(reading.positions(), [[5.0, 6.0, 7.0, 8.0], [1.5, 2.0, 3.0, -4.25]]);
    assert_eq!((reading.ids(), &reading.warnings[..]), (vec![None; 2], &[][..]));
    assert!(reading.description.layout.starts_with("time=day, no ids, pos=X_pca"));
    let genes = read(sample("cells.h5ad"), "columns=pos=X");
    assert_eq!(genes.positions(), [[0.0, 0.0, 5.0, 6.0, 7.0, 0.0], [0.0, 1.0, 2.0, 3.0, 0.0, 4.0]]);
}

#[test]
fn dates_and_text_ids_are_read_from_named_arrays() {
    let reading = read(sample("dated.npz"), "");
    assert_eq!((reading.times(), &reading.warnings[..]), (vec![0.0, 0.5], &[][..]));
    assert!(reading.description.layout.ends_with("time=times, id=ids; not used: T, title"));
    assert!(reading.ids()[0].is_some() && reading.ids()[0] == reading.ids()[1]);
}

#[test]
fn parquet_keeps_what_pandas_says_of_its_columns() {
    read(sample("indexed.parquet"), "timestep=0.05").is_clean();
    let reading = read(sample("unsigned.parquet"), "");
    reading.is_clean();
    assert_eq!(reading.ids()[0], Some(&[(1 << 32) - 2, (1 << 32) - 1][..]));
}
