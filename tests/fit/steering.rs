//! Simulated agents against closed forms and brute force.

use std::f64::consts::TAU;

use pairlaw::{Cell, Circle, Coupling, Drive, Frame, Law, Point, Simulation, Start, Stepping};

use crate::command::Folder;
use crate::simulation::{Spaced, frames, mean, typed};
use crate::world::assert_below;

fn dot(a: &[f64], b: &[f64]) -> f64 {
    a.iter().zip(b).map(|(a, b)| a * b).sum()
}

fn minus(a: &[f64], b: &[f64]) -> Vec<f64> {
    a.iter().zip(b).map(|(a, b)| a - b).collect()
}

fn moving(dimension: usize, positions: &[f64], velocities: &[f64]) -> Start {
    Start::Frame(Frame::new(0.0, dimension, positions.into()).unwrap().with_velocities(velocities.into()).unwrap())
}

/// Of order 2, without noise or friction.
fn agents(phi: &str, change: impl FnOnce(&mut Simulation)) -> Simulation {
    typed(phi, |s| {
        (s.system.nu, s.system.friction) = (0.0, Some(0.0));
        change(s);
    })
}

/// So far apart that they seldom have a partner to look at, in open space.
fn scatter(simulation: &mut Simulation, count: usize, dimension: usize) {
    let rows = (count as f64).powf((dimension as f64).recip()).ceil() as usize;
    let positions =
        (0..count).flat_map(|i| (0..dimension as u32).map(move |axis| (20 * (i / rows.pow(axis) % rows)) as f64));
    simulation.start = Start::Frame(Frame::new(0.0, dimension, positions.collect()).unwrap());
    simulation.system.cutoff = Some(15.0);
}

#[test]
fn one_update_matches_brute_force() {
    let cases = [
        (2, f64::INFINITY, None, None, None, None, Coupling::Mean),
        (2, 4.0, None, Some(5), None, Some(0.7), Coupling::Neighbours),
        (3, f64::INFINITY, Some(1.2), Some(4), Some(200.0), None, Coupling::Neighbours),
        (3, 4.0, Some(1.0), None, Some(100.0), Some(2.0), Coupling::Sum),
    ];
    for (d, side, cutoff, nearest, view, speed, coupling) in cases {
        let (n, dt) = (300, 0.1);
        let simulation = agents("1 - r", |s| {
            (s.particles, s.dimension, s.dt, s.frames, s.speed, s.start) = (n, d, dt, 2, Some(1.0), Start::Uniform);
            s.cell = Some(Cell::new(vec![side; d]).unwrap());
            let system = &mut s.system;
            (system.cutoff, system.nearest, system.view, system.speed) = (cutoff, nearest, view, speed);
            (system.coupling, system.counts_self, system.stepping) = (Some(coupling), d == 2, Stepping::Discrete);
            system.propulsion = Law::of_speed("v - v^2").ok().filter(|_| speed.is_none());
            let laws = [(None, "exp(-r)"), (Some(["a", "b"]), "2"), (Some(["b", "a"]), "-r")];
            system.alignment =
                laws.map(|(pair, psi)| (pair.map(|pair| pair.map(String::from)), psi.parse().unwrap())).into();
        });
        let run = frames(&simulation, 0);
        let (x, v, kinds) = (run[0].positions(), run[0].velocities().unwrap(), run[0].species().unwrap().kinds());
        let image = |gap: f64| if side.is_finite() { gap - side * (gap / side).round() } else { gap };
        for (i, own) in v.chunks(d).enumerate() {
            let length = dot(own, own).sqrt();
            let gaps = x.chunks(d).map(|other| Vec::from_iter(minus(other, &x[i * d..]).into_iter().map(image)));
            let mut felt = Vec::from_iter(gaps.enumerate().map(|(j, gap)| (j, dot(&gap, &gap).sqrt(), gap)));
            felt.retain(|(j, r, gap)| {
                let degrees = (dot(gap, own) / r / length).acos().to_degrees();
                *j != i && *r < cutoff.unwrap_or(f64::MAX) && view.is_none_or(|view| 2.0 * degrees < view)
            });
            felt.sort_by(|a, b| a.1.total_cmp(&b.1));
            felt.truncate(nearest.unwrap_or(n));
            let count = match coupling {
                Coupling::Mean => n,
                Coupling::Neighbours => felt.len() + usize::from(d == 2),
                _ => 1,
            };
            let mut truth = Vec::from_iter(own.iter().map(|v| v + dt * speed.map_or(v * (1.0 - length), |_| 0.0)));
            for ((j, r, gap), a) in felt.iter().flat_map(|partner| (0..d).map(move |a| (partner, a))) {
                let psi = [[(-r).exp(), 2.0], [-r, (-r).exp()]][usize::from(kinds[i])][usize::from(kinds[*j])];
                truth[a] += dt * ((1.0 - r) * gap[a] / r + psi * (v[j * d + a] - own[a])) / count as f64;
            }
            let scale = speed.map_or(1.0, |speed| speed / dot(&truth, &truth).sqrt());
            for (k, truth) in (i * d..).zip(truth) {
                assert_below((run[1].velocities().unwrap()[k] - scale * truth).abs(), 1e-5);
                assert_below(image(run[1].positions()[k] - x[k] - dt * scale * truth).abs(), 1e-6);
            }
        }
    }
}

