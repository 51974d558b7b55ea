//! Unrelated samples of a stationary state, in which E does not change on average: ∫A·c = ν∫D. In an equilibrium, kT
//! stands for ν.

use std::sync::Arc;

use faer::{Col, Mat};

use super::scatter::scatter;
use super::{Covariance, Rule};
use crate::base::Tiles;
use crate::base::linalg::submatrix;
use crate::basis::Node;
use crate::equations::{NormalEquations, Sums};
use crate::terms::Coulomb;

pub(crate) struct Stationary;

impl Rule for Stationary {
    fn equations(&self, sums: &Arc<Sums>, _: usize) -> NormalEquations {
        NormalEquations::plain(sums).changed(|own| own.change *= 0.0)
    }

    fn is_likelihood(&self) -> bool {
        false
    }

    fn covariance(&self, equations: &NormalEquations, nu: f64, c: &Col<f64>) -> Covariance {
        let partners = Covariance::of_partners(equations, [nu, 0.0], c, false);
        Covariance {
            between_frames: equations.sums.sampled(|noise| noise.covariance(nu, false)),
            rest: partners.rest.plus(stiffness(&equations.sums, nu, c)).plus(long_waves(equations, nu, c)),
            // Samples that are closer than the memory of the state err together.
            has_memory: true,
            ..partners
        }
    }
}

/// A pair's term has the variance kT²B′² + kT·wφ′B². This is the second part, which in a steep core is the larger.
fn stiffness(sums: &Sums, kt: f64, c: &Col<f64>) -> Tiles {
    let (unknowns, splines) = (&sums.unknowns, sums.unknowns.basis.splines());
    let mut covariance = Tiles::zeros(unknowns.rows.len(), unknowns.rows.len());
    for (first, kernel) in unknowns.curves() {
        let stiff = |node: &Node| {
            let slopes = splines.slopes(node.r).into_iter().zip(first + splines.values(node.r).0..);
            let slope: f64 = slopes.map(|(slope, column)| slope * c[column]).sum();
            Node { weight: kernel.share * node.weight * kt * sums.overall.stiffness * slope.max(0.0), ..*node }
        };
        let products = splines.products(&kernel.density.nodes.iter().map(stiff).collect::<Vec<_>>());
        let rows = unknowns.rows_of(&(first..first + splines.len()));
        let tested = Vec::from_iter(unknowns.rows[rows.clone()].iter().map(|column| column - first));
        covariance.place(rows.start, rows.start, submatrix(products.as_ref(), &tested));
    }
    covariance
}

/// Each wave of the charge density has an exponential law, and so adds kT² to the variance of their test function. The
/// short forces add more, which only the blocks show.
fn long_waves(equations: &NormalEquations, kt: f64, c: &Col<f64>) -> Tiles {
    let (unknowns, total) = (equations.unknowns(), &equations.total);
    let mut covariance = Tiles::zeros(unknowns.rows.len(), unknowns.rows.len());
    let Some((coulomb, first)) = unknowns.coulomb() else { return covariance };
    if let Some(row) = unknowns.rows.iter().position(|&column| column == first + Coulomb::LONG_WAVES) {
        let mean = total.residual(kt, c)[row] / total.samples;
        let blocks = equations.blocks.iter();
        let residuals = blocks.map(|(&key, own)| (key, Col::full(1, own.residual(kt, c)[row] - own.samples * mean)));
        let least = (kt * equations.sums.overall.dt).powi(2) * total.samples * coulomb.waves.len() as f64;
        covariance.place(
            row,
            row,
            Mat::full(1, 1, scatter(&residuals.collect(), true).into_iter().fold(least, f64::max)),
        );
    }
    covariance
}
