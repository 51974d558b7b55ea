//! Bytes from a file or a pipe: counted, never sought, and with their start on view.

use std::fs::File;
use std::io::{self, Cursor, Read};
use std::path::Path;
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, AtomicU64, Ordering};

use crate::{Error, Result};

/// How much of the start tells the format.
const HEAD_BYTES: u64 = 2048;

pub(super) struct Input {
    head: Vec<u8>,
    bytes: Box<dyn Read + Send>,
    meter: Meter,
}

impl Input {
    pub fn open(path: &Path) -> Result<Self> {
        if path.is_dir() {
            return Err(Error::new("folders are not read", "Name the files in it; each is then a separate run"));
        }
        let file = File::open(path).map_err(unreadable)?;
        let size = file.metadata().ok().filter(|about| about.is_file()).map(|about| about.len());
        Self::new(file, size)
    }

    pub fn new(mut source: impl Read + Send + 'static, size: Option<u64>) -> Result<Self> {
        let mut head = Vec::new();
        source.by_ref().take(HEAD_BYTES).read_to_end(&mut head).map_err(unreadable)?;
        let bytes = Box::new(Cursor::new(head.clone()).chain(source));
        Ok(Self { head, bytes, meter: Meter { read: Arc::default(), ended: Arc::default(), size } })
    }

    /// The first bytes, which reading yields again.
    pub fn head(&self) -> &[u8] {
        &self.head
    }

    pub fn meter(&self) -> Meter {
        self.meter.clone()
    }
}

impl Read for Input {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        let count = self.bytes.read(buffer)?;
        self.meter.read.fetch_add(count as u64, Ordering::Relaxed);
        self.meter.ended.store(count == 0 && !buffer.is_empty(), Ordering::Relaxed);
        Ok(count)
    }
}

/// How far an input has been read, for those who no longer hold it.
#[derive(Clone)]
pub(super) struct Meter {
    read: Arc<AtomicU64>,
    ended: Arc<AtomicBool>,
    size: Option<u64>,
}

impl Meter {
    pub fn bytes_read(&self) -> u64 {
        self.read.load(Ordering::Relaxed)
    }

    /// The size of a regular file, which may have grown since it was opened, or of a pipe that has ended.
    pub fn size(&self) -> Option<u64> {
        self.size.or(self.ended.load(Ordering::Relaxed).then_some(0)).map(|size| size.max(self.bytes_read()))
    }
}

pub(super) fn unreadable(error: io::Error) -> Error {
    Error::new(format!("cannot be read: {error}"), "Check the path and its permissions")
}
