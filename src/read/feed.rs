//! Frames that a running program hands over one by one. They are read like a file that grows, with a look-ahead of one.

use std::array::from_fn;
use std::sync::mpsc::{Receiver, Sender, channel};

use super::input::Meter;
use super::limits::check_frame;
use super::region::Region;
use super::source::{Layout, RawFrame, Source, Stamp};
use super::table::{Value, identity};
use super::types::Types;
use super::warnings::Warnings;
use super::{Place, ReadOptions, Reader, Snapshot};
use crate::{Attribute, Error, Result};

const NAME: &str = "the pushed frames";

/// One frame, as a running program has it.
#[derive(Debug, Clone, Default)]
pub struct Pushed {
    /// A time or a step number. Without one, frames are counted.
    pub time: Option<f64>,
    /// How many coordinates a particle has.
    pub dimension: usize,
    /// The coordinates of each particle in turn, with NaN for one that was not seen.
    pub positions: Vec<f64>,
    /// Without them, the row is the identity.
    pub ids: Option<Vec<Value>>,
    /// The label of each particle's species.
    pub species: Option<Vec<Value>>,
    /// The values of each, as [`Frame::with_attribute`](crate::Frame::with_attribute) takes them.
    pub attributes: Vec<(Attribute, Vec<f64>)>,
    /// The lowest and the highest corner of a periodic box, and its tilts.
    pub region: Option<([Vec<f64>; 2], [f64; 3])>,
    /// In its place, the edges of a box in three dimensions that points anywhere, and whether each repeats.
    pub lattice: Option<([[f64; 3]; 3], [bool; 3])>,
}

/// What all frames must agree in: the dimension, and whether there are times, ids and species.
pub(super) type Kind = (usize, [bool; 3]);

pub struct Feed {
    options: ReadOptions,
    /// From the first frame on.
    open: Option<(Reader, Sender<RawFrame>, Kind)>,
    run: u64,
    /// Frames in this run.
    count: u64,
}

struct Queue(Receiver<RawFrame>, Layout);

impl Source for Queue {
    fn next(&mut self, _: &mut Warnings) -> Result<Option<RawFrame>> {
        Ok(self.0.try_recv().ok())
    }

    fn layout(&self) -> Layout {
        self.1.clone()
    }
}

impl Feed {
    pub fn new(options: ReadOptions) -> Self {
        Self { options, open: None, run: 0, count: 0 }
    }

    pub fn reader(&self) -> Option<&Reader> {
        self.open.as_ref().map(|(reader, ..)| reader)
    }

    pub fn end_run(&mut self) {
        (self.run, self.count) = (self.run + 1, 0);
    }

    /// `None` if the frame is empty, repeated or not selected.
    pub(crate) fn push(&mut self, frame: Pushed) -> Result<Option<Snapshot<Place>>> {
        let kind = frame.kind();
        self.open.iter().try_for_each(|(.., first)| frame.check_like(*first))?;
        let raw = frame.raw(self.run, self.count)?;
        let reader = match &mut self.open {
            Some((reader, sender, _)) => sender.send(raw).map(|()| reader).expect("the reader has the receiver"),
            // Nothing could be settled from an empty frame.
            None if raw.positions.is_empty() => return Ok(None),
            None => {
                let (sender, receiver) = channel();
                sender.send(raw).expect("the receiver is here");
                let queue = Box::new(Queue(receiver, layout(kind)));
                let reader = Reader::start(NAME, &self.options, |_, _| Ok((queue, Meter::new(None))))?;
                &mut self.open.insert((reader, sender, kind)).0
            }
        };
        self.count += 1;
        reader.next_selected()
    }
}

impl Pushed {
    pub(super) fn kind(&self) -> Kind {
        (self.dimension, [self.time.is_some(), self.ids.is_some(), self.species.is_some()])
    }

    pub(super) fn check_like(&self, first: Kind) -> Result<()> {
        let cause = "this frame differs from the first in its axes, or in whether it has a time, ids or species";
        if self.kind() == first { Ok(()) } else { Err(Error::new(cause, "Give the same in every frame")) }
    }

    /// Without a time of its own, it is stamped with its `number`.
    pub(super) fn raw(self, run: u64, number: u64) -> Result<RawFrame> {
        let Self { time, dimension, mut positions, ids, species, attributes, region, lattice } = self;
        let count = positions.len() / dimension.max(1);
        check_frame(count as u64, dimension as u64)?;
        for (what, given) in [("ids", &ids), ("species", &species)] {
            if let Some(given) = given.as_ref().map(Vec::len).filter(|&given| given != count) {
                let cause = format!("{given} {what} were given for {count} particles");
                return Err(Error::new(cause, format!("Give {count}")));
            }
        }
        attributes.iter().try_for_each(|(attribute, values)| attribute.check_count(values.len(), count, dimension))?;
        let stamp = time.unwrap_or(number as f64);
        if !stamp.is_finite() {
            return Err(Error::new(format!("the time is {stamp}"), "Give every frame its time"));
        }
        let types = species.map(|names| {
            let mut types = Types::default();
            names.iter().for_each(|name| name.field().add_to(&mut types));
            types
        });
        let region = match lattice.filter(|_| dimension == 3) {
            Some((edges, periodic)) => Some(Box::new(Region::general([0.0; 3], edges, periodic))),
            None => region.map(|(corners, tilt)| upright(&corners, tilt, dimension)).transpose()?,
        };
        region.iter().for_each(|region| region.turn(&mut positions, dimension));
        Ok(RawFrame {
            run,
            stamp,
            positions,
            ids: ids.map(|ids| ids.iter().map(|id| identity(id.field())).collect()),
            types,
            attributes: attributes.into_iter().collect(),
            region,
            ..RawFrame::default()
        })
    }
}

pub(super) fn layout((dimension, [has_time, has_ids, has_species]): Kind) -> Layout {
    Layout {
        format: "frame",
        axes: (1..=dimension).map(|axis| axis.to_string()).collect(),
        species: has_species.then(|| "species".into()),
        stamp: if has_time { Stamp::NamedTime } else { Stamp::Order },
        rows_are_ids: !has_ids,
        has_gaps: true,
        ..Layout::default()
    }
}

fn upright([low, high]: &[Vec<f64>; 2], tilt: [f64; 3], dimension: usize) -> Result<Box<Region>> {
    if dimension > 3 || [low.len(), high.len()] != [dimension; 2] || low.iter().chain(high).any(|x| !x.is_finite()) {
        return Err(Error::new(
            format!("the corners {low:?} and {high:?} are no box for particles with {dimension} coordinates"),
            "Give a finite number for each of up to three axes; --box takes any number of sides, and open ones",
        ));
    }
    let origin = from_fn(|axis| low.get(axis).copied().unwrap_or(0.0));
    let sides = from_fn(|axis| high.get(axis).map_or(1.0, |high| high - low[axis]));
    Ok(Box::new(Region::upright(origin, sides, tilt, from_fn(|axis| axis < dimension))))
}
