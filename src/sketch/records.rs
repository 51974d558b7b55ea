//! The residuals of single intervals, from which ν is estimated without identities.
//!
//! For the field's slow modes, ΔE − ν∫D dt + ∫A dt·c is noise of covariance 2ν∫A dt. It is linear in c and ν, so it
//! can be whitened and kept before either is known.

use faer::Mat;
use serde::{Deserialize, Serialize};

use super::measured::Measured;

/// The most modes in a record.
const MODES: usize = 32;
/// A mode that adds less than this share of its variance to the lower ones is lost in rounding.
const DEPENDENT: f64 = 1e-4;

#[derive(Debug, Clone, Serialize, Deserialize)]
pub(crate) struct Record {
    pub segment: usize,
    /// Column m times (c, ν, 1) is noise of variance 2ν, independent of the others. A last entry is its degree.
    #[serde(with = "crate::dense")]
    pub residuals: Mat<f64>,
}

impl Record {
    /// `frames` come with their weights in the time rule.
    pub(super) fn new(segment: usize, frames: &[(&Measured, f64)], change: &faer::Col<f64>) -> Self {
        let terms = &frames[0].0.task.terms;
        let (size, field) = (terms.shape().0, &terms.field);
        let has_energy = |mode: &usize| field.periodic.get(*mode) != Some(&true);
        let mut modes: Vec<usize> = (0..field.modes.len()).filter(has_energy).collect();
        // With nearly as many modes as coordinates, their covariance changes too fast to whiten them. Whole degrees are
        // left out, so that a rotation changes nothing.
        if let Some(&over) = modes.get(MODES.min(frames[0].0.task.frame.positions.len() / 4)) {
            modes.retain(|&mode| field.modes[mode].is_linear() || field.modes[mode].degree < field.modes[over].degree);
            modes.truncate(MODES);
        }
        // A mode's test function takes in the particles of all species.
        let column = |m: usize| terms.to_test() + terms.field_columns().start + modes[m];
        let total = |m: usize, entry: &dyn Fn(usize) -> f64| {
            terms.receivers().map(|first| entry(first + column(m))).sum::<f64>()
        };
        let mut residuals = Mat::from_fn(size + 2, modes.len(), |k, m| match k.checked_sub(size) {
            None => frames.iter().map(|(frame, weight)| weight * frame.sums.gram[(k, column(m))]).sum(),
            Some(0) => frames.iter().map(|(frame, weight)| -weight * total(m, &|k| frame.sums.laplacian[k])).sum(),
            Some(_) => total(m, &|k| change[k]),
        });
        // Gram–Schmidt in the noise's covariance, which is part of the same matrix.
        let mut kept: Vec<usize> = Vec::new();
        for m in 0..modes.len() {
            let whole = total(m, &|k| residuals[(k, m)]);
            for &lower in &kept {
                let shared = total(m, &|k| residuals[(k, lower)]);
                (0..size + 2).for_each(|k| residuals[(k, m)] -= shared * residuals[(k, lower)]);
            }
            let own = total(m, &|k| residuals[(k, m)]);
            if own > DEPENDENT * whole.abs() {
                residuals.col_as_slice_mut(m).iter_mut().for_each(|x| *x /= own.sqrt());
                kept.push(m);
            }
        }

        Self {
            segment,
            residuals: Mat::from_fn(size + 3, kept.len(), |k, m| {
                if k < size + 2 { residuals[(k, kept[m])] } else { field.modes[modes[kept[m]]].degree }
            }),
        }
    }
}
