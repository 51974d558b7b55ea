//! What is assumed about the particles.

mod angular;
mod bounds;
mod choices;
mod field;
mod placed;
mod share;
mod taper;
mod terms;

use serde::{Deserialize, Serialize};

pub(crate) use angular::Angular;
pub use bounds::Bounds;
pub use choices::{Confinement, Coupling, Partners, Sampling, Stepping};
pub(crate) use field::{Field, Mode};
pub(crate) use placed::Placed;
pub(crate) use share::Share;
pub(crate) use taper::Taper;
pub(crate) use terms::{Terms, Tracking};

use crate::{Error, Frame, Result, since};

/// The choices that decide what is gathered from the frames. The default suits overdamped particles in motion.
///
/// ```
/// use pairlaw::{Model, Sampling};
///
/// let liquid = Model::default().sampling(Sampling::Equilibrium).cutoff(3.0);
/// ```
#[derive(Debug, Clone, Copy, Default, PartialEq, Serialize, Deserialize)]
pub struct Model {
    pub(crate) sampling: Sampling,
    pub(crate) coupling: Option<Coupling>,
    pub(crate) cutoff: Option<f64>,
    pub(crate) confinement: Confinement,
    pub(crate) angular: bool,
    pub(crate) partners: Partners,
    pub(crate) seed: u64,
    #[serde(deserialize_with = "since::two")]
    pub(crate) inertial: bool,
    #[serde(deserialize_with = "since::two")]
    pub(crate) stepping: Option<Stepping>,
    #[serde(deserialize_with = "since::two")]
    pub(crate) walls: Option<Bounds>,
    #[serde(deserialize_with = "since::two")]
    pub(crate) window: Option<Bounds>,
}

impl Model {
    /// Says how the frames are related.
    #[must_use]
    pub fn sampling(self, sampling: Sampling) -> Self {
        Self { sampling, ..self }
    }

    /// Sets the coupling. By default it is `Sum` with a cutoff or in a periodic cell, and otherwise `Mean`.
    #[must_use]
    pub fn coupling(self, coupling: impl Into<Option<Coupling>>) -> Self {
        Self { coupling: coupling.into(), ..self }
    }

    /// Says that φ is zero from this distance on. In a periodic cell there is always a cutoff, by default a
    /// generous one.
    #[must_use]
    pub fn cutoff(self, cutoff: impl Into<Option<f64>>) -> Self {
        Self { cutoff: cutoff.into(), ..self }
    }

    /// Fits an outside force too.
    #[must_use]
    pub fn confinement(self, confinement: Confinement) -> Self {
        Self { confinement, ..self }
    }

    /// Fits K = ∇Φ with no radial symmetry, in up to three dimensions. Its odd part needs identities.
    #[must_use]
    pub fn general(self, general: bool) -> Self {
        Self { angular: general, ..self }
    }

    /// Fits the equation of order 2, with inertia and friction. It needs identities, and six frames in a row.
    #[must_use]
    pub fn inertial(self, inertial: bool) -> Self {
        Self { inertial, ..self }
    }

    /// Says what happens between two frames. By default it is chosen from the data.
    #[must_use]
    pub fn stepping(self, stepping: impl Into<Option<Stepping>>) -> Self {
        Self { stepping: stepping.into(), ..self }
    }

    /// Says that the particles are shut in this rectangle.
    #[must_use]
    pub fn walls(self, walls: impl Into<Option<Bounds>>) -> Self {
        Self { walls: walls.into(), ..self }
    }

    /// Says that this rectangle is all that is seen of a larger system. There is then always a cutoff, by default a
    /// sixth of its width or less.
    #[must_use]
    pub fn window(self, window: impl Into<Option<Bounds>>) -> Self {
        Self { window: window.into(), ..self }
    }

    /// Whether it is of order 2, for which stored velocities are worth reading.
    pub fn is_inertial(self) -> bool {
        self.inertial
    }

    pub(crate) fn is_bounded(self) -> bool {
        self.walls.is_some() || self.window.is_some()
    }

    pub(crate) fn needs_tracks(self) -> bool {
        self.inertial || self.is_averaged()
    }

    pub(crate) fn is_averaged(self) -> bool {
        self.coupling == Some(Coupling::Neighbours)
    }

    /// Sets the Monte Carlo partners.
    #[must_use]
    pub fn partners(self, partners: Partners) -> Self {
        Self { partners, ..self }
    }

    /// Seeds the choice of Monte Carlo partners, and of the subsets that measure the noise of fresh samples.
    #[must_use]
    pub fn seed(self, seed: u64) -> Self {
        Self { seed, ..self }
    }

