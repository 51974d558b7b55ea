//! Which column is what. Only names decide, and names that allow two readings are refused.

use std::collections::BTreeMap;

use super::header::Header;
use super::names::{self, Ranks, among};
use crate::read::ReadOptions;
use crate::read::options::find_column;
use crate::read::source::Stamp;
use crate::read::text::list;
use crate::{Error, MAX_DIMENSION, Result};

pub(super) struct Roles {
    pub names: Vec<String>,
    pub time: usize,
    pub stamp: Stamp,
    pub id: Option<usize>,
    pub run: Option<usize>,
    pub species: Option<usize>,
    pub pos: Vec<usize>,
}

impl Roles {
    pub fn assign(header: &Header, options: &ReadOptions) -> Result<Self> {
        let (names, given) = (&header.names, &options.columns);
        if header.line.is_none() && (given.time.is_none() || given.pos.is_empty()) {
            return Err(Error::new(
                format!("no header names the {} columns", names.len()),
                "Add one, or give their roles by number, such as --columns time=1,id=2,pos=3+4",
            ));
        }
        let find = |name: &String| find_column(names, name);
        let taken: Vec<usize> = given.named().map(find).collect::<Result<_>>()?;
        let mut free = Free { names, keys: names.iter().map(|name| names::key(name)).collect() };
        for (at, &column) in taken.iter().enumerate() {
            if taken[..at].contains(&column) {
                return Err(Error::new(
                    format!("--columns names '{}' twice", names[column]),
                    "Give each column one role",
                ));
            }
            free.keys[column].clear();
        }
        let role = |role, given: &Option<String>, ranks| {
            given.as_ref().map_or_else(|| free.find(role, ranks), |name| find(name).map(Some))
        };

        let pos =
            if given.pos.is_empty() { free.coordinates()? } else { taken[taken.len() - given.pos.len()..].to_vec() };
        if pos.len() > MAX_DIMENSION {
            let cause = format!("there are {} coordinates, and the limit is {MAX_DIMENSION}", pos.len());
            return Err(Error::new(cause, "Reduce the dimension first, to principal components for example"));
        }
        let (first, second) =
            if options.prefers_steps() { (names::STEP, names::TIME) } else { (names::TIME, names::STEP) };
        let time = match role("time", &given.time, first)? {
            Some(time) => time,
            None => free.find("time", second)?.ok_or_else(|| {
                Error::new(
                    format!("none of the columns {} is named as a time or a step", list(names, ", ")),
                    "Name it with --columns time=NAME",
                )
            })?,
        };
        let counts_steps = names::STEP.iter().any(|rank| among(rank, &names::key(&names[time])));
        Ok(Self {
            names: names.clone(),
            time,
            stamp: if counts_steps { Stamp::Step } else { Stamp::NamedTime },
            id: if options.no_ids { None } else { role("id", &given.id, names::ID)? },
            run: role("run", &given.run, names::RUN)?,
            species: free.matches(names::SPECIES).first().copied(),
            pos,
        })
    }

    /// The named columns that play no part.
    pub fn unused(&self) -> impl Iterator<Item = usize> {
        let mut used = vec![false; self.names.len()];
        for &column in [Some(self.time), self.id, self.run].iter().flatten().chain(&self.pos) {
            used[column] = true;
        }
        (0..used.len()).filter(move |&column| !used[column] && !self.names[column].is_empty())
    }

    /// The roles as `--columns` would give them.
    pub fn summary(&self) -> String {
        let name = |column: usize| &self.names[column];
        let id = self.id.map_or("no ids".to_owned(), |id| format!("id={}", name(id)));
        let run = self.run.map_or(String::new(), |run| format!(", run={}", name(run)));
        let pos = list(self.pos.iter().copied().map(name), "+");
        let unused = list(self.unused().map(name), ", ");
        let unused = if unused.is_empty() { unused } else { format!("; not used: {unused}") };
        format!("time={}, {id}{run}, pos={pos}{unused}", name(self.time))
    }
}

/// The columns, with the keys of those that `--columns` has not taken.
struct Free<'a> {
    names: &'a [String],
    keys: Vec<String>,
}

impl Free<'_> {
    /// The columns of the first rank that has any.
    fn matches(&self, ranks: Ranks) -> Vec<usize> {
        let of_rank = |rank: &&str| (0..self.keys.len()).filter(|&at| among(rank, &self.keys[at])).collect::<Vec<_>>();
        ranks.iter().map(of_rank).find(|found| !found.is_empty()).unwrap_or_default()
    }

    /// One name twice is not ambiguous: pandas repeats a column that is also the index.
    fn find(&self, role: &str, ranks: Ranks) -> Result<Option<usize>> {
        let found = self.matches(ranks);
        match found.iter().find(|&&other| self.names[other] != self.names[found[0]]) {
            None => Ok(found.first().copied()),
            Some(&other) => Err(Error::new(
                format!("both '{}' and '{}' could be the {role}", self.names[found[0]], self.names[other]),
                format!("Choose with --columns {role}={}", self.names[found[0]]),
            )),
        }
    }

    fn coordinates(&self) -> Result<Vec<usize>> {
        let mut families: BTreeMap<String, Vec<(u32, usize)>> = BTreeMap::new();
        for (column, key) in self.keys.iter().enumerate() {
            if let Some((family, place)) = names::coordinate(key) {
                families.entry(family).or_default().push((place, column));
            }
        }
        families.values_mut().for_each(|members| members.sort_unstable());
        let text = |members: &[(u32, usize)]| list(members.iter().map(|&(_, column)| &self.names[column]), "+");
        let (cause, remedy) = match families.values().collect::<Vec<_>>()[..] {
            [] => (
                format!("none of the columns {} is named as a coordinate", list(self.names, ", ")),
                "Give each coordinate a column of its own, and name them with --columns pos=NAME+NAME".to_owned(),
            ),
            [only] if only.windows(2).any(|pair| pair[0].0 == pair[1].0) => (
                format!("the coordinates {} name one axis twice", text(only)),
                format!(
                    "Choose by number, such as --columns pos={}",
                    list(only.chunk_by(|a, b| a.0 == b.0).map(|same| (same[0].1 + 1).to_string()), "+")
                ),
            ),
            [only] if families.contains_key("*") && only.len() == 3 && self.keys.iter().any(|key| key == "w") => (
                "the column w could be a fourth coordinate or a weight".to_owned(),
                format!("Choose with --columns pos={0} or --columns pos={0}+w", text(only)),
            ),
            [only] if only[0].0 > 0 && families.keys().all(|family| family.ends_with('*')) => (
                format!("there is no x to go with {}", text(only)),
                format!("Name all the coordinates, such as --columns pos={}", text(only)),
            ),
            [only] => return Ok(only.iter().map(|&(_, column)| column).collect()),
            _ if families.contains_key("x#") && families.contains_key("y#") && !families.contains_key("*") => (
                format!(
                    "the columns {} look like a wide table, with a whole frame in each row",
                    list(self.names, ", ")
                ),
                "Reshape it to a row for each particle and time (time,id,x,y). If a row is one particle, name its \
                 coordinates with --columns pos=NAME+NAME"
                    .to_owned(),
            ),
            [first, second, ..] => (
                format!("both {} and {} could be the coordinates", text(first), text(second)),
                format!("Choose with --columns pos={}", text(first)),
            ),
        };
        Err(Error::new(cause, remedy))
    }
}
