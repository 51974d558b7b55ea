//! Clamped cubic B-splines B_k on a grid. They add up to one, and beyond the span the last stays at one.

use faer::linalg::solvers::Solve;
use faer::{Col, Mat};
use serde::{Deserialize, Serialize};

use super::{Grid, Histogram, Node, PairDensity};
use crate::base::linalg::least_squares;

/// The weight of a cell that holds no pair, in a projection.
const TRACE: f64 = 1e-10;

/// Coefficients of 1, t, t² and t³, where t runs from 0 to 1 across a cell.
type Cubic = [f64; 4];

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
#[serde(from = "Grid", into = "Grid")]
pub(crate) struct Splines {
    pub grid: Grid,
    /// `pieces[cell][m]` is B_(cell + m) on that cell; no other is nonzero there.
    pub pieces: Vec<[Cubic; 4]>,
}

impl From<Grid> for Splines {
    fn from(grid: Grid) -> Self {
        Self::new(grid)
    }
}

impl From<Splines> for Grid {
    fn from(splines: Splines) -> Self {
        splines.grid
    }
}

impl Splines {
    pub fn new(grid: Grid) -> Self {
        let edge = |k: usize| Grid::edge_in_units(k.min(grid.cells()));
        Self { grid, pieces: (0..grid.cells()).map(|cell| pieces(edge, cell, 3)).collect() }
    }

    pub fn len(&self) -> usize {
        self.pieces.len() + 3
    }

    /// The pieces, and one more for the distances beyond the span. Only the last spline is left there.
    pub fn pieces_and_beyond(&self) -> impl Iterator<Item = [Cubic; 4]> {
        self.pieces.iter().copied().chain([[[0.0; 4], [0.0; 4], [1.0, 0.0, 0.0, 0.0], [0.0; 4]]])
    }

    /// The sum at `r` of the splines times their coefficients.
    pub fn combine(&self, r: f64, coefficient: impl Fn(usize) -> f64) -> f64 {
        let (cell, values) = self.values(r);
        (0..4).map(|m| values[m] * coefficient(cell + m)).sum()
    }

    /// How far these splines may miss a curve that jumps, up to a constant: the jumps of their own third derivative
    /// about `r`, in units of a cell.
    pub fn kink(&self, r: f64, coefficient: impl Fn(usize) -> f64) -> f64 {
        let (grid, (cell, t)) = (self.grid, self.grid.locate(r));
        let third = |cell: usize| (0..4).map(|m| 6.0 * self.pieces[cell][m][3] * coefficient(cell + m)).sum::<f64>();
        let jump = |knot: usize| {
            let knot = knot.clamp(1, grid.cells() - 1);
            (third(knot) * (grid.width(knot - 1) / grid.width(knot)).powi(3) - third(knot - 1)).abs()
        };
        (1.0 - t) * jump(cell) + t * jump(cell + 1)
    }

    /// The first of the four splines that are nonzero at `r`, and their values.
    pub fn values(&self, r: f64) -> (usize, [f64; 4]) {
        let (cell, t) = self.grid.locate(r);
        (cell, self.pieces[cell].map(|piece| cubic(piece, t)))
    }

    /// The slopes of the same four.
    pub fn slopes(&self, r: f64) -> [f64; 4] {
        let (cell, t) = self.grid.locate(r);
        self.pieces[cell].map(|[_, b, c, d]| (b + t * (2.0 * c + 3.0 * t * d)) / self.grid.width(cell))
    }

    /// A row of every spline's value for each distance.
    pub fn design(&self, distances: &[f64]) -> Mat<f64> {
        let mut design = Mat::zeros(distances.len(), self.len());
        for (row, &r) in distances.iter().enumerate() {
            let (first, values) = self.values(r);
            (0..4).for_each(|m| design[(row, first + m)] = values[m]);
        }
        design
    }

