//! Where a radial confinement has its centre, if the user does not say.
//!
//! Pair forces do not move the centre of mass, so a well draws it to its own centre. That is taken to be where it rests
//! in the first frames, or where it is heading. The origin is kept unless the frames speak against it, since a
//! simulated well is usually there exactly.

use std::f64::consts::TAU;
use std::sync::Arc;

use faer::linalg::solvers::DenseSolveCore;
use faer::{Col, Mat};
use serde::{Deserialize, Serialize};

use super::Sketch;
use super::stream::task::Queued;
use crate::base::vector::length;
use crate::{Confinement, Frame, Model, Point, Sampling};

/// The coordinates that are looked at, and what a frame counts as at least. They wait in memory until then.
const COORDINATES: usize = 1 << 20;
const SMALLEST: usize = 20;
/// So many standard errors are beyond chance. Derived: that happens about once in 10,000 times.
const SURE: f64 = 4.0;
/// The stretches of the frames whose scatter gives the error of their mean.
const BLOCKS: usize = 8;
/// Fewer steps of the centre of mass do not show their noise.
const FEWEST_STEPS: usize = 8;
/// In a periodic cell the mean must be so marked for its motion to be used. Otherwise particles cross the far side, and
/// the jumps of the mean pass for a pull. Derived: a Gaussian cloud then has that side seven standard deviations away.
const COMPACT: f64 = 0.9;
/// A well that is not harmonic may be off from where a harmonic one would be by this share of the way left. Tuned.
const ANHARMONIC: f64 = 0.5;
/// A cloud counts as falling towards the origin within this cosine, and from up to so many times its size. Tuned.
const TOWARDS: f64 = 0.9;
const NEAR: f64 = 10.0;

const FOUND: &str = "the centre of the confinement was found from the first frames, and the bands do not allow for its \
                     error; give --centre if it is known";
const DIFFERENT: &str = "each sketch is about a centre of its own, and their mean is shown; give all the same --centre \
                         to fit one well";

/// The first frames of any slice, so that slices of one run agree.
#[derive(Debug, Clone, Default, Serialize, Deserialize)]
pub(super) struct Search {
    runs: Vec<Vec<Arc<Frame>>>,
    size: usize,
    /// The batches that wait for the centre.
    pub waiting: Vec<Vec<Queued>>,
}

/// A frame as seen from the mean position of all.
struct Moments {
    mean: Vec<f64>,
    /// The means of |x|² and of |x|² x.
    square: f64,
    skew: Vec<f64>,
}

/// The motion of the centre of mass as `drift` − `rate` × its offset, each with its standard error.
struct Relaxation {
    drift: (Vec<f64>, f64),
    rate: (f64, f64),
}

impl Search {
    /// `None` if the model needs none.
    pub fn new(model: Model) -> Option<Self> {
        (model.confinement == Confinement::Radial && model.centre.is_none() && !model.is_of_agents())
            .then(Self::default)
    }

    pub fn is_full(&self) -> bool {
        self.size >= COORDINATES
    }

    pub fn offer(&mut self, frame: &Arc<Frame>, starts_run: bool) {
        if !self.is_full() {
            self.size += frame.positions.len().max(SMALLEST);
            self.runs.extend((starts_run || self.runs.is_empty()).then(Vec::new));
            self.runs.last_mut().into_iter().for_each(|run| run.extend((!frame.is_empty()).then(|| Arc::clone(frame))));
        }
    }

    /// Gives the sketch its centre, and returns the batches that waited.
    pub fn settle(self, sketch: &mut Sketch) -> Vec<Vec<Queued>> {
        sketch.centre = self.centre(sketch.model);
        if sketch.centre.is_some() {
            sketch.note(FOUND);
        }
        self.waiting
    }

