//! Where results and messages go. No data is overwritten, and no file is left half written.

use std::fs::{self, File};
use std::io::{self, BufWriter, ErrorKind, Write};
use std::path::{Path, PathBuf};

use anyhow::{Result, anyhow, bail};
use tempfile::NamedTempFile;

use super::guard::{Guard, Repeat, refusal, resolved};
use super::kind::Kind;

pub struct Outputs(Vec<Option<Target>>);

#[derive(PartialEq)]
enum Target {
    Terminal,
    /// A pipe or a device, which cannot be replaced.
    Stream(PathBuf),
    File(PathBuf),
}

impl Outputs {
    /// Finds before the work whatever would stop the results from being saved after it.
    pub fn check(outputs: &[(Kind, Option<&Path>)], guard: &Guard) -> Result<Self> {
        let check = |path, kind| -> Result<Target> {
            let target = Target::new(path)?;
            if matches!(target, Target::File(_)) {
                guard.check(path, kind)?;
            }
            Ok(target)
        };
        let targets = outputs.iter().map(|&(kind, path)| path.map(|path| check(path, kind)).transpose());
        let targets: Vec<Option<Target>> = targets.collect::<Result<_>>()?;
        if targets.iter().enumerate().any(|(k, target)| target.is_some() && targets[..k].contains(target)) {
            bail!("two outputs name the same place. Give each its own.");
        }
        Ok(Self(targets))
    }

    /// `contents` are in the order of the paths. The text is printed unless one of them is.
    pub fn write(self, text: &str, contents: &[&[u8]]) -> Result<()> {
        let text = printable(text);
        let (mut shown, mut saved) = (text.as_bytes(), Ok(()));
        for (target, content) in self.0.into_iter().zip(contents) {
            match target {
                Some(Target::Terminal) => shown = content,
                Some(Target::Stream(path)) => {
                    saved = saved.and(fs::write(&path, content).map_err(|error| unwritable(&path, &error)))
                }
                Some(Target::File(path)) => saved = saved.and(save(&path, content)),
                None => {}
            }
        }
        saved.and_then(|()| print(shown))
    }
}

/// Writes or prints frames, which are too long to hold. `fill` passes on the errors of its writer.
pub fn stream(path: &Path, guard: &Guard, fill: impl FnOnce(&mut dyn Write) -> Result<()>) -> Result<()> {
    let buffered = |out: &mut dyn Write| fill(&mut BufWriter::with_capacity(1 << 16, out));
    let other_frames = || refusal(path, "this file does not hold the frames of this simulation");
    let (name, done) = match Target::new(path)? {
        Target::Terminal => (Path::new("standard output"), buffered(&mut io::stdout())),
        Target::Stream(_) => (path, File::create(path).map_err(Into::into).and_then(|mut file| buffered(&mut file))),
        Target::File(full) => {
            let earlier = guard.is_at_stake(path)?.then(|| File::open(path).map_err(|_| other_frames())).transpose()?;
            let done = draft(&full).map_err(Into::into).and_then(|mut file| {
                let unfinished = file.path().to_owned();
                ctrlc::set_handler(move || {
                    let _ = fs::remove_file(&unfinished);
                    std::process::exit(130);
                })?;
                match earlier {
                    None => buffered(&mut file)?,
                    Some(earlier) => {
                        let mut repeat = Repeat::new(&mut file, earlier);
                        let done = buffered(&mut repeat);
                        if repeat.differs() || (done.is_ok() && !repeat.is_whole()) {
                            bail!(other_frames());
                        }
                        done?;
                    }
                }
                Ok(keep(file, &full)?)
            });
            (path, done)
        }
    };
    done.or_else(|error| match error.downcast_ref::<io::Error>() {
        Some(error) if error.kind() == ErrorKind::BrokenPipe => Ok(()),
        Some(error) => Err(unwritable(name, error)),
        None => Err(error),
    })
}

pub fn print(bytes: &[u8]) -> Result<()> {
    match io::stdout().write_all(bytes).and_then(|()| io::stdout().flush()) {
        // `pairlaw fit … | head` has all that it wanted.
        Err(error) if error.kind() == ErrorKind::BrokenPipe => std::process::exit(0),
        done => done.map_err(|error| unwritable(Path::new("standard output"), &error)),
    }
}

impl Target {
    fn new(path: &Path) -> Result<Self> {
        Ok(match path {
            _ if path == Path::new("-") => Self::Terminal,
            _ if path.exists() && !path.is_file() && !path.is_dir() => Self::Stream(path.into()),
            _ => Self::File(writable(path)?),
        })
    }
}

/// The full path of a file that can be saved. Through a link, it is the file behind it.
pub fn writable(path: &Path) -> Result<PathBuf> {
    if path.exists() && !path.is_file() {
        let what = if path.is_dir() { "a folder" } else { "a pipe or a device" };
        bail!("{}: this is {what}. Give the name of a file to write.", path.display());
    }
    let full = resolved(path);
    draft(&full).map(|_| full).map_err(|error| unwritable(path, &error))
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

/// Replaces the file at once, or not at all.
pub fn save(path: &Path, content: &[u8]) -> Result<()> {
    let replace = |mut file: NamedTempFile| file.write_all(content).and_then(|()| keep(file, path));
    draft(path).and_then(replace).map_err(|error| unwritable(path, &error))
}

fn keep(draft: NamedTempFile, path: &Path) -> io::Result<()> {
    draft.as_file().sync_all()?;
    draft.persist(path)?;
    Ok(())
}

fn unwritable(path: &Path, error: &io::Error) -> anyhow::Error {
    anyhow!("{}: cannot write here ({}). Name a place that exists and has room.", path.display(), error.kind())
}

/// A line on standard error. If that is closed, there is nobody to tell.
pub fn say(message: &str) {
    let _ = writeln!(io::stderr(), "{}", printable(message));
}

pub fn warn(warning: &str) {
    say(&format!("warning: {warning}"));
}

/// Names from a file must not reach the terminal as commands.
fn printable(text: &str) -> String {
    text.replace(|c: char| c.is_control() && c != '\n', "\u{fffd}")
}
