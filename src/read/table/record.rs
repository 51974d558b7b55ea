//! Takes apart a record that holds lists, or many particles.

use std::borrow::Cow;

use super::frames::Rows;
use super::labels::{Numbers, identity};
use super::lists::Fault;
use super::shape::Shape;
use super::value::{Field, Value};
use super::{Heading, Records};
use crate::Result;

const RAGGED: Fault =
    ("has another length than expected", "Give every particle the same coordinates, and an id if any has one");
const NOT_AN_ID: Fault = (
    "does not start with a whole number, as the first positions did, which were taken to start with ids",
    "Write the ids and each axis as lists of their own",
);

pub(super) struct Record<'a, R> {
    pub records: &'a R,
    pub heading: &'a Heading,
    pub numbers: &'a mut Numbers,
    pub rows: &'a mut Rows,
}

impl<'a, R: Records> Record<'a, R> {
    /// A whole frame always gets ids, if only to notice a second frame of the same time.
    pub fn read(&mut self, shape: &Shape, id_column: Option<usize>) -> Result<()> {
        let count = match shape {
            Shape::Long(_) => return Ok(()),
            Shape::Vector { column, width } => {
                let items = self.list(*column)?;
                return self.position(*column, &items, *width, 0..*width);
            }
            Shape::Wide(particles) => {
                for (id, columns) in particles {
                    self.rows.ids.push(*id);
                    columns.iter().try_for_each(|&column| self.coordinate(column, self.records.field(column)))?;
                }
                return Ok(());
            }
            Shape::Parallel(columns) => {
                let lists: Vec<_> = columns.iter().map(|&column| self.list(column)).collect::<Result<_>>()?;
                for (list, &column) in lists.iter().zip(columns) {
                    self.check_length(column, list, lists[0].len())?;
                }
                for row in 0..lists[0].len() {
                    lists
                        .iter()
                        .zip(columns)
                        .try_for_each(|(list, &column)| self.coordinate(column, list[row].field()))?;
                }
                lists[0].len()
            }
            Shape::Nested { column, width, id, pos } => {
                let particles = self.list(*column)?;
                for particle in &*particles {
                    let items = match particle {
                        Value::List(items) => &items[..],
                        missing if missing.field().is_missing() => &[],
                        other => return Err(self.heading.blame(*column, other.field(), RAGGED)),
                    };
                    self.position(*column, items, *width, pos.iter().copied())?;
                    if let Some(at) = id {
                        let id = items.get(*at).map_or(Field::Text(b""), Value::field);
                        if id.whole().is_none() && !id.is_missing() {
                            return Err(self.heading.blame(*column, particle.field(), NOT_AN_ID));
                        }
                        self.rows.ids.push(identity(id));
                    }
                }
                if id.is_some() {
                    return Ok(());
                }
                particles.len()
            }
        };
        match id_column {
            None => self.rows.ids.extend(0..count as u64),
            Some(column) => {
                let ids = self.list(column)?;
                self.check_length(column, &ids, count)?;
                self.rows.ids.extend(ids.iter().map(|id| identity(id.field())));
            }
        }
        Ok(())
    }

    /// Empty where the field is.
    fn list(&self, column: usize) -> Result<Cow<'a, [Value]>> {
        let field = self.records.field(column);
        let fault = ("is not a list, as the fields above it are", "Mend or remove this row");
        let items = self.heading.list(self.records, column)?.or_else(|| field.is_missing().then(Cow::default));
        items.ok_or_else(|| self.heading.blame(column, field, fault))
    }

    fn check_length(&self, column: usize, items: &[Value], length: usize) -> Result<()> {
        if items.len() == length { Ok(()) } else { Err(self.heading.blame(column, Field::List(items), RAGGED)) }
    }

    /// An empty list is a particle that was not seen.
    fn position(
        &mut self,
        column: usize,
        items: &[Value],
        width: usize,
        mut axes: impl Iterator<Item = usize>,
    ) -> Result<()> {
        if !items.is_empty() {
            self.check_length(column, items, width)?;
        }
        axes.try_for_each(|at| self.coordinate(column, items.get(at).map_or(Field::Number(f64::NAN), Value::field)))
    }

    fn coordinate(&mut self, column: usize, field: Field) -> Result<()> {
        self.rows.positions.push(self.numbers.read(field).map_err(|fault| self.heading.blame(column, field, fault))?);
        Ok(())
    }
}
