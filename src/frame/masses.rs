//! The weights of the particles, in the unit in which they enter the sums.
//!
//! With masses m, A = Σ m F·F and the noise of the motion has the covariance 2ν Σ m² F·F. So the weights are scaled
//! until Σ m² = Σ m. Both are then Kish's effective sample size, and every formula for N particles holds with it.

use super::{Attribute, Frame};
use crate::{Error, Result};

/// A density has no noise of single particles, so it counts as this many. Derived: their noise is below rounding.
const ENDLESS: f64 = 1e12;
/// No frame counts as fewer, however uneven its weights. Derived: A needs three different particles.
const FEWEST: usize = 3;

pub(crate) struct Masses {
    /// Empty if the frame has no weights.
    pub values: Vec<f64>,
    /// Their sum.
    pub count: f64,
    /// The weight that a mass of one stands for.
    pub unit: f64,
}

impl Frame {
    pub(crate) fn weights(&self) -> Option<&[f64]> {
        self.attribute(Attribute::Weight)
    }

    pub(crate) fn weight(&self, particle: usize) -> f64 {
        self.weights().map_or(1.0, |weights| weights[particle])
    }

    /// The effective sample size, and the sum of the weights.
    pub(crate) fn effective_count(&self) -> [f64; 2] {
        let Some(weights) = self.weights() else { return [self.len() as f64; 2] };
        let total: f64 = weights.iter().sum();
        let kish = weights.iter().map(|weight| (weight / total).powi(2)).sum::<f64>().recip();
        [if self.is_density() { ENDLESS } else { kish.max(self.len().min(FEWEST) as f64) }, total]
    }

    pub(crate) fn masses(&self) -> Masses {
        let [count, total] = self.effective_count();
        let unit = if total > 0.0 { total / count } else { 1.0 };
        Masses { values: self.weights().into_iter().flatten().map(|weight| weight / unit).collect(), count, unit }
    }
}

pub(super) fn check(weights: &[f64]) -> Result<()> {
    let remedy = "Give weights that are not negative, and some above zero in every frame";
    match weights.iter().position(|&weight| weight < 0.0) {
        Some(at) => Err(Error::new(format!("particle {at} has the weight {}", weights[at]), remedy)),
        None if weights.iter().all(|weight| !weight.is_normal()) && !weights.is_empty() => {
            Err(Error::new("every weight of a frame is zero", remedy))
        }
        None => Ok(()),
    }
}
