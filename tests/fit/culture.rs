//! Dividing cells in a landscape, simulated apart from the library and sampled afresh at a few times.

use pairlaw::{Fit, Frame, Given, Model, Sampling, Species};
use rand::RngExt;
use rand::seq::SliceRandom;

use crate::world::*;

/// The cells that move, and those that are each other's partners.
const POPULATION: usize = 4000;
const GROUP: usize = 25;
const CENTRES: [[f64; 2]; 3] = [[-1.2, -0.4], [1.1, -0.6], [0.1, 1.3]];

#[derive(Clone, Copy)]
pub struct Culture {
    pub dimension: usize,
    pub cells: usize,
    pub times: &'static [f64],
    pub nu: f64,
    /// The outside force on the two first axes, and the rate of growth, for a cell of some type.
    pub push: fn(&[f64], usize) -> [f64; 2],
    pub growth: fn(&[f64], usize) -> f64,
    pub phi: Option<fn(f64) -> f64>,
    /// The first starts with equal shares of three types. In each other, one type has five times its share.
    pub runs: usize,
    /// Whether the frames say which type each cell is.
    pub is_labelled: bool,
}

pub const VALLEY: Culture = Culture {
    dimension: 4,
    cells: 500,
    times: &[0.0, 0.8, 2.0, 3.0],
    nu: 0.015,
    push: |x, _| [0.15 * (2.0 * x[0]).tanh() - 0.1 * x[0], 0.1 * (1.0 - x[1])],
    growth: |x, _| 0.25 * (2.0 * x[0]).tanh(),
    phi: None,
    runs: 1,
    is_labelled: false,
};

/// No sum of the fit's own functions.
pub fn adhesion(r: f64) -> f64 {
    r * (r - 1.5) / (1.0 + r * r).powi(2) * 2.0
}

pub fn fresh() -> Model {
    Model::default().sampling(Sampling::Independent)
}

pub fn fitted(runs: &[Vec<Frame>]) -> Fit {
    sketch(fresh(), runs).solve(Given::default()).unwrap()
}

impl Culture {
    pub fn sample(self, seed: u64) -> Vec<Vec<Frame>> {
        (0..self.runs).map(|number| self.run(number, &mut rng(100 * seed + number as u64))).collect()
    }

    fn run(self, number: usize, rng: &mut Rng) -> Vec<Frame> {
        let mut first = |_| {
            let kind = if number > 0 && rng.random_bool(4.0 / 7.0) { number % 3 } else { rng.random_range(0..3) };
            let x = (0..self.dimension).map(|axis| CENTRES[kind].get(axis).unwrap_or(&0.0) + 0.25 * normal(rng));
            (kind, Vec::from_iter(x))
        };
        let (mut cells, mut now) = (Vec::from_iter((0..POPULATION).map(&mut first)), self.times[0]);
        let mut frame = |&time: &f64| {
            (0..6).filter(|_| time > now).for_each(|_| cells = self.step(&cells, (time - now) / 6.0, rng));
            now = time;
            let seen = &cells[..self.cells];
            let frame = Frame::new(time, self.dimension, seen.iter().flat_map(|own| own.1.clone()).collect()).unwrap();
            let species = Species::new(&["a", "b", "c"], &Vec::from_iter(seen.iter().map(|own| own.0))).unwrap();
            if self.is_labelled { frame.with_species(species).unwrap() } else { frame }
        };
        self.times.iter().map(&mut frame).collect()
    }

    fn drift(self, group: &[(usize, Vec<f64>)]) -> Vec<Vec<f64>> {
        let of = |(kind, x): &(usize, Vec<f64>)| {
            let mut drift =
                Vec::from_iter((self.push)(x, *kind).into_iter().chain(std::iter::repeat(0.0)).take(x.len()));
            for (phi, (_, y)) in self.phi.into_iter().flat_map(|phi| group.iter().map(move |other| (phi, other))) {
                let r = x.iter().zip(y).map(|(x, y)| (x - y).powi(2)).sum::<f64>().sqrt().max(1e-9);
                let pull = phi(r) / r / (GROUP - 1) as f64;
                drift.iter_mut().zip(x.iter().zip(y)).for_each(|(sum, (x, y))| *sum += pull * (y - x));
            }
            drift
        };
        group.iter().map(of).collect()
    }

    /// Heun's rule, and then each cell leaves as many as its growth asks.
    fn step(self, cells: &[(usize, Vec<f64>)], h: f64, rng: &mut Rng) -> Vec<(usize, Vec<f64>)> {
        let mut moved = Vec::new();
        for group in cells.chunks(GROUP) {
            let shift = |group: &mut [(usize, Vec<f64>)], drift: &[Vec<f64>], time: f64| {
                let all = group.iter_mut().flat_map(|own| &mut own.1);
                all.zip(drift.iter().flatten()).for_each(|(x, drift)| *x += time * drift);
            };
            let (before, mut own) = (self.drift(group), group.to_vec());
            own.iter_mut().flat_map(|own| &mut own.1).for_each(|x| *x += (2.0 * self.nu * h).sqrt() * normal(rng));
            shift(&mut own, &before, h);
            let after = self.drift(&own);
            shift(&mut own, &before, -h / 2.0);
            shift(&mut own, &after, h / 2.0);
            moved.extend(own);
        }
        let masses = Vec::from_iter(moved.iter().map(|(kind, x)| (h * (self.growth)(x, *kind)).exp()));
        let (unit, mut sum, mut kept) =
            (masses.iter().sum::<f64>() / POPULATION as f64, rng.random::<f64>(), Vec::new());
        for (cell, mass) in moved.iter().zip(masses) {
            sum += mass / unit;
            kept.resize((sum as usize).min(POPULATION), cell.clone());
        }
        kept.shuffle(rng);
        kept
    }
}
