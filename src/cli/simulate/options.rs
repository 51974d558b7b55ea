//! The options that change a simulation: its model, its particles and its frames.

use std::num::{NonZeroU64, NonZeroUsize};
use std::path::PathBuf;

use anyhow::{Context, Result, bail, ensure};
use clap::Args;

use crate::cli::args::{not_negative, positive, side};
use crate::job::{Input, first_frames};
use crate::{Bounds, Cell, Coupling, Drive, Frame, Law, Point, Simulation, Start, Stepping, System, Walls};

/// The species it is between, if it is not for all.
type Kernel = (Option<[String; 2]>, Law);

#[derive(Args)]
pub struct SystemArgs {
    /// The pair force, such as 'r - 1/r'; positive attracts. 'A,B:…' is what a B does to an A, and 'x; 4*y' is a
    /// general K
    #[arg(long, value_name = "FORMULA", allow_hyphen_values = true, value_parser = kernel)]
    phi: Vec<Kernel>,
    /// The diffusion constant [0.1]
    #[arg(long, value_name = "V", value_parser = not_negative)]
    nu: Option<f64>,
    /// The weight of the pair sum [sum with a cutoff or a periodic box, otherwise mean]
    #[arg(long)]
    coupling: Option<Coupling>,
    /// Under the coupling neighbours, a particle is one of its own, so that w = 1/(n + 1)
    #[arg(long)]
    counts_self: bool,
    /// The force is zero from this distance on [none, or half the shortest periodic side]
    #[arg(long, value_name = "R", value_parser = positive)]
    cutoff: Option<f64>,
    /// A constant outside force, a number for each axis
    #[arg(long, value_name = "V", value_delimiter = ',', allow_hyphen_values = true)]
    drift: Option<Vec<f64>>,
    /// An outside pull towards the centre, such as '2*r'; or the components of ∇V, such as 'x^3 - x; y'
    #[arg(long, value_name = "FORMULA", allow_hyphen_values = true)]
    confinement: Option<Law>,
    /// The centre of the confinement [the origin]
    #[arg(long, value_name = "X,Y[,Z]", allow_hyphen_values = true)]
    centre: Option<Point>,
    /// Overdamped or inertial [1, or 2 with an option that acts on velocities]
    #[arg(long, value_name = "1|2", value_parser = clap::value_parser!(u8).range(1..=2))]
    order: Option<u8>,
    /// The friction of order 2 [1, or 0 with --alignment, --propulsion or --constant-speed]
    #[arg(long, value_name = "G", value_parser = not_negative)]
    friction: Option<f64>,
    /// Every frame is one update, x ← x + dt·force + noise
    #[arg(long, conflicts_with = "continuous")]
    discrete: bool,
    /// The motion goes on between frames [yes]
    #[arg(long)]
    continuous: bool,
    /// Reflecting walls, for all axes or for each, or circle:X,Y,R
    #[arg(long, value_name = "LO:HI[,...]", allow_hyphen_values = true)]
    walls: Option<Walls>,
}

#[derive(Args)]
pub struct AgentArgs {
    /// ψ(r) in the term w Σ ψ(r)(v_j − v_i), such as 'exp(-r)'. 'A,B:…' is what a B does to an A
    #[arg(long, alias = "psi", value_name = "FORMULA", allow_hyphen_values = true, value_parser = kernel)]
    alignment: Vec<Kernel>,
    /// The acceleration f along the velocity, by the speed v, such as 'v - v^3'
    #[arg(long, value_name = "FORMULA", allow_hyphen_values = true, value_parser = Law::of_speed)]
    propulsion: Option<Law>,
    /// Every agent keeps this speed, and the force and the noise only turn it
    #[arg(long, value_name = "S", value_parser = positive)]
    constant_speed: Option<f64>,
    /// At order 1, each particle has a velocity of its own, with this root mean square and this persistence time
    #[arg(long, value_name = "SPEED,TIME", value_parser = drive)]
    drive: Option<Drive>,
    /// The drive only turns, as in active Brownian particles [each component is an Ornstein–Uhlenbeck process]
    #[arg(long, requires = "drive")]
    fixed_length: bool,
    /// Each particle feels the mean over its K nearest
    #[arg(long, value_name = "K")]
    nearest: Option<NonZeroUsize>,
    /// Each particle feels only those within a field of view this wide, about its heading [360]
    #[arg(long, value_name = "DEGREES", value_parser = positive)]
    view: Option<f64>,
}

