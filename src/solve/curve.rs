//! A posterior over spline coefficients, as the table of values that users see.

use super::density::Density;
use super::posterior::Posterior;
use crate::basis::Splines;
use crate::{Error, Kernel, Result};

/// Points in each cell: enough that linear interpolation errs less than the splines do.
const PER_CELL: usize = 8;
/// Half the width of a 95% band, in standard deviations.
const Z: f64 = 1.959_964;

pub(super) fn kernel(splines: &Splines, density: &Density, posterior: &Posterior) -> Result<Kernel> {
    let (grid, [near, far]) = (splines.grid, density.hull());
    let within = |cell| (0..PER_CELL).map(move |k| grid.edge(cell) + grid.width(cell) * k as f64 / PER_CELL as f64);
    let r: Vec<f64> = (0..grid.cells()).flat_map(within).take_while(|&r| r < far * (1.0 - 1e-9)).chain([far]).collect();
    let estimate = |r: f64| {
        let (first, values) = splines.values(r);
        let covariance =
            |k: usize| (0..4).map(|l| posterior.covariance[(first + k, first + l)] * values[l]).sum::<f64>();
        let sum = |term: &dyn Fn(usize) -> f64| (0..4).map(|k| values[k] * term(k)).sum::<f64>();
        (sum(&|k| posterior.mean[first + k]), Z * sum(&covariance).max(0.0).sqrt())
    };
    let (phi, width): (Vec<f64>, Vec<f64>) = r.iter().map(|&r| estimate(r)).unzip();
    if !phi.iter().chain(&width).all(|value| value.is_finite()) {
        return Err(Error::new(
            "the forces cancel on every particle, as on a perfect lattice, so they say nothing about φ",
            "Give frames in which the particles have moved",
        ));
    }
    // Simpson's rule, inwards from zero at the far end.
    let mut potential = vec![0.0; r.len()];
    for k in (1..r.len()).rev() {
        let middle = estimate(r[k - 1].midpoint(r[k])).0;
        potential[k - 1] = potential[k] - (r[k] - r[k - 1]) * (phi[k - 1] + 4.0 * middle + phi[k]) / 6.0;
    }
    let seen =
        |value: &dyn Fn(usize) -> f64| (0..r.len()).map(|k| (r[k] >= near * (1.0 - 1e-9)).then(|| value(k))).collect();
    Ok(Kernel {
        between: None,
        phi: seen(&|k| phi[k]),
        low: seen(&|k| phi[k] - width[k]),
        high: seen(&|k| phi[k] + width[k]),
        potential: seen(&|k| potential[k]),
        rho: r.iter().map(|&r| density.at(r)).collect(),
        observed: r.iter().map(|&r| density.is_observed(r)).collect(),
        r,
    })
}
