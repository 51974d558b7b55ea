//! The simulator against closed forms and brute force.

use pairlaw::read::{ReadOptions, Reader};
use pairlaw::{
    Cell, Confinement, Coupling, Example, Format, Frame, Given, Law, Model, Simulation, Start, Stepping, Writer,
};

use crate::command::Folder;
use crate::world::{assert_below, error, fit, sketch};

type Curve = fn(f64) -> f64;

pub fn typed(phi: &str, change: impl FnOnce(&mut Simulation)) -> Simulation {
    let mut simulation = Simulation::new(phi.parse().unwrap());
    change(&mut simulation);
    simulation
}

pub fn frames(simulation: &Simulation, run: u64) -> Vec<Frame> {
    simulation.run(run).unwrap().collect::<Result<_, _>>().unwrap()
}

pub fn mean(values: impl IntoIterator<Item = f64>) -> f64 {
    let values: Vec<f64> = values.into_iter().collect();
    values.iter().sum::<f64>() / values.len() as f64
}

fn mean_square<'a>(values: impl IntoIterator<Item = &'a f64>) -> f64 {
    mean(values.into_iter().map(|x| x * x))
}

fn pair(gap: f64) -> Start {
    Start::Frame(Frame::new(0.0, 1, vec![0.0, gap]).unwrap())
}

fn gap(frame: &Frame) -> f64 {
    frame.positions()[1] - frame.positions()[0]
}

/// Particles that do not meet, on a line.
fn loners(particles: usize, change: impl FnOnce(&mut Simulation)) -> Simulation {
    typed("0", |s| {
        (s.particles, s.dimension, s.system.cutoff) = (particles, 1, Some(1e-9));
        change(s);
    })
}

/// The force on every particle, from one update without noise.
fn forces(simulation: &Simulation) -> (Frame, Vec<f64>) {
    let mut once = simulation.clone();
    (once.system.nu, once.system.stepping, once.dt, once.frames, once.warmup) = (0.0, Stepping::Discrete, 1e-6, 2, 0);
    let run = frames(&once, 0);
    let steps = run[1].positions().iter().zip(run[0].positions()).map(|(after, before)| (after - before) / once.dt);
    (run[0].clone(), steps.collect())
}

fn relative(found: &[f64], truth: &[f64]) -> f64 {
    (mean(found.iter().zip(truth).map(|(a, b)| (a - b).powi(2))) / mean_square(truth)).sqrt()
}

/// Beyond 32,768 particles, far ones pull in groups. That must serve forces that grow, that wave, and that are short.
#[test]
fn the_forces_of_a_large_cloud_match_brute_force() {
    let cases: [(_, Curve, usize, f64); 4] = [
        ("r^3/2 - r", |r| r.powi(3) / 2.0 - r, 3, 5e-3),
        ("sin(3*r)", |r| (3.0 * r).sin(), 1, 2e-3),
        ("-exp(-(30*r)^2)", |r| -(-(30.0 * r).powi(2)).exp(), 2, 0.02),
        ("r*exp(-r/2)", |r| r * (-r / 2.0).exp(), 6, 0.01),
    ];
    for (formula, phi, d, limit) in cases {
        let (frame, found) = forces(&typed(formula, |s| (s.particles, s.dimension) = (40_000, d)));
        let (x, mut truth) = (frame.positions(), vec![0.0; 200 * d]);
        for (own, other) in (0..200).flat_map(|i| x.chunks(d).map(move |other| (i, other))) {
            let r = other.iter().zip(&x[own * d..]).map(|(a, b)| (a - b).powi(2)).sum::<f64>().sqrt().max(1e-300);
            (0..d).for_each(|a| truth[own * d + a] -= phi(r) * (x[own * d + a] - other[a]) / r / 40_000.0);
        }
        assert_below(relative(&found[..200 * d], &truth), limit);
    }
}

