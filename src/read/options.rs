//! What the user can say about an input.

use std::collections::BTreeMap;
use std::path::PathBuf;
use std::str::FromStr;

use super::names;
use crate::{Attribute, Cell, Error, Result};

/// How to read an input. The default takes everything from the file.
#[derive(Default, Clone, Debug)]
pub struct ReadOptions {
    /// The time between the file's closest frames. Overrides the file and `timestep`.
    pub dt: Option<f64>,
    /// The time per count of the file's step number; in an array, of the frame number.
    pub timestep: Option<f64>,
    /// Which frames of each run to use.
    pub frames: Selection,
    /// The roles of columns, where their names do not tell.
    pub columns: Columns,
    /// Where the species of the particles are from.
    pub species: SpeciesColumn,
    /// A GRO, PDB or PSF file, a LAMMPS data file or a GROMACS `.top`, which gives the atoms their molecules, species,
    /// charges and masses.
    pub topology: Option<PathBuf>,
    /// Replace each molecule by one particle at its centre of mass.
    pub centres: bool,
    /// Read these too, beside weights, charges and molecules. Each is used only if every particle has it.
    pub attributes: Vec<Attribute>,
    /// The same as [`Attribute::Velocity`] among the `attributes`.
    pub velocities: bool,
    /// Ignore identities.
    pub no_ids: bool,
    /// Periodic sides, in place of the file's box. One side stands for all axes; an infinite one is open.
    pub sides: Option<Vec<f64>>,
    /// The array [time, x, …] is a density on a grid with these spacings. One stands for all axes.
    pub density: Option<Vec<f64>>,
    /// Times do not matter: nothing is said about them, and different frames may share one.
    pub timeless: bool,
    /// Yield each frame as soon as it is complete, after the first three. A table must then be in order of time.
    pub live: bool,
}

impl ReadOptions {
    pub(crate) fn check(&self) -> Result<()> {
        for (option, value) in [("--dt", self.dt), ("--timestep", self.timestep)] {
            if let Some(value) = value.filter(|value| !value.is_finite() || *value <= 0.0) {
                return Err(Error::new(format!("{option} is {value}"), "Give a finite time greater than zero"));
            }
        }
        self.sides.clone().map(Cell::new).transpose().map(drop)
    }

    /// Whether it asks for other frames than a file gives by itself.
    pub(crate) fn changes_frames(&self) -> bool {
        self.dt.or(self.timestep).is_some()
            || self.frames != Selection::default()
            || self.columns != Columns::default()
            || self.species != SpeciesColumn::Usual
            || self.sides.is_some()
            || self.density.is_some()
            || self.no_ids
            || self.topology.is_some()
            || self.centres
    }

    /// What a format is to read. Atoms need their ids and types to be put into molecules, whatever becomes of those.
    pub(super) fn for_format(&self) -> Self {
        let species = Some(self.species.clone()).filter(|own| !self.centres || *own != SpeciesColumn::None);
        let no_ids = self.no_ids && !self.centres && self.topology.is_none();
        Self { species: species.unwrap_or_default(), no_ids, ..self.clone() }
    }

    pub(super) fn wants(&self, attribute: Attribute) -> bool {
        let given = self.columns.attributes.get(&attribute);
        let is_usual = match attribute {
            Attribute::Velocity => self.velocities,
            Attribute::Force => false,
            Attribute::Mass => self.centres || given.is_some(),
            Attribute::Weight | Attribute::Charge | Attribute::Molecule => true,
        };
        (is_usual || self.attributes.contains(&attribute)) && !given.is_some_and(Vec::is_empty)
    }

    /// The attributes to read, each once.
    pub(super) fn wanted(&self) -> impl Iterator<Item = Attribute> {
        Attribute::ALL.iter().copied().filter(|&attribute| self.wants(attribute))
    }

    /// Whether nothing but a name that may mean something else says that a column holds an attribute.
    pub(super) fn is_guess(&self, attribute: Attribute, name: &str) -> bool {
        let is_asked_for = self.attributes.contains(&attribute) || self.centres && attribute != Attribute::Charge;
        !is_asked_for && self.columns.of(attribute).is_none() && names::key(name) != attribute.name()
    }

    /// The places of an attribute among columns of these names, if `--columns` has named any for it.
    pub(super) fn columns_of(&self, attribute: Attribute, names: &[String]) -> Result<Option<Vec<usize>>> {
        self.columns.of(attribute).map(|own| own.iter().map(|name| find_column(names, name)).collect()).transpose()
    }

