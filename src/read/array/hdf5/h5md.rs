//! H5MD: a group under `particles` holds the box and elements such as `position`. An element is one dataset if it does
//! not change, and otherwise a group of `value`, `step` and `time`.

use std::array::from_fn;

use rust_hdf5::H5Attribute;

use super::{Hdf5, conventions, numbers};
use crate::frame::Units;
use crate::read::array::labels::Labels;
use crate::read::array::member::Member;
use crate::read::binary::meant;
use crate::read::input::damaged;
use crate::read::limits::check_frame;
use crate::read::options::find_column;
use crate::read::region::Region;
use crate::read::source::{Layout, RawFrame, Source, Stamp, xyz};
use crate::read::text::{exact, list, not_used};
use crate::read::topology::Bonded;
use crate::read::types::Types;
use crate::read::units::Unit;
use crate::read::warnings::Warnings;
use crate::read::{ReadOptions, names};
use crate::{Attribute, Error, Result};

/// The units of length and time in each system, and how that of force starts.
const SYSTEMS: [(Units, [&str; 3]); 3] =
    [(Units::Gromacs, ["nm", "ps", "kJ"]), (Units::Real, ["å", "fs", "kcal"]), (Units::Metal, ["å", "ps", "eV"])];

struct H5md {
    /// The step and the stamp of each frame that is still to come.
    frames: std::vec::IntoIter<(f64, f64)>,
    position: Element<Vec<f64>>,
    image: Option<Element<Vec<f64>>>,
    edges: Option<Element<Vec<f64>>>,
    periodic: [bool; 3],
    id: Option<Element<Vec<f64>>>,
    species: Option<Element<Types>>,
    attributes: Vec<(Attribute, Element<Vec<f64>>)>,
    /// By the ids of the particles, or without those by their rows.
    bonds: Vec<f64>,
    layout: Layout,
}

/// The samples of one element, which need not be taken as often as the positions.
struct Element<T> {
    /// Of the samples that are still to come.
    steps: std::iter::Peekable<std::vec::IntoIter<f64>>,
    read: Box<dyn FnMut() -> Result<T> + Send>,
    last: Option<(f64, T)>,
}

impl<T: Clone> Element<T> {
    /// The sample of this step, or if it `lasts`, the latest.
    fn at(&mut self, step: f64, lasts: bool) -> Result<Option<T>> {
        let is_due = |own: f64, last: &Option<(f64, T)>| match last {
            // Steps may repeat or go back after a restart.
            Some((last, _)) => own <= step && (*last != step || own == step),
            None => own <= step || lasts,
        };
        while let Some(own) = self.steps.next_if(|&own| is_due(own, &self.last)) {
            self.last = Some((own, (self.read)()?));
            if own == step {
                break;
            }
        }
        let is_current = |(own, _): &(f64, T)| lasts || *own == step;
        Ok(if lasts { self.last.clone() } else { self.last.take().filter(is_current) }.map(|(_, sample)| sample))
    }
}

/// The elements of one group of particles.
struct Group<'a> {
    file: &'a Hdf5,
    path: String,
    used: Vec<String>,
}

/// The groups that hold a series of positions. There are none unless it is H5MD.
pub(super) fn groups(paths: &[String]) -> Vec<String> {
    let group = |path: &String| Some(path.strip_suffix("/position/value")?.to_owned());
    paths.iter().filter(|path| path.starts_with("particles/")).filter_map(group).collect()
}

