//! HDF5 files, NetCDF-4 among them: their datasets are named arrays.

mod conventions;
mod dataset;
mod h5md;
mod heap;
mod pandas;
mod records;

use std::sync::{Arc, Mutex, PoisonError};

use rust_hdf5::{H5Attribute, H5File, H5Group, LinkClass};

use super::member::Member;
use super::{anndata, archive};
use crate::read::formats::{Format, Head};
use crate::read::guard::guarded;
use crate::read::input::{Input, Stored};
use crate::read::source::Source;
use crate::read::warnings::Warnings;
use crate::read::{ReadOptions, names};
use crate::{Attribute, Result};

pub(in crate::read) const FORMAT: Format = Format { recognises, open };

/// Links may form circles, so only so many groups are entered.
const MAX_GROUPS: usize = 1 << 12;

pub(super) type Decoded<T> = rust_hdf5::Result<T>;

#[derive(Clone)]
pub(super) struct Hdf5 {
    file: Arc<Mutex<H5File>>,
    stored: Arc<Stored>,
    /// The paths of the links to other files.
    outside: Arc<[String]>,
}

/// A block of the user's own may come first.
fn recognises(head: &Head) -> bool {
    [0, 512, 1024].iter().any(|&at| head.bytes.get(at..).is_some_and(|rest| rest.starts_with(b"\x89HDF\r\n")))
}

fn open(input: Input, options: &ReadOptions, warnings: &mut Warnings) -> Result<Box<dyn Source>> {
    let in_folder = input.in_folder;
    let stored = Arc::new(input.store()?);
    let file = guarded(|| H5File::options().no_locking().open(&stored.path))?;
    let (paths, outside) = guarded(|| paths(&file))?;
    let file = Hdf5 { file: Arc::new(Mutex::new(file)), stored, outside: outside.into() };
    if paths.iter().any(|path| path.starts_with("obs/")) {
        return anndata::open(file, paths, in_folder, options, warnings);
    }
    if let groups @ [_, ..] = &h5md::groups(&paths)[..] {
        return h5md::open(&file, groups, &paths, options);
    }
    if let Some(source) = pandas::open(&file, &paths, in_folder, options, warnings)? {
        return Ok(source);
    }
    let members: Vec<Member> = paths.iter().flat_map(|path| conventions::members(&file, path, &paths)).collect();
    // idtracker.ai writes the frame rate.
    let rate = file.with(|file| numbers(&file.attr("frames_per_second")?)).unwrap_or_default();
    let timestep = rate.first().filter(|rate| rate.is_normal() && **rate > 0.0).map(|rate| rate.recip());
    archive::open("HDF5", members, timestep, in_folder, options, warnings)
}

/// The paths of all datasets and of the links that lead nowhere, and those of the links to other files.
fn paths(file: &H5File) -> Decoded<(Vec<String>, Vec<String>)> {
    let (mut paths, mut outside) = (file.dataset_names()?, Vec::new());
    // Each with whether a link led there.
    let mut groups: Vec<(String, H5Group, bool)> = vec![(String::new(), file.root_group(), false)];
    for _ in 0..MAX_GROUPS {
        let Some((prefix, group, is_linked)) = groups.pop() else { break };
        for name in group.link_names()? {
            let (path, link) = (format!("{prefix}{name}"), group.link_class(&name)?);
            if matches!(link, LinkClass::External { .. }) {
                outside.push(path.clone());
            }
            match (group.group(&name), link) {
                (Ok(inner), LinkClass::Hard) => groups.insert(0, (path + "/", inner, is_linked)),
                (Ok(inner), LinkClass::External { .. }) if !is_linked => groups.insert(0, (path + "/", inner, true)),
                // The datasets of such a group are listed under their own paths.
                (Ok(_), _) => {}
                // Of two names for one dataset, the one that tells its role is kept.
                (_, LinkClass::Soft { path: target }) => {
                    let target = target.strip_prefix('/').map_or_else(|| format!("{prefix}{target}"), String::from);
                    match paths.iter().position(|path| *path == target) {
                        Some(at) if tells_role(&path) && !tells_role(&target) => paths[at] = path,
                        Some(_) => {}
                        None => paths.push(path),
                    }
                }
                // The library lists a dataset under the first of its names.
                (_, LinkClass::Hard) if !is_linked => {
                    let is_listed = |own: &String| own.rsplit('/').next() == Some(&name);
                    paths.extend((tells_role(&name) && !paths.iter().any(is_listed)).then_some(path));
                }
                _ => paths.push(path),
            }
        }
    }
    paths.sort();
    paths.dedup();
    Ok((paths, outside))
}

fn tells_role(path: &str) -> bool {
    let name = path.rsplit('/').next().unwrap_or_default();
    names::is_known(name) || Attribute::ALL.iter().any(|&own| names::is_attribute(own, &names::key(name)))
}

impl Hdf5 {
    pub fn with<T>(&self, call: impl FnOnce(&H5File) -> Decoded<T>) -> Result<T> {
        guarded(|| call(&self.file.lock().unwrap_or_else(PoisonError::into_inner)))
    }

    /// Reads an attribute of a dataset or a group, if it is there.
    pub fn attribute<T>(&self, path: &str, name: &str, read: fn(&H5Attribute) -> Decoded<T>) -> Option<T> {
        let of_group = |file: &H5File| file.root_group().group(path)?.attr(name);
        self.with(|file| read(&file.dataset(path).map_or_else(|_| of_group(file), |dataset| dataset.attr(name))?)).ok()
    }

    pub fn text(&self, path: &str, name: &str) -> Option<String> {
        self.attribute(path, name, H5Attribute::read_strings_lossy)?.into_iter().next()
    }
}

fn numbers(attribute: &H5Attribute) -> Decoded<Vec<f64>> {
    let signed = |_| Ok(attribute.read_numeric_as::<i64>()?.into_iter().map(|n| n as f64).collect());
    let unsigned =
        |_: rust_hdf5::Hdf5Error| Ok(attribute.read_numeric_as::<u64>()?.into_iter().map(|n| n as f64).collect());
    attribute.read_numeric_as::<f64>().or_else(signed).or_else(unsigned)
}
