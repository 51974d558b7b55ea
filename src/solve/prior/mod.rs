//! Gaussian priors on a curve's values at the spline sites, or on a field's coefficients.

mod smooth;
mod zones;

use faer::Mat;

pub(super) use smooth::Smooth;
pub(super) use zones::zones;

use crate::model::Field;

/// The covariance is `factor · factorᵀ` times an amplitude. The factor gives a mean square of one over the data.
#[derive(Clone)]
pub(super) struct Prior {
    pub factor: Mat<f64>,
    /// Its probability, among all priors that are averaged.
    pub weight: f64,
}

/// A field's coefficients fall geometrically with their degree, as those of a smooth function do.
pub(super) fn field(field: &Field, decay: f64) -> Prior {
    let deviations: faer::Col<f64> = field.modes.iter().map(|mode| decay.powf(mode.degree) / mode.degree).collect();
    let factor = deviations.norm_l2().recip()
        * deviations.as_diagonal()
        * Mat::<f64>::identity(deviations.nrows(), deviations.nrows());
    Prior { factor, weight: 1.0 }
}
