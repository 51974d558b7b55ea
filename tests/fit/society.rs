//! Simulated systems beyond one species of overdamped particles. Like `world`, it shares no code with the product.

use pairlaw::{Attribute, Bounds, Cell, Fit, Frame, Given, Kernel, Model, Species};
use rand::RngExt;

use crate::world::*;

pub const NAMES: [&str; 3] = ["A", "B", "C"];

#[derive(Clone, Copy, PartialEq)]
pub enum Space {
    /// With a standard normal start.
    Open,
    Periodic(f64),
    Walled(f64),
}

#[derive(Clone, Copy)]
pub struct Society {
    /// What the second species does to the first.
    pub phi: fn(usize, usize, f64) -> f64,
    pub species: usize,
    pub particles: usize,
    pub dimension: usize,
    pub space: Space,
    /// In a box, they start evenly, or about its middle with this standard deviation.
    pub spread: Option<f64>,
    pub cutoff: f64,
    /// From the numbers of all particles and of the neighbours.
    pub weight: fn(f64, f64) -> f64,
    pub nu: f64,
    /// The ν of the second species, over that of the others.
    pub livelier: f64,
    /// At order 2.
    pub friction: Option<f64>,
    /// The outside force at a position, along an axis.
    pub outside: fn(&[f64], usize) -> f64,
    /// In two dimensions, the pair potential also has this many times (x² − y²)(1 − r²)³, up to r = 1.
    pub skew: f64,
    pub dt: f64,
    pub frames: usize,
    /// One makes a stepped model.
    pub substeps: usize,
}

pub const FLOCK: Society = Society {
    phi: |_, _, r| (SWARM.phi)(r),
    species: 1,
    particles: 60,
    dimension: 2,
    space: Space::Open,
    spread: None,
    cutoff: f64::INFINITY,
    weight: |all, _| 1.0 / all,
    nu: 1e-4,
    livelier: 1.0,
    friction: None,
    outside: |_, _| 0.0,
    skew: 0.0,
    dt: 0.5,
    frames: 16,
    substeps: 1,
};

pub const LIQUID: Society = Society {
    phi: |_, _, r| (DISCS.phi)(r),
    particles: 100,
    space: Space::Periodic(8.0),
    cutoff: 1.0,
    weight: |_, _| 1.0,
    nu: 0.3,
    dt: 0.01,
    frames: 500,
    substeps: 8,
    ..FLOCK
};

impl Society {
    /// Frames with identities, species and, at order 2, velocities.
    pub fn run(self, seed: u64) -> Vec<Frame> {
        let (mut rng, h, count) = (rng(seed), self.dt / self.substeps as f64, self.particles * self.dimension);
        let mut start = || match (self.space, self.spread) {
            (Space::Open, _) => normal(&mut rng),
            (Space::Periodic(side) | Space::Walled(side), None) => side * rng.random::<f64>(),
            (Space::Periodic(side) | Space::Walled(side), Some(sd)) => side / 2.0 + sd * normal(&mut rng),
        };
        let mut x: Vec<f64> = (0..count).map(|_| start()).collect();
        let (mut v, mut force): (Vec<f64>, _) = ((0..count).map(|_| 0.3 * normal(&mut rng)).collect(), self.forces(&x));
        let mut frames = Vec::new();
        for frame in 0..self.frames {
            frames.push(self.frame(frame as f64 * self.dt, &x, &v));
            for _ in 0..self.substeps {
                // Continuous inertial motion is split symmetrically, so that positions and velocities keep in step.
                let half = if self.friction.is_some() && self.substeps > 1 { h / 2.0 } else { 0.0 };
                let mut kick = |v: &mut f64, k: usize, force: f64, h: f64| {
                    let nu = self.nu * if k / self.dimension % self.species == 1 { self.livelier } else { 1.0 };
                    *v += h * (force - self.friction.unwrap_or(0.0) * *v) + (2.0 * nu * h).sqrt() * normal(&mut rng);
                };
                for k in 0..count {
                    if self.friction.is_some() {
                        kick(&mut v[k], k, force[k], h - half);
                        x[k] += h * v[k];
                    } else {
                        kick(&mut x[k], k, force[k], h);
                    }
                    if let Space::Walled(side) = self.space
                        && !(0.0..side).contains(&x[k])
                    {
                        (x[k], v[k]) = (side - (side - x[k].abs()).abs(), -v[k]);
                    }
                }
                force = self.forces(&x);
                (0..count).filter(|_| half > 0.0).for_each(|k| kick(&mut v[k], k, force[k], half));
            }
        }
        frames
    }

