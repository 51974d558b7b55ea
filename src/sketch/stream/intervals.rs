//! Turns the intervals between tracked frames into [`Steps`].

use std::ops::Range;
use std::sync::Arc;

use faer::{Mat, MatRef};
use rayon::prelude::*;

use super::measured::Measured;
use super::moves::narrow;
use super::task::Task;
use crate::base::Symmetric;
use crate::frame::is_same;
use crate::sketch::{MomentCounts, PLANES, StepCounts, StepLayout, StepMoments, Steps};
use crate::terms::Move;

/// Coordinates of a frame whose steps are used. Derived: they give ν to 2% from one interval, and more would cost time.
const TRACKED: usize = 1 << 12;
/// The narrow bands of a large cloud hang on whether its motion is stepped, so one in so many of its particles is used,
/// up to so many coordinates. Tuned: see `benches/crowds.py`.
const OF_LARGE: (usize, usize) = (4, 1 << 14);
/// Rows multiplied at once.
const ROWS: usize = 256;

/// The frames at its start and its end.
pub(super) type Interval<'a> = [&'a Measured; 2];

/// How sparsely a frame's particles are tracked.
pub(super) fn stride(Task { frame, design, .. }: &Task) -> usize {
    let is_large = design.cutoff.is_none() && frame.len() > TRACKED;
    let tracked = (usize::from(is_large) * frame.positions.len() / OF_LARGE.0).clamp(TRACKED, OF_LARGE.1);
    frame.positions.len().div_ceil(tracked).min(frame.len() / 2).max(1)
}

/// Whether two intervals are best added in one go, which spares each the cost of a matrix that is larger than its rows.
pub(super) fn go_together([start, end]: Interval, [next, last]: Interval) -> bool {
    let lengths = [(start, end), (next, last)].map(|(start, end)| end.task.frame.time - start.task.frame.time);
    let (ours, theirs) = (&end.task, &last.task);
    (ours.frame.positions.len() <= TRACKED / 4 || ours.design.kinds() > 1)
        && Arc::ptr_eq(&ours.design, &theirs.design)
        && ours.with_moments == theirs.with_moments
        && is_same(lengths[0], lengths[1])
}

/// The intervals go together, and the two frames of each hold the same particles.
pub(super) fn steps(intervals: &[Interval]) -> Steps {
    let [start, end] = intervals[0];
    let (design, dt) = (&end.task.design, end.task.frame.time - start.task.frame.time);
    let (forces, splines) = (design.layout.forces(), design.splines().len());
    // In many dimensions the distances fill few cells, and the splines of the others are left out of the rows.
    let ends = intervals.iter().flatten().filter_map(|frame| frame.sums.histograms.pairs().occupied());
    let cells = ends
        .reduce(|a, b| a.start.min(b.start)..a.end.max(b.end))
        .filter(|_| design.kinds() == 1 && design.taper.is_none());
    let used =
        cells.map_or([0..0, forces.clone()], |cells| [cells.start..splines.min(cells.end + 3), splines..forces.end]);
    let species = |kind: usize| Rows::new(intervals[0], used.clone()).of_species(intervals, kind);

    let mut steps = Steps { products: Vec::new(), counts: StepCounts::default(), moments: None };
    let (mut moments, mut rows) = (Vec::new(), vec![0.0; intervals.len()]);
    for own in (0..design.kinds()).into_par_iter().map(species).collect::<Vec<_>>() {
        steps.products.push(own.products);
        steps.counts.add(own.counts);
        moments.extend(own.moments);
        rows.iter_mut().zip(own.rows).for_each(|(all, own)| *all += own);
    }
    steps.counts.scatter = dt * intervals.iter().map(|[_, end]| end.scatter).sum::<f64>();
    if end.task.with_moments {
        let (lagged, mut laplacian) = (steps.counts.jerk_count, Mat::zeros(forces.len(), design.kinds()));
        let mut counts = MomentCounts { lagged, lagged_per_time: lagged / dt, ..MomentCounts::default() };
        for ([_, end], rows) in intervals.iter().zip(rows) {
            counts.rows += rows;
            if let Some(own) = &end.tracked {
                laplacian += dt * own.laplacian.subrows(0, forces.len());
                continue;
            }
            let (own, frame) = (&end.sums.rates.laplacian, &end.task.frame);
            let coordinates = design.layout.of(Move::Step).map_or(0.0, |column| own.row(column).sum());
            laplacian += dt * rows / coordinates.max(1.0) * own.subrows(0, forces.len());
            // The tracked particles are the same few in every frame.
            counts.doubt += ((1.0 - 1.0 / stride(&end.task) as f64) * frame.dimension as f64 * rows).sqrt();
        }
        steps.moments = Some(StepMoments { products: moments, laplacian, counts });
    }
    steps
}

/// What the particles of one species add.
struct OfSpecies {
    products: Symmetric,
    moments: Option<Symmetric>,
    counts: StepCounts,
    /// For each interval.
    rows: Vec<f64>,
}

/// The z of one particle after another, a row for each axis.
struct Rows {
    /// The columns of F that are used.
    used: [Range<usize>; 2],
    /// The place in z of each entry of a row, and what makes up for narrowing lengths in units of the grid.
    places: Vec<(usize, f64)>,
    dt: f64,
    values: Vec<f32>,
    /// Their sum over the particles.
    totals: Vec<f32>,
    step: Vec<f64>,
    last: Vec<f64>,
    counts: StepCounts,
}

