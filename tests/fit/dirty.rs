//! Whatever finite frames it gets, the solver gives a fit with a band, or an error that names the cause.

use pairlaw::{Bounds, Confinement, Frame, Given, Model, Partners, Sampling};
use rand::RngExt;
use rayon::prelude::*;

use crate::world::*;

/// What goes wrong with real tracks. Each changes the positions of the `k`-th of twelve frames.
const FAULTS: [fn(&mut Vec<f64>, usize, &mut Rng); 8] = [
    // Every track is listed twice.
    |x, _, _| x.extend_from_within(..),
    // 0,0 stands for "not seen", now and then or mostly.
    |x, _, rng| x.chunks_mut(2).filter(|_| rng.random_bool(0.1)).for_each(|x| x.fill(0.0)),
    |x, _, rng| x.chunks_mut(2).filter(|_| rng.random_bool(0.7)).for_each(|x| x.fill(0.0)),
    // Whole pixels, a particle that is lost far away, a cloud that falls into one spot, and one that jumps.
    |x, _, _| x.iter_mut().for_each(|x| *x = x.round()),
    |x, k, _| x[0] = if k == 5 { 1e12 } else { x[0] },
    |x, k, _| x.iter_mut().for_each(|x| *x *= if k > 6 { 1e-9 } else { 1.0 }),
    |x, k, _| x.iter_mut().for_each(|x| *x += if k > 6 { 50.0 } else { 0.0 }),
    // Fresh samples of a population at rest.
    |x, _, rng| x.iter_mut().for_each(|x| *x = normal(rng)),
];

#[test]
fn no_fault_overflows_or_collapses_the_solver() {
    let (plain, fresh) = (Model::default(), Model::default().sampling(Sampling::Independent));
    let models = [
        plain,
        plain.inertial(true).walls(Bounds::new(&[[-1e13, 1e13]]).unwrap()),
        plain.inertial(true).window(Bounds::new(&[[-1.5, 1.5]]).unwrap()),
        plain.partners(Partners::Random(4)),
        plain.general(true),
        plain.confinement(Confinement::Radial),
        plain.sampling(Sampling::Equilibrium),
        fresh,
        fresh.confinement(Confinement::Drift),
        fresh.confinement(Confinement::General),
    ];
    (0..models.len() * FAULTS.len()).into_par_iter().for_each(|case| {
        let (world, mut rng) = (World { particles: 20, frames: 12, substeps: 2, ..SWARM }, rng(case as u64));
        let spoil = |(k, frame): (usize, &Frame)| {
            let mut x = frame.positions().to_vec();
            FAULTS[case % FAULTS.len()](&mut x, k, &mut rng);
            world.frame(frame.time(), &x)
        };
        let frames = world.run(case as u64).iter().enumerate().map(spoil).collect();
        match sketch(models[case / FAULTS.len()], &[frames]).solve(Given::default()) {
            Err(error) => assert!(!error.cause.contains("overflow"), "case {case}"),
            Ok(fit) => {
                let band = mean_over_pairs(&fit, |_, _, low, high| high - low);
                assert!(band.is_finite() && band > 1e-15, "case {case} has the band {band:e}");
            }
        }
    });
}
