//! Coordinates that were rounded to pixels. All pairs then lie at a few distances, which the splines take for structure.
//!
//! Each position is spread at random over its pixel. What is left is an ordinary error of measurement.

use std::sync::Arc;

use rand::RngExt;
use serde::{Deserialize, Serialize};

use super::{Clip, Fault};
use crate::base::stream;

/// Values of each axis that are looked at.
const SAMPLE: usize = 4096;
/// They lie on a grid if at least so many gaps between them are within so many pixels, and all of those are within this
/// share of a whole number. Derived: chance gives that in one of 10⁸.
const GAPS: usize = 12;
const NEAR: f64 = 8.5;
const WHOLE: f64 = 0.1;
/// Pixels matter from this share of the spacing of the particles on. Derived: it is a tenth of the finest spline's cell.
const COARSE: f64 = 0.005;

#[derive(Debug, Clone, Default, Serialize, Deserialize)]
pub(super) struct Pixels {
    /// For each axis, or none if there is no grid.
    widths: Vec<f64>,
    is_coarse: bool,
}

impl Pixels {
    /// In more than three dimensions, rounding leaves too many distances to matter.
    pub fn of(clip: &Clip) -> Self {
        let (dimension, count) = (clip.dimension(), clip.frames.iter().map(|frame| frame.len()).sum::<usize>());
        let of_axis = |axis: usize| {
            let all = clip.frames.iter().flat_map(|frame| frame.particles().step_by(count.div_ceil(SAMPLE).max(1)));
            let mut values = Vec::from_iter(all.map(|x| x[axis]));
            values.sort_by(f64::total_cmp);
            let extent = values.get(values.len() * 99 / 100)? - values[values.len() / 100];
            // Wrapping a position into a box changes its last digits.
            let gaps =
                Vec::from_iter(values.windows(2).map(|ends| ends[1] - ends[0]).filter(|&gap| gap > 1e-6 * extent));
            let least = gaps.iter().copied().reduce(f64::min)?;
            let near = Vec::from_iter(gaps.iter().map(|gap| gap / least).filter(|&gap| gap < NEAR));
            let unit = near.iter().sum::<f64>() / near.iter().map(|gap| gap.round()).sum::<f64>();
            let is_grid = near.len() >= GAPS && near.iter().all(|gap| (gap / unit - gap.round()).abs() < WHOLE);
            let spacing = extent / ((count / clip.frames.len()) as f64).powf((dimension.max(2) as f64).recip());
            is_grid.then_some((unit * least, unit * least > COARSE * spacing))
        };
        let axes: Option<Vec<(f64, bool)>> = (0..if dimension > 3 { 0 } else { dimension }).map(of_axis).collect();
        let (widths, coarse): (Vec<f64>, Vec<bool>) = axes.unwrap_or_default().into_iter().unzip();
        Self { widths, is_coarse: coarse.contains(&true) }
    }

    pub fn has_grid(&self) -> bool {
        !self.widths.is_empty()
    }

    /// The root mean square width of pixels that matter, or zero.
    pub fn coarse(&self) -> f64 {
        let squares: f64 = self.widths.iter().map(|width| width * width).sum();
        if self.is_coarse { (squares / self.widths.len() as f64).sqrt() } else { 0.0 }
    }

    pub fn dither(&self, clip: &mut Clip) {
        for (frame, &number) in clip.frames.iter_mut().zip(&clip.numbers).filter(|_| self.is_coarse) {
            let mut rng = stream([frame.fingerprint(), number, 0]);
            for (x, width) in Arc::make_mut(frame).positions.iter_mut().zip(self.widths.iter().cycle()) {
                *x += width * (rng.random::<f64>() - 0.5);
            }
            clip.faults.push((number, (Fault::Rounded, frame.len() as u64)));
        }
    }
}
