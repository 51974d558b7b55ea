//! What to ask of a sketch beyond the default fit: the paper's hypothesis spaces, solvers and spectra.

use std::ops::RangeInclusive;

use serde::Deserialize;

use crate::terms::Coulomb;
use crate::{Error, Formula, Known, Method, Norm, Result, Sketch};

/// The largest space, and the most polynomials that double precision keeps apart.
const LARGEST: usize = 200;
const MOST_POLYNOMIALS: usize = 24;

/// The options of [`Sketch::study`](crate::Sketch::study). The default asks for nothing more than a fit.
#[derive(Debug, Clone, Default)]
pub struct Study {
    /// The solver.
    pub method: Method,
    /// The norm of `Tikhonov`, or the singular values of `Tsvd` (`L2` or `Weighted`).
    pub norm: Norm,
    /// Tikhonov's λ. The L-curve chooses it if it is not given.
    pub lambda: Option<f64>,
    /// The rank of `Tsvd`. The L-curve chooses it if it is not given.
    pub rank: Option<usize>,
    /// The hypothesis space. With the method `Auto`, the default fit is projected onto it.
    pub space: Option<Space>,
    /// A kernel to test against the data. With species, each kernel is tested against it.
    pub formula: Option<Formula>,
    /// Displacements at which to evaluate K, one coordinate after another.
    pub at: Option<Vec<f64>>,
    /// Parts of the force that are known. They are taken out before the fit, and added back after it.
    pub known: Vec<Known>,
}

/// A finite hypothesis space of radial kernels.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq)]
pub struct Space {
    /// The kind of functions.
    pub basis: Basis,
    /// How many for each kernel. It is chosen from the data if it is not given.
    pub size: Option<usize>,
    /// Where the pieces of splines meet.
    pub knots: Knots,
}

/// The functions of a hypothesis space.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Basis {
    /// B-splines of this degree, up to 3. Degree 0 is piecewise constant.
    Spline(usize),
    /// Polynomials, orthonormal under ρ̄.
    Polynomial,
    /// The leading eigenfunctions: those of H_G under the norm `L2`, and otherwise of H_R.
    Eigen,
}

impl Default for Basis {
    fn default() -> Self {
        Self::Spline(3)
    }
}

/// How the support 𝒳 is divided.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, Deserialize)]
#[cfg_attr(feature = "cli", derive(clap::ValueEnum))]
#[serde(rename_all = "lowercase")]
pub enum Knots {
    /// Into equal lengths.
    Uniform,
    /// Into equal probabilities.
    #[default]
    Quantile,
}

impl Basis {
    /// How many functions it may have.
    pub(super) fn sizes(self) -> RangeInclusive<usize> {
        match self {
            Self::Spline(degree) => degree.saturating_add(1)..=LARGEST,
            Self::Polynomial => 1..=MOST_POLYNOMIALS,
            Self::Eigen => 1..=LARGEST,
        }
    }
}

impl Study {
    pub(super) fn has_other_estimator(&self) -> bool {
        self.method != Method::Auto || self.space.is_some()
    }

    /// Whether it asks for nothing more than a fit.
    pub(crate) fn is_default(&self) -> bool {
        !self.has_other_estimator() && self.formula.is_none() && self.at.is_none() && self.known.is_empty()
    }

    /// Refuses known parts that this sketch or solver cannot take.
    pub(crate) fn check_known(&self, sketch: &Sketch) -> Result<()> {
        let species = if sketch.census.species.len() > 1 { &sketch.census.species[..] } else { &[] };
        let mut named = self.known.iter().flat_map(|known| &known.between).flatten();
        if let Some(name) = named.find(|name| !species.contains(name)) {
            let cause = format!("--known names the species {name:?}, and the kernels are between {species:?}");
            return Err(Error::new(cause, "Name two of those, or none"));
        }
        if !self.known.is_empty() && (self.has_other_estimator() || sketch.model.is_of_agents()) {
            return Err(Error::new("--known is for the default solver, and not for models of agents", "Leave it out"));
        }
        Ok(())
    }

    /// Refuses choices that do not go together, or not with this sketch.
    pub(crate) fn check(&self, sketch: &Sketch) -> Result<()> {
        let (Space { basis, size, .. }, at) = (self.space.unwrap_or_default(), self.at.as_deref().unwrap_or_default());
        let sizes = basis.sizes();
        let (cause, remedy): (String, _) = if sketch.model.general
            && (self.has_other_estimator() || self.formula.is_some())
        {
            ("other solvers, spaces and formulas are for radial kernels".into(), "Leave them out, or --kernel general")
        } else if sketch.segments.iter().any(|segment| segment.design.has::<Coulomb>())
            && (self.has_other_estimator() || self.formula.is_some())
        {
            ("other solvers, spaces and formulas are not offered with charges".into(), "Leave them out")
        } else if matches!(basis, Basis::Spline(4..)) || size.is_some_and(|size| !sizes.contains(&size)) {
            (
                format!(
                    "this basis has a degree of at most 3, and from {} to {} functions",
                    sizes.start(),
                    sizes.end()
                ),
                "Give another --size",
            )
        } else if self
            .lambda
            .is_some_and(|lambda| self.method != Method::Tikhonov || !(0.0..f64::INFINITY).contains(&lambda))
        {
            ("λ is a number from zero on, for Tikhonov's method".into(), "Give it with --method tikhonov")
        } else if self.rank.is_some_and(|rank| self.method != Method::Tsvd || rank == 0) {
            ("the rank is a number from one on, for the truncated SVD".into(), "Give it with --method tsvd")
        } else if self.method == Method::Tsvd && matches!(self.norm, Norm::H1 | Norm::Rkhs) {
            ("the truncated SVD is weighted or unweighted".into(), "Give --norm weighted or l2")
        } else if !at.len().is_multiple_of(sketch.data().dimension) || at.iter().any(|x| !x.is_finite()) {
            (
                "the displacements are not finite, or not of the data's dimension".into(),
                "Give an array of the shape [point, axis]",
            )
        } else {
            return Ok(());
        };
        Err(Error::new(cause, remedy))
    }
}
