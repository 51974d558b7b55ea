//! How well a model predicts the steps of rows that were held out. Coarse curves and least squares serve for that, and
//! are quick.

use faer::Col;

use super::Tracks;
use super::candidate::{Candidate, GLANCE};
use super::equations::{Equations, Normal};
use super::layout::Layout;
use super::noise::Noise;
use super::rules::Setting;
use super::sample::Sample;
use super::scene::State;
use super::survey::Survey;
use crate::Result;

/// The cells of each curve.
pub(super) const COARSE: usize = 10;
/// A row counts half if both forecasts miss it by this many mean squares. Tuned.
const WILD: f64 = 16.0;
const FOLDS: usize = 4;
/// Noise that has a memory is predicted from so many residuals before it.
const MEMORY: usize = 5;
/// The rounds in which nonlinear equations are solved.
pub(super) const ROUNDS: usize = 2;

#[derive(Clone)]
pub(super) struct Forecast {
    /// With the drive that was found.
    pub candidate: Candidate,
    /// What is left of each line, and which rows have any.
    pub residuals: Vec<f32>,
    pub live: Vec<bool>,
    /// The coefficients from all rows, and the sum of the squares of what they predict.
    pub coefficients: Col<f64>,
    pub signal: f64,
}

impl Sample {
    /// Up to so many rows, and fewer if they would have more than so many pairs.
    pub fn affording(tracks: &Tracks, candidate: &Candidate, rows: usize, pairs: usize) -> Self {
        let partners = Survey::new(tracks, candidate.neighbourhood, GLANCE).partners;
        Self::new(tracks, rows.min((pairs as f64 / partners.max(1.0)) as usize))
    }
}

impl Setting<'_> {
    pub fn with(self, candidate: Candidate) -> Self {
        Self { candidate, ..self }
    }

    pub fn layout(self, cells: usize) -> Result<Layout> {
        Layout::new(
            self.tracks,
            &self.candidate,
            &Survey::new(self.tracks, self.candidate.neighbourhood, GLANCE),
            cells,
        )
    }

    /// The latest state, with a steadier velocity if the positions have errors.
    pub fn present(self) -> State {
        State::Carried { back: 0, span: 1 + u8::from(self.candidate.is_blurred) }
    }

    /// The best that the model can do from all that is known before a step. Any two are of the same rows and the same
    /// steps, whatever their order.
    pub fn forecast(self, cells: usize) -> Result<Forecast> {
        self.forecast_from(&self.layout(cells)?)
    }

    pub fn forecast_from(mut self, layout: &Layout) -> Result<Forecast> {
        let columns = layout.columns(self.tracks, self.sample, self.present());
        let history = u8::from(self.tracks.spread([1, 1]).next().is_some());
        if self.candidate.speed.is_some() {
            self.candidate.stepping = crate::Stepping::Discrete;
        }
        // Turns begin from no force at all, and large ones are far from linear.
        let rounds = if self.candidate.speed.is_some() { 2 * ROUNDS } else { ROUNDS };
        let mut equations = self.linearised(self.predicting(columns, history, 1), rounds, false, 0)?;
        let Candidate { model, is_blurred, speed, .. } = self.candidate;
        if (model.inertial || is_blurred) && speed.is_none() {
            let left = equations.residuals(&equations.normal(equations.all()).rough(0)?, equations.all());
            let weights = Noise::of(self.sample, &equations.live, &left, 1).predictor(MEMORY)?;
            equations = equations.without_memory(self.sample, &weights);
        }
        let (residuals, coefficients) = held_out(&equations, 0)?;
        let signal = squares(&equations.x.times(&coefficients, equations.all()));
        Ok(Forecast { candidate: self.candidate, residuals, live: equations.live, coefficients, signal })
    }
}

impl Forecast {
    pub fn error(&self) -> f64 {
        squares(&self.residuals)
    }

    /// By how much its error is below that of another, and the standard error of that.
    pub fn lead(&self, other: &Self, sample: &Sample) -> [f64; 2] {
        gain(&self.residuals, &other.residuals, sample)
    }
}

/// The residuals of each part of the rows under the coefficients of the others, and the coefficients of all. Only the
/// columns from `first` on are used.
pub(super) fn held_out(equations: &Equations, first: usize) -> Result<(Vec<f32>, Col<f64>)> {
    let fold = |k: usize| k * equations.live.len() / FOLDS..(k + 1) * equations.live.len() / FOLDS;
    let normals = Vec::from_iter((0..FOLDS).map(|k| equations.normal(fold(k))));
    let without = |left_out: usize| {
        let others = (0..FOLDS).filter(|&k| k != left_out).map(|k| normals[k].clone());
        others.reduce(|all: Normal, own| all.plus(&own)).expect("there are several folds").rough(first)
    };
    let residuals = (0..FOLDS).map(|k| Ok(equations.residuals(&without(k)?, fold(k)))).collect::<Result<Vec<_>>>()?;
    Ok((residuals.concat(), without(FOLDS)?))
}

/// How much smaller the squares of some residuals are than those of others, and the standard error of that. A few wild
/// rows, such as a tracker makes, would drown the difference, so they count less.
pub(super) fn gain(ours: &[f32], theirs: &[f32], sample: &Sample) -> [f64; 2] {
    let axes = (ours.len() / sample.len().max(1)).max(1);
    let wild = WILD * squares(ours).max(squares(theirs)).max(f64::MIN_POSITIVE) / sample.len().max(1) as f64;
    let rows = ours.chunks_exact(axes).map(squares).zip(theirs.chunks_exact(axes).map(squares));
    sample.total(rows.map(|(ours, theirs)| (theirs - ours) / (1.0 + ours.min(theirs) / wild)))
}

pub(super) fn squares(values: &[f32]) -> f64 {
    values.iter().map(|own| f64::from(own * own)).sum()
}
