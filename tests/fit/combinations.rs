//! Every term under every time rule. The pair is either refused, for a reason that the term has, or its bands hold the
//! truth over many seeds.

use std::collections::BTreeMap;
use std::f64::consts::TAU;

use pairlaw::{
    Bounds, Confinement, Coupling, Fit, Given, Model, Outside, Point, Sampling, Sketcher, Status, Stepping, Study,
};
use rayon::prelude::*;

use crate::society::*;
use crate::world::*;

/// The values of one fit err together, so the coverage of a few seeds scatters by more than a tenth. That of all cases
/// of a term, or of a rule, scatters by a third of that.
const ONE_CASE: f64 = 0.6;
const POOLED: f64 = 0.83;

#[derive(Clone, Copy)]
struct Case {
    society: Society,
    model: Model,
    observer: Observer,
    /// In the stored forces, if there are any.
    noise: Option<f64>,
}

type Change = fn(&mut Case);

const RULES: [(&str, Change); 10] = [
    ("tracks", |case| case.model = case.model.stepping(Stepping::Continuous)),
    ("no identities", |case| (case.model, case.observer.ids) = (case.model.stepping(Stepping::Continuous), false)),
    ("steps", |case| (case.model, case.society.substeps) = (case.model.stepping(Stepping::Discrete), 1)),
    ("steps without identities", |case| {
        (case.model, case.society.substeps, case.observer.ids) = (case.model.stepping(Stepping::Discrete), 1, false)
    }),
    ("equilibrium", |case| {
        (case.model, case.observer.ids) = (case.model.sampling(Sampling::Equilibrium), false);
        case.society = Society { dt: 0.3, frames: 100, substeps: 40, ..case.society };
    }),
    ("fresh samples", |case| {
        // Only a population that is uneven has a mean force.
        case.society = Society {
            particles: 1000,
            weight: |all, _| 4.0 / all,
            spread: Some(0.7),
            dt: 0.08,
            frames: 12,
            substeps: 3,
            ..case.society
        };
        // It is far from the well, and so cannot show where that is.
        case.model = case.model.centre(Point::new(&[0.0; 2]).unwrap());
        (case.model, case.observer) =
            (case.model.sampling(Sampling::Independent), Observer { ids: false, missing: 0.7, ..case.observer });
    }),
    ("order 2", inertia),
    ("stored velocities", |case| {
        inertia(case);
        case.observer.velocities = true;
    }),
    ("steps of order 2", |case| {
        inertia(case);
        case.society.substeps = 1;
    }),
    ("stored forces", |case| (case.noise, case.society.frames) = (Some(2.0), 40)),
];

const TERMS: [(&str, &[Change]); 13] = [
    ("radial", &[]),
    ("general", &[general]),
    ("drift between walls", &[walls, |case| confine(case, Confinement::Drift, |_, axis| [0.6, -0.3][axis])]),
    ("well", &[|case| confine(case, Confinement::Radial, well)]),
    ("landscape", &[|case| confine(case, Confinement::General, |x, axis| (TAU * x[axis] / 8.0).sin())]),
    ("species", &[species]),
    ("walls", &[walls]),
    ("window", &[window]),
    ("neighbours", &[neighbours]),
    ("general with species", &[general, species]),
    ("general with walls", &[general, walls]),
    ("general in a window", &[general, window]),
    ("general with neighbours", &[general, neighbours]),
];

fn inertia(case: &mut Case) {
    case.society = Society { friction: Some(1.0), dt: 0.03, frames: 150, substeps: 8, ..case.society };
    case.model = case.model.inertial(true);
}

fn general(case: &mut Case) {
    (case.society.skew, case.model) = (2.0, case.model.general(true));
}

fn confine(case: &mut Case, confinement: Confinement, outside: fn(&[f64], usize) -> f64) {
    (case.society.outside, case.model) = (outside, case.model.confinement(confinement));
}