#[test]
fn forces_match_brute_force() {
    let open = f64::INFINITY;
    let cases: [(&[f64], _, _, _, usize); 6] = [
        (&[open; 2], [0.0; 3], None, Coupling::Mean, 300),
        (&[open; 3], [0.0; 3], Some(0.7), Coupling::Neighbours, 300),
        (&[9.0], [0.0; 3], Some(4.5), Coupling::Sum, 20),
        (&[5.0, open], [0.0; 3], Some(0.4), Coupling::Neighbours, 300),
        (&[4.0, 5.0, 4.5], [1.5, -1.0, 2.0], Some(1.96), Coupling::Sum, 270),
        (&[3.0; 4], [0.0; 3], Some(1.4), Coupling::Mean, 40),
    ];
    for (sides, [xy, xz, yz], cutoff, coupling, n) in cases {
        let d = sides.len();
        let (frame, found) = forces(&typed("1 - r^2", |s| {
            (s.particles, s.dimension, s.system.cutoff, s.system.coupling) = (n, d, cutoff, Some(coupling));
            s.system.counts_self = d == 2;
            s.cell = Some(Cell::tilted(sides.to_vec(), [xy, xz, yz]).unwrap());
            s.system.kernels.push((Some(["a".into(), "b".into()]), "exp(-r)".parse().unwrap()));
            s.system.kernels.push((Some(["b".into(), "a".into()]), "-r^2".parse().unwrap()));
        }));
        let mut images = vec![vec![0.0; d]];
        for axis in (0..d).filter(|&axis| sides[axis].is_finite()) {
            let mut edge = [[0.0; 4], [xy, 0.0, 0.0, 0.0], [xz, yz, 0.0, 0.0], [0.0; 4]][axis];
            edge[axis] = sides[axis];
            let shifted = |image: &Vec<f64>| {
                [-2.0, -1.0, 0.0, 1.0, 2.0].map(|k| (0..d).map(|a| image[a] + k * edge[a]).collect())
            };
            images = images.iter().flat_map(shifted).collect();
        }
        let (x, kinds, mut truth) = (frame.positions(), frame.species().unwrap().kinds(), Vec::new());
        for i in 0..n {
            let (mut sum, mut count) = (vec![0.0; d], 0.0f64);
            for (j, image) in (0..n).filter(|&j| j != i).flat_map(|j| images.iter().map(move |image| (j, image))) {
                let z = |a: usize| x[i * d + a] - x[j * d + a] + image[a];
                let r = (0..d).map(|a| z(a).powi(2)).sum::<f64>().sqrt();
                if r < cutoff.unwrap_or(open) {
                    let phi = [1.0 - r * r, (-r).exp(), -r * r, 1.0 - r * r][usize::from(2 * kinds[i] + kinds[j])];
                    (0..d).for_each(|a| sum[a] -= phi * z(a) / r);
                    count += 1.0;
                }
            }
            let by = [(Coupling::Mean, n as f64), (Coupling::Neighbours, (count + f64::from(d == 2)).max(1.0))];
            truth.extend(sum.iter().map(|f| f / by.iter().find(|by| by.0 == coupling).map_or(1.0, |by| by.1)));
        }
        assert_below(relative(&found, &truth), 1e-5);
    }
}

#[test]
fn two_particles_follow_their_closed_forms() {
    let cases: [(_, _, Curve); 5] = [
        ("r", None, |t| (-t).exp()),
        ("3*r^2", None, |t| 1.0 / (1.0 + 3.0 * t)),
        ("-1/r^13", None, |t| (1.0 + 14.0 * t).powf(1.0 / 14.0)),
        ("4*r", Some(0.0), |t| (2.0 * t).cos()),
        ("2*r", Some(2.0), |t| (-t).exp() * (t.cos() + t.sin())),
    ];
    for (phi, friction, truth) in cases {
        let two = typed(phi, |s| (s.start, s.system.nu, s.system.friction) = (pair(1.0), 0.0, friction));
        for frame in frames(&two.spaced(0.5, 5), 0) {
            assert_below((gap(&frame) - truth(frame.time())).abs(), 1e-3);
        }
    }
}

pub trait Spaced {
    fn spaced(self, dt: f64, frames: usize) -> Self;
}

impl Spaced for Simulation {
    fn spaced(mut self, dt: f64, frames: usize) -> Self {
        (self.dt, self.frames) = (dt, frames);
        self
    }
}

