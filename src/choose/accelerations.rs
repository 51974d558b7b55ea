//! What tracks show at order 2, beyond the force: the time rule, the localisation error, and whether there is inertia.
//!
//! What is left of the second differences of position has a known correlation from one frame to the next: none in a
//! stepped model, 1/4 in continuous motion, and −2/3 from localisation errors, which alone reach two frames.

use std::sync::Arc;

use faer::{Col, Mat};

use super::steps::products_of_moves;
use super::thresholds::{FAINT, LIKELY, RESEMBLING, ROUNDING, SURE};
use crate::equations::Sums;
use crate::terms::{Move, Tracking};
use crate::{Estimate, Result, Stepping};

/// A step that is made with the velocity at one of its ends slips by half, and continuous motion not at all. Derived.
const SLIPPING: f64 = 0.25;
/// The weights of the lags 0, 1 and 2 that give the localisation error of a stepped model and of continuous motion.
/// Derived: they cancel the noise of the motion, and whatever is the same at all lags, as friction is.
const STEPPED_LAGS: [f64; 3] = [0.0, -0.2, 0.2];
const CONTINUOUS_LAGS: [f64; 3] = [0.04, -0.16, 0.12];

// All that follow are tuned: see `tests/fit/inertia.rs`.

/// Where noise is all that is left, the continuous rule leaves 1.3 to 1.7 times as much as the stepped one. Beyond
/// these ratios, the data have chosen.
const STEPPED_RATIO: f64 = 2.5;
const CONTINUOUS_RATIO: f64 = 0.8;
/// Correlations between frames: one that counts as none, the error with which that must be known, and one that shows
/// continuous motion.
const WHITE: f64 = 0.01;
const SHARP: f64 = 0.04;
const SMOOTH: f64 = 0.05;
/// A localisation error counts from this share of what is left over.
const VISIBLE: f64 = 0.005;
/// A step forgets if it has less than this correlation with the one after next. At least this share of the localisation
/// error is taken for motion in that.
const REMEMBERED: f64 = 0.2;
const MOVING: f64 = 0.1;
/// The acceleration persists if it has this correlation over two frames, and that is this share of all of it.
const CORRELATED: f64 = 0.1;
const UNEXPLAINED: f64 = 0.05;

pub(super) struct Accelerations {
    /// Between the acceleration of a step and those one and two frames earlier, with the forces and a velocity taken
    /// out: that of the step before, and that of continuous motion. With stored velocities the slip takes the middle
    /// place.
    left: [Mat<f64>; 2],
    /// What the continuous rule leaves, and the whole acceleration.
    continuous: f64,
    whole: f64,
    /// With stored velocities, the share of the acceleration by which a step slips against their mean.
    slip: Option<f64>,
    /// The product of a step with the one two before, with which it shares no position, and the square of a step.
    memory: f64,
    step_squares: f64,
    rows: f64,
    dt: f64,
}

impl Accelerations {
    pub fn new(groups: &[Arc<Sums>]) -> Result<Self> {
        let (dt, stored) = (groups[0].overall.dt, groups[0].unknowns.basis.tracking == Tracking::Velocities);
        let lags = match stored {
            true => [Move::StepAcceleration, Move::Slip, Move::EarlierAcceleration],
            false => [Move::StepAcceleration, Move::EarlierAcceleration, Move::EarliestAcceleration],
        };
        let [stepped, all] = products_of_moves(groups, &[Move::LastStep], &lags)?;
        let [continuous, _] =
            products_of_moves(groups, &[Move::Velocity], &[&lags[..], &[Move::Acceleration]].concat())?;
        let moves = [Move::LastStep, lags[0], lags[1]];
        let product = |k: usize, l: usize| {
            let own = |sums: &Arc<Sums>| {
                Some(sums.square[(sums.unknowns.layout.of(moves[k])?, sums.unknowns.layout.of(moves[l])?)])
            };
            groups.iter().filter_map(own).sum::<f64>()
        };
        let ([next, earlier], steps) =
            ([[1.0, dt, 0.0], [1.0, 0.0, -dt]].map(Col::from_iter), Mat::from_fn(3, 3, product));
        Ok(Self {
            left: [stepped, continuous.submatrix(0, 0, 3, 3).to_owned()],
            continuous: continuous[(3, 3)],
            whole: all[(0, 0)],
            slip: stored.then(|| all[(0, 1)] / all[(0, 0)]),
            memory: next.transpose() * &steps * earlier,
            step_squares: next.transpose() * &steps * &next,
            rows: groups.iter().map(|sums| sums.moving(Move::Velocity)).sum::<f64>() / dt,
            dt,
        })
    }

