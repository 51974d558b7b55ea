//! Which columns hold positions, going by their names.

use std::collections::BTreeMap;

use crate::read::names;
use crate::read::text::list;
use crate::{Error, Result};

pub(in crate::read) enum Coordinates {
    /// One for each axis, or a single one that holds lists.
    Columns(Vec<usize>),
    /// The number and the columns of each particle of a wide table.
    Wide(Vec<(u64, Vec<usize>)>),
}

impl Coordinates {
    /// `None` if no name is that of an axis. With an id for each row, numbered columns cannot be particles.
    pub fn find(names: &[String], keys: &[String], has_id: bool) -> Result<Option<Self>> {
        let mut families: BTreeMap<String, Vec<(u32, usize)>> = BTreeMap::new();
        for (column, key) in keys.iter().enumerate() {
            if let Some((family, place)) = names::coordinate(key) {
                families.entry(family).or_default().push((place, column));
            }
        }
        if let Some(particles) = wide(keys).filter(|_| !has_id && !families.contains_key("*")) {
            return Ok(Some(Self::Wide(particles)));
        }
        families.values_mut().for_each(|members| members.sort_unstable());
        let text = |members: &[(u32, usize)]| list(members.iter().map(|&(_, column)| &names[column]), "+");
        let (cause, remedy) = match families.values().collect::<Vec<_>>()[..] {
            [] => return Ok(None),
            [only] if only.windows(2).any(|pair| pair[0].0 == pair[1].0) => (
                format!("the coordinates {} name one axis twice", text(only)),
                format!(
                    "Choose by number, such as --columns pos={}",
                    list(only.chunk_by(|a, b| a.0 == b.0).map(|same| (same[0].1 + 1).to_string()), "+")
                ),
            ),
            [only] if families.contains_key("*") && only.len() == 3 && keys.iter().any(|key| key == "w") => (
                "the column w could be a fourth coordinate or a weight".to_owned(),
                format!("Choose with --columns pos={0} or --columns pos={0}+w", text(only)),
            ),
            [only] if only[0].0 > 0 && families.keys().all(|family| family.ends_with('*')) => (
                format!("there is no x to go with {}", text(only)),
                format!("Name all the coordinates, such as --columns pos={}", text(only)),
            ),
            [only] => return Ok(Some(Self::Columns(only.iter().map(|&(_, column)| column).collect()))),
            _ if families.contains_key("x#") && families.contains_key("y#") && !families.contains_key("*") => (
                format!("the columns {} are neither one particle nor a whole frame of a wide table", list(names, ", ")),
                "In a wide table, give every particle the same axes and leave out the column of ids. If a row is one \
                 particle, name its coordinates with --columns pos=NAME+NAME"
                    .to_owned(),
            ),
            [first, second, ..] => (
                format!("both {} and {} could be the coordinates", text(first), text(second)),
                format!("Choose with --columns pos={}", text(first)),
            ),
        };
        Err(Error::new(cause, remedy))
    }

    pub fn columns(&self) -> Vec<usize> {
        match self {
            Self::Columns(columns) => columns.clone(),
            Self::Wide(particles) => particles.iter().flat_map(|(_, columns)| columns).copied().collect(),
        }
    }
}

/// The particles of names such as `x0,y0,x1,y1` or `fish1_x,fish1_y,…`, if all have x and y, or x, y and z.
fn wide(keys: &[String]) -> Option<Vec<(u64, Vec<usize>)>> {
    let mut particles: BTreeMap<u64, Vec<(u32, usize)>> = BTreeMap::new();
    for (column, key) in keys.iter().enumerate() {
        if let Some((particle, axis)) = names::numbered_axis(key) {
            particles.entry(particle).or_default().push((axis, column));
        }
    }
    particles.values_mut().for_each(|axes| axes.sort_unstable());
    let dimension = particles.values().next()?.len();
    let is_whole = |axes: &Vec<(u32, usize)>| axes.iter().map(|&(axis, _)| axis as usize).eq(0..dimension);
    (particles.len() > 1 && dimension > 1 && particles.values().all(is_whole)).then(|| {
        particles
            .into_iter()
            .map(|(particle, axes)| (particle, axes.into_iter().map(|(_, column)| column).collect()))
            .collect()
    })
}
