//! Several runs, merging, and frames that change in spacing, count and size.

use pairlaw::{Frame, Given, Model, Sketcher};
use rand::RngExt;

use crate::exact::shrinking;
use crate::world::*;

#[test]
fn merged_sketches_give_the_fit_of_the_joined_runs() {
    // In one box the runs share a grid, and the sums are the same. In open space each chooses its own.
    for (world, model, tolerance) in [(DISCS, Model::default().cutoff(1.0), 1e-6), (SWARM, Model::default(), 0.01)] {
        let runs = [(1, 20), (2, 90), (3, 41)].map(|(seed, frames)| World { frames, ..world }.run(seed));
        let joined = sketch(model, &runs).solve(Given::default()).unwrap();
        let mut merged = sketch(model, &[]);
        runs.into_iter().for_each(|run| merged.merge(&sketch(model, &[run])).unwrap());
        let merged = merged.solve(Given::default()).unwrap();
        assert_below(error(&merged, force(&joined)), tolerance);
        assert_eq!((merged.data.runs, merged.data.frames, merged.data.pairs), (3, 151, joined.data.pairs));
    }
}

#[test]
fn looking_at_a_stream_does_not_change_it() {
    let (frames, mut sketcher) = (SWARM.run(1), Sketcher::new(Model::default()).unwrap());
    frames[..20].iter().for_each(|frame| sketcher.push(frame.clone()).unwrap());
    assert_eq!(sketcher.clone().finish().solve(SWARM.given()).unwrap(), fit(frames[..20].to_vec(), SWARM.given()));
    frames[20..].iter().for_each(|frame| sketcher.push(frame.clone()).unwrap());
    assert_eq!(sketcher.finish().solve(SWARM.given()).unwrap(), fit(frames, SWARM.given()));
}

#[test]
fn many_short_runs_of_different_sizes() {
    let runs: Vec<_> =
        (0..300).map(|seed| World { particles: 5 + seed % 9, frames: 3, ..SWARM }.run(seed as u64)).collect();
    let fit = sketch(Model::default(), &runs).solve(Given::default()).unwrap();
    assert_below(error(&fit, SWARM.phi), 0.08);
    assert_eq!((fit.data.runs, fit.data.particles.min, fit.data.particles.max), (300, 5, 13));
}

#[test]
fn uneven_times_and_long_gaps() {
    let mut rng = rng(1);
    let frames = World { frames: 161, dt: 0.0125, substeps: 5, ..SWARM }.run(1);
    let random = frames.iter().filter(|_| rng.random_bool(0.3)).cloned().collect();
    let bursts = frames.iter().enumerate().filter(|(k, _)| k % 70 < 21).map(|(_, frame)| frame.clone()).collect();
    for frames in [random, bursts] {
        let fit = fit(frames, Given::default());
        assert_below(error(&fit, SWARM.phi), 0.2);
        assert_below(0.8, coverage(&fit, SWARM.phi));
        assert_below((fit.nu.value.unwrap() / SWARM.nu - 1.0).abs(), 0.08);
    }
}

#[test]
fn particles_that_die_are_not_read_as_force() {
    // The outermost goes each time, which would look like attraction.
    let mut steps = 0;
    let frames = World { particles: 90, ..SWARM }.run_with(1, |x, _| {
        steps += 1;
        if steps % 70 == 0 {
            let far =
                (0..x.len() / 2).max_by(|&i, &j| x[2 * i].hypot(x[2 * i + 1]).total_cmp(&x[2 * j].hypot(x[2 * j + 1])));
            x.drain(2 * far.unwrap()..2 * far.unwrap() + 2);
        }
    });
    let fit = fit(shuffled(&frames), SWARM.given());
    assert_below(error(&fit, SWARM.phi), 0.08);
    assert!(fit.warnings.iter().any(|warning| warning.contains("left out 11 of 40 intervals")), "{:?}", fit.warnings);
}

#[test]
fn missed_detections_with_and_without_identities() {
    let missing = |seed: u64| {
        let (mut rng, frames) = (rng(seed), World { particles: 150, ..SWARM }.run(seed));
        Vec::from_iter(frames.iter().map(|frame| thinned(frame, |_| rng.random_bool(0.95))))
    };
    let whole = |seed: u64| World { particles: 150, ..SWARM }.run(seed);
    let mean = |frames: &dyn Fn(u64) -> Vec<Frame>| {
        (0..8).map(|seed| error(&fit(frames(seed), Given::default()), SWARM.phi)).sum::<f64>() / 8.0
    };
    assert_below(mean(&missing), 1.1 * mean(&whole));
    let frames = missing(2);
    assert_below(error(&fit(frames.clone(), Given::default()), SWARM.phi), 0.12);
    let blind = fit(shuffled(&frames), SWARM.given());
    assert_below(error(&blind, SWARM.phi), 0.5);
    assert_below(0.8, coverage(&blind, SWARM.phi));
}

#[test]
fn a_cloud_that_shrinks_or_grows_a_thousandfold() {
    let frames = shrinking(2, (0..700).map(|k| 0.01 * f64::from(k)));
    let reversed = frames.iter().rev().map(|frame| Frame::new(-frame.time(), 2, frame.positions().to_vec()).unwrap());
    for (frames, sign) in [(frames.clone(), 1.0), (reversed.collect(), -1.0)] {
        let fit = fit(frames, Given::default().nu(0.0));
        [0.003, 0.03, 0.3, 3.0].into_iter().for_each(|r| assert_below((force(&fit)(r) / r - sign).abs(), 0.02));
    }
}

#[test]
fn a_far_stray_does_not_spoil_the_resolution() {
    let with_stray = |frame: &Frame| anonymous(frame, [frame.positions(), &[4e7, 1e7]].concat());
    let fit = fit(SWARM.run(1).iter().map(with_stray).collect(), SWARM.given());
    assert_below(error(&fit, SWARM.phi), 0.1);
}

#[test]
fn everyone_may_start_on_one_spot() {
    let world = World { phi: |r| r, nu: 0.5, frames: 60, ..SWARM };
    let run = |seed| {
        let mut first = true;
        let mut frames = world.run_with(seed, |x, _| {
            if std::mem::take(&mut first) {
                x.iter_mut().for_each(|x| *x *= 1e-3)
            }
        });
        frames[0] = world.frame(0.0, &[0.0; 120]);
        frames
    };
    assert_below(error(&sketch(Model::default(), &[run(1), run(2), run(3)]).solve(world.given()).unwrap(), |r| r), 0.2);
}

#[test]
fn rows_that_were_shuffled_are_not_identities() {
    let numbered = |frame: Frame| frame.with_ids((0..60).collect()).unwrap();
    let frames = shuffled(&SWARM.run(1));
    let fooled = fit(frames.iter().cloned().map(numbered).collect(), SWARM.given());
    assert!(!fooled.data.ids && fooled.warnings[0].contains("identities are not used"));
    assert_below(error(&fooled, force(&fit(frames, SWARM.given()))), 1e-3);
}
