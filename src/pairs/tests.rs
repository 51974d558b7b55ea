//! Every search and SIMD level against the definitions, in plain double precision.

use rand::{RngExt, SeedableRng};
use rand_xoshiro::Xoshiro256PlusPlus;

use super::*;
use crate::basis::{Grid, Splines};
use crate::model::{Field, Mode, Placed, Share, Taper, Tracking};
use crate::{Bounds, Cell, Coupling, Model, Species};

fn levels() -> Vec<Level> {
    let best = Level::new();
    #[cfg(any(target_arch = "x86", target_arch = "x86_64"))]
    let lower = [best.as_avx2().map(Level::Avx2), best.as_sse4_2().map(Level::Sse4_2), best.as_sse2().map(Level::Sse2)];
    #[cfg(not(any(target_arch = "x86", target_arch = "x86_64")))]
    let lower = [];
    [best, Level::fallback()].into_iter().chain(lower.into_iter().flatten()).collect()
}

fn cloud(count: usize, sides: &[f64], seed: u64) -> Frame {
    let mut rng = Xoshiro256PlusPlus::seed_from_u64(seed);
    let positions = (0..count * sides.len()).map(|k| sides[k % sides.len()] * rng.random::<f64>()).collect();
    Frame::new(0.0, sides.len(), positions).unwrap()
}

fn moved(frame: &Frame, map: impl Fn(usize, f64) -> f64) -> Frame {
    Frame::new(0.0, frame.dimension, frame.positions.iter().enumerate().map(|(k, &x)| map(k, x)).collect()).unwrap()
}

fn length(x: &[f64]) -> f64 {
    x.iter().map(|x| x * x).sum::<f64>().sqrt()
}

/// Tries every image up to `reach` cells away, with no cleverness about tilts.
fn translations(frame: &Frame, reach: i32) -> Vec<Vec<f64>> {
    let mut all = vec![vec![0.0; frame.dimension]];
    let Some(cell) = frame.cell() else { return all };
    let [xy, xz, yz] = cell.tilt();
    for (axis, &side) in cell.sides().iter().enumerate().filter(|(_, side)| side.is_finite()) {
        let mut edge = vec![0.0; frame.dimension];
        edge[axis] = side;
        match axis {
            1 => edge[0] = xy,
            2 => edge[..2].copy_from_slice(&[xz, yz]),
            _ => {}
        }
        let shifted = |x: &Vec<f64>, n: i32| x.iter().zip(&edge).map(|(x, edge)| x + f64::from(n) * edge).collect();
        all = all.iter().flat_map(|x| (-reach..=reach).map(|n| shifted(x, n))).collect();
    }
    all
}

/// Simpson's rule is exact for a cubic.
fn add_integrals_beyond(splines: &Splines, r: f64, sums: &mut Col<f64>) {
    for cell in splines.grid.locate(r).0..splines.grid.cells() {
        let high = splines.grid.edge(cell + 1);
        let low = splines.grid.edge(cell).max(r).min(high);
        for (at, weight) in [(low, 1.0), (low.midpoint(high), 4.0), (high, 1.0)] {
            let (first, values) = splines.values(at);
            (0..4).for_each(|m| sums[first + m] += weight * (high - low) / 6.0 * values[m]);
        }
    }
}

