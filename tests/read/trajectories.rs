//! The binary trajectories of GROMACS, LAMMPS and NAMD, and GRO. Each run was saved in several formats at once, and
//! `fixtures/molecules/README.md` describes it.

use std::path::{Path, PathBuf};

use pairlaw::read::Reader;
use pairlaw::{Attribute, Cell, Frame, Units};

use crate::{Reading, attempt, finish, options, read, refused};

pub fn path(name: &str) -> PathBuf {
    Path::new(env!("CARGO_MANIFEST_DIR")).join("fixtures/molecules").join(name)
}

pub fn file(name: &str) -> Vec<u8> {
    std::fs::read(path(name)).unwrap()
}

#[track_caller]
pub fn assert_near(ours: &[f64], theirs: &[f64], tolerance: f64) {
    let is_near = ours.len() == theirs.len() && ours.iter().zip(theirs).all(|(a, b)| (a - b).abs() <= tolerance);
    assert!(is_near, "{ours:?} is not {theirs:?}");
}

fn shape(cell: Option<&Cell>) -> Vec<f64> {
    [cell.unwrap().sides(), &cell.unwrap().tilt()].concat()
}

/// The same but for whole edges of the box, which `theirs` gives.
#[track_caller]
pub fn assert_images(ours: &[f64], theirs: &Frame, tolerance: f64) {
    let [lx, ly, lz, xy, xz, yz] = shape(theirs.cell())[..] else { panic!() };
    assert_eq!(ours.len(), theirs.positions().len());
    for (a, b) in ours.chunks(3).zip(theirs.positions().chunks(3)) {
        let mut gap = [a[0] - b[0], a[1] - b[1], a[2] - b[2]];
        for (axis, edge) in [[lx, 0.0, 0.0], [xy, ly, 0.0], [xz, yz, lz]].into_iter().enumerate().rev() {
            let count = (gap[axis] / edge[axis]).round();
            gap = std::array::from_fn(|k| gap[k] - count * edge[k]);
        }
        assert_near(&gap, &[0.0; 3], tolerance);
    }
}

/// Whether the frames agree in their boxes, their positions and these attributes.
#[track_caller]
fn assert_alike(ours: &Reading, theirs: &Reading, tolerance: f64, attributes: &[Attribute]) {
    assert_eq!(ours.frames().len(), theirs.frames().len());
    for (ours, theirs) in ours.frames().into_iter().zip(theirs.frames()) {
        assert_near(&shape(ours.cell()), &shape(theirs.cell()), 1e-5);
        assert_images(ours.positions(), theirs, tolerance);
        for &attribute in attributes {
            assert_near(ours.attribute(attribute).unwrap(), theirs.attribute(attribute).unwrap(), tolerance);
        }
    }
}

#[test]
fn the_formats_of_gromacs_give_what_its_text_shows() {
    let [gro, xtc, trr] = ["gro", "xtc", "trr"].map(|kind| read(file(&format!("gromacs.{kind}")), "velocities forces"));
    let first = gro.frames()[0];
    assert_eq!((first.len(), &first.positions()[..3]), (18, &[1.85, 0.3, 0.3][..]));
    assert_eq!(first.velocities().unwrap()[..3], [0.6906, -0.0003, -0.1431]);
    assert_eq!(shape(first.cell()), [2.0, 2.1, 2.2, 0.3, 0.2, -0.4]);
    assert_alike(&xtc, &gro, 1e-12, &[]);
    assert_alike(&trr, &gro, 5.1e-4, &[Attribute::Velocity]);
    for reading in [&gro, &xtc, &trr] {
        assert_eq!(reading.times(), [0.0, 0.01, 0.02]);
    }
    for name in ["gromacs.gro", "gromacs.xtc", "gromacs.trr"] {
        assert_eq!(read(file(name), "timestep=2").times(), [0.0, 20.0, 40.0]);
    }
    // MDAnalysis has read the TRR and written this.
    let h5md = read(file("mda.h5md.gz"), "velocities forces");
    assert_alike(&h5md, &trr, 1e-3, &[Attribute::Velocity, Attribute::Force]);
    assert_eq!(h5md.times(), trr.times());
    assert!(gro.warnings.is_empty());
    xtc.warns("XTC names neither molecules nor types");
}

#[test]
fn a_trr_may_store_its_parts_at_different_steps() {
    let uneven = read(file("uneven.trr"), "velocities forces");
    assert_alike(&uneven, &read(file("gromacs.trr"), "velocities"), 1e-4, &[Attribute::Velocity]);
    assert!(uneven.warnings.concat().contains("only some particles or frames have forces"));
    assert!(read(file("uneven.trr"), "").description.layout.contains("not used: velocities, forces"));
}

