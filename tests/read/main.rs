//! The readers, through their public interface.

mod agents;
mod archives;
mod compressed;
mod damage;
mod fixes;
mod folder;
mod geometry;
mod groups;
mod gsd;
mod hdf5;
mod inspect;
mod jsonl;
mod lammps;
mod molecules;
mod npy;
mod round_trip;
mod species;
mod table;
mod time;
mod tracking;
mod trajectories;
mod velocities;
mod weights;
mod xyz;

use std::io::Cursor;
use std::path::Path;

use pairlaw::read::{Columns, Description, ReadOptions, Reader, Selection, Snapshot};
use pairlaw::{Frame, Result};

/// All that a reader gave.
struct Reading {
    snapshots: Vec<Snapshot>,
    description: Description,
    warnings: Vec<String>,
}

impl Reading {
    fn frames(&self) -> Vec<&Frame> {
        self.snapshots.iter().map(|snapshot| &snapshot.frame).collect()
    }

    fn times(&self) -> Vec<f64> {
        self.frames().into_iter().map(Frame::time).collect()
    }

    fn positions(&self) -> Vec<&[f64]> {
        self.frames().into_iter().map(Frame::positions).collect()
    }

    fn starts(&self) -> Vec<bool> {
        self.snapshots.iter().map(|snapshot| snapshot.starts_run).collect()
    }

    /// The times and positions of [`table::CLEAN`].
    #[track_caller]
    fn is_clean(&self) {
        assert_eq!(self.times(), [0.0, 0.5]);
        assert_eq!(self.positions(), [[1.5, 2.0, 3.0, -4.25], [5.0, 6.0, 7.0, 8.0]]);
    }

    fn ids(&self) -> Vec<Option<&[u64]>> {
        self.frames().into_iter().map(Frame::ids).collect()
    }

    #[track_caller]
    fn warns(&self, text: &str) {
        assert!(matches!(&self.warnings[..], [only] if only.contains(text)), "{:?}", self.warnings);
    }
}

/// Options as on the command line, with `=` before values.
fn options(flags: &str) -> ReadOptions {
    let mut options = ReadOptions::default();
    for flag in flags.split_whitespace() {
        match flag.split_once('=').unwrap_or((flag, "")) {
            ("forces", _) => options.attributes.push(pairlaw::Attribute::Force),
            ("dt", value) => options.dt = Some(value.parse().unwrap()),
            ("timestep", value) => options.timestep = Some(value.parse().unwrap()),
            ("frames", value) => options.frames = value.parse().unwrap(),
            ("columns", value) => options.columns = value.parse().unwrap(),
            ("box", value) => options.sides = Some(value.split(',').map(|side| side.parse().unwrap()).collect()),
            ("species", value) => options.species = value.parse().unwrap(),
            ("velocities", _) => options.velocities = true,
            ("centres", _) => options.centres = true,
            ("no-ids", _) => options.no_ids = true,
            ("timeless", _) => options.timeless = true,
            _ => panic!("{flag}"),
        }
    }
    options
}

fn attempt(bytes: impl AsRef<[u8]>, flags: &str) -> Result<Reading> {
    finish(Reader::new("in", Cursor::new(bytes.as_ref().to_vec()), &options(flags))?)
}

fn finish(mut reader: Reader) -> Result<Reading> {
    let snapshots = reader.by_ref().collect::<Result<_>>()?;
    Ok(Reading { snapshots, description: reader.description().clone(), warnings: reader.warnings().to_vec() })
}

fn sample(name: &str) -> Vec<u8> {
    std::fs::read(Path::new(env!("CARGO_MANIFEST_DIR")).join("fixtures/samples").join(name)).unwrap()
}

#[track_caller]
fn read(bytes: impl AsRef<[u8]>, flags: &str) -> Reading {
    attempt(bytes, flags).unwrap()
}

#[track_caller]
fn refused(bytes: impl AsRef<[u8]>, flags: &str, parts: &[&str]) {
    let message = attempt(bytes, flags).err().expect("an error").to_string();
    assert!(parts.iter().all(|part| message.contains(part)), "{message}");
}

#[test]
fn other_formats_are_named() {
    let cases: [(&[u8], &str); 9] = [
        (pairlaw::SKETCH_MAGIC, "a sketch"),
        (b"BZh91", "bzip2 -dc"),
        (b"\x80\x04\x95", "pickle"),
        (b"ARROW1\0\0", "Parquet or CSV"),
        (b"PAR1\x15", "damaged"),
        (b"\x89HDF\r\n", "damaged"),
        (b"\x01\0\0\0", "binary"),
        (b"Dear all,\nhello\n", "no rows of numbers"),
        (b"", "nothing in it"),
    ];
    for (bytes, name) in cases {
        refused(bytes, "", &["in: ", name]);
    }
}

#[test]
fn paths_are_opened_whatever_their_extension() {
    let folder = tempfile::tempdir().unwrap();
    let open = |path: &Path| Reader::open(path, &ReadOptions::default());
    let path = folder.path().join("table.npy");
    assert!(open(&path).err().unwrap().to_string().contains("table.npy: cannot be read"));
    assert!(open(folder.path()).err().unwrap().to_string().contains("has a number in its name"));

    std::fs::write(&path, "t,x\n0,1\n0,2\n1,3\n1,4\n").unwrap();
    let mut reader = open(&path).unwrap();
    let mut progress = vec![reader.progress()];
    while reader.next().is_some() {
        progress.push(reader.progress());
    }
    assert_eq!(progress, [(0, Some(20)), (10, Some(20)), (20, Some(20))]);
}

#[test]
fn malformed_options_are_refused() {
    for text in ["", "5", "3:2", "::0", "-1:", "1:2:3:4"] {
        assert!(text.parse::<Selection>().unwrap_err().to_string().contains("A:B:STEP"), "{text}");
    }
    for text in ["", "time", "time=", "size=m", "mass=a+b", "id=a+b", "pos=x+", "run=a,run=b"] {
        assert!(text.parse::<Columns>().unwrap_err().to_string().contains("pos=NAME+NAME"), "{text}");
    }
    let table = "t,x,y\n0,1,2\n0,2,3\n";
    refused(table, "dt=0", &["--dt is 0"]);
    refused(table, "box=-1", &["side of -1"]);
    refused(table, "box=1,2,3", &["--box has 3 sides", "2 coordinates"]);
}
