//! The command line.

use std::num::NonZeroU16;
use std::path::PathBuf;

use clap::{Args, Parser, Subcommand};

use super::check::CheckArgs;
use super::fit::FitArgs;
use super::input::InputArgs;
use super::predict::PredictArgs;
use super::simulate::SimulateArgs;
use crate::job::{Gather, Input, InspectJob, KernelKind, MergeJob, ModelOptions, SketchJob};
use crate::{Bounds, Confinement, Coupling, Partners, Point, Sampling, Stepping, Walls};

const EXAMPLES: &str = "Examples:
  pairlaw fit liquid.lammpstrj --equilibrium --kt 1.2    the force in a liquid, from positions alone
  pairlaw fit tracks.csv --csv kernel.csv                moving particles; ν is estimated
  pairlaw fit swarm.npy --dt 0.1 --nu 0.05 --no-ids      snapshots without identities
  pairlaw inspect tracks.csv                             check how a file is understood";

const INSPECT_EXAMPLES: &str = "Examples:
  pairlaw inspect tracks.csv                             the columns, frames and particles that were found
  pairlaw inspect tracks.txt --columns time=2,pos=3+4    try roles before a fit";

const SKETCH_EXAMPLES: &str = "Examples:
  pairlaw sketch run1.npy --dt 0.1 -o run1.sketch        one of many runs
  pairlaw sketch long.xyz --frames 500: -o late.sketch   a slice of one run
  pairlaw merge run*.sketch -o all.sketch                join them
  pairlaw fit all.sketch                                 and fit";

const CHECK_EXAMPLES: &str = "Examples:
  pairlaw fit tracks.csv --json fit.json                 first fit
  pairlaw check fit.json tracks.csv                      does the fit reproduce its data?";

const PREDICT_EXAMPLES: &str = "Examples:
  pairlaw fit cells.h5ad --independent --json fit.json   first fit
  pairlaw predict fit.json cells.h5ad --from 2 --to 3 -o day3.npz";

const COMPLETIONS_EXAMPLES: &str = "Examples:
  source <(pairlaw completions bash)                     in ~/.bashrc
  source <(pairlaw completions zsh)                      in ~/.zshrc, after compinit
  pairlaw completions fish | source                      in ~/.config/fish/config.fish";

/// The pair force between particles or agents, from snapshots, with error bands.
#[derive(Parser)]
#[command(version, after_help = EXAMPLES)]
pub struct Call {
    #[command(subcommand)]
    pub command: Command,
}

#[derive(Subcommand)]
pub enum Command {
    /// Estimate the pair force φ(r)
    #[command(after_help = EXAMPLES, allow_negative_numbers = true)]
    Fit(Box<FitArgs>),
    /// Say what was read and how it was understood
    #[command(after_help = INSPECT_EXAMPLES, allow_negative_numbers = true)]
    Inspect(InspectArgs),
    /// Only gather the sums, to merge or fit later
    #[command(after_help = SKETCH_EXAMPLES, allow_negative_numbers = true)]
    Sketch(Box<SketchArgs>),
    /// Join sketches of separate runs, or of slices of one run
    #[command(after_help = SKETCH_EXAMPLES)]
    Merge(MergeArgs),
    /// Run a model, from a formula, an example or a fit
    #[command(allow_negative_numbers = true)]
    Simulate(Box<SimulateArgs>),
    /// Simulate a fit from the data's first frame, and compare it with the data
    #[command(after_help = CHECK_EXAMPLES, allow_negative_numbers = true)]
    Check(CheckArgs),
    /// Carry a frame to another time under a fit
    #[command(after_help = PREDICT_EXAMPLES, allow_negative_numbers = true)]
    Predict(PredictArgs),
    /// Print the script that completes commands and options in a shell
    #[command(after_help = COMPLETIONS_EXAMPLES)]
    Completions { shell: clap_complete::Shell },
}

