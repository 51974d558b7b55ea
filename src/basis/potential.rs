//! From a force to its potential.

use faer::Mat;

/// The integral of a force at ascending distances, by Simpson's rule inwards from zero at the last.
pub(crate) fn potential(r: &[f64], phi: impl Fn(f64) -> f64) -> Vec<f64> {
    let mut potential = vec![0.0; r.len()];
    for k in (1..r.len()).rev() {
        let mean = (phi(r[k - 1]) + 4.0 * phi(r[k - 1].midpoint(r[k])) + phi(r[k])) / 6.0;
        potential[k - 1] = potential[k] - (r[k] - r[k - 1]) * mean;
    }
    potential
}

/// The same for several forces, given by their `design`: a row for each distance, and a column for each force.
pub(crate) fn potentials(r: &[f64], design: impl Fn(&[f64]) -> Mat<f64>) -> Mat<f64> {
    let (ends, middles) = (design(r), design(&Vec::from_iter(r.windows(2).map(|ends| ends[0].midpoint(ends[1])))));
    let mut potentials = Mat::zeros(r.len(), ends.ncols());
    for (column, k) in (0..ends.ncols()).flat_map(|column| (1..r.len()).rev().map(move |k| (column, k))) {
        let mean = (ends[(k - 1, column)] + 4.0 * middles[(k - 1, column)] + ends[(k, column)]) / 6.0;
        potentials[(k - 1, column)] = potentials[(k, column)] - (r[k] - r[k - 1]) * mean;
    }
    potentials
}
