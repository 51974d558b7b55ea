//! Force matching (Ercolessi and Adams): the stored force on each particle is regressed on the model's.
//!
//! A thermostat's random force is drawn after the positions are known, so it is only noise. Its drag acts on the
//! velocity of half a step before, which the force has since changed. That adds γ·dt/2 of the force itself.

use super::{Choice, Chooser, Found};
use crate::base::rounded;
use crate::equations::View;
use crate::rules::{Regression, Stationary};
use crate::solve::{Fluctuations, Solver};
use crate::terms::Move;
use crate::{Cause, Error, Estimate, Result};

/// γ·dt/2 is (ω·dt)²/4 times the noise's mean square over the force's. No file gives the step dt, but simulations keep
/// the ω·dt of their vibrations near 0.08, from which this is derived.
const DRAG: f64 = 0.0016;
/// No thermostat is stronger than this γ·dt/2. Derived: beyond it the integrator fails.
const MOST_DRAG: f64 = 0.2;
/// From this share on, what the fit leaves of the stored forces is worth a remark, and so is a kT that is off by this
/// factor. Both are tuned: see `tests/fit/forces.rs`.
const NOTICEABLE: f64 = 0.01;
const OTHER_KT: f64 = 1.5;

/// What stored forces show beside the law.
#[derive(Clone, Copy)]
pub(crate) struct Matched {
    /// The share of their mean square that the fit leaves over.
    pub unexplained: f64,
    /// The configurational temperature Σ|F|² / Σ∇·F, at which the frames would be an equilibrium of the fitted force.
    pub kt: Option<f64>,
}

impl Chooser<'_> {
    pub(super) fn matched(&self) -> Result<Choice> {
        if self.given.nu.is_some() || self.sketch.model.stepping.is_some() {
            return Err(Error::new(
                "this sketch is of stored forces, in which ν and the stepping have no part",
                "Leave them out, or sketch the data again with --no-forces",
            ));
        }
        // The variance of the noise takes the place of 2ν.
        let problem = self.problem(Regression::of(View::Integrals, &[Move::Force]))?;
        let noise = Fluctuations::Steps(problem.groups.iter().map(|group| &group.residuals).collect(), Estimate::ZERO);
        let mut solution = Solver::new(&problem, self.model)?.solve(None, Some(&noise), self.effort)?;
        solution.estimated = false;

        let unexplained = solution.estimate.map_or(1.0, |own| (own.residual / own.raw).min(1.0));
        let divergence = problem.sum(solution.means(), |own, c| c.transpose() * &own.sums.laplacian);
        let kt = problem.force_squared(solution.means()) / divergence;
        let kt = Some(kt).filter(|kt| kt.is_normal() && *kt > 0.0);
        solution.strengthen(&problem, Cause::Thermostat, -(DRAG * unexplained / (1.0 - unexplained)).min(MOST_DRAG));

        // Under a strong thermostat, the positions of an equilibrium say more than its forces.
        let has_tests = problem.basis().taper.is_none() && problem.groups[0].unknowns().coulomb().is_none();
        if let Some(given) = self.given.kt.filter(|_| unexplained > NOTICEABLE && has_tests)
            && kt.is_some_and(|kt| (kt / given).max(given / kt) < OTHER_KT)
        {
            let mut still = self.at_rest(Stationary, given, false)?;
            if still.solution.variance(&still.problem) < solution.variance(&problem) {
                still
                    .found
                    .remarks
                    .push("the stored forces are so noisy that the positions were fitted instead".into());
                return Ok(still);
            }
        }
        let mut remarks = Vec::new();
        if unexplained > NOTICEABLE {
            remarks.push(format!(
                "{:.0}% of the stored forces is left over: harmless if it is a thermostat's noise, but with bonds, long-range \
                 or many-body forces the curve is only the nearest pair force",
                100.0 * unexplained
            ));
        }
        if let Some((kt, _)) = kt.zip(self.given.kt).filter(|(kt, given)| (kt / given).max(given / kt) >= OTHER_KT) {
            remarks.push(format!(
                "φ is in the units of the stored forces, in which kT is about {}, and not as given",
                rounded(kt, 2)
            ));
        }
        Ok(Choice {
            problem,
            solution,
            found: Found { matched: Some(Matched { unexplained, kt }), remarks, ..Found::default() },
        })
    }
}
