//! A kernel for each pair of species.

use pairlaw::{Confinement, Frame, Given, Method, Model, Sampling, Sketch, Species, Status, Stepping, Study};

use crate::society::*;
use crate::world::*;

const MIXTURE: Society =
    Society { phi: |a, b, r| (DISCS.phi)(r) / [1.0, 2.5, 1.5][a + b], species: 2, frames: 800, substeps: 5, ..LIQUID };
/// A follows B, which flees.
pub const CHASE: Society = Society { phi: |a, b, r| (DISCS.phi)(r) * [[1.0, -0.5], [0.7, 1.0]][a][b], ..MIXTURE };

#[test]
fn reciprocal_without_identities() {
    let runs = MIXTURE.runs(1);
    let moving = ANONYMOUS.fit(MIXTURE.model(), &runs);
    let still =
        sketch(MIXTURE.model().sampling(Sampling::Equilibrium), &runs).solve(Given::default().kt(MIXTURE.nu)).unwrap();
    for fit in [moving, still] {
        MIXTURE.assert_found(&fit, 0.13);
        assert_eq!(fit.kernels[1].between, Some(["A".into(), "B".into()]));
        assert_eq!((&fit.kernels[1].phi, fit.verdict.status), (&fit.kernels[2].phi, Status::Good));
    }
}

#[test]
fn chasing_and_fleeing_with_identities() {
    for substeps in [1, 8] {
        let society = Society { substeps, ..CHASE };
        let fit = TRACKER.fit(society.model(), &society.runs(1));
        society.assert_found(&fit, 0.13);
        assert_eq!((fit.model.is_stepped(), fit.verdict.status), (substeps == 1, Status::Good));
    }
}

#[test]
fn each_species_may_have_its_own_noise() {
    let society = Society { nu: 0.1, livelier: 3.0, ..MIXTURE };
    let fit = TRACKER.fit(society.model(), &society.runs(1));
    society.assert_found(&fit, 0.13);
    assert_near(fit.nu.value.unwrap(), 0.2, 0.03);
    assert_eq!(Vec::from_iter(fit.nu_by_species.iter().map(|own| &own.species)), ["A", "B"]);
    for (found, nu) in fit.nu_by_species.iter().zip([0.1, 0.3]) {
        assert_near(found.value, nu, 0.08);
        assert!((0.002..0.05).contains(&(found.sd.unwrap() / nu)), "{found:?}");
    }
}

