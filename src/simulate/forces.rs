//! The force on every particle of a frame.

use super::scattered::dot;
use super::{Law, System};
use crate::pairs::{Around, fold_around};
use crate::{Coupling, Frame, Result};

/// A force matters where its work over its own range is this share of the thermal energy.
const FELT: f64 = 0.1;

pub(super) struct Forces {
    pub system: System,
    /// `[A][B]`, for `kinds` species.
    laws: Vec<Law>,
    kinds: usize,
    general: bool,
    cutoff: Option<f64>,
    /// w, and whether it is divided by the count of the partners.
    weight: f64,
    averaged: bool,
}

/// The pair forces on some of the particles.
#[derive(Default)]
struct Share {
    particles: Vec<usize>,
    forces: Vec<f64>,
    scratch: Vec<f64>,
}

impl Forces {
    /// For these particles, wherever they go.
    pub fn new(system: &System, frame: &Frame) -> Result<Self> {
        system.check(frame)?;
        let (laws, coupling) =
            (system.laws(frame.species().map(|species| species.names()))?, system.coupling_in(frame));
        Ok(Self {
            system: system.clone(),
            kinds: laws.len().isqrt(),
            general: laws.iter().any(Law::is_general),
            laws,
            cutoff: system.cutoff_in(frame),
            weight: system.strength / if coupling == Coupling::Mean { frame.effective_count()[1] } else { 1.0 },
            averaged: coupling == Coupling::Neighbours,
        })
    }

    pub fn on(&self, frame: &Frame) -> Vec<f64> {
        let (d, mut forces) = (frame.dimension, vec![0.0; frame.positions.len()]);
        let kinds = frame.species().filter(|_| self.kinds > 1).map(|species| species.kinds());
        for share in
            fold_around(frame, self.cutoff, Share::default, |share, around| self.pull(share, around, kinds, frame))
        {
            for (particle, force) in share.particles.into_iter().zip(share.forces.chunks_exact(d)) {
                forces[particle * d..][..d].copy_from_slice(force);
            }
        }
        let (mut place, mut slope) = (vec![0.0; d], vec![0.0; d]);
        for (force, x) in forces.chunks_exact_mut(d).zip(frame.particles()) {
            force.iter_mut().zip(&self.system.drift).for_each(|(force, drift)| *force += drift);
            if let Some(law) = &self.system.confinement {
                place.copy_from_slice(x);
                frame.cell().inspect(|cell| cell.wrap(&mut place));
                slope.fill(0.0);
                law.add(&place, &mut slope);
                force.iter_mut().zip(&slope).for_each(|(force, slope)| *force -= slope);
            }
        }
        forces
    }

    fn pull(
        &self,
        Share { particles, forces, scratch }: &mut Share,
        around: &Around,
        kinds: Option<&[u8]>,
        frame: &Frame,
    ) {
        let (squares, weights, first, d) = (around.squares(), around.weights(), forces.len(), frame.dimension);
        let kind = |particle: usize| kinds.map_or(0, |kinds| usize::from(kinds[particle]));
        let laws = &self.laws[self.kinds * kind(around.particle)..];
        if self.general {
            forces.resize(first + d, 0.0);
            for (k, partner) in around.partners().enumerate().filter(|&(k, _)| squares[k] > 0.0) {
                scratch.clear();
                scratch.extend((0..d).map(|axis| around.gaps(axis)[k]));
                scratch.resize(2 * d, 0.0);
                let (gap, own) = scratch.split_at_mut(d);
                laws[kind(partner)].add(gap, own);
                forces[first..]
                    .iter_mut()
                    .zip(own)
                    .for_each(|(sum, own)| *sum += weights.map_or(1.0, |all| all[k]) * *own);
            }
        } else {
            scratch.clear();
            match kinds {
                None => scratch.extend(squares.iter().map(|&square| laws[0].over_r(square))),
                Some(_) => scratch.extend(squares.iter().zip(around.partners()).map(|(&s, j)| laws[kind(j)].over_r(s))),
            }
            scratch.iter_mut().zip(weights.unwrap_or_default()).for_each(|(pull, weight)| *pull *= weight);
            forces.extend((0..d).map(|axis| dot(scratch, around.gaps(axis))));
        }
        let own = f64::from(self.system.counts_self) * frame.weight(around.particle);
        let count = || own + weights.map_or(squares.len() as f64, |weights| weights.iter().sum());
        let weight = self.weight / self.averaged.then(count).filter(|&count| count > 0.0).unwrap_or(1.0);
        forces[first..].iter_mut().for_each(|force| *force *= -weight);
        particles.push(around.particle);
    }

    /// The longest distance at which one partner matters and beyond which it soon does not; infinite if there is none.
    /// A step much longer than that could pass through a partner and feel nothing at either end.
    pub fn range(&self, thermal_energy: f64, dimension: usize) -> f64 {
        let range = |law: &Law| {
            let size = |r: f64| {
                let force = law.at(&vec![r / (dimension as f64).sqrt(); dimension]);
                (self.weight * r).abs() * dot(&force, &force).sqrt()
            };
            let (mut r, mut outer) = self.cutoff.map_or((1e12, f64::INFINITY), |cutoff| (0.999 * cutoff, 0.0));
            for _ in 0..160 {
                let work = size(r);
                if work > FELT * thermal_energy && outer < 0.9 * work {
                    return r;
                }
                (r, outer) = (r / std::f64::consts::SQRT_2, work);
            }
            f64::INFINITY
        };
        self.laws.iter().map(range).fold(f64::INFINITY, f64::min)
    }
}