#[test]
fn a_general_kernel_a_drift_and_a_well_add_up() {
    let (frame, found) = forces(&typed("x; 4*y", |s| {
        (s.system.drift, s.system.confinement) = (vec![1.0, -2.0], Some("y*r; x".parse().unwrap()));
    }));
    let centre = [0, 1].map(|axis| mean(frame.positions().chunks(2).map(|x| x[axis])));
    let truth = |x: &[f64]| [centre[0] - x[0] + 1.0 - x[1] * x[0].hypot(x[1]), 4.0 * (centre[1] - x[1]) - 2.0 - x[0]];
    assert_below(relative(&found, &frame.positions().chunks(2).flat_map(truth).collect::<Vec<_>>()), 1e-5);
}

#[test]
fn a_well_gives_the_ornstein_uhlenbeck_process_and_its_stepped_form() {
    for (stepping, variance, memory) in [(Stepping::Continuous, 0.5, (-1.0f64).exp()), (Stepping::Discrete, 1.0, 0.0)] {
        let well = loners(1000, |s| {
            (s.system.nu, s.system.confinement, s.system.stepping) = (1.0, Some("2*r".parse().unwrap()), stepping);
            s.warmup = 4;
        });
        let run = frames(&well.spaced(0.5, 40), 0);
        let products = run.windows(2).flat_map(|w| w[0].positions().iter().zip(w[1].positions()).map(|(a, b)| a * b));
        assert_below((mean_square(run.iter().flat_map(Frame::positions)) / variance - 1.0).abs(), 0.02);
        assert_below((mean(products) / variance - memory).abs(), 0.02);
    }
}

#[test]
fn inertia_gives_equipartition_and_stepped_inertia_its_own_update() {
    let mut well = loners(500, |s| {
        (s.system.nu, s.system.friction, s.system.confinement) = (3.0, Some(2.0), Some("4*r".parse().unwrap()));
        s.warmup = 3;
    });
    let run = frames(&well.clone().spaced(1.0, 40), 0);
    assert_below((mean_square(run.iter().flat_map(|frame| frame.velocities().unwrap())) / 1.5 - 1.0).abs(), 0.03);
    assert_below((4.0 * mean_square(run.iter().flat_map(Frame::positions)) / 1.5 - 1.0).abs(), 0.03);

    (well.system.stepping, well.system.nu, well.speed) = (Stepping::Discrete, 0.0, Some(1.0));
    let run = frames(&well.spaced(0.3, 2), 0);
    let [[x, v], [later, faster]] = [0, 1].map(|k| [run[k].positions()[7], run[k].velocities().unwrap()[7]]);
    assert_below((faster - (v + 0.3 * (-4.0 * x - 2.0 * v))).abs() + (later - (x + 0.3 * faster)).abs(), 1e-12);
}

#[test]
fn a_stiff_core_keeps_the_boltzmann_law_even_from_an_overlap() {
    // Ψ = r⁻¹² + 2r², at kT = 1.
    let weight = |r: f64| (-r.powi(-12) - 2.0 * r * r).exp();
    let moment = |power: i32| mean((1..4000).map(|k| f64::from(k) / 1000.0).map(|r| weight(r) * r.powi(power)));
    for (friction, start, count) in [(None, 0.01, 600), (Some(1.0), 1.0, 6000)] {
        let two = typed("4*r - 12/r^13", |s| {
            (s.system.nu, s.system.friction, s.system.coupling) = (1.0, friction, Some(Coupling::Sum));
            (s.start, s.warmup) = (pair(start), 10);
        });
        let run = frames(&two.spaced(if friction.is_some() { 0.5 } else { 0.05 }, count), 0);
        assert!(run.iter().all(|frame| gap(frame) > 0.7));
        assert_below((mean(run.iter().map(gap)) / (moment(1) / moment(0)) - 1.0).abs(), 0.02);
    }
}

#[test]
fn particles_settle_against_a_wall_in_the_barometric_law() {
    for friction in [None, Some(1.0)] {
        let sediment = loners(600, |s| {
            (s.system.nu, s.system.drift, s.system.friction) = (1.0, vec![-2.0], friction);
            (s.system.walls, s.warmup) = (Some("0:8".parse().unwrap()), 10);
        });
        let run = frames(&sediment.spaced(1.0, 20), 0);
        let heights = || run.iter().flat_map(Frame::positions).copied();
        assert!(heights().all(|x| (0.0..=8.0).contains(&x)));
        assert_below((mean(heights()) / 0.5 - 1.0).abs(), 0.04);
    }
}