#[test]
fn the_formats_of_lammps_give_what_its_text_dump_holds() {
    let flags = "velocities forces columns=mass=mass";
    let (text, binary) = (read(file("lammps.dump"), flags), read(file("lammps.bin"), flags));
    let all = [Attribute::Velocity, Attribute::Force, Attribute::Charge, Attribute::Molecule, Attribute::Mass];
    assert_alike(&binary, &text, 1e-6, &all);
    assert_near(binary.positions()[2], text.positions()[2], 1e-6);
    assert_eq!(binary.times(), [0.0, 10.0, 20.0]);
    assert_eq!(binary.frames()[0].species().unwrap().names(), ["1", "2", "3"]);
    assert_eq!(text.frames()[0].species().unwrap().names(), ["Ar", "HW", "OW"]);
    assert_alike(&read(file("atom.bin"), ""), &text, 1e-6, &[]);

    let dcd = read(file("lammps.dcd"), "");
    assert_alike(&dcd, &text, 1e-5, &[]);
    assert_eq!(dcd.times(), [0.0, 10.0, 20.0]);
    dcd.warns("DCD names neither molecules nor types");
    let in_angstroms = Vec::from_iter(read(file("lammps.xtc"), "").positions()[2].iter().map(|x| 10.0 * x));
    assert_images(&in_angstroms, text.frames()[2], 5.1e-3);

    // The species are stored in the first frame only.
    let [h5md, upright] = ["lammps.h5md.gz", "upright.dump"].map(|name| read(file(name), "velocities forces"));
    assert_alike(&h5md, &upright, 1e-6, &all[..2]);
    assert_near(h5md.positions()[2], upright.positions()[2], 1e-6);
    assert_eq!((h5md.times(), h5md.frames()[2].species()), (binary.times(), upright.frames()[2].species()));
}

#[test]
fn h5md_may_have_ids_bonds_open_sides_and_fixed_intervals() {
    let reading = read(file("open.h5md.gz"), "");
    assert_eq!(reading.times(), [1.0, 1.5]);
    assert_eq!(reading.ids(), [Some(&[3, 5, 7][..]), Some(&[3, 5][..])]);
    assert_eq!(reading.positions(), [&[3.0, 4.0, 5.0, 6.0, 1.0, 2.0][..], &[3.5, 4.5, 5.5, 6.5]]);
    let first = reading.frames()[0];
    assert_eq!(first.cell().unwrap().sides(), [9.0, f64::INFINITY]);
    assert_eq!(first.species().unwrap().names(), ["Cl", "Na"]);
    assert_eq!(first.attribute(Attribute::Charge), Some(&[-1.0, 0.0, 1.0][..]));
    let &[a, b, c] = first.attribute(Attribute::Molecule).unwrap() else { panic!() };
    assert!(a == c && a != b);
}

#[test]
fn xtc_is_unpacked_at_any_precision_and_number_of_atoms() {
    let truth = read(file("gromacs.trr"), "");
    // Three coordinates take more than 56 bits, and then more than 24 bits each.
    for name in ["fine.xtc", "finest.xtc"] {
        assert_alike(&read(file(name), ""), &truth, 2e-6, &[]);
    }
    assert_near(read(file("few.xtc"), "").positions()[2], &truth.positions()[2][..12], 1e-6);
}

#[test]
fn each_format_names_its_units() {
    for (name, units) in [
        ("gromacs.xtc", Some(Units::Gromacs)),
        ("gromacs.trr", Some(Units::Gromacs)),
        ("gromacs.gro", Some(Units::Gromacs)),
        ("mda.h5md.gz", Some(Units::Gromacs)),
        ("mda.dcd", Some(Units::Real)),
        ("lammps.bin", Some(Units::Real)),
        ("lammps.dcd", None),
        ("lammps.h5md.gz", None),
    ] {
        assert_eq!(Reader::open(&path(name), &options("")).unwrap().units(), units, "{name}");
    }
    let dcd = read(file("mda.dcd"), "");
    assert_near(&dcd.times(), &[0.0, 10.0, 20.0], 1e-4);
    assert_near(&shape(dcd.frames()[0].cell()), &[20.0, 21.0, 22.0, 3.0, 2.0, -4.0], 1e-4);
}

