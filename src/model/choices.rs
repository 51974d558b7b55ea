//! The alternatives that a [`Model`](super::Model) chooses among.

use serde::{Deserialize, Serialize};

/// The weight w of the pair sum in dX_i = −w Σ_j φ(r_ij) u_ij dt + √(2ν) dB_i.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
#[cfg_attr(feature = "cli", derive(clap::ValueEnum))]
#[serde(rename_all = "lowercase")]
#[non_exhaustive]
pub enum Coupling {
    /// w = 1/N, as in mean-field models.
    Mean,
    /// w = 1, as in molecular dynamics.
    Sum,
    /// w = 1/n, with n the particle's neighbours within the cutoff, as in bounded-confidence opinions and the cohesion
    /// of boids. It needs identities and a cutoff. Whether a particle counts as its own neighbour is found from the
    /// data.
    #[serde(alias = "neighbors")]
    #[cfg_attr(feature = "cli", value(alias = "neighbors"))]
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
    /// The data cannot tell. The band covers both, and the curve is that of continuous motion, or under the coupling
    /// `Neighbours` that of steps.
    Either,
}

impl Stepping {
    /// Models that average over the neighbours are nearly always stepped.
    pub(crate) fn is_stepped(self, averaged: bool) -> bool {
        self == Self::Discrete || (self == Self::Either && averaged)
    }
}

/// An outside force −∇V(X_i) that is fitted together with the pair force.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, Serialize, Deserialize)]
#[cfg_attr(feature = "cli", derive(clap::ValueEnum))]
#[serde(rename_all = "lowercase")]
#[non_exhaustive]
pub enum Confinement {
    /// No outside force.
    #[default]
    None,
    /// One velocity for all particles.
    Drift,
    /// V depends on the distance from a centre.
    Radial,
    /// Any smooth V.
    General,
}

/// How many partners of each particle are used where there is no cutoff. Under one, all neighbours are.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, Serialize, Deserialize)]
pub enum Partners {
    /// All in frames of up to 4096 particles. Larger frames are sampled, at a cost that grows only as their size.
    #[default]
    Enough,
    /// Every pair.
    All,
    /// About this many random ones.
    Random(usize),
}
