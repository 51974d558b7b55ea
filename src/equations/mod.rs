//! From the sums of a sketch to the normal equations of Lang and Lu.
//!
//! Their loss, in the expectation form of Remark 3.3, is a quadratic in the coefficients c of the force:
//!
//! ```text
//! loss(c) = cᵀAc − 2bᵀc        A = ∫ Σ_i F_i·F_iᵀ dt        b = ν∫D dt − ΔE
//! ```
//!
//! A is the normal matrix (5.1), and b the vector (5.2), each times N·T. The remark prints the term in ν with the wrong
//! sign. The minimum (5.3) solves the normal equations Ac = b, which for particles are Itô's formula for E.
//!
//! With identities, what pulls one species says nothing of what pulls another, so A has a block for each. Those
//! *groups* of kernels are kept apart throughout, and share only ν and the terms that are no pair force.

mod basis;
mod known;
mod map;
mod missed;
mod normal;
mod sampling;
mod select;
mod settle;
mod sums;
mod unknowns;
mod views;

pub(crate) use basis::CommonBasis;
pub(crate) use missed::Missed;
pub(crate) use normal::{Equations, NormalEquations, StepResiduals, TINY, Variation, Whitened};
pub(crate) use sampling::SamplingNoise;
pub(crate) use select::Selection;
pub(crate) use sums::{Overall, Sums};
pub(crate) use unknowns::{Pairing, Unknowns};
pub(crate) use views::{View, Views};
