//! The pair loop of the angular columns. Each lane keeps its own sums until the partners end.

use faer::Mat;
use fearless_simd::prelude::*;
use fearless_simd::{Level, dispatch, f32x16, mask32x16};

use super::Angular;
use crate::pairs::{LANES, PartnerList, wanted};
use crate::terms::{Columns, Row, Scene, Term, Totals};

pub(super) struct Harmonics<S: Simd> {
    simd: S,
    angular: Angular,
    /// One unit of the partners' coordinates, over the span.
    unit: f32,
    weight: f64,
    /// For each column: F along three axes, Φ and ΔΦ.
    lanes: Vec<[f32x16<S>; 5]>,
}

impl<S: Simd> Harmonics<S> {
    pub fn new(simd: S, angular: Angular, Scene { design, weight, .. }: Scene) -> Self {
        let unit = (design.splines().grid.unit() / angular.span) as f32;
        Self { simd, angular, unit, weight, lanes: vec![[f32x16::splat(simd, 0.0); 5]; angular.len()] }
    }

    #[inline(always)]
    fn add(&mut self, PartnerList { centre, points, range, skip }: &PartnerList, lane: Option<usize>) {
        let simd = self.simd;
        for start in range.clone().step_by(LANES) {
            let mut z = [f32x16::splat(simd, 0.0); 3];
            for (axis, (z, &x)) in z.iter_mut().zip(*centre).enumerate() {
                *z = (points.load(simd, axis, start) - x) * -self.unit;
            }
            let weight = lane.map_or(f32x16::splat(simd, 1.0), |lane| points.load(simd, centre.len() + lane, start));
            self.angular.visit(
                z,
                wanted(simd, start, range.end, *skip),
                #[inline(always)]
                |column, sample| {
                    let [x, y, z] = sample.gradient;
                    for (sum, term) in self.lanes[column].iter_mut().zip([x, y, z, sample.value, sample.laplacian]) {
                        *sum = term.mul_add(weight, *sum);
                    }
                },
            );
        }
    }
}

impl<S: Simd> Columns for Harmonics<S> {
    fn add_partners(&mut self, partners: &PartnerList, lane: Option<usize>, mut row: Row, totals: &mut Totals) {
        self.simd.vectorize(
            #[inline(always)]
            || {
                self.add(partners, lane);
                for (column, lanes) in self.lanes.iter_mut().enumerate() {
                    for (axis, lanes) in lanes[..self.angular.dimension].iter().enumerate() {
                        *row.at(column, axis) = self.weight as f32 * lanes.reduce_sum();
                    }
                    totals.energy[column] += self.weight * f64::from(lanes[3].reduce_sum()) * self.angular.span;
                    totals.laplacian[column] += self.weight * f64::from(lanes[4].reduce_sum()) / self.angular.span;
                    *lanes = [f32x16::splat(self.simd, 0.0); 5];
                }
            },
        );
    }
}

/// The gradient of every column at some displacements: a row for each point and axis.
pub(super) fn gradients(angular: Angular, points: &[f64]) -> Mat<f64> {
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
