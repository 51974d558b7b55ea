//! HDF5 files, as idtracker.ai and h5py write them: their datasets of numbers are named arrays.

use std::sync::{Arc, Mutex, PoisonError};

use rust_hdf5::{DatatypeMessage, H5Dataset, H5File};

use super::archive::{self, Archive, BATCH, Member};
use super::{Elements, anndata};
use crate::Result;
use crate::read::ReadOptions;
use crate::read::formats::Format;
use crate::read::guard::guarded;
use crate::read::input::{Input, Stored, cut_short};
use crate::read::source::Source;
use crate::read::table::Batches;
use crate::read::text::printable;
use crate::read::warnings::Warnings;

pub(in crate::read) const FORMAT: Format = Format { recognises: |head| head.bytes.starts_with(b"\x89HDF\r\n"), open };

pub(super) type Decoded<T> = rust_hdf5::Result<T>;

#[derive(Clone)]
pub(super) struct Hdf5 {
    file: Arc<Mutex<H5File>>,
    stored: Arc<Stored>,
}

struct Datasets {
    file: Hdf5,
    paths: Vec<String>,
}

fn open(input: Input, options: &ReadOptions, warnings: &mut Warnings) -> Result<Box<dyn Source>> {
    let in_folder = input.in_folder;
    let stored = Arc::new(input.store()?);
    let file = guarded(|| H5File::options().no_locking().open(&stored.path))?;
    let file = Hdf5 { file: Arc::new(Mutex::new(file)), stored };
    let mut paths = file.with(H5File::dataset_names)?;
    paths.sort();
    if paths.iter().any(|path| path.starts_with("obs/")) {
        return anndata::open(file, paths, in_folder, options, warnings);
    }
    let (mut members, mut kept) = (Vec::new(), Vec::new());
    for path in paths {
        let is_text = !file.holds_numbers(&path);
        let lengths = if is_text { file.lengths(&path).unwrap_or_default() } else { file.lengths(&path)? };
        let member = Member { name: printable(path.as_bytes()), lengths, is_text };
        let holds_texts = || file.with(|file| file.dataset(&path)?.read_strings_slice(&[0], &[1])).is_ok();
        if !is_text || member.may_be_species(options) && holds_texts() {
            members.push(member);
            kept.push(path);
        }
    }
    archive::open("HDF5", Datasets { file, paths: kept }, members, in_folder, options, warnings)
}

impl Hdf5 {
    pub fn with<T>(&self, call: impl FnOnce(&H5File) -> Decoded<T>) -> Result<T> {
        guarded(|| call(&self.file.lock().unwrap_or_else(PoisonError::into_inner)))
    }

    pub fn holds_numbers(&self, path: &str) -> bool {
        let kind = self.with(|file| file.dataset(path)?.datatype());
        matches!(kind, Ok(DatatypeMessage::FixedPoint { .. } | DatatypeMessage::FloatingPoint { .. }))
    }

    pub fn lengths(&self, path: &str) -> Result<Vec<u64>> {
        self.with(|file| file.dataset(path)?.shape())
    }

    pub fn elements(&self, path: &str) -> Result<Box<dyn Elements>> {
        let lengths = self.lengths(path)?;
        // What was never written reads as zeros, so a tiny file can declare any size. Deflate packs 1032 to 1 at best.
        if lengths.iter().copied().fold(1, u64::saturating_mul) > self.stored.size.saturating_mul(1032) {
            return Err(cut_short());
        }
        Ok(Box::new(Slabs {
            file: self.clone(),
            path: path.to_owned(),
            lengths,
            next: 0,
            buffer: Vec::new(),
            taken: 0,
        }))
    }
}

impl Archive for Datasets {
    fn elements(&mut self, member: usize) -> Result<Box<dyn Elements>> {
        self.file.elements(&self.paths[member])
    }

    fn texts(&mut self, member: usize) -> Result<Batches> {
        anndata::plain(&self.file, &self.paths[member])
    }

    fn timestep(&self) -> Option<f64> {
        let rate = self.file.with(|file| {
            let rate = file.attr("frames_per_second")?;
            rate.read_numeric_as::<f64>().or_else(|_| Ok(widen(rate.read_numeric_as()?)))
        });
        rate.ok()?.first().filter(|rate| rate.is_normal() && **rate > 0.0).map(|rate| rate.recip())
    }
}

/// Reads a dataset in slabs, each large enough that a compressed chunk is seldom unpacked twice.
struct Slabs {
    file: Hdf5,
    path: String,
    lengths: Vec<u64>,
    /// The first element that is not yet in the buffer.
    next: u64,
    buffer: Vec<f64>,
    taken: usize,
}

impl Elements for Slabs {
    fn take(&mut self, count: u64) -> Result<Vec<f64>> {
        while ((self.buffer.len() - self.taken) as u64) < count {
            self.buffer.drain(..std::mem::take(&mut self.taken));
            let slab = self.slab()?;
            self.buffer.extend(slab);
        }
        self.taken += count as usize;
        Ok(self.buffer[self.taken - count as usize..self.taken].to_vec())
    }
}

impl Slabs {
    fn slab(&mut self) -> Result<Vec<f64>> {
        let total = self.lengths.iter().copied().fold(1, u64::saturating_mul);
        if self.next >= total {
            return Err(cut_short());
        }
        // From the last index on, as much of each as fits.
        let (mut starts, mut counts) = (self.lengths.clone(), self.lengths.clone());
        let (mut rest, mut room) = (self.next, 8 * BATCH);
        for (at, &length) in self.lengths.iter().enumerate().rev() {
            (starts[at], rest) = (rest % length, rest / length);
            counts[at] = room.min(length - starts[at]);
            room = if counts[at] == length { room / length } else { 1 };
        }
        let slab = self.file.with(|file| numbers(&file.dataset(&self.path)?, &starts, &counts))?;
        self.next += counts.iter().product::<u64>();
        self.file.stored.meter.set_share(self.next, total);
        Ok(slab)
    }
}

fn numbers(dataset: &H5Dataset, starts: &[u64], counts: &[u64]) -> Decoded<Vec<f64>> {
    match dataset.datatype()? {
        DatatypeMessage::FloatingPoint { .. } => dataset.read_numeric_slice_as(starts, counts),
        _ => dataset.read_numeric_slice_as(starts, counts).map(widen),
    }
}

fn widen(integers: Vec<i64>) -> Vec<f64> {
    integers.into_iter().map(|n| n as f64).collect()
}