    /// Whether a file that holds both times and step numbers is read by its steps.
    pub(super) fn prefers_steps(&self) -> bool {
        self.timestep.is_some() && self.dt.is_none()
    }
}

/// Frames `A:B:STEP` of each run, counted from 0 and without `B`. Any part may be left out.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Selection {
    start: u64,
    end: u64,
    step: u64,
}

impl Selection {
    /// Every `step`th frame from `start` on, and before `end`. Any may be left out.
    pub fn new(start: Option<u64>, end: Option<u64>, step: Option<u64>) -> Result<Self> {
        let all = Self::default();
        let own =
            Self { start: start.unwrap_or(all.start), end: end.unwrap_or(all.end), step: step.unwrap_or(all.step) };
        if own.start >= own.end || own.step == 0 {
            let parts = [start, end, step].map(|part| part.map(|part| part.to_string()).unwrap_or_default());
            return Err(no_range(&parts.join(":")));
        }
        Ok(own)
    }

    /// For [`Sketcher::slice`](crate::Sketcher::slice): the frames to push, and which of those are this selection.
    pub fn as_slice(&self) -> (Self, std::ops::Range<u64>) {
        let (start, end) = (self.start % self.step, self.end.saturating_add(self.step.saturating_mul(2)));
        let last = if self.end == u64::MAX { u64::MAX } else { (self.end - start).div_ceil(self.step) };
        (Self { start, end, step: self.step }, self.start / self.step..last)
    }

    pub(crate) fn without_end(self) -> Self {
        Self { end: u64::MAX, ..self }
    }

    pub(super) fn skips_frames(&self) -> bool {
        self.step > 1
    }

    pub(super) fn contains(&self, frame: u64) -> bool {
        (self.start..self.end).contains(&frame) && (frame - self.start).is_multiple_of(self.step)
    }
}

impl Default for Selection {
    fn default() -> Self {
        Self { start: 0, end: u64::MAX, step: 1 }
    }
}

impl FromStr for Selection {
    type Err = Error;

    fn from_str(text: &str) -> Result<Self> {
        let part = |part: &str| (!part.is_empty()).then(|| part.parse()).transpose().ok();
        match text.split(':').map(str::trim).map(part).collect::<Option<Vec<_>>>().as_deref() {
            Some(&[start, end]) => Self::new(start, end, None).ok(),
            Some(&[start, end, step]) => Self::new(start, end, step).ok(),
            _ => None,
        }
        .ok_or_else(|| no_range(text))
    }
}

fn no_range(text: &str) -> Error {
    Error::new(
        format!("'{text}' is not a range of frames"),
        "Write A:B:STEP, counted from 0, with A below B and STEP at least 1, such as 100: or 0:500:10",
    )
}

/// Column roles, `time=NAME,id=NAME,run=NAME,pos=NAME+NAME`, by name or by number from 1. Any may be left out, and
/// `run=none` says that a table is one run.
///
/// Each [`Attribute`] is a role too: `weight`, `molecule`, `charge`, `mass`, `velocity` and `force`. With `none`, it is
/// not read. In an .npy array or the file of a simulator only these and `pos` apply. That chooses among the axes.
#[derive(Default, Clone, Debug, PartialEq, Eq)]
pub struct Columns {
    pub(super) time: Option<String>,
    pub(super) id: Option<String>,
    pub(super) run: Option<String>,
    /// An attribute without names is not read.
    attributes: BTreeMap<Attribute, Vec<String>>,
    pub(super) pos: Vec<String>,
}

impl Columns {
    /// Gives one of the roles to columns, whose names may hold any character.
    pub fn with(mut self, role: &str, names: Vec<String>) -> Result<Self> {
        let given = format!("{role}={}", names.join("+"));
        let accepted = match (role.trim().to_lowercase().as_str(), &names[..]) {
            _ if names.is_empty() || names.iter().any(String::is_empty) => false,
            ("time", [name]) => self.time.replace(name.clone()).is_none(),
            ("id", [name]) => self.id.replace(name.clone()).is_none(),
            ("run", [name]) => self.run.replace(name.clone()).is_none(),
            ("pos", _) => std::mem::replace(&mut self.pos, names).is_empty(),
            (role, _) if let Some(&attribute) = Attribute::ALL.iter().find(|own| own.row().role == role) => {
                let is_none = matches!(&names[..], [name] if name.eq_ignore_ascii_case("none"));
                (attribute.is_vector() || names.len() == 1)
                    && self.attributes.insert(attribute, if is_none { Vec::new() } else { names }).is_none()
            }
            _ => false,
        };
        if accepted { Ok(self) } else { Err(no_role(&given)) }
    }

