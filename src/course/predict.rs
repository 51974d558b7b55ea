//! Carries a frame to another time.
//!
//! A model fitted to a few frames drifts off. Where a frame beyond that time is known, the cells are carried on to it and
//! matched with its own, and the miss is shared out over the time in between.

use faer::Mat;
use rayon::prelude::*;

use super::cloud::{Batch, Cloud};
use super::dynamics::Dynamics;
use super::transport::partners;
use crate::base::stream;
use crate::fit::Law;
use crate::simulate::random::subset;
use crate::{Attribute, Axes, Error, Fit, Frame, Recording, Result, Simulation};

/// The most cells that are matched at once. Tuned: more no longer improve the predictions of `benches/cells.py`.
const MATCHED: usize = 400;

/// A frame at another time.
#[derive(Debug, Clone, PartialEq)]
#[non_exhaustive]
pub struct Prediction {
    /// The same particles in the same order. Their weights add up to one, and say how much each has multiplied.
    pub frame: Frame,
    /// How far the model moved them, as a root mean square.
    pub modelled: f64,
    /// The same for the share of the model's miss at the frame beyond, if it leant on one. That part is interpolation.
    pub interpolated: Option<f64>,
}

impl Fit {
    /// Carries a frame to another time under the fitted model. A time course also leans on a frame of the same run that
    /// lies `beyond` that time, and can go backward, without noise.
    pub fn predict(&self, frame: &Frame, time: f64, beyond: Option<&Frame>, seed: u64) -> Result<Prediction> {
        self.check_usable()?;
        self.check_frames([frame].into_iter().chain(beyond))?;
        let span = time - frame.time();
        let (cause, remedy) = if !span.is_finite() {
            (format!("the time is {time}"), "Give a finite one")
        } else if frame.len() < 2 {
            ("the frame has no pairs of particles".into(), "Give one of two or more")
        } else if beyond.is_some_and(|own| (own.time() - time) * span <= 0.0) {
            ("the frame to lean on does not lie beyond that time".into(), "Give one that does, or none")
        } else if span.abs() > FARTHEST * self.data.duration && !self.is_timeless() {
            (
                format!("that is more than {FARTHEST} times as long as all the data"),
                "Give a nearer time, in the unit of the data",
            )
        } else {
            return match &self.course {
                Some(course) => Carrier::new(&course.axes, &course.law).predict(frame, time, beyond, seed),
                None => self.simulated(frame, span, seed),
            };
        };
        Err(Error::new(cause, remedy))
    }

    /// Refuses frames that the fit cannot be about.
    pub(crate) fn check_frames<'a>(&self, mut frames: impl Iterator<Item = &'a Frame>) -> Result<()> {
        let cause = |own: &Frame| match own.dimension() {
            _ if own.is_density() => Some("a density has no particles to carry".into()),
            axes if axes == self.data.dimension => None,
            axes => {
                Some(format!("the particles have {axes} coordinates, and those of the fit {}", self.data.dimension))
            }
        };
        frames.find_map(cause).map_or(Ok(()), |cause| Err(Error::new(cause, "Give particles, read as for the fit")))
    }

    /// One run of any other fit.
    fn simulated(&self, frame: &Frame, span: f64, seed: u64) -> Result<Prediction> {
        if self.is_timeless() {
            return Err(Error::new(
                "this fit does not know how fast the particles move",
                "Fit frames in motion, with --nu",
            ));
        } else if span <= 0.0 {
            return Err(Error::new("only a time course can be carried backward", "Give a --to that is after --from"));
        } else if self.model.order == 2 && frame.velocities().is_none() {
            return Err(Error::new("order 2 needs the velocities of that frame", "Give data that store them"));
        }
        let usual = Simulation::from_fit(self, Some(frame.clone()))?;
        let substeps = ((span / usual.dt * usual.substeps as f64).round() as usize).max(1);
        let own = Simulation {
            dt: span,
            frames: 2,
            substeps,
            warmup: 0,
            population: None,
            recording: Recording::default(),
            seed,
            ..usual
        };
        let (end, mut steps) = (own.run(0)?.last().expect("there are two frames")?, Vec::new());
        end.steps(frame, &mut steps);
        let modelled = (steps.iter().map(|step| step * step).sum::<f64>() / frame.len() as f64).sqrt();
        let weights = (0..frame.len()).map(|cell| frame.weight(cell)).collect();
        Ok(Prediction { frame: weighted(end, weights)?, modelled, interpolated: None })
    }
}

/// No prediction reaches farther, in durations of the data. Far beyond real use, it is a slip of the unit.
const FARTHEST: f64 = 1000.0;