    /// The same for their integrals Ψ, which are zero from the span on.
    pub fn potentials(&self, distances: &[f64]) -> Mat<f64> {
        let area = |cell: usize, m: usize, from: f64| {
            let [a, b, c, d] = self.pieces[cell][m];
            let integral = |t: f64| t * cubic([a, b / 2.0, c / 3.0, d / 4.0], t);
            self.grid.width(cell) * (integral(1.0) - integral(from))
        };
        let mut potentials = Mat::zeros(distances.len(), self.len());
        for (row, (first, t)) in distances.iter().map(|&r| self.grid.locate(r)).enumerate() {
            for (cell, m) in (first..self.grid.cells()).flat_map(|cell| (0..4).map(move |m| (cell, m))) {
                potentials[(row, cell + m)] -= area(cell, m, if cell == first { t } else { 0.0 });
            }
        }
        potentials
    }

    /// Σ BBᵀ over the distances.
    pub fn products(&self, nodes: &[Node]) -> Mat<f64> {
        self.products_of(nodes, |_, values| values)
    }

    /// Σ ggᵀ over the distances, where g = ΔΨ = B′ + (d − 1)B/r.
    pub fn roughness(&self, nodes: &[Node], dimension: usize) -> Mat<f64> {
        self.products_of(nodes, |r, values| {
            let slopes = self.slopes(r);
            std::array::from_fn(|m| slopes[m] + (dimension - 1) as f64 * values[m] / r)
        })
    }

    fn products_of(&self, nodes: &[Node], terms: impl Fn(f64, [f64; 4]) -> [f64; 4]) -> Mat<f64> {
        let mut products = Mat::zeros(self.len(), self.len());
        for node in nodes {
            let (first, values) = self.values(node.r);
            let terms = terms(node.r, values);
            for (k, l) in (0..4).flat_map(|k| (0..4).map(move |l| (k, l))) {
                products[(first + k, first + l)] += node.weight * terms[k] * terms[l];
            }
        }
        products
    }

    /// One distance near the peak of each spline (Greville's points). Values there fix a spline stably.
    pub fn sites(&self) -> Vec<f64> {
        let edge = |knot: usize| self.grid.edge(knot.saturating_sub(3).min(self.grid.cells()));
        (0..self.len()).map(|k| (edge(k + 1) + edge(k + 2) + edge(k + 3)) / 3.0).collect()
    }

    /// The matrix that turns values at the sites into coefficients.
    pub fn interpolation(&self) -> Mat<f64> {
        self.design(&self.sites()).partial_piv_lu().solve(Mat::<f64>::identity(self.len(), self.len()))
    }

    /// The coefficients nearest to some functions in L²(ρ̄). A trace of weight everywhere settles those that no pair sees.
    pub fn nearest(&self, density: &PairDensity, functions: impl Fn(&[f64]) -> Mat<f64>) -> Mat<f64> {
        let ([near, far], traces) = (density.hull(), Histogram::even(self.grid).scaled(TRACE).nodes(self.grid));
        let (distances, roots): (Vec<f64>, Vec<f64>) =
            density.nodes.iter().chain(&traces).map(|node| (node.r, node.weight.sqrt())).unzip();
        let values = functions(&Vec::from_iter(distances.iter().map(|r| r.clamp(density.nodes[0].r.max(near), far))));
        let [design, values] =
            [self.design(&distances), values].map(|own| Col::from_iter(roots.iter().copied()).as_diagonal() * own);
        least_squares(design.as_ref(), values.as_ref(), 0.0)
    }

    /// Column k holds the coefficients here of spline k of `other`, by least squares; exact where grids nest.
    /// With `inner`, both sets lack their first and last spline.
    pub fn projection(&self, other: &Self, inner: bool) -> Mat<f64> {
        let skip = usize::from(inner);
        let finer = |grid: Grid| Histogram::even(grid).nodes(grid).into_iter().map(|node| node.r);
        let points: Vec<f64> = finer(self.grid).chain(finer(other.grid)).filter(|&r| r < self.grid.span).collect();
        let (ours, theirs) = (self.design(&points), other.design(&points));
        let (ours, theirs) = (ours.subcols(skip, self.len() - 2 * skip), theirs.subcols(skip, other.len() - 2 * skip));
        least_squares(ours, theirs, 0.0)
    }
}

