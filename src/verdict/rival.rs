//! A fit of tracks is compared with the models of agents, on the first frames.

use std::sync::Arc;

use super::Case;
use crate::agents::{Rival, Tracks, rival};
use crate::{Model, Sketcher};

/// The positions that are looked at, and the fewest frames that show anything.
const POSITIONS: usize = 1 << 16;
const FEWEST: usize = 8;

impl Case<'_> {
    pub(super) fn rival(&self) -> Option<Rival> {
        let (sketch, model) = (self.sketch, self.sketch.model);
        let is_small = sketch.data().dimension <= 3 && sketch.census.species.len() <= 2;
        let has_tracks = self.is_moving() && sketch.census.is_followed() && sketch.excerpt.frames() >= FEWEST;
        // No model of agents has charges.
        if !(is_small && has_tracks && sketch.composition.charges.is_empty())
            || sketch.census.unknown_period().is_some()
        {
            return None;
        }
        // These causes are known, and no model of agents is the cure.
        if self
            .obstacles()
            .or_else(|| self.bonded())
            .or_else(|| self.gaps())
            .or_else(|| self.exposure().filter(|_| self.memory().is_some()))
            .is_some()
        {
            return None;
        }
        // It refuses what no model of agents can have.
        let mut sketcher = Sketcher::new(model.auto(true)).ok()?;
        let mut room = (POSITIONS / sketch.data().particles.max).max(FEWEST);
        // The frames are as they came, and a sketch of agents gives them back repaired.
        for run in &sketch.excerpt.runs {
            run.iter().take(room).try_for_each(|frame| sketcher.push(Arc::clone(frame))).ok()?;
            sketcher.end_run();
            room = room.saturating_sub(run.len());
        }
        let footage = sketcher.finish().footage;
        let frames = footage.frames(1);
        let settled = Model {
            coupling: Some(sketch.coupling()),
            cutoff: self.problem.basis().cutoff,
            centre: sketch.centre(),
            ..model
        };
        let is_doubted = self.found.persists || self.edges().is_some();
        rival(&Tracks::new(&frames, &sketch.census.species).ok()?, settled, self.found.counts_self, is_doubted).ok()?
    }
}
