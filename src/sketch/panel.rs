//! The steps of a few particles over a few stretches of time, each with its force columns.
//!
//! Sums cannot say afterwards which axis, particle or place their residual came from. This sample can, whatever force
//! is fitted later.

use serde::{Deserialize, Serialize};

/// The numbers that it holds, which give ν to about 1%.
pub(super) const ROOM: usize = 1 << 20;
/// A particle that is in the sample stays in it for so many frames, to show what carries on.
pub(crate) const STRETCH: u64 = 32;

/// One particle in one frame.
#[derive(Debug, Clone, Serialize, Deserialize)]
pub(crate) struct Observation {
    pub run: u64,
    pub id: u64,
    pub index: u64,
    pub segment: usize,
    /// Its place among the segment's species.
    pub kind: u8,
    /// Its first three coordinates.
    pub place: [f64; 3],
    /// Whether it is so far from any edge that its step is that of the model.
    pub is_clear: bool,
    /// The time to the next frame, and its step there.
    pub dt: f64,
    pub step: Vec<f64>,
    /// `[axis][column]`, without the probes.
    pub forces: Vec<f32>,
}
