//! The loops for species and tapers, and those that stand in for others.

use super::*;
use crate::terms::{Field, Mode, Role, Taper, Well};
use crate::{Bounds, Coupling, Model, Species};

/// E of one ordered pair for each spline, with the first particle moved to `x`.
fn tapered_energy(frame: &Frame, design: &Design, x: &[f64], partner: usize) -> Col<f64> {
    let pair = Frame::new(0.0, x.len(), [x, frame.position(partner)].concat()).unwrap();
    let gap: Vec<f64> = x.iter().zip(pair.position(1)).map(|(x, y)| x - y).collect();
    let (mut beyond, taper) = (Col::zeros(design.splines().len()), design.taper.as_ref().unwrap());
    add_integrals_beyond(design.splines(), length(&gap), &mut beyond);
    -taper.weight(&pair, 0) * taper.weight(&pair, 1) * beyond
}

/// A and D with species, an average over the neighbours and tapered tests. Those come from finite differences of E.
fn brute_force_with_species(frame: &Frame, design: &Design) -> (Mat<f64>, Col<f64>) {
    let (kinds, d, size, h) = (frame.species().unwrap().kinds(), frame.dimension, design.splines().len(), 1e-5);
    let (layout, width) = (&design.layout, design.layout.width());
    let (mut gram, mut laplacian) = (Mat::zeros(design.kinds() * width, width), Col::zeros(design.kinds() * width));
    for i in (0..frame.len()).filter(|&i| design.taper.as_ref().is_none_or(|taper| taper.weight(frame, i) > 0.0)) {
        let (mut forces, mut count, first) = (Mat::<f64>::zeros(d, width), 0.0, usize::from(kinds[i]) * width);
        for j in (0..frame.len()).filter(|&j| j != i) {
            let gap: Vec<f64> = frame.position(i).iter().zip(frame.position(j)).map(|(x, y)| x - y).collect();
            let (r, source) = (length(&gap), usize::from(kinds[j]) * size);
            if design.cutoff.is_some_and(|cutoff| r >= cutoff) {
                continue;
            }
            count += 1.0;
            let (cell, values) = design.splines().values(r);
            for axis in 0..d {
                (0..4).for_each(|m| forces[(axis, source + cell + m)] += values[m] * gap[axis] / r);
                if layout.has_tests() {
                    let moved =
                        |by: f64| Vec::from_iter((0..d).map(|a| frame.position(i)[a] + by * f64::from(a == axis)));
                    let [low, here, high] = [-h, 0.0, h].map(|by| tapered_energy(frame, design, &moved(by), j));
                    for (k, column) in (layout.column(source, Role::Test)..).take(size).enumerate() {
                        forces[(axis, column)] += (high[k] - low[k]) / (2.0 * h);
                        laplacian[first + column] += (high[k] - 2.0 * here[k] + low[k]) / (h * h);
                    }
                }
            }
        }
        let mut own = forces.subcols_mut(0, layout.pairs().end);
        own *= if design.averaged { 1.0 / f64::max(count, 1.0) } else { 1.0 };
        let mut block = gram.subrows_mut(first, width);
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
        let terms = vec![AnyTerm::Radial(Radial(Splines::new(Grid { span: cutoff.unwrap_or(3.0), octaves: 1 })))];
        let taper = tapered.then(|| Taper::new(walls, d, cutoff, 1.0));
        let design = Design::of(terms, cutoff, species.names().to_vec(), Tracking::None, taper, averaged);
        let ((gram, laplacian), extent) = (brute_force_with_species(&frame, &design), Extent::of(&frame));
        for level in levels() {
            let fast = Pass { level, ..Pass::new(&frame, &extent, &design, 1.0) }.run();
            assert!(
                (stacked(&fast.rates.gram) - &gram).norm_l2() < 5e-5 * gram.norm_l2(),
                "A in {d} dimensions at {level:?}"
            );
            let inner = |k: &usize| {
                k % design.layout.width() >= design.layout.len()
                    && (k % design.splines().len() + 1) % design.splines().len() > 1
            };
            let found = fast.rates.laplacian.col_iter().flat_map(|own| own.iter()).zip(laplacian.iter());
            let gaps: Vec<f64> = found.enumerate().filter(|(k, _)| inner(k)).map(|(_, (a, b))| a - b).collect();
            assert!(length(&gaps) <= 1e-3 * laplacian.norm_l2(), "D in {d} dimensions at {level:?}");
        }
    }
}

