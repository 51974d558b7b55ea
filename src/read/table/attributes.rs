//! Which columns hold an attribute, going by their names, and how they go with the positions.

use super::coordinates::Coordinates;
use super::frames::Rows;
use super::labels::Numbers;
use super::lists::Fault;
use super::record::Record;
use super::shape::Shape;
use super::{Heading, Records};
use crate::read::names;
use crate::{Attribute, Result};

const NO_MOLECULES: Fault =
    ("does not have a molecule for each particle", "Mend this row, or give --columns molecule=none");

/// The columns of one attribute.
pub(super) struct AttributeColumns {
    pub attribute: Attribute,
    pub form: Form,
    /// Whether it may be something else of that name, which need not be a number.
    pub is_guess: bool,
}

pub(super) enum Form {
    /// A column for each component, if it has one.
    Components(Vec<Option<usize>>),
    /// One column that holds whole vectors.
    Whole(usize),
}

impl AttributeColumns {
    pub fn named(attribute: Attribute, columns: Vec<usize>) -> Self {
        let form = match columns[..] {
            [column] if attribute.is_vector() => Form::Whole(column),
            _ => Form::Components(columns.into_iter().map(Some).collect()),
        };
        Self { attribute, form, is_guess: false }
    }

    /// `free` has the keys of the columns that `--columns` has not taken.
    pub fn find(attribute: Attribute, heading: &Heading, free: &[String], pos: &Coordinates) -> Option<Self> {
        let Coordinates::Columns(pos) = pos else { return None };
        let usable = || free.iter().enumerate().filter(|(column, _)| !heading.shuffled.contains(column));
        let whole =
            || usable().filter_map(|(column, key)| Some((names::rank(attribute, key)?, column))).min().map(|own| own.1);
        if !attribute.is_vector() {
            return Some(Self::named(attribute, vec![whole()?]));
        }
        let mut parts: Vec<_> =
            usable().filter_map(|(column, key)| Some((names::component(attribute, key)?, column))).collect();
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
        let form = if axes.iter().any(Option::is_some) { Form::Components(axes) } else { Form::Whole(whole()?) };
        Some(Self { attribute, form, is_guess: false })
    }

    pub fn columns(&self) -> Vec<usize> {
        match &self.form {
            Form::Components(columns) => columns.iter().flatten().copied().collect(),
            Form::Whole(column) => vec![*column],
        }
    }

    /// Whether the current record shows that it goes with positions of this shape. A lone number in place of a vector
    /// may be its length, as a speed is, so it counts as the vector only on a line.
    pub fn fit_to(&mut self, records: &impl Records, heading: &Heading, shape: &Shape) -> bool {
        let is_list = |column| matches!(heading.list(records, column), Ok(Some(_)));
        let may_be_list = |&column: &usize| is_list(column) || records.field(column).is_missing();
        if let (Form::Whole(column), Shape::Long(_) | Shape::Parallel(_), 1) = (&self.form, shape, shape.dimension()) {
            self.form = Form::Components(vec![Some(*column)]);
        }
        match &self.form {
            Form::Components(columns) => {
                columns.len() == self.attribute.width(shape.dimension())
                    && (!shape.is_frame() || columns.iter().all(|column| column.as_ref().is_some_and(may_be_list)))
            }
            Form::Whole(column) => may_be_list(column),
        }
    }

    /// Adds the values of the current record, with NaN for those that it lacks.
    pub fn read(
        &self,
        records: &impl Records,
        heading: &Heading,
        numbers: &mut Numbers,
        shape: &Shape,
        rows: &mut Rows,
    ) -> Result<()> {
        let outcome = self.read_strictly(records, heading, numbers, shape, rows);
        if outcome.is_err() && self.is_guess {
            rows.attributes.entry(self.attribute).resize(rows.positions.len() / shape.dimension(), f64::NAN);
            return Ok(());
        }
        outcome
    }

    fn read_strictly(
        &self,
        records: &impl Records,
        heading: &Heading,
        numbers: &mut Numbers,
        shape: &Shape,
        rows: &mut Rows,
    ) -> Result<()> {
        let values = rows.attributes.entry(self.attribute);
        let width = self.attribute.width(shape.dimension());
        let wanted = rows.positions.len() / shape.dimension() * width;
        let lists = match (&self.form, shape.is_frame()) {
            (Form::Components(columns), is_frame)
                if let (Attribute::Molecule, &[Some(column)]) = (self.attribute, &columns[..]) =>
            {
                if !is_frame {
                    values.push(records.field(column).molecule());
                    return Ok(());
                }
                match heading.list(records, column)? {
                    Some(labels) if values.len() + labels.len() == wanted => {
                        values.extend(labels.iter().map(|label| label.field().molecule()));
                        return Ok(());
                    }
                    _ => return Err(heading.blame(column, records.field(column), NO_MOLECULES)),
                }
            }
            (Form::Components(columns), false) => {
                for column in columns {
                    let mut read = |column| {
                        let field = records.field(column);
                        numbers.read(field).map_err(|fault| heading.blame(column, field, fault))
                    };
                    values.push(column.map_or(Ok(f64::NAN), &mut read)?);
                }
                return Ok(());
            }
            (Form::Components(_), true) => Shape::Parallel(self.columns()),
            (&Form::Whole(column), false) => Shape::Vector { column, width },
            (&Form::Whole(column), true) => Shape::Nested { column, width, id: None, pos: (0..width).collect() },
        };
        let mut own = Rows::default();
        Record { records, heading, numbers, rows: &mut own }.read(&lists, None)?;
        if values.len() + own.positions.len() == wanted {
            values.append(&mut own.positions);
        }
        values.resize(wanted, f64::NAN);
        Ok(())
    }
}
