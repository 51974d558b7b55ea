//! `check` passes right models and fails wrong ones.

use pairlaw::{Agreement, Cell, Checker, Coupling, Estimate, Fit, Frame, Given, Model, Sampling, Simulation, Stepping};

use crate::command::{Folder, table};
use crate::simulation::{frames, typed};
use crate::world::{self, DISCS, World, fit, sketch};

fn verdict(fit: &Fit, frames: &[Frame]) -> Agreement {
    let mut checker = Checker::new(fit).unwrap();
    frames.iter().for_each(|frame| checker.push(frame.clone()).unwrap());
    checker.finish(16, 0, |_| ()).unwrap().verdict
}

/// A fit that has this force at all of its distances.
pub fn with_force(mut fit: Fit, phi: impl Fn(f64) -> f64) -> Fit {
    let kernel = &mut fit.kernels[0];
    kernel.phi = kernel.r.iter().map(|&r| Some(phi(r))).collect();
    kernel.observed.fill(true);
    fit
}

fn cloud(change: impl FnOnce(&mut Simulation)) -> Simulation {
    typed("2*r - 2*r*exp(-r^2)", |s| {
        (s.particles, s.dt, s.frames) = (50, 0.1, 17);
        change(s);
    })
}

fn force(r: f64) -> f64 {
    2.0 * r - 2.0 * r * (-r * r).exp()
}

#[test]
fn a_fit_agrees_with_its_data_and_a_wrong_force_or_noise_does_not() {
    for seed in 0..4 {
        let data = frames(&cloud(|_| ()), seed);
        let found = fit(data.clone(), Given::default());
        assert_eq!(verdict(&found, &data), Agreement::Agrees, "{seed}");
        assert_eq!(verdict(&with_force(found.clone(), |r| 0.5 * force(r)), &data), Agreement::Differs, "{seed}");
        let mut hot = found;
        hot.nu.value = Some(0.5);
        assert_eq!(verdict(&hot, &data), Agreement::Differs, "{seed}");
    }
}

#[test]
fn every_kind_of_motion_agrees_with_its_own_model_only() {
    let plain = with_force(fit(frames(&cloud(|_| ()), 0), Given::default().nu(0.1)), force);
    type Change = fn(&mut Simulation, &mut Fit);
    let changes: [Change; 5] = [
        |s, fit| (s.system.nu, fit.nu.value) = (0.0, Some(0.0)),
        |s, fit| {
            (s.system.friction, fit.friction, fit.model.order) = (Some(1.0), Some(Estimate { value: 1.0, sd: 0.0 }), 2)
        },
        |s, fit| {
            (s.system.stepping, s.dt, s.frames) = (Stepping::Discrete, 0.5, 3);
            (fit.model.stepping, fit.data.spacing) = (Stepping::Discrete, Some([0.5; 2]));
        },
        |s, fit| {
            (s.system.coupling, s.system.cutoff) = (Some(Coupling::Neighbours), Some(1.5));
            (fit.model.coupling, fit.model.cutoff) = (Coupling::Neighbours, Some(1.5));
        },
        |s, fit| (s.recording.localisation, fit.localisation) = (0.3, Some(Estimate { value: 0.3, sd: 0.0 })),
    ];
    for (case, change) in changes.into_iter().enumerate() {
        let mut right = plain.clone();
        let data = frames(&cloud(|s| change(s, &mut right)), 1);
        assert_eq!([verdict(&right, &data), verdict(&plain, &data)], [Agreement::Agrees, Agreement::Differs], "{case}");
    }
}

#[test]
fn fresh_samples_and_missing_velocities_are_allowed_for() {
    let mut right = with_force(fit(frames(&cloud(|_| ()), 0), Given::default().nu(0.1)), force);
    right.model.sampling = Sampling::Independent;
    let data = frames(&cloud(|s| (s.particles, s.population) = (80, Some(400))), 1);
    assert_eq!(verdict(&right, &data), Agreement::Agrees);
    assert_eq!(verdict(&with_force(right.clone(), |_| 0.0), &data), Agreement::Differs);

    (right.model.sampling, right.model.order) = (Sampling::Trajectory, 2);
    right.friction = Some(Estimate { value: 0.2, sd: 0.0 });
    let bare = |frame: &Frame| Frame::new(frame.time(), 2, frame.positions().to_vec())?.with_ids((0..50).collect());
    let data = frames(&cloud(|s| (s.system.friction, s.speed) = (Some(0.2), Some(2.0))), 1);
    assert_eq!(verdict(&right, &data.iter().map(|frame| bare(frame).unwrap()).collect::<Vec<_>>()), Agreement::Agrees);
}

