//! What is assumed about the particles.

mod bounds;
mod choices;
mod given;

use serde::{Deserialize, Serialize};

pub use bounds::Bounds;
pub use choices::{Confinement, Coupling, Partners, Sampling, Stepping};
pub use given::Given;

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
    pub(crate) general: bool,
    pub(crate) partners: Partners,
    pub(crate) seed: u64,
    pub(crate) inertial: bool,
    pub(crate) stepping: Option<Stepping>,
    pub(crate) walls: Option<Bounds>,
    pub(crate) window: Option<Bounds>,
}

impl Model {
    /// Says how the frames are related.
    #[must_use]
    pub fn sampling(self, sampling: Sampling) -> Self {
        Self { sampling, ..self }
    }

    /// Sets the coupling. By default it is `Sum` with a cutoff, in a periodic cell or for stored forces, and otherwise
    /// `Mean`.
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
        Self { general, ..self }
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

    /// Whether stored forces are fitted where the frames have them. They are not if the model says how the particles
    /// move.
    pub fn takes_forces(self) -> bool {
        self.sampling != Sampling::Independent && !self.inertial && self.stepping.is_none()
    }

    pub(crate) fn is_bounded(self) -> bool {
        self.walls.is_some() || self.window.is_some()
    }

    /// Whether the frames are fresh samples whose size says how much of the population is in view. Their pair sums are
    /// gathered with w = 1, and divided by the mean count when they are solved.
    pub(crate) fn counts_matter(self) -> bool {
        self.sampling == Sampling::Independent && self.window.is_some()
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

    /// Whether sketches of the two add up. Partners and seeds may differ, and the sums serve either stepping.
    pub(crate) fn agrees_with(self, other: Self, local: bool) -> bool {
        let settled = |model: Self| Self {
            coupling: Some(model.coupling_in(local)),
            partners: Partners::All,
            seed: 0,
            stepping: None,
            ..model
        };
        settled(self) == settled(other)
    }

    /// `local` says that the frames call for a plain sum, as those in a periodic cell do.
    pub(crate) fn coupling_in(&self, local: bool) -> Coupling {
        let local = self.sampling != Sampling::Independent && (local || self.cutoff.is_some() || self.window.is_some());
        self.coupling.unwrap_or(if local { Coupling::Sum } else { Coupling::Mean })
    }
}
