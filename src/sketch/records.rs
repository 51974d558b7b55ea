//! The residuals of single intervals, from which ν is estimated without identities.
//!
//! For the field's slow modes, ΔE − ν∫D dt + ∫A dt·c is noise of covariance 2ν∫A dt. It is linear in c and ν, so it
//! can be whitened and kept before either is known.

use faer::Mat;
use serde::{Deserialize, Serialize};

/// A record whose modes have more coefficients than this takes the room of several. Derived from memory.
const LONG: usize = 512;

/// For each mode, `by_c`·c + `by_nu`·ν + `change` is noise of variance 2ν, independent of the others.
#[derive(Debug, Clone, Serialize, Deserialize)]
pub(crate) struct Record {
    pub segment: usize,
    /// For each species, `[column, mode]`.
    pub by_c: Vec<Coefficients>,
    pub modes: Vec<Residual>,
}

#[derive(Debug, Clone, Serialize, Deserialize)]
pub(crate) struct Coefficients(#[serde(with = "crate::base::dense")] pub Mat<f64>);

#[derive(Debug, Clone, Copy, Serialize, Deserialize)]
pub(crate) struct Residual {
    pub by_nu: f64,
    pub change: f64,
    /// That of the mode.
    pub degree: f64,
}

impl Record {
    /// The room that it takes, in modes.
    pub fn size(&self) -> usize {
        self.modes.len().max(1) * self.by_c.iter().map(|own| own.0.nrows()).sum::<usize>().div_ceil(LONG)
    }
}
