//! What is compared: the law of a frame's pair distances, its free energy, and the polarisation and speed of agents.

use std::f64::consts::EULER_GAMMA;

use crate::basis::potential;
use crate::frame::{Extent, log_unit_ball};
use crate::pairs::{Around, fold_around};
use crate::simulate::System;
use crate::{Coupling, Fit, Frame, Result, Sampling};

const CELLS: usize = 256;
/// The numbers at the end of a profile.
pub(super) const SCALARS: usize = 3;

/// Turns a frame into a *profile*: for each ordered pair of species and each cell of distances, the share of all pairs
/// that lie below it (without a cutoff, above it); and last the free energy, the polarisation and the mean speed.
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
    /// Without headings, the polarisation and the speed are zero.
    has_headings: bool,
}

impl Profiler {
    /// For frames like these.
    pub fn new(fit: &Fit, system: &System, frames: &[Frame]) -> Result<Self> {
        let has_headings = fit.has_headings();
        let temperature = match system.friction {
            _ if fit.model.sampling == Sampling::Independent || has_headings => 0.0,
            Some(friction) if friction > 0.0 => system.nu / friction,
            Some(_) => 0.0,
            None => system.nu,
        };
        // The nearest partners need no cutoff in a periodic cell, but these counts do.
        let farthest = fit.kernels.iter().flat_map(|kernel| kernel.r.last()).fold(1e-150, |most: f64, &r| most.max(r));
        let cutoff = system.cutoff.or(frames[0].cell().map(|cell| cell.largest_cutoff().min(farthest)));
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
        Ok(Self {
            nodes,
            cutoff,
            length,
            species,
            potentials,
            coupling: system.coupling_in(&frames[0]),
            temperature,
            has_headings,
        })
    }

    /// The length of a profile.
    pub fn len(&self) -> usize {
        self.potentials.len() * CELLS + SCALARS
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
        profile.extend(if self.has_headings { order_and_speed(frame) } else { [0.0; 2] });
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

    /// The Wasserstein distance ∫|ΔF| dr and the gaps in the scalars that a difference of profiles stands for.
    pub fn sizes(&self, difference: &[f64]) -> [f64; 1 + SCALARS] {
        let (laws, scalars) = difference.split_at(self.len() - SCALARS);
        let area =
            |law: &[f64]| law.iter().zip(self.nodes.windows(2)).map(|(f, r)| f.abs() * (r[1] - r[0])).sum::<f64>();
        std::array::from_fn(|k| if k == 0 { laws.chunks(CELLS).map(area).sum() } else { scalars[k - 1].abs() })
    }

    /// The share of all pairs that are compared.
    pub fn share(&self, profile: &[f64]) -> f64 {
        let within = || profile.chunks_exact(CELLS).map(|law| law[CELLS - 1]).sum::<f64>();
        self.cutoff.map(|_| within()).filter(|&share| share > 0.0).unwrap_or(1.0)
    }
}

/// The length of the mean heading, and the mean speed, of the particles that moved.
fn order_and_speed(frame: &Frame) -> [f64; 2] {
    let length = |v: &[f64]| v.iter().map(|part| part * part).sum::<f64>().sqrt();
    let (mut headings, mut speeds, mut count) = (vec![0.0; frame.dimension], 0.0, 0f64);
    for v in frame.velocities().unwrap_or_default().chunks_exact(frame.dimension).filter(|v| length(v) > 0.0) {
        headings.iter_mut().zip(v).for_each(|(sum, part)| *sum += part / length(v));
        (speeds, count) = (speeds + length(v), count + 1.0);
    }
    [length(&headings), speeds].map(|sum| sum / count.max(1.0))
}
