//! Walls, and a field of view.

use pairlaw::{Bounds, Confinement, Fit, Given, Model, Outside, Sampling, Sketcher, Status, Stepping};

use crate::society::*;
use crate::world::*;

const ARENA: Society = Society { space: Space::Walled(8.0), ..LIQUID };
/// Its middle quarter is seen.
pub const WIDE: Society =
    Society { particles: 300, space: Space::Periodic(14.0), frames: 800, substeps: 3, dt: 0.005, ..LIQUID };
pub const MICROSCOPE: Observer = Observer { window: Some([3.5, 10.5]), ..TRACKER };

/// With identities, without, and as an equilibrium.
fn every_way(observer: Observer, model: Model, society: Society) -> [Fit; 3] {
    let runs = society.runs(1);
    let still = model.sampling(Sampling::Equilibrium).window(observer.window.map(|ends| Bounds::new(&[ends]).unwrap()));
    let still = sketch(still, &observer.records(&runs)).solve(Given::default().kt(society.nu)).unwrap();
    [
        observer.fit(model, &runs),
        Observer { ids: false, ..observer }.fit(model.stepping(Stepping::Continuous), &runs),
        still,
    ]
}

#[test]
fn free_particles_in_a_closed_box_give_zero() {
    let free = Society { phi: |_, _, _| 0.0, cutoff: f64::INFINITY, dt: 0.05, substeps: 1, frames: 4000, ..ARENA };
    let size = |fit: &Fit| mean_over_pairs(fit, |_, phi, _, _| phi * phi).sqrt();
    for model in [free.model(), free.model().cutoff(2.0)] {
        let ignored = TRACKER.fit(model.walls(None), &free.runs(1));
        assert!(ignored.verdict.status == Status::Misfit && ignored.verdict.reasons[0].contains("--walls "));
        for fit in every_way(TRACKER, model, free) {
            assert_eq!(fit.verdict.status, Status::Good);
            assert_below(0.9, coverage(&fit, |_| 0.0));
            assert_below(size(&fit), 0.5 * size(&ignored));
        }
    }
}

#[test]
fn a_force_between_walls() {
    for fit in every_way(TRACKER, ARENA.model(), ARENA) {
        ARENA.assert_found(&fit, 0.09);
        assert_eq!(fit.verdict.status, Status::Good);
    }
}

#[test]
fn a_force_from_the_middle_quarter_of_a_larger_system() {
    for fit in every_way(MICROSCOPE, WIDE.model(), WIDE) {
        WIDE.assert_found(&fit, 0.15);
        assert_eq!((fit.verdict.status, fit.model.window), (Status::Good, Some(vec![[Some(3.5), Some(10.5)]; 2])));
    }
}

#[test]
fn a_stream_through_the_window_is_a_drift_and_no_force() {
    let stream = Society { outside: |_, axis| [3.0, 0.0][axis], ..WIDE };
    let fit = MICROSCOPE.fit(Model::default().confinement(Confinement::Drift), &stream.runs(1));
    stream.assert_found(&fit, 0.2);
    let Some(Outside::Drift { velocity }) = fit.confinement else { panic!("no drift") };
    assert_below((velocity.value[0] - 3.0).hypot(velocity.value[1]), 0.2);
}

#[test]
fn rectangles_that_cannot_be_are_refused() {
    let refusal = |model: Model, society: Society| {
        let frame = Society { frames: 1, ..society }.run(0).remove(0);
        Sketcher::new(model).and_then(|mut sketcher| sketcher.push(frame)).unwrap_err().to_string()
    };
    let (model, bounds) = (Model::default(), |text: &str| text.parse::<Bounds>().unwrap());
    assert!(refusal(model.walls(bounds("0:4")), ARENA).contains("beyond the walls at 0:4"));
    assert!(refusal(model.walls(bounds("0:8")), LIQUID).contains("axis 1 has walls, but is periodic"));
    assert!(refusal(model.walls(bounds("0:8,0:8,0:8")), ARENA).contains("has 3 axes"));
    assert!(refusal(model.window(bounds("0:8")).cutoff(4.0), ARENA).contains("well below half"));
    assert!(refusal(model.window(bounds("0:")), ARENA).contains("Give a --cutoff"));
    assert!(["8:0", "0:nan", "0", "0:1,"].iter().all(|text| text.parse::<Bounds>().is_err()));
}
