//! NumPy's .npy: an array of the shape [frame, particle, axis] or [run, frame, particle, axis].

use std::io::{BufReader, Read};

use super::ReadOptions;
use super::formats::Format;
use super::input::{Input, unreadable};
use super::source::{Layout, RawFrame, Source, Stamp};
use super::text::quote;
use super::warnings::Warnings;
use crate::{Error, MAX_DIMENSION, MAX_PARTICLES, Result};

pub(super) const FORMAT: Format =
    Format { name: "NumPy array", recognises: |head| head.bytes.starts_with(b"\x93NUMPY"), open };

const MAX_HEADER_BYTES: u64 = 1 << 16;
const SAVE_AGAIN: &str = "Save it again with numpy.save";

struct Array {
    input: BufReader<Input>,
    header: Header,
    with_ids: bool,
    /// The bytes of the current frame; of the whole array if it is in Fortran order, which scatters every frame.
    bytes: Vec<u8>,
    /// Frames read, of all runs.
    count: u64,
}

fn open(input: Input, options: &ReadOptions, warnings: &mut Warnings) -> Result<Box<dyn Source>> {
    let size = input.meter().size();
    let mut input = BufReader::with_capacity(1 << 16, input);
    let header = Header::read(&mut input).map_err(|error| error.at("header"))?;
    let [.., particles, axes] = header.shape;
    if particles <= 3 && axes > 3 {
        warnings.once(
            "shape",
            format_args!(
                "the array is read as {particles} particles in {axes} dimensions; if it is the other way round, save \
                 numpy.swapaxes(x, -1, -2)"
            ),
        );
    }
    if size.is_some_and(|size| size < header.start.saturating_add(header.bytes)) {
        return Err(cut_short());
    }
    let mut bytes = Vec::new();
    if header.fortran {
        read_exactly(&mut input, header.bytes, &mut bytes)?;
    }
    Ok(Box::new(Array { input, header, with_ids: !options.no_ids, bytes, count: 0 }))
}

impl Source for Array {
    fn next(&mut self, warnings: &mut Warnings) -> Result<Option<RawFrame>> {
        let Header { shape: [runs, frames, particles, axes], width, convert, .. } = self.header;
        if self.count == runs * frames {
            if self.input.read(&mut [0]).map_err(unreadable)? > 0 {
                warnings.once("rest", format_args!("more data follows the array, and is not read"));
            }
            return Ok(None);
        }
        let (run, frame) = (self.count / frames, self.count % frames);
        self.count += 1;
        let positions = if self.header.fortran {
            let mut gathered = Vec::with_capacity((particles * axes * width) as usize);
            for (particle, axis) in (0..particles).flat_map(|particle| (0..axes).map(move |axis| (particle, axis))) {
                let element = run + runs * (frame + frames * (particle + particles * axis));
                gathered.extend_from_slice(&self.bytes[(element * width) as usize..][..width as usize]);
            }
            convert(&gathered)
        } else {
            read_exactly(&mut self.input, particles * axes * width, &mut self.bytes)
                .map_err(|error| error.at(format_args!("frame {}", self.count - 1)))?;
            convert(&self.bytes)
        };
        let ids = self.with_ids.then(|| (0..particles).collect());
        Ok(Some(RawFrame { run, stamp: frame as f64, positions, ids, ..RawFrame::default() }))
    }

    fn layout(&self) -> Layout {
        let [runs, frames, particles, axes] = self.header.shape;
        let runs = if runs > 1 { format!("{runs} runs × ") } else { String::new() };
        let identity = if self.with_ids { "; the row is the identity" } else { "" };
        Layout {
            summary: format!("{runs}{frames} frames × {particles} particles × {axes} axes{identity}"),
            axes: (1..=axes).map(|axis| axis.to_string()).collect(),
            stamp: Stamp::Step,
            has_roles: false,
            has_gaps: true,
        }
    }
}

/// The buffer grows only as bytes arrive, so a false promise costs no memory.
fn read_exactly(input: &mut impl Read, count: u64, bytes: &mut Vec<u8>) -> Result<()> {
    bytes.clear();
    let read = input.take(count).read_to_end(bytes).map_err(unreadable)?;
    if read as u64 == count { Ok(()) } else { Err(cut_short()) }
}

fn cut_short() -> Error {
    Error::new("the file ends before the array that its header promises", "Copy or save it again")
}

type Convert = fn(&[u8]) -> Vec<f64>;

#[derive(Clone, Copy)]
struct Header {
    /// Runs, frames, particles and axes.
    shape: [u64; 4],
    fortran: bool,
    /// The bytes of one element, of all elements, and before the first.
    width: u64,
    bytes: u64,
    start: u64,
    convert: Convert,
}

