//! Files of named arrays: positions with their times, ids, types and attributes, or the columns of a table.

use super::{Array, Elements, Labels, Repeated};
use crate::read::limits::check_frame;
use crate::read::names::{self, Ranks, among};
use crate::read::options::{axes_of, find_column, indexed};
use crate::read::source::Source;
use crate::read::table::{self, Batches, Columnar, Free, Heading, Value};
use crate::read::text::list;
use crate::read::warnings::Warnings;
use crate::read::{ReadOptions, SpeciesColumn};
use crate::{Attribute, Error, Result};

/// About this many elements are read at a time.
pub(super) const BATCH: u64 = 1 << 18;

pub(super) trait Archive: Send + 'static {
    fn elements(&mut self, member: usize) -> Result<Box<dyn Elements>>;

    /// The elements of a member that is text, in C order.
    fn texts(&mut self, member: usize) -> Result<Batches>;

    /// The time between frames, if the file gives it.
    fn timestep(&self) -> Option<f64> {
        None
    }
}

/// An array of numbers, or of texts that may be the species.
pub(super) struct Member {
    pub name: String,
    pub lengths: Vec<u64>,
    pub is_text: bool,
}

impl Member {
    /// The key of its name, without the groups that it is in.
    fn key(&self) -> String {
        names::key(self.name.rsplit('/').next().unwrap_or_default())
    }

    /// Going by its name.
    pub fn may_be_species(&self, options: &ReadOptions) -> bool {
        match &options.species {
            SpeciesColumn::Usual => !self.lengths.is_empty() && names::is_among(names::SPECIES, &self.key()),
            SpeciesColumn::Named(name) => name.eq_ignore_ascii_case(&self.name),
            SpeciesColumn::None => false,
        }
    }

    /// Its elements in C order, as member `at` of the archive.
    fn values(&self, archive: &mut impl Archive, at: usize) -> Result<Batches> {
        let count = self.lengths.iter().copied().fold(1, u64::saturating_mul);
        if self.is_text { archive.texts(at) } else { rows(archive.elements(at)?, &[count]) }
    }
}

pub(super) fn open(
    format: &'static str,
    archive: impl Archive,
    members: Vec<Member>,
    in_folder: bool,
    options: &ReadOptions,
    warnings: &mut Warnings,
) -> Result<Box<dyn Source>> {
    warn_of_settings(&members, options, warnings);
    let names: Vec<String> = members.iter().map(|member| member.name.clone()).collect();
    match positions(&members, &names, in_folder, options)? {
        Some(at) => frames(format, archive, &members, at, in_folder, options, warnings),
        None => columns(archive, members, Heading::new(format, names, in_folder), options, warnings),
    }
}

/// The arrays as the columns of a table.
fn columns(
    mut archive: impl Archive,
    members: Vec<Member>,
    mut heading: Heading,
    options: &ReadOptions,
    warnings: &mut Warnings,
) -> Result<Box<dyn Source>> {
    heading.keys =
        members.iter().map(|member| if member.lengths.is_empty() { String::new() } else { member.key() }).collect();
    // Where y has the shape [frame, particle], a row is a frame, and a particle's type or other single
    // number may be given once for all.
    let grid =
        members.iter().find(|member| member.key() == "y").and_then(|y| <[u64; 2]>::try_from(&y.lengths[..]).ok());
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
    let is_scalar = |key: &String| options.wanted().any(|one| !one.is_vector() && names::is_attribute(one, key));
    let named = [species, options.column_of(Attribute::Weight, &heading.names)?];
    let may_be_once: Vec<bool> =
        heading.keys.iter().enumerate().map(|(at, key)| named.contains(&Some(at)) || is_scalar(key)).collect();
    let records = Columnar::new(move |at| {
        let member = &members[at];
        let column = match grid {
            Some([frames, particles]) if may_be_once[at] && member.lengths == [particles] => {
                let once = Value::List(member.values(&mut archive, at)?.collect::<Result<Vec<_>>>()?.concat());
                Ok(Box::new((0..frames).map(move |_| Ok(vec![once.clone()]))) as Batches)
            }
            _ if member.is_text
                && let [_, width @ (1..)] = member.lengths[..] =>
            {
                let texts = archive.texts(at)?.collect::<Result<Vec<_>>>()?.concat();
                let lists = texts.chunks(width as usize).map(|row| Value::List(row.to_vec())).collect();
                Ok(Box::new([Ok(lists)].into_iter()) as Batches)
            }
            _ if member.is_text => archive.texts(at),
            _ => rows(archive.elements(at)?, &member.lengths),
        };
        column.map_err(|error| error.at(&member.name))
    });
    table::open(records, heading, options, warnings)
}