    /// A run whose frames store the force on each particle, with noise of this standard deviation.
    pub fn with_forces(self, seed: u64, noise: f64) -> Vec<Frame> {
        let mut rng = rng(!seed);
        let mut store = |frame: Frame| {
            let forces = self.forces(frame.positions()).iter().map(|force| force + noise * normal(&mut rng)).collect();
            frame.with_attribute(Attribute::Force, forces).unwrap()
        };
        self.run(seed).into_iter().map(&mut store).collect()
    }

    /// Frames of the stationary state, after half as many that are left out. Each step shares half of its noise with
    /// the next (Leimkuhler and Matthews), which keeps that state right for long steps.
    pub fn equilibrium(self, seed: u64) -> Vec<Frame> {
        let (mut rng, h) = (rng(!seed), self.dt / self.substeps as f64);
        let mut x = Self { frames: 1, substeps: 1, ..self }.run(seed)[0].positions().to_vec();
        let mut noise = vec![0.0; x.len()];
        let next = |frame: usize| {
            for _ in 0..self.substeps {
                for (k, force) in self.forces(&x).into_iter().enumerate() {
                    let before = std::mem::replace(&mut noise[k], normal(&mut rng));
                    x[k] += h * force + (2.0 * self.nu * h).sqrt() * before.midpoint(noise[k]);
                    if let Space::Walled(side) = self.space {
                        x[k] = side - (side - x[k].abs()).abs();
                    }
                }
            }
            self.frame(frame as f64 * self.dt, &x, &[])
        };
        (0..self.frames * 3 / 2).map(next).collect::<Vec<_>>().split_off(self.frames / 2)
    }

    pub fn runs(self, count: u64) -> Vec<Vec<Frame>> {
        (0..count).map(|seed| self.run(seed)).collect()
    }

    /// The model that a user would give, with the stepping left to the data.
    pub fn model(self) -> Model {
        let walls = if let Space::Walled(side) = self.space { Bounds::new(&[[0.0, side]]).ok() } else { None };
        Model::default()
            .cutoff(self.cutoff.is_finite().then_some(self.cutoff))
            .inertial(self.friction.is_some())
            .walls(walls)
    }

    pub fn forces(self, x: &[f64]) -> Vec<f64> {
        let (d, n) = (self.dimension, self.particles);
        let (mut forces, mut neighbours, mut gap) = (vec![0.0; x.len()], vec![0.0; n], vec![0.0; d]);
        for (i, j) in (0..n).flat_map(|i| (0..i).map(move |j| (i, j))) {
            for (axis, gap) in gap.iter_mut().enumerate() {
                *gap = x[i * d + axis] - x[j * d + axis];
                if let Space::Periodic(side) = self.space {
                    *gap -= side * ((*gap / side + 1e3 + 0.5) as i64 - 1000) as f64;
                }
            }
            let r = gap.iter().map(|gap| gap * gap).sum::<f64>().sqrt().max(1e-300);
            for (own, other, sign) in [(i, j, -1.0), (j, i, 1.0)].into_iter().filter(|_| r < self.cutoff) {
                let pull = (self.phi)(own % self.species, other % self.species, r) / r;
                (0..d).for_each(|axis| forces[own * d + axis] += sign * (pull * gap[axis] + self.skewed(&gap, axis)));
                neighbours[own] += 1.0;
            }
        }
        let whole = |(k, force): (usize, f64)| {
            force * (self.weight)(n as f64, neighbours[k / d]) + (self.outside)(&x[k - k % d..][..d], k % d)
        };
        forces.into_iter().enumerate().map(whole).collect()
    }

    /// The gradient of the part of the pair potential that depends on the direction.
    pub fn skewed(self, z: &[f64], axis: usize) -> f64 {
        if self.skew == 0.0 {
            return 0.0;
        }
        let left = (1.0 - z[0] * z[0] - z[1] * z[1]).max(0.0);
        self.skew * left * left * z[axis] * ([2.0, -2.0][axis] * left - 6.0 * (z[0] * z[0] - z[1] * z[1]))
    }