#[test]
fn velocities_follow_their_closed_forms() {
    type Case = (fn(&mut Simulation), fn(&[f64]) -> f64, fn(f64) -> f64);
    let cases: [Case; 3] = [
        // The difference of two velocities fades at the rate ψ, however fast both move.
        (
            |s| {
                (s.system.alignment, s.start) =
                    (vec![(None, "3".parse().unwrap())], moving(1, &[0.0, 1.0], &[50.0, 51.0]))
            },
            |v| v[1] - v[0],
            |t| (-3.0 * t).exp(),
        ),
        // The logistic law.
        (
            |s| {
                (s.system.propulsion, s.start) =
                    (Law::of_speed("4*v*(1 - v)").ok(), moving(2, &[0.0; 2], &[0.06, -0.08]))
            },
            |v| v[0].hypot(v[1]),
            |t| 1.0 / (1.0 + 9.0 * (-4.0 * t).exp()),
        ),
        // A force F turns a heading as θ′ = −(F/s) sin θ.
        (
            |s| {
                (s.system.speed, s.system.drift, s.start) =
                    (Some(2.0), vec![6.0, 0.0], moving(2, &[0.0; 2], &[0.0, 1.0]))
            },
            |v| v[0],
            |t| 2.0 * (3.0 * t).tanh(),
        ),
    ];
    for (change, measure, truth) in cases {
        for frame in frames(&agents("0", change).spaced(0.5, 4), 0) {
            assert_below((measure(frame.velocities().unwrap()) - truth(frame.time())).abs(), 2e-3);
        }
    }
}

#[test]
fn a_drive_spreads_particles_as_furth_found() {
    let (speed, persistence, nu) = (2.0, 0.5, 0.05);
    for (d, fixed_length) in [(1, true), (2, true), (3, true), (2, false)] {
        let swimmers = typed("0", |s| {
            scatter(s, 3000, d);
            (s.dt, s.frames, s.system.nu) = (0.25, 7, nu);
            s.system.drive = Some(Drive::new(speed, persistence, fixed_length));
        });
        let run = frames(&swimmers, 0);
        for frame in &run[1..] {
            let (t, moves) = (frame.time(), minus(frame.positions(), run[0].positions()));
            let driven = 2.0 * (speed * persistence).powi(2) * (t / persistence + (-t / persistence).exp_m1());
            assert_below((dot(&moves, &moves) / 3000.0 / (driven + 2.0 * d as f64 * nu * t) - 1.0).abs(), 0.06);
        }
    }
}

#[test]
fn noise_turns_agents_of_constant_speed() {
    for (d, stepping, dt) in
        [(2, Stepping::Continuous, 0.5), (3, Stepping::Continuous, 0.5), (3, Stepping::Discrete, 0.025)]
    {
        let walkers = agents("0", |s| {
            scatter(s, 4000, d);
            (s.dt, s.frames) = (dt, 1 + (1.0 / dt) as usize);
            (s.system.speed, s.system.nu, s.system.stepping) = (Some(2.0), 1.6, stepping);
        });
        let run = frames(&walkers, 0);
        let [first, last] = [&run[0], &run[run.len() - 1]].map(|frame| frame.velocities().unwrap());
        assert!(last.chunks(d).all(|v| (dot(v, v) - 4.0).abs() < 1e-9));
        assert_below((dot(first, last) / 16_000.0 - (-0.4 * (d - 1) as f64).exp()).abs(), 0.025);
    }
}

