//! The partners of each particle in double precision, for work that needs the pairs themselves and not their sums.

use std::ops::Range;

use fearless_simd::prelude::*;
use fearless_simd::{Level, dispatch, f64x8};
use rayon::prelude::*;

use super::index::{Index, images, radius, widened};
use super::sight::Sight;
use super::tree::{BATCH, Tree};
use crate::Frame;

const LANES: usize = 8;
/// The particles in one piece of work.
const SHARE: usize = 256;
/// So few particles are paired faster than they are indexed.
const FEW: usize = 64;
/// Up to so many, all pairs take little longer than the tree does. Derived from the partners that it leaves.
pub(super) const MOST_WITH_ALL: usize = 1 << 15;

/// One particle and its partners.
pub(crate) struct Around {
    pub particle: usize,
    count: usize,
    dimension: usize,
    /// The gaps along each axis, their squared lengths, the partners' numbers, and any weights. Each has room for one
    /// more vector.
    rows: Vec<Vec<f64>>,
}

impl Around {
    pub fn dimension(&self) -> usize {
        self.dimension
    }

    /// X_i − X_j along one axis, by the nearest image.
    pub fn gaps(&self, axis: usize) -> &[f64] {
        &self.rows[axis][..self.count]
    }

    pub fn squares(&self) -> &[f64] {
        self.gaps(self.dimension)
    }

    pub fn partners(&self) -> impl Iterator<Item = usize> {
        self.gaps(self.dimension + 1).iter().map(|&number| number as u32 as usize)
    }

    /// `None` if each partner counts once.
    pub fn weights(&self) -> Option<&[f64]> {
        (self.rows.len() > self.dimension + 2).then(|| self.gaps(self.dimension + 2))
    }
}

/// Folds every particle, with its partners within the cutoff, into one of several results. Which one, and in what
/// order, does not depend on the threads. A periodic cell needs a cutoff, of at most its largest.
///
/// In a large frame without a cutoff, far partners come in weighted groups, so that the time grows only as the frame.
pub(crate) fn fold_around<T: Send>(
    frame: &Frame,
    cutoff: Option<f64>,
    start: impl Fn() -> T + Sync,
    visit: impl Fn(&mut T, &Around) + Sync,
) -> Vec<T> {
    fold(frame, Sight { cutoff, ..Sight::default() }, cutoff.is_none() && frame.len() > MOST_WITH_ALL, start, visit)
}

/// The same with each partner on its own, however many there are.
pub(crate) fn fold_around_each<T: Send>(
    frame: &Frame,
    cutoff: Option<f64>,
    start: impl Fn() -> T + Sync,
    visit: impl Fn(&mut T, &Around) + Sync,
) -> Vec<T> {
    fold(frame, Sight { cutoff, ..Sight::default() }, false, start, visit)
}

pub(super) fn fold<T: Send>(
    frame: &Frame,
    sight: Sight,
    grouped: bool,
    start: impl Fn() -> T + Sync,
    visit: impl Fn(&mut T, &Around) + Sync,
) -> Vec<T> {
    let weighted = grouped || frame.weights().is_some();
    let shares = |feed: Feed| {
        let work = |first: usize| {
            let mut result = start();
            let share = first..frame.len().min(first + SHARE);
            feed(share, &mut Picker::new(frame, sight, weighted, &mut |around| visit(&mut result, around)));
            result
        };
        if frame.len() <= SHARE {
            return vec![work(0)];
        }
        (0..frame.len()).into_par_iter().step_by(SHARE).map(work).collect()
    };
    match (sight.cutoff.filter(|_| frame.len() > FEW || (frame.cell.is_some() && !frame.is_empty())), frame.dimension) {
        (None, _) if grouped => {
            let tree = Tree::new(frame);
            shares(&|share, picker| picker.through(&tree, share))
        }
        (None, _) => shares(&|share, picker| picker.among_all(share)),
        (Some(cutoff), 1) => indexed::<1, _>(frame, cutoff, shares),
        (Some(cutoff), 2) => indexed::<2, _>(frame, cutoff, shares),
        (Some(cutoff), _) => indexed::<3, _>(frame, cutoff, shares),
    }
}