fn weighted(frame: Frame, mut weights: Vec<f64>) -> Result<Frame> {
    let total: f64 = weights.iter().sum();
    weights.iter_mut().for_each(|weight| *weight /= total);
    frame.with_attribute(Attribute::Weight, weights)
}

/// The law of a time course, ready to run.
pub(super) struct Carrier<'a> {
    axes: &'a Axes,
    law: &'a Law,
    dynamics: Dynamics,
}

impl<'a> Carrier<'a> {
    pub fn new(axes: &'a Axes, law: &'a Law) -> Self {
        Self { axes, law, dynamics: Dynamics::new(law, axes.vectors.len()) }
    }

    fn cloud(&self, frame: &Frame, seed: u64) -> Result<Cloud> {
        let known = &self.law.species;
        let is_known = frame.species().is_some_and(|own| own.counts().iter().all(|(name, _)| known.contains(name)));
        if !(known.is_empty() || is_known) {
            return Err(Error::new(
                format!("the fit has the species {known:?}, and the data others"),
                "Read them as for the fit",
            ));
        }
        let order = subset(frame.len(), frame.len(), &mut stream([seed, 0, 0]));
        Ok(Cloud::new(frame, order, known, self.axes, frame.time() / self.law.duration))
    }

    fn carried(&self, cloud: &Cloud, time: f64, seed: u64) -> Cloud {
        let time = time / self.law.duration;
        let carry = |(k, own): (usize, &Batch)| {
            self.dynamics.simulate(own, time - cloud.time, &mut stream([seed, k as u64, time.to_bits()]))
        };
        Cloud { time, batches: cloud.batches.par_iter().enumerate().map(carry).collect(), offset: Vec::new() }
    }

    pub fn predict(&self, frame: &Frame, time: f64, beyond: Option<&Frame>, seed: u64) -> Result<Prediction> {
        let start = self.cloud(frame, seed)?;
        let end = self.carried(&start, time, seed);
        let mut moves = end.by_rows(frame.len()) - start.by_rows(frame.len());
        let mut weights = vec![0.0; frame.len()];
        end.batches
            .iter()
            .for_each(|own| own.rows.iter().zip(&own.mass).for_each(|(&row, &mass)| weights[row] = f64::from(mass)));
        let size = |moves: &Mat<f32>| self.axes.radius * f64::from(moves.norm_l2()) / (start.len() as f64).sqrt();

        let (modelled, mut interpolated) = (size(&moves), None);
        if let Some(beyond) = beyond {
            let share = (time - frame.time()) / (beyond.time() - frame.time());
            let misses = self.misses(&self.carried(&end, beyond.time(), seed), &self.cloud(beyond, seed)?, frame.len());
            let misses = misses * faer::Scale(share as f32);
            interpolated = Some(size(&misses));
            moves += misses;
        }
        // What lies off the axes stays with each cell.
        let moves = self.axes.matrix().transpose()
            * Mat::from_fn(moves.ncols(), moves.nrows(), |axis, cell| f64::from(moves[(cell, axis)]));
        let moves = (0..frame.len()).flat_map(|cell| moves.col_as_slice(cell));
        let positions = frame.positions().iter().zip(moves).map(|(x, step)| x + self.axes.radius * step).collect();
        let moved =
            Frame { positions: Frame::new(time, frame.dimension(), positions)?.positions, time, ..frame.clone() };
        Ok(Prediction { frame: weighted(moved, weights)?, modelled, interpolated })
    }

    /// From each carried cell to its partner among those that were seen, by the rows of a frame of so many.
    fn misses(&self, carried: &Cloud, seen: &Cloud, count: usize) -> Mat<f32> {
        let (x, mut misses) = (carried.by_rows(count), Mat::zeros(count, self.dynamics.axes));
        for kind in (0..self.dynamics.kinds()).filter(|&kind| seen.count(kind) > 0) {
            let rows = Vec::from_iter(carried.batches.iter().flat_map(|own| &own.rows[own.of(kind)]).copied());
            let groups = rows.len().div_ceil(MATCHED);
            let matched = |(group, rows): (usize, &[usize])| {
                let ours = Mat::from_fn(rows.len(), x.ncols(), |cell, axis| x[(rows[cell], axis)]);
                let theirs = seen.draw(kind, rows.len(), (group as f64 + 0.5) / groups as f64);
                let chosen = partners(ours.as_ref(), theirs.as_ref());
                Vec::from_iter((0..rows.len()).map(|cell| theirs.row(chosen[cell]) - ours.row(cell)))
            };
            let found: Vec<_> =
                rows.par_chunks(rows.len().div_ceil(groups.max(1)).max(1)).enumerate().flat_map_iter(matched).collect();
            rows.iter().zip(found).for_each(|(&row, miss)| misses.row_mut(row).copy_from(miss));
        }
        misses
    }
}
