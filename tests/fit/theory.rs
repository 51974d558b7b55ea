//! The paper's objects against their exact values, its solvers, and general kernels.

use std::f64::consts::PI;

use pairlaw::{Array, Basis, Fit, Frame, Given, Knots, Method, Model, Norm, Sampling, Sketch, Space, Study};
use rand::RngExt;

use crate::command::Folder;
use crate::world::*;

const COUNT: usize = 200;

fn cloud(model: Model, dimension: usize, frames: usize, draw: fn(&mut Rng) -> f64) -> Sketch {
    let mut rng = rng(1);
    let frames = (0..frames)
        .map(|_| Frame::new(0.0, dimension, (0..COUNT * dimension).map(|_| draw(&mut rng)).collect()).unwrap());
    sketch(model.sampling(Sampling::Equilibrium), &[frames.collect()])
}

#[track_caller]
fn assert_spectrum(fit: &Fit, exact: &[f64], tolerance: f64) {
    let n = COUNT as f64;
    // Higher modes lean on the few particles in the tails.
    for (mode, (found, exact)) in (0..).zip(fit.spectrum.weighted.iter().zip(exact)) {
        assert_below(
            (found / (((n - 1.0) * (n - 2.0) * exact + n - 1.0) / (n * n)) - 1.0).abs(),
            tolerance * 3f64.powi(mode),
        );
    }
}

fn named<'a>(arrays: &'a [Array], name: &str) -> &'a [f64] {
    &arrays.iter().find(|array| array.name == name).unwrap().values
}

fn noiseless() -> Sketch {
    sketch(Model::default(), &[World { nu: 0.0, particles: 100, substeps: 100, ..SWARM }.run(1)])
}

fn space(basis: Basis, size: Option<usize>, knots: Knots) -> Option<Space> {
    Some(Space { basis, size, knots })
}

#[test]
fn the_radial_spectrum_of_a_gaussian_cloud_in_any_dimension() {
    for dimension in [1, 3, 20] {
        assert_spectrum(
            &cloud(Model::default(), dimension, 1000, normal).solve(Given::default()).unwrap(),
            &[0.5, 0.125, 0.031_25],
            0.02,
        );
    }
}

#[test]
fn the_general_spectrum_and_kernels_of_examples_4_9_and_4_10() {
    type Exact = (fn(&mut Rng) -> f64, fn(f64) -> f64, fn(f64, f64) -> f64);
    let gaussian: Exact = (
        normal,
        |x| (-x * x / 4.0).exp() / (4.0 * PI).sqrt(),
        |x, y| (-(x * x + y * y - x * y) / 3.0).exp() / (2.0 * PI * 3f64.sqrt()),
    );
    let cauchy: Exact = (
        |rng| (PI * (rng.random::<f64>() - 0.5)).tan(),
        |x| 2.0 / PI / (x * x + 4.0),
        |x, y| {
            2.0 / (PI * PI) * (x * x - x * y + y * y + 12.0) / ((x * x + 4.0) * (y * y + 4.0) * ((x - y).powi(2) + 4.0))
        },
    );
    for (number, (draw, rho, kernel)) in [gaussian, cauchy].into_iter().enumerate() {
        let (fit, arrays) =
            cloud(Model::default().general(true), 1, 300, draw).export(Given::default(), &Study::default()).unwrap();
        if number == 0 {
            assert_spectrum(&fit, &[1.0, 0.5, 0.25], 0.01);
        }
        let (z, found) = (named(&arrays, "z"), named(&arrays, "F"));
        let inner: Vec<usize> = (0..z.len()).filter(|&k| (0.1..3.0).contains(&z[k].abs())).collect();
        assert!(inner.len() >= 6);
        // On the diagonal, a finite cloud adds a ridge of weight 1/N.
        for (&i, &j) in
            inner.iter().flat_map(|i| inner.iter().map(move |j| (i, j))).filter(|(i, j)| (z[**i] - z[**j]).abs() > 0.5)
        {
            assert_below((named(&arrays, "rho")[i] - rho(z[i])).abs(), 0.03 * rho(0.0));
            assert_below((found[i * z.len() + j] - kernel(z[i], z[j])).abs(), 0.1 * kernel(0.0, 0.0));
        }
    }
}

