//! Finds the particles near a box, along the first K ≤ 3 axes. A distance along those is never longer than the whole,
//! so no pair is lost in higher dimensions.
//!
//! A k-d tree serves any arrangement. Where the particles fill their bounds, a plain grid is several times faster.

use std::ops::Range;

use kiddo::{ImmutableKdTree, SquaredEuclidean};

use crate::Cell;

/// Grid cells to a cutoff along the first axis. They are read in rows, so thin ones cost nothing.
const THIN: f64 = 4.0;
/// A grid may have this many cells for each particle.
const SPARSEST: f64 = 16.0;

/// The lowest and the highest corner.
pub(super) type Bounds<const K: usize> = [[f64; K]; 2];

pub(super) enum Index<const K: usize> {
    /// With the slot of each particle.
    Tree(Box<ImmutableKdTree<f64, K>>, Vec<u32>),
    /// With the first slot of each cell, and one more.
    Grid(Cells<K>, Vec<u32>),
}

pub(super) struct Cells<const K: usize> {
    origin: [f64; K],
    scales: [f64; K],
    counts: [usize; K],
}

impl<const K: usize> Index<K> {
    /// The index, and the particle in each of its slots. Neighbours get slots close together.
    pub fn new(points: &[[f64; K]], cutoff: f64) -> (Self, Vec<u32>) {
        let [origin, top] = points.iter().fold([points[0]; 2], widened);
        let scales: [f64; K] = std::array::from_fn(|axis| if axis == 0 { THIN } else { 1.0 } / cutoff);
        let counts: [f64; K] = std::array::from_fn(|axis| ((top[axis] - origin[axis]) * scales[axis]).floor() + 1.0);
        if counts.iter().product::<f64>() > SPARSEST * points.len() as f64 {
            return Self::tree(points);
        }
        let cells = Cells { origin, scales, counts: counts.map(|count| count as usize) };
        let number = |x: &[f64; K]| {
            (0..K).rev().fold(0, |number, axis| number * cells.counts[axis] + cells.along(axis, x[axis]))
        };
        let numbers: Vec<usize> = points.iter().map(number).collect();
        let mut starts = vec![0; cells.counts.iter().product::<usize>() + 1];
        numbers.iter().for_each(|&number| starts[number] += 1);
        (1..starts.len()).for_each(|cell| starts[cell] += starts[cell - 1]);
        let mut order = vec![0; points.len()];
        for (particle, &number) in numbers.iter().enumerate().rev() {
            starts[number] -= 1;
            order[starts[number] as usize] = particle as u32;
        }
        (Self::Grid(cells, starts), order)
    }

    pub fn tree(points: &[[f64; K]]) -> (Self, Vec<u32>) {
        let tree = ImmutableKdTree::new_from_slice(points).expect("a frame's particles can be numbered in 32 bits");
        let (order, mut slots): (Vec<u32>, _) =
            (tree.iter().map(|(particle, _)| particle).collect(), vec![0; points.len()]);
        (0..).zip(&order).for_each(|(slot, &particle)| slots[particle as usize] = slot);
        (Self::Tree(Box::new(tree), slots), order)
    }

    /// The radius, in cutoffs, of the batches for which it is best asked. Wider ones need fewer queries, but bring
    /// more particles that are too far.
    pub fn batch_radius(&self) -> f64 {
        if matches!(self, Self::Tree(..)) { 1.5 } else { 1.0 }
    }

    /// Visits runs of slots that hold, among others, every particle within `cutoff` of the bounds, each once.
    #[inline(always)]
    pub fn visit(&self, [low, high]: Bounds<K>, cutoff: f64, mut take: impl FnMut(Range<usize>)) {
        match self {
            Self::Tree(tree, slots) => {
                let (centre, radius) =
                    (std::array::from_fn(|axis| low[axis].midpoint(high[axis])), cutoff + radius([low, high]));
                let ball = tree.query(&centre).within::<SquaredEuclidean<f64>>(radius * radius).unsorted();
                ball.visit(|hit| take(slots[hit.item as usize] as usize..slots[hit.item as usize] as usize + 1));
            }
            Self::Grid(cells, starts) => {
                let across = |axis: usize| {
                    if axis < K {
                        cells.along(axis, low[axis] - cutoff)..cells.along(axis, high[axis] + cutoff) + 1
                    } else {
                        0..1
                    }
                };
                let along = across(0);
                for z in across(2) {
                    for y in across(1) {
                        let row = (z * cells.counts[1.min(K - 1)] + y) * cells.counts[0];
                        take(starts[row + along.start] as usize..starts[row + along.end] as usize);
                    }
                }
            }
        }
    }
}

impl<const K: usize> Cells<K> {
    fn along(&self, axis: usize, x: f64) -> usize {
        (((x - self.origin[axis]) * self.scales[axis]) as usize).min(self.counts[axis] - 1)
    }
}

/// The shifts by whole edges that bring the bounds within the cutoff of the rectangle about the origin.
pub(super) fn images<const K: usize>(
    cell: Option<&Cell>,
    cutoff: f64,
    [low, high]: Bounds<K>,
    images: &mut Vec<[f64; K]>,
) {
    images.clear();
    images.push([0.0; K]);
    let Some(cell) = cell else { return };
    for (axis, &side) in cell.sides()[..K].iter().enumerate().rev().filter(|(_, side)| side.is_finite()) {
        let (reach, earlier) = (side / 2.0 + cutoff, images.len());
        for image in 0..earlier {
            let (from, to) = (-reach - high[axis] - images[image][axis], reach - low[axis] - images[image][axis]);
            for count in (from / side).ceil() as i64..=(to / side).floor() as i64 {
                let mut shifted = images[image];
                cell.shift(&mut shifted, axis, count as f64);
                images.push(shifted);
            }
        }
        images.drain(..earlier);
    }
}

pub(super) fn widened<const K: usize>([low, high]: Bounds<K>, x: &[f64; K]) -> Bounds<K> {
    [
        std::array::from_fn(|a| if x[a] < low[a] { x[a] } else { low[a] }),
        std::array::from_fn(|a| if x[a] > high[a] { x[a] } else { high[a] }),
    ]
}

pub(super) fn radius<const K: usize>([low, high]: Bounds<K>) -> f64 {
    (0..K).map(|axis| (high[axis] - low[axis]).powi(2)).sum::<f64>().sqrt() / 2.0
}
