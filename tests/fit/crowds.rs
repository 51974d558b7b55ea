//! Large frames: more particles, frames and runs must give a smaller error and a narrower band.

use pairlaw::{Fit, Frame, Given, Model, Sketch, Species, Status, Stepping};
use rand::RngExt;
use rayon::prelude::*;

use crate::world::*;

/// φ(r) = a·r³ + b·r, whose mean over all particles follows from their moments. So any number is simulated exactly.
#[derive(Clone, Copy)]
pub struct Crowd {
    pub a: f64,
    pub b: f64,
    pub particles: usize,
    pub dimension: usize,
    pub frames: usize,
    /// With one, the model is stepped. With more, each is a step of Heun's.
    pub substeps: usize,
    pub nu: f64,
    pub dt: f64,
}

pub const RING: Crowd =
    Crowd { a: 0.15, b: -0.6, particles: 2000, dimension: 2, frames: 6, substeps: 2, nu: 0.05, dt: 0.05 };
const SPRINGS: Crowd = Crowd { a: 0.0, b: 1.0, ..RING };

impl Crowd {
    pub fn phi(self) -> impl Fn(f64) -> f64 + Copy {
        move |r| self.a * r.powi(3) + self.b * r
    }

    pub fn run(self, seed: u64) -> Vec<Frame> {
        self.run_with(seed, |_| 1.0)
    }

    /// Each particle pulls with the weight that its place at the start gives it. The frames do not have the weights.
    pub fn run_with(self, seed: u64, weight: impl Fn(&[f64]) -> f64) -> Vec<Frame> {
        let (mut rng, d) = (rng(seed), self.dimension);
        let x = Vec::from_iter((0..self.particles).flat_map(|k| self.start(k, &mut rng)));
        let weights = Vec::from_iter(x.chunks(d).map(weight));
        self.run_from(x, &weights, rng)
    }

    /// The same population in particles that are all alike: each place at the start is taken by this chance.
    pub fn run_drawn(self, seed: u64, chance: impl Fn(&[f64]) -> f64) -> Vec<Frame> {
        let mut rng = rng(seed);
        let taken = |k| Some(self.start(k, &mut rng)).filter(|x| rng.random_bool(chance(x)));
        let x = (0..).filter_map(taken).take(self.particles).flatten().collect();
        self.run_from(x, &vec![1.0; self.particles], rng)
    }

    /// A narrow clump, and a wide one beside it.
    fn start(self, particle: usize, rng: &mut Rng) -> Vec<f64> {
        let (offset, sd) = if particle.is_multiple_of(2) { (0.0, 0.25) } else { (1.0, 0.7) };
        (0..self.dimension).map(|axis| f64::from(axis == 0) * offset + sd * normal(rng)).collect()
    }

    fn run_from(self, mut x: Vec<f64>, weights: &[f64], mut rng: Rng) -> Vec<Frame> {
        let (d, h) = (self.dimension, self.dt / self.substeps as f64);
        let frame = |k: usize, x: &[f64]| {
            let frame = Frame::new(k as f64 * self.dt, d, x.to_vec()).unwrap();
            frame.with_ids((0..self.particles as u64).collect()).unwrap()
        };
        let mut frames = vec![frame(0, &x)];
        for step in 1..=(self.frames - 1) * self.substeps {
            let first = self.drift(&x, weights);
            x.iter_mut().zip(&first).for_each(|(x, f)| *x += h * f + (2.0 * self.nu * h).sqrt() * normal(&mut rng));
            if self.substeps > 1 {
                let second = self.drift(&x, weights);
                x.iter_mut()
                    .zip(second.iter().zip(first))
                    .for_each(|(x, (second, first))| *x += h * (second - first) / 2.0);
            }
            frames.extend(step.is_multiple_of(self.substeps).then(|| frame(step / self.substeps, &x)));
        }
        frames
    }

    pub fn drift(self, x: &[f64], weights: &[f64]) -> Vec<f64> {
        let (d, total) = (self.dimension, weights.iter().sum::<f64>());
        let mean =
            |x: &[f64], f: &dyn Fn(&[f64]) -> f64| x.chunks(d).zip(weights).map(|(x, w)| w * f(x)).sum::<f64>() / total;
        let centre = Vec::from_iter((0..d).map(|a| mean(x, &|x| x[a])));
        let y = Vec::from_iter(x.iter().zip(centre.iter().cycle()).map(|(x, centre)| x - centre));
        let square = |y: &[f64]| y.iter().map(|y| y * y).sum::<f64>();
        let second = Vec::from_iter((0..d * d).map(|k| mean(&y, &|y| y[k / d] * y[k % d])));
        let (third, spread) = (Vec::from_iter((0..d).map(|a| mean(&y, &|y| square(y) * y[a]))), mean(&y, &square));
        let pull = |y: &[f64], a: usize| {
            let sheared: f64 = (0..d).map(|b| second[a * d + b] * y[b]).sum();
            -self.b * y[a] - self.a * ((square(y) + spread) * y[a] + 2.0 * sheared - third[a])
        };
        y.chunks(d).flat_map(|y| (0..d).map(move |a| pull(y, a))).collect()
    }

