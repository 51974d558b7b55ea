//! The time rules. Each turns the sums of a sketch into normal equations, and knows the covariance of their noise.
//!
//! To add one, write its file, and say in [`crate::choose`] when it applies.

mod corrections;
mod fresh;
mod ito;
mod midpoint;
mod regression;
mod scatter;
mod stationary;
mod unresolved;
mod whiten;

use std::sync::Arc;

use faer::{Col, Mat};
use rayon::prelude::*;

pub(crate) use corrections::{SteppedWithoutIds, UnevenWork};
pub(crate) use fresh::FreshSamples;
pub(crate) use ito::Ito;
pub(crate) use midpoint::Midpoint;
pub(crate) use regression::Regression;
pub(crate) use scatter::{MOST_MEMORY, lagged};
pub(crate) use stationary::Stationary;
pub(crate) use whiten::Whitener;

use crate::Result;
use crate::base::Tiles;
use crate::base::linalg::gram;
use crate::equations::{CommonBasis, NormalEquations, Overall, Pairing, Sums, View, Views};
use whiten::BlockResiduals;

/// The square of the speed at which a distant pair closes, over that of the force between them. Tuned: see
/// `benches/crowds.py`.
const PULLING: f64 = 2.0;

pub(crate) trait Rule: Send + Sync {
    /// Which sums it reads.
    fn view(&self) -> View {
        View::Integrals
    }

    /// The equations of the `number`-th group.
    fn equations(&self, sums: &Arc<Sums>, number: usize) -> NormalEquations;

    /// The covariance of b − Ac that the model predicts, when the force is about `c`.
    fn covariance(&self, equations: &NormalEquations, nu: f64, c: &Col<f64>) -> Covariance;

    /// Whether that noise comes after the frames that A is made of. If it does not, A shares it, and an equation that
    /// holds nothing else pulls the fit.
    fn is_likelihood(&self) -> bool {
        true
    }

    /// What makes the noise white. By default it is raised to what the residuals of the blocks show.
    fn whitener<'a>(&self, rule: &'a dyn Rule, equations: &'a NormalEquations) -> Result<Box<dyn Whitener + 'a>> {
        Ok(Box::new(BlockResiduals::new(rule, equations)?))
    }

    /// The same covariance, raised likewise, for some combinations of the test functions.
    fn covariance_of(&self, equations: &NormalEquations, nu: f64, c: &Col<f64>, tests: &Mat<f64>) -> Mat<f64> {
        let Covariance { motion, between_frames, rest, .. } = self.covariance(equations, equations.nu_ratio * nu, c);
        let spread = between_frames.plus(rest).times(tests.as_ref()) + motion * (&equations.variation.matrix * tests);
        let (mut covariance, seen) = (tests.transpose() * spread, scatter(equations, nu, c, tests, |_| true));
        (0..seen.nrows()).for_each(|k| covariance[(k, k)] = covariance[(k, k)].max(seen[(k, k)]));
        covariance
    }
}

/// A covariance between the test functions, part by part.
pub(crate) struct Covariance {
    /// The multiple of the variation that the noise of the motion adds.
    pub motion: f64,
    /// From seeing D only at the frames.
    pub between_frames: Tiles,
    /// What depends on the force too: from random partners, and from a stiff core.
    pub rest: Tiles,
    /// What the residuals of the blocks have beyond all that, because it cancels between them.
    pub joints: Tiles,
    /// Whether successive blocks may err together.
    pub has_memory: bool,
}

/// A rule, with its equations for each group.
pub(crate) struct Problem {
    pub rule: Box<dyn Rule>,
    pub groups: Vec<NormalEquations>,
}

impl Covariance {
    fn zeros(sums: &Sums) -> Self {
        let zeros = || Tiles::zeros(sums.unknowns.rows.len(), sums.unknowns.rows.len());
        Self { motion: 0.0, between_frames: zeros(), rest: zeros(), joints: zeros(), has_memory: false }
    }

