//! NumPy's .npz: a zip archive of .npy files.

use std::fs::File;
use std::io::{self, BufReader, Read, Seek, SeekFrom};
use std::sync::Arc;

use flate2::CrcReader;
use flate2::read::DeflateDecoder;
use zip::{CompressionMethod, ZipArchive};

use super::Elements;
use super::archive::{self, Archive, Member};
use super::npy::Header;
use crate::read::ReadOptions;
use crate::read::formats::Format;
use crate::read::guard::guarded;
use crate::read::input::{Input, Stored, damaged, unreadable};
use crate::read::source::Source;
use crate::read::table::Batches;
use crate::read::text::printable;
use crate::read::warnings::Warnings;
use crate::{Error, Result};

pub(in crate::read) const FORMAT: Format = Format { recognises: |head| head.bytes.starts_with(b"PK\x03\x04"), open };

struct Npz {
    stored: Arc<Stored>,
    zip: ZipArchive<File>,
    /// The place in the archive of each member.
    entries: Vec<usize>,
}

fn open(input: Input, options: &ReadOptions, warnings: &mut Warnings) -> Result<Box<dyn Source>> {
    let in_folder = input.in_folder;
    let stored = Arc::new(input.store()?);
    let file = stored.open()?;
    let mut npz = Npz { stored, zip: guarded(|| ZipArchive::new(file))?, entries: Vec::new() };
    let (mut members, mut unusable) = (Vec::new(), None);
    for entry in 0..npz.zip.len() {
        let name = printable(guarded(|| npz.zip.by_index_raw(entry))?.name_raw());
        let Some(name) = name.strip_suffix(".npy") else { continue };
        let header = Header::read(&mut npz.unpack(entry)?).map_err(|error| error.at(name))?;
        let member = Member { name: name.to_owned(), lengths: header.lengths.clone(), is_text: header.holds_texts() };
        match header.element() {
            Err(_) if member.may_be_species(options) && !member.is_text => {
                let cause = format!("the types in '{name}' are not plain numbers or text");
                let remedy = "numpy.array(types, dtype=str, order='C')";
                if options.species.name().is_some() {
                    return Err(Error::new(cause, format!("Save {remedy}")));
                }
                warnings.once("pooled", format_args!("{cause}, and are not read; save {remedy}"));
            }
            Err(error) if !member.may_be_species(options) => unusable = unusable.or(Some(error.at(name))),
            _ => {
                members.push(member);
                npz.entries.push(entry);
            }
        }
    }
    // Beside positions, a pickle of settings does no harm. Without them, it may be where they are.
    match unusable {
        Some(error) if members.iter().all(|member| member.lengths.len() < 2) => Err(error),
        _ if members.is_empty() => Err(Error::new(
            "this is a zip archive without NumPy arrays, such as a workbook",
            "Save a workbook as CSV; unzip anything else, and give the files",
        )),
        _ => archive::open("NumPy archive", npz, members, in_folder, options, warnings),
    }
}

impl Npz {
    /// The library's own readers borrow the archive, which allows one at a time and no streaming.
    fn unpack(&mut self, entry: usize) -> Result<Entry> {
        let about = guarded(|| self.zip.by_index_raw(entry))?;
        let mut file = self.stored.open()?;
        file.seek(SeekFrom::Start(about.data_start().unwrap_or_default())).map_err(unreadable)?;
        let packed = BufReader::new(file.take(about.compressed_size()));
        let (bytes, size): (Box<dyn Read + Send>, _) = match about.compression() {
            CompressionMethod::Stored => (Box::new(packed), about.size().min(self.stored.size)),
            CompressionMethod::Deflated => (Box::new(DeflateDecoder::new(packed)), about.size()),
            _ => return Err(damaged("a kind of compression that NumPy does not write")),
        };
        Ok(Entry { bytes: CrcReader::new(bytes), stored: self.stored.clone(), done: 0, size, checksum: about.crc32() })
    }
}

impl Archive for Npz {
    fn elements(&mut self, member: usize) -> Result<Box<dyn Elements>> {
        let mut entry = self.unpack(self.entries[member])?;
        let size = entry.size;
        Header::read(&mut entry)?.elements(entry, Some(size))
    }

    fn texts(&mut self, member: usize) -> Result<Batches> {
        let mut entry = self.unpack(self.entries[member])?;
        Header::read(&mut entry)?.texts(entry)
    }
}

/// The bytes of one file in the archive.
struct Entry {
    bytes: CrcReader<Box<dyn Read + Send>>,
    stored: Arc<Stored>,
    done: u64,
    size: u64,
    checksum: u32,
}

impl Read for Entry {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        let count = self.bytes.read(buffer)?;
        self.done += count as u64;
        self.stored.meter.set_share(self.done, self.size);
        if self.done == self.size && self.bytes.crc().sum() != self.checksum {
            return Err(io::Error::other("a checksum is wrong"));
        }
        Ok(count)
    }
}
