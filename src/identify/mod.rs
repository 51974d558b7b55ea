//! What the data can determine, after sections 3 to 5 of Lang and Lu: the spectra of the normal matrix on a finite
//! hypothesis space, their solvers, and tests of a kernel.
//!
//! With species the space has the same functions for each kernel. Its modes are those of all groups together.

mod diagnostics;
mod hypothesis;
mod methods;
mod normal;
mod operators;
mod space;
mod study;

use faer::Col;
use rayon::prelude::*;

pub use study::{Basis, Knots, Space, Study};

use crate::rules::Problem;
use crate::solve::Solution;
use crate::solve::tables::Listed;
use crate::{Array, Diagnostics, Kernel, Method, Norm, Norms, Result, Sketch, Solved, Spectrum, Tested};
use normal::{Normal, Restricted, descending};
use space::{Functions, HypothesisSpace, USUAL};

/// A mode is identifiable if its part of b is this many standard deviations. Derived: chance gives that in one of 400.
const IDENTIFIABLE: f64 = 3.0;
/// A size is about as good as the best if its mean square gap is within this factor. Tuned: see `tests/fit/theory.rs`.
const AS_NEAR: f64 = 1.2;
/// Smaller eigenvalues are rounding, and have no part in a norm. Derived from double precision.
const NULL: f64 = 1e-12;

pub(crate) struct Findings {
    pub spectrum: Spectrum,
    pub solved: Solved,
    pub tested: Option<Tested>,
    pub arrays: Vec<Array>,
    pub diagnostics: Diagnostics,
    /// If the study chose another estimator, the root mean square of its gap to the default one.
    pub gap: Option<f64>,
}

/// If the study chooses another estimator, the `kernels` become its own. `export` asks for the arrays.
pub(crate) fn study(
    study: &Study,
    sketch: &Sketch,
    (problem, solution): (&Problem, &Solution),
    kernels: &mut [Kernel],
    export: bool,
) -> Result<Findings> {
    let normals = Vec::from_iter((0..problem.groups.len()).map(|group| Normal::new(problem, solution, group)));
    let (space, other) = (study.space.unwrap_or_default(), study.has_other_estimator());
    let size = match space.size {
        None if other && matches!(study.method, Method::Auto | Method::Lstsq) => best_size(study, sketch, &normals)?,
        size => size.unwrap_or(if space.basis == Basis::Polynomial { USUAL / 2 } else { USUAL }),
    };
    let groups = restricted(study, sketch, &normals, size)?;
    let (coefficients, solved) = methods::solve(&groups, study)?;
    for (own, kernel) in Listed::all(problem).into_iter().zip(kernels).filter(|_| other) {
        let values = groups[own.group].space.at(own.unknowns, own.number, &kernel.r) * &coefficients[own.group];
        kernel.replace(&Vec::from_iter(values.iter().copied()));
    }
    Ok(Findings {
        spectrum: spectrum(&groups, &coefficients)?,
        solved: if other { solved } else { Solved::default() },
        tested: study.formula.as_ref().map(|formula| hypothesis::test(formula, &groups)).transpose()?,
        arrays: if export { operators::operators(problem, &groups, sketch)? } else { Vec::new() },
        diagnostics: diagnostics::diagnostics(&groups, sketch),
        gap: other.then(|| gap(&groups, &coefficients).sqrt()),
    })
}

/// Each group's equations on the study's space, with so many functions for each kernel.
fn restricted<'a>(study: &Study, sketch: &Sketch, normals: &'a [Normal], size: usize) -> Result<Vec<Restricted<'a>>> {
    let (Space { basis, knots, .. }, common) = (study.space.unwrap_or_default(), &normals[0].unknowns().basis);
    let functions = match basis {
        Basis::Eigen => Functions::new(common, Basis::Spline(3), size.max(USUAL), knots),
        _ => Functions::new(common, basis, size, knots),
    }?;
    let restrict = |normal: &'a Normal| {
        let unknowns = normal.unknowns();
        let mut space = HypothesisSpace::general(unknowns, sketch)?
            .unwrap_or_else(|| HypothesisSpace::radial(unknowns, &functions));
        if basis == Basis::Eigen {
            let (_, modes) =
                space.spectrum(&normal.square, if study.norm == Norm::L2 { &space.plain } else { &space.weighted })?;
            space = space.spanned_by(modes.subcols(0, modes.ncols().min(size * unknowns.kernels.len())));
        }
        Restricted::new(normal, space)
    };
    normals.par_iter().map(restrict).collect()
}