    pub fn frame(self, time: f64, x: &[f64], v: &[f64]) -> Frame {
        let mut frame = match self.space {
            Space::Periodic(side) => Frame::new(time, self.dimension, x.iter().map(|x| x.rem_euclid(side)).collect())
                .and_then(|frame| frame.with_cell(Cell::new(vec![side; self.dimension])?)),
            _ => Frame::new(time, self.dimension, x.to_vec()),
        };
        if self.friction.is_some() {
            frame = frame.and_then(|frame| frame.with_velocities(v.to_vec()));
        }
        let kinds: Vec<usize> = (0..self.particles).map(|i| i % self.species).collect();
        let frame = frame.unwrap().with_species(Species::new(&NAMES[..self.species], &kinds).unwrap()).unwrap();
        frame.with_ids((0..self.particles as u64).collect()).unwrap()
    }

    /// Every kernel is within `limit` of the truth, and on average its band holds that.
    #[track_caller]
    pub fn assert_found(self, fit: &Fit, limit: f64) {
        assert_below(0.8, self.coverage_within(fit, limit));
    }

    /// Asserts the first part of that, and gives the mean coverage.
    #[track_caller]
    pub fn coverage_within(self, fit: &Fit, limit: f64) -> f64 {
        assert_eq!(fit.kernels.len(), self.species * self.species);
        let mut covered = 0.0;
        for kernel in &fit.kernels {
            let mut one = fit.clone();
            one.kernels = vec![kernel.clone()];
            let [a, b] = kinds(kernel);
            assert_below(error(&one, |r| (self.phi)(a, b, r)), limit);
            covered += coverage(&one, |r| (self.phi)(a, b, r)) / fit.kernels.len() as f64;
        }
        covered
    }
}

pub fn kinds(kernel: &Kernel) -> [usize; 2] {
    kernel
        .between
        .as_ref()
        .map_or([0; 2], |names| names.each_ref().map(|name| NAMES.iter().position(|own| own == name).unwrap()))
}

/// What an observer records of each frame.
#[derive(Clone, Copy)]
pub struct Observer {
    pub ids: bool,
    pub velocities: bool,
    /// The standard deviation of the error in a coordinate.
    pub error: f64,
    /// The chance of missing a particle.
    pub missing: f64,
    /// The range of each coordinate that is seen, with no word of a box.
    pub window: Option<[f64; 2]>,
}

pub const TRACKER: Observer = Observer { ids: true, velocities: false, error: 0.0, missing: 0.0, window: None };
pub const ANONYMOUS: Observer = Observer { ids: false, ..TRACKER };

impl Observer {
    pub fn records(self, runs: &[Vec<Frame>]) -> Vec<Vec<Frame>> {
        let mut rng = rng(99);
        let mut record = |frame: &Frame| {
            let d = frame.dimension();
            let x: Vec<f64> = frame.positions().iter().map(|x| x + self.error * normal(&mut rng)).collect();
            let in_view = |i: &usize| {
                self.window.is_none_or(|[low, high]| x[i * d..][..d].iter().all(|x| (low..high).contains(x)))
            };
            let rows: Vec<usize> =
                (0..frame.len()).filter(in_view).filter(|_| rng.random::<f64>() >= self.missing).collect();
            let vectors = |all: &[f64]| rows.iter().flat_map(|&i| all[i * d..][..d].to_vec()).collect();
            let species = frame.species().unwrap();
            let kinds: Vec<usize> = rows.iter().map(|&i| species.kinds()[i].into()).collect();
            let mut seen =
                Frame::new(frame.time(), d, vectors(&x))?.with_species(Species::new(species.names(), &kinds)?)?;
            if let Some(cell) = frame.cell().filter(|_| self.window.is_none()) {
                seen = seen.with_cell(cell.clone())?;
            }
            if let Some(velocities) = frame.velocities().filter(|_| self.velocities) {
                seen = seen.with_velocities(vectors(velocities))?;
            }
            if let Some(forces) = frame.attribute(Attribute::Force) {
                seen = seen.with_attribute(Attribute::Force, vectors(forces))?;
            }
            if self.ids { seen.with_ids(rows.iter().map(|&i| i as u64).collect()) } else { Ok(seen) }
        };
        runs.iter().map(|run| run.iter().map(|frame| record(frame).unwrap()).collect()).collect()
    }

    /// With ν left to the data.
    pub fn fit(self, model: Model, runs: &[Vec<Frame>]) -> Fit {
        let model = model.window(self.window.map(|ends| Bounds::new(&[ends]).unwrap()));
        sketch(model, &self.records(runs)).solve(Given::default()).unwrap()
    }
}

#[track_caller]
pub fn assert_near(value: f64, truth: f64, share: f64) {
    assert!((value / truth - 1.0).abs() < share, "{value} is not within {share} of {truth}");
}
