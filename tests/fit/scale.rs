//! Monte Carlo partners, and tiny frames in bulk.

use pairlaw::{Given, Model, Partners};
use rayon::prelude::*;

use crate::world::*;

#[test]
fn random_partners_are_unbiased_and_their_error_is_in_the_band() {
    let frames = [World { particles: 400, nu: 0.01, substeps: 10, ..SWARM }.run(1)];
    let solve = |partners, seed| {
        sketch(Model::default().partners(partners).seed(seed), &frames).solve(Given::default().nu(0.01)).unwrap()
    };
    let (all, fits): (_, Vec<_>) =
        (solve(Partners::All, 0), (0..12).into_par_iter().map(|seed| solve(Partners::Random(40), seed)).collect());
    assert!(fits[0] != fits[1] && fits[0] == solve(Partners::Random(40), 0));
    assert_eq!(fits[0].data.pairs, Some((40 * 40 + 160) * 400 / 2));
    assert_below(0.88, fits.iter().map(|fit| coverage(fit, SWARM.phi)).sum::<f64>() / 12.0);
    // Without the correction for one partner in both factors, every eigenvalue would be 1/40 too large.
    for mode in 0..6 {
        let mean = fits.iter().map(|fit| fit.spectrum.weighted[mode]).sum::<f64>() / 12.0;
        assert_below((mean - all.spectrum.weighted[mode]).abs(), 1e-3);
    }
}

#[test]
fn random_partners_in_every_pair_loop() {
    for dimension in [1, 3, 9] {
        let mut rng = rng(1);
        let start: Vec<f64> = (0..1500 * dimension).map(|_| normal(&mut rng)).collect();
        let frame = |k: u32| {
            pairlaw::Frame::new(
                0.02 * f64::from(k),
                dimension,
                start.iter().map(|x| x * (-0.02 * f64::from(k)).exp()).collect(),
            )
        };
        let frames = (0..30).map(|k| frame(k).unwrap()).collect();
        let fit = sketch(Model::default().partners(Partners::Random(200)), &[frames])
            .solve(Given::default().nu(0.0))
            .unwrap();
        assert_below(error(&fit, |r| r), 0.03);
        assert_below(0.8, coverage(&fit, |r| r));
    }
}

#[test]
fn tiny_frames_in_bulk_give_the_sums_of_frames_in_detail() {
    let runs: Vec<_> =
        (0..400).map(|seed| World { particles: 5, frames: 12, dt: 0.1, substeps: 5, ..SWARM }.run(seed)).collect();
    // Forty runs are too few for any to go in bulk.
    let mut detailed = sketch(Model::default(), &[]);
    runs.chunks(40).for_each(|some| detailed.merge(&sketch(Model::default(), some)).unwrap());
    let [detailed, bulk] =
        [detailed, sketch(Model::default(), &runs)].map(|sketch| sketch.solve(SWARM.given()).unwrap());
    assert_eq!(bulk.data.pairs, Some(400 * 12 * 10));
    assert_below(error(&bulk, force(&detailed)), 0.02);
    assert_below((bulk.spectrum.picard[0][0] / detailed.spectrum.picard[0][0] - 1.0).abs(), 2e-3);
}

#[test]
fn one_long_run_of_tiny_frames() {
    let world = World { particles: 6, nu: 0.1, frames: 20_000, substeps: 10, ..SWARM };
    let fit = fit(world.run(1), Given::default());
    assert_below(error(&fit, world.phi), 0.15);
    assert_below((fit.nu.value.unwrap() / world.nu - 1.0).abs(), 0.04);
    assert_eq!((fit.data.pairs, fit.verdict.status), (Some(20_000 * 15), pairlaw::Status::Good));
}
