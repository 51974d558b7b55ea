//! Where results go. No file is left half written.

use std::fs::{self, File};
use std::io::{self, BufWriter, ErrorKind, Write};
use std::path::{Path, PathBuf};

use serde::Serialize;
use tempfile::NamedTempFile;

use super::guard::{Guard, Repeat, resolved};
use super::kind::Kind;
use super::observer::Observer;
use crate::{Error, Result};

/// Frames are passed on in pieces of up to this size.
const BUFFER_BYTES: usize = 1 << 16;

/// The outputs that were asked for.
pub struct Outputs<'a> {
    targets: Vec<(Kind, Target)>,
    guard: Guard<'a>,
}

/// What an output holds: its own file, and any that go beside it, each with what its name has before the extension.
pub struct Content(pub Vec<u8>, pub Vec<(String, String)>);

impl<T: Into<Vec<u8>>> From<T> for Content {
    fn from(own: T) -> Self {
        Self(own.into(), Vec::new())
    }
}

#[derive(PartialEq)]
enum Target {
    Printed,
    /// A pipe or a device, which cannot be replaced.
    Stream(PathBuf),
    File(PathBuf),
}

impl Target {
    fn new(path: &Path) -> Result<Self> {
        Ok(match path {
            _ if path == Path::new("-") => Self::Printed,
            _ if path.exists() && !path.is_file() && !path.is_dir() => Self::Stream(path.into()),
            _ => Self::File(writable(path)?),
        })
    }
}

impl<'a> Outputs<'a> {
    /// Finds before the work whatever would stop the results from being saved after it.
    pub fn check(wanted: &[(Kind, &Option<PathBuf>)], guard: &Guard<'a>) -> Result<Self> {
        let mut outputs: Vec<(Kind, Target)> = Vec::new();
        for (kind, path) in wanted.iter().filter_map(|(kind, path)| Some((*kind, path.as_ref()?))) {
            let target = Target::new(path)?;
            if outputs.iter().any(|(_, other)| *other == target) {
                return Err(Error::new("two outputs name the same place", "Give each its own"));
            }
            if matches!(target, Target::File(_)) {
                guard.check(path, kind)?;
            }
            outputs.push((kind, target));
        }
        Ok(Self { targets: outputs, guard: guard.clone() })
    }

    /// Writes each output, and prints the text unless one of them is printed. The work may have taken long, so one
    /// that fails does not stop the others.
    pub fn write(&self, text: &str, content: impl Fn(Kind) -> Result<Content>, observer: &dyn Observer) -> Result<()> {
        let (mut printed, mut made, mut saved) = (printable(text).into_bytes(), Ok(()), Ok(()));
        for (kind, target) in &self.targets {
            match (content(*kind), target) {
                (Err(error), _) => made = made.and(Err(error)),
                (Ok(content), Target::File(path)) => saved = saved.and(self.save(*kind, path, content)),
                (Ok(Content(_, others)), _) if !others.is_empty() => {
                    let cause = format!("{} needs a file for each pair of species", kind.writer());
                    made = made.and(Err(Error::new(cause, "Give the name of a file, beside which the others go")));
                }
                (Ok(Content(own, _)), Target::Printed) => printed = own,
                (Ok(Content(own, _)), Target::Stream(path)) => {
                    saved = saved.and(fs::write(path, own).map_err(|error| unwritable(path, &error)));
                }
            }
        }
        saved.and_then(|()| print(observer, &printed)).and(made)
    }

    /// Writes the files alone, of a result that is not final. One that cannot be made yet is left as it is.
    pub fn update(&self, content: impl Fn(Kind) -> Result<Content>) -> Result<()> {
        self.targets.iter().try_for_each(|(kind, target)| match target {
            Target::File(path) if let Ok(content) = content(*kind) => self.save(*kind, path, content),
            _ => Ok(()),
        })
    }

    pub fn has_files(&self) -> bool {
        self.targets.iter().any(|(_, target)| *target != Target::Printed)
    }

    /// The names of the other files come from the data, so only now can they be checked.
    fn save(&self, kind: Kind, path: &Path, Content(own, others): Content) -> Result<()> {
        let beside = |(part, _): &(String, String)| {
            let mut name = path.file_stem().unwrap_or_default().to_owned();
            name.push(part);
            let other =
                writable(&path.with_file_name(name).with_added_extension(path.extension().unwrap_or_default()))?;
            self.guard.check(&other, kind).map(|()| other)
        };
        let paths = others.iter().map(beside).collect::<Result<Vec<_>>>()?;
        paths.iter().zip(&others).try_for_each(|(path, (_, text))| save(path, text.as_bytes()))?;
        save(path, &own)
    }
}

