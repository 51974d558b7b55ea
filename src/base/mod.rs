//! What knows nothing of particles: errors, formulas, random streams, statistics and linear algebra.

pub(crate) mod dense;
mod error;
mod formula;
pub(crate) mod linalg;
pub(crate) mod statistics;
mod symmetric;
mod tiles;

use rand::{Rng, SeedableRng};
use rand_xoshiro::{SplitMix64, Xoshiro256PlusPlus};

pub(crate) use error::check_positive;
pub use error::{Error, Result};
pub use formula::Formula;
pub(crate) use symmetric::Symmetric;
pub(crate) use tiles::Tiles;

/// The random numbers of one unit of work, keyed by the seed and its place in the data.
pub(crate) fn stream(key: [u64; 3]) -> Xoshiro256PlusPlus {
    Xoshiro256PlusPlus::seed_from_u64(
        key.into_iter().fold(0, |mixed, part| SplitMix64::seed_from_u64(mixed ^ part).next_u64()),
    )
}

/// A number to so many significant digits, without trailing zeros.
pub(crate) fn rounded(value: f64, digits: usize) -> String {
    let short: f64 = format!("{value:.*e}", digits - 1).parse().unwrap_or(value);
    if short == 0.0 || (1e-4..1e7).contains(&short.abs()) { format!("{}", short + 0.0) } else { format!("{short:e}") }
}
