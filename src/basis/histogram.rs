//! A histogram of distances, and integrals against it.

use std::ops::Range;

use serde::{Deserialize, Serialize};

use super::Grid;

/// Gauss–Legendre nodes, in standard deviations of the uniform law, and their weights.
const RULE: [(f64, f64); 4] = [
    (-1.491_531_843_923_363, 0.173_927_422_568_727),
    (-0.588_864_441_099_260, 0.326_072_577_431_273),
    (0.588_864_441_099_260, 0.326_072_577_431_273),
    (1.491_531_843_923_363, 0.173_927_422_568_727),
];

/// For each cell, the sums of 1, t and t² over its pairs. One more entry counts the pairs beyond the span.
#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
pub(crate) struct Histogram(pub Vec<[f64; 3]>);

/// A distance that stands for `weight` pairs.
#[derive(Debug, Clone, Copy)]
pub(crate) struct Node {
    pub r: f64,
    pub weight: f64,
}

impl Histogram {
    /// One pair spread evenly over each cell.
    pub fn even(grid: Grid) -> Self {
        Self(vec![[1.0, 0.5, 1.0 / 3.0]; grid.cells()])
    }

    /// Of some distances. Those beyond the span count as at its end.
    pub fn of(grid: Grid, distances: &[f64]) -> Self {
        let mut cells = vec![[0.0; 3]; grid.cells()];
        for (cell, t) in distances.iter().map(|&r| grid.locate(r)) {
            cells[cell] = [cells[cell][0] + 1.0, cells[cell][1] + t, cells[cell][2] + t * t];
        }
        Self(cells)
    }

    pub fn add(&mut self, other: &Self, weight: f64) {
        self.0.resize(self.0.len().max(other.0.len()), [0.0; 3]);
        for (ours, theirs) in self.0.as_flattened_mut().iter_mut().zip(other.0.as_flattened()) {
            *ours += weight * theirs;
        }
    }

    pub fn scaled(mut self, factor: f64) -> Self {
        self.0.as_flattened_mut().iter_mut().for_each(|sum| *sum *= factor);
        self
    }

    /// From the first entry that has pairs to the last.
    pub fn occupied(&self) -> Option<Range<usize>> {
        let full = |[count, ..]: &[f64; 3]| *count > 0.0;
        Some(self.0.iter().position(full)?..self.0.iter().rposition(full)? + 1)
    }

    pub fn total(&self) -> f64 {
        self.0.iter().map(|[count, ..]| count).sum()
    }

    /// A quadrature rule for the pairs within the span. It has each cell's mean and variance, so it follows a steep
    /// edge or a lone pair, and it is exact to degree seven where pairs are spread evenly.
    pub fn nodes(&self, grid: Grid) -> Vec<Node> {
        let occupied = self.0.iter().take(grid.cells()).enumerate().filter(|(_, [count, ..])| *count > 0.0);
        occupied
            .flat_map(|(cell, &[count, first, second])| {
                let mean = first / count;
                let sd = (second / count - mean * mean).max(0.0).sqrt();
                RULE.map(|(offset, weight)| Node {
                    r: grid.edge(cell) + grid.width(cell) * (mean + sd * offset).clamp(1e-9, 1.0 - 1e-9),
                    weight: weight * count,
                })
            })
            .collect()
    }
}
