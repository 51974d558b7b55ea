//! How many of the frames that were pushed have been worked off, for any thread to read.

use std::sync::Arc;
use std::sync::atomic::AtomicI64;
use std::sync::atomic::Ordering::Relaxed;

use crate::Frame;

/// Smaller frames take no time to speak of, and count as done at once.
const LARGE: usize = 4096;
/// The parts of a frame that are counted.
const PARTS: f64 = 1e9;

#[derive(Debug, Clone, Default)]
pub(crate) struct Meter(Arc<AtomicI64>);

impl Meter {
    pub fn done(&self) -> f64 {
        self.0.load(Relaxed) as f64 / PARTS
    }

    /// Itself, if it counts this frame part by part.
    pub(super) fn of(&self, frame: &Frame) -> Option<&Self> {
        (frame.len() > LARGE).then_some(self)
    }

    pub fn add(&self, frames: f64) {
        self.0.fetch_add((frames * PARTS) as i64, Relaxed);
    }
}
