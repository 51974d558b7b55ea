//! ρ̄, the eigenfunctions and the integral kernels, as arrays.

use faer::{Col, Mat};

use super::Normal;
use super::space::{Functions, Gram};
use crate::solve::general;
use crate::{Array, Result, Sketch};

/// Points along a line, and displacements in more dimensions.
const POINTS: usize = 201;

fn array(name: &'static str, matrix: faer::MatRef<'_, f64>, shape: &[usize]) -> Array {
    Array { name, shape: shape.to_vec(), values: matrix.row_iter().flat_map(|row| row.iter().copied()).collect() }
}

/// The length of a point, the points, and the functions of the space with a row for each of their coordinates.
pub(super) fn tabulated(
    normal: &Normal,
    gram: &Gram,
    functions: &Functions,
    sketch: &Sketch,
) -> (usize, Vec<f64>, Mat<f64>) {
    let (common, [near, far]) = (&normal.system.common, normal.system.common.pairs.hull());
    let line = |low: f64, high: f64| {
        (0..POINTS).map(|k| low + (high - low) * k as f64 / (POINTS - 1) as f64).collect::<Vec<f64>>()
    };
    let (d, points) = match common.terms.angular.map(|angular| angular.dimension) {
        None => (1, line(near, far)),
        Some(1) => (1, line(-far, far)),
        Some(d) => {
            let sample: Vec<&[f64; 4]> = sketch.displacements.iter().flatten().collect();
            (d, sample.iter().step_by(sample.len().div_ceil(POINTS).max(1)).flat_map(|z| &z[1..=d]).copied().collect())
        }
    };
    let values = match common.terms.angular {
        Some(_) => general::design(&common.terms, d, &points) * &gram.fine,
        // With species, a function is shown as its mean over the kernels.
        None => {
            functions.at(&points)
                * Mat::from_fn(1, common.kernels.len(), |_, k| common.kernels[k].share)
                    .kron(Mat::<f64>::identity(functions.mix.ncols(), functions.mix.ncols()))
        }
    };
    (d, points, values)
}

/// R̄ = Σ γ ψ(r)ψ(s) over the weighted modes, and Ḡ = ρ̄(r) R̄ ρ̄(s); likewise Q̄ and F̄ for a general kernel.
pub(super) fn operators(normal: &Normal, gram: &Gram, functions: &Functions, sketch: &Sketch) -> Result<Vec<Array>> {
    let (common, (d, points, values)) = (&normal.system.common, tabulated(normal, gram, functions, sketch));
    let (count, is_general) = (points.len() / d, common.terms.angular.is_some());
    let shape = |last: &[usize]| [&[count, d][..1 + usize::from(d > 1)], last].concat();
    let mut arrays =
        vec![Array { name: if is_general { "z" } else { "r" }, shape: shape(&[]), values: points.clone() }];

    let mut weighted = Mat::zeros(count, count);
    for (names, mass) in
        [(["unweighted", "unweighted_functions"], &gram.plain), (["weighted", "weighted_functions"], &gram.weighted)]
    {
        let (eigenvalues, vectors) = gram.spectrum(&normal.square, mass)?;
        let (modes, eigenvalues): (_, Col<f64>) = (&values * vectors, eigenvalues.into_iter().collect());
        arrays.extend([
            array(names[0], eigenvalues.as_mat(), &[modes.ncols()]),
            array(names[1], modes.as_ref(), &shape(&[modes.ncols()])),
        ]);
        let products = &modes * eigenvalues.as_diagonal() * modes.transpose();
        weighted = Mat::from_fn(count, count, |y, z| (0..d).map(|axis| products[(y * d + axis, z * d + axis)]).sum());
    }
    arrays.push(array(if is_general { "Q" } else { "R" }, weighted.as_ref(), &[count, count]));
    // In more dimensions the density of the displacements is known only as a sample.
    if d == 1 {
        let rho: Col<f64> = points
            .iter()
            .map(|z| common.within * common.pairs.at(z.abs()) / if is_general { 2.0 } else { 1.0 })
            .collect();
        let plain = rho.as_diagonal() * weighted * rho.as_diagonal();
        arrays.extend([
            array("rho", rho.as_mat(), &[count]),
            array(if is_general { "F" } else { "G" }, plain.as_ref(), &[count, count]),
        ]);
    }
    Ok(arrays)
}
