//! Whether a sketch holds anything to fit.

use super::samples::MOST_FRAMES;
use crate::terms::{Bonds, check_tracks};
use crate::{Error, Result, Sampling, Sketch};

impl Sketch {
    pub(crate) fn check_content(&self) -> Result<()> {
        let data = self.data();
        let (cause, remedy) = if data.frames == 0 {
            ("there are no frames", "Push some before solving")
        } else if data.particles.max < 2 {
            ("no frame has two particles, so there are no pairs", "Check with `pairlaw inspect` how the file was read")
        } else if self.census.is_frozen() {
            ("every frame is the same: nothing moves", "Check that a copy of the positions was saved at each step")
        } else if data.frames == data.runs && self.model.sampling != Sampling::Equilibrium && !self.has_forces() {
            (
                "each run has a single frame, so there is no motion",
                "Give more frames, or use --equilibrium if they sample one",
            )
        } else if let Err(untracked) = check_tracks(self.model, self.census.is_followed()) {
            return Err(untracked);
        } else if self.composition.molecules > 0 && self.model.sampling != Sampling::Equilibrium && !self.has_forces() {
            return Err(Bonds::in_motion());
        } else if !self.samples.is_empty() && data.frames > MOST_FRAMES as u64 {
            return Err(Error::new(
                format!("a time course is limited to {MOST_FRAMES} frames, and there are {}", data.frames),
                "Take fewer with --frames, or give --confinement none if there is no outside force or growth",
            ));
        } else if self.model.is_of_agents() || !self.samples.is_empty() {
            return Ok(());
        } else if self.segments.is_empty() && self.model.inertial {
            (
                "order 2 needs six evenly spaced frames in a row, and there are none",
                "Give longer runs, with few frames missing",
            )
        } else if self.segments.is_empty() {
            (
                "no two particles are ever seen apart in successive frames",
                "Check with `pairlaw inspect` how the file was read, and try --no-ids",
            )
        } else {
            return Ok(());
        };
        Err(Error::new(cause, remedy))
    }
}
