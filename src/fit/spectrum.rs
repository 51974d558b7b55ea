//! What a fit says of identifiability: its spectrum, its solver, and the test of a typed kernel.

use serde::{Deserialize, Serialize};

/// How the normal equations Āc = b are solved.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, Serialize, Deserialize)]
#[cfg_attr(feature = "cli", derive(clap::ValueEnum))]
#[serde(rename_all = "lowercase")]
pub enum Method {
    /// Gaussian priors, averaged by their evidence.
    #[default]
    Auto,
    /// Least squares, by the pseudo-inverse.
    Lstsq,
    /// (Ā + λB)⁻¹b, with B from the norm.
    Tikhonov,
    /// Least squares on the leading eigenfunctions.
    Tsvd,
}

/// A norm on kernels.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, Serialize, Deserialize)]
#[cfg_attr(feature = "cli", derive(clap::ValueEnum))]
#[serde(rename_all = "lowercase")]
pub enum Norm {
    /// L²(𝒳), over the distances seen.
    L2,
    /// L²(ρ̄).
    #[default]
    Weighted,
    /// H¹(𝒳), with distances in units of the width of 𝒳 in the derivative.
    H1,
    /// That of the RKHS H_R.
    Rkhs,
}

/// What the data can determine, on the hypothesis space. Lists go by descending eigenvalue.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct Spectrum {
    /// The γ of Āc = γPc.
    pub weighted: Vec<f64>,
    /// The λ of Āc = λGc.
    pub unweighted: Vec<f64>,
    /// How many weighted modes of b rise three standard deviations above its noise.
    pub identifiable: usize,
    /// The Picard coefficients |uᵀb|, weighted and unweighted.
    pub picard: [Vec<f64>; 2],
    /// The standard deviation of each weighted one.
    pub noise: Vec<f64>,
    /// The largest eigenvalue over the smallest, weighted and unweighted; `None` if that is zero.
    pub condition: [Option<f64>; 2],
    /// The smallest weighted eigenvalue.
    pub coercivity: f64,
    /// The ends of the support 𝒳 of ρ̄.
    pub support: [f64; 2],
    /// Of the estimate's part in the space.
    pub norms: Norms,
}

impl Spectrum {
    /// For a fit of agents, which has none.
    pub(crate) fn empty(support: [f64; 2]) -> Self {
        let (weighted, unweighted, identifiable, picard, noise, condition, coercivity) = Default::default();
        let norms = Norms { l2: 0.0, weighted: 0.0, rkhs: 0.0, bilinear: 0.0 };
        Self { weighted, unweighted, identifiable, picard, noise, condition, coercivity, support, norms }
    }
}

/// The leading weighted eigenfunctions, and what the fit leaves over along them.
#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct Diagnostics {
    /// Distances as rows of one number, or for a general kernel displacements.
    pub points: Vec<Vec<f64>>,
    /// For each mode, a row for each point. They are orthonormal in L²(ρ̄). With species, each is the mean over the
    /// kernels of such a function.
    pub eigenfunctions: Vec<Vec<Vec<f64>>>,
    /// The middles of stretches of time, in frames from the start of a run. Empty for fresh samples, and for very many
    /// small frames.
    pub frames: Vec<f64>,
    /// For each mode, the default fit's residual in each stretch, over the root mean square of them all.
    pub residuals: Vec<Vec<f64>>,
}

/// The size of a kernel.
#[derive(Debug, Clone, Copy, PartialEq, Serialize, Deserialize)]
pub struct Norms {
    /// In L²(𝒳).
    pub l2: f64,
    /// In L²(ρ̄).
    pub weighted: f64,
    /// In H_R, or H_Q for a general kernel.
    pub rkhs: f64,
    /// √⟪φ, φ⟫.
    pub bilinear: f64,
}

/// The solver that gave a fit, with every choice settled.
#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct Solved {
    /// The method.
    pub method: Method,
    /// Its norm, if it has one.
    pub norm: Option<Norm>,
    /// The size of the hypothesis space, if one was used.
    pub size: Option<usize>,
    /// Tikhonov's λ.
    pub lambda: Option<f64>,
    /// The rank of a truncated SVD.
    pub rank: Option<usize>,
    /// If the L-curve chose: λ or the rank, the residual and the norm of each of its points.
    pub l_curve: Vec<[f64; 3]>,
}

/// What the data say of a typed kernel.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct Tested {
    /// As it was typed.
    pub formula: String,
    /// The share of its square norm in L²(ρ̄) that lies in modes which this data would show above the noise.
    pub identifiable: f64,
    /// The χ² of its residual, on the leading modes.
    pub chi_squared: f64,
    /// How many those are.
    pub modes: usize,
    /// Whether that is beyond chance, at the 1% level.
    pub rejected: bool,
    /// The kernel that was tested, as in [`Kernel::between`](crate::Kernel::between).
    #[serde(default)]
    pub between: Option<[String; 2]>,
    /// With species, the test of each kernel while the others are left free. The fields above are then those of the
    /// kernel that the formula fits worst, and `rejected` is at the 1% level for all of them together.
    #[serde(default)]
    pub kernels: Vec<Self>,
}

/// An array to export, in row-major order.
#[derive(Debug, Clone, PartialEq)]
pub struct Array {
    /// Its name.
    pub name: &'static str,
    /// Its length along each index.
    pub shape: Vec<usize>,
    /// Its entries.
    pub values: Vec<f64>,
}
