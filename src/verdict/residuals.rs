//! Misfits that show in what the fit leaves over.

use std::collections::BTreeMap;
use std::ops::Range;

use faer::{Col, Mat};

use super::steps::PINNED;
use super::{Case, Finding, Remedy, SURE, UNEXPLAINED};
use crate::base::linalg::{congruent, range_whitener};
use crate::base::rounded;
use crate::base::statistics::deviations;
use crate::equations::{NormalEquations, TINY, Unknowns};
use crate::rules::{MOST_MEMORY, lagged};
use crate::sketch::Key;
use crate::{Confinement, Sampling};

/// Probes that add less than this share of their variance to the others are left out. Derived from single precision.
const DEPENDENT: f64 = 1e-4;
/// Without motion only the scatter of the blocks tells the noise, and that takes so many of them.
const ENOUGH_BLOCKS: f64 = 8.0;
/// The centre of mass is watched if it first diffuses within this factor of ν. It is held if it later diffuses at less
/// than this share of that, by so many standard deviations.
const DIFFUSING: f64 = 2.5;
const HELD: f64 = 0.7;
const SURELY_HELD: f64 = SURE - 0.5;
/// A given ν is wrong if its logarithm is off by this much beyond chance, and it is off by this share of the motion.
const OTHER_NU: f64 = 0.2;
const OF_THE_MOTION: f64 = 0.1;
/// No force fits if the variance of the noise had to be raised by this factor.
const RAISED: f64 = 4.0;

/// The test functions of a group that serve as probes.
pub(super) type Rows = fn(&Unknowns) -> Range<usize>;

pub(super) fn unfitted(unknowns: &Unknowns) -> Range<usize> {
    unknowns.fitted..unknowns.rows.len()
}