#[derive(Args)]
pub struct SketchArgs {
    #[command(flatten)]
    pub gather: GatherArgs,
    /// The sketch to write
    #[arg(short, long, value_name = "FILE")]
    output: PathBuf,
    #[command(flatten)]
    force: Force,
}

#[derive(Args)]
pub struct MergeArgs {
    /// Made by `pairlaw sketch` with the same model
    #[arg(required = true, value_name = "SKETCH")]
    sketches: Vec<PathBuf>,
    /// The sketch to write
    #[arg(short, long, value_name = "FILE")]
    output: PathBuf,
    #[command(flatten)]
    force: Force,
}

/// What decides the sketch.
#[derive(Args)]
pub struct GatherArgs {
    #[command(flatten)]
    input: InputArgs,
    /// Ignore stored forces, and fit the positions
    #[arg(long, help_heading = "Input")]
    no_forces: bool,
    /// Every frame is a fresh sample of a larger population; the coupling is then mean
    #[arg(long, conflicts_with = "equilibrium", help_heading = "Model")]
    independent: bool,
    /// Whether the force may depend on the direction, in up to three dimensions [default: radial]
    #[arg(long, help_heading = "Model")]
    kernel: Option<KernelKind>,
    /// An outside force, fitted together with the pair force [default: none; fresh samples allow for any, and for growth]
    #[arg(long, help_heading = "Model")]
    confinement: Option<Confinement>,
    /// With --independent: also fit a rate of growth or death that depends on position, even under --confinement none
    #[arg(long, help_heading = "Model")]
    growth: bool,
    /// The weight of the pair sum [default: sum with a cutoff, a periodic box or stored forces, otherwise mean]
    #[arg(long, help_heading = "Model")]
    coupling: Option<Coupling>,
    /// The force is zero from this distance on [default: none, or in a periodic box or a window one from the data]
    #[arg(long, value_name = "R", value_parser = positive, help_heading = "Model")]
    cutoff: Option<f64>,
    /// 1 is overdamped; 2 has inertia and friction, and needs identities [default: 1]
    #[arg(long, value_name = "1|2", value_parser = clap::value_parser!(u8).range(1..=2), help_heading = "Model")]
    order: Option<u8>,
    /// Every frame is one update of a stepped model, as in most agent-based models [default: chosen from the data]
    #[arg(long, conflicts_with_all = ["continuous", "equilibrium", "independent"], help_heading = "Model")]
    discrete: bool,
    /// The motion goes on between the frames
    #[arg(long, help_heading = "Model")]
    continuous: bool,
    /// The particles are shut in this rectangle, or in circle:X,Y,R; one range stands for all axes, and an end left out
    /// is open
    #[arg(long, value_name = "LO:HI[,...]", allow_hyphen_values = true, help_heading = "Model")]
    walls: Option<Walls>,
    /// This rectangle is all that is seen of a larger system
    #[arg(long, value_name = "LO:HI[,...]", allow_hyphen_values = true, help_heading = "Model")]
    window: Option<Bounds>,
    /// The centre of --confinement radial [default: found from the data]
    #[arg(long, value_name = "X,Y[,Z]", allow_hyphen_values = true, help_heading = "Model")]
    centre: Option<Point>,
    /// Choose the order, stepping, terms, coupling, reach and walls from the tracks; other options fix their part
    #[arg(long, help_heading = "Agents")]
    auto: bool,
    /// Also fit ψ(r)(v_j − v_i), at order 2
    #[arg(long, help_heading = "Agents")]
    alignment: bool,
    /// At order 2, fit speed control f(|v|) in place of friction; at order 1, give each particle a persistent drive
    #[arg(long, help_heading = "Agents")]
    propulsion: bool,
    /// Each particle feels the mean over its K nearest
    #[arg(long, value_name = "K", help_heading = "Agents")]
    nearest: Option<usize>,
    /// Each particle feels only those within a field of view this wide, about its heading [default: 360]
    #[arg(long, value_name = "DEGREES", value_parser = positive, help_heading = "Agents")]
    view: Option<f64>,
    /// Monte Carlo partners of each particle, or all [default: all up to 4096 particles or under a cutoff, else enough]
    #[arg(long, value_name = "M|all", help_heading = "Work")]
    partners: Option<Partners>,
    /// Seeds the choice of partners [default: 0]
    #[arg(long, value_name = "S", help_heading = "Work")]
    seed: Option<u64>,
    /// Save the sketch as it grows; the same command run again goes on from it
    #[arg(long, value_name = "FILE", help_heading = "Work")]
    checkpoint: Option<PathBuf>,
    /// The result does not depend on it [default: all cores]
    #[arg(long, value_name = "N", help_heading = "Work")]
    pub threads: Option<NonZeroU16>,
}

