//! The terms beyond one radial kernel, and the loops that stand in for others.

use super::*;
use crate::model::{Mode, Placed, Share, Taper, Tracking};
use crate::{Bounds, Coupling, Model, Species};

/// Each particle is moved a little along each axis. That also checks the Laplacian, which is right only for true harmonics.
#[test]
fn angular_forces_are_the_gradient_of_their_energy_at_every_level() {
    for (d, cutoff, level) in (1..=3)
        .flat_map(|d| [(d, None), (d, Some(0.9))])
        .flat_map(|(d, cutoff)| levels().into_iter().map(move |level| (d, cutoff, level)))
    {
        let (frame, span, h) = (cloud(4 + 6 * (d - 1), &vec![1.0; d], 9), cutoff.unwrap_or(2.0), 5e-4);
        let angular = crate::model::Angular { dimension: d, span, scale: 0.8, ends_flat: cutoff.is_some() };
        let field = Field { modes: Vec::new(), periodic: Vec::new(), centre: None, scale: 1.0 };
        let terms =
            Terms { angular: Some(angular), ..Terms::plain(Splines::new(Grid { span, octaves: 1 }), cutoff, field) };
        let sums = |frame: &Frame| {
            Pass { track_every: Some(1), level, ..Pass::new(frame, &Extent::of(frame), &terms, 1.0) }.run()
        };
        let (here, shifted) =
            (sums(&frame), |at: usize, by: f64| sums(&moved(&frame, |k, x| x + by * f64::from(k == at))));
        let sides: Vec<_> = (0..frame.positions.len()).map(|at| [shifted(at, -h), shifted(at, h)]).collect();
        for (column, (l, _)) in (terms.pair.len()..).zip(angular.orders()).filter(|(_, (_, k))| *k < 3) {
            let force = |sums: &FrameSums, row: usize| f64::from(sums.forces[row * terms.len() + column]);
            let divergence: f64 = sides
                .iter()
                .enumerate()
                .map(|(row, [low, high])| (force(high, row) - force(low, row)) / (2.0 * h))
                .sum();
            assert!(
                (divergence - here.laplacian[column]).abs()
                    < 0.02 * (here.laplacian[column].abs() + (l * l * l) as f64 + 10.0 * (l * l) as f64),
                "{d} {l}"
            );
            for (row, [low, high]) in sides.iter().enumerate().filter(|_| l % 2 == 0) {
                assert!(
                    ((high.energy[column] - low.energy[column]) / (2.0 * h) - force(&here, row)).abs()
                        < 0.005 * (l * l) as f64,
                    "{d} {l}"
                );
            }
        }
    }
}

/// E of one ordered pair for each spline, with the first particle moved to `x`.
fn tapered_energy(frame: &Frame, terms: &Terms, x: &[f64], partner: usize) -> Col<f64> {
    let pair = Frame::new(0.0, x.len(), [x, frame.position(partner)].concat()).unwrap();
    let gap: Vec<f64> = x.iter().zip(pair.position(1)).map(|(x, y)| x - y).collect();
    let (mut beyond, taper) = (Col::zeros(terms.pair.len()), terms.taper.as_ref().unwrap());
    add_integrals_beyond(&terms.pair, length(&gap), &mut beyond);
    -taper.weight(&pair, 0) * taper.weight(&pair, 1) * beyond
}

/// A and D with species, an average over the neighbours and twins. Those come from finite differences of E.
fn brute_force_with_species(frame: &Frame, terms: &Terms) -> (Mat<f64>, Col<f64>) {
    let (kinds, d, size, h) = (frame.species().unwrap().kinds(), frame.dimension, terms.pair.len(), 1e-5);
    let (mut gram, mut laplacian) = (Mat::zeros(terms.shape().0, terms.width()), Col::zeros(terms.shape().0));
    for i in (0..frame.len()).filter(|&i| terms.taper.as_ref().is_none_or(|taper| taper.weight(frame, i) > 0.0)) {
        let (mut forces, mut count, first) =
            (Mat::<f64>::zeros(d, terms.width()), 0.0, usize::from(kinds[i]) * terms.width());
        for j in (0..frame.len()).filter(|&j| j != i) {
            let gap: Vec<f64> = frame.position(i).iter().zip(frame.position(j)).map(|(x, y)| x - y).collect();
            let (r, source) = (length(&gap), usize::from(kinds[j]) * size);
            if terms.cutoff.is_some_and(|cutoff| r >= cutoff) {
                continue;
            }
            count += 1.0;
            let (cell, values) = terms.pair.values(r);
            for axis in 0..d {
                (0..4).for_each(|m| forces[(axis, source + cell + m)] += values[m] * gap[axis] / r);
                if terms.has_twins() {
                    let moved =
                        |by: f64| Vec::from_iter((0..d).map(|a| frame.position(i)[a] + by * f64::from(a == axis)));
                    let [low, here, high] = [-h, 0.0, h].map(|by| tapered_energy(frame, terms, &moved(by), j));
                    for (k, column) in (terms.to_test() + source..).take(size).enumerate() {
                        forces[(axis, column)] += (high[k] - low[k]) / (2.0 * h);
                        laplacian[first + column] += (high[k] - 2.0 * here[k] + low[k]) / (h * h);
                    }
                }
            }
        }
        let mut own = forces.subcols_mut(0, terms.pair_columns().end);
        own *= if terms.averaged { 1.0 / f64::max(count, 1.0) } else { 1.0 };
        let mut block = gram.subrows_mut(first, terms.width());
        block += forces.transpose() * &forces;
    }
    (gram, laplacian)
}

