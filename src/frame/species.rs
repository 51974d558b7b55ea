//! The kind of each particle.

use std::sync::Arc;

use serde::{Deserialize, Serialize};

use crate::{Error, Result};

/// The most species that a fit tells apart. Derived from memory, which grows with the cube of their number: with more,
/// a sketch of a window would take over 4 GB to save.
pub const MAX_SPECIES: usize = 10;

/// The species of the particles of one frame.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
pub struct Species {
    pub(crate) names: Arc<[String]>,
    pub(crate) kinds: Vec<u8>,
}

impl Species {
    /// `kinds` holds a place in `names` for each particle. Only the names matter, not their order.
    pub fn new(names: &[impl AsRef<str>], kinds: &[usize]) -> Result<Self> {
        let sorted = sorted_names(names.iter().map(AsRef::as_ref))?;
        let place = |name: &str| sorted.iter().position(|other| other == name).unwrap_or(0) as u8;
        let places: Vec<u8> = names.iter().map(|name| place(name.as_ref())).collect();
        let unnamed = || Error::new("a particle's species has no name", "Give a name for each species");
        let kinds = kinds.iter().map(|&kind| places.get(kind).copied()).collect::<Option<_>>().ok_or_else(unnamed)?;
        Ok(Self { names: sorted.into(), kinds })
    }

    /// The names, sorted.
    pub fn names(&self) -> &[String] {
        &self.names
    }

    /// The place in [`names`](Self::names) of each particle's species.
    pub fn kinds(&self) -> &[u8] {
        &self.kinds
    }

    pub(crate) fn of(&self, particle: usize) -> &str {
        &self.names[usize::from(self.kinds[particle])]
    }

    /// The names that some particle has, with how many have each.
    pub(crate) fn counts(&self) -> Vec<(&String, usize)> {
        let count = |kind: usize| self.kinds.iter().filter(|&&own| usize::from(own) == kind).count();
        self.names.iter().enumerate().map(|(kind, name)| (name, count(kind))).filter(|(_, count)| *count > 0).collect()
    }

    pub(crate) fn select(&self, rows: &[usize]) -> Self {
        Self { names: Arc::clone(&self.names), kinds: rows.iter().map(|&row| self.kinds[row]).collect() }
    }
}

/// Each name once: by number where they are numbers, so that types 2 and 10 come in that order.
pub(crate) fn sorted_names<'a>(names: impl Iterator<Item = &'a str>) -> Result<Vec<String>> {
    let mut sorted: Vec<&str> = names.collect();
    sorted.sort_unstable_by_key(|&name| (name.parse::<u64>().ok(), name));
    sorted.dedup();
    if sorted.len() > MAX_SPECIES {
        return Err(Error::new(
            format!("there are more than {MAX_SPECIES} species"),
            "Join some into one, or pool all with --species none",
        ));
    }
    Ok(sorted.into_iter().map(String::from).collect())
}