/// Feeds a share of the particles, counted in any fixed order, to a picker.
type Feed<'a> = &'a (dyn Fn(Range<usize>, &mut Picker) + Sync);

/// Lends `shares` a feed that asks the index once for each batch of particles.
fn indexed<const K: usize, T>(frame: &Frame, cutoff: f64, shares: impl Fn(Feed) -> T) -> T {
    let (mut positions, d) = (frame.positions.clone(), frame.dimension);
    frame.cell().inspect(|cell| positions.chunks_exact_mut(d).for_each(|x| cell.wrap(x)));
    let heads: Vec<[f64; K]> = positions.chunks_exact(d).map(|x| std::array::from_fn(|axis| x[axis])).collect();
    let (index, order) = Index::new(&heads, cutoff);
    let along = |axis: usize| order.iter().map(|&i| positions[i as usize * d + axis]).collect();
    let mut rows: Vec<Vec<f64>> = (0..d).map(along).chain([order.iter().map(|&i| f64::from(i)).collect()]).collect();
    rows.extend(frame.weights().map(|weights| order.iter().map(|&i| weights[i as usize]).collect()));

    shares(&|share, picker| {
        let (sight, mut shifts) = (picker.sight, Vec::new());
        let is_wanted = |&i: &usize| sight.wanted.is_none_or(|wanted| wanted[i]);
        let mut waiting = order[share].iter().map(|&i| i as usize).filter(is_wanted).peekable();
        while let Some(&first) = waiting.peek() {
            let (mut bounds, mut members) = ([heads[first]; 2], Vec::new());
            while let Some(i) =
                waiting.next_if(|&i| radius(widened(bounds, &heads[i])) <= index.batch_radius() * cutoff)
            {
                bounds = widened(bounds, &heads[i]);
                members.push(i);
            }
            images(frame.cell(), cutoff, bounds, &mut shifts);
            picker.candidates.iter_mut().for_each(Vec::clear);
            for shift in &shifts {
                let shifted = bounds.map(|corner| std::array::from_fn(|axis| corner[axis] + shift[axis]));
                index.visit(shifted, cutoff, |run| {
                    for (axis, (to, from)) in picker.candidates.iter_mut().zip(&rows).enumerate() {
                        let shift = shift.get(axis).unwrap_or(&0.0);
                        to.extend(from[run.clone()].iter().map(|x| x - shift));
                    }
                });
            }
            picker.pad();
            members.into_iter().for_each(|i| picker.pick(i, &positions[i * d..][..d]));
        }
    })
}

/// Picks the partners of one particle after another from the same candidates.
struct Picker<'a> {
    frame: &'a Frame,
    sight: Sight<'a>,
    limit: f64,
    /// Room for the places of the partners that are felt, and for one row of them.
    felt: (Vec<usize>, Vec<f64>),
    /// A row for each axis, one of the particles' numbers, and one of any weights.
    candidates: Vec<Vec<f64>>,
    /// The particle's coordinates, each with the period of its axis if the index has not dealt with that, or zero.
    centre: Vec<[f64; 2]>,
    around: Around,
    visit: &'a mut dyn FnMut(&Around),
}

impl<'a> Picker<'a> {
    fn new(frame: &'a Frame, sight: Sight<'a>, weighted: bool, visit: &'a mut dyn FnMut(&Around)) -> Self {
        let period =
            |axis| frame.cell().filter(|_| axis >= 3 && frame.is_periodic(axis)).map(|cell| cell.sides()[axis]);
        let (dimension, rows) = (frame.dimension, frame.dimension + 1 + usize::from(weighted));
        Self {
            frame,
            sight,
            felt: Default::default(),
            limit: sight.cutoff.map_or(f64::INFINITY, |cutoff| cutoff * cutoff),
            candidates: vec![Vec::new(); rows],
            centre: (0..frame.dimension).map(|axis| [0.0, period(axis).unwrap_or(0.0)]).collect(),
            around: Around { particle: 0, count: 0, dimension, rows: vec![Vec::new(); rows + 1] },
            visit,
        }
    }

