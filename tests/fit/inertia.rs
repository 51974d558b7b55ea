//! Order 2.

use pairlaw::{Frame, Given, Model, Sketcher, Status, Stepping};

use crate::society::*;
use crate::world::*;

pub const GAS: Society = Society { friction: Some(1.0), dt: 0.05, frames: 400, substeps: 20, ..LIQUID };
const ORBITS: Society = Society { friction: Some(0.3), nu: 0.0, dt: 0.1, frames: 100, substeps: 100, ..FLOCK };

#[test]
fn force_friction_and_noise_with_and_without_stored_velocities() {
    for (society, limit) in [(GAS, 0.025), (ORBITS, 2e-3)] {
        for (society, stepping) in
            [(society, Stepping::Continuous), (Society { substeps: 1, ..society }, Stepping::Discrete)]
        {
            let runs = society.runs(1);
            for velocities in [false, true] {
                let fit = Observer { velocities, ..TRACKER }.fit(society.model(), &runs);
                assert_eq!((fit.model.order, fit.model.stepping, fit.verdict.status), (2, stepping, Status::Good));
                society.assert_found(&fit, limit);
                assert_near(fit.friction.unwrap().value, society.friction.unwrap(), 3.0 * limit);
                assert_below((fit.nu.value.unwrap() - society.nu).abs(), 0.02 * society.nu + 1e-7);
            }
        }
    }
}

#[test]
fn with_stored_velocities_errors_in_the_positions_are_not_noise() {
    let fit = Observer { velocities: true, error: 0.005, ..TRACKER }.fit(GAS.model(), &GAS.runs(1));
    assert_near(fit.nu.value.unwrap(), GAS.nu, 0.03);
    assert_near(fit.friction.unwrap().value, 1.0, 0.1);
}

/// As in `fix langevin`, one random force serves the two half kicks about a step's end.
#[test]
fn every_step_of_velocity_verlet() {
    let (society, mut rng) = (Society { dt: 0.01, frames: 1, ..GAS }, rng(3));
    let start = &society.run(0)[0];
    let (mut x, mut v) = (start.positions().to_vec(), start.velocities().unwrap().to_vec());
    let (mut pull, dt) = (vec![0.0; x.len()], society.dt);
    let frames = (0..1500).map(|step| {
        (0..x.len()).for_each(|k| v[k] += dt / 2.0 * pull[k]);
        (0..x.len()).for_each(|k| x[k] += dt * v[k]);
        pull = society.forces(&x);
        (0..x.len()).for_each(|k| pull[k] += (2.0 * society.nu / dt).sqrt() * normal(&mut rng) - v[k]);
        (0..x.len()).for_each(|k| v[k] += dt / 2.0 * pull[k]);
        society.frame(f64::from(step) * dt, &x, &v)
    });
    let fit = sketch(society.model(), &[frames.collect()]).solve(Given::default()).unwrap();
    assert_near(fit.nu.value.unwrap(), society.nu, 0.03);
    assert_near(fit.friction.unwrap().value, 1.0, 0.1);
}

#[test]
fn each_order_names_the_other() {
    let inertial = TRACKER.fit(GAS.model().inertial(false), &GAS.runs(1)).verdict;
    assert!(inertial.status == Status::Misfit && inertial.reasons[0].contains("Try --order 2"), "{inertial:?}");
    let overdamped = TRACKER.fit(LIQUID.model().inertial(true), &Society { frames: 100, ..LIQUID }.runs(1)).verdict;
    assert!(
        overdamped.status == Status::Misfit && overdamped.reasons[0].contains("Try leaving out --order 2"),
        "{overdamped:?}"
    );
}

#[test]
fn frames_too_far_apart_for_accelerations() {
    let society = Society { friction: Some(0.1), nu: 0.1, dt: 0.6, substeps: 20, frames: 100, ..GAS };
    assert_eq!(TRACKER.fit(society.model(), &society.runs(1)).verdict.status, Status::Misfit);
}

#[test]
fn velocities_in_other_units_are_left_out() {
    let slower = |frame: Frame| {
        frame.clone().with_velocities(frame.velocities().unwrap().iter().map(|v| v / 4.0).collect()).unwrap()
    };
    let fit =
        sketch(ORBITS.model(), &[ORBITS.run(0).into_iter().map(slower).collect()]).solve(Given::default()).unwrap();
    ORBITS.assert_found(&fit, 2e-3);
    assert!(fit.warnings[0].contains("move 4 times as far"), "{:?}", fit.warnings);
}

#[test]
fn slices_merge_into_the_whole() {
    let frames = Society { frames: 60, ..GAS }.run(1);
    let slice = |range| {
        let mut sketcher = Sketcher::new(GAS.model()).unwrap().slice(range);
        frames.iter().for_each(|frame| sketcher.push(frame.clone()).unwrap());
        sketcher.finish()
    };
    let mut merged = slice(0..25);
    merged.merge(&slice(25..60)).unwrap();
    let [merged, whole] = [merged, slice(0..60)].map(|sketch| sketch.solve(Given::default()).unwrap());
    assert_eq!(merged.data, whole.data);
    assert_below(error(&merged, force(&whole)), 1e-6);
}

#[test]
fn it_needs_identities_and_six_frames() {
    let (model, runs) = (Model::default().inertial(true), Society { frames: 5, ..ORBITS }.runs(3));
    assert!(sketch(model, &runs).solve(Given::default()).unwrap_err().cause.contains("six evenly spaced frames"));
    let frame = ANONYMOUS.records(&runs)[0].remove(0);
    assert!(Sketcher::new(model).unwrap().push(frame).unwrap_err().cause.contains("identities"));
}