    /// That of the random partners, if there were any. They add noise to D unless `nu` is zero, and to E at the `ends`
    /// of a stretch. Where their forces multiply the steps, they also bring the `jitter`: the noise of a step, as the
    /// square of a velocity along an axis.
    fn of_partners(equations: &NormalEquations, [nu, jitter]: [f64; 2], c: &Col<f64>, ends: bool) -> Self {
        let sums = &equations.sums;
        if !sums.is_thinned() {
            return Self::zeros(sums);
        }
        let drift = equations.force_squared(c).max(0.0) / sums.coordinates() + jitter;
        let joints =
            sums.sampled(|noise| noise.at_joints()).scaled(f64::from(ends) * 2.0 * equations.blocks.len() as f64);
        // The forces on the two ends of a pair differ by about the force between them, times the mass of the cloud.
        let (unknowns, splines) = (&sums.unknowns, sums.unknowns.basis.splines());
        let mass = sums.overall.mean_field * unknowns.basis.dimension as f64 / sums.overall.coordinates;
        let pull = |r: f64| {
            let square =
                |(first, kernel): (usize, &Pairing)| kernel.share * splines.combine(r, |k| c[first + k]).powi(2);
            PULLING * mass * unknowns.curves().map(square).sum::<f64>()
        };
        let rest = sums.sampled(|noise| noise.thinned(nu, drift, pull, ends));
        Self { motion: unresolved::variance(equations, c), rest, joints, ..Self::zeros(sums) }
    }
}

/// The sum over some blocks of the products of their residuals, for some combinations of the test functions.
fn scatter(
    equations: &NormalEquations,
    nu: f64,
    c: &Col<f64>,
    tests: &Mat<f64>,
    chosen: fn(crate::sketch::Key) -> bool,
) -> Mat<f64> {
    let blocks = equations.blocks.iter().filter(|(key, _)| chosen(**key));
    let errors: Vec<Col<f64>> = blocks.map(|(_, block)| tests.transpose() * block.residual(nu, c)).collect();
    gram(Mat::from_fn(errors.len(), tests.ncols(), |block, k| errors[block][k]).as_ref())
}

impl Problem {
    /// `nu_ratios` has the ν of each group over the mean, or is empty if they share one.
    pub fn new(rule: impl Rule + 'static, views: &Views, nu_ratios: &[f64]) -> Result<Self> {
        let group = |(number, sums)| {
            let nu_ratio = nu_ratios.get(number).copied().unwrap_or(1.0);
            NormalEquations { nu_ratio, ..rule.equations(sums, number).changed(|own| own.laplacian *= nu_ratio) }
        };
        let groups = views.sums(rule.view())?.par_iter().enumerate().map(group).collect();
        Ok(Self { rule: Box::new(rule), groups })
    }

    pub fn basis(&self) -> &CommonBasis {
        &self.groups[0].unknowns().basis
    }

    pub fn overall(&self) -> &Overall {
        &self.groups[0].sums.overall
    }

    /// Adds something up over the groups, each with its coefficients.
    pub fn sum<'a>(
        &self,
        c: impl IntoIterator<Item = &'a Col<f64>>,
        part: impl Fn(&NormalEquations, &Col<f64>) -> f64,
    ) -> f64 {
        self.groups.iter().zip(c).map(|(group, c)| part(group, c)).sum()
    }

    /// ∫ Σ |F|² dt of a force.
    pub fn force_squared<'a>(&self, c: impl IntoIterator<Item = &'a Col<f64>>) -> f64 {
        self.sum(c, NormalEquations::force_squared).max(0.0)
    }

    /// The mean square of a pair force over the pairs.
    pub fn mean_square<'a>(&self, c: impl IntoIterator<Item = &'a Col<f64>>) -> f64 {
        self.sum(c, |group, c| group.unknowns().mean_square(c))
    }

    /// How fast a force changes along one coordinate, on average.
    pub fn stiffness<'a>(&self, c: impl IntoIterator<Item = &'a Col<f64>>) -> f64 {
        self.sum(c, |group, c| group.sums.curvature(c)) / self.overall().coordinates
    }

    pub fn is_thinned(&self) -> bool {
        self.groups.iter().any(|group| group.sums.is_thinned())
    }
}
