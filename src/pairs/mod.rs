//! Finds each particle's partners, and sums splines of their distances, sixteen pairs at a time.
//!
//! A search hands the partners of one particle after another to a [`Receiver`]. `scatter` and `wide` add them to the
//! particle's `moments`, and `tiny` does the same for many small frames at once. Nothing here knows the model.

mod all;
mod around;
mod index;
mod lanes;
mod molecules;
mod moments;
mod near;
mod points;
mod scatter;
mod sight;
mod strata;
mod tiny;
mod tree;
mod wide;

use std::ops::Range;

use fearless_simd::Simd;

pub(crate) use around::{Around, fold_around, fold_around_each};
pub(crate) use lanes::{by_partner, wanted};
pub(crate) use points::{Aligned, LANES, Points};
pub(crate) use scatter::SplineLoop;
pub(crate) use sight::{Sight, fold_felt};
pub(crate) use strata::{Half, Pick, Population};
pub(crate) use tiny::Tiny;

use crate::Frame;
use all::AllPairs;
use near::NearPairs;
use wide::{WIDE, WidePairs};

/// The particles among which partners are sought.
#[derive(Clone, Copy)]
pub(crate) struct Cloud<'a> {
    pub frame: &'a Frame,
    /// Coordinates are narrowed to single precision about this point, and in this unit of length.
    pub centre: &'a [f64],
    pub unit: f64,
    /// The species of each particle, out of so many `sources`. Empty if there is one.
    pub kinds: &'a [u8],
    pub sources: usize,
    /// The molecule of each particle, whose other atoms are no partners within a cutoff. Empty for plain atoms.
    pub molecules: &'a [u32],
    /// Which particles pull nothing, and so may be left out of the partners. Empty if all pull.
    pub massless: &'a [bool],
    /// Values of each particle that travel with its coordinates, as axes after the last.
    pub lanes: &'a [&'a [f64]],
    /// Whether every particle is fed to one receiver, which then sees each pair from both ends.
    pub mutual: bool,
}

/// Which particles are partners.
#[derive(Clone, Copy)]
pub(crate) enum Neighbourhood {
    All,
    /// An even number of them for each particle, drawn from the stream with this key.
    Random(usize, [u64; 3]),
    /// Those within a cutoff, which a periodic cell must have.
    Within(f64),
}

/// The partners of one species that a particle at `centre` has: a range of the points, except one at `skip`.
pub(crate) struct PartnerList<'a> {
    pub centre: &'a [f32],
    pub points: &'a Points,
    pub range: Range<usize>,
    pub skip: usize,
}

/// What a search feeds: the start of a particle, its partners species by species, its end, and so on.
pub(crate) trait Receiver<S: Simd> {
    fn start_particle(&mut self, particle: usize);

    /// The search adds the partners to these itself, in the way that suits it.
    fn splines(&mut self) -> &mut SplineLoop<S>;

    /// The splines have taken these partners.
    fn end_source(&mut self, source: usize, partners: &PartnerList);

    fn end_particle(&mut self);
}

/// Work that runs on any search.
pub(crate) trait Job {
    type Output;

    fn run_with(self, search: &impl Search) -> Self::Output;
}

/// A way to find partners.
pub(crate) trait Search: Sync {
    /// The groups of channels that it gathers.
    fn groups(&self) -> usize;

    /// A number for each particle, ascending, with the particle.
    fn places(&self) -> impl Iterator<Item = (u32, u32)>;

    /// Feeds the particles at some of those places, in that order, with all their partners.
    fn feed<S: Simd>(&self, simd: S, places: &[u32], receiver: &mut impl Receiver<S>);
}

impl Cloud<'_> {
    /// Runs a job on the search that suits the cloud.
    pub fn search<J: Job>(self, neighbourhood: Neighbourhood, job: J) -> J::Output {
        let (count, dimension) = (self.frame.len(), self.frame.dimension);
        let random = match neighbourhood {
            Neighbourhood::Within(cutoff) if count > 1 => return self.search_within(cutoff, false, job),
            Neighbourhood::Random(count, key) => Some((count, key)),
            _ => None,
        };
        let all = AllPairs::new(self, random);
        if dimension >= WIDE.0 && count >= WIDE.1 { job.run_with(&WidePairs::new(all)) } else { job.run_with(&all) }
    }

    /// `by_tree` asks for the k-d tree even where a grid would be faster.
    pub fn search_within<J: Job>(self, cutoff: f64, by_tree: bool, job: J) -> J::Output {
        match self.frame.dimension {
            1 => job.run_with(&NearPairs::<1>::new(self, cutoff, by_tree)),
            2 => job.run_with(&NearPairs::<2>::new(self, cutoff, by_tree)),
            _ => job.run_with(&NearPairs::<3>::new(self, cutoff, by_tree)),
        }
    }

    #[inline(always)]
    pub fn kind(&self, particle: usize) -> usize {
        self.kinds.get(particle).map_or(0, |&kind| kind.into())
    }
}

impl PartnerList<'_> {
    #[inline(always)]
    pub fn len(&self) -> usize {
        self.range.len() - usize::from(self.range.contains(&self.skip))
    }

    /// The value of one partner in a lane; one if there is no lane.
    pub fn lane(&self, lane: Option<usize>, partner: usize) -> f64 {
        lane.map_or(1.0, |lane| self.points.at(self.centre.len() + lane, partner).into())
    }
}
