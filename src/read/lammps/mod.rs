//! LAMMPS dumps, of the styles `atom` and `custom`. As text, each frame is a series of `ITEM:` blocks.

mod atoms;
pub(super) mod binary;

use std::array::from_fn;

use super::ReadOptions;
use super::formats::Format;
use super::input::{Input, cut_short};
use super::region::Region;
use super::source::{Layout, RawFrame, Source, Stamp, xyz};
use super::text::{printable, quote};
use super::warnings::Warnings;
use super::words::{Words, warn_of_cut};
use crate::frame::Units;
use crate::{Error, Result};
use atoms::Atoms;

pub(super) const FORMAT: Format = Format { recognises: |head| head.text.lines().any(is_item), open };

const WRITE_AGAIN: &str = "Mend or remove this frame, or dump again in the style 'custom' with id type xu yu zu";

struct Dump {
    words: Words,
    /// Whether the current line is the first of the next frame.
    pending: bool,
    dumped: Dumped,
}

/// What is known of a dump so far, whether it is text or binary.
struct Dumped {
    options: ReadOptions,
    /// Of the first frame, which the others must agree with.
    first: Option<(Atoms, Stamp)>,
    system: Option<Units>,
}

pub(super) fn is_dump(head: &[u8]) -> bool {
    head.starts_with(b"ITEM:") || binary::is_binary(head)
}

fn is_item(line: &str) -> bool {
    line.trim_start().starts_with("ITEM:")
}

/// The system that the `units` command calls so.
fn system(name: &[u8]) -> Option<Units> {
    serde_json::from_value(printable(name).into()).ok()
}

fn open(input: Input, options: &ReadOptions, _: &mut Warnings) -> Result<Box<dyn Source>> {
    let mut words = Words::new(input);
    // On standard output, LAMMPS's greeting comes first.
    while words.advance()? && !is_item(&printable(&words.line.text)) {}
    Ok(Box::new(Dump { words, pending: true, dumped: Dumped::new(options) }))
}

impl Source for Dump {
    fn next(&mut self, warnings: &mut Warnings) -> Result<Option<RawFrame>> {
        while std::mem::take(&mut self.pending) || self.words.advance()? {
            let start = self.words.line.number;
            let error = match self.frame(warnings) {
                Ok(raw) => return Ok(Some(RawFrame { origin: Some(format!("line {start}")), ..raw })),
                Err(error) => error,
            };
            // A job that was killed leaves part of a frame, and its restart may append to it in mid-line.
            let line = &mut self.words.line;
            let restart = memchr::memmem::find(&line.text, b"ITEM: TIME")
                .or_else(|| memchr::memmem::find(&line.text, b"ITEM: UNITS"))
                .filter(|&at| at > 0 || line.number > start);
            if self.dumped.first.is_none() || (restart.is_none() && !line.unfinished) {
                return Err(line.blame_end(error));
            }
            warn_of_cut(start, warnings);
            if let Some(at) = restart {
                line.text.drain(..at);
                self.pending = true;
            }
        }
        self.words.finish(warnings);
        Ok(None)
    }

    fn layout(&self) -> Layout {
        self.dumped.layout("LAMMPS dump")
    }
}

fn lacks(item: &str) -> Error {
    Error::new(format!("the frame has no ITEM: {item} before its atoms"), WRITE_AGAIN)
}

/// From the bounds of the rectangle around a tilted box, each with one of the tilts.
fn bounded([[x0, x1, xy], [y0, y1, xz], [z0, z1, yz]]: [[f64; 3]; 3], periodic: [bool; 3]) -> Region {
    let origin = [x0 - xy.min(0.0) - xz.min(0.0), y0 - yz.min(0.0), z0];
    let sides = [x1 - x0 - xy.abs() - xz.abs(), y1 - y0 - yz.abs(), z1 - z0];
    Region::upright(origin, sides, [xy, xz, yz], periodic)
}

impl Dumped {
    fn new(options: &ReadOptions) -> Self {
        Self { options: options.clone(), first: None, system: None }
    }

    /// A frame for these atoms, and what its stamp is.
    fn start(&self, atoms: &Atoms, time: Option<f64>, step: Option<f64>) -> Result<(RawFrame, Stamp)> {
        let own_kind = if time.is_some() && !self.options.prefers_steps() { Stamp::Time } else { Stamp::Step };
        let kind = self.first.as_ref().map_or(own_kind, |(_, kind)| *kind);
        let stamp = if kind == Stamp::Time {
            time.ok_or_else(|| lacks("TIME"))
        } else {
            step.ok_or_else(|| lacks("TIMESTEP"))
        }?;
        if let Some((first, _)) = self.first.as_ref().filter(|(first, _)| !first.agrees_with(atoms)) {
            return Err(Error::new(
                format!("the columns change from '{}' to '{}'", first.summary(), atoms.summary()),
                "Split the file here, and give the parts as separate inputs",
            ));
        }
        Ok((RawFrame { stamp, ..atoms.empty_frame() }, kind))
    }

