//! How a job reports while it runs, and learns that it should end.

use std::io;
use std::path::Path;

use crate::{Error, Result};

/// Watches a job, from any of its threads. By default, each method does nothing.
pub trait Observer: Sync {
    /// Says how far the work is. It is called often, so it should be quick.
    fn progress(&self, _progress: Progress) {}

    /// The activity of the last `progress` has ended.
    fn progress_ended(&self) {}

    /// A remark that is no warning, such as that the work goes on from a checkpoint.
    fn note(&self, _remark: &str) {}

    /// Something was left out or assumed. The result has its own warnings too.
    fn warn(&self, _warning: &str) {}

    /// What the command prints: the result as text, or the output whose path is `-`. An error ends the job,
    /// but after a broken pipe its files are still written.
    fn print(&self, _bytes: &[u8]) -> io::Result<()> {
        Ok(())
    }

    /// A temporary file that will be written for long. Remove it if the process has to end before the job does.
    fn drafting(&self, _draft: &Path) {}

    /// Asked often while frames are read or written, also while a pipe is silent.
    fn interruption(&self) -> Option<Interruption> {
        None
    }
}

impl Observer for () {}

/// How a job should end early. Either way, its checkpoint is saved.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Interruption {
    /// A fit is made of the frames so far. Any other job is cancelled.
    EndReading,
    /// The job fails, and writes no result.
    Cancel,
}

/// How far an activity is.
#[derive(Debug, Clone, Copy, PartialEq)]
#[non_exhaustive]
pub struct Progress {
    /// What is done with the frames.
    pub activity: Activity,
    /// How many are done.
    pub frames: u64,
    /// The share of the work that is done, from 0 to 1. It is not known for a pipe.
    pub share: Option<f64>,
}

/// The work that takes long.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
#[non_exhaustive]
pub enum Activity {
    /// Frames are read, and their sums gathered.
    Reading,
    /// Frames are simulated.
    Simulating,
    /// The equations of all frames are solved. It is not known how long that takes.
    Solving,
}

pub(super) fn interrupted() -> Error {
    Error::new("interrupted, so no result was written", "Run it again")
}

/// Fails once the job is cancelled.
pub(super) fn unless_cancelled(observer: &dyn Observer) -> Result<()> {
    if observer.interruption() == Some(Interruption::Cancel) { Err(interrupted()) } else { Ok(()) }
}

pub(super) fn warn_of(observer: &dyn Observer, warnings: &[String]) {
    warnings.iter().for_each(|warning| observer.warn(warning));
}
