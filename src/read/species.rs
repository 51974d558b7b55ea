//! Which species there are, and which one each particle is of, in every format.

use std::collections::BTreeSet;

use super::source::{Layout, RawFrame};
use super::text::{is_missing, number, printable};
use super::warnings::Warnings;
use super::{ReadOptions, SpeciesColumn};
use crate::{Error, MAX_SPECIES, Result, Species};

/// The species of particles that the file gives no type.
const UNKNOWN: &str = "unknown";

#[derive(Default)]
pub(super) struct Roster {
    /// Where the types are from; `None` if they are not used.
    column: Option<String>,
    /// Those of the look-ahead, which the description lists.
    first: BTreeSet<String>,
    /// Those of the selected frames so far. Every frame gets all, so that one which lacks a species agrees with the others.
    names: Vec<String>,
    has_gaps: bool,
    remark: String,
}

impl Roster {
    pub fn settle(ahead: &[RawFrame], layout: &Layout, options: &ReadOptions, warnings: &mut Warnings) -> Result<Self> {
        let roster = Self { has_gaps: layout.has_gaps, ..Self::default() };
        let Some(column) = layout.species.as_ref().filter(|_| ahead.iter().any(|raw| raw.types.is_some())) else {
            let Some(name) = options.species.name() else { return Ok(roster) };
            let cause = format!("--species names '{name}', but this {} gives no particle a type", layout.format);
            return Err(Error::new(cause, "Leave the option out, or save the types beside the positions"));
        };
        let (mut all, mut selected) = (BTreeSet::new(), BTreeSet::new());
        for raw in ahead.iter().filter(|raw| raw.types.is_some()) {
            let names = roster.names_in(raw, layout.axes.len());
            all.extend(names.iter().flatten().flatten().cloned());
            match names.filter(|_| all.len() <= MAX_SPECIES) {
                Some(names) if options.frames.contains(raw.index) => selected.extend(names.into_iter().flatten()),
                Some(_) => {}
                None if options.species == SpeciesColumn::Usual => {
                    let cause = too_many(column).cause;
                    let remedy = "to tell some apart, name a column with fewer with --species";
                    warnings.once("pooled", format_args!("{cause}, so one kernel is fitted to all; {remedy}"));
                    return Ok(Self { remark: format!("; the types in {column} are pooled"), ..roster });
                }
                None => return Err(too_many(column)),
            }
        }
        let remark = format!("; species={column} ({})", Species::new(&Vec::from_iter(&all), &[])?.names().join(", "));
        Ok(Self { column: Some(column.clone()), first: all, names: Vec::from_iter(selected), remark, ..roster })
    }

    /// What to add to the description.
    pub fn remark(&self) -> &str {
        &self.remark
    }

    /// Of a frame with `dimension` coordinates, whose particles were all seen.
    pub fn species(&mut self, raw: &RawFrame, dimension: usize, warnings: &mut Warnings) -> Result<Option<Species>> {
        let Some(column) = self.column.clone() else {
            let has_several = raw.types.as_ref().is_some_and(|types| types.spellings().is_none_or(|all| all.len() > 1));
            if has_several {
                let text = "only later frames give the particles types, so one kernel is fitted to all";
                warnings.once("pooled", format_args!("{text}"));
            }
            return Ok(None);
        };
        let count = raw.positions.len() / dimension;
        if raw.types.is_none() && self.names.len() == 1 {
            return Species::new(&self.names, &vec![0; count]).map(Some);
        }
        let mut kinds = Vec::new();
        for name in self.names_in(raw, dimension).ok_or_else(|| too_many(&column))? {
            self.names.extend(name.clone().filter(|name| !self.names.contains(name)));
            kinds.push(self.names.iter().position(|known| Some(known) == name.as_ref()).unwrap_or(0));
        }
        if self.names.len() > MAX_SPECIES {
            return Err(too_many(&column));
        }
        if let Some(name) = self.names.iter().find(|&name| !self.first.contains(name)) {
            warnings.once("late", format_args!("a further species, '{name}', appears in frame {}", raw.index));
        }
        if self.names.len() > 1 && self.names.iter().any(|name| name == UNKNOWN) {
            warnings.once(
                "untyped",
                format_args!("particles without a type in '{column}' count as a species of their own, '{UNKNOWN}'"),
            );
        }
        let kinds = match &raw.types {
            Some(types) => types.places().iter().map(|&place| kinds[usize::from(place)]).collect(),
            None => vec![kinds[0]; count],
        };
        Species::new(&self.names, &kinds).map(Some)
    }

    /// The species that each spelling stands for, if a particle with a position has it; `None` if there are too many.
    fn names_in(&self, raw: &RawFrame, dimension: usize) -> Option<Vec<Option<String>>> {
        let Some(types) = &raw.types else { return Some(vec![(!raw.positions.is_empty()).then(|| UNKNOWN.into())]) };
        let name = |(spelling, place): (&Vec<u8>, u8)| {
            let mut rows = types.places().iter().zip(raw.positions.chunks_exact(dimension));
            rows.any(|(&own, x)| own == place && x.iter().any(|x| !x.is_nan())).then(|| self.name(spelling))
        };
        Some(types.spellings()?.iter().zip(0..).map(name).collect())
    }

    /// One name for all the ways to write it.
    fn name(&self, spelling: &[u8]) -> String {
        let text = printable(spelling);
        let text = text.trim_matches(|c: char| c.is_whitespace() || matches!(c, '\'' | '"'));
        // Na is sodium, and so is NA in the file of a simulator.
        if text.is_empty() || self.has_gaps && text != "Na" && is_missing(text.as_bytes()) {
            return UNKNOWN.to_owned();
        }
        // A label such as 1e3 is not taken for 1000.
        let is_numeral = text.contains(['.', ',']) || !text.contains(char::is_alphabetic);
        match number(text.as_bytes()).filter(|x| is_numeral && x.abs() < 9e15) {
            Some(x) => (x + 0.0).to_string(),
            // NetLogo writes {breed wolves}.
            None => text.strip_prefix("{breed ").and_then(|rest| rest.strip_suffix('}')).unwrap_or(text).to_owned(),
        }
    }
}

fn too_many(column: &str) -> Error {
    Error::new(
        format!("'{column}' holds more than {MAX_SPECIES} types of particle"),
        "Join some into one, name another column with --species, or pool all with --species none",
    )
}
