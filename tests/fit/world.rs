//! Simulated particles with a known force, by plain Euler–Maruyama steps that share no code with the estimator.

use pairlaw::{Cell, Fit, Frame, Given, Model, Sketch, Sketcher};
use rand::seq::SliceRandom;
use rand::{RngExt, SeedableRng};
use rand_distr::StandardNormal;
use rand_xoshiro::Xoshiro256PlusPlus;

pub type Rng = Xoshiro256PlusPlus;

pub fn rng(seed: u64) -> Rng {
    Rng::seed_from_u64(seed)
}

pub fn normal(rng: &mut Rng) -> f64 {
    rng.sample(StandardNormal)
}

#[derive(Clone, Copy)]
pub struct World {
    pub phi: fn(f64) -> f64,
    pub particles: usize,
    pub dimension: usize,
    pub nu: f64,
    pub dt: f64,
    pub frames: usize,
    pub substeps: usize,
    /// With a periodic side the coupling is `sum` and the start uniform; without, `mean` and a standard normal.
    pub side: Option<f64>,
}

/// Repels at short range and attracts beyond.
pub const SWARM: World = World {
    phi: |r| 2.0 * r * (-r / 2.0).exp() - 4.0 * r * (-r * r).exp(),
    particles: 60,
    dimension: 2,
    nu: 0.002,
    dt: 0.05,
    frames: 41,
    substeps: 20,
    side: None,
};

/// Soft discs in a periodic square. The force ends at 1.
pub const DISCS: World = World {
    phi: |r| if r < 1.0 { -30.0 * r * (1.0 - r).powi(2) } else { 0.0 },
    particles: 50,
    dimension: 2,
    nu: 0.3,
    dt: 0.01,
    frames: 300,
    substeps: 5,
    side: Some(6.0),
};

impl World {
    /// Frames with identities.
    pub fn run(self, seed: u64) -> Vec<Frame> {
        self.run_with(seed, |_, _| {})
    }

    /// `after` may change the positions after each step of the given length.
    pub fn run_with(self, seed: u64, mut after: impl FnMut(&mut Vec<f64>, f64)) -> Vec<Frame> {
        let (mut rng, step) = (rng(seed), self.dt / self.substeps as f64);
        let mut start = || self.side.map_or(normal(&mut rng), |side| side * rng.random::<f64>());
        let mut x: Vec<f64> = (0..self.particles * self.dimension).map(|_| start()).collect();
        let mut frames = vec![self.frame(0.0, &x)];
        for frame in 1..self.frames {
            for _ in 0..self.substeps {
                let drift = self.drift(&x);
                for (x, drift) in x.iter_mut().zip(drift) {
                    *x += step * drift + (2.0 * self.nu * step).sqrt() * normal(&mut rng);
                }
                after(&mut x, step);
            }
            frames.push(self.frame(frame as f64 * self.dt, &x));
        }
        frames
    }

    pub fn drift(self, x: &[f64]) -> Vec<f64> {
        let (d, n) = (self.dimension, x.len() / self.dimension);
        let weight = if self.side.is_some() { 1.0 } else { 1.0 / n as f64 };
        let (mut drift, mut gap) = (vec![0.0; x.len()], vec![0.0; d]);
        for i in 0..n {
            for j in 0..i {
                let r = self.gap(&x[i * d..][..d], &x[j * d..][..d], &mut gap);
                let pull = weight * (self.phi)(r) / r;
                for (axis, gap) in gap.iter().enumerate() {
                    drift[i * d + axis] -= pull * gap;
                    drift[j * d + axis] += pull * gap;
                }
            }
        }
        drift
    }

    fn gap(self, a: &[f64], b: &[f64], gap: &mut [f64]) -> f64 {
        for ((gap, a), b) in gap.iter_mut().zip(a).zip(b) {
            *gap = self.side.map_or(a - b, |side| a - b - side * ((a - b) / side).round());
        }
        gap.iter().map(|gap| gap * gap).sum::<f64>().sqrt()
    }

