//! What tracks show at order 1, beyond the force: whether the motion is stepped, and how large the localisation error
//! is.
//!
//! Each is read off what least squares on all forces leaves over, so it hardly depends on the fit. A step less the
//! drift at its start is ε, and δ is dt times the change of the drift over the step.

use std::sync::Arc;

use faer::{Col, Mat};
use rayon::prelude::*;

use super::thresholds::{FAINT, LIKELY, RESEMBLING, ROUNDING, SURE};
use crate::base::Tiles;
use crate::base::linalg::{Regressors, side_by_side, submatrix};
use crate::equations::Sums;
use crate::rules::Problem;
use crate::sketch::{MomentCounts, StepLayout};
use crate::solve::{MAX_FEEDBACK, Posterior, Solution};
use crate::terms::Move;
use crate::{Estimate, Result, Stepping};

// The thresholds of the stepping are tuned, unless they say otherwise: see `tests/fit/stepped.rs`.

/// One rule fits clearly better if it leaves less than this share of what the other does.
const CLEARLY: f64 = 0.4;
/// Stiff continuous motion leaves at least about this share of the δ that gentle motion does.
const FLOWING: f64 = 0.85;
/// The least share of δ that ε has in continuous motion. It has none in a stepped model. Derived.
const HALF: f64 = 0.5;
/// The share by which D of an average over the neighbours may be off.
const AVERAGED: f64 = 0.2;
/// The noise in a fit lends δ up to about this many variances of ε.
const OVERFITTED: f64 = 12.0;
/// The motion persists if this share of the pair force is left over, with this correlation from step to step. Tuned:
/// see `tests/fit/verdicts.rs`.
const UNEXPLAINED: f64 = 0.1;
const CORRELATED: f64 = 0.25;
/// Of what the midpoint rule leaves over and carries on, this share resembles a pair force. Tuned: see
/// `tests/fit/exact.rs`.
const LIKE_PAIRS: f64 = 0.1;

// Those of the localisation error are tuned: see `tests/fit/tracks.rs`.

/// The drift is taken to hide at most this share of the error, and to be known to this share of what it hides.
const MOST_HIDDEN: f64 = 0.5;
const HIDDEN_DOUBT: f64 = 1.0 / 3.0;
/// At most this share of a change in the error comes back through ν, and the clusters widen by at most this share.
const MOST_FEEDBACK: f64 = 0.7;
const MOST_WIDENING: f64 = 0.5;

/// The variables that are regressed: the step, the one before, δ, and δ without the two end splines.
const STEP: usize = 0;
const BEFORE: usize = 1;
const CHANGE: usize = 2;
const INNER: usize = 3;

/// Least squares on the forces of each group: at the start of each step, and on their mean at its two ends.
pub(super) struct StepRegressions(Vec<[Regressors; 2]>);

/// How far the forces of each lie from that mean, in changes over the step.
const LEANS: [f64; 2] = [-0.5, 0.0];

/// Sums over all steps that have moments.
#[derive(Clone)]
struct Products {
    /// What the forces at the start leave of the variables, and what their mean does.
    left: Mat<f64>,
    middle: Mat<f64>,
    /// The product of the step before with this one, with dt times the fitted drift, and with the change of that with
    /// ν.
    undoing: Col<f64>,
    /// Σδ², and the same for dt times the drift, and for its part that is between pairs.
    change: f64,
    drift: f64,
    between: f64,
    /// dt·D of the fitted force, and the variance that D has from being seen at the frames alone.
    curvature: f64,
    sampling: f64,
}

pub(super) struct Steps {
    sums: Products,
    counts: MomentCounts,
    /// The rows that least squares leaves free, and all rows of the fit over those looked at.
    free: f64,
    scale: f64,
    /// The variance of ε over dt.
    pub variance: f64,
    /// dt times the mean rate of relaxation, which is the part of δ that follows ε alike for all particles.
    rate: f64,
}

