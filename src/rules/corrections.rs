//! Itô's formula with a correction of first order in dt, where the noise of a step meets the change of the force.
//!
//! Each is ν·dt/2 times products of the Hessians of a test function and of the force. It is found for a force that is
//! known roughly, and added to the data, because as a part of A it could make its rough modes negative.

use std::sync::Arc;

use faer::Col;

use super::{Covariance, Ito, Problem, Rule};
use crate::equations::{NormalEquations, Sums};

/// A stepped model without identities. The noise of a step comes after its drift, so A at the end of it has gained what
/// the step never felt. That is known only as the part of each pair, and that of their mean.
pub(crate) struct SteppedWithoutIds {
    pub nu: f64,
    /// The rough force of each group.
    pub force: Vec<Col<f64>>,
}

/// Species that may be non-reciprocal. The work that tells who moved sees the forces at the two ends of a step alone,
/// which is exact for the part that is a gradient, and blurs the rest.
pub(crate) struct UnevenWork {
    ito: Ito,
    nu: f64,
    /// That rest, for each group.
    uneven: Vec<Col<f64>>,
}

impl Rule for SteppedWithoutIds {
    fn equations(&self, sums: &Arc<Sums>, number: usize) -> NormalEquations {
        corrected(sums, self.nu, &self.force[number], sums.curvature(&self.force[number]) / sums.coordinates())
    }

    fn covariance(&self, equations: &NormalEquations, nu: f64, c: &Col<f64>) -> Covariance {
        Ito::default().covariance(equations, nu, c)
    }
}

impl UnevenWork {
    /// `force` is a rough solution of the `problem`.
    pub fn new(ito: Ito, nu: f64, problem: &Problem, force: &[Col<f64>]) -> Self {
        let size = problem.basis().splines().len();
        let all = || {
            problem.groups.iter().zip(force).flat_map(|(own, c)| own.unknowns().curves().map(move |curve| (curve, c)))
        };
        let uneven = |(group, c): (&NormalEquations, &Col<f64>)| {
            let mut uneven = Col::zeros(c.nrows());
            for (first, kernel) in group.unknowns().curves() {
                let reverse = kernel.between.clone().map(|[a, b]| [b, a]);
                if let Some(((other, _), theirs)) = all().find(|((_, other), _)| other.between == reverse) {
                    uneven
                        .subrows_mut(first, size)
                        .copy_from((c.subrows(first, size) - theirs.subrows(other, size)) / 2.0);
                }
            }
            uneven
        };
        Self { ito, nu, uneven: problem.groups.iter().zip(force).map(uneven).collect() }
    }
}

impl Rule for UnevenWork {
    fn equations(&self, sums: &Arc<Sums>, number: usize) -> NormalEquations {
        corrected(sums, self.nu, &self.uneven[number], 0.0)
    }

    fn covariance(&self, equations: &NormalEquations, nu: f64, c: &Col<f64>) -> Covariance {
        self.ito.covariance(equations, nu, c)
    }
}

/// `mean` is the mean stiffness of the force.
fn corrected(sums: &Arc<Sums>, nu: f64, c: &Col<f64>, mean: f64) -> NormalEquations {
    let (unknowns, splines, dt) = (&sums.unknowns, sums.unknowns.basis.splines(), sums.overall.dt);
    let (mut pairs, step) = (Col::<f64>::zeros(c.nrows()), (2.0 * nu * dt).sqrt().max(f64::MIN_POSITIVE));
    for (first, kernel) in unknowns.curves() {
        let force_at = |r: f64| r.signum() * splines.combine(r.abs().min(splines.grid.span), |k| c[first + k]);
        for node in &kernel.density.nodes {
            let ((cell, values), slopes) = (splines.values(node.r), splines.slopes(node.r));
            // Detail finer than a step is beyond first order, and would be amplified.
            let (force, slope) = (force_at(node.r), (force_at(node.r + step) - force_at(node.r - step)) / (2.0 * step));
            // Closer than a step, a pair has no direction to speak of.
            let across = (unknowns.basis.dimension - 1) as f64 * force / (node.r * node.r + 4.0 * nu * dt);
            let weight = sums.overall.pair_weight * kernel.share * node.weight;
            (0..4).for_each(|m| pairs[first + cell + m] += weight * (slopes[m] * slope + values[m] * across));
        }
    }
    let pairs: Col<f64> = unknowns.rows.iter().map(|&column| pairs[column] / sums.total.samples).collect();
    NormalEquations::plain(sums)
        .changed(|own| own.change -= nu * dt / 2.0 * (own.samples * &pairs + mean * &own.laplacian))
}
