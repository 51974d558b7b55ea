//! What tracks show at order 1, beyond the force: whether the motion is stepped, and how large the error of measurement is.
//!
//! Each is read off what least squares on all forces leaves over, so it hardly depends on the fit.

use std::collections::BTreeMap;

use faer::{Col, Mat};

use super::linalg::{congruent, unexplained};
use super::nu::MAX_FEEDBACK;
use super::solution::Solution;
use super::system::{Equations, System};
use crate::sketch::TURNS;
use crate::{Estimate, Result, Stepping};

/// Standard deviations that count as beyond chance.
pub(super) const SURE: f64 = 4.0;
/// One rule fits clearly better if it leaves less than this share of what the other does.
const CLEARLY: f64 = 0.4;
/// Stiff continuous motion leaves at least about this share of the δ that gentle motion does.
const FLOWING: f64 = 0.85;
/// A force that was left out does not average away. This is how much of its square any one test function may take up.
pub(super) const RESEMBLING: f64 = 0.01;
/// The share by which D of an average over the neighbours may be off.
const AVERAGED: f64 = 0.2;
/// The noise in a fit lends δ up to about this many variances of ε.
const OVERFITTED: f64 = 12.0;
/// An error of measurement below this share of the variance of the motion cannot be told from that of the time rule.
pub(super) const FAINT: f64 = 1e-3;

/// A step less the drift at its start is ε, and δ is dt times the change of the drift over the step.
pub(super) struct Overdamped {
    /// As in a close look.
    counts: [f64; 3],
    doubt: f64,
    /// The rows that least squares leaves free, and all rows of the fit over those looked at.
    free: f64,
    scale: f64,
    /// The variance that D has from being seen at the frames alone.
    sampling: f64,
    /// Between ε, the step before, δ, and δ without the two end splines.
    left: Mat<f64>,
    /// Between the step and the one before, when the mean of the forces at both ends is taken out instead.
    middle: Mat<f64>,
    /// The product of the step before with this one, with dt times the fitted drift, and with the change of that with ν.
    undoing: [f64; 3],
    /// The variance of ε over dt.
    pub variance: f64,
    /// dt times the mean rate of relaxation, which is the part of δ that follows ε alike for all particles.
    rate: f64,
    /// Σδ², and the same for dt times the drift, and for its part that is between pairs.
    change: f64,
    drift: f64,
    between: f64,
}

impl Overdamped {
    /// `None` if there are too few steps to tell anything.
    pub fn new(system: &System, solution: &Solution) -> Result<Option<Self>> {
        let c = &solution.pair.mean;
        let Some(close) = system.steps.close.as_deref() else { return Ok(None) };
        let (terms, size) = (&system.common.terms, close.moments.ncols());
        let (forces, step) = (terms.field_columns().end, terms.len() + TURNS.len());
        let mut inner = c.clone();
        terms
            .curves()
            .for_each(|(first, splines)| [first, first + splines.len() - 1].into_iter().for_each(|k| inner[k] = 0.0));
        let variables = |lean: f64| {
            let mut map = Mat::zeros(size, forces + 4);
            for k in 0..forces {
                (map[(k, k)], map[(step + 1 + k, k)]) = (1.0, lean);
                (map[(step + 1 + k, forces + 2)], map[(step + 1 + k, forces + 3)]) = (c[k], inner[k]);
            }
            (map[(step, forces)], map[(size - 1, forces + 1)]) = (1.0, 1.0);
            congruent(close.moments.as_ref(), map.as_ref())
        };
        let (at_start, between) = (variables(-0.5), variables(0.0));
        let ((left, used), (middle, _)) =
            (unexplained(at_start.as_ref(), forces)?, unexplained(between.as_ref(), forces)?);
        let rows = close.counts[0];
        let squared =
            |size: usize| c.subrows(0, size).transpose() * between.submatrix(0, 0, size, size) * c.subrows(0, size);
        let with_before = |c: &Col<f64>| between.row(forces + 1).subcols(0, forces) * c.subrows(0, forces);
        let tests: Col<f64> = system.common.rows.iter().map(|&column| inner[column]).collect();
        let (free, scale) = (rows - used as f64, system.coordinates / system.dt / rows);
        Ok((free > rows / 2.0).then(|| Self {
            counts: close.counts,
            doubt: close.doubt,
            free,
            scale,
            sampling: 4.0 * tests.transpose() * system.between_frames(solution.nu, true) * &tests / scale,
            undoing: [between[(forces, forces + 1)], with_before(c), with_before(&solution.pair.by_nu)],
            variance: left[(0, 0)].max(0.0) / free,
            rate: close.laplacian.transpose() * &inner / rows * (free / rows),
            change: at_start[(forces + 2, forces + 2)],
            drift: squared(forces),
            between: squared(terms.between_columns().end),
            left,
            middle,
        }))
    }

