//! Which column is what. Names decide, with a look at the first rows, and names that allow two readings are refused.

use super::Heading;
use super::attributes::AttributeColumns;
use super::clues::{self, Sample};
use super::coordinates::Coordinates;
use crate::read::ReadOptions;
use crate::read::limits::check_frame;
use crate::read::names::{self, Ranks, among, is_among};
use crate::read::options::{find_column, indexed};
use crate::read::source::Stamp;
use crate::read::text::list;
use crate::read::warnings::Warnings;
use crate::{Attribute, Error, Result};

/// Of the columns without a role, so many are looked at, and so many of those watched for whether they part the rows.
const SAMPLED: usize = 32;
const WATCHED: usize = 6;

pub(in crate::read) struct Roles {
    pub time: Option<usize>,
    /// The day, where the time is that of a clock.
    pub date: Option<usize>,
    pub stamp: Stamp,
    pub id: Option<usize>,
    pub run: Option<usize>,
    pub species: Option<usize>,
    /// A column of truth values, and the one that marks a particle as not seen.
    pub flag: Option<(usize, bool)>,
    /// Columns that may turn out to tell recordings apart. They have no role until then.
    pub groups: Vec<usize>,
    pub pos: Coordinates,
    pub(super) attributes: Vec<AttributeColumns>,
}

impl Roles {
    /// `known` are the coordinates, if the format has found them.
    pub(super) fn assign(
        heading: &Heading,
        known: Option<Coordinates>,
        options: &ReadOptions,
        sample: Sample,
        warnings: &mut Warnings,
    ) -> Result<Self> {
        let (names, given) = (&heading.names, &options.columns);
        let find = |name: &str| find_column(names, name);
        let is_one_run =
            given.run.as_ref().is_some_and(|name| name.eq_ignore_ascii_case("none") && find(name).is_err());
        let run = given.run.clone().filter(|_| !is_one_run);
        let pos: Vec<usize> = match indexed(&given.pos).filter(|_| find(&given.pos[0]).is_err()) {
            Some(name) => vec![find(name)?],
            None => given.pos.iter().map(|name| find(name)).collect::<Result<_>>()?,
        };
        let others = [&given.time, &given.id, &run].into_iter().flatten();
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
        // One column may be both the weight and the mass.
        for attribute in options.wanted() {
            options.columns_of(attribute, names)?.into_iter().flatten().for_each(|column| free.keys[column].clear());
        }
        let is_item = heading.items.values().any(|items| options.species.find_item(items).is_some());
        let species = if is_item { None } else { options.species.find_or(names, || names::species(&free.keys))? };
        // A column of species that is named like an id, such as `animal`, is the id only if there is no other.
        let own_id = species.filter(|&column| is_among(names::ID, &free.keys[column]));
        own_id.into_iter().for_each(|column| free.keys[column].clear());
        if given.time.is_none() {
            free.clear_temperatures(options, sample, warnings);
        }
        let role = |role, given: &Option<String>, ranks| {
            given.as_ref().map_or_else(|| free.find(role, ranks), |name| find(name).map(Some))
        };

        let has_id = given.id.is_some() || !free.matches(names::ID).is_empty();
        let pos = match known {
            Some(known) => known,
            None if pos.is_empty() => free.coordinates(has_id)?,
            None => Coordinates::Columns(pos),
        };
        if let Coordinates::Columns(columns) = &pos {
            check_frame(1, columns.len() as u64)?;
        }
        let mut time = None;
        for ranks in names::clocks(options) {
            time = if time.is_none() { role("time", &given.time, ranks)? } else { time };
        }
        let time = time.or_else(|| clues::dated(heading, &free.keys, has_id, sample));
        let stamp = |time| if heading.dates.contains(&time) { Stamp::Time } else { names::stamp(&heading.keys[time]) };
        let mut attributes = Vec::new();
        for attribute in options.wanted() {
            let named =
                options.columns_of(attribute, names)?.map(|columns| AttributeColumns::named(attribute, columns));
            attributes.extend(named.or_else(|| AttributeColumns::find(attribute, heading, &free.keys, &pos)));
        }
        for found in
            attributes.iter_mut().filter(|found| [Attribute::Charge, Attribute::Molecule].contains(&found.attribute))
        {
            found.is_guess = options.is_guess(found.attribute, &names[found.columns()[0]]);
        }
        let mut roles = Self {
            time,
            date: time.and_then(|time| clues::days(heading, time, sample)),
            stamp: time.map_or(Stamp::Order, stamp),
            id: if options.no_ids { None } else { role("id", &given.id, names::ID)?.or(own_id) },
            run: if is_one_run { None } else { role("run", &run, names::RUN)? },
            species,
            flag: clues::flag(&free.keys, sample),
            groups: Vec::new(),
            attributes,
            pos,
        };
        if given.run.is_none() {
            roles.groups = roles.possible_groups(heading, sample);
        }
        Ok(roles)
    }

