//! From a force to its potential.

/// The integral of a force at ascending distances, by Simpson's rule inwards from zero at the last.
pub(crate) fn potential(r: &[f64], phi: impl Fn(f64) -> f64) -> Vec<f64> {
    let mut potential = vec![0.0; r.len()];
    for k in (1..r.len()).rev() {
        let mean = (phi(r[k - 1]) + 4.0 * phi(r[k - 1].midpoint(r[k])) + phi(r[k])) / 6.0;
        potential[k - 1] = potential[k] - (r[k] - r[k - 1]) * mean;
    }
    potential
}
