//! The sums over one frame. For the pair splines they are
//!
//! ```text
//! F_ik = w Σ_{j≠i} B_k(r_ij) u_ij        A_kl = Σ_i F_ik · F_il
//! E_k  = w Σ_{i<j} Ψ_k(r_ij)             D_k  = w Σ_{i≠j} ΔΨ_k(r_ij)
//! ```
//!
//! and for a function f of one position, F_i = ∇f(X_i), E = Σ f(X_i) and D = Σ Δf(X_i). A search finds each particle's
//! partners, `scatter` adds them to its `moments`, `outside` adds the other columns, and `gather` adds the particles up.

mod all;
mod around;
mod cast;
mod gather;
mod index;
mod lanes;
mod moments;
mod near;
mod outside;
mod points;
mod scatter;
mod stack;
#[cfg(test)]
mod tests;
mod tiny;
mod turning;
mod twins;
mod waves;
mod wide;

use faer::{Col, Mat};
use fearless_simd::{Level, Simd, dispatch};
use serde::{Deserialize, Serialize};

pub(crate) use all::stream;
pub(crate) use around::{Around, fold_around};
pub(crate) use cast::Moves;
pub(crate) use gather::add_gram;
pub(crate) use turning::angular_gradients;

use crate::basis::Histogram;
use crate::frame::Extent;
use crate::model::Terms;
use crate::{Frame, since};
use all::AllPairs;
use cast::Cast;
use gather::{Gathered, Gatherer};
use near::NearPairs;
use wide::{WIDE, WidePairs};

/// The most particles in one piece of work. Pieces are cut and joined in a fixed order, so that the result does not
/// depend on the threads.
const SHARE: usize = 512;

/// One pass over the pairs of a frame.
#[derive(Clone, Copy)]
pub(crate) struct Pass<'a> {
    pub frame: &'a Frame,
    pub extent: &'a Extent,
    /// They must have a cutoff in a periodic cell.
    pub terms: &'a Terms,
    /// The weight w.
    pub coupling: f64,
    /// How many random partners each particle gets, an even number, and the key of their stream. `None` for all.
    pub partners: Option<(usize, [u64; 3])>,
    /// Keep F for the first particle, and for every so many after it.
    pub track_every: Option<usize>,
    /// For terms that have columns for them.
    pub moves: Option<&'a Moves>,
    pub level: Level,
}

#[derive(Debug, Clone, Serialize, Deserialize)]
pub(crate) struct FrameSums {
    /// A.
    #[serde(with = "crate::dense")]
    pub gram: Mat<f64>,
    /// D.
    #[serde(with = "crate::dense")]
    pub laplacian: Col<f64>,
    /// E. It is zero for the linear mode of a periodic axis.
    #[serde(with = "crate::dense")]
    pub energy: Col<f64>,
    /// Of the pair distances, and of the distances from the origin if there is a radial confinement.
    pub histograms: [Histogram; 2],
    pub pairs: u64,
    /// For a general kernel, some displacements, each after its weight.
    pub displacements: Vec<[f64; 4]>,
    /// F of the tracked particles: `[particle][axis][column]`.
    pub forces: Vec<f32>,
    /// With species, the first histogram by `[receiver][source]`. A pair is half in each of its two.
    #[serde(deserialize_with = "since::two")]
    pub between: Vec<Histogram>,
}

/// A way to find partners.
trait Search: Sync {
    /// The groups of channels that it gathers.
    fn groups(&self) -> usize;

    /// A number for each particle, ascending, with the particle.
    fn places(&self) -> impl Iterator<Item = (u32, u32)>;

    /// Feeds the particles at some of those places, with all their partners.
    fn feed<S: Simd>(&self, simd: S, places: &[u32], gatherer: &mut Gatherer<S>);
}

impl<'a> Pass<'a> {
    /// With all pairs, and no tracking.
    pub fn new(frame: &'a Frame, extent: &'a Extent, terms: &'a Terms, coupling: f64) -> Self {
        Self { frame, extent, terms, coupling, partners: None, track_every: None, moves: None, level: Level::new() }
    }

    pub fn run(self) -> FrameSums {
        let (frame, cast) = (self.frame, &Cast::of(self));
        match (self.terms.cutoff.filter(|_| frame.len() > 1), frame.dimension) {
            (None, d) if d >= WIDE.0 && frame.len() >= WIDE.1 && !self.terms.has_twins() => {
                self.run_with(cast, &WidePairs::new(AllPairs::new(self, cast)))
            }
            (None, _) => self.run_with(cast, &AllPairs::new(self, cast)),
            (Some(cutoff), 1) => self.run_with(cast, &NearPairs::<1>::new(self, cast, cutoff)),
            (Some(cutoff), 2) => self.run_with(cast, &NearPairs::<2>::new(self, cast, cutoff)),
            (Some(cutoff), _) => self.run_with(cast, &NearPairs::<3>::new(self, cast, cutoff)),
        }
    }

    /// The sums over several tiny frames of one size, whose terms suit bulk. Its own frame is one of them, and its
    /// moves are those of all.
    pub fn run_over(self, frames: &[(&'a Frame, &'a Extent)]) -> FrameSums {
        self.sums(vec![dispatch!(self.level, simd => tiny::gather(simd, self, frames))])
    }

    #[inline(always)]
    fn tracks(self, particle: usize) -> bool {
        self.track_every.is_some_and(|every| particle.is_multiple_of(every))
    }

    fn run_with(self, cast: &Cast, search: &impl Search) -> FrameSums {
        let receiver = |kind: usize| {
            let wanted = |&(_, i): &(u32, u32)| cast.kind(i as usize) == kind && cast.receives(self, i as usize);
            self.gather(cast, search, &search.places().filter(wanted).map(|(place, _)| place).collect::<Vec<_>>())
        };
        self.sums((0..self.terms.kinds()).map(receiver).collect())
    }

    fn gather(self, cast: &Cast, search: &impl Search, places: &[u32]) -> Gathered {
        if places.len() > SHARE {
            let halves = places.split_at(places.len() / 2);
            let (first, second) =
                rayon::join(|| self.gather(cast, search, halves.0), || self.gather(cast, search, halves.1));
            return first.join(second);
        }
        dispatch!(self.level, simd => self.gather_share(simd, cast, search, places))
    }

    #[inline(always)]
    fn gather_share<S: Simd>(self, simd: S, cast: &Cast, search: &impl Search, places: &[u32]) -> Gathered {
        let mut gatherer = Gatherer::new(simd, self, cast, search.groups(), places.len());
        search.feed(simd, places, &mut gatherer);
        gatherer.finish()
    }
}
