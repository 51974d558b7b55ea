//! Input that cannot be used gets a cause and a remedy, and odd input never gets a panic or a NaN.

use pairlaw::{Cell, Frame, Given, Model, Result, Sampling, Sketcher};
use rand::RngExt;
use rand::seq::IndexedRandom;

use crate::world::*;

#[track_caller]
fn assert_refused<T>(result: Result<T>, words: &[&str]) {
    let message = result.err().expect("should be refused").to_string();
    assert!(words.iter().all(|word| message.contains(word)), "{message}");
}

fn line(time: f64, positions: &[f64]) -> Frame {
    Frame::new(time, 1, positions.to_vec()).unwrap()
}

#[test]
fn frames_that_make_no_sense() {
    assert_refused(Frame::new(0.0, 2, vec![0.0; 3]), &["3 numbers", "2 coordinates"]);
    assert_refused(Frame::new(0.0, 1, vec![0.0, f64::NAN]), &["particle 1", "NaN"]);
    assert_refused(line(0.0, &[0.0, 1.0]).with_ids(vec![7, 7]), &["particle 7 appears twice"]);
    assert_refused(Cell::new(vec![0.0]), &["side of 0"]);
}

#[test]
fn a_refused_frame_leaves_the_stream_whole() {
    let (frames, mut sketcher) = (DISCS.run(1), Sketcher::new(Model::default().cutoff(1.0)).unwrap());
    let small = frames[9].clone().with_cell(Cell::new(vec![1.5, 9.0]).unwrap()).unwrap();
    frames[..9].iter().for_each(|frame| sketcher.push(frame.clone()).unwrap());
    assert_refused(sketcher.push(frames[3].clone()), &["the time goes from", "order of time"]);
    assert_refused(sketcher.push(line(99.0, &[0.0, 1.0])), &["1 coordinates here and 2 before"]);
    assert_refused(sketcher.push(small), &["more than half", "--cutoff 0.75"]);
    assert_refused(sketcher.push(Frame::new(99.0, 2, vec![0.0; 4]).unwrap()), &["periodic box", "--box"]);
    frames[9..].iter().for_each(|frame| sketcher.push(frame.clone()).unwrap());
    assert_eq!(
        sketcher.finish().solve(DISCS.given()),
        sketch(Model::default().cutoff(1.0), &[frames]).solve(DISCS.given())
    );
}

#[test]
fn data_that_hold_nothing_to_fit() {
    let solve = |model, frames: &[Frame]| sketch(model, &[frames.to_vec()]).solve(Given::default().nu(1.0));
    let (open, moving) = (Model::default(), [line(0.0, &[0.0, 1.0]), line(1.0, &[0.0, 2.0])]);
    assert_refused(solve(open, &[]), &["no frames"]);
    assert_refused(solve(open, &[line(0.0, &[0.0]), line(1.0, &[1.0])]), &["no pairs"]);
    assert_refused(solve(open, &moving[..1]), &["single frame", "--equilibrium"]);
    assert_refused(solve(open, &[line(0.0, &[0.0, 1.0]), line(1.0, &[1.0, 0.0])]), &["nothing moves"]);
    assert_refused(solve(open.cutoff(0.5), &moving), &["within the cutoff", "longer --cutoff"]);
    assert_refused(solve(open.sampling(Sampling::Equilibrium), &moving), &["--kt"]);
    assert_refused(sketch(open, &[]).merge(&sketch(open.cutoff(1.0), &[])), &["same model"]);
    assert_refused(Sketcher::new(open.cutoff(-1.0)), &["cutoff", "positive"]);
}

#[test]
fn odd_little_inputs_give_finite_numbers_or_an_error() {
    let mut fitted = 0;
    for seed in 0..300 {
        let rng = &mut rng(seed);
        let (dimension, scale) = (rng.random_range(1..5), *[1e-30, 1e-3, 1.0, 1e30].choose(rng).unwrap());
        let (on_lattice, with_ids, periodic) = (rng.random_bool(0.4), rng.random_bool(0.5), rng.random_bool(0.3));
        let sampling = *[Sampling::Trajectory, Sampling::Equilibrium].choose(rng).unwrap();
        let model = Model::default().sampling(sampling).cutoff(rng.random_bool(0.3).then_some(scale));
        let (mut time, mut frames) = (0.0, Vec::new());
        for _ in 0..rng.random_range(1..7) {
            time += [1e-9, 1.0, 1.0, 1.0, 1e6].choose(rng).unwrap();
            let count = *[0, 1, 2, 5, 5, 5, 5, 5].choose(rng).unwrap();
            let coordinate = |_| scale * if on_lattice { normal(rng).round() } else { normal(rng) };
            let mut frame = Frame::new(time, dimension, (0..count * dimension).map(coordinate).collect()).unwrap();
            if with_ids {
                frame = frame.with_ids((0..count as u64).collect()).unwrap();
            }
            frames.push(
                frame
                    .with_cell(Cell::new(vec![if periodic { 4.0 * scale } else { f64::INFINITY }; dimension]).unwrap())
                    .unwrap(),
            );
        }
        let nu = [None, Some(0.0), Some(scale * scale), Some(1.0)]
            .choose(rng)
            .unwrap()
            .filter(|_| sampling != Sampling::Equilibrium);
        if let Ok(fit) = sketch(model, &[frames]).solve(Given::default().nu(nu)) {
            // JSON has no NaN, so one would come back as null.
            let again: pairlaw::Fit = serde_json::from_str(&serde_json::to_string(&fit).unwrap()).unwrap();
            assert_eq!(again, fit, "seed {seed}");
            assert!(!fit.to_string().contains("NaN"), "seed {seed}");
            fitted += 1;
        }
    }
    assert!(fitted > 100, "{fitted}");
}
