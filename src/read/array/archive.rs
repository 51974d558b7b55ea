//! Files of named arrays: positions with their times, ids, types and attributes, or the columns of a table.

use super::member::{Content, Member};
use super::{Array, Labels, Repeated, columns, indices, unwritten};
use crate::read::names::{self, Ranks, among, is_among};
use crate::read::options::{axes_of, find_column, indexed};
use crate::read::source::{Source, Stamp};
use crate::read::table::{self, Free};
use crate::read::text::{list, not_used};
use crate::read::warnings::Warnings;
use crate::read::{ReadOptions, SpeciesColumn, body};
use crate::{Attribute, Error, Result};

/// `timestep` is the time between frames, if the file gives it.
pub(super) fn open(
    format: &'static str,
    mut members: Vec<Member>,
    timestep: Option<f64>,
    in_folder: bool,
    options: &ReadOptions,
    warnings: &mut Warnings,
) -> Result<Box<dyn Source>> {
    if options.density.is_none() {
        members = members.into_iter().map(indices::arrange).collect();
    }
    check_unread(&members, options)?;
    warn_of_unread(&members, warnings);
    warn_of_settings(&members, options, warnings);
    let names: Vec<String> = members.iter().map(|member| member.name.clone()).collect();
    // Where animals have body parts, --columns may name those in place of an array.
    let is_array = |name: &String| names.iter().any(|own| own.eq_ignore_ascii_case(name));
    let names_parts = members.iter().any(indices::has_parts) && !options.columns.pos.iter().any(is_array);
    let (parts, options) =
        if names_parts { (&options.columns.pos[..], &body::whole(options)) } else { (&[][..], options) };
    let Some(at) = positions(&members, &names, in_folder, options)? else {
        return columns::open(format, members, in_folder, options, warnings);
    };
    let body = indices::join_parts(&mut members, at)?;
    let mut array = frames(format, &members, at, in_folder, options, warnings)?;
    array.layout.timestep = timestep;
    let source = unwritten::without(Box::new(array));
    match body {
        Some(body) => body.centres(source, parts),
        None => Ok(source),
    }
}

/// Beside positions, an array that cannot be read does no harm. Without them, it may be where they are.
fn check_unread(members: &[Member], options: &ReadOptions) -> Result<()> {
    let is_named = |own: &Member| [names::VECTORS, names::ARRAYS].iter().any(|ranks| is_among(ranks, &own.key()));
    let may_hold = |own: &Member| own.holds_numbers() && (own.lengths.len() > 1 || names::is_axis(&own.key()));
    let (has_named, has_any) = (members.iter().any(|own| may_hold(own) && is_named(own)), members.iter().any(may_hold));
    for member in members {
        let is_given =
            options.columns.named().map(String::as_str).chain(options.species.name()).any(|name| name == member.name);
        let is_missed = options.columns.pos.is_empty() && (!has_any || !has_named && is_named(member));
        if matches!(member.content, Content::Unread(_)) && (is_given || is_missed) {
            member.elements()?;
        }
    }
    Ok(())
}

/// The description lists them all, but one whose name gives it a role would change the result.
pub(super) fn warn_of_unread(members: &[Member], warnings: &mut Warnings) {
    for member in members.iter().filter(|member| names::is_known(member.leaf())) {
        if let Content::Unread(Error { cause, remedy, .. }) = &member.content {
            warnings.once("unread", format_args!("'{}' is not used: {cause}. {remedy}", member.name));
        }
    }
}

/// Going by its name.
fn may_be_species(member: &Member, options: &ReadOptions) -> bool {
    match &options.species {
        SpeciesColumn::Usual => !member.lengths.is_empty() && is_among(names::SPECIES, &member.key()),
        SpeciesColumn::Named(name) => name.eq_ignore_ascii_case(&member.name),
        SpeciesColumn::None => false,
    }
}

pub(super) fn warn_of_types(member: &Member, warnings: &mut Warnings) {
    warnings.once("pooled", format_args!("{}, so one kernel is fitted to all", misfit(member).cause));
}

fn misfit(Member { name, lengths, .. }: &Member) -> Error {
    Error::new(
        format!("'{name}' has the shape {lengths:?}, which does not give each particle a type"),
        "Save types of the shape [particle] or [frame, particle]",
    )
}

