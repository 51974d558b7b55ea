//! The sums over the pairs of one frame, with coupling 1:
//!
//! ```text
//! F_ik = Σ_{j≠i} B_k(r_ij) u_ij        A_kl = Σ_i F_ik · F_il
//! E_k  = Σ_{i<j} Ψ_k(r_ij)             D_k  = Σ_{i≠j} B_k′(r_ij) + (d − 1) B_k(r_ij) / r_ij
//! ```
//!
//! Ψ_k is the integral of B_k that is zero from the span on. A search finds each particle's partners, `moments`
//! loops over them, and `gather` adds the particles up.

mod all;
mod gather;
mod moments;
mod near;
mod points;
#[cfg(test)]
mod tests;

use std::ops::Range;

use faer::{Col, Mat};
use fearless_simd::{Level, Simd, dispatch};

pub(crate) use gather::add_gram;

use crate::Frame;
use crate::basis::{Grid, Histogram, Splines};
use all::AllPairs;
use gather::{Gathered, Gatherer};
use near::NearPairs;

/// The most particles in one piece of work. Pieces are cut and joined in a fixed order, so that the result does not
/// depend on the threads.
const SHARE: usize = 512;

/// One pass over the pairs of a frame.
#[derive(Clone, Copy)]
pub(crate) struct Pass<'a> {
    pub splines: &'a Splines,
    /// There must be one in a periodic cell.
    pub cutoff: Option<f64>,
    /// Keep F for the first particle, and for every so many after it.
    pub track_every: Option<usize>,
    pub level: Level,
}

#[derive(Debug, Clone)]
pub(crate) struct PairSums {
    /// A.
    pub gram: Mat<f64>,
    /// D. It has no meaning for the first and last spline, which do not vanish at their end of the span.
    pub laplacian: Col<f64>,
    /// E.
    pub energy: Col<f64>,
    pub histogram: Histogram,
    pub pairs: u64,
    /// F of the tracked particles: `[particle][axis][spline]`.
    pub forces: Vec<f32>,
}

/// A way to find partners.
trait Search: Sync {
    /// Feeds some of the particles, counted in any fixed order, with all their partners.
    fn feed<S: Simd>(&self, simd: S, share: Range<usize>, gatherer: &mut Gatherer<S>);
}

impl Pass<'_> {
    pub fn over(self, frame: &Frame) -> PairSums {
        let (unit, d, all) = (self.splines.grid.unit(), frame.dimension, 0..frame.len());
        let gathered = match (self.cutoff.filter(|_| frame.len() > 1), d) {
            (None, _) => self.gather(&AllPairs::new(frame, unit), d, all),
            (Some(cutoff), 1) => self.gather(&NearPairs::<1>::new(frame, cutoff, unit), d, all),
            (Some(cutoff), 2) => self.gather(&NearPairs::<2>::new(frame, cutoff, unit), d, all),
            (Some(cutoff), _) => self.gather(&NearPairs::<3>::new(frame, cutoff, unit), d, all),
        };
        self.sums(gathered, d)
    }

    fn gather(self, search: &impl Search, dimension: usize, share: Range<usize>) -> Gathered {
        if share.len() > SHARE {
            let middle = share.start.midpoint(share.end);
            let half = |share| self.gather(search, dimension, share);
            let (first, second) = rayon::join(|| half(share.start..middle), || half(middle..share.end));
            return first.join(second);
        }
        dispatch!(self.level, simd => self.gather_share(simd, search, dimension, share))
    }

    #[inline(always)]
    fn gather_share<S: Simd>(self, simd: S, search: &impl Search, dimension: usize, share: Range<usize>) -> Gathered {
        let mut gatherer = Gatherer::new(simd, self.splines, dimension, share.len(), self.track_every);
        search.feed(simd, share, &mut gatherer);
        gatherer.finish()
    }

    /// Every sum over pairs is, cell by cell, a polynomial in t, or one over s.
    fn sums(self, gathered: Gathered, dimension: usize) -> PairSums {
        let (splines, unit) = (self.splines, self.splines.grid.unit());
        let (mut laplacian, mut energy) = (Col::zeros(splines.len()), Col::zeros(splines.len()));
        let mut histogram = Vec::with_capacity(gathered.scalars.len());
        let mut closer = 0.0;
        for (cell, scalars) in gathered.scalars.iter().enumerate() {
            let (edge, width) = (Grid::edge_in_units(cell), Grid::width_in_units(cell));
            let over_s = scalars.map(|[over_s, _]| over_s);
            // s = edge + width·t turns the sums of 1/s and t/s into the count.
            let powers =
                [edge * over_s[0] + width * over_s[1], scalars[0][1], scalars[1][1], scalars[2][1], scalars[3][1]];
            histogram.push([powers[0], powers[1], powers[2]].map(|sum| sum / 2.0));
            closer += powers[0];
            // What t^p in a spline adds to D, and to E = −∫ B(r) · (pairs closer than r) dr.
            let terms: [[f64; 2]; 4] = std::array::from_fn(|p| {
                let slope = p as f64 * powers[p.saturating_sub(1)] / width;
                let area = width * (closer - powers[p + 1]) / (p + 1) as f64;
                [(slope + (dimension - 1) as f64 * over_s[p]) / unit, -area * unit / 2.0]
            });
            for (m, piece) in splines.pieces.get(cell).into_iter().flatten().enumerate() {
                for (coefficient, [d, e]) in piece.iter().zip(terms) {
                    laplacian[cell + m] += coefficient * d;
                    energy[cell + m] += coefficient * e;
                }
            }
        }

        let mut tracked: Vec<_> =
            gathered.tracked.iter().zip(gathered.forces.chunks(dimension * splines.len())).collect();
        tracked.sort_unstable_by_key(|&(particle, _)| particle);
        let forces = tracked.into_iter().map(|(_, rows)| rows).collect::<Vec<_>>().concat();
        PairSums {
            gram: gathered.gram,
            laplacian,
            energy,
            histogram: Histogram(histogram),
            pairs: gathered.pairs / 2,
            forces,
        }
    }
}
