//! Molecules as the sets of atoms that hang together.

use std::collections::HashMap;

/// For each atom, an earlier one of its molecule, or itself.
pub(in crate::read) struct Bonded(Vec<usize>);

impl Bonded {
    pub fn new(count: usize) -> Self {
        Self((0..count).collect())
    }

    fn first(&mut self, mut atom: usize) -> usize {
        while self.0[atom] != atom {
            self.0[atom] = self.0[self.0[atom]];
            atom = self.0[atom];
        }
        atom
    }

    /// Joins the atoms of two rows, if there are such.
    pub fn join(&mut self, a: usize, b: usize) {
        if a.max(b) < self.0.len() {
            let (a, b) = (self.first(a), self.first(b));
            self.0[a.max(b)] = a.min(b);
        }
    }

    /// The same for bonds between atoms that have these ids.
    pub fn join_ids(&mut self, ids: &[u64], bonds: impl Iterator<Item = [u64; 2]>) {
        let rows: HashMap<u64, usize> = ids.iter().copied().zip(0..).collect();
        for [a, b] in bonds {
            rows.get(&a).zip(rows.get(&b)).into_iter().for_each(|(&a, &b)| self.join(a, b));
        }
    }

    /// Joins the atoms that are in one group.
    pub fn join_groups(&mut self, groups: impl Iterator<Item = Option<u64>>) {
        let mut firsts = HashMap::new();
        for (row, group) in groups.enumerate().filter_map(|(row, group)| Some((row, group?))) {
            self.join(row, *firsts.entry(group).or_insert(row));
        }
    }

    /// The number of each atom's molecule, which is that of its first atom, counted from 1.
    pub fn molecules(mut self) -> Vec<f64> {
        (0..self.0.len()).map(|atom| (self.first(atom) + 1) as f64).collect()
    }
}
