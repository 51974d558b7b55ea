//! Each verdict on data that earn it, and none on data that do not.

use pairlaw::{Confinement, Coupling, Fit, Frame, Given, Model, Sampling, Status};
use rand::RngExt;

use crate::world::*;

#[track_caller]
pub fn assert_verdict(fit: &Fit, status: Status, words: &str) {
    assert!(fit.verdict.status == status && fit.verdict.reasons.concat().contains(words), "{:?}", fit.verdict);
}

/// With identities and without, with ν given and estimated.
fn every_way(model: Model, frames: &[Frame], nu: f64) -> Vec<Fit> {
    let sketches = [frames.to_vec(), shuffled(frames)].map(|frames| sketch(model, &[frames]));
    sketches
        .iter()
        .flat_map(|sketch| [Some(nu), None].map(|nu| sketch.solve(Given::default().nu(nu)).unwrap()))
        .collect()
}

#[track_caller]
fn misfit(model: Model, frames: &[Frame], nu: f64, words: &str) {
    every_way(model, frames, nu).iter().for_each(|fit| assert_verdict(fit, Status::Misfit, words));
}

fn unboxed(frame: &Frame) -> Frame {
    Frame::new(frame.time(), 2, frame.positions().to_vec()).unwrap().with_ids(frame.ids().unwrap().to_vec()).unwrap()
}

const FREE: World = World { phi: |_| 0.0, particles: 100, nu: 0.05, frames: 200, substeps: 4, ..SWARM };

#[test]
fn right_models_raise_no_alarm() {
    let worlds = [
        (SWARM, None),
        (World { nu: 0.0, substeps: 100, ..SWARM }, None),
        (World { nu: 0.3, frames: 150, substeps: 5, ..SWARM }, None),
        (World { dt: 0.3, frames: 200, particles: 30, ..SWARM }, None),
        (World { dimension: 1, nu: 0.05, ..SWARM }, None),
        (World { dimension: 6, nu: 0.02, substeps: 5, ..SWARM }, None),
        (World { particles: 6, nu: 0.05, frames: 300, ..SWARM }, None),
        (DISCS, None),
        (DISCS, Some(1.0)),
    ];
    for (number, (world, cutoff)) in worlds.into_iter().enumerate() {
        for seed in 0..3 {
            for fit in every_way(Model::default().cutoff(cutoff), &world.run(seed), world.nu) {
                assert!(fit.verdict.status != Status::Misfit, "world {number}, seed {seed}: {:?}", fit.verdict);
            }
        }
    }
}

#[test]
fn free_particles_are_good_and_near_zero() {
    for world in [World { nu: 0.5, frames: 600, substeps: 1, ..FREE }, World { side: Some(8.0), ..FREE }] {
        let fits: Vec<Fit> = (0..4).flat_map(|seed| every_way(Model::default(), &world.run(seed), world.nu)).collect();
        fits.iter().for_each(|fit| assert_verdict(fit, Status::Good, ""));
        assert_below(0.9, fits.iter().map(|fit| coverage(fit, |_| 0.0)).sum::<f64>() / fits.len() as f64);
    }
}

/// The cloud hardly spreads in this time, so a force that would hold it together cannot be told from none.
#[test]
fn a_band_around_zero_that_has_room_for_a_strong_force_is_weak() {
    for world in [World { frames: 50, ..FREE }, World { nu: 1.0, dt: 0.01, frames: 20, ..SWARM }] {
        for fit in every_way(Model::default(), &world.run(1), world.nu) {
            assert_verdict(&fit, Status::Weak, "Add frames");
        }
    }
}

#[test]
fn a_few_noisy_frames_are_weak() {
    let world = World { particles: 8, frames: 6, nu: 0.5, ..SWARM };
    every_way(Model::default(), &world.run(1), world.nu)
        .iter()
        .for_each(|fit| assert_verdict(fit, Status::Weak, "Add frames"));
}

#[test]
fn a_periodic_box_that_was_not_declared() {
    let frames: Vec<Frame> = DISCS.run(1).iter().map(unboxed).collect();
    misfit(Model::default(), &frames, DISCS.nu, "--box 6,");
    let still = sketch(Model::default().sampling(Sampling::Equilibrium), &[frames]).solve(Given::default()).unwrap();
    assert_verdict(&still, Status::Misfit, "--box 6,");
}

#[test]
fn walls_flat_and_round() {
    let square = |x: &mut Vec<f64>, _| x.iter_mut().for_each(|x| *x = ((*x - 1.0).rem_euclid(4.0) - 2.0).abs() - 1.0);
    let disc = |x: &mut Vec<f64>, _| {
        for x in x.chunks_mut(2) {
            let r = x[0].hypot(x[1]);
            x.iter_mut().for_each(|x| *x *= ((r + 1.0).rem_euclid(2.0) - 1.0).abs() / r);
        }
    };
    // For a disc it may also be a window, which leaves out the rim.
    for (frames, words) in [(FREE.run_with(1, square), "--walls -"), (FREE.run_with(1, disc), "--w")] {
        misfit(Model::default(), &frames[1..], FREE.nu, words);
    }
}