    /// Those that are named like places come first. Without tracks, the name is all there is to go by.
    fn possible_groups(&self, heading: &Heading, sample: Sample) -> Vec<usize> {
        let (names, has_tracks) = (&heading.names, self.id.is_some() && !heading.in_folder);
        let unused = self.unused(names).into_iter().filter(|&column| !heading.keys[column].is_empty());
        let (places, others): (Vec<usize>, Vec<usize>) = unused.partition(|&column| names::is_place(&names[column]));
        let others = others.into_iter().filter(|&column| has_tracks && !names::is_known(&names[column]));
        let candidates = places.into_iter().chain(others).take(SAMPLED);
        candidates.filter(|&column| clues::are_labels(&sample(column))).take(WATCHED).collect()
    }

    /// The columns that have a role, each once.
    pub fn needed(&self) -> Vec<usize> {
        let labels = [self.time, self.date, self.id, self.run, self.species, self.flag.map(|(column, _)| column)];
        let labels = labels.into_iter().flatten();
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

    /// Takes a column `T` out of the running for the time, if another can order the frames and `T` does not keep pace.
    pub fn clear_temperatures(&mut self, options: &ReadOptions, sample: Sample, warnings: &mut Warnings) {
        for column in 0..self.keys.len() {
            let name = self.names[column].rsplit_once('/').map_or(&self.names[column][..], |(_, last)| last);
            let Some(is_sure) = names::temperature(name).filter(|_| self.keys[column] == "t") else { continue };
            let key = std::mem::take(&mut self.keys[column]);
            let other = names::clocks(options).into_iter().find_map(|ranks| self.matches(ranks).first().copied());
            match other {
                _ if is_sure => {}
                Some(step) if !clues::keeps_pace(&sample(column), &sample(step)) => {
                    let is_timed = options.dt.or(options.timestep).is_some() || options.timeless;
                    if !is_timed && names::stamp(&self.keys[step]) == Stamp::Step {
                        let text = "is taken for a temperature; if it is the time, give --columns time";
                        warnings.once("temperature", format_args!("'{0}' {text}={0}", self.names[column]));
                    }
                }
                Some(other) if names::stamp(&self.keys[other]) == Stamp::NamedTime => {}
                _ => self.keys[column] = key,
            }
        }
    }

    fn coordinates(&self, has_id: bool) -> Result<Coordinates> {
        let found = Coordinates::find(self.names, &self.keys, has_id);
        let has_degrees = [names::LONGITUDE, names::LATITUDE].iter().all(|ranks| !self.matches(ranks).is_empty());
        // Beside degrees, a lone z is the altitude.
        let found =
            found.or_else(|error| if has_degrees && !self.keys.contains(&"x".into()) { Ok(None) } else { Err(error) });
        let has_vectors = self.keys.iter().any(|key| is_among(names::VECTORS, key));
        match found {
            // A lone x beside whole positions is only part of them.
            Ok(Some(found)) if !has_vectors || found.columns().len() > 1 => return Ok(found),
            Err(error) if !has_vectors => return Err(error),
            _ => {}
        }
        if !has_vectors
            && let (Some(east), Some(north)) =
                (self.matches(names::LONGITUDE).first(), self.matches(names::LATITUDE).first())
        {
            return Ok(Coordinates::Columns(vec![*east, *north]));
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
