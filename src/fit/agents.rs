//! The parts of a fit that only agents have: alignment, propulsion, force maps, and the models that were compared.

use serde::{Deserialize, Serialize};

use super::{Estimate, Kernel};

/// ψ(r) as a table, in the term w Σ_j ψ(r_ij)(V_j − V_i). The fields are those of a [`Kernel`].
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct Alignment {
    /// `[A, B]` is what a B does to an A; `None` when one curve serves all particles.
    pub between: Option<[String; 2]>,
    /// Ascending distances.
    pub r: Vec<f64>,
    /// A rate; positive makes the velocities alike.
    pub psi: Vec<Option<f64>>,
    /// The lower edge of the pointwise 95% band.
    pub low: Vec<Option<f64>>,
    /// Its upper edge.
    pub high: Vec<Option<f64>>,
    /// The density of the pair distances.
    pub rho: Vec<f64>,
    /// False where too few pairs lie to say anything.
    pub observed: Vec<bool>,
}

/// f(|V|) as a table, in the term f(|V_i|) V_i/|V_i|.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct Propulsion {
    /// Ascending speeds.
    pub speed: Vec<f64>,
    /// An acceleration; positive speeds up.
    pub value: Vec<Option<f64>>,
    /// The lower edge of the pointwise 95% band.
    pub low: Vec<Option<f64>>,
    /// Its upper edge.
    pub high: Vec<Option<f64>>,
    /// The density of the speeds.
    pub rho: Vec<f64>,
    /// False where too few speeds lie to say anything.
    pub observed: Vec<bool>,
}

impl Alignment {
    /// The same table with ψ in the place of φ, for what interpolates or draws a kernel.
    pub fn table(&self) -> Kernel {
        let Self { between, r, psi, low, high, rho, observed } = self.clone();
        Kernel { between, ..Kernel::of_curve(r, [psi, low, high], rho, observed) }
    }
}

impl From<Kernel> for Alignment {
    fn from(Kernel { between, r, phi, low, high, rho, observed, .. }: Kernel) -> Self {
        Self { between, r, psi: phi, low, high, rho, observed }
    }
}

impl Propulsion {
    /// The same table with the speed in the place of r and f in that of φ.
    pub fn table(&self) -> Kernel {
        let Self { speed, value, low, high, rho, observed } = self.clone();
        Kernel::of_curve(speed, [value, low, high], rho, observed)
    }
}

impl From<Kernel> for Propulsion {
    fn from(Kernel { r, phi, low, high, rho, observed, .. }: Kernel) -> Self {
        Self { speed: r, value: phi, low, high, rho, observed }
    }
}

/// The velocity U_i that each particle has of its own at order 1: ⟨U(t)·U(0)⟩ = speed² exp(−t/persistence).
#[derive(Debug, Clone, Copy, PartialEq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct Drive {
    /// The root mean square of |U|.
    pub speed: Estimate,
    /// The time over which it is forgotten.
    pub persistence: Estimate,
    /// Whether only its direction changes, as in active Brownian particles. Otherwise each component is an
    /// Ornstein–Uhlenbeck process.
    pub fixed_length: bool,
}

impl Drive {
    /// One that is known exactly, for a simulation.
    pub fn new(speed: f64, persistence: f64, fixed_length: bool) -> Self {
        let [speed, persistence] = [speed, persistence].map(|value| Estimate { value, sd: 0.0 });
        Self { speed, persistence, fixed_length }
    }
}

/// What one neighbour does to an agent, by its place in the agent's own frame. Left and right are mirror images, and in
/// three dimensions the map turns about the heading.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct ForceMap {
    /// The edges of the cells along the heading, from behind to ahead.
    pub ahead: Vec<f64>,
    /// Their edges across it, from zero on.
    pub aside: Vec<f64>,
    /// The force along the heading; positive speeds up. At constant speed it is empty.
    pub speeding: Vec<Vec<Option<Estimate>>>,
    /// The force across it; positive turns towards the neighbour. Both are indexed by `[ahead][aside]`, and are `None`
    /// where too few neighbours were seen.
    pub turning: Vec<Vec<Option<Estimate>>>,
}

/// One of the models that `--auto` compared.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct Compared {
    /// The options that ask for it.
    pub options: String,
    /// The share of the mean square step that it fails to predict, on steps that were held out. Lower is better.
    pub error: f64,
    /// How much worse than the best model it predicts, in standard errors of the difference.
    pub behind: f64,
    /// Whether it is the one that was fitted: the simplest that is not clearly behind.
    pub chosen: bool,
}

/// [`Explained`](super::Explained) for the change of the velocity over several frames, in which errors of the positions
/// matter less.
#[derive(Debug, Clone, Copy, PartialEq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct Horizon {
    /// The time over which the change is taken.
    pub time: f64,
    /// What all terms predict.
    pub total: f64,
    /// What the pair terms add to the others.
    pub pairs: f64,
}