#[test]
fn inertia() {
    let (world, mut rng) = (World { frames: 120, ..SWARM }, rng(1));
    let (mut x, mut v): (Vec<f64>, Vec<f64>) = (0..120).map(|_| (normal(&mut rng), 0.3 * normal(&mut rng))).unzip();
    let mut frame = |number: usize| {
        for _ in 0..10 {
            for (force, (x, v)) in world.drift(&x).into_iter().zip(x.iter_mut().zip(&mut v)) {
                *v += 0.005 * (force - 0.5 * *v) + 0.02 * normal(&mut rng);
                *x += 0.005 * *v;
            }
        }
        world.frame(0.05 * number as f64, &x)
    };
    misfit(Model::default(), &(0..world.frames).map(&mut frame).collect::<Vec<_>>(), 0.01, "inertia");
}

#[test]
fn an_outside_force_that_was_left_out() {
    let drifting = SWARM.run_with(1, |x, step| x.iter_mut().step_by(2).for_each(|x| *x += 0.5 * step));
    let squeezed = SWARM.run_with(1, |x, step| x.iter_mut().step_by(2).for_each(|x| *x -= 0.5 * step * *x));
    let world = World { nu: 0.3, frames: 800, substeps: 4, particles: 20, ..SWARM };
    let trapped = world.run_with(1, |x, step| x.iter_mut().for_each(|x| *x -= 2.0 * step * *x));
    for (frames, nu) in [(drifting, SWARM.nu), (squeezed, SWARM.nu), (trapped, world.nu)] {
        misfit(Model::default(), &frames, nu, "--confinement");
        let declared = every_way(Model::default().confinement(Confinement::General), &frames, nu);
        assert!(
            declared.iter().all(|fit| fit.verdict.status != Status::Misfit),
            "{:?}",
            declared.iter().map(|fit| &fit.verdict).collect::<Vec<_>>()
        );
    }
}

#[test]
fn a_rotation() {
    let turn = |x: &mut Vec<f64>, step: f64| {
        let (sin, cos) = (0.5 * step).sin_cos();
        x.chunks_mut(2).for_each(|x| x.copy_from_slice(&[cos * x[0] - sin * x[1], sin * x[0] + cos * x[1]]));
    };
    let frames = SWARM.run_with(1, turn);
    assert_verdict(&fit(frames.clone(), Given::default()), Status::Misfit, "circle");
    assert_verdict(&fit(shuffled(&frames), SWARM.given()), Status::Misfit, "rotation");
}

#[test]
fn a_cutoff_that_is_too_short_but_not_a_force_that_jumps_there() {
    misfit(Model::default().cutoff(0.5), &World { frames: 600, ..DISCS }.run(1), DISCS.nu, "longer --cutoff");
    let model = Model::default().cutoff(1.0).coupling(Coupling::Mean);
    misfit(model, &SWARM.run(1), SWARM.nu, "longer --cutoff");
    let bounded = World { phi: |r| if r < 1.0 { 3.0 * r } else { 0.0 }, ..SWARM };
    for fit in every_way(model, &bounded.run(1), bounded.nu) {
        assert_verdict(&fit, Status::Good, "");
        assert_below(error(&fit, bounded.phi), 0.1);
    }
}

#[test]
fn frames_too_far_apart_give_the_force_over_nu() {
    let world = World { phi: |r| 2.0 * r, nu: 0.5, dt: 3.0, frames: 100, substeps: 150, particles: 30, ..SWARM };
    let fits = every_way(Model::default(), &world.run(1), world.nu);
    fits.iter().for_each(|fit| assert_verdict(fit, Status::Misfit, "--equilibrium"));
    for fit in [&fits[1], &fits[3]] {
        assert!(fit.model.per_nu && fit.nu.value.is_none());
        assert_below(error(fit, |r| 4.0 * r), 0.25);
    }
}

#[test]
fn a_wrong_nu_and_positions_with_errors() {
    let (frames, mut rng) = (FREE.run(1), rng(2));
    assert_verdict(&fit(frames.clone(), Given::default().nu(0.15)), Status::Misfit, "ν ≈ 0.05");
    let blur = |frame: &Frame| {
        FREE.frame(
            frame.time(),
            &frame.positions().iter().map(|x| x + 0.2 * (rng.random::<f64>() - 0.5)).collect::<Vec<_>>(),
        )
    };
    // With identities the error is estimated instead.
    let blurred = shuffled(&frames.iter().map(blur).collect::<Vec<_>>());
    assert_verdict(&fit(blurred, Given::default()), Status::Misfit, "measured with error");
}

#[test]
fn an_equilibrium_that_is_none() {
    let spreading = sketch(Model::default().sampling(Sampling::Equilibrium), &[World { nu: 0.5, ..FREE }.run(1)]);
    assert_verdict(&spreading.solve(Given::default()).unwrap(), Status::Misfit, "no equilibrium");
}
