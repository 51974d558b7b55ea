//! The paper's solvers. Each filters the modes of Ā against the matrix of a norm.

use faer::{Col, Mat};

use super::Normal;
use super::space::Gram;
use crate::{Method, Norm, Result, Solved, Study};

/// The pseudo-inverse drops eigenvalues below this share of the largest, which is the rounding of Ā.
const NULL: f64 = 1e-8;
/// Points of the L-curve for each decade of λ.
const PER_DECADE: usize = 8;

/// The coefficients in the space, and what was chosen.
pub(super) fn solve(normal: &Normal, gram: &Gram, study: &Study) -> Result<(Col<f64>, Solved)> {
    let mass: Mat<f64> = match study.norm {
        Norm::L2 => gram.plain.clone(),
        Norm::H1 => &gram.plain + &gram.slopes,
        Norm::Weighted | Norm::Rkhs => gram.weighted.clone(),
    };
    let (mut values, vectors) = gram.spectrum(&normal.square, &mass)?;
    values.truncate(values.iter().filter(|&&value| value > NULL * values[0]).count());
    let vectors = vectors.subcols(0, values.len());
    let modes = &gram.fine * vectors;
    let (projections, noise) = (modes.transpose() * &normal.data, normal.covariance(&modes));
    // The square norm of each mode, which in the RKHS is one over its eigenvalue.
    let penalty = |k: usize| if study.norm == Norm::Rkhs { values[k].recip() } else { 1.0 };
    let filter = |parameter: f64, k: usize| match study.method {
        Method::Tikhonov => values[k] / (values[k] + parameter * penalty(k)),
        _ => f64::from((k as f64) < parameter),
    };
    let sum = |term: &dyn Fn(usize) -> f64| (0..values.len()).map(term).sum::<f64>();
    let point = |parameter: f64| {
        let residual = sum(&|k| ((1.0 - filter(parameter, k)) * projections[k]).powi(2) / values[k]);
        [
            parameter,
            residual.sqrt(),
            sum(&|k| (filter(parameter, k) * projections[k] / values[k]).powi(2) * penalty(k)).sqrt(),
        ]
    };

    let (given, candidates): (_, Vec<f64>) = match study.method {
        Method::Tikhonov => {
            let top = values.first().map_or(1.0, |largest| largest / penalty(0));
            (
                study.lambda,
                (0..=16 * PER_DECADE).map(|step| top * 0.1f64.powf(step as f64 / PER_DECADE as f64)).collect(),
            )
        }
        Method::Tsvd => {
            (study.rank.map(|rank| rank.min(values.len()) as f64), (1..=values.len()).map(|rank| rank as f64).collect())
        }
        _ => (Some(values.len() as f64), Vec::new()),
    };
    let l_curve: Vec<[f64; 3]> = candidates.into_iter().filter(|_| given.is_none()).map(point).collect();
    let parameter = given.unwrap_or_else(|| corner(&l_curve, sum(&|k| noise[(k, k)] / values[k])));
    let solved = Solved {
        method: study.method,
        norm: (study.method != Method::Lstsq).then_some(study.norm),
        size: Some(gram.fine.ncols()),
        lambda: (study.method == Method::Tikhonov).then_some(parameter),
        rank: (study.method == Method::Tsvd).then_some(parameter as usize),
        l_curve,
    };
    Ok((vectors * Col::from_fn(values.len(), |k| filter(parameter, k) * projections[k] / values[k]), solved))
}

/// The parameter at which the curve's slope, on logarithmic axes, is −1 (Regińska's rule). The residual cannot be
/// known to better than its noise, so that is added to it; and a point whose residual is far above is no corner.
fn corner(curve: &[[f64; 3]], noise: f64) -> f64 {
    let fitting = curve.iter().filter(|[_, residual, _]| residual * residual <= 4.0 * noise);
    let product = |[_, residual, norm]: &[f64; 3]| (residual * residual + noise) * norm * norm;
    fitting.min_by(|a, b| product(a).total_cmp(&product(b))).or(curve.last()).map_or(0.0, |point| point[0])
}
