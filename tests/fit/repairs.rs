//! What trackers and cameras do to positions is mended, and said. The fit is then that of the clean tracks.

use pairlaw::{Fit, Frame, Given, Model, Species, Status};
use rand::RngExt;

use crate::society::assert_near;
use crate::verdicts::assert_verdict;
use crate::world::*;

/// `[frame][particle]`
pub type Tracks = Vec<Vec<[f64; 2]>>;

pub fn tracks(frames: &[Frame]) -> Tracks {
    frames.iter().map(|frame| frame.positions().as_chunks().0.to_vec()).collect()
}

/// As a record of the discs.
pub fn record(tracks: &Tracks) -> Vec<Frame> {
    tracks.iter().enumerate().map(|(k, x)| DISCS.frame(k as f64 * DISCS.dt, x.as_flattened())).collect()
}

pub fn fit_discs(runs: &[Vec<Frame>]) -> Fit {
    sketch(Model::default().cutoff(1.0), runs).solve(Given::default()).unwrap()
}

fn anywhere(rng: &mut Rng) -> [f64; 2] {
    [0; 2].map(|_| 6.0 * rng.random::<f64>())
}

#[track_caller]
fn assert_like(dirty: &Fit, clean: &Fit, words: &str) {
    assert!(dirty.warnings.concat().contains(words), "{words}: {:?}", dirty.warnings);
    assert_verdict(dirty, Status::Good, "");
    assert!((strength(dirty, force(clean)) - 1.0).abs() < 0.06, "{words}: {}", strength(dirty, force(clean)));
    assert_near(dirty.nu.value.unwrap(), clean.nu.value.unwrap(), 0.04);
}

#[test]
fn each_fault_is_mended_and_counted() {
    type Spoil = fn(&mut Tracks, &mut Rng);
    let faults: [(&str, Spoil); 8] = [
        ("identities were swapped", |x, _| {
            (0..5).for_each(|k| x[40 + 50 * k..].iter_mut().for_each(|x| x.swap(k, 20 + k)))
        }),
        ("strayed far", |x, rng| (1..30).for_each(|k| x[10 * k][k] = anywhere(rng))),
        ("290 positions at one fixed value", |x, rng| {
            (5..295).for_each(|k| x[k][rng.random_range(..50usize)] = [0.0; 2])
        }),
        ("1500 positions of tracks that are listed twice", |x, _| x.iter_mut().for_each(|x| x.extend_from_within(..5))),
        ("10 particles that never moved", |x, rng| {
            let dirt = [0; 10].map(|_| anywhere(rng));
            x.iter_mut().for_each(|x| x.extend(dirt.map(|spot| spot.map(|x| x + 0.005 * normal(rng)))));
        }),
        ("that a tracker filled in", |x, _| {
            for (k, i) in (1..299).flat_map(|k| [(k, k % 25), (k, 25 + k % 25)]) {
                let gap = [0, 1].map(|axis| (x[k + 1][i][axis] - x[k - 1][i][axis] + 3.0).rem_euclid(6.0) - 3.0);
                x[k][i] = [0, 1].map(|axis| x[k - 1][i][axis] + gap[axis] / 2.0);
            }
        }),
        ("29 frames that repeated", |x, _| (1..30).for_each(|k| x[10 * k] = x[10 * k - 1].clone())),
        ("pixels of 0.04", |x, _| x.iter_mut().flatten().flatten().for_each(|x| *x = (*x / 0.04).round() * 0.04)),
    ];
    let frames = DISCS.run(1);
    let clean = fit_discs(std::slice::from_ref(&frames));
    assert_eq!(clean.warnings, [""; 0]);
    for (words, spoil) in faults {
        let mut dirty = tracks(&frames);
        spoil(&mut dirty, &mut rng(2));
        assert_like(&fit_discs(&[record(&dirty)]), &clean, words);
    }
}

#[test]
fn nu_is_that_of_the_ordinary_steps_when_a_few_animals_are_mistaken_for_each_other() {
    let world = World { phi: |_| 0.0, particles: 5, nu: 0.002, frames: 2000, substeps: 1, ..SWARM };
    let (mut x, mut rng) = (tracks(&world.run(1)), rng(2));
    for k in (20..1980).step_by(20) {
        let (one, other) = (rng.random_range(..5usize), rng.random_range(1..5usize));
        (k..k + 3).for_each(|k| x[k][one] = x[k][(one + other) % 5].map(|x| x + 0.01 * normal(&mut rng)));
    }
    let frames = x.iter().enumerate().map(|(k, x)| world.frame(k as f64 * world.dt, x.as_flattened()));
    assert_near(fit(frames.collect(), Given::default()).nu.value.unwrap(), world.nu, 0.1);
}

#[test]
fn the_pauses_between_bursts_are_left_out() {
    let frames = World { frames: 900, ..DISCS }.run(1);
    let bursts = Vec::from_iter(frames.chunks(30).map(|some| some[..10].to_vec()));
    assert_like(&fit_discs(&[bursts.concat()]), &fit_discs(&bursts), "left out the 29 of 299 intervals");
}

#[test]
fn clean_tracks_are_left_alone() {
    let worlds = [
        SWARM,
        World { nu: 0.0, ..SWARM },
        World { substeps: 1, nu: 0.3, ..SWARM },
        World { dimension: 1, nu: 0.05, ..SWARM },
        World { particles: 4, nu: 0.05, frames: 300, ..SWARM },
        World { frames: 6, ..DISCS },
    ];
    for (number, world) in worlds.into_iter().enumerate() {
        let fit = sketch(Model::default(), &Vec::from_iter((0..4).map(|seed| world.run(seed)))).solve(world.given());
        let warnings = fit.unwrap().warnings;
        assert!(!warnings.concat().contains("left out"), "{number}: {warnings:?}");
    }
}

#[test]
fn obstacles_are_no_dirt_and_fit_as_a_species() {
    let (world, mut places) = (World { frames: 500, ..DISCS }, None);
    let frames = world.run_with(1, |x, _| {
        let places = places.get_or_insert_with(|| x[..20].to_vec());
        x[..20].copy_from_slice(places);
    });
    assert_verdict(&fit_discs(&[frames[1..].to_vec()]), Status::Misfit, "a species of their own");
    let species = Species::new(&["free", "pinned"], &Vec::from_iter((0..50).map(|i| usize::from(i < 10)))).unwrap();
    let mut named =
        fit_discs(&[frames[1..].iter().map(|own| own.clone().with_species(species.clone()).unwrap()).collect()]);
    assert_ne!(named.verdict.status, Status::Misfit, "{:?}", named.verdict);
    // Both pull the free ones.
    for _ in ["free", "pinned"] {
        assert_below(error(&named, DISCS.phi), 0.15);
        named.kernels.remove(0);
    }
}
