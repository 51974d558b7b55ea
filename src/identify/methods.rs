//! The paper's solvers: least squares (5.3), Tikhonov's (5.5) and the truncated SVD (5.10). Each filters the modes of Ā
//! against the matrix of a norm.

use faer::{Col, Mat};

use super::normal::{Restricted, descending};
use crate::{Method, Norm, Result, Solved, Study};

/// The pseudo-inverse drops eigenvalues below this share of the largest. Derived: it is the rounding of Ā.
const NULL: f64 = 1e-8;
/// The L-curve covers so many decades of λ, each with so many points.
const DECADES: usize = 16;
const PER_DECADE: usize = 8;
/// A point is no corner if its residual, mode by mode, is more than this multiple of its noise. That is at least this
/// share of a mode's own part. Both are tuned: see `tests/fit/theory.rs`.
const FITTING: f64 = 1.5;
const SYSTEMATIC: f64 = 2e-3;

/// An eigenfunction of one group.
struct Mode {
    group: usize,
    vector: Col<f64>,
    value: f64,
    /// Its part of b, and the variance of that.
    projection: f64,
    noise: f64,
    /// Its square norm, which in the RKHS is one over its eigenvalue.
    penalty: f64,
}

/// The coefficients in each group's space, and what was chosen.
pub(super) fn solve(groups: &[Restricted], study: &Study) -> Result<(Vec<Col<f64>>, Solved)> {
    let size = Some(groups[0].space.fine.ncols() / groups[0].normal.unknowns().kernels.len());
    if study.method == Method::Auto {
        return Ok((groups.iter().map(Restricted::nearest).collect(), Solved { size, ..Solved::default() }));
    }
    let mut modes = Vec::new();
    for (group, own) in groups.iter().enumerate() {
        modes.extend(modes_of(own, group, study.norm)?);
    }
    let mut modes = descending(modes, |mode| mode.value);
    modes.truncate(modes.iter().filter(|mode| mode.value > NULL * modes[0].value).count());
    let filter = |parameter: f64, k: usize| match study.method {
        Method::Tikhonov => modes[k].value / (modes[k].value + parameter * modes[k].penalty),
        _ => f64::from((k as f64) < parameter),
    };
    let sum = |term: &dyn Fn(usize, &Mode) -> f64| modes.iter().enumerate().map(|(k, mode)| term(k, mode)).sum::<f64>();
    let point = |parameter: f64| {
        let residual = sum(&|k, mode| ((1.0 - filter(parameter, k)) * mode.projection).powi(2) / mode.value);
        let norm = sum(&|k, mode| (filter(parameter, k) * mode.projection / mode.value).powi(2) * mode.penalty);
        [parameter, residual.sqrt(), norm.sqrt()]
    };

    let (given, candidates): (_, Vec<f64>) = match study.method {
        Method::Tikhonov => {
            let top = modes.first().map_or(1.0, |largest| largest.value / largest.penalty);
            (
                study.lambda,
                (0..=DECADES * PER_DECADE).map(|step| top * 0.1f64.powf(step as f64 / PER_DECADE as f64)).collect(),
            )
        }
        Method::Tsvd => {
            (study.rank.map(|rank| rank.min(modes.len()) as f64), (1..=modes.len()).map(|rank| rank as f64).collect())
        }
        _ => (Some(modes.len() as f64), Vec::new()),
    };
    let l_curve: Vec<[f64; 3]> = candidates.into_iter().filter(|_| given.is_none()).map(point).collect();
    // The noise of the weakest modes is most of the residual's, and would hide that a strong one is cut.
    let fits = |parameter: f64| {
        let variance = |mode: &Mode| mode.noise.max(0.0) + (SYSTEMATIC * mode.projection).powi(2) + f64::MIN_POSITIVE;
        sum(&|k, mode| ((1.0 - filter(parameter, k)) * mode.projection).powi(2) / variance(mode))
            <= FITTING * FITTING * modes.len() as f64
    };
    let parameter = given.unwrap_or_else(|| corner(&l_curve, sum(&|_, mode| mode.noise / mode.value), fits));
    let mut coefficients = Vec::from_iter(groups.iter().map(|own| Col::<f64>::zeros(own.space.fine.ncols())));
    for (k, mode) in modes.iter().enumerate() {
        coefficients[mode.group] += filter(parameter, k) * mode.projection / mode.value * &mode.vector;
    }
    let solved = Solved {
        method: study.method,
        norm: (study.method != Method::Lstsq).then_some(study.norm),
        size,
        lambda: (study.method == Method::Tikhonov).then_some(parameter),
        rank: (study.method == Method::Tsvd).then_some(parameter as usize),
        l_curve,
    };
    Ok((coefficients, solved))
}

fn modes_of(Restricted { normal, space, .. }: &Restricted, group: usize, norm: Norm) -> Result<Vec<Mode>> {
    let mass: Mat<f64> = match norm {
        Norm::L2 => space.plain.clone(),
        Norm::H1 => &space.plain + &space.slopes,
        Norm::Weighted | Norm::Rkhs => space.weighted.clone(),
    };
    let (values, vectors) = space.spectrum(&normal.square, &mass)?;
    let functions = &space.fine * &vectors;
    let (projections, noise) = (functions.transpose() * &normal.data, normal.covariance(&functions));
    let mode = |(k, value): (usize, f64)| Mode {
        group,
        vector: vectors.col(k).to_owned(),
        value,
        projection: projections[k],
        noise: noise[(k, k)],
        penalty: if norm == Norm::Rkhs { value.recip() } else { 1.0 },
    };
    Ok(values.into_iter().enumerate().map(mode).collect())
}

/// The parameter at which the curve's slope, on logarithmic axes, is −1 (Regińska's rule). The residual cannot be
/// known to better than its noise, so that is added to it.
fn corner(curve: &[[f64; 3]], noise: f64, fits: impl Fn(f64) -> bool) -> f64 {
    let fitting = curve.iter().filter(|point| fits(point[0]));
    let product = |[_, residual, norm]: &[f64; 3]| (residual * residual + noise) * norm * norm;
    fitting.min_by(|a, b| product(a).total_cmp(&product(b))).or(curve.last()).map_or(0.0, |point| point[0])
}