/// It pulls towards the nearest image of the origin, and ends at half the side of the box.
fn well(x: &[f64], axis: usize) -> f64 {
    let z = [0, 1].map(|axis| x[axis] - 8.0 * (x[axis] / 8.0).round());
    -0.5 * z[axis] * (1.0 - (z[0] * z[0] + z[1] * z[1]) / 16.0).max(0.0).powi(2)
}

fn species(case: &mut Case) {
    (case.society.species, case.society.phi) = (2, |a, b, r| (DISCS.phi)(r) / [1.0, 2.5, 1.5][a + b]);
}

fn walls(case: &mut Case) {
    (case.society.space, case.model) = (Space::Walled(8.0), case.model.walls(Bounds::new(&[[0.0, 8.0]]).unwrap()));
}

fn window(case: &mut Case) {
    (case.observer.window, case.model) = (Some([0.5, 7.5]), case.model.window(Bounds::new(&[[0.5, 7.5]]).unwrap()));
}

fn neighbours(case: &mut Case) {
    (case.society.weight, case.model) = (|_, near: f64| 1.0 / near.max(1.0), case.model.coupling(Coupling::Neighbours));
}

/// Sums over some values: their number, those that their bands hold, their squared errors and their squares.
#[derive(Clone, Copy, Default)]
struct Score {
    values: f64,
    held: f64,
    errors: f64,
    sizes: f64,
}

impl Score {
    fn add(&mut self, truth: f64, [value, low, high]: [f64; 3]) {
        self.values += 1.0;
        self.held += f64::from((low..=high).contains(&truth));
        self.errors += (value - truth).powi(2);
        self.sizes += truth * truth;
    }
}

impl Case {
    /// With the mean number of particles seen. `None` if the model is refused.
    fn fit(self, seed: u64) -> Option<(Fit, f64)> {
        let mut sketcher = Sketcher::new(self.model).ok()?;
        let still = self.model == self.model.sampling(Sampling::Equilibrium);
        let run = match self.noise {
            Some(noise) => self.society.with_forces(seed, noise),
            None if still => self.society.equilibrium(seed),
            None => self.society.run(seed),
        };
        let frames = self.observer.records(&[run]).remove(0);
        let seen = frames.iter().map(|frame| frame.len()).sum::<usize>() as f64 / frames.len() as f64;
        frames.into_iter().try_for_each(|frame| sketcher.push(frame)).ok()?;
        let around = |k: u32| [f64::cos, f64::sin].map(|part| (0.4 + 0.02 * f64::from(k)) * part(2.4 * f64::from(k)));
        let study = Study { at: Some((0..25).flat_map(around).collect()), ..Study::default() };
        let (sketch, nu) = (sketcher.finish(), self.society.nu);
        let given =
            if still { Given::default().kt(nu) } else { Given::default().nu((!self.observer.ids).then_some(nu)) };
        Some((sketch.study(given, &study).unwrap(), seen))
    }

