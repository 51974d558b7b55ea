//! NumPy's .npy: a header and the elements of one array.

use std::io::{BufReader, Read};

use super::member::{BATCH, seconds};
use super::{Array, Elements, unwritten};
use crate::read::ReadOptions;
use crate::read::formats::{EXPORT, Format};
use crate::read::input::{Input, cut_short, little_endian, read_exactly, read_into, unreadable};
use crate::read::limits::MAX_HELD_BYTES;
use crate::read::source::Source;
use crate::read::table::{Batches, Value};
use crate::read::text::quote;
use crate::read::warnings::Warnings;
use crate::{Error, Result};

pub(in crate::read) const FORMAT: Format = Format { recognises: |head| head.bytes.starts_with(MARK), open };

const MARK: &[u8] = b"\x93NUMPY";
const MAX_HEADER_BYTES: u64 = 1 << 16;

fn open(input: Input, options: &ReadOptions, warnings: &mut Warnings) -> Result<Box<dyn Source>> {
    let (size, in_folder) = (input.size(), input.in_folder);
    let mut input = BufReader::with_capacity(1 << 16, input);
    let in_header = |error: Error| error.at("header");
    let header = Header::read(&mut input).map_err(in_header)?;
    header.element().map_err(in_header)?;
    let lengths = header.lengths.clone();
    super::shape(&lengths, in_folder, options).map_err(in_header)?;
    let array = Array::new("NumPy array", (&lengths, in_folder), || header.elements(input, size), options, warnings)?;
    Ok(unwritten::without(Box::new(array)))
}

pub(super) struct Header {
    pub lengths: Vec<u64>,
    /// The type of the elements, such as `<f8`.
    pub descr: String,
    fortran: bool,
    /// The bytes before the first element.
    start: u64,
}

impl Header {
    pub fn read(input: &mut impl Read) -> Result<Self> {
        let damaged = || Error::new("this is not the header of an array", "Save it again with numpy.save");
        let length_bytes = match read_exactly(input, 8)?.strip_prefix(MARK).ok_or_else(damaged)? {
            [1, _] => 2,
            _ => 4,
        };
        let length = little_endian(&read_exactly(input, length_bytes)?);
        if length > MAX_HEADER_BYTES {
            return Err(damaged());
        }

        // A Python dict with three known keys: {'descr': '<f8', 'fortran_order': False, 'shape': (30, 40, 2), }
        let text =
            String::from_utf8_lossy(&read_exactly(input, length)?).replace(char::is_whitespace, "").replace('"', "'");
        let value = |key: &str| text.split_once(&format!("'{key}':")).map(|(_, rest)| rest).ok_or_else(damaged);
        let descr = value("descr")?.split([',', '}']).next().unwrap_or_default().trim_matches('\'').to_owned();
        let order = value("fortran_order")?;
        let fortran = order.starts_with("True");
        if !fortran && !order.starts_with("False") {
            return Err(damaged());
        }
        let (lengths, _) = value("shape")?.trim_start_matches('(').split_once(')').ok_or_else(damaged)?;
        let lengths = lengths.split_terminator(',').map(|length| length.trim_end_matches('L').parse().ok());
        let lengths = lengths.collect::<Option<_>>().ok_or_else(damaged)?;
        Ok(Self { lengths, descr, fortran, start: 8 + length_bytes + length })
    }

    pub fn element(&self) -> Result<Element> {
        // Dates are stored as integers.
        let ticks = || seconds(&self.descr).and_then(|_| element(&format!("{}i8", self.descr.get(..1)?)));
        element(&self.descr).or_else(ticks).ok_or_else(|| match self.descr.as_str() {
            "|O" => Error::new(
                "this is a pickle of Python objects, and loading one can run any code",
                format!(
                    "If you trust it, open it with numpy.load(FILE, allow_pickle=True); idtracker.ai has the positions in \
                     .item()['trajectories']. {EXPORT}"
                ),
            ),
            descr if descr.starts_with('[') => Error::new(
                "this is an array of records",
                "Save it as a table, with pandas.DataFrame(x).to_csv(FILE)",
            ),
            descr => Error::new(
                format!("elements of the type {} are not read", quote(descr.as_bytes())),
                "Save it as numbers, with x.astype(float), or as text in C order",
            ),
        })
    }

    /// The bytes of a character and of an element, for an array of texts or truth values in C order.
    fn text_widths(&self) -> Option<(usize, usize)> {
        let (kind, length) = self.descr.split_at_checked(2).filter(|_| !self.fortran)?;
        let character = match kind {
            "<U" => 4,
            "|S" | "|b" => 1,
            _ => return None,
        };
        Some((character, character * usize::from(length.parse::<u16>().ok().filter(|&length| length > 0)?)))
    }

    pub fn holds_texts(&self) -> bool {
        self.text_widths().is_some()
    }