    fn layout(&self, format: &'static str) -> Layout {
        let Some((atoms, stamp)) = &self.first else { return Layout::default() };
        let (summary, axes) = (atoms.summary(), xyz(atoms.dimension()));
        Layout {
            format,
            summary,
            axes,
            species: atoms.species_name(),
            counts_from_one: true,
            stamp: *stamp,
            system: self.system,
            is_stepped: Some(false),
            ..Layout::default()
        }
    }
}

impl Dump {
    /// Reads the frame whose first line is the current one.
    fn frame(&mut self, warnings: &mut Warnings) -> Result<RawFrame> {
        let (mut time, mut step, mut count, mut region) = (None, None, None, None);
        let atoms = loop {
            let item = printable(&self.words.line.text);
            match item.split_whitespace().collect::<Vec<_>>()[..] {
                ["ITEM:", "UNITS"] if step.is_none() => {
                    self.words.expect_line()?;
                    self.dumped.system = self.dumped.system.or(system(self.words.word(0)));
                }
                ["ITEM:", "TIME"] if time.is_none() && count.is_none() => time = Some(self.numbers::<1>()?[0]),
                ["ITEM:", "TIMESTEP"] if step.is_none() => step = Some(self.numbers::<1>()?[0]),
                ["ITEM:", "NUMBER", "OF", "ATOMS"] => {
                    self.words.expect_line()?;
                    count = Some(self.words.count(WRITE_AGAIN)?);
                }
                ["ITEM:", "BOX", "BOUNDS", ref flags @ ..] => region = Some(self.region(flags)?),
                ["ITEM:", "ATOMS", ref names @ ..] => break Atoms::new(names, &self.dumped.options)?,
                _ => {
                    let found = quote(&self.words.line.text);
                    return Err(Error::new(format!("{found} is not the next item of a dump of atoms"), WRITE_AGAIN));
                }
            }
            self.words.expect_line()?;
        };
        if self.words.line.unfinished && count != Some(0) {
            return Err(cut_short());
        }

        let (mut raw, kind) = self.dumped.start(&atoms, time, step)?;
        let count = count.ok_or_else(|| lacks("NUMBER OF ATOMS"))?;
        let region = region.ok_or_else(|| lacks("BOX BOUNDS"))?;
        let ends_in_position = atoms.ends_in_position();
        raw.positions.reserve(3 * count.min(1 << 16) as usize);
        atoms.announce(&mut self.words);
        let mut left = count;
        while left > 0 {
            self.words.expect_row()?;
            atoms.read(&self.words, &region, &mut raw)?;
            if ends_in_position {
                self.words.check_ending(warnings)?;
            }
            let (alike, fields) =
                self.words.skip_alike(atoms.species.zip(raw.types.as_mut()), left - 1, ends_in_position);
            atoms.read_alike(fields, alike, &region, &mut raw);
            left -= 1 + alike as u64;
        }
        self.dumped.first.get_or_insert((atoms, kind));
        Ok(RawFrame { region: Some(Box::new(region)), ..raw })
    }

    fn region(&mut self, flags: &[&str]) -> Result<Region> {
        // Old dumps have no boundary letters; LAMMPS's default is periodic.
        let periodic = |flags: &[&str]| from_fn(|axis| flags.get(axis).is_none_or(|&flag| flag == "pp"));
        let (rows, flags) = match flags {
            // Each row is an edge and one coordinate of the origin.
            ["abc", "origin", flags @ ..] => {
                let rows = self.three_rows::<4>()?;
                return Ok(Region::general(
                    rows.map(|row| row[3]),
                    rows.map(|[x, y, z, _]| [x, y, z]),
                    periodic(flags),
                ));
            }
            ["xy", "xz", "yz", flags @ ..] => (self.three_rows()?, flags),
            flags => (self.three_rows()?.map(|[low, high]| [low, high, 0.0]), flags),
        };
        Ok(bounded(rows, periodic(flags)))
    }

    fn three_rows<const N: usize>(&mut self) -> Result<[[f64; N]; 3]> {
        Ok([self.numbers()?, self.numbers()?, self.numbers()?])
    }

    /// The next line, which must hold just so many finite numbers.
    fn numbers<const N: usize>(&mut self) -> Result<[f64; N]> {
        self.words.expect_line()?;
        let numbers: Option<Vec<f64>> =
            (0..self.words.len()).map(|at| self.words.number(at).filter(|x| x.is_finite())).collect();
        numbers.and_then(|numbers| numbers.try_into().ok()).ok_or_else(|| {
            let wanted = if N == 1 { "one number".to_owned() } else { format!("{N} numbers") };
            Error::new(format!("{} should be {wanted}", quote(&self.words.line.text)), WRITE_AGAIN)
        })
    }
}
