//! The working state of a checkpoint of format 2. It holds frames that are not yet in its sketch, so it must be carried
//! over for the checkpoint to open whole. Whatever had been worked out from those frames is worked out again.

use std::sync::Arc;

use super::{damaged, types};
use crate::repair::Repairer;
use crate::sketch::stream::bulk::{Bulk, KINDS};
use crate::sketch::stream::fresh::{Held, Samples};
use crate::sketch::stream::inertial::Lookback;
use crate::sketch::stream::longer_cutoff::LongerCutoff;
use crate::sketch::stream::measured::Measured;
use crate::sketch::stream::plan::{Plan, Planner};
use crate::sketch::stream::queue::Queue;
use crate::sketch::stream::stretch::Stretch;
use crate::sketch::stream::task::{Queued, Seen, Task};
use crate::terms::Design;
use crate::{Frame, Model, Result, Sketcher};

impl types::Sketcher {
    pub(super) fn live(self) -> Result<Sketcher> {
        let sketch = self.sketch.live()?;
        let from = Conversion(sketch.model);
        let measured = |old: types::Measured| {
            from.task(old.task).map(|task| Arc::new(Measured::new(task, sketch.model, sketch.coupling(), false, None)))
        };
        let held = |old: types::Held| {
            let columns = super::Columns::untracked(&sketch.segments, self.held_segment)?;
            let blocks = each(old.blocks, |block| columns.block(block))?;
            Ok(Held { frames: old.frames, time: old.time, variance: old.variance, blocks })
        };
        let samples = Samples { held: each(self.held, held)?, segment: self.held_segment, ..Samples::default() };
        let longer = self.longer_cutoff.map(|longer| longer.live().map(Box::new)).transpose()?;
        Ok(Sketcher {
            slice: self.slice,
            search: None,
            watch: None,
            census: self.census.live()?,
            index: self.index,
            coordinates: 0,
            source: self.source,
            repairer: Repairer::from_frame(self.index),
            queue: Queue { frames: each(self.queue, |queued| from.queued(queued))?, size: self.queued, last: None },
            planner: from.planner(self.planner)?,
            plan: Plan {
                tasks: each(self.tasks, |task| from.task(task))?,
                bulks: each(self.bulks, |bulk| from.bulk(bulk))?,
            },
            stretch: Stretch { frames: each(self.measured, measured)?.into(), samples },
            longer_cutoff: LongerCutoff { sketcher: longer, allowance: self.allowance },
            sketch,
            meter: Default::default(),
        })
    }
}

fn each<T, L>(all: impl IntoIterator<Item = T>, live: impl Fn(T) -> Result<L>) -> Result<Vec<L>> {
    all.into_iter().map(live).collect()
}

struct Conversion(Model);

impl Conversion {
    /// A general kernel pooled the species.
    fn frame(&self, frame: types::Frame) -> Result<Arc<Frame>> {
        frame.live(self.0.general).map(Arc::new)
    }

    fn design(&self, terms: types::Terms) -> Result<Arc<Design>> {
        Ok(terms.live(self.0.confinement)?.design)
    }

    fn queued(&self, types::Queued { run, index, counted, frame }: types::Queued) -> Result<Queued> {
        Ok(Queued { run, index, counted, frame: self.frame(frame)?, reel: None })
    }

    fn seen(&self, seen: types::Seen) -> Result<Seen> {
        Ok(Seen::new(self.queued(seen.queued)?, self.0))
    }

    fn task(&self, task: types::Task) -> Result<Task> {
        let types::Task { run, index, counted, population, continues, repeated, with_moments, .. } = task;
        let seen = Seen::new(Queued { run, index, counted, frame: self.frame(task.frame)?, reel: None }, self.0);
        let [before, after] = [task.before, task.after].map(|frames| each(frames, |frame| self.frame(frame)));
        let new = Task::new(self.design(task.terms)?, seen, task.followed);
        Ok(Task { population, continues, repeated, with_moments, before: before?, after: after?, ..new })
    }

    fn bulk(&self, bulk: types::Bulk) -> Result<Bulk> {
        let kinds = each(bulk.kinds, |all| each(all, |seen| self.frame(seen.queued.frame)))?;
        let like = kinds[0].first().cloned().ok_or_else(|| damaged("a bulk is empty"))?;
        let mut new = Bulk { repeated: bulk.repeated, ..Bulk::new(self.design(bulk.terms)?, like, bulk.dt, KINDS, 0) };
        for (kind, (frames, next)) in kinds.into_iter().zip(bulk.next).enumerate() {
            let next = each(next, |frame| self.frame(frame))?;
            for (k, frame) in frames.iter().enumerate() {
                new.add_frames(kind, frame.positions(), next.get(k).map_or(&[], |next| next.positions()));
            }
        }
        Ok(new)
    }

    fn planner(&self, planner: types::Planner) -> Result<Planner> {
        let [previous, earlier] =
            [planner.previous, planner.earlier].map(|seen| seen.map(|seen| self.seen(seen)).transpose());
        let [last, waiting] = [planner.last, planner.waiting].map(|task| task.map(|task| self.task(task)).transpose());
        Ok(Planner {
            designs: each(planner.terms, |terms| self.design(terms))?,
            previous: previous?,
            last: last?,
            reached: planner.reached,
            intervals: planner.intervals,
            waiting: waiting?,
            earlier: earlier?,
            tracked: planner.tracked,
            bulks: Vec::new(),
            has_forces: false,
            species: planner.species,
            lookback: Lookback { seen: each(planner.lookback, |seen| self.seen(seen))?, stored: planner.stored },
            remark: None,
        })
    }
}
