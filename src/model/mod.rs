//! What is assumed about the particles.

mod angular;
mod bounds;
mod field;
mod share;
mod terms;

use serde::{Deserialize, Serialize};

pub(crate) use angular::Angular;
pub use bounds::Bounds;
pub(crate) use field::{Field, Mode, Placed};
pub(crate) use share::Share;
pub(crate) use terms::Terms;

use crate::{Error, Frame, Result};

/// The weight w of the pair sum in dX_i = −w Σ_j φ(r_ij) u_ij dt + √(2ν) dB_i.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize, clap::ValueEnum)]
#[serde(rename_all = "lowercase")]
#[non_exhaustive]
pub enum Coupling {
    /// w = 1/N, as in mean-field models.
    Mean,
    /// w = 1, as in molecular dynamics.
    Sum,
    /// w = 1/n, with n the particle's neighbours within the cutoff, as in bounded-confidence opinions and the cohesion
    /// of boids. It needs identities.
    Neighbours,
}

impl Coupling {
    pub(crate) fn weight(self, particles: usize) -> f64 {
        match self {
            Self::Mean => 1.0 / particles.max(1) as f64,
            Self::Sum | Self::Neighbours => 1.0,
        }
    }
}

/// How the frames of a run are related.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
#[non_exhaustive]
pub enum Sampling {
    /// The same particles, moving on from frame to frame.
    #[default]
    Trajectory,
    /// Samples of a Boltzmann equilibrium. Their times do not matter.
    Equilibrium,
    /// Each frame is a fresh sample of a larger population that moves on. The coupling is then `Mean`.
    Independent,
}

/// What happens between two frames.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
#[non_exhaustive]
pub enum Stepping {
    /// The motion goes on.
    #[default]
    Continuous,
    /// One update, x ← x + dt·force + noise, as in most agent-based models.
    Discrete,
    /// The data cannot tell. The curve is that of continuous motion, and the band covers both.
    Either,
}

/// An outside force −∇V(X_i) that is fitted together with the pair force.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, Serialize, Deserialize, clap::ValueEnum)]
#[serde(rename_all = "lowercase")]
#[non_exhaustive]
pub enum Confinement {
    /// No outside force.
    #[default]
    None,
    /// One velocity for all particles.
    Drift,
    /// V depends on the distance from the origin.
    Radial,
    /// Any smooth V.
    General,
}

impl Confinement {
    /// The dimension beyond which it has too many coefficients.
    fn max_dimension(self) -> usize {
        match self {
            Self::None | Self::Radial => crate::MAX_DIMENSION,
            Self::Drift => 500,
            Self::General => 14,
        }
    }
}

/// How many partners of each particle are used where there is no cutoff. Under one, all neighbours are.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, Serialize, Deserialize)]
pub enum Partners {
    /// All in frames of up to 4096 particles, and 1024 random ones in larger frames.
    #[default]
    Enough,
    /// Every pair.
    All,
    /// About this many random ones.
    Random(usize),
}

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
            _ if cutoff || self.angular => particles,
            Partners::Enough if particles > 4096 => 1024,
            Partners::Random(count) => count.clamp(2, particles).next_multiple_of(2),
            _ => particles,
        };
        (wanted * more).min(particles - 1)
    }

    /// Whether sketches of the two add up. Partners and seeds may differ.
    pub(crate) fn agrees_with(self, other: Self, periodic: bool) -> bool {
        let settled = |model: Self| Self {
            coupling: Some(model.coupling_in(periodic)),
            partners: Partners::All,
            seed: 0,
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
        if self.sampling == Sampling::Independent && self.coupling == Some(Coupling::Sum) {
            return Err(Error::new(
                "a sample of a larger population has the coupling mean, not sum",
                "Leave out --coupling",
            ));
        }
        if self.sampling == Sampling::Independent && self.angular {
            return Err(Error::new("fresh samples hold too little for a general kernel", "Use --kernel radial"));
        }
        check_positive("the cutoff", self.cutoff)
    }

    pub(crate) fn coupling_in(&self, periodic: bool) -> Coupling {
        let local = self.sampling != Sampling::Independent && (periodic || self.cutoff.is_some());
        self.coupling.unwrap_or(if local { Coupling::Sum } else { Coupling::Mean })
    }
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
