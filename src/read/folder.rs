//! A folder of numbered files as one run. Each file holds a frame, or several, or the track of one particle.

use std::collections::{BTreeMap, BTreeSet, VecDeque};
use std::path::{Path, PathBuf};

use super::input::{Meter, cut_short, unreadable};
use super::source::{Layout, RawFrame, Source, Stamp};
use super::text::list;
use super::warnings::Warnings;
use super::{ReadOptions, animals, parts};
use crate::{Error, Result};

const SEPARATE: &str = "Keep only the frames of one run in a folder; files that are named one by one are separate runs";

struct Folder {
    path: PathBuf,
    options: ReadOptions,
    meter: Meter,
    waiting: VecDeque<Numbered>,
    total: usize,
    current: Option<(Numbered, Box<dyn Source>)>,
    /// Of the first file, which the others must agree with.
    layout: Option<Layout>,
    summary: String,
    whole_numbers: bool,
    /// Files without times hold several frames each, so frames are counted and the files' numbers are only an order.
    counted: Option<u64>,
    /// Read to see whether the files are tracks.
    first: Option<RawFrame>,
    /// Read to see whether the first file has a second frame.
    second: Option<RawFrame>,
    /// The stamp and the ids of the frame before.
    last: Option<(f64, Vec<u64>)>,
}

struct Numbered {
    name: String,
    number: f64,
    /// The files that it is in: itself, or one for each processor.
    parts: Vec<String>,
}

pub(super) fn open(path: &Path, options: &ReadOptions, warnings: &mut Warnings) -> Result<(Box<dyn Source>, Meter)> {
    let (names, size) = listing(path)?;
    let meter = Meter::new(Some(size));
    let tracks = |names: &[String], warnings: &mut Warnings| {
        let source = animals::open(path, names, options, warnings)?;
        source.iter().for_each(|_| meter.set_share(1, 1));
        Ok::<_, Error>(source.map(|source| (source, meter.clone())))
    };
    let named = unnumbered(&names);
    let files = match series(path, names, warnings) {
        Ok(files) if files.len() > 1 || files[0].parts.len() > 1 || named.is_empty() => files,
        // A lone number may be part of an animal's name.
        other => match tracks(&named, warnings) {
            Ok(Some(opened)) => return Ok(opened),
            Err(error) if other.is_err() => return Err(error),
            _ => other?,
        },
    };
    let names: Vec<String> = files.iter().flat_map(|file| file.parts.clone()).collect();
    let mut folder = Folder {
        path: path.to_owned(),
        options: options.clone(),
        meter: meter.clone(),
        total: files.len(),
        summary: format!("a folder of {} files, {} to {}", names.len(), names[0], names[names.len() - 1]),
        whole_numbers: files.iter().all(|file| file.number.fract() == 0.0),
        waiting: files.into(),
        current: None,
        layout: None,
        counted: None,
        first: None,
        second: None,
        last: None,
    };
    folder.first = folder.next(warnings)?;
    let is_alone = folder.first.as_ref().is_some_and(|raw| raw.positions.len() <= folder.layout().axes.len());
    if is_alone && let Some(opened) = tracks(&names, warnings)? {
        return Ok(opened);
    }
    Ok((Box::new(folder), meter))
}

/// The files of a folder that are read as its run. There are none if it cannot be read as one.
pub(crate) fn files_in(folder: &Path) -> Vec<PathBuf> {
    let (names, _) = listing(folder).unwrap_or_default();
    let named = unnumbered(&names);
    let names = series(folder, names, &mut Warnings::new(""))
        .map(|files| files.into_iter().flat_map(|file| file.parts).collect());
    names.unwrap_or(named).iter().map(|name| folder.join(name)).collect()
}

/// Files that may be named after animals: several with the commonest extension, of which no two are of a series.
fn unnumbered(names: &[String]) -> Vec<String> {
    let mut by_extension: BTreeMap<_, Vec<String>> = BTreeMap::new();
    names.iter().for_each(|name| by_extension.entry(Path::new(name).extension()).or_default().push(name.clone()));
    let names = by_extension.into_values().max_by_key(Vec::len).unwrap_or_default();
    let patterns: BTreeSet<String> = names.iter().map(|name| super::names::numbers_in(name).0).collect();
    if names.len() > 1 && patterns.len() == names.len() { names } else { Vec::new() }
}

/// The names of a folder's files, and the size of all.
fn listing(path: &Path) -> Result<(Vec<String>, u64)> {
    let (mut names, mut size) = (Vec::new(), 0);
    for entry in path.read_dir().map_err(unreadable)? {
        let entry = entry.map_err(unreadable)?;
        let name = entry.file_name().to_string_lossy().into_owned();
        if let Some(about) = entry.path().metadata().ok().filter(|about| about.is_file() && !name.starts_with('.')) {
            names.push(name);
            size += about.len();
        }
    }
    names.sort();
    Ok((names, size))
}