/// The frames of the array `at`, with the other arrays that go with it.
fn frames(
    format: &'static str,
    members: &[Member],
    at: usize,
    in_folder: bool,
    options: &ReadOptions,
    warnings: &mut Warnings,
) -> Result<Array> {
    let names: Vec<String> = members.iter().map(|member| member.name.clone()).collect();
    let Member { name, lengths, .. } = &members[at];
    let array = Array::new(format, (lengths, in_folder), || members[at].elements(), options, warnings);
    let mut array = array.map_err(|error| if error.place.is_some() { error } else { error.at(name) })?;
    array.layout.is_bare &= members[at].indices.is_empty();
    let shape @ [runs, frames, particles, axes] = array.shape;
    let mut used = vec![at];
    let mut summary = format!("pos={name} ({})", array.layout.summary);
    let fits_times = |lengths: &[u64]| {
        lengths == [frames] || lengths == [runs, frames] || lengths == [frames, 1] || lengths.is_empty() && frames == 1
    };
    // A single number beside many frames is a setting, such as how many steps there were.
    let is_series = |member: &Member| !member.lengths.is_empty() || frames == 1 && member.holds_numbers();
    let is_clock = |member: &Member| is_series(member) && names::is_clock(&member.key());
    let has_other = members.iter().any(|member| is_clock(member) && names::temperature(member.leaf()).is_none());
    let mut time = None;
    for ranks in names::clocks(options) {
        let eligible =
            |member: &Member| is_series(member) && !(has_other && names::temperature(member.leaf()).is_some());
        time = if time.is_none() { find(members, "time", &options.columns.time, ranks, eligible)? } else { time };
    }
    let dated = || members.iter().position(|member| member.is_date && member.lengths == [frames]);
    if let Some(at) = time.or_else(dated) {
        let Member { name: times, lengths: counts, .. } = &members[at];
        if !fits_times(counts) {
            return Err(Error::new(
                format!(
                    "'{times}' has the shape {counts:?}, but '{name}' has {frames} frames, its shape being {lengths:?}"
                ),
                "Save a time for each frame, and positions of the shape [frame, particle, axis]; numpy.swapaxes reorders them",
            ));
        }
        let (stamps, is_date) = table::times(&members[at].all_values()?, warnings).map_err(|error| error.at(times))?;
        let is_date = is_date || members[at].is_date;
        array.times = Some(stamps);
        array.layout.stamp = if is_date { Stamp::Time } else { names::stamp(&members[at].key()) };
        summary += &format!(", time={times}");
        used.push(at);
    }
    let fits_ids = |member: &Member| member.lengths == lengths[..lengths.len() - 1] && particles > 1;
    if let Some(at) =
        find(members, "id", &options.columns.id, names::ID, fits_ids)?.filter(|&at| fits_ids(&members[at]))
    {
        array.ids = Some(members[at].ids()?);
        array.layout.rows_are_ids = false;
        summary += &format!(", id={}", names[at]);
        used.push(at);
    }
    let period = |at: usize| Labels::period(&members[at].lengths, shape);
    let candidates = || (0..members.len()).filter(|&at| may_be_species(&members[at], options));
    let usual = || candidates().find(|&at| period(at).is_some()).or_else(|| candidates().next());
    match options.species.find_or(&names, usual)?.map(|at| (at, period(at))) {
        Some((at, Some(period))) => {
            let values = members[at].values()?;
            (array.labels, array.layout.species) = (Some(Labels::new(values, period)), Some(names[at].clone()));
            used.push(at);
        }
        Some((at, None)) if options.species.name().is_some() => return Err(misfit(&members[at])),
        Some((at, None)) => warn_of_types(&members[at], warnings),
        None => {}
    }
    for attribute in options.wanted() {
        let given = options.columns_of(attribute, &names)?.map(|given| given[0]);
        let may_be = |member: &Member| attribute == Attribute::Molecule || !matches!(member.content, Content::Texts(_));
        let is_usual = |other: usize| names::is_attribute(attribute, &members[other].key()) && may_be(&members[other]);
        let is_named = |other: usize| given.map_or_else(|| is_usual(other), |own| own == other);
        let named = || (0..members.len()).filter(|&other| other != at && is_named(other));
        // A single number may be given once for many frames, as a type may.
        let period =
            |at: usize| if attribute.is_vector() { (members[at].lengths == *lengths).then_some(1) } else { period(at) };
        if let Some((at, period)) = named().find_map(|at| Some((at, period(at)?))) {
            let mut elements =
                if attribute == Attribute::Molecule { members[at].ids() } else { members[at].elements() }?;
            array.layout.columns.push((attribute, members[at].leaf().to_owned()));
            if period > 1 {
                elements = Box::new(Repeated { elements, period, frames: 0, current: Vec::new() });
            }
            array.attributes.push((attribute, elements));
            used.push(at);
        } else if let Some(other) = named().next().map(|at| &names[at])
            && (attribute.is_vector() || !options.is_guess(attribute, other))
        {
            warnings.once(attribute.name(), format_args!("'{other}' has another shape than '{name}', and is not used"));
        }
    }
    summary += &not_used((0..names.len()).filter(|at| !used.contains(at)).map(|at| &names[at]));
    let layout = &mut array.layout;
    (layout.summary, layout.axes, layout.has_roles) = (summary, axes_of(name, axes as usize), true);
    if indexed(&options.columns.pos).is_some() {
        layout.wanted.clone_from(&options.columns.pos);
    }
    Ok(array)
}

