//! `pairlaw simulate`.

use std::io;
use std::path::PathBuf;

use super::guard::Guard;
use super::observer::{Activity, Observer, Progress, interrupted};
use super::output::stream;
use crate::{Format, Result, Simulation, Writer};

/// Runs a simulation, and writes its frames as they come.
#[derive(Clone)]
pub struct SimulateJob {
    /// The model, its particles and its frames.
    pub simulation: Simulation,
    /// How many independent runs.
    pub runs: u64,
    /// How the frames are written.
    pub format: Format,
    /// Where. Frames look like anybody's data, so they replace only a file that they repeat from its start to its end.
    pub output: PathBuf,
    /// The files that the simulation was made from, which the output must not replace.
    pub sources: Vec<PathBuf>,
    /// Lets it replace [any file](super#files).
    pub force: bool,
}

impl Default for SimulateJob {
    fn default() -> Self {
        let (simulation, sources, force) = Default::default();
        Self { simulation, runs: 1, format: Format::Csv, output: "-".into(), sources, force }
    }
}

impl SimulateJob {
    /// Simulates and writes.
    pub fn run(&self, observer: &dyn Observer) -> Result<()> {
        let guard = Guard::new(self.sources.iter().map(PathBuf::as_path), self.force);
        let total = self.runs as f64 * self.simulation.frames as f64;
        let mut progress = Progress { activity: Activity::Simulating, frames: 0, share: Some(0.0) };
        observer.progress(progress);
        let done = stream(&self.output, &guard, observer, |out| {
            let mut writer = Writer::new(out, self.format);
            for run in 0..self.runs {
                for frame in self.simulation.run(run).map_err(io::Error::other)? {
                    writer.write(&frame.map_err(io::Error::other)?, run)?;
                    progress.frames += 1;
                    progress.share = Some(progress.frames as f64 / total);
                    observer.progress(progress);
                    if observer.interruption().is_some() {
                        return Err(io::Error::other(interrupted()));
                    }
                }
            }
            Ok(())
        });
        observer.progress_ended();
        done
    }
}
