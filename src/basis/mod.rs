//! The fine basis on which pairs are gathered: cubic B-splines on a graded grid of distances.

mod density;
mod grid;
mod histogram;
mod potential;
mod splines;
mod sums;
mod waves;

pub(crate) use density::PairDensity;
pub(crate) use grid::{Grid, PER_OCTAVE};
pub(crate) use histogram::{Histogram, Node};
pub(crate) use potential::{potential, potentials};
pub(crate) use splines::{Splines, b_splines};
pub(crate) use sums::CellSums;
pub(crate) use waves::{Reciprocal, Wave};
