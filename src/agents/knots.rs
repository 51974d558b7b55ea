//! Cubic B-splines that are evenly spaced in r/(r + knee), from zero to `top`, and constant beyond. There are far fewer
//! of them than in the fine basis, because every row of the equations is kept.

use faer::Mat;
use faer::linalg::solvers::DenseSolveCore;
use fearless_simd::prelude::*;
use fearless_simd::{f32x16, i32x16};

#[derive(Clone, Copy)]
pub(super) struct Knots {
    pub top: f64,
    pub knee: f64,
    pub cells: usize,
}

/// The four splines that are not zero at the place t in a cell, in any arithmetic.
macro_rules! four_splines {
    ($t:expr) => {{
        let (a, b) = ($t, -$t + 1.0);
        let inner = |t| t * t * (t * 0.5 - 1.0) + 2.0 / 3.0;
        [b * b * b * (1.0 / 6.0), inner(a), inner(b), a * a * a * (1.0 / 6.0)]
    }};
}

impl Knots {
    pub fn len(self) -> usize {
        self.cells + 3
    }

    /// The cells for each unit of r/(r + knee).
    fn scale(self) -> f64 {
        self.cells as f64 * (self.top + self.knee) / self.top
    }

    /// The distance that lies so many cells from zero.
    pub fn distance(self, place: f64) -> f64 {
        (self.knee * place / (self.scale() - place)).min(self.top)
    }

    /// The first of the four splines that are not zero at `r`, and their values.
    pub fn values(self, r: f64) -> (usize, [f64; 4]) {
        let place = (self.scale() * r / (r + self.knee)).min(self.cells as f64);
        let cell = (place as usize).min(self.cells - 1);
        let t: f64 = place - cell as f64;
        (cell, four_splines!(t))
    }

    /// The same for sixteen distances, in units of the knee.
    #[inline(always)]
    pub fn locate<S: Simd>(self, r: f32x16<S>) -> ([i32; 16], [f32x16<S>; 4]) {
        let place = (r * self.scale() as f32 / (r + 1.0)).min(self.cells as f32);
        let cell: i32x16<S> = place.min(self.cells as f32 - 1.0).to_int();
        let t: f32x16<S> = place - cell.to_float::<f32x16<S>>();
        (cell.to_array(), four_splines!(t))
    }

    pub fn combine(self, r: f64, coefficients: &[f64]) -> f64 {
        let (first, values) = self.values(r);
        (0..4).map(|k| values[k] * coefficients[first + k]).sum()
    }

    /// A row of every spline's value for each distance.
    pub fn design(self, distances: &[f64]) -> Mat<f64> {
        let mut design = Mat::zeros(distances.len(), self.len());
        for (row, (first, values)) in distances.iter().map(|&r| self.values(r)).enumerate() {
            (0..4).for_each(|k| design[(row, first + k)] = values[k]);
        }
        design
    }

    /// Distances whose values fix a spline: the knots, and the middles of the first and the last cell.
    pub fn sites(self) -> Vec<f64> {
        let last = self.cells as f64;
        let places = [0.0, 0.5].into_iter().chain((1..self.cells).map(|k| k as f64)).chain([last - 0.5, last]);
        places.map(|place| self.distance(place)).collect()
    }

    /// The matrix that turns values at the sites into coefficients.
    pub fn interpolation(self) -> Mat<f64> {
        self.design(&self.sites()).partial_piv_lu().inverse()
    }

    /// The jump of the third derivative about `r`, in units of a cell. A spline misses a jump by a share of it.
    pub fn kink(self, r: f64, coefficients: &[f64]) -> f64 {
        let cell = self.values(r).0;
        let jump = |knot: usize| {
            let around = &coefficients[knot.clamp(1, self.cells - 1) - 1..];
            [1.0, -4.0, 6.0, -4.0, 1.0].iter().zip(around).map(|(weight, c)| weight * c).sum::<f64>().abs()
        };
        jump(cell).max(jump(cell + 1))
    }
}
