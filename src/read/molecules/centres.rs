//! Replaces each molecule by one particle at its centre of mass.

use std::collections::BTreeMap;

use super::doubts::NEUTRAL;
use super::elements;
use crate::frame::Attributes;
use crate::read::source::{Layout, RawFrame, UNLINKED};
use crate::read::text::{exact, printable};
use crate::read::types::Types;
use crate::read::warnings::Warnings;
use crate::read::{ReadOptions, SpeciesColumn};
use crate::{Attribute, Cell, Error, Result};

/// Successive atoms that are further apart than this share of a side may be nearer by another image. Tuned.
const FAR: f64 = 0.4;

pub(super) struct Centres {
    width: usize,
    /// The user's box.
    sides: Option<Vec<f64>>,
    rows_are_ids: bool,
    /// Whether atoms without masses count alike, rather than by their elements.
    are_alike: bool,
    has_species: bool,
    /// Masses are passed on only on request, and charges only if some molecule of the first frame has one.
    keeps_masses: bool,
    keeps_charges: bool,
}

pub(super) fn warn_of_elements(warnings: &mut Warnings) {
    let text = "the masses are those of the elements that the atoms are named after; for united atoms or beads, give a \
                topology that has masses";
    warnings.once("elements", format_args!("{text}"));
}

impl Centres {
    pub fn settle(
        first: &RawFrame,
        layout: &mut Layout,
        options: &ReadOptions,
        warnings: &mut Warnings,
    ) -> Result<Self> {
        let molecules = molecules(first)?;
        let is_one_type =
            first.types.as_ref().is_some_and(|types| types.places().iter().all(|&own| own == types.places()[0]));
        let charges = first.attributes.get(Attribute::Charge);
        let centres = Self {
            width: layout.axes.len(),
            sides: options.sides.clone(),
            rows_are_ids: std::mem::take(&mut layout.rows_are_ids),
            are_alike: !options.wants(Attribute::Mass) || is_one_type && layout.species.as_deref() != Some("residue"),
            has_species: options.species != SpeciesColumn::None,
            keeps_masses: options.attributes.contains(&Attribute::Mass),
            keeps_charges: charges.is_some_and(|all| molecules.iter().any(|rows| net_charge(all, rows) != 0.0)),
        };
        if first.attributes.get(Attribute::Mass).is_none() && !centres.are_alike {
            if layout.species.as_deref() == Some("residue") {
                return Err(no_masses());
            }
            warn_of_elements(warnings);
        }
        layout.species = centres.has_species.then(|| "the kind of molecule".into());
        let atoms = first.positions.len() / centres.width;
        layout.summary += &format!("; {atoms} atoms give the centres of {} molecules", molecules.len());
        Ok(centres)
    }

    pub fn replace(&self, raw: &mut RawFrame, warnings: &mut Warnings) -> Result<()> {
        if raw.positions.is_empty() {
            return Ok(());
        }
        let (molecules, masses, cell) = (molecules(raw)?, self.masses(raw)?, self.cell(raw)?);
        let numbers = raw.attributes.remove(Attribute::Molecule).unwrap_or_default();
        let totals = Vec::from_iter(molecules.iter().map(|rows| rows.iter().map(|&row| masses[row]).sum::<f64>()));
        if masses.iter().any(|mass| *mass < 0.0) || totals.iter().any(|total| total.is_nan() || *total <= 0.0) {
            let cause = format!("in frame {}, a molecule has no mass, or a negative one", raw.index);
            return Err(Error::new(cause, "Give the masses, or --columns mass=none to let all atoms count alike"));
        }
        if self.make_whole(&mut raw.positions, &molecules, &cell) {
            let text = "successive atoms of a molecule are almost half the box apart, so its centre may be wrong";
            warnings.once("spread", format_args!("{text} (first in frame {})", raw.index));
        }
        let combine = |values: &[f64], width: usize, is_mean: bool| {
            let mut sums = vec![0.0; molecules.len() * width];
            for ((sum, rows), total) in sums.chunks_exact_mut(width).zip(molecules.iter()).zip(&totals) {
                for &row in rows {
                    let share = if is_mean { masses[row] / total } else { 1.0 };
                    sum.iter_mut().zip(&values[row * width..]).for_each(|(sum, value)| *sum += share * value);
                }
            }
            sums
        };
        let mut attributes = Attributes::default();
        for (attribute, values) in raw.attributes.iter() {
            *attributes.entry(attribute) = match attribute {
                Attribute::Charge if self.keeps_charges => {
                    molecules.iter().map(|rows| net_charge(values, rows)).collect()
                }
                Attribute::Mass if self.keeps_masses => totals.clone(),
                Attribute::Charge | Attribute::Mass => continue,
                _ => combine(values, attribute.width(self.width), attribute != Attribute::Force),
            };
        }
        // Rounding must not make a constant coordinate vary, so the mean is taken from the first atom.
        let origins = Vec::from_iter(
            molecules.iter().flat_map(|rows| &raw.positions[rows[0] * self.width..][..self.width]).copied(),
        );
        for (rows, origin) in molecules.iter().zip(origins.chunks_exact(self.width)) {
            for row in rows {
                raw.positions[row * self.width..].iter_mut().zip(origin).for_each(|(x, origin)| *x -= origin);
            }
        }
        raw.positions =
            combine(&raw.positions, self.width, true).iter().zip(origins).map(|(x, origin)| x + origin).collect();
        let id = |rows: &[usize]| match &raw.ids {
            Some(ids) => ids[rows[0]],
            None if self.rows_are_ids => rows[0] as u64,
            None => exact(numbers[rows[0]]).unwrap_or(UNLINKED),
        };
        raw.ids = Some(molecules.iter().map(id).collect());
        raw.types = self.has_species.then(|| kinds(raw.types.as_ref(), &molecules));
        raw.attributes = attributes;
        Ok(())
    }

