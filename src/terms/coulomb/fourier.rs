//! The Fourier transform of a mesh, by Stockham's algorithm. Its steps act on whole planes at once, so that they run in
//! vectors however short an axis is.

use std::f64::consts::TAU;

use faer::c32;
use fearless_simd::{Level, dispatch};

/// The lengths of the axes may have no other factors.
const FACTORS: [usize; 3] = [2, 3, 5];

/// The shortest length from this one on that can be transformed.
pub(super) fn length_from(least: usize) -> usize {
    let is_smooth = |&length: &usize| factors(length).product::<usize>() == length;
    (least..).find(is_smooth).expect("a power of two follows")
}

fn factors(mut length: usize) -> impl Iterator<Item = usize> {
    std::iter::from_fn(move || FACTORS.into_iter().find(|&own| length.is_multiple_of(own)).inspect(|own| length /= own))
}

/// Σ_x f(x) exp(±2πi m·x/n) with this `sign`, for values whose last axis runs fastest.
pub(super) fn transform(values: &mut Vec<c32>, counts: [usize; 3], sign: f64) {
    let mut spare = vec![c32::ZERO; values.len()];
    for count in counts {
        let (lines, mut length) = (values.len() / count, count);
        for factor in factors(count) {
            dispatch!(Level::new(), _simd => step(values, &mut spare, [length, factor], sign));
            std::mem::swap(values, &mut spare);
            length /= factor;
        }
        // The first axis is done, and becomes the last.
        for (line, own) in spare.chunks_exact_mut(count).enumerate() {
            own.iter_mut().zip(values[line..].iter().step_by(lines)).for_each(|(to, from)| *to = *from);
        }
        std::mem::swap(values, &mut spare);
    }
}

/// Splits a transform of so many planes into `factor` shorter ones, whose planes then lie side by side.
#[inline(always)]
fn step(from: &[c32], to: &mut [c32], [length, factor]: [usize; 2], sign: f64) {
    let size = from.len() / length;
    for (number, sums) in to.chunks_exact_mut(size).enumerate() {
        sums.fill(c32::ZERO);
        for plane in (number / factor..length).step_by(length / factor) {
            let phase = c32::cis((sign * TAU * (number % factor * plane % length) as f64 / length as f64) as f32);
            for (sum, value) in sums.iter_mut().zip(&from[plane * size..]) {
                *sum += phase * value;
            }
        }
    }
}
