//! Where results and messages go. No data is overwritten, and no file is left half written.

use std::fs::{self, File};
use std::io::{self, ErrorKind, Read, Write};
use std::path::{Path, PathBuf};

use anyhow::{Result, anyhow, bail};
use pairlaw::CSV_HEADER;
use pairlaw::read::{ReadOptions, Reader};
use tempfile::NamedTempFile;

pub struct Outputs {
    json: Option<Target>,
    csv: Option<Target>,
}

#[derive(PartialEq)]
enum Target {
    Terminal,
    /// A pipe or a device, which cannot be replaced.
    Stream(PathBuf),
    File(PathBuf),
}

impl Outputs {
    /// Finds before the work whatever would stop the results from being saved after it.
    pub fn check(json: Option<&Path>, csv: Option<&Path>, options: &ReadOptions) -> Result<Self> {
        let target = |path: Option<&Path>| path.map(|path| Target::check(path, options)).transpose();
        let (json, csv) = (target(json)?, target(csv)?);
        if json.is_some() && json == csv {
            bail!("--json and --csv name the same place. Give each its own.");
        }
        Ok(Self { json, csv })
    }

    pub fn write(self, text: &str, json: &str, csv: &str) -> Result<()> {
        let json = format!("{json}\n");
        let mut shown = printable(text);
        let mut saved = Ok(());
        for (target, content) in [(self.json, json.as_str()), (self.csv, csv)] {
            match target {
                Some(Target::Terminal) => content.clone_into(&mut shown),
                Some(Target::Stream(path)) => {
                    saved = saved.and(fs::write(&path, content).map_err(|error| unwritable(&path, &error)))
                }
                Some(Target::File(path)) => {
                    saved = saved.and(replace(&path, content).map_err(|error| unwritable(&path, &error)))
                }
                None => {}
            }
        }
        match io::stdout().write_all(shown.as_bytes()) {
            // `pairlaw fit … | head` has all that it wanted.
            Err(error) if error.kind() != ErrorKind::BrokenPipe => {
                Err(unwritable(Path::new("standard output"), &error))
            }
            _ => saved,
        }
    }
}

impl Target {
    fn check(path: &Path, options: &ReadOptions) -> Result<Self> {
        if path == Path::new("-") {
            return Ok(Self::Terminal);
        }
        if path.is_dir() {
            bail!("{}: this is a folder. Give the name of a file to write.", path.display());
        }
        if path.exists() && !path.is_file() {
            return Ok(Self::Stream(path.into()));
        }
        // This catches `--csv run1.csv run2.csv` as well as an input named twice.
        if path.is_file() && holds_particles(path, options) {
            bail!(
                "{}: this file holds particles, and the result would overwrite them. Give another name.",
                path.display()
            );
        }
        // Through a link, it is the file behind it that is replaced.
        let full = path.canonicalize().or_else(|_| std::path::absolute(path));
        full.and_then(|full| draft(&full).map(|_| Self::File(full))).map_err(|error| unwritable(path, &error))
    }
}

fn holds_particles(path: &Path, options: &ReadOptions) -> bool {
    let mut start = [0; CSV_HEADER.len()];
    let ours =
        File::open(path).and_then(|mut file| file.read_exact(&mut start)).is_ok() && start == CSV_HEADER.as_bytes();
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

fn replace(path: &Path, content: &str) -> io::Result<()> {
    let mut file = draft(path)?;
    file.write_all(content.as_bytes())?;
    file.as_file().sync_all()?;
    file.persist(path)?;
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