#[test]
fn an_equilibrium_is_compared_by_its_stationary_law_and_a_window_never_condemns() {
    let discs = typed("-12*r*(1 - r)", |s| {
        (s.cell, s.system.cutoff, s.system.nu) = (Cell::new(vec![8.0; 2]).ok(), Some(1.0), 0.5);
        (s.particles, s.system.friction, s.dt, s.frames, s.warmup) = (80, Some(1.0), 0.5, 60, 10);
    });
    let data = frames(&discs, 0);
    let model = Model::default().sampling(Sampling::Equilibrium).cutoff(1.0);
    let found = sketch(model, std::slice::from_ref(&data)).solve(Given::default()).unwrap();
    let mut free = with_force(found.clone(), |_| 0.0);
    assert_eq!([verdict(&found, &data), verdict(&free, &data)], [Agreement::Agrees, Agreement::Differs]);
    assert_eq!([verdict(&found, &data[..2]), verdict(&free, &data[..2])], [Agreement::Agrees, Agreement::Differs]);
    free.model.window = Some(vec![[Some(0.5), Some(7.5)]; 2]);
    assert_eq!(verdict(&free, &data), Agreement::Inconclusive);
}

#[test]
fn the_command_gives_a_verdict_and_refuses_other_data() {
    let folder = Folder::new();
    folder.run("simulate --phi r --particles 30 --frames 20 --runs 2 -o data.csv");
    folder.run("fit data.csv --json fit.json");
    assert!(folder.run("check fit.json data.csv").out.contains("verdict     agrees"));
    let [one, two] =
        [1, 2].map(|threads| folder.json(&format!("check fit.json data.csv --dt 0.1 --threads {threads}")));
    assert!(one == two && one["verdict"] == "differs" && one["warnings"].to_string().contains("check --dt"));
    folder.refuses("check fit.json LIQUID", 1, &["3 coordinates", "same options"]);
    folder.refuses("check fit.json data.csv --box 30", 1, &["periodic box", "--box inf"]);
    folder.refuses("check fit.json data.csv --frames :1", 1, &["too few frames"]);
    folder.refuses("check fit.json data.csv --json fit.json", 1, &["would overwrite"]);
    folder.refuses("check data.csv fit.json", 1, &["not a fit"]);
}

#[test]
fn a_force_that_is_a_tenth_off_differs_where_the_data_can_tell() {
    let data = World { frames: 1500, ..DISCS }.run(1);
    let found = sketch(Model::default().cutoff(1.0), std::slice::from_ref(&data)).solve(Given::default()).unwrap();
    let scaled =
        [0.9, 1.0, 1.1].map(|scale| verdict(&with_force(found.clone(), |r| scale * world::force(&found)(r)), &data));
    assert_eq!(scaled, [Agreement::Differs, Agreement::Agrees, Agreement::Differs]);
}

#[test]
fn the_box_comes_from_the_fit_and_a_damaged_fit_is_refused() {
    let folder = Folder::new();
    folder.write("data.csv", &table(&World { frames: 60, ..DISCS }.run(1)));
    let fit = folder.json("fit data.csv --box 6 --cutoff 1");
    let write = |fit: &serde_json::Value| folder.write("fit.json", &fit.to_string());
    write(&fit);
    assert_eq!(folder.json("check fit.json data.csv --repeats 8")["verdict"], "agrees");
    let damages =
        [("/model/cutoff", -1.0, "model.cutoff"), ("/nu/value", -0.1, "nu"), ("/data/box/0", 0.0, "data.box")];
    for (pointer, value, field) in damages {
        let mut damaged = fit.clone();
        *damaged.pointer_mut(pointer).unwrap() = value.into();
        write(&damaged);
        for call in ["check fit.json data.csv", "simulate fit.json"] {
            folder.refuses(call, 1, &["damaged", field]);
        }
    }
}

#[test]
fn simulated_models_go_through_the_fit_and_the_check() {
    let discs = "--phi -12*r*(1-r) --cutoff 1 --particles 60 --frames 40";
    let cases = [
        ("chase --species hunter=1,prey=40 --box 7 --frames 60".into(), "--cutoff 2"),
        (format!("{discs} --box 7 --coupling neighbours"), "--cutoff 1 --coupling neighbours"),
        ("confidence --particles 80 --counts-self --frames 12".into(), "--cutoff 1 --coupling neighbours"),
        (format!("{discs} --walls 0:7 --drift 0,-1"), "--cutoff 1 --walls 0:7 --confinement drift"),
        (format!("{discs} --box 7 --order 2"), "--cutoff 1 --order 2"),
    ];
    for (simulate, fit) in cases {
        let folder = Folder::new();
        folder.run(&format!("simulate {simulate} -o data"));
        folder.run(&format!("fit data {fit} --json fit.json"));
        assert_eq!(folder.json("check fit.json data --repeats 8")["verdict"], "agrees", "{simulate}");
    }
}
