//! Where a cloud of particles is and how large, in a way that neither order, rotation nor a stray particle changes.

use std::f64::consts::PI;

use serde::{Deserialize, Serialize};

use super::Frame;

/// Particles this many times farther out than the median one are strays. Tuned.
const STRAY: f64 = 16.0;

#[derive(Debug, Clone, Serialize, Deserialize)]
pub(crate) struct Extent {
    /// The centre of mass. Like all that follows, it leaves out the strays.
    pub centre: Vec<f64>,
    pub count: usize,
    /// The largest distance from the centre, and the root mean square.
    pub radius: f64,
    pub spread: f64,
    limit: f64,
}

impl Extent {
    pub fn of(frame: &Frame) -> Self {
        // The same code several times over, so that the loop over axes unrolls where it is short.
        match frame.dimension {
            1 => Self::in_dimension(frame, 1),
            2 => Self::in_dimension(frame, 2),
            3 => Self::in_dimension(frame, 3),
            dimension => Self::in_dimension(frame, dimension),
        }
    }

    #[inline(always)]
    fn in_dimension(frame: &Frame, dimension: usize) -> Self {
        let (particles, all) = (|| frame.positions.chunks_exact(dimension), frame.positions.len() / dimension);
        let mut centre = particles().next().map_or_else(|| vec![0.0; dimension], <[f64]>::to_vec);
        if particles().all(|x| *x == centre[..dimension]) {
            return Self { centre, count: all, radius: 0.0, spread: 0.0, limit: f64::INFINITY };
        }
        // One stray among N drags the mean, and the median radius with it, by 1/N of its distance. So it stands
        // out at once, and each round without it leaves the others clearer. All radii here are squared.
        let (mut radii, mut count, mut limit) = (vec![0.0; all], all, f64::INFINITY);
        let largest = |radii: &[f64]| radii.iter().fold(0.0, |most, &radius| if radius > most { radius } else { most });
        for _ in 0..4 {
            let centre = &mut centre[..dimension];
            centre.fill(0.0);
            for (x, _) in particles().zip(&radii).filter(|&(_, &radius)| radius <= limit) {
                centre.iter_mut().zip(x).for_each(|(centre, x)| *centre += x);
            }
            centre.iter_mut().for_each(|centre| *centre /= count as f64);
            radii.iter_mut().zip(particles()).for_each(|(radius, x)| *radius = squared_distance(x, centre));
            // In a periodic cell nothing is far, and the median is within the limit if most particles are.
            let near = largest(&radii) / (STRAY * STRAY);
            if frame.cell.is_some()
                || (count == all && 2 * radii.iter().filter(|&&radius| radius >= near).count() > all)
            {
                break;
            }
            limit = STRAY * STRAY * median_beyond_crowd(radii.clone());
            let kept = radii.iter().filter(|&&radius| radius <= limit).count();
            if std::mem::replace(&mut count, kept) == kept {
                break;
            }
        }
        if let Some(weights) = frame.weights() {
            return Self::weighed(frame, weights, &radii, count, limit);
        }
        if count < all {
            radii.retain(|&radius| radius <= limit);
        }
        let spread = (radii.iter().sum::<f64>() / radii.len() as f64).sqrt();
        Self { centre, count, radius: largest(&radii).sqrt(), spread, limit: limit.sqrt() }
    }

    /// The strays are those whose squared `radii` about the plain centre are beyond the `limit`.
    fn weighed(frame: &Frame, weights: &[f64], radii: &[f64], count: usize, limit: f64) -> Self {
        let kept = || frame.particles().zip(weights).zip(radii).filter(|&(_, &own)| own <= limit).map(|(own, _)| own);
        let total = kept().map(|(_, weight)| weight).sum::<f64>().max(f64::MIN_POSITIVE);
        let mean = |axis: usize| kept().map(|(x, weight)| weight / total * x[axis]).sum();
        let centre: Vec<f64> = (0..frame.dimension).map(mean).collect();
        let radius = kept().map(|(x, _)| squared_distance(x, &centre)).fold(0.0, f64::max).sqrt();
        let spread = kept().map(|(x, weight)| weight / total * squared_distance(x, &centre)).sum::<f64>().sqrt();
        Self { centre, count, radius, spread, limit: limit.sqrt().max(radius) }
    }

    /// For frames that are known to have no strays.
    pub fn without_strays(self) -> Self {
        Self { limit: f64::INFINITY, ..self }
    }

    /// From the centre.
    pub fn distance(&self, x: &[f64]) -> f64 {
        squared_distance(x, &self.centre).sqrt()
    }

    pub fn is_stray(&self, x: &[f64]) -> bool {
        self.limit.is_finite() && self.distance(x) > self.limit
    }
}

/// A crowd on one spot says nothing about the scale of the others. So if most radii are the same, it is the median of the
/// rest.
fn median_beyond_crowd(mut radii: Vec<f64>) -> f64 {
    let median = |radii: &mut [f64]| *radii.select_nth_unstable_by(radii.len() / 2, f64::total_cmp).1;
    let (all, plain) = (radii.len(), median(&mut radii));
    radii.retain(|&radius| radius != plain);
    if 2 * radii.len() < all && !radii.is_empty() { median(&mut radii).max(plain) } else { plain }
}

#[inline(always)]
pub(crate) fn squared_distance(x: &[f64], y: &[f64]) -> f64 {
    x.iter().zip(y).map(|(x, y)| (x - y).powi(2)).sum()
}

/// The logarithm of the volume of the unit ball.
pub(crate) fn log_unit_ball(dimension: usize) -> f64 {
    let odd = if dimension % 2 == 1 { 2f64.ln() } else { 0.0 };
    odd + (2..=dimension).rev().step_by(2).map(|d| (2.0 * PI / d as f64).ln()).sum::<f64>()
}
