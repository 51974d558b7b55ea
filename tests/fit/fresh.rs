//! A fresh sample in every frame, drawn from the exact mean-field solution of φ(r) = r.

use pairlaw::{Confinement, Fit, Frame, Given, Model, Outside, Sampling, Status};
use rand::seq::IndexedRandom;
use rayon::prelude::*;

use crate::verdicts::assert_verdict;
use crate::world::*;

const NU: f64 = 0.1;

/// Two clusters that close in as e⁻ᵗ, while their variance relaxes to ν.
fn sample(dimension: usize, seed: u64, frames: &[(f64, usize)]) -> Vec<Frame> {
    let mut rng = rng(seed);
    let mut frame = |&(time, count): &(f64, usize)| {
        let (offset, sd) = (1.5 * (-time).exp(), (NU + (0.5 - NU) * (-2.0 * time).exp()).sqrt());
        let mut positions: Vec<f64> = (0..count * dimension).map(|_| sd * normal(&mut rng)).collect();
        positions.iter_mut().step_by(dimension).for_each(|x| *x += offset * normal(&mut rng).signum());
        Frame::new(time, dimension, positions).unwrap()
    };
    frames.iter().map(&mut frame).collect()
}

fn even(frames: u32, dt: f64) -> Vec<(f64, usize)> {
    (0..frames).map(|k| (dt * f64::from(k), 300)).collect()
}

/// A harmonic well would do what this force does, so it must be ruled out.
fn unconfined() -> Model {
    Model::default().sampling(Sampling::Independent).confinement(Confinement::None)
}

fn independent(frames: Vec<Frame>, given: Given) -> Fit {
    sketch(unconfined(), &[frames]).solve(given).unwrap()
}

#[test]
fn few_uneven_times_and_sizes_with_nu_given_or_not() {
    let frames = [(0.0, 500), (0.2, 250), (0.5, 700), (0.9, 400), (1.5, 600), (2.2, 300)];
    for (dimension, nu) in [(1, Some(NU)), (3, Some(NU)), (3, None), (20, None)] {
        let fits: Vec<Fit> =
            (0..8).map(|seed| independent(sample(dimension, seed, &frames), Given::default().nu(nu))).collect();
        let mean = |part: &dyn Fn(&Fit) -> f64| fits.iter().map(part).sum::<f64>() / 8.0;
        assert_below(mean(&|fit| error(fit, |r| r)), 0.3);
        assert_below(0.85, mean(&|fit| coverage(fit, |r| r)));
        assert_below(mean(&|fit| (fit.nu.value.unwrap() - NU).abs() / fit.nu.sd.unwrap_or(1.0)), 1.5);
        assert!(fits.iter().all(|fit| fit.verdict.status != Status::Misfit));
    }
}

#[test]
fn more_frames_than_are_held() {
    assert_below(error(&independent(sample(2, 1, &even(150, 0.01)), Given::default().nu(NU)), |r| r), 0.1);
}

#[test]
fn they_are_recognised_when_the_option_is_forgotten() {
    let frames = sample(3, 1, &even(12, 0.15));
    let numbered = frames.iter().map(|frame| frame.clone().with_ids((0..300).collect()).unwrap()).collect();
    for forgotten in [frames.clone(), numbered].map(|frames| fit(frames, Given::default().nu(NU))) {
        assert!(
            forgotten.model.sampling == Sampling::Independent && forgotten.warnings.concat().contains("--independent")
        );
        let said = sketch(Model::default().sampling(Sampling::Independent), std::slice::from_ref(&frames));
        assert_eq!(forgotten.kernels, said.solve(Given::default().nu(NU)).unwrap().kernels);
    }
    let forgotten = sketch(Model::default().confinement(Confinement::None), std::slice::from_ref(&frames));
    assert_eq!(
        forgotten.solve(Given::default().nu(NU)).unwrap().kernels,
        independent(frames, Given::default().nu(NU)).kernels
    );
}

