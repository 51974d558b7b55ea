//! Mends what trackers and cameras do to positions, before any pair is looked at.
//!
//! Frames are examined a clip at a time. Nearly every repair leaves out positions, and the fit then treats those
//! particles as it does any that were not seen. To add a repair, write what finds its positions, give it a [`Fault`],
//! and call it in [`Repairer::mend`].

mod clip;
mod copies;
mod faults;
mod filled;
mod jumps;
mod pixels;
mod repeats;
mod steps;
mod still;
mod unseen;

use std::ops::Range;
use std::sync::Arc;

use serde::{Deserialize, Serialize};

pub(crate) use faults::{Fault, Repairs};

use crate::{Frame, Model, Sampling};
use clip::{Clip, Found};
use pixels::Pixels;
use steps::Steps;

/// A clip has about so many coordinates, but no fewer and no more frames than these.
const COORDINATES: usize = 1 << 17;
const FRAMES: (usize, usize) = (4, 128);
/// Frames of the last clip that the next one sees too. Derived: a step is judged by the one before it.
const OVERLAP: usize = 2;
/// A clip is screened by the first number of steps, and whatever that finds is judged by the second.
const SAMPLES: [usize; 2] = [64, 8192];

/// Holds frames back until it has seen enough of their neighbours.
#[derive(Debug, Clone, Default, Serialize, Deserialize)]
pub(crate) struct Repairer {
    /// As they came. So many of them have been passed on.
    held: Vec<Arc<Frame>>,
    passed: usize,
    /// The number in its run of the first that is held.
    first: u64,
    /// What the frames so far have shown. The pixels are `None` until they have been looked for.
    unseen: Vec<Vec<f64>>,
    pixels: Option<Pixels>,
    has_copies: bool,
}

/// A frame that is passed on, with its number in its run as it came. Some frames are left out.
pub(crate) type Repaired = (u64, Arc<Frame>);

impl Repairer {
    /// For a run whose next frame has this number.
    pub fn from_frame(first: u64) -> Self {
        Self { first, ..Self::default() }
    }

    /// Returns whether a clip is ready.
    pub fn push(&mut self, frame: Arc<Frame>) -> bool {
        let is_ready = !self.has_room(frame.positions.len());
        self.held.push(frame);
        is_ready
    }

    /// Whether a frame of so many coordinates would only be held.
    pub fn has_room(&self, coordinates: usize) -> bool {
        let waiting = self.waiting().len();
        waiting < FRAMES.0 || (waiting < FRAMES.1 && waiting * coordinates < COORDINATES)
    }

    /// The number in its run of the next frame that is pushed.
    pub fn next_number(&self) -> u64 {
        self.first + self.held.len() as u64
    }

    pub fn waiting(&self) -> &[Arc<Frame>] {
        &self.held[self.passed..]
    }

    /// The frames that wait, all but the last unless the run ends. Repairs of the `counted` ones are added up.
    pub fn take(&mut self, model: Model, ends_run: bool, counted: &Range<u64>, sum: &mut Repairs) -> Vec<Repaired> {
        let end = self.held.len().saturating_sub(usize::from(!ends_run)).max(self.passed);
        let new = self.first + self.passed as u64..self.first + end as u64;
        let mut clip = Clip::new(self.first, if ends_run { std::mem::take(&mut self.held) } else { self.held.clone() });
        // Stored forces are those of the positions as they are, and a density has no particles.
        if !new.is_empty() && clip.frames.iter().all(|frame| !frame.is_density() && frame.stored_forces().is_none()) {
            self.mend(&mut clip, model);
            let counted = new.start.max(counted.start)..new.end.min(counted.end);
            sum.add(clip.faults.iter().filter(|(number, _)| counted.contains(number)).copied());
            sum.keep_spots(std::mem::take(&mut clip.spots));
            sum.pixel = sum.pixel.max(self.pixels.as_ref().map_or(0.0, Pixels::coarse));
        }
        if ends_run {
            (self.passed, self.first, self.has_copies) = (0, 0, false);
        } else {
            // A clip that was cut short is seen again, as a part of the next.
            let is_whole =
                end >= FRAMES.1 || end * self.held.first().map_or(0, |own| own.positions.len()) >= COORDINATES;
            let dropped = if is_whole { end.saturating_sub(OVERLAP) } else { 0 };
            self.held.drain(..dropped);
            (self.passed, self.first) = (end - dropped, self.first + dropped as u64);
        }
        clip.numbers.into_iter().zip(clip.frames).filter(|(number, _)| new.contains(number)).collect()
    }

    fn mend(&mut self, clip: &mut Clip, model: Model) {
        repeats::drop(clip);
        unseen::learn(clip, &mut self.unseen);
        clip.leave_out(unseen::find(clip, &self.unseen));
        let pixels = self.pixels.get_or_insert_with(|| Pixels::of(clip));
        let screen = Steps::of(clip, SAMPLES[0]).filter(|_| model.sampling != Sampling::Independent);
        self.has_copies |= copies::are_listed(clip, screen.as_ref().is_some_and(Steps::is_noisy), pixels.has_grid());
        if self.has_copies {
            clip.leave_out(copies::find(clip));
        }
        let by_steps = |clip: &Clip, steps: Option<Steps>| -> Vec<Found> {
            let Some(steps) = steps else { return Vec::new() };
            let mut found = still::find(clip, &steps);
            if model.sampling == Sampling::Trajectory {
                found.extend(jumps::find(clip, &steps));
                // A gap does an average over the neighbours more harm than a position that is about right.
                found.extend(if model.is_averaged() { Vec::new() } else { filled::find(clip, &steps) });
            }
            found
        };
        if !by_steps(clip, screen).is_empty() {
            let mut found = by_steps(clip, Steps::of(clip, SAMPLES[1]));
            if let Some(spot) = unseen::among_jumps(clip, &found) {
                self.unseen.push(spot);
                clip.leave_out(unseen::find(clip, &self.unseen));
                found = by_steps(clip, Steps::of(clip, SAMPLES[1]));
            }
            clip.spots = still::places(clip, &found);
            filled::drop_frames(clip, &mut found);
            clip.leave_out(found);
        }
        pixels.dither(clip);
    }
}
