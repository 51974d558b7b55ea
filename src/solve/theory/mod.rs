//! Lang and Lu's identifiability theory, on a finite hypothesis space: spectra, their solvers, and tests of a kernel.

mod diagnostics;
mod methods;
mod operators;
mod space;

use faer::{Col, Mat};

use super::linalg::{congruent, whitener};
use super::solution::Solution;
use super::system::System;
use super::verdict::deviations;
use crate::{
    Array, Basis, Diagnostics, Error, Formula, Kernel, Method, Norm, Norms, Result, Sampling, Sketch, Solved, Space,
    Spectrum, Study, Tested,
};
use space::{Functions, Gram, project};

/// The size of the space for spectra and for regularised solvers, unless one is given.
const USUAL: usize = 24;
/// The largest space, and the most polynomials that double precision keeps apart.
const LARGEST: [usize; 2] = [200, 24];
/// The most modes on which a typed kernel is tested. More would add noise, and no power.
const TESTED: usize = 8;

/// Āc = b on the fine basis, scaled as for the coupling `mean`, with the outside force taken out.
pub(super) struct Normal<'a> {
    system: &'a System,
    solution: &'a Solution,
    sampling: Sampling,
    square: Mat<f64>,
    data: Col<f64>,
    /// The default estimate.
    estimate: Col<f64>,
}

pub(super) struct Findings {
    pub spectrum: Spectrum,
    pub solved: Solved,
    pub tested: Option<Tested>,
    pub arrays: Vec<Array>,
    pub diagnostics: Diagnostics,
}

impl<'a> Normal<'a> {
    pub fn new(system: &'a System, solution: &'a Solution, sampling: Sampling) -> Self {
        let size = system.common.terms.between_columns().len();
        let (square, estimate) =
            (system.square.submatrix(0, 0, size, size) / system.mass, solution.pair.mean.subrows(0, size).to_owned());
        // The splines at the two ends are no test functions. Their entries of b are what the default estimate predicts.
        let (mut data, residual) = (&square * &estimate, solution.residual(&system.total));
        system
            .common
            .rows
            .iter()
            .zip(residual.iter())
            .filter(|(k, _)| **k < size)
            .for_each(|(&k, rest)| data[k] += rest / system.mass);
        Self { system, solution, sampling, square, data, estimate }
    }

    /// Functions on the fine basis, as columns of the test functions.
    fn tests(&self, functions: &Mat<f64>) -> Mat<f64> {
        let rows = &self.system.common.rows;
        Mat::from_fn(rows.len(), functions.ncols(), |row, k| {
            if rows[row] < functions.nrows() { functions[(rows[row], k)] / self.system.mass } else { 0.0 }
        })
    }

    /// Of b, for some functions: the model's, with the variances raised to those that the blocks show.
    fn covariance(&self, functions: &Mat<f64>) -> Mat<f64> {
        let (system, solution, tests) = (self.system, self.solution, self.tests(functions));
        let fresh = self.sampling == Sampling::Independent;
        let errors: Vec<Col<f64>> = system
            .blocks
            .iter()
            .filter(|(key, _)| !fresh || (key.slot == 0 && key.lane > 0))
            .map(|(_, block)| tests.transpose() * solution.residual(block))
            .collect();
        let errors = Mat::from_fn(tests.ncols(), errors.len(), |k, block| errors[block][k]);
        let seen = &errors * errors.transpose() / if fresh { errors.ncols() as f64 } else { 1.0 };
        let predicted = system.between_frames(solution.nu, solution.changes)
            + f64::from(solution.changes) * 2.0 * solution.nu * &system.variation;
        let mut covariance = if fresh { seen.clone() } else { congruent(predicted.as_ref(), tests.as_ref()) };
        (0..seen.nrows()).for_each(|k| covariance[(k, k)] = covariance[(k, k)].max(seen[(k, k)]));
        // An outside force and ν were taken out of b, and are not known exactly.
        let (size, all) = (functions.nrows(), system.common.terms.len());
        let outside = system.total.gram.subcols(size, all - size).transpose() * &tests;
        let by_nu = solution.estimate.filter(|_| solution.estimated).map_or(0.0, |estimate| estimate.sd)
            * (tests.transpose() * &system.total.laplacian);
        covariance
            + congruent(solution.pair.covariance.submatrix(size, size, all - size, all - size), outside.as_ref())
            + &by_nu * by_nu.transpose()
    }

