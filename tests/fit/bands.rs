//! Bands and the error of ν hold the truth as often as they claim, over many small simulations.

use pairlaw::{Fit, Given, Model, Stepping};
use rayon::prelude::*;

use crate::world::*;

fn many(world: World, solve: impl Fn(Vec<pairlaw::Frame>) -> Fit + Sync) -> Vec<Fit> {
    (100..124).into_par_iter().map(|seed| solve(world.run(seed))).collect()
}

/// The share of the pairs at whose distance the band of the potential holds the integral of the true force.
fn potential_coverage(fit: &Fit, truth: fn(f64) -> f64) -> f64 {
    let kernel = fit.kernel();
    mean_over_pairs(fit, |r, _, _, _| {
        let (k, step) = (kernel.r.partition_point(|&own| own < r), (kernel.r[kernel.r.len() - 1] - r) / 2000.0);
        let potential = -step * (0..2000).map(|part| truth(r + step * (f64::from(part) + 0.5))).sum::<f64>();
        f64::from((kernel.potential_low[k].unwrap()..=kernel.potential_high[k].unwrap()).contains(&potential))
    })
}

#[track_caller]
fn assert_calibrated(fits: &[Fit], truth: fn(f64) -> f64) {
    let mean = |part: &dyn Fn(&Fit) -> f64| fits.iter().map(part).sum::<f64>() / fits.len() as f64;
    assert_below(0.88, mean(&|fit| coverage(fit, truth)));
    assert_below(0.88, mean(&|fit| potential_coverage(fit, truth)));
    // Nor may the band be idly wide: where there is a force, a third of it must miss often.
    let narrow = |fit: &Fit| {
        mean_over_pairs(fit, |r, phi, low, high| {
            f64::from(truth(r) != 0.0 && (phi - truth(r)).abs() < (high - low) / 6.0)
        }) / mean_over_pairs(fit, |r, _, _, _| f64::from(truth(r) != 0.0))
    };
    assert!(mean(&narrow) < 0.85, "{} in {:?}", mean(&narrow), fits[0].data);
}

#[test]
fn with_nu_given() {
    let steps = World {
        phi: |r| {
            if r < 0.8 {
                -1.0
            } else if r < 1.8 {
                1.0
            } else {
                0.0
            }
        },
        ..SWARM
    };
    for world in [
        World { nu: 0.02, ..SWARM },
        World { frames: 150, ..DISCS },
        steps,
        World { dimension: 1, frames: 6, dt: 0.2, ..SWARM },
    ] {
        assert_calibrated(&many(world, |frames| fit(shuffled(&frames), world.given())), world.phi);
    }
}

#[test]
fn with_nu_estimated_with_and_without_identities() {
    // Near equilibrium φ is proportional to ν, so the band needs ν's error.
    let world = World { phi: |r| r, nu: 1.0, frames: 100, substeps: 10, ..SWARM };
    for (with_ids, precision) in [(true, 0.02), (false, 0.08)] {
        // A stepped model with another ν would give the very same frames.
        let model = Model::default().stepping(Stepping::Continuous);
        let fits = many(world, |frames| {
            sketch(model, &[if with_ids { frames } else { shuffled(&frames) }]).solve(Given::default()).unwrap()
        });
        assert_calibrated(&fits, world.phi);
        let errors: Vec<f64> = fits.iter().map(|fit| (fit.nu.value.unwrap() - world.nu) / fit.nu.sd.unwrap()).collect();
        let spread = (errors.iter().map(|z| z * z).sum::<f64>() / errors.len() as f64).sqrt();
        assert!((0.6..1.5).contains(&spread), "{spread}");
        fits.iter().for_each(|fit| assert_below(fit.nu.sd.unwrap(), precision));
    }
}
