//! The types in which a sketch is saved. Released files depend on every field and on their order, so none may change:
//! what is new goes into a section of its own.
//!
//! The terms, the moves and the choices of a model are plain data already, and are saved as they are.

use std::collections::BTreeMap;
use std::ops::Range;
use std::sync::Arc;

use faer::Mat;
use serde::{Deserialize, Serialize};

use super::damaged;
use crate::base::Symmetric;
use crate::base::dense::Dense;
use crate::frame::{edges, motion};
use crate::repair::{self, Fault};
use crate::terms::{AnyTerm, Move, Tracking};
use crate::{Result, basis, sketch, terms};

/// The saved form of a type that the program works with.
pub(super) trait Saved<Live>: Sized {
    fn of(live: &Live) -> Self;
    fn live(self) -> Result<Live>;
}

/// Defines saved structs that have some or all of the fields of a live one. The others get their defaults.
macro_rules! mirrors {
    ($($name:ident of $($live:ident)::+ { $($field:ident: $type:ty),* $(, ..$rest:expr)? $(,)? })*) => {$(
        #[derive(PartialEq, Serialize, Deserialize)]
        pub(super) struct $name {
            $(pub $field: $type),*
        }

        impl Saved<$($live)::+> for $name {
            fn of(live: &$($live)::+) -> Self {
                Self { $($field: Saved::of(&live.$field)),* }
            }

            fn live(self) -> Result<$($live)::+> {
                Ok($($live)::+ { $($field: self.$field.live()?,)* $(..$rest)? })
            }
        }
    )*};
}

mirrors! {
    Bounds of crate::Bounds { ends: [[f64; 2]; 3], given: usize }
    Circle of crate::Circle { centre: Vec<f64>, radius: f64 }
    Cell of crate::Cell { sides: Vec<f64>, tilt: [f64; 3] }
    Species of crate::Species { names: Vec<String>, kinds: Vec<u8> }
    Counts of crate::Counts { min: usize, max: usize }
    Data of crate::Data {
        runs: u64, frames: u64, particles: Counts, dimension: usize, duration: f64, ids: bool,
        spacing: Option<[f64; 2]>, gaps: u64, lost: u64, sides: Option<Vec<Option<f64>>>, pairs: Option<u64>,
    }
    Ratio of motion::Ratio { found: f64, unrelated: f64 }
    Axis of motion::Axis { steps: Ratio, longest_step: f64, bends: [Ratio; 2], unsorted: bool }
    Motion of motion::Motion {
        axes: Vec<Axis>, wander: Vec<[f64; 2]>, moved: bool, kept: u64, lost: u64, ..Default::default()
    }
    Side of edges::Side { farthest: f64, mean: f64, squares: f64 }
    Edges of edges::Edges { frames: f64, sides: Vec<[Side; 2]> }
    Gaps of crate::frame::Gaps { seen: f64, missed: f64, gaps: f64, single: f64 }
    Roll of crate::frame::Roll { all: Gaps, interior: Gaps, flicker: f64 }
    Observation of sketch::Observation {
        run: u64, id: u64, index: u64, segment: usize, kind: u8, place: [f64; 3], is_clear: bool, dt: f64,
        step: Vec<f64>, forces: Vec<f32>,
    }
    Repairs of repair::Repairs { counts: Vec<(Fault, [u64; 2])>, pixel: f64, spots: Vec<Vec<f64>> }
    Composition of sketch::Composition {
        molecules: usize, largest: usize, charges: Vec<(String, [f64; 3])>, has_unsummed: bool,
    }
    Partings of sketch::Partings { pairs: u64, parted: u64, turned: u64, lasted: u64 }
    Products of sketch::Products { whole: [f64; 2], alone: [f64; 2], changes: f64 }
    Structure of sketch::Structure { species: Vec<String>, frames: u64, products: Vec<Products> }
    Seam of sketch::Seam { fingerprint: u64, is_last: bool, change: [f64; 4], integral: [f64; 4] }
    Shot of sketch::Shot { run: u64, number: u64, frame: Tracked }
    Sample of sketch::Sample { run: u64, frame: Sampled }
    Origin of sketch::Origin { source: u64, frames: Range<u64>, runs: u64 }
    Picture of sketch::Picture { time: f64, points: Vec<[f64; 2]>, species: Option<Species> }
    Previews of sketch::Previews { pictures: Vec<(u64, Picture)>, doublings: u32 }
    Ramp of terms::Ramp { axis: usize, ends: [f64; 2], rise: f64 }
    Blocking of sketch::Blocking { length: u32, halvings: u32, ..Default::default() }
    Key of sketch::Key { slot: u64, lane: u64 }
    Rates of sketch::Rates { gram: Vec<Triangle>, laplacian: Matrix }
    Histograms of sketch::Histograms { by_term: Vec<Histogram>, between: Vec<Histogram> }
    Tally of sketch::Tally {
        samples: f64, time: f64, pairs: f64, sampling: f64, thinning: f64, ends: f64,
        particles: f64, mean_field: f64, all_pairs: f64,
    }
    Block of sketch::Block { integrals: Rates, starts: Option<Rates>, change: Matrix, histograms: Histograms, tally: Tally }
    StepCounts of sketch::StepCounts { free: f64, jerks: f64, jerk_count: f64, scatter: f64 }
    MomentCounts of sketch::MomentCounts { rows: f64, lagged: f64, lagged_per_time: f64, doubt: f64 }
    StepMoments of sketch::StepMoments { products: Vec<Triangle>, laplacian: Matrix, counts: MomentCounts }
    Steps of sketch::Steps { products: Vec<Triangle>, counts: StepCounts, moments: Option<StepMoments> }
    Windows of sketch::Windows { change: Matrix, integral: Matrix }
    Segment of sketch::Segment {
        design: Design, pace: f64, turnover: bool, blocks: Vec<(Key, Block)>, steps: Steps, windows: Windows,
    }
    Residual of sketch::Residual { by_nu: f64, change: f64, degree: f64 }
    Record of sketch::Record { segment: usize, by_c: Vec<Matrix>, modes: Vec<Residual> }
}