#[derive(Args)]
pub struct ParticleArgs {
    /// How many [200]
    #[arg(long, value_name = "N")]
    particles: Option<NonZeroUsize>,
    /// Their coordinates [2, or as many as --box, --clump, --centre or a circle has if more than one]
    #[arg(long, value_name = "D")]
    dimension: Option<NonZeroUsize>,
    /// The counts of the species, or with --particles their proportions [equal]
    #[arg(long, value_name = "NAME=N", value_delimiter = ',', value_parser = species)]
    species: Vec<(String, usize)>,
    /// Periodic sides; one stands for all axes, and inf is an open axis
    #[arg(long = "box", value_name = "L", value_delimiter = ',', value_parser = side)]
    sides: Option<Vec<f64>>,
    /// The tilts xy,xz,yz of the box, as in LAMMPS
    #[arg(long, value_name = "XY", value_delimiter = ',', allow_hyphen_values = true, requires = "sides")]
    tilt: Vec<f64>,
    /// Fill the box or the walls, or take the first frame of a file [uniform, or at order 2 lattice; Gaussian if open]
    #[arg(long, value_name = "uniform|lattice|FILE")]
    pub start: Option<PathBuf>,
    /// Start in a Gaussian clump with this centre and standard deviation; may be repeated
    #[arg(long, value_name = "X[,Y...]:SD", allow_hyphen_values = true, value_parser = clump, conflicts_with = "start")]
    pub clump: Vec<(Vec<f64>, f64)>,
    /// The standard deviation of the first velocities at order 2 [√(ν/friction)]
    #[arg(long, value_name = "SD", value_parser = not_negative)]
    speed: Option<f64>,
}

#[derive(Args)]
pub struct FrameArgs {
    /// The time between frames [0.02]
    #[arg(long, value_name = "T", value_parser = positive)]
    dt: Option<f64>,
    /// The frames of each run [101]
    #[arg(long, value_name = "K")]
    frames: Option<NonZeroUsize>,
    /// Independent runs
    #[arg(long, value_name = "K", default_value = "1")]
    pub runs: NonZeroU64,
    /// Frames that pass before the first is written [0]
    #[arg(long, value_name = "K")]
    warmup: Option<usize>,
    /// At least so many steps between frames; with --discrete, exactly so many [as needed]
    #[arg(long, value_name = "K")]
    substeps: Option<NonZeroUsize>,
    /// Every frame is a fresh sample of a larger population, without identities
    #[arg(long)]
    independent: bool,
    /// The size of that population [6 samples]
    #[arg(long, value_name = "N")]
    population: Option<usize>,
    /// Write only the particles in this rectangle
    #[arg(long, value_name = "LO:HI[,...]", allow_hyphen_values = true)]
    window: Option<Bounds>,
    /// The standard deviation of an error in each written coordinate
    #[arg(long, value_name = "SD", value_parser = not_negative)]
    localisation: Option<f64>,
    /// The chance that a particle is missing from a frame
    #[arg(long, value_name = "P", value_parser = not_negative)]
    missed: Option<f64>,
}

