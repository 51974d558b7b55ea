//! Which particles share a molecule, and so are no partners.

use crate::{Attribute, Frame};

/// The molecules of a frame.
pub(crate) struct Membership {
    /// The molecule of each particle, counted from zero.
    pub of: Vec<u32>,
    pub count: usize,
    /// The atoms of the largest.
    pub largest: usize,
}

impl Frame {
    /// `None` for plain atoms: no two share a number, or all do, as where a file has the column and no use for it.
    pub(crate) fn molecules(&self) -> Option<Membership> {
        let numbers = self.attribute(Attribute::Molecule)?;
        let mut order = Vec::from_iter(0..numbers.len());
        order.sort_by(|&a, &b| numbers[a].total_cmp(&numbers[b]));
        let mut found = Membership { of: vec![0; numbers.len()], count: 0, largest: 0 };
        for atoms in order.chunk_by(|&a, &b| numbers[a] == numbers[b]) {
            atoms.iter().for_each(|&atom| found.of[atom] = found.count as u32);
            (found.count, found.largest) = (found.count + 1, found.largest.max(atoms.len()));
        }
        (found.count > 1 && found.largest > 1).then_some(found)
    }

    /// Each atom after its molecule, in the order of those. A plain atom is a molecule of its own.
    pub(crate) fn atoms_by_molecule(&self) -> Vec<(u32, usize)> {
        let molecules = self.molecules().map_or_else(|| Vec::from_iter(0..self.len() as u32), |own| own.of);
        let mut atoms = Vec::from_iter(molecules.into_iter().zip(0..));
        atoms.sort_unstable();
        atoms
    }
}