impl Header {
    fn read(input: &mut impl Read) -> Result<Self> {
        let damaged = || Error::new("this is not the header of an array", SAVE_AGAIN);
        let mut bytes = Vec::new();
        read_exactly(input, 8, &mut bytes)?;
        let length_bytes = if bytes[6] == 1 { 2 } else { 4 };
        read_exactly(input, length_bytes, &mut bytes)?;
        let length = bytes.iter().rev().fold(0, |length, &byte| length << 8 | u64::from(byte));
        if length > MAX_HEADER_BYTES {
            return Err(damaged());
        }
        read_exactly(input, length, &mut bytes)?;

        // A Python dict with three known keys: {'descr': '<f8', 'fortran_order': False, 'shape': (30, 40, 2), }
        let text = String::from_utf8_lossy(&bytes).replace(char::is_whitespace, "").replace('"', "'");
        let value = |key: &str| text.split_once(&format!("'{key}':")).map(|(_, rest)| rest).ok_or_else(damaged);
        let (width, convert) = element(value("descr")?.split([',', '}']).next().unwrap_or_default())?;
        let order = value("fortran_order")?;
        let fortran = order.starts_with("True");
        if !fortran && !order.starts_with("False") {
            return Err(damaged());
        }
        let (lengths, _) = value("shape")?.trim_start_matches('(').split_once(')').ok_or_else(damaged)?;
        let lengths = lengths.split_terminator(',').map(|length| length.trim_end_matches('L').parse().ok());
        let shape = shape(&lengths.collect::<Option<Vec<u64>>>().ok_or_else(damaged)?)?;
        let bytes = shape.iter().try_fold(width, |bytes, &length| bytes.checked_mul(length)).ok_or_else(cut_short)?;
        Ok(Self { shape, fortran, width, bytes, start: 8 + length_bytes + length, convert })
    }
}

fn shape(lengths: &[u64]) -> Result<[u64; 4]> {
    let refuse = |fault: &str, remedy: &str| Err(Error::new(format!("the shape {lengths:?} {fault}"), remedy));
    let order = "Save an array of the shape [frame, particle, axis] or [run, frame, particle, axis]";
    match *lengths {
        [_, _] => refuse(
            "could be frames of particles on a line, one frame, or frames with the axes laid side by side",
            "Reshape it to [frame, particle, axis]: x[:, :, None], x[None] or x.reshape(len(x), -1, dimension)",
        ),
        _ if lengths.contains(&0) => refuse("holds no positions", order),
        [_, .., axes] if axes > MAX_DIMENSION as u64 => refuse(&format!("has more than {MAX_DIMENSION} axes"), order),
        [.., particles, _] if particles > MAX_PARTICLES as u64 => {
            refuse(&format!("has more than {MAX_PARTICLES} particles"), "Fit a smaller system")
        }
        [frames, particles, axes] => Ok([1, frames, particles, axes]),
        [runs, frames, particles, axes] => Ok([runs, frames, particles, axes]),
        _ => refuse("does not have three or four indices", order),
    }
}

/// The width of an element type such as `'<f8'`, and how to convert a run of such elements.
fn element(descr: &str) -> Result<(u64, Convert)> {
    let name = descr.trim_matches('\'');
    macro_rules! numbers {
        ($($code:literal: $number:ty),*) => {
            match name.split_at_checked(1) {
                $(Some(("<" | "|" | "=", $code)) => Some((size_of::<$number>(), numbers!(@ $number, from_le_bytes))),
                Some((">", $code)) => Some((size_of::<$number>(), numbers!(@ $number, from_be_bytes))),)*
                _ => None,
            }
        };
        (@ $number:ty, $from:ident) => {
            (|bytes| bytes.as_chunks().0.iter().map(|&chunk| <$number>::$from(chunk) as f64).collect()) as Convert
        };
    }
    let found = numbers!(
        "f8": f64, "f4": f32, "i8": i64, "i4": i32, "i2": i16, "i1": i8, "u8": u64, "u4": u32, "u2": u16, "u1": u8
    );
    found.map(|(width, convert)| (width as u64, convert)).ok_or_else(|| match name {
        "|O" => Error::new(
            "the file holds a pickle of Python objects, and loading one can run any code",
            "If you trust it, open it with numpy.load(FILE, allow_pickle=True) and save only the positions, as floats \
             of the shape [frame, particle, axis], with NaN for missing particles",
        ),
        _ => Error::new(
            format!("elements of the type {} are not read", quote(name.as_bytes())),
            "Save only the positions, with numpy.save(FILE, x.astype(float))",
        ),
    })
}
