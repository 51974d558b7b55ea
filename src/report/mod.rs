//! A fit as text and as a page for people, and as a table for other programs.

mod agents;
mod arrays;
mod course;
mod csv;
mod page;
mod plot;
mod quantity;
mod tables;
mod text;
mod units;
mod view;
mod words;

pub use arrays::npz;
pub use csv::CSV_HEADER;
pub use tables::LAMMPS_HEADER;
pub(crate) use tables::{GROMACS_HEADER, HOOMD_HEADER};

use crate::Estimate;
use crate::base::rounded;
use crate::base::statistics::Z;

impl Estimate {
    /// The edges of its 95% band.
    fn band(self) -> [f64; 2] {
        [-Z, Z].map(|z| self.value + z * self.sd)
    }

    /// Whether that is clear of zero.
    fn is_clear(self) -> bool {
        self.value.abs() > Z * self.sd
    }
}

/// Multiples of 1, 2 or 5 times a power of ten from `low` to `high`, no more than about `count` of them.
fn ticks(low: f64, high: f64, count: f64) -> Vec<f64> {
    let rough = (high - low) / count;
    let decade = 10f64.powf(rough.log10().floor());
    let step = decade * [1.0, 2.0, 5.0].into_iter().find(|step| step * decade >= rough).unwrap_or(10.0);
    ((low / step).ceil() as i64..=(high / step).floor() as i64).map(|k| k as f64 * step).collect()
}