/// For each cell, the sums of 1, t and t².
pub(super) type Histogram = Vec<[f64; 3]>;

/// The number of rows, and the entries column by column.
#[derive(PartialEq, Serialize, Deserialize)]
pub(super) struct Matrix(pub usize, pub Vec<f64>);

/// The size of a symmetric matrix, and its entries column by column from the diagonal down.
#[derive(PartialEq, Serialize, Deserialize)]
pub(super) struct Triangle(usize, Vec<f64>);

#[derive(PartialEq, Serialize, Deserialize)]
pub(super) struct Design {
    terms: Vec<AnyTerm>,
    cutoff: Option<f64>,
    species: Vec<String>,
    tracking: Tracking,
    moves: Vec<Move>,
    taper: Option<Vec<Ramp>>,
    averaged: bool,
}

/// Positions alone.
#[derive(PartialEq, Serialize, Deserialize)]
pub(super) struct Places {
    dimension: usize,
    positions: Vec<f64>,
    cell: Option<Cell>,
}

/// A frame without its attributes.
#[derive(PartialEq, Serialize, Deserialize)]
pub(super) struct Tracked {
    time: f64,
    places: Places,
    species: Option<Species>,
    ids: Vec<u64>,
}

/// A frame without identities, and with no attributes but its weights.
#[derive(PartialEq, Serialize, Deserialize)]
pub(super) struct Sampled {
    time: f64,
    places: Places,
    species: Option<Species>,
    weights: Option<Vec<f64>>,
}

/// Each item has its rank and its size.
#[derive(PartialEq, Serialize, Deserialize)]
pub(super) struct Thinned<T> {
    items: Vec<(u32, usize, T)>,
    lowest: u32,
    room: usize,
}

impl Saved<Mat<f64>> for Matrix {
    fn of(live: &Mat<f64>) -> Self {
        let (rows, entries) = live.flatten();
        Self(rows, entries)
    }

    fn live(self) -> Result<Mat<f64>> {
        self.1
            .len()
            .is_multiple_of(self.0)
            .then(|| Mat::rebuild(self.0, &self.1))
            .ok_or_else(|| damaged("a matrix is ragged"))
    }
}

impl Saved<crate::Point> for Vec<f64> {
    fn of(live: &crate::Point) -> Self {
        live.coordinates().to_vec()
    }

    fn live(self) -> Result<crate::Point> {
        self.try_into()
    }
}

impl Saved<sketch::Coefficients> for Matrix {
    fn of(live: &sketch::Coefficients) -> Self {
        Saved::of(&live.0)
    }

    fn live(self) -> Result<sketch::Coefficients> {
        Saved::live(self).map(sketch::Coefficients)
    }
}

impl Saved<Symmetric> for Triangle {
    fn of(live: &Symmetric) -> Self {
        Self(live.size(), live.entries().to_vec())
    }

    fn live(self) -> Result<Symmetric> {
        Symmetric::from_entries(self.0, self.1).ok_or_else(|| damaged("a matrix is ragged"))
    }
}

impl Saved<basis::Histogram> for Histogram {
    fn of(live: &basis::Histogram) -> Self {
        live.0.clone()
    }

    fn live(self) -> Result<basis::Histogram> {
        Ok(basis::Histogram(self))
    }
}

impl Saved<Arc<terms::Design>> for Design {
    fn of(live: &Arc<terms::Design>) -> Self {
        let terms::Design { terms, cutoff, species, tracking, taper, averaged, layout, .. } =
            terms::Design::clone(live);
        let taper = taper.map(|taper| Saved::of(&taper.0));
        Self { terms, cutoff, species, tracking, moves: layout.own_moves(), taper, averaged }
    }