/// What the midpoint rule gets wrong.
pub(super) struct MidpointErrors {
    /// The share by which the trapezoid rule weakens the force, and a bound on what the noise does that the force
    /// shares with the step.
    pub weakening: f64,
    pub shared_noise: f64,
    /// See [`Ito`](crate::rules::Ito).
    pub persistent: f64,
}

/// The products of the forces with this lean and of some more variables, given as columns over z.
fn moments(products: &Mat<f64>, z: StepLayout, lean: f64, more: Mat<f64>) -> Mat<f64> {
    let combined = |columns: faer::MatRef<'_, f64>| {
        let forces = columns.get(.., z.forces()) + lean * columns.subcols(z.change(0), z.forces().end);
        side_by_side(columns.nrows(), &[forces.as_ref(), (columns * &more).as_ref()])
    };
    combined(combined(products.as_ref()).transpose())
}

impl StepRegressions {
    /// `None` if no step has its moments.
    pub fn new(groups: &[Arc<Sums>]) -> Result<Option<Self>> {
        let of_group = |sums: &Arc<Sums>| {
            let Some((products, _)) = &sums.moments else { return Ok(None) };
            let z = StepLayout::of(&sums.unknowns.layout);
            let [start, middle] =
                LEANS.map(|lean| Regressors::new(moments(products, z, lean, Mat::zeros(z.width(), 0)).as_ref()));
            Ok(Some([start?, middle?]))
        };
        let all: Vec<Option<[Regressors; 2]>> = groups.par_iter().map(of_group).collect::<Result<_>>()?;
        Ok(all.into_iter().collect::<Option<_>>().map(Self))
    }

    /// With δ from this solution. `None` if there are too few steps to tell anything.
    pub fn under(&self, problem: &Problem, solution: &Solution) -> Option<Steps> {
        let (overall, counts) = (problem.overall(), problem.overall().moments?);
        let each = self.0.iter().zip(&problem.groups).zip(&solution.groups);
        let each = each.map(|((regressors, own), posterior)| {
            let own_sums = Products::new(regressors, &own.sums, posterior, own.nu_ratio * solution.nu)?;
            // D acts on the noise, so a livelier species counts for more.
            Some(Products { curvature: own.nu_ratio * own_sums.curvature, ..own_sums })
        });
        let sums = each.collect::<Option<Vec<_>>>()?.into_iter().reduce(Products::plus)?;
        let free = counts.rows - self.0.iter().map(|[start, _]| start.rank()).sum::<usize>() as f64;
        let (variance, rate) =
            (sums.left[(STEP, STEP)].max(0.0) / free, sums.curvature / counts.rows * (free / counts.rows));
        let scale = overall.coordinates / overall.dt / counts.rows;
        (free > counts.rows / 2.0).then_some(Steps { sums, counts, free, scale, variance, rate })
    }
}

impl Products {
    fn new([at_start, between]: &[Regressors; 2], sums: &Sums, posterior: &Posterior, nu: f64) -> Option<Self> {
        let ((products, laplacian), unknowns) = (sums.moments.as_ref()?, &sums.unknowns);
        let (z, forces) = (StepLayout::of(&unknowns.layout), unknowns.layout.forces().end);
        let (c, mut inner) = (posterior.mean.subrows(0, forces), posterior.mean.subrows(0, forces).to_owned());
        for span in unknowns.layout.spans().iter().filter(|span| unknowns.term(span).splines().is_some()) {
            (inner[span.columns.start], inner[span.columns.end - 1]) = (0.0, 0.0);
        }
        let mut variables = Mat::zeros(z.width(), 4);
        (variables[(z.step(), STEP)], variables[(z.before(), BEFORE)]) = (1.0, 1.0);
        variables.col_mut(CHANGE).subrows_mut(z.change(0), forces).copy_from(c);
        variables.col_mut(INNER).subrows_mut(z.change(0), forces).copy_from(&inner);
        let [start, middle] = LEANS.map(|lean| moments(products, z, lean, variables.clone()));
        let squared =
            |size: usize| c.subrows(0, size).transpose() * middle.submatrix(0, 0, size, size) * c.subrows(0, size);
        let with_before = |c: &Col<f64>| middle.row(forces + BEFORE).subcols(0, forces) * c.subrows(0, forces);
        let tests: Col<f64> = unknowns.rows.iter().map(|&column| inner[column]).collect();
        let between_frames: Tiles = sums.sampled(|noise| noise.covariance(nu, true));
        Some(Self {
            left: at_start.unexplained(start.as_ref()),
            middle: between.unexplained(middle.as_ref()),
            undoing: Col::from_iter([
                middle[(forces + STEP, forces + BEFORE)],
                with_before(&posterior.mean),
                with_before(&posterior.by_nu),
            ]),
            change: start[(forces + CHANGE, forces + CHANGE)],
            drift: squared(forces),
            between: squared(unknowns.layout.pairs().end),
            curvature: laplacian.transpose() * &inner,
            sampling: 4.0 * tests.transpose() * between_frames.apply(tests.as_ref()),
        })
    }