    fn masses(&self, raw: &RawFrame) -> Result<Vec<f64>> {
        let of_elements = || -> Option<Vec<f64>> {
            let types = raw.types.as_ref()?;
            let masses = Vec::from_iter(types.spellings()?.iter().map(|name| elements::of(&printable(name), false)));
            types.places().iter().map(|&place| Some(masses[usize::from(place)]?.1)).collect()
        };
        match raw.attributes.get(Attribute::Mass) {
            Some(masses) => Ok(masses.to_vec()),
            None if self.are_alike => Ok(vec![1.0; raw.positions.len() / self.width]),
            None => of_elements().ok_or_else(no_masses),
        }
    }

    fn cell(&self, raw: &RawFrame) -> Result<Cell> {
        let (sides, tilt) = match (&self.sides, &raw.region) {
            (Some(sides), _) if sides.len() == 1 => (vec![sides[0]; self.width], [0.0; 3]),
            (Some(sides), _) => (sides.clone(), [0.0; 3]),
            (None, Some(region)) => (region.sides().to_vec(), region.tilt()),
            (None, None) => Default::default(),
        };
        // The side of an unused axis may be anything.
        let side = |axis| sides.get(axis).copied().filter(|side: &f64| *side > 0.0).unwrap_or(f64::INFINITY);
        Cell::tilted((0..self.width).map(side).collect(), tilt)
    }

    /// Moves each atom to its image that is nearest to the one before, so that a chain may be longer than the box.
    /// Says whether any choice was a close one.
    fn make_whole(&self, positions: &mut [f64], molecules: &Groups, cell: &Cell) -> bool {
        let (mut step, mut is_close) = (vec![0.0; self.width], false);
        for pair in molecules.iter().flat_map(|rows| rows.windows(2)) {
            let (before, own) = (pair[0] * self.width, pair[1] * self.width);
            (0..self.width).for_each(|axis| step[axis] = positions[own + axis] - positions[before + axis]);
            cell.wrap(&mut step);
            is_close |= step.iter().zip(cell.sides()).any(|(step, side)| step.abs() > FAR * side);
            (0..self.width).for_each(|axis| positions[own + axis] = positions[before + axis] + step[axis]);
        }
        is_close
    }
}

fn no_masses() -> Error {
    Error::new(
        "--centres needs masses, but the file has none, and its atoms are not named after elements",
        "Write the masses with the positions, or give a --topology that has them. --columns mass=none lets all atoms \
         count alike",
    )
}

/// The rows of each molecule in turn, in the order of their ids.
struct Groups {
    rows: Vec<usize>,
    starts: Vec<usize>,
}

impl Groups {
    fn len(&self) -> usize {
        self.starts.len() - 1
    }

    fn iter(&self) -> impl Iterator<Item = &[usize]> {
        self.starts.windows(2).map(|ends| &self.rows[ends[0]..ends[1]])
    }
}

fn molecules(raw: &RawFrame) -> Result<Groups> {
    let numbers = raw.attributes.get(Attribute::Molecule).ok_or_else(|| {
        Error::new(
            "--centres needs molecules, but nothing says which one each atom is in",
            "Give --topology FILE, or name their column with --columns molecule=NAME; in LAMMPS, dump mol",
        )
    })?;
    let mut rows = Vec::from_iter(0..numbers.len());
    rows.sort_by_key(|&row| (numbers[row].to_bits(), raw.ids.as_ref().map(|ids| ids[row])));
    let is_start = |&at: &usize| at == 0 || at == rows.len() || numbers[rows[at]] != numbers[rows[at - 1]];
    Ok(Groups { starts: (0..=rows.len()).filter(is_start).collect(), rows })
}

fn net_charge(charges: &[f64], rows: &[usize]) -> f64 {
    let (sum, size) = rows.iter().fold((0.0, 0.0), |(sum, size), &row| (sum + charges[row], size + charges[row].abs()));
    if sum.abs() <= NEUTRAL * size { 0.0 } else { sum }
}

/// Names each molecule by how many atoms of each type it has, as in `H*2+O`. Atoms with an empty type are not counted.
fn kinds(atoms: Option<&Types>, molecules: &Groups) -> Types {
    let atoms = atoms.and_then(|types| Some((types.spellings()?, types.places())));
    let (mut kinds, mut names, mut places) = (Types::default(), BTreeMap::<Vec<u8>, String>::new(), Vec::new());
    for rows in molecules.iter() {
        places.clear();
        places.extend(rows.iter().map(|&row| atoms.map_or(0, |(_, places)| places[row])));
        places.sort_unstable();
        if !names.contains_key(&places) {
            let name =
                |place: u8| atoms.map_or("atom".into(), |(spellings, _)| printable(&spellings[usize::from(place)]));
            let counts = BTreeMap::from_iter(places.chunk_by(u8::eq).map(|same| (name(same[0]), same.len())));
            let term = |(name, count): (String, usize)| if count > 1 { format!("{name}*{count}") } else { name };
            let terms = Vec::from_iter(counts.into_iter().filter(|(name, _)| !name.is_empty()).map(term));
            names.insert(places.clone(), terms.join("+"));
        }
        kinds.push(names[&places].as_bytes());
    }
    kinds
}