impl AgentArgs {
    /// It goes before [`SystemArgs::apply`], which may change the defaults that it sets.
    pub fn apply(&self, system: &mut System) -> Result<()> {
        if system.kernels.is_empty() && (self.drive.is_some() || self.steers()) {
            system.kernels.push((None, "0".parse()?));
        }
        system.alignment.extend(self.alignment.iter().cloned());
        if self.propulsion.is_some() || self.constant_speed.is_some() {
            (system.propulsion, system.speed, system.friction) = (self.propulsion.clone(), self.constant_speed, None);
        }
        system.friction = system.friction.or(self.steers().then_some(0.0));
        system.drive = self.drive.map(|drive| Drive { fixed_length: self.fixed_length, ..drive }).or(system.drive);
        if let Some(nearest) = self.nearest {
            (system.nearest, system.coupling) = (Some(nearest.get()), Some(Coupling::Neighbours));
        }
        system.view = self.view.or(system.view);
        Ok(())
    }

    fn steers(&self) -> bool {
        !self.alignment.is_empty() || self.propulsion.is_some() || self.constant_speed.is_some()
    }
}

impl SystemArgs {
    pub fn apply(&self, system: &mut System) -> Result<()> {
        system.kernels.extend(self.phi.iter().cloned());
        system.nu = self.nu.unwrap_or(system.nu);
        system.coupling = self.coupling.or(system.coupling);
        system.counts_self |= self.counts_self;
        system.cutoff = self.cutoff.or(system.cutoff);
        system.drift = self.drift.as_ref().unwrap_or(&system.drift).clone();
        system.confinement = self.confinement.clone().or(system.confinement.take());
        system.centre = self.centre.or(system.centre);
        if let Some(walls) = self.walls {
            (system.walls, system.arena) = (walls.rectangle(), walls.circle());
        }
        system.friction = match (self.order, self.friction) {
            (Some(1), Some(_)) => bail!("only order 2 has a friction. Leave out --order or --friction."),
            (Some(1), None) => None,
            (order, friction) => friction.or(system.friction).or(order.map(|_| 1.0)),
        };
        if self.discrete || self.continuous {
            system.stepping = if self.discrete { Stepping::Discrete } else { Stepping::Continuous };
        }
        Ok(())
    }
}

impl ParticleArgs {
    fn named_start(&self) -> Option<Start> {
        match self.start.as_ref()?.to_str()? {
            "uniform" => Some(Start::Uniform),
            "lattice" => Some(Start::Lattice),
            _ => None,
        }
    }

    pub fn start_file(&self) -> Option<&PathBuf> {
        self.start.as_ref().filter(|_| self.named_start().is_none())
    }

    /// The first two frames of the start, which are `held` in memory or else in its file.
    pub fn first_frames(&self, held: Option<Input>) -> Result<Vec<Frame>> {
        let Some(path) = self.start_file() else { return Ok(Vec::new()) };
        ensure!(
            self.particles.or(self.dimension).is_none() && self.species.is_empty(),
            "the file of --start gives the particles. Leave out --particles, --dimension and --species."
        );
        Ok(first_frames(&held.unwrap_or_else(|| Input::Path(path.clone())))?)
    }

