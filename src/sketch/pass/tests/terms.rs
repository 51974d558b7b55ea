//! Every term against its definition: F is the gradient of E, D its Laplacian, and brute force gives the same F and A.

use std::collections::HashSet;

use super::*;
use crate::terms::{Request, Role, Scales, Span};
use crate::{Attribute, Bounds, Confinement, Coupling, Model, Species};

const WEIGHT: f64 = 0.7;
/// The slope of a Chebyshev polynomial of degree 20 magnifies a few roundings in single precision 400 times.
const ROUNDING: f64 = 2e-4;

/// Small frames with the designs that models get for them. Between them they have every term, in open space, in cells
/// and between walls, with species and weights and without.
fn cases() -> Vec<(Frame, Design)> {
    let (open, walls) = (Model::default(), Bounds::new(&[[0.0, 2.0]]).unwrap());
    let (general, near) = (open.general(true), open.cutoff(0.95));
    let models = [
        (general.confinement(Confinement::Radial), false, 1),
        (general.confinement(Confinement::General).cutoff(1.7), false, 2),
        (general.confinement(Confinement::Radial).walls(walls), false, 2),
        (near.general(true).coupling(Coupling::Neighbours).confinement(Confinement::Drift), false, 1),
        (near.confinement(Confinement::General).walls(walls), false, 1),
        (near.confinement(Confinement::General).general(true), true, 1),
        (near.confinement(Confinement::Drift), true, 3),
        (open.inertial(true), false, 2),
    ];
    let case = |d: usize, (model, periodic, species): (Model, bool, usize)| {
        let (count, sides) = (6 + 3 * d, [2.0, 2.0, 2.0][..d].to_vec());
        let mut frame = cloud(count, &sides, 9);
        if periodic {
            let tilt = [0.3 * f64::from(d > 1), -0.2 * f64::from(d > 2), 0.1 * f64::from(d > 2)];
            frame = moved(&frame, |_, x| 3.0 * x + 1e4).with_cell(Cell::tilted(sides, tilt).unwrap()).unwrap();
        }
        let kinds =
            Species::new(&["a", "b", "c"][..species], &Vec::from_iter((0..count).map(|i| i % species))).unwrap();
        // Modes that follow the centre of mass allow for its own noise only roughly if there are weights.
        if d == 2 && (model.confinement == Confinement::General || model.is_bounded() || model.is_averaged()) {
            frame = frame
                .with_attribute(Attribute::Weight, (0..count).map(|i| [0.4, 1.0, 2.5, 1.7][i % 4]).collect())
                .unwrap();
        }
        let (extent, names) = (Extent::of(&frame), kinds.names().to_vec());
        let frame = frame.with_species(kinds).unwrap();
        let tracking = if model.inertial { Tracking::Positions } else { Tracking::Steps };
        let scales = Scales::of(&frame, &extent, model);
        let request = Request { model, scales, frame: &frame, centre: &extent.centre, tracking, species: &names };
        let design = Design::new(&request).unwrap();
        (frame, design)
    };
    let cases = Vec::from_iter((1..=3).flat_map(|d| models.map(|model| case(d, model))));
    // Those of molecules and charges have tests of their own.
    let others = super::molecules::cases();
    let seen: HashSet<_> =
        cases.iter().chain(&others).flat_map(|(_, design)| &design.terms).map(std::mem::discriminant).collect();
    assert_eq!(seen.len(), AnyTerm::KINDS, "a term is missing from these models");
    cases
}

/// `value` gives each move, by its column, at each coordinate.
fn sums(frame: &Frame, design: &Design, level: Level, value: impl Fn(usize, usize) -> f64) -> FrameSums {
    let (all, extent) = (design.layout.moves(), Extent::of(frame));
    let each = all.iter().flat_map(|&(_, column)| (0..frame.positions.len()).map(move |at| (column, at)));
    let values = each.map(|(column, at)| value(column, at) as f32).collect();
    let moves = Moves { values, scales: vec![1.0; all.len()], known: Vec::new() };
    let pass = Pass::new(frame, &extent, design, WEIGHT).with_masses(frame.weights().unwrap_or_default());
    Pass { track_every: Some(1), moves: Some(&moves), level, ..pass }.run()
}

