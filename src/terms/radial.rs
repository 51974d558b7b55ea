//! The radial pair force of Lang and Lu, K(z) = φ(|z|) z/|z|, with φ = Σ c_k B_k on cubic splines and Ψ_k′ = B_k:
//!
//! ```text
//! F_ik = w Σ_{j≠i} B_k(r_ij) u_ij        E_k = w Σ_{i<j} Ψ_k(r_ij)        D_k = w Σ_{i≠j} ΔΨ_k(r_ij)
//! ```
//!
//! The loops of [`crate::pairs`] sum these as they find the partners.

use std::ops::Range;

use faer::Mat;
use serde::{Deserialize, Serialize};

use super::priors::{Beliefs, Curves, Part, Smooth};
use super::{Request, Role, Scales, Support, Term, Tests, curve};
use crate::Cell;
use crate::basis::{Grid, Splines};

/// The smooth test functions of one kernel, and the fewest of each of several. Tuned: see `tests/fit/fresh.rs`.
const SMOOTH_TESTS: usize = 12;
const FEWEST_TESTS: usize = 4;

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
        let smooth = Smooth::new(self.0.sites(), distances, beliefs.cutoff, beliefs.cores).adding_up(beliefs.adds_up);
        parts.push(Part { columns, priors: Box::new(Curves::new(smooth, beliefs.is_cut_off)) });
    }

    fn design(&self, points: &[f64], dimension: usize, _: Option<&Cell>) -> Mat<f64> {
        curve::design(&self.0, points, dimension)
    }
}
