//! How far the data may lie from the mean of the simulations by chance.
//!
//! Chance differences are drawn from the Gaussian law that has the covariance of the repeats.

use crate::simulate::random::{Rng, normals};

const DRAWS: usize = 1000;
/// The limit is the size that so few draws exceed.
const BEYOND: usize = 2;

pub(super) fn mean(vectors: &[Vec<f64>]) -> Vec<f64> {
    (0..vectors[0].len()).map(|k| vectors.iter().map(|vector| vector[k]).sum::<f64>() / vectors.len() as f64).collect()
}

pub(super) fn difference(a: &[f64], b: &[f64]) -> Vec<f64> {
    a.iter().zip(b).map(|(a, b)| a - b).collect()
}

/// A sum of independent errors.
#[derive(Default)]
pub(super) struct Spread {
    /// Each is multiplied by a standard normal number.
    terms: Vec<Vec<f64>>,
    /// Allows, as Student's t does, for a covariance that is known from few samples.
    widening: f64,
}

impl Spread {
    /// Adds an error with `share` times the covariance of these samples.
    pub fn add(&mut self, samples: &[Vec<f64>], share: f64) {
        let (mean, freedom) = (mean(samples), samples.len() as f64 - 1.0);
        let term = |sample: &Vec<f64>| difference(sample, &mean).iter().map(|x| x * (share / freedom).sqrt()).collect();
        self.terms.extend(samples.iter().map(term));
        self.widening = self.widening.max(1.0 + 3.5 / freedom);
    }

    /// For each of several measures of the error's size: the median, and the limit.
    pub fn quantiles<const N: usize>(&self, sizes: impl Fn(&[f64]) -> [f64; N], rng: &mut Rng) -> [[f64; 2]; N] {
        let draw = |_| {
            let mut error = vec![0.0; self.terms[0].len()];
            for (term, factor) in self.terms.iter().zip(normals(self.terms.len(), 1.0, rng)) {
                error.iter_mut().zip(term).for_each(|(error, term)| *error += factor * term);
            }
            sizes(&error)
        };
        let mut draws: Vec<[f64; N]> = (0..DRAWS).map(draw).collect();
        std::array::from_fn(|measure| {
            draws.sort_by(|a, b| a[measure].total_cmp(&b[measure]));
            [draws[DRAWS / 2][measure], self.widening * draws[DRAWS - 1 - BEYOND][measure]]
        })
    }
}
