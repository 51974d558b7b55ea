//! A persistent drive at order 1: what a particle's own past residuals predict of its next one.
//!
//! The residual is the drive plus white noise. If the drive is Gaussian, Kalman's filter follows it. If it has a fixed
//! length, the belief about its direction is kept as a von Mises–Fisher law, which predicts better.

use super::sample::Sample;
use super::table::{Table, add_scaled};
use crate::Result;
use crate::base::newton::minimise;
use crate::base::statistics::quantile;
use crate::base::vector::dot;

/// The rows from which the constants are found.
const ROWS: usize = 1 << 15;
/// A row counts less once its surprise is expected to have this many times the usual variance.
const COLD: f64 = 1.5;
/// In frames. A longer memory cannot be told from one that never fades.
const PERSISTENCE: (f64, f64) = (1.0, 1e6);

#[derive(Clone, Copy)]
pub(super) struct Drive {
    /// The logarithms of the root mean square speed, of the persistence time, and of the noise's variance.
    pub logs: [f64; 3],
    /// Their standard deviations.
    pub doubts: [f64; 3],
    pub fixed_length: bool,
}

/// What the filter does with one row.
#[derive(Clone, Copy, Default)]
struct Gain {
    /// The share of a surprise that it takes for the drive: across the direction that it believes in, and along it.
    across: f32,
    along: f32,
    /// The variance that it expects of the surprise; zero if there is none.
    variance: f64,
}

/// The filter, run over some residuals.
pub(super) struct Filtered {
    /// What it did not predict.
    pub surprises: Vec<f32>,
    gains: Vec<Gain>,
    directions: Vec<f32>,
    kept: f32,
}

/// Residuals, a line for each axis, with whether each row has any.
#[derive(Clone, Copy)]
pub(super) struct Series<'a> {
    pub sample: &'a Sample,
    pub live: &'a [bool],
    pub residuals: &'a [f32],
}

impl Drive {
    /// The likeliest one. It is sought from an `earlier` one, or else of both kinds.
    pub fn of(series: Series, earlier: Option<Self>) -> Result<Self> {
        let axes = series.residuals.len() / series.live.len();
        let variance = series.residuals.iter().map(|e| f64::from(e * e)).sum::<f64>() / series.residuals.len() as f64;
        let variance = variance.max(1e-12);
        let first = [(variance * axes as f64 / 4.0).ln() / 2.0, 30f64.ln(), (variance / 2.0).ln()];
        let best = |fixed_length: bool, start: [f64; 3]| -> Result<(f64, Self)> {
            let with = |logs| Self { logs, doubts: [0.0; 3], fixed_length };
            let (logs, least, doubts) = minimise(|logs| with(logs).follow(series, ROWS, |_, _, _| ()), start)?;
            Ok((least, Self { doubts, ..with(logs) }))
        };
        let gaussian = best(false, earlier.map_or(first, |own| own.logs))?;
        let fixed = best(true, earlier.filter(|own| own.fixed_length).unwrap_or(gaussian.1).logs)?;
        Ok(if fixed.0 < gaussian.0 { fixed.1 } else { gaussian.1 })
    }

    pub fn persistence(self) -> f64 {
        self.logs[1].exp().clamp(PERSISTENCE.0, PERSISTENCE.1)
    }

    pub fn filter(self, series: Series) -> Filtered {
        let (mut surprises, mut gains, mut directions) = (Vec::new(), Vec::new(), Vec::new());
        self.follow(series, usize::MAX, |surprise, gain, mean| {
            let length = dot(mean, mean).sqrt().max(f64::MIN_POSITIVE);
            surprises.extend(surprise.iter().map(|&own| own as f32));
            directions.extend(mean.iter().map(|own| (own / length) as f32));
            gains.push(gain);
        });
        Filtered { surprises, gains, directions, kept: (-self.persistence().recip()).exp() as f32 }
    }

