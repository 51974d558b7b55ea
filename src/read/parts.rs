//! LAMMPS dumps with a file for each processor, which each hold a part of every frame.

use std::collections::{BTreeMap, HashSet};
use std::path::Path;

use super::input::Input;
use super::source::{Layout, RawFrame, Source};
use super::warnings::Warnings;
use super::{ReadOptions, formats, lammps, names};
use crate::{Error, Result};

/// Each file with its name.
struct Joined(Vec<(String, Box<dyn Source>)>);

/// The files of one folder as one source.
pub(super) fn open(
    folder: &Path,
    names: &[String],
    options: &ReadOptions,
    warnings: &mut Warnings,
) -> Result<Box<dyn Source>> {
    let mut open = |name: &String| {
        let mut input = Input::open(&folder.join(name))?;
        input.in_folder = true;
        formats::open(input, options, warnings)
    };
    if let [only] = names {
        return open(only);
    }
    let named = |name: &String| Ok((name.clone(), open(name).map_err(|error: Error| error.at(name))?));
    Ok(Box::new(Joined(names.iter().map(named).collect::<Result<_>>()?)))
}

/// Of files whose names differ only in these numbers, the place of the one that counts processors.
fn processor(folder: &Path, files: &[(String, Vec<f64>)]) -> Option<usize> {
    let (name, numbers) = &files[0];
    let mut own = None;
    (0..numbers.len()).rev().filter(|&at| files.iter().any(|(_, numbers)| numbers[at] == 0.0)).find(|&at| {
        let is_sibling = |other: &[f64]| (0..numbers.len()).all(|k| (other[k] == numbers[k]) == (k != at));
        let sibling = files.iter().find(|(_, other)| is_sibling(other)).and_then(|(name, _)| start(&folder.join(name)));
        sibling.is_some_and(|(step, ids)| {
            own.get_or_insert_with(|| start(&folder.join(name)))
                .as_ref()
                .is_some_and(|own| own.0 == step && own.1.is_disjoint(&ids))
        })
    })
}

/// The stamp and the ids of a dump's first frame.
fn start(path: &Path) -> Option<(f64, HashSet<u64>)> {
    let (input, warnings) =
        (Input::open(path).ok().filter(|input| lammps::is_dump(input.head()))?, &mut Warnings::new(""));
    let raw = formats::open(input, &ReadOptions::default(), warnings).ok()?.next(warnings).ok()??;
    Some((raw.stamp, raw.ids?.into_iter().collect()))
}

/// If the files of a folder are such parts, those that belong together, in the order of their other numbers.
pub(super) fn find(folder: &Path, names: &[String]) -> Result<Option<Vec<Vec<String>>>> {
    let mut by_pattern: BTreeMap<String, Vec<_>> = BTreeMap::new();
    for name in names {
        let (pattern, numbers) = names::counts_in(name);
        by_pattern.entry(pattern).or_default().push((name.clone(), numbers));
    }
    let Some(files) = by_pattern.into_values().max_by_key(Vec::len) else { return Ok(None) };
    let Some(at) = processor(folder, &files) else { return Ok(None) };
    let mut groups: BTreeMap<Vec<u64>, BTreeMap<u64, String>> = BTreeMap::new();
    for (name, mut numbers) in files {
        let processor = std::mem::take(&mut numbers[at]) as u64;
        groups.entry(numbers.iter().map(|x| x.to_bits()).collect()).or_default().insert(processor, name);
    }
    let count = groups.values().flat_map(|group| group.keys()).max().map_or(0, |last| last.saturating_add(1));
    let whole = |group: BTreeMap<u64, String>| match (0..count).find(|own| !group.contains_key(own)) {
        None => Ok(group.into_values().collect()),
        Some(lacking) => Err(Error::new(
            format!(
                "{} is one processor's part, but that of processor {lacking} is missing",
                group.values().next().map_or("", |name| name)
            ),
            "Put the files of all processors in the folder, or remove the steps that are incomplete",
        )),
    };
    groups.into_values().map(whole).collect::<Result<_>>().map(Some)
}

/// Refuses one processor's file, which would pass for a run with fewer particles. Its first frame is given.
pub(super) fn check_alone(path: &Path, first: &RawFrame) -> Result<()> {
    let ids = first.ids.as_deref().unwrap_or_default();
    let is_all = !ids.is_empty() && ids.iter().all(|&id| id <= ids.len() as u64);
    let (Some(name), Some(folder)) = (path.file_name().map(|name| name.to_string_lossy()), path.parent()) else {
        return Ok(());
    };
    let pattern = names::counts_in(&name).0;
    // The first processor may hold the first ids, so its file is always looked at.
    if !pattern.contains('\0') || is_all && !names::counts_in(&name).1.contains(&0.0) {
        return Ok(());
    }
    let entries = folder.join(".").read_dir().into_iter().flatten().flatten();
    let others = entries.map(|entry| entry.file_name().to_string_lossy().into_owned()).filter(|other| *other != name);
    let numbered =
        |other: String| Some(names::counts_in(&other)).filter(|own| own.0 == pattern).map(|own| (other, own.1));
    match processor(folder, &Vec::from_iter([name.to_string()].into_iter().chain(others).filter_map(numbered))) {
        Some(_) => Err(Error::new(
            "this is one processor's part of a dump, and files beside it hold other atoms of the same step",
            "Give the folder that holds the parts. To read this part alone, move it or pipe it in",
        )),
        None => Ok(()),
    }
}

impl Source for Joined {
    fn next(&mut self, warnings: &mut Warnings) -> Result<Option<RawFrame>> {
        let mut parts = Vec::new();
        for (name, source) in &mut self.0 {
            parts.extend(source.next(warnings).map_err(|error| error.at(name))?);
        }
        if parts.len() < self.0.len() {
            if !parts.is_empty() {
                warnings.once(
                    "cut",
                    format_args!("the files of some processors end before the others, where reading stops"),
                );
            }
            return Ok(None);
        }
        let mut parts = parts.into_iter().zip(&self.0);
        let Some((mut whole, (first, _))) = parts.next() else { return Ok(None) };
        for (part, (name, _)) in parts {
            let columns = |raw: &RawFrame| {
                (raw.ids.is_some(), raw.types.is_some(), Vec::from_iter(raw.attributes.iter().map(|own| own.0)))
            };
            if part.stamp != whole.stamp || columns(&part) != columns(&whole) {
                let cause = format!(
                    "where {first} has the step or time {}, {name} has {}, or other columns",
                    whole.stamp, part.stamp
                );
                return Err(Error::new(cause, "Keep only the files of one run in the folder"));
            }
            whole.append(part);
        }
        Ok(Some(RawFrame { origin: None, ..whole }))
    }

    fn layout(&self) -> Layout {
        let layout = self.0[0].1.layout();
        Layout { summary: format!("each frame is in {} parts; {}", self.0.len(), layout.summary), ..layout }
    }
}
