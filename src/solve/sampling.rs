//! The noise from seeing D only at the frames.
//!
//! D adds up g = B′ + (d − 1)B/r over pairs. Diagonalising Σ ggᵀ against Σ BBᵀ gives modes that relax at the rate
//! 2νλ. The trapezoid rule misses the share coth(a/2) − 2/a of such a mode's variance, where a = 2νλ·dt. The same
//! holds for distances from the origin, at which one particle diffuses and not two.

use faer::{Col, Mat, MatRef};

use super::linalg::{congruent, modes};
use crate::Result;
use crate::basis::{Histogram, Splines};
use crate::sketch::Block;

/// Distances imagined in every cell. A cell that holds few by chance, or was crossed between frames, is noisier
/// than its count says.
const UNSEEN: f64 = 2.0;

pub(super) struct SamplingNoise {
    /// A column for each mode: what it adds to each test function.
    loadings: Mat<f64>,
    eigenvalues: Vec<f64>,
    /// The time between frames, times the number of particles that a distance depends on.
    pub dt: f64,
    /// The variances that random partners add, as multiples of the mass: to a sum over frames, to E at the ends of the
    /// stretches, and to E in one frame.
    thinning: [f64; 3],
}

impl SamplingNoise {
    /// For the pairs (`curve` 0) or the radial confinement (1) of a segment, if it has seen any.
    pub fn new(
        splines: &Splines,
        total: &Block,
        curve: usize,
        dimension: usize,
        tests: MatRef<'_, f64>,
    ) -> Result<Option<Self>> {
        let (seen, dt) = (&total.histograms[curve], total.time / total.samples);
        if seen.total() <= 0.0 {
            return Ok(None);
        }
        // The square of what one distance adds to ∫D dt, per unit of g.
        let (weight, movers) = if curve == 0 { (4.0 * total.sampling / total.pairs, 2.0) } else { (dt * dt, 1.0) };
        let mut histogram = seen.clone().scaled(weight / dt);
        histogram.add(&Histogram::even(splines.grid), UNSEEN * weight);
        let (nodes, inner) = (
            histogram.nodes(splines.grid),
            Mat::from_fn(splines.len(), splines.len() - 2, |k, l| f64::from(k == l + 1)),
        );
        let [mass, roughness] = [splines.products(&nodes), splines.roughness(&nodes, dimension)]
            .map(|form| congruent(form.as_ref(), inner.as_ref()));
        let thinning = [total.thinning, total.ends / 4.0, total.thinning / (4.0 * dt * dt * total.samples)];
        let thinning = thinning.map(|part| if curve == 0 { part / total.sampling } else { 0.0 });
        let (eigenvalues, vectors) = modes(roughness.as_ref(), mass.as_ref())?;
        Ok(Some(Self { loadings: tests.transpose() * mass * vectors, eigenvalues, dt: movers * dt, thinning }))
    }

    /// The covariance of ν∫D dt. Frames that are not `related` miss all of it.
    pub fn covariance(&self, nu: f64, related: bool) -> Mat<f64> {
        self.weighted(|eigenvalue| nu * nu * eigenvalue * if related { missed(nu * eigenvalue * self.dt) } else { 1.0 })
    }

    /// The covariance from random partners, where a particle's drift has the mean square `drift` along an axis.
    /// They are drawn anew in each frame. Ψ² is about B²/λ.
    pub fn thinned(&self, nu: f64, drift: f64, related: bool) -> Mat<f64> {
        let [frames, ends, _] = self.thinning;
        self.weighted(|eigenvalue| {
            frames * (nu * nu * eigenvalue + drift / 2.0) + f64::from(related) * ends / eigenvalue
        })
    }

    /// What random partners add to a block's residual at its two ends. Between blocks it cancels.
    pub fn at_joints(&self) -> Mat<f64> {
        self.weighted(|eigenvalue| 2.0 * self.thinning[2] / eigenvalue)
    }

    pub fn is_thinned(&self) -> bool {
        self.thinning[0] > 0.0
    }

    /// The quadratic form that gives each mode a weight by its eigenvalue.
    pub fn weighted(&self, weight: impl Fn(f64) -> f64) -> Mat<f64> {
        let weights: Col<f64> = self.eigenvalues.iter().map(|&eigenvalue| weight(eigenvalue)).collect();
        &self.loadings * weights.as_diagonal() * self.loadings.transpose()
    }
}

fn missed(a: f64) -> f64 {
    if a < 1e-3 { a / 6.0 } else { (a / 2.0).tanh().recip() - 2.0 / a }
}