#[test]
fn a_lone_hunter_has_no_kernel_with_its_own_kind() {
    let kinds = Species::new(&NAMES[..2], &Vec::from_iter((0..60).map(|i| usize::from(i == 0)))).unwrap();
    let frames = FLOCK.run(1).into_iter().map(|frame| frame.with_species(kinds.clone()).unwrap()).collect();
    let fit = fit(frames, Given::default());
    assert_eq!(fit.kernels.len(), 3);
    assert!(fit.warnings.iter().any(|warning| warning.starts_with(r#""B" never meets "B""#)), "{:?}", fit.warnings);
}

#[test]
fn three_species_in_open_space() {
    let society = Society {
        phi: |a, b, r| (1.0 + a as f64 - 0.3 * b as f64) * (SWARM.phi)(r),
        species: 3,
        particles: 120,
        nu: 1e-6,
        dt: 0.1,
        frames: 8,
        ..FLOCK
    };
    let runs = society.runs(6);
    society.assert_found(&TRACKER.fit(Model::default(), &runs), 0.02);
}

#[test]
fn sketches_merge_by_the_names_of_their_species() {
    let pure = |name: &str, society: Society, seed| {
        let named = |frame: Frame| frame.with_species(Species::new(&[name], &[0; 100]).unwrap()).unwrap();
        sketch(society.model(), &[society.run(seed).into_iter().map(named).collect()])
    };
    let weaker = Society { phi: |_, _, r| (MIXTURE.phi)(1, 1, r), frames: 200, ..LIQUID };
    let mut merged = pure("B", weaker, 5);
    assert_eq!(merged.solve(Given::default()).unwrap().kernel().between, None);
    let mixed = sketch(MIXTURE.model(), &MIXTURE.runs(1));
    merged.merge(&Sketch::read(&mixed.to_bytes().unwrap()[..]).unwrap()).unwrap();
    let [alone, both] = [&mixed, &merged].map(|sketch| sketch.solve(Given::default()).unwrap());
    MIXTURE.assert_found(&both, 0.15);
    let width = |kernel: &pairlaw::Kernel| kernel.band(0.6).map(|(low, high)| high - low).unwrap();
    assert_below(width(&both.kernels[3]), 0.85 * width(&alone.kernels[3]));

    merged.merge(&sketch(MIXTURE.model(), &[World { frames: 9, ..DISCS }.run(1)])).unwrap();
    assert!(merged.solve(Given::default()).unwrap_err().cause.contains("do not say which"));
}

/// A particle that changes its species makes E jump, and must not be taken for a force.
#[test]
fn particles_that_change_species() {
    let society = Society { species: 2, frames: 400, ..LIQUID };
    let relabel = |(number, frame): (usize, Frame)| {
        let kinds: Vec<usize> = (0..100).map(|i| usize::from(4 * i < number)).collect();
        frame.with_species(Species::new(&NAMES[..2], &kinds).unwrap()).unwrap()
    };
    let runs = |seed| [society.run(seed).into_iter().enumerate().map(relabel).collect()];
    let fits = (0..6).flat_map(|seed| [TRACKER, ANONYMOUS].map(|observer| observer.fit(society.model(), &runs(seed))));
    assert_below(0.88, fits.map(|fit| society.coverage_within(&fit, 0.15)).sum::<f64>() / 12.0);
}

#[test]
fn the_solvers_of_the_paper_and_points_serve_each_kernel() {
    let even = Society { species: 2, particles: 100, nu: 1e-5, dt: 0.05, frames: 20, substeps: 20, ..FLOCK };
    let even = Society { phi: |a, b, r| (1.0 + 0.4 * (a + b) as f64) * (SWARM.phi)(r), ..even };
    let uneven = Society { phi: |a, b, r| (1.0 + a as f64 - 0.3 * b as f64) * (SWARM.phi)(r), ..even };
    for (society, observer) in [(uneven, TRACKER), (even, ANONYMOUS)] {
        let sketch = sketch(society.model().stepping(Stepping::Continuous), &observer.records(&society.runs(6)));
        for method in [Method::Auto, Method::Lstsq, Method::Tikhonov, Method::Tsvd] {
            let study = Study { method, at: Some(vec![0.0, 0.5, -0.7, 0.0]), ..Study::default() };
            let fit = sketch.study(Given::default().nu(society.nu), &study).unwrap();
            society.assert_found(&fit, 0.15);
            let at = fit.at.as_ref().unwrap();
            for kernel in &fit.kernels {
                let rows = Vec::from_iter(at.rows_of(kernel));
                assert_near(at.force[rows[0]][1], kernel.at(0.5).unwrap(), 1e-2);
                assert_near(at.force[rows[1]][0], -kernel.at(0.7).unwrap(), 1e-2);
            }
        }
    }
}

#[test]
fn a_formula_is_tested_against_each_kernel() {
    let study = Study { formula: Some("-30*r*(1-r)^2".parse().unwrap()), ..Study::default() };
    let test =
        |seed| sketch(CHASE.model(), &[CHASE.run(seed)]).study(Given::default(), &study).unwrap().hypothesis.unwrap();
    let mut false_alarms = 0;
    for tested in (0..6).map(test) {
        assert_eq!((tested.rejected, tested.between), (true, Some(["A".into(), "B".into()])));
        assert!(tested.kernels[1].rejected);
        false_alarms += [0, 3].into_iter().filter(|&right| tested.kernels[right].rejected).count();
    }
    assert!(false_alarms <= 1, "{false_alarms}");
}

#[test]
fn arrays_have_an_index_for_the_kernel() {
    let (fit, arrays) = sketch(CHASE.model(), &CHASE.runs(1)).export(Given::default(), &Study::default()).unwrap();
    let [r, rho] = ["r", "rho"].map(|name| arrays.iter().find(|array| array.name == name).unwrap());
    assert_eq!(rho.shape, [4, r.values.len()]);
    // Together they integrate to the share of the pairs within the cutoff, and each has the shape of its kernel's.
    let within = fit.data.pairs.unwrap() as f64 / (CHASE.frames * 100 * 99 / 2) as f64;
    assert_near(rho.values.iter().sum::<f64>() * (r.values[1] - r.values[0]), within, 0.02);
    for (kernel, own) in fit.kernels.iter().zip(rho.values.chunks(r.values.len())) {
        let (middle, total) = (r.values.len() / 2, own.iter().sum::<f64>() * (r.values[1] - r.values[0]));
        assert_near(own[middle] / total, kernel.rho[kernel.r.partition_point(|&own| own < r.values[middle])], 0.1);
    }
}

/// With a few steps of a few particles, a force and a ν that explain each other's noise can grow without end.
#[test]
fn the_least_data_give_a_fit() {
    for (seed, confinement) in (0..40).flat_map(|seed| [(seed, Confinement::None), (seed, Confinement::Radial)]) {
        let (particles, dimension) = (3 + seed as usize % 10, 1 + seed as usize / 30);
        let society = Society { species: 2, particles, dimension, nu: 0.05, dt: 0.02, frames: 4, substeps: 4, ..FLOCK };
        let fit = TRACKER.fit(Model::default().confinement(confinement), &[society.run(seed), society.run(seed + 50)]);
        assert!(fit.verdict.status != Status::Good, "seed {seed}");
    }
}
