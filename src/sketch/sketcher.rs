//! The one pass over the frames: queue a few, plan them, loop over their pairs on all cores, and add them in order.

use std::sync::Arc;

use rayon::prelude::*;

use super::measured::Measured;
use super::plan::{Planner, Seen};
use super::stretch::Stretch;
use super::{Sketch, Steps};
use crate::{Confinement, Coupling, Error, Frame, Model, Result, Sampling};

/// A frame with this many coordinates is large.
const LARGE: usize = 1 << 14;
/// The queue is worked off when it has this many frames, or the coordinates of this many large ones.
const SMALL_FRAMES: usize = 128;
const LARGE_FRAMES: usize = 4;
/// Fewer particles are more likely a small system than a sample of a large one.
const SMALLEST_SAMPLE: usize = 50;
/// The scout looks this many times as far as the user's cutoff, in frames of at most so many particles, until it
/// has seen so many in all.
const SCOUT_REACH: f64 = 2.0;
const SCOUT_FRAME: usize = 20_000;
const SCOUT_PARTICLES: usize = 200_000;

/// Takes frames one at a time and gathers a [`Sketch`], on the threads of the current rayon pool.
#[derive(Debug, Clone)]
pub struct Sketcher {
    sketch: Sketch,
    /// Frames not yet worked on, each with the number of its run.
    queue: Vec<(u64, Arc<Frame>)>,
    planner: Planner,
    stretch: Stretch,
    scout: Option<Box<Self>>,
    /// How many more particles the scout may see.
    allowance: usize,
}

impl Sketcher {
    /// An empty sketcher.
    pub fn new(model: Model) -> Result<Self> {
        model.check()?;
        Ok(Self::start(model, SCOUT_PARTICLES))
    }

    fn start(model: Model, allowance: usize) -> Self {
        let (planner, stretch) = (Planner::default(), Stretch::default());
        Self { sketch: Sketch::new(model), queue: Vec::new(), planner, stretch, scout: None, allowance }
    }

    /// Adds the next frame of the current run. After an error the frame is left out, and the sketcher can go on.
    pub fn push(&mut self, frame: impl Into<Arc<Frame>>) -> Result<()> {
        let frame = frame.into();
        self.check(&frame)?;
        self.sketch.census.push(Arc::clone(&frame))?;
        self.send_scout(&frame);
        self.queue.push((self.sketch.census.runs() - 1, frame));
        let tracked: usize = self.queue.iter().map(|(_, frame)| frame.positions.len().min(LARGE)).sum();
        if self.queue.len() >= SMALL_FRAMES || tracked >= LARGE_FRAMES * LARGE {
            self.work();
        }
        Ok(())
    }

    /// The next frame begins another run: the same law, from another start.
    pub fn end_run(&mut self) {
        self.sketch.census.end_run();
        self.scout.iter_mut().for_each(|scout| scout.end_run());
    }

    /// The sketch of every frame pushed. To look at it and go on, finish a clone.
    pub fn finish(mut self) -> Sketch {
        self.work();
        self.stretch.close(&mut self.sketch);
        self.sketch.census.end_run();
        Sketch { scout: self.scout.map(|scout| Box::new(scout.finish())), ..self.sketch }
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
        if frame.dimension > model.confinement.max_dimension() {
            return Err(Error::new(
                format!(
                    "this confinement is limited to {} dimensions, and there are {}",
                    model.confinement.max_dimension(),
                    frame.dimension
                ),
                "Use --confinement radial, or fewer coordinates",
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

    fn send_scout(&mut self, frame: &Arc<Frame>) {
        let model = self.sketch.model;
        let Some(cutoff) = model.cutoff.filter(|_| frame.len() < self.allowance.min(SCOUT_FRAME)) else {
            return self.allowance = 0;
        };
        let reach = (SCOUT_REACH * cutoff).min(frame.cell().map_or(f64::INFINITY, |cell| cell.largest_cutoff()));
        let scout = self.scout.get_or_insert_with(|| Box::new(Self::start(model.cutoff(reach), 0)));
        // A box that has shrunk too far for the scout ends its work, and no more.
        self.allowance = scout.push(Arc::clone(frame)).map_or(0, |()| self.allowance - frame.len());
    }

    /// The first frames show whether they are fresh samples. That changes the equation, so it is done only where
    /// the user has chosen nothing that speaks against it.
    fn recognise(&mut self) {
        let Sketch { model, census, recognised, .. } = &mut self.sketch;
        let data = census.data();
        let first = data.frames == self.queue.len() as u64;
        let plain = model.sampling == Sampling::Trajectory
            && model.coupling_in(false) == Coupling::Mean
            && !census.is_periodic();
        let free = matches!(model.confinement, Confinement::None | Confinement::Drift);
        if first && plain && free && data.particles.min >= SMALLEST_SAMPLE && census.motion.frames_are_fresh() {
            (model.sampling, *recognised) = (Sampling::Independent, true);
        }
    }

    fn work(&mut self) {
        self.recognise();
        let (model, coupling, followed) = (self.sketch.model, self.sketch.coupling(), self.sketch.census.is_followed());
        let seen: Vec<Seen> = self.queue.par_drain(..).map(|(run, frame)| Seen::new(run, frame, model)).collect();
        let mut tasks = Vec::new();
        seen.into_iter().for_each(|seen| self.planner.plan(model, followed, seen, &mut tasks));

        let mut frames: Vec<Arc<Measured>> = self.stretch.frames().cloned().collect();
        let held = frames.len();
        frames.par_extend(tasks.into_par_iter().map(|task| Arc::new(Measured::new(task, model.sampling, coupling))));
        let steps = |k: usize| {
            (frames[k].task.continues && frames[k].task.followed).then(|| {
                let earlier = frames[k - 1].task.continues.then(|| &*frames[k - 2].task.frame);
                Steps::between(earlier, &frames[k - 1], &frames[k])
            })
        };
        let steps: Vec<Option<Steps>> = (held..frames.len()).into_par_iter().map(steps).collect();
        for (measured, steps) in frames.into_iter().skip(held).zip(steps) {
            self.stretch.push(measured, steps, &mut self.sketch);
        }
    }
}
