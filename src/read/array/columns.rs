//! Named arrays as the columns of a table.

use super::archive::warn_of_types;
use super::member::Member;
use crate::read::ReadOptions;
use crate::read::names::{self, is_among};
use crate::read::source::Source;
use crate::read::table::{self, Batches, Columnar, Heading, Value};
use crate::read::warnings::Warnings;
use crate::{Attribute, Result};

/// With what the arrays say of themselves. A single number, or an array that cannot be read, gets no role by its name.
pub(super) fn heading(format: &'static str, members: &[Member], in_folder: bool) -> Heading {
    let mut heading = Heading::new(format, members.iter().map(|member| member.name.clone()).collect(), in_folder);
    let is_long = members.iter().any(|member| member.key() == "x" && member.lengths.len() == 1 && member.count() > 1);
    for (key, member) in heading.keys.iter_mut().zip(members) {
        if member.lengths.is_empty() || is_long && member.count() == 1 {
            key.clear();
        }
    }
    heading.dates = (0..members.len()).filter(|&at| members[at].is_date && !members[at].lengths.is_empty()).collect();
    heading.units = members.iter().map(|member| member.unit).collect();
    heading
}

pub(super) fn open(
    format: &'static str,
    members: Vec<Member>,
    in_folder: bool,
    options: &ReadOptions,
    warnings: &mut Warnings,
) -> Result<Box<dyn Source>> {
    let mut heading = heading(format, &members, in_folder);
    heading.keys.iter_mut().zip(&members).filter(|(key, _)| !key.is_empty()).for_each(|(key, own)| *key = own.key());
    // Where y has the shape [frame, particle], a row is a frame, and a particle's id, type or other single number may
    // be given once for all.
    let grid = members.iter().filter(|member| member.key() == "y" || is_among(names::LATITUDE, &member.key()));
    let grid = grid.filter_map(|y| <[u64; 2]>::try_from(&y.lengths[..]).ok()).next();
    let mut species = options.species.find_or(&heading.names, || names::species(&heading.keys))?;
    if let Some(at) = species.filter(|_| options.species.name().is_none()) {
        let lengths = &members[at].lengths;
        let is_column = members.iter().filter(|other| other.lengths.first() == lengths.first()).count() > 1;
        if !is_column && grid.is_none_or(|[_, particles]| *lengths != [particles]) {
            warn_of_types(&members[at], warnings);
            heading.keys[at].clear();
            species = None;
        }
    }
    // An array that only has the name of charges or molecules may have any shape.
    let coordinate = members.iter().find(|own| names::is_axis(&own.key()) || is_among(names::VECTORS, &own.key()));
    for (key, member) in heading.keys.iter_mut().zip(&members) {
        let is_guess = |own| names::is_attribute(own, key) && options.is_guess(own, member.leaf());
        let fits = |x: &Member| {
            x.lengths.starts_with(&member.lengths) || grid.is_some() && x.lengths.ends_with(&member.lengths)
        };
        if [Attribute::Charge, Attribute::Molecule].into_iter().any(is_guess) && !coordinate.is_some_and(fits) {
            key.clear();
        }
    }
    let is_scalar = |key: &String| options.wanted().any(|one| !one.is_vector() && names::is_attribute(one, key));
    let id = options.columns.id.as_ref().and_then(|id| heading.names.iter().position(|name| name == id));
    let mut named = Vec::from_iter(species.into_iter().chain(id));
    for attribute in options.wanted().filter(|attribute| !attribute.is_vector()) {
        named.extend(options.columns_of(attribute, &heading.names)?.unwrap_or_default());
    }
    let is_own = |(at, key): (usize, &String)| named.contains(&at) || is_scalar(key) || is_among(names::ID, key);
    let may_be_once: Vec<bool> = heading.keys.iter().enumerate().map(is_own).collect();
    let records = Columnar::new(move |at| match grid {
        Some([frames, particles]) if may_be_once[at] && members[at].lengths == [particles] => {
            let once = Value::List(members[at].all_values()?);
            Ok(Box::new((0..frames).map(move |_| Ok(vec![once.clone()]))) as Batches)
        }
        _ => members[at].rows(),
    });
    table::open(records, heading, options, warnings).map(super::unwritten::without)
}