    /// `None` is the origin.
    fn centre(&self, model: Model) -> Option<Point> {
        let frames: Vec<&Frame> = self.runs.iter().flatten().map(Arc::as_ref).collect();
        let first = *frames.first().filter(|first| first.dimension <= 3)?;
        let (middle, clarity) = middle(&frames);
        let runs =
            Vec::from_iter(self.runs.iter().map(|run| Vec::from_iter(run.iter().map(|own| Moments::of(own, &middle)))));
        let all: Vec<&Moments> = runs.iter().flatten().collect();

        let square = all.iter().map(|own| own.square).sum::<f64>() / all.len() as f64;
        let scatter = |frames: usize| {
            let means = Vec::from_iter(all.chunks(frames).map(|own| length(&mean(own.iter().map(|own| &own.mean)))));
            length(&means).powi(2) / means.len() as f64
        };
        // In a short run the mean keeps the error that it began with, which its scatter does not show.
        let blocks = scatter(all.len().div_ceil(BLOCKS));
        let samples = first.effective_count()[0] * (scatter(1) / blocks).max(runs.len() as f64);
        let wander = blocks / BLOCKS.min(all.len()) as f64;
        // A well that is not harmonic pulls at a lopsided cloud even when its mean is at the centre.
        let lopsided = length(&mean(all.iter().map(|own| &own.skew))) / square;
        let mut doubt = SURE * (square / samples + wander).sqrt() / clarity + lopsided;

        let (mut centre, from_origin) = (middle.clone(), |x: &[f64]| offset(first, x, &[0.0; 3]));
        match self.relaxation(model, &runs).filter(|_| clarity > COMPACT) {
            Some(Relaxation { drift: (drift, drift_sd), rate: (rate, rate_sd) }) if rate > SURE * rate_sd => {
                centre.iter_mut().zip(&drift).for_each(|(x, drift)| *x += drift / rate);
                doubt = lopsided + (SURE * drift_sd + length(&drift) * (ANHARMONIC + SURE * rate_sd / rate)) / rate;
            }
            Some(Relaxation { drift: (drift, sd), .. }) => {
                let away = from_origin(&middle);
                let inwards = -drift.iter().zip(&away).map(|(drift, x)| drift * x).sum::<f64>() / length(&away);
                // Nothing shows how far it has yet to fall.
                if inwards > (SURE * sd).max(TOWARDS * length(&drift)) && length(&away) < NEAR * square.sqrt() {
                    return None;
                }
            }
            None => {}
        }
        Point::new(&centre).ok().filter(|_| length(&from_origin(&centre)) > doubt)
    }

    /// By least squares on the velocity of the centre of mass, or at order 2 on its acceleration.
    fn relaxation(&self, model: Model, runs: &[Vec<Moments>]) -> Option<Relaxation> {
        let (d, mut rows) = (runs.iter().flatten().next()?.mean.len(), Vec::new());
        for (frames, moments) in self.runs.iter().zip(runs).filter(|_| model.sampling != Sampling::Equilibrium) {
            let span = |t: usize| frames[t + 1].time - frames[t].time;
            let velocity = |t: usize, axis: usize| (moments[t + 1].mean[axis] - moments[t].mean[axis]) / span(t);
            let times = usize::from(model.inertial)..frames.len().saturating_sub(1);
            for (t, axis) in times.flat_map(|t| (0..d).map(move |axis| (t, axis))) {
                let [now, next] = [t, t + 1].map(|t| moments[t].mean[axis]);
                // The error of a sample's mean is in the step too, and would pass for a pull back.
                let is_sample = model.sampling == Sampling::Independent || frames[t].len() != frames[t + 1].len();
                let mut row = Vec::from_iter((0..d).map(|other| f64::from(other == axis)));
                row.push(if is_sample { -now.midpoint(next) } else { -now });
                match model.inertial.then(|| velocity(t - 1, axis)) {
                    Some(before) => row.extend([before, (velocity(t, axis) - before) / span(t)]),
                    None => row.push(velocity(t, axis)),
                }
                rows.push(row);
            }
        }
        let width = rows.first().filter(|_| rows.len() >= FEWEST_STEPS * d)?.len() - 1;
        let design = Mat::from_fn(rows.len(), width, |row, column| rows[row][column]);
        let motion = Col::from_fn(rows.len(), |row| rows[row][width]);
        let inverse = (design.transpose() * &design).partial_piv_lu().inverse();
        let found = &inverse * (design.transpose() * &motion);
        let variance = (&motion - &design * &found).squared_norm_l2() / (rows.len() - width) as f64;
        let sd = |k: usize| (variance * inverse[(k, k)]).sqrt();
        Some(Relaxation { drift: ((0..d).map(|axis| found[axis]).collect(), sd(0)), rate: (found[d], sd(d)) })
    }
}