    pub fn frame(self, time: f64, x: &[f64]) -> Frame {
        let wrapped = x.iter().map(|&x| self.side.map_or(x, |side| x.rem_euclid(side))).collect();
        let frame = Frame::new(time, self.dimension, wrapped).unwrap();
        let frame = frame.clone().with_ids((0..frame.len() as u64).collect()).unwrap();
        match self.side {
            Some(side) => frame.with_cell(Cell::new(vec![side; self.dimension]).unwrap()).unwrap(),
            None => frame,
        }
    }

    pub fn given(self) -> Given {
        Given::default().nu(self.nu)
    }
}

/// The same snapshot with other positions, in the same cell, and without identities.
pub fn anonymous(frame: &Frame, positions: Vec<f64>) -> Frame {
    let bare = Frame::new(frame.time(), frame.dimension(), positions).unwrap();
    frame.cell().into_iter().fold(bare, |bare, cell| bare.with_cell(cell.clone()).unwrap())
}

pub fn shuffled(frames: &[Frame]) -> Vec<Frame> {
    let mut rng = rng(0);
    let shuffle = |frame: &Frame| {
        let mut rows: Vec<&[f64]> = frame.positions().chunks(frame.dimension()).collect();
        rows.shuffle(&mut rng);
        anonymous(frame, rows.concat())
    };
    frames.iter().map(shuffle).collect()
}

/// Only the particles whose identities pass.
pub fn thinned(frame: &Frame, mut keep: impl FnMut(u64) -> bool) -> Frame {
    let particles = frame.ids().unwrap().iter().zip(frame.positions().chunks(frame.dimension()));
    let (ids, rows): (Vec<u64>, Vec<&[f64]>) = particles.filter(|(id, _)| keep(**id)).unzip();
    anonymous(frame, rows.concat()).with_ids(ids).unwrap()
}

pub fn sketch(model: Model, runs: &[Vec<Frame>]) -> Sketch {
    let mut sketcher = Sketcher::new(model).unwrap();
    for run in runs {
        run.iter().for_each(|frame| sketcher.push(frame.clone()).unwrap());
        sketcher.end_run();
    }
    sketcher.finish()
}

/// One run under the default model.
pub fn fit(frames: Vec<Frame>, given: Given) -> Fit {
    sketch(Model::default(), &[frames]).solve(given).unwrap()
}

/// The mean of `f(r, φ, low, high)` over the pair distances.
pub fn mean_over_pairs(fit: &Fit, f: impl Fn(f64, f64, f64, f64) -> f64) -> f64 {
    let kernel = fit.kernel();
    let term = |k: usize| {
        let weight = kernel.rho[k] * (kernel.r[k] - kernel.r[k - 1]);
        Some((weight * f(kernel.r[k], kernel.phi[k]?, kernel.low[k]?, kernel.high[k]?), weight))
    };
    let (sum, total) =
        (1..kernel.r.len()).filter_map(term).fold((0.0, 0.0), |sum, term| (sum.0 + term.0, sum.1 + term.1));
    sum / total
}

/// The relative error in L²(ρ̄).
pub fn error(fit: &Fit, truth: impl Fn(f64) -> f64) -> f64 {
    (mean_over_pairs(fit, |r, phi, _, _| (phi - truth(r)).powi(2))
        / mean_over_pairs(fit, |r, _, _, _| truth(r).powi(2)))
    .sqrt()
}

/// The fitted force over the true one.
pub fn strength(fit: &Fit, truth: impl Fn(f64) -> f64) -> f64 {
    mean_over_pairs(fit, |r, phi, _, _| phi * truth(r)) / mean_over_pairs(fit, |r, _, _, _| truth(r).powi(2))
}

/// The share of the pairs at whose distance the band holds the truth.
pub fn coverage(fit: &Fit, truth: impl Fn(f64) -> f64) -> f64 {
    mean_over_pairs(fit, |r, _, low, high| f64::from((low..=high).contains(&truth(r))))
}

/// A fit's force as a function, to compare another with.
pub fn force(fit: &Fit) -> impl Fn(f64) -> f64 {
    |r| fit.kernel().at(r.min(fit.kernel().r[fit.kernel().r.len() - 1])).unwrap_or(0.0)
}

#[track_caller]
pub fn assert_below(value: f64, limit: f64) {
    assert!(value < limit, "{value} is not below {limit}");
}
