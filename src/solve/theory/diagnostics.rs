//! The leading eigenfunctions, and what the fit leaves over along each of them as time goes on.

use std::collections::BTreeMap;

use faer::{Col, Mat};

use super::Normal;
use super::operators::tabulated;
use super::space::{Functions, Gram};
use crate::{Diagnostics, Result, Sketch};

/// How many weighted modes are followed.
const LEADING: usize = 4;

pub(super) fn diagnostics(normal: &Normal, gram: &Gram, functions: &Functions, sketch: &Sketch) -> Result<Diagnostics> {
    let (d, points, values) = tabulated(normal, gram, functions, sketch);
    let vectors = gram.spectrum(&normal.square, &gram.weighted)?.1;
    let vectors = vectors.subcols(0, LEADING.min(vectors.ncols()));
    // The sign of an eigenfunction is free. Each is made to attract on the whole.
    let pull = vectors.transpose() * (values.transpose() * Col::from_fn(points.len(), |row| points[row]));
    let vectors = vectors * pull.iter().map(|pull| pull.signum()).collect::<Col<f64>>().as_diagonal();
    let (table, rows) = (values * &vectors, |values: &[f64]| values.chunks(d).map(<[f64]>::to_vec).collect());
    let (frames, residuals) =
        if sketch.is_timed() { residuals(normal, &(&gram.fine * vectors), sketch) } else { Default::default() };
    Ok(Diagnostics {
        points: rows(&points),
        eigenfunctions: (0..table.ncols()).map(|mode| rows(table.col_as_slice(mode))).collect(),
        frames,
        residuals,
    })
}

/// The middle frame of each slot of time, and there the residual of each mode over its root mean square.
fn residuals(normal: &Normal, modes: &Mat<f64>, sketch: &Sketch) -> (Vec<f64>, Vec<Vec<f64>>) {
    let (tests, mut slots) = (normal.tests(modes), BTreeMap::new());
    for (key, block) in normal.system.blocks.iter().filter(|(_, block)| block.samples > 0.0) {
        let (sum, samples) = slots.entry(key.slot).or_insert_with(|| (Col::<f64>::zeros(modes.ncols()), 0.0));
        *sum += tests.transpose() * normal.solution.residual(block);
        *samples += block.samples;
    }
    let scaled = |mode: usize| {
        // Noise grows with the root of the number of samples.
        let parts: Col<f64> = slots.values().map(|(sum, samples)| sum[mode] / f64::sqrt(*samples)).collect();
        let scatter = (parts.norm_l2() / (slots.len() as f64).sqrt()).max(f64::MIN_POSITIVE);
        parts.iter().map(|part| part / scatter).collect()
    };
    let middle = |&slot: &u64| (slot as f64 + 0.5) * sketch.blocking.width() as f64;
    (slots.keys().map(middle).collect(), (0..modes.ncols()).map(scaled).collect())
}