#[test]
fn eigenvalues_are_at_most_one_and_the_smallest_falls_as_the_space_grows() {
    for sketch in [noiseless(), sketch(Model::default().cutoff(1.0), &[DISCS.run(1)])] {
        let spectrum = |size| {
            let study = Study { space: space(Basis::Spline(0), Some(size), Knots::Uniform), ..Study::default() };
            sketch.study(Given::default(), &study).unwrap().spectrum
        };
        let spectra = [2, 4, 8, 16].map(spectrum);
        assert!(spectra.iter().all(|spectrum| spectrum.weighted[0] <= 1.0));
        assert!(
            spectra
                .windows(2)
                .all(|two| two[1].coercivity < two[0].coercivity && two[1].condition[1] > two[0].condition[1])
        );
    }
}

#[test]
fn the_norms_of_a_linear_force_in_a_gaussian_cloud() {
    // It is the first eigenfunction, with γ = 1/2 and a mean square of 2d.
    let fit = cloud(Model::default(), 3, 300, normal).solve(Given::default()).unwrap();
    let norms = fit.spectrum.norms;
    [(norms.weighted, 6.0), (norms.bilinear, 3.0), (norms.rkhs, 12.0)]
        .into_iter()
        .for_each(|(found, square)| assert_below((found * found / square - 1.0).abs(), 0.1));
    assert!((1..=2).contains(&fit.spectrum.identifiable));
}

#[test]
fn a_truncated_svd_is_least_squares_on_the_leading_eigenfunctions() {
    let sketch = noiseless();
    for norm in [Norm::Weighted, Norm::L2] {
        let truncated = Study { method: Method::Tsvd, norm, rank: Some(5), ..Study::default() };
        let leading = Study {
            method: Method::Lstsq,
            norm,
            space: space(Basis::Eigen, Some(5), Knots::Quantile),
            ..Study::default()
        };
        let [truncated, leading] =
            [truncated, leading].map(|study| sketch.study(Given::default().nu(0.0), &study).unwrap());
        assert_below(error(&truncated, force(&leading)), 1e-6);
        assert_below(0.02, error(&truncated, SWARM.phi));
    }
}

#[test]
fn every_solver_and_space_is_usable_with_its_own_choice_of_parameter() {
    let (sketch, norms) = (noiseless(), [Norm::Weighted, Norm::L2, Norm::H1, Norm::Rkhs]);
    let solvers = norms
        .map(|norm| (Method::Tikhonov, norm))
        .into_iter()
        .chain(norms[..2].iter().map(|&norm| (Method::Tsvd, norm)));
    let bases = (0..=3).map(Basis::Spline).chain([Basis::Polynomial, Basis::Eigen]);
    let spaces = bases.flat_map(|basis| [Knots::Uniform, Knots::Quantile].map(|knots| space(basis, None, knots)));
    let studies = solvers.map(|(method, norm)| Study { method, norm, ..Study::default() });
    for study in studies.chain(spaces.map(|space| Study { method: Method::Lstsq, space, ..Study::default() })) {
        let fit = sketch.study(Given::default().nu(0.0), &study).unwrap();
        assert!(
            error(&fit, SWARM.phi) < 0.15 && coverage(&fit, SWARM.phi) > 0.8,
            "{}: {study:?}",
            error(&fit, SWARM.phi)
        );
    }
}

#[test]
fn the_true_formula_is_seldom_rejected_and_a_wrong_one_always() {
    let test = |sketch: &Sketch, text: &str| {
        let study = Study { formula: Some(text.parse().unwrap()), ..Study::default() };
        sketch.study(Given::default(), &study).unwrap().hypothesis.unwrap()
    };
    let sketches: Vec<Sketch> = (0..12).map(|seed| sketch(Model::default(), &[SWARM.run(seed)])).collect();
    assert!(sketches.iter().filter(|sketch| test(sketch, "2*r*exp(-r/2) - 4*r*exp(-r^2)").rejected).count() <= 1);
    assert!(sketches.iter().all(|sketch| test(sketch, "2.3*r*exp(-r/2) - 4*r*exp(-r^2)").rejected));
    assert_below(0.95, test(&sketches[0], "r").identifiable);
    assert_below(test(&sketches[0], "0.1*sin(25*r)").identifiable, 0.1);
}

