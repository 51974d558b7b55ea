//! Force matching. `tests/python/test_lammps.py` has a real thermostat.

use std::fmt::Write;

use pairlaw::{Attribute, Coupling, Fit, Frame, Given, Model, Sampling, Sketch, Status, Stepping};

use crate::command::Folder;
use crate::society::*;
use crate::species::CHASE;
use crate::world::*;

fn matched(model: Model, frames: Vec<Frame>) -> Fit {
    let fit = sketch(model, &ANONYMOUS.records(&[frames])).solve(Given::default()).unwrap();
    assert!(fit.model.stored_forces && fit.nu.value.is_none());
    fit
}

#[test]
fn one_frame_gives_the_force_without_identities_or_times() {
    let cluster = Society { weight: |_, _| 1.0, frames: 1, ..FLOCK };
    for society in [cluster, Society { frames: 1, particles: 200, ..LIQUID }] {
        let fit = matched(society.model(), society.with_forces(1, 0.0));
        society.assert_found(&fit, 3e-3);
        assert_eq!((fit.model.coupling, fit.verdict.status, fit.warnings.len()), (Coupling::Sum, Status::Good, 0));
    }
}

#[test]
fn species_need_not_be_reciprocal_unless_they_are_in_equilibrium() {
    let chase = Society { frames: 30, ..CHASE };
    chase.assert_found(&matched(chase.model(), chase.with_forces(1, 0.0)), 1e-3);
    let mixture = Society { phi: |a, b, r| (DISCS.phi)(r) / (1 + a + b) as f64, frames: 300, ..chase };
    let fit = matched(mixture.model().sampling(Sampling::Equilibrium), mixture.with_forces(1, 0.0));
    mixture.assert_found(&fit, 1e-3);
    assert_eq!(fit.kernels[1].phi, fit.kernels[2].phi);
    assert_near(fit.model.kt.unwrap(), mixture.nu, 0.1);
}

#[test]
fn noise_widens_the_band_and_leaves_the_force_as_strong() {
    let society = Society { frames: 100, ..LIQUID };
    let fits = Vec::from_iter((0..16).map(|seed| matched(society.model(), society.with_forces(seed, 3.0))));
    let mean = |part: &dyn Fn(&Fit) -> f64| fits.iter().map(part).sum::<f64>() / fits.len() as f64;
    assert_below(0.88, mean(&|fit| society.coverage_within(fit, 0.08)));
    assert_near(mean(&|fit| fit.kernel().at(0.6).unwrap()), (DISCS.phi)(0.6), 0.015);
    assert!(fits.iter().all(|fit| fit.verdict.status == Status::Good && fit.warnings[0].contains("is left over")));
}

#[test]
fn forces_that_are_all_zero_or_of_something_else_are_not_believed() {
    let store = |force: fn(usize) -> f64| {
        let store = |frame: Frame| frame.with_attribute(Attribute::Force, (0..200).map(force).collect()).unwrap();
        sketch(LIQUID.model(), &[LIQUID.run(1).into_iter().map(store).collect()]).solve(Given::default()).unwrap()
    };
    assert_eq!(store(|_| 0.0), sketch(LIQUID.model(), &[LIQUID.run(1)]).solve(Given::default()).unwrap());
    let verdict = store(|k| (k as f64).sin()).verdict;
    assert!(verdict.status == Status::Misfit && verdict.reasons[0].contains("--no-forces"), "{verdict:?}");
}

#[test]
fn sketches_keep_them_and_merge_with_those_that_have_none() {
    let society = Society { frames: 20, ..LIQUID };
    let stored = sketch(society.model(), &[society.with_forces(1, 0.0)]);
    let mut merged = sketch(society.model(), &[society.run(2)]);
    merged.merge(&Sketch::read(&stored.to_bytes().unwrap()[..]).unwrap()).unwrap();
    let fit = merged.solve(Given::default()).unwrap();
    society.assert_found(&fit, 1e-3);
    assert_eq!(fit.warnings, ["fitted the stored forces, which only 20 of 40 frames have"]);
    assert!(stored.solve(Given::default().nu(0.3)).unwrap_err().remedy.contains("--no-forces"));
    let moving = sketch(society.model().stepping(Stepping::Continuous), &[society.with_forces(1, 0.0)]);
    assert!(!moving.solve(Given::default()).unwrap().model.stored_forces);
}

#[test]
fn the_command_fits_them_unless_it_is_asked_about_the_motion() {
    let (folder, mut table) = (Folder::new(), String::from("frame,id,x,y,fx,fy\n"));
    for (number, frame) in (Society { frames: 60, ..LIQUID }).with_forces(1, 0.0).iter().enumerate() {
        let forces = frame.attribute(Attribute::Force).unwrap().chunks(2);
        for (id, (x, f)) in frame.positions().chunks(2).zip(forces).enumerate() {
            writeln!(table, "{number},{id},{},{},{},{}", x[0], x[1], f[0], f[1]).unwrap();
        }
    }
    folder.write("forces.csv", &table);
    let call = "fit forces.csv --box 8 --cutoff 1";
    let fit: Fit = serde_json::from_value(folder.json(call)).unwrap();
    LIQUID.assert_found(&fit, 1e-3);
    assert!(fit.warnings.is_empty() && folder.run(call).out.contains("F_i = −Σ_j φ(r_ij) (X_i − X_j)/r_ij\n"));
    for options in ["--no-forces", "--nu 0.003", "--order 2", "--continuous", "--equilibrium --no-forces"] {
        assert_eq!(folder.json(&format!("{call} {options}"))["model"]["stored_forces"], false, "{options}");
    }
    let other_units = folder.json(&format!("{call} --equilibrium --kt 300"));
    assert!(other_units["warnings"].to_string().contains("in which kT is about 0.3"), "{}", other_units["warnings"]);
}
