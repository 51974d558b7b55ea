//! A fit of tracks is compared with the models of agents, on the first frames.

use super::Case;
use crate::agents::{Rival, Tracks, rival};
use crate::{Confinement, Model};

/// The positions that are looked at, and the fewest frames that show anything.
const POSITIONS: usize = 1 << 16;
const FEWEST: usize = 8;

impl Case<'_> {
    pub(super) fn rival(&self) -> Option<Rival> {
        let (sketch, model) = (self.sketch, self.sketch.model);
        let is_plain = !model.general && model.confinement != Confinement::General && sketch.census.species.len() <= 2;
        if !(self.is_moving() && sketch.census.is_followed() && is_plain) || sketch.census.unknown_period().is_some() {
            return None;
        }
        let frames =
            (0..).zip(&sketch.excerpt.runs).flat_map(|(run, frames)| frames.iter().map(move |frame| (run, frame)));
        let frames = Vec::from_iter(frames.take((POSITIONS / sketch.data().particles.max).max(FEWEST)));
        if frames.len() < FEWEST || frames[0].1.weights().is_some() || frames[0].1.dimension > 3 {
            return None;
        }
        let settled = Model { coupling: Some(sketch.coupling()), cutoff: self.problem.basis().cutoff, ..model };
        let is_doubted = self.found.persists || self.edges().is_some();
        rival(&Tracks::new(&frames, &sketch.census.species).ok()?, settled, self.found.counts_self, is_doubted).ok()?
    }
}
