//! The noise from seeing D only at the frames.
//!
//! D adds up g = B′ + (d − 1)B/r over pairs. Diagonalising Σ ggᵀ against Σ BBᵀ gives modes that relax at the rate
//! 2νλ. The trapezoid rule misses the share coth(a/2) − 2/a of such a mode's variance, where a = 2νλ·dt. The same
//! holds for each harmonic of a general kernel, and for distances from the origin, at which one particle diffuses and
//! not two.

use faer::{Col, Mat, MatRef};

use crate::Result;
use crate::base::linalg::{gram, modes};
use crate::basis::{Grid, Histogram, Node, Splines};
use crate::sketch::Tally;
use crate::terms::{Moments, Term};

/// Distances imagined in every cell. A cell that holds few by chance, or was crossed between frames, is noisier
/// than its count says. Tuned: see `tests/fit/bands.rs`.
const UNSEEN: f64 = 2.0;
/// D cancels in the difference between the two ends of a pair. But that has a correction for the time rule, which is
/// made from the histogram and errs by about this share of the same variance. Tuned: see `tests/fit/species.rs`.
const UNEVEN: f64 = 0.1;

/// A term, and the distances at which it was seen.
pub(super) struct Seen<'a> {
    pub term: &'a dyn Term,
    pub dimension: usize,
    pub grid: Grid,
    pub distances: Histogram,
}

/// That of one term in one segment.
pub(crate) struct SamplingNoise {
    /// The row of the term's first test function.
    pub(super) first: usize,
    /// A column for each mode: what it adds to each test function.
    loadings: Mat<f64>,
    /// Whether these test functions have only one end of each pair, and another group the other.
    one_end: bool,
    eigenvalues: Vec<f64>,
    /// The time between frames, times the number of particles that a distance depends on.
    pub dt: f64,
    /// The variances that random partners add, as multiples of the mass: to a sum over frames, to E at the ends of the
    /// stretches, and to E in one frame.
    thinning: [f64; 3],
    /// If there were any.
    pairs: Option<Pairs>,
}

/// The distances that random partners were drawn from, as a quadrature rule for the mass.
struct Pairs {
    r: Vec<f64>,
    /// A row for each distance, times the root of its weight: B of the test functions, and Ψ less its mean.
    values: Mat<f64>,
    potentials: Mat<f64>,
}

