//! Positions as the pair loop wants them: single precision, one array for each axis.

use fearless_simd::f32x16;
use fearless_simd::prelude::*;

/// Points that are handled at once.
pub(super) const LANES: usize = 16;
/// A coordinate beyond this is as good as infinite, and its square still finite.
const FAR: f64 = 1e15;

/// Every axis has room for a whole vector past the last point, so that loads need no remainder loop.
pub(super) struct Points {
    coordinates: Vec<f32>,
    stride: usize,
}

impl Points {
    pub fn with_capacity(dimension: usize, count: usize) -> Self {
        // An odd number of cache lines keeps the axes out of each other's cache sets.
        let stride = LANES * ((count.div_ceil(LANES) + 1) | 1);
        Self { coordinates: vec![0.0; dimension * stride], stride }
    }

    /// Makes room for `count` points, and may forget those held.
    pub fn reserve(&mut self, count: usize) {
        if count + LANES > self.stride {
            *self = Self::with_capacity(self.coordinates.len() / self.stride, 2 * count);
        }
    }

    #[inline(always)]
    pub fn set(&mut self, point: usize, x: &[f64], origin: &[f64], scale: f64) {
        narrow(x, origin, scale).enumerate().for_each(|(axis, x)| self.coordinates[axis * self.stride + point] = x);
    }

    #[inline(always)]
    pub fn get(&self, point: usize, x: &mut [f32]) {
        x.iter_mut().enumerate().for_each(|(axis, x)| *x = self.coordinates[axis * self.stride + point]);
    }

    #[inline(always)]
    pub fn load<S: Simd>(&self, simd: S, axis: usize, start: usize) -> f32x16<S> {
        f32x16::from_slice(simd, &self.coordinates[axis * self.stride + start..][..LANES])
    }

    #[inline(always)]
    pub fn store<S: Simd>(&mut self, axis: usize, start: usize, values: f32x16<S>) {
        values.store_slice(&mut self.coordinates[axis * self.stride + start..][..LANES]);
    }

    #[inline(always)]
    pub fn squared_distances<S: Simd>(&self, simd: S, centre: &[f32], start: usize) -> f32x16<S> {
        let mut sum = f32x16::splat(simd, 0.0);
        for (axis, &x) in centre.iter().enumerate() {
            let gap = self.load(simd, axis, start) - x;
            sum = gap.mul_add(gap, sum);
        }
        sum
    }
}

/// `(x − origin) × scale` in single precision. Subtracting first keeps the digits of coordinates in the millions.
#[inline(always)]
pub(super) fn narrow(x: &[f64], origin: &[f64], scale: f64) -> impl Iterator<Item = f32> {
    x.iter().zip(origin).map(move |(x, origin)| ((x - origin) * scale).clamp(-FAR, FAR) as f32)
}
