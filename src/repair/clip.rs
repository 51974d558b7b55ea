//! Some successive frames of one run, while they are being repaired.

use std::sync::Arc;

use super::Fault;
use crate::Frame;

pub(super) struct Clip {
    pub frames: Vec<Arc<Frame>>,
    /// That of each frame in its run.
    pub numbers: Vec<u64>,
    /// What has been mended, by the number of its frame.
    pub faults: Vec<(u64, (Fault, u64))>,
    /// Where the particles that never move are.
    pub spots: Vec<Vec<f64>>,
}

/// A position that is to be left out.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub(super) struct Found {
    pub frame: usize,
    pub row: usize,
    pub fault: Fault,
}

impl Clip {
    pub fn new(first: u64, frames: Vec<Arc<Frame>>) -> Self {
        Self { numbers: (first..).take(frames.len()).collect(), frames, faults: Vec::new(), spots: Vec::new() }
    }

    pub fn dimension(&self) -> usize {
        self.frames[0].dimension
    }

    pub fn starts_run(&self) -> bool {
        self.numbers[0] == 0
    }

    /// Whether every frame has the same particles.
    pub fn is_closed(&self) -> bool {
        self.frames.iter().all(|frame| frame.has_ids_of(&self.frames[0]))
    }

    /// Writes the step of a particle of one frame into the next, and returns its row there.
    pub fn step_after(&self, frame: usize, row: usize, step: &mut [f64]) -> Option<usize> {
        let (now, next) = (&self.frames[frame], self.frames.get(frame + 1)?);
        now.row_in(next, row).inspect(|&later| next.step(later, now.position(row), step))
    }

    /// The same for its step from the frame before.
    pub fn step_before(&self, frame: usize, row: usize, step: &mut [f64]) -> Option<usize> {
        let (now, before) = (&self.frames[frame], &self.frames[frame.checked_sub(1)?]);
        now.row_in(before, row).inspect(|&earlier| now.step(row, before.position(earlier), step))
    }

    /// The time from a frame to the next.
    pub fn interval(&self, frame: usize) -> f64 {
        self.frames[frame + 1].time - self.frames[frame].time
    }

    pub fn drop_frame(&mut self, frame: usize, fault: Fault) {
        self.frames.remove(frame);
        self.faults.push((self.numbers.remove(frame), (fault, 1)));
    }

    pub fn leave_out(&mut self, mut found: Vec<Found>) {
        found.sort_unstable();
        found.dedup_by_key(|own| (own.frame, own.row));
        for some in found.chunk_by_mut(|a, b| a.frame == b.frame) {
            let (frame, number) = (&mut self.frames[some[0].frame], self.numbers[some[0].frame]);
            let is_kept = |row: &usize| some.binary_search_by_key(row, |own| own.row).is_err();
            *frame = Arc::new(frame.select(&Vec::from_iter((0..frame.len()).filter(is_kept))));
            some.sort_unstable_by_key(|own| own.fault);
            let faults = some.chunk_by(|a, b| a.fault == b.fault);
            self.faults.extend(faults.map(|alike| (number, (alike[0].fault, alike.len() as u64))));
        }
    }
}
