//! Cells of distance that widen with the distance, as floating-point numbers do.
//!
//! The first 32 cells have one width. From there on each doubling of the distance gets 16 cells, so a core a
//! hundred times smaller than the cloud is still resolved, and a distance's cell can be read off its bits.

use serde::{Deserialize, Serialize};

/// Cells for each doubling of the distance.
pub(crate) const PER_OCTAVE: usize = 16;

#[derive(Debug, Clone, Copy, PartialEq, Serialize, Deserialize)]
pub(crate) struct Grid {
    /// Where the last cell ends.
    pub span: f64,
    /// Doublings beyond the even cells.
    pub octaves: u32,
}

impl Grid {
    /// The coarsest grid whose first cell is at most `span / resolution` wide.
    pub fn resolving(span: f64, resolution: f64) -> Self {
        let octaves = (resolution / (2 * PER_OCTAVE) as f64).log2() - 1e-9;
        Self { span, octaves: octaves.ceil().max(1.0) as u32 }
    }

    /// The finest grid of span one that has at most so many cells, or else the coarsest that is ever used.
    pub fn with_cells(cells: usize) -> Self {
        /// It is reached when a cloud changes its size some ten-thousandfold.
        const MOST_OCTAVES: usize = 16;
        Self { span: 1.0, octaves: (cells / PER_OCTAVE).saturating_sub(2).clamp(1, MOST_OCTAVES) as u32 }
    }

    pub fn cells(self) -> usize {
        PER_OCTAVE * (2 + self.octaves as usize)
    }

    /// The width of the first cell.
    pub fn unit(self) -> f64 {
        self.span / self.units()
    }

    /// The span, in widths of the first cell.
    pub fn units(self) -> f64 {
        Self::edge_in_units(self.cells())
    }

    /// Where a cell begins.
    pub fn edge(self, cell: usize) -> f64 {
        self.unit() * Self::edge_in_units(cell)
    }

    pub fn width(self, cell: usize) -> f64 {
        self.unit() * Self::width_in_units(cell)
    }

    /// The cell that holds a distance, and how far through it the distance lies. Beyond the span, its end.
    pub fn locate(self, r: f64) -> (usize, f64) {
        let s = r.clamp(0.0, self.span) / self.unit();
        let octave = (s as usize / PER_OCTAVE).max(1).ilog2() as usize;
        let cell = ((s as usize >> octave) + PER_OCTAVE * octave).min(self.cells() - 1);
        (cell, ((s - Self::edge_in_units(cell)) / Self::width_in_units(cell)).clamp(0.0, 1.0))
    }

    pub fn edge_in_units(cell: usize) -> f64 {
        let within = if cell < PER_OCTAVE { cell } else { PER_OCTAVE + cell % PER_OCTAVE };
        within as f64 * Self::width_in_units(cell)
    }

    pub fn width_in_units(cell: usize) -> f64 {
        (1u64 << (cell / PER_OCTAVE).saturating_sub(1)) as f64
    }
}
