//! The time rule for overdamped particles without identities.

use super::{Choice, Chooser, Found};
use crate::solve::nu::Motion;
use crate::solve::solution::size;
use crate::solve::solver::Solver;
use crate::solve::system::System;
use crate::{Coupling, Result, Stepping};

/// Without identities, steps change the shape of the force about this many times as much as its size.
const UNSHAPED: f64 = 2.5;
/// A count that varies more than this share of missed particles would make it has other causes.
const MISSED: f64 = 0.2;

impl Chooser<'_> {
    /// Without identities a stepped model is known only to first order in the step, from the solution for continuous
    /// motion. Nothing can tell the two apart, and where steps are mostly noise that order is too rough to bound the
    /// difference. Stepped models nearly always record identities, so the motion is then taken to be continuous.
    pub(super) fn anonymous(&self, system: System) -> Result<Choice> {
        let mut solution = self.continuous(&system, None, self.thorough)?;
        // In a dense liquid, the force errs by up to twice that share.
        solution.pair.bias += 2.0 * self.missed();
        let asked = self.model.stepping == Some(Stepping::Discrete);
        let choice =
            |system, solution, stepping| Ok(Choice { system, solution, found: Found { stepping, ..Found::default() } });
        let noisy = system.dt * system.force_squared(&solution.pair.mean) < solution.nu * system.coordinates;
        if self.model.stepping == Some(Stepping::Continuous) || (noisy && !asked) {
            return choice(system, solution, Stepping::Continuous);
        }
        let stepped = match system.stepped(self.parts, self.sketch) {
            Ok(stepped) => stepped,
            Err(error) if asked => return Err(error),
            Err(_) => return choice(system, solution, Stepping::Continuous),
        };
        // That rule is right for the force's own energy, and for little else, so it sets only the size.
        let (c, mass) = (solution.pair.mean.clone(), system.common.mass());
        let gain = (system.force_squared(&c) / stepped.force_squared(&c).max(f64::MIN_POSITIVE)).clamp(0.5, 2.0);
        let shift = (gain - 1.0) * &c;
        if noisy {
            // The noise of a step has not yet been damped by the drift.
            let nu = self.given.nu.unwrap_or(solution.nu / (1.0 + (system.dt * system.stiffness_of(&c)).max(-0.5)));
            let late = system.with_late_noise(nu, &c, self.sketch.data().dimension);
            let motion = Motion::of(self.sketch, &late);
            let mut other = Solver::new(&late, self.model, true)?.solve(Some(nu), motion.as_ref(), self.thorough)?;
            other.strengthen(late.common.terms.between_columns(), gain - 1.0);
            other.take_errors(&solution, &mass);
            return choice(late, other, Stepping::Discrete);
        }
        if !asked && UNSHAPED.powi(2) * size(&shift, &mass) < solution.variance(&mass) {
            return choice(system, solution, Stepping::Continuous);
        }
        solution.pair.bias += UNSHAPED / 2.0 * (gain - 1.0).abs();
        if asked {
            solution.strengthen(system.common.terms.between_columns(), gain - 1.0);
        } else {
            solution.pair.others.push(shift);
        }
        choice(system, solution, if asked { Stepping::Discrete } else { Stepping::Either })
    }

    /// Without identities, particles that were missed cannot be told from those that came and went, and their pull is
    /// lacking from a sum. This is the share that would make the count vary as it does: its variance over its mean.
    fn missed(&self) -> f64 {
        let varying = self.parts.iter().filter(|part| part.segment.turnover && self.sketch.coupling() == Coupling::Sum);
        let sums = varying.flat_map(|part| &part.blocks).map(|(_, block)| [block.time, block.sizes[0], block.sizes[2]]);
        let Some([time, count, pairs]) = sums.reduce(|a, b| [0, 1, 2].map(|k| a[k] + b[k])) else { return 0.0 };
        (1.0 + 2.0 * pairs / count - count / time).clamp(0.0, MISSED)
    }
}