impl Moments {
    fn of(frame: &Frame, middle: &[f64]) -> Self {
        let (zeros, total) = (vec![0.0; frame.dimension], frame.effective_count()[1]);
        let mut sums = Self { mean: zeros.clone(), square: 0.0, skew: zeros };
        for (particle, x) in frame.particles().enumerate() {
            let (x, weight) = (offset(frame, x, middle), frame.weight(particle) / total);
            let square = length(&x).powi(2);
            sums.square += weight * square;
            for (axis, x) in x.into_iter().enumerate() {
                sums.mean[axis] += weight * x;
                sums.skew[axis] += weight * square * x;
            }
        }
        sums
    }
}

/// The mean position, which along a periodic axis is that of an angle; and how marked it is there, from 0 to 1.
fn middle(frames: &[&Frame]) -> (Vec<f64>, f64) {
    let (first, d) = (frames[0], frames[0].dimension);
    let average = |value: &dyn Fn(&[f64]) -> f64| {
        let sum = |frame: &Frame| frame.particles().enumerate().map(|(i, x)| frame.weight(i) * value(x)).sum::<f64>();
        frames.iter().map(|frame| sum(frame) / frame.effective_count()[1]).sum::<f64>() / frames.len() as f64
    };
    let plain = Vec::from_iter((0..d).map(|axis| average(&|x| x[axis])));
    let (Some(cell), mut middle, mut clarity) = (first.cell(), plain.clone(), 1f64) else { return (plain, 1.0) };
    for axis in (0..d).filter(|&axis| first.is_periodic(axis)) {
        let wave = cell.reciprocal(axis);
        let angle = |x: &[f64]| TAU * (0..x.len()).map(|k| wave[k] * (x[k] - plain[k])).sum::<f64>();
        let (sine, cosine) = (average(&|x| angle(x).sin()), average(&|x| angle(x).cos()));
        cell.shift(&mut middle, axis, sine.atan2(cosine) / TAU);
        clarity = clarity.min(sine.hypot(cosine));
    }
    (middle, clarity)
}

/// By the nearest image.
fn offset(frame: &Frame, x: &[f64], from: &[f64]) -> Vec<f64> {
    let mut offset = Vec::from_iter(x.iter().zip(from).map(|(x, from)| x - from));
    frame.cell().inspect(|cell| cell.wrap(&mut offset));
    offset
}

fn mean<'a>(vectors: impl Iterator<Item = &'a Vec<f64>>) -> Vec<f64> {
    let all = Vec::from_iter(vectors);
    (0..all[0].len()).map(|axis| all.iter().map(|own| own[axis]).sum::<f64>() / all.len() as f64).collect()
}

impl Sketch {
    /// That of a radial confinement, as given or as found. `None` is the origin of more than three axes.
    pub(crate) fn centre(&self) -> Option<Point> {
        self.model.centre.or(self.centre).or_else(|| Point::origin(self.data().dimension))
    }

    /// Takes the mean of the two centres, by their frames, now that the census holds those of the `other` too.
    pub(super) fn merge_centre(&mut self, other: &Self) {
        let share = other.census.frames() as f64 / self.census.frames().max(1) as f64;
        let Some((ours, theirs)) = self.centre().zip(other.centre()).filter(|_| self.centre != other.centre) else {
            return;
        };
        let between = ours.coordinates().iter().zip(theirs.coordinates()).map(|(a, b)| (1.0 - share) * a + share * b);
        self.centre = Point::new(&Vec::from_iter(between)).ok();
        if 0.0 < share && share < 1.0 {
            self.note(DIFFERENT);
        }
    }
}