    fn plus(self, other: Self) -> Self {
        Self {
            left: self.left + other.left,
            middle: self.middle + other.middle,
            undoing: self.undoing + other.undoing,
            change: self.change + other.change,
            drift: self.drift + other.drift,
            between: self.between + other.between,
            curvature: self.curvature + other.curvature,
            sampling: self.sampling + other.sampling,
        }
    }
}

/// Between a step and the one before.
fn correlation(left: &Mat<f64>) -> f64 {
    left[(STEP, BEFORE)] / (left[(STEP, STEP)] * left[(BEFORE, BEFORE)]).sqrt()
}

impl Steps {
    /// Σε².
    fn squares(&self) -> f64 {
        self.sums.left[(STEP, STEP)]
    }

    /// The product of two of ε and the δs, when each δ has lost the part that follows ε.
    fn product(&self, a: usize, b: usize) -> f64 {
        let ([from_a, from_b], left) = ([a, b].map(|k| if k == STEP { 0.0 } else { self.rate }), &self.sums.left);
        left[(a, b)] - from_a * left[(STEP, b)] - from_b * left[(a, STEP)] + from_a * from_b * self.squares()
    }

    /// The variance of the error in a position. It makes each step undo a part of the one before.
    pub fn localisation(&self) -> Option<Estimate> {
        // Under the wrong rule the drift would leave a correlation, but never one that is too negative under both.
        let undone = -self.sums.left[(STEP, BEFORE)].max(self.sums.middle[(STEP, BEFORE)]);
        // The drift takes back a little of the error itself.
        let hidden = (2.0 * (1.0 - self.undone_share(undone)) * self.rate).clamp(0.0, MOST_HIDDEN);
        let scale = (self.counts.lagged_per_time * (1.0 - hidden)).recip();
        let value = (scale * undone).min(self.largest_localisation());
        self.is_beyond_doubt(undone)
            .then(|| Estimate { value, sd: (scale * self.chance()).hypot(value * self.rate * HIDDEN_DOUBT) })
    }

    /// That which would leave no noise to the motion.
    fn largest_localisation(&self) -> f64 {
        self.variance / 2.0 * self.counts.lagged / self.counts.lagged_per_time
    }

    /// The share of a step's variance that is undone, which is at most half.
    fn undone_share(&self, undone: f64) -> f64 {
        (undone / (self.counts.lagged * self.variance)).min(0.5)
    }

    /// The standard deviation of the product of successive steps.
    fn chance(&self) -> f64 {
        (self.sums.left[(BEFORE, BEFORE)] * self.variance).sqrt()
    }

    /// Whether nothing but a localisation error could undo so much.
    fn is_beyond_doubt(&self, undone: f64) -> bool {
        let (MomentCounts { rows, lagged, .. }, share) = (self.counts, self.undone_share(undone));
        // Continuous motion undoes steps too, where some directions are much stiffer than others.
        let stiff = self.product(CHANGE, CHANGE) / 2.0 * (1.0 - 2.0 * share).powi(2) * lagged / rows;
        lagged > 0.0 && undone > SURE * self.chance() + stiff + FAINT * self.sums.drift / 2.0
    }