    /// Gives each of the first rows' surprise, gain and new mean to `each`. Returns minus their log-likelihood.
    fn follow(self, series: Series, rows: usize, mut each: impl FnMut(&[f64], Gain, &[f64])) -> f64 {
        let Series { sample, live, residuals } = series;
        let axes = residuals.len() / live.len();
        let (square, d, kept) = ((2.0 * self.logs[0]).exp(), axes as f64, (-self.persistence().recip()).exp());
        // Smooth tracks have no noise at all, and its logarithm must not run away.
        let noise = self.logs[2].exp() + 1e-4 * square / self.persistence();
        let (mut mean, mut surprise, mut doubt, mut cost) = (vec![0.0; axes], vec![0.0; axes], 0.0, 0.0);
        let mut volume = 1.0f64;
        for (row, residual) in residuals.chunks_exact(axes).enumerate().take(rows) {
            if !sample.has(row, [1, 0]) {
                mean.fill(0.0);
                doubt = square / d;
            }
            let mut gain = Gain::default();
            surprise.fill(0.0);
            if live[row] {
                (0..axes).for_each(|axis| surprise[axis] = f64::from(residual[axis]) - mean[axis]);
                let vague = (1.0 - dot(&mean, &mean) / square).max(1e-12);
                doubt = if self.fixed_length { square * vague / d } else { doubt };
                let variance = noise + doubt;
                (cost, volume) = (cost + dot(&surprise, &surprise) / variance / 2.0, volume * variance);
                // Logarithms are slow, so there is one for many rows.
                if !(1e-100..1e100).contains(&volume) {
                    cost += d * std::mem::replace(&mut volume, 1.0).ln() / 2.0;
                }
                let (across, along) = if self.fixed_length {
                    // The mean of the law is very nearly A = κ/(a + √(κ² + a² + spare)), which can be solved for κ.
                    let a = (d - 1.0) / 2.0;
                    let spare = |vague: f64| a + (a + 1.0) * vague;
                    let sharpness = (a + (a * a + spare(vague) * vague).sqrt()) / vague;
                    (0..axes).for_each(|k| mean[k] = sharpness * mean[k] + square * f64::from(residual[k]) / noise);
                    let kappa_squared = dot(&mean, &mean) / square;
                    let shrink_at = |vague: f64| (a + (kappa_squared + a * a + spare(vague)).sqrt()).recip();
                    let shrink = (0..2).fold(shrink_at(vague), |own, _| shrink_at(1.0 - own * own * kappa_squared));
                    mean.iter_mut().for_each(|own| *own *= shrink);
                    let slope = 1.0 - shrink * shrink * kappa_squared - 2.0 * a * shrink;
                    (square * shrink / noise, square * slope / noise)
                } else {
                    let share = doubt / (doubt + noise);
                    (0..axes).for_each(|axis| mean[axis] += share * surprise[axis]);
                    doubt *= 1.0 - share;
                    (share, share)
                };
                gain = Gain { across: across.clamp(0.0, 1.0) as f32, along: along.clamp(0.0, 1.0) as f32, variance };
            }
            each(&surprise, gain, &mean);
            mean.iter_mut().for_each(|own| *own *= kept);
            doubt = kept * kept * doubt + (1.0 - kept * kept) * square / d;
        }
        cost + d * volume.ln() / 2.0
    }
}

impl Filtered {
    /// The factor that brings the noise of each row down to the usual. At the start of a track the drive is not known yet.
    pub fn weights(&self) -> Vec<f32> {
        let variances = || self.gains.iter().map(|own| own.variance);
        let usual = quantile(&mut Vec::from_iter(variances().filter(|&own| own > 0.0)), 0.5);
        variances().map(|own| if own > 0.0 { (COLD * usual / own).sqrt().min(1.0) as f32 } else { 0.0 }).collect()
    }

    /// Takes from each row of some columns what the filter would predict of it: how the surprises change with their
    /// coefficients.
    pub fn apply(&self, table: &Table, sample: &Sample, live: &[bool]) -> Table {
        let (axes, width) = (table.axes, table.width);
        let (mut filtered, mut known) = (table.blank(), vec![0.0; axes * width]);
        let mut lengthwise = vec![0.0; width];
        for (row, left) in filtered.values.chunks_exact_mut(axes * width).enumerate() {
            if !sample.has(row, [1, 0]) {
                known.fill(0.0);
            }
            if live[row] {
                let (Gain { across, along, .. }, direction) = (self.gains[row], &self.directions[row * axes..][..axes]);
                left.iter_mut().zip(table.row(row)).zip(&known).for_each(|((left, own), known)| *left = own - known);
                add_scaled(&mut known, across, left);
                lengthwise.fill(0.0);
                table
                    .row(row)
                    .chunks_exact(width)
                    .zip(direction)
                    .for_each(|(own, &x)| add_scaled(&mut lengthwise, x, own));
                for (line, x) in known.chunks_exact_mut(width).zip(direction) {
                    add_scaled(line, (along - across) * x, &lengthwise);
                }
            }
            // Without the small number, a memory that fades would end in denormal numbers, which are slow.
            known.iter_mut().for_each(|own| *own = (*own * self.kept + 1e-12) - 1e-12);
        }
        filtered
    }
}
