//! The steps of particles with identities, from which ν is estimated once c is known.
//!
//! A step less its drift, ΔX + dt·F̄c with F̄ the mean of F at its two ends, has variance 2ν·dt on each axis. The
//! error is of second order in dt, and under 3% even when dt is the relaxation time.

use std::ops::Range;
use std::sync::Arc;

use faer::{Col, Mat, MatMut, MatRef};
use serde::{Deserialize, Serialize};

use super::measured::Measured;
use super::moves::narrow;
use super::plan::is_same;
use crate::model::Terms;
use crate::pairs::add_gram;
use crate::{Frame, since};

/// Coordinates of a frame whose steps are used. They give ν to 2% from one interval, and more would cost time.
const TRACKED: usize = 1 << 12;
/// The planes in which a rigid rotation is looked for. No pair force or potential can drive one.
pub(crate) const TURNS: [(usize, usize); 3] = [(0, 1), (0, 2), (1, 2)];
/// Rows multiplied at once.
const ROWS: usize = 256;

/// The frames at its start and its end.
pub(super) type Interval<'a> = [&'a Measured; 2];

#[derive(Debug, Clone, Serialize, Deserialize)]
pub(crate) struct Steps {
    /// The sum of zzᵀ/dt over particles, axes and intervals, where z = (dt·F̄, dt·rotations, ΔX) less its mean over
    /// the particles, so that a common drift does not enter. Those of several species lie one above the other.
    #[serde(with = "crate::dense")]
    pub moments: Mat<f64>,
    /// How many free terms the sum has.
    pub count: f64,
    /// The squared changes of velocity from one interval to the next, scaled to have the mean 2ν if the noise has no
    /// memory, and their number.
    pub jerks: [f64; 2],
    #[serde(deserialize_with = "since::two")]
    pub close: Option<Box<CloseLook>>,
    /// A force from only some of the partners scatters, which adds this multiple of the mass to the moments.
    #[serde(deserialize_with = "since::two")]
    pub scatter: f64,
}

/// More about some of the intervals: what tells steps from continuous motion, and both from errors of measurement.
#[derive(Debug, Clone, Serialize, Deserialize)]
pub(crate) struct CloseLook {
    /// Like those of [`Steps`], but with their mean, and z goes on with dt·ΔF and the step before, where it is known.
    #[serde(with = "crate::dense")]
    pub moments: Mat<f64>,
    /// The sum over the same rows of dt times the mean of D for one coordinate, at the end of the step.
    #[serde(with = "crate::dense")]
    pub laplacian: Col<f64>,
    /// The rows, those with a step before, and the sum of 1/dt over the latter.
    pub counts: [f64; 3],
    /// The sum over the rows of how far off D may be, as a share of its spread between the particles.
    pub doubt: f64,
}

impl Steps {
    pub fn zeros(columns: usize, receivers: usize) -> Self {
        let size = columns + TURNS.len() + 1;
        Self { moments: Mat::zeros(receivers * size, size), count: 0.0, jerks: [0.0; 2], close: None, scatter: 0.0 }
    }

    /// How sparsely a frame's particles are tracked.
    pub(super) fn stride(frame: &Frame, terms: &Terms) -> usize {
        // The odd part of a general kernel is fitted to the steps themselves, and so needs all.
        if terms.angular.is_some() { 1 } else { frame.positions.len().div_ceil(TRACKED).min(frame.len() / 2).max(1) }
    }

    /// Whether two intervals can be added in one go, which spares small frames the cost of a large matrix each.
    pub(super) fn go_together([start, end]: Interval, [next, last]: Interval) -> bool {
        let lengths = [(start, end), (next, last)].map(|(start, end)| end.task.frame.time - start.task.frame.time);
        let (ours, theirs) = (&end.task, &last.task);
        ours.frame.positions.len() <= TRACKED / 4
            && Arc::ptr_eq(&ours.terms, &theirs.terms)
            && ours.close == theirs.close
            && is_same(lengths[0], lengths[1])
    }

