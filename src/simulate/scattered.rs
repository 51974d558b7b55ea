//! A vector field from its values at scattered points, which is how a fit gives whatever is not radial.

use std::f64::consts::TAU;

use faer::Mat;
use faer::linalg::solvers::Solve;

use crate::base::vector::dot;
use crate::frame::squared_distance;
use crate::{Cell, Error, Result};

const MOST_POINTS: usize = 1024;
/// Keeps the equations regular where points coincide or lie in a plane.
const RIDGE: f64 = 1e-8;
/// Nodes along each axis of a grid in one, two and three dimensions.
const NODES: [usize; 3] = [2049, 129, 33];

/// Σ c_k |x − x_k|³ plus a linear part. It has no length to choose, and grows linearly far from the points, so a well
/// stays a well. A periodic axis is first rolled into a circle.
pub(super) struct Spline {
    /// For each axis: the sample's mean and, if it is periodic, its wave vector.
    axes: Vec<(f64, Option<Vec<f64>>)>,
    scale: f64,
    sites: Vec<Vec<f64>>,
    /// A column for each component.
    coefficients: Mat<f64>,
}

impl Spline {
    /// From points and the values there.
    pub fn new(samples: &[(&[f64], Vec<f64>)], dimension: usize, cell: Option<&Cell>) -> Result<Self> {
        if samples.is_empty() || samples.iter().any(|(x, value)| x.len() != dimension || value.len() != dimension) {
            return Err(Error::new("the samples of a force are damaged", "Write them again with pairlaw fit --json"));
        }
        let samples: Vec<_> = samples.iter().step_by(samples.len().div_ceil(MOST_POINTS)).collect();
        let n = samples.len();
        let mean = |axis: usize| samples.iter().map(|(x, _)| x[axis]).sum::<f64>() / n as f64;
        let wave = |axis: usize| cell.filter(|cell| cell.sides()[axis].is_finite()).map(|cell| cell.reciprocal(axis));
        let axes = (0..dimension).map(|axis| (mean(axis), wave(axis))).collect();
        let mut spline = Self { axes, scale: 1.0, sites: Vec::new(), coefficients: Mat::new() };
        let squares: f64 = samples.iter().flat_map(|(x, _)| spline.site(x)).map(|x| x * x).sum();
        spline.scale = (squares / n as f64).sqrt().max(f64::MIN_POSITIVE);
        spline.sites = samples.iter().map(|(x, _)| spline.site(x)).collect();

        let rows: Vec<Vec<f64>> = samples.iter().map(|(x, _)| spline.basis(x)).collect();
        let size = rows[0].len();
        let matrix = Mat::from_fn(size, size, |i, j| match i.min(j) {
            low if low < n => rows[low][i.max(j)] + RIDGE * f64::from(i == j),
            _ => -RIDGE * f64::from(i == j),
        });
        let values = Mat::from_fn(size, dimension, |i, axis| samples.get(i).map_or(0.0, |(_, value)| value[axis]));
        spline.coefficients = matrix.partial_piv_lu().solve(values);
        Ok(spline)
    }

    fn site(&self, x: &[f64]) -> Vec<f64> {
        let mut site = Vec::with_capacity(2 * x.len());
        for ((mean, wave), along) in self.axes.iter().zip(x) {
            match wave {
                None => site.push((along - mean) / self.scale),
                Some(k) => {
                    let radius = (TAU * self.scale * dot(k, k).sqrt()).recip();
                    site.extend(<[f64; 2]>::from((TAU * dot(k, x)).sin_cos()).map(|part| radius * part));
                }
            }
        }
        site
    }

    fn basis(&self, x: &[f64]) -> Vec<f64> {
        let here = self.site(x);
        let squares = self.sites.iter().map(|site| squared_distance(site, &here));
        squares.map(|square| square * square.sqrt()).chain([1.0]).chain(here.iter().copied()).collect()
    }

    pub fn add(&self, x: &[f64], sum: &mut [f64]) {
        let basis = self.basis(x);
        sum.iter_mut().enumerate().for_each(|(axis, sum)| *sum += dot(&basis, self.coefficients.col_as_slice(axis)));
    }
}

/// A spline on a grid about the origin, in up to three dimensions, which is fast enough for every pair. Beyond its
/// radius it is constant along each ray.
pub(super) struct Grid {
    radius: f64,
    nodes: usize,
    values: Vec<f64>,
}

impl Grid {
    pub fn new(spline: &Spline, radius: f64) -> Self {
        let d = spline.axes.len();
        let nodes = NODES[d - 1];
        let mut values = vec![0.0; d * nodes.pow(d as u32)];
        for (node, value) in values.chunks_exact_mut(d).enumerate() {
            let along = |axis| (node / nodes.pow(axis as u32) % nodes) as f64 / (nodes - 1) as f64;
            spline.add(&(0..d).map(|axis| radius * (2.0 * along(axis) - 1.0)).collect::<Vec<_>>(), value);
        }
        Self { radius, nodes, values }
    }

    pub fn add(&self, z: &[f64], r: f64, sum: &mut [f64]) {
        let (mut cells, half) = ([(0, 0.0); 3], (self.nodes - 1) as f64 / 2.0);
        for (cell, z) in cells.iter_mut().zip(z) {
            let place = half * (1.0 + z / r.max(self.radius));
            let left = (place as usize).min(self.nodes - 2);
            *cell = (left, place - left as f64);
        }
        for corner in 0..1 << z.len() {
            let (mut node, mut weight) = (0, 1.0);
            for (axis, &(left, t)) in cells[..z.len()].iter().enumerate().rev() {
                let right = corner >> axis & 1;
                (node, weight) = (node * self.nodes + left + right, weight * [1.0 - t, t][right]);
            }
            sum.iter_mut().zip(&self.values[node * z.len()..]).for_each(|(sum, value)| *sum += weight * value);
        }
    }
}
