//! How much of the motion the fitted force predicts, from where the particles were before it.
//!
//! A fit explains a little of the noise that it was made from. Efron's covariance penalty, twice the variance of the
//! fitted force, takes that off, and leaves the share that it would explain of motion that was held out.

use faer::{Col, Mat};

use super::{Posterior, Solution};
use crate::base::linalg::{Regressors, congruent};
use crate::equations::NormalEquations;
use crate::rules::Problem;
use crate::sketch::StepLayout;
use crate::{Explained, Result};

/// `None` without each particle's own motion. `localisation` is the variance of the error in a position.
pub(crate) fn explained(problem: &Problem, solution: &Solution, localisation: f64) -> Result<Option<Explained>> {
    let mut sums = [0.0; 3];
    for (equations, posterior) in problem.groups.iter().zip(&solution.groups) {
        let Some(own) = squares(equations, posterior, localisation)? else { return Ok(None) };
        sums.iter_mut().zip(own).for_each(|(sum, own)| *sum += own);
    }
    let [motion, without_pairs, left] = sums;
    let [total, pairs] = [motion - left, without_pairs - left].map(|part| (part / motion).clamp(0.0, 1.0));
    Ok((motion > 0.0).then_some(Explained { total, pairs: pairs.min(total), longer: None }))
}

/// The sum of squares of the motion, of what the other terms leave of it on their own, and of what the fit leaves.
fn squares(equations: &NormalEquations, posterior: &Posterior, localisation: f64) -> Result<Option<[f64; 3]>> {
    let (layout, sums, own) = (&equations.unknowns().layout, &equations.sums, &equations.residuals);
    let (forces, z) = (layout.forces().end, StepLayout::of(layout));
    let c = posterior.mean.subrows(0, forces);
    // The products of the force columns and, last, the motion; and what they lack of the true residual.
    let (products, spurious) = if own.is_regression() {
        let map =
            Mat::from_fn(layout.len(), forces + 1, |k, l| if l < forces { f64::from(k == l) } else { own.response[k] });
        (congruent(Mat::as_ref(&own.products), map.as_ref()), 0.0)
    } else {
        let Some((moments, laplacian)) = &sums.moments else { return Ok(None) };
        let at_start = |k: usize, l: usize| f64::from(k == l) - f64::from(k == z.change(l)) / 2.0;
        let map =
            Mat::from_fn(
                z.width(),
                forces + 1,
                |k, l| if l < forces { at_start(k, l) } else { f64::from(k == z.step()) },
            );
        // The error of a position is in the force there, and with the other sign in the step from there.
        let blurred = 2.0 * localisation / sums.overall.dt * (laplacian.transpose() * c);
        // A force from only some of the partners scatters, which that of all would not.
        let (steps, rows) = (sums.overall.steps, sums.overall.moments.map_or(0.0, |own| own.rows));
        let scatter = steps.scatter * rows / steps.free.max(1.0) * equations.unknowns().mean_square(&posterior.mean);
        (congruent(moments.as_ref(), map.as_ref()), blurred - scatter)
    };
    let whole = Col::from_fn(forces + 1, |k| if k < forces { c[k] } else { 1.0 });
    let penalty = |columns: &[usize]| {
        let each = columns.iter().flat_map(|&k| columns.iter().map(move |&l| (k, l)));
        2.0 * each.map(|at| products[at] * posterior.covariance[at]).sum::<f64>()
    };
    let left = whole.transpose() * &products * &whole + spurious + penalty(&Vec::from_iter(0..forces));

    let outside = Vec::from_iter(layout.outside().filter(|&k| posterior.covariance[(k, k)] > 0.0));
    let mut without_pairs = products[(forces, forces)];
    if !outside.is_empty() {
        let own = crate::base::linalg::submatrix(products.as_ref(), &[&outside[..], &[forces]].concat());
        without_pairs = Regressors::new(own.get(..outside.len(), ..outside.len()))?.unexplained(own.as_ref())[(0, 0)];
    }
    Ok(Some([products[(forces, forces)], (without_pairs + penalty(&outside)).min(products[(forces, forces)]), left]))
}
