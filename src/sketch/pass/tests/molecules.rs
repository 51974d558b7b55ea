//! Molecules and charges against their definitions, and against Ewald's sum without a mesh.

use std::f64::consts::{PI, TAU};

use super::*;
use crate::base::vector::dot;
use crate::terms::{Coulomb, Request, Scales};
use crate::{Attribute, Confinement, Model, Sampling, Species};

/// Molecules of one to four atoms that lie anywhere: in a plane without a cutoff, and with charges in a tilted cell.
pub(super) fn cases() -> [(Frame, Design); 2] {
    let (count, model) = (40, Model::default().sampling(Sampling::Equilibrium));
    let cell = Cell::tilted(vec![3.0, 3.3, 3.6], [0.7, -0.4, 0.5]).unwrap();
    let charges = Vec::from_iter((0..count).map(|i| [1.0, -0.6, -0.3][i % 3] + 0.01 * i as f64));
    let charged = cloud(count, &[9.0; 3], 4).with_cell(cell).unwrap().with_attribute(Attribute::Charge, charges);
    [(cloud(count, &[2.0; 2], 3), model.confinement(Confinement::Drift)), (charged.unwrap(), model)].map(
        |(frame, model)| {
            let species = Species::new(&["a", "b", "c"], &Vec::from_iter((0..count).map(|i| i % 3))).unwrap();
            let (names, numbers) = (species.names().to_vec(), (0..count).map(|i| (i * i % 23) as f64).collect());
            let frame = frame.with_species(species).unwrap().with_attribute(Attribute::Molecule, numbers).unwrap();
            let (extent, tracking) = (Extent::of(&frame), Tracking::Forces);
            let scales = Scales::of(&frame, &extent, model);
            let request = Request { model, scales, frame: &frame, centre: &extent.centre, tracking, species: &names };
            let design = Design::new(&request).unwrap();
            (frame, design)
        },
    )
}

/// The sums with a stored force of one along one coordinate, which picks the test functions of its molecule out of A.
fn sums(frame: &Frame, design: &Design, level: Level, at: usize) -> FrameSums {
    let values = (0..frame.positions.len()).map(|own| f32::from(own == at)).collect();
    let (moves, extent) = (Moves { values, scales: vec![1.0], known: Vec::new() }, Extent::of(frame));
    Pass { moves: Some(&moves), level, ..Pass::new(frame, &extent, design, 1.0) }.run()
}

#[test]
fn the_pairs_between_molecules_are_added_up_for_each() {
    for (frame, design) in cases() {
        let (d, kinds, of) = (frame.dimension, frame.species().unwrap().kinds(), frame.molecules().unwrap().of);
        let (pairs, mut count) = (design.layout.pairs().end, 0);
        let mut rows = Mat::<f64>::zeros(d * frame.len(), pairs);
        for (i, j) in (0..frame.len()).flat_map(|i| (0..frame.len()).map(move |j| (i, j))) {
            let mut gap = vec![0.0; d];
            frame.step(i, frame.position(j), &mut gap);
            if of[i] != of[j] && design.cutoff.is_none_or(|cutoff| length(&gap) < cutoff) {
                let is_theirs = |&source: &usize| {
                    design.between(0, source) == [kinds[i].min(kinds[j]), kinds[i].max(kinds[j])].map(usize::from)
                };
                let columns = design.layout.source((0..design.layout.sources()).find(is_theirs).unwrap());
                let mut own = rows.submatrix_mut(d * of[i] as usize, columns.start, d, columns.len());
                own += design.terms[0].design(&gap, d, None);
                count += 1;
            }
        }
        let plain = rows.transpose() * &rows;
        for level in levels() {
            let fast = sums(&frame, &design, level, 0);
            let gap = fast.rates.gram[0].to_dense().get(..pairs, ..pairs) - &plain;
            assert!(gap.norm_l2() < 1e-4 * plain.norm_l2() && 2 * fast.pairs == count, "{level:?}");
            let by_species: f64 = fast.histograms.between.iter().map(Histogram::total).sum();
            assert!((by_species / fast.pairs as f64 - 1.0).abs() < 1e-4);
        }
    }
}

