//! The options of `pairlaw simulate`, laid over an example, a fit or the defaults.

mod options;

use std::ffi::OsString;
use std::num::NonZeroU16;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result, anyhow, ensure};
use clap::{Args, Command, FromArgMatches, ValueEnum};

use super::args::Force;
use crate::job::{Input, Observer, SimulateJob, read_fit, warn_of_misfit};
use crate::{Example, Fit, Format, Frame, Simulation};
use options::{AgentArgs, FrameArgs, ParticleArgs, SystemArgs};

const EXAMPLES: &str = "Examples:
  pairlaw simulate cubic | pairlaw fit -                      an example of the paper
  pairlaw simulate --phi 'r - 1/r' --nu 0.05 -o swarm.csv     a typed force
  pairlaw simulate fit.json --start tracks.csv -o again.csv   a fit, from the first frame of its data

Defaults are those of the example or the fit. Those in brackets are for --phi alone.";

#[derive(Args)]
#[command(after_help = EXAMPLES)]
pub struct SimulateArgs {
    #[arg(value_name = "EXAMPLE|FIT.json")]
    #[arg(required_unless_present_any = ["phi", "alignment", "propulsion", "constant_speed", "drive"])]
    #[arg(help = format!("A fit, or one of {}", examples()))]
    model: Option<PathBuf>,
    #[command(flatten, next_help_heading = "Model")]
    system: SystemArgs,
    #[command(flatten, next_help_heading = "Agents")]
    agents: AgentArgs,
    #[command(flatten, next_help_heading = "Particles")]
    particles: ParticleArgs,
    #[command(flatten, next_help_heading = "Frames")]
    frames: FrameArgs,
    /// The file to write [default: standard output]
    #[arg(short, long, value_name = "FILE", help_heading = "Output")]
    output: Option<PathBuf>,
    /// [default: the file's extension, or xyz for a periodic box and otherwise csv]
    #[arg(long, help_heading = "Output")]
    format: Option<Format>,
    #[command(flatten)]
    force: Force,
    /// Seeds the start, the noise and the recording
    #[arg(long, value_name = "S", default_value_t = 0, help_heading = "Work")]
    seed: u64,
    /// The result does not depend on it [default: all cores]
    #[arg(long, value_name = "N", help_heading = "Work")]
    pub threads: Option<NonZeroU16>,
}

/// What a program holds in memory, in place of the files that the options name.
#[derive(Default)]
pub struct Held {
    pub fit: Option<Fit>,
    pub start: Option<Input>,
}

/// The job for these words of `pairlaw simulate`. Its options overlap and override each other, so Python too has them
/// settled here.
pub fn simulation(words: Vec<OsString>, held: Held, observer: &dyn Observer) -> Result<SimulateJob> {
    let command = SimulateArgs::augment_args(Command::new("simulate").no_binary_name(true));
    let args = command.try_get_matches_from(words).and_then(|matches| SimulateArgs::from_arg_matches(&matches));
    // The first paragraph says what is wrong. The others are about the shell.
    let cause = |error: clap::Error| {
        let text = error.to_string();
        let words = text.split("\n\n").next().unwrap_or_default().split_whitespace().skip(1);
        anyhow!(Vec::from_iter(words).join(" "))
    };
    args.map_err(cause)?.job(held, observer)
}

impl SimulateArgs {
    pub fn job(&self, held: Held, observer: &dyn Observer) -> Result<SimulateJob> {
        let mut frames = self.particles.first_frames(held.start)?.into_iter();
        let mut start = frames.next();
        let mut simulation = self.source(held.fit, &mut start, frames.next(), observer)?;
        self.agents.apply(&mut simulation.system)?;
        self.system.apply(&mut simulation.system)?;
        self.particles.apply(&mut simulation, start)?;
        self.frames.apply(&mut simulation);
        simulation.seed = self.seed;
        let fit = self.model.as_ref().filter(|model| example(model).is_none());
        Ok(SimulateJob {
            format: self.format(&simulation, observer)?,
            simulation,
            runs: self.frames.runs.get(),
            output: self.output.clone().unwrap_or_else(|| "-".into()),
            sources: fit.into_iter().chain(self.particles.start_file()).cloned().collect(),
            force: self.force.force,
        })
    }

    /// The agents of a fit get the velocities of their first steps, unless the `start` has its own.
    fn source(
        &self,
        held: Option<Fit>,
        start: &mut Option<Frame>,
        second: Option<Frame>,
        observer: &dyn Observer,
    ) -> Result<Simulation> {
        let Some(path) = &self.model else { return Ok(Simulation::default()) };
        if let Some(example) = example(path) {
            return Ok(example.simulation());
        }
        ensure!(
            held.is_some() || path.exists(),
            "{}: this is neither a file nor an example. Give a fit, a formula with --phi, or one of {}.",
            path.display(),
            examples()
        );
        let fit = held.inspect(|fit| warn_of_misfit(fit, observer)).map_or_else(|| read_fit(path, observer), Ok)?;
        if fit.is_timeless() {
            observer.warn("the fit has no ν, so the unit of time is arbitrary, and --nu sets the temperature");
        }
        if start.is_none() && !fit.is_timeless() && self.particles.start.is_none() && self.particles.clump.is_empty() {
            observer.warn("a fit does not hold the first frame of its data; give --start FILE to begin there");
        }
        if let Some([dt, _]) = fit.data.spacing.filter(|_| fit.has_headings())
            && let (Some(first), Some(second)) = (&*start, &second)
            && first.velocities().is_none()
            && first.ids().and(second.ids()).is_some()
        {
            *start = Some(first.clone().moving_as(second, -dt));
        }
        Ok(Simulation::from_fit(&fit, start.clone()).map_err(|error| error.at(path.display()))?)
    }

    fn format(&self, simulation: &Simulation, observer: &dyn Observer) -> Result<Format> {
        let extension = self.output.as_deref().and_then(Path::extension).map(|extension| extension.to_string_lossy());
        let named = extension.filter(|_| self.format.is_none()).map(|extension| {
            let format = Format::from_str(extension.trim_start_matches("ext"), true).ok();
            format.with_context(|| {
                format!("'.{extension}' cannot be written. Name a .csv or .xyz file, or give --format.")
            })
        });
        let (periodic, fits) = (simulation.cell.is_some(), simulation.dimension <= 3);
        let format =
            self.format.or(named.transpose()?).unwrap_or(if periodic && fits { Format::Xyz } else { Format::Csv });
        ensure!(format == Format::Csv || fits, "XYZ holds at most three coordinates. Give --format csv.");
        if periodic && format == Format::Csv {
            observer.warn("CSV has no place for the box, so give --box when the frames are read");
        }
        Ok(format)
    }
}

fn example(name: &Path) -> Option<Example> {
    Example::from_str(&name.to_string_lossy(), true).ok()
}

fn examples() -> String {
    let names = Example::value_variants().iter().filter_map(ValueEnum::to_possible_value);
    names.map(|name| name.get_name().to_owned()).collect::<Vec<_>>().join(", ")
}