/// These are not applied: dt may be the integrator's step, and a box may have walls.
fn warn_of_settings(members: &[Member], options: &ReadOptions, warnings: &mut Warnings) {
    let is_timed = options.dt.or(options.timestep).is_some() || options.timeless;
    for member in members {
        let option = match member.key() {
            key if among("dt timestep", &key) && member.lengths.is_empty() && !is_timed => "--dt",
            key if among("box boxsize boxlength", &key) && options.sides.is_none() => "--box",
            _ => continue,
        };
        warnings.once(
            option,
            format_args!("the array '{}' is not used; if it applies, give it with {option}", member.name),
        );
    }
}

/// The array that holds whole frames; `None` if the arrays are the columns of a table.
fn positions(members: &[Member], names: &[String], in_folder: bool, options: &ReadOptions) -> Result<Option<usize>> {
    let given = &options.columns.pos;
    if options.density.is_some() {
        let largest =
            (0..members.len()).filter(|&at| members[at].holds_numbers()).max_by_key(|&at| members[at].count());
        return given.first().map_or(Ok(largest), |name| find_column(names, name).map(Some));
    }
    let may_be = |member: &Member| member.holds_numbers() || is_among(names::VECTORS, &member.key());
    let others = || (0..members.len()).filter(|&at| may_be(&members[at]) && !may_be_species(&members[at], options));
    let mut candidates: Vec<usize> = others().filter(|&at| members[at].lengths.len() > 2).collect();
    if let Some(name) = indexed(given).or(given.first().filter(|_| given.len() == 1).map(String::as_str)) {
        return Ok(Some(find_column(names, name)?)
            .filter(|at| candidates.contains(at) || in_folder && members[*at].lengths.len() == 2));
    }
    if members.iter().any(indices::has_parts) {
        candidates.retain(|&at| indices::has_parts(&members[at]));
    }
    let is_axis = |y: &Member| {
        is_among(names::LATITUDE, &y.key())
            || y.key() == "y" && members.iter().any(|x| x.key() == "x" && x.lengths == y.lengths)
    };
    if candidates.is_empty() && (in_folder || members.iter().filter(|member| member.holds_numbers()).count() == 1) {
        candidates.extend(others().filter(|&at| members[at].lengths.len() == 2));
    }
    if !given.is_empty() || candidates.is_empty() {
        return Ok(None);
    }
    let is_candidate = |member: &Member| candidates.iter().any(|&at| std::ptr::eq(member, &members[at]));
    let named = |ranks| find(members, "pos", &None, ranks, is_candidate);
    match (named(names::VECTORS)?, members.iter().any(is_axis)) {
        (Some(at), _) => return Ok(Some(at)),
        // Beside y, x is one axis only.
        (None, true) => return Ok(None),
        (None, false) if let Some(at) = named(names::ARRAYS)? => return Ok(Some(at)),
        (None, false) => {}
    }
    match candidates[..] {
        [only] => Ok(Some(only)),
        _ => Err(Error::new(
            format!("any of {} could be the positions", list(candidates.iter().map(|&at| &names[at]), ", ")),
            format!("Choose with --columns pos={}", names[candidates[0]]),
        )),
    }
}

/// The array that the user has given for a role, or else the eligible one whose name suggests it.
fn find(
    members: &[Member],
    role: &str,
    given: &Option<String>,
    ranks: Ranks,
    eligible: impl Fn(&Member) -> bool,
) -> Result<Option<usize>> {
    let names = &members.iter().map(|member| member.name.clone()).collect::<Vec<_>>();
    let keys = members.iter().map(|member| if eligible(member) { member.key() } else { String::new() }).collect();
    given.as_ref().map_or_else(|| Free { names, keys }.find(role, ranks), |name| find_column(names, name).map(Some))
}
