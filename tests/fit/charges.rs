//! Coulomb's force, in a plasma of smeared charges. Their whole force is a sum over waves, with no mesh and no cutoff.

use std::f64::consts::{FRAC_2_SQRT_PI, PI, TAU};
use std::sync::LazyLock;

use pairlaw::{Attribute, Cell, Fit, Frame, Given, Model, Sampling, Simulation, Species, Status};
use rand::RngExt;

use crate::molecules::each;
use crate::world::*;

const IONS: usize = 216;
const SIDE: f64 = 6.0;
const STRENGTH: f64 = 1.5;
const PERIODS: i32 = 5;

fn charge(ion: usize) -> f64 {
    [1.0, -1.0][ion % 2]
}

/// Between charges with this product, whose potential is erf(r)/r.
fn phi(product: f64, r: f64) -> f64 {
    -STRENGTH * product * (libm::erf(r) - FRAC_2_SQRT_PI * r * (-r * r).exp()) / (r * r)
}

fn forces(x: &[f64]) -> Vec<f64> {
    let phase = |periods: i32, axis: usize| -> Vec<faer::c64> {
        x[axis..].iter().step_by(3).map(|x| faer::c64::cis(TAU * f64::from(periods) * x / SIDE)).collect()
    };
    let phases = [0, 1, 2].map(|axis| Vec::from_iter((-PERIODS..=PERIODS).map(|periods| phase(periods, axis))));
    let (mut forces, range) = (vec![0.0; x.len()], || -PERIODS..=PERIODS);
    let waves = range().flat_map(|a| range().flat_map(move |b| range().map(move |c| [a, b, c])));
    for wave in waves.filter(|wave| *wave > [0; 3] && wave.iter().map(|m| m * m).sum::<i32>() <= PERIODS * PERIODS) {
        let ([a, b, c], k) = (
            [0, 1, 2].map(|axis| &phases[axis][(wave[axis] + PERIODS) as usize]),
            wave.map(|m| TAU * f64::from(m) / SIDE),
        );
        let own = Vec::from_iter((0..IONS).map(|ion| charge(ion) * a[ion] * b[ion] * c[ion]));
        let (density, square) = (own.iter().sum::<faer::c64>().conj(), k.iter().map(|k| k * k).sum::<f64>());
        let size = STRENGTH * 8.0 * PI / SIDE.powi(3) * (-square / 4.0).exp() / square;
        for (force, own) in forces.chunks_mut(3).zip(own) {
            force.iter_mut().zip(k).for_each(|(force, k)| *force += size * k * (density * own).im);
        }
    }
    forces
}

/// Brownian motion with ν = kT = 1.
static PLASMA: LazyLock<Vec<Frame>> = LazyLock::new(|| {
    let (mut rng, step) = (rng(1), 0.002);
    let mut x = Vec::from_iter((0..3 * IONS).map(|_| SIDE * rng.random::<f64>()));
    let species = Species::new(&["+", "-"], &Vec::from_iter((0..IONS).map(|ion| ion % 2))).unwrap();
    let frame = |number: i32| {
        for _ in 0..10 {
            let pushed = forces(&x).into_iter().zip(&mut x);
            pushed.for_each(|(force, x)| *x += step * force + (2.0 * step).sqrt() * normal(&mut rng));
        }
        let frame = Frame::new(10.0 * step * f64::from(number), 3, x.clone()).unwrap().with_species(species.clone());
        frame
            .unwrap()
            .with_ids((0..IONS as u64).collect())
            .unwrap()
            .with_cell(Cell::new(vec![SIDE; 3]).unwrap())
            .unwrap()
    };
    (0..320).map(frame).collect::<Vec<_>>().split_off(20)
});

fn charged(frames: &[Frame]) -> Vec<Frame> {
    let charges = || (0..IONS).map(charge).collect();
    frames.iter().map(|frame| frame.clone().with_attribute(Attribute::Charge, charges()).unwrap()).collect()
}

