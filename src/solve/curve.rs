//! A posterior over coefficients, as the tables of values that users see.

use faer::{Col, Mat};

use super::common::{Common, Pairing};
use super::density::Density;
use super::general;
use super::posterior::Posterior;
use crate::basis::{Splines, potential};
use crate::model::Placed;
use crate::{Cell, Confinement, Error, Estimate, Forces, Kernel, Outside, Result, Sketch, Vector};

/// Points in each cell: enough that linear interpolation errs less than the splines do.
const PER_CELL: usize = 8;
/// Half the width of a 95% band, in standard deviations.
pub(super) const Z: f64 = 1.959_964;
/// No force is known to better than this share of its size, because of single precision in the pair loop.
const PRECISION: f64 = 1e-4;
/// A spline misses a jump by about this share of the jumps in its own third derivative, in units of a cell.
const UNRESOLVED: f64 = 0.05;

/// Displacements at which a general kernel is given, unless others are asked for.
const SHOWN: usize = 500;

/// The kernel of each ordered pair of species, or the only one.
pub(super) fn kernels(common: &Common, posterior: &Posterior) -> Result<Vec<Kernel>> {
    let mut kernels = Vec::new();
    for (own, Pairing { between, .. }) in common.curves().zip(&common.kernels) {
        let kernel = Kernel { between: between.clone(), ..curve(own, posterior)? };
        let reverse = between
            .clone()
            .filter(|[a, b]| common.reciprocal && a != b)
            .map(|[a, b]| Kernel { between: Some([b, a]), ..kernel.clone() });
        kernels.extend([kernel].into_iter().chain(reverse));
    }
    Ok(kernels)
}

/// The friction, at order 2.
pub(super) fn friction(common: &Common, posterior: &Posterior) -> Option<Estimate> {
    let column = common.friction()?;
    let open: f64 = posterior.others.iter().map(|shift| shift[column].abs() / Z).sum();
    Some(Estimate { value: posterior.mean[column], sd: posterior.covariance[(column, column)].max(0.0).sqrt() + open })
}

/// The curve whose splines begin at column `first`.
fn curve(((first, splines), density): ((usize, &Splines), &Density), posterior: &Posterior) -> Result<Kernel> {
    let (grid, [near, far]) = (splines.grid, density.hull());
    let within = |cell| (0..PER_CELL).map(move |k| grid.edge(cell) + grid.width(cell) * k as f64 / PER_CELL as f64);
    let r: Vec<f64> = (0..grid.cells()).flat_map(within).take_while(|&r| r < far * (1.0 - 1e-9)).chain([far]).collect();
    let combine = |r: f64, term: &dyn Fn(usize) -> f64| splines.combine(r, |k| term(first + k));
    let force = |r: f64| combine(r, &|k| posterior.mean[k]);
    let size = density.nodes.iter().map(|node| node.weight * force(node.r).powi(2)).sum::<f64>().sqrt();
    let third =
        |cell: usize| (0..4).map(|m| 6.0 * splines.pieces[cell][m][3] * posterior.mean[first + cell + m]).sum::<f64>();
    let kink = |knot: usize| {
        let knot = knot.clamp(1, grid.cells() - 1);
        (third(knot) * (grid.width(knot - 1) / grid.width(knot)).powi(3) - third(knot - 1)).abs()
    };
    let width = |r: f64| {
        let (variance, (cell, t)) = (combine(r, &|k| combine(r, &|l| posterior.covariance[(k, l)])), grid.locate(r));
        let unresolved = UNRESOLVED * ((1.0 - t) * kink(cell) + t * kink(cell + 1));
        Z * (variance.max(0.0) + unresolved.powi(2) + ((PRECISION + posterior.bias) * size).powi(2)).sqrt()
    };
    let (phi, width): (Vec<f64>, Vec<f64>) = r.iter().map(|&r| (force(r), width(r))).unzip();
    if !phi.iter().chain(&width).all(|value| value.is_finite()) {
        return Err(Error::new(
            "the equations have no finite solution",
            "Check --nu, --kt and --dt against the units of the data",
        ));
    }
    let potential = potential(&r, force);
    let others = |r: f64, side: fn(f64, f64) -> f64| {
        posterior.others.iter().map(|shift| side(combine(r, &|k| shift[k]), 0.0)).sum::<f64>()
    };
    let seen =
        |value: &dyn Fn(usize) -> f64| (0..r.len()).map(|k| (r[k] >= near * (1.0 - 1e-9)).then(|| value(k))).collect();
    Ok(Kernel {
        between: None,
        phi: seen(&|k| phi[k]),
        low: seen(&|k| phi[k] - width[k] + others(r[k], f64::min)),
        high: seen(&|k| phi[k] + width[k] + others(r[k], f64::max)),
        potential: seen(&|k| potential[k]),
        rho: r.iter().map(|&r| density.at(r)).collect(),
        observed: r.iter().map(|&r| density.is_observed(r)).collect(),
        r,
    })
}

