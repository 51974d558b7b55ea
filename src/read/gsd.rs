//! GSD files of HOOMD-blue: a header, a list of names, and an index of chunks, each an array that belongs to a frame.
//!
//! Image flags are not read. They are often written only in the first frame, and steps go by the nearest image anyway.

use std::fs::File;
use std::io::{Seek, SeekFrom};

use super::formats::{EXPORT, Format};
use super::input::{Input, Stored, cut_short, damaged, little_endian, read_exactly, unreadable};
use super::limits::check_frame;
use super::options::find_column;
use super::region::Region;
use super::source::{Layout, RawFrame, Source, Stamp, xyz};
use super::table::Field;
use super::text::{exact, not_used, printable, quote};
use super::topology::Bonded;
use super::types::Types;
use super::warnings::Warnings;
use super::{ReadOptions, SpeciesColumn, names};
use crate::frame::Attributes;
use crate::{Attribute, Error, Result};

pub(super) const FORMAT: Format =
    Format { recognises: |head| head.bytes.starts_with(&0x65df_65df_65df_65df_u64.to_le_bytes()), open };

const HEADER_BYTES: u64 = 256;
const ENTRY_BYTES: u64 = 32;
const NAME_BYTES: u64 = 64;
/// Of the list of names, as much is read as its 16-bit numbering can use.
const MAX_NAMES: u64 = 1 << 16;

const NAMES: [&str; 10] = [
    "configuration/step",
    "configuration/dimensions",
    "configuration/box",
    "particles/N",
    "particles/position",
    "particles/typeid",
    "particles/types",
    "particles/body",
    "bonds/group",
    "constraints/group",
];
const STEP: usize = 0;
const DIMENSIONS: usize = 1;
const BOX: usize = 2;
const COUNT: usize = 3;
const POSITION: usize = 4;
const TYPE: usize = 5;
const TYPE_NAMES: usize = 6;
/// The chunks that join particles into molecules.
const LINKS: std::ops::Range<usize> = 7..10;
/// The chunks of the attributes follow these, in the order of [`Attribute::ALL`].
const CHUNKS: usize = NAMES.len() + Attribute::ALL.len();

#[derive(Clone, Copy, PartialEq)]
struct Chunk {
    rows: u64,
    columns: u64,
    location: u64,
    element: u8,
}

type Chunks = [Option<Chunk>; CHUNKS];

struct Gsd {
    stored: Stored,
    file: File,
    /// The number that the file gives to each chunk that is wanted.
    numbers: [Option<u64>; CHUNKS],
    /// The places of the index entries that are still to be read.
    index: std::ops::Range<u64>,
    frames: u64,
    /// A chunk that a frame lacks is that of the first frame, not of the one before.
    first: Chunks,
    dimension: usize,
    /// The chunks that the last molecules were found from, and those molecules.
    molecules: (Vec<Option<Chunk>>, Vec<f64>),
    wants_masses: bool,
    /// The chunk that the types are from, if they are wanted.
    species: Option<String>,
    /// The end of the description, with the chunks that are not read.
    unused: String,
}

fn open(input: Input, options: &ReadOptions, _: &mut Warnings) -> Result<Box<dyn Source>> {
    let stored = input.store()?;
    let file = stored.open()?;
    let (numbers, first) = Default::default();
    let mut gsd = Gsd {
        stored,
        file,
        numbers,
        index: 0..0,
        frames: 0,
        first,
        dimension: 3,
        molecules: Default::default(),
        wants_masses: options.wants(Attribute::Mass),
        species: None,
        unused: String::new(),
    };
    let names = gsd.read_header().map_err(|error| error.at("header"))?;
    gsd.choose(&names, options)?;
    Ok(Box::new(gsd))
}

impl Source for Gsd {
    fn next(&mut self, warnings: &mut Warnings) -> Result<Option<RawFrame>> {
        let number = self.frames;
        match self.frame() {
            Err(error) if error == cut_short() && number > 0 => {
                warnings
                    .once("cut", format_args!("the file is cut short in frame {number}; the frames before are used"));
                self.index = 0..0;
                Ok(None)
            }
            other => other.map_err(|error| error.at(format_args!("frame {number}"))),
        }
    }

    fn layout(&self) -> Layout {
        Layout {
            format: "GSD",
            summary: format!("pos={}{}", NAMES[POSITION], self.unused),
            axes: xyz(self.dimension),
            species: self.species.clone(),
            stamp: Stamp::Step,
            is_stepped: Some(false),
            rows_are_ids: true,
            ..Layout::default()
        }
    }
}

impl Gsd {
    /// Gives the names of the chunks.
    fn read_header(&mut self) -> Result<Vec<String>> {
        let header = self.bytes(0, HEADER_BYTES)?;
        let [index, entries, names, name_slots] = [8, 16, 24, 32].map(|at| little_endian(&header[at..at + 8]));
        let schema = header[112..176].split(|&byte| byte == 0).next().unwrap_or_default();
        let version = little_endian(&header[46..48]);
        if schema != b"hoomd" || version > 2 {
            let cause = format!("the schema is {} in GSD {version}, and only 'hoomd' in 1 or 2 is read", quote(schema));
            return Err(Error::new(cause, EXPORT));
        }
        let names = self.bytes(names, name_slots.min(MAX_NAMES) * NAME_BYTES)?;
        // Version 1 pads each name with zeros to a fixed length; version 2 ends it with one.
        let names = names.split(|&byte| byte == 0).filter(|name| !name.is_empty()).map(printable).collect();
        self.index = index..index.saturating_add(entries.saturating_mul(ENTRY_BYTES));
        Ok(names)
    }