    /// The sum of products at each lag with these weights, and its standard deviation.
    fn lagged(&self, left: &Mat<f64>, weights: [f64; 3]) -> (f64, f64) {
        let (weights, own) = (Col::from_iter(weights), left[(0, 0)].max(ROUNDING * self.whole));
        (left.row(0) * &weights, (2.0 * own * (weights.transpose() * left * &weights) / self.rows).sqrt())
    }

    pub fn stepping(&self) -> Stepping {
        let (stepped, lags) = (self.left[0][(0, 0)], [[0.0, 1.0, 0.0], [0.0, 0.0, 1.0]]);
        let lags = lags.map(|weights| self.lagged(&self.left[0], weights));
        let (white, (next, sd)) = (lags.iter().all(|(sum, sd)| sum.abs() < LIKELY * sd + WHITE * stepped), lags[0]);
        match self.slip {
            Some(slip) if slip.abs() > SLIPPING => Stepping::Discrete,
            Some(_) => Stepping::Continuous,
            _ if self.continuous > STEPPED_RATIO * stepped => Stepping::Discrete,
            _ if self.continuous < CONTINUOUS_RATIO * stepped || next > (SURE * sd).max(SMOOTH * stepped) => {
                Stepping::Continuous
            }
            _ if white && sd < SHARP * stepped => Stepping::Discrete,
            _ => Stepping::Either,
        }
    }

    /// The variance of the error in a position. Each second difference has six times that.
    pub fn localisation(&self, stepped: bool) -> Option<Estimate> {
        let (left, scale) = (&self.left[1], self.dt.powi(3) / self.rows);
        let (sum, sd) = self.lagged(left, if stepped { STEPPED_LAGS } else { CONTINUOUS_LAGS });
        let least = SURE * sd + VISIBLE * left[(0, 0)] + FAINT * FAINT * self.whole;
        (self.slip.is_none() && sum > least)
            .then(|| Estimate { value: scale * sum.min(left[(0, 0)] / 6.0), sd: scale * sd })
    }

    /// Velocity Verlet shares each random kick between two steps, which shows if nearly every step is recorded.
    pub fn overlap(&self) -> f64 {
        let correlation = self.left[1][(0, 2)] / self.left[1][(0, 0)];
        if self.slip.is_some() && correlation > SURE / self.rows.sqrt() { correlation.min(0.5) } else { 0.0 }
    }

    /// Whether a step says next to nothing of the one after next, as in overdamped motion.
    pub fn forgets(&self) -> bool {
        let errors = self.localisation(false).map_or(0.0, |own| 2.0 * own.value * self.rows / self.dt);
        self.slip.is_none() && self.memory < REMEMBERED * (self.step_squares - errors).max(MOVING * errors)
    }

    /// See [`Ito`](crate::rules::Ito). It is zero unless much of the acceleration is left over, and lasts for two
    /// frames, unlike any localisation error.
    pub fn persistent(&self) -> f64 {
        let left = &self.left[0];
        let correlation = left[(0, 2)].min(left[(0, 1)]) / (left[(0, 0)] * left[(2, 2)]).sqrt();
        let found = self.slip.is_none()
            && correlation > CORRELATED + SURE / self.rows.sqrt()
            && correlation * left[(0, 0)] > UNEXPLAINED * self.whole;
        if found { RESEMBLING * correlation * left[(0, 0)] } else { 0.0 }
    }
}
