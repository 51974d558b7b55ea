//! XYZ and extended XYZ: each frame is a count, a line of comment, and a row for each atom.

mod comment;

use std::ops::Range;

use super::ReadOptions;
use super::formats::{Format, Head};
use super::input::Input;
use super::limits::MAX_COLUMNS;
use super::names::{self, among};
use super::options::find_column;
use super::source::{Layout, RawFrame, Source, Stamp, xyz};
use super::text::{not_used, quote};
use super::warnings::Warnings;
use super::words::{Words, warn_of_cut};
use crate::{Attribute, Error, Result};
use comment::Comment;

pub(super) const FORMAT: Format = Format { recognises, open };

const WRITE_AGAIN: &str =
    "Mend or remove this frame, which should be a count, a line of comment and a row for each atom";

fn recognises(head: &Head) -> bool {
    let mut lines = head.text.lines().map(str::trim).skip_while(|line| line.is_empty() || line.starts_with('#'));
    // The comment may run past the head, and a number can also be the title of a table.
    lines.next().is_some_and(|count| count.parse::<u64>().is_ok())
        && lines.nth(1).is_none_or(|row| !row.contains([',', ';']))
}

struct Xyz {
    words: Words,
    options: ReadOptions,
    /// Of the first frame, which the others must agree with.
    first: Option<(Columns, Stamp)>,
    frames: u64,
}

#[derive(Clone)]
struct Columns {
    pos: Range<usize>,
    id: Option<usize>,
    /// The place and the name.
    species: Option<(usize, String)>,
    attributes: Vec<(Attribute, Range<usize>)>,
    /// The names of those that are single numbers.
    names: Vec<(Attribute, String)>,
    /// Of extended XYZ.
    width: Option<usize>,
    /// The end of the description, with the properties that have no role.
    unused: String,
}

fn open(input: Input, options: &ReadOptions, _: &mut Warnings) -> Result<Box<dyn Source>> {
    let (words, options) = (Words::new(input), options.clone());
    Ok(Box::new(Xyz { words, options, first: None, frames: 0 }))
}

impl Source for Xyz {
    fn next(&mut self, warnings: &mut Warnings) -> Result<Option<RawFrame>> {
        while self.words.advance()? {
            let start = self.words.line.number;
            let outcome = self.frame(warnings);
            self.frames += 1;
            match outcome {
                Ok(None) => {}
                Ok(Some(raw)) => return Ok(Some(RawFrame { origin: Some(format!("line {start}")), ..raw })),
                Err(_) if self.first.is_some() && self.words.line.unfinished => warn_of_cut(start, warnings),
                Err(error) => return Err(self.words.line.blame_end(error)),
            }
        }
        self.words.finish(warnings);
        Ok(None)
    }

    fn layout(&self) -> Layout {
        let Some((columns, stamp)) = &self.first else { return Layout::default() };
        let id = columns.id.map_or(String::new(), |id| format!(", id in column {}", id + 1));
        Layout {
            format: if columns.width.is_some() { "extended XYZ" } else { "XYZ" },
            summary: format!(
                "positions in columns {} to {}{id}{}",
                columns.pos.start + 1,
                columns.pos.end,
                columns.unused
            ),
            axes: xyz(columns.pos.len()),
            species: columns.species.clone().map(|(_, name)| name),
            columns: columns.names.clone(),
            stamp: *stamp,
            rows_are_ids: columns.id.is_none(),
            world: Some(Vec::new()),
            ..Layout::default()
        }
    }
}

