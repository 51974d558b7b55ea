//! Particles with weights, and densities on a grid.

use std::f64::consts::TAU;
use std::fmt::Write;

use pairlaw::{Attribute, Coupling, Fit, Frame, Given, Model, Partners, Sampling, Status};
use rayon::prelude::*;

use crate::command::Folder;
use crate::crowds::{Crowd, RING, width};
use crate::world::*;

fn weighed(frames: Vec<Frame>, weights: &[f64]) -> Vec<Frame> {
    frames.into_iter().map(|frame| frame.with_attribute(Attribute::Weight, weights.to_vec()).unwrap()).collect()
}

/// Those that start on the right are much the heavier.
fn weight(x: &[f64]) -> f64 {
    1.0 + 9.0 * f64::from(x[0] > 0.8)
}

fn super_particles(crowd: Crowd, seed: u64) -> Vec<Frame> {
    let frames = crowd.run_with(seed, weight);
    let weights = Vec::from_iter(frames[0].positions().chunks(crowd.dimension).map(weight));
    weighed(frames, &weights)
}

fn mean_of(fits: &[Fit], part: impl Fn(&Fit) -> f64) -> f64 {
    fits.iter().map(part).sum::<f64>() / fits.len() as f64
}

#[test]
fn super_particles_give_the_force_with_an_honest_band() {
    let crowd = Crowd { particles: 600, frames: 30, nu: 0.005, ..RING };
    for partners in [Partners::All, Partners::Random(100)] {
        // As many particles without weights as these count for.
        let few = |seed| {
            let frames = Crowd { particles: 230, ..crowd }.run_drawn(seed, |x| weight(x) / 10.0);
            error(&sketch(Model::default().partners(partners), &[frames]).solve(Given::default()).unwrap(), crowd.phi())
        };
        let plain = (0..8).into_par_iter().map(few).sum::<f64>() / 8.0;
        let one =
            |seed| sketch(Model::default().partners(partners), &[super_particles(crowd, seed)]).solve(Given::default());
        let fits: Vec<Fit> = (0..8).into_par_iter().map(|seed| one(seed).unwrap()).collect();
        // With few partners the band is over half of the force, which is where a fit turns weak.
        let allowed: &[Status] =
            if partners == Partners::All { &[Status::Good] } else { &[Status::Good, Status::Weak] };
        assert!(fits.iter().all(|fit| allowed.contains(&fit.verdict.status)));
        assert_below(mean_of(&fits, |fit| error(fit, crowd.phi())), 1.3 * plain);
        assert_below(0.88, mean_of(&fits, |fit| coverage(fit, crowd.phi())));
        assert_below(mean_of(&fits, |fit| (fit.nu.value.unwrap() / crowd.nu - 1.0).abs()), 0.05);
    }
    // Without the weights, the same frames are of another model.
    assert_ne!(fit(crowd.run_with(0, weight), Given::default()).verdict.status, Status::Good);
}

#[test]
fn the_band_goes_by_the_effective_sample_size() {
    let crowd = Crowd { particles: 1600, frames: 10, ..RING };
    let band = |heavy: usize| {
        let weights = Vec::from_iter((0..crowd.particles).map(|k| if k < heavy { 1.0 } else { 1e-9 }));
        let own = |seed| width(&fit(weighed(crowd.run(seed), &weights), Given::default().nu(crowd.nu)), crowd.phi());
        (0..4).into_par_iter().map(own).sum::<f64>()
    };
    let few =
        |seed| width(&fit(Crowd { particles: 200, ..crowd }.run(seed), Given::default().nu(crowd.nu)), crowd.phi());
    assert_below((band(200) / (0..4).map(few).sum::<f64>()).ln().abs(), 0.3);
    assert_below(band(1600), 0.7 * band(200));
}

#[test]
fn equal_weights_change_only_a_sum() {
    let frames = SWARM.run(1);
    for (coupling, factor) in [(Coupling::Mean, 1.0), (Coupling::Sum, 4.0)] {
        let solve = |frames| sketch(Model::default().coupling(coupling), &[frames]).solve(SWARM.given()).unwrap();
        let (plain, heavy) = (solve(frames.clone()), solve(weighed(frames.clone(), &[4.0; 60])));
        assert_below(error(&plain, |r| factor * force(&heavy)(r)), 5e-3);
    }
}

