//! The kinds of output, and how an earlier one is told from any other file.
//!
//! A file that cannot be read, or that shows no sure sign of its kind, is of none.

use std::collections::HashMap;
use std::fs::File;
use std::io::{BufReader, Read};
use std::path::Path;

use serde::Deserialize;
use serde::de::{DeserializeOwned, IgnoredAny};

use crate::report::{GROMACS_HEADER, HOOMD_HEADER};
use crate::sketch::Checkpointed;
use crate::{CSV_HEADER, LAMMPS_HEADER, SKETCH_MAGIC};

/// The marks of a file are within so many bytes of its start.
const HEAD_BYTES: u64 = 1024;

#[derive(Clone, Copy, PartialEq)]
pub enum Kind {
    Fit,
    Inspection,
    Check,
    Csv,
    Arrays,
    Prediction,
    Report,
    LammpsTable,
    GromacsTable,
    HoomdTable,
    Sketch,
}

impl Kind {
    /// What writes it, for messages.
    pub fn writer(self) -> &'static str {
        match self {
            Self::Fit => "fit --json",
            Self::Inspection => "inspect --json",
            Self::Check => "check --json",
            Self::Csv => "--csv",
            Self::Arrays => "--arrays",
            Self::Prediction => "predict",
            Self::Report => "--report",
            Self::LammpsTable => "--lammps-table",
            Self::GromacsTable => "--gromacs-table",
            Self::HoomdTable => "--hoomd-table",
            Self::Sketch => "sketch or merge",
        }
    }

    /// Whether a regular file is such an output, of this release or an earlier one.
    pub fn recognises(self, path: &Path) -> bool {
        match self {
            Self::Fit => has_fields(json(path), &["format", "data", "kernels", "spectrum", "verdict"]),
            Self::Inspection => {
                has_fields(json(path).map(|WithData { data }| data), &["runs", "frames", "particles", "dimension"])
                    && has_fields(json(path), &["warnings"])
                    && !Self::Fit.recognises(path)
            }
            Self::Check => has_fields(json(path), &["verdict", "repeats", "distance", "free_energy"]),
            Self::Csv => head(path).starts_with(CSV_HEADER.as_bytes()),
            Self::Arrays => has_members(path, &["weighted_functions.npy", "unweighted_functions.npy"]),
            Self::Prediction => has_members(path, &["positions.npy", "modelled.npy", "interpolated.npy"]),
            Self::Report => {
                let head = head(path);
                head.starts_with(b"<!DOCTYPE html>") && memchr::memmem::find(&head, b"<title>pairlaw: ").is_some()
            }
            Self::LammpsTable => head(path).starts_with(LAMMPS_HEADER.as_bytes()),
            Self::GromacsTable => head(path).starts_with(GROMACS_HEADER.as_bytes()),
            Self::HoomdTable => head(path).starts_with(HOOMD_HEADER.as_bytes()),
            // A checkpoint begins like a sketch, but another call may be waiting to go on from it.
            Self::Sketch => is_sketch(path) && File::open(path).is_ok_and(|file| Checkpointed::read(file).is_err()),
        }
    }
}

/// Whether it is a sketch or a checkpoint. A pipe is neither, since looking would take its first bytes.
pub fn is_sketch(path: &Path) -> bool {
    path.is_file() && head(path).starts_with(SKETCH_MAGIC)
}

fn head(path: &Path) -> Vec<u8> {
    let mut head = Vec::new();
    let _ = File::open(path).and_then(|file| file.take(HEAD_BYTES).read_to_end(&mut head));
    head
}

/// The names in a JSON object. The values are skipped, so a large file takes little memory.
type Fields = HashMap<String, IgnoredAny>;

#[derive(Deserialize)]
struct WithData {
    data: Fields,
}

/// `None` also if more follows the value, as in a history of fits.
fn json<T: DeserializeOwned>(path: &Path) -> Option<T> {
    serde_json::from_reader(BufReader::new(File::open(path).ok()?)).ok()
}

fn has_fields(fields: Option<Fields>, names: &[&str]) -> bool {
    fields.is_some_and(|fields| names.iter().all(|&name| fields.contains_key(name)))
}

fn has_members(path: &Path, names: &[&str]) -> bool {
    let archive = File::open(path).ok().and_then(|file| zip::ZipArchive::new(file).ok());
    archive.is_some_and(|archive| names.iter().all(|name| archive.index_for_name(name).is_some()))
}
