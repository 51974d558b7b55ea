//! The thresholds that the tests of both orders share.

/// Standard deviations that count as beyond chance. Derived: chance gives them in one fit of 15,000.
pub(super) const SURE: f64 = 4.0;
/// Standard deviations within which a value counts as the expected one. Derived: chance leaves them in one of 400.
pub(super) const LIKELY: f64 = 3.0;
/// A force that was left out does not average away. This is how much of its square any one test function may take up.
/// Tuned: see `tests/fit/verdicts.rs`.
pub(super) const RESEMBLING: f64 = 0.01;
/// A localisation error below this share of the variance of the motion cannot be told from the error of the time rule.
/// Tuned: see `tests/fit/tracks.rs`.
pub(super) const FAINT: f64 = 1e-3;
/// No sum of squares is known to better than this share of the whole. Derived from single precision.
pub(super) const ROUNDING: f64 = 1e-7;