    /// The product of two of ε (0) and the δs (2, 3), when each δ has lost the part that follows ε.
    fn product(&self, a: usize, b: usize) -> f64 {
        let [from_a, from_b] = [a, b].map(|k| if k == 0 { 0.0 } else { self.rate });
        self.left[(a, b)] - from_a * self.left[(0, b)] - from_b * self.left[(a, 0)]
            + from_a * from_b * self.left[(0, 0)]
    }

    /// The variance of the error in a position. It makes each step undo a part of the one before.
    pub fn blur(&self) -> Option<Estimate> {
        let [_, lagged, per_time] = self.counts;
        // Under the wrong rule the drift would leave a correlation, but never one that is too negative under both.
        let undone = -self.left[(0, 1)].max(self.middle[(0, 1)]);
        let share = self.undone_share(undone);
        // The drift takes back a little of the error itself.
        let scale = (per_time * (1.0 - 2.0 * (1.0 - share) * self.rate).clamp(0.5, 1.0)).recip();
        let value = (scale * undone).min(self.variance / 2.0 * lagged / per_time);
        self.is_beyond_doubt(undone)
            .then(|| Estimate { value, sd: (scale * self.chance()).hypot(value * self.rate / 3.0) })
    }

    /// The share of a step's variance that is undone.
    fn undone_share(&self, undone: f64) -> f64 {
        (undone / (self.counts[1] * self.variance)).min(0.5)
    }

    /// The standard deviation of the product of successive steps.
    fn chance(&self) -> f64 {
        (self.left[(1, 1)] * self.variance).sqrt()
    }

    /// Whether nothing but an error of measurement could undo so much.
    fn is_beyond_doubt(&self, undone: f64) -> bool {
        let [rows, lagged, _] = self.counts;
        let share = self.undone_share(undone);
        // Continuous motion undoes steps too, where some directions are much stiffer than others.
        let stiff = self.product(2, 2) / 2.0 * (1.0 - 2.0 * share).powi(2) * lagged / rows;
        lagged > 0.0 && undone > SURE * self.chance() + stiff + FAINT * self.drift / 2.0
    }

    /// A better estimate where the steps are mostly noise, so that least squares takes some of that error for a force.
    /// The fitted drift does not. It rests on an `assumed` error, and if ν was estimated, changes with that.
    /// `None` if there is no error after all, as when missed particles hide some of the drift from least squares.
    pub fn sharper_blur(&self, assumed: Estimate, solution: &Solution) -> Option<Estimate> {
        if self.left[(0, 0)] < self.between {
            return Some(assumed);
        }
        let (gain, [_, lagged, per_time]) = (1.0 + self.weakening(assumed.value), self.counts);
        let [step, drift, by_nu] = self.undoing.map(|sum| sum / (per_time * (1.0 - gain * self.rate / 2.0).max(0.5)));
        let follows = solution
            .estimate
            .filter(|_| solution.estimated)
            .map_or(0.0, |nu| (1.0 - nu.feedback.min(MAX_FEEDBACK)).recip());
        let feedback = (gain * by_nu * follows * per_time / lagged).clamp(0.0, 0.7);
        let shift = (-step - gain * drift - assumed.value) / (1.0 - feedback);
        let value = (assumed.value + shift).min(self.variance / 2.0 * lagged / per_time);
        self.is_beyond_doubt(value * per_time).then_some(Estimate { value, ..assumed })
    }

    /// See [`System::lasting`]. It is zero unless much of the motion is left over, and carries on from step to step.
    pub fn lasting(&self) -> f64 {
        let correlation = self.left[(0, 1)] / (self.left[(0, 0)] * self.left[(1, 1)]).sqrt();
        let much = self.left[(0, 0)].min(self.middle[(0, 0)]) > 0.1 * self.between;
        if much && correlation > 0.25 + SURE / self.counts[1].sqrt() {
            RESEMBLING * correlation * self.left[(0, 0)] * self.scale
        } else {
            0.0
        }
    }

    /// For a regression of the steps on the mean of the drift at their two ends: the share by which the trapezoid rule
    /// weakens the force, and a bound on what the noise that they share does. `None` if the steps are mostly noise.
    pub fn errors_of_regression(&self) -> Option<[f64; 2]> {
        let noise = self.middle[(0, 0)] / self.between;
        (noise < 1.0).then(|| [self.change / self.between / 12.0, self.rate.abs() * noise / 4.0])
    }