    /// If the study chooses another estimator, `kernel` becomes that. `export` asks for the arrays.
    pub fn study(&self, study: &Study, sketch: &Sketch, kernel: &mut Kernel, export: bool) -> Result<Findings> {
        let (common, space) = (&self.system.common, study.space.unwrap_or_default());
        let other = study.method != Method::Auto || study.space.is_some();
        let size = match space.size {
            None if other && matches!(study.method, Method::Auto | Method::Lstsq) => self.best_size(study, space)?,
            size => size.unwrap_or(if space.basis == Basis::Polynomial { USUAL / 2 } else { USUAL }),
        };
        let functions = self.functions(study, space, size)?;
        let gram = Gram::general(common, sketch)?.unwrap_or_else(|| Gram::radial(common, &functions));
        let (coefficients, solved) = self.solve(&gram, study)?;
        if other {
            let values = functions.at(&kernel.r) * &coefficients;
            kernel.replace(&values.iter().copied().collect::<Vec<_>>());
        }
        Ok(Findings {
            spectrum: self.spectrum(&gram, &coefficients)?,
            solved: if other { solved } else { Solved::default() },
            tested: study.formula.as_ref().map(|formula| self.test(formula, &gram)).transpose()?,
            arrays: if export { operators::operators(self, &gram, &functions, sketch)? } else { Vec::new() },
            diagnostics: diagnostics::diagnostics(self, &gram, &functions, sketch)?,
        })
    }

    fn functions(&self, study: &Study, space: Space, size: usize) -> Result<Functions> {
        let common = &self.system.common;
        if space.basis != Basis::Eigen {
            return Functions::new(common, space.basis, size, space.knots);
        }
        let splines = Functions::new(common, Basis::Spline(3), size.max(USUAL), space.knots)?;
        let gram = Gram::radial(common, &splines);
        let (values, vectors) =
            gram.spectrum(&self.square, if study.norm == Norm::L2 { &gram.plain } else { &gram.weighted })?;
        Ok(splines.mixed(vectors.subcols(0, size.min(values.len()))))
    }

    fn solve(&self, gram: &Gram, study: &Study) -> Result<(Col<f64>, Solved)> {
        if study.method != Method::Auto {
            return methods::solve(self, gram, study);
        }
        Ok((self.nearest(gram, &self.estimate)?, Solved { size: Some(gram.fine.ncols()), ..Solved::default() }))
    }

    /// The function of the space that is nearest to a fine one: in L²(ρ̄) if radial, and otherwise in the bilinear form.
    fn nearest(&self, gram: &Gram, fine: &Col<f64>) -> Result<Col<f64>> {
        let (common, (values, vectors)) = (&self.system.common, gram.spectrum(&self.square, &gram.weighted)?);
        let modes = &gram.fine * &vectors;
        let parts = match common.terms.angular {
            None => modes.transpose() * (common.within * common.mass() * fine),
            Some(_) => (modes.transpose() * (&self.square * fine))
                .iter()
                .zip(&values)
                .map(|(part, value)| part / value.max(1e-6 * values[0]))
                .collect(),
        };
        Ok(vectors * parts)
    }

    /// The smallest size whose estimate is about as near to the default one as any.
    fn best_size(&self, study: &Study, space: Space) -> Result<usize> {
        let (common, smallest) =
            (&self.system.common, if let Basis::Spline(degree) = space.basis { degree + 1 } else { 1 });
        let distances: Vec<f64> = common.pairs.nodes.iter().map(|node| node.r).collect();
        let default = common.terms.pair.design(&distances) * &self.estimate;
        let gap = |size: usize| {
            let functions = self.functions(study, space, size)?;
            let gaps = functions.at(&distances) * self.solve(&Gram::radial(common, &functions), study)?.0 - &default;
            Ok((size, gaps.iter().zip(&common.pairs.nodes).map(|(gap, node)| node.weight * gap * gap).sum()))
        };
        let sizes = (smallest..12).chain([12, 14, 16, 20, 24, 32, 48]).filter(|&size| size <= largest(space.basis));
        let gaps: Vec<(usize, f64)> = sizes.map(gap).collect::<Result<_>>()?;
        let least = gaps.iter().map(|&(_, gap)| gap).fold(f64::INFINITY, f64::min);
        Ok(gaps.into_iter().find(|&(_, gap)| gap <= 1.2 * least).map_or(smallest, |(size, _)| size))
    }

    fn spectrum(&self, gram: &Gram, coefficients: &Col<f64>) -> Result<Spectrum> {
        let [(weighted, vectors), (unweighted, plain)] =
            [gram.spectrum(&self.square, &gram.weighted)?, gram.spectrum(&self.square, &gram.plain)?];
        let (modes, parts) = (&gram.fine * &vectors, vectors.transpose() * (&gram.weighted * coefficients));
        let picard = [&modes, &(&gram.fine * plain)]
            .map(|modes| (modes.transpose() * &self.data).iter().map(|part| part.abs()).collect::<Vec<_>>());
        let noise: Vec<f64> = self
            .covariance(&modes)
            .diagonal()
            .column_vector()
            .iter()
            .map(|variance| variance.max(0.0).sqrt())
            .collect();
        let norm = |power: i32| {
            weighted
                .iter()
                .zip(parts.iter())
                .filter(|(value, _)| **value > 1e-12)
                .map(|(value, part)| part * part * value.powi(power))
                .sum::<f64>()
                .sqrt()
        };
        let l2 = (coefficients.transpose() * &gram.plain * coefficients).max(0.0).sqrt();
        Ok(Spectrum {
            identifiable: picard[0].iter().zip(&noise).filter(|(part, noise)| **part > 3.0 * **noise).count(),
            condition: [&weighted, &unweighted]
                .map(|values| Some(values.first()? / values.last()?).filter(|ratio| ratio.is_finite())),
            coercivity: weighted.last().copied().unwrap_or(0.0),
            support: self.system.common.pairs.hull(),
            norms: Norms { l2, weighted: norm(0), rkhs: norm(-1), bilinear: norm(1) },
            weighted,
            unweighted,
            picard,
            noise,
        })
    }

