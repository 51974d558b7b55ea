//! The cells that a sketch of a time course keeps in place of sums: all of each frame, or a random sample.

use rand::seq::SliceRandom;
use serde::{Deserialize, Serialize};

use crate::base::stream;
use crate::frame::{Attributes, hash};
use crate::model::FEWEST_CELLS;
use crate::{Attribute, Frame};

/// The most frames of a time course. Far more are a film, for which sums serve.
pub(super) const MOST_FRAMES: usize = 4096;
/// The most cells and coordinates of all frames together. Derived from memory: a fit then takes under 2 GB.
const ROOM: (usize, usize) = (1 << 19, 1 << 25);

#[derive(Debug, Clone, Serialize, Deserialize)]
pub(crate) struct Sample {
    pub run: u64,
    /// Its cells are in random order, so that the first few are a sample too.
    pub frame: Frame,
}

#[derive(Debug, Clone, Default, Serialize, Deserialize)]
pub(crate) struct Samples {
    pub(super) all: Vec<Sample>,
}

impl Samples {
    pub fn is_empty(&self) -> bool {
        self.all.is_empty()
    }

    /// The order depends on the seed and on the cells, but not on the rows in which they came.
    pub fn push(&mut self, run: u64, frame: &Frame, seed: u64) {
        if self.all.len() < MOST_FRAMES {
            let mut order = Vec::from_iter(0..frame.len());
            order.sort_by_cached_key(|&row| hash(frame.position(row)));
            order.shuffle(&mut stream([seed, frame.len() as u64, 0]));
            order.truncate(room(self.all.len() + 1, frame.dimension));
            let own = frame.select(&order);
            let attributes = Attributes::from_iter(own.weights().map(|own| (Attribute::Weight, own.to_vec())));
            self.all.push(Sample { run, frame: Frame { ids: None, attributes, ..own } });
            // Trimming after every frame would copy the first ones again and again.
            if self.largest() > 2 * room(self.all.len(), frame.dimension) {
                self.trim();
            }
        }
    }

    /// Leaves each frame no more than its share of the room.
    pub fn trim(&mut self) {
        let count = self.all.len();
        for Sample { frame, .. } in self.all.iter_mut().filter(|own| own.frame.len() > room(count, own.frame.dimension))
        {
            *frame = frame.select(&Vec::from_iter(0..room(count, frame.dimension)));
        }
    }

    /// The other's runs come after so many.
    pub fn merge(&mut self, other: &Self, earlier_runs: u64) {
        let more = other.all.iter().take(MOST_FRAMES.saturating_sub(self.all.len()));
        self.all.extend(more.map(|own| Sample { run: own.run + earlier_runs, frame: own.frame.clone() }));
        self.trim();
    }

    /// The most cells of a frame.
    pub fn largest(&self) -> usize {
        self.all.iter().map(|own| own.frame.len()).max().unwrap_or(0)
    }

    /// The frames of each run, in order of time.
    pub fn runs(&self) -> Vec<Vec<&Frame>> {
        let mut all = Vec::from_iter(&self.all);
        all.sort_by(|a, b| a.run.cmp(&b.run).then(a.frame.time.total_cmp(&b.frame.time)));
        all.chunk_by(|a, b| a.run == b.run).map(|run| run.iter().map(|own| &own.frame).collect()).collect()
    }
}

/// The cells that each of so many frames may keep.
fn room(frames: usize, dimension: usize) -> usize {
    (ROOM.0.min(ROOM.1 / dimension) / frames).max(2 * FEWEST_CELLS)
}