impl Rows {
    fn new([start, end]: Interval, used: [Range<usize>; 2]) -> Self {
        let (design, frame) = (&end.task.design, &end.task.frame);
        let (z, dt, unit) =
            (StepLayout::of(&design.layout), frame.time - start.task.frame.time, design.splines().grid.unit());
        let forces = || used.iter().cloned().flatten();
        let mut places: Vec<(usize, f64)> = forces().map(|k| (k, dt / 2.0)).collect();
        places.extend(z.rotations().map(|k| (k, dt * unit)).chain([(z.step(), unit)]));
        if end.task.with_moments {
            places.extend(forces().map(|k| (z.change(k), dt)).chain([(z.before(), unit)]));
        }
        let (totals, step) = (vec![0.0; frame.dimension * places.len()], vec![0.0; frame.dimension]);
        Self { used, places, dt, values: Vec::new(), totals, last: step.clone(), step, counts: StepCounts::default() }
    }

    fn of_species(mut self, intervals: &[Interval], kind: usize) -> OfSpecies {
        let (task, width) = (&intervals[0][1].task, self.places.len());
        let (design, dimension, z) = (&task.design, task.frame.dimension, StepLayout::of(&task.design.layout));
        let (mut sum, mut means, mut rows) = (Symmetric::zeros(width), Vec::new(), Vec::new());
        for &[start, end] in intervals {
            let (before, stride) = (&start.task.frame, stride(&end.task));
            let kinds = before.kinds_among(&design.species);
            let own = |&i: &usize| kinds.get(i).is_none_or(|&own| usize::from(own) == kind);
            let inside = |&i: &usize| design.taper.as_ref().is_none_or(|taper| taper.weight(before, i) > 0.0);
            let mut count = 0;
            for particle in (0..before.len()).step_by(stride).filter(own).filter(inside) {
                self.push([start, end], particle, particle / stride);
                count += 1;
                if self.values.len() >= ROWS * width {
                    self.multiply(&mut sum);
                }
            }
            means.extend(self.totals.iter_mut().map(|total| std::mem::take(total) / (count.max(1) as f32).sqrt()));
            self.counts.free += ((count.max(1) - 1) * dimension) as f64;
            rows.push((count * dimension) as f64);
        }
        self.multiply(&mut sum);
        let moments = task.with_moments.then(|| self.spread(&sum, z.width()));
        let plain = self.places.partition_point(|&(place, _)| place < z.len());
        let means = MatRef::from_row_major_slice(&means, means.len() / width, width);
        sum.add_product([0..plain, 0..0], means.subcols(0, plain), -1.0);
        OfSpecies { products: self.spread(&sum, z.len()), moments, counts: self.counts, rows }
    }

    /// The sums of the rows as those of so many leading entries of z.
    fn spread(&self, sums: &Symmetric, size: usize) -> Symmetric {
        let places = &self.places[..self.places.partition_point(|&(place, _)| place < size)];
        let mut products = Symmetric::zeros(size);
        for (l, &(column, scale)) in places.iter().enumerate() {
            for (k, &(row, other)) in places.iter().enumerate().skip(l) {
                products[(row, column)] = sums[(k, l)] * (scale / self.dt) * other;
            }
        }
        products
    }

    fn multiply(&mut self, sum: &mut Symmetric) {
        let width = sum.size();
        let rows = MatRef::from_row_major_slice(&self.values, self.values.len() / width, width);
        sum.add_product([0..width, 0..0], rows, 1.0);
        self.values.clear();
    }

    /// The particle is the `number`-th of those tracked.
    fn push(&mut self, [start, end]: Interval, particle: usize, number: usize) {
        let (before, now, design) = (&start.task.frame, &end.task.frame, &end.task.design);
        let (columns, dimension, unit) = (design.layout.forces().len(), now.dimension, design.splines().grid.unit());
        now.step(particle, before.position(particle), &mut self.step);
        self.last.fill(0.0);
        if let Some((earlier, row)) =
            start.task.before.last().and_then(|frame| Some((frame, before.row_in(frame, particle)?)))
        {
            before.step(particle, earlier.position(row), &mut self.last);
            let (dt, gone) = (now.time - before.time, before.time - earlier.time);
            let squares: f64 =
                self.step.iter().zip(&self.last).map(|(step, last)| (step / dt - last / gone).powi(2)).sum();
            self.counts.jerks += squares / (dt.recip() + gone.recip());
            self.counts.jerk_count += dimension as f64;
        }

        let open = |axis: usize| axis < dimension && !now.is_periodic(axis);
        let place = |a: usize| before.position(particle)[a] + self.step[a] / 2.0 - start.task.extent.centre[a];
        for axis in 0..dimension {
            let turn = |(a, b): (usize, usize)| match open(a) && open(b) {
                true if axis == a => -place(b),
                true if axis == b => place(a),
                _ => 0.0,
            };
            let [early, late] =
                [start, end].map(|end| &end.sums.forces[(number * dimension + axis) * columns..][..columns]);
            let forces = || self.used.iter().map(|used| early[used.clone()].iter().zip(&late[used.clone()]));
            forces().for_each(|forces| self.values.extend(forces.map(|(early, late)| early + late)));
            self.values.extend(PLANES.map(|plane| narrow(turn(plane) / unit)));
            // The step that all share is taken off before narrowing, but the moments need each particle's own.
            let shared = if open(axis) && !end.task.with_moments {
                end.task.extent.centre[axis] - start.task.extent.centre[axis]
            } else {
                0.0
            };
            self.values.push(narrow((self.step[axis] - shared) / unit));
            if end.task.with_moments {
                forces().for_each(|forces| self.values.extend(forces.map(|(early, late)| late - early)));
                self.values.push(narrow(self.last[axis] / unit));
            }
        }
        let added = &self.values[self.values.len() - self.totals.len()..];
        self.totals.iter_mut().zip(added).for_each(|(total, row)| *total += row);
    }
}
