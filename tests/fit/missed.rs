//! Particles that were there but were not seen still pull. The fit finds the force that all of them would show.

use pairlaw::{Bounds, Fit, Frame, Given, Model, Sampling, Stepping};
use rand::RngExt;

use crate::edges::WIDE;
use crate::society::*;
use crate::world::*;

fn solve(model: Model, frames: Vec<Frame>) -> Fit {
    let is_still = model == model.sampling(Sampling::Equilibrium);
    let given = if is_still { Given::default().kt(LIQUID.nu) } else { Given::default().nu(LIQUID.nu) };
    sketch(model, &[frames]).solve(given).unwrap()
}

#[test]
fn in_motion_and_in_equilibrium_in_a_box_and_between_walls() {
    for space in [Space::Periodic(8.0), Space::Walled(8.0)] {
        let society = Society { space, frames: 800, substeps: 3, ..LIQUID };
        let (runs, plain) = ([society.equilibrium(1)], society.model());
        let moving = [Society { substeps: 6, frames: 400, ..society }.run(1)];
        for (model, runs, ids) in [
            (plain.stepping(Stepping::Continuous), &moving, true),
            (plain.stepping(Stepping::Continuous), &moving, false),
            (plain.sampling(Sampling::Equilibrium), &runs, true),
            (plain.sampling(Sampling::Equilibrium), &runs, false),
        ] {
            let [all, most] =
                [0.0, 0.1].map(|missing| solve(model, Observer { ids, missing, ..TRACKER }.records(runs).remove(0)));
            let warning = most.warnings.iter().find(|own| own.contains("missed")).unwrap();
            let share = warning.split('%').next().and_then(|own| own.rsplit(' ').next()).unwrap();
            assert_near(share.parse().unwrap(), 10.0, 0.2);
            assert_near(strength(&most, force(&all)), 1.0, 0.06);
        }
    }
}

#[test]
fn one_species_may_be_missed_more_than_another() {
    let (society, mut rng) = (Society { species: 2, frames: 600, substeps: 5, ..LIQUID }, rng(2));
    let frames = society.run(1);
    let thin = |frame: &Frame| {
        let kept = thinned(frame, |id| id % 2 == 0 || rng.random::<f64>() > 0.25);
        let kinds = Vec::from_iter(kept.ids().unwrap().iter().map(|id| *id as usize % 2));
        kept.with_species(pairlaw::Species::new(&NAMES[..2], &kinds).unwrap()).unwrap()
    };
    let [mut most, mut all] = [frames.iter().map(thin).collect(), frames].map(|frames| solve(society.model(), frames));
    for _ in 0..4 {
        assert_near(strength(&most, force(&all)), 1.0, 0.08);
        most.kernels.remove(0);
        all.kernels.remove(0);
    }
}

#[test]
fn particles_that_leave_a_view_and_come_back_are_not_missed() {
    let frames = Society { frames: 200, ..WIDE }.run(1);
    // The frames keep their box, and the second view lies across its seam.
    for low in [3.0, -5.0] {
        let crop = |frame: &Frame| {
            let is_seen = |x: &[f64]| x.iter().all(|x| (x - low).rem_euclid(14.0) < 9.0);
            thinned(frame, |id| is_seen(&frame.positions()[2 * id as usize..][..2]))
        };
        let model = WIDE.model().window(Bounds::new(&[[low, low + 9.0]]).unwrap());
        let fit = solve(model, frames.iter().map(crop).collect());
        assert!(!fit.warnings.concat().contains("missed"), "{:?}", fit.warnings);
    }
}