#[test]
fn recording_loses_what_it_should_and_leaves_the_motion_alone() {
    let plain = loners(2000, |s| s.cell = Some(Cell::new(vec![10.0]).unwrap())).spaced(0.1, 3);
    let mut seen = plain.clone();
    (seen.recording.localisation, seen.recording.missed) = (0.01, 0.2);
    seen.recording.window = Some("2:7".parse().unwrap());
    let (whole, part) = (&frames(&plain, 0)[2], &frames(&seen, 0)[2]);
    let errors = part.ids().unwrap().iter().zip(part.positions()).map(|(&id, x)| x - whole.positions()[id as usize]);
    assert_below((mean(errors.map(|error| error * error)).sqrt() / 0.01 - 1.0).abs(), 0.08);
    assert_below((part.len() as f64 / 800.0 - 1.0).abs(), 0.08);
    assert!(part.positions().iter().all(|x| (2.0..=7.0).contains(x)));

    let fresh = frames(&loners(100, |s| (s.population, s.system.nu, s.frames) = (Some(1000), 0.0, 2)), 0);
    let shared = fresh[0].positions().iter().filter(|x| fresh[1].positions().contains(x)).count();
    assert!(fresh[1].len() == 100 && fresh[1].ids().is_none() && (3..20).contains(&shared), "{shared}");
}

#[test]
fn written_frames_are_read_back_exactly() {
    let cell = Cell::tilted(vec![4.0, 5.0], [1.0, 0.0, 0.0]).ok();
    for (format, dimension, cell) in [(Format::Xyz, 2, cell), (Format::Xyz, 1, None), (Format::Csv, 5, None)] {
        let simulation = typed("r", |s| {
            (s.particles, s.dimension, s.cell, s.system.friction) = (6, dimension, cell, Some(1.0));
            s.species = vec![("a,b".into(), 1), ("c".into(), 2)];
        });
        let (run, mut text) = (frames(&simulation.spaced(0.25, 4), 0), Vec::new());
        let mut writer = Writer::new(&mut text, format);
        run.iter().for_each(|frame| writer.write(frame, 0).unwrap());
        let options = ReadOptions { velocities: true, ..ReadOptions::default() };
        let reader = Reader::new("text", std::io::Cursor::new(text), &options).unwrap();
        assert_eq!(reader.map(|snapshot| snapshot.unwrap().frame).collect::<Vec<_>>(), run);
    }
}

#[test]
fn the_paper_s_examples_have_their_kernels() {
    let truths: [(_, Curve); 3] = [
        (Example::Cubic, |r| 3.0 * r * r),
        (Example::Opinion, |r| if r <= 3.0 { -r } else { 2.0 * r * f64::from(r <= 4.0) }),
        (Example::Repulsion, |r| r - r.powf(-1.5)),
    ];
    for (example, truth) in truths {
        let law: Law = example.simulation().system.kernels[0].1.clone();
        [0.1, 2.9, 3.5, 4.1].into_iter().for_each(|r| assert_below((law.at(&[r])[0] - truth(r)).abs(), 1e-3));
    }
}

#[test]
fn a_fit_recovers_what_was_simulated_and_runs_in_its_place() {
    let mut swarm = Example::Swarm.simulation().spaced(0.05, 41);
    swarm.particles = 120;
    let found = fit(frames(&swarm, 0), Given::default());
    assert_below(error(&found, |r| swarm.system.kernels[0].1.at(&[r])[0]), 0.1);
    let again = Simulation::from_fit(&found, None).unwrap();
    assert_eq!((again.particles, again.frames, frames(&again, 0).len()), (120, 41, 41));
    assert_below((again.system.nu / 0.05 - 1.0).abs() + (again.dt - 0.05).abs(), 0.05);
}

