//! `pairlaw check`.

use std::fs::File;
use std::io::BufReader;
use std::num::NonZeroU16;
use std::path::{Path, PathBuf};
use std::sync::Mutex;

use anyhow::{Context, Result, anyhow, ensure};
use clap::Args;
use pairlaw::read::{ReadOptions, Snapshot};
use pairlaw::{Checker, Fit, Status};

use super::args::{Force, InputArgs};
use super::caller::Caller;
use super::gather::use_threads;
use super::inputs::{self, Sink};
use super::kind::{Kind, is_sketch};
use super::output::{Outputs, warn};
use super::progress::Progress;

#[derive(Args)]
pub struct CheckArgs {
    /// Written by `pairlaw fit --json`
    #[arg(value_name = "FIT.json")]
    fit: PathBuf,
    #[command(flatten)]
    input: InputArgs,
    /// How often the data is simulated
    #[arg(long, value_name = "K", default_value_t = 16, value_parser = clap::value_parser!(u16).range(8..=1000))]
    repeats: u16,
    /// Seeds the simulations
    #[arg(long, value_name = "S", default_value_t = 0)]
    seed: u64,
    /// The result does not depend on it [default: all cores]
    #[arg(long, value_name = "N")]
    threads: Option<NonZeroU16>,
    /// Write the comparison as JSON; with -, print it instead of the text
    #[arg(long, value_name = "FILE", help_heading = "Output")]
    json: Option<PathBuf>,
    #[command(flatten)]
    force: Force,
}

impl Sink for Checker<'_> {
    fn take(&mut self, snapshot: Snapshot) -> Result<()> {
        if snapshot.starts_run {
            self.end_run();
        }
        Ok(self.push(snapshot.frame).map_err(|error| error.at(snapshot.place))?)
    }
}

impl CheckArgs {
    pub fn run(&self, caller: &Caller) -> Result<()> {
        use_threads(self.threads)?;
        let (fit, paths) = (read_fit(&self.fit)?, &self.input.paths);
        ensure!(
            !paths.iter().any(|path| is_sketch(path)),
            "a sketch holds no frames to compare. Give the data itself."
        );
        let options =
            ReadOptions { timeless: fit.is_timeless(), velocities: fit.model.order == 2, ..self.input.options() };
        let guard = self.force.guard(paths.iter().chain([&self.fit]));
        let outputs = Outputs::check(&[(Kind::Check, self.json.as_deref())], &guard)?;
        let mut checker = Checker::new(&fit).map_err(|error| error.at(self.fit.display()))?;
        let read = inputs::read(caller, paths, &options, &mut checker)?;

        let progress = Mutex::new((Progress::simulating(), 0));
        let mut check = checker.finish(self.repeats.into(), self.seed, |frames| {
            if let Ok((progress, done)) = progress.lock().as_deref_mut() {
                *done += 1;
                progress.advance(1, (*done, Some(frames as u64 * u64::from(self.repeats))));
            }
        })?;
        drop(progress);
        check.warnings.splice(..0, read.warnings);
        caller.tell(&check.warnings);
        outputs.write(&format!("{}\n{check}", read.description), &[(serde_json::to_string(&check)? + "\n").as_bytes()])
    }
}

pub fn read_fit(path: &Path) -> Result<Fit> {
    let name = path.display();
    let file = File::open(path).with_context(|| format!("{name}: cannot be read; check the path"))?;
    let fit: Fit = serde_json::from_reader(BufReader::new(file))
        .map_err(|error| anyhow!("{name}: this is not a fit ({error}). Write one with pairlaw fit --json."))?;
    if fit.verdict.status == Status::Misfit {
        warn("the fit has the verdict misfit");
    }
    Ok(fit)
}
