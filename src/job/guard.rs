//! Decides what an output may replace: an empty file, or an earlier output of its own kind that the call does not read.

use std::fs::File;
use std::io::{self, BufRead, BufReader, Write};
use std::path::{Path, PathBuf};

use same_file::Handle;

use super::kind::Kind;
use crate::read::files_in;
use crate::{Error, Result};

/// What one call must leave alone.
#[derive(Clone)]
pub struct Guard<'a> {
    /// The files and folders that the call reads; `-` is standard input.
    read: Vec<&'a Path>,
    /// Whether the user allows any file to be replaced.
    force: bool,
}

impl<'a> Guard<'a> {
    pub fn new(read: impl Iterator<Item = &'a Path>, force: bool) -> Self {
        Self { read: read.collect(), force }
    }

    /// Refuses to let an output of this kind replace the file.
    pub fn check(&self, path: &Path, kind: Kind) -> Result<()> {
        if self.is_at_stake(path)? && !kind.recognises(path) {
            return Err(refusal(path, &format!("this file is not an earlier output of {}", kind.writer())));
        }
        Ok(())
    }

    /// Whether replacing the file would lose something, unless it is an earlier output. One that is read is refused.
    pub fn is_at_stake(&self, path: &Path) -> Result<bool> {
        if self.force {
            return Ok(false);
        }
        let is_filled = path.metadata().is_ok_and(|file| file.len() > 0);
        // A checkpoint need not exist yet, and is then known only by its path.
        let is_read =
            if is_filled { self.reads(path) } else { self.read.iter().any(|read| resolved(read) == resolved(path)) };
        if is_read { Err(refusal(path, "this call reads this file")) } else { Ok(is_filled) }
    }

    /// Compares the files themselves, so that no link and no redirection hides one.
    fn reads(&self, path: &Path) -> bool {
        let Ok(output) = Handle::from_path(path) else { return false };
        let is_output = |handle: io::Result<Handle>| handle.is_ok_and(|handle| handle == output);
        // Opening a named pipe would wait for its writer.
        let is_file = |read: &Path| read.is_file() && is_output(Handle::from_path(read));
        self.read.iter().any(|&read| match read {
            _ if read == Path::new("-") => is_output(Handle::stdin()),
            _ if read.is_dir() => files_in(read).iter().any(|file| is_file(file)),
            _ => is_file(read),
        })
    }
}

/// The path without links, even if only its folder exists.
pub fn resolved(path: &Path) -> PathBuf {
    let full = std::path::absolute(path).unwrap_or_else(|_| path.into());
    let in_folder = || Some(full.parent()?.canonicalize().ok()?.join(full.file_name()?));
    full.canonicalize().ok().or_else(in_folder).unwrap_or(full)
}

fn refusal(path: &Path, cause: &str) -> Error {
    Error::new(format!("{cause}, and the result would overwrite it"), "Give another name, or --force to replace it")
        .at(path.display())
}

/// A writer that fails as soon as its bytes differ from those of an earlier file. It may go on past that file's end.
///
/// Simulated frames look like anybody's data, and a mark would outlive an edit. So the only proof that a file may go
/// is that the new one holds all of it.
pub struct Repeat<'a, W> {
    out: W,
    earlier: BufReader<File>,
    path: &'a Path,
}

impl<'a, W: Write> Repeat<'a, W> {
    pub fn new(out: W, path: &'a Path) -> io::Result<Self> {
        Ok(Self { out, earlier: BufReader::new(File::open(path).map_err(|_| other_frames(path))?), path })
    }

    /// Fails unless all of the earlier file has been written again.
    pub fn finish(mut self) -> io::Result<()> {
        if self.earlier.fill_buf()?.is_empty() { Ok(()) } else { Err(other_frames(self.path)) }
    }
}

fn other_frames(path: &Path) -> io::Error {
    io::Error::other(refusal(path, "this file does not hold the frames of this simulation"))
}

impl<W: Write> Write for Repeat<'_, W> {
    fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        let earlier = self.earlier.fill_buf()?;
        if earlier.is_empty() {
            return self.out.write(bytes);
        }
        let count = earlier.len().min(bytes.len());
        if earlier[..count] != bytes[..count] {
            return Err(other_frames(self.path));
        }
        self.out.write_all(&bytes[..count])?;
        self.earlier.consume(count);
        Ok(count)
    }

    fn flush(&mut self) -> io::Result<()> {
        self.out.flush()
    }
}
