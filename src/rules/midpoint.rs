//! Continuous motion with identities and little noise: each step is regressed on the mean of F at its two ends.
//!
//! Pairs that race through the splines between two frames spoil the time integral of A, but each particle's own step is
//! still smooth.

use std::collections::BTreeMap;
use std::sync::Arc;

use faer::{Col, Mat};

use super::{Covariance, Rule};
use crate::base::linalg::submatrix;
use crate::equations::{Equations, NormalEquations, Sums, Variation};
use crate::sketch::StepLayout;

/// The sums must have the moments of the steps.
pub(crate) struct Midpoint {
    /// What the rule itself leaves over, as in [`Ito`](super::Ito).
    pub persistent: f64,
}

impl Rule for Midpoint {
    fn equations(&self, sums: &Arc<Sums>, _: usize) -> NormalEquations {
        let (rows, layout, plain) = (&sums.unknowns.rows, &sums.unknowns.layout, NormalEquations::plain(sums));
        let (Some((products, laplacian)), z) = (&sums.moments, StepLayout::of(layout)) else { return plain };
        let entry = |row: usize, k: usize| if z.forces().contains(&k) { products[(rows[row], k)] } else { 0.0 };
        let total = Equations {
            gram: Arc::new(Mat::from_fn(rows.len(), layout.len(), entry)),
            laplacian: rows.iter().map(|&k| laplacian[k]).collect(),
            change: rows.iter().map(|&k| products[(k, z.step())]).collect(),
            samples: sums.total.samples,
        };
        NormalEquations {
            total,
            blocks: BTreeMap::new(),
            variation: Variation::new(submatrix(products.as_ref(), rows)),
            ..plain
        }
    }

    fn covariance(&self, equations: &NormalEquations, nu: f64, _: &Col<f64>) -> Covariance {
        Covariance { motion: 2.0 * nu + self.persistent, ..Covariance::zeros(&equations.sums) }
    }
}