impl SamplingNoise {
    /// For the pairs of two species, if there are any. The test functions come with their first row.
    pub(super) fn of_pairs(
        seen: Seen,
        total: Tally,
        (first, tests): (usize, MatRef<'_, f64>),
        one_end: bool,
    ) -> Result<Option<Self>> {
        let dt = total.time / total.samples;
        let thinning = [total.thinning, total.ends / 4.0, total.thinning / (4.0 * dt * dt * total.samples)]
            .map(|part| part / total.sampling);
        let weight = 4.0 * total.sampling / total.pairs;
        let pairs =
            seen.term.splines().filter(|_| thinning[0] > 0.0).map(|own| Pairs::new(own, seen.nodes(weight, dt), tests));
        let found = seen.curvatures(weight, dt, tests)?;
        Ok(found.map(|(eigenvalues, loadings)| {
            let loadings = loadings / if one_end { 2.0 } else { 1.0 };
            Self { first, loadings, one_end, eigenvalues, dt: 2.0 * dt, thinning, pairs }
        }))
    }

    /// For a distance that one particle has, such as that from the origin.
    pub(super) fn of_particles(
        seen: Seen,
        total: Tally,
        (first, tests): (usize, MatRef<'_, f64>),
    ) -> Result<Option<Self>> {
        let dt = total.time / total.samples;
        Ok(seen.curvatures(dt * dt, dt, tests)?.map(|(eigenvalues, loadings)| Self {
            first,
            loadings,
            one_end: false,
            eigenvalues,
            dt,
            thinning: [0.0; 3],
            pairs: None,
        }))
    }

    /// The covariance of ν∫D dt. Frames that are not `related` miss all of it.
    pub fn covariance(&self, nu: f64, related: bool) -> Mat<f64> {
        let weight =
            |eigenvalue: f64| nu * nu * eigenvalue * if related { missed(nu * eigenvalue * self.dt) } else { 1.0 };
        self.weighted(weight) * (1.0 + UNEVEN * f64::from(self.one_end))
    }

    /// The covariance from random partners, which are drawn anew in each frame. A pair adds to Ac its B, times how fast
    /// its distance changes. The square of that is about twice a particle's `drift` along an axis, or the `pull` at that
    /// distance if it is more.
    pub fn thinned(&self, nu: f64, drift: f64, pull: impl Fn(f64) -> f64, related: bool) -> Mat<f64> {
        let [frames, ends, _] = self.thinning;
        let mut covariance = self.either_end(|eigenvalue| frames * nu * nu * eigenvalue);
        if let Some(Pairs { r, values, potentials }) = &self.pairs {
            let speeds: Col<f64> = r.iter().map(|&r| (frames * (2.0 * drift).max(pull(r)) / 4.0).sqrt()).collect();
            let own =
                gram((speeds.as_diagonal() * values).as_ref()) + f64::from(related) * ends * gram(potentials.as_ref());
            covariance += own / if self.one_end { 2.0 } else { 1.0 };
        }
        covariance
    }

    /// What random partners add to a block's residual at its two ends. Between blocks it cancels.
    pub fn at_joints(&self) -> Mat<f64> {
        let factor = 2.0 * self.thinning[2] / if self.one_end { 4.0 } else { 1.0 };
        self.pairs.as_ref().map_or_else(|| self.weighted(|_| 0.0), |pairs| factor * gram(pairs.potentials.as_ref()))
    }

    pub(super) fn is_thinned(&self) -> bool {
        self.thinning[0] > 0.0
    }

    /// Σ ggᵀ, with the weight that D gives to each distance.
    pub(super) fn roughness(&self) -> Mat<f64> {
        self.either_end(|eigenvalue| eigenvalue)
    }

    /// The quadratic form that gives each mode a weight by its eigenvalue.
    fn weighted(&self, weight: impl Fn(f64) -> f64) -> Mat<f64> {
        let weights: Col<f64> = self.eigenvalues.iter().map(|&eigenvalue| weight(eigenvalue)).collect();
        &self.loadings * weights.as_diagonal() * self.loadings.transpose()
    }

    /// The same, as if each end of a pair were on its own.
    fn either_end(&self, weight: impl Fn(f64) -> f64) -> Mat<f64> {
        self.weighted(weight) * (1.0 + f64::from(self.one_end))
    }
}

impl Pairs {
    fn new(splines: &Splines, nodes: Vec<Node>, tests: MatRef<'_, f64>) -> Self {
        let (r, weights) =
            (Vec::from_iter(nodes.iter().map(|own| own.r)), Col::from_iter(nodes.iter().map(|own| own.weight)));
        let (roots, mut potentials) =
            (Col::from_iter(weights.iter().map(|own| own.sqrt())), splines.potentials(&r) * tests);
        let mean = weights.transpose() * &potentials / weights.sum();
        potentials.row_iter_mut().for_each(|mut row| row -= &mean);
        Self {
            values: roots.as_diagonal() * (splines.design(&r) * tests),
            potentials: roots.as_diagonal() * potentials,
            r,
        }
    }
}

impl Seen<'_> {
    fn nodes(&self, weight: f64, dt: f64) -> Vec<Node> {
        let mut histogram = self.distances.clone().scaled(weight / dt);
        histogram.add(&Histogram::even(self.grid), UNSEEN * weight);
        histogram.nodes(self.grid)
    }

    /// The eigenvalues, and each mode's loadings on the `tests`, which are given by the term's columns. `weight` is the
    /// square of what one distance adds to ∫D dt, per unit of g.
    fn curvatures(self, weight: f64, dt: f64, tests: MatRef<'_, f64>) -> Result<Option<(Vec<f64>, Mat<f64>)>> {
        if self.distances.total() <= 0.0 {
            return Ok(None);
        }
        let of = |Moments { first, mass, roughness }| {
            let (eigenvalues, vectors) = modes(roughness.as_ref(), mass.as_ref())?;
            Ok((eigenvalues, tests.subrows(first, mass.nrows()).transpose() * (mass * vectors)))
        };
        self.term.moments(&self.nodes(weight, dt), self.dimension).map(of).transpose()
    }
}

fn missed(a: f64) -> f64 {
    if a < 1e-3 { a / 6.0 } else { (a / 2.0).tanh().recip() - 2.0 / a }
}
