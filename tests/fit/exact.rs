//! Closed forms, known kernels and the null model.

use pairlaw::{Coupling, Frame, Given, Model};

use crate::world::*;

#[test]
fn two_particles_with_a_quadratic_force() {
    // r′ = −2r² has the solution r₀ / (1 + 2r₀t).
    let frame = |k: u32| Frame::new(0.001 * f64::from(k), 1, vec![0.0, 1.0 / (1.0 + 0.002 * f64::from(k))]).unwrap();
    let fit = sketch(Model::default().coupling(Coupling::Sum), &[(0..1500).map(frame).collect()]);
    assert_below(error(&fit.solve(Given::default().nu(0.0)).unwrap(), |r| r * r), 2e-3);
}

/// Under φ(r) = r with coupling `mean`, a centred cloud shrinks as e⁻ᵗ.
pub fn shrinking(dimension: usize, times: impl Iterator<Item = f64>) -> Vec<Frame> {
    let mut rng = rng(dimension as u64);
    let start: Vec<f64> = (0..100 * dimension).map(|_| normal(&mut rng)).collect();
    times.map(|t| Frame::new(t, dimension, start.iter().map(|x| x * (-t).exp()).collect()).unwrap()).collect()
}

#[test]
fn a_linear_force_in_any_dimension() {
    for dimension in [1, 2, 3, 7, 40] {
        let fit = fit(shrinking(dimension, (0..100).map(|k| 0.005 * f64::from(k))), Given::default().nu(0.0));
        assert_below(error(&fit, |r| r), 2e-3);
        assert_eq!(
            (fit.data.dimension, fit.data.pairs, fit.model.coupling),
            (dimension, Some(100 * 4950), Coupling::Mean)
        );
    }
}

#[test]
fn the_potential_is_the_integral_of_the_force_and_rho_a_density() {
    let fit = fit(shrinking(2, (0..100).map(|k| 0.005 * f64::from(k))), Given::default().nu(0.0));
    let kernel = fit.kernel();
    let [near, far] = [0.5, 2.5].map(|r| kernel.r.partition_point(|&x| x < r));
    let rise = kernel.potential[far].unwrap() - kernel.potential[near].unwrap();
    assert_below((rise - (kernel.r[far].powi(2) - kernel.r[near].powi(2)) / 2.0).abs(), 5e-3);
    let mass: f64 =
        (1..kernel.r.len()).map(|k| kernel.rho[k].midpoint(kernel.rho[k - 1]) * (kernel.r[k] - kernel.r[k - 1])).sum();
    assert_below((mass - 1.0).abs(), 2e-3);
}

#[test]
fn a_swarm_in_open_space_with_nu_from_identities() {
    let fit = fit(SWARM.run(1), Given::default());
    assert_below(error(&fit, SWARM.phi), 0.08);
    assert!(fit.nu.estimated);
    assert_below((fit.nu.value.unwrap() - SWARM.nu).abs(), 3.0 * fit.nu.sd.unwrap());
    assert_below(fit.nu.sd.unwrap(), 0.03 * SWARM.nu);
}

#[test]
fn discs_in_a_box_with_the_cutoff_given_or_not() {
    // Fine steps, because Euler's rule itself adds to the mean square step.
    let runs = [1, 2].map(|seed| World { substeps: 20, ..DISCS }.run(seed));
    for cutoff in [None, Some(1.0)] {
        let fit = sketch(Model::default().cutoff(cutoff), &runs).solve(Given::default()).unwrap();
        assert_below(error(&fit, DISCS.phi), 0.15);
        assert_below((fit.nu.value.unwrap() / DISCS.nu - 1.0).abs(), 0.03);
        assert_eq!(fit.model.coupling, Coupling::Sum);
        assert!((1.0..=3.0).contains(&fit.model.cutoff.unwrap()));
    }
}

#[test]
fn nu_is_right_when_frames_are_a_relaxation_time_apart() {
    // The plain mean square step is 37% too small here.
    let world = World { phi: |r| r, nu: 1.0, dt: 1.0, frames: 200, substeps: 50, particles: 30, ..SWARM };
    assert_below((fit(world.run(1), Given::default()).nu.value.unwrap() - 1.0).abs(), 0.1);
}

#[test]
fn free_particles_give_zero() {
    for world in [SWARM, DISCS, World { dimension: 1, ..SWARM }, World { dimension: 5, ..SWARM }] {
        let free = World { phi: |_| 0.0, substeps: 1, ..world };
        let fits: Vec<_> = (0..5).map(|seed| fit(shuffled(&free.run(seed)), free.given())).collect();
        assert_below(0.9, fits.iter().map(|fit| coverage(fit, |_| 0.0)).sum::<f64>() / 5.0);
        // The forces of these worlds, when switched on, are about one.
        fits.iter().for_each(|fit| assert_below(mean_over_pairs(fit, |_, phi, _, _| phi.abs()), 0.1));
    }
}