#[test]
fn random_partners_are_unbiased_for_each_pair_of_species() {
    for (d, n) in [(2, 40), (8, 130)] {
        let species = Species::new(&["a", "b"], &Vec::from_iter((0..n).map(|i| usize::from(i % 3 == 0)))).unwrap();
        let frame = cloud(n, &vec![1.0; d], 4).with_species(species.clone()).unwrap();
        let design = radial(Splines::new(Grid { span: 2.0, octaves: 1 }), None, species.names());
        let (extent, share) = (Extent::of(&frame), PartnerWeight::new(Coupling::Sum, 12, &frame, Some(n)));
        let all = stacked(&Pass::new(&frame, &extent, &design, 1.0).run().rates.gram);
        let mut mean = Mat::<f64>::zeros(all.nrows(), all.ncols());
        for seed in 0..400 {
            let pass = Pass { partners: Some((12, [seed, 0, 0])), ..Pass::new(&frame, &extent, &design, share.weight) };
            let mut sums = pass.run();
            share.correct(&mut sums, pass);
            mean += stacked(&sums.rates.gram) / 400.0;
        }
        let error = (mean - &all).norm_l2() / all.norm_l2();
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
        let terms = vec![
            AnyTerm::Radial(Radial(Splines::new(Grid { span: 0.9, octaves: 2 }))),
            AnyTerm::Well(Well(Splines::new(Grid { span: 3.0, octaves: 0 }))),
            AnyTerm::Field(Field {
                modes: Mode::list(&periodic, 9),
                forces: 0,
                periodic,
                centre: Some(vec![0.5; d]),
                scale: 0.3,
                boltzmann: false,
            }),
        ];
        let design = Design::of(terms, None, Vec::new(), Tracking::Steps, None, false);
        let moves = |frames: &[Frame]| Moves {
            values: frames.iter().flat_map(Frame::positions).map(|x| x.cos() as f32).collect(),
            scales: vec![0.5],
            known: Vec::new(),
        };
        let pass = |k: usize| Pass { level, ..Pass::new(&frames[k], &extents[k], &design, 0.1) };
        let bulk = Pass { moves: Some(&moves(&frames)), ..pass(0) }
            .run_over(&Vec::from_iter(frames.iter().flat_map(Frame::positions).copied()));
        let parts = |sums: &FrameSums| [stacked(&sums.rates.gram), sums.rates.laplacian.clone(), sums.energy.clone()];
        let (whole, mut left) = (parts(&bulk), parts(&bulk));
        for k in 0..frames.len() {
            let single = Pass { moves: Some(&moves(&frames[k..=k])), ..pass(k) }.run();
            left.iter_mut().zip(parts(&single)).for_each(|(left, single)| *left -= single);
        }
        let share =
            |part: usize, rows: usize| left[part].subrows(0, rows).norm_l2() / whole[part].subrows(0, rows).norm_l2();
        let (pairs, all) = (design.splines().len(), design.layout.width());
        let shares = [share(0, all), share(0, pairs), share(1, pairs), share(1, all), share(2, all)];
        assert!(shares.iter().all(|&share| share < 5e-5), "{shares:?} in {d} dimensions at {level:?}");
        assert_eq!(bulk.pairs as usize, frames.len() * n * (n - 1) / 2);
    }
}

/// In every loop: that of a line, of few dimensions, and of many.
#[test]
fn a_whole_weight_counts_as_so_many_particles_on_one_spot() {
    for (d, n) in [(1, 30), (3, 140), (18, 140)] {
        let (frame, masses) = (cloud(n, &vec![1.0; d], 6), Vec::from_iter((0..n).map(|i| (i % 4) as f64)));
        let copies = frame.select(&Vec::from_iter((0..n).flat_map(|i| vec![i; i % 4])));
        let (design, extent) = (radial(Splines::new(Grid { span: 4.0, octaves: 2 }), None, &[]), Extent::of(&frame));
        for level in levels() {
            let pass = |frame| Pass { level, ..Pass::new(frame, &extent, &design, 1.0) };
            let [ours, theirs] = [pass(&frame).with_masses(&masses).run(), pass(&copies).run()];
            let [gram, copied] = [&ours, &theirs].map(|own| stacked(&own.rates.gram));
            assert!((gram - &copied).norm_l2() < 1e-4 * copied.norm_l2(), "A in {d} dimensions at {level:?}");
            // The copies are one another's partners at r = 0, which only the first four splines see.
            let [ours, theirs] = [&ours, &theirs].map(|own| own.rates.laplacian.get(4..design.splines().len() - 1, 0));
            assert!((ours - theirs).norm_l2() < 1e-3 * theirs.norm_l2(), "D in {d} dimensions at {level:?}");
        }
    }
}

#[test]
fn a_stratified_sample_has_no_bias_even_for_the_roughest_spline() {
    // As in use, each pick has random partners for a few hundredths of the picks at most.
    for (d, n, partners, weighted) in [(1, 1200, None, false), (2, 8000, Some(8), false), (3, 8000, Some(8), true)] {
        let (picks, design) = (n / 4, radial(Splines::new(Grid { span: 2.0, octaves: 1 }), None, &[]));
        let mut frame = moved(&cloud(n, &vec![1.0; d], 8), |_, x| x * x);
        if weighted {
            let weights = frame.particles().map(|x| 0.2 + x[0]).collect();
            frame = frame.with_attribute(crate::Attribute::Weight, weights).unwrap();
        }
        let (extent, masses) = (Extent::of(&frame), frame.masses());
        let whole = PartnerWeight::new(Coupling::Mean, n - 1, &frame, Some(n));
        let pass = Pass::new(&frame, &extent, &design, whole.weight).with_masses(&masses.values);
        // D and E of the inner splines, and the diagonal of A.
        let parts = |sums: FrameSums| {
            let inner = || 1..design.splines().len() - 1;
            let own =
                inner().flat_map(|k| [sums.rates.laplacian[(k, 0)], sums.energy[(k, 0)], sums.rates.gram[0][(k, k)]]);
            Vec::from_iter(own)
        };
        let draws =
            Vec::from_iter((0..200).map(|seed| parts(pass.run_on_strata((picks, partners), whole, [seed, 0, 0]).0)));
        for (k, truth) in parts(pass.run()).into_iter().enumerate() {
            let mean = draws.iter().map(|own| own[k]).sum::<f64>() / 200.0;
            let sd = (draws.iter().map(|own| (own[k] - mean).powi(2)).sum::<f64>() / 199.0).sqrt();
            // No frame's bias may reach its noise, nor that of E and D be seen in two hundred.
            let limit = if k % 3 == 2 { sd } else { 4.5 * sd / 200f64.sqrt() };
            assert!(
                (mean - truth).abs() <= limit + 1e-4 * truth.abs(),
                "{k} in {d} dimensions: {mean} ± {sd} for {truth}"
            );
        }
    }
}