    /// The root mean square over some seeds of the error and of the band's half-width, as shares of the force.
    fn scores(self, runs: u64, seeds: u64) -> [f64; 2] {
        let one = |seed: u64| {
            let runs = Vec::from_iter((0..runs).map(|run| self.run(100 * seed + run)));
            let fit = sketch(Model::default().stepping(Stepping::Continuous), &runs).solve(Given::default()).unwrap();
            assert_ne!(fit.verdict.status, Status::Misfit, "{:?}", fit.verdict);
            [error(&fit, self.phi()), width(&fit, self.phi()), coverage(&fit, self.phi())]
        };
        let all: Vec<[f64; 3]> = (0..seeds).into_par_iter().map(one).collect();
        assert_below(0.85, all.iter().map(|own| own[2]).sum::<f64>() / seeds as f64);
        [0, 1].map(|k| (all.iter().map(|own| own[k].powi(2)).sum::<f64>() / seeds as f64).sqrt())
    }
}

/// The band's half-width, as a share of the force.
pub fn width(fit: &Fit, truth: impl Fn(f64) -> f64) -> f64 {
    let square = mean_over_pairs(fit, |_, _, low, high| (high - low).powi(2) / 4.0);
    (square / mean_over_pairs(fit, |r, _, _, _| truth(r).powi(2))).sqrt()
}

/// Thirty-two times the data would cut the noise nearly sixfold. The problem is ill-posed, so a half is asked.
#[track_caller]
fn assert_shrinks(less: [f64; 2], more: [f64; 2]) {
    assert!(more[0] < less[0] / 2.0 && more[1] < less[1] / 2.0, "error and band went from {less:?} to {more:?}");
}

#[test]
fn more_particles_give_a_better_force_on_a_line_and_in_the_plane() {
    for dimension in [1, 2] {
        let [few, many] = [2000, 64_000].map(|particles| Crowd { particles, dimension, ..RING }.scores(1, 6));
        assert_shrinks(few, many);
    }
}

#[test]
fn so_do_more_frames_and_more_runs_down_to_two_frames() {
    let two = Crowd { frames: 2, particles: 3000, ..RING };
    let least = two.scores(1, 8);
    assert_shrinks(least, two.scores(32, 4));
    assert_shrinks(least, Crowd { frames: 33, ..two }.scores(1, 4));
    assert_shrinks(least, Crowd { particles: 96_000, ..two }.scores(1, 4));
}

#[test]
fn a_few_large_frames_of_springs_do_not_collapse() {
    for (particles, frames, limit) in [(2000, 2, 0.3), (20_000, 5, 0.1), (100_000, 3, 0.1)] {
        assert_below(Crowd { particles, frames, ..SPRINGS }.scores(1, 3)[0], limit);
    }
}

/// Above a quarter of a million, only a stratified sample of the particles is paired.
#[test]
fn a_stratified_sample_has_the_information_of_all_particles() {
    let (crowd, thinned) =
        (Crowd { particles: 600_000, dimension: 3, frames: 4, ..RING }, Crowd { particles: 131_072, ..RING });
    let [all, some] = [crowd.particles, thinned.particles].map(|particles| Crowd { particles, ..crowd }.scores(1, 1));
    assert!(all[1] < 0.8 * some[1] && all[0] < all[1], "{all:?} against {some:?}");
}

/// The band also covers a regression on the steps, whose noise the sampled forces multiply.
#[test]
fn a_million_tracks_keep_a_narrow_band() {
    let crowd = Crowd { particles: 1_000_000, dimension: 3, frames: 16, dt: 0.03, ..RING };
    let fit = fit(crowd.run(2), Given::default());
    assert_eq!(fit.verdict.status, Status::Good, "{:?}", fit.verdict);
    assert_below(width(&fit, crowd.phi()), 0.15);
}

#[test]
fn a_large_stepped_model_of_two_species_on_a_line() {
    let crowd = Crowd { particles: 40_000, dimension: 1, substeps: 1, nu: 1e-4, dt: 0.2, ..RING };
    let kinds = Species::new(&["a", "b"], &Vec::from_iter((0..crowd.particles).map(|k| k % 2))).unwrap();
    let frames = crowd.run(1).into_iter().map(|frame| frame.with_species(kinds.clone()).unwrap()).collect();
    let saved = sketch(Model::default(), &[frames]).to_bytes().unwrap();
    let pooled = fit(crowd.run(1), Given::default());
    assert_below(error(&pooled, crowd.phi()), 0.02);
    let fit = Sketch::read(&saved[..]).unwrap().solve(Given::default()).unwrap();
    assert_eq!((fit.model.stepping, fit.kernels.len()), (Stepping::Discrete, 4));
    assert_below((fit.nu.value.unwrap() / crowd.nu - 1.0).abs(), 0.05);
    for (kernel, r) in fit.kernels.iter().flat_map(|kernel| [0.3, 0.6].map(|r| (kernel, r))) {
        let (low, high) = kernel.band(r).unwrap();
        assert!((kernel.at(r).unwrap() - crowd.phi()(r)).abs() < high - low, "{low} to {high} at {r}");
    }
}