#[test]
fn general_forces_are_rebuilt_from_the_samples_of_a_fit() {
    let cases = [
        ("x*exp(-r^2/8) + x/2; y*exp(-r^2/8) + 2*y", "0", Model::default().general(true)),
        ("0", "x^3 - x; 2*y", Model::default().confinement(Confinement::General)),
    ];
    for (phi, well, model) in cases {
        let truth = typed(phi, |s| (s.particles, s.system.confinement) = (40, Some(well.parse().unwrap())));
        let found = sketch(model, &[frames(&truth.spaced(0.02, 41), 0)]).solve(Given::default().nu(0.1)).unwrap();
        // The spline never sees the samples that it is judged on.
        let mut half = found.clone();
        let (points, values, law): (Vec<Vec<f64>>, Vec<f64>, Law) = match (&mut half.at, &mut half.confinement) {
            (Some(at), _) => {
                let (points, values) = (at.points.split_off(400), at.force.split_off(400).concat());
                (points, values, Simulation::from_fit(&half, None).unwrap().system.kernels[0].1.clone())
            }
            (_, Some(pairlaw::Outside::General { points, force })) => {
                let kept = points.len() * 4 / 5;
                let values = force.split_off(kept).iter().flat_map(|force| &force.value).map(|force| -force).collect();
                (points.split_off(kept), values, Simulation::from_fit(&half, None).unwrap().system.confinement.unwrap())
            }
            _ => unreachable!(),
        };
        assert_below(relative(&points.iter().flat_map(|x| law.at(x)).collect::<Vec<_>>(), &values), 0.02);
    }
}

#[test]
fn the_command_is_seeded_whatever_the_threads_and_streams_into_a_fit() {
    let (folder, call) = (Folder::new(), "simulate --phi -4*r*(1-r) --cutoff 1 --box 20 --particles 600 --frames");
    let [one, three, other] =
        ["1", "3", "3 --seed 1"].map(|rest| folder.run(&format!("{call} 3 --threads {rest}")).out);
    assert!(one == three && one != other && one.starts_with("600\nLattice="));

    let done = folder.pipe("fit - --cutoff 1 --json -", folder.run(&format!("{call} 30")).out);
    let found: pairlaw::Fit = serde_json::from_str(&done.out).unwrap();
    assert_eq!((found.data.sides.clone(), found.data.ids), (Some(vec![Some(20.0); 2]), true));
    assert_below((found.data.duration - 0.58).abs(), 1e-12);
    assert_below(error(&found, |r| -4.0 * r * (1.0 - r)), 0.2);
}

#[test]
fn the_command_names_what_is_wrong_and_leaves_no_file() {
    let folder = Folder::new();
    for (rest, status, words) in [
        ("cubik", 1, "one of cubic, opinion"),
        ("swarm.csv", 1, "not a fit"),
        ("--phi 3r", 2, "cannot be read at 'r'"),
        ("--phi r -o swarm.csv", 1, "would overwrite"),
        ("--phi r -o new.npy", 1, ".csv or .xyz"),
        ("--phi log(r-1) -o new.csv", 1, "finite at every distance"),
        ("--phi -r^3 --particles 5 --discrete --dt 1 -o new.csv", 1, "fly apart"),
        ("--phi -r^3 --particles 5 --dt 9 -o new.csv", 1, "fly apart"),
        ("--phi 1/r^3 --particles 5 --dimension 1 --dt 9 -o new.csv", 1, "Soften a singular force"),
        ("--phi x;y;z", 1, "2 coordinates"),
        ("--phi A,B:r", 1, "no force between the species A and A"),
        ("--phi r --coupling neighbours", 1, "Give --cutoff"),
        ("--phi r --box 4 --cutoff 3", 1, "more than half"),
        ("--phi r --box 4 --walls 0:4", 1, "periodic and has a wall"),
        ("--phi r --particles 99999999999", 1, "cannot be simulated"),
        ("--phi r --missed 1", 1, "below 1"),
    ] {
        folder.refuses(&format!("simulate {rest}"), status, &[words]);
    }
    assert_eq!(std::fs::read_dir(folder.0.path()).unwrap().count(), 1);
    assert_eq!(folder.run("simulate --phi r --start swarm.csv --frames 2 --runs 3 -o new.csv").status, 0);
    assert_eq!(folder.json("inspect new.csv")["data"]["runs"], 3);
}