/// Writes or prints frames, which are too long to hold. `fill` may wrap an [`Error`] of its own in what it returns.
pub fn stream(
    path: &Path,
    guard: &Guard,
    observer: &dyn Observer,
    fill: impl FnOnce(&mut dyn Write) -> io::Result<()>,
) -> Result<()> {
    let buffered = |out: &mut dyn Write| {
        let mut buffer = BufWriter::with_capacity(BUFFER_BYTES, out);
        fill(&mut buffer).and_then(|()| buffer.flush())
    };
    let done = match Target::new(path)? {
        Target::Printed => buffered(&mut Printer(observer)),
        Target::Stream(_) => File::create(path).and_then(|mut file| buffered(&mut file)),
        Target::File(full) => {
            let is_at_stake = guard.is_at_stake(path)?;
            replace(&full, |draft| {
                observer.drafting(draft.path());
                if !is_at_stake {
                    return buffered(draft);
                }
                let mut repeat = Repeat::new(draft, path)?;
                buffered(&mut repeat).and_then(|()| repeat.finish())
            })
        }
    };
    done.or_else(|error| match error.downcast::<Error>() {
        Ok(own) => Err(own),
        // The reader of the pipe has all that it wanted.
        Err(error) if error.kind() == ErrorKind::BrokenPipe => Ok(()),
        Err(error) => Err(unwritable(path, &error)),
    })
}

struct Printer<'a>(&'a dyn Observer);

impl Write for Printer<'_> {
    fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        self.0.print(bytes).map(|()| bytes.len())
    }

    fn flush(&mut self) -> io::Result<()> {
        Ok(())
    }
}

/// Whether anybody still reads what is printed. `pairlaw fit … | head` has all that it wanted, which is no error.
pub fn print(observer: &dyn Observer, bytes: &[u8]) -> Result<bool> {
    match observer.print(bytes) {
        Err(error) if error.kind() == ErrorKind::BrokenPipe => Ok(false),
        done => done.map(|()| true).map_err(|error| unwritable(Path::new("-"), &error)),
    }
}

pub fn json_line(result: &impl Serialize) -> String {
    serde_json::to_string(result).expect("results are plain data") + "\n"
}

/// Names from a file must not reach a terminal as commands.
pub fn printable(text: &str) -> String {
    text.replace(|c: char| c.is_control() && c != '\n', "\u{fffd}")
}

/// The full path of a file that can be saved. Through a link, it is the file behind it.
pub fn writable(path: &Path) -> Result<PathBuf> {
    if path.exists() && !path.is_file() {
        let what = if path.is_dir() { "a folder" } else { "a pipe or a device" };
        return Err(Error::new(format!("this is {what}"), "Give the name of a file to write").at(path.display()));
    }
    let full = resolved(path);
    draft(&full).map(|_| full).map_err(|error| unwritable(path, &error))
}

pub fn save(path: &Path, content: &[u8]) -> Result<()> {
    replace(path, |draft| draft.write_all(content)).map_err(|error| unwritable(path, &error))
}

/// Replaces the file at once, or not at all.
fn replace(path: &Path, fill: impl FnOnce(&mut NamedTempFile) -> io::Result<()>) -> io::Result<()> {
    let mut draft = draft(path)?;
    fill(&mut draft)?;
    draft.as_file().sync_all()?;
    draft.persist(path)?;
    Ok(())
}

/// A temporary file beside `path`, with the permissions that a plain write would leave.
fn draft(path: &Path) -> io::Result<NamedTempFile> {
    let folder = path.parent().unwrap_or(path);
    let file = tempfile::Builder::new().make_in(folder, |draft| File::create_new(draft))?;
    if let Ok(old) = fs::metadata(path) {
        file.as_file().set_permissions(old.permissions())?;
    }
    Ok(file)
}

fn unwritable(path: &Path, error: &io::Error) -> Error {
    let path = if path == Path::new("-") { Path::new("standard output") } else { path };
    Error::new(format!("cannot write here ({})", error.kind()), "Name a place that exists and has room")
        .at(path.display())
}
