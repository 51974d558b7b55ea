//! Where the particles begin.

use rand::RngExt;

use super::Simulation;
use super::heading::rescale;
use super::random::{Rng, normals, resample, subset};
use crate::frame::{log_unit_ball, squared_distance};
use crate::{Circle, Error, Frame, MAX_DIMENSION, Result, Species};

/// The most coordinates of all particles together. A step holds about ten copies of them.
const MOST_COORDINATES: usize = 50_000_000;

/// Where the particles begin. Along an axis that neither the cell nor two walls close, a uniform start and a lattice
/// are standard normal.
#[derive(Debug, Clone, PartialEq)]
#[non_exhaustive]
pub enum Start {
    /// At random in the cell, between the walls, or in the arena.
    Uniform,
    /// On the sites of a grid there, so that no cores overlap.
    Lattice,
    /// In equally likely Gaussian clumps, each a centre and a standard deviation. Missing coordinates are zero.
    Clumps(Vec<(Vec<f64>, f64)>),
    /// As in this frame, which also gives the particles, their species and velocities, the time and the cell.
    Frame(Frame),
}

impl Simulation {
    /// The whole population, with velocities at order 2.
    pub(super) fn first_frame(&self, rng: &mut Rng) -> Result<Frame> {
        let (count, d) = match &self.start {
            Start::Frame(frame) => (frame.len(), frame.dimension),
            _ => (self.particles, self.dimension),
        };
        let total = self.population.unwrap_or(count);
        if count == 0 || !(1..=MAX_DIMENSION).contains(&d) || total.saturating_mul(d) > MOST_COORDINATES {
            return Err(Error::new(
                format!("{total} particles with {d} coordinates cannot be simulated"),
                format!("Give from 1 to {MAX_DIMENSION} coordinates each, and from 1 to {MOST_COORDINATES} in all"),
            ));
        }
        if total < count {
            let cause = format!("a population of {total} has no sample of {count}");
            return Err(Error::new(cause, "Give a larger --population"));
        }
        let mut frame = match &self.start {
            Start::Frame(frame) if total == count => frame.clone(),
            Start::Frame(frame) => frame.select(&resample(total, count, rng)),
            _ => self.with_species(Frame::new(0.0, d, self.positions(total, rng)?)?, rng)?,
        };
        if let Some(cell) = &self.cell {
            frame = frame.with_cell(cell.clone())?;
        }
        frame.ids.get_or_insert_with(|| (0..total as u64).collect());
        match self.system.friction.filter(|_| frame.velocities().is_none() || self.speed.is_some()) {
            None => Ok(frame),
            Some(friction) => {
                // Without friction there is no temperature, only what the noise adds over the run.
                let thermal = (self.system.nu / friction.max((self.dt * self.frames as f64).recip())).sqrt();
                frame.with_velocities(normals(total * d, self.speed.unwrap_or(thermal), rng))
            }
        }
    }

    fn positions(&self, count: usize, rng: &mut Rng) -> Result<Vec<f64>> {
        let d = self.dimension;
        let mut positions = normals(count * d, 1.0, rng);
        if let Start::Clumps(clumps) = &self.start {
            if clumps.is_empty() || clumps.iter().any(|(centre, _)| centre.len() > d) {
                let cause = format!("the clumps do not suit particles with {d} coordinates");
                return Err(Error::new(cause, "Give others with --clump, or change --dimension"));
            }
            for x in positions.chunks_exact_mut(d) {
                let (centre, sd) = &clumps[rng.random_range(0..clumps.len())];
                x.iter_mut().enumerate().for_each(|(axis, x)| *x = sd * *x + centre.get(axis).unwrap_or(&0.0));
            }
            return Ok(positions);
        }
        if let Some(arena) = self.system.arena {
            arena.centre.check("the centre of the arena", d)?;
            return Ok(if self.start == Start::Lattice {
                round_lattice(arena, count, rng)
            } else {
                scatter(arena, positions, rng)
            });
        }
        let side =
            |axis| self.cell.as_ref().and_then(|cell| cell.sides().get(axis)).filter(|side: &&f64| side.is_finite());
        let ends = self.system.walls_in(d)?.into_iter().enumerate();
        let closed: Vec<(usize, f64, f64)> = ends
            .map(|(axis, [low, high])| side(axis).map_or((axis, low, high - low), |&side| (axis, 0.0, side)))
            .filter(|(.., width)| width.is_finite())
            .collect();
        let rows = lattice(&closed.iter().map(|&(.., width)| width).collect::<Vec<_>>(), count);
        let sites = subset(count, rows.iter().product::<usize>().max(count), rng);
        for (x, mut site) in positions.chunks_exact_mut(d).zip(sites) {
            for (&(axis, low, width), &rows) in closed.iter().zip(&rows) {
                let share = ((site % rows) as f64 + 0.5) / rows as f64;
                x[axis] = low + width * if self.start == Start::Lattice { share } else { rng.random() };
                site /= rows;
            }
        }
        Ok(positions)
    }