#[test]
fn species_tapers_and_averages_at_every_level() {
    let walls = Model::default().walls(Bounds::new(&[[0.0, 1.0]]).unwrap());
    let cases = [
        (1, 30, None, true, false),
        (2, 40, None, true, false),
        (2, 60, Some(0.4), true, true),
        (3, 60, Some(0.5), true, false),
        (3, 140, None, false, false),
        (9, 140, None, false, false),
    ];
    for (d, n, cutoff, tapered, averaged) in cases {
        let species = Species::new(&["a", "b", "c"], &Vec::from_iter((0..n).map(|i| i * i % 7 % 3))).unwrap();
        let frame = cloud(n, &vec![1.0; d], 11).with_species(species.clone()).unwrap();
        let field = Field { modes: Vec::new(), periodic: Vec::new(), centre: None, scale: 1.0 };
        let terms = Terms {
            sources: species.names().to_vec(),
            taper: tapered.then(|| Taper::new(walls, d, cutoff, 1.0)),
            averaged,
            ..Terms::plain(Splines::new(Grid { span: cutoff.unwrap_or(3.0), octaves: 1 }), cutoff, field)
        };
        let ((gram, laplacian), extent) = (brute_force_with_species(&frame, &terms), Extent::of(&frame));
        for level in levels() {
            let fast = Pass { level, ..Pass::new(&frame, &extent, &terms, 1.0) }.run();
            assert!((&fast.gram - &gram).norm_l2() < 5e-5 * gram.norm_l2(), "A in {d} dimensions at {level:?}");
            let inner =
                |k: &usize| k % terms.width() >= terms.len() && (k % terms.pair.len() + 1) % terms.pair.len() > 1;
            let gaps: Vec<f64> = (0..gram.nrows()).filter(inner).map(|k| fast.laplacian[k] - laplacian[k]).collect();
            assert!(length(&gaps) <= 1e-3 * laplacian.norm_l2(), "D in {d} dimensions at {level:?}");
        }
    }
}

#[test]
fn random_partners_are_unbiased_for_each_pair_of_species() {
    for (d, n) in [(2, 40), (8, 130)] {
        let species = Species::new(&["a", "b"], &Vec::from_iter((0..n).map(|i| usize::from(i % 3 == 0)))).unwrap();
        let frame = cloud(n, &vec![1.0; d], 4).with_species(species.clone()).unwrap();
        let field = Field { modes: Vec::new(), periodic: Vec::new(), centre: None, scale: 1.0 };
        let splines = Splines::new(Grid { span: 2.0, octaves: 1 });
        let (terms, extent) =
            (Terms { sources: species.names().to_vec(), ..Terms::plain(splines, None, field) }, Extent::of(&frame));
        let (all, share) = (Pass::new(&frame, &extent, &terms, 1.0).run(), Share::new(Coupling::Sum, 12, n, Some(n)));
        let mut mean = Mat::<f64>::zeros(all.gram.nrows(), all.gram.ncols());
        for seed in 0..400 {
            let mut sums =
                Pass { partners: Some((12, [seed, 0, 0])), ..Pass::new(&frame, &extent, &terms, share.weight) }.run();
            share.correct(&mut sums, &terms);
            mean += sums.gram / 400.0;
        }
        let error = (mean - &all.gram).norm_l2() / all.gram.norm_l2();
        assert!(error < 0.05, "{error} in {d} dimensions");
    }
}

