//! What is assumed about the particles.

use serde::{Deserialize, Serialize};

use crate::{Error, Result};

/// The weight w of the pair sum in dX_i = −w Σ_j φ(r_ij) u_ij dt + √(2ν) dB_i.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize, clap::ValueEnum)]
#[serde(rename_all = "lowercase")]
#[non_exhaustive]
pub enum Coupling {
    /// w = 1/N, as in mean-field models.
    Mean,
    /// w = 1, as in molecular dynamics.
    Sum,
}

impl Coupling {
    pub(crate) fn weight(self, particles: usize) -> f64 {
        match self {
            Self::Mean => 1.0 / particles.max(1) as f64,
            Self::Sum => 1.0,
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
}

/// The choices that decide what is gathered from the frames. The default suits overdamped particles in motion.
///
/// ```
/// use pairlaw::{Model, Sampling};
///
/// let liquid = Model::default().sampling(Sampling::Equilibrium).cutoff(3.0);
/// ```
#[derive(Debug, Clone, Copy, Default, PartialEq)]
pub struct Model {
    pub(crate) sampling: Sampling,
    pub(crate) coupling: Option<Coupling>,
    pub(crate) cutoff: Option<f64>,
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

    pub(crate) fn coupling_in(&self, periodic: bool) -> Coupling {
        self.coupling.unwrap_or(if periodic || self.cutoff.is_some() { Coupling::Sum } else { Coupling::Mean })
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
