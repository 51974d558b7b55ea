//! Which species there are, and which one each particle is of, in every format.

use std::collections::{BTreeMap, BTreeSet};

use super::source::{Layout, RawFrame};
use super::text::{is_missing, number, printable};
use super::types::Types;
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
    /// Those of the selected frames so far. Every frame gets all, so that one which lacks a species agrees with the
    /// others.
    names: Vec<String>,
    /// The place in `names` of each spelling that has been met.
    kinds: BTreeMap<Vec<u8>, usize>,
    has_gaps: bool,
    remark: String,
}

impl Roster {
    pub fn settle(ahead: &[RawFrame], layout: &Layout, options: &ReadOptions, warnings: &mut Warnings) -> Result<Self> {
        let Some(column) = layout.species.as_ref().filter(|_| ahead.iter().any(|raw| raw.types.is_some())) else {
            let Some(name) = options.species.name() else { return Ok(Self::default()) };
            let cause = format!("--species names '{name}', but this {} gives no particle a type", layout.format);
            return Err(Error::new(cause, "Leave the option out, or save the types beside the positions"));
        };
        let roster = Self { column: Some(column.clone()), has_gaps: layout.has_gaps, ..Self::default() };
        let (mut all, mut selected) = (BTreeSet::new(), BTreeSet::new());
        for (raw, types) in ahead.iter().filter_map(|raw| Some((raw, raw.types.as_ref()?))) {
            let names = roster.names_in(types, &raw.positions, layout.axes.len());
            all.extend(names.iter().flatten().cloned());
            match names.filter(|_| all.len() <= MAX_SPECIES) {
                Some(names) if options.frames.contains(raw.index) => selected.extend(names),
                Some(_) => {}
                None if options.species == SpeciesColumn::Usual => {
                    let cause = roster.too_many().cause;
                    let remedy = "to tell some apart, name a column with fewer with --species";
                    warnings.once("pooled", format_args!("{cause}, so one kernel is fitted to all; {remedy}"));
                    return Ok(Self { remark: format!("; the types in {column} are pooled"), ..Self::default() });
                }
                None => return Err(roster.too_many()),
            }
        }
        let remark = format!("; species={column} ({})", Species::new(&Vec::from_iter(&all), &[])?.names().join(", "));
        Ok(Self { first: all, names: Vec::from_iter(selected), remark, ..roster })
    }

    /// What to add to the description.
    pub fn remark(&self) -> &str {
        &self.remark
    }

    /// Of a frame with `dimension` coordinates, whose particles were all seen.
    pub fn species(&mut self, raw: &RawFrame, dimension: usize, warnings: &mut Warnings) -> Result<Option<Species>> {
        if self.column.is_none() {
            let has_several = raw.types.as_ref().is_some_and(|types| types.spellings().is_none_or(|all| all.len() > 1));
            if has_several {
                let text = "only later frames give the particles types, so one kernel is fitted to all";
                warnings.once("pooled", format_args!("{text}"));
            }
            return Ok(None);
        }
        let Some(types) = &raw.types else {
            let kind = if self.names.len() == 1 || raw.positions.is_empty() {
                0
            } else {
                self.admit(UNKNOWN.into(), raw, warnings)?
            };
            return Species::new(&self.names, &vec![kind; raw.positions.len() / dimension]).map(Some);
        };
        let mut kinds = Vec::new();
        for (spelling, place) in types.spellings().ok_or_else(|| self.too_many())?.iter().zip(0..) {
            if !self.kinds.contains_key(spelling) && types.places().contains(&place) {
                let kind = self.admit(self.name(spelling), raw, warnings)?;
                self.kinds.insert(spelling.clone(), kind);
            }
            kinds.push(self.kinds.get(spelling).copied().unwrap_or(0));
        }
        let kinds: Vec<usize> = types.places().iter().map(|&place| kinds[usize::from(place)]).collect();
        Species::new(&self.names, &kinds).map(Some)
    }

    /// The place of a name in `names`, to which it is added if need be.
    fn admit(&mut self, name: String, raw: &RawFrame, warnings: &mut Warnings) -> Result<usize> {
        if !self.first.contains(&name) {
            warnings.once("late", format_args!("a further species, '{name}', appears in frame {}", raw.index));
        }
        let gist = |name: &str| name.trim_end_matches('.').to_lowercase();
        if let Some(other) = self.names.iter().find(|&other| *other != name && gist(other) == gist(&name)) {
            warnings.once(
                "alike",
                format_args!("'{name}' and '{other}' count as two species; if they are one, spell it one way"),
            );
        }
        let kind = self.names.iter().position(|known| *known == name).unwrap_or_else(|| {
            self.names.push(name);
            self.names.len() - 1
        });
        if self.names.len() > 1 && self.names.iter().any(|name| name == UNKNOWN) {
            warnings
                .once("untyped", format_args!("particles without a type count as a species of their own, '{UNKNOWN}'"));
        }
        if self.names.len() > MAX_SPECIES { Err(self.too_many()) } else { Ok(kind) }
    }

    /// The species of the particles that have a position; `None` if there are too many.
    fn names_in(&self, types: &Types, positions: &[f64], dimension: usize) -> Option<Vec<String>> {
        let is_seen = |place: u8| {
            let mut rows = types.places().iter().zip(positions.chunks_exact(dimension));
            rows.any(|(&own, x)| own == place && x.iter().any(|x| x.is_finite()))
        };
        let spellings = types.spellings()?.iter().zip(0..).filter(|&(_, place)| is_seen(place));
        Some(spellings.map(|(spelling, _)| self.name(spelling)).collect())
    }

    fn too_many(&self) -> Error {
        Error::new(
            format!("'{}' holds more than {MAX_SPECIES} types of particle", self.column.as_deref().unwrap_or_default()),
            "Join some into one, name another column with --species, or pool all with --species none",
        )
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
        match is_numeral.then(|| number(text.as_bytes())).flatten().filter(|x| x.abs() < 9e15) {
            Some(x) => (x + 0.0).to_string(),
            // NetLogo writes {breed wolves}.
            None => text.strip_prefix("{breed ").and_then(|rest| rest.strip_suffix('}')).unwrap_or(text).to_owned(),
        }
    }
}
