//! Whether a fit can be trusted, and what to try if not.
//!
//! The general question is whether independent parts of the data give the same force and ν, and leave only noise:
//! `parts` asks it of the blocks of time and the runs, and `tracks` of single steps. The other tests name causes that
//! are known. `advice` tries what might help before it is suggested.
//!
//! A finding must be both beyond chance and large enough to matter: with little noise, even the error of the time
//! rule is beyond chance.

mod advice;
mod edges;
mod limits;
mod matter;
mod memory;
mod obstacles;
mod parts;
mod remedies;
mod residuals;
mod rival;
mod steps;
mod tracks;
mod weak;

use crate::choose::{Choice, Found};
use crate::rules::Problem;
use crate::solve::Solution;
use crate::{Given, Interaction, Kernel, Sampling, Sketch, Verdict};
use remedies::Remedy;
use steps::Steps;

// Every threshold of the verdict is tuned, unless it says otherwise: see `tests/fit/verdicts.rs` and
// `benches/verdicts.py`.

/// Standard deviations that count as beyond chance. Derived: among two dozen tests, chance gives them in one fit of
/// 10,000.
const SURE: f64 = 4.5;
/// Standard deviations from which a force counts as found at some distance. Derived: chance gives them in one of 400.
const FOUND: f64 = 3.0;
/// The share of the mean square force, or motion, that may go unexplained.
const UNEXPLAINED: f64 = 0.02;

pub(crate) struct Case<'a> {
    sketch: &'a Sketch,
    problem: &'a Problem,
    solution: &'a Solution,
    found: &'a Found,
    kernels: &'a [Kernel],
    given: Given,
    /// `None` unless particles are followed at order 1.
    steps: Option<Steps>,
}

/// What speaks against a fit.
struct Finding {
    /// In whole sentences, like `otherwise`.
    cause: String,
    /// What may help, the likeliest first.
    remedies: Vec<Remedy>,
    /// What the user can do if none of those does.
    otherwise: String,
    /// Whether nearly any fault would show in this way too. It is then passed over for a finding that says more.
    is_vague: bool,
}

impl Finding {
    fn new(cause: impl Into<String>) -> Self {
        Self { cause: cause.into(), remedies: Vec::new(), otherwise: String::new(), is_vague: false }
    }

    fn trying(self, remedies: impl IntoIterator<Item = Remedy>) -> Self {
        Self { remedies: remedies.into_iter().collect(), ..self }
    }

    fn otherwise(self, otherwise: impl Into<String>) -> Self {
        Self { otherwise: otherwise.into(), ..self }
    }

    fn vague(self) -> Self {
        Self { is_vague: true, ..self }
    }
}

impl<'a> Case<'a> {
    pub fn new(sketch: &'a Sketch, choice: &'a Choice, kernels: &'a [Kernel], given: Given) -> Self {
        let Choice { problem, solution, found } = choice;
        let case = Self { sketch, problem, solution, found, kernels, given, steps: None };
        Self { steps: case.is_moving().then(|| Steps::of(sketch, choice)).flatten(), ..case }
    }

    /// Models of agents are compared with it only if it `has_rivals`.
    pub fn verdict(&self, has_rivals: bool) -> Verdict {
        let (misfits, remedy) = self.advise(self.misfits());
        let mut verdict = Verdict::of(misfits, self.weaknesses());
        if let Some(rival) = has_rivals.then(|| self.rival()).flatten() {
            // A rival that needs inertia has it among its own options.
            let stand = remedy.is_some_and(|own| own != Remedy::Inertia(true)) || self.rotation().is_some();
            rival.overrule(&mut verdict, stand);
        }
        verdict
    }

    pub fn interaction(&self) -> Interaction {
        let p_value = self.solution.p_value(self.problem.groups.iter().map(|own| own.unknowns().kernels.len()).sum());
        Interaction::of(p_value, self.kernels)
    }

    fn misfits(&self) -> Vec<Finding> {
        // Bonds, charges, edges, frames that are unrelated, or motion that carries on upset every other test, and are the cause to
        // name.
        let timing = self.too_coarse().or_else(|| self.far_apart()).or_else(|| self.unrelated_forces());
        let rigid = || self.rigid_rotation().map(|own| vec![own]);
        let persistent = || [Self::memory, Self::rotation].iter().filter_map(|test| test(self)).collect();
        let carrying_on = timing.is_none().then(|| rigid().or_else(|| self.found.persists.then(persistent))).flatten();
        let causes = [self.edges(), self.gaps(), timing].into_iter().flatten().chain(carrying_on.unwrap_or_default());
        let matter = [Self::incomplete, Self::bonded, Self::unsummed, Self::smeared, Self::screened]
            .iter()
            .find_map(|test| test(self));
        let causes = Vec::from_iter(matter.into_iter().chain(causes));
        let tests = [
            Self::obstacles,
            Self::short_cutoff,
            Self::rotation,
            Self::outside_force,
            Self::trap,
            Self::memory,
            Self::other_nu,
            Self::flicker,
            Self::unsettled,
            |case: &Self| case.uneven_steps().or_else(|| case.uneven_blocks()),
            Self::tails,
            Self::long_memory,
            Self::other_strength,
            Self::scatter,
        ];
        if causes.is_empty() { tests.iter().filter_map(|test| test(self)).collect() } else { causes }
    }

    /// ∫ Σ |F|² dt of the fitted force.
    fn force_squared(&self) -> f64 {
        self.problem.force_squared(self.solution.means())
    }

    fn is_moving(&self) -> bool {
        self.sketch.model.sampling == Sampling::Trajectory && !self.found.per_nu && self.found.matched.is_none()
    }
}
