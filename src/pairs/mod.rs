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
mod gather;
mod index;
mod lanes;
mod moments;
mod near;
mod outside;
mod points;
mod scatter;
#[cfg(test)]
mod tests;
mod turning;
mod wide;

use std::ops::Range;

use faer::{Col, Mat};
use fearless_simd::{Level, Simd, dispatch};
use serde::{Deserialize, Serialize};

pub(crate) use all::stream;
pub(crate) use gather::add_gram;
pub(crate) use turning::angular_gradients;

use crate::Frame;
use crate::basis::Histogram;
use crate::frame::Extent;
use crate::model::Terms;
use all::AllPairs;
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
}

/// A way to find partners.
trait Search: Sync {
    /// The groups of channels that it gathers.
    fn groups(&self) -> usize;

    /// Feeds some of the particles, counted in any fixed order, with all their partners.
    fn feed<S: Simd>(&self, simd: S, share: Range<usize>, gatherer: &mut Gatherer<S>);
}

impl Pass<'_> {
    pub fn run(self) -> FrameSums {
        let (frame, unit, all) = (self.frame, self.terms.pair.grid.unit(), 0..self.frame.len());
        self.sums(match (self.terms.cutoff.filter(|_| frame.len() > 1), frame.dimension) {
            (None, d) if d >= WIDE.0 && frame.len() >= WIDE.1 => {
                self.gather(&WidePairs::new(AllPairs::new(frame, &self.extent.centre, unit, self.partners)), all)
            }
            (None, _) => self.gather(&AllPairs::new(frame, &self.extent.centre, unit, self.partners), all),
            (Some(cutoff), 1) => self.gather(&NearPairs::<1>::new(frame, cutoff, unit), all),
            (Some(cutoff), 2) => self.gather(&NearPairs::<2>::new(frame, cutoff, unit), all),
            (Some(cutoff), _) => self.gather(&NearPairs::<3>::new(frame, cutoff, unit), all),
        })
    }

    /// The sums over several tiny frames of one size in open space, with all pairs. Its own frame must be the first.
    pub fn run_over(self, frames: &[(&Frame, &Extent)]) -> FrameSums {
        self.sums(dispatch!(self.level, simd => self.gather_frames(simd, frames)))
    }

    #[inline(always)]
    fn gather_frames<S: Simd>(self, simd: S, frames: &[(&Frame, &Extent)]) -> Gathered {
        let (unit, count) = (self.terms.pair.grid.unit(), self.frame.len());
        let mut search = AllPairs::new(self.frame, &self.extent.centre, unit, None);
        let mut gatherer = Gatherer::new(simd, self, search.groups(), count * frames.len());
        for &(frame, extent) in frames {
            search.place(frame, &extent.centre, unit);
            gatherer.outside.turn_to(frame, extent);
            search.feed(simd, 0..count, &mut gatherer);
        }
        gatherer.finish()
    }

    fn gather(self, search: &impl Search, share: Range<usize>) -> Gathered {
        if share.len() > SHARE {
            let middle = share.start.midpoint(share.end);
            let (first, second) =
                rayon::join(|| self.gather(search, share.start..middle), || self.gather(search, middle..share.end));
            return first.join(second);
        }
        dispatch!(self.level, simd => self.gather_share(simd, search, share))
    }

    #[inline(always)]
    fn gather_share<S: Simd>(self, simd: S, search: &impl Search, share: Range<usize>) -> Gathered {
        let mut gatherer = Gatherer::new(simd, self, search.groups(), share.len());
        search.feed(simd, share, &mut gatherer);
        gatherer.finish()
    }

    fn sums(self, Gathered { mut gram, distances, turning, outside, pairs, tracked, forces }: Gathered) -> FrameSums {
        let (terms, dimension) = (self.terms, self.frame.dimension);
        outside::follow_centre(terms, &mut gram);
        let pair = distances.contract(&terms.pair, dimension);
        let radial = terms.radial.as_ref().map(|radial| outside.radial.contract(radial, dimension));
        let stack = |weight: f64, pair: [&Col<f64>; 2], radial: Option<&Col<f64>>, field: &Col<f64>| -> Col<f64> {
            let outside = radial.into_iter().chain([field]).flat_map(Col::iter).copied();
            pair.into_iter().flat_map(Col::iter).map(|sum| weight * sum).chain(outside).collect()
        };
        let (energy, laplacian) =
            (radial.as_ref().map(|sums| &sums.energy), radial.as_ref().map(|sums| &sums.laplacian));
        let energy = stack(self.coupling / 2.0, [&pair.energy, &turning.energy], energy, &outside.energy);
        let laplacian = stack(self.coupling, [&pair.laplacian, &turning.laplacian], laplacian, &outside.laplacian);
        let histograms = [pair.histogram.scaled(0.5), radial.map(|sums| sums.histogram).unwrap_or_default()];

        let displacements =
            turning.displacements.iter().step_by(turning.displacements.len().div_ceil(256).max(1)).copied().collect();
        let mut tracked: Vec<_> = tracked.iter().zip(forces.chunks(dimension * terms.len())).collect();
        tracked.sort_unstable_by_key(|&(particle, _)| particle);
        let forces = tracked.into_iter().map(|(_, rows)| rows).collect::<Vec<_>>().concat();
        FrameSums { gram, laplacian, energy, histograms, pairs: pairs / 2, displacements, forces }
    }
}