    /// The partners of each of so many particles, when `more` times the usual number are wanted. Random ones come in
    /// twos, one on either side.
    pub(crate) fn partners_among(self, particles: usize, more: usize, cutoff: bool) -> usize {
        let wanted = match self.partners {
            _ if cutoff || self.angular || (self.is_bounded() && !self.inertial) => particles,
            Partners::Enough if particles > 4096 => 1024,
            Partners::Random(count) => count.clamp(2, particles).next_multiple_of(2),
            _ => particles,
        };
        (wanted * more).min(particles - 1)
    }

    /// Whether sketches of the two add up. Partners and seeds may differ, and the sums serve either stepping.
    pub(crate) fn agrees_with(self, other: Self, periodic: bool) -> bool {
        let settled = |model: Self| Self {
            coupling: Some(model.coupling_in(periodic)),
            partners: Partners::All,
            seed: 0,
            stepping: None,
            ..model
        };
        settled(self) == settled(other)
    }

    pub(crate) fn check_frame(self, frame: &Frame) -> Result<()> {
        if let Some((cutoff, cell)) =
            self.cutoff.zip(frame.cell()).filter(|(cutoff, cell)| *cutoff > cell.largest_cutoff())
        {
            return Err(Error::new(
                format!(
                    "the cutoff {cutoff} is more than half the shortest periodic side, so a pair would count twice"
                ),
                format!("Give --cutoff {} or less, or leave it out", cell.largest_cutoff()),
            ));
        }
        self.walls.map(|walls| walls.check_walls(frame)).transpose()?;
        self.window.map(|window| window.check_window(frame, self.cutoff)).transpose()?;
        if self.needs_tracks() && frame.ids().is_none() {
            return Err(untracked());
        }
        if self.angular && frame.dimension > 3 {
            return Err(Error::new(
                format!("a general kernel is limited to 3 dimensions, and there are {}", frame.dimension),
                "Use --kernel radial",
            ));
        }
        if frame.dimension > self.confinement.max_dimension() {
            return Err(Error::new(
                format!(
                    "this confinement is limited to {} dimensions, and there are {}",
                    self.confinement.max_dimension(),
                    frame.dimension
                ),
                "Use --confinement radial, or fewer coordinates",
            ));
        }
        Ok(())
    }

    pub(crate) fn check(self) -> Result<()> {
        let (fresh, moving) = (self.sampling == Sampling::Independent, self.sampling == Sampling::Trajectory);
        let clashes = [
            (
                fresh && self.coupling.is_some_and(|coupling| coupling != Coupling::Mean),
                "a sample of a larger population has the coupling mean, not sum or neighbours",
                "Leave out --coupling",
            ),
            (fresh && self.angular, "fresh samples hold too little for a general kernel", "Use --kernel radial"),
            (fresh && self.is_bounded(), "fresh samples cannot be fitted with walls or a window", "Leave those out"),
            (
                !moving && (self.needs_tracks() || self.stepping == Some(Stepping::Discrete)),
                "--order 2, --discrete and --coupling neighbours are about the motion from frame to frame, which samples do not show",
                "Leave them out, or leave out --equilibrium and --independent",
            ),
            (
                self.angular && (self.is_bounded() || self.is_averaged()),
                "a general kernel cannot be fitted with walls, a window or the coupling neighbours",
                "Use --kernel radial",
            ),
            (
                self.is_averaged() && self.cutoff.is_none(),
                "the coupling neighbours depends on how far neighbours are",
                "Give that distance with --cutoff",
            ),
            (
                self.window.is_some() && self.coupling == Some(Coupling::Mean),
                "the coupling mean divides by all particles, and a window shows only some",
                "Leave out --coupling, and multiply φ by their number",
            ),
        ];
        match clashes.into_iter().find(|(clash, ..)| *clash) {
            Some((_, cause, remedy)) => Err(Error::new(cause, remedy)),
            None => check_positive("the cutoff", self.cutoff),
        }
    }

    pub(crate) fn coupling_in(&self, periodic: bool) -> Coupling {
        let local =
            self.sampling != Sampling::Independent && (periodic || self.cutoff.is_some() || self.window.is_some());
        self.coupling.unwrap_or(if local { Coupling::Sum } else { Coupling::Mean })
    }
}

/// For a model that needs tracks, and frames without them.
pub(crate) fn untracked() -> Error {
    Error::new(
        "--order 2 and --coupling neighbours need identities that link one frame to the next",
        "Name their column with --columns id=NAME, or use --equilibrium for a thermal system",
    )
}

/// Refuses a constant that is not positive, or so extreme that its powers overflow.
pub(crate) fn check_positive(name: &str, value: Option<f64>) -> Result<()> {
    match value {
        Some(value) if !(1e-60..=1e60).contains(&value) => {
            Err(Error::new(format!("{name} is {value:e}"), "Give a positive number, between 1e-60 and 1e60"))
        }
        _ => Ok(()),
    }
}
