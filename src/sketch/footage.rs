//! The repaired frames that a sketch of agents keeps in place of sums: all of them, or stretches that are spread over the
//! runs.

use std::sync::Arc;

use serde::{Deserialize, Serialize};

use super::Thinned;
use crate::Frame;

/// The most coordinates that are kept, unless that would be fewer frames than this. Derived: a fit has no room for the
/// equations of more.
const COORDINATES: usize = 1 << 23;
const FRAMES: usize = 48;
/// A stretch has about so many coordinates, but no fewer and no more frames than these.
const STRETCH: usize = COORDINATES / 32;
const LENGTHS: (usize, usize) = (12, 1024);
/// What a frame counts as at least, for the memory around its coordinates.
const SMALLEST: usize = 32;

#[derive(Debug, Clone, Serialize, Deserialize)]
pub(crate) struct Shot {
    pub run: u64,
    /// Its number in its run.
    pub number: u64,
    pub frame: Arc<Frame>,
}

impl Thinned<Shot> {
    pub fn footage() -> Self {
        Self::new(COORDINATES)
    }

    /// The first frame of its run has so many coordinates, which sets the stretches alike for every slice of that run.
    pub fn film(&mut self, shot: Shot, coordinates: usize) {
        let length = (STRETCH / coordinates.max(1)).clamp(LENGTHS.0, LENGTHS.1) as u64;
        let size = shot.frame.positions.len().clamp(SMALLEST, COORDINATES / FRAMES);
        self.offer(shot.run, shot.number / length, || Some((size, shot)));
    }

    /// One frame in so many, run by run and in order, each with its run.
    pub fn frames(&self, every: u64) -> Vec<(u64, &Arc<Frame>)> {
        let mut shots = Vec::from_iter(self.iter().filter(|own| own.number.is_multiple_of(every)));
        shots.sort_by_key(|own| (own.run, own.number));
        shots.into_iter().map(|own| (own.run, &own.frame)).collect()
    }
}