#[test]
fn d_is_the_divergence_as_each_molecule_moves_whole() {
    let ([_, (frame, design)], h) = (cases(), 3e-4);
    let (of, layout) = (frame.molecules().unwrap().of, &design.layout);
    let mut parts = vec![Vec::new(); layout.forces().end];
    for (atom, axis) in (0..frame.len()).filter(|&i| !of[..i].contains(&of[i])).flat_map(|i| [0, 1, 2].map(|a| (i, a)))
    {
        let [low, high] = [-h, h].map(|by| {
            let mut frame = frame.clone();
            (0..frame.len()).filter(|&i| of[i] == of[atom]).for_each(|i| frame.positions[3 * i + axis] += by);
            sums(&frame, &design, Level::new(), 3 * atom + axis).rates.gram.remove(0)
        });
        let stored = layout.moves()[0].1;
        parts.iter_mut().enumerate().for_each(|(k, own)| own.push((high[(k, stored)] - low[(k, stored)]) / (2.0 * h)));
    }
    let found = sums(&frame, &design, Level::new(), 0).rates.laplacian;
    for span in layout.spans() {
        // The last spline does not vanish at the cutoff, and is no test function.
        let columns = span.columns.start..span.columns.end - usize::from(span.source.is_some());
        let each = |k: usize| (found[(k, 0)] - parts[k].iter().sum::<f64>(), length(&parts[k]));
        let (gaps, sizes): (Vec<f64>, Vec<f64>) = columns.map(each).unzip();
        if design.terms[span.term].get::<Coulomb>().is_none() {
            assert!(length(&gaps) < 1e-2 * length(&sizes), "{span:?}: {gaps:?} of {sizes:?}");
            continue;
        }
        // The waves are exact. The error of the mesh ripples from point to point, so its slope is far above its size.
        for (k, (gap, size)) in gaps.iter().zip(sizes).enumerate() {
            assert!(gap.abs() < size * if k == Coulomb::LONG_WAVES { 1e-3 } else { 5e-2 }, "{gap} of {size} in {k}");
        }
    }
}

/// Σ q_i q_j / r_ij over all images, from every pair and every wave that matters.
fn energy(frame: &Frame) -> f64 {
    let (cell, charges) = (frame.cell().unwrap(), frame.charges().unwrap());
    let (alpha, volume) = (1.6 / cell.largest_cutoff(), cell.sides().iter().product::<f64>());
    let (mut energy, shifts) = (-alpha / PI.sqrt() * dot(charges, charges), translations(frame, 1));
    for (i, j) in (0..frame.len()).flat_map(|i| (0..frame.len()).map(move |j| (i, j))) {
        let mut gap = [0.0; 3];
        frame.step(i, frame.position(j), &mut gap);
        let distances = shifts.iter().map(|shift| length(&[0, 1, 2].map(|a| gap[a] + shift[a]))).filter(|&r| r > 0.0);
        energy += charges[i] * charges[j] / 2.0 * distances.map(|r| libm::erfc(alpha * r) / r).sum::<f64>();
    }
    let axes = [0, 1, 2].map(|axis| cell.reciprocal(axis));
    for number in (0..11 * 11 * 11).filter(|&number| number != 11 * 11 * 11 / 2) {
        let periods = [1, 11, 121].map(|place| f64::from(number / place % 11 - 5));
        let k = [0, 1, 2].map(|a| TAU * (0..3).map(|axis| periods[axis] * axes[axis][a]).sum::<f64>());
        let density: faer::c64 = frame.particles().zip(charges).map(|(x, q)| q * faer::c64::cis(dot(&k, x))).sum();
        energy += TAU / volume * (-dot(&k, &k) / (4.0 * alpha * alpha)).exp() / dot(&k, &k) * density.norm_sqr();
    }
    energy
}

#[test]
fn the_mesh_gives_the_gradient_of_the_sum_that_gives_madelungs_constant() {
    let corners = Vec::from_iter((0..24).map(|k| f64::from((k / 3) >> (k % 3) & 1)));
    let signs = (0..8u32).map(|corner| if corner.count_ones() % 2 == 0 { 1.0 } else { -1.0 }).collect();
    let salt = Frame::new(0.0, 3, corners).unwrap().with_cell(Cell::new(vec![2.0; 3]).unwrap()).unwrap();
    let madelung = -energy(&salt.with_attribute(Attribute::Charge, signs).unwrap()) / 4.0;
    assert!((madelung - 1.747_565).abs() < 1e-5, "{madelung}");

    let [_, (mut frame, design)] = cases();
    // Ions keep apart, as these do on a shaken lattice.
    let site = |k: usize| [0.75, 0.82, 1.2][k % 3] * (k / 3 / [1, 4, 16][k % 3] % 4) as f64;
    frame.positions.iter_mut().enumerate().for_each(|(k, x)| *x = site(k) + *x / 40.0);
    let term = design.terms.iter().find_map(|term| term.get::<Coulomb>()).unwrap();
    let prepared = crate::terms::Term::prepare(term, &frame);
    let slope = |at: usize| {
        let [low, high] = [-1e-4, 1e-4].map(|by| {
            let mut frame = frame.clone();
            frame.positions[at] += by;
            energy(&frame)
        });
        let exact = (high - low) / 2e-4;
        (term.unit * prepared[at / 3 * prepared.len() / frame.len() + at % 3] - exact, exact)
    };
    let (errors, exact): (Vec<f64>, Vec<f64>) = (0..frame.positions.len()).step_by(4).map(slope).unzip();
    assert!(length(&errors) < 1.5e-3 * length(&exact), "{:e}", length(&errors) / length(&exact));
}
