//! Forces from still configurations.

use std::path::Path;

use pairlaw::read::{ReadOptions, Reader};
use pairlaw::{Fit, Frame, Given, Model, Sampling};

use crate::world::*;

fn still(runs: &[Vec<Frame>], kt: Option<f64>) -> Fit {
    sketch(Model::default().sampling(Sampling::Equilibrium), runs).solve(Given::default().kt(kt)).unwrap()
}

/// Exact samples of the Boltzmann law of φ(r) = r/σ² at kT = 1, with coupling `mean`.
fn gaussian(dimension: usize, seed: u64, sigma: impl Fn(usize) -> f64) -> Vec<Frame> {
    let mut rng = rng(seed);
    (0..100)
        .map(|k| {
            Frame::new(0.0, dimension, (0..40 * dimension).map(|_| sigma(k) * normal(&mut rng)).collect()).unwrap()
        })
        .collect()
}

fn liquid() -> Vec<Frame> {
    let path = Path::new(env!("CARGO_MANIFEST_DIR")).join("fixtures/liquid.lammpstrj");
    Reader::open(&path, &ReadOptions::default()).unwrap().map(|snapshot| snapshot.unwrap().frame).collect()
}

fn lennard_jones(r: f64) -> f64 {
    if r < 2.5 { 24.0 * (r.powi(-7) - 2.0 * r.powi(-13)) } else { 0.0 }
}

#[test]
fn a_gaussian_cloud_is_held_by_a_linear_force() {
    for dimension in [1, 2, 3, 20] {
        let frames = [gaussian(dimension, 1, |_| 2.0)];
        let fit = still(&frames, None);
        assert_below(error(&fit, |r| r / 4.0), 0.15);
        assert_below(0.9, coverage(&fit, |r| r / 4.0));
        assert_eq!(fit.nu.value, None);
        assert_below(error(&still(&frames, Some(3.0)), |r| 3.0 * force(&fit)(r)), 1e-4);
    }
}

#[test]
fn the_lennard_jones_force_from_a_lammps_dump_that_begins_on_a_lattice() {
    let fit = still(&[liquid()], Some(1.2));
    assert_below(error(&fit, lennard_jones), 0.05);
    assert_below(0.8, coverage(&fit, lennard_jones));
    assert!((1..=3).contains(&fit.model.unsettled) && fit.warnings[0].contains("not yet stationary"));
    let kernel = fit.kernel();
    assert!(kernel.at(0.6).is_none());
    assert!(
        kernel.r.iter().zip(&kernel.observed).all(|(r, &observed)| (0.75..0.92).contains(r) || observed == (*r > 0.8))
    );
}

#[test]
fn the_lattice_goes_however_short_or_many_the_runs() {
    let frames = liquid();
    let restart = |rest: &[Frame]| [&frames[..1], rest].concat();
    for runs in [vec![restart(&frames[30..32])], frames[1..].chunks(5).map(restart).collect()] {
        let fit = still(&runs, Some(1.2));
        assert_eq!(fit.model.unsettled, 1);
        let without: Vec<Vec<Frame>> = runs.iter().map(|run| run[1..].to_vec()).collect();
        assert_below(error(&fit, force(&still(&without, Some(1.2)))), 0.01);
    }
}

#[test]
fn a_slow_relaxation_is_left_out() {
    let fit = still(&[gaussian(3, 1, |k| 1.0 + (-(k as f64) / 8.0).exp())], None);
    assert!((12..=50).contains(&fit.model.unsettled), "{}", fit.model.unsettled);
    assert_below(error(&fit, |r| r), 0.15);
}

#[test]
fn a_stationary_run_is_seldom_cut() {
    let cut = (0..20).filter(|&seed| still(&[gaussian(2, seed, |_| 1.0)], None).model.unsettled > 0).count();
    assert!(cut <= 2, "{cut} of 20");
}
