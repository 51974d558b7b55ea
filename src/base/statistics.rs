//! The few facts about distributions that tests and bands share.

/// Half the width of a 95% band, in standard deviations.
pub(crate) const Z: f64 = 1.959_964;

/// A χ² as a standard normal deviate, after Wilson and Hilferty.
pub(crate) fn deviations(chi: f64, freedom: f64) -> f64 {
    let variance = 2.0 / (9.0 * freedom);
    ((chi / freedom).cbrt() - 1.0 + variance) / variance.sqrt()
}

/// The logarithm of a sum, from those of its terms.
pub(crate) fn log_sum(logs: impl Iterator<Item = f64> + Clone) -> f64 {
    let largest = logs.clone().fold(f64::MIN, f64::max);
    largest + logs.map(|log| (log - largest).exp()).sum::<f64>().ln()
}

/// The chance that a standard normal deviate is larger than this one.
pub(crate) fn beyond(deviations: f64) -> f64 {
    libm::erfc(deviations / std::f64::consts::SQRT_2) / 2.0
}
