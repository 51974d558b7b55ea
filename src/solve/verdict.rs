//! Whether a fit can be trusted, and what to try if not.
//!
//! A finding must be both beyond chance and large enough to matter: with little noise, even the error of the time
//! rule is beyond chance.

use std::collections::BTreeMap;

use faer::{Col, Mat};

use super::choice::{Chooser, Found};
use super::curve::{Z, kernels};
use super::linalg::{congruent, range_whitener};
use super::noise::lagged;
use super::select::Selection;
use super::solution::Solution;
use super::system::System;
use crate::report::rounded;
use crate::sketch::{Key, TURNS};
use crate::{Confinement, Given, Kernel, Result, Sampling, Sketch, Status, Stepping, Verdict};

/// Standard deviations that count as beyond chance.
const SURE: f64 = 4.5;
/// The share of the mean square force, or motion, that may go unexplained.
const UNEXPLAINED: f64 = 0.02;
/// A fit is weak if its standard deviation is more than this share of its size.
const VAGUE: f64 = 0.3;
/// γ·dt from which on motion counts as overdamped.
const DAMPED: f64 = 0.8;
/// A band around zero is weak, and no finding, if it rests on fewer positions than this.
const FEW: f64 = 500.0;

pub(super) struct Case<'a> {
    pub sketch: &'a Sketch,
    pub system: &'a System,
    pub solution: &'a Solution,
    pub kernels: &'a [Kernel],
    pub given: Given,
    pub found: &'a Found,
    pub restless: bool,
}

