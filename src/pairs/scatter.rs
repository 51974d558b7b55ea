//! The pair loop: finds the cells of sixteen partners at a time, and adds each to its own.

use std::ops::Range;

use fearless_simd::f32x16;
use fearless_simd::prelude::*;

use super::lanes::{Fours, by_partner, channels, locate, powers, wanted};
use super::moments::{Moments, WASTE};
use super::points::{LANES, Points};

/// Vectors of partners whose cells are found before any is added, so that the square roots overlap.
const VECTORS: usize = 4;
const HALF: usize = LANES / 2;

/// Which of the two scalar channels to gather. One alone takes the last lane.
#[derive(Clone, Copy, PartialEq)]
pub(super) enum Scalars {
    Both,
    /// Both, with each partner weighted by its coordinate after the last.
    Weighted,
    Inverse,
    Fraction,
}

/// For each vector of partners in a batch, each group of channels and then the powers.
pub(super) struct Scatter<S: Simd>(Vec<Fours<S>>);

impl<S: Simd> Scatter<S> {
    #[inline(always)]
    pub fn new(simd: S, groups: usize) -> Self {
        Self(vec![[f32x16::splat(simd, 0.0); 4]; VECTORS * (groups + 1)])
    }

    /// Adds the pairs between a particle at `centre` and some of the `partners`, except one at `skip`.
    #[inline(never)]
    pub fn add(
        &mut self,
        moments: &mut Moments<S>,
        scalars: Scalars,
        centre: &[f32],
        partners: &Points,
        range: Range<usize>,
        skip: usize,
    ) {
        // The same code several times over, so that the loops over axes unroll where they are short.
        moments.simd.vectorize(
            #[inline(always)]
            || match (centre.len(), scalars) {
                (1, Scalars::Both) => self.add_inlined(moments, Scalars::Both, &centre[..1], partners, range, skip),
                (2, Scalars::Both) => self.add_inlined(moments, Scalars::Both, &centre[..2], partners, range, skip),
                (3, Scalars::Both) => self.add_inlined(moments, Scalars::Both, &centre[..3], partners, range, skip),
                (2, Scalars::Weighted) => {
                    self.add_inlined(moments, Scalars::Weighted, &centre[..2], partners, range, skip)
                }
                (3, Scalars::Inverse | Scalars::Fraction) => {
                    self.add_inlined(moments, scalars, &centre[..3], partners, range, skip)
                }
                _ => self.add_inlined(moments, scalars, centre, partners, range, skip),
            },
        );
    }

    #[inline(always)]
    fn add_inlined(
        &mut self,
        moments: &mut Moments<S>,
        scalars: Scalars,
        centre: &[f32],
        partners: &Points,
        range: Range<usize>,
        skip: usize,
    ) {
        let (simd, span, groups) = (moments.simd, moments.span, groups(centre.len(), scalars));
        let (sums, staged) = (&mut moments.sums[..(WASTE + 1) * groups], &mut self.0[..VECTORS * (groups + 1)]);
        let (zero, mut reached, mut cells) = (f32x16::splat(simd, 0.0), moments.reached, [[0u8; LANES]; VECTORS]);

        for first in range.clone().step_by(VECTORS * LANES) {
            let starts = (first..range.end).step_by(LANES);
            for ((staged, cells), start) in staged.chunks_exact_mut(groups + 1).zip(&mut cells).zip(starts.clone()) {
                let squared = partners.squared_distances(simd, centre, start);
                let pairs = locate(squared, span, wanted(simd, start, range.end, skip), &mut reached);
                for (group, out) in staged[..groups].iter_mut().enumerate() {
                    let mut four = [zero; 4];
                    for (axis, channel) in (4 * group..).zip(&mut four) {
                        if let Some(&x) = centre.get(axis) {
                            *channel = (f32x16::splat(simd, x) - partners.load(simd, axis, start)) * pairs.inverse;
                        }
                    }
                    match scalars {
                        _ if group + 1 < groups => {}
                        Scalars::Both | Scalars::Weighted => (four[2], four[3]) = (pairs.held, pairs.t),
                        Scalars::Inverse => four[3] = pairs.held,
                        Scalars::Fraction => four[3] = pairs.t,
                    }
                    *out = by_partner(four);
                }
                let weight =
                    if scalars == Scalars::Weighted { partners.load(simd, centre.len(), start) } else { zero + 1.0 };
                let (t, first) = (pairs.t, weight * pairs.t);
                (staged[groups], *cells) = (by_partner([weight, first, first * t, first * t * t]), pairs.cells);
            }
            for ((staged, cells), start) in staged.chunks_exact(groups + 1).zip(&cells).zip(starts) {
                for half in [0, HALF] {
                    if start + half >= range.end {
                        break;
                    }
                    // Eight cells are read at once, before any sum is stored, which keeps the loads from waiting.
                    let eight = u64::from_le_bytes(cells.as_chunks::<HALF>().0[half / HALF]);
                    for j in 0..HALF {
                        let (cell, powers) = ((eight >> (8 * j)) as usize & WASTE, powers(&staged[groups], half + j));
                        for (sum, fours) in sums[cell * groups..][..groups].iter_mut().zip(staged) {
                            *sum += powers * channels(fours, half + j);
                        }
                    }
                }
            }
        }
        moments.reached = reached;
    }
}

/// Vectors that the channels of a pair fill.
#[inline(always)]
pub(super) fn groups(dimension: usize, scalars: Scalars) -> usize {
    (dimension + 1 + usize::from(matches!(scalars, Scalars::Both | Scalars::Weighted))).div_ceil(4)
}
