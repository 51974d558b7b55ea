//! The steps of particles with identities, from which ν is estimated once c is known.
//!
//! A step less its drift, ΔX + dt·F̄c with F̄ the mean of F at its two ends, has variance 2ν·dt on each axis. The
//! error is of second order in dt, and under 3% even when dt is the relaxation time.

use faer::{Mat, MatRef};

use crate::Frame;
use crate::pairs::add_gram;

/// Coordinates of a frame whose steps are used. They give ν to 1% from one interval, and more would cost memory.
pub(super) const TRACKED: usize = 1 << 14;
/// Rows multiplied at once.
const ROWS: usize = 256;

#[derive(Debug, Clone)]
pub(crate) struct Steps {
    /// The sum of zzᵀ/dt over particles, axes and intervals, where z = (dt·F̄, ΔX).
    pub moments: Mat<f64>,
    /// How many terms the sum has.
    pub count: f64,
}

/// One end of an interval: a frame, and the rows of F of its tracked particles.
pub(super) type End<'a> = (&'a Frame, &'a [f32]);

impl Steps {
    pub fn zeros(columns: usize) -> Self {
        Self { moments: Mat::zeros(columns + 1, columns + 1), count: 0.0 }
    }

    /// How sparsely a frame's particles are tracked; `None` without identities.
    pub(super) fn stride(frame: &Frame) -> Option<usize> {
        frame.ids().map(|_| frame.positions.len().div_ceil(TRACKED).max(1))
    }

    /// The two frames hold the same particles. `unit` is any length on the data's scale, for single precision.
    pub(super) fn between((before, early): End, (now, late): End, columns: usize, coupling: f64, unit: f64) -> Self {
        let (mut steps, mut step) = (Self::zeros(columns), vec![0.0; now.dimension]);
        let mut forces = early.chunks_exact(columns).zip(late.chunks_exact(columns));
        let mut rows = Vec::new();
        let mut tracked = (0..now.len()).step_by(Self::stride(now).unwrap_or(1)).peekable();
        while let Some(particle) = tracked.next() {
            now.step(particle, before.position(particle), &mut step);
            for (step, (early, late)) in step.iter().zip(&mut forces) {
                rows.extend(early.iter().zip(late).map(|(early, late)| early + late));
                rows.push((step / unit).clamp(-1e15, 1e15) as f32);
            }
            let count = rows.len() / (columns + 1);
            if count >= ROWS || tracked.peek().is_none() {
                add_gram(&mut steps.moments, MatRef::from_row_major_slice(&rows, count, columns + 1));
                steps.count += count as f64;
                rows.clear();
            }
        }
        let root = (now.time - before.time).sqrt();
        let scales: Vec<f64> =
            (0..=columns).map(|k| if k < columns { coupling * root / 2.0 } else { unit / root }).collect();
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
    }
}