    /// Settles which chunks are read.
    fn choose(&mut self, names: &[String], options: &ReadOptions) -> Result<()> {
        let short = |name: &str| name.strip_prefix("particles/").unwrap_or(name).to_owned();
        let shorts: Vec<String> = names.iter().map(|name| short(name)).collect();
        let find = |wanted: &str| names.iter().position(|name| name == wanted);
        let finds_molecules = options.wants(Attribute::Molecule) && options.columns.of(Attribute::Molecule).is_none();
        for (at, wanted) in NAMES.into_iter().enumerate().filter(|(at, _)| finds_molecules || !LINKS.contains(at)) {
            self.numbers[at] = find(wanted).map(|at| at as u64);
        }
        for (&attribute, at) in Attribute::ALL.iter().zip(NAMES.len()..).filter(|(own, _)| options.wants(**own)) {
            let given =
                options.columns.of(attribute).map(|given| find_column(&shorts, &short(&given[0]))).transpose()?;
            self.numbers[at] = given.or_else(|| find(attribute.row().gsd?)).map(|at| at as u64);
        }
        self.species = match options.species.name().map(short) {
            Some(name) if !names::is_among(names::SPECIES, &names::key(&name)) => {
                let at = SpeciesColumn::Named(name).find_or(&shorts, || None)?;
                (self.numbers[TYPE], self.numbers[TYPE_NAMES]) = (at.map(|at| at as u64), None);
                at.map(|at| names[at].clone())
            }
            _ => (options.species != SpeciesColumn::None).then(|| NAMES[TYPE].to_owned()),
        };
        let unused = (0..).zip(names).filter(|&(at, _)| !self.numbers.contains(&Some(at)));
        self.unused = not_used(unused.map(|(_, name)| name));
        Ok(())
    }

    /// The chunks of the next frame that has any.
    fn chunks(&mut self) -> Result<Option<Chunks>> {
        let (mut chunks, mut frame): (Chunks, Option<u64>) = Default::default();
        while !self.index.is_empty() {
            let entry = self.bytes(self.index.start, ENTRY_BYTES)?;
            let [number, rows, location, columns, name] =
                [0..8, 8..16, 16..24, 24..28, 28..30].map(|bytes| little_endian(&entry[bytes]));
            if location == 0 || *frame.get_or_insert(number) != number {
                break;
            }
            // One chunk may be wanted twice, as the species and as an attribute.
            for at in (0..CHUNKS).filter(|&at| self.numbers[at] == Some(name)) {
                chunks[at] = Some(Chunk { rows, columns, location, element: entry[30] });
                self.stored.meter.set_share(location, self.stored.size);
            }
            self.index.start += ENTRY_BYTES;
        }
        Ok(frame.map(|_| chunks))
    }

    fn frame(&mut self) -> Result<Option<RawFrame>> {
        let Some(own) = self.chunks()? else { return Ok(None) };
        if self.frames == 0 {
            self.first = own;
        }
        let chunks: Chunks = std::array::from_fn(|at| own[at].or(self.first[at]));
        let [step] = self.fixed(chunks[STEP], [0.0])?;
        let [dimension] = self.fixed(chunks[DIMENSIONS], [3.0])?;
        let [lx, ly, lz, xy, xz, yz] = self.fixed(chunks[BOX], [1.0, 1.0, 1.0, 0.0, 0.0, 0.0])?;
        let [count] = self.fixed(chunks[COUNT], [0.0])?;
        check_frame(count as u64, 3)?;
        if self.frames == 0 && (dimension == 2.0 || lz == 0.0) {
            self.dimension = 2;
        }
        let fits = |chunk: &Chunk| chunk.rows as f64 == count;
        let positions = match chunks[POSITION].filter(|chunk| fits(chunk) && chunk.columns == 3) {
            Some(chunk) => self.vectors(chunk)?,
            None if count == 0.0 => Vec::new(),
            None => {
                let cause = format!("there are no positions for the {count} particles");
                return Err(Error::new(cause, "Write the file with 'property' among the dynamic fields"));
            }
        };
        let kinds = chunks[TYPE].filter(|chunk| fits(chunk) && chunk.columns == 1);
        let types =
            self.species.is_some().then(|| self.types(kinds, chunks[TYPE_NAMES], count as usize)).transpose()?;
        let mut attributes = Attributes::default();
        for (&attribute, at) in Attribute::ALL.iter().zip(NAMES.len()..) {
            // A vector of the first frame would be stale, while a number such as the charge is written only there.
            let chunk = if attribute.is_vector() { own[at] } else { chunks[at] };
            if let Some(chunk) = chunk.filter(|chunk| fits(chunk) && chunk.columns == attribute.width(3) as u64) {
                *attributes.entry(attribute) =
                    if attribute.is_vector() { self.vectors(chunk) } else { self.values(chunk) }?;
            } else if attribute.is_vector() && self.numbers[at].is_some() && chunks[at].is_none() {
                // Other frames have it, and a frame in which all are zero leaves it out.
                *attributes.entry(attribute) = vec![0.0; positions.len()];
            }
        }
        if chunks[LINKS].iter().any(Option::is_some) {
            *attributes.entry(Attribute::Molecule) = self.molecules(&chunks[LINKS], count as usize)?;
        }
        // Masses that are all 1 are left out.
        if self.wants_masses && attributes.get(Attribute::Mass).is_none() {
            *attributes.entry(Attribute::Mass) = vec![1.0; count as usize];
        }
        self.frames += 1;
        // The tilts are ratios, and the box is centred on zero.
        let tilt = [xy * ly, xz * lz, yz * lz];
        let origin = [lx + tilt[0] + tilt[1], ly + tilt[2], lz].map(|length| -length / 2.0);
        let region = Region::upright(origin, [lx, ly, lz], tilt, [true; 3]);
        Ok(Some(RawFrame {
            stamp: step,
            positions,
            types,
            attributes,
            region: Some(Box::new(region)),
            ..RawFrame::default()
        }))
    }

