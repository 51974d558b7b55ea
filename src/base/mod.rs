//! What knows nothing of particles: errors, formulas, random streams, statistics and linear algebra.

pub(crate) mod dense;
mod error;
mod formula;
pub(crate) mod linalg;
pub(crate) mod newton;
pub(crate) mod statistics;
mod symmetric;
mod tiles;
pub(crate) mod vector;

use fearless_simd::f32x16;
use fearless_simd::prelude::*;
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

/// Of angles in turns, by the sine's series within a quarter turn.
#[inline(always)]
pub(crate) fn cosine<S: Simd>(turns: f32x16<S>) -> f32x16<S> {
    let angle = ((turns - turns.round_ties_even()).abs() - 0.25) * -std::f32::consts::TAU;
    let (square, mut sum) = (angle * angle, f32x16::splat(turns.simd, 1.0));
    for divisor in [110.0, 72.0, 42.0, 20.0, 6.0f32] {
        sum = (sum * square).mul_add(-divisor.recip(), 1.0);
    }
    angle * sum
}

/// A number to so many significant digits, without trailing zeros.
pub(crate) fn rounded(value: f64, digits: usize) -> String {
    let short: f64 = format!("{value:.*e}", digits - 1).parse().unwrap_or(value);
    if short == 0.0 || (1e-4..1e7).contains(&short.abs()) { format!("{}", short + 0.0) } else { format!("{short:e}") }
}

/// To so many digits, so that what is tried is what is printed.
pub(crate) fn tidy(value: f64, digits: usize) -> f64 {
    rounded(value, digits).parse().unwrap_or(value)
}
