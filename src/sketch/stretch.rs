//! Adds measured frames to a sketch, holding back the few that the time rule still needs.

use std::collections::VecDeque;
use std::sync::Arc;

use super::plan::Task;
use super::{Sketch, Steps, quadrature};
use crate::Sampling;
use crate::pairs::PairSums;

#[derive(Debug)]
pub(super) struct Measured {
    pub task: Task,
    pub sums: PairSums,
    /// The weight w of this frame's pair sums.
    pub coupling: f64,
}

impl Measured {
    pub fn steps_since(&self, before: &Self) -> Option<Steps> {
        let (now, scope) = (&self.task.frame, self.task.scope);
        (self.task.continues && now.ids().is_some() && before.task.frame.ids().is_some()).then(|| {
            let ends = ((&*before.task.frame, &before.sums.forces[..]), (&**now, &self.sums.forces[..]));
            Steps::between(ends.0, ends.1, scope.columns(), self.coupling, scope.grid.unit())
        })
    }

    fn interval_since(&self, before: &Self) -> Interval {
        let (now, before) = (&self.task.frame, &before.task.frame);
        Interval { length: now.time - before.time, turnover: now.len() != before.len() }
    }

    /// What E is proportional to when particles are drawn at random from one law.
    fn size(&self) -> f64 {
        let count = self.task.frame.len() as f64;
        self.coupling * count * (count - 1.0)
    }
}

#[derive(Clone, Copy)]
struct Interval {
    length: f64,
    turnover: bool,
}

/// The last frames of the current stretch.
#[derive(Debug, Clone, Default)]
pub(super) struct Stretch(VecDeque<Arc<Measured>>);

impl Stretch {
    pub fn last(&self) -> Option<&Arc<Measured>> {
        self.0.back()
    }

    pub fn push(&mut self, now: Arc<Measured>, steps: Option<Steps>, sketch: &mut Sketch) {
        let Task { scope, run, index, continues, repeated, .. } = now.task;
        sketch.pairs += if repeated { 0 } else { now.sums.pairs };
        if sketch.model.sampling == Sampling::Equilibrium {
            let segment = sketch.segment(scope, 1.0, false);
            let block = sketch.block(segment, run, index);
            block.integrate(&now.sums, now.coupling, 1.0);
            return block.count(&now.sums, now.coupling, 1.0, 1.0);
        }
        if !continues {
            self.close(sketch);
        }
        if let Some((steps, before)) = steps.zip(self.last()) {
            let segment = sketch.segment(scope, now.interval_since(before).length, false);
            sketch.segments[segment].steps.add(&steps);
        }
        self.0.push_back(now);
        if self.0.len() > 4 {
            self.0.pop_front();
        }
        if let Some(first) = self.0.len().checked_sub(3) {
            self.add_interval(first, sketch);
        }
    }

    /// Adds the last interval, which no frame follows.
    pub fn close(&mut self, sketch: &mut Sketch) {
        if let Some(first) = self.0.len().checked_sub(2) {
            self.add_interval(first, sketch);
        }
        self.0.clear();
    }

    /// Adds the interval that begins at the `first`-th frame held.
    fn add_interval(&self, first: usize, sketch: &mut Sketch) {
        let (start, end) = (&self.0[first], &self.0[first + 1]);
        let frames = [first.checked_sub(1).map(|k| &self.0[k]), Some(start), Some(end), self.0.get(first + 2)];
        let Interval { length, turnover } = end.interval_since(start);
        // A and D jump with the number of particles, and a jump has no curvature.
        let adjoining = |k: usize| {
            let interval = frames[k + 1]?.interval_since(frames[k]?);
            (!turnover && !interval.turnover).then_some(interval.length)
        };

        let segment = sketch.segment(start.task.scope, length, turnover);
        let block = sketch.block(segment, start.task.run, start.task.index);
        for (frame, weight) in frames.into_iter().zip(quadrature::weights(adjoining(0), length, adjoining(2))) {
            if let Some(frame) = frame {
                block.integrate(&frame.sums, frame.coupling, weight);
            }
        }
        // E is differenced per pair, so that losing a particle at random does not lower it on average.
        let size = start.size().midpoint(end.size());
        for (frame, sign) in [(start, -1.0), (end, 1.0)] {
            block.change += sign * frame.coupling * size / frame.size() * &frame.sums.energy;
            block.count(&frame.sums, frame.coupling, length, 0.5);
        }
    }
}
