//! NumPy's .npz: a zip archive of .npy files.

use std::io::{self, BufReader, Read, Seek, SeekFrom};
use std::sync::Arc;

use flate2::CrcReader;
use flate2::read::DeflateDecoder;
use zip::{CompressionMethod, ZipArchive};

use super::archive;
use super::member::{Content, Member};
use super::npy::Header;
use crate::read::formats::Format;
use crate::read::guard::guarded;
use crate::read::input::{Input, Stored, unreadable};
use crate::read::source::Source;
use crate::read::text::printable;
use crate::read::warnings::Warnings;
use crate::read::{ReadOptions, names};
use crate::{Error, Result};

pub(in crate::read) const FORMAT: Format = Format { recognises: |head| head.bytes.starts_with(b"PK\x03\x04"), open };

/// Where a file is in the archive. The library's own readers borrow the archive, which allows one at a time and no
/// streaming.
#[derive(Clone)]
struct Packed {
    stored: Arc<Stored>,
    start: u64,
    length: u64,
    method: CompressionMethod,
    size: u64,
    checksum: u32,
}

fn open(input: Input, options: &ReadOptions, warnings: &mut Warnings) -> Result<Box<dyn Source>> {
    let in_folder = input.in_folder;
    let stored = Arc::new(input.store()?);
    let file = stored.open()?;
    let (mut zip, mut members) = (guarded(|| ZipArchive::new(file))?, Vec::new());
    for entry in 0..zip.len() {
        let about = guarded(|| zip.by_index_raw(entry))?;
        let name = printable(about.name_raw());
        let Some(name) = name.strip_suffix(".npy") else { continue };
        let (start, length) = (about.data_start().unwrap_or_default(), about.compressed_size());
        let (method, size, checksum) = (about.compression(), about.size(), about.crc32());
        let packed = Packed { stored: stored.clone(), start, length, method, size, checksum };
        members.push(packed.member(name).map_err(|error| error.at(name))?);
    }
    if members.is_empty() {
        return Err(Error::new(
            "this is a zip archive that holds neither NumPy arrays nor an Excel workbook",
            "Save a spreadsheet as .xlsx or CSV; unzip anything else, and give the files",
        ));
    }
    archive::open("NumPy archive", members, None, in_folder, options, warnings)
}

impl Packed {
    fn member(self, name: &str) -> Result<Member> {
        let (header, _) = self.unpack()?;
        let content = match header.element() {
            Ok(_) => Content::numbers(move || {
                let (header, entry) = self.unpack()?;
                let size = entry.size;
                header.elements(entry, Some(size))
            }),
            Err(_) if header.holds_texts() => {
                Content::texts(move || self.unpack().and_then(|(own, entry)| own.texts(entry)))
            }
            Err(_) if header.descr == "|O" && names::is_label(&names::key(name)) => {
                let remedy = "Save numpy.array(x, dtype=str), which is not";
                return Ok(Member::unread(name, Error::new("this is a pickle of Python objects", remedy)));
            }
            Err(error) => return Ok(Member::unread(name, error)),
        };
        Ok(Member::new(name, header.lengths, content).dated(&header.descr))
    }

    /// The header, and what follows it.
    fn unpack(&self) -> Result<(Header, Entry)> {
        let mut file = self.stored.open()?;
        file.seek(SeekFrom::Start(self.start)).map_err(unreadable)?;
        let packed = BufReader::new(file.take(self.length));
        let (bytes, size): (Box<dyn Read + Send>, _) = match self.method {
            CompressionMethod::Stored => (Box::new(packed), self.size.min(self.stored.size)),
            CompressionMethod::Deflated => (Box::new(DeflateDecoder::new(packed)), self.size),
            _ => {
                return Err(Error::new("NumPy does not write this compression", "Save it with numpy.savez_compressed"));
            }
        };
        let mut entry =
            Entry { bytes: CrcReader::new(bytes), stored: self.stored.clone(), done: 0, size, checksum: self.checksum };
        Ok((Header::read(&mut entry)?, entry))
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