    /// The intervals go together, and the two frames of each hold the same particles.
    pub(super) fn over(intervals: &[Interval]) -> Self {
        let [start, end] = intervals[0];
        let (terms, dimension, dt) =
            (&end.task.terms, end.task.frame.dimension, end.task.frame.time - start.task.frame.time);
        let (columns, unit) = (terms.len(), terms.pair.grid.unit());
        let mut steps = Self::zeros(columns, terms.kinds());
        let size = steps.moments.ncols();
        let wide = if end.task.close { size + columns + 1 } else { size };
        // In many dimensions the distances fill few cells, and the splines of the others are left out of the rows.
        let ends = intervals.iter().flatten().filter_map(|frame| frame.sums.histograms[0].occupied());
        let cells = ends
            .reduce(|a, b| a.start.min(b.start)..a.end.max(b.end))
            .filter(|_| terms.kinds() == 1 && terms.taper.is_none());
        let used = cells.map_or([0..0, 0..columns], |cells| {
            [cells.start..terms.pair.len().min(cells.end + 3), terms.pair.len()..columns]
        });
        let forces = || used.iter().cloned().flatten();
        // The place in z of each entry of a row, and what makes up for narrowing lengths in units of the grid.
        let mut layout: Vec<(usize, f64)> = forces().map(|k| (k, dt / 2.0)).collect();
        layout.extend((columns..size).map(|k| (k, if k + 1 < size { dt * unit } else { unit })));
        let plain = layout.len();
        layout.extend(forces().map(|k| (size + k, dt)).chain([(wide - 1, unit)]).filter(|_| end.task.close));
        let spread = |sums: &Mat<f64>, count: usize, mut moments: MatMut<'_, f64>| {
            for (l, &(column, scale)) in layout[..count].iter().enumerate() {
                for (&(row, other), sum) in layout[..count].iter().zip(sums.col_as_slice(l)) {
                    moments[(row, column)] = sum * scale * other / dt;
                }
            }
        };
        let width = layout.len();
        let mut close = CloseLook {
            moments: Mat::zeros(terms.kinds() * wide, wide),
            laplacian: Col::zeros(terms.kinds() * columns),
            counts: [0.0; 3],
            doubt: 0.0,
        };

        for kind in 0..terms.kinds() {
            let (mut rows, mut sum, mut means) =
                (Rows::new(dimension, width, used.clone()), Mat::zeros(width, width), Vec::new());
            for &[start, end] in intervals {
                let (before, stride) = (&start.task.frame, Self::stride(&end.task.frame, terms));
                let kinds = before.kinds_among(&terms.sources);
                let own = |&i: &usize| kinds.get(i).is_none_or(|&own| usize::from(own) == kind);
                let inside = |&i: &usize| terms.taper.as_ref().is_none_or(|taper| taper.weight(before, i) > 0.0);
                let mut count = 0;
                for particle in (0..before.len()).step_by(stride).filter(own).filter(inside) {
                    rows.push([start, end], particle, particle / stride, &mut steps.jerks);
                    count += 1;
                    if rows.values.len() >= ROWS * width {
                        rows.multiply(&mut sum);
                    }
                }
                means.extend(rows.totals.iter_mut().map(|total| std::mem::take(total) / (count.max(1) as f32).sqrt()));
                steps.count += (count.max(1) - 1) as f64 * dimension as f64;
                close.add_rows(end, (count * dimension) as f64, stride, dt);
            }
            rows.multiply(&mut sum);
            spread(&sum, if end.task.close { width } else { 0 }, close.moments.subrows_mut(kind * wide, wide));
            add_gram(
                &mut sum,
                [0..plain, 0..0],
                MatRef::from_row_major_slice(&means, means.len() / width, width).subcols(0, plain),
                -1.0,
            );
            spread(&sum, plain, steps.moments.subrows_mut(kind * size, size));
        }
        let scatter = |[_, end]: &Interval| {
            end.share.scatter() * 2.0 * end.sums.pairs as f64 / Self::stride(&end.task.frame, terms) as f64
        };
        steps.scatter = dt * intervals.iter().map(scatter).sum::<f64>();
        (close.counts[1], close.counts[2]) = (steps.jerks[1], steps.jerks[1] / dt);
        Self { close: end.task.close.then(|| Box::new(close)), ..steps }
    }

    pub fn add(&mut self, other: &Self) {
        self.moments += &other.moments;
        self.count += other.count;
        self.scatter += other.scatter;
        self.jerks = [self.jerks[0] + other.jerks[0], self.jerks[1] + other.jerks[1]];
        match (&mut self.close, &other.close) {
            (Some(ours), Some(theirs)) => {
                ours.moments += &theirs.moments;
                ours.laplacian += &theirs.laplacian;
                ours.counts = std::array::from_fn(|k| ours.counts[k] + theirs.counts[k]);
                ours.doubt += theirs.doubt;
            }
            (None, theirs) => self.close.clone_from(theirs),
            _ => {}
        }
    }
}

