//! Whether a fit can be trusted, and what to try if not.
//!
//! A finding must be both beyond chance and large enough to matter: with little noise, even the error of the time
//! rule is beyond chance.

mod limits;
mod residuals;
mod weak;

use crate::base::statistics::Z;
use crate::choose::Found;
use crate::rules::Problem;
use crate::solve::Solution;
use crate::{Given, Kernel, Sampling, Sketch, Status, Verdict};

// Every threshold of the verdict is tuned, unless it says otherwise: see `tests/fit/verdicts.rs`.

/// Standard deviations that count as beyond chance. Derived: among a dozen tests, chance gives them in one fit of
/// 10,000.
const SURE: f64 = 4.5;
/// Standard deviations from which a force counts as found at some distance. Derived: chance gives them in one of 400.
const FOUND: f64 = 3.0;
/// The share of the mean square force, or motion, that may go unexplained.
const UNEXPLAINED: f64 = 0.02;

pub(crate) struct Case<'a> {
    pub sketch: &'a Sketch,
    pub problem: &'a Problem,
    pub solution: &'a Solution,
    pub kernels: &'a [Kernel],
    pub given: Given,
    pub found: &'a Found,
    pub restless: bool,
}

impl Case<'_> {
    pub fn verdict(&self) -> Verdict {
        // Edges, frames that are unrelated, or motion that carries on upset every other test, and are the cause to
        // name.
        let timing = self.too_coarse().or_else(|| self.far_apart()).or_else(|| self.unrelated_forces());
        let persistent = [Self::memory, Self::rotation].into_iter().filter(|_| self.found.persists && timing.is_none());
        let persistent: Vec<String> = persistent.filter_map(|test| test(self)).collect();
        let causes: Vec<String> = self.edges().into_iter().chain(self.gaps()).chain(timing).chain(persistent).collect();
        let tests = [
            Self::short_cutoff,
            Self::rotation,
            Self::outside_force,
            Self::trap,
            Self::memory,
            Self::other_nu,
            Self::unsettled,
            Self::scatter,
        ];
        let misfits = if causes.is_empty() { tests.iter().filter_map(|test| test(self)).collect() } else { causes };
        let weak: Vec<String> = [self.entangled().or_else(|| self.vague()), self.only_ratio(), self.imprecise()]
            .into_iter()
            .flatten()
            .collect();
        let status = match (misfits.is_empty(), weak.is_empty()) {
            (false, _) => Status::Misfit,
            (true, false) => Status::Weak,
            (true, true) => Status::Good,
        };
        Verdict { status, reasons: [misfits, weak].concat() }
    }

    /// ∫ Σ |F|² dt of the fitted force.
    fn force_squared(&self) -> f64 {
        self.problem.force_squared(self.solution.means())
    }

    fn is_moving(&self) -> bool {
        self.sketch.model.sampling == Sampling::Trajectory && !self.found.per_nu && self.found.matched.is_none()
    }
}

/// The mean over the pairs of the square of a function of r, φ and its standard deviation.
fn mean_square(kernel: &Kernel, part: impl Fn(f64, f64, f64) -> f64) -> f64 {
    let term = |k: usize| {
        let (r, phi) = (kernel.r[k], kernel.phi[k].filter(|_| kernel.observed[k])?);
        Some(
            kernel.rho[k]
                * (r - kernel.r[k - 1])
                * part(r, phi, (kernel.high[k]? - kernel.low[k]?) / (2.0 * Z)).powi(2),
        )
    };
    (1..kernel.r.len()).filter_map(term).sum()
}
