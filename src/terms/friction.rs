//! Friction, −γV_i, in the equation of order 2. Its column is the particle's velocity.

use std::ops::Range;

use faer::Mat;
use serde::{Deserialize, Serialize};

use super::needs::{self, Need};
use super::priors::{Beliefs, Fixed, Part};
use super::{Move, Request, Role, Support, Term, Tests};
use crate::{Cell, Model};

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub(crate) struct Friction {
    /// The size of the cloud. Among the test functions, the velocity ranks as that smooth.
    pub scale: f64,
}

impl Term for Friction {
    fn needs(model: Model) -> Vec<Need> {
        if model.inertial { needs::tracks("--order 2") } else { Vec::new() }
    }

    fn new(request: &Request) -> Option<Self> {
        request.model.inertial.then_some(Self { scale: request.scales.spread })
    }

    fn len(&self) -> usize {
        1
    }

    fn reads(&self) -> Option<Move> {
        Some(Move::Velocity)
    }

    fn covering(all: &[(&Self, f64)], _: u32) -> Self {
        all.iter().max_by(|a, b| a.1.total_cmp(&b.1)).expect("there is one").0.clone()
    }

    fn project(&self, _: &Self, _: Role) -> Mat<f64> {
        Mat::identity(1, 1)
    }

    fn tests(&self, _: Support) -> Tests {
        Tests { fitted: vec![0], probes: Vec::new() }
    }

    fn wavenumber(&self, _: usize) -> Option<f64> {
        Some(self.scale.recip())
    }

    /// A friction that gives a force of order one, as the priors of the other terms do.
    fn add_priors<'a>(&'a self, beliefs: Beliefs<'a>, columns: Range<usize>, parts: &mut Vec<Part<'a>>) {
        parts.push(Part { columns, priors: Box::new(Fixed(Mat::full(1, 1, beliefs.size.recip()))) });
    }

    /// Its points are velocities.
    fn design(&self, points: &[f64], _: usize, _: Option<&Cell>) -> Mat<f64> {
        Mat::from_fn(points.len(), 1, |row, _| points[row])
    }
}
