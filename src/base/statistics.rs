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

/// The value that this share of some lie below; zero if there are none. It reorders them.
pub(crate) fn quantile(values: &mut [f64], share: f64) -> f64 {
    let Some(last) = values.len().checked_sub(1) else { return 0.0 };
    *values.select_nth_unstable_by(last.min((share * values.len() as f64) as usize), f64::total_cmp).1
}

/// Cochran's test of whether some estimates are of one value, given their variances.
#[derive(Clone, Copy, Default)]
pub(crate) struct Heterogeneity {
    chi: f64,
    freedom: f64,
    weight: f64,
}

impl Heterogeneity {
    /// Each estimate comes with its variance.
    pub fn of(mut estimates: Vec<[f64; 2]>) -> Self {
        estimates.retain(|[value, variance]| value.is_finite() && variance.is_normal());
        let weight: f64 = estimates.iter().map(|[_, variance]| variance.recip()).sum();
        let mean = estimates.iter().map(|[value, variance]| value / variance).sum::<f64>() / weight;
        let chi = estimates.iter().map(|[value, variance]| (value - mean).powi(2) / variance).sum();
        Self { chi, freedom: estimates.len().saturating_sub(1) as f64, weight }
    }

    /// Joins an independent test.
    pub fn add(&mut self, other: Self) {
        (self.chi, self.freedom, self.weight) =
            (self.chi + other.chi, self.freedom + other.freedom, self.weight + other.weight);
    }

    /// How far their scatter is beyond chance, as a standard normal deviate.
    pub fn deviations(self) -> f64 {
        if self.freedom > 0.0 { deviations(self.chi, self.freedom) } else { 0.0 }
    }

    /// The standard deviation of the values themselves, beyond chance.
    pub fn sd(self) -> f64 {
        if self.freedom > 0.0 { ((self.chi - self.freedom).max(0.0) / self.weight).sqrt() } else { 0.0 }
    }
}