/// F of one particle, from the values that each term gives at single points.
fn forces_on(particle: usize, frame: &Frame, design: &Design, velocity: &[f64]) -> Mat<f64> {
    let (d, x, kinds) = (frame.dimension, frame.position(particle), frame.species().unwrap().kinds());
    let gap = |partner: usize| {
        let mut gap = Vec::from_iter(x.iter().zip(frame.position(partner)).map(|(x, y)| x - y));
        frame.cell().inspect(|cell| cell.wrap(&mut gap));
        (partner != particle && design.cutoff.is_none_or(|cutoff| length(&gap) < cutoff)).then_some((partner, gap))
    };
    let partners = Vec::from_iter((0..frame.len()).filter_map(gap));
    let weight = WEIGHT / if design.averaged { partners.iter().map(|(own, _)| frame.weight(*own)).sum() } else { 1.0 };
    let follows = design.field().is_some_and(|(field, _)| field.centre.is_none() && frame.cell().is_none());
    let centred = Vec::from_iter(x.iter().zip(&Extent::of(frame).centre).map(|(x, centre)| x - centre));
    let mut forces = Mat::zeros(d, design.layout.forces().end);
    for span in design.layout.spans() {
        let (term, mut own) = (design.term(span), forces.subcols_mut(span.columns.start, span.columns.len()));
        for (partner, gap) in partners.iter().filter(|(partner, _)| span.source == Some(kinds[*partner].into())) {
            own += weight * frame.weight(*partner) * term.design(gap, d, None);
        }
        if !term.is_pair() {
            let is_field = design.field().is_some_and(|(_, first)| first == span.columns.start);
            let at = if term.reads().is_some() {
                velocity
            } else if is_field && follows {
                &centred
            } else {
                x
            };
            own += term.design(at, d, frame.cell());
        }
    }
    forces
}

#[test]
fn brute_force_agrees_at_every_level() {
    for (number, (frame, design)) in cases().iter().enumerate() {
        let (d, columns, kinds) = (frame.dimension, design.layout.forces().end, frame.species().unwrap().kinds());
        let value = |_: usize, at: usize| (at as f64).sin();
        let velocities = Vec::from_iter((0..frame.positions.len()).map(|at| value(0, at)));
        let each = Vec::from_iter(velocities.chunks(d).enumerate().map(|(i, v)| forces_on(i, frame, design, v)));
        let mut grams = vec![Symmetric::zeros(columns); design.kinds()];
        for (i, own) in each.iter().enumerate() {
            if design.taper.as_ref().is_none_or(|taper| taper.weight(frame, i) > 0.0) {
                let products = own.transpose() * own;
                grams[usize::from(kinds[i])]
                    .add(&Symmetric::from_fn(columns, |k, l| products[(k, l)]), frame.weight(i));
            }
        }
        design.layout.spans().iter().for_each(|span| design.term(span).complete(&mut grams, span.columns.start));
        let plain = Mat::from_fn(frame.positions.len(), columns, |row, column| each[row / d][(row % d, column)]);
        let scalar = sums(frame, design, Level::fallback(), value);
        for level in levels() {
            let fast = sums(frame, design, level, value);
            let forces = Mat::from_fn(plain.nrows(), columns, |row, k| f64::from(fast.forces[row * columns + k]));
            let between_forces = |gram: &Symmetric| Symmetric::from_fn(columns, |k, l| gram[(k, l)]);
            let found = stacked(&Vec::from_iter(fast.rates.gram.iter().map(between_forces)));
            let mut compared = vec![
                ("A", found, stacked(&grams)),
                ("the tests' A", stacked(&fast.rates.gram), stacked(&scalar.rates.gram)),
                ("D", fast.rates.laplacian, scalar.rates.laplacian.clone()),
                ("E", fast.energy, scalar.energy.clone()),
            ];
            for Span { columns, .. } in design.layout.spans() {
                compared.push((
                    "F",
                    forces.get(.., columns.clone()).to_owned(),
                    plain.get(.., columns.clone()).to_owned(),
                ));
            }
            for (name, fast, plain) in compared {
                let (gap, size) = ((&fast - &plain).norm_l2(), plain.norm_l2());
                assert!(gap <= ROUNDING * size, "{name} is off by {:e} in case {number} at {level:?}", gap / size);
            }
        }
    }
}

