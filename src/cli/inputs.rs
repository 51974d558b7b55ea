//! Reads the inputs one after another, and notes how each was understood.

use std::fmt::Write;

use pairlaw::read::{Description, Reader, Timing};
use pairlaw::{Frame, Result};

use crate::args::InputArgs;
use crate::output::warn;
use crate::progress::Progress;

pub struct Read {
    /// What to call the inputs in a message about all of them.
    pub name: String,
    /// Lines for the text output.
    pub description: String,
    pub warnings: Vec<String>,
}

/// Hands each frame to `take`, with whether it starts a run.
pub fn read(args: &InputArgs, mut take: impl FnMut(Frame, bool) -> Result<()>) -> Result<Read> {
    let options = args.options();
    let (mut names, mut warnings) = (Vec::new(), Vec::new());
    // A thousand files that are alike are described once.
    let mut kinds: Vec<(Description, Vec<String>)> = Vec::new();
    let mut progress = Progress::new(args.paths.len());
    for path in &args.paths {
        let mut reader = Reader::open(path, &options)?;
        while let Some(snapshot) = reader.next().transpose()? {
            take(snapshot.frame, snapshot.starts_run).map_err(|error| error.at(snapshot.place))?;
            progress.frame(reader.progress());
        }
        progress.next_input();
        warnings.extend_from_slice(reader.warnings());
        let name = reader.name().to_owned();
        names.push(name.clone());
        match kinds.iter_mut().find(|(kind, _)| kind == reader.description()) {
            Some((_, names)) => names.push(name),
            None => kinds.push((reader.description().clone(), vec![name])),
        }
    }
    drop(progress);

    let mut description = String::new();
    for (kind, names) in &kinds {
        let _ = writeln!(description, "input       {} ({}): {}", listed(names), kind.format, kind.layout);
        if !options.timeless {
            let _ = writeln!(description, "time        {}", kind.timing);
        }
    }
    if !options.timeless && kinds.iter().any(|(kind, _)| kind.timing == Timing::Frames) {
        warnings
            .push("time is counted in frames, so φ and ν are per frame; give --dt or --timestep for real units".into());
    }
    warnings.iter().for_each(|warning| warn(warning));
    Ok(Read { name: listed(&names), description, warnings })
}

fn listed(names: &[String]) -> String {
    match names {
        [first, rest @ ..] if rest.len() > 2 => format!("{first} and {} more", rest.len()),
        _ => names.join(", "),
    }
}
