//! The radial pair force of Lang and Lu, K(z) = φ(|z|) z/|z|, with φ = Σ c_k B_k on cubic splines and Ψ_k′ = B_k:
//!
//! ```text
//! F_ik = w Σ_{j≠i} B_k(r_ij) u_ij        E_k = w Σ_{i<j} Ψ_k(r_ij)        D_k = w Σ_{i≠j} ΔΨ_k(r_ij)
//! ```
//!
//! The loops of [`crate::pairs`] sum these as they find the partners.

use std::ops::Range;

use faer::Mat;
use rayon::prelude::*;
use serde::{Deserialize, Serialize};

use super::priors::{self, Beliefs, Evidence, Part, Prior, Priors, Smooth};
use super::{Request, Role, Scales, Support, Term, Tests, curve};
use crate::basis::{Grid, PairDensity, Splines};
use crate::{Cell, Result};

/// The smooth test functions of one kernel, and the fewest of each of several. Tuned: see `tests/fit/fresh.rs`.
const SMOOTH_TESTS: usize = 12;
const FEWEST_TESTS: usize = 4;
/// Correlations in the family of smooth priors. Tuned: see `benches/accuracy.py`.
const CORRELATIONS: usize = 30;

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub(crate) struct Radial(pub Splines);

impl Term for Radial {
    fn new(Request { scales, .. }: &Request) -> Option<Self> {
        Some(Self(Splines::new(Grid::resolving(scales.span(), scales.resolution))))
    }

    fn covers(&self, scales: &Scales, _: &[f64]) -> bool {
        curve::covers(&self.0, scales.longest()) && 2.0 * self.0.grid.units() >= scales.resolution
    }

    fn len(&self) -> usize {
        self.0.len()
    }

    fn is_pair(&self) -> bool {
        true
    }

    fn splines(&self) -> Option<&Splines> {
        Some(&self.0)
    }

    fn covering(all: &[(&Self, f64)], octaves: u32) -> Self {
        Self(curve::covering(all.iter().map(|(own, samples)| (&own.0, *samples)), octaves))
    }

    fn project(&self, other: &Self, role: Role) -> Mat<f64> {
        curve::project(&self.0, &other.0, role)
    }

    fn tests(&self, support: Support) -> Tests {
        curve::tests(&self.0, support.distances)
    }

    fn smooth_tests(&self, support: Support, kernels: usize) -> Mat<f64> {
        let each = (SMOOTH_TESTS as f64 / (kernels as f64).sqrt()) as usize;
        curve::smooth_tests(&self.0, support.distances, each.max(FEWEST_TESTS))
    }

    fn add_priors<'a>(&'a self, beliefs: Beliefs<'a>, columns: Range<usize>, parts: &mut Vec<Part<'a>>) {
        let distances = beliefs.support.distances;
        let smooth = Smooth::new(&self.0, distances, beliefs.cutoff, beliefs.cores).adding_up(beliefs.adds_up);
        parts.push(Part { columns, priors: Box::new(Curves { splines: &self.0, distances, smooth }) });
    }

    fn design(&self, points: &[f64], dimension: usize, _: Option<&Cell>) -> Mat<f64> {
        curve::design(&self.0, points, dimension)
    }
}

/// Smooth forces, and forces that jump.
struct Curves<'a> {
    splines: &'a Splines,
    distances: &'a PairDensity,
    smooth: Smooth<'a>,
}

impl Priors for Curves<'_> {
    fn pilots(&self, tolerance: f64) -> Result<Vec<Mat<f64>>> {
        Ok(self.smooth.pilots(tolerance))
    }

    fn linear(&self) -> Option<Mat<f64>> {
        Some(self.smooth.linear())
    }

    fn family(&self, evidence: Evidence) -> Result<Vec<Prior>> {
        let zones = evidence.equations.map(|(design, data)| priors::zones(self.splines, self.distances, design, data));
        // Short forces take half of the family, and the other half must not get too small.
        let share = if self.smooth.is_short { (2.0 * evidence.share).min(1.0) } else { evidence.share };
        let count = (CORRELATIONS as f64 * share).round() as usize;
        Ok(self.smooth.family(count, evidence.tolerance).chain(zones.unwrap_or_default()).collect())
    }
}
