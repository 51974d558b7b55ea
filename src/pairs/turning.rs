//! The pair loop of a general kernel's angular columns. Each lane keeps its own sums until the particle ends.

use faer::{Col, Mat};
use fearless_simd::prelude::*;
use fearless_simd::{Level, dispatch, f32x16, mask32x16};

use super::lanes::wanted;
use super::points::{LANES, Points};
use crate::model::Angular;

/// What some particles add to E and D, over ordered pairs.
pub(super) struct TurningSums {
    pub energy: Col<f64>,
    pub laplacian: Col<f64>,
    /// One displacement of each particle, after the number of its partners.
    pub displacements: Vec<[f64; 4]>,
}

impl TurningSums {
    pub fn zeros(columns: usize) -> Self {
        Self { energy: Col::zeros(columns), laplacian: Col::zeros(columns), displacements: Vec::new() }
    }

    pub fn add(&mut self, other: &Self) {
        self.energy += &other.energy;
        self.laplacian += &other.laplacian;
        self.displacements.extend_from_slice(&other.displacements);
    }
}

pub(super) struct Turning<S: Simd> {
    simd: S,
    angular: Angular,
    /// The length of one unit of the points.
    unit: f64,
    /// For each column: F along three axes, Φ and ΔΦ.
    lanes: Vec<[f32x16<S>; 5]>,
    pub sums: TurningSums,
}

impl<S: Simd> Turning<S> {
    pub fn new(simd: S, angular: Angular, unit: f64) -> Self {
        Self {
            simd,
            angular,
            unit,
            lanes: vec![[f32x16::splat(simd, 0.0); 5]; angular.len()],
            sums: TurningSums::zeros(angular.len()),
        }
    }

    /// Adds the pairs between a particle at `centre` and the first `count` partners, except one at `skip`.
    #[inline(never)]
    pub fn add(&mut self, centre: &[f32], partners: &Points, count: usize, skip: usize) {
        let (simd, scale) = (self.simd, (self.unit / self.angular.span) as f32);
        simd.vectorize(
            #[inline(always)]
            || {
                for start in (0..count).step_by(LANES) {
                    let mut z = [f32x16::splat(simd, 0.0); 3];
                    for (axis, (z, &x)) in z.iter_mut().zip(centre).enumerate() {
                        *z = (partners.load(simd, axis, start) - x) * -scale;
                    }
                    self.angular.visit(
                        z,
                        wanted(simd, start, count, skip),
                        #[inline(always)]
                        |column, sample| {
                            let [x, y, z] = sample.gradient;
                            self.lanes[column]
                                .iter_mut()
                                .zip([x, y, z, sample.value, sample.laplacian])
                                .for_each(|(sum, term)| *sum += term);
                        },
                    );
                }
            },
        );
        // A different partner each time, spread by the golden ratio.
        let others = count - usize::from(skip < count);
        let chosen = (((self.sums.displacements.len() + skip) as f64 * 0.618_033_988_75 + f64::from(centre[0].abs()))
            .fract()
            * others as f64) as usize;
        if others > 0 {
            let (mut x, mut displacement) = ([0.0; 3], [others as f64, 0.0, 0.0, 0.0]);
            partners.get(chosen + usize::from(chosen >= skip), &mut x[..centre.len()]);
            (0..centre.len()).for_each(|axis| displacement[axis + 1] = self.unit * f64::from(centre[axis] - x[axis]));
            self.sums.displacements.push(displacement);
        }
    }

    /// Ends a particle: writes `scale` times F to `forces[column * stride + axis]`.
    #[inline(always)]
    pub fn take_forces(&mut self, forces: &mut [f32], stride: usize, scale: f32) {
        for (column, lanes) in self.lanes.iter_mut().enumerate() {
            (0..self.angular.dimension)
                .for_each(|axis| forces[column * stride + axis] = scale * lanes[axis].reduce_sum());
            self.sums.energy[column] += f64::from(lanes[3].reduce_sum()) * self.angular.span;
            self.sums.laplacian[column] += f64::from(lanes[4].reduce_sum()) / self.angular.span;
            *lanes = [f32x16::splat(self.simd, 0.0); 5];
        }
    }
}

/// The gradient of every column at some displacements: a row for each point and axis.
pub(crate) fn angular_gradients(angular: Angular, points: &[f64]) -> Mat<f64> {
    let mut gradients = Mat::zeros(points.len(), angular.len());
    dispatch!(Level::new(), simd => fill(simd, angular, points, &mut gradients));
    gradients
}

#[inline(always)]
fn fill<S: Simd>(simd: S, angular: Angular, points: &[f64], gradients: &mut Mat<f64>) {
    let d = angular.dimension;
    for (first, points) in (0..).step_by(LANES * d).zip(points.chunks(LANES * d)) {
        let coordinate = |axis: usize, lane: usize| {
            points.get(lane * d + axis).filter(|_| axis < d).map_or(0.0, |x| (x / angular.span) as f32)
        };
        // At the origin itself the gradient is taken from just beside it.
        let z = [0, 1, 2]
            .map(|axis| f32x16::from_fn(simd, |lane| coordinate(axis, lane) + if axis == 0 { 2e-6 } else { 0.0 }));
        angular.visit(z, mask32x16::splat(simd, true), |column, sample| {
            let rows = &mut gradients.col_as_slice_mut(column)[first..][..points.len()];
            rows.iter_mut()
                .enumerate()
                .for_each(|(row, out)| *out = sample.gradient[row % d].as_slice()[row / d].into());
        });
    }
}
