//! The columns of the equations, in single precision: for each row of a sample, a line for each axis.

use std::ops::Range;

use faer::linalg::matmul::matmul;
use faer::{Accum, Col, Mat, MatRef, Par};
use rayon::prelude::*;

/// Products are summed in single precision over so many rows, and then in double precision.
const CHUNK: usize = 1024;

#[derive(Clone)]
pub(super) struct Table {
    pub values: Vec<f32>,
    pub axes: usize,
    pub width: usize,
    /// The columns that begin a term, apart from the first.
    pub starts: Vec<usize>,
}

impl Table {
    pub fn zeros(rows: usize, axes: usize, width: usize) -> Self {
        Self { values: vec![0.0; rows * axes * width], axes, width, starts: Vec::new() }
    }

    /// Zeros of the same shape.
    pub fn blank(&self) -> Self {
        Self { starts: self.starts.clone(), ..Self::zeros(self.len(), self.axes, self.width) }
    }

    /// One of the same shape, whose rows are written by `fill`.
    pub fn mapped(&self, fill: impl Fn(usize, &mut [f32]) + Sync) -> Self {
        let mut table = self.blank();
        table.rows_mut().enumerate().for_each(|(row, values)| fill(row, values));
        table
    }

    /// Its columns, and then those of another.
    pub fn beside(&self, other: &Self) -> Self {
        let lines = self.values.chunks_exact(self.width).zip(other.values.chunks_exact(other.width));
        let values = lines.flat_map(|(ours, theirs)| ours.iter().chain(theirs)).copied().collect();
        let theirs = [0].iter().chain(&other.starts).map(|start| self.width + start);
        let starts = self.starts.iter().copied().chain(theirs).collect();
        Self { values, axes: self.axes, width: self.width + other.width, starts }
    }

    pub fn len(&self) -> usize {
        self.values.len() / (self.axes * self.width)
    }

    /// The columns of each term.
    pub fn terms(&self) -> impl Iterator<Item = Range<usize>> {
        [0].iter().chain(&self.starts).zip(self.starts.iter().chain([&self.width])).map(|(&start, &end)| start..end)
    }

    pub fn row(&self, row: usize) -> &[f32] {
        &self.values[row * self.axes * self.width..][..self.axes * self.width]
    }

    pub fn rows_mut(&mut self) -> impl IndexedParallelIterator<Item = &mut [f32]> {
        self.values.par_chunks_exact_mut(self.axes * self.width).with_min_len(CHUNK)
    }

    fn lines(&self, rows: Range<usize>) -> MatRef<'_, f32> {
        let values = &self.values[rows.start * self.axes * self.width..rows.end * self.axes * self.width];
        MatRef::from_row_major_slice(values, rows.len() * self.axes, self.width)
    }

    /// Its transpose times another, over some rows.
    pub fn product(&self, other: &Self, rows: Range<usize>) -> Mat<f64> {
        let part = |first: usize| {
            let (rows, mut product) = (first..rows.end.min(first + CHUNK), Mat::<f32>::zeros(self.width, other.width));
            matmul(
                &mut product,
                Accum::Replace,
                self.lines(rows.clone()).transpose(),
                other.lines(rows),
                1.0,
                Par::Seq,
            );
            product
        };
        let parts: Vec<Mat<f32>> = rows.clone().into_par_iter().step_by(CHUNK).map(part).collect();
        let mut sum = Mat::zeros(self.width, other.width);
        for part in parts {
            faer::zip!(&mut sum, &part).for_each(|faer::unzip!(sum, part)| *sum += f64::from(*part));
        }
        sum
    }

    /// Its transpose times a value for each line, over some rows.
    pub fn project(&self, values: &[f32], rows: Range<usize>) -> Col<f64> {
        let mut sums = vec![0.0; self.width];
        rows.for_each(|row| self.add_row(row, values, &mut sums));
        sums.into_iter().collect()
    }

    /// Adds the lines of one row, each times its value.
    pub fn add_row(&self, row: usize, values: &[f32], sums: &mut [f64]) {
        for (line, value) in self.row(row).chunks_exact(self.width).zip(&values[row * self.axes..]) {
            sums.iter_mut().zip(line).for_each(|(sum, entry)| *sum += f64::from(value * entry));
        }
    }

    /// A value for each line of some rows: what these coefficients make of it.
    pub fn times(&self, coefficients: &Col<f64>, rows: Range<usize>) -> Vec<f32> {
        let narrow: Col<f32> = coefficients.iter().map(|&c| c as f32).collect();
        (self.lines(rows) * narrow).iter().copied().collect()
    }
}

/// Adds a multiple of some values to others.
#[inline]
pub(super) fn add_scaled(to: &mut [f32], factor: f32, from: &[f32]) {
    to.iter_mut().zip(from).for_each(|(to, from)| *to += factor * from);
}
