//! Bytes from a file or a pipe: counted, unpacked, and with their start on view.

use std::fmt::Display;
use std::fs::File;
use std::io::{self, Cursor, ErrorKind, Read};
use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, AtomicU64, Ordering::Relaxed};

use flate2::read::MultiGzDecoder;
use tempfile::{NamedTempFile, TempPath};

use super::limits::MAX_COPIED_BYTES;
use super::text::printable;
use crate::{Error, Result};

/// How much of the start tells the format.
const HEAD_BYTES: u64 = 2048;

type Bytes = Box<dyn Read + Send>;

pub(super) struct Input {
    head: Vec<u8>,
    bytes: Bytes,
    /// The regular file that holds exactly these bytes, and its size.
    file: Option<(PathBuf, u64)>,
    meter: Meter,
    /// Whether it is one file of a folder, and so may be a single frame without a time.
    pub in_folder: bool,
}

impl Input {
    pub fn open(path: &Path) -> Result<Self> {
        let file = File::open(path).map_err(unreadable)?;
        let size = file.metadata().ok().filter(|about| about.is_file()).map(|about| about.len());
        Self::start(Box::new(file), size.map(|size| (path.to_owned(), size)))
    }

    pub fn new(source: impl Read + Send + 'static) -> Result<Self> {
        Self::start(Box::new(source), None)
    }

    fn start(source: Bytes, file: Option<(PathBuf, u64)>) -> Result<Self> {
        let meter = Meter::new(file.as_ref().map(|(_, size)| *size));
        let (head, bytes) = peek(Box::new(Counted(source, meter.clone())))?;
        let unpacked: Bytes = match head[..] {
            [0x1f, 0x8b, ..] => Box::new(MultiGzDecoder::new(bytes)),
            // pzstd starts with a frame that is to be skipped.
            [0x28, 0xb5, 0x2f, 0xfd, ..] | [0x50, 0x2a, 0x4d, 0x18, ..] => {
                Box::new(zstd::Decoder::new(bytes).map_err(unreadable)?)
            }
            _ => return Ok(Self { head, bytes, file, meter, in_folder: false }),
        };
        let (head, bytes) = peek(Box::new(Unpacked(unpacked, meter.clone())))?;
        Ok(Self { head, bytes, file: None, meter, in_folder: false })
    }

    /// The first bytes, which reading yields again.
    pub fn head(&self) -> &[u8] {
        &self.head
    }

    /// How many bytes reading yields, where that is known beforehand.
    pub fn size(&self) -> Option<u64> {
        self.file.as_ref().map(|(_, size)| *size)
    }

    pub fn meter(&self) -> Meter {
        self.meter.clone()
    }

    /// For formats that need seeking. A pipe or compressed data is copied to a temporary file.
    pub fn store(self) -> Result<Stored> {
        let Self { bytes, file, meter, .. } = self;
        if let Some((path, size)) = file {
            return Ok(Stored { path, size, meter, _copy: None });
        }
        let remedy = "Save it as an uncompressed file, and give the name of that";
        let failed = |error| Error::new(format!("it cannot be copied to a temporary file: {error}"), remedy);
        let mut copy = NamedTempFile::new().map_err(failed)?;
        let size = io::copy(&mut bytes.take(MAX_COPIED_BYTES + 1), &mut copy).map_err(failed)?;
        if size > MAX_COPIED_BYTES {
            let cause = format!("it needs a temporary copy, for which the limit is {} GiB", MAX_COPIED_BYTES >> 30);
            return Err(Error::new(cause, remedy));
        }
        Ok(Stored { path: copy.path().to_owned(), size, meter, _copy: Some(copy.into_temp_path()) })
    }
}

impl Read for Input {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        self.bytes.read(buffer)
    }
}

fn peek(mut bytes: Bytes) -> Result<(Vec<u8>, Bytes)> {
    let mut head = Vec::new();
    bytes.by_ref().take(HEAD_BYTES).read_to_end(&mut head).map_err(unreadable)?;
    Ok((head.clone(), Box::new(Cursor::new(head).chain(bytes))))
}

