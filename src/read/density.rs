//! Makes frames of the values of a density.

use super::ReadOptions;
use super::source::Layout;
use crate::{Cell, Error, Frame, Result};

pub(super) struct Grid {
    shape: Vec<usize>,
    spacing: Vec<f64>,
    cell: Option<Cell>,
}

impl Grid {
    /// `None` unless the options say that the input is a density.
    pub fn settle(layout: &Layout, options: &ReadOptions) -> Result<Option<Self>> {
        let Some(spacing) = &options.density else { return Ok(None) };
        let no_array = || Error::new("--density is for arrays, and this is none", "Save an array [time, x, …]");
        let shape = layout.grid.clone().ok_or_else(no_array)?;
        let each = |given: &Vec<f64>| given.repeat(if given.len() == 1 { shape.len() } else { 1 });
        let (spacing, cell) = (each(spacing), options.sides.as_ref().map(|sides| Cell::new(each(sides))).transpose()?);
        Ok(Some(Self { shape, spacing, cell }))
    }

    pub fn frame(&self, time: f64, values: &[f64]) -> Result<Frame> {
        let frame = Frame::from_density(time, &self.shape, &self.spacing, values)?;
        self.cell.clone().into_iter().try_fold(frame, Frame::with_cell)
    }
}