impl Case<'_> {
    pub fn verdict(&self) -> Verdict {
        // Edges, frames that are unrelated, or motion that carries on upset every other test, and are the cause to name.
        let causes: Vec<String> = [
            self.edges(),
            self.too_coarse().or_else(|| self.far_apart()).or_else(|| self.memory().filter(|_| self.found.persists)),
        ]
        .into_iter()
        .flatten()
        .collect();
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
        let weak: Vec<String> = [self.entangled().or_else(|| self.vague()), self.only_ratio(), self.blurred()]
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

    fn is_moving(&self) -> bool {
        self.sketch.model.sampling == Sampling::Trajectory && !self.found.per_nu
    }

    fn edges(&self) -> Option<String> {
        let (census, data) = (&self.sketch.census, self.sketch.data());
        let mixed = self.found.per_nu || self.sketch.model.sampling == Sampling::Equilibrium;
        let diffused = if mixed || self.sketch.model.inertial {
            f64::INFINITY
        } else {
            (2.0 * self.solution.nu * data.duration / data.runs as f64).sqrt()
        };
        let open = census
            .edges
            .widths()
            .enumerate()
            .filter(|&(axis, _)| data.sides.as_ref().is_none_or(|sides| sides[axis].is_none()));
        let jumps = |axis: usize, width: f64| self.is_moving() && data.ids && census.motion.jumps_across(axis, width);
        let taper = self.system.common.terms.taper.as_ref();
        let known = |axis: usize| {
            taper.is_some_and(|taper| census.edges.reached(axis).iter().all(|&x| taper.excludes(axis, x)))
        };
        let hard: Vec<(usize, f64)> = open
            .filter(|&(axis, width)| {
                jumps(axis, width) || (!known(axis) && census.edges.is_hard(axis, data.particles.max, diffused))
            })
            .collect();
        let side = |axis: usize| match (
            hard.iter().find(|edge| edge.0 == axis),
            data.sides.as_ref().and_then(|sides| sides[axis]),
        ) {
            (Some(&(_, side)), _) | (_, Some(side)) => rounded(side, 3),
            _ if hard.len() == 3 => rounded(hard[0].1, 3),
            _ => "inf".into(),
        };
        let mut sides: Vec<String> = (0..data.dimension).map(side).collect();
        if sides.iter().all(|side| *side == sides[0]) {
            sides.truncate(1);
        }
        let ends = |axis: usize| match hard.iter().any(|edge| edge.0 == axis) {
            true => census.edges.reached(axis).map(|end| rounded(end, 3)).join(":"),
            false => ":".into(),
        };
        let ends: Vec<String> = (0..if data.dimension > 3 { 1 } else { data.dimension }).map(ends).collect();
        let (sides, walls) =
            (sides.join(","), format!("--walls {}, or --window if they are the edges of the view", ends.join(",")));
        match (hard.is_empty(), hard.iter().any(|&(axis, width)| jumps(axis, width)), data.ids && !mixed) {
            (true, ..) => None,
            (_, true, _) => Some(format!(
                "Particles jump from one edge to the other, as in a periodic box. Try --box {sides}, or the exact sides."
            )),
            (_, _, true) => {
                Some(format!("Particles never pass certain edges, which reads as a false attraction. Try {walls}."))
            }
            _ => Some(format!(
                "Particles never pass certain edges, which reads as a false attraction. Try --box {sides}, or the exact sides, if they are periodic; else {walls}."
            )),
        }
    }

    /// Accelerations come from differences, which must follow both the vibrations and the friction.
    fn too_coarse(&self) -> Option<String> {
        let (system, c) = (self.system, &self.solution.pair.mean);
        if c[system.common.friction()?].abs() * system.dt > DAMPED || self.found.forgets {
            return Some("The velocities are forgotten within a frame, so there is no inertia to see. Leave out --order 2, or record more often.".into());
        }
        (system.stiffness_of(c) * system.dt.powi(2) > 1.0 && !self.found.stepping.is_stepped(false)).then(|| {
            "The forces change too much within a frame to give accelerations. Record more often, or try --equilibrium for a thermal system.".into()
        })
    }

    fn far_apart(&self) -> Option<String> {
        let lost = self.found.per_nu
            || self
                .solution
                .estimate
                .is_some_and(|estimate| estimate.is_lost() && estimate.residual > 0.1 * estimate.raw);
        (self.sketch.model.sampling == Sampling::Trajectory && (lost || self.sketch.census.motion.frames_are_unrelated())).then(|| {
            "The frames are too far apart to be related. Try --equilibrium if they sample one, or --independent if each is a fresh sample; else record more often.".into()
        })
    }

    fn short_cutoff(&self) -> Option<String> {
        let cutoff = self.system.common.terms.cutoff?;
        let short = match &self.sketch.scout {
            Some(scout) => self.scouted(scout).ok()?.iter().any(|kernel| {
                let beyond =
                    |r: f64, phi: f64, sd: f64| if r > 1.15 * cutoff { (phi.abs() - 3.0 * sd).max(0.0) } else { 0.0 };
                mean_square(kernel, beyond) > 0.1 * UNEXPLAINED * mean_square(kernel, |_, phi, _| phi)
            }),
            // Nothing was seen beyond it, so only a force that is still strong there can give it away.
            None => self.kernels.iter().filter(|_| self.sketch.model.cutoff.is_none()).any(|kernel| {
                let (size, end) = (mean_square(kernel, |_, phi, _| phi).sqrt(), 0.97 * cutoff);
                kernel
                    .at(end)
                    .zip(kernel.band(end))
                    .is_some_and(|(phi, (low, high))| phi.abs() - SURE * (high - low) / (2.0 * Z) > 0.2 * size)
            }),
        };
        short.then(|| format!("The force reaches beyond the cutoff of {}. Try a longer --cutoff.", rounded(cutoff, 4)))
    }

    fn scouted(&self, scout: &Sketch) -> Result<Vec<Kernel>> {
        let given = if self.is_moving() { Given::default().nu(self.solution.nu) } else { self.given };
        let stepping = if self.found.stepping.is_stepped(false) { Stepping::Discrete } else { Stepping::Continuous };
        let (model, parts) = (scout.model.stepping(stepping), Selection::of(scout).parts);
        let choice = Chooser { sketch: scout, model, parts: &parts, given, thorough: false }.choose()?;
        kernels(&choice.system.common, &choice.solution.pair)
    }

    fn rotation(&self) -> Option<String> {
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

    fn outside_force(&self) -> Option<String> {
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
    fn trap(&self) -> Option<String> {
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
        (self.is_moving() && free && self.system.common.terms.taper.is_none() && !self.sketch.model.inertial && data.particles.min == data.particles.max && data.lost == 0 && wander.iter().any(held)).then(|| {
            let blurred = if data.ids { "" } else { " Positions that are measured with error look alike; with identities, that is allowed for." };
format!("The centre of mass does not wander as it would under pair forces alone, so an outside force holds it. Try --confinement radial or general.{blurred}")
        })
    }

    /// The noise of the model has no memory.
    fn memory(&self) -> Option<String> {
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

    fn other_nu(&self) -> Option<String> {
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

    fn unsettled(&self) -> Option<String> {
        self.restless.then(|| "The pair distances keep drifting, so this is no equilibrium. Try later frames with --frames, or leave out --equilibrium.".into())
    }

    fn scatter(&self) -> Option<String> {
        (self.solution.pair.noise > 4.0).then(|| {
            "No force fits the frames to within their noise. Try --confinement, check --nu, or record more often."
                .into()
        })
    }

    /// The whole force is well known, but not how much of it is between the pairs.
    fn entangled(&self) -> Option<String> {
        let (system, pair) = (self.system, &self.solution.pair);
        let size = system.common.terms.between_columns().len();
        let rows = system.common.rows.iter().enumerate().filter(|(_, column)| **column < size);
        let doubt: f64 = rows
            .map(|(row, &k)| system.total.gram.row(row).subcols(0, size) * pair.covariance.col(k).subrows(0, size))
            .sum();
        let (whole, outside) = (system.force_squared(&pair.mean), self.solution.outside.is_some());
        (outside && doubt > VAGUE * VAGUE * whole && whole > 100.0 * self.solution.nu).then(|| {
            "A pair force and the outside force can stand in for each other here. Add runs that start off centre, or give a --cutoff.".into()
        })
    }

    fn vague(&self) -> Option<String> {
        let (data, samples) = (self.sketch.data(), self.system.total.samples);
        let few = samples * (data.particles.max as f64) < FEW || (data.pairs.unwrap_or(0) as f64) < FEW;
        let unsure = self.solution.estimated
            && self.solution.estimate.is_some_and(|estimate| estimate.sd > 0.15 * estimate.value);
        let is_vague = |kernel: &&Kernel| {
            let [size, sd] =
                [|_, phi, _| phi, |_, _, sd| sd].map(|part: fn(f64, f64, f64) -> f64| mean_square(kernel, part).sqrt());
            let found = mean_square(kernel, |_, phi, sd| f64::from(phi.abs() > 3.0 * sd)) > 0.05;
            let wide = if self.sketch.model.angular {
                few
            } else {
                sd > VAGUE * size && (found || few || (unsure && sd > size))
            };
            wide || !kernel.observed.contains(&true)
        };
        let which =
            self.kernels.iter().find(is_vague)?.between.as_ref().map(|[a, b]| format!(", for what {b} does to {a}"));
        let next = match self.found.stepping {
            _ if unsure => ", or give --nu",
            Stepping::Either if !self.solution.pair.others.is_empty() => ", or give --discrete or --continuous",
            _ => "",
        };
        Some(format!(
            "The band is about as wide as the force is large{}. Add frames, runs or particles{next}.",
            which.unwrap_or_default()
        ))
    }

    fn blurred(&self) -> Option<String> {
        (self.found.blur.is_some() && self.solution.pair.bias > VAGUE / 2.0).then(|| {
            "The error of measurement is as large as the detail of the force, which is therefore blurred. Measure the positions more precisely.".into()
        })
    }

    fn only_ratio(&self) -> Option<String> {
        self.found.per_nu.then(|| {
            "The frames show no change from which to tell ν, so only φ/ν is known. Give --nu for φ itself.".into()
        })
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

/// A χ² as a standard normal deviate, after Wilson and Hilferty.
pub(super) fn deviations(chi: f64, freedom: f64) -> f64 {
    let variance = 2.0 / (9.0 * freedom);
    ((chi / freedom).cbrt() - 1.0 + variance) / variance.sqrt()
}