    /// A better estimate where the steps are mostly noise, so that least squares takes some of that error for a force.
    /// The fitted drift does not. It rests on an `assumed` error, and if ν was estimated, changes with that.
    /// `None` if there is no error after all, as when missed particles hide some of the drift from least squares.
    pub fn sharper_localisation(&self, assumed: Estimate, solution: &Solution) -> Option<Estimate> {
        if self.squares() < self.sums.between {
            return Some(assumed);
        }
        let (gain, per_time) = (1.0 + self.weakening(assumed.value), self.counts.lagged_per_time);
        let shown = 1.0 - (gain * self.rate / 2.0).min(MOST_HIDDEN);
        let [step, drift, by_nu] = [0, 1, 2].map(|k| self.sums.undoing[k] / (per_time * shown));
        let estimate = solution.estimate.filter(|_| solution.estimated);
        let follows = estimate.map_or(0.0, |nu| (1.0 - nu.feedback.min(MAX_FEEDBACK)).recip());
        let feedback = (gain * by_nu * follows * per_time / self.counts.lagged).clamp(0.0, MOST_FEEDBACK);
        let shift = (-step - gain * drift - assumed.value) / (1.0 - feedback);
        let value = (assumed.value + shift).min(self.largest_localisation());
        self.is_beyond_doubt(value * per_time).then_some(Estimate { value, ..assumed })
    }

    /// See [`Ito`](crate::rules::Ito). It is zero unless much of the motion is left over, and carries on from step to
    /// step.
    pub fn persistent(&self) -> f64 {
        let correlation = correlation(&self.sums.left);
        let much = self.squares().min(self.sums.middle[(STEP, STEP)]) > UNEXPLAINED * self.sums.between;
        let carries_on = correlation > CORRELATED + SURE / self.counts.lagged.sqrt();
        if much && carries_on { RESEMBLING * correlation * self.squares() * self.scale } else { 0.0 }
    }

    /// `None` if the steps are mostly noise.
    pub fn errors_of_midpoint(&self) -> Option<MidpointErrors> {
        let Products { ref middle, change, drift, between, .. } = self.sums;
        let noise = middle[(STEP, STEP)] / between;
        (noise < 1.0).then(|| MidpointErrors {
            weakening: change / between / 12.0,
            shared_noise: self.rate.abs() * noise / 4.0,
            persistent: (LIKE_PAIRS * correlation(middle).abs() + self.free.recip())
                * middle[(STEP, STEP)].max(ROUNDING * drift),
        })
    }

    /// A localisation error's share of the variance of a step, at each of its two ends.
    fn share(&self, localisation: f64) -> f64 {
        if localisation > 0.0 { localisation / (2.0 * self.largest_localisation()) } else { 0.0 }
    }

    /// The share by which that error weakens the force, since each is taken at a place slightly off.
    pub fn weakening(&self, localisation: f64) -> f64 {
        (self.share(localisation) * self.sums.change / self.sums.between.max(f64::MIN_POSITIVE)).min(1.0)
    }

    /// Where the steps are mostly noise, the force is read off the width of the clusters, which that error widens.
    /// This is about half the share by which it does.
    pub fn widening(&self, localisation: f64) -> f64 {
        let share = self.share(localisation);
        let widening = (self.rate.abs() * share / (1.0 - 2.0 * share).max(FAINT)).min(MOST_WIDENING);
        if self.squares() > self.sums.between { widening } else { 0.0 }
    }

    /// Whether the drift changes enough within a step for the two rules to differ.
    pub fn stepping_matters(&self) -> bool {
        self.sums.change * self.scale > self.variance
    }

