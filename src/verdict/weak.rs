//! Fits whose band is right, but says little.

use super::{Case, FOUND};
use crate::base::rounded;
use crate::choose::Choice;
use crate::fit::{NO_FORCE, VAGUE};
use crate::terms::Move;
use crate::{Cause, Coupling, Kernel, Status, Verdict};

/// A band around zero is weak, and no finding, if it rests on fewer positions than this.
const FEW: f64 = 500.0;
/// A force is found if it is so at this share of the pairs.
const SOME_PAIRS: f64 = 0.05;
/// The relative error from which an estimate of ν is unsure.
const UNSURE: f64 = 0.15;
/// The whole force is well known if ∫ Σ |F|² dt is this many times ν. Derived: that is seven standard deviations.
const WELL_KNOWN: f64 = 100.0;

/// A choice that the data leave open makes a fit weak if it would move the force by this share.
const OPEN: f64 = 0.25;
/// A band around zero is no finding if it has room for a force whose work is this many times the thermal energy.
const ORDERING: f64 = 3.0;

impl Case<'_> {
    pub(super) fn weaknesses(&self) -> Vec<String> {
        let wide = self.entangled().or_else(|| self.open_choice()).or_else(|| self.vague()).or_else(|| self.blind());
        [wide, self.only_ratio(), self.imprecise(), self.untested_landscape()].into_iter().flatten().collect()
    }

    /// Sums of fresh samples cannot tell a pair force from a landscape or growth, so the user must rule those out.
    fn untested_landscape(&self) -> Option<String> {
        let model = self.sketch.model;
        let cause = "An outside force or growth could imitate this force, and these frames do not allow the test of that. \
                     If there is neither, give --confinement none.";
        (model.allows_landscape() && model.confinement == crate::Confinement::None).then(|| cause.into())
    }

    fn open_choice(&self) -> Option<String> {
        let choices = [
            (
                Cause::Stepping,
                "Nothing shows whether each frame is one update of a stepped model",
                "Give --discrete or --continuous",
            ),
            (
                Cause::Missed,
                "Nothing shows whether the particles that a frame lacks are missed or gone",
                "Record their identities",
            ),
        ];
        let is_found = self.interaction().p_value <= NO_FORCE;
        choices.into_iter().find_map(|(cause, doubt, next)| {
            let share = self.solution.shift(self.problem, cause);
            (is_found && share > OPEN)
                .then(|| format!("{doubt}, and that changes the force by {:.0}%. {next}.", 100.0 * share))
        })
    }

    /// No force was found, but none that matters is ruled out either.
    fn blind(&self) -> Option<String> {
        let (basis, group) = (self.problem.basis(), &self.problem.groups[0]);
        let size = self.interaction().ruled_out.filter(|_| self.found.matched.is_none())?;
        let energy = match group.unknowns().layout.of(Move::Velocity) {
            Some(column) => group.square[(column, column)] / group.sums.moving(Move::Velocity),
            None => self.solution.nu,
        };
        // The pulls of many neighbours add up at random, and act over the distance between two of them.
        let neighbours = (basis.within * self.sketch.data().particles.max as f64).max(1.0);
        let gain = if self.sketch.coupling() == Coupling::Sum {
            neighbours.powf(0.5 - 1.0 / basis.dimension as f64)
        } else {
            1.0
        };
        (gain * size * basis.pairs.quantile(0.5) > ORDERING * energy).then(|| {
            format!(
                "No force was found, but the band has room for one of {}, which would be enough to order the particles. \
                 Add frames, runs or particles.",
                rounded(size, 2)
            )
        })
    }

    /// The whole force is well known, but not how much of it is between the pairs.
    fn entangled(&self) -> Option<String> {
        let mut doubt = 0.0;
        for (equations, posterior) in self.problem.groups.iter().zip(&self.solution.groups) {
            let (unknowns, pairs) = (equations.unknowns(), equations.unknowns().layout.pairs());
            for row in unknowns.rows_of(&pairs) {
                doubt += equations.total.gram.get(row, pairs.clone())
                    * posterior.covariance.get(pairs.clone(), unknowns.rows[row]);
            }
        }
        let (whole, outside) = (self.force_squared(), self.solution.outside.is_some());
        (outside && doubt > VAGUE * VAGUE * whole && whole > WELL_KNOWN * self.solution.nu).then(|| {
            let cutoff = if self.sketch.model.cutoff.is_none() { ", or give a --cutoff if the force has one" } else { "" };
            format!("A pair force and the outside force can stand in for each other here. Add runs that start off centre{cutoff}.")
        })
    }

    fn vague(&self) -> Option<String> {
        let (data, samples) = (self.sketch.data(), self.problem.overall().samples);
        let few = samples * (data.particles.max as f64) < FEW || (data.pairs.unwrap_or(0) as f64) < FEW;
        let unsure = self.solution.estimated
            && self.solution.estimate.is_some_and(|estimate| estimate.sd > UNSURE * estimate.value);
        let sizes = |kernel: &Kernel| {
            [|_, phi, _| phi, |_, _, sd| sd].map(|part: fn(f64, f64, f64) -> f64| kernel.mean_square(part).sqrt())
        };
        // There is a force, and no kernel shows it.
        let is_hidden = self.interaction().p_value <= NO_FORCE
            && self.kernels.iter().map(sizes).all(|[size, sd]| sd > VAGUE * size);
        let is_vague = |kernel: &&Kernel| {
            let [size, sd] = sizes(kernel);
            let found = kernel.mean_square(|_, phi, sd| f64::from(phi.abs() > FOUND * sd)) > SOME_PAIRS || is_hidden;
            let wide = if self.sketch.model.general {
                few
            } else {
                sd > VAGUE * size && (found || few || (unsure && sd > size))
            };
            wide || !kernel.observed.contains(&true)
        };
        let which =
            self.kernels.iter().find(is_vague)?.between.as_ref().map(|[a, b]| format!(", for what {b} does to {a}"));
        let next = if unsure { ", or give --nu" } else { "" };
        Some(format!(
            "The band is about as wide as the force is large{}. Add frames, runs or particles{next}.",
            which.unwrap_or_default()
        ))
    }

    fn imprecise(&self) -> Option<String> {
        (self.found.localisation.is_some() && self.solution.relative_allowance() > VAGUE / 2.0).then(|| {
            "The error of measurement is as large as the detail of the force, which is therefore blurred. Measure the positions more precisely.".into()
        })
    }

    fn only_ratio(&self) -> Option<String> {
        self.found.per_nu.then(|| {
            "The frames show no change from which to tell ν, so only φ/ν is known. Give --nu for φ itself.".into()
        })
    }
}

impl Verdict {
    /// For the curve of another solver, which lies so far from that of the default one.
    pub(crate) fn doubt_solver(&mut self, gap: f64, Choice { problem, solution, .. }: &Choice) {
        let size = problem.mean_square(solution.means()).sqrt();
        if self.status == Status::Good && gap > VAGUE * size && gap * gap > FOUND * FOUND * solution.variance(problem) {
            self.status = Status::Weak;
            self.reasons.push(format!(
                "This solver's curve is {:.0}% from that of the default one, which the data determine far better. Leave out \
                 --method and --basis.",
                100.0 * gap / size
            ));
        }
    }
}