    fn live(self) -> Result<Arc<terms::Design>> {
        let Self { terms, cutoff, species, tracking, moves, taper, averaged } = self;
        let taper = taper.live()?.map(terms::Taper);
        Ok(Arc::new(terms::Design::of(terms, cutoff, species, tracking, taper, averaged).with_moves(&moves)))
    }
}

impl Saved<crate::Frame> for Places {
    fn of(live: &crate::Frame) -> Self {
        Self { dimension: live.dimension(), positions: live.positions().to_vec(), cell: live.cell().map(Saved::of) }
    }

    fn live(self) -> Result<crate::Frame> {
        let frame = crate::Frame::new(0.0, self.dimension, self.positions)?;
        self.cell.into_iter().try_fold(frame, |frame, cell| frame.with_cell(cell.live()?))
    }
}

impl Saved<Arc<crate::Frame>> for Tracked {
    fn of(live: &Arc<crate::Frame>) -> Self {
        let (species, ids) = (live.species().map(Saved::of), live.ids().unwrap_or_default().to_vec());
        Self { time: live.time(), places: Saved::of(&**live), species, ids }
    }

    fn live(self) -> Result<Arc<crate::Frame>> {
        let frame = crate::Frame { time: self.time, ..self.places.live()? };
        let frame = self.species.into_iter().try_fold(frame, |frame, species| frame.with_species(species.live()?))?;
        frame.with_ids(self.ids).map(Arc::new)
    }
}

impl Saved<crate::Frame> for Sampled {
    fn of(live: &crate::Frame) -> Self {
        let (species, weights) = (live.species().map(Saved::of), live.weights().map(<[f64]>::to_vec));
        Self { time: live.time(), places: Saved::of(live), species, weights }
    }

    fn live(self) -> Result<crate::Frame> {
        let frame = crate::Frame { time: self.time, ..self.places.live()? };
        let frame = self.species.into_iter().try_fold(frame, |frame, species| frame.with_species(species.live()?))?;
        self.weights
            .into_iter()
            .try_fold(frame, |frame, weights| frame.with_attribute(crate::Attribute::Weight, weights))
    }
}

impl<S: Saved<L>, L> Saved<sketch::Thinned<L>> for Thinned<S> {
    fn of(live: &sketch::Thinned<L>) -> Self {
        let items = live.items.iter().map(|(rank, size, item)| (*rank, *size, S::of(item))).collect();
        Self { items, lowest: live.lowest, room: live.room }
    }

    fn live(self) -> Result<sketch::Thinned<L>> {
        let items = self.items.into_iter().map(|(rank, size, item)| Ok((rank, size, item.live()?)));
        Ok(sketch::Thinned::of(items.collect::<Result<_>>()?, self.lowest, self.room))
    }
}

macro_rules! as_they_are {
    ($($type:ty),*) => {$(
        impl Saved<$type> for $type {
            fn of(live: &Self) -> Self {
                live.clone()
            }

            fn live(self) -> Result<Self> {
                Ok(self)
            }
        }
    )*};
}

as_they_are!(bool, u8, u32, u64, i64, usize, f32, f64, String, Range<u64>, Fault);
as_they_are!(crate::Sampling, crate::Coupling, crate::Confinement, crate::Partners, crate::Stepping);

impl<S: Saved<L>, L> Saved<Option<L>> for Option<S> {
    fn of(live: &Option<L>) -> Self {
        live.as_ref().map(S::of)
    }

    fn live(self) -> Result<Option<L>> {
        self.map(S::live).transpose()
    }
}

impl<S: Saved<L>, L> Saved<Vec<L>> for Vec<S> {
    fn of(live: &Vec<L>) -> Self {
        live.iter().map(S::of).collect()
    }

    fn live(self) -> Result<Vec<L>> {
        self.into_iter().map(S::live).collect()
    }
}

impl<K: Saved<A>, A: Ord, S: Saved<L>, L> Saved<BTreeMap<A, L>> for Vec<(K, S)> {
    fn of(live: &BTreeMap<A, L>) -> Self {
        live.iter().map(|(key, value)| (K::of(key), S::of(value))).collect()
    }

    fn live(self) -> Result<BTreeMap<A, L>> {
        self.into_iter().map(|(key, value)| Ok((key.live()?, value.live()?))).collect()
    }
}

impl Saved<Arc<[String]>> for Vec<String> {
    fn of(live: &Arc<[String]>) -> Self {
        live.to_vec()
    }

    fn live(self) -> Result<Arc<[String]>> {
        Ok(self.into())
    }
}

impl<S: Saved<L>, L, const N: usize> Saved<[L; N]> for [S; N] {
    fn of(live: &[L; N]) -> Self {
        live.each_ref().map(S::of)
    }

    fn live(self) -> Result<[L; N]> {
        let all: Vec<L> = Vec::from(self).live()?;
        Ok(all.try_into().unwrap_or_else(|_| unreachable!("there are N")))
    }
}
