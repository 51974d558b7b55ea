//! The schema of Arrow that polars and pyarrow keep in a Parquet file. Parquet has no type for durations, so only this
//! gives their unit.

use base64::prelude::{BASE64_STANDARD, Engine};

use super::input::little_endian;
use super::text::printable;

/// The number of the type `Duration`, and the seconds in each of its units.
const DURATION: u64 = 18;
const TICKS: [f64; 4] = [1.0, 1e-3, 1e-6, 1e-9];

/// The columns that hold durations, each with the seconds in its unit.
pub(super) fn durations(schema: &str) -> Option<Vec<(String, f64)>> {
    // A mark and a length come before the message, whose third field is the schema.
    let bytes = BASE64_STANDARD.decode(schema).ok()?;
    let message = Place(bytes.get(8..)?, 0).follow()?;
    let fields = message.field(2)?.follow()?.field(1)?.follow()?;
    let duration = |field: Place| {
        field.field(2)?.number(0, 1).filter(|&kind| kind == DURATION)?;
        let unit = field.field(3)?.follow()?.field(0).map_or(Some(1), |unit| unit.number(0, 2))?;
        let name = field.field(0)?.follow()?;
        Some((printable(name.bytes(4, name.number(0, 4)? as usize)?), *TICKS.get(unit as usize)?))
    };
    let each = (1..=fields.number(0, 4)? as usize).map_while(|at| Place(fields.0, fields.1 + 4 * at).follow());
    Some(each.filter_map(duration).collect())
}

/// A place in a message of FlatBuffers.
#[derive(Clone, Copy)]
struct Place<'a>(&'a [u8], usize);

impl<'a> Place<'a> {
    fn bytes(self, offset: usize, count: usize) -> Option<&'a [u8]> {
        self.0.get(self.1 + offset..)?.get(..count)
    }

    fn number(self, offset: usize, width: usize) -> Option<u64> {
        self.bytes(offset, width).map(little_endian)
    }

    /// Where the pointer that is here leads.
    fn follow(self) -> Option<Self> {
        Some(Self(self.0, self.1 + self.number(0, 4)? as usize))
    }

    /// A field of the table that is here, unless it is left at its default.
    fn field(self, number: usize) -> Option<Self> {
        let index = Self(self.0, self.1.checked_add_signed(-(self.number(0, 4)? as i32 as isize))?);
        let entry =
            Some(4 + 2 * number).filter(|&entry| index.number(0, 2).is_some_and(|size| (entry as u64) < size))?;
        index.number(entry, 2).filter(|&offset| offset > 0).map(|offset| Self(self.0, self.1 + offset as usize))
    }
}