    pub fn apply(&self, simulation: &mut Simulation, first: Option<Frame>) -> Result<()> {
        let lengths = self.sides.iter().map(Vec::len).chain(self.clump.iter().map(|(centre, _)| centre.len()));
        let centres = simulation.system.centre.into_iter().chain(simulation.system.arena.map(|arena| arena.centre));
        let lengths = lengths.chain(centres.map(|centre| centre.coordinates().len()));
        let dimension = self.dimension.map(NonZeroUsize::get).or(lengths.max().filter(|&length| length > 1));
        simulation.dimension = first.as_ref().map(Frame::dimension).or(dimension).unwrap_or(simulation.dimension);
        simulation.cell = first.as_ref().and_then(Frame::cell).cloned().or(simulation.cell.take());
        if let Some(sides) = &self.sides {
            ensure!(self.tilt.len() <= 3, "--tilt has more than three numbers. Give xy, or xy,xz,yz.");
            let axes = simulation.dimension.min(crate::MAX_DIMENSION);
            let sides = if sides.len() == 1 { vec![sides[0]; axes] } else { sides.clone() };
            let tilt = std::array::from_fn(|k| self.tilt.get(k).copied().unwrap_or(0.0));
            let edges = [1, 2, 2].map(|edge| sides.get(edge).is_some_and(|side| side.is_finite()));
            ensure!((0..3).all(|k| edges[k] || tilt[k] == 0.0), "an edge that does not repeat has a tilt. Make it 0.");
            simulation.cell = Some(Cell::tilted(sides, tilt)?);
        }

        let before = simulation.particles;
        if !self.species.is_empty() {
            simulation.particles = self.species.iter().fold(0, |sum, (_, count)| count.saturating_add(sum));
            ensure!(simulation.particles > 0, "all counts of --species are 0. Give some particles.");
            simulation.species.clone_from(&self.species);
        }
        let given = first.as_ref().map(Frame::len).or(self.particles.map(NonZeroUsize::get));
        simulation.particles = given.unwrap_or(simulation.particles);
        simulation.population =
            simulation.population.map(|all| (all / before.max(1)).saturating_mul(simulation.particles));
        simulation.speed =
            self.speed.or(simulation.speed.filter(|_| first.as_ref().and_then(Frame::velocities).is_none()));

        let clumps = (!self.clump.is_empty()).then(|| Start::Clumps(self.clump.clone()));
        // With inertia, cores that overlap at the start would heat everything.
        let apart =
            (simulation.start == Start::Uniform && simulation.system.friction.is_some()).then_some(Start::Lattice);
        if let Some(start) = first.map(Start::Frame).or(clumps).or(self.named_start()).or(apart) {
            simulation.start = start;
        }
        Ok(())
    }
}

impl FrameArgs {
    pub fn apply(&self, simulation: &mut Simulation) {
        simulation.dt = self.dt.unwrap_or(simulation.dt);
        simulation.frames = self.frames.map_or(simulation.frames, NonZeroUsize::get);
        simulation.warmup = self.warmup.unwrap_or(simulation.warmup);
        simulation.substeps = self.substeps.map_or(simulation.substeps, NonZeroUsize::get);
        let usual = self.independent.then(|| simulation.particles.saturating_mul(Simulation::SAMPLES));
        simulation.population = self.population.or(simulation.population).or(usual);
        if simulation.population.is_some() {
            simulation.system.coupling.get_or_insert(Coupling::Mean);
        }
        let recording = &mut simulation.recording;
        recording.window = self.window.or(recording.window);
        recording.localisation = self.localisation.unwrap_or(recording.localisation);
        recording.missed = self.missed.unwrap_or(recording.missed);
    }
}

fn kernel(text: &str) -> Result<Kernel> {
    let Some((pair, formula)) = text.rsplit_once(':') else { return Ok((None, text.parse()?)) };
    let names = pair.split_once(',').map(|(a, b)| [a, b].map(|name| name.trim().to_owned()));
    let names = names.filter(|names| names.iter().all(|name| !name.is_empty()));
    Ok((Some(names.context("give two species before the formula, as in 'A,B:r - 1'")?), formula.parse()?))
}

fn drive(text: &str) -> Result<Drive> {
    let parsed = text.split_once(',').and_then(|(speed, time)| not_negative(speed).ok().zip(positive(time).ok()));
    let (speed, persistence) = parsed.context("give a speed and a persistence time, such as 2,0.5")?;
    Ok(Drive::new(speed, persistence, false))
}

fn species(text: &str) -> Result<(String, usize)> {
    let parts = text.rsplit_once('=').filter(|(name, _)| !name.trim().is_empty());
    let parsed = parts.and_then(|(name, count)| Some((name.trim().into(), count.trim().parse().ok()?)));
    parsed.context("give names with whole numbers, such as A=150,B=50")
}

fn clump(text: &str) -> Result<(Vec<f64>, f64)> {
    let parsed = text.split_once(':').and_then(|(centre, sd)| {
        Some((centre.split(',').map(|x| x.trim().parse().ok()).collect::<Option<_>>()?, not_negative(sd).ok()?))
    });
    parsed.context("give a centre and a standard deviation, such as -1,0:0.5")
}
