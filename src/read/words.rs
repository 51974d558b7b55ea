//! The text files of simulators: frames of lines, each of words between blanks.

use super::input::{Input, cut_short};
use super::limits::{MAX_COLUMNS, check_frame};
use super::plain::{BLANKS, Fields, Typed};
use super::text::{Ending, Line, Lines, exact, molecule, number, quote, whole};
use super::warnings::Warnings;
use crate::{Attribute, Error, Result};

pub(super) struct Words {
    pub line: Line,
    lines: Lines,
    words: Fields,
    ending: Ending,
}

impl Words {
    pub fn new(input: Input) -> Self {
        Self { line: Line::default(), lines: Lines::new(input), words: Fields::default(), ending: Ending::default() }
    }

    /// Moves to the next line that is neither blank nor a comment; false at the end.
    pub fn advance(&mut self) -> Result<bool> {
        while self.lines.next(&mut self.line)? {
            if !self.line.text.starts_with(b"#") {
                self.split();
                return Ok(true);
            }
        }
        Ok(false)
    }

    pub fn expect_line(&mut self) -> Result<()> {
        if self.advance()? { Ok(()) } else { Err(cut_short()) }
    }

    /// Says what the rows of the next frame hold, which makes reading them quicker.
    pub fn expect(&mut self, width: usize, numbers: impl IntoIterator<Item = usize>, id: Option<usize>) {
        self.words.expect(width, numbers, id);
    }

    #[inline(always)]
    pub fn expect_row(&mut self) -> Result<()> {
        if self.lines.next_plain(&mut self.line, BLANKS, &mut self.words) { Ok(()) } else { self.expect_line() }
    }

    /// Moves past up to `most` rows that have their numbers at hand, and adds their `types`.
    /// Gives how many there were, and the fields that hold them.
    #[inline(always)]
    pub fn skip_alike(&mut self, types: Typed, most: u64, ends_in_position: bool) -> (usize, &Fields) {
        let most = if ends_in_position && self.ending.wants(&self.line) { 0 } else { most as usize };
        (self.lines.skip_alike(&mut self.line, &mut self.words, &[], types, most), &self.words)
    }

    /// Moves to the very next line, which may be blank.
    pub fn free_text(&mut self) -> Result<&[u8]> {
        self.line.text.clear();
        self.line.number += 1;
        self.lines.append(&mut self.line)?;
        if self.line.unfinished { Err(cut_short()) } else { Ok(&self.line.text) }
    }

    fn split(&mut self) {
        let (words, mut start) = (self.words.reset(), 0);
        for word in self.line.text.split(u8::is_ascii_whitespace) {
            if !word.is_empty() && words.len() < MAX_COLUMNS {
                words.push(start..start + word.len());
            }
            start += word.len() + 1;
        }
    }

    pub fn len(&self) -> usize {
        self.words.len()
    }

    #[inline(always)]
    pub fn word(&self, at: usize) -> &[u8] {
        &self.line.text[self.words.range(at)]
    }

    /// A comma could be a decimal mark or a separator, so it is refused.
    #[inline(always)]
    pub fn number(&self, at: usize) -> Option<f64> {
        self.words.number(at).or_else(|| self.any_number(at))
    }

    #[inline(always)]
    pub fn whole(&self, at: usize) -> Option<u64> {
        if let Some(x) = self.words.number(at) { exact(x) } else { whole(self.word(at)) }
    }

    /// A number, or for a molecule any label.
    #[inline(always)]
    pub fn value(&self, at: usize, attribute: Attribute) -> Option<f64> {
        self.number(at).or_else(|| (attribute == Attribute::Molecule).then(|| molecule(self.word(at))))
    }

    fn any_number(&self, at: usize) -> Option<f64> {
        let word = self.word(at);
        fast_float2::parse(word).ok().or_else(|| number(word).filter(|x| !x.is_nan() && !word.contains(&b',')))
    }

    /// The current line as the number of particles in a frame.
    pub fn count(&self, remedy: &str) -> Result<u64> {
        let count = whole(self.line.text.trim_ascii());
        let count =
            count.ok_or_else(|| Error::new(format!("{} is not a number of atoms", quote(&self.line.text)), remedy))?;
        check_frame(count, 3).map(|()| count)
    }

    /// Call it for every row that ends in a coordinate.
    #[inline(always)]
    pub fn check_ending(&mut self, warnings: &mut Warnings) -> Result<()> {
        if !self.ending.wants(&self.line) {
            return Ok(());
        }
        let last = &self.line.text[self.words.range(self.words.len() - 1)];
        if self.ending.is_cut(&self.line, last, warnings) { Err(cut_short()) } else { Ok(()) }
    }

    /// Call it at the end of the input.
    pub fn finish(&self, warnings: &mut Warnings) {
        if let Some(line) = self.lines.broken_at() {
            warnings.once("cut", format_args!("the file is cut short in line {line}; the frames before are used"));
        }
    }
}

pub(super) fn warn_of_cut(start: u64, warnings: &mut Warnings) {
    warnings.once("cut", format_args!("the frame that starts on line {start} is cut short, and is left out"));
}
