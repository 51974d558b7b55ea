//! The noise from seeing D only at the frames.
//!
//! D adds up g = B′ + (d − 1)B/r over pairs. Diagonalising Σ ggᵀ against Σ BBᵀ gives modes that relax at the rate
//! 2νλ. The trapezoid rule misses the share coth(a/2) − 2/a of such a mode's variance, where a = 2νλ·dt. The same
//! holds for distances from the origin, at which one particle diffuses and not two.

use faer::{Col, Mat, MatRef};

use super::linalg::modes;
use crate::Result;
use crate::basis::{Histogram, Splines};
use crate::sketch::Block;

/// Distances imagined in every cell. A cell that holds few by chance, or was crossed between frames, is noisier
/// than its count says.
const UNSEEN: f64 = 2.0;
/// D cancels in the difference between the two ends of a pair. But that has a correction for the time rule, which is
/// made from the histogram and errs by about this share of the same variance.
const UNEVEN: f64 = 0.1;

#[derive(Clone)]
pub(super) struct SamplingNoise {
    /// A column for each mode: what it adds to each test function.
    loadings: Mat<f64>,
    /// The same for the difference between the two ends of a pair.
    uneven: Option<Mat<f64>>,
    eigenvalues: Vec<f64>,
    /// The time between frames, times the number of particles that a distance depends on.
    pub dt: f64,
    /// The variances that random partners add, as multiples of the mass: to a sum over frames, to E at the ends of the
    /// stretches, and to E in one frame.
    thinning: [f64; 3],
}

impl SamplingNoise {
    /// For the pairs of two species, if there are any, with the test functions at either end of such a pair.
    pub fn of_pairs(
        splines: &Splines,
        seen: Histogram,
        total: &Block,
        dimension: usize,
        [one, other]: [MatRef<'_, f64>; 2],
    ) -> Result<Option<Self>> {
        let dt = total.time / total.samples;
        let thinning = [total.thinning, total.ends / 4.0, total.thinning / (4.0 * dt * dt * total.samples)]
            .map(|part| part / total.sampling);
        let found = curvatures(splines, seen, 4.0 * total.sampling / total.pairs, dt, dimension)?;
        Ok(found.map(|(eigenvalues, modes)| Self {
            loadings: (one + other).transpose() * &modes / 2.0,
            uneven: (one != other).then(|| (one - other).transpose() * &modes / 2.0),
            eigenvalues,
            dt: 2.0 * dt,
            thinning,
        }))
    }

    /// For a radial confinement.
    pub fn of_radii(
        splines: &Splines,
        total: &Block,
        dimension: usize,
        tests: MatRef<'_, f64>,
    ) -> Result<Option<Self>> {
        let dt = total.time / total.samples;
        let found = curvatures(splines, total.histograms[1].clone(), dt * dt, dt, dimension)?;
        Ok(found.map(|(eigenvalues, modes)| Self {
            loadings: tests.transpose() * modes,
            uneven: None,
            eigenvalues,
            dt,
            thinning: [0.0; 3],
        }))
    }

    /// The covariance of ν∫D dt. Frames that are not `related` miss all of it.
    pub fn covariance(&self, nu: f64, related: bool) -> Mat<f64> {
        let weight =
            |eigenvalue: f64| nu * nu * eigenvalue * if related { missed(nu * eigenvalue * self.dt) } else { 1.0 };
        self.uneven.iter().fold(self.weighted(weight), |sum, uneven| sum + UNEVEN * self.form(uneven, &weight))
    }

    /// The covariance from random partners, where a particle's drift has the mean square `drift` along an axis.
    /// They are drawn anew in each frame. Ψ² is about B²/λ.
    pub fn thinned(&self, nu: f64, drift: f64, related: bool) -> Mat<f64> {
        let [frames, ends, _] = self.thinning;
        self.either_end(|eigenvalue| {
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
    fn weighted(&self, weight: impl Fn(f64) -> f64) -> Mat<f64> {
        self.form(&self.loadings, &weight)
    }

    /// The same, as if each end of a pair were on its own.
    pub fn either_end(&self, weight: impl Fn(f64) -> f64) -> Mat<f64> {
        self.uneven.iter().fold(self.weighted(&weight), |sum, uneven| sum + self.form(uneven, &weight))
    }

    fn form(&self, loadings: &Mat<f64>, weight: &dyn Fn(f64) -> f64) -> Mat<f64> {
        let weights: Col<f64> = self.eigenvalues.iter().map(|&eigenvalue| weight(eigenvalue)).collect();
        loadings * weights.as_diagonal() * loadings.transpose()
    }
}

/// The eigenvalues, and each mode's loadings on the inner splines. `weight` is the square of what one distance adds to
/// ∫D dt, per unit of g.
fn curvatures(
    splines: &Splines,
    seen: Histogram,
    weight: f64,
    dt: f64,
    dimension: usize,
) -> Result<Option<(Vec<f64>, Mat<f64>)>> {
    if seen.total() <= 0.0 {
        return Ok(None);
    }
    let mut histogram = seen.scaled(weight / dt);
    histogram.add(&Histogram::even(splines.grid), UNSEEN * weight);
    let (nodes, inner) = (histogram.nodes(splines.grid), splines.len() - 2);
    let [mass, roughness] = [splines.products(&nodes), splines.roughness(&nodes, dimension)]
        .map(|form| form.submatrix(1, 1, inner, inner).to_owned());
    let (eigenvalues, vectors) = modes(roughness.as_ref(), mass.as_ref())?;
    Ok(Some((eigenvalues, mass * vectors)))
}

fn missed(a: f64) -> f64 {
    if a < 1e-3 { a / 6.0 } else { (a / 2.0).tanh().recip() - 2.0 / a }
}
