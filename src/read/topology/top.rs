//! A topology of GROMACS: kinds of molecule, how many there are of each, and the directives of a C preprocessor.

use std::collections::{HashMap, HashSet};
use std::path::{Path, PathBuf};
use std::sync::Arc;

use super::{Atom, MEND, Text, Topology, parse};
use crate::read::input::Input;
use crate::read::limits::{check_frame, check_held};
use crate::read::text::quote;
use crate::{Error, Result};

/// Far more files than any force field includes. Files that include each other would never end.
const MAX_INCLUDED: usize = 1000;
const MAX_DEPTH: usize = 32;

#[derive(Default)]
struct Top {
    topology: Topology,
    /// The charge and the mass of each type of atom.
    types: HashMap<String, (f64, f64)>,
    kinds: Vec<(Arc<str>, Vec<Atom>)>,
    section: String,
    defined: HashSet<String>,
    /// For each open `#ifdef`, whether its lines count.
    conditions: Vec<bool>,
    included: usize,
    molecules: u64,
}

pub(super) fn recognises(head: &str) -> bool {
    head.lines().any(|line| line.trim_start().starts_with(['[', '#', ';']))
}

pub(super) fn read(path: &Path, input: Input) -> Result<Topology> {
    let mut top = Top::default();
    top.read(path, input, 0).map(|()| top.topology)
}

/// Where GROMACS looks for a file that `from` includes.
fn locate(name: &str, from: &Path) -> Result<PathBuf> {
    let variable =
        |name| std::env::var_os(name).into_iter().flat_map(|paths| Vec::from_iter(std::env::split_paths(&paths)));
    let folders = from.parent().map(Path::to_owned).into_iter().chain(variable("GMXLIB"));
    let mut paths = folders.chain(variable("GMXDATA").map(|data| data.join("top"))).map(|folder| folder.join(name));
    paths.find(|path| path.is_file()).ok_or_else(|| {
        Error::new(
            format!("the included file {} is not found", quote(name.as_bytes())),
            "Set GMXLIB to the folder of the force fields, or give the file that gmx grompp -pp writes",
        )
    })
}

impl Top {
    fn read(&mut self, path: &Path, input: Input, depth: usize) -> Result<()> {
        Text::read(input, |text| {
            while let Some(line) = text.next()? {
                let line = line.split(';').next().unwrap_or_default().trim();
                let counts = !self.conditions.contains(&false);
                if let Some(directive) = line.strip_prefix('#') {
                    self.follow(directive.trim(), counts, path, depth)?;
                } else if let Some(name) = line.strip_prefix('[').filter(|_| counts) {
                    self.section = name.trim_end_matches(']').trim().to_lowercase();
                } else if counts && !line.is_empty() {
                    self.add(&Vec::from_iter(line.split_whitespace()))?;
                }
            }
            Ok(())
        })
    }

    fn follow(&mut self, directive: &str, counts: bool, path: &Path, depth: usize) -> Result<()> {
        let (verb, rest) = directive.split_once(' ').unwrap_or((directive, ""));
        let name = rest.split_whitespace().next().unwrap_or_default();
        match verb {
            "ifdef" | "ifndef" => self.conditions.push(self.defined.contains(name) == (verb == "ifdef")),
            "else" => self.conditions.last_mut().into_iter().for_each(|last| *last = !*last),
            "endif" => drop(self.conditions.pop()),
            "define" if counts => drop(self.defined.insert(name.to_owned())),
            "undef" if counts => drop(self.defined.remove(name)),
            "include" if counts => {
                self.included += 1;
                if depth >= MAX_DEPTH || self.included > MAX_INCLUDED {
                    return Err(Error::new("files include each other without end", MEND));
                }
                let name = rest.trim().trim_matches(['"', '<', '>']);
                let path = locate(name, path)?;
                let read = Input::open(&path).and_then(|input| self.read(&path, input, depth + 1));
                read.map_err(|error| error.at(name))?;
            }
            _ => {}
        }
        Ok(())
    }

    fn add(&mut self, row: &[&str]) -> Result<()> {
        match self.section.as_str() {
            // Some columns before the mass may be left out, but the kind of particle is a single letter after the charge.
            "atomtypes" => {
                let is_letter = |at: &usize| matches!(row[*at], "A" | "S" | "V" | "D" | "B");
                let at = (3..row.len()).find(is_letter).ok_or_else(|| Error::new("this is no type of atom", MEND))?;
                self.types
                    .insert(row[0].into(), (parse(row.get(at - 1), "a charge")?, parse(row.get(at - 2), "a mass")?));
            }
            "moleculetype" => self.kinds.push((row[0].into(), Vec::new())),
            "atoms" => {
                let (Some((residue, atoms)), [_, kind, _, _, name, ..]) = (self.kinds.last_mut(), row) else {
                    return Err(Error::new("this is no atom of a kind of molecule", MEND));
                };
                let own = |at, wanted| row.get(at).map(|word| parse(Some(word), wanted)).transpose();
                let usual = self.types.get(*kind);
                let (charge, mass) =
                    (own(6, "a charge")?.or(usual.map(|own| own.0)), own(7, "a mass")?.or(usual.map(|own| own.1)));
                let (name, kind, residue) = ((*name).into(), (*kind).into(), residue.clone());
                atoms.push(Atom { name, kind, residue, charge, mass, ..Atom::default() });
            }
            "molecules" => {
                let (_, atoms) =
                    self.kinds.iter().find(|(name, _)| name.eq_ignore_ascii_case(row[0])).ok_or_else(|| {
                        Error::new(
                            format!("no moleculetype is called {}", quote(row[0].as_bytes())),
                            "Include its .itp file",
                        )
                    })?;
                let count: u64 = parse(row.get(1), "a count")?;
                let total = count.saturating_mul(atoms.len() as u64).saturating_add(self.topology.atoms.len() as u64);
                check_frame(total.max(count), 3)?;
                check_held(total * size_of::<Atom>() as u64, "a topology")?;
                for molecule in self.molecules..self.molecules + count {
                    atoms.iter().for_each(|atom| self.topology.add_to_residue(&molecule.to_le_bytes(), atom.clone()));
                }
                self.molecules += count;
            }
            _ => {}
        }
        Ok(())
    }
}