    /// Adds to the scores of the pair force, the outside force and the friction.
    fn judge(self, (fit, seen): &(Fit, f64), [pairs, outside, friction]: &mut [Score; 3]) {
        let (society, at) = (self.society, fit.at.as_ref().unwrap());
        // The mean coupling of fresh samples divides by the population, or in a window by the part of it in view.
        let population = if self.observer.window.is_some() {
            seen / (1.0 - self.observer.missing)
        } else {
            society.particles as f64
        };
        let scale = if fit.model.coupling == Coupling::Mean {
            (society.weight)(society.particles as f64, 0.0) * population
        } else {
            1.0
        };
        for kernel in &fit.kernels {
            for (row, axis) in at.rows_of(kernel).flat_map(|row| [(row, 0), (row, 1)]) {
                let (z, [a, b]) = (&at.points[row], kinds(kernel));
                let truth =
                    (society.phi)(a, b, z[0].hypot(z[1])) * z[axis] / z[0].hypot(z[1]) + society.skewed(z, axis);
                pairs.add(scale * truth, [&at.force, &at.low, &at.high].map(|own| own[row][axis]));
            }
        }
        let mut add = |x: &[f64], force: &pairlaw::Vector| {
            (0..2).for_each(|a| outside.add((society.outside)(x, a), [force.value[a], force.low[a], force.high[a]]));
        };
        match &fit.confinement {
            Some(Outside::Drift { velocity }) => add(&[0.0; 2], velocity),
            Some(Outside::General { points, force }) => points.iter().zip(force).for_each(|(x, force)| add(x, force)),
            Some(Outside::Radial { pull, .. }) => {
                for (r, (low, high)) in (2..8).map(|k| 0.5 * f64::from(k)).filter_map(|r| Some((r, pull.band(r)?))) {
                    outside.add(-(society.outside)(&[r, 0.0], 0), [pull.at(r).unwrap(), low, high]);
                }
            }
            _ => {}
        }
        if let Some((found, truth)) = fit.friction.zip(society.friction) {
            friction.add(truth, [0.0, -1.96, 1.96].map(|z| found.value + z * found.sd));
        }
    }
}

#[test]
fn every_term_under_every_rule() {
    let society = Society { frames: 200, substeps: 5, ..LIQUID };
    let (mut pooled, mut refused, mut misfits) = (BTreeMap::<_, Vec<f64>>::new(), Vec::new(), Vec::new());
    for ((term, changes), (rule, timing)) in TERMS.into_iter().flat_map(|term| RULES.map(|rule| (term, rule))) {
        let mut case = Case { society, model: society.model(), observer: TRACKER, noise: None };
        changes.iter().chain([&timing]).for_each(|change| change(&mut case));
        // A general kernel is slow, but one fit of it has many more independent values.
        let (first, seeds) = (misfits.len() as u64, if case.society.skew == 0.0 { 6 } else { 2 });
        let Some(fits) = (first..first + seeds).into_par_iter().map(|seed| case.fit(seed)).collect::<Option<Vec<_>>>()
        else {
            refused.push((term, rule));
            continue;
        };
        let mut scores = [Score::default(); 3];
        fits.iter().for_each(|fit| case.judge(fit, &mut scores));
        misfits.extend(fits.iter().map(|(fit, _)| f64::from(fit.verdict.status == Status::Misfit)));
        for (part, score) in
            ["pairs", "outside", "friction"].into_iter().zip(scores).filter(|(_, score)| score.values > 0.0)
        {
            let (coverage, error) = (score.held / score.values, (score.errors / score.sizes).sqrt());
            println!("{term}, {rule}, {part}: coverage {coverage:.2}, error {error:.3}");
            pooled.entry((rule, part)).or_default().push(coverage);
            // The friction is one number, and so few seeds say nothing of its band.
            if part != "friction" {
                pooled.entry((term, part)).or_default().push(coverage);
                assert_below(ONE_CASE, coverage);
            }
            // A band must not hold the truth just by being wide. A few fresh samples do say little.
            assert!(error < 0.5 || part == "outside" || rule == "fresh samples");
        }
    }
    let mean = |all: &[f64]| all.iter().sum::<f64>() / all.len() as f64;
    pooled.iter().for_each(|(name, all)| assert!(mean(all) > POOLED, "{name:?} has the coverages {all:?}"));
    pooled.iter().for_each(|(name, all)| println!("{name:?}: {:.2}", mean(all)));
    assert_below(mean(&misfits), 0.02);

    let untracked = ["no identities", "steps without identities", "equilibrium", "fresh samples"];
    let lacks = |(term, rule): &(&str, &str)| {
        (term.contains("neighbours") && untracked.contains(rule))
            || (term.contains("general") && *rule == "fresh samples")
    };
    assert_eq!(refused, Vec::from_iter(TERMS.iter().flat_map(|term| RULES.map(|rule| (term.0, rule.0))).filter(lacks)));
}
