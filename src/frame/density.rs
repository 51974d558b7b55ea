//! A density on a grid, as a frame: each small box of it is a particle with a weight.

use super::{Attribute, Frame, MAX_PARTICLES};
use crate::base::check_positive;
use crate::{Error, Result};

/// A grid is refined to about this many boxes, in one, two and three dimensions. Tuned: see `tests/fit/weights.rs`.
const BOXES: [usize; 3] = [1 << 15, 1 << 17, 1 << 18];
/// Boxes with less than this share of the fullest one's weight are left out, or they would stretch the splines over
/// distances that no pair has. Derived from single precision.
const EMPTY: f64 = 1e-7;
/// Solvers of the mean-field equation undershoot. Values down to this share of the peak below zero count as zero.
const UNDERSHOOT: f64 = 1e-2;
/// The points that one value is interpolated from.
const STENCIL: usize = 6;

impl Frame {
    /// A density, from its `values` at the points of a grid of this `shape` and `spacing`, with the last axis running
    /// fastest. The first point is at the origin. Its integral is the number of particles, which matters only under the
    /// coupling `Sum`.
    pub fn from_density(time: f64, shape: &[usize], spacing: &[f64], values: &[f64]) -> Result<Self> {
        check(shape, spacing, values)?;
        let dimension = shape.len();
        let finer = ((BOXES[dimension - 1] as f64 / values.len() as f64).powf(1.0 / dimension as f64) as usize).max(1);
        let mut weights = values.to_vec();
        for axis in 0..dimension {
            weights = refine(&weights, shape[axis], shape[axis + 1..].iter().product(), finer);
        }
        let widths: [f64; 3] = std::array::from_fn(|axis| spacing.get(axis).map_or(0.0, |own| own / finer as f64));
        let least = EMPTY * weights.iter().fold(0.0, |most, &weight| weight.max(most));
        let (volume, mut positions, mut kept) = (widths[..dimension].iter().product::<f64>(), Vec::new(), Vec::new());
        for (number, &weight) in weights.iter().enumerate().filter(|&(_, &weight)| weight > least) {
            let mut stride = weights.len();
            for axis in 0..dimension {
                stride /= finer * shape[axis];
                positions.push(spacing[axis] * centre(number / stride % (finer * shape[axis]), finer));
            }
            kept.push(weight * volume);
        }
        let frame = Self::new(time, dimension, positions)?.with_attribute(Attribute::Weight, kept)?;
        Ok(Self { widths: Some(Box::new(widths)), ..frame })
    }

    pub(crate) fn is_density(&self) -> bool {
        self.widths.is_some()
    }
}

fn check(shape: &[usize], spacing: &[f64], values: &[f64]) -> Result<()> {
    let fail = |cause: String, remedy: &str| Err(Error::new(cause, remedy));
    if !(1..=BOXES.len()).contains(&shape.len()) || spacing.len() != shape.len() {
        let cause = format!("the density has {} axes, and {} spacings were given", shape.len(), spacing.len());
        return fail(cause, "Give a grid of one to three dimensions, with one spacing for all axes or one for each");
    }
    spacing.iter().try_for_each(|&own| check_positive("the spacing of the density", Some(own)))?;
    let points = shape.iter().try_fold(1usize, |all, &own| all.checked_mul(own));
    if points != Some(values.len()) || shape.iter().any(|&own| own < STENCIL) || values.len() > MAX_PARTICLES {
        let cause = format!("a density of the shape {shape:?} has {} values", values.len());
        return fail(cause, &format!("Give at least {STENCIL} points along each axis, and {MAX_PARTICLES} at most"));
    }
    let peak = values.iter().fold(0.0, |most, &value| value.max(most));
    match values.iter().find(|value| !value.is_finite() || **value < -UNDERSHOOT * peak) {
        Some(value) => fail(format!("the density has the value {value:e}"), "Give finite values that are not negative"),
        None if peak == 0.0 => fail("the density is zero everywhere".into(), "Leave out such frames"),
        None => Ok(()),
    }
}

/// Of a box, in spacings from the first point.
fn centre(number: usize, finer: usize) -> f64 {
    (number as f64 + 0.5) / finer as f64 - 0.5
}

/// Cuts each of the `length` points along an axis into `finer` boxes. Successive points lie `stride` values apart.
///
/// Spreading a value evenly over a box of width h adds h²/24 times its curvature, so that is taken off beforehand.
fn refine(values: &[f64], length: usize, stride: usize, finer: usize) -> Vec<f64> {
    let stencil = |number: usize| {
        let (x, h) = (centre(number, finer), (finer as f64).recip());
        let first = (x as usize).saturating_sub(STENCIL / 2 - 1).min(length - STENCIL);
        let lagrange = |k: usize, x: f64| {
            let others = (0..STENCIL).filter(|&other| other != k);
            others.map(|other| (x - (first + other) as f64) / (k as f64 - other as f64)).product::<f64>()
        };
        let weight = |k| (26.0 * lagrange(k, x) - lagrange(k, x - h) - lagrange(k, x + h)) / 24.0;
        (first, std::array::from_fn(weight))
    };
    let stencils: Vec<(usize, [f64; STENCIL])> = (0..length * finer).map(stencil).collect();
    let mut refined = Vec::with_capacity(values.len() * finer);
    for slab in values.chunks_exact(length * stride) {
        for (first, weights) in &stencils {
            let value = |at: usize| (*first..).zip(weights).map(|(k, own)| own * slab[k * stride + at]).sum::<f64>();
            refined.extend((0..stride).map(value));
        }
    }
    refined
}