/// The error of each kernel, and the share of the pairs at which its band holds the truth.
fn scores(fit: &Fit) -> impl Iterator<Item = (f64, f64)> {
    each(fit).map(|one| {
        let [a, b] = one.kernel().between.clone().unwrap();
        let truth = |r| phi(if a == b { 1.0 } else { -1.0 }, r);
        (error(&one, truth), coverage(&one, truth))
    })
}

/// The bands hold the truth, and that of the strength is within this share of it.
#[track_caller]
fn assert_covered(fit: &Fit, precision: f64) {
    let strength = fit.coulomb.as_ref().unwrap().strength;
    assert!(
        strength.sd < precision * STRENGTH && (strength.value - STRENGTH).abs() < 3.0 * strength.sd,
        "{strength:?}"
    );
    assert_ne!(fit.verdict.status, Status::Misfit, "{:?}", fit.verdict);
    scores(fit).for_each(|(_, covered)| assert_below(0.8, covered));
}

#[track_caller]
fn assert_found(fit: &Fit, precision: f64, limit: f64) {
    assert_covered(fit, precision);
    assert_eq!(fit.verdict.status, Status::Good, "{:?}", fit.verdict);
    scores(fit).for_each(|(error, _)| assert_below(error, limit));
}

#[test]
fn from_an_equilibrium() {
    let model = Model::default().sampling(Sampling::Equilibrium);
    let fit = sketch(model, &[charged(&PLASMA)]).solve(Given::default().kt(1.0)).unwrap();
    assert_found(&fit, 0.1, 0.2);
    assert!(Simulation::from_fit(&fit, None).err().unwrap().to_string().contains("Coulomb"));
    // What is left without Coulomb's force has ended by 2.5.
    let [whole, short] = [&fit, &fit.short_ranged()].map(|fit| fit.kernel().at(2.5).unwrap());
    assert_below(short.abs(), whole.abs() / 5.0);
}

#[test]
fn from_motion_with_and_without_identities() {
    let bare =
        |frame: &Frame| anonymous(frame, frame.positions().to_vec()).with_species(frame.species().unwrap().clone());
    let nameless = Vec::from_iter(PLASMA.iter().map(|frame| bare(frame).unwrap()));
    let model = Model::default().stepping(pairlaw::Stepping::Continuous);
    let fit = |frames: &[Frame]| sketch(model, &[charged(frames)]).solve(Given::default().nu(1.0)).unwrap();
    assert_found(&fit(&nameless), 0.1, 0.2);
    // With identities the kernels need not be reciprocal, and so short a run says little of their difference.
    assert_covered(&fit(&PLASMA), 0.1);
}

#[test]
fn from_stored_forces() {
    let stored = |frame: Frame| frame.clone().with_attribute(Attribute::Force, forces(frame.positions())).unwrap();
    let frames = charged(&PLASMA[..8]).into_iter().map(stored).collect();
    assert_found(&sketch(Model::default(), &[frames]).solve(Given::default()).unwrap(), 0.005, 0.01);
}

#[test]
fn charges_that_are_not_named_or_cannot_be_summed_are_a_misfit() {
    let verdict = |frames: Vec<Frame>| {
        sketch(Model::default().sampling(Sampling::Equilibrium), &[frames]).solve(Given::default()).unwrap().verdict
    };
    let unnamed = verdict(PLASMA[..100].to_vec());
    assert!(unnamed.status == Status::Misfit && unnamed.reasons[0].contains("screened"), "{unnamed:?}");
    let slab = |frame: Frame| frame.with_cell(Cell::new(vec![SIDE, SIDE, f64::INFINITY]).unwrap()).unwrap();
    let slab = verdict(charged(&PLASMA[..8]).into_iter().map(slab).collect());
    assert!(slab.status == Status::Misfit && slab.reasons[0].contains("periodic along three axes"), "{slab:?}");
}