    /// The columns that were named for an attribute.
    pub(super) fn of(&self, attribute: Attribute) -> Option<&[String]> {
        self.attributes.get(&attribute).map(Vec::as_slice).filter(|names| !names.is_empty())
    }

    /// Every column that was named, but for those of attributes.
    pub(super) fn named(&self) -> impl Iterator<Item = &String> {
        [&self.time, &self.id, &self.run].into_iter().flatten().chain(&self.pos)
    }
}

impl FromStr for Columns {
    type Err = Error;

    fn from_str(text: &str) -> Result<Self> {
        text.split(',').try_fold(Self::default(), |columns, part| {
            let (role, names) = part.split_once('=').ok_or_else(|| no_role(part))?;
            columns.with(role, names.split('+').map(|name| name.trim().to_owned()).collect())
        })
    }
}

fn no_role(text: &str) -> Error {
    Error::new(
        format!("'{text}' does not give a column a new role"),
        "Write time=NAME,id=NAME,run=NAME,pos=NAME+NAME, or likewise weight, molecule, charge, mass, velocity or force, \
         each at most once, with names or numbers from 1",
    )
}

/// Where the species are from: `COLUMN` or `none`.
#[derive(Default, Clone, Debug, PartialEq, Eq)]
pub enum SpeciesColumn {
    /// The file's own types, if it has any. More than [`MAX_SPECIES`](crate::MAX_SPECIES) are pooled, with a warning.
    #[default]
    Usual,
    /// This column or array, by name or by number from 1.
    Named(String),
    /// Nowhere: all particles are alike.
    None,
}

impl SpeciesColumn {
    pub(super) fn name(&self) -> Option<&str> {
        if let Self::Named(name) = self { Some(name) } else { None }
    }

    /// Its place among the named items of a list. A number stands for a column, not for an item.
    pub(super) fn find_item(&self, items: &[String]) -> Option<usize> {
        let usual = || names::species(&items.iter().map(|item| names::key(item)).collect::<Vec<_>>());
        self.find_or(items, usual).ok()?.filter(|_| self.name().is_none_or(|name| name.parse::<usize>().is_err()))
    }

    /// Its place among columns of these names, of which the format knows the `usual` one.
    pub(super) fn find_or(&self, names: &[String], usual: impl FnOnce() -> Option<usize>) -> Result<Option<usize>> {
        match self {
            Self::Usual => Ok(usual()),
            Self::Named(name) => find_for("--species", names, name).map(Some),
            Self::None => Ok(None),
        }
    }
}

impl FromStr for SpeciesColumn {
    type Err = Error;

    fn from_str(text: &str) -> Result<Self> {
        match text.trim() {
            "" => Err(Error::new("no column is named", "Give a name, a number from 1, or none")),
            name if name.eq_ignore_ascii_case("none") => Ok(Self::None),
            name => Ok(Self::Named(name.to_owned())),
        }
    }
}

/// Finds a column by its name, then by its name in any letter case, then by its number from 1.
pub(super) fn find_column(names: &[String], wanted: &str) -> Result<usize> {
    find_for("--columns", names, wanted)
}

fn find_for(option: &str, names: &[String], wanted: &str) -> Result<usize> {
    let wanted = &super::text::printable(wanted.as_bytes());
    (names.iter().position(|name| name == wanted))
        .or_else(|| names.iter().position(|name| name.eq_ignore_ascii_case(wanted)))
        .or_else(|| wanted.parse::<usize>().ok()?.checked_sub(1).filter(|&at| at < names.len()))
        .ok_or_else(|| {
            Error::new(
                format!("{option} names '{wanted}', which is not among {}", super::text::list(names, ", ")),
                format!("Give one of these, or a number from 1 to {}", names.len()),
            )
        })
}

/// For `pos=NAME[1]+NAME[2]`, the one column or array whose axes are meant.
pub(super) fn indexed(pos: &[String]) -> Option<&str> {
    fn stem(name: &str) -> Option<&str> {
        let (stem, index) = name.strip_suffix(']')?.rsplit_once('[')?;
        index.parse::<usize>().is_ok().then_some(stem)
    }
    stem(pos.first()?).filter(|&first| pos.iter().all(|name| stem(name) == Some(first)))
}

/// The names by which `--columns` knows the axes of a column or an array.
pub(super) fn axes_of(name: &str, count: usize) -> Vec<String> {
    (1..=count).map(|axis| format!("{name}[{axis}]")).collect()
}