#[test]
fn importance_samples_of_a_population() {
    let crowd = Crowd { particles: 40_000, frames: 12, dt: 0.2, substeps: 8, nu: 0.01, ..RING };
    let population = crowd.run(1);
    let one = |seed: u64| {
        let mut rng = rng(seed);
        // The right of the cloud is sampled five times as densely.
        let chance = |x: &[f64]| if x[0] > 0.5 { 0.05 } else { 0.01 };
        let sample = |frame: &Frame| {
            let rows =
                Vec::from_iter(frame.positions().chunks(2).filter(|x| rand::RngExt::random_bool(&mut rng, chance(x))));
            let weights = rows.iter().map(|x| chance(x).recip()).collect();
            anonymous(frame, rows.concat()).with_attribute(Attribute::Weight, weights).unwrap()
        };
        let gathered = sketch(
            Model::default().sampling(Sampling::Independent).confinement(pairlaw::Confinement::None),
            &[population.iter().map(sample).collect()],
        );
        gathered.solve(Given::default().nu(crowd.nu)).unwrap()
    };
    let fits: Vec<Fit> = (0..6).into_par_iter().map(one).collect();
    assert_below(mean_of(&fits, |fit| error(fit, crowd.phi())), 0.35);
    assert_below(0.85, mean_of(&fits, |fit| coverage(fit, crowd.phi())));
}

#[test]
fn the_command_fits_and_checks_a_named_column() {
    let (folder, crowd) = (Folder::new(), Crowd { particles: 100, frames: 30, nu: 0.002, ..RING });
    let (frames, mut table) = (super_particles(crowd, 1), String::from("time,id,x,y,cells\n"));
    for frame in &frames {
        for (id, (x, weight)) in
            frame.positions().chunks(2).zip(frame.attribute(Attribute::Weight).unwrap()).enumerate()
        {
            writeln!(table, "{},{id},{},{},{weight}", frame.time(), x[0], x[1]).unwrap();
        }
    }
    folder.write("cells.csv", &table);
    assert_eq!(folder.run("fit cells.csv --columns weight=cells --json fit.json").status, 0);
    let found: Fit = serde_json::from_str(&folder.read("fit.json")).unwrap();
    assert_below(error(&found, force(&fit(frames, Given::default()))), 1e-6);
    assert_eq!(folder.json("check fit.json cells.csv --columns weight=cells")["verdict"], "agrees");
    assert_eq!(folder.json("check fit.json cells.csv")["verdict"], "differs");
}

/// Under φ(r) = r, each of two Gaussian clumps moves to their centre and relaxes to the variance ν.
fn clumps(shape: &[usize], spacing: f64, time: f64, nu: f64) -> Frame {
    let (shrunk, count) = ((-time).exp(), shape.iter().product::<usize>());
    let value = |number: usize| {
        let clump = |(offset, variance): (f64, f64)| {
            let (variance, mut stride) = (nu + (variance - nu) * shrunk * shrunk, count);
            let along = |(axis, &length): (usize, &usize)| {
                stride /= length;
                let x = spacing * ((number / stride % length) as f64 - length as f64 / 2.0);
                (-(x - f64::from(axis == 0) * offset * shrunk).powi(2) / (2.0 * variance)).exp()
                    / (TAU * variance).sqrt()
            };
            shape.iter().enumerate().map(along).product::<f64>()
        };
        [(-0.8, 0.09), (0.8, 0.25)].map(clump).iter().sum()
    };
    Frame::from_density(time, shape, &vec![spacing; shape.len()], &Vec::from_iter((0..count).map(value))).unwrap()
}

#[test]
fn a_closed_form_density_in_one_to_three_dimensions() {
    for (shape, spacing, limit) in [(&[160][..], 0.05, 1e-3), (&[72, 60], 0.1, 0.01), (&[48, 40, 40], 0.15, 0.02)] {
        let frames = Vec::from_iter((0..9).map(|k| clumps(shape, spacing, 0.05 * f64::from(k), 0.1)));
        let one =
            |seed| sketch(Model::default().seed(seed), std::slice::from_ref(&frames)).solve(Given::default().nu(0.1));
        let fits: Vec<Fit> = (0..4).into_par_iter().map(|seed| one(seed).unwrap()).collect();
        assert!(fits.iter().all(|fit| (fit.verdict.status, fit.data.dimension) == (Status::Good, shape.len())));
        assert_below(mean_of(&fits, |fit| error(fit, |r| r)), limit);
        assert_below(0.85, mean_of(&fits, |fit| coverage(fit, |r| r)));
    }
    let frames = [0.0, 0.1].map(|time| clumps(&[160], 0.05, time, 0.1)).into();
    assert!(sketch(Model::default(), &[frames]).solve(Given::default()).unwrap_err().remedy.contains("--nu"));
}
