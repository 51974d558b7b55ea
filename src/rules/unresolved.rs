//! The error that the splines leave in the equations, where the force jumps or kinks within a cell.
//!
//! What they miss is a force of its own, and pulls the same way in every frame. So the blocks cannot show it, and with
//! very many particles it outweighs the noise. Its size is judged by the roughest force that the splines do hold.

use faer::Col;

use crate::equations::NormalEquations;

/// The coefficients of that force, about one knot. It is the fourth difference.
const ROUGHEST: [f64; 5] = [1.0, -4.0, 6.0, -4.0, 1.0];
/// Its size for each unit of kink, times how closely it may resemble any one test function. Tuned: see the opinion model
/// of `benches/density.py`.
const MISSED: f64 = 0.003;

/// As a multiple of the variation.
pub(super) fn variance(equations: &NormalEquations, c: &Col<f64>) -> f64 {
    let (unknowns, splines) = (equations.unknowns(), equations.unknowns().basis.splines());
    let at = |first: usize, knot: usize| {
        let (kink, columns) =
            (splines.kink(splines.grid.edge(knot), |k| c[first + k]), (first + knot - 1..).zip(ROUGHEST));
        let products =
            columns.clone().flat_map(|(k, a)| columns.clone().map(move |(l, b)| a * b * equations.square[(k, l)]));
        (MISSED * kink).powi(2) * products.sum::<f64>().max(0.0)
    };
    unknowns.curves().flat_map(|(first, _)| (1..splines.grid.cells()).map(move |knot| at(first, knot))).sum()
}
