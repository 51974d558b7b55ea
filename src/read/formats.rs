//! Tells the format from the first bytes.

use std::io::Read;

use super::input::Input;
use super::source::Source;
use super::warnings::Warnings;
use super::{ReadOptions, lammps, npy, table, text};
use crate::{Error, Result};

/// The start of an input, as bytes and as text.
pub(super) struct Head<'a> {
    pub bytes: &'a [u8],
    pub text: &'a str,
}

pub(super) struct Format {
    pub name: &'static str,
    pub recognises: fn(&Head) -> bool,
    pub open: Open,
}

type Open = fn(Input, &ReadOptions, &mut Warnings) -> Result<Box<dyn Source>>;

/// The first that recognises the input reads it. A table has no mark of its own, so it comes last.
const FORMATS: &[Format] = &[npy::FORMAT, lammps::FORMAT, table::FORMAT];

const EXPORT: &str = "Export the positions as CSV with the columns time,id,x,y, or with numpy.save as an array of the \
                      shape [frame, particle, axis]";

/// The marks of formats that are not read, their names, and what to do instead.
const FOREIGN: &[(&[u8], &str, &str)] = &[
    (b"\x1f\x8b", "gzip", "Use gzip -dc FILE | pairlaw fit - to unpack it on the way in"),
    (b"\x28\xb5\x2f\xfd", "zstd", "Use zstd -dc FILE | pairlaw fit - to unpack it on the way in"),
    (b"\xfd7zXZ", "xz", "Use xz -dc FILE | pairlaw fit - to unpack it on the way in"),
    (b"BZh", "bzip2", "Use bzip2 -dc FILE | pairlaw fit - to unpack it on the way in"),
    (b"PK\x03\x04", "zip (.npz, .xlsx)", "Unzip an .npz and give the .npy of positions; save a workbook as CSV"),
    (b"PAR1", "Parquet", "Convert it: pandas.read_parquet(FILE).to_csv('run.csv')"),
    (b"\x89HDF", "HDF5", EXPORT),
    (b"\xdf\x65\xdf\x65\xdf\x65\xdf\x65", "GSD", EXPORT),
    (b"\x80", "Python pickle", EXPORT),
];

pub(super) fn open(
    input: Input,
    options: &ReadOptions,
    warnings: &mut Warnings,
) -> Result<(&'static str, Box<dyn Source>)> {
    let mut decoded = Vec::new();
    text::decode(input.head()).read_to_end(&mut decoded).map_err(super::input::unreadable)?;
    let head = Head { bytes: input.head(), text: &String::from_utf8_lossy(&decoded) };
    if head.bytes.is_empty() {
        return Err(Error::new("there is nothing in it", "Check that the program that wrote it has finished"));
    }
    if let Some((name, remedy)) = foreign(&head) {
        return Err(Error::new(format!("this is {name} data, which is not read"), remedy));
    }
    match FORMATS.iter().find(|format| (format.recognises)(&head)) {
        Some(format) => Ok((format.name, (format.open)(input, options, warnings)?)),
        None => Err(Error::new("this is binary data, not a table, an .npy array or a LAMMPS text dump", EXPORT)),
    }
}

fn foreign(head: &Head) -> Option<(&'static str, &'static str)> {
    if let Some(&(_, name, remedy)) = FOREIGN.iter().find(|(mark, ..)| head.bytes.starts_with(mark)) {
        return Some((name, remedy));
    }
    let lines: Vec<&str> = head.text.lines().map(str::trim).take(3).collect();
    if matches!(lines[..], [count, _, row] if count.parse::<u64>().is_ok() && row.split_whitespace().count() >= 4) {
        return Some(("XYZ", EXPORT));
    }
    let squeezed: String = head.text.split_whitespace().take(2).collect();
    ["{\"", "[{", "[["].iter().any(|mark| squeezed.starts_with(mark)).then_some(("JSON", EXPORT))
}
