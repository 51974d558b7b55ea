//! A fit as text for people, and as a table for other programs.

mod arrays;
mod plot;
mod text;

use std::fmt::Write;

pub use arrays::npz;

use crate::Kernel;

/// The first line of [`Kernel::to_csv`].
pub const CSV_HEADER: &str = "r,phi,low,high,potential,rho,observed";

impl Kernel {
    /// The table as CSV. Values that are not known are empty.
    pub fn to_csv(&self) -> String {
        let mut csv = format!("{CSV_HEADER}\n");
        for (k, &r) in self.r.iter().enumerate() {
            for value in [Some(r), self.phi[k], self.low[k], self.high[k], self.potential[k], Some(self.rho[k])] {
                let _ = write!(csv, "{},", value.map(|value| format!("{value:?}")).unwrap_or_default());
            }
            let _ = writeln!(csv, "{}", self.observed[k]);
        }
        csv
    }
}

/// A number to so many significant digits, without trailing zeros.
pub(crate) fn rounded(value: f64, digits: usize) -> String {
    let short: f64 = format!("{value:.*e}", digits - 1).parse().unwrap_or(value);
    if short == 0.0 || (1e-4..1e7).contains(&short.abs()) { format!("{}", short + 0.0) } else { format!("{short:e}") }
}

/// Multiples of 1, 2 or 5 times a power of ten from `low` to `high`, no more than about `count` of them.
fn ticks(low: f64, high: f64, count: f64) -> Vec<f64> {
    let rough = (high - low) / count;
    let decade = 10f64.powf(rough.log10().floor());
    let step = decade * [1.0, 2.0, 5.0].into_iter().find(|step| step * decade >= rough).unwrap_or(10.0);
    ((low / step).ceil() as i64..=(high / step).floor() as i64).map(|k| k as f64 * step).collect()
}
