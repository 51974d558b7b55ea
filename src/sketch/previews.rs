//! A few frames of the first run, evenly spaced and thinned, for the report to show. No fit depends on them.

use std::collections::BTreeMap;
use std::f64::consts::GOLDEN_RATIO;

use serde::{Deserialize, Serialize};

use crate::{Frame, Species};

/// The most frames that are kept.
const FRAMES: usize = 16;

/// Holds the frames whose numbers are multiples of a stride, which doubles whenever there are too many.
#[derive(Debug, Clone, Default, Serialize, Deserialize)]
pub(crate) struct Previews {
    pub pictures: BTreeMap<u64, Picture>,
    pub doublings: u32,
}

#[derive(Debug, Clone, Serialize, Deserialize)]
pub(crate) struct Picture {
    pub time: f64,
    /// The first two coordinates; on a line, the second is zero.
    pub points: Vec<[f64; 2]>,
    pub species: Option<Species>,
}

/// Previews are no part of a result, so a fit equals the one that is read back from its JSON.
impl PartialEq for Previews {
    fn eq(&self, _: &Self) -> bool {
        true
    }
}

impl Previews {
    pub fn offer(&mut self, index: u64, frame: &Frame) {
        if index.trailing_zeros() >= self.doublings {
            self.pictures.insert(index, Picture::of(frame));
            self.thin();
        }
    }

    /// Adds another slice of the same run. The result is that of both slices together.
    pub fn merge(&mut self, other: &Self) {
        self.pictures.extend(other.pictures.clone());
        self.doublings = self.doublings.max(other.doublings);
        self.thin();
    }

    fn thin(&mut self) {
        self.pictures.retain(|index, _| index.trailing_zeros() >= self.doublings);
        if self.pictures.len() > FRAMES {
            self.doublings += 1;
            self.thin();
        }
    }
}

impl Picture {
    /// The most that it holds.
    pub const PARTICLES: usize = 600;

    fn of(frame: &Frame) -> Self {
        // One row from each of equal stretches. The same place in each would draw stripes on a lattice.
        let (count, all) = (frame.len().min(Self::PARTICLES), frame.len());
        let row = |k: usize| k * all / count + ((k as f64 * GOLDEN_RATIO).fract() * (all / count) as f64) as usize;
        let rows: Vec<usize> = (0..count).map(row).collect();
        let point = |&row: &usize| [0, 1].map(|axis| frame.position(row).get(axis).copied().unwrap_or(0.0));
        Self {
            time: frame.time,
            points: rows.iter().map(point).collect(),
            species: frame.species().map(|species| species.select(&rows)),
        }
    }
}
