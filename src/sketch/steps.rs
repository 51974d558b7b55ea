//! The steps of particles with identities, from which ν is estimated once c is known.
//!
//! A step less its drift, ΔX + dt·F̄c with F̄ the mean of F at its two ends, has variance 2ν·dt on each axis. The
//! error is of second order in dt, and under 3% even when dt is the relaxation time.

use faer::{Mat, MatRef};
use serde::{Deserialize, Serialize};

use super::measured::Measured;
use crate::Frame;
use crate::model::Terms;
use crate::pairs::add_gram;

/// Coordinates of a frame whose steps are used. They give ν to 2% from one interval, and more would cost time.
const TRACKED: usize = 1 << 12;
/// The planes in which a rigid rotation is looked for. No pair force or potential can drive one.
pub(crate) const TURNS: [(usize, usize); 3] = [(0, 1), (0, 2), (1, 2)];
/// Rows multiplied at once.
const ROWS: usize = 256;

#[derive(Debug, Clone, Serialize, Deserialize)]
pub(crate) struct Steps {
    /// The sum of zzᵀ/dt over particles, axes and intervals, where z = (dt·F̄, dt·rotations, ΔX) less its mean over
    /// the particles, so that a common drift does not enter.
    #[serde(with = "crate::dense")]
    pub moments: Mat<f64>,
    /// How many free terms the sum has.
    pub count: f64,
    /// The squared changes of velocity from one interval to the next, scaled to have the mean 2ν if the noise has no
    /// memory, and their number.
    pub jerks: [f64; 2],
}

impl Steps {
    pub fn zeros(columns: usize) -> Self {
        let size = columns + TURNS.len() + 1;
        Self { moments: Mat::zeros(size, size), count: 0.0, jerks: [0.0; 2] }
    }

    /// How sparsely a frame's particles are tracked.
    pub(super) fn stride(frame: &Frame, terms: &Terms) -> usize {
        // The odd part of a general kernel is fitted to the steps themselves, and so needs all.
        if terms.angular.is_some() { 1 } else { frame.positions.len().div_ceil(TRACKED).min(frame.len() / 2).max(1) }
    }

    /// The frames hold the same particles.
    pub(super) fn between(earlier: Option<&Frame>, start: &Measured, end: &Measured) -> Self {
        let (before, now, terms) = (&start.task.frame, &end.task.frame, &end.task.terms);
        let (columns, dimension, unit, dt) =
            (terms.len(), now.dimension, terms.pair.grid.unit(), now.time - before.time);
        let (mut steps, mut step, mut last) = (Self::zeros(columns), vec![0.0; dimension], vec![0.0; dimension]);
        let size = steps.moments.nrows();
        let (mut rows, mut totals) = (Vec::new(), vec![0.0; dimension * size]);
        let mut forces = start.sums.forces.chunks_exact(columns).zip(end.sums.forces.chunks_exact(columns));
        let open = |axis: usize| axis < dimension && !now.is_periodic(axis);
        let tracked: Vec<usize> = (0..now.len()).step_by(Self::stride(now, terms)).collect();

        // Lengths are narrowed to single precision in units of the grid, and the step that all share is taken off first.
        let narrow = |length: f64| (length / unit).clamp(-1e15, 1e15) as f32;
        let shared: Vec<f64> = (0..dimension)
            .map(|a| if open(a) { end.task.extent.centre[a] - start.task.extent.centre[a] } else { 0.0 })
            .collect();
        for batch in tracked.chunks(ROWS.div_ceil(dimension)) {
            for &particle in batch {
                now.step(particle, before.position(particle), &mut step);
                let place = |a: usize| before.position(particle)[a] + step[a] / 2.0 - start.task.extent.centre[a];
                for (axis, (early, late)) in (0..dimension).zip(&mut forces) {
                    let turn = |(a, b): (usize, usize)| match open(a) && open(b) {
                        true if axis == a => -place(b),
                        true if axis == b => place(a),
                        _ => 0.0,
                    };
                    rows.extend(early.iter().zip(late).map(|(early, late)| early + late));
                    rows.extend(TURNS.map(turn).map(narrow));
                    rows.push(narrow(step[axis] - shared[axis]));
                }
                let added = &rows[rows.len() - totals.len()..];
                totals.iter_mut().zip(added).for_each(|(total, row)| *total += row);
                if let Some(earlier) = earlier {
                    before.step(particle, earlier.position(particle), &mut last);
                    let gone = before.time - earlier.time;
                    let squares: f64 =
                        step.iter().zip(&last).map(|(step, last)| (step / dt - last / gone).powi(2)).sum();
                    steps.jerks =
                        [steps.jerks[0] + squares / (dt.recip() + gone.recip()), steps.jerks[1] + dimension as f64];
                }
            }
            add_gram(
                &mut steps.moments,
                [0..size, 0..0],
                MatRef::from_row_major_slice(&rows, rows.len() / size, size),
                1.0,
            );
            rows.clear();
        }
        add_gram(
            &mut steps.moments,
            [0..size, 0..0],
            MatRef::from_row_major_slice(&totals, dimension, size),
            -1.0 / tracked.len() as f32,
        );
        steps.count = ((tracked.len() - 1) * dimension) as f64;

        let scale = |k: usize| if k < columns { dt / 2.0 } else if k + 1 < size { dt * unit } else { unit } / dt.sqrt();
        let scales: Vec<f64> = (0..size).map(scale).collect();
        for (column, scale) in scales.iter().enumerate() {
            steps
                .moments
                .col_as_slice_mut(column)
                .iter_mut()
                .zip(&scales)
                .for_each(|(sum, other)| *sum *= scale * other);
        }
        steps
    }

    pub fn add(&mut self, other: &Self) {
        self.moments += &other.moments;
        self.count += other.count;
        self.jerks = [self.jerks[0] + other.jerks[0], self.jerks[1] + other.jerks[1]];
    }
}
