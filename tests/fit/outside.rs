//! Outside forces, fitted together with the pair force.

use pairlaw::{Confinement, Fit, Frame, Given, Model, Outside, Sampling, Status};

use crate::world::*;

fn confined(confinement: Confinement, runs: &[Vec<Frame>], given: Given) -> Fit {
    let fit = sketch(Model::default().confinement(confinement), runs).solve(given).unwrap();
    assert!(fit.verdict.status != Status::Misfit, "{:?}", fit.verdict);
    fit
}

fn pushed(world: World, seed: u64, force: impl Fn(&[f64]) -> [f64; 2]) -> Vec<Frame> {
    world.run_with(seed, |x, step| {
        for x in x.chunks_mut(2) {
            let force = force(x);
            (x[0], x[1]) = (x[0] + step * force[0], x[1] + step * force[1]);
        }
    })
}

#[test]
fn a_drift_in_open_space_and_in_a_box() {
    for (world, limit) in [(SWARM, 0.08), (DISCS, 0.2)] {
        let frames = pushed(world, 1, |_| [3.0, -1.0]);
        for (frames, width) in [(frames.clone(), 0.2), (shuffled(&frames), 3.0)] {
            let fit = confined(Confinement::Drift, &[frames], Given::default());
            let Some(Outside::Drift { velocity }) = &fit.confinement else { panic!("no drift") };
            for (axis, truth) in [3.0, -1.0].into_iter().enumerate() {
                assert_below((velocity.value[axis] - truth).abs(), 0.8 * (velocity.high[axis] - velocity.low[axis]));
                assert_below(velocity.high[axis] - velocity.value[axis], width);
            }
            assert_below(error(&fit, world.phi), limit);
        }
    }
}

#[test]
fn a_radial_well() {
    let world = World { particles: 12, nu: 0.1, frames: 30, ..SWARM };
    let runs: Vec<_> = (0..60)
        .map(|seed| shuffled(&pushed(world, seed, |x| [0, 1].map(|a| -0.5 * x[a] * x[0].hypot(x[1])))))
        .collect();
    let fit = confined(Confinement::Radial, &runs, Given::default());
    let Some(Outside::Radial { pull }) = &fit.confinement else { panic!("no well") };
    assert_below(error(&fit, world.phi), 0.25);
    for r in [0.5, 1.0, 1.5] {
        let (low, high) = pull.band(r).unwrap();
        assert!(
            high - low < 0.4 && (pull.at(r).unwrap() - 0.5 * r * r).abs() < 0.8 * (high - low),
            "{low} to {high} at {r}"
        );
    }
}

#[test]
fn a_general_force_in_open_space_and_in_a_box() {
    let tilted: fn(&[f64]) -> [f64; 2] = |x| [0.5 * x[0] - 0.3 * x[0].powi(3) + 0.3 * x[1], 0.4 - x[1] + 0.3 * x[0]];
    let rippled: fn(&[f64]) -> [f64; 2] = |x| [2.0 * (std::f64::consts::TAU * x[0] / 6.0).sin(), 0.0];
    for (world, truth) in [(World { nu: 0.01, ..SWARM }, tilted), (DISCS, rippled)] {
        let runs: Vec<_> = (0..4).map(|seed| pushed(world, seed, truth)).collect();
        let fit = confined(Confinement::General, &runs, Given::default());
        let Some(Outside::General { points, force }) = &fit.confinement else { panic!("no force") };
        let (mut squares, mut size, mut covered) = (0.0, 0.0, 0.0);
        for ((x, force), a) in points.iter().zip(force).flat_map(|point| [(point, 0), (point, 1)]) {
            squares += (force.value[a] - truth(x)[a]).powi(2);
            size += truth(x)[a].powi(2);
            covered += f64::from((force.low[a]..force.high[a]).contains(&truth(x)[a])) / (2 * points.len()) as f64;
        }
        assert_below((squares / size).sqrt(), 0.15);
        assert_below(0.8, covered);
        assert_below(error(&fit, world.phi), 0.15);
    }
}

#[test]
fn a_spring_and_a_well_that_the_data_cannot_part_are_both_within_the_bands() {
    // The centre of mass is held at the origin, and only it could tell them apart.
    let world = World { phi: |r| r, particles: 200, nu: 0.05, frames: 30, substeps: 10, ..SWARM };
    let centred = |frame: &Frame| {
        let mean = [0, 1].map(|a| frame.positions().iter().skip(a).step_by(2).sum::<f64>() / 200.0);
        world.frame(
            frame.time(),
            &frame.positions().iter().enumerate().map(|(k, x)| x - mean[k % 2]).collect::<Vec<_>>(),
        )
    };
    let fit = sketch(Model::default().confinement(Confinement::Radial), &[world.run(1).iter().map(centred).collect()]);
    let fit = fit.solve(world.given()).unwrap();
    let Some(Outside::Radial { pull }) = &fit.confinement else { panic!("no well") };
    for (low, high) in [fit.kernel().band(1.0).unwrap(), pull.band(1.0).unwrap()] {
        assert!(low < 0.0 && high > 1.0, "{low} to {high}");
    }
    assert_eq!(fit.verdict.status, Status::Weak);
}

#[test]
fn a_well_in_equilibrium() {
    let mut rng = rng(1);
    let frames = (0..300).map(|_| Frame::new(0.0, 2, (0..20).map(|_| normal(&mut rng)).collect()).unwrap()).collect();
    let model = Model::default().sampling(Sampling::Equilibrium).confinement(Confinement::Radial);
    let fit = sketch(model, &[frames]).solve(Given::default()).unwrap();
    let Some(Outside::Radial { pull }) = &fit.confinement else { panic!("no well") };
    assert_below((pull.at(1.0).unwrap() - 1.0).abs(), 0.2);
    assert_below(0.8, coverage(&fit, |_| 0.0));
}
