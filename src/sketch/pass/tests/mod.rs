//! Every search and SIMD level against the definitions, in plain double precision.

mod loops;
mod molecules;
mod terms;

use faer::Col;
use rand::{RngExt, SeedableRng};
use rand_xoshiro::Xoshiro256PlusPlus;

use super::*;
use crate::Cell;
use crate::base::Symmetric;
use crate::basis::{Grid, Histogram, Splines};
use crate::terms::{AnyTerm, Radial, Tracking};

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

/// The radial term alone, for some species or none.
fn radial(splines: Splines, cutoff: Option<f64>, species: &[String]) -> Design {
    Design::of(vec![AnyTerm::Radial(Radial(splines))], cutoff, species.to_vec(), Tracking::None, None, false)
}

/// A of one species under another.
fn stacked(grams: &[Symmetric]) -> Mat<f64> {
    let size = grams[0].size();
    Mat::from_fn(grams.len() * size, size, |row, column| grams[row / size][(row % size, column)])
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
    let (mut forces, mut laplacian, mut beyond) =
        (Mat::<f64>::zeros(n * d, size), Col::<f64>::zeros(size), Col::zeros(size));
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
        rates: Rates {
            gram: vec![Symmetric::from_fn(size, |k, l| forces.col(k).transpose() * forces.col(l))],
            laplacian: laplacian.as_mat().to_owned(),
        },
        energy: -beyond.as_mat(),
        histograms: Histograms { by_term: vec![Histogram(histogram)], between: Vec::new() },
        pairs,
        pair_mass: pairs as f64,
        squared: Vec::new(),
        displacements: Vec::new(),
        forces: tracked.flat_map(|row| forces.row(row).iter().map(|&f| f as f32)).collect(),
    }
}

fn compare(frame: &Frame, span: f64, cutoff: Option<f64>, reach: i32) {
    let splines = Splines::new(Grid { span, octaves: 2 });
    let plain = brute_force(frame, &splines, cutoff.unwrap_or(f64::INFINITY), reach);
    assert!(plain.pairs > 0);
    // A pair on the edge between two cells may fall on either side, so histograms are compared by their integrals.
    let parts = |sums: &FrameSums| -> [(&str, Vec<f64>); 5] {
        let nodes = sums.histograms.pairs().nodes(splines.grid);
        let moment = |p| nodes.iter().map(|node| node.weight * (node.r / span).powi(p)).sum();
        [
            ("A", sums.rates.gram[0].entries().to_vec()),
            ("D", sums.rates.laplacian.col_as_slice(0)[1..splines.len() - 1].to_vec()),
            ("E", sums.energy.col_as_slice(0).to_vec()),
            ("F", sums.forces.iter().copied().map(f64::from).collect()),
            ("histogram", vec![sums.histograms.pairs().total(), moment(0), moment(1), moment(2)]),
        ]
    };
    let (design, extent) = (radial(splines.clone(), cutoff, &[]), Extent::of(frame));
    for (level, with_tree) in levels().into_iter().flat_map(|level| [(level, false), (level, true)]) {
        let pass = Pass { track_every: Some(3), level, ..Pass::new(frame, &extent, &design, 1.0) };
        // Left to themselves, most of these frames would get the grid.
        let fast = match cutoff.filter(|_| with_tree) {
            None => pass.run(),
            Some(cutoff) => pass.stack(pass.with_roles(|roles| roles.cloud.search_within(cutoff, true, roles))),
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