#[test]
fn a_population_at_rest_gives_the_force_over_nu() {
    let late: Vec<_> = even(12, 1.0).into_iter().map(|(time, count)| (20.0 + time, count)).collect();
    let fit = independent(sample(2, 1, &late), Given::default());
    assert!(fit.model.per_nu && fit.nu.value.is_none());
    assert_verdict(&fit, Status::Weak, "only φ/ν");
    assert_below(error(&fit, |r| r / NU), 0.35);
    assert_below(0.8, coverage(&fit, |r| r / NU));
}

#[test]
fn with_a_drift() {
    let moved = |frame: &Frame| anonymous(frame, frame.positions().iter().map(|x| x + 2.0 * frame.time()).collect());
    let model = Model::default().sampling(Sampling::Independent).confinement(Confinement::Drift);
    let fit = sketch(model, &[sample(2, 1, &even(12, 0.15)).iter().map(moved).collect()])
        .solve(Given::default().nu(NU))
        .unwrap();
    let Some(Outside::Drift { velocity }) = &fit.confinement else { panic!("no drift") };
    velocity.value.iter().for_each(|v| assert_below((v - 2.0).abs(), 0.1));
    assert_below(error(&fit, |r| r), 0.2);
}

/// Most of them go in bulk, and only some get replicates.
#[test]
fn many_runs_of_tiny_samples() {
    // Under φ(r) = r, a Gaussian cloud stays one, and its variance relaxes to ν.
    let (nu, model) = (0.1, unconfined());
    let one = |seed: u64| {
        let mut rng = rng(seed);
        let mut frame = |k: u32| {
            let (time, mut x) = (0.1 * f64::from(k), vec![0.0; 16]);
            x.fill_with(|| (nu + (1.0 - nu) * (-2.0 * time).exp()).sqrt() * normal(&mut rng));
            Frame::new(time, 2, x).unwrap()
        };
        let runs = Vec::from_iter((0..1000).map(|_| (0..8).map(&mut frame).collect()));
        let fit = sketch(model, &runs).solve(Given::default().nu(nu)).unwrap();
        assert_eq!(fit.data.pairs, Some(1000 * 8 * 28));
        // Gaussian clouds show little more than one mode of the force, so a fit may be weak.
        assert_ne!(fit.verdict.status, Status::Misfit);
        [error(&fit, |r| r), coverage(&fit, |r| r)]
    };
    let all: Vec<[f64; 2]> = (0..12).into_par_iter().map(one).collect();
    assert_below(all.iter().map(|own| own[0]).sum::<f64>() / 12.0, 0.06);
    assert_below(0.88, all.iter().map(|own| own[1]).sum::<f64>() / 12.0);
}

#[test]
fn slices_merge_into_the_whole_and_each_can_be_fitted_alone() {
    let (crowd, mut rng) =
        (crate::crowds::Crowd { particles: 6000, frames: 12, dt: 0.1, ..crate::crowds::RING }, rng(1));
    let mut sample = |frame: &Frame| {
        let rows = Vec::from_iter(frame.positions().chunks(2));
        anonymous(frame, rows.sample(&mut rng, 400).flat_map(|row| row.to_vec()).collect())
    };
    let (frames, model) = (Vec::from_iter(crowd.run(1).iter().map(&mut sample)), unconfined());
    let [mut merged, middle, late] = [0..4, 4..6, 6..u64::MAX].map(|slice| {
        let mut sketcher = pairlaw::Sketcher::new(model).unwrap().slice(slice);
        frames.iter().for_each(|frame| sketcher.push(frame.clone()).unwrap());
        sketcher.finish()
    });
    let given = Given::default().nu(crowd.nu);
    for alone in [&merged, &middle, &late] {
        assert_below(0.8, coverage(&alone.solve(given).unwrap(), crowd.phi()));
    }
    [middle, late].iter().for_each(|own| merged.merge(own).unwrap());
    assert_below(error(&merged.solve(given).unwrap(), force(&sketch(model, &[frames]).solve(given).unwrap())), 0.03);
}