impl Case<'_> {
    pub(super) fn rotation(&self) -> Option<Finding> {
        self.rotation_beyond(0.0)
    }

    /// One that is most of what the fit leaves over. With inertia and a spring it would be explained, and wrongly.
    pub(super) fn rigid_rotation(&self) -> Option<Finding> {
        self.rotation_beyond(0.5)
    }

    fn rotation_beyond(&self, share_of_residual: f64) -> Option<Finding> {
        let (estimate, all) = (self.solution.estimate.filter(|_| self.is_moving())?, || self.solution.means());
        let motion =
            self.force_squared().min(2.0 * estimate.raw * self.problem.sum(all(), |own, _| own.residuals.count));
        let has_torque = |plane: usize| {
            let row = |own: &NormalEquations| own.residuals.rotations.start + plane;
            let torque = self.problem.sum(all(), |own, c| own.residuals.of(c)[row(own)]);
            let explained =
                torque * torque / self.problem.sum(all(), |own, _| own.residuals.products[(row(own), row(own))]);
            let left = self.problem.sum(all(), |own, c| own.residuals.squares(c));
            explained > (SURE * SURE * 2.0 * estimate.residual).max(UNEXPLAINED * motion).max(share_of_residual * left)
        };
        (0..self.problem.groups[0].residuals.rotations.len()).any(has_torque).then(|| {
            Finding::new("The particles circle as a whole, which no pair force or potential can drive.")
                .otherwise("Take the rotation out of the positions.")
        })
    }

    /// The probes as columns of some test functions, orthonormal in A. They take in the particles of all groups.
    pub(super) fn probes(&self, rows: Rows) -> Option<Mat<f64>> {
        let own =
            |own: &NormalEquations| own.nu_ratio * own.variation.matrix.get(rows(own.unknowns()), rows(own.unknowns()));
        let variation = self.problem.groups.iter().map(own).reduce(|sum, own| sum + own)?;
        let usable = self.sketch.model.sampling != Sampling::Independent;
        range_whitener(variation.as_ref(), DEPENDENT).ok().filter(|probes| usable && probes.ncols() > 0)
    }

    /// The residuals of the probes, block by block.
    pub(super) fn probed(&self, rows: Rows, probes: &Mat<f64>) -> BTreeMap<Key, Col<f64>> {
        let mut residuals = BTreeMap::new();
        for (equations, c) in self.problem.groups.iter().zip(self.solution.means()) {
            for (&key, block) in &equations.blocks {
                *residuals.entry(key).or_insert_with(|| Col::<f64>::zeros(probes.ncols())) +=
                    probes.transpose() * block.residual(self.solution.nu, c).get(rows(equations.unknowns()));
            }
        }
        residuals
    }

    pub(super) fn outside_force(&self) -> Option<Finding> {
        let (probes, first) = (self.probes(unfitted)?, &self.problem.groups[0]);
        let mut residuals = self.probed(unfitted, &probes);
        let (blocks, count) = (residuals.len() as f64, probes.ncols() as f64);
        let total = residuals.values().fold(Col::<f64>::zeros(probes.ncols()), |sum, residual| sum + residual);
        residuals.iter_mut().for_each(|(key, own)| *own -= first.blocks[key].samples / first.total.samples * &total);
        let (squares, products) = lagged(&residuals);
        let (least, memory) = match self.is_moving() || self.found.matched.is_some() {
            true => (2.0 * self.solution.nu, 0.0),
            false if blocks < ENOUGH_BLOCKS => return None,
            false => (0.0, (products.iter().sum::<f64>() / squares.iter().sum::<f64>()).clamp(0.0, MOST_MEMORY)),
        };
        // The inverse of a variance from n blocks is on average too large by n/(n − 3).
        let seen =
            |k: usize| (squares[k] * blocks / (blocks - 3.0).max(1.0) * (1.0 + memory) / (1.0 - memory)).max(least);
        let of_fit = |(own, posterior): (&NormalEquations, &crate::solve::Posterior)| {
            congruent(
                posterior.covariance.as_ref(),
                (own.total.gram.get(own.unknowns().fitted.., ..).transpose() * &probes).as_ref(),
            )
        };
        let fit = self.problem.groups.iter().zip(&self.solution.groups).map(of_fit).reduce(|sum, own| sum + own)?;
        let chi: f64 = (0..probes.ncols()).map(|k| total[k].powi(2) / (seen(k) + fit[(k, k)]).max(TINY)).sum();
        let found = deviations(chi, count) > SURE && total.squared_norm_l2() > UNEXPLAINED * self.force_squared();
        found.then(|| {
            let is_open = self.problem.basis().taper.is_none() && !self.sketch.census.is_periodic();
            Finding::new("The cloud moves or is shaped in a way that the model does not explain, as by an outside force or a rotation.")
                .trying(Remedy::OUTSIDE)
                .otherwise(if is_open { "If the world is periodic, give its sides with --box." } else { "" })
                .vague()
        })
    }

    /// Pair forces cancel in the centre of mass, which therefore diffuses freely.
    pub(super) fn trap(&self) -> Option<Finding> {
        let (wander, data) = (&self.sketch.census.motion.wander, self.sketch.data());
        let free = matches!(self.sketch.model.confinement, Confinement::None | Confinement::Drift);
        let localisation = self.found.localisation.map_or(0.0, |own| own.value / self.problem.overall().dt);
        let sharp = |(level, &[squares, count]): (i32, &[f64; 2])| {
            [(squares - 2.0 * count * localisation / 2f64.powi(level)).max(0.0), count]
        };
        let wander: Vec<[f64; 2]> = (0..).zip(wander).map(sharp).collect();
        let rate = |[squares, count]: [f64; 2]| squares / count / 2.0;
        let first = wander
            .first()
            .map(|&first| rate(first))
            .filter(|rate| (DIFFUSING.recip()..DIFFUSING).contains(&(rate / self.solution.nu)))?;
        let falls_below = |level: f64, lags: &[[f64; 2]]| {
            let is_held = |&lag: &[f64; 2]| {
                rate(lag) < HELD * level && deviations(lag[1] * rate(lag) / level, lag[1]) < -SURELY_HELD
            };
            lags.iter().any(is_held)
        };
        let plain = self.is_moving() && self.problem.basis().taper.is_none() && !self.sketch.model.inertial;
        let complete = data.particles.min == data.particles.max && data.lost == 0;
        if !(plain && free && complete && falls_below(first, &wander)) {
            return None;
        }
        // An error in the positions adds the same square at every lag, and leaves the particles to diffuse at this rate.
        let beneath = 2.0 * rate(wander[1]) - first;
        if !data.ids && beneath < HELD * first && !falls_below(beneath.max(0.0), &wander[2..]) {
            return Some(Finding::imprecise());
        }
        let cause =
            "The centre of mass does not wander as it would under pair forces alone, so an outside force holds it.";
        Some(Finding::new(cause).trying([Confinement::Radial, Confinement::General].map(Remedy::Outside)))
    }

    pub(super) fn other_nu(&self) -> Option<Finding> {
        let (given, estimate) = self.given.nu.zip(self.solution.estimate.filter(|_| self.is_moving()))?;
        let (gap, data) = ((estimate.residual - given).abs(), self.sketch.data());
        let relative = estimate.sd / estimate.value;
        let differs =
            (estimate.residual / given).ln().abs() > OTHER_NU + SURE * relative && gap > OF_THE_MOTION * estimate.raw;
        (differs && (data.ids || data.particles.min == data.particles.max)).then(|| {
            let (found, given) = (rounded(estimate.residual, 2), rounded(given, 4));
            Finding::new(format!("The noise in the motion gives ν ≈ {found}, not {given}. Check --nu and --dt."))
                .trying([Remedy::UnknownNu])
        })
    }

    pub(super) fn unsettled(&self) -> Option<Finding> {
        (self.found.restless && self.found.matched.is_none()).then(|| {
            Finding::new("The pair distances keep drifting, so this is no equilibrium.")
                .trying([Remedy::Sampling(Sampling::Trajectory), Remedy::LaterHalf])
        })
    }

    pub(super) fn scatter(&self) -> Option<Finding> {
        // Stored forces may have no noise at all, and what they leave over is judged on its own.
        let mut groups = self.problem.groups.iter().zip(&self.solution.groups);
        (self.found.matched.is_none() && groups.any(|(group, own)| group.nu_ratio > PINNED && own.noise > RAISED)).then(
            || {
                Finding::new("No force fits the frames to within their noise.")
                    .trying([Remedy::UnknownNu, Remedy::Outside(Confinement::General)])
                    .otherwise("Frames that are closer together may help.")
                    .vague()
            },
        )
    }
}
