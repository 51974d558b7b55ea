//! Gives the atoms of each frame what a topology knows of them.

use std::collections::HashMap;

use super::elements;
use crate::frame::Attributes;
use crate::read::source::{Layout, RawFrame};
use crate::read::topology::{Atom, Topology};
use crate::read::types::Types;
use crate::read::warnings::Warnings;
use crate::read::{ReadOptions, SpeciesColumn};
use crate::{Attribute, Error, Result};

/// What `--species` may name, with the usual first.
const LABELS: [&str; 4] = ["type", "name", "element", "residue"];

pub(super) struct Known {
    /// The row of each id.
    rows: HashMap<u64, usize>,
    count: usize,
    types: Option<Types>,
    attributes: Attributes,
    width: usize,
    rows_are_ids: bool,
}

impl Known {
    /// It takes the place of what the trajectory says, except where the user has named a column of that.
    pub fn new(
        topology: &Topology,
        layout: &mut Layout,
        options: &ReadOptions,
        warnings: &mut Warnings,
    ) -> Result<Self> {
        let atoms = &topology.atoms;
        let starts = |row: usize| row == 0 || atoms.get(row).is_none_or(|atom| atom.group != atoms[row - 1].group);
        let mut guesses = HashMap::new();
        let mut element = |row: usize| {
            let (Atom { element, name, .. }, alone) = (&atoms[row], starts(row) && starts(row + 1));
            let key = if element.is_empty() { (name, alone) } else { (element, true) };
            *guesses.entry(key).or_insert_with(|| elements::of(key.0, key.1))
        };

        let mut attributes = Attributes::default();
        for attribute in options.wanted().filter(|&attribute| options.columns.of(attribute).is_none()) {
            let values: Option<Vec<f64>> = match attribute {
                Attribute::Molecule => Some(topology.molecules()),
                Attribute::Charge => atoms.iter().map(|atom| atom.charge).collect(),
                Attribute::Mass => atoms.iter().map(|atom| atom.mass).collect::<Option<_>>().or_else(|| {
                    let masses = (0..atoms.len()).map(|row| Some(element(row)?.1)).collect::<Option<_>>();
                    masses.inspect(|_| super::centres::warn_of_elements(warnings))
                }),
                _ => None,
            };
            if let Some(values) = values {
                *attributes.entry(attribute) = values;
                layout.columns.retain(|(own, _)| *own != attribute);
            }
        }

        let has = [&atoms[0].kind, &atoms[0].name, &atoms[0].name, &atoms[0].residue].map(|label| !label.is_empty());
        let names = Vec::from_iter(LABELS.iter().zip(has).filter(|(_, has)| *has).map(|(name, _)| name.to_string()));
        // The kind of a molecule goes by its residues, each of which counts once.
        let by_residues = options.centres && has[3] && options.species.name().is_none();
        let chosen = match &options.species {
            SpeciesColumn::Named(_) if layout.species.is_some() => None,
            species => species.find_or(&names, || Some(if by_residues { names.len() - 1 } else { 0 }))?,
        };
        let chosen = chosen.and_then(|at| names.get(at));
        let types = chosen.map(|chosen| {
            let mut types = Types::default();
            for (row, atom) in atoms.iter().enumerate() {
                let label = match chosen.as_str() {
                    "type" => &atom.kind,
                    "name" => &atom.name,
                    "element" => element(row).map_or(&*atom.name, |(symbol, _)| symbol),
                    _ if options.centres && !starts(row) => "",
                    _ => &atom.residue,
                };
                types.push(label.as_bytes());
            }
            types
        });
        layout.species = chosen.cloned().or(layout.species.take());
        if let Some(path) = &options.topology {
            layout.summary += &format!("; the topology is {}", path.display());
        }
        let rows = topology.ids().into_iter().zip(0..).collect();
        Ok(Self {
            rows,
            count: atoms.len(),
            types,
            attributes,
            width: layout.axes.len(),
            rows_are_ids: layout.rows_are_ids,
        })
    }

    pub fn describe(&self, raw: &mut RawFrame) -> Result<()> {
        let rows = self.rows_of(raw)?;
        for (attribute, values) in self.attributes.select(&rows, 1) {
            *raw.attributes.entry(attribute) = values;
        }
        raw.types = self.types.as_ref().map(|types| types.of(&rows)).or(raw.types.take());
        Ok(())
    }

    fn rows_of(&self, raw: &RawFrame) -> Result<Vec<usize>> {
        let count = raw.positions.len() / self.width;
        let misfit = |cause: String| {
            Err(Error::new(cause, "Give the topology of just the atoms that the trajectory holds, in the same order"))
        };
        let Some(ids) = &raw.ids else {
            return match count == self.count || count == 0 {
                _ if !self.rows_are_ids => Err(Error::new(
                    "the particles have no ids, so nothing says which atom of the topology each is",
                    "Write the ids with the positions",
                )),
                true => Ok((0..count).collect()),
                false => misfit(format!("frame {} has {count} atoms, but the topology has {}", raw.index, self.count)),
            };
        };
        // A frame with all the atoms may count them from 0.
        let from_zero = u64::from(count == self.count && !self.rows.contains_key(&0) && ids.contains(&0));
        match ids.iter().map(|&id| self.rows.get(&id.wrapping_add(from_zero)).copied().ok_or(id)).collect() {
            Ok(rows) => Ok(rows),
            Err(id) => misfit(format!("the topology has no atom {id}, which is in frame {}", raw.index)),
        }
    }
}