/// The files whose names differ only in one number, in its order.
fn series(path: &Path, names: Vec<String>, warnings: &mut Warnings) -> Result<Vec<Numbered>> {
    if let Some(groups) = parts::find(path, &names)? {
        let numbered =
            |(parts, number): (Vec<String>, u32)| Numbered { name: parts[0].clone(), number: number.into(), parts };
        return Ok(groups.into_iter().zip(0..).map(numbered).collect());
    }
    let mut by_pattern: BTreeMap<String, Vec<(String, Vec<f64>)>> = BTreeMap::new();
    for name in names {
        let (pattern, numbers) = super::names::numbers_in(&name);
        if !numbers.is_empty() {
            by_pattern.entry(pattern).or_default().push((name, numbers));
        }
    }
    let mut groups: Vec<_> = by_pattern.into_values().collect();
    groups.sort_by_key(Vec::len);
    let files = groups.pop().ok_or_else(|| {
        Error::new("no file in this folder has a number in its name", "Name the files one by one; each is then a run")
    })?;
    let rival = |other: &str| Error::new(format!("{} and {other} are not of one series", files[0].0), SEPARATE);
    if let Some(other) = groups.last().filter(|other| other.len() > 1 || files.len() == 1) {
        return Err(rival(&other[0].0));
    }
    if !groups.is_empty() {
        let strays = list(groups.iter().map(|group| &group[0].0), ", ");
        warnings.once("strays", format_args!("not read, because the other files are named differently: {strays}"));
    }
    let mut varying =
        (0..files[0].1.len()).filter(|&at| files.iter().any(|(_, numbers)| numbers[at] != files[0].1[at]));
    let at = varying.next().unwrap_or(0);
    if varying.next().is_some() {
        let cause =
            format!("more than one number varies in the names {}", list(files.iter().map(|file| &file.0), ", "));
        return Err(Error::new(cause, SEPARATE));
    }
    let mut files: Vec<Numbered> = files
        .into_iter()
        .map(|(name, numbers)| Numbered { parts: vec![name.clone()], name, number: numbers[at] })
        .collect();
    files.sort_by(|a, b| a.number.total_cmp(&b.number));
    match files.windows(2).find(|pair| pair[0].number == pair[1].number) {
        Some(pair) => Err(Error::new(format!("{} and {} have the same number", pair[0].name, pair[1].name), SEPARATE)),
        None => Ok(files),
    }
}

impl Source for Folder {
    fn next(&mut self, warnings: &mut Warnings) -> Result<Option<RawFrame>> {
        if let Some(raw) = self.first.take() {
            return Ok(Some(raw));
        }
        loop {
            let (file, outcome) = match self.current.take() {
                Some((file, mut source)) => {
                    let raw = self.second.take().map_or_else(|| source.next(warnings), |raw| Ok(Some(raw)));
                    (file, raw.map(|raw| raw.map(|raw| (source, raw))))
                }
                None => {
                    self.meter.set_share((self.total - self.waiting.len()) as u64, self.total as u64);
                    let Some(file) = self.waiting.pop_front() else { return Ok(None) };
                    let outcome = self.start(&file, warnings);
                    (file, outcome)
                }
            };
            match outcome {
                Ok(None) => {}
                Ok(Some((source, raw))) => {
                    let raw = self.place(raw, &file).map_err(|error| error.at(&file.name))?;
                    self.current = Some((file, source));
                    return Ok(Some(raw));
                }
                Err(error)
                    if error.remedy == cut_short().remedy && self.waiting.is_empty() && self.layout.is_some() =>
                {
                    warnings.once("cut", format_args!("the last file, {}, is cut short, and is left out", file.name));
                }
                Err(error) => return Err(error.at(&file.name)),
            }
        }
    }

    fn layout(&self) -> Layout {
        let layout = self.layout.clone().unwrap_or_default();
        let stamp = match layout.stamp {
            Stamp::Order if self.counted.is_none() && self.whole_numbers => Stamp::Step,
            Stamp::Order if self.counted.is_none() => Stamp::Time,
            own => own,
        };
        Layout { summary: format!("{}; {}", self.summary, layout.summary), stamp, ..layout }
    }
}

impl Folder {
    /// Opens a file and reads its first frame.
    fn start(&mut self, file: &Numbered, warnings: &mut Warnings) -> Result<Option<(Box<dyn Source>, RawFrame)>> {
        let mut source = parts::open(&self.path, &file.parts, &self.options, warnings)?;
        let Some(raw) = source.next(warnings)? else { return Ok(None) };
        let layout = source.layout();
        if self.layout.is_none() && layout.stamp == Stamp::Order {
            self.second = source.next(warnings)?;
            self.counted = self.second.as_ref().map(|_| 0);
        }
        let first = self.layout.get_or_insert_with(|| layout.clone());
        let kind = |layout: &Layout| (layout.axes.len(), layout.stamp, layout.rows_are_ids);
        if kind(first) != kind(&layout) {
            let cause = format!("this file has '{}', but the first has '{}'", layout.summary, first.summary);
            return Err(Error::new(cause, SEPARATE));
        }
        if self.counted.is_some() && self.total > 1 {
            let text = "each file holds several frames, and they are joined as one run; if they are separate runs, name \
                        the files one by one";
            warnings.once("joined", format_args!("{text}"));
        }
        Ok(Some((source, raw)))
    }

    /// Says where a frame is from, and stamps it if its file does not.
    fn place(&mut self, raw: RawFrame, file: &Numbered) -> Result<RawFrame> {
        let stamp = match (self.layout.as_ref().map(|layout| layout.stamp), &mut self.counted) {
            (_, Some(count)) => std::mem::replace(count, *count + 1) as f64,
            (Some(Stamp::Order), None) if raw.stamp > 0.0 => {
                return Err(Error::new("this file holds several frames, but the first holds one", SEPARATE));
            }
            (Some(Stamp::Order), None) => file.number,
            _ => raw.stamp,
        };
        let before = std::mem::replace(&mut self.last, raw.ids.clone().map(|ids| (stamp, ids)));
        if let (Some((last, old)), Some(id)) = (before, raw.ids.iter().flatten().next())
            && last == stamp
            && !old.contains(id)
        {
            let cause = format!("this file holds other particles of the step or time {stamp} than the one before");
            return Err(Error::new(cause, "Join the parts of each frame in one file"));
        }
        let origin = raw.origin.map_or(file.name.clone(), |inner| format!("{}, {inner}", file.name));
        Ok(RawFrame { stamp, origin: Some(origin), ..raw })
    }
}
