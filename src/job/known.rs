//! The words of `--known`: a formula or the path of a table, after two species if it acts only between those.

use std::fs::File;
use std::io::Read;
use std::path::Path;

use crate::{Error, Known, Result};

/// Derived: a million rows, which is far finer than any fit.
const LARGEST: u64 = 1 << 26;

/// As in `-48/r^13`, `core.csv` or `Na,Cl:core.csv`.
pub(super) fn parse(text: &str) -> Result<Known> {
    let (between, force) = split(text);
    let known = if path(text).is_some() { table(force).map_err(|error| error.at(force))? } else { formula(force)? };
    Ok(between.into_iter().fold(known, |known, (a, b)| known.between(a.trim(), b.trim())))
}

/// That of its table, if it is one.
pub(super) fn path(text: &str) -> Option<&Path> {
    Some(Path::new(split(text).1)).filter(|path| path.exists())
}

fn split(text: &str) -> (Option<(&str, &str)>, &str) {
    let parts = text.split_once(':').and_then(|(species, force)| Some((Some(species.split_once(',')?), force)));
    parts.unwrap_or((None, text))
}

fn formula(text: &str) -> Result<Known> {
    text.parse().map(Known::formula).map_err(|error: Error| error.at("--known, which names no file"))
}

/// Two columns, or those that `--csv` writes. Lines before the first number are a header.
fn table(path: &str) -> Result<Known> {
    let (mut bytes, remedy) = (Vec::new(), "Give a text file with two columns, r and φ");
    let read = File::open(path).and_then(|file| file.take(LARGEST + 1).read_to_end(&mut bytes));
    if read.map_err(|error| Error::new(format!("cannot be read: {error}"), remedy))? as u64 > LARGEST {
        return Err(Error::new("the table is larger than 64 MiB", "Give fewer rows"));
    }
    let text = String::from_utf8_lossy(&bytes);
    let text = text.trim_start_matches('\u{feff}');
    let (is_own, mut rows) = (text.starts_with("r,phi,"), Vec::new());
    for (number, line) in (1..).zip(text.lines()) {
        let line = line.split('#').next().unwrap_or_default();
        let fields = match is_own {
            true => Vec::from_iter(line.split(',').take(2)),
            false => line.split([',', ';', ' ', '\t']).filter(|field| !field.is_empty()).collect(),
        };
        match Vec::from_iter(fields.iter().map(|field| field.trim_matches('"').parse().ok()))[..] {
            [Some(r), Some(phi)] => rows.push([r, phi]),
            [] => {}
            [None, ..] if rows.is_empty() => {}
            [Some(_), None] if is_own => {}
            _ => return Err(Error::new(format!("line {number} does not hold two numbers"), remedy)),
        }
    }
    Known::table(rows)
}
