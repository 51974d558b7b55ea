//! Which columns hold velocities, going by their names, and how they go with the positions.

use super::coordinates::Coordinates;
use super::frames::Rows;
use super::labels::Numbers;
use super::record::Record;
use super::shape::Shape;
use super::{Heading, Records};
use crate::Result;
use crate::read::names::{self, is_among};

/// The columns of the velocities.
pub(super) enum Velocities {
    /// For each axis, if it has one.
    Axes(Vec<Option<usize>>),
    /// One that holds whole velocities.
    Whole(usize),
}

impl Velocities {
    /// `free` has the keys of the columns that `--columns` has not taken.
    pub fn find(heading: &Heading, free: &[String], pos: &Coordinates) -> Option<Self> {
        let Coordinates::Columns(pos) = pos else { return None };
        let usable = || free.iter().enumerate().filter(|(column, _)| !heading.shuffled.contains(column));
        let mut parts: Vec<_> = usable().filter_map(|(column, key)| Some((names::velocity(key)?, column))).collect();
        parts.sort_unstable();
        let along = |&column: &usize| {
            let (family, place) = names::coordinate(&heading.keys[column])?;
            parts.iter().find(|(axis, _)| *axis == (family.ends_with('#'), place)).map(|&(_, column)| column)
        };
        let axes: Vec<Option<usize>> = match pos[..] {
            [whole] if names::coordinate(&heading.keys[whole]).is_none() => {
                parts.iter().map(|&(_, column)| Some(column)).collect()
            }
            _ => pos.iter().map(along).collect(),
        };
        if axes.iter().any(Option::is_some) {
            return Some(Self::Axes(axes));
        }
        usable().find(|(_, key)| is_among(names::VELOCITIES, key)).map(|(column, _)| Self::Whole(column))
    }

    pub fn columns(&self) -> Vec<usize> {
        match self {
            Self::Axes(axes) => axes.iter().flatten().copied().collect(),
            Self::Whole(column) => vec![*column],
        }
    }

    /// Itself, if the current record shows that it fits positions of this shape. A lone number may be a speed.
    pub fn fitted(self, records: &impl Records, heading: &Heading, shape: &Shape) -> Option<Self> {
        let is_list = |column| matches!(heading.list(records, column), Ok(Some(_)));
        let may_be_list = |&column: &usize| is_list(column) || records.field(column).is_missing();
        match self {
            Self::Axes(ref axes) if axes.len() != shape.dimension() => None,
            Self::Axes(ref axes) if shape.is_frame() => {
                axes.iter().all(|axis| axis.as_ref().is_some_and(may_be_list)).then_some(self)
            }
            Self::Axes(_) => Some(self),
            Self::Whole(column) if shape.dimension() == 1 && matches!(shape, Shape::Long(_) | Shape::Parallel(_)) => {
                Self::Axes(vec![Some(column)]).fitted(records, heading, shape)
            }
            Self::Whole(column) => may_be_list(&column).then_some(self),
        }
    }

    /// Adds the velocities of the current record, with NaN for those that it lacks.
    pub fn read(
        &self,
        records: &impl Records,
        heading: &Heading,
        numbers: &mut Numbers,
        shape: &Shape,
        rows: &mut Rows,
    ) -> Result<()> {
        let width = shape.dimension();
        let lists = match (self, shape.is_frame()) {
            (Self::Axes(axes), false) => {
                for axis in axes {
                    let mut read = |column| {
                        let field = records.field(column);
                        numbers.read(field).map_err(|fault| heading.blame(column, field, fault))
                    };
                    rows.velocities.push(axis.map_or(Ok(f64::NAN), &mut read)?);
                }
                return Ok(());
            }
            (Self::Axes(_), true) => Shape::Parallel(self.columns()),
            (&Self::Whole(column), false) => Shape::Vector { column, width },
            (&Self::Whole(column), true) => Shape::Nested { column, width, id: None, pos: (0..width).collect() },
        };
        let mut own = Rows::default();
        Record { records, heading, numbers, rows: &mut own }.read(&lists, None)?;
        if rows.velocities.len() + own.positions.len() == rows.positions.len() {
            rows.velocities.append(&mut own.positions);
        }
        rows.velocities.resize(rows.positions.len(), f64::NAN);
        Ok(())
    }
}
