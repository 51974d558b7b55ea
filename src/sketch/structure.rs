//! The structure factor between the species at the longest waves of the cell, and at waves half as long. A force without
//! a cutoff smooths the longest waves the most.

use faer::c64;
use serde::{Deserialize, Serialize};

use crate::Frame;
use crate::basis::{Reciprocal, Wave};

/// The longest waves: in a cube, those along the edges and the diagonals of the faces.
const WAVES: usize = 9;
/// In fewer particles no wave is much longer than the distance between two. Derived: it is then six times as long.
const FEWEST: usize = 200;

#[derive(Debug, Clone, Default, Serialize, Deserialize)]
pub(crate) struct Structure {
    pub species: Vec<String>,
    pub frames: u64,
    /// For each two species.
    pub products: Vec<Products>,
}

/// Sums of ρ_a·ρ_b* over the waves and the frames, each for the longest waves and for their doubles.
#[derive(Debug, Clone, Copy, Default, Serialize, Deserialize)]
pub(crate) struct Products {
    pub whole: [f64; 2],
    /// Of each molecule with itself, which is all that would be left without forces between them.
    pub alone: [f64; 2],
    /// Of the changes from one frame to the next, for the longest waves.
    pub changes: f64,
}

/// The densities ρ of each species in one frame, wave by wave.
#[derive(Debug, Clone, Default, Serialize, Deserialize)]
pub(super) struct Densities {
    waves: Vec<Wave>,
    values: Vec<[[f64; 2]; WAVES]>,
}

impl Structure {
    /// Adds a frame with several species and no charges, after that of the `last` densities.
    pub(super) fn add(&mut self, frame: &Frame, last: &mut Densities) {
        let is_usable = frame.len() >= FEWEST && frame.charges().is_none() && frame.weights().is_none();
        let Some((cell, species)) = frame.whole_cell().zip(frame.species()).filter(|_| is_usable) else { return };
        let (reciprocal, kinds) = (Reciprocal::of(cell), species.names().len());
        if kinds == 1 || (self.frames > 0 && self.species != species.names()) {
            return;
        }
        if last.waves.is_empty() {
            let longest = reciprocal.longest(WAVES);
            last.waves =
                [1, 2].iter().flat_map(|times| longest.iter().map(move |own| own.map(|m| times * m))).collect();
        }
        let (mut products, zeros) = (vec![Products::default(); kinds * kinds], [c64::ZERO; 2 * WAVES]);
        let (mut whole, mut own) = (vec![zeros; kinds], Vec::<(usize, [c64; 2 * WAVES])>::new());
        for atoms in frame.atoms_by_molecule().chunk_by(|a, b| a.0 == b.0) {
            own.clear();
            for &(_, atom) in atoms {
                let kind = usize::from(species.kinds()[atom]);
                let at = own.iter().position(|(other, _)| *other == kind).unwrap_or(own.len());
                own.resize(own.len().max(at + 1), (kind, zeros));
                let sums = own[at].1.iter_mut().zip(&mut whole[kind]);
                for ((own, whole), phase) in sums.zip(reciprocal.phases(&last.waves, frame.position(atom))) {
                    (*own, *whole) = (*own + phase, *whole + phase);
                }
            }
            for ((a, ours), (b, theirs)) in own.iter().flat_map(|a| own.iter().map(move |b| (a, b))) {
                products[a * kinds + b].add(Products { alone: by_length(ours, theirs), ..Products::default() });
            }
        }
        let change = |kind: usize| -> [c64; 2 * WAVES] {
            let before = |wave: usize| last.values.get(kind)?.get(wave).map(|&[re, im]| c64::new(re, im));
            std::array::from_fn(|wave| before(wave).map_or(c64::ZERO, |before| whole[kind][wave] - before))
        };
        for (pair, products) in products.iter_mut().enumerate() {
            let (a, b) = (pair / kinds, pair % kinds);
            (products.whole, products.changes) =
                (by_length(&whole[a], &whole[b]), by_length(&change(a), &change(b))[0]);
        }
        last.values = whole.iter().map(|own| std::array::from_fn(|wave| [own[wave].re, own[wave].im])).collect();
        self.merge(&Self { species: species.names().to_vec(), frames: 1, products });
    }

    /// Those of other species are left out.
    pub(super) fn merge(&mut self, other: &Self) {
        if self.frames == 0 {
            self.clone_from(other);
        } else if self.species == other.species {
            self.frames += other.frames;
            self.products.iter_mut().zip(&other.products).for_each(|(ours, theirs)| ours.add(*theirs));
        }
    }
}

impl Products {
    fn add(&mut self, other: Self) {
        self.whole = [0, 1].map(|k| self.whole[k] + other.whole[k]);
        self.alone = [0, 1].map(|k| self.alone[k] + other.alone[k]);
        self.changes += other.changes;
    }
}

fn by_length(ours: &[c64; 2 * WAVES], theirs: &[c64; 2 * WAVES]) -> [f64; 2] {
    [0, WAVES].map(|first| (first..first + WAVES).map(|wave| (ours[wave] * theirs[wave].conj()).re).sum())
}
