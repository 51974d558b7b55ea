//! Turns the stamps of frames, which are times or step numbers, into times.

use std::fmt;

use super::ReadOptions;
use super::source::{RawFrame, Stamp};
use super::warnings::Warnings;
use crate::{Error, Result};

/// The share of a spacing by which printed times may be off. At 60 frames a second, 0.016 alternates with 0.017.
const ROUNDING: f64 = 0.07;

/// Where the times of the frames come from.
#[derive(Debug, Clone, Copy, PartialEq)]
pub enum Timing {
    /// The file holds them.
    File,
    /// They are step numbers multiplied by this time.
    Timestep(f64),
    /// The closest frames are this time apart.
    Dt(f64),
    /// Nothing gives a unit, so time is counted in frames: the closest are 1 apart.
    Frames,
}

impl fmt::Display for Timing {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        match self {
            Self::File => write!(f, "time is taken from the file"),
            Self::Timestep(timestep) => write!(f, "time is the step number times {timestep}"),
            Self::Dt(dt) => write!(f, "the closest frames are {dt} apart"),
            Self::Frames => write!(f, "time is counted in frames; --dt or --timestep gives it a unit"),
        }
    }
}

pub(super) struct Clock {
    timing: Timing,
    timeless: bool,
    /// How far from a whole number of spacings a gap may be and still count as one.
    tolerance: f64,
    /// The smallest gap between stamps; unknown while no run has had two frames.
    spacing: Option<f64>,
    /// The stamp of the frame before, and its time in spacings.
    stamp: f64,
    ticks: f64,
}

impl Clock {
    pub fn settle(ahead: &[RawFrame], stamp: Stamp, options: &ReadOptions, warnings: &mut Warnings) -> Result<Self> {
        let may_be_steps = stamp == Stamp::NamedTime && ahead.iter().all(|raw| raw.stamp.fract() == 0.0);
        let timing = match (options.dt, options.timestep) {
            (Some(dt), _) => Timing::Dt(dt),
            (None, Some(timestep)) if stamp == Stamp::Step || may_be_steps => Timing::Timestep(timestep),
            (None, Some(_)) => {
                return Err(Error::new(
                    "--timestep multiplies step numbers, but the file holds only times",
                    "Leave it out, or give the time between frames with --dt",
                ));
            }
            (None, None) if stamp == Stamp::Step => Timing::Frames,
            (None, None) => Timing::File,
        };

        let tolerance = if stamp == Stamp::Step { 1e-9 } else { ROUNDING };
        let in_one_run = ahead.windows(2).filter(|pair| pair[1].index > 0);
        let mut gaps: Vec<f64> =
            in_one_run.map(|pair| pair[1].stamp - pair[0].stamp).filter(|&gap| gap > 0.0).collect();
        gaps.sort_by(f64::total_cmp);
        let smallest = &gaps[..gaps.partition_point(|&gap| gap <= gaps[0] * (1.0 + tolerance))];
        let spacing = (!gaps.is_empty()).then(|| smallest.iter().sum::<f64>() / smallest.len() as f64);

        match timing {
            _ if options.timeless => {}
            Timing::File if may_be_steps && !gaps.is_empty() => warnings.once(
                "whole times",
                format_args!("the times are whole numbers; if they count steps, give --timestep or --dt"),
            ),
            Timing::Dt(_) | Timing::Frames if 2 * smallest.len() < gaps.len() => warnings.once(
                "spacing",
                format_args!(
                    "frames are usually {} apart in the file, but the closest only {}; one frame's time, or --dt, \
                     stands for the closest",
                    gaps[gaps.len() / 2] as f32,
                    gaps[0] as f32
                ),
            ),
            _ => {}
        }
        Ok(Self { timing, timeless: options.timeless, tolerance, spacing, stamp: 0.0, ticks: 0.0 })
    }

    pub fn timing(&self) -> Timing {
        self.timing
    }

    /// The time of a frame. Every frame must pass through here, in order.
    pub fn time(&mut self, raw: &RawFrame) -> Result<f64> {
        let (ticks, unit) = match self.timing {
            Timing::File => (raw.stamp, 1.0),
            Timing::Timestep(timestep) => (raw.stamp, timestep),
            Timing::Dt(dt) => (self.count(raw)?, dt),
            Timing::Frames => (self.count(raw)?, 1.0),
        };
        if raw.index > 0 && !self.timeless && ticks * unit <= self.ticks * unit {
            return Err(Error::new(
                format!("the times of {} and {} are too close to tell apart", self.stamp, raw.stamp),
                "Count steps and times from the start of the run",
            ));
        }
        (self.stamp, self.ticks) = (raw.stamp, ticks);
        Ok(ticks * unit)
    }

    /// The time in spacings. It is summed gap by gap, so that the error of a rounded spacing does not build up.
    fn count(&mut self, raw: &RawFrame) -> Result<f64> {
        if raw.index == 0 {
            return Ok(self.spacing.map_or(0.0, |spacing| self.snap(raw.stamp / spacing)));
        }
        let gap = raw.stamp - self.stamp;
        if gap == 0.0 {
            return Ok(self.ticks);
        }
        let spacing = *self.spacing.get_or_insert(gap);
        let spacings = self.snap(gap / spacing);
        if spacings < 1.0 && !self.timeless {
            return Err(Error::new(
                format!(
                    "this frame is {} after the one before, but the time scale was set from frames {} apart",
                    gap as f32, spacing as f32
                ),
                "Leave out --dt, and give the time per step with --timestep if the file counts steps",
            ));
        }
        Ok(self.ticks + spacings)
    }

    fn snap(&self, spacings: f64) -> f64 {
        if (spacings - spacings.round()).abs() <= self.tolerance { spacings.round() } else { spacings }
    }
}