    fn among_all(&mut self, share: Range<usize>) {
        let (frame, wanted) = (self.frame, self.sight.wanted);
        let mut share = share.filter(|&i| wanted.is_none_or(|wanted| wanted[i])).peekable();
        if share.peek().is_none() {
            return;
        }
        (0..frame.dimension).for_each(|axis| self.candidates[axis].extend(frame.particles().map(|x| x[axis])));
        self.candidates[frame.dimension].extend((0..frame.len()).map(|i| i as f64));
        frame.weights().inspect(|weights| self.candidates[frame.dimension + 1].extend(*weights));
        self.pad();
        share.for_each(|particle| self.pick(particle, frame.position(particle)));
    }

    fn through(&mut self, tree: &Tree, share: Range<usize>) {
        let frame = self.frame;
        for batch in share.clone().step_by(BATCH).map(|first| first..share.end.min(first + BATCH)) {
            self.candidates.iter_mut().for_each(Vec::clear);
            tree.visit(batch.clone(), |x, number, weight| {
                let values = x.iter().copied().chain([number as f64, weight]);
                self.candidates.iter_mut().zip(values).for_each(|(row, value)| row.push(value));
            });
            self.pad();
            tree.order[batch].iter().for_each(|&own| self.pick(own as usize, frame.position(own as usize)));
        }
    }

    /// Fills the last vector with candidates that are near nothing.
    fn pad(&mut self) {
        let length = self.candidates[0].len().next_multiple_of(LANES);
        self.candidates.iter_mut().for_each(|row| row.resize(length, f64::NAN));
        self.around.rows.iter_mut().for_each(|row| row.resize(row.len().max(length + LANES), 0.0));
    }

    fn pick(&mut self, particle: usize, x: &[f64]) {
        self.centre.iter_mut().zip(x).for_each(|(centre, &x)| centre[0] = x);
        self.around.particle = particle;
        self.around.count = dispatch!(Level::new(), simd => self.compress(simd));
        let (felt, copy) = &mut self.felt;
        if self.sight.select(&self.around, felt) {
            for row in &mut self.around.rows {
                copy.clear();
                copy.extend(felt.iter().map(|&k| row[k]));
                row[..copy.len()].copy_from_slice(copy);
            }
            self.around.count = felt.len();
        }
        (self.visit)(&self.around);
    }

    #[inline(always)]
    fn compress<S: Simd>(&mut self, simd: S) -> usize {
        let (d, rows, mut count) = (self.centre.len(), &mut self.around.rows, 0);
        for start in (0..self.candidates[0].len()).step_by(LANES) {
            let mut squared = f64x8::splat(simd, 0.0);
            for (row, &centre) in self.candidates.iter().zip(&self.centre) {
                let gap = gap(simd, &row[start..], centre);
                squared += gap * gap;
            }
            let numbers = f64x8::from_slice(simd, &self.candidates[d][start..][..LANES]);
            let near = squared.simd_lt(self.limit) & numbers.simd_ne(self.around.particle as f64);
            for ((to, row), &centre) in rows.iter_mut().zip(&self.candidates).zip(&self.centre) {
                gap(simd, &row[start..], centre).compress(near).store_slice(&mut to[count..][..LANES]);
            }
            squared.compress(near).store_slice(&mut rows[d][count..][..LANES]);
            for (to, row) in rows[d + 1..].iter_mut().zip(&self.candidates[d..]) {
                f64x8::from_slice(simd, &row[start..][..LANES]).compress(near).store_slice(&mut to[count..][..LANES]);
            }
            count += near.to_bitmask().count_ones() as usize;
        }
        count
    }
}

#[inline(always)]
fn gap<S: Simd>(simd: S, others: &[f64], [x, period]: [f64; 2]) -> f64x8<S> {
    let gap = f64x8::splat(simd, x) - f64x8::from_slice(simd, &others[..LANES]);
    if period > 0.0 { gap - (gap / period).round_ties_even() * period } else { gap }
}
