//! Corrections of first order in dt, for equations in which the noise of a step meets the change of the force.
//!
//! Both are ν·dt/2 times products of the Hessians of a test function and of the force. They are found for a force that
//! is known roughly, and added to the data, because as a part of A they could make its rough modes negative.

use faer::Col;

use super::system::System;

impl System {
    /// For a stepped model without identities. The noise of a step comes after its drift, so A at the end of it has
    /// gained what the step never felt. That is known only as the part of each pair, and that of their mean.
    pub fn with_late_noise(self, nu: f64, c: &Col<f64>, dimension: usize) -> Self {
        let mean = self.stiffness_of(c);
        self.corrected(nu, c, mean, dimension)
    }

    /// For species that may be non-reciprocal. The work that tells who moved sees the forces at the two ends of a step
    /// alone, which is exact for the part that is a gradient, and blurs the rest.
    pub fn with_uneven_work(self, nu: f64, c: &Col<f64>, dimension: usize) -> Self {
        let (kernels, terms, mut uneven) = (&self.common.kernels, &self.common.terms, Col::zeros(c.nrows()));
        for (own, kernel) in kernels.iter().enumerate() {
            let reverse = kernel.between.clone().map(|[a, b]| [b, a]);
            let other = kernels.iter().position(|other| other.between == reverse).unwrap_or(own);
            terms
                .source_columns(own)
                .zip(terms.source_columns(other))
                .for_each(|(k, l)| uneven[k] = (c[k] - c[l]) / 2.0);
        }
        self.corrected(nu, &uneven, 0.0, dimension)
    }

    fn corrected(mut self, nu: f64, c: &Col<f64>, mean: f64, dimension: usize) -> Self {
        let (mut pairs, step) = (Col::<f64>::zeros(c.nrows()), (2.0 * nu * self.dt).sqrt().max(f64::MIN_POSITIVE));
        for (((first, splines), density), kernel) in self.common.curves().zip(&self.common.kernels) {
            let force_at = |r: f64| r.signum() * splines.combine(r.abs().min(splines.grid.span), |k| c[first + k]);
            for node in &density.nodes {
                let ((cell, values), slopes) = (splines.values(node.r), splines.slopes(node.r));
                // Detail finer than a step is beyond first order, and would be amplified.
                let (force, slope) =
                    (force_at(node.r), (force_at(node.r + step) - force_at(node.r - step)) / (2.0 * step));
                // Closer than a step, a pair has no direction to speak of.
                let across = (dimension - 1) as f64 * force / (node.r * node.r + 4.0 * nu * self.dt);
                let weight = self.pair_weight * kernel.share * node.weight;
                (0..4).for_each(|m| pairs[first + cell + m] += weight * (slopes[m] * slope + values[m] * across));
            }
        }
        let pairs: Col<f64> = self.common.rows.iter().map(|&column| pairs[column] / self.total.samples).collect();
        for equations in self.blocks.values_mut().chain([&mut self.total]) {
            equations.change -= nu * self.dt / 2.0 * (equations.samples * &pairs + mean * &equations.laplacian);
        }
        self
    }
}
