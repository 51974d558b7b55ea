//! Looks at some frames of the first run for signs of molecules and of charges that the file does not name.

use serde::{Deserialize, Serialize};

use crate::sketch::partings::Neighbours;
use crate::sketch::structure::Densities;
use crate::{Frame, Sampling, Sketch};

/// It looks at so many frames for each doubling of their number.
const PER_DOUBLING: u64 = 8;
/// The structure is taken from that many frames, and from more up to so many particles in all. Tuned, to keep its share
/// of the time small.
const PARTICLES: u64 = 50_000;

#[derive(Debug, Clone, Default, Serialize, Deserialize)]
pub(in crate::sketch) struct Watch {
    /// The run that it watches, the frames of it so far, and the number of the last that it looked at.
    run: Option<u64>,
    frames: u64,
    last: u64,
    neighbours: Neighbours,
    densities: Densities,
}

impl Watch {
    pub fn push(&mut self, run: u64, frame: &Frame, sketch: &mut Sketch) {
        let is_thermal = sketch.model.sampling == Sampling::Equilibrium || frame.stored_forces().is_some();
        let is_matter = (is_thermal || frame.cell().is_some()) && sketch.model.sampling != Sampling::Independent;
        if !is_matter || *self.run.get_or_insert(run) != run {
            return;
        }
        let number = self.frames;
        self.frames += 1;
        if !number.is_multiple_of(1 << (number / PER_DOUBLING).max(1).ilog2()) {
            return;
        }
        match number {
            0 => self.neighbours = Neighbours::of(frame),
            _ => self.neighbours.follow(number, frame),
        }
        if sketch.structure.frames < PER_DOUBLING.max(PARTICLES / frame.len().max(1) as u64) {
            sketch.structure.add(frame, &mut self.densities);
        }
        self.last = number;
    }

    pub fn finish(&self, sketch: &mut Sketch) {
        sketch.partings.add(self.neighbours.count(self.last));
    }
}
