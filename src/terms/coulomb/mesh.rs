//! The smooth part of Ewald's sum, by the smooth particle mesh method of Essmann and others. B-splines spread the
//! charges over a mesh, a Fourier transform solves Poisson's equation there, and their slopes give the field.

use std::f64::consts::TAU;

use faer::c32;
use rayon::prelude::*;

use super::fourier::{length_from, transform};
use crate::Cell;
use crate::base::vector::{dot, length};
use crate::basis::Reciprocal;

/// The points along an axis that one charge reaches.
const ORDER: usize = 6;
/// Waves that the split damps by more than exp of minus this are left out. Derived from single precision.
const DAMPED: f32 = 14.0;
/// Particles in one piece of work.
const PIECE: usize = 4096;

pub(super) struct Mesh {
    reciprocal: Reciprocal,
    counts: [usize; 3],
}

/// The points about a particle along one axis, with the value of its spline at each, and the slope.
struct Stencil {
    points: [usize; ORDER],
    values: [f32; ORDER],
    slopes: [f32; ORDER],
}

impl Mesh {
    /// With steps no longer than this. `None` if that takes more than the `most` points.
    pub fn new(cell: &Cell, step: f64, most: usize) -> Option<Self> {
        let steps = [0, 1, 2].map(|axis| {
            let mut edge = [0.0; 3];
            cell.shift(&mut edge, axis, 1.0);
            (length(&edge) / step).ceil()
        });
        let is_small = steps.iter().product::<f64>() <= most as f64;
        is_small.then(|| Self {
            reciprocal: Reciprocal::of(cell),
            counts: steps.map(|own| length_from(ORDER.max(own as usize))),
        })
    }

    /// The gradient of the smooth potential at each of the `sources`, which are positions with their charges. `scale` is
    /// 4π over the volume.
    pub fn slopes(&self, sources: &[(&[f64], f64)], alpha: f64, scale: f64) -> Vec<[f64; 3]> {
        let [_, rows, columns] = self.counts;
        let largest = sources.iter().fold(0.0, |largest, (_, q)| q.abs().max(largest));
        let mut values = vec![0.0f32; self.counts.iter().product()];
        for &(x, charge) in sources {
            let [a, b, c] = self.stencils(x);
            for i in 0..ORDER {
                for j in 0..ORDER {
                    let row = &mut values[(a.points[i] * rows + b.points[j]) * columns..][..columns];
                    let share = (charge / largest) as f32 * a.values[i] * b.values[j];
                    for (&point, value) in c.points.iter().zip(c.values) {
                        row[point] += share * value;
                    }
                }
            }
        }
        self.solve(&mut values, alpha);
        let slope = |&(x, _): &(&[f64], f64)| {
            let ([a, b, c], mut sums) = (self.stencils(x), [[0.0; ORDER]; 3]);
            for i in 0..ORDER {
                for j in 0..ORDER {
                    let row = &values[(a.points[i] * rows + b.points[j]) * columns..][..columns];
                    let shares = [a.slopes[i] * b.values[j], a.values[i] * b.slopes[j], a.values[i] * b.values[j]];
                    for (k, &point) in c.points.iter().enumerate() {
                        sums.iter_mut().zip(shares).for_each(|(sums, share)| sums[k] += share * row[point]);
                    }
                }
            }
            let last = [c.values, c.values, c.slopes];
            let along = |axis: usize| f64::from((0..ORDER).map(|k| sums[axis][k] * last[axis][k]).sum::<f32>());
            let unit = largest * scale / (alpha * alpha);
            self.reciprocal.gradient([0, 1, 2].map(|axis| unit * self.counts[axis] as f64 * along(axis)))
        };
        sources.par_iter().with_min_len(PIECE).map(slope).collect()
    }

    /// Turns the charges on the mesh into their potential, in units of 4π/(Vα²).
    fn solve(&self, values: &mut [f32], alpha: f64) {
        let mut waves = Vec::from_iter(values.iter().map(|&value| c32::from(value)));
        transform(&mut waves, self.counts, -1.0);
        let [first, second, third] = self.counts.map(sharpening);
        let lines = first.iter().flat_map(|a| second.iter().map(move |b| (a, b)));
        for (line, (a, b)) in waves.chunks_exact_mut(third.len()).zip(lines) {
            for (wave, c) in line.iter_mut().zip(&third) {
                let k = self.reciprocal.wavevector([a.0, b.0, c.0]);
                let square = (dot(&k, &k) / (alpha * alpha)) as f32;
                let is_felt = square > 0.0 && square < 4.0 * DAMPED;
                *wave *= if is_felt { a.1 * b.1 * c.1 * (-square / 4.0).exp() / square } else { 0.0 };
            }
        }
        transform(&mut waves, self.counts, 1.0);
        values.iter_mut().zip(waves).for_each(|(value, wave)| *value = wave.re);
    }

    #[inline]
    fn stencils(&self, x: &[f64]) -> [Stencil; 3] {
        let fractions = self.reciprocal.fractions(x);
        [0, 1, 2].map(|axis| {
            let count = self.counts[axis];
            let place = (fractions[axis] - fractions[axis].floor()) * count as f64;
            let (cell, (values, slopes)) = (place as usize, splines((place - place as usize as f64) as f32));
            let wrapped = |point: usize| if point >= count { point - count } else { point };
            Stencil { points: std::array::from_fn(|k| wrapped(cell + k)), values, slopes }
        })
    }
}

/// The uniform B-splines that are not zero a share `t` through a cell, and their slopes, by the Cox–de Boor recurrence.
#[inline]
fn splines(t: f32) -> ([f32; ORDER], [f32; ORDER]) {
    let (mut values, mut slopes) = (std::array::from_fn(|k| f32::from(k == 0)), [0.0; ORDER]);
    for degree in 1..ORDER {
        let lower: [f32; ORDER] = values;
        for k in 0..=degree {
            let before = if k > 0 { lower[k - 1] } else { 0.0 };
            values[k] =
                ((t + (degree - k) as f32) * before + ((k + 1) as f32 - t) * lower[k]) * (degree as f32).recip();
            slopes[k] = before - lower[k];
        }
    }
    (values, slopes)
}

/// For each wave along an axis of so many points: its periods, and what undoes the blur of spreading and gathering.
fn sharpening(count: usize) -> Vec<(i32, f32)> {
    let wave = |number: usize| {
        let phase = |k: usize| c32::cis((TAU * (number * k) as f64 / count as f64) as f32);
        let blur: c32 = splines(0.0).0.iter().enumerate().map(|(k, value)| value * phase(k)).sum();
        (number as i32 - if 2 * number > count { count as i32 } else { 0 }, blur.norm_sqr().recip())
    };
    (0..count).map(wave).collect()
}
