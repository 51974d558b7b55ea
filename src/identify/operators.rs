//! ρ̄_T, the eigenfunctions and the integral kernels Ḡ_T (2.6) and F̄_T (2.7), as arrays.

use faer::{Col, Mat, MatRef};

use super::normal::{Restricted, order};
use crate::equations::CommonBasis;
use crate::rules::Problem;
use crate::solve::tables::Listed;
use crate::{Array, Result, Sketch};

/// Points along a line, and displacements in more dimensions.
const POINTS: usize = 201;
/// The most eigenfunctions that are written. Only many species have more.
const FUNCTIONS: usize = 200;

/// The length of a point, and the points at which functions are shown.
pub(super) fn points(basis: &CommonBasis, sketch: &Sketch) -> (usize, Vec<f64>) {
    let [near, far] = basis.pairs.hull();
    let line = |low: f64| (0..POINTS).map(|k| low + (far - low) * k as f64 / (POINTS - 1) as f64).collect();
    match (basis.is_directed(), basis.dimension) {
        (false, _) => (1, line(near)),
        (true, 1) => (1, line(-far)),
        (true, d) => {
            let sample: Vec<&[f64; 4]> = sketch.displacements.iter().flatten().collect();
            (d, sample.iter().step_by(sample.len().div_ceil(POINTS).max(1)).flat_map(|z| &z[1..=d]).copied().collect())
        }
    }
}

/// R̄ = Σ γ ψ(r)ψ(s) over the weighted modes, and Ḡ = ρ̄(r) R̄ ρ̄(s); likewise Q̄ and F̄ for a general kernel.
///
/// With species, all but the points and the eigenvalues have a first index for the kernels of the fit. The integral
/// kernels are those between a kernel and itself.
pub(super) fn operators(problem: &Problem, groups: &[Restricted], sketch: &Sketch) -> Result<Vec<Array>> {
    let (basis, listed) = (problem.basis(), Listed::all(problem));
    let ((d, points), general) = (points(basis, sketch), basis.is_directed());
    let (count, point) = (points.len() / d, &[points.len() / d, d][..1 + usize::from(d > 1)]);
    let each = |name: &'static str, shape: &[usize], own: &dyn Fn(usize) -> Mat<f64>| Array {
        name,
        shape: [&[listed.len()][..usize::from(listed[0].between().is_some())], shape].concat(),
        values: (0..listed.len()).flat_map(|kernel| row_by_row(own(kernel).as_ref())).collect(),
    };
    let tables = Vec::from_iter(listed.iter().map(|own| groups[own.group].space.at(own.unknowns, own.number, &points)));
    let mut arrays =
        vec![Array { name: if general { "z" } else { "r" }, shape: point.to_vec(), values: points.clone() }];

    let unweighted = groups
        .iter()
        .map(|own| own.space.spectrum(&own.normal.square, &own.space.plain))
        .collect::<Result<Vec<_>>>()?;
    let weighted = Vec::from_iter(groups.iter().map(|own| (own.values.clone(), own.vectors.clone())));
    for (names, spectra) in
        [(["unweighted", "unweighted_functions"], &unweighted), (["weighted", "weighted_functions"], &weighted)]
    {
        let mut order = order(&Vec::from_iter(spectra.iter().map(|(values, _)| &values[..])));
        order.truncate(FUNCTIONS);
        let functions = |kernel: usize| {
            let (group, own) = (listed[kernel].group, &tables[kernel] * &spectra[listed[kernel].group].1);
            Mat::from_fn(
                points.len(),
                order.len(),
                |row, k| if order[k].0 == group { own[(row, order[k].1)] } else { 0.0 },
            )
        };
        let values = order.iter().map(|&(group, k)| spectra[group].0[k]).collect();
        arrays.push(Array { name: names[0], shape: vec![order.len()], values });
        arrays.push(each(names[1], &[point, &[order.len()]].concat(), &functions));
    }
    let operator = |kernel: usize| {
        let (values, vectors) = &weighted[listed[kernel].group];
        let modes = &tables[kernel] * vectors;
        let products = &modes * values.iter().copied().collect::<Col<f64>>().as_diagonal() * modes.transpose();
        Mat::from_fn(count, count, |y, z| (0..d).map(|axis| products[(y * d + axis, z * d + axis)]).sum())
    };
    arrays.push(each(if general { "Q" } else { "R" }, &[count, count], &operator));
    // In more dimensions the density of the displacements is known only as a sample.
    if d == 1 {
        let rho = |kernel: usize| {
            let (own, sides) = (listed[kernel].pairing(), if general { 2.0 } else { 1.0 });
            points.iter().map(|z| basis.within * own.share * own.density.at(z.abs()) / sides).collect::<Col<f64>>()
        };
        let plain = |kernel: usize| rho(kernel).as_diagonal() * operator(kernel) * rho(kernel).as_diagonal();
        arrays.push(each("rho", &[count], &|kernel| rho(kernel).as_mat().to_owned()));
        arrays.push(each(if general { "F" } else { "G" }, &[count, count], &plain));
    }
    Ok(arrays)
}

fn row_by_row(matrix: MatRef<'_, f64>) -> Vec<f64> {
    matrix.row_iter().flat_map(|row| row.iter().copied()).collect()
}
