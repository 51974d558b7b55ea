//! The `pairlaw` command: parse, read, solve, write.

mod args;
mod inputs;
mod output;
mod progress;

use std::process::ExitCode;

use anyhow::Result;
use clap::Parser;
use pairlaw::{Census, Sketcher};
use serde_json::json;

use args::{Call, Command, FitArgs, InspectArgs};
use output::{Outputs, say};

fn main() -> ExitCode {
    let done = match Call::parse().command {
        Command::Fit(args) => fit(&args),
        Command::Inspect(args) => inspect(&args),
    };
    done.map_or_else(
        |error| {
            say(&format!("error: {error:#}"));
            ExitCode::FAILURE
        },
        |()| ExitCode::SUCCESS,
    )
}

fn fit(args: &FitArgs) -> Result<()> {
    let outputs = Outputs::check(args.json.as_deref(), args.csv.as_deref(), &args.input.options())?;
    let threads = args.threads.map_or(0, |threads| usize::from(threads.get()));
    // The reading thread is one of the pool's, so that --threads 1 means one.
    rayon::ThreadPoolBuilder::new().num_threads(threads).use_current_thread().build_global()?;

    let mut sketcher = Sketcher::new(args.model())?;
    let read = inputs::read(&args.input, |frame, starts_run| {
        if starts_run {
            sketcher.end_run();
        }
        sketcher.push(frame)
    })?;
    let mut fit = sketcher.finish().solve(args.given()).map_err(|error| error.at(&read.name))?;
    fit.warnings.iter().for_each(|warning| output::warn(warning));
    fit.warnings.splice(..0, read.warnings);

    let text = fit.to_string().replacen("\n\n", &format!("\n\n{}", read.description), 1);
    outputs.write(&text, &serde_json::to_string(&fit)?, &fit.kernel().to_csv())
}

fn inspect(args: &InspectArgs) -> Result<()> {
    let outputs = Outputs::check(args.json.as_deref(), None, &args.input.options())?;
    let mut census = Census::default();
    let read = inputs::read(&args.input, |frame, starts_run| {
        if starts_run {
            census.end_run();
        }
        census.push(frame)
    })?;
    census.warnings().iter().for_each(|warning| output::warn(warning));
    let json = json!({"data": census.data(), "warnings": ([read.warnings, census.warnings()].concat())});
    outputs.write(&format!("{}{}", read.description, census.data()), &json.to_string(), "")
}
