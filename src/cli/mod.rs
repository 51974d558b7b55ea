//! The `pairlaw` command: it fills a [job](crate::job) from the command line, and shows its course on the terminal.

mod args;
mod check;
mod fit;
mod input;
mod predict;
mod progress;
mod simulate;
mod study;
mod terminal;

use std::ffi::OsString;
use std::num::NonZeroU16;

use anyhow::Result;
use clap::error::ErrorKind;
use clap::{ArgMatches, CommandFactory, FromArgMatches};

use crate::job::{Gather, Input, print};
use args::{Call, Command};
pub use progress::ProgressBar;
pub use simulate::{Held, simulation};
use terminal::Terminal;
pub use terminal::say;

/// Runs a command line as the whole work of this process, and gives the exit status.
pub fn main(words: Vec<OsString>) -> u8 {
    match run(&words).map_err(anyhow::Error::downcast::<clap::Error>) {
        Ok(()) => 0,
        Err(Ok(wrong_call)) => wrong_call.exit(),
        Err(Err(error)) => {
            say(&format!("error: {error:#}"));
            1
        }
    }
}

fn run(words: &[OsString]) -> Result<()> {
    let terminal = &Terminal::default();
    let matches = Call::command().try_get_matches_from(words)?;
    match Call::from_arg_matches(&matches)?.command {
        Command::Fit(args) => {
            use_threads(args.gather.threads)?;
            let job = args.job(command_line(words)?);
            job.check().map_err(|error| Call::command().error(ErrorKind::ArgumentConflict, error.cause))?;
            allow_interruption(&job.gather, terminal)?;
            job.run(terminal)?;
        }
        Command::Sketch(args) => {
            use_threads(args.gather.threads)?;
            let job = args.job();
            allow_interruption(&job.gather, terminal)?;
            job.run_unless_lost(may_lack_output(&matches), terminal)?;
        }
        Command::Inspect(args) => _ = args.job().run(terminal)?,
        Command::Merge(args) => _ = args.job().run_unless_lost(may_lack_output(&matches), terminal)?,
        Command::Simulate(args) => {
            use_threads(args.threads)?;
            args.job(Held::default(), terminal)?.run(terminal)?;
        }
        Command::Check(args) => {
            use_threads(args.threads)?;
            args.job().run(terminal)?;
        }
        Command::Predict(args) => {
            use_threads(args.threads)?;
            args.job().run(terminal)?;
        }
        Command::Completions { shell } => {
            let mut script = Vec::new();
            clap_complete::generate(shell, &mut Call::command(), "pairlaw", &mut script);
            print(terminal, &script)?;
        }
    }
    Ok(())
}

/// Whether an input follows the output's name at once. If that name was forgotten, as in `-o run*.sketch`, the first
/// input has taken its place.
fn may_lack_output(matches: &ArgMatches) -> bool {
    let Some((name, own)) = matches.subcommand() else { return false };
    let inputs = own.indices_of(if name == "merge" { "sketches" } else { "paths" });
    inputs.zip(own.index_of("output")).is_some_and(|(mut inputs, output)| inputs.any(|input| input == output + 1))
}

fn use_threads(threads: Option<NonZeroU16>) -> Result<()> {
    let threads = threads.map_or(0, |threads| usize::from(threads.get()));
    // This thread is one of the pool's, so that --threads 1 means one.
    Ok(rayon::ThreadPoolBuilder::new().num_threads(threads).use_current_thread().build_global()?)
}

/// With no frames to read, there is no fit so far, and Ctrl-C ends the program at once.
fn allow_interruption(gather: &Gather, terminal: &Terminal) -> Result<()> {
    if gather.inputs.iter().all(Input::is_sketch) { Ok(()) } else { Ok(terminal.end_reading_on_ctrl_c()?) }
}

/// This call, quoted for a shell, without the folder that the program happens to be in.
fn command_line(words: &[OsString]) -> Result<String> {
    let words: Vec<String> = words.iter().skip(1).map(|word| word.to_string_lossy().into()).collect();
    Ok(shlex::try_join(["pairlaw"].into_iter().chain(words.iter().map(String::as_str)))?)
}
