//! Rates over many seeds: of good fits that are wrong, of false alarms, and of forces found where there is none.
//! `benches/verdicts.py` has the larger zoo.

use pairlaw::{Fit, Frame, Given, Model, Sampling, Status, Stepping};

use crate::repairs::{record, tracks};
use crate::society::assert_near;
use crate::world::*;

const BRIEF: World = World { frames: 120, ..DISCS };

fn solve(model: Model, frames: Vec<Frame>) -> Fit {
    sketch(model, &[frames]).solve(Given::default()).unwrap()
}

/// The coverage among the pairs on which the force acts.
fn held(fit: &Fit, truth: fn(f64) -> f64) -> f64 {
    let least = 0.3 * mean_over_pairs(fit, |r, _, _, _| truth(r).powi(2)).sqrt();
    let acts = |r: f64| truth(r).abs() >= least;
    mean_over_pairs(fit, |r, _, low, high| f64::from(acts(r) && (low..=high).contains(&truth(r))))
        / mean_over_pairs(fit, |r, _, _, _| f64::from(acts(r)))
}

#[test]
fn good_fits_hold_the_truth_and_right_models_seldom_raise_an_alarm() {
    let (open, near) = (Model::default(), Model::default().cutoff(1.0));
    let (mut good, mut alarms) = (Vec::new(), Vec::new());
    for seed in 0..10 {
        let (discs, stepped) = (BRIEF.run(seed), World { substeps: 1, dt: 0.02, ..BRIEF }.run(seed));
        let swarm = World { nu: 0.02, substeps: 10, ..SWARM };
        let right = [
            (solve(near, discs.clone()), DISCS.phi),
            (solve(near.stepping(Stepping::Continuous), shuffled(&discs)), DISCS.phi),
            (solve(near, shuffled(&stepped)), DISCS.phi),
            (solve(near, stepped), DISCS.phi),
            (solve(open, swarm.run(seed)), SWARM.phi),
        ];
        let mut stale = tracks(&discs);
        (1..stale.len()).for_each(|k| (0..25).for_each(|i| stale[k][i] = stale[k - k % 2][i]));
        let drifting = swarm.run_with(seed, |x, step| x.iter_mut().step_by(2).for_each(|x| *x -= 0.3 * step * *x));
        let wrong = [
            (solve(near.cutoff(0.6), discs), DISCS.phi),
            (solve(near, record(&stale)), DISCS.phi),
            (solve(open, drifting), SWARM.phi),
        ];
        alarms.extend(right.iter().map(|(fit, _)| fit.verdict.status == Status::Misfit));
        let all = right.iter().chain(&wrong).filter(|(fit, _)| fit.verdict.status == Status::Good);
        good.extend(all.map(|(fit, truth)| held(fit, *truth) >= 0.7));
    }
    let share = |all: &[bool]| all.iter().filter(|own| **own).count() as f64 / all.len() as f64;
    assert!(good.len() >= 30 && share(&good) >= 0.95 && share(&alarms) < 0.05, "{good:?} {alarms:?}");
}

#[test]
fn without_a_force_p_values_are_spread_evenly() {
    let free = World { phi: |_| 0.0, substeps: 1, frames: 100, ..DISCS };
    let near = Model::default().cutoff(1.5).stepping(Stepping::Continuous);
    let mut values = Vec::new();
    for seed in 0..20 {
        let fits = [
            solve(near, free.run(seed)),
            solve(Model::default(), shuffled(&World { side: None, ..free }.run(seed))),
            solve(Model::default().cutoff(1.5).sampling(Sampling::Equilibrium), World { dt: 2.0, ..free }.run(seed)),
        ];
        values.extend(fits.map(|fit| fit.interaction.unwrap().p_value));
    }
    // Of 60, chance puts more than 7 below 0.05, or fewer than 18 below 0.5, less than once in a hundred.
    let below = |limit: f64| values.iter().filter(|own| **own < limit).count();
    assert!(below(0.001) == 0 && below(0.05) <= 7 && below(0.5) >= 18, "{values:?}");
    assert_below(solve(near, BRIEF.run(1)).interaction.unwrap().p_value, 1e-9);
}

#[test]
fn a_force_that_is_ruled_out_would_have_been_found() {
    let free = solve(Model::default().cutoff(1.0), World { phi: |_| 0.0, ..DISCS }.run(1));
    let size = free.interaction.unwrap().ruled_out.unwrap();
    assert!(free.to_string().contains("ruled out"), "{free}");
    let faint = World { phi: |r| 0.25 * (DISCS.phi)(r), ..DISCS };
    let found = solve(Model::default().cutoff(1.0), faint.run(1));
    assert_below(size, mean_over_pairs(&found, |r, _, _, _| (faint.phi)(r).powi(2)).sqrt());
    assert_eq!(found.interaction.unwrap().ruled_out, None);
}

#[test]
fn the_explained_share_is_that_of_the_true_force_on_the_same_steps() {
    let stepped = World { substeps: 1, nu: 0.02, ..SWARM };
    for (world, model) in [(stepped, Model::default()), (DISCS, Model::default().cutoff(1.0))] {
        let (frames, mut sums) = (world.run(1), [0.0; 2]);
        for ends in frames.windows(2) {
            for (k, drift) in world.drift(ends[0].positions()).into_iter().enumerate() {
                let step = (ends[1].positions()[k] - ends[0].positions()[k] + 3.0).rem_euclid(6.0) - 3.0;
                sums = [sums[0] + step * step, sums[1] + (step - world.dt * drift).powi(2)];
            }
        }
        let fit = solve(model, frames.clone());
        let explained = fit.explained.unwrap();
        assert_near(explained.total, 1.0 - sums[1] / sums[0], 0.15);
        assert!(explained.pairs == explained.total && fit.to_string().contains("explained"), "{fit}");
        assert!(solve(model, shuffled(&frames)).explained.is_none());
    }
}
