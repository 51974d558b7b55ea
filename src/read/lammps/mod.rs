//! LAMMPS text dumps, of the styles `atom` and `custom`: each frame is a series of `ITEM:` blocks.

mod atoms;
mod region;

use std::ops::Range;

use super::ReadOptions;
use super::formats::Format;
use super::input::Input;
use super::source::{Layout, RawFrame, Source, Stamp};
use super::text::{Ending, Line, Lines, printable, quote};
use super::warnings::{Species, Warnings};
use crate::{Error, MAX_PARTICLES, Result};
use atoms::Atoms;
use region::Region;

pub(super) const FORMAT: Format =
    Format { name: "LAMMPS dump", recognises: |head| head.text.lines().any(is_item), open };

const WRITE_AGAIN: &str = "Mend or remove this frame, or dump again in the style 'custom' with id type xu yu zu";

struct Dump {
    lines: Lines,
    line: Line,
    /// Whether `line` is the first of the next frame.
    pending: bool,
    /// Where the words of `line` are.
    words: Vec<Range<usize>>,
    options: ReadOptions,
    /// Of the first frame, which the others must agree with.
    first: Option<(Atoms, Stamp)>,
    species: Species,
    ending: Ending,
}

fn is_item(line: &str) -> bool {
    line.trim_start().starts_with("ITEM:")
}

fn open(input: Input, options: &ReadOptions, _: &mut Warnings) -> Result<Box<dyn Source>> {
    let (mut lines, mut line) = (Lines::new(input), Line::default());
    // On standard output, LAMMPS's greeting comes first.
    while lines.next(&mut line)? && !is_item(&printable(&line.text)) {}
    Ok(Box::new(Dump {
        lines,
        line,
        pending: true,
        words: Vec::new(),
        options: options.clone(),
        first: None,
        species: Species::default(),
        ending: Ending::default(),
    }))
}

impl Source for Dump {
    fn next(&mut self, warnings: &mut Warnings) -> Result<Option<RawFrame>> {
        while std::mem::take(&mut self.pending) || self.advance()? {
            let start = self.line.number;
            let error = match self.frame(warnings) {
                Ok(raw) => return Ok(Some(RawFrame { line: Some(start), ..raw })),
                Err(error) => error,
            };
            // A job that was killed leaves part of a frame, and its restart may append to it in mid-line.
            let restart = memchr::memmem::find(&self.line.text, b"ITEM: TIME")
                .or_else(|| memchr::memmem::find(&self.line.text, b"ITEM: UNITS"))
                .filter(|&at| at > 0 || self.line.number > start);
            if self.first.is_none() || (restart.is_none() && !self.line.unfinished) {
                return Err(if error.place.is_some() { error } else { self.line.blame(error) });
            }
            warnings.once("cut", format_args!("the frame that starts on line {start} is cut short, and is left out"));
            if let Some(at) = restart {
                self.line.text.drain(..at);
                self.pending = true;
            }
        }
        Ok(None)
    }

    fn layout(&self) -> Layout {
        let (summary, axes, stamp) = match &self.first {
            Some((atoms, stamp)) => (atoms.summary(), atoms.dimension(), *stamp),
            None => (String::new(), 0, Stamp::Step),
        };
        let axes = ["x", "y", "z"][..axes].iter().map(|&axis| axis.to_owned()).collect();
        Layout { summary, axes, stamp, has_roles: false, has_gaps: false }
    }
}