impl Xyz {
    /// Reads the frame whose count is the current line, unless it has no atoms.
    fn frame(&mut self, warnings: &mut Warnings) -> Result<Option<RawFrame>> {
        let count = self.words.count(WRITE_AGAIN)?;
        let comment = Comment::new(self.words.free_text()?);
        if count == 0 {
            return Ok(None);
        }
        let (kind, stamp) = self.stamp(&comment)?;
        let region = comment.region()?;
        let declared = comment.properties().map(|text| Columns::declared(text, &self.options, warnings)).transpose()?;
        self.words.expect_line()?;
        let columns = declared.map_or_else(|| Columns::plain(&self.words, &self.options), Ok)?;
        let kept = |columns: &Columns| (columns.pos.len(), columns.id.is_some());
        if self.first.as_ref().is_some_and(|(first, _)| kept(first) != kept(&columns)) {
            return Err(Error::new("this frame has other coordinates or ids than the first", WRITE_AGAIN));
        }

        let (width, mut raw) = (columns.width.unwrap_or(self.words.len()), RawFrame { stamp, ..RawFrame::default() });
        let numbers = || columns.attributes.iter().flat_map(|(_, places)| places.clone()).chain(columns.pos.clone());
        let last_number = numbers().max();
        self.words.expect(self.words.len(), numbers(), columns.id);
        for atom in 0..count {
            if atom > 0 {
                self.words.expect_row()?;
            }
            let words = &mut self.words;
            if words.len() < columns.pos.end || columns.width.is_some_and(|width| words.len() != width) {
                let cause = format!("{} is not a row of {width} values", quote(&words.line.text));
                return Err(Error::new(cause, WRITE_AGAIN));
            }
            let unusable = |at, wanted| Error::new(format!("{} is not {wanted}", quote(words.word(at))), WRITE_AGAIN);
            let mut x = [0.0; 3];
            for (x, at) in x.iter_mut().zip(columns.pos.clone()) {
                *x = words.number(at).ok_or_else(|| unusable(at, "a number"))?;
            }
            let x = region.as_ref().map_or(x, |region| region.position(x, false, [0.0; 3]));
            raw.positions.extend_from_slice(&x[..columns.pos.len()]);
            if let Some(at) = columns.id {
                raw.ids.get_or_insert_default().push(words.whole(at).ok_or_else(|| unusable(at, "an id"))?);
            }
            if let Some((at, _)) = columns.species {
                raw.types.get_or_insert_default().push(if at < words.len() { words.word(at) } else { b"" });
            }
            for (attribute, places) in &columns.attributes {
                let values = raw.attributes.entry(*attribute);
                for at in places.clone() {
                    values.push(words.value(at, *attribute).ok_or_else(|| unusable(at, "a number"))?);
                }
            }
            if last_number == Some(words.len() - 1) {
                words.check_ending(warnings)?;
            }
        }
        self.first.get_or_insert((columns, kind));
        Ok(Some(RawFrame { region: region.map(Box::new), ..raw }))
    }

    fn stamp(&self, comment: &Comment) -> Result<(Stamp, f64)> {
        let (time, step) = (comment.time(), comment.step());
        let kind = match (&self.first, time, step) {
            (Some((_, kind)), ..) => *kind,
            (None, Some(_), Some(_)) if self.options.prefers_steps() => Stamp::Step,
            (None, Some(_), _) => Stamp::NamedTime,
            (None, None, Some(_)) => Stamp::Step,
            (None, None, None) => Stamp::Order,
        };
        let stamp = match kind {
            Stamp::Order => Some(self.frames as f64),
            Stamp::Step => step,
            Stamp::Time | Stamp::NamedTime => time,
        };
        let lacking = || Error::new("the comment lacks the time or step that the first frame has", WRITE_AGAIN);
        Ok((kind, stamp.ok_or_else(lacking)?))
    }
}

