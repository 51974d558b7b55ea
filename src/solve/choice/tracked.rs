//! The time rule for overdamped particles with identities, and what their steps say of the noise.

use super::{Choice, Chooser, Found};
use crate::solve::noises::Noises;
use crate::solve::regression::Rule;
use crate::solve::solution::{Solution, size};
use crate::solve::system::System;
use crate::solve::tracks::{self, Overdamped};
use crate::{Result, Stepping};

/// From this error of the trapezoid rule on, frames are far enough apart to try a regression of the steps.
const COARSE: f64 = 1e-4;

impl Chooser<'_> {
    pub(super) fn tracked(&self, system: System) -> Result<Choice> {
        let (Choice { mut system, mut solution, mut found }, mut tracks) = self.with_noise(system)?;
        let (model, blur) = (self.model, found.blur);
        let (variance, mut is_sure) = (blur.map_or(0.0, |blur| blur.value), true);
        if model.is_averaged() && model.stepping != Some(Stepping::Continuous) {
            let noise;
            (found.counts_self, is_sure, noise) = tracks::counts_self(&system.stepped(self.parts, self.sketch)?)?;
            tracks.iter_mut().for_each(|tracks| tracks.variance = tracks.variance.min(noise));
        }
        found.stepping = model.stepping.unwrap_or_else(|| match &tracks {
            _ if system.steps.close.is_none() => Stepping::Continuous,
            // Random partners change from frame to frame, which would pass for a change of the drift.
            Some(tracks) if !system.is_thinned() => tracks.stepping(variance, !model.is_averaged()),
            _ => Stepping::Either,
        });
        let open = found.stepping == Stepping::Either && tracks.as_ref().is_none_or(|tracks| tracks.matters());
        let stepped = |system: &System, counts_self: bool, thorough: bool| {
            let sums = System { lasting: system.lasting, ..system.stepped(self.parts, self.sketch)? };
            self.regression(sums, &Rule::steps(counts_self), blur, thorough)
        };
        if found.stepping.is_stepped(model.is_averaged()) {
            let (own, mut better) = stepped(&system, found.counts_self, self.thorough)?;
            if open {
                better.cover(&solution);
            }
            if !is_sure {
                better.cover(&stepped(&system, !found.counts_self, false)?.1);
                found.remarks.push(
                    "the data cannot tell whether a particle counts itself among its neighbours; the band covers both"
                        .into(),
                );
            }
            (system, solution) = (own, better);
        } else {
            found.counts_self = false;
            if system.common.kernels.len() > 1 {
                system = system.with_uneven_work(solution.nu, &solution.pilot, self.sketch.data().dimension);
                solution = self.continuous(&system, blur, self.thorough)?;
            }
            if let Some(tracks) = tracks.as_ref().filter(|_| blur.is_none() && !found.persists && !system.is_thinned())
            {
                solution = self.sharper(&system, tracks, solution)?;
            }
            if open {
                solution.cover(&stepped(&system, false, false)?.1);
            }
        }
        if let Some(tracks) = tracks {
            solution.strengthen(system.common.terms.between_columns(), tracks.weakening(variance));
            solution.pair.bias = solution.pair.bias.max(tracks.widening(variance));
        }
        Ok(Choice { system, solution, found })
    }

    /// The solution for continuous motion, with the noise that the steps show: an error of measurement, a force that
    /// was left out, or another ν for each species.
    fn with_noise(&self, mut system: System) -> Result<(Choice, Option<Overdamped>)> {
        // The first solution is most often the last, except with species.
        let thorough = self.thorough && system.common.kernels.len() == 1;
        let mut solution = self.continuous(&system, None, thorough)?;
        let mut tracks = Overdamped::new(&system, &solution)?;
        let (mut blur, lasting) = tracks.as_ref().map_or((None, 0.0), |tracks| (tracks.blur(), tracks.lasting()));
        if let Some(rough) = blur.filter(|_| lasting == 0.0) {
            let pilot = self.continuous(&system, blur, false)?;
            blur = Overdamped::new(&system, &pilot)?.and_then(|tracks| tracks.sharper_blur(rough, &pilot));
        }
        let noises = Noises::of(&system, self.parts, &solution, blur.map_or(0.0, |blur| blur.value));
        let remarks = Vec::from_iter(noises.as_ref().map(Noises::remark));
        if let Some(noises) = noises {
            system = System::new(self.parts, self.sketch, noises)?;
        }
        system.lasting = lasting;
        if blur.is_some() || lasting > 0.0 || !remarks.is_empty() {
            solution = self.continuous(&system, blur, thorough)?;
            tracks = Overdamped::new(&system, &solution)?;
        }
        Ok((
            Choice { system, solution, found: Found { blur, persists: lasting > 0.0, remarks, ..Found::default() } },
            tracks,
        ))
    }

    /// A mean over only some of the neighbours scatters about that over all, which weakens a regression on it. This is
    /// the share of the fitted force's square that is such scatter.
    pub(super) fn scatter_of_averages(&self, Choice { system, solution, .. }: &Choice) -> f64 {
        let (data, motion, c) = (self.sketch.data(), &self.sketch.census.motion, &solution.pair.mean);
        // An interval lacks those that either of its frames does.
        let missed = motion.lost as f64 / (motion.lost + motion.kept).max(1) as f64
            * if self.model.inertial { 1.0 } else { 2.0 };
        let particles = system.coordinates / data.dimension as f64;
        let neighbours = 2.0 * data.pairs.unwrap_or(0) as f64 * system.dt / particles;
        (missed * particles * size(c, &system.common.mass()) / (neighbours.max(1.0) * system.force_squared(c))).min(1.0)
    }

    /// With little noise, pairs that race through the splines between two frames spoil the time integral of A. Each
    /// particle's own step is still smooth, so a regression of the steps may do better.
    fn sharper(&self, system: &System, tracks: &Overdamped, solution: Solution) -> Result<Solution> {
        let Some([weakening, shared]) = tracks.errors_of_regression().filter(|[weakening, _]| *weakening > COARSE)
        else {
            return Ok(solution);
        };
        let (mut other, mass) =
            (self.continuous(&tracks.regression(system), None, self.thorough)?, system.common.mass());
        other.strengthen(system.common.terms.between_columns(), weakening);
        other.pair.bias += shared;
        Ok(if 2.0 * other.variance(&mass) < solution.variance(&mass) { other } else { solution })
    }
}
