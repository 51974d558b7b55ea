//! Adds measured frames to a sketch, holding back the few that the time rule still needs.

use std::collections::VecDeque;
use std::sync::Arc;

use serde::{Deserialize, Serialize};

use super::change::change;
use super::fresh::Samples;
use super::measured::Measured;
use super::task::Task;
use super::{observe, quadrature, residuals};
use crate::frame::GAP;
use crate::{Confinement, Frame, Sampling, Sketch};

/// Positions of one frame that may be kept for reporting a general confinement.
const PLACES: usize = 64;
/// A lattice has a cell with so many pairs, whose distances have less than this variance in units of the cell. A cloud
/// that starts on one spot grows by this factor within a frame. Tuned: see `tests/fit/verdicts.rs`.
const CROWDED: f64 = 8.0;
const SHARP: f64 = 1e-5;
const BURST: f64 = 3.0;

/// The last frames of the current stretch.
#[derive(Debug, Clone, Default, Serialize, Deserialize)]
pub(in crate::sketch) struct Stretch {
    pub frames: VecDeque<Arc<Measured>>,
    pub samples: Samples,
}

impl Stretch {
    pub fn frames(&self) -> impl Iterator<Item = &Arc<Measured>> {
        self.frames.iter()
    }

    pub fn push(&mut self, now: Arc<Measured>, sketch: &mut Sketch) {
        let Task { ref frame, ref design, run, index, counted, continues, repeated, .. } = now.task;
        if counted && !repeated {
            sketch.pairs += now.sums.pairs;
        }
        if counted && !repeated && sketch.model.confinement == Confinement::General {
            let rows = (0..frame.len()).step_by(frame.len().div_ceil(PLACES));
            sketch.places.offer(run, index, || {
                let few =
                    frame.select(&Vec::from_iter(rows.filter(|&row| !now.task.extent.is_stray(frame.position(row)))));
                Some((few.len(), few))
            });
        }
        if counted && !repeated && !now.sums.displacements.is_empty() {
            sketch
                .displacements
                .offer(run, index, || Some((now.sums.displacements.len(), now.sums.displacements.clone())));
        }
        match sketch.model.sampling {
            Sampling::Equilibrium => add_alone(&now, 1.0, sketch),
            _ if design.tracking.stands_alone() => {
                add_alone(&now, now.task.after.first().map_or(1.0, |next| next.time - frame.time), sketch)
            }
            Sampling::Independent if !counted && self.frames.back().is_none_or(|last| !last.task.counted) => {}
            Sampling::Independent => {
                self.samples.push(self.frames.pop_back().filter(|_| continues).as_deref(), &now, sketch);
                self.frames.push_back(now);
            }
            Sampling::Trajectory => {
                if !continues {
                    self.close(sketch);
                }
                self.frames.push_back(now);
                let skipped = self.frames.len() == 3 && is_prepared(&self.frames[0], &self.frames[1]);
                self.frames.drain(..self.frames.len().saturating_sub(if skipped { 2 } else { 4 }));
                if let Some(first) = self.frames.len().checked_sub(3) {
                    self.add_interval(first, sketch);
                }
            }
        }
    }

    /// Adds what was held back for frames that will not come.
    pub fn close(&mut self, sketch: &mut Sketch) {
        if let Some(first) = self.frames.len().checked_sub(2) {
            if let Some(last) = self.frames.back_mut().filter(|last| last.partners.used < 0.5) {
                *last = Arc::new(Measured::new(last.task.clone(), sketch.model, sketch.coupling(), true, None));
            }
            self.add_interval(first, sketch);
        }
        self.frames.clear();
        self.samples.close(sketch);
    }

    /// Adds the interval that begins at the `first`-th frame held.
    fn add_interval(&self, first: usize, sketch: &mut Sketch) {
        let (start, end) = (&self.frames[first], &self.frames[first + 1]);
        if !start.task.counted {
            return;
        }
        let frames =
            [first.checked_sub(1).map(|k| &self.frames[k]), Some(start), Some(end), self.frames.get(first + 2)];
        // Through a window particles come and go where the taper is zero, and nothing jumps.
        let jumps = |before: &Frame, after: &Frame| sketch.model.window.is_none() && !before.has_numbers_of(after);
        let (length, turnover) =
            (end.task.frame.time - start.task.frame.time, jumps(&start.task.frame, &end.task.frame));
        // A and D jump with the number of particles, and a jump has no curvature.
        let adjoining = |k: usize| {
            let (before, after) = (&frames[k]?.task.frame, &frames[k + 1]?.task.frame);
            (!turnover && !jumps(before, after)).then_some(after.time - before.time)
        };
        let weighted = frames.into_iter().zip(quadrature::weights(adjoining(0), length, adjoining(2)));
        let weighted: Vec<(&Measured, f64)> =
            weighted.filter_map(|(frame, weight)| Some((&**frame?, weight))).collect();

        let (Task { design, run, index, followed, .. }, change) = (&start.task, change(start, end, turnover));
        let segment = sketch.segment(design, length, turnover);
        // Across a missing frame a stepped model has taken two steps.
        let one_step = !followed || length < GAP * sketch.segments[segment].pace;
        let block = sketch.block(segment, *run, *index);
        if one_step {
            block.start(&start.sums.rates, length);
        }
        weighted.iter().for_each(|(frame, weight)| block.integrals.add(&frame.sums.rates, *weight));
        [start, end].iter().for_each(|frame| block.count(&frame.sums, frame.partners, 1, length, 0.5));
        let ends =
            [(start, !start.task.continues), (end, frames[3].is_none())].into_iter().filter(|(_, is_end)| *is_end);
        block.tally.ends +=
            ends.map(|(end, _)| end.partners.weight.powi(2) * end.sums.pair_mass * end.partners.variance).sum::<f64>();
        block.change += &change;
        if *followed && one_step {
            observe::offer(segment, [start, end], sketch);
        }
        if !followed && !start.task.frame.is_density() {
            sketch.records.offer(*run, *index, || {
                residuals::record(segment, &weighted, &change).map(|record| (record.size(), record))
            });
        }
    }
}

/// Adds a frame that is a sample on its own, and stands for so much time.
fn add_alone(frame: &Measured, dt: f64, sketch: &mut Sketch) {
    let segment = sketch.segment(&frame.task.design, dt, false);
    let block = sketch.block(segment, frame.task.run, frame.task.index);
    block.integrals.add(&frame.sums.rates, dt);
    block.count(&frame.sums, frame.partners, 1, dt, 1.0);
}

/// Whether a run begins on a lattice or on one spot. D of such a frame says nothing about the interval after it,
/// because its pairs all sit at a few distances, which they leave at once.
fn is_prepared(first: &Measured, second: &Measured) -> bool {
    let sharp = |frame: &Measured| {
        let cells = &frame.sums.histograms.pairs().0[..frame.task.design.splines().grid.cells()];
        let crowded = CROWDED * frame.sums.pair_mass / frame.sums.pairs.max(1) as f64;
        cells.iter().any(|[count, sum, squares]| *count >= crowded && squares / count - (sum / count).powi(2) < SHARP)
    };
    first.task.index == 0
        && ((sharp(first) && !sharp(second)) || BURST * first.task.extent.spread < second.task.extent.spread)
}