/// K = ∇Φ for a stretched and tilted Gaussian well, with an odd part of this size.
fn anisotropic(z: &[f64], odd: f64) -> Vec<f64> {
    let stretched: Vec<f64> =
        (0..z.len()).map(|a| z[a] * [1.0, 0.4, 0.7][a] + 0.2 * (z.iter().sum::<f64>() - z[a])).collect();
    let well = (-z.iter().zip(&stretched).map(|(z, s)| z * s).sum::<f64>() / 2.0).exp();
    (0..z.len()).map(|a| well * (2.0 * stretched[a] + odd * (f64::from(a == 0) - z[0] * stretched[a]))).collect()
}

fn general_run(dimension: usize, seed: u64, odd: f64) -> Vec<Frame> {
    World { phi: |_| 0.0, dimension, frames: 40, substeps: 8, dt: 0.03, ..SWARM }.run_with(seed, |x, step| {
        let before = x.clone();
        for (i, j) in (0..60).flat_map(|i| (0..60).map(move |j| (i, j))).filter(|(i, j)| i != j) {
            let z: Vec<f64> = (0..dimension).map(|a| before[i * dimension + a] - before[j * dimension + a]).collect();
            anisotropic(&z, odd).iter().enumerate().for_each(|(a, force)| x[i * dimension + a] -= step * force / 60.0);
        }
    })
}

#[test]
fn general_kernels_even_and_odd() {
    for (dimension, odd, with_ids, limit) in
        [(1, 1.0, true, 0.05), (2, 0.0, false, 0.05), (2, 1.0, true, 0.08), (3, 1.0, true, 0.12)]
    {
        let runs: Vec<_> = (0..30)
            .map(|seed| general_run(dimension, seed, odd))
            .map(|run| if with_ids { run } else { shuffled(&run) })
            .collect();
        let fit = sketch(Model::default().general(true), &runs).solve(SWARM.given()).unwrap();
        let (at, mut sums) = (fit.at.as_ref().unwrap(), [0.0; 3]);
        for (k, a) in (0..at.points.len()).flat_map(|k| (0..dimension).map(move |a| (k, a))) {
            let truth = anisotropic(&at.points[k], odd)[a];
            let terms = [
                (at.force[k][a] - truth).powi(2),
                truth * truth,
                f64::from((at.low[k][a]..at.high[k][a]).contains(&truth)),
            ];
            sums = std::array::from_fn(|n| sums[n] + terms[n] / (at.points.len() * dimension) as f64);
        }
        println!(
            "{dimension}-D, odd part {odd}: error {:.3}, coverage {:.2}, {:?}",
            (sums[0] / sums[1]).sqrt(),
            sums[2],
            fit.verdict
        );
        assert_below((sums[0] / sums[1]).sqrt(), limit);
        assert_below(0.8, sums[2]);
        assert_below(fit.spectrum.weighted[0], 1.0);
    }
}

#[test]
fn the_command_reaches_solvers_formulas_places_and_arrays() {
    let folder = Folder::new();
    folder.write("at.csv", "x,y\n1,0\n0,-2\n");
    let json = folder.json("fit swarm.csv --method tikhonov --norm h1 --basis constant --size 12 --knots uniform --hypothesis -r --at at.csv --arrays a.npz");
    let fit: Fit = serde_json::from_value(json).unwrap();
    assert_eq!(
        (fit.solver.size, fit.spectrum.weighted.len(), fit.hypothesis.as_ref().unwrap().rejected),
        (Some(12), 12, true)
    );
    assert_eq!(
        fit.at.as_ref().unwrap().force,
        [[fit.kernel().at(1.0).unwrap(), 0.0], [0.0, -fit.kernel().at(2.0).unwrap()]]
    );
    let archive = zip::ZipArchive::new(std::fs::File::open(folder.0.path().join("a.npz")).unwrap()).unwrap();
    assert!(
        ["r.npy", "rho.npy", "G.npy", "R.npy", "weighted_functions.npy"]
            .iter()
            .all(|name| archive.index_for_name(name).is_some())
    );
    folder.refuses("fit swarm.csv --lambda 1", 1, &["--method tikhonov"]);
    folder.refuses("fit swarm.csv --hypothesis 3r", 2, &["cannot be read at 'r'"]);
}