pub(super) fn open(file: &Hdf5, groups: &[String], paths: &[String], options: &ReadOptions) -> Result<Box<dyn Source>> {
    let is_named =
        |group: &&String| options.columns.pos.iter().any(|name| format!("{name}/").starts_with(&format!("{group}/")));
    let named = groups.iter().find(is_named);
    let path = named.or_else(|| groups.iter().find(|group| groups.len() == 1 || *group == "particles/all"));
    let path = path.ok_or_else(|| {
        let cause = format!("any of {} could be the particles", list(groups, ", "));
        Error::new(cause, format!("Choose with --columns pos={}", groups[0]))
    })?;
    let mut group = Group { file, path: format!("{path}/"), used: Vec::new() };
    let &[count, particles, axes @ 1..=3] = &group.member("position/value").lengths[..] else {
        group.member("position/value").elements()?;
        return Err(damaged("the positions do not have the shape [frame, particle, axis], with up to three axes"));
    };
    check_frame(particles, axes)?;
    let (steps, times) = (group.series("position/step", count)?, group.series("position/time", count)?);
    let steps = steps.ok_or_else(|| damaged("the positions have no steps"))?;
    let times = times.filter(|_| !options.prefers_steps());
    let stamp = if times.is_some() { Stamp::Time } else { Stamp::Step };
    let frames = Vec::from_iter(steps.clone().into_iter().zip(times.unwrap_or(steps))).into_iter();

    let inside = |path: &String| Some(path.strip_prefix(&group.path)?.split('/').next()?.to_owned());
    let mut elements: Vec<String> = paths.iter().filter_map(inside).collect();
    elements.dedup();
    let (vectors, scalars) = ([particles, axes], [particles]);
    let species = options.species.find_or(&elements, || elements.iter().position(|name| name == "species"))?;
    let mut attributes = Vec::new();
    for attribute in options.wanted() {
        let usual = || elements.iter().position(|name| names::is_attribute(attribute, &names::key(name)));
        let given = options.columns.of(attribute).map(|names| find_column(&elements, &names[0])).transpose()?;
        if let Some(at) = given.or_else(usual) {
            let shape = if attribute.is_vector() { &vectors[..] } else { &scalars };
            attributes.extend(group.numbers(&elements[at], &[shape])?.map(|element| (attribute, element)));
        }
    }
    let boundary = file.attribute(&format!("{path}/box"), "boundary", H5Attribute::read_strings_lossy);
    let is_bond_list =
        |path: &&String| path.starts_with("connectivity/") && path.contains("bond") && !path.ends_with("/value");
    let bond_lists =
        paths.iter().filter(is_bond_list).filter(|_| options.wants(Attribute::Molecule) && groups.len() == 1);
    let mut bonds = Vec::new();
    for member in bond_lists.map(|path| file.member(path)).filter(|own| matches!(own.lengths[..], [_, 2])) {
        check_frame(member.lengths[0], 2)?;
        bonds.extend(member.elements()?.take(member.count())?);
        group.used.push(member.name);
    }
    let mut h5md = H5md {
        frames,
        position: group.numbers("position", &[&vectors])?.ok_or_else(|| damaged("there are no positions"))?,
        image: group.numbers("image", &[&vectors])?,
        edges: group.numbers("box/edges", &[&[axes], &[axes, axes]])?,
        periodic: from_fn(|axis| {
            axis < axes as usize && boundary.as_ref().and_then(|all| all.get(axis)).is_none_or(|own| own == "periodic")
        }),
        id: group.numbers("id", &[&scalars])?,
        species: species.map(|at| group.types(&elements[at], particles)).transpose()?.flatten(),
        attributes,
        bonds,
        layout: Layout::default(),
    };
    let is_used = |path: &&String| group.used.iter().any(|used| format!("{path}/").starts_with(&format!("{used}/")));
    let unused = paths.iter().filter(|path| !is_used(path) && !path.ends_with("/step") && !path.ends_with("/time"));
    let unused = not_used(unused.map(|path| path.strip_suffix("/value").unwrap_or(path)));
    let others = [(h5md.image.is_some(), ", unwrapped with image"), (h5md.id.is_some(), ", id=id")];
    let others = String::from_iter(others.map(|(is_there, text)| if is_there { text } else { "" }));
    h5md.layout = Layout {
        format: "H5MD",
        summary: format!("pos={path}{others}{unused}"),
        axes: xyz(axes as usize),
        wanted: if named.is_some() { Vec::new() } else { options.columns.pos.clone() },
        has_roles: true,
        species: species.map(|at| elements[at].clone()),
        stamp,
        system: group.system(),
        rows_are_ids: h5md.id.is_none(),
        is_stepped: Some(false),
        ..Layout::default()
    };
    Ok(Box::new(h5md))
}

impl Group<'_> {
    fn member(&self, name: &str) -> Member {
        self.file.member(&format!("{}{name}", self.path))
    }

    fn has(&self, name: &str) -> bool {
        self.file.with(|file| file.dataset(&format!("{}{name}", self.path)).map(drop)).is_ok()
    }

    /// The steps or times of so many samples. A single number is the interval between them.
    fn series(&self, name: &str, count: u64) -> Result<Option<Vec<f64>>> {
        if !self.has(name) {
            return Ok(None);
        }
        let (member, path) = (self.member(name), format!("{}{name}", self.path));
        self.file.check_size(&path, count)?;
        check_frame(count, 1)?;
        let mut series = Vec::from_iter(member.elements()?.take(member.count().min(count))?.into_iter().map(meant));
        if let (&[interval], true) = (&series[..], member.lengths.is_empty()) {
            let offset = self.file.attribute(&path, "offset", numbers).and_then(|all| all.first().copied());
            series = (0..count).map(|sample| offset.map_or(0.0, meant) + sample as f64 * interval).collect();
        }
        match series.iter().all(|x| x.is_finite()) {
            true => Ok(Some(series)),
            false => Err(damaged(format_args!("{path} holds something that is no number"))),
        }
    }

    /// The element of this name, if there is one. `reader` is given its values, and how many make a sample.
    fn element<T, R: FnMut() -> Result<T> + Send + 'static>(
        &mut self,
        name: &str,
        shapes: &[&[u64]],
        reader: impl FnOnce(Member, u64) -> Result<R>,
    ) -> Result<Option<Element<T>>> {
        let changes = !self.has(name);
        let values = if changes { format!("{name}/value") } else { name.to_owned() };
        if !self.has(&values) {
            return Ok(None);
        }
        let member = conventions::members(self.file, &format!("{}{values}", self.path), &[]).into_iter().next();
        let mut member = member.unwrap_or_else(|| self.member(&values));
        if let Some(fill) = conventions::fill(self.file, &format!("{}{values}", self.path)).filter(|_| name == "id") {
            member = member.map(move |id| if id == fill { f64::NAN } else { id });
        }
        let Some(shape) = member.lengths.get(usize::from(changes)..).filter(|shape| shapes.contains(shape)) else {
            member.elements()?;
            let cause =
                format!("'{}' has the shape {:?}, which does not fit the positions", member.name, member.lengths);
            return Err(Error::new(cause, "Save it as H5MD prescribes, or under another name"));
        };
        let steps = match changes {
            true => self.series(&format!("{name}/step"), member.lengths[0])?,
            false => Some(vec![f64::NEG_INFINITY]),
        };
        let steps = steps.ok_or_else(|| damaged(format_args!("{} has no steps", member.name)))?.into_iter().peekable();
        self.used.push(format!("{}{name}", self.path));
        let count = shape.iter().product();
        Ok(Some(Element { steps, read: Box::new(reader(member, count)?), last: None }))
    }

    fn numbers(&mut self, name: &str, shapes: &[&[u64]]) -> Result<Option<Element<Vec<f64>>>> {
        self.element(name, shapes, |member, count| member.ids().map(|mut elements| move || elements.take(count)))
    }

    fn types(&mut self, name: &str, particles: u64) -> Result<Option<Element<Types>>> {
        self.element(name, &[&[particles]], |member, count| {
            let mut labels = Labels::new(member.values()?, 1);
            Ok(move || labels.types(0, count))
        })
    }

    fn system(&self) -> Option<Units> {
        let unit = |name| self.file.text(&format!("{}{name}", self.path), "unit");
        let (length, time, force) = (Unit::new(&unit("position/value")?)?, unit("position/time"), unit("force/value"));
        let fits = |[l, t, f]: [&str; 3]| {
            length.name() == l
                && time.as_ref().is_none_or(|own| own == t)
                && force.as_ref().is_none_or(|own| own.starts_with(f))
        };
        SYSTEMS.into_iter().find(|(_, units)| fits(*units)).map(|(system, _)| system)
    }
}

