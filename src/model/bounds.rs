//! A rectangle that shuts the particles in, or that is all that is seen of them.

use std::str::FromStr;

use serde::{Deserialize, Serialize};

use crate::{Error, Frame, Result};

/// The share of the width by which a particle may be beyond a wall. Tuned.
pub(super) const LEEWAY: f64 = 0.05;

/// The low and the high end of up to three axes. One pair stands for all axes, and an infinite end is open.
#[derive(Debug, Clone, Copy, PartialEq, Serialize, Deserialize)]
pub struct Bounds {
    pub(crate) ends: [[f64; 2]; 3],
    pub(crate) given: usize,
}

impl Bounds {
    /// `[low, high]` for each axis, or one pair for all.
    pub fn new(ends: &[[f64; 2]]) -> Result<Self> {
        if !(1..=3).contains(&ends.len()) || !ends.iter().all(|[low, high]| low < high) {
            return Err(Error::new(
                format!("{ends:?} is not a rectangle"),
                "Give LO:HI with LO below HI, once for all axes or once for each of up to three",
            ));
        }
        Ok(Self { ends: std::array::from_fn(|axis| ends[axis.min(ends.len() - 1)]), given: ends.len() })
    }

    /// Those of so many axes that have an end, with their numbers.
    pub(crate) fn closed(self, dimension: usize) -> impl Iterator<Item = (usize, [f64; 2])> {
        (0..dimension)
            .map(move |axis| (axis, self.ends[axis.min(2)]))
            .filter(|(_, ends)| ends.iter().any(|end| end.is_finite()))
    }

    /// The least distance between two ends of an axis.
    pub(crate) fn narrowest(self) -> f64 {
        self.ends.iter().map(|[low, high]| high - low).fold(f64::INFINITY, f64::min)
    }

    /// Refuses walls that the particles are not within. A little leeway allows for errors of measurement.
    pub(crate) fn check_walls(self, frame: &Frame) -> Result<()> {
        self.ends(frame.dimension)?;
        for (axis, [low, high]) in self.closed(frame.dimension) {
            if frame.is_periodic(axis) {
                return Err(Error::new(
                    format!("axis {} has walls, but is periodic", axis + 1),
                    "Leave its ends out, as in --walls :,0:10, or open it with inf in --box",
                ));
            }
            let along = || frame.particles().map(|x| x[axis]);
            let extent = || along().fold(f64::MIN, f64::max) - along().fold(f64::MAX, f64::min);
            let leeway = LEEWAY * if (high - low).is_finite() { high - low } else { extent() };
            if let Some(x) = along().find(|&x| x < low - leeway || x > high + leeway) {
                return Err(Error::new(
                    format!("a particle is at {x} on axis {}, beyond the walls at {low}:{high}", axis + 1),
                    "Give the walls in the units of the positions, or use --window for a part of a larger system",
                ));
            }
        }
        Ok(())
    }

    /// Refuses a window that leaves no particle with all its partners in view.
    pub(crate) fn check_window(self, frame: &Frame, cutoff: Option<f64>) -> Result<()> {
        self.ends(frame.dimension)?;
        if self.closed(frame.dimension).any(|(axis, [low, high])| frame.is_periodic(axis) && (high - low).is_infinite())
        {
            return Err(Error::new("the window has one end on a periodic axis", "Give both ends, or neither"));
        }
        match cutoff {
            None if self.narrowest().is_infinite() => {
                Err(Error::new("a window that is open on one side has no scale", "Give a --cutoff"))
            }
            Some(cutoff) if 2.0 * cutoff >= self.narrowest() => Err(Error::new(
                format!(
                    "the window is {} wide, so no particle has all its partners within {cutoff} in view",
                    self.narrowest()
                ),
                "Give a --cutoff well below half the width",
            )),
            _ => Ok(()),
        }
    }

    /// The ends of each of so many axes.
    pub fn ends(self, dimension: usize) -> Result<Vec<[f64; 2]>> {
        if self.given != 1 && self.given != dimension {
            return Err(Error::new(
                format!("the rectangle has {} axes, but particles have {dimension} coordinates", self.given),
                "Give LO:HI once for all axes, or once for each; leave an end out where it is open",
            ));
        }
        Ok((0..dimension).map(|axis| self.ends[axis.min(2)]).collect())
    }
}

impl FromStr for Bounds {
    type Err = Error;

    /// `LO:HI[,LO:HI...]`, where an end that is left out is open.
    fn from_str(text: &str) -> Result<Self> {
        let end = |text: &str, open: f64| if text.trim().is_empty() { Some(open) } else { text.trim().parse().ok() };
        let axis = |text: &str| {
            let (low, high) = text.split_once(':')?;
            Some([end(low, f64::NEG_INFINITY)?, end(high, f64::INFINITY)?])
        };
        let unreadable =
            || Error::new(format!("'{text}' is not a rectangle"), "Write LO:HI, such as 0:10 or 0:20,-5:5");
        Self::new(&text.split(',').map(axis).collect::<Option<Vec<_>>>().ok_or_else(unreadable)?)
    }
}