    /// In a stepped model the noise comes last, and ε knows nothing of δ beyond what D says. In continuous motion ε has
    /// between half and all of δ. `exact` says that D is known, and is not that of an average.
    pub fn stepping(&self, localisation: f64, exact: bool) -> Stepping {
        let (continuous, drift) = (self.sums.middle[(STEP, STEP)] / self.free, self.sums.drift);
        let size = self.product(CHANGE, INNER) - OVERFITTED * self.variance;
        // A localisation error counts as far as δ comes from noise.
        let share = self.share(localisation) * (self.squares() * self.rate / size).abs().min(1.0);
        let doubt = match exact {
            true => self.counts.doubt / self.counts.rows * (self.product(INNER, INNER) / self.squares()).sqrt(),
            false => AVERAGED * self.rate.abs(),
        };
        let chance = 2.0 * self.variance * self.product(INNER, INNER) + self.sums.sampling / self.scale;
        let sd = chance.sqrt().hypot(doubt * self.squares()) / size;
        // It adds its share, more or less.
        let [part, sd] = [-self.product(STEP, INNER) / size - share, sd + sd.signum() * share / 2.0]
            .map(|value| value / (1.0 - 2.0 * share));
        // Continuous motion leaves half of the δ that the drift makes, and all of that which the noise makes.
        let flowing = 1.0 - HALF * drift / (self.squares() + drift);
        match () {
            _ if self.variance < CLEARLY * continuous => Stepping::Discrete,
            _ if continuous < CLEARLY * self.variance => Stepping::Continuous,
            // Steps that carry on from one to the next are smooth motion of some other kind.
            _ if self.persistent() > 0.0 => Stepping::Continuous,
            _ if sd > 0.0 && part < HALF / 2.0 && part + LIKELY * sd < HALF => Stepping::Discrete,
            // Agents that move one after another leave less, and their force lies between those of the two rules.
            _ if sd > 0.0 && part + sd < FLOWING * flowing => Stepping::Either,
            _ if sd > 0.0 && part > HALF / 2.0 && part > LIKELY * sd + OVERFITTED * self.variance / size => {
                Stepping::Continuous
            }
            _ => Stepping::Either,
        }
    }
}

/// The products of some moves over all groups: what the forces and the `given` moves leave of them, and all of them.
pub(super) fn products_of_moves(groups: &[Arc<Sums>], given: &[Move], moves: &[Move]) -> Result<[Mat<f64>; 2]> {
    let of_group = |sums: &Arc<Sums>| {
        let layout = &sums.unknowns.layout;
        let forces = layout.forces().filter(|&column| Some(column) != layout.of(Move::Velocity));
        let columns: Vec<usize> = forces.chain(given.iter().chain(moves).filter_map(|&own| layout.of(own))).collect();
        let (products, first) = (submatrix(Mat::as_ref(&sums.square), &columns), columns.len() - moves.len());
        let regressors = Regressors::new(products.submatrix(0, 0, first, first))?;
        Ok([regressors.unexplained(products.as_ref()), products.get(first.., first..).to_owned()])
    };
    let each: Vec<[Mat<f64>; 2]> = groups.par_iter().map(of_group).collect::<Result<_>>()?;
    Ok([0, 1].map(|k| each.iter().fold(Mat::zeros(moves.len(), moves.len()), |sum, own| sum + &own[k])))
}

/// Whether a particle is one of its own neighbours, by which way leaves less noise, and whether that is beyond chance.
/// Also gives the variance of that noise. The sums are those at the start of each step.
pub(super) fn counts_self(groups: &[Arc<Sums>]) -> Result<(bool, bool, f64)> {
    let moves = [Move::Step, Move::StepPerNeighbour];
    let [left, whole] = products_of_moves(groups, &[], &moves)?;
    let rows = moves.map(|own| groups.iter().map(|sums| sums.moving(own) / sums.overall.dt).sum::<f64>());
    let [without, with] = [left[(0, 0)] / rows[0], left.sum() / rows[1]].map(|left| left.max(crate::equations::TINY));
    let spread =
        (whole[(1, 1)] / whole[(0, 0)] - (whole[(0, 1)] / whole[(0, 0)]).powi(2)).max(crate::base::linalg::SINGLE);
    Ok((with < without, (without / with).ln().abs() > SURE * (8.0 * spread / rows[0]).sqrt(), without.min(with)))
}
