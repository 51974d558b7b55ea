//! `pairlaw simulate`.

use std::io;
use std::path::PathBuf;

use super::guard::Guard;
use super::input::Input;
use super::observer::{Activity, Observer, Progress, interrupted};
use super::output::stream;
use crate::read::ReadOptions;
use crate::{Error, Format, Frame, Result, Simulation, Writer};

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
        stream(&self.output, &guard, observer, |out| {
            let mut writer = Writer::new(out, self.format);
            self.each(observer, |frame, run| writer.write(&frame, run), io::Error::other)
        })
    }

    /// Simulates, and hands each frame to `take` with the number of its run. Nothing is written.
    pub fn visit(&self, observer: &dyn Observer, take: impl FnMut(Frame, u64) -> Result<()>) -> Result<()> {
        self.each(observer, take, |error| error)
    }

    fn each<E>(
        &self,
        observer: &dyn Observer,
        mut take: impl FnMut(Frame, u64) -> std::result::Result<(), E>,
        wrap: fn(Error) -> E,
    ) -> std::result::Result<(), E> {
        let total = self.runs as f64 * self.simulation.frames as f64;
        let mut progress = Progress { activity: Activity::Simulating, frames: 0, share: Some(0.0) };
        observer.progress(progress);
        let done = (0..self.runs).try_for_each(|run| {
            self.simulation.run(run).map_err(wrap)?.try_for_each(|frame| {
                take(frame.map_err(wrap)?, run)?;
                progress.frames += 1;
                progress.share = Some(progress.frames as f64 / total);
                observer.progress(progress);
                observer.interruption().map_or(Ok(()), |_| Err(wrap(interrupted())))
            })
        });
        observer.progress_ended();
        done
    }
}

/// The first frame of an input, to start a simulation from, and the second if its run has one.
pub fn first_frames(input: &Input) -> Result<Vec<Frame>> {
    let options = ReadOptions { timeless: true, velocities: true, ..ReadOptions::default() };
    let snapshots: Vec<_> = input.frames(&options)?.take(2).collect::<Result<_>>()?;
    let run = snapshots.into_iter().enumerate().take_while(|(k, snapshot)| *k == 0 || !snapshot.starts_run);
    Ok(run.map(|(_, snapshot)| snapshot.frame).collect())
}
