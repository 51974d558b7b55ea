//! A periodic cell, in LAMMPS's convention: edges (lx, 0, 0), (xy, ly, 0) and (xz, yz, lz).
//!
//! Because the edges form a triangle of numbers, the rectangle lx × ly × lz tiles space as the tilted cell does.
//! Reducing the last axis first therefore finds the nearest image of anything within half the shortest side.

use serde::{Deserialize, Serialize};

use crate::{Error, Result};

/// The periodic sides of a box. Its origin does not matter.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct Cell {
    sides: Vec<f64>,
    tilt: [f64; 3],
}

impl Cell {
    /// A rectangular cell. An infinite side makes its axis open.
    pub fn new(sides: Vec<f64>) -> Result<Self> {
        Self::tilted(sides, [0.0; 3])
    }

    /// A cell with the tilts `[xy, xz, yz]`, which are lengths.
    pub fn tilted(sides: Vec<f64>, tilt: [f64; 3]) -> Result<Self> {
        if let Some(side) = sides.iter().find(|side| side.is_nan() || **side <= 0.0) {
            return Err(Error::new(format!("the box has a side of {side}"), "Give sides greater than zero"));
        }
        if tilt.iter().any(|tilt| !tilt.is_finite()) {
            return Err(Error::new(format!("the box has the tilts {tilt:?}"), "Give finite tilts"));
        }
        Ok(Self { sides, tilt })
    }

    /// The length of each axis; infinite where it is open.
    pub fn sides(&self) -> &[f64] {
        &self.sides
    }

    /// The tilts `[xy, xz, yz]`.
    pub fn tilt(&self) -> [f64; 3] {
        self.tilt
    }
}