    /// The equations of that regression.
    pub fn regression(&self, system: &System) -> System {
        let (rows, size) = (&system.common.rows, system.common.terms.len());
        let close = system.steps.close.as_deref().expect("it was looked at");
        let total = Equations {
            gram: Mat::from_fn(rows.len(), size, |row, k| close.moments[(rows[row], k)]),
            laplacian: rows.iter().map(|&k| close.laplacian[k]).collect(),
            change: rows.iter().map(|&k| close.moments[(k, size + TURNS.len())]).collect(),
            samples: system.total.samples,
        };
        let variation = Mat::from_fn(rows.len(), rows.len(), |row, k| total.gram[(row, rows[k])]);
        // What is left over, beyond noise, is that rule's error. It is much like a pair force.
        let correlation = (self.middle[(0, 1)] / (self.middle[(0, 0)] * self.middle[(1, 1)]).sqrt()).abs();
        let lasting = (0.1 * correlation + self.free.recip()) * self.middle[(0, 0)].max(1e-7 * self.drift);
        System { total, variation, blocks: BTreeMap::new(), regressed: true, lasting, ..system.clone() }
    }

    /// That error's share of the variance of a step, at each of its two ends.
    fn share(&self, blur: f64) -> f64 {
        if blur > 0.0 { blur * self.counts[2] / (self.counts[1] * self.variance) } else { 0.0 }
    }

    /// The share by which that error weakens the force, since each is taken at a place slightly off.
    pub fn weakening(&self, blur: f64) -> f64 {
        (self.share(blur) * self.change / self.between.max(f64::MIN_POSITIVE)).min(1.0)
    }

    /// Where the steps are mostly noise, the force is read off the width of the clusters, which that error widens.
    /// This is about half the share by which it does.
    pub fn widening(&self, blur: f64) -> f64 {
        let share = self.share(blur);
        if self.left[(0, 0)] > self.between {
            (self.rate.abs() * share / (1.0 - 2.0 * share).max(1e-3)).min(0.5)
        } else {
            0.0
        }
    }

    /// Whether the drift changes enough within a step for the two rules to differ.
    pub fn matters(&self) -> bool {
        self.change * self.scale > self.variance
    }

    /// In a stepped model the noise comes last, and ε knows nothing of δ beyond what D says. In continuous motion ε has
    /// between half and all of δ. `exact` says that D is known, and is not that of an average.
    pub fn stepping(&self, blur: f64, exact: bool) -> Stepping {
        let continuous = self.middle[(0, 0)] / self.free;
        let size = self.product(2, 3) - OVERFITTED * self.variance;
        // An error of measurement counts as far as δ comes from noise.
        let share = self.share(blur) * (self.left[(0, 0)] * self.rate / size).abs().min(1.0);
        let doubt = if exact {
            self.doubt / self.counts[0] * (self.product(3, 3) / self.left[(0, 0)]).sqrt()
        } else {
            AVERAGED * self.rate.abs()
        };
        let sd =
            (2.0 * self.variance * self.product(3, 3) + self.sampling).sqrt().hypot(doubt * self.left[(0, 0)]) / size;
        // An error of measurement adds its share, more or less.
        let [part, sd] = [-self.product(0, 3) / size - share, sd + sd.signum() * share / 2.0]
            .map(|value| value / (1.0 - 2.0 * share));
        // Continuous motion leaves half of the δ that the drift makes, and all of that which the noise makes.
        let flowing = 1.0 - self.drift / (self.left[(0, 0)] + self.drift) / 2.0;
        match () {
            _ if self.variance < CLEARLY * continuous => Stepping::Discrete,
            _ if continuous < CLEARLY * self.variance => Stepping::Continuous,
            // Steps that carry on from one to the next are smooth motion of some other kind.
            _ if self.lasting() > 0.0 => Stepping::Continuous,
            _ if sd > 0.0 && part < 0.25 && part + 3.0 * sd < 0.5 => Stepping::Discrete,
            // Agents that move one after another leave less, and their force lies between those of the two rules.
            _ if sd > 0.0 && part + sd < FLOWING * flowing => Stepping::Either,
            _ if sd > 0.0 && part > 0.25 && part > 3.0 * sd + OVERFITTED * self.variance / size => Stepping::Continuous,
            _ => Stepping::Either,
        }
    }
}

/// Whether a particle is one of its own neighbours, by which way leaves less noise, and whether that is beyond chance.
/// Also gives the variance of that noise. The system holds the plain sums of a stepped model.
pub(super) fn counts_self(system: &System) -> Result<(bool, bool, f64)> {
    let first = system.common.terms.move_columns().start;
    let ((left, _), whole) = (unexplained(system.square.as_ref(), first)?, system.square.submatrix(first, first, 2, 2));
    let rows = [0, 1].map(|k| system.moves[k] / system.dt);
    let [without, with] = [left[(0, 0)] / rows[0], (left[(0, 0)] + 2.0 * left[(0, 1)] + left[(1, 1)]) / rows[1]]
        .map(|left| left.max(1e-200));
    let spread = (whole[(1, 1)] / whole[(0, 0)] - (whole[(0, 1)] / whole[(0, 0)]).powi(2)).max(1e-6);
    Ok((with < without, (without / with).ln().abs() > SURE * (8.0 * spread / rows[0]).sqrt(), without.min(with)))
}
