//! A rectangle that shuts the particles in, or that is all that is seen of them.

use std::str::FromStr;

use serde::{Deserialize, Serialize};

use crate::{Error, Result};

/// The low and the high end of up to three axes. One pair stands for all axes, and an infinite end is open.
#[derive(Debug, Clone, Copy, PartialEq, Serialize, Deserialize)]
pub struct Bounds {
    ends: [[f64; 2]; 3],
    given: usize,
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
