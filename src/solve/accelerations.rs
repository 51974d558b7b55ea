//! What tracks show at order 2, beyond the force: the time rule, the error of measurement, and whether there is inertia.

use faer::{Col, Mat};

use super::linalg::unexplained;
use super::system::System;
use super::tracks::{FAINT, RESEMBLING, SURE};
use crate::model::Tracking;
use crate::{Estimate, Result, Stepping};

/// What is left of the second differences of position has a known correlation from one frame to the next:
/// none in a stepped model, 1/4 in continuous motion, and −2/3 from errors of measurement, which alone reach two frames.
pub(super) struct Inertial {
    /// Between the acceleration of a step and the two moves after it, with the forces and a velocity taken out: that
    /// of the step before, and that of continuous motion.
    left: [Mat<f64>; 2],
    /// What the continuous rule leaves, and the whole acceleration.
    continuous: f64,
    whole: f64,
    /// With stored velocities, the share of the acceleration by which a step slips against their mean.
    slip: Option<f64>,
    /// The product of a step with the one two before, with which it shares no position, and the square of a step.
    memory: [f64; 2],
    rows: f64,
    dt: f64,
}

impl Inertial {
    /// The system holds the plain sums, laid out for continuous motion.
    pub fn new(system: &System) -> Result<Self> {
        let (terms, square, dt) = (&system.common.terms, &system.square, system.dt);
        let first = terms.move_columns().start;
        let without = |moves: &[usize]| {
            let columns: Vec<usize> = (0..first).chain(moves.iter().map(|k| first + k)).collect();
            let moments = Mat::from_fn(columns.len(), columns.len(), |k, l| square[(columns[k], columns[l])]);
            Ok(unexplained(moments.as_ref(), first + 1)?.0)
        };
        let (left, whole) = ([without(&[1, 3, 4, 5])?, without(&[0, 3, 4, 5])?], square[(first + 3, first + 3)]);
        let slip = (terms.tracking == Tracking::Velocities).then(|| square[(first + 3, first + 4)] / whole);
        let [next, earlier] = [[1.0, dt, 0.0], [1.0, 0.0, -dt]].map(Col::from_iter);
        let steps = Mat::from_fn(3, 3, |k, l| square[(first + [1, 3, 4][k], first + [1, 3, 4][l])]);
        let memory = [&earlier, &next].map(|other| next.transpose() * &steps * other);
        Ok(Self { memory, left, continuous: without(&[0, 2])?[(0, 0)], whole, slip, rows: system.moves[0] / dt, dt })
    }

    /// The sum of products at each lag with these weights, and its standard deviation.
    fn lagged(&self, left: &Mat<f64>, weights: [f64; 3]) -> (f64, f64) {
        let (weights, own) = (Col::from_iter(weights), left[(0, 0)].max(1e-7 * self.whole));
        (left.row(0) * &weights, (2.0 * own * (weights.transpose() * left * &weights) / self.rows).sqrt())
    }

    pub fn stepping(&self) -> Stepping {
        let (stepped, lags) = (self.left[0][(0, 0)], [[0.0, 1.0, 0.0], [0.0, 0.0, 1.0]]);
        let [(next, sd), (second, second_sd)] = lags.map(|weights| self.lagged(&self.left[0], weights));
        let white = next.abs() < 3.0 * sd + 0.01 * stepped && second.abs() < 3.0 * second_sd + 0.01 * stepped;
        match self.slip {
            // A step made with the velocity at one of its ends slips by half.
            Some(slip) if slip.abs() > 0.25 => Stepping::Discrete,
            Some(_) => Stepping::Continuous,
            // Where noise is all that is left, the continuous rule leaves 1.3 to 1.7 times as much.
            _ if self.continuous > 2.5 * stepped => Stepping::Discrete,
            _ if self.continuous < 0.8 * stepped || next > (SURE * sd).max(0.05 * stepped) => Stepping::Continuous,
            _ if white && sd < 0.04 * stepped => Stepping::Discrete,
            _ => Stepping::Either,
        }
    }

    /// The variance of the error in a position. The weights cancel the noise of the motion, and whatever is the same
    /// at all lags, as friction is.
    pub fn blur(&self, stepped: bool) -> Option<Estimate> {
        let (left, scale) = (&self.left[1], self.dt.powi(3) / self.rows);
        let (sum, sd) = self.lagged(left, if stepped { [0.0, -0.2, 0.2] } else { [0.04, -0.16, 0.12] });
        let least = SURE * sd + 0.005 * left[(0, 0)] + FAINT * FAINT * self.whole;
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
        let blur = self.blur(false).map_or(0.0, |blur| 2.0 * blur.value * self.rows / self.dt);
        self.slip.is_none() && self.memory[0] < 0.2 * (self.memory[1] - blur).max(0.1 * blur)
    }

    /// See [`System::lasting`]. It is zero unless much of the acceleration is left over, and lasts for two frames,
    /// unlike any error of measurement.
    pub fn lasting(&self) -> f64 {
        let left = &self.left[0];
        let correlation = left[(0, 2)].min(left[(0, 1)]) / (left[(0, 0)] * left[(2, 2)]).sqrt();
        let found = self.slip.is_none()
            && correlation > 0.1 + SURE / self.rows.sqrt()
            && correlation * left[(0, 0)] > 0.05 * self.whole;
        if found { RESEMBLING * correlation * left[(0, 0)] } else { 0.0 }
    }
}