/// `design` times the coefficients from `first` on.
fn banded(design: &Mat<f64>, first: usize, posterior: &Posterior) -> Vector {
    let mean: Col<f64> = design * posterior.mean.subrows(first, design.ncols());
    let spread = design * posterior.covariance.submatrix(first, first, design.ncols(), design.ncols());
    let shifts: Vec<Col<f64>> =
        posterior.others.iter().map(|shift| design * shift.subrows(first, design.ncols())).collect();
    let edge = |z: f64| {
        let others = |a: usize| shifts.iter().map(|shift| shift[a]).filter(|shift| shift * z > 0.0).sum::<f64>();
        (0..mean.nrows())
            .map(|a| mean[a] + z * (spread.row(a) * design.row(a).transpose()).max(0.0).sqrt() + others(a))
            .collect()
    };
    Vector { value: edge(0.0), low: edge(-Z), high: edge(Z) }
}

/// K at the `asked` displacements, or for a general kernel at a sample of those seen. `other` is the kernel of a solver
/// other than the default.
pub(super) fn forces(
    sketch: &Sketch,
    common: &Common,
    posterior: &Posterior,
    other: Option<&Kernel>,
    asked: Option<&[f64]>,
) -> Option<Forces> {
    let (d, seen) = (sketch.data().dimension, sketch.displacements.iter().flatten());
    let count = sketch.displacements.iter().map(Vec::len).sum::<usize>();
    let sample = || seen.step_by(count.div_ceil(SHOWN).max(1)).flat_map(|z| &z[1..=d]).copied().collect();
    let points: Vec<f64> = asked.map(<[f64]>::to_vec).or_else(|| sketch.model.angular.then(sample))?;
    let mut all = Vector { value: Vec::new(), low: Vec::new(), high: Vec::new() };
    for some in points.chunks(SHOWN * d) {
        let part = banded(&general::design(&common.terms, d, some), 0, posterior);
        [(&mut all.value, part.value), (&mut all.low, part.low), (&mut all.high, part.high)]
            .into_iter()
            .for_each(|(all, part)| all.extend(part));
    }
    for (row, z) in (0..points.len()).map(|row| (row, &points[row / d * d..][..d])) {
        let r = z.iter().map(|x| x * x).sum::<f64>().sqrt();
        if let Some(value) = other.and_then(|kernel| kernel.at(r)).filter(|_| r > 0.0).map(|phi| phi * points[row] / r)
        {
            (all.value[row], all.low[row], all.high[row]) = (value, all.low[row].min(value), all.high[row].max(value));
        }
    }
    let observed =
        points.chunks(d).map(|z| common.pairs.is_observed(z.iter().map(|x| x * x).sum::<f64>().sqrt())).collect();
    let [points, force, low, high] =
        [points, all.value, all.low, all.high].map(|values| values.chunks(d).map(<[f64]>::to_vec).collect());
    Some(Forces { points, force, low, high, observed })
}

/// The outside force, if one was fitted.
pub(super) fn outside(sketch: &Sketch, common: &Common, posterior: &Posterior) -> Result<Option<Outside>> {
    let (columns, field) = (common.outside.clone(), &common.terms.field);
    // −∇V from the gradients of the modes, a row for each axis.
    let force = |gradients: Mat<f64>| banded(&-gradients, columns.start, posterior);
    let axes = field.periodic.len();
    Ok(match sketch.model.confinement {
        Confinement::None => None,
        Confinement::Drift => Some(Outside::Drift { velocity: force(Mat::identity(axes, axes)) }),
        Confinement::Radial => {
            common.radial().map(|radial| curve(radial, posterior)).transpose()?.map(|pull| Outside::Radial { pull })
        }
        Confinement::General => {
            let places: Vec<(&[f64], Option<&Cell>)> =
                sketch.places.iter().flat_map(|frame| frame.particles().map(|x| (x, frame.cell()))).collect();
            let at = |&(x, cell): &(&[f64], Option<&Cell>)| {
                let mut gradients = Mat::identity(axes, columns.len());
                Placed::new(field, cell, x)
                    .visit(x, |mode, sample| gradients.col_as_slice_mut(mode).copy_from_slice(sample.gradient));
                force(gradients)
            };
            Some(Outside::General {
                points: places.iter().map(|(x, _)| x.to_vec()).collect(),
                force: places.iter().map(at).collect(),
            })
        }
    })
}
