//! Reads the inputs one after another, beside the work on them, and notes how each was understood.

use std::fmt::Write;
use std::path::PathBuf;
use std::sync::mpsc::{RecvTimeoutError, sync_channel};
use std::thread;
use std::time::Duration;

use anyhow::Result;
use pairlaw::read::{Description, ReadOptions, Snapshot, Timing};

use super::caller::Caller;
use super::progress::Progress;

/// Coordinates that are handed over at once, and such loads that may wait.
const LOAD: usize = 1 << 16;
const WAITING: usize = 4;

/// What was read.
#[derive(Default)]
pub struct Read {
    /// Lines for the text output.
    pub description: String,
    pub warnings: Vec<String>,
}

/// Takes the frames as they come.
pub trait Sink {
    fn take(&mut self, snapshot: Snapshot) -> Result<()>;

    /// Called often, also while a pipe is silent. True ends the reading.
    fn tick(&mut self) -> Result<bool> {
        Ok(false)
    }
}

enum Event {
    /// With the work done on the current input, and its total.
    Frames(Vec<Snapshot>, (u64, Option<u64>)),
    /// An input's name, and how it was understood.
    Opened(String, Description),
    /// Its warnings.
    Closed(Vec<String>),
}

/// The reader gets a thread of its own if the pool has several, or to wait for a pipe.
pub fn read(caller: &Caller, paths: &[PathBuf], options: &ReadOptions, sink: &mut impl Sink) -> Result<Read> {
    // A thousand files that are alike are described once.
    let mut kinds: Vec<(Description, Vec<String>)> = Vec::new();
    let (mut progress, mut read) = (Progress::new(paths.len()), Read::default());
    let mut take = |event: Option<Event>| {
        match event {
            Some(Event::Opened(name, description)) => match kinds.iter_mut().find(|(kind, _)| *kind == description) {
                Some((_, names)) => names.push(name),
                None => kinds.push((description, vec![name])),
            },
            Some(Event::Frames(snapshots, done)) => {
                progress.advance(snapshots.len(), done);
                snapshots.into_iter().try_for_each(|snapshot| sink.take(snapshot))?;
            }
            Some(Event::Closed(warnings)) => {
                progress.next_input();
                read.warnings.extend(warnings);
            }
            None => {}
        }
        sink.tick().map(|ended| !ended)
    };
    if rayon::current_num_threads() > 1 || paths.iter().any(|path| caller.is_pipe(path)) {
        produce_aside(caller, paths, options, take)?;
    } else {
        produce(caller, paths, options, |event| take(Some(event)))?;
    }
    drop(progress);

    for (kind, names) in &kinds {
        let _ = writeln!(read.description, "input       {} ({}): {}", listed(names), kind.format, kind.layout);
        if !options.timeless {
            let _ = writeln!(read.description, "time        {}", kind.timing);
        }
    }
    read.warnings.extend(kinds.iter().find_map(|(kind, _)| warn_of_timing(kind)).filter(|_| !options.timeless));
    Ok(read)
}

pub fn warn_of_timing(input: &Description) -> Option<String> {
    (input.timing == Timing::Frames)
        .then(|| "time is counted in frames, so φ and ν are per frame; give --dt or --timestep for real units".into())
}

/// Produces on another thread. `take` also gets `None` now and then while that is silent.
fn produce_aside(
    caller: &Caller,
    paths: &[PathBuf],
    options: &ReadOptions,
    mut take: impl FnMut(Option<Event>) -> Result<bool>,
) -> Result<()> {
    let ((sender, events), (caller, paths, options)) =
        (sync_channel(WAITING), (caller.clone(), paths.to_vec(), options.clone()));
    let reader = thread::spawn(move || produce(&caller, &paths, &options, |event| Ok(sender.send(event).is_ok())));
    loop {
        match events.recv_timeout(Duration::from_millis(100)) {
            Err(RecvTimeoutError::Disconnected) => {
                return reader.join().unwrap_or_else(|panic| std::panic::resume_unwind(panic));
            }
            event => {
                if !take(event.ok())? {
                    return Ok(());
                }
            }
        }
    }
}

/// Ends early once `send` gives false.
fn produce(
    caller: &Caller,
    paths: &[PathBuf],
    options: &ReadOptions,
    mut send: impl FnMut(Event) -> Result<bool>,
) -> Result<()> {
    for path in paths {
        // What comes down a pipe may be slow, and is passed on at once. A file's table can be sorted instead.
        let piped = caller.is_pipe(path);
        let mut reader = caller.open(path, &ReadOptions { live: options.live && piped, ..options.clone() })?;
        send(Event::Opened(reader.name().into(), reader.description().clone()))?;
        let (mut load, mut size, mut ended) = (Vec::new(), 0, false);
        while !ended {
            let snapshot = reader.next().transpose()?;
            ended = snapshot.is_none();
            size += snapshot.as_ref().map_or(0, |snapshot| snapshot.frame.positions().len());
            load.extend(snapshot);
            if ended || piped || size >= LOAD {
                if !send(Event::Frames(std::mem::take(&mut load), reader.progress()))? {
                    return Ok(());
                }
                size = 0;
            }
        }
        send(Event::Closed(reader.warnings().to_vec()))?;
    }
    Ok(())
}

pub fn listed(names: &[impl AsRef<str>]) -> String {
    match names {
        [first, rest @ ..] if rest.len() > 2 => format!("{} and {} more", first.as_ref(), rest.len()),
        _ => names.iter().map(AsRef::as_ref).collect::<Vec<_>>().join(", "),
    }
}
