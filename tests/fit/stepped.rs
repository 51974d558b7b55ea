//! Models that move once per frame, and those that average over the neighbours.

use pairlaw::{Coupling, Given, Model, Sketcher, Status, Stepping};
use rand::seq::SliceRandom;

use crate::society::*;
use crate::world::*;

#[test]
fn the_rule_is_chosen_from_the_data_with_little_noise_and_with_much() {
    for (society, runs, limits) in
        [(Society { nu: 0.0, ..FLOCK }, 4, [1e-3, 0.04]), (FLOCK, 4, [0.03, 0.06]), (LIQUID, 1, [0.05, 0.05])]
    {
        for ((substeps, stepping), limit) in
            [(1, Stepping::Discrete), (20, Stepping::Continuous)].into_iter().zip(limits)
        {
            let society = Society { substeps, ..society };
            let fit = TRACKER.fit(society.model(), &society.runs(runs));
            assert_eq!((fit.model.stepping, fit.verdict.status, fit.localisation), (stepping, Status::Good, None));
            society.assert_found(&fit, limit);
            assert_below((fit.nu.value.unwrap() - society.nu).abs(), 0.05 * society.nu + 1e-6);
        }
    }
}

#[test]
fn the_wrong_rule_is_far_off_and_one_sketch_serves_both() {
    let mut sketch = sketch(Model::default(), &FLOCK.runs(4));
    for (stepping, right) in [(Stepping::Continuous, false), (Stepping::Discrete, true)] {
        sketch.assume(stepping);
        let fit = sketch.solve(Given::default()).unwrap();
        assert_eq!((fit.model.stepping, error(&fit, SWARM.phi) < 0.1), (stepping, right));
    }
}

/// Steps of φ = r are exactly a continuous motion with φ = −r·ln(1 − dt)/dt.
#[test]
fn the_band_covers_both_where_nothing_can_tell() {
    let spring = Society { phi: |_, _, r| r, nu: 0.0, dt: 0.2, frames: 8, ..FLOCK };
    for (dt, frames) in [(0.2, 8), (0.02, 60), (0.004, 200)] {
        let fit = ANONYMOUS.fit(Model::default(), &Society { dt, frames, ..spring }.runs(3));
        assert!(dt > 0.1 || fit.model.stepping == Stepping::Either);
        assert_below(0.9, coverage(&fit, |r| r).min(coverage(&fit, |r| -r * (1.0 - dt).ln() / dt)));
    }
    for seed in 0..6 {
        let fit = TRACKER.fit(Model::default(), &[Society { nu: 1e-3, ..spring }.run(seed)]);
        assert_eq!(fit.model.stepping, Stepping::Either);
        assert_below(0.8, coverage(&fit, |r| r).min(coverage(&fit, |r| -r * 0.8f64.ln() / 0.2)));
    }
}

#[test]
fn without_identities_steps_are_corrected_for_or_covered() {
    let society = Society { substeps: 1, frames: 1500, ..LIQUID };
    let runs = society.runs(1);
    let [continuous, asked, open] = [Some(Stepping::Continuous), Some(Stepping::Discrete), None]
        .map(|stepping| ANONYMOUS.fit(society.model().stepping(stepping), &runs));
    assert_below(error(&asked, DISCS.phi), 0.7 * error(&continuous, DISCS.phi));
    assert_below(0.9, coverage(&asked, DISCS.phi));
    assert_eq!(open.model.stepping, Stepping::Either);
    assert_below(0.9, coverage(&open, DISCS.phi));
}

#[test]
fn without_identities_the_band_covers_steps_that_are_mostly_drift() {
    for society in [FLOCK, Society { nu: 0.0, dt: 0.1, frames: 40, ..FLOCK }] {
        for stepping in [None, Some(Stepping::Discrete)] {
            let fit = ANONYMOUS.fit(Model::default().stepping(stepping), &society.runs(4));
            assert_below(error(&fit, SWARM.phi), 0.3);
            assert_below(0.9, coverage(&fit, SWARM.phi));
        }
    }
}

