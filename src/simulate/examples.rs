//! Systems to try things on.

use super::{Law, Simulation, Start, System};
use crate::{Cell, Coupling, Drive, Stepping};

/// A named simulation. The first three are the examples of Lang and Lu, as particles.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
#[cfg_attr(feature = "cli", derive(clap::ValueEnum))]
#[non_exhaustive]
pub enum Example {
    /// φ = 3r² on a line.
    Cubic,
    /// Opinions that repel up to 3 and attract up to 4.
    Opinion,
    /// φ = r − r^−1.5 on a line, joined to the origin below 0.05.
    Repulsion,
    /// Three clumps in the plane, with a soft core and a long attraction.
    Swarm,
    /// Three clusters in 50 dimensions.
    Clusters,
    /// Bounded-confidence opinions, in steps towards the mean of the neighbours.
    Confidence,
    /// Hunters that chase prey, which flees, on a torus.
    Chase,
    /// An inertial Lennard-Jones liquid at kT = 1.2.
    LennardJones,
    /// Vicsek's flock: in each step, an agent of constant speed takes the mean heading of all within its reach.
    Vicsek,
    /// Self-propelled particles that circle, under a Morse force as in D'Orsogna's model.
    Mill,
    /// Active Brownian discs on a torus.
    Swimmers,
}

impl Example {
    /// Its equation, start and frames.
    pub fn simulation(self) -> Simulation {
        let law = |formula: &str| formula.parse().expect("the formulas are fixed");
        let system = |formula: &str, nu: f64| System { kernels: vec![(None, law(formula))], nu, ..System::default() };
        let cube = |side: f64, dimension: usize| Cell::new(vec![side; dimension]).ok();
        let cloud = |system: System, clumps: &[(&[f64], f64)]| Simulation {
            system,
            dimension: clumps[0].0.len(),
            particles: 500,
            start: Start::Clumps(clumps.iter().map(|&(centre, sd)| (centre.to_vec(), sd)).collect()),
            ..Simulation::default()
        };
        let paper = |system, clumps| Simulation { particles: 1000, dt: 0.005, frames: 201, ..cloud(system, clumps) };
        match self {
            Self::Cubic => paper(system("3*r^2", 1.0), &[(&[-1.0], 0.5), (&[1.0], 0.5)]),
            Self::Opinion => {
                paper(system("3*r*(r>3)*(r<=4) - r*(r<=4)", 0.1), &[(&[-2.0], 1.0), (&[-4.0], 0.5), (&[2.0], 1.0)])
            }
            Self::Repulsion => paper(system("r - r*max(r, 0.05)^-2.5", 0.01), &[(&[2.0], 0.5), (&[-3.0], 1.0)]),
            Self::Swarm => cloud(
                system("3*r*exp(-r/1.5) - 8*r*exp(-2*r^2)", 0.05),
                &[(&[-1.5, 0.0], 0.5), (&[1.5, 0.5], 0.8), (&[0.0, 2.0], 0.3)],
            ),
            Self::Clusters => Simulation {
                dimension: 50,
                ..cloud(
                    system("tanh(r - 4)*r*exp(-r/6)", 0.02),
                    &[(&[4.0], 0.15), (&[0.0, 3.0], 0.4), (&[0.0, 0.0, 5.0], 0.7)],
                )
            },
            Self::Confidence => {
                let (coupling, stepping) = (Some(Coupling::Neighbours), Stepping::Discrete);
                let system = System { coupling, stepping, cutoff: Some(1.0), ..system("r", 0.002) };
                Simulation { dt: 0.5, frames: 41, ..cloud(system, &[(&[0.0], 3.0)]) }
            }
            Self::Chase => {
                let mut system = System { cutoff: Some(2.0), ..system("-2*r*(2 - r)^2*exp(-2*r)", 0.1) };
                for (pair, formula) in [(["hunter", "prey"], "r*(2 - r)^2/2"), (["prey", "hunter"], "-r*(2 - r)^2")] {
                    system.kernels.push((Some(pair.map(String::from)), law(formula)));
                }
                let species = vec![("hunter".into(), 1), ("prey".into(), 3)];
                Simulation { system, species, cell: cube(16.0, 2), frames: 301, ..Simulation::default() }
            }
            Self::LennardJones => Simulation {
                system: System { cutoff: Some(3.0), friction: Some(1.0), ..system("24/r^7 - 48/r^13", 1.2) },
                start: Start::Lattice,
                particles: 343,
                dimension: 3,
                cell: cube(7.88, 3),
                dt: 0.2,
                warmup: 20,
                ..Simulation::default()
            },
            Self::Vicsek => Simulation {
                system: System {
                    alignment: vec![(None, law("2"))],
                    speed: Some(0.4),
                    friction: Some(0.0),
                    coupling: Some(Coupling::Neighbours),
                    counts_self: true,
                    cutoff: Some(1.0),
                    stepping: Stepping::Discrete,
                    ..system("0", 0.02)
                },
                cell: cube(10.0, 2),
                dt: 0.5,
                frames: 201,
                ..Simulation::default()
            },
            Self::Mill => {
                let system = System {
                    propulsion: Law::of_speed("1.6*v - 0.5*v^3").ok(),
                    friction: Some(0.0),
                    coupling: Some(Coupling::Sum),
                    ..system("0.25*exp(-r/2) - 2*exp(-2*r)", 0.02)
                };
                Simulation {
                    particles: 120,
                    speed: Some(0.7),
                    dt: 0.05,
                    frames: 601,
                    ..cloud(system, &[(&[0.0; 2], 1.2)])
                }
            }
            Self::Swimmers => Simulation {
                system: System {
                    drive: Some(Drive::new(2.0, 2.0, true)),
                    cutoff: Some(1.5),
                    ..system("-20*max(1 - r, 0)", 0.08)
                },
                start: Start::Lattice,
                particles: 80,
                cell: cube(13.0, 2),
                dt: 0.01,
                frames: 801,
                ..Simulation::default()
            },
        }
    }
}
