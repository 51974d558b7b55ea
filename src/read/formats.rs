//! Tells the format from the first bytes.

use std::io::Read;

use super::array::{hdf5, npy, npz};
use super::binary::{dcd, trr, xtc};
use super::input::{Input, cut_short, unreadable};
use super::source::Source;
use super::warnings::Warnings;
use super::{ReadOptions, delimited, gro, gsd, jsonl, lammps, parquet, text, workbook, xyz};
use crate::{Error, Result};

/// The start of an input, as bytes and as text.
pub(super) struct Head<'a> {
    pub bytes: &'a [u8],
    pub text: &'a str,
}

pub(super) struct Format {
    pub recognises: fn(&Head) -> bool,
    pub open: Open,
}

type Open = fn(Input, &ReadOptions, &mut Warnings) -> Result<Box<dyn Source>>;

/// The first that recognises the input reads it. A text table has no mark of its own, so it comes last.
const FORMATS: &[Format] = &[
    npy::FORMAT,
    workbook::FORMAT,
    npz::FORMAT,
    hdf5::FORMAT,
    parquet::FORMAT,
    gsd::FORMAT,
    xtc::FORMAT,
    trr::FORMAT,
    dcd::FORMAT,
    lammps::binary::FORMAT,
    gro::FORMAT,
    jsonl::FORMAT,
    lammps::FORMAT,
    xyz::FORMAT,
    delimited::FORMAT,
];

pub(super) const EXPORT: &str = "Export the positions as CSV with the columns time,id,x,y, or with numpy.save as floats \
                                 of the shape [frame, particle, axis], with NaN for missing particles";

const NETCDF: &str = "Convert it with nccopy -k nc4, or save it from xarray with format='NETCDF4'";

/// The marks of formats that are not read, their names, and what to do instead.
const FOREIGN: &[(&[u8], &str, &str)] = &[
    (b"\xfd7zXZ", "xz data", "Use xz -dc FILE | pairlaw fit - to unpack it on the way in"),
    (b"PAIRLAW\0", "a sketch", "Give it to `pairlaw fit` or `pairlaw merge` as a plain file"),
    (b"BZh", "bzip2 data", "Use bzip2 -dc FILE | pairlaw fit - to unpack it on the way in"),
    (b"ARROW1", "an Arrow (Feather) table", "Save it as Parquet or CSV"),
    (b"\xd0\xcf\x11\xe0", "an old or encrypted Excel workbook", "Save it as .xlsx without a password, or as CSV"),
    (b"CDF\x01", "classic NetCDF", NETCDF),
    (b"CDF\x02", "classic NetCDF", NETCDF),
    (b"MATLAB", "a MATLAB file", EXPORT),
    (b"\x80", "a Python pickle, whose loading can run any code", EXPORT),
];

pub(super) fn open(input: Input, options: &ReadOptions, warnings: &mut Warnings) -> Result<Box<dyn Source>> {
    let mut decoded = Vec::new();
    text::decode(input.head()).read_to_end(&mut decoded).map_err(unreadable)?;
    let head = Head {
        bytes: input.head(),
        text: &String::from_utf8_lossy(&decoded).replace("\r\n", "\n").replace('\r', "\n"),
    };
    if head.bytes.is_empty() {
        return Err(Error::new("there is nothing in it", cut_short().remedy));
    }
    if let Some((_, name, remedy)) = FOREIGN.iter().find(|(mark, ..)| head.bytes.starts_with(mark)) {
        return Err(Error::new(format!("this is {name}; it is not read"), *remedy));
    }
    match FORMATS.iter().find(|format| (format.recognises)(&head)) {
        Some(format) => (format.open)(input, options, warnings),
        None => Err(Error::new("this is binary data, in none of the formats that are read", EXPORT)),
    }
}
