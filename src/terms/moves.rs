//! A particle's own motion, as columns beside the forces. One product of the rows then holds every sum that a
//! regression of the motion on the forces needs.

use serde::{Deserialize, Serialize};

/// Frames before and after the one whose acceleration is taken. The fourth-order rule needs two on either side. The
/// acceleration two frames back shares no noise of the motion with it, and so shows the localisation error alone.
pub(crate) const AROUND: [usize; 2] = [3, 2];
const FRAMES: usize = AROUND[0] + 1 + AROUND[1];

/// Where the moves come from. Sketches are saved with these, so a new one goes last.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
pub(crate) enum Tracking {
    #[default]
    None,
    /// The frames just before and after.
    Steps,
    /// The positions in the frames [`AROUND`].
    Positions,
    /// The velocities that are stored with those.
    Velocities,
    /// The forces that are stored with the frame itself.
    Forces,
}

/// Each is per unit of time, or of its square. Sketches are saved with these, so a new one goes last.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
pub(crate) enum Move {
    /// The step to the next frame, and that over the number of neighbours.
    Step,
    StepPerNeighbour,
    /// The step from the last frame, which is the velocity of a stepped model.
    LastStep,
    /// Of continuous motion, to fourth order in dt.
    Velocity,
    Acceleration,
    /// Of a stepped model: now, one frame earlier, and two.
    StepAcceleration,
    EarlierAcceleration,
    EarliestAcceleration,
    /// How far the step is from the mean of the stored velocities at its two ends.
    Slip,
    /// The stored force, which is no motion, but is explained as one.
    Force,
}

/// One coordinate of one particle over the frames [`AROUND`].
#[derive(Clone, Copy)]
pub(crate) struct Track {
    /// The length of each interval, and the step in it.
    pub dt: [f64; FRAMES - 1],
    pub steps: [f64; FRAMES - 1],
    /// The stored velocity in each frame, if those are used.
    pub stored: Option<[f64; FRAMES]>,
}

impl Tracking {
    /// Whether each frame is a regression of its own, which needs no E and so no intervals.
    pub fn stands_alone(self) -> bool {
        !matches!(self, Self::None | Self::Steps)
    }

    /// The moves that the time rules need. `work` is Σ F·ΔX, with F taken at both ends of each step.
    pub(super) fn moves(self, averaged: bool, work: bool) -> Vec<Move> {
        use Move::*;
        match self {
            Self::None => Vec::new(),
            Self::Steps => [Some(Step), averaged.then_some(StepPerNeighbour), work.then_some(LastStep)]
                .into_iter()
                .flatten()
                .collect(),
            Self::Positions => {
                vec![LastStep, Acceleration, StepAcceleration, EarlierAcceleration, EarliestAcceleration]
            }
            Self::Velocities => vec![LastStep, Acceleration, StepAcceleration, Slip, EarlierAcceleration],
            Self::Forces => vec![Force],
        }
    }
}

impl Move {
    /// It is a length over this power of a time.
    pub fn power(self) -> i32 {
        if matches!(self, Self::Step | Self::StepPerNeighbour | Self::LastStep | Self::Velocity) { 1 } else { 2 }
    }

    /// Its value, which is linear in the steps and the stored velocities.
    pub fn of(self, Track { dt, steps, stored }: Track) -> f64 {
        let u: [f64; 5] = std::array::from_fn(|k| steps[k] / dt[k]);
        let [earliest, early, middle, late] = std::array::from_fn(|k| (u[k + 1] - u[k]) / dt[k].midpoint(dt[k + 1]));
        let at_now = |before: f64, after: f64| (before * dt[3] + after * dt[2]) / (dt[2] + dt[3]);
        // With stored velocities the positions are left out: their errors, and the order in which an integrator moves
        // them, would pass for noise.
        let changes = stored.map(|v| (v, [1, 2, 3, 4].map(|k| (v[k + 1] - v[k]) / dt[k])));
        match (self, changes) {
            (Self::Step | Self::StepPerNeighbour, _) => u[3],
            (Self::LastStep | Self::Velocity, Some((v, _))) => v[3],
            (Self::LastStep, None) => u[2],
            (Self::Velocity, None) => at_now(u[2], u[3]) - dt[3] * (late - early) / 12.0,
            (Self::Acceleration, Some((_, [a, b, c, d]))) => at_now(b, c) + (b + c - a - d) / 12.0,
            (Self::Acceleration, None) => middle - (early - 2.0 * middle + late) / 12.0,
            (Self::StepAcceleration, _) => changes.map_or(middle, |(_, changes)| changes[2]),
            (Self::EarlierAcceleration, _) => changes.map_or(early, |(_, changes)| changes[1]),
            (Self::EarliestAcceleration, _) => changes.map_or(earliest, |(_, changes)| changes[0]),
            (Self::Slip, _) => stored.map_or(0.0, |v| (u[3] - v[3].midpoint(v[4])) / dt[3]),
            (Self::Force, _) => 0.0,
        }
    }

    /// The weight that it gives to the position in each frame [`AROUND`], when they are evenly spaced. That says what
    /// an error in the positions does to it.
    pub fn stencil(self, tracking: Tracking, dt: f64) -> [f64; FRAMES] {
        std::array::from_fn(|moved| {
            let steps = std::array::from_fn(|k| f64::from(k + 1 == moved) - f64::from(k == moved));
            self.of(Track { dt: [dt; 5], steps, stored: (tracking == Tracking::Velocities).then_some([0.0; FRAMES]) })
        })
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn velocity_and_acceleration_are_exact_for_a_quartic() {
        let (x, v) = (|t: f64| (t + 1.0).powi(4), |t: f64| 4.0 * (t + 1.0).powi(3));
        let time = |frame: usize| 0.5 * (frame as f64 - AROUND[0] as f64);
        for stored in [None, Some(std::array::from_fn(|k| v(time(k))))] {
            let track = Track { dt: [0.5; 5], steps: std::array::from_fn(|k| x(time(k + 1)) - x(time(k))), stored };
            assert!(
                (Move::Velocity.of(track) - 4.0).abs() < 1e-12 && (Move::Acceleration.of(track) - 12.0).abs() < 1e-12
            );
        }
        assert_eq!(Move::StepAcceleration.stencil(Tracking::Positions, 0.5), [0.0, 0.0, 4.0, -8.0, 4.0, 0.0]);
    }
}