#[derive(Args)]
pub struct InspectArgs {
    #[command(flatten)]
    input: InputArgs,
    /// Write the summary as JSON; with -, print it instead of the text
    #[arg(long, value_name = "FILE", help_heading = "Output")]
    json: Option<PathBuf>,
    #[command(flatten)]
    force: Force,
}

#[derive(Args)]
pub struct Force {
    /// Replace a file that is not an earlier output, or that this call reads
    #[arg(long, help_heading = "Output")]
    pub force: bool,
}

impl SketchArgs {
    pub fn job(self) -> SketchJob {
        SketchJob { gather: self.gather.gather(), output: Some(self.output), force: self.force.force }
    }
}

impl MergeArgs {
    pub fn job(self) -> MergeJob {
        let inputs = self.sketches.into_iter().map(Input::Path).collect();
        MergeJob { inputs, output: Some(self.output), force: self.force.force }
    }
}

impl InspectArgs {
    pub fn job(self) -> InspectJob {
        InspectJob { inputs: self.input.inputs(), read: self.input.options(), json: self.json, force: self.force.force }
    }
}

impl GatherArgs {
    pub fn gather(self) -> Gather {
        let equilibrium = self.input.equilibrium.then_some(Sampling::Equilibrium);
        let model = ModelOptions {
            sampling: equilibrium.or(self.independent.then_some(Sampling::Independent)),
            kernel: self.kernel,
            confinement: self.confinement,
            coupling: self.coupling,
            cutoff: self.cutoff,
            order: self.order,
            stepping: self.discrete.then_some(Stepping::Discrete).or(self.continuous.then_some(Stepping::Continuous)),
            walls: self.walls.and_then(Walls::rectangle),
            arena: self.walls.and_then(Walls::circle),
            centre: self.centre,
            alignment: self.alignment.then_some(true),
            propulsion: self.propulsion.then_some(true),
            nearest: self.nearest,
            view: self.view,
            growth: self.growth.then_some(true),
            auto: self.auto.then_some(true),
            window: self.window,
            partners: self.partners,
            seed: self.seed,
        };
        Gather {
            inputs: self.input.inputs(),
            read: self.input.options(),
            model,
            no_forces: self.no_forces,
            checkpoint: self.checkpoint,
        }
    }
}

fn number(text: &str, allowed: impl Fn(f64) -> bool, wanted: &str) -> Result<f64, String> {
    text.trim().parse().ok().filter(|&value| allowed(value)).ok_or_else(|| format!("give {wanted}"))
}

pub fn positive(text: &str) -> Result<f64, String> {
    number(text, |value| value > 0.0 && value.is_finite(), "a number above zero, such as 0.5")
}

pub fn not_negative(text: &str) -> Result<f64, String> {
    number(text, |value| value >= 0.0 && value.is_finite(), "zero or a number above it, such as 0.5")
}

pub fn side(text: &str) -> Result<f64, String> {
    number(text, |value| value > 0.0, "a length above zero, or inf for an open axis")
}