/// The mean square over the pairs of the gap between an estimate and the default one.
fn gap(groups: &[Restricted], coefficients: &[Col<f64>]) -> f64 {
    let mut sum = 0.0;
    for (Restricted { normal, space, .. }, coefficients) in groups.iter().zip(coefficients) {
        for (number, (first, kernel)) in normal.unknowns().curves().enumerate() {
            let values = space.at(normal.unknowns(), number, &kernel.density.distances()) * coefficients;
            let default = |r: f64| normal.unknowns().basis.splines().combine(r, |k| normal.estimate[first + k]);
            let squares = kernel
                .density
                .nodes
                .iter()
                .zip(values.iter())
                .map(|(node, value)| node.weight * (value - default(node.r)).powi(2));
            sum += kernel.share * squares.sum::<f64>();
        }
    }
    sum
}

/// The smallest size whose estimate is about as near to the default one as any.
fn best_size(study: &Study, sketch: &Sketch, normals: &[Normal]) -> Result<usize> {
    let allowed = study.space.unwrap_or_default().basis.sizes();
    let gap = |size: usize| {
        let groups = restricted(study, sketch, normals, size)?;
        Ok((size, gap(&groups, &methods::solve(&groups, study)?.0)))
    };
    let sizes = (1..12).chain([12, 14, 16, 20, 24, 32, 48]).filter(|size| allowed.contains(size));
    let gaps: Vec<(usize, f64)> = sizes.map(gap).collect::<Result<_>>()?;
    let least = gaps.iter().map(|&(_, gap)| gap).fold(f64::INFINITY, f64::min);
    Ok(gaps.into_iter().find(|&(_, gap)| gap <= AS_NEAR * least).map_or(*allowed.start(), |(size, _)| size))
}

fn spectrum(groups: &[Restricted], coefficients: &[Col<f64>]) -> Result<Spectrum> {
    // For each mode its eigenvalue and its Picard coefficient, and for a weighted one the noise of that and its part of
    // the estimate.
    let of_group = |(Restricted { normal, space, values, vectors }, coefficients): (&Restricted, &Col<f64>)| {
        let ((unweighted, plain), modes) = (space.spectrum(&normal.square, &space.plain)?, &space.fine * vectors);
        let [picard, plain] = [vectors, &plain].map(|own| own.transpose() * (space.fine.transpose() * &normal.data));
        let (noise, parts) = (normal.covariance(&modes), vectors.transpose() * (&space.weighted * coefficients));
        Ok((
            Vec::from_iter(
                (0..values.len()).map(|k| [values[k], picard[k].abs(), noise[(k, k)].max(0.0).sqrt(), parts[k]]),
            ),
            Vec::from_iter(unweighted.into_iter().zip(plain.iter()).map(|(value, part)| [value, part.abs(), 0.0, 0.0])),
        ))
    };
    let (weighted, unweighted): (Vec<_>, Vec<_>) =
        groups.par_iter().zip(coefficients).map(of_group).collect::<Result<_>>()?;
    let [weighted, unweighted] = [weighted, unweighted].map(|own| descending(own.concat(), |mode| mode[0]));
    let column = |modes: &[[f64; 4]], k: usize| modes.iter().map(|mode| mode[k]).collect();
    let norm = |power: i32| {
        weighted
            .iter()
            .filter(|mode| mode[0] > NULL)
            .map(|&[value, .., part]| part * part * value.powi(power))
            .sum::<f64>()
            .sqrt()
    };
    let l2 = groups
        .iter()
        .zip(coefficients)
        .map(|(own, c)| c.transpose() * &own.space.plain * c)
        .sum::<f64>()
        .max(0.0)
        .sqrt();
    Ok(Spectrum {
        weighted: column(&weighted, 0),
        unweighted: column(&unweighted, 0),
        identifiable: weighted.iter().filter(|[_, part, noise, _]| *part > IDENTIFIABLE * noise).count(),
        picard: [column(&weighted, 1), column(&unweighted, 1)],
        noise: column(&weighted, 2),
        condition: [&weighted, &unweighted]
            .map(|own| Some(own.first()?[0] / own.last()?[0]).filter(|ratio| ratio.is_finite())),
        coercivity: weighted.last().map_or(0.0, |mode| mode[0]),
        support: groups[0].normal.unknowns().basis.pairs.hull(),
        norms: Norms { l2, weighted: norm(0), rkhs: norm(-1), bilinear: norm(1) },
    })
}