impl Source for H5md {
    fn next(&mut self, _: &mut Warnings) -> Result<Option<RawFrame>> {
        let Some((step, stamp)) = self.frames.next() else { return Ok(None) };
        self.frame(step, stamp).map(Some).map_err(|error| error.at(format_args!("step {step}")))
    }

    fn layout(&self) -> Layout {
        self.layout.clone()
    }
}

impl H5md {
    fn frame(&mut self, step: f64, stamp: f64) -> Result<RawFrame> {
        fn sample<T: Clone>(element: &mut Option<Element<T>>, step: f64, lasts: bool) -> Result<Option<T>> {
            element.as_mut().map_or(Ok(None), |element| element.at(step, lasts))
        }
        let width = self.layout.axes.len();
        let mut raw = RawFrame { stamp, types: sample(&mut self.species, step, true)?, ..RawFrame::default() };
        raw.positions = (self.position.read)()?;
        if let Some(numbers) = sample(&mut self.edges, step, true)? {
            let entry = |edge: usize, axis: usize| match numbers.len() == width {
                _ if edge.max(axis) >= width => 0.0,
                true => {
                    if edge == axis {
                        meant(numbers[edge])
                    } else {
                        0.0
                    }
                }
                false => meant(numbers[edge * width + axis]),
            };
            raw.region = Region::of_edges(from_fn(|edge| from_fn(|axis| entry(edge, axis))), self.periodic);
        }
        if let Some(region) = &raw.region {
            let images = sample(&mut self.image, step, false)?.unwrap_or_default();
            for (row, x) in raw.positions.chunks_exact_mut(width).enumerate() {
                let image = |axis| images.get(row * width + axis).filter(|_| self.periodic[axis]).copied();
                let own = from_fn(|axis| x.get(axis).copied().unwrap_or(0.0));
                x.copy_from_slice(&region.position(own, false, from_fn(|axis| image(axis).unwrap_or(0.0)))[..width]);
            }
        }
        for (attribute, element) in &mut self.attributes {
            if let Some(values) = element.at(step, !attribute.is_vector())? {
                *raw.attributes.entry(*attribute) = values;
            }
        }
        let count = raw.positions.len() / width;
        let ids = sample(&mut self.id, step, true)?;
        if !self.bonds.is_empty() && raw.attributes.get(Attribute::Molecule).is_none() {
            let ids: Vec<u64> = (0..count)
                .map(|row| ids.as_ref().map_or(Some(row as u64), |ids| exact(ids[row])).unwrap_or(u64::MAX))
                .collect();
            let bonds = self.bonds.as_chunks::<2>().0.iter().filter_map(|&[a, b]| Some([exact(a)?, exact(b)?]));
            let mut bonded = Bonded::new(count);
            bonded.join_ids(&ids, bonds);
            *raw.attributes.entry(Attribute::Molecule) = bonded.molecules();
        }
        if let Some(ids) = ids {
            // A row whose id is the fill value only keeps a place.
            raw.select(&Vec::from_iter((0..count).filter(|&row| exact(ids[row]).is_some())), width);
            raw.ids = Some(ids.into_iter().filter_map(exact).collect());
        }
        Ok(raw)
    }
}
