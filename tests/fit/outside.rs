//! Outside forces, fitted together with the pair force.

use pairlaw::{
    Agreement, Checker, Confinement, Fit, Frame, Given, Model, Outside, Point, Sampling, Sketch, Sketcher, Status,
};

use crate::command::Folder;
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
    let Some(Outside::Radial { pull, .. }) = &fit.confinement else { panic!("no well") };
    assert_below(error(&fit, world.phi), 0.25);
    for r in [0.5, 1.0, 1.5] {
        let (low, high) = pull.band(r).unwrap();
        assert!(
            high - low < 0.4 && (pull.at(r).unwrap() - 0.5 * r * r).abs() < 0.8 * (high - low),
            "{low} to {high} at {r}"
        );
    }
}

const CENTRE: [f64; 2] = [320.0, 240.0];

/// A swarm that starts beside a harmonic well at `centre`.
fn beside(centre: [f64; 2], world: World, seed: u64) -> Vec<Frame> {
    let moved = |frame: &Frame| {
        let positions = frame.positions().chunks(2).flat_map(|x| [x[0] - 1.0 + centre[0], x[1] + centre[1]]);
        world.frame(frame.time(), &Vec::from_iter(positions))
    };
    pushed(world, seed, |x| [1.0 - x[0], -x[1]]).iter().map(moved).collect()
}

fn off(fit: &Fit, centre: [f64; 2]) -> f64 {
    let found = Vec::from(fit.centre().unwrap());
    (found[0] - centre[0]).hypot(found[1] - centre[1])
}

#[test]
fn the_centre_of_a_well_is_found_or_given() {
    let (world, model) =
        (World { particles: 40, substeps: 10, ..SWARM }, Model::default().confinement(Confinement::Radial));
    for (centre, given, limit) in [([0.0; 2], false, 1e-12), ([0.7, 0.7], false, 0.03), (CENTRE, true, 1e-12)] {
        let frames = beside(centre, world, 1);
        let model = model.centre(Point::new(&centre).ok().filter(|_| given));
        let fit = sketch(model, std::slice::from_ref(&frames)).solve(Given::default()).unwrap();
        let Some(Outside::Radial { pull, .. }) = &fit.confinement else { panic!("no well") };
        assert_below(off(&fit, centre), limit);
        assert_below((pull.at(1.0).unwrap() - 1.0).abs(), 0.1);
        assert_below(error(&fit, world.phi), 0.15);
        assert_eq!(fit.warnings.iter().any(|warning| warning.contains("--centre")), limit > 0.01);
        if given {
            assert!(fit.to_string().contains("towards the centre (320, 240)"));
            let mut checker = Checker::new(&fit).unwrap();
            frames.into_iter().for_each(|frame| checker.push(frame).unwrap());
            assert_eq!(checker.finish(8, 0, |_| ()).unwrap().verdict, Agreement::Agrees);
        }
    }
    Folder::new().refuses("fit swarm.csv --centre 1,1", 1, &["needs --confinement radial"]);
    Folder::new().refuses("fit swarm.csv --confinement radial --centre 1,1,1", 1, &["--centre has 3 coordinates"]);
}

#[test]
fn in_a_box_a_faint_well_stays_at_the_origin_and_a_deep_one_is_found() {
    let model = Model::default().cutoff(1.0).confinement(Confinement::Radial);
    for (centre, depth, limit) in [(0.0, 0.1, 1e-12), (3.0, 2.0, 0.1)] {
        let pull = |x: f64| -depth * (std::f64::consts::TAU * (x - centre) / 6.0).sin();
        let frames = pushed(World { particles: 20, dt: 0.05, frames: 200, ..DISCS }, 1, |x| [pull(x[0]), pull(x[1])]);
        assert_below(off(&sketch(model, &[frames]).solve(Given::default()).unwrap(), [centre; 2]), limit);
    }
}

#[test]
fn sketches_that_found_their_own_centres_merge() {
    let (world, model) =
        (World { particles: 40, substeps: 10, ..SWARM }, Model::default().confinement(Confinement::Radial));
    let parts = [(1, 0..20), (1, 20..41), (2, 0..41)].map(|(seed, slice)| {
        let mut sketcher = Sketcher::new(model).unwrap().slice(slice);
        beside(CENTRE, world, seed).into_iter().for_each(|frame| sketcher.push(frame).unwrap());
        Sketch::read(&sketcher.finish().to_bytes().unwrap()[..]).unwrap()
    });
    let [mut all, second, third] = parts;
    all.merge(&second).and_then(|()| all.merge(&third)).unwrap();
    let fit = all.solve(Given::default()).unwrap();
    assert_below(off(&fit, CENTRE), 0.03);
    assert_below(error(&fit, world.phi), 0.15);
    assert!(fit.warnings.iter().any(|warning| warning.contains("a centre of its own")));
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
    let Some(Outside::Radial { pull, .. }) = &fit.confinement else { panic!("no well") };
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
    let Some(Outside::Radial { pull, .. }) = &fit.confinement else { panic!("no well") };
    assert_below((pull.at(1.0).unwrap() - 1.0).abs(), 0.2);
    assert_below(0.8, coverage(&fit, |_| 0.0));
}