    fn with_species(&self, frame: Frame, rng: &mut Rng) -> Result<Frame> {
        let named = self.system.species();
        let (names, shares): (Vec<&str>, Vec<f64>) = match &self.species[..] {
            [] => named.iter().map(|&name| (name, 1.0)).unzip(),
            given => given.iter().map(|(name, share)| (&name[..], *share as f64)).unzip(),
        };
        if names.is_empty() {
            return Ok(frame);
        }
        if let Some(name) = named.iter().find(|name| !names.contains(name)) {
            let cause = format!("a force is given for the species {name}, which has no count");
            return Err(Error::new(cause, format!("Add it to --species, if only as {name}=0")));
        }
        let (total, mut below) = (shares.iter().sum::<f64>(), 0.0);
        let mut kinds = Vec::new();
        for (kind, share) in shares.iter().enumerate() {
            below += share;
            kinds.resize((below / total * frame.len() as f64).round() as usize, kind);
        }
        let shuffled: Vec<usize> = subset(kinds.len(), kinds.len(), rng).into_iter().map(|k| kinds[k]).collect();
        frame.with_species(Species::new(&names, &shuffled)?)
    }
}

/// The rows along each side of the most even grid with at least so many sites.
fn lattice(widths: &[f64], count: usize) -> Vec<usize> {
    let mut rows = vec![1; widths.len()];
    while rows.iter().product::<usize>() < count {
        let gap = |axis: usize| widths[axis] / (rows[axis] + 1) as f64;
        let Some(widest) = (0..widths.len()).max_by(|&a, &b| gap(a).total_cmp(&gap(b))) else { break };
        rows[widest] += 1;
    }
    rows
}

/// Uniform positions, from standard normal ones.
fn scatter(Circle { centre, radius }: Circle, mut positions: Vec<f64>, rng: &mut Rng) -> Vec<f64> {
    let centre = centre.coordinates();
    for x in positions.chunks_exact_mut(centre.len()) {
        rescale(x, radius * rng.random::<f64>().powf((centre.len() as f64).recip()));
        x.iter_mut().zip(centre).for_each(|(x, centre)| *x += centre);
    }
    positions
}

/// Sites of the coarsest square grid that has so many inside.
fn round_lattice(Circle { centre, radius }: Circle, count: usize, rng: &mut Rng) -> Vec<f64> {
    let (centre, d) = (centre.coordinates(), centre.coordinates().len());
    let mut rows = (2.0 * (((count as f64).ln() - log_unit_ball(d)) / d as f64).exp()).ceil() as usize;
    loop {
        let site = |number: usize| -> Vec<f64> {
            let share = |axis: usize| ((number / rows.pow(axis as u32) % rows) as f64 + 0.5) / rows as f64;
            (0..d).map(|axis| centre[axis] + radius * (2.0 * share(axis) - 1.0)).collect()
        };
        let is_inside = |&number: &usize| squared_distance(&site(number), centre) < radius * radius;
        let inside: Vec<usize> = (0..rows.pow(d as u32)).filter(is_inside).collect();
        if inside.len() >= count {
            return subset(count, inside.len(), rng).into_iter().flat_map(|k| site(inside[k])).collect();
        }
        rows += 1;
    }
}
