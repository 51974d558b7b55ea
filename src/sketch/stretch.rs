//! Adds measured frames to a sketch, holding back the few that the time rule still needs.

use std::collections::VecDeque;
use std::sync::Arc;

use faer::Col;
use serde::{Deserialize, Serialize};

use super::fresh::Samples;
use super::measured::Measured;
use super::plan::Task;
use super::{Record, Sketch, Steps, quadrature};
use crate::{Confinement, Sampling};

/// Positions of one frame that may be kept for reporting a general confinement.
const PLACES: usize = 64;

/// The last frames of the current stretch.
#[derive(Debug, Clone, Default, Serialize, Deserialize)]
pub(super) struct Stretch {
    frames: VecDeque<Arc<Measured>>,
    samples: Samples,
}

impl Stretch {
    pub fn frames(&self) -> impl Iterator<Item = &Arc<Measured>> {
        self.frames.iter()
    }

    pub fn push(&mut self, now: Arc<Measured>, steps: Option<Steps>, sketch: &mut Sketch) {
        let Task { ref frame, ref terms, run, index, counted, continues, repeated, .. } = now.task;
        if counted && !repeated {
            sketch.pairs += now.sums.pairs;
        }
        if counted && !repeated && sketch.model.confinement == Confinement::General {
            let rows = (0..frame.len()).step_by(frame.len().div_ceil(PLACES));
            sketch.places.offer(run, index, || {
                let few =
                    frame.select(&Vec::from_iter(rows.filter(|&row| !now.task.extent.is_stray(frame.position(row)))));
                (few.len(), few)
            });
        }
        if counted && !repeated && !now.sums.displacements.is_empty() {
            sketch.displacements.offer(run, index, || (now.sums.displacements.len(), now.sums.displacements.clone()));
        }
        match sketch.model.sampling {
            Sampling::Equilibrium => {
                let segment = sketch.segment(terms, 1.0, false);
                let block = sketch.block(segment, run, index);
                block.integrate(&now.sums.gram, &now.sums.laplacian, 1.0);
                block.count(&now.sums, now.share, 1, 1.0, 1.0);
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
                if let Some((steps, before)) = steps.zip(self.frames.back()) {
                    let segment = sketch.segment(terms, frame.time - before.task.frame.time, false);
                    sketch.segments[segment].steps.add(&steps);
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
            if let Some(last) = self.frames.back_mut().filter(|last| last.share.used() < 1.0) {
                *last = Arc::new(Measured::new(last.task.clone(), sketch.model, sketch.coupling(), true));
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
        let (length, turnover) =
            (end.task.frame.time - start.task.frame.time, end.task.frame.len() != start.task.frame.len());
        // A and D jump with the number of particles, and a jump has no curvature.
        let adjoining = |k: usize| {
            let (before, after) = (&frames[k]?.task.frame, &frames[k + 1]?.task.frame);
            (!turnover && before.len() == after.len()).then_some(after.time - before.time)
        };
        let weighted = frames.into_iter().zip(quadrature::weights(adjoining(0), length, adjoining(2)));
        let weighted: Vec<(&Measured, f64)> =
            weighted.filter_map(|(frame, weight)| Some((&**frame?, weight))).collect();

        let (Task { terms, run, index, followed, .. }, change) = (&start.task, change(start, end));
        let segment = sketch.segment(terms, length, turnover);
        let block = sketch.block(segment, *run, *index);
        weighted.iter().for_each(|(frame, weight)| block.integrate(&frame.sums.gram, &frame.sums.laplacian, *weight));
        [start, end].iter().for_each(|frame| block.count(&frame.sums, frame.share, 1, length, 0.5));
        let ends =
            [(start, !start.task.continues), (end, frames[3].is_none())].into_iter().filter(|(_, is_end)| *is_end);
        block.ends += ends
            .map(|(end, _)| end.share.weight.powi(2) * end.sums.pairs as f64 * (1.0 - end.share.used()))
            .sum::<f64>();
        block.change += &change;
        if !followed {
            sketch.records.offer(*run, *index, || {
                let record = Record::new(segment, &weighted, &change);
                (record.residuals.ncols().max(1), record)
            });
        }
    }
}

/// Whether a run begins on a lattice or on one spot. D of such a frame says nothing about the interval after it,
/// because its pairs all sit at a few distances, which they leave at once.
fn is_prepared(first: &Measured, second: &Measured) -> bool {
    let sharp = |frame: &Measured| {
        let cells = &frame.sums.histograms[0].0[..frame.task.terms.pair.grid.cells()];
        cells.iter().any(|[count, sum, squares]| *count >= 8.0 && squares / count - (sum / count).powi(2) < 1e-5)
    };
    first.task.index == 0
        && ((sharp(first) && !sharp(second)) || 3.0 * first.task.extent.spread < second.task.extent.spread)
}

/// The change of E, taken per pair or per particle, so that losing a particle at random does not lower it on average.
fn change(start: &Measured, end: &Measured) -> Col<f64> {
    let (terms, before, now) = (&start.task.terms, &start.task.frame, &end.task.frame);
    let sizes = [start, end].map(|frame| {
        let count = frame.task.frame.len() as f64;
        [frame.share.weight * count * frame.share.partners as f64, count]
    });
    let mut change = Col::from_fn(terms.len(), |k| {
        let [early, late] = sizes.map(|sizes| sizes[usize::from(k >= terms.between_columns().end)]);
        early.midpoint(late) * (end.sums.energy[k] / late - start.sums.energy[k] / early)
    });
    // Some columns have no E: the odd part of a general kernel, and a drift along a periodic axis. With identities,
    // the work Σ F·ΔX takes the place of its change.
    let odd: Vec<usize> = terms.odd_columns().collect();
    if start.task.followed && (now.cell().is_some() || !odd.is_empty()) {
        let mut step = vec![0.0; now.dimension];
        for particle in 0..now.len() {
            now.step(particle, before.position(particle), &mut step);
            for (&column, (axis, step)) in
                odd.iter().flat_map(|column| step.iter().enumerate().map(move |step| (column, step)))
            {
                let at = (particle * now.dimension + axis) * terms.len() + column;
                change[column] += f64::from(start.sums.forces[at].midpoint(end.sums.forces[at])) * step;
            }
            for ((column, step), &periodic) in terms.field_columns().zip(&step).zip(&terms.field.periodic) {
                change[column] += if periodic { *step } else { 0.0 };
            }
        }
    }
    change
}
