//! Fits the data once more under the fit's own model, and compares the strength of the two forces.
//!
//! The law of the pair distances changes little with that strength, but the motion shows it directly.

use faer::Col;

use super::Comparison;
use crate::choose::{Choice, choose};
use crate::equations::Selection;
use crate::fit::Curve;
use crate::solve::Effort;
use crate::{Bounds, Cause, Confinement, Fit, Given, Model, Outside, Result, Sketch, Stepping};

/// The limit, in standard deviations of the gap between two fits, and the least that it is. Derived: chance passes the
/// first in one check of 400.
const SURE: f64 = 3.0;
const NEGLIGIBLE: f64 = 0.03;
/// The median size of a standard normal deviate.
const MEDIAN: f64 = 0.6745;

pub(super) fn model(fit: &Fit) -> Result<Model> {
    let (own, bounds) =
        (&fit.model, |ends: &Option<Vec<_>>| ends.as_deref().map(|own| Bounds::padded(own, 0.0)).transpose());
    let confinement = match fit.confinement {
        None => Confinement::None,
        Some(Outside::Drift { .. }) => Confinement::Drift,
        Some(Outside::Radial { .. }) => Confinement::Radial,
        Some(Outside::General { .. }) => Confinement::General,
    };
    let model =
        Model::default().sampling(own.sampling).coupling(own.coupling).cutoff(own.cutoff).confinement(confinement);
    let stepping = if own.is_stepped() { Stepping::Discrete } else { Stepping::Continuous };
    Ok(model
        .centre(fit.centre())
        .inertial(own.order == 2)
        .stepping(stepping)
        .walls(bounds(&own.walls)?)
        .window(bounds(&own.window)?))
}

/// By what share the data show the force stronger or weaker than the fit has it. `None` if they cannot be fitted so.
pub(super) fn compare(fit: &Fit, sketch: &Sketch) -> Option<Comparison> {
    let given = Given::default().nu(fit.nu.value.filter(|_| !fit.nu.estimated)).kt(fit.model.kt);
    sketch.check_content().ok()?;
    let Choice { problem, solution, found } =
        choose(sketch, &Selection::of(sketch), sketch.model, given, Effort::Thorough).ok()?;
    let [mut square, mut product, mut variance] = [0.0; 3];
    for (equations, posterior) in problem.groups.iter().zip(&solution.groups) {
        let (unknowns, mut theirs) = (equations.unknowns(), Col::<f64>::zeros(posterior.mean.nrows()));
        let splines = unknowns.basis.splines();
        for (first, pairing) in unknowns.curves() {
            let kernel = fit.kernels.iter().find(|own| own.between == pairing.between || own.between.is_none())?;
            let curve = Curve::new(kernel, fit.model.cutoff).ok()?;
            let values = Col::from_iter(splines.sites().into_iter().map(|r| curve.at(r)));
            theirs.subrows_mut(first, splines.len()).copy_from(splines.interpolation() * values);
        }
        let (pairs, mut pull) = (unknowns.layout.pairs().end, &*equations.square * &theirs);
        pull.get_mut(pairs..).fill(0.0);
        square += pull.transpose() * &theirs;
        product += pull.transpose() * &posterior.mean;
        variance += pull.transpose() * &posterior.covariance * &pull;
    }
    // The fit has an error of its own, which is less if it had more frames.
    let both = 1.0 + sketch.data().frames as f64 / fit.data.frames.max(1) as f64;
    let sd = (both * variance / (square * square) + solution.relative_allowance().powi(2)).sqrt();
    let limit = (SURE * sd + solution.shift(&problem, Cause::Missed)).max(NEGLIGIBLE);
    (square > 0.0 && found.per_nu == fit.model.per_nu).then(|| Comparison {
        found: (product / square - 1.0).abs(),
        typical: MEDIAN * sd,
        limit,
    })
}
