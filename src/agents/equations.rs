//! y = Xc + noise for each row, tested against functions Z that know nothing of that noise.

use std::ops::Range;

use faer::{Col, Mat};
use rayon::prelude::*;

use super::sample::Sample;
use super::table::{Table, add_scaled};
use crate::Result;
use crate::base::linalg::{Cholesky, SINGLE, gram, range_whitener};

/// A rough solution leaves out the directions in which Z has less than this share in common with X, in the mean square.
const WEAK: f64 = 1e-4;
/// It also holds each coefficient as if so many typical rows of its term said that it is zero.
const RIDGE: f64 = 4.0;

#[derive(Clone)]
pub(super) struct Equations {
    pub x: Table,
    /// `None` if it is X.
    pub z: Option<Table>,
    /// A value for each line.
    pub y: Vec<f32>,
    /// The other rows are zero.
    pub live: Vec<bool>,
}

/// ZᵀZ, ZᵀX and Zᵀy, over so many rows.
#[derive(Clone)]
pub(super) struct Normal {
    pub square: Mat<f64>,
    pub gram: Mat<f64>,
    pub data: Col<f64>,
    /// For each column, times the rows.
    ridges: Col<f64>,
    rows: usize,
}

impl Equations {
    pub fn new(mut x: Table, mut z: Option<Table>, mut y: Vec<f32>, live: Vec<bool>) -> Self {
        for table in [&mut x].into_iter().chain(&mut z) {
            table.rows_mut().zip(&live).filter(|(_, is_live)| !**is_live).for_each(|(row, _)| row.fill(0.0));
        }
        y.chunks_exact_mut(x.axes).zip(&live).filter(|(_, is_live)| !**is_live).for_each(|(row, _)| row.fill(0.0));
        Self { x, z, y, live }
    }

    /// So many of its rows; `None` if it has hardly more.
    pub fn first(&self, rows: usize) -> Option<Self> {
        let of = |table: &Table| Table {
            values: table.values[..rows * table.axes * table.width].to_vec(),
            starts: table.starts.clone(),
            ..*table
        };
        (self.live.len() > rows + rows / 2).then(|| Self {
            x: of(&self.x),
            z: self.z.as_ref().map(of),
            y: self.y[..rows * self.x.axes].to_vec(),
            live: self.live[..rows].to_vec(),
        })
    }

    pub fn tests(&self) -> &Table {
        self.z.as_ref().unwrap_or(&self.x)
    }

    pub fn all(&self) -> Range<usize> {
        0..self.live.len()
    }

    /// The live rows.
    pub fn count(&self) -> usize {
        self.live.iter().filter(|&&own| own).count()
    }

    pub fn normal(&self, rows: Range<usize>) -> Normal {
        let square = self.tests().product(self.tests(), rows.clone());
        let gram = self.z.as_ref().map_or_else(|| square.clone(), |z| z.product(&self.x, rows.clone()));
        let ridge = |term: Range<usize>| {
            std::iter::repeat_n(
                RIDGE * term.clone().map(|k| square[(k, k)]).sum::<f64>() / term.len() as f64,
                term.len(),
            )
        };
        let ridges = self.x.terms().flat_map(ridge).collect();
        Normal { square, gram, data: self.tests().project(&self.y, rows.clone()), ridges, rows: rows.len() }
    }

    /// y − Xc for each line of some rows.
    pub fn residuals(&self, c: &Col<f64>, rows: Range<usize>) -> Vec<f32> {
        let mut residuals = self.x.times(c, rows.clone());
        residuals.iter_mut().zip(&self.y[rows.start * self.x.axes..]).for_each(|(own, y)| *own = y - *own);
        residuals
    }

    /// Takes from each row these multiples of the rows before it, from the latest on.
    pub fn without_memory(&self, sample: &Sample, weights: &[f64]) -> Self {
        let filter = |table: &Table| {
            table.mapped(|row, left| {
                for (lag, weight) in [-1.0].iter().chain(weights).enumerate() {
                    if self.live[row] && sample.has(row, [lag, 0]) {
                        add_scaled(left, -*weight as f32, table.row(row - lag));
                    }
                }
            })
        };
        let y = filter(&Table { values: self.y.clone(), ..Table::zeros(0, self.x.axes, 1) }).values;
        Self { x: filter(&self.x), z: self.z.as_ref().map(filter), y, live: self.live.clone() }
    }

    /// Multiplies each row by a factor.
    pub fn weigh(&mut self, factors: &[f32]) {
        let scale = |(row, factor): (&mut [f32], &f32)| row.iter_mut().for_each(|own| *own *= factor);
        self.y.chunks_exact_mut(self.x.axes).zip(factors).for_each(scale);
        [&mut self.x].into_iter().chain(&mut self.z).for_each(|table| table.rows_mut().zip(factors).for_each(scale));
    }
}

impl Normal {
    pub fn plus(&self, other: &Self) -> Self {
        let (square, gram, data) = (&self.square + &other.square, &self.gram + &other.gram, &self.data + &other.data);
        Self { square, gram, data, ridges: &self.ridges + &other.ridges, rows: self.rows + other.rows }
    }

    /// Coefficients without priors, which serve for residuals. Only the columns from `first` on are used.
    pub fn rough(&self, first: usize) -> Result<Col<f64>> {
        let all = self.data.nrows();
        let [mut square, mut own] = [&self.square, &self.gram].map(|own| own.get(first.., first..).to_owned());
        for (k, ridge) in self.ridges.iter().skip(first).enumerate() {
            square[(k, k)] += ridge / self.rows.max(1) as f64;
            own[(k, k)] += ridge / self.rows.max(1) as f64;
        }
        let white = range_whitener(square.as_ref(), SINGLE)?;
        let seen = white.transpose() * own * &white;
        let normal = gram(seen.as_ref()) + WEAK * Mat::<f64>::identity(seen.ncols(), seen.ncols());
        let data = seen.transpose() * (white.transpose() * self.data.get(first..));
        let found = white * Cholesky::new(normal.as_ref())?.solve(data.as_mat());
        Ok(Col::from_fn(all, |k| k.checked_sub(first).map_or(0.0, |k| found[(k, 0)])))
    }
}
