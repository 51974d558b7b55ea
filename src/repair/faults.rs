//! What was repaired, how often, and how the user is told.

use std::collections::BTreeMap;

use serde::{Deserialize, Serialize};

use crate::base::rounded;

/// Sketches are saved with these, so a new one goes last. A position with several has the first.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
pub(crate) enum Fault {
    Repeated,
    Unseen,
    Copy,
    Still,
    Swapped,
    Stray,
    Jump,
    Filled,
    FilledFrame,
    Rounded,
}

#[derive(Debug, Clone, Default, Serialize, Deserialize)]
pub(crate) struct Repairs {
    /// How many positions or frames had each fault: in all, and in one frame at most.
    pub counts: BTreeMap<Fault, [u64; 2]>,
    /// The width of the pixels that positions were spread over, or zero.
    pub pixel: f64,
    /// Where some of the particles that never moved are, all of one run.
    pub spots: Vec<Vec<f64>>,
}

impl Repairs {
    /// Takes the counts of single frames.
    pub(super) fn add(&mut self, faults: impl Iterator<Item = (u64, (Fault, u64))>) {
        faults.for_each(|(_, (fault, count))| self.count(fault, [count; 2]));
    }

    pub fn merge(&mut self, other: &Self) {
        other.counts.iter().for_each(|(&fault, &counts)| self.count(fault, counts));
        self.pixel = self.pixel.max(other.pixel);
        self.keep_spots(other.spots.clone());
    }

    pub(super) fn keep_spots(&mut self, spots: Vec<Vec<f64>>) {
        if self.spots.is_empty() {
            self.spots = spots;
        }
    }

    fn count(&mut self, fault: Fault, [all, most]: [u64; 2]) {
        let own = self.counts.entry(fault).or_default();
        *own = [own[0] + all, own[1].max(most)];
    }

    /// The variance of the error that rounding to pixels, and spreading over them, leaves in a coordinate.
    pub fn localisation(&self) -> f64 {
        self.pixel * self.pixel / 6.0
    }

    pub fn warnings(&self) -> impl Iterator<Item = String> {
        self.counts.iter().map(|(fault, &[all, most])| {
            let [positions, frames, particles] = [(all, "position"), (all, "frame"), (most, "particle")]
                .map(|(count, noun)| format!("{count} {noun}{}", if count == 1 { "" } else { "s" }));
            match fault {
                Fault::Repeated => format!("left out {frames} that repeated the one before"),
                Fault::Unseen => format!("left out {positions} at one fixed value, such as 0,0, that stands for \"not seen\""),
                Fault::Copy => format!("left out {positions} of tracks that are listed twice, up to {most} in a frame"),
                Fault::Still => format!("left out {particles} that never moved, such as specks of dirt: {positions} in all"),
                Fault::Swapped => format!("left out {positions} at which identities were swapped"),
                Fault::Stray => format!("left out {positions} that strayed far from the track for one frame"),
                Fault::Jump => format!("left out {positions} after a jump far longer than any other step"),
                Fault::Filled => format!("left out {positions} that a tracker filled in, on the line between two others"),
                Fault::FilledFrame => format!("left out {frames} in which a tracker filled in many of the positions"),
                Fault::Rounded => format!(
                    "the coordinates are rounded to pixels of {}; {positions} were spread at random within theirs, which \
                     counts as an error of measurement",
                    rounded(self.pixel, 3)
                ),
            }
        })
    }
}
