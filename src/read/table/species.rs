//! Where a record has the types of its particles.

use super::lists;
use super::roles::Roles;
use super::shape::Shape;
use super::value::{Field, Value};
use super::{Heading, Records};
use crate::read::SpeciesColumn;
use crate::read::types::Types;
use crate::read::warnings::Warnings;
use crate::{Error, Result};

#[derive(Clone, Copy)]
pub(super) enum TypeField {
    /// The record is a particle.
    Own(usize),
    /// The record is a frame, with a list of types.
    List(usize),
    /// The record is a frame, with a list for each particle that has its type at `at`.
    Item { column: usize, at: usize },
}

impl TypeField {
    /// Goes by the current record, which has `count` particles.
    pub fn of(
        records: &impl Records,
        heading: &Heading,
        roles: &Roles,
        (shape, count): (&Shape, usize),
        wanted: &SpeciesColumn,
        warnings: &mut Warnings,
    ) -> Result<Option<Self>> {
        if let Shape::Nested { column, .. } = *shape
            && let Some(at) = heading.items.get(&column).and_then(|items| wanted.find_item(items))
        {
            return Ok(Some(Self::Item { column, at }));
        }
        let Some(column) = roles.species else { return Ok(None) };
        if !shape.is_frame() {
            return Ok(Some(Self::Own(column)));
        }
        let fault = match lists::items(records.field(column)) {
            // One type for a whole frame says what kind of record it is.
            Ok(None) if wanted.name().is_none() => return Ok(None),
            _ if heading.shuffled.contains(&column) => "is in a random order of its own",
            Ok(Some(items)) if items.len() == count => return Ok(Some(Self::List(column))),
            _ => "is not a list with a type for each particle",
        };
        let cause = format!("'{}' {fault}", heading.names[column]);
        if wanted.name().is_some() {
            return Err(Error::new(cause, "List the types in the order of the positions"));
        }
        warnings.once("pooled", format_args!("{cause}, so one kernel is fitted to all"));
        Ok(None)
    }

    pub fn name(self, heading: &Heading) -> &str {
        match self {
            Self::Own(column) | Self::List(column) => &heading.names[column],
            Self::Item { column, at } => &heading.items[&column][at],
        }
    }

    /// Adds the types of the current record, which has `count` particles.
    #[inline]
    pub fn read(self, records: &impl Records, heading: &Heading, count: usize, types: &mut Types) -> Result<()> {
        let (column, at) = match self {
            Self::Own(column) => {
                records.field(column).add_to(types);
                return Ok(());
            }
            Self::List(column) => (column, None),
            Self::Item { column, at } => (column, Some(at)),
        };
        let items = heading.list(records, column)?.unwrap_or_default();
        if items.len() != count && !records.field(column).is_missing() {
            let fault = ("does not have a type for each particle", "Mend this row, or give --species none");
            return Err(heading.blame(column, records.field(column), fault));
        }
        for row in 0..count {
            let item = match (items.get(row), at) {
                (Some(Value::List(inner)), Some(at)) => inner.get(at),
                (item, _) => item,
            };
            item.map_or(Field::Text(b""), Value::field).add_to(types);
        }
        Ok(())
    }
}