#[test]
fn at_order_1_the_view_is_about_the_last_step() {
    // They start out of each other's view. Once the drift has turned both, only the one behind sees the other.
    for stepping in [Stepping::Discrete, Stepping::Continuous] {
        let pair = typed("1", |s| {
            (s.system.nu, s.system.view, s.system.drift, s.system.stepping) = (0.0, Some(90.0), vec![1.0], stepping);
            (s.start, s.dt, s.frames) = (moving(1, &[0.0, 10.0], &[-1.0, 1.0]), 1.0, 4);
        });
        assert_below(minus(frames(&pair, 0)[3].positions(), &[4.0, 13.0]).iter().map(|x| x.abs()).sum(), 1e-5);
    }
}

#[test]
fn a_round_arena_reflects() {
    let (centre, arena) = ([5.0, -2.0], Circle::new(&[5.0, -2.0], 2.0).ok());
    let radii = |frame: &Frame| Vec::from_iter(frame.positions().chunks(2).map(|x| (x[0] - 5.0).hypot(x[1] + 2.0)));
    // A ball that leaves the middle of a side of the inscribed square goes round it.
    let side = 8f64.sqrt();
    let ball = agents("0", |s| {
        (s.start, s.system.arena) = (moving(2, &[5.0, side / 2.0 - 2.0], &[side, 0.0]), arena);
        (s.frames, s.dt, s.substeps) = (5, 1.0, 1000);
    });
    for frame in frames(&ball, 0) {
        let (angle, x) = (TAU * frame.time() / 4.0, minus(frame.positions(), &centre));
        assert_below((x[0] - side / 2.0 * angle.sin()).hypot(x[1] - side / 2.0 * angle.cos()), 0.02);
    }
    // Under a constant pull to the centre, r has the density r·exp(−r/ν) up to the wall.
    let mut gas = typed("0", |s| {
        (s.particles, s.dt, s.frames, s.warmup, s.system.nu, s.system.cutoff) = (1000, 0.5, 8, 4, 1.0, Some(1e-9));
        (s.system.arena, s.system.centre, s.system.confinement) = (arena, Point::new(&centre).ok(), "1".parse().ok());
    });
    let seen = Vec::from_iter(frames(&gas, 0).iter().flat_map(radii));
    let wall = (-2f64).exp();
    assert!(seen.iter().all(|&r| r <= 2.0 + 1e-12));
    assert_below((mean(seen) - (2.0 - 10.0 * wall) / (1.0 - 3.0 * wall)).abs(), 0.02);
    for start in [Start::Uniform, Start::Lattice] {
        (gas.start, gas.warmup, gas.frames) = (start, 0, 1);
        let first = &frames(&gas, 0)[0];
        assert_below((mean(radii(first)) - 4.0 / 3.0).abs(), 0.04);
    }
}

#[test]
fn the_command_runs_agents_and_refuses_what_does_not_go_together() {
    let folder = Folder::new();
    let flock = "simulate --alignment 1 --constant-speed 3 --nearest 4 --view 300 --walls circle:9,9,9,2 --frames 3";
    let table = folder.run(flock).out;
    assert!(table.starts_with("run,time,id,x,y,z,vx,vy,vz\n") && table.lines().count() == 601, "{table}");
    for row in table.lines().skip(1).map(|line| Vec::from_iter(line.split(',').map(|x| x.parse::<f64>().unwrap()))) {
        let x = minus(&row[3..6], &[9.0; 3]);
        assert!(dot(&x, &x) <= 4.0 + 1e-9 && (dot(&row[6..], &row[6..]) - 9.0).abs() < 1e-9, "{row:?}");
    }
    for (options, status, words) in [
        ("--alignment 1 --order 1", 1, "need order 2"),
        ("--alignment x;y", 1, "depends on a direction"),
        ("--alignment A,B:1", 1, "no alignment between the species A and A"),
        ("--propulsion 1-r", 2, "function of v"),
        ("--propulsion 1-v --constant-speed 1", 1, "leaves nothing"),
        ("--drive 1,1 --order 2", 1, "belongs to order 1"),
        ("--drive 1", 2, "persistence time"),
        ("--phi 0 --view 400", 1, "at most 360"),
        ("--phi 0 --centre 1,1", 1, "no confinement"),
        ("--phi 0 --walls circle:0,0,1 --box 5", 1, "periodic"),
        ("--phi 0 --walls circle:0,0,1 --dimension 3", 1, "has 2 coordinates"),
    ] {
        folder.refuses(&format!("simulate {options}"), status, &[words]);
    }
}