    /// The texts that follow the header in `input`.
    pub fn texts(self, mut input: impl Read + Send + 'static) -> Result<Batches> {
        let (character, width) = self.text_widths().ok_or_else(cut_short)?;
        let text = move |bytes: &[u8]| match bytes {
            [truth] if self.descr == "|b1" => (*truth != 0).to_string().into_bytes(),
            _ if character == 1 => bytes.iter().copied().take_while(|&byte| byte != 0).collect(),
            _ => {
                let codes = bytes.as_chunks().0.iter().map(|&code| u32::from_le_bytes(code));
                codes.take_while(|&code| code != 0).filter_map(char::from_u32).collect::<String>().into_bytes()
            }
        };
        let (count, step) = (self.lengths.into_iter().fold(1, u64::saturating_mul), BATCH.div_ceil(width as u64));
        Ok(Box::new((0..count).step_by(step as usize).map(move |start| {
            let bytes = read_exactly(&mut input, step.min(count - start) * width as u64)?;
            Ok(bytes.chunks_exact(width).map(&text).map(Value::Text).collect())
        })))
    }

    /// The elements that follow the header in `input`, which has `size` bytes in all.
    pub fn elements(self, mut input: impl Read + Send + 'static, size: Option<u64>) -> Result<Box<dyn Elements>> {
        let element = self.element()?;
        let bytes = self.lengths.iter().try_fold(element.width, |bytes, &length| bytes.checked_mul(length));
        let bytes = bytes
            .filter(|&bytes| size.is_none_or(|size| size >= self.start.saturating_add(bytes)))
            .ok_or_else(cut_short)?;
        if !self.fortran {
            return Ok(Box::new(InOrder { input, element, bytes: Vec::new() }));
        }
        if bytes > MAX_HELD_BYTES {
            return Err(Error::new(
                format!(
                    "an array in Fortran order must be loaded whole, and the limit is {} GiB",
                    MAX_HELD_BYTES >> 30
                ),
                "Save numpy.ascontiguousarray(x) instead",
            ));
        }
        let bytes = read_exactly(&mut input, bytes)?;
        Ok(Box::new(Transposed {
            rest: InOrder { input, element, bytes: Vec::new() },
            bytes,
            lengths: self.lengths,
            taken: 0,
        }))
    }
}

struct InOrder<R> {
    input: R,
    element: Element,
    bytes: Vec<u8>,
}

impl<R: Read + Send> Elements for InOrder<R> {
    fn take(&mut self, count: u64) -> Result<Vec<f64>> {
        read_into(&mut self.input, count * self.element.width, &mut self.bytes)?;
        Ok((self.element.convert)(&self.bytes))
    }

    fn finish(&mut self, warnings: &mut Warnings) -> Result<()> {
        if self.input.read(&mut [0]).map_err(unreadable)? > 0 {
            warnings.once("rest", format_args!("more data follows the array, and is not read"));
        }
        Ok(())
    }
}

/// Fortran order scatters every frame, so the array is held whole.
struct Transposed<R> {
    rest: InOrder<R>,
    bytes: Vec<u8>,
    lengths: Vec<u64>,
    taken: u64,
}

impl<R: Read + Send> Elements for Transposed<R> {
    fn take(&mut self, count: u64) -> Result<Vec<f64>> {
        let Element { width, convert } = self.rest.element;
        let mut gathered = Vec::with_capacity((count * width) as usize);
        for element in self.taken..self.taken + count {
            let next_index = |(rest, stored): (u64, u64), &length| (rest / length, stored * length + rest % length);
            let (_, stored) = self.lengths.iter().rev().fold((element, 0), next_index);
            gathered.extend_from_slice(&self.bytes[(stored * width) as usize..][..width as usize]);
        }
        self.taken += count;
        Ok(convert(&gathered))
    }

    fn finish(&mut self, warnings: &mut Warnings) -> Result<()> {
        self.rest.finish(warnings)
    }
}

/// A type of number.
#[derive(Clone, Copy)]
pub(in crate::read) struct Element {
    pub width: u64,
    pub convert: fn(&[u8]) -> Vec<f64>,
}

/// The type that NumPy writes as, for example, `<f8`.
pub(in crate::read) fn element(descr: &str) -> Option<Element> {
    macro_rules! numbers {
        ($($code:literal: $number:ty $([$widen:ident])?),*) => {
            match descr.split_at_checked(1)? {
                $(("<" | "|" | "=", $code) => numbers!(@ $number, from_le_bytes $(, $widen)?),
                (">", $code) => numbers!(@ $number, from_be_bytes $(, $widen)?),)*
                _ => None,
            }
        };
        (@ $number:ty, $from:ident $(, $widen:ident)?) => {
            Some(Element {
                width: size_of::<$number>() as u64,
                convert: |bytes| bytes.as_chunks().0.iter().map(|&chunk| <$number>::$from(chunk)$(.$widen())? as f64).collect(),
            })
        };
    }
    numbers!(
        "f8": f64, "f4": f32, "f2": half::f16 [to_f32], "i8": i64, "i4": i32, "i2": i16, "i1": i8, "u8": u64, "u4": u32,
        "u2": u16, "u1": u8
    )
}
