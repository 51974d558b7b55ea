//! What is compared: the law of a frame's pair distances, and its free energy.

use std::f64::consts::EULER_GAMMA;

use crate::basis::potential;
use crate::frame::{Extent, log_unit_ball};
use crate::pairs::{Around, fold_around};
use crate::simulate::System;
use crate::{Coupling, Frame, Result};

const CELLS: usize = 256;

/// Turns a frame into a *profile*: for each ordered pair of species and each cell of distances, the share of all pairs
/// that lie below it (without a cutoff, above it); and last the free energy.
pub(super) struct Profiler {
    /// Even up to the cutoff; without one, even in r/(r + `length`).
    nodes: Vec<f64>,
    cutoff: Option<f64>,
    length: f64,
    species: Vec<String>,
    /// Ψ at the nodes, for each ordered pair of species.
    potentials: Vec<Vec<f64>>,
    coupling: Coupling,
    /// The weight of the entropy.
    temperature: f64,
}

impl Profiler {
    /// For frames like these.
    pub fn new(system: &System, temperature: f64, frames: &[Frame]) -> Result<Self> {
        let cutoff = system.cutoff;
        let spread = || frames.iter().map(|frame| Extent::of(frame).spread).fold(1e-150, f64::max);
        let length = cutoff.unwrap_or_else(spread);
        let node = |k: usize| length * k as f64 / if cutoff.is_some() { CELLS } else { CELLS + 1 - k } as f64;
        let nodes: Vec<f64> = (0..=CELLS).map(node).collect();
        let species: Vec<String> = system.species().into_iter().map(String::from).collect();
        let laws = system.laws(Some(&species))?;
        let mut potentials: Vec<Vec<f64>> = laws.iter().map(|law| potential(&nodes, |r| law.phi(r))).collect();
        for potential in potentials.iter_mut().filter(|_| cutoff.is_none()) {
            let at_zero = potential[0];
            potential.iter_mut().for_each(|value| *value -= at_zero);
        }
        Ok(Self { nodes, cutoff, length, species, potentials, coupling: system.coupling_in(&frames[0]), temperature })
    }

    /// The length of a profile.
    pub fn len(&self) -> usize {
        self.potentials.len() * CELLS + 1
    }

    pub fn of(&self, frame: &Frame) -> Vec<f64> {
        let n = frame.len() as f64;
        if frame.len() < 2 {
            return vec![0.0; self.len()];
        }
        let (mut masses, log_gaps) = self.count(frame);
        let [effective, total] = frame.effective_count();
        masses.iter_mut().for_each(|mass| *mass /= total * (total - total / effective));
        let partners = match self.coupling {
            Coupling::Mean => 1.0,
            Coupling::Sum => total - total / effective,
            Coupling::Neighbours => masses.iter().sum::<f64>().max(1e-300).recip(),
        };
        let energy: f64 = masses.iter().zip(self.potentials.iter().flatten()).map(|(mass, psi)| mass * psi).sum();
        // Kozachenko and Leonenko's estimate, from the distance to the nearest particle.
        let entropy =
            frame.dimension as f64 * log_gaps / n + (n - 1.0).ln() + log_unit_ball(frame.dimension) + EULER_GAMMA;

        let mut profile = Vec::with_capacity(self.len());
        for masses in masses.chunks(CELLS + 1) {
            let mut sum = if self.cutoff.is_some() { 0.0 } else { -masses.iter().sum::<f64>() };
            for mass in &masses[..CELLS] {
                sum += mass;
                profile.push(sum.abs());
            }
        }
        profile.push(partners * energy / 2.0 - self.temperature * entropy);
        profile
    }

    /// The ordered pairs, each shared between the two nodes around it, and the sum of ln(distance to the nearest).
    fn count(&self, frame: &Frame) -> (Vec<f64>, f64) {
        let kinds = frame.kinds_among(&self.species);
        let kind = |i: usize| kinds.get(i).map_or(0, |&kind| usize::from(kind));
        let empty = || (vec![0.0; self.potentials.len() * (CELLS + 1)], 0.0);
        let add = |(masses, log_gaps): &mut (Vec<f64>, f64), around: &Around| {
            let (mut nearest, own, weights) = (self.nodes[CELLS], frame.weight(around.particle), around.weights());
            for (k, (r, partner)) in
                around.squares().iter().map(|square| square.sqrt()).zip(around.partners()).enumerate()
            {
                let weight = own * weights.map_or(1.0, |weights| weights[k]);
                let cells = if self.cutoff.is_some() {
                    CELLS as f64 / self.length
                } else {
                    (CELLS + 1) as f64 / (r + self.length)
                };
                let cell = ((r * cells) as usize).min(CELLS - 1);
                let t = ((r - self.nodes[cell]) / (self.nodes[cell + 1] - self.nodes[cell])).min(1.0);
                let at = (kind(around.particle) * self.species.len() + kind(partner)) * (CELLS + 1) + cell;
                masses[at] += weight * (1.0 - t);
                masses[at + 1] += weight * t;
                // Particles that coincide were rounded to one place, and say nothing about the density.
                nearest = if r > 0.0 { nearest.min(r) } else { nearest };
            }
            *log_gaps += nearest.ln();
        };
        fold_around(frame, self.cutoff, empty, add).into_iter().fold(empty(), |(mut all, sum), (masses, log_gaps)| {
            all.iter_mut().zip(masses).for_each(|(all, mass)| *all += mass);
            (all, sum + log_gaps)
        })
    }

    /// The Wasserstein distance ∫|ΔF| dr and the gap in free energy that a difference of profiles stands for.
    pub fn sizes(&self, difference: &[f64]) -> [f64; 2] {
        let (laws, energy) = difference.split_at(self.len() - 1);
        let area =
            |law: &[f64]| law.iter().zip(self.nodes.windows(2)).map(|(f, r)| f.abs() * (r[1] - r[0])).sum::<f64>();
        [laws.chunks(CELLS).map(area).sum(), energy[0].abs()]
    }

    /// The share of all pairs that are compared.
    pub fn share(&self, profile: &[f64]) -> f64 {
        let within = || profile.chunks_exact(CELLS).map(|law| law[CELLS - 1]).sum::<f64>();
        self.cutoff.map(|_| within()).filter(|&share| share > 0.0).unwrap_or(1.0)
    }
}