#[test]
fn the_band_holds_agents_that_move_one_after_another() {
    let society = Society { phi: |_, _, r| -0.15 * (1.0 - r), ..LIQUID };
    let (mut rng, mut x) = (rng(1), society.run(1)[0].positions().to_vec());
    let mut order: Vec<usize> = (0..society.particles).collect();
    let frames = (0..80).map(|time| {
        let frame = society.frame(time.into(), &x, &[]);
        order.shuffle(&mut rng);
        for &i in &order {
            let forces = society.forces(&x);
            (2 * i..2 * i + 2).for_each(|k| x[k] += forces[k] + 0.02 * normal(&mut rng));
        }
        frame
    });
    let fit = TRACKER.fit(society.model(), &[frames.collect()]);
    assert_eq!(fit.model.stepping, Stepping::Either, "{fit}");
    society.assert_found(&fit, 0.15);
}

#[test]
fn gaps_in_the_tracks_widen_the_band_of_an_average_or_are_named() {
    let phi = |_, _, r: f64| 0.2 * r - 0.3 * (1.0 - r).powi(2);
    let society =
        Society { phi, weight: |_, near| 1.0 / near.max(1.0), nu: 1e-3, dt: 1.0, frames: 200, substeps: 1, ..LIQUID };
    let [few, many] = [0.01, 0.1].map(|missing| {
        Observer { missing, ..TRACKER }.fit(society.model().coupling(Coupling::Neighbours), &society.runs(1))
    });
    society.assert_found(&few, 0.12);
    assert_eq!([few.verdict.status, many.verdict.status], [Status::Good, Status::Misfit]);
    assert!(many.verdict.reasons[0].contains("Fill the gaps"));
}

#[test]
fn thousands_of_tiny_stepped_runs_all_count() {
    let society = Society { particles: 6, nu: 0.02, ..FLOCK };
    let [few, many] = [40, 1000].map(|runs| TRACKER.fit(Model::default(), &society.runs(runs)));
    assert_eq!(many.model.stepping, Stepping::Discrete);
    society.assert_found(&many, 0.4 * error(&few, SWARM.phi));
}

#[test]
fn averages_over_the_neighbours_with_and_without_the_particle_itself() {
    let opinions =
        Society { phi: |_, _, r| 0.3 * r, dimension: 1, space: Space::Open, cutoff: 0.3, nu: 1e-6, dt: 1.0, ..FLOCK };
    let boids = Society {
        phi: |_, _, r| 0.4 * r - 0.3 * (-4.0 * r * r).exp(),
        nu: 1e-4,
        dt: 0.5,
        frames: 60,
        substeps: 1,
        ..LIQUID
    };
    let mut covered = Vec::new();
    let weights: [fn(f64, f64) -> f64; 2] = [|_, near| 1.0 / near.max(1.0), |_, near| 1.0 / (near + 1.0)];
    for (society, (weight, counts_self)) in [opinions, boids]
        .into_iter()
        .flat_map(|society| weights.into_iter().zip([false, true]).map(move |way| (society, way)))
    {
        let society = Society { weight, ..society };
        let fit = TRACKER.fit(society.model().coupling(Coupling::Neighbours), &society.runs(4));
        covered.push(coverage(&fit, |r| (society.phi)(0, 0, r)));
        assert_eq!(
            (fit.model.is_stepped(), fit.model.counts_self, fit.verdict.status),
            (true, counts_self, Status::Good)
        );
        assert_below(error(&fit, |r| (society.phi)(0, 0, r)), 0.02);
    }
    assert_below(0.85, covered.iter().sum::<f64>() / 4.0);
    let flowing = Society { weight: weights[0], nu: 1e-3, substeps: 20, ..boids };
    let model = flowing.model().coupling(Coupling::Neighbours).stepping(Stepping::Continuous);
    flowing.assert_found(&TRACKER.fit(model, &flowing.runs(2)), 0.12);
}

#[test]
fn an_average_needs_identities() {
    let model = Model::default().coupling(Coupling::Neighbours);
    let frame = ANONYMOUS.records(&FLOCK.runs(1))[0].remove(0);
    for model in [model, model.cutoff(1.0)] {
        assert!(Sketcher::new(model).unwrap().push(frame.clone()).unwrap_err().cause.contains("identities"));
    }
}
