//! Misfits that show in what the fit leaves over.

use std::collections::BTreeMap;

use faer::{Col, Mat};

use super::{Case, SURE, UNEXPLAINED, deviations};
use crate::report::rounded;
use crate::sketch::{Key, TURNS};
use crate::solve::linalg::{congruent, range_whitener};
use crate::solve::noise::lagged;
use crate::{Confinement, Sampling};

impl Case<'_> {
    pub(super) fn rotation(&self) -> Option<String> {
        let (estimate, moments, c) = (
            self.solution.estimate.filter(|_| self.is_moving())?,
            &self.system.steps.moments,
            &self.solution.pair.mean,
        );
        let turning = |turn: usize| {
            let row = c.nrows() + turn;
            let torque = moments.row(row).subcols(0, c.nrows()) * c + moments[(row, moments.ncols() - 1)];
            let explained = torque * torque / moments[(row, row)];
            explained > SURE * SURE * 2.0 * estimate.residual
                && explained
                    > UNEXPLAINED
                        * self
                            .system
                            .force_squared(&self.solution.pair.mean)
                            .min(2.0 * estimate.raw * self.system.steps.count)
        };
        (0..TURNS.len()).any(turning).then(|| {
            "The particles circle as a whole, which no pair force or potential can drive. Take the rotation out of the positions; a rigid one leaves φ unchanged but inflates the estimate of ν, so else give --nu.".into()
        })
    }

    /// The probes as columns of the test functions, orthonormal in A.
    fn probes(&self) -> Option<Mat<f64>> {
        let (rows, fitted) = (self.system.common.rows.len(), self.system.common.fitted);
        let usable = rows > fitted && self.sketch.model.sampling != Sampling::Independent;
        let variation = self.system.variation.submatrix(fitted, fitted, rows - fitted, rows - fitted);
        let probes = usable.then(|| range_whitener(variation, 1e-4).ok())?.filter(|probes| probes.ncols() > 0)?;
        Some(Mat::from_fn(rows, probes.ncols(), |row, k| row.checked_sub(fitted).map_or(0.0, |row| probes[(row, k)])))
    }

    /// The residuals of the probes, block by block.
    fn probed(&self, probes: &Mat<f64>) -> BTreeMap<Key, Col<f64>> {
        self.system
            .blocks
            .iter()
            .map(|(&key, block)| (key, probes.transpose() * self.solution.residual(block)))
            .collect()
    }

    pub(super) fn outside_force(&self) -> Option<String> {
        let (probes, system) = (self.probes()?, self.system);
        let mut residuals = self.probed(&probes);
        let (blocks, count) = (residuals.len() as f64, probes.ncols() as f64);
        let total = residuals.values().fold(Col::<f64>::zeros(probes.ncols()), |sum, residual| sum + residual);
        residuals
            .iter_mut()
            .for_each(|(key, residual)| *residual -= system.blocks[key].samples / system.total.samples * &total);
        let ((squares, products), design) = (lagged(&residuals), probes.transpose() * &system.total.gram);
        // Without motion only the scatter of the blocks tells the noise, and that takes a few of them.
        let least = if self.is_moving() { 2.0 * self.solution.nu } else { (blocks >= 8.0).then_some(0.0)? };
        let memory = if self.is_moving() {
            0.0
        } else {
            (products.iter().sum::<f64>() / squares.iter().sum::<f64>()).clamp(0.0, 0.95)
        };
        let seen = squares
            .iter()
            .map(|square| (square * blocks / (blocks - 3.0).max(1.0) * (1.0 + memory) / (1.0 - memory)).max(least));
        let fit = congruent(self.solution.pair.covariance.as_ref(), design.transpose());
        let chi: f64 = seen.enumerate().map(|(k, seen)| total[k].powi(2) / (seen + fit[(k, k)]).max(1e-200)).sum();
        let found = deviations(chi, count) > SURE
            && total.squared_norm_l2() > UNEXPLAINED * self.system.force_squared(&self.solution.pair.mean);
        found.then(|| {
            let next = match self.sketch.model.confinement {
                Confinement::None => "Try --confinement drift, radial or general",
                _ => "Try --confinement general",
            };
            format!("The cloud moves or is shaped in a way that the model does not explain, as by an outside force or a rotation. {next}.")
        })
    }

    /// Pair forces cancel in the centre of mass, which therefore diffuses freely.
    pub(super) fn trap(&self) -> Option<String> {
        let (wander, data) = (&self.sketch.census.motion.wander, self.sketch.data());
        let free = matches!(self.sketch.model.confinement, Confinement::None | Confinement::Drift);
        let blur = self.found.blur.map_or(0.0, |blur| blur.value / self.system.dt);
        let sharp = |(level, &[squares, count]): (i32, &[f64; 2])| {
            [(squares - 2.0 * count * blur / 2f64.powi(level)).max(0.0), count]
        };
        let wander: Vec<[f64; 2]> = (0..).zip(wander).map(sharp).collect();
        let rate = |[squares, count]: [f64; 2]| squares / count / 2.0;
        let first =
            wander.first().map(|&first| rate(first)).filter(|rate| (0.4..2.5).contains(&(rate / self.solution.nu)))?;
        let held =
            |&lag: &[f64; 2]| rate(lag) < 0.7 * first && deviations(lag[1] * rate(lag) / first, lag[1]) < -SURE + 0.5;
        let plain = self.is_moving() && self.system.common.terms.taper.is_none() && !self.sketch.model.inertial;
        let complete = data.particles.min == data.particles.max && data.lost == 0;
        (plain && free && complete && wander.iter().any(held)).then(|| {
            let blurred = if data.ids { "" } else { " Positions that are measured with error look alike; with identities, that is allowed for." };
            format!("The centre of mass does not wander as it would under pair forces alone, so an outside force holds it. Try --confinement radial or general.{blurred}")
        })
    }

    /// The noise of the model has no memory.
    pub(super) fn memory(&self) -> Option<String> {
        let (estimate, steps) = (self.solution.estimate.filter(|_| self.is_moving())?, &self.system.steps);
        if self.sketch.model.inertial {
            return self.found.persists.then(|| {
                "Much of the acceleration is unexplained, and carries on from frame to frame, as with alignment, self-propulsion or a force that was left out. Try --confinement, or --box if there is one.".into()
            });
        }
        let (correlation, count) = if steps.jerks[1] > 0.0 {
            (1.0 - steps.jerks[0] / steps.jerks[1] / (2.0 * estimate.residual), steps.jerks[1])
        } else {
            let residuals = self.probed(&self.probes()?);
            let (squares, products) = lagged(&residuals);
            (products.iter().sum::<f64>() / squares.iter().sum::<f64>(), ((residuals.len() - 1) * squares.len()) as f64)
        };
        let allowed = 0.1 + estimate.feedback.powi(2) + 1.3 * SURE / count.sqrt();
        let (share, data) = (estimate.residual / estimate.raw, self.sketch.data());
        if self.found.persists || (correlation > allowed && correlation * share > 2.5 * UNEXPLAINED) {
            Some("What the fit leaves over carries on from frame to frame, as with inertia, self-propulsion or a force that was left out. Try --order 2, or for a thermal system --equilibrium.".into())
        } else {
            // With a close look at the steps, that error has been taken out.
            (steps.close.is_none() && correlation < -allowed && share > 0.5 && (data.ids || data.particles.min == data.particles.max)).then(|| {
                "Successive steps undo each other, as when positions are measured with error, which inflates ν. Try every few frames, with --frames ::4.".into()
            })
        }
    }

    pub(super) fn other_nu(&self) -> Option<String> {
        let (given, estimate) = self.given.nu.zip(self.solution.estimate.filter(|_| self.is_moving()))?;
        let (gap, data) = ((estimate.residual - given).abs(), self.sketch.data());
        let relative = estimate.sd / estimate.value;
        let differs = (estimate.residual / given).ln().abs() > 0.2 + SURE * relative && gap > 0.1 * estimate.raw;
        (differs && (data.ids || data.particles.min == data.particles.max)).then(|| {
            format!(
                "The noise in the motion gives ν ≈ {}, not {}. Check --nu and --dt, or leave --nu out.",
                rounded(estimate.residual, 2),
                rounded(given, 4)
            )
        })
    }

    pub(super) fn unsettled(&self) -> Option<String> {
        self.restless.then(|| "The pair distances keep drifting, so this is no equilibrium. Try later frames with --frames, or leave out --equilibrium.".into())
    }

    pub(super) fn scatter(&self) -> Option<String> {
        (self.solution.pair.noise > 4.0).then(|| {
            "No force fits the frames to within their noise. Try --confinement, check --nu, or record more often."
                .into()
        })
    }
}
