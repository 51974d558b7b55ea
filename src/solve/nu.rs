//! ν from the steps of particles with identities.
//!
//! ν is half the mean square of a step less its drift, per unit time. The drift is fitted given ν, so the two are
//! found together, by Newton's method.

use faer::Col;

use super::posterior::Posterior;
use crate::Diffusion;
use crate::sketch::Steps;

/// Above this, an error in ν comes back almost whole through the drift, and the steps no longer fix it.
const MAX_FEEDBACK: f64 = 0.8;

/// A first guess, with no drift taken out.
pub(super) fn guess(steps: &Steps) -> Diffusion {
    let last = steps.moments.nrows() - 1;
    Diffusion { value: Some(steps.moments[(last, last)] / (2.0 * steps.count)), sd: None, estimated: true }
}

/// A better ν than the one for which `posterior` was found.
pub(super) fn improve(steps: &Steps, nu: f64, posterior: &Posterior) -> Diffusion {
    let size = posterior.mean.nrows();
    let extended = |c: &Col<f64>, last: f64| Col::from_fn(size + 1, |k| if k < size { c[k] } else { last });
    let (drift, change) = (extended(&posterior.mean, 1.0), extended(&posterior.by_nu, 0.0));
    let moments = &steps.moments * &drift;
    let found = (drift.transpose() * &moments / (2.0 * steps.count)).max(0.0);
    let feedback = (change.transpose() * &moments / steps.count).clamp(-MAX_FEEDBACK, MAX_FEEDBACK);
    let value = (nu + (found - nu) / (1.0 - feedback)).clamp(found / 2.0, 2.0 * found);
    // The feedback is about dt over the relaxation time, and the drift's trapezoid rule errs by its square.
    let relative = (2.0 / steps.count).sqrt().hypot(feedback * feedback / 12.0) / (1.0 - feedback);
    Diffusion { value: Some(value), sd: Some(relative * value), estimated: true }
}
