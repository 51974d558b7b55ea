//! The noise from seeing D only at the frames.
//!
//! D adds up g = B′ + (d − 1)B/r over pairs. Diagonalising Σ ggᵀ against Σ BBᵀ gives modes that relax at the rate
//! 2νλ. The trapezoid rule misses the share coth(a/2) − 2/a of such a mode's variance, where a = 2νλ·dt.

use faer::{Col, Mat, MatRef};

use super::linalg::modes;
use crate::Result;
use crate::basis::{Histogram, Splines};
use crate::sketch::Block;

/// Pairs imagined in every cell. An empty cell may have been crossed between frames, so it is not free of noise.
const UNSEEN: f64 = 0.25;

pub(super) struct SamplingNoise {
    /// A column for each mode: what it adds to each test function.
    loadings: Mat<f64>,
    eigenvalues: Vec<f64>,
    dt: f64,
}

impl SamplingNoise {
    pub fn new(mass: MatRef<'_, f64>, roughness: MatRef<'_, f64>, tests: MatRef<'_, f64>, dt: f64) -> Result<Self> {
        let (eigenvalues, vectors) = modes(roughness, mass)?;
        Ok(Self { loadings: tests.transpose() * mass * vectors, eigenvalues, dt })
    }

    /// The covariance of ν∫D dt. Frames that are not `related` miss all of it.
    pub fn covariance(&self, nu: f64, related: bool) -> Mat<f64> {
        let variances = Col::from_fn(self.eigenvalues.len(), |mode| {
            let eigenvalue = self.eigenvalues[mode];
            4.0 * nu * nu * eigenvalue * if related { missed(2.0 * nu * eigenvalue * self.dt) } else { 1.0 }
        });
        &self.loadings * variances.as_diagonal() * self.loadings.transpose()
    }
}

fn missed(a: f64) -> f64 {
    if a < 1e-3 { a / 6.0 } else { (a / 2.0).tanh().recip() - 2.0 / a }
}

/// Σ BBᵀ and Σ ggᵀ over a block's pairs, each weighted by (w·dt)².
pub(super) fn pair_products(splines: &Splines, block: &Block, dimension: usize) -> (Mat<f64>, Mat<f64>) {
    let mut histogram = Histogram::default();
    histogram.add(&block.histogram, block.sampling / block.histogram.total());
    histogram.add(&Histogram::even(splines.grid), UNSEEN * block.sampling / block.pairs);
    let (mut mass, mut roughness) =
        (Mat::zeros(splines.len(), splines.len()), Mat::zeros(splines.len(), splines.len()));
    for node in histogram.nodes(splines.grid) {
        let ((first, values), slopes) = (splines.values(node.r), splines.slopes(node.r));
        let g: [f64; 4] = std::array::from_fn(|m| slopes[m] + (dimension - 1) as f64 * values[m] / node.r);
        for (k, l) in (0..4).flat_map(|k| (0..4).map(move |l| (k, l))) {
            mass[(first + k, first + l)] += node.weight * values[k] * values[l];
            roughness[(first + k, first + l)] += node.weight * g[k] * g[l];
        }
    }
    (mass, roughness)
}