/// Each particle is moved a little along each axis. A move that is one there, and zero elsewhere, picks the test
/// functions at that coordinate out of A. The Laplacian is right only for true harmonics, so this checks those too.
#[test]
fn test_functions_are_the_gradient_of_their_energy_and_d_is_their_divergence() {
    for (number, (frame, design)) in cases().iter().enumerate() {
        let (layout, kinds, h) = (&design.layout, frame.species().unwrap().kinds(), 2e-4);
        let (pointer, without_energy) = (layout.of(layout.own_moves()[0]).unwrap(), design.without_energy());
        let kind = |at: usize| usize::from(kinds[at / frame.dimension]);
        let shifted = |at: usize, by: f64| {
            let mut frame = frame.clone();
            frame.positions[at] += by;
            sums(&frame, design, Level::new(), |column, own| f64::from(column == pointer && own == at))
        };
        let around = Vec::from_iter((0..frame.positions.len()).map(|at| [-h, 0.0, h].map(|by| shifted(at, by))));
        for span in layout.spans().iter().filter(|span| design.term(span).reads().is_none()) {
            // For the gradient and for D: the square of the gap, and of the size.
            let mut squares = [[0.0; 2]; 2];
            let mut compare = |what: usize, found: f64, parts: &[f64]| {
                squares[what][0] += (found - parts.iter().sum::<f64>()).powi(2);
                squares[what][1] += length(parts).powi(2);
            };
            for (k, column) in span.columns.clone().enumerate() {
                let test = layout.column(column, Role::Test);
                let value = |sums: &FrameSums| sums.rates.gram.iter().map(|gram| gram[(test, pointer)]).sum::<f64>();
                // The centre of mass, which some modes follow, ties the species together.
                let group = |kind: usize| if span.source.is_some() { kind } else { 0 };
                for own in 0..design.kinds() {
                    let found = around[0][1].rates.laplacian.row(test).iter().enumerate();
                    let moved = around.iter().enumerate().filter(|(at, _)| group(kind(*at)) == own);
                    compare(
                        1,
                        found.filter(|(kind, _)| group(*kind) == own).map(|(_, value)| value).sum(),
                        &Vec::from_iter(moved.map(|(_, [low, _, high])| (value(high) - value(low)) / (2.0 * h))),
                    );
                }
                for (at, [low, here, high]) in around.iter().enumerate().filter(|_| !without_energy.contains(&column)) {
                    // Each of two species holds half of the energy between them.
                    let own = kind(at);
                    let energy = |sums: &FrameSums| match span.source {
                        None => sums.energy.row(test).sum(),
                        Some(source) => {
                            let back = layout.column(layout.term(span.term, own).start + k, Role::Test);
                            sums.energy[(test, own)] + f64::from(source != own) * sums.energy[(back, source)]
                        }
                    };
                    compare(0, value(here), &[(energy(high) - energy(low)) / (2.0 * h)]);
                }
            }
            for (name, [gap, size]) in ["the gradient", "D"].into_iter().zip(squares) {
                assert!(
                    gap <= 3e-3f64.powi(2) * size,
                    "{name} of {span:?} is off by {:e} in case {number}",
                    (gap / size).sqrt()
                );
            }
        }
    }
}