/// An input as a regular file.
pub(super) struct Stored {
    pub path: PathBuf,
    pub size: u64,
    pub meter: Meter,
    _copy: Option<TempPath>,
}

impl Stored {
    pub fn open(&self) -> Result<File> {
        File::open(&self.path).map_err(unreadable)
    }
}

struct Counted(Bytes, Meter);

impl Read for Counted {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        let count = self.0.read(buffer)?;
        self.1.0.read.fetch_add(count as u64, Relaxed);
        self.1.0.ended.store(count == 0 && !buffer.is_empty(), Relaxed);
        Ok(count)
    }
}

/// Compressed data that breaks off, as that of a killed job does, ends like a file that was cut short.
struct Unpacked(Bytes, Meter);

impl Read for Unpacked {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        match self.0.read(buffer) {
            Err(error) if error.kind() == ErrorKind::UnexpectedEof => {
                self.1.0.broken.store(true, Relaxed);
                Ok(0)
            }
            other => other,
        }
    }
}

/// How far an input has been read, for those who no longer hold it.
#[derive(Clone)]
pub(super) struct Meter(Arc<Readings>);

#[derive(Default)]
struct Readings {
    read: AtomicU64,
    ended: AtomicBool,
    broken: AtomicBool,
    size: Option<u64>,
}

impl Meter {
    pub fn new(size: Option<u64>) -> Self {
        Self(Arc::new(Readings { size, ..Readings::default() }))
    }

    pub fn bytes_read(&self) -> u64 {
        self.0.read.load(Relaxed)
    }

    /// The size of a regular file, which may have grown since it was opened, or of a pipe that has ended.
    pub fn size(&self) -> Option<u64> {
        self.0.size.or(self.0.ended.load(Relaxed).then_some(0)).map(|size| size.max(self.bytes_read()))
    }

    /// Whether compressed data has broken off.
    pub fn is_broken(&self) -> bool {
        self.0.broken.load(Relaxed)
    }

    /// For formats that do not read from start to end.
    pub fn set_share(&self, done: u64, total: u64) {
        if let Some(size) = self.0.size {
            self.0.read.store((size as f64 * (done as f64 / total.max(1) as f64).min(1.0)) as u64, Relaxed);
        }
    }
}

pub(crate) fn unreadable(error: io::Error) -> Error {
    match error.raw_os_error() {
        Some(_) => Error::new(format!("cannot be read: {error}"), "Check the path and its permissions"),
        None => damaged(error),
    }
}

pub(super) fn damaged(detail: impl Display) -> Error {
    let detail: String = printable(detail.to_string().as_bytes()).chars().take(200).collect();
    Error::new(
        format!("the file is damaged, or uses a feature that is not read ({detail})"),
        "Copy it again, or save it with the usual settings",
    )
}

/// A file that ends early. A folder goes on without its last file if that is the only fault.
pub(super) fn cut_short() -> Error {
    Error::new("the file ends before the data that it promises", "Check that the program that wrote it has finished")
}

/// The buffer grows only as bytes arrive, so a false promise costs little memory.
pub(super) fn read_exactly(input: &mut impl Read, count: u64) -> Result<Vec<u8>> {
    let mut bytes = Vec::new();
    read_into(input, count, &mut bytes).map(|()| bytes)
}

/// The same, in place of what a buffer held.
pub(super) fn read_into(input: &mut impl Read, count: u64, bytes: &mut Vec<u8>) -> Result<()> {
    // A length that a file states is believed only so far.
    if count <= 1 << 20 {
        bytes.resize(count as usize, 0);
        let failed =
            |error: io::Error| if error.kind() == ErrorKind::UnexpectedEof { cut_short() } else { unreadable(error) };
        return input.read_exact(bytes).map_err(failed);
    }
    bytes.clear();
    let read = input.take(count).read_to_end(bytes).map_err(unreadable)?;
    if read as u64 == count { Ok(()) } else { Err(cut_short()) }
}

pub(super) fn little_endian(bytes: &[u8]) -> u64 {
    bytes.iter().rev().fold(0, |sum, &byte| sum << 8 | u64::from(byte))
}