fn warn_of_types(member: &Member, warnings: &mut Warnings) {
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
    mut archive: impl Archive,
    members: &[Member],
    at: usize,
    in_folder: bool,
    options: &ReadOptions,
    warnings: &mut Warnings,
) -> Result<Box<dyn Source>> {
    let names: Vec<String> = members.iter().map(|member| member.name.clone()).collect();
    let Member { name, lengths, .. } = &members[at];
    let array = Array::new(format, (lengths, in_folder), || archive.elements(at), options, warnings);
    let mut array = array.map_err(|error| error.at(name))?;
    let shape @ [runs, frames, particles, axes] = array.shape;
    let mut used = vec![at];
    let mut summary = format!("pos={name} ({})", array.layout.summary);
    let fits_times = |lengths: &[u64]| {
        lengths == [frames] || lengths == [runs, frames] || lengths == [frames, 1] || lengths.is_empty() && frames == 1
    };
    let mut time = None;
    for ranks in names::clocks(options) {
        // A single number beside many frames is a setting, such as how many steps there were.
        let eligible = |member: &Member| !member.lengths.is_empty() || frames == 1;
        time = if time.is_none() { find(members, "time", &options.columns.time, ranks, eligible)? } else { time };
    }
    if let Some(at) = time {
        let Member { name: times, lengths: counts, .. } = &members[at];
        if !fits_times(counts) {
            return Err(Error::new(
                format!(
                    "'{times}' has the shape {counts:?}, but '{name}' has {frames} frames, its shape being {lengths:?}"
                ),
                "Save a time for each frame, and positions of the shape [frame, particle, axis]; numpy.swapaxes reorders them",
            ));
        }
        let count = counts.iter().fold(1_u64, |count, &length| count.saturating_mul(length));
        array.times = Some(
            check_frame(count, 1).and_then(|()| archive.elements(at)?.take(count)).map_err(|error| error.at(times))?,
        );
        array.layout.stamp = names::stamp(&members[at].key());
        summary += &format!(", time={times}");
        used.push(at);
    }
    let fits_ids = |member: &Member| member.lengths == lengths[..lengths.len() - 1] && particles > 1;
    if let Some(at) =
        find(members, "id", &options.columns.id, names::ID, fits_ids)?.filter(|&at| fits_ids(&members[at]))
    {
        array.ids = Some(archive.elements(at).map_err(|error| error.at(&names[at]))?);
        array.layout.rows_are_ids = false;
        summary += &format!(", id={}", names[at]);
        used.push(at);
    }
    let period = |at: usize| Labels::period(&members[at].lengths, shape);
    let candidates = || (0..members.len()).filter(|&at| members[at].may_be_species(options));
    let usual = || candidates().find(|&at| period(at).is_some()).or_else(|| candidates().next());
    match options.species.find_or(&names, usual)?.map(|at| (at, period(at))) {
        Some((at, Some(period))) => {
            let values = members[at].values(&mut archive, at).map_err(|error| error.at(&names[at]))?;
            (array.labels, array.layout.species) = (Some(Labels::new(values, period)), Some(names[at].clone()));
            used.push(at);
        }
        Some((at, None)) if options.species.name().is_some() => return Err(misfit(&members[at])),
        Some((at, None)) => warn_of_types(&members[at], warnings),
        None => {}
    }
    for attribute in options.wanted() {
        let given = options.column_of(attribute, &names)?;
        let is_usual = |other: usize| names::is_attribute(attribute, &members[other].key());
        let is_named = |other: usize| given.map_or_else(|| is_usual(other), |own| own == other);
        let named = || (0..members.len()).filter(|&other| other != at && is_named(other));
        // A single number may be given once for many frames, as a type may.
        let period =
            |at: usize| if attribute.is_vector() { (members[at].lengths == *lengths).then_some(1) } else { period(at) };
        if let Some((at, period)) = named().find_map(|at| Some((at, period(at)?))) {
            let mut elements = archive.elements(at).map_err(|error| error.at(&names[at]))?;
            if period > 1 {
                elements = Box::new(Repeated { elements, period, frames: 0, current: Vec::new() });
            }
            array.attributes.push((attribute, elements));
            used.push(at);
        } else if let Some(other) = named().next().map(|at| &names[at]) {
            warnings.once(attribute.name(), format_args!("'{other}' has another shape than '{name}', and is not used"));
        }
    }
    if (0..names.len()).any(|at| !used.contains(&at)) {
        summary += &format!(
            "; not used: {}",
            list((0..names.len()).filter(|at| !used.contains(at)).map(|at| &names[at]), ", ")
        );
    }
    let layout = &mut array.layout;
    (layout.summary, layout.axes, layout.has_roles) = (summary, axes_of(name, axes as usize), true);
    layout.timestep = archive.timestep();
    if indexed(&options.columns.pos).is_some() {
        layout.wanted.clone_from(&options.columns.pos);
    }
    Ok(Box::new(array))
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
            (0..members.len()).max_by_key(|&at| members[at].lengths.iter().copied().fold(1, u64::saturating_mul));
        return given.first().map_or(Ok(largest), |name| find_column(names, name).map(Some));
    }
    let others = || (0..members.len()).filter(|&at| !members[at].may_be_species(options));
    let mut candidates: Vec<usize> = others().filter(|&at| members[at].lengths.len() > 2).collect();
    if let Some(name) = indexed(given).or(given.first().filter(|_| given.len() == 1).map(String::as_str)) {
        return Ok(Some(find_column(names, name)?)
            .filter(|at| candidates.contains(at) || in_folder && members[*at].lengths.len() == 2));
    }
    let is_axis =
        |member: &Member| member.key() == "y" && members.iter().any(|x| x.key() == "x" && x.lengths == member.lengths);
    if candidates.is_empty() && (in_folder || members.len() == 1) {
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

/// An array as a column, which holds numbers if it has one index and lists if it has two.
pub(super) fn rows(mut elements: Box<dyn Elements>, lengths: &[u64]) -> Result<Batches> {
    let (count, width) = match *lengths {
        [count] => (count, 1),
        [count, width @ (1..)] => (count, width),
        _ => {
            let cause = format!("an array of the shape {lengths:?} cannot be a column");
            return Err(Error::new(
                cause,
                "Join the axes with numpy.stack([x, y], -1), or choose others with --columns",
            ));
        }
    };
    check_frame(width, 1)?;
    let step = BATCH.div_ceil(width);
    Ok(Box::new((0..count).step_by(step as usize).map(move |start| {
        let numbers = elements.take(step.min(count - start) * width)?;
        Ok(numbers.chunks_exact(width as usize).map(row).collect())
    })))
}

pub(super) fn row(numbers: &[f64]) -> Value {
    match numbers {
        [only] => Value::Number(*only),
        _ => Value::List(numbers.iter().copied().map(Value::Number).collect()),
    }
}
