//! Gaussian priors on a term's unknowns: a curve's values at its spline sites, or any other term's coefficients.
//!
//! A prior is given as a factor. Its covariance is `factor · factorᵀ` times an amplitude, which the solver finds.

mod curves;
mod smooth;
mod zones;

use std::ops::Range;

use faer::{Col, ColRef, Mat, MatRef};

pub(crate) use curves::Curves;
pub(super) use smooth::Smooth;
use zones::zones;

use super::Support;
use crate::Result;
use crate::basis::Splines;

#[derive(Clone)]
pub(crate) struct Prior {
    /// It gives a mean square of one over the data.
    pub factor: Mat<f64>,
    /// Its probability, among all priors that are averaged.
    pub weight: f64,
}

impl Prior {
    /// For a prior that is as likely as any other.
    pub fn alone(factor: Mat<f64>) -> Self {
        Self { factor, weight: 1.0 }
    }
}

/// What is known of a term before its equations are solved.
#[derive(Clone, Copy)]
pub(crate) struct Beliefs<'a> {
    pub support: Support<'a>,
    /// Those of the radial pair force.
    pub splines: &'a Splines,
    /// A cutoff that the user gave.
    pub cutoff: Option<f64>,
    /// Whether the data could show a force that diverges at zero.
    pub cores: bool,
    /// Whether the coupling is `sum`.
    pub adds_up: bool,
    /// Whether the frames are of a program of molecular dynamics, which cuts its forces off where they are small.
    pub is_cut_off: bool,
    /// The root mean square of its first column.
    pub size: f64,
}

/// What a family of priors is chosen for.
#[derive(Clone, Copy)]
pub(crate) struct Evidence<'a> {
    /// The whitened equations of these unknowns, if priors are wanted that must be placed by the data.
    pub equations: Option<(MatRef<'a, f64>, ColRef<'a, f64>)>,
    /// The variance that a factor may leave out.
    pub tolerance: f64,
    /// The share of the usual family that there is time for.
    pub share: f64,
}

/// Unknowns that have their priors together.
pub(crate) struct Part<'a> {
    pub columns: Range<usize>,
    pub priors: Box<dyn Priors + 'a>,
}

pub(crate) trait Priors: Send + Sync {
    /// One or two flexible priors: enough for residuals, for ν, and for a nuisance. The first is the plainest.
    fn pilots(&self, tolerance: f64) -> Result<Vec<Mat<f64>>>;

    /// The force that grows as the distance. As a pair force and as a well it does nearly the same.
    fn linear(&self) -> Option<Mat<f64>> {
        None
    }

    /// For each distance at which the force may end abruptly, the share of it that each unknown then keeps.
    fn endings(&self) -> Vec<Col<f64>> {
        Vec::new()
    }

    /// The priors to average over. Empty if the pilot is all there is to know.
    fn family(&self, _: Evidence) -> Result<Vec<Prior>> {
        Ok(Vec::new())
    }
}

/// For a few constants, which only the data limit.
pub(super) struct Fixed(pub Mat<f64>);

impl Priors for Fixed {
    fn pilots(&self, _: f64) -> Result<Vec<Mat<f64>>> {
        Ok(vec![self.0.clone()])
    }
}
