//! Sums over distances, cell by cell. E, D and the histogram all follow from them, because within a cell each is a
//! polynomial in t, or one over the distance.

use faer::Col;

use super::{Grid, Histogram, Splines};

/// `[cell][p]` holds Σ tᵖ/s and Σ tᵖ⁺¹, with s the distance in units of the first cell. Distances beyond the span
/// have a cell of their own, and count as at its end.
#[derive(Clone)]
pub(crate) struct CellSums(pub Vec<[[f64; 2]; 4]>);

/// Sums over the distances, for each spline.
pub(crate) struct SplineSums {
    /// Of Ψ, the integral of B that is zero from the span on.
    pub energy: Col<f64>,
    /// Of ΔΨ = B′ + (d − 1)B/r. It has no meaning for the first and last spline, which do not vanish at their end.
    pub laplacian: Col<f64>,
    pub histogram: Histogram,
}

impl CellSums {
    pub fn zeros(cells: usize) -> Self {
        Self(vec![[[0.0; 2]; 4]; cells + 1])
    }

    pub fn add(&mut self, other: &Self, weight: f64) {
        let theirs = other.0.as_flattened().as_flattened();
        self.0
            .as_flattened_mut()
            .as_flattened_mut()
            .iter_mut()
            .zip(theirs)
            .for_each(|(ours, theirs)| *ours += weight * theirs);
    }

    pub fn count(&mut self, grid: Grid, r: f64) {
        let (cell, t) = if r < grid.span { grid.locate(r) } else { (grid.cells(), 0.0) };
        let mut terms = [grid.unit() / r.min(grid.span), t];
        for sums in &mut self.0[cell] {
            *sums = [sums[0] + terms[0], sums[1] + terms[1]];
            terms = terms.map(|term| term * t);
        }
    }

    pub fn total(&self) -> f64 {
        self.0.iter().enumerate().map(|(cell, sums)| count(cell, sums)).sum()
    }

    pub fn contract(&self, splines: &Splines, dimension: usize) -> SplineSums {
        let (mut laplacian, mut energy) = (Col::zeros(splines.len()), Col::zeros(splines.len()));
        let (mut histogram, mut closer, unit) = (Vec::with_capacity(self.0.len()), 0.0, splines.grid.unit());
        for (cell, sums) in self.0.iter().enumerate() {
            let width = Grid::width_in_units(cell);
            let powers = [count(cell, sums), sums[0][1], sums[1][1], sums[2][1], sums[3][1]];
            histogram.push([powers[0], powers[1], powers[2]]);
            closer += powers[0];
            // What tᵖ in a spline adds to ΣΔΨ, and to ΣΨ = −∫ B(r) · (distances below r) dr.
            let terms: [[f64; 2]; 4] = std::array::from_fn(|p| {
                let slope = p as f64 * powers[p.saturating_sub(1)] / width;
                let area = width * (closer - powers[p + 1]) / (p + 1) as f64;
                [(slope + (dimension - 1) as f64 * sums[p][0]) / unit, -area * unit]
            });
            for (m, piece) in splines.pieces.get(cell).into_iter().flatten().enumerate() {
                for (coefficient, [d, e]) in piece.iter().zip(terms) {
                    laplacian[cell + m] += coefficient * d;
                    energy[cell + m] += coefficient * e;
                }
            }
        }
        SplineSums { energy, laplacian, histogram: Histogram(histogram) }
    }
}

/// s = edge + width·t turns the sums of 1/s and t/s into the count.
fn count(cell: usize, sums: &[[f64; 2]; 4]) -> f64 {
    Grid::edge_in_units(cell) * sums[0][0] + Grid::width_in_units(cell) * sums[1][0]
}
