//! Parts of the data that disagree make a misfit, and the reason says which they are.

use pairlaw::{Cell, Frame, Given, Model, Status, Stepping};

use crate::repairs::{fit_discs, record, tracks};
use crate::verdicts::assert_verdict;
use crate::world::*;

const SOFTER: World = World { phi: |r| 0.25 * (DISCS.phi)(r), ..DISCS };

#[test]
fn runs_of_different_forces() {
    let runs = [DISCS.run(1), SOFTER.run(2)];
    assert_verdict(&fit_discs(&runs), Status::Misfit, "run");
    let model = Model::default().cutoff(1.0).stepping(Stepping::Continuous);
    let anonymous = sketch(model, &runs.map(|run| shuffled(&run))).solve(Given::default()).unwrap();
    assert_verdict(&anonymous, Status::Misfit, "The runs do not share one force");
}

#[test]
fn a_force_that_changes_half_way() {
    let (world, mut time) = (World { frames: 600, ..SOFTER }, 0.0);
    let frames = world.run_with(1, |x, step| {
        time += step;
        let drift = SOFTER.drift(x);
        x.iter_mut().zip(drift).filter(|_| time < 3.0).for_each(|(x, drift)| *x += 3.0 * step * drift);
    });
    for (frames, words) in [(shuffled(&frames), "early and late"), (frames, "as time goes on")] {
        assert_verdict(&fit_discs(&[frames]), Status::Misfit, words);
    }
}

#[test]
fn frames_that_were_dropped_unnoticed() {
    let kept = tracks(&DISCS.run(1)).into_iter().enumerate().filter(|(k, _)| k % 5 < 3).map(|(_, x)| x);
    assert_verdict(&fit_discs(&[record(&kept.collect())]), Status::Misfit, "from frame to frame");
}

#[test]
fn axes_in_different_units() {
    let squeeze = |frame: &Frame| {
        let x = frame.positions().chunks(2).flat_map(|x| [x[0], 0.7 * x[1]]).collect();
        Frame::new(frame.time(), 2, x)?.with_ids(frame.ids().unwrap().to_vec())?.with_cell(Cell::new(vec![6.0, 4.2])?)
    };
    let frames = DISCS.run(1).iter().map(|frame| squeeze(frame).unwrap()).collect();
    assert_verdict(&fit_discs(&[frames]), Status::Misfit, "axes");
}

#[test]
fn two_kinds_of_particle_without_names() {
    let mut rng = rng(2);
    let frames =
        DISCS.run_with(1, |x, step| x[..50].iter_mut().for_each(|x| *x += (2.0 * step).sqrt() * normal(&mut rng)));
    assert_verdict(&fit_discs(&[frames]), Status::Misfit, "particles");
}

#[test]
fn a_long_exposure_is_named_and_is_no_inertia() {
    let fine = tracks(&World { dt: DISCS.dt / 5.0, substeps: 1, frames: 1500, ..DISCS }.run(1));
    let blur = |some: &[Vec<[f64; 2]>]| {
        let mean = |i: usize, axis: usize| {
            let gap = |x: &Vec<[f64; 2]>| (x[i][axis] - some[0][i][axis] + 3.0).rem_euclid(6.0) - 3.0;
            some[0][i][axis] + some.iter().map(gap).sum::<f64>() / 5.0
        };
        Vec::from_iter((0..50).map(|i| [mean(i, 0), mean(i, 1)]))
    };
    let fit = fit_discs(&[record(&fine.chunks(5).map(blur).collect())]);
    assert_verdict(&fit, Status::Misfit, "exposure");
    assert!(!fit.verdict.reasons.concat().contains("Try --order 2"), "{:?}", fit.verdict);
}
