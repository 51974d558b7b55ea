//! The one pass over the frames: queue a few, plan them, loop over their pairs on all cores, and add them in order.

use std::sync::Arc;

use fearless_simd::Level;
use rayon::prelude::*;

use super::plan::{Planner, Task};
use super::scope::Need;
use super::steps::TRACKED;
use super::stretch::{Measured, Stretch};
use super::{Sketch, Steps};
use crate::model::check_positive;
use crate::pairs::Pass;
use crate::{Error, Frame, Model, Result, Sampling};

/// The queue is worked off when it has this many frames, or the tracked coordinates of this many large ones.
/// Neither changes the result.
const SMALL_FRAMES: usize = 128;
const LARGE_FRAMES: usize = 4;

/// Takes frames one at a time and gathers a [`Sketch`], on the threads of the current rayon pool.
#[derive(Debug, Clone)]
pub struct Sketcher {
    sketch: Sketch,
    /// Frames not yet worked on, each with the number of its run.
    queue: Vec<(u64, Arc<Frame>)>,
    planner: Planner,
    stretch: Stretch,
}

impl Sketcher {
    /// An empty sketcher.
    pub fn new(model: Model) -> Result<Self> {
        check_positive("the cutoff", model.cutoff)?;
        Ok(Self {
            sketch: Sketch::new(model),
            queue: Vec::new(),
            planner: Planner::default(),
            stretch: Stretch::default(),
        })
    }

    /// Adds the next frame of the current run. After an error the frame is left out, and the sketcher can go on.
    pub fn push(&mut self, frame: Frame) -> Result<()> {
        self.check(&frame)?;
        let frame = Arc::new(frame);
        self.sketch.census.push(Arc::clone(&frame))?;
        self.queue.push((self.sketch.census.runs() - 1, frame));
        let tracked: usize = self.queue.iter().map(|(_, frame)| frame.positions.len().min(TRACKED)).sum();
        if self.queue.len() >= SMALL_FRAMES || tracked >= LARGE_FRAMES * TRACKED {
            self.work();
        }
        Ok(())
    }

    /// The next frame begins another run: the same law, from another start.
    pub fn end_run(&mut self) {
        self.sketch.census.end_run();
    }

    /// The sketch of every frame pushed. To look at it and go on, finish a clone.
    pub fn finish(mut self) -> Sketch {
        self.work();
        self.stretch.close(&mut self.sketch);
        self.sketch.census.end_run();
        self.sketch
    }

    fn check(&self, frame: &Frame) -> Result<()> {
        let model = self.sketch.model;
        if let Some((cutoff, cell)) =
            model.cutoff.zip(frame.cell()).filter(|(cutoff, cell)| *cutoff > cell.largest_cutoff())
        {
            return Err(Error::new(
                format!(
                    "the cutoff {cutoff} is more than half the shortest periodic side, so a pair would count twice"
                ),
                format!("Give --cutoff {} or less, or leave it out", cell.largest_cutoff()),
            ));
        }
        match self.sketch.census.previous().filter(|_| model.sampling != Sampling::Equilibrium) {
            Some(previous) if frame.time - previous.time < 1e-60 => Err(Error::new(
                format!("the time goes from {} to {}", previous.time, frame.time),
                "Give each run's frames in order of time, or use --equilibrium if they are unrelated samples",
            )),
            _ => Ok(()),
        }
    }

    fn work(&mut self) {
        let (model, coupling, level) = (self.sketch.model, self.sketch.coupling(), Level::new());
        let needs: Vec<Need> = self.queue.par_iter().map(|(_, frame)| Need::of(frame, model.cutoff)).collect();
        let mut tasks = Vec::new();
        for ((run, frame), need) in self.queue.drain(..).zip(needs) {
            self.planner.plan(model.sampling, run, frame, need, &mut tasks);
        }

        let measure = |task: Task| {
            let track_every = Steps::stride(&task.frame).filter(|_| model.sampling == Sampling::Trajectory);
            let sums = Pass { splines: &task.splines, cutoff: task.scope.cutoff, track_every, level }.over(&task.frame);
            Arc::new(Measured { coupling: coupling.weight(task.frame.len()), task, sums })
        };
        let measured: Vec<Arc<Measured>> = tasks.into_par_iter().map(measure).collect();
        let steps: Vec<Option<Steps>> = (measured.par_iter().enumerate())
            .map(|(k, now)| now.steps_since(k.checked_sub(1).map(|k| &measured[k]).or(self.stretch.last())?))
            .collect();
        for (measured, steps) in measured.into_iter().zip(steps) {
            self.stretch.push(measured, steps, &mut self.sketch);
        }
    }
}
