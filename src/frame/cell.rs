//! A periodic cell, in LAMMPS's convention: edges (lx, 0, 0), (xy, ly, 0) and (xz, yz, lz).
//!
//! Because the edges form a triangle of numbers, the rectangle lx × ly × lz tiles space as the tilted cell does.
//! Reducing the last axis first therefore finds the nearest image of anything within half the shortest side.

use serde::{Deserialize, Serialize};

use crate::{Error, Result};

/// The periodic sides of a box. Its origin does not matter.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct Cell {
    pub(crate) sides: Vec<f64>,
    pub(crate) tilt: [f64; 3],
}

impl Cell {
    /// A rectangular cell. An infinite side makes its axis open.
    pub fn new(sides: Vec<f64>) -> Result<Self> {
        Self::tilted(sides, [0.0; 3])
    }

    /// A cell with the tilts `[xy, xz, yz]`, which are lengths.
    pub fn tilted(sides: Vec<f64>, tilt: [f64; 3]) -> Result<Self> {
        if let Some(side) = sides.iter().find(|side| side.is_nan() || **side <= 0.0) {
            return Err(Error::new(format!("the box has a side of {side}"), "Give sides greater than zero"));
        }
        if tilt.iter().any(|tilt| !tilt.is_finite()) {
            return Err(Error::new(format!("the box has the tilts {tilt:?}"), "Give finite tilts"));
        }
        Ok(Self { sides, tilt })
    }

    /// The length of each axis; infinite where it is open.
    pub fn sides(&self) -> &[f64] {
        &self.sides
    }

    /// The tilts `[xy, xz, yz]`.
    pub fn tilt(&self) -> [f64; 3] {
        self.tilt
    }

    /// The largest cutoff under which no particle meets two images of another.
    pub(crate) fn largest_cutoff(&self) -> f64 {
        self.sides.iter().copied().fold(f64::INFINITY, f64::min) / 2.0
    }

    /// Moves `x` by `count` edges along `axis`, which must be periodic.
    #[inline]
    pub(crate) fn shift(&self, x: &mut [f64], axis: usize, count: f64) {
        x[axis] += count * self.sides[axis];
        let [xy, xz, yz] = self.tilt;
        match axis {
            1 => x[0] += count * xy,
            2 => (x[0], x[1]) = (x[0] + count * xz, x[1] + count * yz),
            _ => {}
        }
    }

    /// The vector, zero on open axes, whose product with the edge along `axis` is one and with the others zero.
    pub(crate) fn reciprocal(&self, axis: usize) -> Vec<f64> {
        let (mut k, [xy, xz, yz]) = (vec![0.0; self.sides.len()], self.tilt);
        for (other, side) in self.sides.iter().enumerate().skip(axis) {
            let tilted = match other {
                1 => xy * k[0],
                2 => xz * k[0] + yz * k[1],
                _ => 0.0,
            };
            k[other] = (f64::from(other == axis) - tilted) / side;
        }
        k
    }

    /// The same as `wrap` for one vector after another, and faster.
    pub(crate) fn wrap_all(&self, vectors: &mut [f64]) {
        if self.tilt != [0.0; 3] {
            return vectors.chunks_exact_mut(self.sides.len()).for_each(|x| self.wrap(x));
        }
        // Adding this rounds to a whole number, without the call that `round` is before SSE4.
        const WHOLE: f64 = (3u64 << 51) as f64;
        for (axis, &side) in self.sides.iter().enumerate().filter(|(_, side)| side.is_finite()) {
            let inverse = side.recip();
            vectors
                .iter_mut()
                .skip(axis)
                .step_by(self.sides.len())
                .for_each(|x| *x -= side * ((*x * inverse + WHOLE) - WHOLE));
        }
    }

    /// The nearest image of a gap along one axis of this side, which is `None` if it is open.
    pub(crate) fn nearest(gap: f64, side: Option<f64>) -> f64 {
        side.map_or(gap, |side| gap - side * (gap / side).round())
    }

    /// Replaces `x` by its image in the rectangle about the origin: for a displacement, the nearest image.
    #[inline]
    pub(crate) fn wrap(&self, x: &mut [f64]) {
        for (axis, side) in self.sides.iter().enumerate().rev() {
            // Nearly everything is within one cell, and needs no rounding, which is slow without SSE4.
            if side.is_finite() {
                let near = f64::from(i8::from(2.0 * x[axis] < -side) - i8::from(2.0 * x[axis] > *side));
                self.shift(x, axis, if x[axis].abs() <= 1.5 * side { near } else { -(x[axis] / side).round() });
            }
        }
    }
}
