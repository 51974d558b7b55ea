//! Which column is what. Only names decide, and names that allow two readings are refused.

use super::Heading;
use super::attributes::AttributeColumns;
use super::coordinates::Coordinates;
use crate::read::ReadOptions;
use crate::read::limits::check_frame;
use crate::read::names::{self, Ranks, among, is_among};
use crate::read::options::{find_column, indexed};
use crate::read::source::Stamp;
use crate::read::text::list;
use crate::{Error, Result};

pub(in crate::read) struct Roles {
    pub time: Option<usize>,
    pub stamp: Stamp,
    pub id: Option<usize>,
    pub run: Option<usize>,
    pub species: Option<usize>,
    pub pos: Coordinates,
    pub(super) attributes: Vec<AttributeColumns>,
}

impl Roles {
    pub fn assign(heading: &Heading, options: &ReadOptions) -> Result<Self> {
        let (names, given) = (&heading.names, &options.columns);
        let find = |name: &str| find_column(names, name);
        let pos: Vec<usize> = match indexed(&given.pos).filter(|_| find(&given.pos[0]).is_err()) {
            Some(name) => vec![find(name)?],
            None => given.pos.iter().map(|name| find(name)).collect::<Result<_>>()?,
        };
        let others = [&given.time, &given.id, &given.run, &given.weight].into_iter().flatten();
        let taken = [others.map(|name| find(name)).collect::<Result<_>>()?, pos.clone()].concat();
        let mut free = Free { names, keys: heading.keys.clone() };
        for (at, &column) in taken.iter().enumerate() {
            if taken[..at].contains(&column) {
                return Err(Error::new(
                    format!("--columns names '{}' twice", names[column]),
                    "Give each column one role",
                ));
            }
            free.keys[column].clear();
        }
        let is_item = heading.items.values().any(|items| options.species.find_item(items).is_some());
        let species = if is_item { None } else { options.species.find_or(names, || names::species(&free.keys))? };
        // A column of species that is named like an id, such as `animal`, is the id only if there is no other.
        let own_id = species.filter(|&column| is_among(names::ID, &free.keys[column]));
        own_id.into_iter().for_each(|column| free.keys[column].clear());
        let role = |role, given: &Option<String>, ranks| {
            given.as_ref().map_or_else(|| free.find(role, ranks), |name| find(name).map(Some))
        };

        let has_id = given.id.is_some() || !free.matches(names::ID).is_empty();
        let pos = if pos.is_empty() { free.coordinates(has_id)? } else { Coordinates::Columns(pos) };
        if let Coordinates::Columns(columns) = &pos {
            check_frame(1, columns.len() as u64)?;
        }
        let mut time = None;
        for ranks in names::clocks(options) {
            time = if time.is_none() { role("time", &given.time, ranks)? } else { time };
        }
        let attribute = |attribute| {
            let named = options.column_of(attribute, names)?.map(|column| AttributeColumns::single(attribute, column));
            Ok(named.or_else(|| AttributeColumns::find(attribute, heading, &free.keys, &pos)))
        };
        Ok(Self {
            time,
            stamp: time.map_or(Stamp::Order, |time| names::stamp(&heading.keys[time])),
            id: if options.no_ids { None } else { role("id", &given.id, names::ID)?.or(own_id) },
            run: role("run", &given.run, names::RUN)?,
            species,
            attributes: options.wanted().filter_map(|one| attribute(one).transpose()).collect::<Result<_>>()?,
            pos,
        })
    }

    /// The columns that have a role, each once.
    pub fn needed(&self) -> Vec<usize> {
        let labels = [self.time, self.id, self.run, self.species].into_iter().flatten();
        let mut columns: Vec<usize> = labels.chain(self.pos.columns()).chain(self.attribute_columns()).collect();
        columns.sort_unstable();
        columns.dedup();
        columns
    }

    pub fn attribute_columns(&self) -> Vec<usize> {
        self.attributes.iter().flat_map(AttributeColumns::columns).collect()
    }

    /// The named columns that play no part.
    pub fn unused(&self, names: &[String]) -> Vec<usize> {
        let mut unused: Vec<bool> = names.iter().map(|name| !name.is_empty()).collect();
        for column in self.needed() {
            unused[column] = false;
        }
        (0..names.len()).filter(|&column| unused[column]).collect()
    }

    /// Whether the rows have an id of their own beside that of their track, which may then branch.
    pub fn tracks_spots(&self, keys: &[String]) -> bool {
        self.id.is_some_and(|id| keys[id].starts_with("track")) && keys.iter().any(|key| among("id spotid", key))
    }
}

/// The columns, with the keys of those that `--columns` has not taken.
pub(in crate::read) struct Free<'a> {
    pub names: &'a [String],
    pub keys: Vec<String>,
}

impl Free<'_> {
    /// The columns of the first rank that has any.
    fn matches(&self, ranks: Ranks) -> Vec<usize> {
        let of_rank = |rank: &&str| (0..self.keys.len()).filter(|&at| among(rank, &self.keys[at])).collect::<Vec<_>>();
        ranks.iter().map(of_rank).find(|found| !found.is_empty()).unwrap_or_default()
    }

    /// One name twice is not ambiguous: pandas repeats a column that is also the index.
    pub fn find(&self, role: &str, ranks: Ranks) -> Result<Option<usize>> {
        let found = self.matches(ranks);
        match found.iter().find(|&&other| self.names[other] != self.names[found[0]]) {
            None => Ok(found.first().copied()),
            Some(&other) => Err(Error::new(
                format!("both '{}' and '{}' could be the {role}", self.names[found[0]], self.names[other]),
                format!("Choose with --columns {role}={}", self.names[found[0]]),
            )),
        }
    }

    fn coordinates(&self, has_id: bool) -> Result<Coordinates> {
        let found = Coordinates::find(self.names, &self.keys, has_id);
        let has_vectors = self.keys.iter().any(|key| is_among(names::VECTORS, key));
        match found {
            // A lone x beside whole positions is only part of them.
            Ok(Some(found)) if !has_vectors || found.columns().len() > 1 => return Ok(found),
            Err(error) if !has_vectors => return Err(error),
            _ => {}
        }
        let column = self.find("pos", names::VECTORS)?.ok_or_else(|| {
            Error::new(
                format!("none of the columns {} is named as a coordinate", list(self.names, ", ")),
                "Name them with --columns pos=NAME+NAME, or pos=NAME for a column that holds whole positions",
            )
        })?;
        Ok(Coordinates::Columns(vec![column]))
    }
}