impl Columns {
    /// From the first row: the species, then x, y and perhaps z.
    fn plain(row: &Words, options: &ReadOptions) -> Result<Self> {
        if row.len() < 3 || row.len() == 3 && row.number(0).is_some() {
            let cause = format!("{} is not a species followed by x, y and z", quote(&row.line.text));
            return Err(Error::new(
                cause,
                "Write all four, or name the columns in the comment, as in Properties=pos:R:3",
            ));
        }
        let name = |at: usize| if at == 0 { "species".to_owned() } else { (at + 1).to_string() };
        let names: Vec<String> = options.species.name().iter().flat_map(|_| 0..row.len()).map(name).collect();
        let species = options.species.find_or(&names, || Some(0))?;
        let species = species.map(|at| (at, name(at)));
        Ok(Self {
            pos: 1..row.len().min(4),
            id: None,
            species,
            attributes: Vec::new(),
            names: Vec::new(),
            width: None,
            unused: String::new(),
        })
    }

    /// From `name:type:width:name:type:width…`.
    fn declared(properties: &str, options: &ReadOptions, warnings: &mut Warnings) -> Result<Self> {
        let unusable = || {
            let cause = format!("Properties is {}, which does not lay out positions", quote(properties.as_bytes()));
            Error::new(cause, "Write it like species:S:1:pos:R:3")
        };
        let parts: Vec<&str> = properties.split(':').collect();
        let (mut pos, mut id, mut species, mut start) = (None, None, None, 0);
        let (mut others, mut columns) = (Vec::new(), Vec::new());
        for part in parts.chunks(3) {
            let width = usize::from(part.get(2).and_then(|width| width.parse::<u16>().ok()).ok_or_else(unusable)?);
            match (names::key(part[0]).as_str(), width) {
                ("pos" | "position" | "positions", 1..=3) => pos = Some(start..start + width),
                (key, 1) if among("id ids particleid atomid particleidentifier", key) && !options.no_ids => {
                    id = Some(start)
                }
                (key, 1) if names::is_among(names::SPECIES, key) => species = species.or(Some(start)),
                (key, _) => others.push((key.to_owned(), start..start + width)),
            }
            let name = |axis| if width == 1 { part[0].to_owned() } else { format!("{}[{axis}]", part[0]) };
            columns.extend((1..=width).map(name).take(MAX_COLUMNS - columns.len()));
            start += width;
        }
        let pos = pos.ok_or_else(unusable)?;
        let species =
            options.species.find_or(&columns, || species)?.and_then(|at| Some((at, columns.get(at)?.clone())));
        let mut find = |attribute: Attribute| {
            let (_, places) = others
                .iter()
                .filter(|(key, _)| names::is_attribute(attribute, key))
                .min_by_key(|(key, _)| names::rank(attribute, key))?;
            let name = attribute.name();
            if places.len() != attribute.width(pos.len()) {
                warnings.once(name, format_args!("the {name} are not laid out like the positions, and are not used"));
                return None;
            }
            Some((attribute, places.clone()))
        };
        // A vector is named as a whole, and its first component leads to the others.
        let given = |own: Attribute, name: &String| {
            let at = find_column(&columns, &format!("{name}[1]")).or_else(|_| find_column(&columns, name))?;
            Ok((own, at..at + own.width(pos.len())))
        };
        let mut of =
            |own| options.columns.of(own).map_or_else(|| Ok(find(own)), |names| given(own, &names[0]).map(Some));
        let attributes: Vec<_> = options.wanted().filter_map(|own| of(own).transpose()).collect::<Result<_>>()?;
        if attributes.iter().any(|(_, places)| places.end > columns.len()) {
            return Err(unusable());
        }
        let single = attributes.iter().filter(|(own, _)| !own.is_vector());
        let names = single.map(|(own, places)| (*own, columns[places.start].clone())).collect();
        let is_used = |at: usize| {
            let mut ranges = attributes.iter().map(|(_, places)| places).chain([&pos]);
            [id, species.as_ref().map(|own| own.0)].contains(&Some(at)) || ranges.any(|places| places.contains(&at))
        };
        let unused = not_used((0..columns.len()).filter(|&at| !is_used(at)).map(|at| &columns[at]));
        Ok(Self { pos, id, species, attributes, names, width: Some(start), unused })
    }
}
