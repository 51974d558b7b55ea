//! A matrix that is zero outside some dense tiles, such as one with a block for each kernel. Products skip the zeros.

use std::ops::Range;

use faer::linalg::matmul::matmul;
use faer::{Accum, Col, ColRef, Mat, MatRef, Par};

/// Tiles that overlap add up.
#[derive(Clone, Default)]
pub(crate) struct Tiles {
    rows: usize,
    columns: usize,
    /// Each with its first row and column.
    tiles: Vec<(usize, usize, Mat<f64>)>,
}

impl Tiles {
    pub fn zeros(rows: usize, columns: usize) -> Self {
        Self { rows, columns, tiles: Vec::new() }
    }

    /// Each tile has its first row, and columns of its own.
    pub fn side_by_side(rows: usize, tiles: impl IntoIterator<Item = (usize, Mat<f64>)>) -> Self {
        let mut all = Self::zeros(rows, 0);
        for (row, tile) in tiles {
            all.columns += tile.ncols();
            all.place(row, all.columns - tile.ncols(), tile);
        }
        all
    }

    pub fn identity(size: usize) -> Self {
        Self::side_by_side(size, [(0, Mat::identity(size, size))])
    }

    /// With the columns of another after its own.
    pub fn beside(mut self, other: &Self) -> Self {
        self.insert(0, self.columns, other);
        Self { columns: self.columns + other.columns, ..self }
    }

    /// self · right, where the tiles of this matrix are square blocks on the diagonal, and those of the other span
    /// whole blocks.
    pub fn compose(&self, right: &Self) -> Self {
        let mut product = right.clone();
        for (first, _, tile) in &mut product.tiles {
            let rows = *first..*first + tile.nrows();
            for (row, _, block) in self.tiles.iter().filter(|(row, ..)| rows.contains(row)) {
                let changed = block * tile.subrows(row - rows.start, block.ncols());
                tile.subrows_mut(row - rows.start, block.nrows()).copy_from(changed);
            }
        }
        product
    }

    pub fn ncols(&self) -> usize {
        self.columns
    }

    pub fn place(&mut self, row: usize, column: usize, tile: Mat<f64>) {
        self.tiles.push((row, column, tile));
    }

    /// The columns of each tile.
    pub fn spans(&self) -> impl Iterator<Item = Range<usize>> {
        self.tiles.iter().map(|(_, column, tile)| *column..column + tile.ncols())
    }

    pub fn plus(mut self, other: Self) -> Self {
        self.tiles.extend(other.tiles);
        self
    }

    pub fn scaled(mut self, factor: f64) -> Self {
        self.tiles.iter_mut().for_each(|(.., tile)| *tile *= factor);
        self
    }

    /// These columns, in this order.
    pub fn select(&self, columns: &[usize]) -> Self {
        let mut chosen = Self::zeros(self.rows, columns.len());
        for (row, first, tile) in &self.tiles {
            let (own, mut at) = (*first..first + tile.ncols(), 0);
            for run in columns.chunk_by(|a, b| own.contains(a) == own.contains(b)) {
                if own.contains(&run[0]) {
                    chosen.place(*row, at, Mat::from_fn(tile.nrows(), run.len(), |k, l| tile[(k, run[l] - first)]));
                }
                at += run.len();
            }
        }
        chosen
    }

    /// So many of the first rows and columns, which no tile may straddle. Any beyond its own are zero.
    pub fn corner(&self, rows: usize, columns: usize) -> Self {
        let tiles = self.tiles.iter().filter(|(row, column, _)| *row < rows && *column < columns);
        Self { rows, columns, tiles: tiles.cloned().collect() }
    }

    /// Adds another matrix, whose corner comes to lie at this row and column.
    pub fn insert(&mut self, row: usize, column: usize, other: &Self) {
        other.tiles.iter().for_each(|(k, l, tile)| self.place(row + k, column + l, tile.clone()));
    }

    pub fn to_dense(&self) -> Mat<f64> {
        let mut dense = Mat::zeros(self.rows, self.columns);
        for (row, column, tile) in &self.tiles {
            let mut part = dense.submatrix_mut(*row, *column, tile.nrows(), tile.ncols());
            part += tile;
        }
        dense
    }

    /// self · right.
    pub fn times(&self, right: MatRef<'_, f64>) -> Mat<f64> {
        let mut product = Mat::zeros(self.rows, right.ncols());
        for (row, column, tile) in &self.tiles {
            let (sum, right) = (product.subrows_mut(*row, tile.nrows()), right.subrows(*column, tile.ncols()));
            matmul(sum, Accum::Add, tile, right, 1.0, Par::Seq);
        }
        product
    }

    /// selfᵀ · right.
    pub fn transposed_times(&self, right: MatRef<'_, f64>) -> Mat<f64> {
        let mut product = Mat::zeros(self.columns, right.ncols());
        for (row, column, tile) in &self.tiles {
            let (sum, right) = (product.subrows_mut(*column, tile.ncols()), right.subrows(*row, tile.nrows()));
            matmul(sum, Accum::Add, tile.transpose(), right, 1.0, Par::Seq);
        }
        product
    }

    /// left · self.
    pub fn after(&self, left: MatRef<'_, f64>) -> Mat<f64> {
        let mut product = Mat::zeros(left.nrows(), self.columns);
        for (row, column, tile) in &self.tiles {
            let (sum, left) = (product.subcols_mut(*column, tile.ncols()), left.subcols(*row, tile.nrows()));
            matmul(sum, Accum::Add, left, tile, 1.0, Par::Seq);
        }
        product
    }

    /// self · x.
    pub fn apply(&self, x: ColRef<'_, f64>) -> Col<f64> {
        self.times(x.as_mat()).col(0).to_owned()
    }

    /// selfᵀ · x.
    pub fn project(&self, x: ColRef<'_, f64>) -> Col<f64> {
        self.transposed_times(x.as_mat()).col(0).to_owned()
    }

    /// selfᵀ · form · right.
    pub fn between(&self, form: MatRef<'_, f64>, right: &Self) -> Mat<f64> {
        self.transposed_times(right.after(form).as_ref())
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn products_are_those_of_the_dense_matrix() {
        let numbers = |rows, columns| Mat::from_fn(rows, columns, |k, l| ((5 * k + 3 * l * l) % 7) as f64 - 2.0);
        let mut tiles = Tiles::side_by_side(6, [(1, numbers(3, 2)), (2, numbers(4, 3))]);
        tiles.place(0, 1, numbers(2, 2));
        let (dense, form) = (tiles.to_dense(), numbers(6, 6));
        assert_eq!(tiles.times(numbers(5, 4).as_ref()), &dense * numbers(5, 4));
        assert_eq!(tiles.between(form.as_ref(), &tiles), dense.transpose() * &form * &dense);
        let chosen = [4, 0, 2, 3];
        assert_eq!(tiles.select(&chosen).to_dense(), Mat::from_fn(6, 4, |k, l| dense[(k, chosen[l])]));
    }
}
