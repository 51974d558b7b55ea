//! Coulomb's force between the charges q_i and all their periodic images, with one fitted strength s:
//!
//! ```text
//! E = s Σ_{i<j} q_i q_j / r_ij        φ(r) = −s q_i q_j / r²
//! ```
//!
//! Its first column is that force, by `ewald`. Within the cutoff the splines can mimic it, so only the longest waves of
//! the charge density tell s. The second column is their test function, by `waves`, and no part of the force.
//!
//! Charges that pass through each other are smeared, in a way that is not known. The third column is the force between
//! charges that are smeared over a `core`. It then takes the place of the first, and the splines mend the difference.

mod ewald;
mod fourier;
mod mesh;
mod waves;

use std::ops::Range;

use faer::Mat;
use serde::{Deserialize, Serialize};

use super::priors::{Beliefs, Fixed, Part};
use super::{Columns, Request, Role, Row, Scene, Setting, Support, Term, Tests, Totals, Tracking};
use crate::base::vector::length;
use crate::basis::{PairDensity, Reciprocal, Wave};
use crate::frame::Extent;
use crate::{Attribute, Cell, Coupling, Frame, Model, Sampling};
use ewald::{Ewald, Field, enclosed};

/// The waves of the test function. More would see little that the splines do not. Tuned: see `benches/molecules.py`.
const WAVES: usize = 28;
/// Charges overlap if two particles come within this share of the core. Derived: point charges need a repulsion that
/// keeps them a third of it apart in a liquid.
const OVERLAPPING: f64 = 0.12;
/// Each particle's values: the three columns along three axes, D of each, and E of the second.
const VALUES: usize = 13;
const SMEARED: usize = 2;

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub(crate) struct Coulomb {
    /// The first column is in multiples of this force, which keeps it within single precision in any units.
    pub unit: f64,
    /// A power of two within the cutoff, and about twice the distance between two particles.
    pub core: f64,
    /// Whether the first column is that of smeared charges. Only the solver's may be.
    pub is_smeared: bool,
    pub waves: Vec<Wave>,
    /// Whether stored forces are regressed on it.
    is_matched: bool,
}

impl Frame {
    /// The charges, unless they are all zero.
    pub(crate) fn charges(&self) -> Option<&[f64]> {
        self.attribute(Attribute::Charge).filter(|charges| charges.iter().any(|charge| charge.is_normal()))
    }
}

impl Coulomb {
    /// The columns of the force, and of the test function of the waves.
    pub const FORCE: usize = 0;
    pub const LONG_WAVES: usize = 1;

    /// Whether the frame has charges, and they can be summed in this model.
    pub fn serves(model: Model, frame: &Frame) -> bool {
        let is_plain = || {
            let is_whole = model.sampling != Sampling::Independent && !model.is_bounded() && frame.weights().is_none();
            is_whole && model.coupling_in(true) == Coupling::Sum && !model.is_of_agents()
        };
        frame.charges().is_some() && is_plain() && Ewald::new(frame).is_some()
    }
}

impl Term for Coulomb {
    fn new(&Request { model, frame, tracking, scales, .. }: &Request) -> Option<Self> {
        let (cell, charges) = frame.whole_cell().zip(frame.charges()).filter(|_| Self::serves(model, frame))?;
        let rough = |value: f64| value.log2().floor().exp2();
        let core = rough(Ewald::new(frame)?.reach.min(scales.span()));
        let unit = (rough(charges.iter().fold(0.0, |largest, q| q.abs().max(largest))) / core).powi(2);
        let (waves, is_matched) = (Reciprocal::of(cell).longest(WAVES), tracking == Tracking::Forces);
        Some(Self { unit, core, is_smeared: false, waves, is_matched })
    }

    fn len(&self) -> usize {
        3
    }

    /// With identities the work tests all, since it can tell which species moved.
    fn has_energy(&self, column: usize, setting: Setting) -> bool {
        column == Self::LONG_WAVES && !setting.tracked
    }

