//! The leading eigenfunctions, and what the fit leaves over along each of them as time goes on.

use std::collections::BTreeMap;

use faer::{Col, Mat};

use super::normal::{Normal, Restricted, order};
use super::operators::points;
use crate::{Diagnostics, Sketch};

/// How many weighted modes are followed.
const LEADING: usize = 4;

pub(super) fn diagnostics(groups: &[Restricted], sketch: &Sketch) -> Diagnostics {
    let (d, points) = points(&groups[0].normal.unknowns().basis, sketch);
    let rows = |values: &[f64]| values.chunks(d).map(<[f64]>::to_vec).collect();
    let mut found = Diagnostics { points: rows(&points), ..Diagnostics::default() };
    let mut tables = BTreeMap::new();
    for (group, k) in order(&Vec::from_iter(groups.iter().map(|own| &own.values[..]))).into_iter().take(LEADING) {
        let Restricted { normal, space, vectors, .. } = &groups[group];
        // With species, a function is shown as its mean over the kernels.
        let kernels = normal.unknowns().kernels.iter().enumerate();
        let each = kernels.map(|(number, kernel)| kernel.share * space.at(normal.unknowns(), number, &points));
        let table: &Mat<f64> =
            tables.entry(group).or_insert_with(|| each.reduce(|sum, own| sum + own).expect("there is a kernel"));
        // The sign of an eigenfunction is free. Each is made to attract on the whole.
        let values = table * vectors.col(k);
        let sign = values.iter().zip(&points).map(|(value, z)| value * z).sum::<f64>().signum();
        found.eigenfunctions.push(rows(&Vec::from_iter(values.iter().map(|value| sign * value))));
        if sketch.is_timed() {
            let (frames, residuals) = residuals(normal, sign * (&space.fine * vectors.col(k)), sketch);
            found.frames = frames;
            found.residuals.push(residuals);
        }
    }
    found
}

/// The middle frame of each slot of time, and there the residual of a mode over its root mean square.
fn residuals(normal: &Normal, mode: Col<f64>, sketch: &Sketch) -> (Vec<f64>, Vec<f64>) {
    let (test, mut slots) = (normal.tests(&mode.as_mat().to_owned()), BTreeMap::new());
    for (key, block) in normal.equations().blocks.iter().filter(|(_, block)| block.samples > 0.0) {
        let (sum, samples) = slots.entry(key.slot).or_insert((0.0, 0.0));
        *sum +=
            test.col(0).transpose() * block.residual(normal.solution.nu, &normal.solution.groups[normal.group].mean);
        *samples += block.samples;
    }
    // Noise grows with the root of the number of samples.
    let parts: Col<f64> = slots.values().map(|(sum, samples)| sum / f64::sqrt(*samples)).collect();
    let scatter = (parts.norm_l2() / (slots.len() as f64).sqrt()).max(f64::MIN_POSITIVE);
    let middle = |&slot: &u64| (slot as f64 + 0.5) * sketch.blocking.width() as f64;
    (slots.keys().map(middle).collect(), parts.iter().map(|part| part / scatter).collect())
}