impl CloseLook {
    /// Counts so many rows of the interval before `end`, which track one particle in `stride`.
    fn add_rows(&mut self, end: &Measured, rows: f64, stride: usize, dt: f64) {
        let (own, terms) = (&end.sums.laplacian, &end.task.terms);
        if end.task.close {
            let coordinates =
                terms.receivers().map(|first| own[first + terms.move_columns().start]).sum::<f64>().max(1.0);
            let columns = terms.receivers().flat_map(|first| first..first + terms.len());
            self.laplacian.iter_mut().zip(columns).for_each(|(sum, k)| *sum += own[k] * dt * rows / coordinates);
            self.counts[0] += rows;
            // The tracked particles are the same few in every frame.
            self.doubt += ((1.0 - 1.0 / stride as f64) * end.task.frame.dimension as f64 * rows).sqrt();
        }
    }
}

/// The z of one particle after another, a row for each axis.
struct Rows {
    /// The columns of F that are used.
    used: [Range<usize>; 2],
    values: Vec<f32>,
    /// Their sum over the particles.
    totals: Vec<f32>,
    step: Vec<f64>,
    last: Vec<f64>,
}

impl Rows {
    fn new(dimension: usize, width: usize, used: [Range<usize>; 2]) -> Self {
        Self {
            used,
            values: Vec::new(),
            totals: vec![0.0; dimension * width],
            step: vec![0.0; dimension],
            last: vec![0.0; dimension],
        }
    }

    fn multiply(&mut self, sum: &mut Mat<f64>) {
        let width = sum.ncols();
        add_gram(
            sum,
            [0..width, 0..0],
            MatRef::from_row_major_slice(&self.values, self.values.len() / width, width),
            1.0,
        );
        self.values.clear();
    }

    /// The particle is the `number`-th of those tracked.
    fn push(&mut self, [start, end]: Interval, particle: usize, number: usize, jerks: &mut [f64; 2]) {
        let (before, now, terms) = (&start.task.frame, &end.task.frame, &end.task.terms);
        let (columns, dimension, unit) = (terms.len(), now.dimension, terms.pair.grid.unit());
        now.step(particle, before.position(particle), &mut self.step);
        self.last.fill(0.0);
        if let Some((earlier, row)) =
            start.task.before.last().and_then(|frame| Some((frame, before.row_in(frame, particle)?)))
        {
            before.step(particle, earlier.position(row), &mut self.last);
            let (dt, gone) = (now.time - before.time, before.time - earlier.time);
            let squares: f64 =
                self.step.iter().zip(&self.last).map(|(step, last)| (step / dt - last / gone).powi(2)).sum();
            *jerks = [jerks[0] + squares / (dt.recip() + gone.recip()), jerks[1] + dimension as f64];
        }

        let open = |axis: usize| axis < dimension && !now.is_periodic(axis);
        let place = |a: usize| before.position(particle)[a] + self.step[a] / 2.0 - start.task.extent.centre[a];
        for axis in 0..dimension {
            let turn = |(a, b): (usize, usize)| match open(a) && open(b) {
                true if axis == a => -place(b),
                true if axis == b => place(a),
                _ => 0.0,
            };
            let [early, late] =
                [start, end].map(|end| &end.sums.forces[(number * dimension + axis) * columns..][..columns]);
            let forces = || self.used.iter().map(|used| early[used.clone()].iter().zip(&late[used.clone()]));
            forces().for_each(|forces| self.values.extend(forces.map(|(early, late)| early + late)));
            self.values.extend(TURNS.map(|plane| narrow(turn(plane) / unit)));
            // The step that all share is taken off before narrowing, but a close look needs each particle's own.
            let shared = if open(axis) && !end.task.close {
                end.task.extent.centre[axis] - start.task.extent.centre[axis]
            } else {
                0.0
            };
            self.values.push(narrow((self.step[axis] - shared) / unit));
            if end.task.close {
                forces().for_each(|forces| self.values.extend(forces.map(|(early, late)| late - early)));
                self.values.push(narrow(self.last[axis] / unit));
            }
        }
        let added = &self.values[self.values.len() - self.totals.len()..];
        self.totals.iter_mut().zip(added).for_each(|(total, row)| *total += row);
    }
}
