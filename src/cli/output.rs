//! Where results and messages go. No data is overwritten, and no file is left half written.

use std::fs::{self, File};
use std::io::{self, ErrorKind, Read, Write};
use std::path::{Path, PathBuf};

use anyhow::{Result, anyhow, bail};
use pairlaw::read::{ReadOptions, Reader};
use pairlaw::{CSV_HEADER, LAMMPS_HEADER};
use tempfile::NamedTempFile;

use super::gather::is_sketch;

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
    pub fn check(paths: &[Option<&Path>], options: &ReadOptions) -> Result<Self> {
        if let Some(path) = paths.iter().flatten().find(|path| is_sketch(path)) {
            bail!("{}: this file is a sketch, and the result would overwrite it. Give another name.", path.display());
        }
        let targets = paths.iter().map(|path| path.map(|path| Target::check(path, options)).transpose());
        let targets: Vec<Option<Target>> = targets.collect::<Result<_>>()?;
        if targets.iter().enumerate().any(|(k, target)| target.is_some() && targets[..k].contains(target)) {
            bail!("two outputs name the same place. Give each its own.");
        }
        Ok(Self(targets))
    }

    pub fn check_for_sketch(path: &Path, options: &ReadOptions) -> Result<Self> {
        Ok(Self(vec![Some(Target::check(path, options)?)]))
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

    /// Writes to the first place, or prints, what is too long to hold. `fill` passes on the errors of its writer.
    pub fn stream(self, fill: impl FnOnce(&mut dyn Write) -> Result<()>) -> Result<()> {
        let buffered = |out: &mut dyn Write| fill(&mut io::BufWriter::with_capacity(1 << 16, out));
        let (path, done) = match self.0.into_iter().next().flatten() {
            None | Some(Target::Terminal) => ("standard output".into(), buffered(&mut io::stdout())),
            Some(Target::Stream(path)) => {
                let done = File::create(&path).map_err(Into::into).and_then(|mut file| buffered(&mut file));
                (path, done)
            }
            Some(Target::File(path)) => {
                let done = draft(&path).map_err(Into::into).and_then(|mut file| {
                    let unfinished = file.path().to_owned();
                    ctrlc::set_handler(move || {
                        let _ = fs::remove_file(&unfinished);
                        std::process::exit(130);
                    })?;
                    buffered(&mut file)?;
                    Ok(keep(file, &path)?)
                });
                (path, done)
            }
        };
        done.or_else(|error| match error.downcast_ref::<io::Error>() {
            Some(error) if error.kind() == ErrorKind::BrokenPipe => Ok(()),
            Some(error) => Err(unwritable(&path, error)),
            None => Err(error),
        })
    }
}

pub fn print(bytes: &[u8]) -> Result<()> {
    match io::stdout().write_all(bytes).and_then(|()| io::stdout().flush()) {
        // `pairlaw fit … | head` has all that it wanted.
        Err(error) if error.kind() == ErrorKind::BrokenPipe => std::process::exit(0),
        done => done.map_err(|error| unwritable(Path::new("standard output"), &error)),
    }
}

impl Target {
    fn check(path: &Path, options: &ReadOptions) -> Result<Self> {
        if path == Path::new("-") {
            return Ok(Self::Terminal);
        }
        if path.exists() && !path.is_file() && !path.is_dir() {
            return Ok(Self::Stream(path.into()));
        }
        // This catches `--csv run1.csv run2.csv` as well as an input named twice.
        if path.is_file() && holds_particles(path, options) {
            bail!(
                "{}: this file holds particles, and the result would overwrite them. Give another name.",
                path.display()
            );
        }
        writable(path).map(Self::File)
    }
}

/// The full path of a file that can be saved. Through a link, it is the file behind it.
pub fn writable(path: &Path) -> Result<PathBuf> {
    if path.is_dir() {
        bail!("{}: this is a folder. Give the name of a file to write.", path.display());
    }
    let full = path.canonicalize().or_else(|_| std::path::absolute(path));
    full.and_then(|full| draft(&full).map(|_| full)).map_err(|error| unwritable(path, &error))
}

fn holds_particles(path: &Path, options: &ReadOptions) -> bool {
    let mut start = Vec::new();
    let _ = File::open(path).and_then(|file| file.take(100).read_to_end(&mut start));
    let ours = [CSV_HEADER, LAMMPS_HEADER].iter().any(|header| start.starts_with(header.as_bytes()));
    !ours && Reader::open(path, options).is_ok()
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
