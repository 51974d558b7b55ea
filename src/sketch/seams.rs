//! The frames at which slices of a run of fresh samples meet.
//!
//! Such a frame is in both slices, and its sampling error nearly cancels between them. Neither can know that alone.

use std::collections::HashMap;

use faer::Mat;
use serde::{Deserialize, Serialize};

use super::Windows;

/// The first or the last frame of a slice.
#[derive(Debug, Clone, Serialize, Deserialize)]
pub(crate) struct Seam {
    pub fingerprint: u64,
    pub is_last: bool,
    /// What its E, and its A and D, add to each window, times their standard deviation.
    pub change: [f64; Windows::COUNT],
    pub integral: [f64; Windows::COUNT],
}

impl Windows {
    /// Adds the covariance between slices that meet.
    pub fn join(&mut self, seams: &[Seam]) {
        let firsts =
            HashMap::<_, _>::from_iter(seams.iter().filter(|own| !own.is_last).map(|own| (own.fingerprint, own)));
        let both = |a: &[f64], b: &[f64]| Mat::from_fn(Self::COUNT, Self::COUNT, |k, l| a[k] * b[l] + b[k] * a[l]);
        for last in seams.iter().filter(|own| own.is_last) {
            if let Some(first) = firsts.get(&last.fingerprint) {
                self.add(&Self {
                    change: both(&last.change, &first.change),
                    integral: both(&last.integral, &first.integral),
                });
            }
        }
    }
}
