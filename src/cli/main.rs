//! The `pairlaw` command: parse, read, solve, write.

mod args;
mod check;
mod checkpoint;
mod gather;
mod inputs;
mod output;
mod progress;
mod simulate;
mod study;

use std::path::Path;
use std::process::ExitCode;

use anyhow::{Context, Result, bail};
use clap::Parser;
use pairlaw::read::Snapshot;
use pairlaw::{Census, Sketch};
use serde_json::json;

use args::{Call, Command, FitArgs, InputArgs, InspectArgs, SketchArgs};
use gather::{Every, gather, is_sketch, merged};
use inputs::{Read, Sink, listed, tell};
use output::{Outputs, say};

/// Sums of some hundred kilobytes come and go all the time, and the system's allocator maps each anew.
#[global_allocator]
static ALLOCATOR: mimalloc::MiMalloc = mimalloc::MiMalloc;

fn main() -> ExitCode {
    let done = match Call::parse().command {
        Command::Fit(args) => fit(&args),
        Command::Inspect(args) => inspect(&args),
        Command::Sketch(args) => sketch(&args),
        Command::Simulate(args) => args.run(),
        Command::Check(args) => args.run(),
        Command::Merge { sketches, output } => {
            write_sketch(&output, &InputArgs::default(), || merged(&sketches)?.context("there are no sketches"))
        }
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
    let input = &args.gather.input;
    args.check(input.paths.iter().any(|path| is_sketch(path)));
    let paths = [&args.json, &args.csv, &args.arrays, &args.report, &args.lammps_table].map(Option::as_deref);
    let outputs = Outputs::check(&paths, &input.options())?;
    let points = args.study.points()?;
    let study = |sketch: &Sketch| args.study.study(points.as_ref(), sketch.data().dimension);
    let show = |sketch: Sketch| match sketch.study(args.given(), &study(&sketch)?) {
        Ok(fit) => output::print(format!("{}\n", serde_json::to_string(&fit)?).as_bytes()),
        Err(error) => {
            output::warn(&format!("no fit yet: {}", error.cause));
            Ok(())
        }
    };
    let gathered = gather(&args.gather, false, args.every.map(|every| -> Every { (every.get(), &show) }))?;

    let name = |path: &Path| if path == Path::new("-") { "standard input".into() } else { path.display().to_string() };
    let names: Vec<String> = input.paths.iter().map(|path| name(path)).collect();
    let (sketch, given) = (&gathered.sketch, args.given());
    let found = match args.arrays {
        Some(_) => sketch.export(given, &study(sketch)?),
        None => sketch.study(given, &study(sketch)?).map(|fit| (fit, Vec::new())),
    };
    let (fit, arrays) = found.map_err(|error| error.at(listed(&names)))?;
    tell(&fit.warnings);
    let json = serde_json::to_string(&fit)? + "\n";
    // A stream of JSON lines ends with one more.
    let text = match args.every {
        Some(_) => json.clone(),
        None => fit.to_string().replacen("\n\n", &format!("\n\n{}", gathered.description), 1),
    };
    let page = if args.report.is_some() { fit.to_html(&command_line()?) } else { String::new() };
    let (csv, arrays) = (fit.to_csv(), pairlaw::npz(&arrays)?);
    // A fit that LAMMPS cannot express is still written everywhere else.
    let table = args.lammps_table.as_ref().map(|_| fit.to_lammps_table()).transpose();
    let mut contents = vec![json.as_bytes(), csv.as_bytes(), &arrays, page.as_bytes()];
    contents.extend(table.iter().flatten().map(String::as_bytes));
    outputs.write(&text, &contents)?;
    Ok(table.map(drop)?)
}

/// This call, quoted for a shell, without the folder that the program happens to be in.
fn command_line() -> Result<String> {
    let words: Vec<String> = std::env::args_os().skip(1).map(|word| word.to_string_lossy().into()).collect();
    Ok(shlex::try_join(["pairlaw"].into_iter().chain(words.iter().map(String::as_str)))?)
}

fn sketch(args: &SketchArgs) -> Result<()> {
    write_sketch(&args.output, &args.gather.input, || {
        let gathered = gather(&args.gather, true, None)?;
        if !gathered.whole {
            bail!(
                "interrupted, so {} was not written. With --checkpoint, the same command goes on.",
                args.output.display()
            );
        }
        if gathered.sketch.data().frames == 0 {
            bail!("--frames selects none of the frames. Start lower: frames are counted from 0 in each run.");
        }
        Ok(gathered.sketch)
    })
}

fn write_sketch(path: &Path, input: &InputArgs, make: impl FnOnce() -> Result<Sketch>) -> Result<()> {
    let outputs = Outputs::check_for_sketch(path, &input.options())?;
    let sketch = make()?;
    tell(&sketch.warnings());
    outputs.write(&sketch.data().to_string(), &[&sketch.to_bytes()?])
}

impl Sink for Census {
    fn take(&mut self, snapshot: Snapshot) -> Result<()> {
        if snapshot.starts_run {
            self.end_run();
        }
        Ok(self.push(snapshot.frame).map_err(|error| error.at(snapshot.place))?)
    }
}

fn inspect(args: &InspectArgs) -> Result<()> {
    let (paths, options, mut census) = (&args.input.paths, args.input.options(), Census::default());
    let outputs = Outputs::check(&[args.json.as_deref()], &options)?;
    let saved = if paths.iter().all(|path| is_sketch(path)) { merged(paths)? } else { None };
    let (data, Read { description, warnings }) = match saved {
        Some(sketch) => (sketch.data(), Read { description: String::new(), warnings: sketch.warnings() }),
        None => {
            let read = inputs::read(paths, &options, true, &mut census)?;
            (census.data(), Read { warnings: [read.warnings, census.warnings()].concat(), ..read })
        }
    };
    tell(&warnings);
    let json = json!({"data": data, "warnings": warnings}).to_string() + "\n";
    outputs.write(&format!("{description}{data}"), &[json.as_bytes()])
}