fn brute_force(frame: &Frame, splines: &Splines, cutoff: f64, reach: i32) -> FrameSums {
    let (n, d, size) = (frame.len(), frame.dimension, splines.len());
    let (mut forces, mut laplacian, mut beyond) = (Mat::<f64>::zeros(n * d, size), Col::zeros(size), Col::zeros(size));
    let (mut histogram, mut pairs) = (vec![[0.0; 3]; splines.grid.cells() + 1], 0);
    let (translations, mut gap) = (translations(frame, reach), vec![0.0; d]);
    for (i, j) in (0..n).flat_map(|i| (0..i).map(move |j| (i, j))) {
        for shift in &translations {
            (0..d).for_each(|a| gap[a] = frame.position(i)[a] - frame.position(j)[a] + shift[a]);
            let r = length(&gap).max(1e-12);
            if r >= cutoff {
                continue;
            }
            pairs += 1;
            let ((first, values), slopes) = (splines.values(r), splines.slopes(r));
            for (a, m) in (0..d).flat_map(|a| (0..4).map(move |m| (a, m))) {
                forces[(i * d + a, first + m)] += values[m] * gap[a] / r;
                forces[(j * d + a, first + m)] -= values[m] * gap[a] / r;
            }
            let (cell, t) = if r < splines.grid.span { splines.grid.locate(r) } else { (splines.grid.cells(), 0.0) };
            (0..3).for_each(|p| histogram[cell][p] += t.powi(p as i32));
            if r < splines.grid.span {
                (0..4).for_each(|m| laplacian[first + m] += 2.0 * (slopes[m] + (d - 1) as f64 * values[m] / r));
                add_integrals_beyond(splines, r, &mut beyond);
            }
        }
    }
    let tracked = (0..n * d).filter(|row| (row / d).is_multiple_of(3));
    FrameSums {
        gram: forces.transpose() * &forces,
        laplacian,
        energy: -beyond,
        histograms: [Histogram(histogram), Histogram::default()],
        pairs,
        displacements: Vec::new(),
        between: Vec::new(),
        forces: tracked.flat_map(|row| forces.row(row).iter().map(|&f| f as f32)).collect(),
    }
}

/// Most of these frames would get the grid.
fn by_tree<const K: usize>(pass: Pass, cutoff: f64) -> FrameSums {
    let cast = Cast::of(pass);
    pass.run_with(&cast, &NearPairs::<K>::with_index(pass, &cast, cutoff, index::Index::tree))
}

fn compare(frame: &Frame, span: f64, cutoff: Option<f64>, reach: i32) {
    let splines = Splines::new(Grid { span, octaves: 2 });
    let plain = brute_force(frame, &splines, cutoff.unwrap_or(f64::INFINITY), reach);
    assert!(plain.pairs > 0);
    // A pair on the edge between two cells may fall on either side, so histograms are compared by their integrals.
    let parts = |sums: &FrameSums| -> [(&str, Vec<f64>); 5] {
        let nodes = sums.histograms[0].nodes(splines.grid);
        let moment = |p| nodes.iter().map(|node| node.weight * (node.r / span).powi(p)).sum();
        [
            ("A", sums.gram.col_iter().flat_map(|column| column.iter().copied()).collect()),
            ("D", sums.laplacian.iter().copied().take(splines.len() - 1).skip(1).collect()),
            ("E", sums.energy.iter().copied().collect()),
            ("F", sums.forces.iter().copied().map(f64::from).collect()),
            ("histogram", vec![sums.histograms[0].total(), moment(0), moment(1), moment(2)]),
        ]
    };
    let field = Field { modes: Vec::new(), periodic: Vec::new(), centre: None, scale: 1.0 };
    let (terms, extent) = (Terms::plain(splines.clone(), cutoff, field), Extent::of(frame));
    for (level, with_tree) in levels().into_iter().flat_map(|level| [(level, false), (level, true)]) {
        let pass = Pass { track_every: Some(3), level, ..Pass::new(frame, &extent, &terms, 1.0) };
        let fast = match (cutoff.filter(|_| with_tree), frame.dimension) {
            (None, _) => pass.run(),
            (Some(cutoff), 1) => by_tree::<1>(pass, cutoff),
            (Some(cutoff), 2) => by_tree::<2>(pass, cutoff),
            (Some(cutoff), _) => by_tree::<3>(pass, cutoff),
        };
        assert_eq!(fast.pairs, plain.pairs, "pairs in {} dimensions at {level:?}", frame.dimension);
        for ((name, fast), (_, plain)) in parts(&fast).into_iter().zip(parts(&plain)) {
            assert_eq!(fast.len(), plain.len());
            let gap: Vec<f64> = fast.iter().zip(&plain).map(|(fast, plain)| fast - plain).collect();
            let error = length(&gap) / length(&plain);
            assert!(error < 5e-5, "{name} is off by {error:e} in {} dimensions at {level:?}", frame.dimension);
        }
    }
}

