//! Tests a kernel that the user typed, by the χ² of its residual b − Āc on the leading modes.

use faer::{Col, Mat};

use super::normal::{Normal, Restricted};
use super::space::{Functions, HypothesisSpace, USUAL, spectrum};
use crate::base::linalg::{Cholesky, INVERTIBLE, congruent, range_whitener, side_by_side};
use crate::base::statistics::{beyond, deviations};
use crate::equations::TINY;
use crate::{Basis, Error, Formula, Knots, Result, Tested};

/// The most modes on which a typed kernel is tested. More would add noise, and no power. Tuned: see
/// `tests/fit/theory.rs`.
const TESTED: usize = 8;
/// The time rule and the fine basis err too, by about this share, and without noise that is all the error there is.
/// Tuned likewise.
const SYSTEMATIC: f64 = 2e-3;
/// A mode would show a formula that is this many standard deviations there. By convention, like the level of the test.
const SHOWN: f64 = 2.0;
const LEVEL: f64 = 0.01;

pub(super) fn test(formula: &Formula, groups: &[Restricted]) -> Result<Tested> {
    let mut kernels = Vec::new();
    for Restricted { normal, space, .. } in groups {
        // The study's space may mix the kernels, and here each needs functions of its own.
        let (unknowns, count) = (normal.unknowns(), normal.unknowns().kernels.len());
        let apart = (count > 1)
            .then(|| Functions::new(&unknowns.basis, Basis::default(), USUAL, Knots::default()))
            .transpose()?;
        let apart = apart.map(|functions| HypothesisSpace::radial(unknowns, &functions));
        for kernel in 0..count {
            kernels.push(test_kernel(formula, normal, apart.as_ref().unwrap_or(space), kernel)?);
        }
    }
    let surprise = |own: &Tested| deviations(own.chi_squared, own.modes as f64);
    let worst = kernels.iter().max_by(|a, b| surprise(a).total_cmp(&surprise(b))).expect("there is a kernel").clone();
    let rejected = beyond(surprise(&worst)) * (kernels.len() as f64) < LEVEL;
    Ok(if worst.between.is_some() { Tested { rejected, kernels, ..worst } } else { worst })
}

/// The functions of the space are those of one kernel after another.
fn test_kernel(formula: &Formula, normal: &Normal, space: &HypothesisSpace, kernel: usize) -> Result<Tested> {
    let (unknowns, pairing) = (normal.unknowns(), &normal.unknowns().kernels[kernel]);
    let values = |distances: &[f64]| Mat::from_fn(distances.len(), 1, |row, _| formula.at(distances[row]));
    let typed = unknowns.basis.splines().nearest(&pairing.density, values).col(0).to_owned();
    let size: f64 = pairing.density.nodes.iter().map(|node| node.weight * formula.at(node.r).powi(2)).sum();
    if !(typed.is_all_finite() && size.is_finite()) {
        let [near, far] = pairing.density.hull();
        return Err(Error::new(
            format!("the formula is not finite at every distance from {near} to {far}"),
            "Give one that is",
        ));
    }
    let (mut c, size) = (normal.estimate.clone(), unknowns.basis.within * pairing.share * size);
    c.get_mut(unknowns.layout.source(kernel)).copy_from(&typed);

    // The test functions lose whatever the other kernels could explain, and so do not feel those kernels' errors.
    let each = space.fine.ncols() / unknowns.kernels.len();
    let (first, own) = (kernel * each, space.fine.subcols(kernel * each, each));
    let others = side_by_side(own.nrows(), &[space.fine.get(.., ..first), space.fine.get(.., first + each..)]);
    let others = &others * range_whitener(congruent(normal.square.as_ref(), others.as_ref()).as_ref(), INVERTIBLE)?;
    let tests = own - &others * (others.transpose() * (&normal.square * own));
    let (values, vectors) = spectrum(&normal.square, &tests, space.weighted.submatrix(first, first, each, each))?;

    let (modes, parts): (_, Col<f64>) = (tests * &vectors, (own * vectors).transpose() * normal.weighted(&c));
    let mut covariance = normal.covariance(&modes);
    let shown = (0..values.len()).filter(|&k| (values[k] * parts[k]).powi(2) > SHOWN * SHOWN * covariance[(k, k)]);
    let identifiable = if size > 0.0 { (shown.map(|k| parts[k].powi(2)).sum::<f64>() / size).min(1.0) } else { 0.0 };
    (0..values.len()).for_each(|k| covariance[(k, k)] += (SYSTEMATIC * values[k]).powi(2) * size + TINY);
    let count = TESTED.min(values.len());
    let residual = modes.subcols(0, count).transpose() * (&normal.data - &normal.square * c);
    let chi_squared =
        Cholesky::new(covariance.submatrix(0, 0, count, count))?.whiten(residual.as_mat()).squared_norm_l2();
    Ok(Tested {
        formula: formula.text().into(),
        identifiable,
        chi_squared,
        modes: count,
        rejected: beyond(deviations(chi_squared, count as f64)) < LEVEL,
        between: pairing.between.clone(),
        kernels: Vec::new(),
    })
}
