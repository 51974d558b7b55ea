//! Positions with errors, missed detections, and all the models together.

use pairlaw::{Cause, Coupling, Given, Status, Stepping, Study};

use crate::edges::{MICROSCOPE, WIDE};
use crate::inertia::GAS;
use crate::society::*;
use crate::species::CHASE;
use crate::world::*;

#[test]
fn an_error_that_doubles_the_variance_of_a_step_is_kept_out_of_nu() {
    let flock = Society { nu: 0.01, dt: 0.1, frames: 200, substeps: 10, ..FLOCK };
    let fine = Society { dt: 0.004, substeps: 4, ..LIQUID };
    for (society, limit) in [(flock, 0.3), (fine, 0.1), (Society { substeps: 1, ..fine }, 0.1)] {
        let error = (society.nu * society.dt).sqrt();
        let fit = Observer { error, ..TRACKER }.fit(society.model(), &society.runs(1));
        assert_near(fit.nu.value.unwrap(), society.nu, 0.1);
        assert_near(fit.localisation.unwrap().value, error, 0.05);
        assert_eq!(fit.verdict.status, Status::Good);
        society.assert_found(&fit, limit);
    }
}

/// The drift undoes a sixth of a step here, and so looks much like an error of measurement.
#[test]
fn errors_and_missed_detections_in_a_stiff_liquid() {
    for substeps in [1, 8] {
        let society = Society { substeps, ..LIQUID };
        let (runs, error) = (society.runs(2), (society.nu * society.dt).sqrt());
        let blurred = Observer { error, missing: 0.1, ..TRACKER }.fit(society.model(), &runs);
        assert_near(blurred.nu.value.unwrap(), society.nu, 0.1);
        assert_near(blurred.localisation.unwrap().value, error, 0.04);
        society.assert_found(&blurred, 0.15);
        let sharp = Observer { missing: 0.15, ..TRACKER }.fit(society.model(), &runs);
        assert_eq!(sharp.localisation, None);
        assert_near(sharp.nu.value.unwrap(), society.nu, 0.015);
        society.assert_found(&sharp, 0.06);
    }
}

#[test]
fn without_identities_the_band_allows_for_missed_detections() {
    let frames = Observer { missing: 0.1, ..ANONYMOUS }.records(&LIQUID.runs(1));
    let fit = sketch(LIQUID.model(), &frames).solve(Given::default().nu(LIQUID.nu)).unwrap();
    LIQUID.assert_found(&fit, 0.25);
}

#[test]
fn points_have_the_band_of_the_curve_and_the_fit_says_what_it_allows_for() {
    let frames = Observer { missing: 0.1, ..ANONYMOUS }.records(&LIQUID.runs(1));
    let (sketch, given) =
        (sketch(LIQUID.model().stepping(Stepping::Continuous), &frames), Given::default().nu(LIQUID.nu));
    let curve = sketch.solve(given).unwrap().kernels.remove(0);
    let rows = Vec::from_iter((0..curve.r.len()).filter(|&row| (0.2..0.95).contains(&curve.r[row])));
    let at = Some(rows.iter().flat_map(|&row| [curve.r[row], 0.0]).collect());
    let fit = sketch.study(given, &Study { at, ..Study::default() }).unwrap();
    for (point, &row) in rows.iter().enumerate() {
        assert_near(fit.at.as_ref().unwrap().low[point][0], curve.low[row].unwrap(), 1e-9);
        assert_near(fit.at.as_ref().unwrap().high[point][0], curve.high[row].unwrap(), 1e-9);
    }
    let widest = fit.allowances.iter().max_by(|a, b| a.width.total_cmp(&b.width)).unwrap();
    let half = mean_over_pairs(&fit, |_, _, low, high| ((high - low) / 2.0).powi(2)).sqrt();
    assert!(widest.cause == Cause::Missed && (0.5 * half..half).contains(&widest.width), "{widest:?} of {half}");
}

#[test]
fn errors_and_missed_detections_at_order_2() {
    let fit = Observer { error: 0.005, missing: 0.05, ..TRACKER }.fit(GAS.model(), &GAS.runs(1));
    assert_near(fit.localisation.unwrap().value, 0.005, 0.05);
    assert_near(fit.nu.value.unwrap(), GAS.nu, 0.15);
    GAS.assert_found(&fit, 0.05);
}

#[test]
fn errors_and_missed_detections_of_a_stepped_model() {
    let society = Society { substeps: 1, ..LIQUID };
    let fit = Observer { error: 0.015, missing: 0.05, ..TRACKER }.fit(society.model(), &society.runs(1));
    assert_near(fit.localisation.unwrap().value, 0.015, 0.25);
    assert_near(fit.nu.value.unwrap(), society.nu, 0.05);
    society.assert_found(&fit, 0.08);
}

#[test]
fn inertial_species_between_walls() {
    let society =
        Society { phi: CHASE.phi, species: 2, space: Space::Walled(8.0), friction: Some(3.0), dt: 0.03, ..GAS };
    let fit = Observer { velocities: true, ..TRACKER }.fit(society.model(), &society.runs(1));
    society.assert_found(&fit, 0.1);
    assert_near(fit.friction.unwrap().value, 3.0, 0.08);
}

#[test]
fn noisy_tracks_of_two_species_under_a_microscope() {
    let society = Society { phi: CHASE.phi, species: 2, frames: 1500, ..WIDE };
    let fit = Observer { error: 0.02, missing: 0.02, ..MICROSCOPE }.fit(society.model(), &society.runs(1));
    assert_near(fit.localisation.unwrap().value, 0.02, 0.15);
    assert_near(fit.nu.value.unwrap(), society.nu, 0.1);
    society.assert_found(&fit, 0.35);
}

#[test]
fn stepped_species_that_average_their_neighbours_between_walls() {
    let society = Society {
        phi: |a, b, r| [[0.2, 0.3], [-0.1, 0.1]][a][b] * r - 0.3 * (1.0 - r).powi(2),
        species: 2,
        space: Space::Walled(8.0),
        weight: |_, near| 1.0 / near.max(1.0),
        nu: 1e-4,
        dt: 0.5,
        frames: 100,
        substeps: 1,
        ..LIQUID
    };
    let fit = TRACKER.fit(society.model().coupling(Coupling::Neighbours), &society.runs(2));
    assert!(fit.model.is_stepped());
    society.assert_found(&fit, 0.1);
}
