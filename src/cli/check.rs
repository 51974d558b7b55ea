//! The options of `pairlaw check`.

use std::num::NonZeroU16;
use std::ops::RangeInclusive;
use std::path::PathBuf;

use clap::Args;

use super::args::Force;
use super::input::InputArgs;
use crate::job::CheckJob;

#[derive(Args)]
pub struct CheckArgs {
    /// Written by `pairlaw fit --json`
    #[arg(value_name = "FIT.json")]
    fit: PathBuf,
    #[command(flatten)]
    input: InputArgs,
    /// How often the data is simulated
    #[arg(long, value_name = "K", default_value_t = CheckJob::REPEATS as u16)]
    #[arg(value_parser = clap::value_parser!(u16).range(allowed_repeats()))]
    repeats: u16,
    /// Seeds the simulations
    #[arg(long, value_name = "S", default_value_t = 0)]
    seed: u64,
    /// The result does not depend on it [default: all cores]
    #[arg(long, value_name = "N")]
    pub threads: Option<NonZeroU16>,
    /// Write the comparison as JSON; with -, print it instead of the text
    #[arg(long, value_name = "FILE", help_heading = "Output")]
    json: Option<PathBuf>,
    #[command(flatten)]
    force: Force,
}

fn allowed_repeats() -> RangeInclusive<i64> {
    let (fewest, most) = CheckJob::ALLOWED_REPEATS.into_inner();
    fewest.into()..=most.into()
}

impl CheckArgs {
    pub fn job(self) -> CheckJob {
        let Self { fit, input, repeats, seed, json, force: Force { force }, .. } = self;
        CheckJob { fit, inputs: input.inputs(), read: input.options(), repeats: repeats.into(), seed, json, force }
    }
}