/// As CHARMM writes it on a big-endian machine, with the box as a symmetric matrix and the second of two atoms fixed.
#[test]
fn a_dcd_may_be_big_endian_with_fixed_atoms() {
    let record = |bytes: Vec<u8>| {
        [&(bytes.len() as u32).to_be_bytes(), &bytes[..], &(bytes.len() as u32).to_be_bytes()].concat()
    };
    let ints = |ints: &[u32]| record(ints.iter().flat_map(|int| int.to_be_bytes()).collect());
    let axes =
        |axes: [&[f32]; 3]| axes.map(|axis| record(axis.iter().flat_map(|x| x.to_be_bytes()).collect())).concat();
    let cell = record([4.0, 3.0, 9.0, 0.0, 0.0, 7.0_f64].map(f64::to_be_bytes).concat());
    let mut header = [0; 21];
    (header[0], header[3], header[9], header[11], header[20]) = (u32::from_be_bytes(*b"CORD"), 5, 1, 1, 40);
    let first = axes([&[4.0, 0.0], &[3.0, 0.0], &[1.0, 2.0]]);
    let bytes =
        [ints(&header), ints(&[0]), ints(&[2]), ints(&[1]), cell.clone(), first, cell, axes([&[8.0], &[6.0], &[3.0]])];
    let reading = read(bytes.concat(), "columns=pos=x+y+z timestep=1");
    assert_eq!(reading.times(), [0.0, 5.0]);
    assert_near(reading.positions()[1], &[10.0, 0.0, 3.0, 0.0, 0.0, 2.0], 1e-12);
    assert_near(&shape(reading.frames()[1].cell()), &[5.0, 5.4, 7.0, 7.8, 0.0, 0.0], 1e-12);
}

#[test]
fn the_files_of_the_processors_are_joined() {
    let (whole, open) = (read(file("lammps.dump"), ""), |path: &Path| finish(Reader::open(path, &options(""))?));
    for start in ["dump", "step"] {
        let folder = tempfile::tempdir().unwrap();
        let names = path("parts").read_dir().unwrap().map(|entry| entry.unwrap().file_name().into_string().unwrap());
        let mut names = Vec::from_iter(names.filter(|name| name.starts_with(start)));
        names.sort();
        for name in &names {
            std::fs::copy(path("parts").join(name), folder.path().join(name)).unwrap();
        }
        let joined = open(folder.path()).unwrap();
        assert_alike(&joined, &whole, 1e-6, &[Attribute::Molecule]);
        assert_eq!((joined.ids(), joined.starts(), joined.warnings.len()), (whole.ids(), whole.starts(), 0));
        for name in &names {
            assert!(open(&folder.path().join(name)).err().unwrap().cause.contains("one processor's part"), "{name}");
        }
        std::fs::rename(folder.path().join(&names[1]), folder.path().join(names[1].replace(".1", ".2"))).unwrap();
        assert!(open(folder.path()).err().unwrap().cause.contains("is missing"));
    }
}

#[test]
fn a_file_that_is_cut_anywhere_gives_its_whole_frames_and_says_so() {
    for name in ["gromacs.xtc", "gromacs.trr", "gromacs.gro", "lammps.dcd", "atom.bin"] {
        let (bytes, whole) = (file(name), read(file(name), ""));
        let mut quiet = 0;
        for end in 1..bytes.len() {
            let Ok(reading) = attempt(&bytes[..end], "") else { continue };
            if reading.warnings.concat().contains("no line break follows the box") {
                continue;
            }
            for (cut, whole) in reading.frames().into_iter().zip(whole.frames()) {
                assert_eq!((cut.positions(), cut.cell()), (whole.positions(), whole.cell()), "{name} up to {end}");
            }
            quiet += usize::from(!reading.warnings.concat().contains("cut short"));
        }
        // Only a cut between frames cannot be told, which in text may be on either side of the line break.
        assert_eq!(quiet, if name.ends_with("gro") { 4 } else { 2 }, "{name}");
    }
}

#[test]
fn damage_is_named_with_its_frame() {
    let changed = |name: &str, at: usize, with: &[u8]| {
        let mut bytes = file(name);
        bytes[at..at + with.len()].copy_from_slice(with);
        bytes
    };
    refused(changed("gromacs.xtc", 164, b"junk"), "", &["frame 1", "the mark of XTC"]);
    refused(changed("gromacs.xtc", 88, b"\x7f"), "", &["frame 0", "malformed"]);
    refused(changed("gromacs.trr", 64, b"\x01"), "", &["frame 0", "do not fit its number of atoms"]);
    refused(changed("lammps.dcd", 271, b"\x01"), "", &["frame 0", "another length"]);
    refused(changed("lammps.bin", 34, b"\x0f"), "", &["frame 0", "do not fit"]);
    refused(changed("gromacs.gro", 128, b"x"), "", &["line 4", "fixed columns"]);
}
