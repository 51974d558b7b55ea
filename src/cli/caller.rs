//! Who runs a command: a person at a shell, or a program such as Python that holds the data in its memory.

use std::collections::HashMap;
use std::fs::File;
use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering::Relaxed};

use anyhow::{Context, Result, ensure};
use pairlaw::Sketch;
use pairlaw::read::memory::Memory;
use pairlaw::read::{ReadOptions, Reader};

use super::args::GatherArgs;
use super::gather::use_threads;
use super::kind::is_sketch;
use super::output::warn;

/// An input that is no file.
pub enum Held {
    Frames(Memory),
    Sketch(Arc<Sketch>),
}

/// The default is a program. Its commands use the current rayon pool, and return their text and warnings.
#[derive(Clone, Default)]
pub struct Caller {
    /// The call as it was typed, for the report.
    pub call: String,
    /// By the names that stand for them among the paths.
    pub held: Arc<HashMap<PathBuf, Held>>,
    /// Ends the reading. A person then gets the fit so far, and a program an error.
    pub interrupted: Arc<AtomicBool>,
    /// Whether the process and its terminal are the command's own.
    pub is_shell: bool,
}

impl Caller {
    pub(super) fn open(&self, path: &Path, options: &ReadOptions) -> pairlaw::Result<Reader> {
        match self.held.get(path) {
            Some(Held::Frames(memory)) => Reader::from_memory(&path.display().to_string(), memory, options),
            _ => Reader::open(path, options),
        }
    }

    pub(super) fn is_pipe(&self, path: &Path) -> bool {
        !self.held.contains_key(path) && !path.is_file() && !path.is_dir()
    }

    pub(super) fn is_sketch(&self, path: &Path) -> bool {
        self.held.get(path).map_or_else(|| is_sketch(path), |held| matches!(held, Held::Sketch(_)))
    }

    pub(super) fn sketch(&self, path: &Path) -> Result<Sketch> {
        if let Some(Held::Sketch(sketch)) = self.held.get(path) {
            return Ok(Sketch::clone(sketch));
        }
        let file = File::open(path).with_context(|| format!("{}: cannot be read; check the path", path.display()))?;
        Ok(Sketch::read(file).map_err(|error| error.at(path.display()))?)
    }

    /// At a shell, sets up what a process has only once: the global pool, and the handler of Ctrl-C.
    pub(super) fn prepare(&self, args: &GatherArgs) -> Result<()> {
        if !self.is_shell {
            return Ok(());
        }
        use_threads(args.threads)?;
        if args.input.paths.iter().any(|path| !is_sketch(path)) {
            // The first Ctrl-C ends the reading, and a second the program.
            let interrupted = self.interrupted.clone();
            ctrlc::set_handler(move || {
                if interrupted.swap(true, Relaxed) {
                    std::process::exit(130);
                }
            })?;
        }
        Ok(())
    }

    /// Fails once a program has stopped waiting.
    pub(super) fn go_on(&self) -> Result<()> {
        ensure!(self.is_shell || !self.interrupted.load(Relaxed), "interrupted");
        Ok(())
    }

    pub(super) fn tell(&self, warnings: &[String]) {
        warnings.iter().filter(|_| self.is_shell).for_each(|warning| warn(warning));
    }

    /// What is printed of a command's text.
    pub(super) fn shown<'a>(&self, text: &'a str) -> &'a str {
        if self.is_shell { text } else { "" }
    }
}
