//! The default solver: treat b as data with a covariance, put Gaussian priors on the force, and average their
//! posteriors by their evidence. With a flat prior, that would be the least-squares estimator (5.3) of Lang and Lu.
//!
//! The `solver` finds ν and the force from one another, each `group` of kernels on its own. One function makes every
//! `band`, for all the `tables` that users see.

mod band;
pub(crate) mod curves;
mod explained;
mod group;
mod interaction;
mod kernels;
mod marginal;
mod nu;
mod posterior;
mod solution;
mod solver;
mod start;
pub(crate) mod tables;
#[cfg(test)]
mod tests;

pub(crate) use explained::explained;
pub(crate) use nu::{Fluctuations, MAX_FEEDBACK, NuEstimate};
pub(crate) use posterior::Posterior;
pub(crate) use solution::Solution;
pub(crate) use solver::{Effort, Solver};