/// The values of the clamped B-splines of a degree up to three on any `breaks`, a row for each distance. Beyond the
/// breaks they stay at their end values.
pub(crate) fn b_splines(breaks: &[f64], degree: usize, distances: &[f64]) -> Mat<f64> {
    let cells = breaks.len() - 1;
    let mut values = Mat::zeros(distances.len(), cells + degree);
    for (row, &r) in distances.iter().enumerate() {
        let cell = breaks.partition_point(|&edge| edge <= r).clamp(1, cells) - 1;
        let t = ((r - breaks[cell]) / (breaks[cell + 1] - breaks[cell])).clamp(0.0, 1.0);
        for (m, piece) in pieces(|k| breaks[k.min(cells)], cell, degree).into_iter().enumerate().take(degree + 1) {
            values[(row, cell + m)] = cubic(piece, t);
        }
    }
    values
}

fn cubic([a, b, c, d]: Cubic, t: f64) -> f64 {
    a + t * (b + t * (c + t * d))
}

/// The Cox–de Boor recurrence, on polynomials in t.
fn pieces(edge: impl Fn(usize) -> f64, cell: usize, degree: usize) -> [Cubic; 4] {
    let knot = |offset: isize| (edge(cell.saturating_add_signed(offset)) - edge(cell)) / (edge(cell + 1) - edge(cell));
    let mut splines = [[0.0; 4]; 4];
    splines[0][0] = 1.0;
    for degree in 1..=degree {
        let mut next = [[0.0; 4]; 4];
        for (m, spline) in splines.iter().enumerate().take(degree) {
            let (low, high) = (knot(m as isize + 1 - degree as isize), knot(m as isize + 1));
            for power in 0..degree {
                let share = spline[power] / (high - low);
                next[m][power] += high * share;
                next[m][power + 1] -= share;
                next[m + 1][power] -= low * share;
                next[m + 1][power + 1] += share;
            }
        }
        splines = next;
    }
    splines
}

#[cfg(test)]
mod tests {
    use super::*;

    fn example(r: f64) -> f64 {
        1.0 - 2.0 * r + 0.3 * r.powi(3)
    }

    #[test]
    fn reproduce_a_cubic_and_its_slope_across_the_octaves() {
        let splines = Splines::new(Grid { span: 3.0, octaves: 3 });
        let sites = splines.sites();
        let c = splines.interpolation() * faer::Col::from_fn(sites.len(), |k| example(sites[k]));
        for r in (0..=1000).map(|i| 0.003 * f64::from(i)) {
            let ((first, values), slopes) = (splines.values(r), splines.slopes(r));
            let sum = |weights: [f64; 4]| (0..4).map(|m| c[first + m] * weights[m]).sum::<f64>();
            assert!((sum(values) - example(r)).abs() < 1e-12, "at {r}");
            assert!((sum(slopes) - (0.9 * r * r - 2.0)).abs() < 1e-10, "at {r}");
        }
    }

    #[test]
    fn projection_carries_a_cubic_to_an_unrelated_grid() {
        let [wide, narrow] = [(3.0, 2), (1.3, 1)].map(|(span, octaves)| Splines::new(Grid { span, octaves }));
        let sites = wide.sites();
        let c = narrow.projection(&wide, false)
            * wide.interpolation()
            * faer::Col::from_fn(wide.len(), |k| example(sites[k]));
        let points = [0.0, 0.4, 1.29];
        let values = narrow.design(&points) * c;
        assert!((0..3).all(|i| (values[i] - example(points[i])).abs() < 1e-10));
    }
}