/// The frames fill two vectors and part of a third.
#[test]
fn tiny_frames_in_bulk_give_the_sums_of_single_frames() {
    for (d, n, level) in
        [(1, 2), (2, 10), (3, 7), (5, 4)].into_iter().flat_map(|(d, n)| levels().into_iter().map(move |l| (d, n, l)))
    {
        let frames: Vec<Frame> = (0..37).map(|seed| cloud(n, &vec![1.0; d], seed)).collect();
        let (extents, periodic): (Vec<_>, _) = (frames.iter().map(Extent::of).collect(), vec![false; d]);
        let field = Field { modes: Mode::list(&periodic, 9), periodic, centre: Some(vec![0.5; d]), scale: 0.3 };
        let terms = Terms {
            radial: Some(Splines::new(Grid { span: 3.0, octaves: 0 })),
            tracking: Tracking::Steps,
            ..Terms::plain(Splines::new(Grid { span: 0.9, octaves: 2 }), None, field)
        };
        let moves = |frames: &[Frame]| Moves {
            values: frames.iter().flat_map(Frame::positions).map(|x| x.cos() as f32).collect(),
            scales: vec![0.5],
            known: Vec::new(),
        };
        let pass = |k: usize| Pass { level, ..Pass::new(&frames[k], &extents[k], &terms, 0.1) };
        let bulk =
            Pass { moves: Some(&moves(&frames)), ..pass(0) }.run_over(&Vec::from_iter(frames.iter().zip(&extents)));
        let (mut gram, mut laplacian, mut energy) = (bulk.gram.clone(), bulk.laplacian.clone(), bulk.energy.clone());
        for k in 0..frames.len() {
            let single = Pass { moves: Some(&moves(&frames[k..=k])), ..pass(k) }.run();
            (gram, laplacian, energy) = (gram - single.gram, laplacian - single.laplacian, energy - single.energy);
        }
        let pairs = terms.pair.len();
        let shares = [
            gram.norm_l2() / bulk.gram.norm_l2(),
            gram.subrows(0, pairs).norm_l2() / bulk.gram.subrows(0, pairs).norm_l2(),
            laplacian.subrows(0, pairs).norm_l2() / bulk.laplacian.subrows(0, pairs).norm_l2(),
            laplacian.norm_l2() / bulk.laplacian.norm_l2(),
            energy.norm_l2() / bulk.energy.norm_l2(),
        ];
        assert!(shares.iter().all(|&share| share < 5e-5), "{shares:?} in {d} dimensions at {level:?}");
        assert_eq!(bulk.pairs as usize, frames.len() * n * (n - 1) / 2);
    }
}

#[test]
fn waves_are_the_modes_of_a_periodic_field() {
    for (sides, tilt) in
        [(vec![2.0], [0.0; 3]), (vec![2.0, 3.0], [0.7, 0.0, 0.0]), (vec![2.0, 2.5, 2.0], [1.0, -0.9, 0.2])]
    {
        let (cell, periodic) = (Cell::tilted(sides.clone(), tilt).unwrap(), vec![true; sides.len()]);
        let field = Field { modes: Mode::list(&periodic, 40), periodic, centre: None, scale: 0.4 };
        let (mut waves, mut placed) =
            (waves::Waves::new(&field, Some(&cell)).unwrap(), Placed::new(&field, Some(&cell), &[]));
        let mut sums = vec![[0.0; 2]; field.modes.len()];
        for x in moved(&cloud(20, &sides, 1), |_, x| 3.0 * x + 1e4).particles() {
            let mut gradients = vec![vec![0.0; x.len()]; field.modes.len()];
            waves.add(x, |mode, axis, slope| gradients[mode][axis] = f64::from(slope));
            placed.visit(x, |mode, sample| {
                let gap: Vec<f64> = sample.gradient.iter().zip(&gradients[mode]).map(|(a, b)| a - b).collect();
                assert!(length(&gap) < 1e-5 * field.modes[mode].degree.powi(2), "mode {mode} of {sides:?}");
                sums[mode] = [sums[mode][0] + sample.value, sums[mode][1] + sample.laplacian[1]];
            });
        }
        let mut seen = sides.len();
        waves.take(field.scale, |mode, energy, laplacian| {
            let rate = field.modes[mode].degree.powi(2);
            assert!((energy - sums[mode][0]).abs() < 1e-4 && (laplacian - sums[mode][1]).abs() < 1e-3 * rate);
            seen += 1;
        });
        assert_eq!(seen, field.modes.len());
    }
}
