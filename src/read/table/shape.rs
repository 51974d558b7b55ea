//! How the particles lie in a record. The names of the columns do not tell, but the first position does.

use std::borrow::Cow;

use super::coordinates::Coordinates;
use super::lists::{self, Fault};
use super::roles::Roles;
use super::value::{Field, Value};
use super::{Heading, Records};
use crate::read::limits::check_frame;
use crate::read::names;
use crate::read::options::axes_of;
use crate::read::source::xyz;
use crate::read::text::list;
use crate::read::units::Unit;
use crate::{Error, Result};

pub(super) enum Shape {
    /// A particle, with a column for each axis.
    Long(Vec<usize>),
    /// A particle, whose position is a list.
    Vector { column: usize, width: usize },
    /// A frame, with a column for each particle and axis.
    Wide(Vec<(u64, Vec<usize>)>),
    /// A frame, with a list for each axis.
    Parallel(Vec<usize>),
    /// A frame, as a list with a list for each particle. `id` and `pos` are places in the inner lists.
    Nested { column: usize, width: usize, id: Option<usize>, pos: Vec<usize> },
}

impl Shape {
    /// `None` if the current record has no position to go by.
    pub fn of(records: &impl Records, heading: &Heading, roles: &Roles) -> Result<Option<Self>> {
        let columns = match &roles.pos {
            Coordinates::Wide(particles) => return Ok(Some(Self::Wide(particles.clone()))),
            Coordinates::Columns(columns) => columns.clone(),
        };
        let Some(&column) = columns.iter().find(|&&column| !records.field(column).is_missing()) else {
            return Ok(None);
        };
        let Some(items) = heading.list(records, column)? else { return Ok(Some(Self::Long(columns))) };
        let Some(first) = items.iter().find(|item| !item.field().is_missing()) else { return Ok(None) };
        let listed_ids = roles.id.map(|id| heading.list(records, id)).transpose()?.flatten().is_some();
        let shape = match first {
            Value::List(_) if columns.len() > 1 => {
                return Err(heading.blame(
                    column,
                    records.field(column),
                    ("holds whole positions", "Name it alone with --columns pos=NAME"),
                ));
            }
            Value::List(inner) => Self::nested(column, inner.len(), &items, heading, listed_ids)?,
            _ if columns.len() > 1 || listed_ids => Self::Parallel(columns),
            _ => Self::Vector { column, width: items.len() },
        };
        // Lists that come each in an order of its own cannot be laid side by side.
        let lists = [roles.pos.columns(), roles.id.filter(|_| listed_ids).into_iter().collect()].concat();
        if let Some(&shuffled) = lists.iter().find(|column| lists.len() > 1 && heading.shuffled.contains(column)) {
            return Err(Error::new(
                format!("'{}' is in a random order of its own, so the lists do not pair up", heading.names[shuffled]),
                "Report [(list who xcor ycor)] of turtles instead",
            ));
        }
        check_frame(1, shape.dimension() as u64)?;
        Ok(Some(shape))
    }

    fn nested(column: usize, width: usize, items: &[Value], heading: &Heading, listed_ids: bool) -> Result<Self> {
        let Some(names) = heading.items.get(&column) else {
            let id =
                (!listed_ids && width > 2 && starts_with_ids(items, width == heading.world.len() + 1)).then_some(0);
            return Ok(Self::Nested { column, width, id, pos: (usize::from(id.is_some())..width).collect() });
        };
        let keys: Vec<String> = names.iter().map(|name| names::key(name)).collect();
        match Coordinates::find(names, &keys, true)? {
            Some(pos) if names.len() == width => {
                let id = keys.iter().position(|key| names::is_among(names::ID, key));
                Ok(Self::Nested { column, width, id, pos: pos.columns() })
            }
            _ => Err(Error::new(
                format!("the {width} values of each agent cannot be matched to '{}'", heading.names[column]),
                "Report [(list who xcor ycor)] of turtles",
            )),
        }
    }

    pub fn is_frame(&self) -> bool {
        !matches!(self, Self::Long(_) | Self::Vector { .. })
    }

    pub fn dimension(&self) -> usize {
        match self {
            Self::Long(axes) | Self::Parallel(axes) | Self::Nested { pos: axes, .. } => axes.len(),
            Self::Wide(particles) => particles[0].1.len(),
            Self::Vector { width, .. } => *width,
        }
    }

    pub fn axes(&self, heading: &Heading) -> Vec<String> {
        let named = |columns: &[usize]| columns.iter().map(|&column| heading.names[column].clone()).collect();
        match self {
            Self::Long(columns) | Self::Parallel(columns) => named(columns),
            Self::Wide(particles) if self.dimension() > 3 => named(&particles[0].1),
            Self::Wide(_) => xyz(self.dimension()),
            Self::Vector { column, width } => axes_of(&heading.names[*column], *width),
            Self::Nested { column, width, pos, .. } => {
                let names =
                    heading.items.get(column).cloned().unwrap_or_else(|| axes_of(&heading.names[*column], *width));
                pos.iter().map(|&at| names[at].clone()).collect()
            }
        }
    }

    pub fn units(&self, heading: &Heading) -> Vec<Option<Unit>> {
        let columns = match self {
            Self::Long(columns) | Self::Parallel(columns) => &columns[..],
            Self::Wide(particles) => &particles[0].1,
            Self::Vector { .. } | Self::Nested { .. } => &[],
        };
        columns.iter().map(|&column| heading.unit(column)).collect()
    }

    /// What the description says of the positions.
    pub fn summary(&self, heading: &Heading) -> String {
        let axes = list(self.axes(heading), "+");
        match self {
            Self::Long(_) => axes,
            Self::Vector { column, width } => format!("{} (lists of {width})", heading.names[*column]),
            Self::Parallel(_) | Self::Nested { .. } => format!("{axes} (a frame in each row)"),
            Self::Wide(particles) => {
                let first = list(particles[0].1.iter().map(|&column| &heading.names[column]), "+");
                format!("{first} and so on ({} particles in each row)", particles.len())
            }
        }
    }
}

/// Whether unnamed lists start with distinct whole numbers, which no coordinate is while the others have fractions.
///
/// `one_more` says that they are known to hold one number more than a position.
fn starts_with_ids(particles: &[Value], one_more: bool) -> bool {
    let lists =
        || particles.iter().filter_map(|item| if let Value::List(inner) = item { inner.split_first() } else { None });
    let Some(mut ids) = lists().map(|(id, _)| id.field().whole()).collect::<Option<Vec<u64>>>() else { return false };
    ids.sort_unstable();
    let has_fraction = |item: &Value| item.field().number().is_some_and(|x| x.fract().abs() > 0.0);
    let sure = ids.len() > 1 && lists().flat_map(|(_, rest)| rest).any(has_fraction) || one_more;
    sure && ids.windows(2).all(|pair| pair[0] < pair[1])
}

impl Heading {
    pub(super) fn list<'a>(&self, records: &'a impl Records, column: usize) -> Result<Option<Cow<'a, [Value]>>> {
        lists::items(records.field(column)).map_err(|fault| self.blame(column, records.field(column), fault))
    }

    #[cold]
    pub(super) fn blame(&self, column: usize, field: Field, (fault, remedy): Fault) -> Error {
        Error::new(format!("{} in the column '{}' {fault}", field.quoted(), self.names[column]), remedy)
    }
}