#[test]
fn all_pairs_in_any_dimension() {
    for (d, n) in [
        (1, 70),
        (2, 2),
        (2, 17),
        (2, 600),
        (3, 131),
        (4, 33),
        (5, 40),
        (6, 20),
        (7, 20),
        (7, 1030),
        (18, 130),
        (33, 129),
        (50, 70),
        (50, 150),
        (111, 140),
        (200, 9),
    ] {
        compare(&cloud(n, &vec![1.0; d], d as u64), (d as f64).sqrt(), None, 0);
    }
}

#[test]
fn pairs_beyond_the_span_feel_the_last_spline() {
    compare(&cloud(80, &[1.0, 1.0], 1), 0.5, None, 0);
    compare(&cloud(140, &[1.0; 3], 1), 0.7, None, 0);
    compare(&cloud(140, &[1.0; 9], 1), 1.2, None, 0);
    compare(&cloud(80, &[1.0, 1.0], 1), 0.3, Some(0.6), 0);
}

#[test]
fn a_cutoff_in_open_space() {
    for (d, n, cutoff) in [(1, 200, 0.03), (2, 1100, 0.05), (2, 300, 0.01), (3, 300, 0.3), (3, 50, 40.0), (6, 150, 0.7)]
    {
        compare(&cloud(n, &vec![1.0; d], 7), f64::min(cutoff, 2.0), Some(cutoff), 0);
    }
}

#[test]
fn periodic_cells_up_to_half_their_shortest_side() {
    let open = f64::INFINITY;
    let cells: [&[f64]; 6] =
        [&[2.0], &[2.0, 3.0], &[2.0, open], &[3.0, 2.0, 2.5], &[open, 2.0, 2.0], &[2.0, 2.0, open, 2.0, 2.2]];
    for (sides, cutoff) in cells.into_iter().flat_map(|sides| [(sides, 0.6), (sides, 1.0)]) {
        let frame = cloud(90, &sides.iter().map(|side| side.min(3.0)).collect::<Vec<_>>(), 3);
        compare(&frame.with_cell(Cell::new(sides.to_vec()).unwrap()).unwrap(), cutoff, Some(cutoff), 1);
    }
}

#[test]
fn strongly_tilted_cells_with_particles_outside_them() {
    for (sides, tilt) in [(vec![2.0, 2.0], [2.7, 0.0, 0.0]), (vec![2.0, 2.5, 2.0], [1.0, -1.9, 1.2])] {
        let frame = moved(&cloud(50, &sides, 5), |_, x| 2.0 * x - 3.0);
        compare(&frame.with_cell(Cell::tilted(sides, tilt).unwrap()).unwrap(), 0.99, Some(0.99), 7);
    }
}

#[test]
fn coordinates_in_the_millions_and_a_stray_particle() {
    let frame = moved(&cloud(60, &[1.0, 1.0], 2), |k, x| x + if k == 10 { 1e12 } else { 5e6 });
    compare(&frame, 1.5, None, 0);
    compare(&frame, 0.3, Some(0.3), 0);
}

#[test]
fn a_lattice_and_a_crowd_on_one_spot() {
    let lattice = Frame::new(0.0, 2, (0..100).flat_map(|k| [k % 10, k / 10]).map(f64::from).collect()).unwrap();
    compare(&lattice, 13.7, None, 0);
    let defect = moved(&lattice, |k, x| if k == 0 { 0.37 } else { x });
    compare(&defect.with_cell(Cell::new(vec![10.0; 2]).unwrap()).unwrap(), 3.0, Some(3.0), 1);
    let crowd = moved(&cloud(120, &[1.0, 1.0], 4), |k, x| if k < 200 { 0.5 } else { x });
    compare(&crowd, 1.5, None, 0);
    compare(&crowd, 0.4, Some(0.4), 0);
}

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