    fn prepare(&self, frame: &Frame) -> Vec<f64> {
        let Some((ewald, charges)) = Ewald::new(frame).zip(frame.charges()) else { return Vec::new() };
        let (atoms, count) = (frame.atoms_by_molecule(), frame.len() as f64);
        let (mut molecules, mut within) = (vec![0; frame.len()], vec![0.0; frame.len()]);
        for &(molecule, atom) in &atoms {
            molecules[atom] = molecule;
            within[molecule as usize] += charges[atom];
        }
        let (fields, total) = (ewald.fields(charges, &molecules, self.core), charges.iter().sum::<f64>());
        let waves = waves::test(&self.waves, frame, charges, &atoms);
        let values = |i: usize| {
            let (Field { point, smeared, overlap }, q) = (fields[i], charges[i] / self.unit);
            let [[a, b, c], [u, v, w]] = [point, smeared].map(|slope| slope.map(|part| q * part));
            // Between point charges, the potential curves only by the even background that keeps the cell neutral.
            let (even, [x, y, z]) = (ewald.background() * (total - within[molecules[i] as usize]), waves.gradients[i]);
            [a, b, c, x, y, z, u, v, w, q * even, waves.laplacian / count, q * (even - overlap), waves.energy / count]
        };
        Vec::from_iter((0..frame.len()).map(values)).into_flattened()
    }

    fn columns<'a>(&'a self, scene: Scene<'a>) -> Option<Box<dyn Columns + 'a>> {
        Some(Box::new(Prepared { all: scene.prepared.as_chunks().0, particle: 0 }))
    }

    fn covering(all: &[(&Self, f64)], _: u32) -> Self {
        all.iter().max_by(|a, b| a.1.total_cmp(&b.1)).expect("there is one").0.clone()
    }

    fn adapt(&mut self, pairs: &PairDensity) {
        self.is_smeared = pairs.hull()[0] < OVERLAPPING * self.core;
    }

    fn project(&self, other: &Self, _: Role) -> Mat<f64> {
        let mut map = Mat::zeros(self.len(), self.len());
        map[(if other.is_smeared { SMEARED } else { Self::FORCE }, Self::FORCE)] = self.unit / other.unit;
        map[(Self::LONG_WAVES, Self::LONG_WAVES)] = 1.0;
        map
    }

    /// The force is the best test of a particle's own motion or force. Without those it would share the noise of the
    /// splines, in a way that is not known.
    fn tests(&self, Support { setting, .. }: Support) -> Tests {
        let test = if setting.tracked || self.is_matched { Self::FORCE } else { Self::LONG_WAVES };
        Tests { fitted: vec![test], probes: Vec::new() }
    }

    fn wavenumber(&self, _: usize) -> Option<f64> {
        Some(self.core.recip())
    }

    fn add_priors<'a>(&'a self, beliefs: Beliefs<'a>, columns: Range<usize>, parts: &mut Vec<Part<'a>>) {
        let factor = Mat::from_fn(self.len(), 1, |k, _| f64::from(k == Self::FORCE) / beliefs.size);
        parts.push(Part { columns, priors: Box::new(Fixed(factor)) });
    }

    /// Its points are the displacements between two unit charges, without their images.
    fn design(&self, points: &[f64], dimension: usize, _: Option<&Cell>) -> Mat<f64> {
        let distance = |row: usize| length(&points[row - row % dimension..][..dimension]);
        let is_force = |row: usize, k: usize| k == Self::FORCE && distance(row) > 0.0;
        let share = |row: usize| if self.is_smeared { enclosed(distance(row) / self.core) } else { 1.0 };
        let force = |row: usize| -share(row) * points[row] / distance(row).powi(3) / self.unit;
        Mat::from_fn(points.len(), self.len(), |row, k| if is_force(row, k) { force(row) } else { 0.0 })
    }
}

struct Prepared<'a> {
    all: &'a [[f64; VALUES]],
    particle: usize,
}

impl Columns for Prepared<'_> {
    fn turn_to(&mut self, particle: usize) {
        self.particle = particle;
    }

    fn add_particle(&mut self, _: &[f64], _: &Extent, mut row: Row, totals: &mut Totals) {
        let Some([gradients @ .., first, second, third, energy]) = self.all.get(self.particle) else { return };
        gradients.iter().enumerate().for_each(|(k, &slope)| *row.at(k / 3, k % 3) = slope as f32);
        totals.laplacian.iter_mut().zip([first, second, third]).for_each(|(sum, own)| *sum += own);
        totals.energy[Coulomb::LONG_WAVES] += energy;
    }
}