    /// From the chunks of bodies, bonds and constraints. The body -1 is none, and lower ones are floppy.
    fn molecules(&mut self, links: &[Option<Chunk>], count: usize) -> Result<Vec<f64>> {
        if self.molecules.0 != links || self.molecules.1.len() != count {
            let mut bonded = Bonded::new(count);
            if let Some(bodies) = links[0].filter(|chunk| (chunk.rows, chunk.columns) == (count as u64, 1)) {
                bonded.join_groups(self.values(bodies)?.into_iter().map(|body| (body != -1.0).then(|| body.to_bits())));
            }
            for &bonds in links[1..].iter().flatten().filter(|chunk| chunk.columns == 2) {
                self.values(bonds)?.as_chunks().0.iter().for_each(|&[a, b]| bonded.join(a as usize, b as usize));
            }
            self.molecules = (links.to_vec(), bonded.molecules());
        }
        Ok(self.molecules.1.clone())
    }

    /// Without chunks, every particle is of the first type, which is called A.
    fn types(&mut self, kinds: Option<Chunk>, names: Option<Chunk>, count: usize) -> Result<Types> {
        let (text, width) = match names {
            Some(chunk) => (self.bytes(chunk.location, chunk.rows.saturating_mul(chunk.columns))?, chunk.columns),
            None if self.species.as_deref() == Some(NAMES[TYPE]) => (b"A".to_vec(), 1),
            None => (Vec::new(), 1),
        };
        let names: Vec<&[u8]> =
            text.chunks(width.max(1) as usize).filter_map(|name| name.split(|&byte| byte == 0).next()).collect();
        let mut types = Types::default();
        for kind in kinds.map_or_else(|| Ok(vec![0.0; count]), |chunk| self.values(chunk))? {
            let name = exact(kind).and_then(|kind| names.get(kind as usize));
            name.map_or(Field::Number(kind), |name| Field::Text(name)).add_to(&mut types);
        }
        Ok(types)
    }

    fn vectors(&mut self, chunk: Chunk) -> Result<Vec<f64>> {
        Ok(self.values(chunk)?.chunks_exact(3).flat_map(|x| &x[..self.dimension]).copied().collect())
    }

    /// A chunk of `N` finite numbers.
    fn fixed<const N: usize>(&mut self, chunk: Option<Chunk>, default: [f64; N]) -> Result<[f64; N]> {
        let Some(chunk) = chunk else { return Ok(default) };
        let values =
            if chunk.rows.checked_mul(chunk.columns) == Some(N as u64) { self.values(chunk)? } else { Vec::new() };
        let values = <[f64; N]>::try_from(values).ok().filter(|values| values.iter().all(|x| x.is_finite()));
        values.ok_or_else(|| damaged("the step, the box or the number of particles is malformed"))
    }

    fn values(&mut self, chunk: Chunk) -> Result<Vec<f64>> {
        let codes = ["<u1", "<u2", "<u4", "<u8", "<i1", "<i2", "<i4", "<i8", "<f4", "<f8"];
        let element =
            codes.get(usize::from(chunk.element).wrapping_sub(1)).and_then(|code| super::array::element(code));
        let element = element.ok_or_else(|| damaged(format_args!("a chunk has the type {}", chunk.element)))?;
        Ok((element.convert)(&self.bytes(chunk.location, chunk.rows.saturating_mul(chunk.columns * element.width))?))
    }

    fn bytes(&mut self, start: u64, count: u64) -> Result<Vec<u8>> {
        if start.saturating_add(count) > self.stored.size {
            return Err(cut_short());
        }
        self.file.seek(SeekFrom::Start(start)).map_err(unreadable)?;
        read_exactly(&mut self.file, count)
    }
}