impl Dump {
    /// Reads the frame whose first line is the current one.
    fn frame(&mut self, warnings: &mut Warnings) -> Result<RawFrame> {
        let (mut time, mut step, mut count, mut region) = (None, None, None, None);
        let atoms = loop {
            let item = printable(&self.line.text);
            match item.split_whitespace().collect::<Vec<_>>()[..] {
                ["ITEM:", "UNITS"] if step.is_none() => self.expect_line()?,
                ["ITEM:", "TIME"] if time.is_none() && count.is_none() => time = Some(self.numbers::<1>()?[0]),
                ["ITEM:", "TIMESTEP"] if step.is_none() => step = Some(self.numbers::<1>()?[0]),
                ["ITEM:", "NUMBER", "OF", "ATOMS"] => count = Some(self.count()?),
                ["ITEM:", "BOX", "BOUNDS", ref flags @ ..] => region = Some(self.region(flags)?),
                ["ITEM:", "ATOMS", ref names @ ..] => break Atoms::new(names, self.options.no_ids)?,
                _ => {
                    let found = quote(&self.line.text);
                    return Err(Error::new(format!("{found} is not the next item of a dump of atoms"), WRITE_AGAIN));
                }
            }
            self.expect_line()?;
        };

        let lacks = |item| Error::new(format!("the frame has no ITEM: {item} before its atoms"), WRITE_AGAIN);
        let own_kind = if time.is_some() && !self.options.prefers_steps() { Stamp::Time } else { Stamp::Step };
        let kind = self.first.as_ref().map_or(own_kind, |(_, kind)| *kind);
        let stamp = if kind == Stamp::Time {
            time.ok_or_else(|| lacks("TIME"))
        } else {
            step.ok_or_else(|| lacks("TIMESTEP"))
        }?;
        let count = count.ok_or_else(|| lacks("NUMBER OF ATOMS"))?;
        let region = region.ok_or_else(|| lacks("BOX BOUNDS"))?;
        if let Some((first, _)) = self.first.as_ref().filter(|(first, _)| !first.agrees_with(&atoms)) {
            return Err(Error::new(
                format!("the columns change from '{}' to '{}'", first.summary(), atoms.summary()),
                "Split the file here, and give the parts as separate inputs",
            ));
        }

        let mut raw = RawFrame {
            stamp,
            bounds: Some(region.bounds()),
            ids: atoms.has_ids().then(Vec::new),
            ..RawFrame::default()
        };
        for _ in 0..count {
            self.expect_line()?;
            let word = |at: usize| &self.line.text[self.words[at].clone()];
            atoms.read(self.words.len(), word, &region, &mut raw)?;
            if let Some((column, name)) = atoms.species() {
                self.species.see(name, word(column), warnings);
            }
            if atoms.ends_in_position() && self.ending.is_cut(&self.line, word(self.words.len() - 1), warnings) {
                return Err(cut_short());
            }
        }
        self.first.get_or_insert((atoms, kind));
        Ok(raw)
    }

    fn count(&mut self) -> Result<usize> {
        let [count] = self.numbers()?;
        if count.fract() != 0.0 || !(0.0..=MAX_PARTICLES as f64).contains(&count) {
            let cause = format!("{} is not a number of atoms from 0 to {MAX_PARTICLES}", quote(&self.line.text));
            return Err(Error::new(cause, "Mend this frame, or dump a smaller group"));
        }
        Ok(count as usize)
    }

    fn region(&mut self, flags: &[&str]) -> Result<Region> {
        Ok(match flags {
            ["abc", "origin", sides @ ..] => {
                Region::general([self.numbers()?, self.numbers()?, self.numbers()?], sides)
            }
            ["xy", "xz", "yz", sides @ ..] => {
                Region::tilted([self.numbers()?, self.numbers()?, self.numbers()?], sides)
            }
            sides => {
                let rows = [self.numbers()?, self.numbers()?, self.numbers()?];
                Region::tilted(rows.map(|[low, high]| [low, high, 0.0]), sides)
            }
        })
    }

    /// The next line, which must hold just so many finite numbers.
    fn numbers<const N: usize>(&mut self) -> Result<[f64; N]> {
        self.expect_line()?;
        let finite = |word: &Range<usize>| {
            fast_float2::parse(&self.line.text[word.clone()]).ok().filter(|x: &f64| x.is_finite())
        };
        let numbers: Option<Vec<f64>> = self.words.iter().map(finite).collect();
        numbers.and_then(|numbers| numbers.try_into().ok()).ok_or_else(|| {
            let wanted = if N == 1 { "one number".to_owned() } else { format!("{N} numbers") };
            Error::new(format!("{} should be {wanted}", quote(&self.line.text)), WRITE_AGAIN)
        })
    }

    fn expect_line(&mut self) -> Result<()> {
        if self.advance()? { Ok(()) } else { Err(cut_short()) }
    }

    /// Moves to the next line that is not a comment, and finds its words.
    fn advance(&mut self) -> Result<bool> {
        while self.lines.next(&mut self.line)? {
            if !self.line.text.starts_with(b"#") {
                self.words.clear();
                let mut start = 0;
                for word in self.line.text.split(u8::is_ascii_whitespace) {
                    if !word.is_empty() {
                        self.words.push(start..start + word.len());
                    }
                    start += word.len() + 1;
                }
                return Ok(true);
            }
        }
        Ok(false)
    }
}

fn cut_short() -> Error {
    Error::new("the file ends inside its first frame", "Check that LAMMPS has finished writing it")
}
