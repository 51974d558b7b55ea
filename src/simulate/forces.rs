//! The force on every particle of a frame.

use super::{Law, System};
use crate::base::vector::dot;
use crate::pairs::{Around, Sight, fold_around_each, fold_felt};
use crate::{Coupling, Frame, Point, Result};

/// A force matters where its work over its own range is this share of the thermal energy.
const FELT: f64 = 0.1;
/// The slope of the propulsion is taken between a speed and this multiple of it.
const CHORD: f64 = 1.1;

pub(super) struct Forces {
    pub system: System,
    /// `[A][B]`, for `kinds` species.
    laws: Vec<Law>,
    /// ψ likewise, or empty.
    alignment: Vec<Law>,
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
    /// The rate w Σ|ψ| of each.
    dampings: Vec<f64>,
    scratch: Vec<f64>,
}

impl Forces {
    /// For these particles, wherever they go.
    pub fn new(system: &System, frame: &Frame) -> Result<Self> {
        system.check(frame)?;
        let (names, coupling) = (frame.species().map(|species| species.names()), system.coupling_in(frame));
        let laws = system.laws(names)?;
        Ok(Self {
            system: system.clone(),
            kinds: laws.len().isqrt(),
            general: laws.iter().any(Law::is_general),
            laws,
            alignment: system.alignments(names)?,
            cutoff: system.cutoff_in(frame),
            weight: system.strength / if coupling == Coupling::Mean { frame.effective_count()[1] } else { 1.0 },
            averaged: coupling == Coupling::Neighbours,
        })
    }

    /// The forces, and the fastest rate at which they damp or turn a velocity. At order 1, a field of view needs the
    /// `headings`.
    pub fn on(&self, frame: &Frame, headings: &[f64]) -> (Vec<f64>, f64) {
        let (d, system) = (frame.dimension, &self.system);
        let (mut forces, mut dampings) = (vec![0.0; frame.positions.len()], vec![0.0; frame.len()]);
        let kinds = frame.species().filter(|_| self.kinds > 1).map(|species| species.kinds());
        let pull = |share: &mut Share, around: &Around| self.pull(share, around, kinds, frame);
        // Far partners that pull in groups have no velocity.
        let shares = if !self.alignment.is_empty() && system.nearest.is_none() && system.view.is_none() {
            fold_around_each(frame, self.cutoff, Share::default, pull)
        } else {
            let view = system.view.map(|degrees| (degrees, frame.velocities().unwrap_or(headings)));
            let sight = Sight { cutoff: self.cutoff, nearest: system.nearest, view, wanted: None };
            fold_felt(frame, sight, Share::default, pull)
        };
        for share in shares {
            for (k, particle) in share.particles.into_iter().enumerate() {
                forces[particle * d..][..d].copy_from_slice(&share.forces[k * d..][..d]);
                dampings[particle] = share.dampings[k];
            }
        }
        self.add_outside(frame, &mut forces);
        let velocities = frame.velocities().unwrap_or_default().chunks_exact(d);
        for ((force, damping), v) in forces.chunks_exact_mut(d).zip(&mut dampings).zip(velocities) {
            if let Some(law) = &system.propulsion {
                law.add(v, force);
                let speed = dot(v, v).sqrt();
                let rise = law.radial((CHORD * speed).powi(2)) - law.radial(speed * speed);
                *damping += if speed > 0.0 { rise.abs() / ((CHORD - 1.0) * speed) } else { 0.0 };
            }
            *damping += system.speed.map_or(0.0, |speed| dot(force, force).sqrt() / speed);
        }
        (forces, dampings.into_iter().fold(0.0, f64::max))
    }

    fn add_outside(&self, frame: &Frame, forces: &mut [f64]) {
        let (d, centre) = (frame.dimension, self.system.centre.as_ref().map_or(&[][..], Point::coordinates));
        let (mut place, mut slope) = (vec![0.0; d], vec![0.0; d]);
        for (force, x) in forces.chunks_exact_mut(d).zip(frame.particles()) {
            force.iter_mut().zip(&self.system.drift).for_each(|(force, drift)| *force += drift);
            if let Some(law) = &self.system.confinement {
                place.copy_from_slice(x);
                place.iter_mut().zip(centre).for_each(|(x, centre)| *x -= centre);
                frame.cell().inspect(|cell| cell.wrap(&mut place));
                slope.fill(0.0);
                law.add(&place, &mut slope);
                force.iter_mut().zip(&slope).for_each(|(force, slope)| *force -= slope);
            }
        }
    }

    fn pull(
        &self,
        Share { particles, forces, dampings, scratch }: &mut Share,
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
        let mut damping = 0.0;
        if let Some(v) = frame.velocities().filter(|_| !self.alignment.is_empty()) {
            let (laws, own) = (&self.alignment[self.kinds * kind(around.particle)..], &v[around.particle * d..][..d]);
            for (k, partner) in around.partners().enumerate() {
                let rate = weights.map_or(1.0, |all| all[k]) * laws[kind(partner)].radial(squares[k]);
                let gaps = own.iter().zip(&v[partner * d..]).map(|(own, other)| own - other);
                forces[first..].iter_mut().zip(gaps).for_each(|(sum, gap)| *sum += rate * gap);
                damping += rate.abs();
            }
        }
        let own = f64::from(self.system.counts_self) * frame.weight(around.particle);
        let count = || own + weights.map_or(squares.len() as f64, |weights| weights.iter().sum());
        let weight = self.weight / self.averaged.then(count).filter(|&count| count > 0.0).unwrap_or(1.0);
        forces[first..].iter_mut().for_each(|force| *force *= -weight);
        dampings.push(weight.abs() * damping);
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
        // Agents that only align could pass through each other's reach just as well.
        let reach = self.cutoff.filter(|_| !self.alignment.is_empty());
        self.laws.iter().map(range).chain(reach).fold(f64::INFINITY, f64::min)
    }
}
