//! What is known of each atom apart from where it is: its names, its molecule, its charge and its mass.

mod bonded;
mod data;
mod pdb;
mod psf;
mod top;

use std::io::Read;
use std::path::Path;
use std::sync::Arc;

pub(super) use bonded::Bonded;

use super::gro;
use super::input::{Input, unreadable};
use super::text::{Line, Lines, decode, printable, quote};
use crate::{Error, Result};

#[derive(Default)]
pub(super) struct Topology {
    /// In the order in which a trajectory without ids has them.
    pub atoms: Vec<Atom>,
    /// Between the atoms of these ids.
    pub bonds: Vec<[u64; 2]>,
    /// What tells the residue of the last atom from the next.
    residue: Vec<u8>,
}

/// A label that the file does not give is empty.
#[derive(Clone, Default)]
pub(super) struct Atom {
    pub id: u64,
    /// The number of its residue or molecule. Atoms that share one belong together, with or without bonds.
    pub group: Option<u64>,
    pub name: Arc<str>,
    /// Its type in the force field.
    pub kind: Arc<str>,
    pub element: Arc<str>,
    pub residue: Arc<str>,
    pub charge: Option<f64>,
    pub mass: Option<f64>,
}

pub(super) fn label(text: &[u8]) -> Arc<str> {
    printable(text).trim().into()
}

impl Topology {
    /// The format is told from the content.
    pub fn open(path: &Path) -> Result<Self> {
        let read = || {
            let (input, mut head) = (Input::open(path)?, Vec::new());
            decode(input.head()).read_to_end(&mut head).map_err(unreadable)?;
            let head = String::from_utf8_lossy(&head).replace("\r\n", "\n").replace('\r', "\n");
            let topology = match () {
                _ if head.contains('\0') => return Err(unknown()),
                _ if gro::is_gro(&head) => gro::topology(input),
                _ if psf::recognises(&head) => Text::read(input, psf::read),
                _ if data::recognises(&head) => Text::read(input, data::read),
                _ if pdb::recognises(&head) => Text::read(input, pdb::read),
                _ if top::recognises(&head) => top::read(path, input),
                _ => return Err(unknown()),
            }?;
            match topology.atoms.is_empty() {
                true => Err(Error::new("it lists no atoms", "Give the topology of the whole system")),
                false => Ok(topology),
            }
        };
        read().map_err(|error| error.at(format_args!("--topology {}", path.display())))
    }

    /// Adds the next atom. A new residue starts wherever `residue` changes, since numbers start again when they outgrow
    /// their columns, and in each chain.
    pub fn add_to_residue(&mut self, residue: &[u8], atom: Atom) {
        let last = self.atoms.last().and_then(|last| last.group);
        let group = last.map_or(0, |last| last + u64::from(self.residue != residue));
        residue.clone_into(&mut self.residue);
        self.atoms.push(Atom { id: self.atoms.len() as u64 + 1, group: Some(group), ..atom });
    }

    pub fn ids(&self) -> Vec<u64> {
        self.atoms.iter().map(|atom| atom.id).collect()
    }

    /// The number of each atom's molecule: of all that groups and bonds join.
    pub fn molecules(&self) -> Vec<f64> {
        let mut bonded = Bonded::new(self.atoms.len());
        // Programs that know of no residues put all atoms in one.
        if self.atoms.iter().any(|atom| atom.group != self.atoms[0].group) {
            bonded.join_groups(self.atoms.iter().map(|atom| atom.group));
        }
        bonded.join_ids(&self.ids(), self.bonds.iter().copied());
        bonded.molecules()
    }
}

fn unknown() -> Error {
    Error::new(
        "this is none of the topologies that are read",
        "Give a GRO, PDB or PSF file, a LAMMPS data file or a GROMACS .top. For a .tpr, give the .top that it was made from",
    )
}

/// The lines of a topology.
struct Text {
    lines: Lines,
    line: Line,
}

impl Text {
    /// An error is put down to the line that was read last.
    fn read<T>(input: Input, read: impl FnOnce(&mut Self) -> Result<T>) -> Result<T> {
        let mut text = Self { lines: Lines::new(input), line: Line::default() };
        read(&mut text).map_err(|error| text.line.blame(error))
    }

    /// The next line that is not blank.
    fn next(&mut self) -> Result<Option<String>> {
        Ok(self.lines.next(&mut self.line)?.then(|| printable(&self.line.text)))
    }
}

/// A word of a line, as a number.
fn parse<T: std::str::FromStr>(word: Option<&&str>, wanted: &str) -> Result<T> {
    let word = word.copied().unwrap_or_default();
    let number = word.parse().ok().filter(|_| word.parse().is_ok_and(f64::is_finite));
    number.ok_or_else(|| Error::new(format!("{} is not {wanted}", quote(word.as_bytes())), MEND))
}

const MEND: &str = "Mend this line, or write the topology again";
