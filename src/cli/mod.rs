//! The commands: parse, read, solve, write. The Python package runs them too, so each option is written once.

pub mod args;
mod caller;
mod check;
mod checkpoint;
mod gather;
mod guard;
mod inputs;
mod kind;
mod output;
mod progress;
mod recorder;
mod simulate;
mod study;

use std::ffi::OsString;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result, bail};
use clap::{CommandFactory, Parser};
use pairlaw::read::Snapshot;
use pairlaw::{Census, Fit, Sketch};
use serde_json::json;

use args::{Call, Command, FitArgs, GatherArgs, InspectArgs};
pub use caller::{Caller, Held};
use gather::{Every, gather, merged};
pub use guard::Guard;
use inputs::{Read, Sink, listed};
use kind::Kind;
use output::{Outputs, say};
pub use recorder::Recorder;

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
    let caller = &Caller { call: command_line(words)?, is_shell: true, ..Caller::default() };
    match Call::try_parse_from(words)?.command {
        Command::Fit(args) => fit(caller, &args).map(drop),
        Command::Inspect(args) => inspect(caller, &args).map(drop),
        Command::Sketch(args) => {
            write_sketch(caller, &args.output, &args.force.guard(args.gather.files()), || sketch(caller, &args.gather))
        }
        Command::Merge { sketches, output, force } => {
            write_sketch(caller, &output, &force.guard(&sketches), || merge(caller, &sketches))
        }
        Command::Simulate(args) => args.run(),
        Command::Check(args) => args.run(caller),
        Command::Completions { shell } => {
            let mut script = Vec::new();
            clap_complete::generate(shell, &mut Call::command(), "pairlaw", &mut script);
            output::print(&script)
        }
    }
}

/// The fit, and its text.
pub fn fit(caller: &Caller, args: &FitArgs) -> Result<(Fit, String)> {
    let input = &args.gather.input;
    args.check(input.paths.iter().any(|path| caller.is_sketch(path)))?;
    let paths = [
        (Kind::Fit, args.json.as_deref()),
        (Kind::Csv, args.csv.as_deref()),
        (Kind::Arrays, args.arrays.as_deref()),
        (Kind::Report, args.report.as_deref()),
        (Kind::LammpsTable, args.lammps_table.as_deref()),
    ];
    let outputs = Outputs::check(&paths, &args.force.guard(args.gather.files().chain(&args.study.at)))?;
    let points = args.study.points()?;
    let study = |sketch: &Sketch| args.study.study(points.as_ref(), sketch.data().dimension);
    let show = |sketch: Sketch| match sketch.study(args.given(), &study(&sketch)?) {
        Ok(fit) => output::print(format!("{}\n", serde_json::to_string(&fit)?).as_bytes()),
        Err(error) => {
            output::warn(&format!("no fit yet: {}", error.cause));
            Ok(())
        }
    };
    let gathered = gather(caller, &args.gather, false, args.every.map(|every| -> Every { (every.get(), &show) }))?;

    let name = |path: &Path| if path == Path::new("-") { "standard input".into() } else { path.display().to_string() };
    let names: Vec<String> = input.paths.iter().map(|path| name(path)).collect();
    let (sketch, given) = (&gathered.sketch, args.given());
    let found = match args.arrays {
        Some(_) => sketch.export(given, &study(sketch)?),
        None => sketch.study(given, &study(sketch)?).map(|fit| (fit, Vec::new())),
    };
    let (fit, arrays) = found.map_err(|error| error.at(listed(&names)))?;
    caller.go_on()?;
    caller.tell(&fit.warnings);
    let json = serde_json::to_string(&fit)? + "\n";
    // A stream of JSON lines ends with one more.
    let text = match args.every {
        Some(_) => json.clone(),
        None => fit.to_string().replacen("\n\n", &format!("\n\n{}", gathered.description), 1),
    };
    let page = if args.report.is_some() { fit.to_html(&caller.call) } else { String::new() };
    let (csv, arrays) = (fit.to_csv(), pairlaw::npz(&arrays)?);
    // A fit that LAMMPS cannot express is still written everywhere else.
    let table = args.lammps_table.as_ref().map(|_| fit.to_lammps_table()).transpose();
    let mut contents = vec![json.as_bytes(), csv.as_bytes(), &arrays, page.as_bytes()];
    contents.extend(table.iter().flatten().map(String::as_bytes));
    outputs.write(caller.shown(&text), &contents)?;
    table?;
    Ok((fit, text))
}

/// This call, quoted for a shell, without the folder that the program happens to be in.
fn command_line(words: &[OsString]) -> Result<String> {
    let words: Vec<String> = words.iter().skip(1).map(|word| word.to_string_lossy().into()).collect();
    Ok(shlex::try_join(["pairlaw"].into_iter().chain(words.iter().map(String::as_str)))?)
}

pub fn sketch(caller: &Caller, args: &GatherArgs) -> Result<Sketch> {
    let gathered = gather(caller, args, true, None)?;
    if !gathered.whole {
        bail!("interrupted, so the sketch was not written. With --checkpoint, the same command goes on.");
    }
    if gathered.sketch.data().frames == 0 {
        bail!("--frames selects none of the frames. Start lower: frames are counted from 0 in each run.");
    }
    Ok(gathered.sketch)
}

pub fn merge(caller: &Caller, sketches: &[PathBuf]) -> Result<Sketch> {
    merged(caller, sketches)?.context("there are no sketches")
}

pub fn write_sketch(caller: &Caller, path: &Path, guard: &Guard, make: impl FnOnce() -> Result<Sketch>) -> Result<()> {
    let outputs = Outputs::check(&[(Kind::Sketch, Some(path))], guard)?;
    let sketch = make()?;
    caller.tell(&sketch.warnings());
    outputs.write(caller.shown(&sketch.data().to_string()), &[&sketch.to_bytes()?])
}

impl Sink for (&mut Census, &Caller) {
    fn take(&mut self, snapshot: Snapshot) -> Result<()> {
        self.1.go_on()?;
        if snapshot.starts_run {
            self.0.end_run();
        }
        Ok(self.0.push(snapshot.frame).map_err(|error| error.at(snapshot.place))?)
    }
}

/// The JSON, and the text.
pub fn inspect(caller: &Caller, args: &InspectArgs) -> Result<(String, String)> {
    let (paths, options, mut census) = (&args.input.paths, args.input.options(), Census::default());
    let outputs = Outputs::check(&[(Kind::Inspection, args.json.as_deref())], &args.force.guard(paths))?;
    let saved = if paths.iter().all(|path| caller.is_sketch(path)) { merged(caller, paths)? } else { None };
    let (data, Read { description, warnings }) = match saved {
        Some(sketch) => (sketch.data(), Read { description: String::new(), warnings: sketch.warnings() }),
        None => {
            let read = inputs::read(caller, paths, &options, &mut (&mut census, caller))?;
            (census.data(), Read { warnings: [read.warnings, census.warnings()].concat(), ..read })
        }
    };
    caller.tell(&warnings);
    let json = json!({"data": data, "warnings": warnings}).to_string() + "\n";
    let text = format!("{description}{data}");
    outputs.write(caller.shown(&text), &[json.as_bytes()])?;
    Ok((json, text))
}