    fn test(&self, formula: &Formula, gram: &Gram) -> Result<Tested> {
        let common = &self.system.common;
        let typed = project(&common.terms.pair, &common.pairs, |distances| {
            Mat::from_fn(distances.len(), 1, |row, _| formula.at(distances[row]))
        })
        .col(0)
        .to_owned();
        let size: f64 =
            common.pairs.nodes.iter().map(|node| common.within * node.weight * formula.at(node.r).powi(2)).sum();
        if !(typed.is_all_finite() && size.is_finite()) {
            let [near, far] = common.pairs.hull();
            return Err(Error::new(
                format!("the formula is not finite at every distance from {near} to {far}"),
                "Give one that is",
            ));
        }
        let (values, vectors) = gram.spectrum(&self.square, &gram.weighted)?;
        let (modes, parts) =
            (&gram.fine * &vectors, vectors.transpose() * (&gram.weighted * self.nearest(gram, &typed)?));
        let mut covariance = self.covariance(&modes);
        let shown = (0..values.len())
            .filter(|&k| (values[k] * parts[k]).powi(2) > 4.0 * covariance[(k, k)])
            .map(|k| parts[k].powi(2));
        let identifiable = if size > 0.0 { (shown.sum::<f64>() / size).min(1.0) } else { 0.0 };
        // The time rule and the fine basis err too, by a little, and without noise that is all the error there is.
        (0..values.len()).for_each(|k| covariance[(k, k)] += (2e-3 * values[k]).powi(2) * size + 1e-200);
        let count = TESTED.min(values.len());
        let residual = modes.subcols(0, count).transpose() * (&self.data - &self.square * typed);
        let chi_squared =
            (whitener(covariance.submatrix(0, 0, count, count))?.transpose() * residual).squared_norm_l2();
        Ok(Tested {
            formula: formula.text().into(),
            identifiable,
            chi_squared,
            modes: count,
            rejected: deviations(chi_squared, count as f64) > 2.326,
        })
    }
}

fn largest(basis: Basis) -> usize {
    LARGEST[usize::from(basis == Basis::Polynomial)]
}

/// Refuses choices that do not go together.
pub(super) fn check(study: &Study, sketch: &Sketch, export: bool) -> Result<()> {
    let other = study.method != Method::Auto || study.space.is_some() || study.formula.is_some();
    let species = sketch.segments.iter().any(|segment| segment.terms.kinds() > 1);
    let space = study.space.unwrap_or_default();
    let degree = if let Basis::Spline(degree) = space.basis { degree } else { 0 };
    let (cause, remedy): (String, _) = if species && (other || export || study.at.is_some()) {
        (
            "other solvers, spaces, formulas, --at and --arrays are for one kernel, and there are several species"
                .into(),
            "Leave them out, or pool the species with --species none",
        )
    } else if sketch.model.angular && other {
        ("other solvers, spaces and formulas are for radial kernels".into(), "Leave them out, or --kernel general")
    } else if degree > 3 || space.size.is_some_and(|size| size <= degree || size > largest(space.basis)) {
        (
            format!(
                "this basis has a degree of at most 3, and from {} to {} functions",
                degree + 1,
                largest(space.basis)
            ),
            "Give another --size",
        )
    } else if study
        .lambda
        .is_some_and(|lambda| study.method != Method::Tikhonov || !(0.0..f64::INFINITY).contains(&lambda))
    {
        ("λ is a number from zero on, for Tikhonov's method".into(), "Give it with --method tikhonov")
    } else if study.rank.is_some_and(|rank| study.method != Method::Tsvd || rank == 0) {
        ("the rank is a number from one on, for the truncated SVD".into(), "Give it with --method tsvd")
    } else if study.method == Method::Tsvd && matches!(study.norm, Norm::H1 | Norm::Rkhs) {
        ("the truncated SVD is weighted or unweighted".into(), "Give --norm weighted or l2")
    } else if study
        .at
        .as_ref()
        .is_some_and(|at| !at.len().is_multiple_of(sketch.data().dimension) || at.iter().any(|x| !x.is_finite()))
    {
        (
            "the displacements are not finite, or not of the data's dimension".into(),
            "Give an array of the shape [point, axis]",
        )
    } else {
        return Ok(());
    };
    Err(Error::new(cause, remedy))
}
