//! A quick look at whether a model lacks anything that agents often have. Columns of several kinds are thrown in at once,
//! and must explain more than chance would.

use super::Tracks;
use super::candidate::{Candidate, GLANCE};
use super::forecast::{COARSE, ROUNDS, squares};
use super::layout::Layout;
use super::noise::Noise;
use super::rules::Setting;
use super::sample::Sample;
use super::scene::Neighbourhood;
use super::survey::Survey;
use crate::base::statistics::deviations;
use crate::{Confinement, Model, Result, Stepping};

// All of these are tuned: see `benches/flocks.py` and `benches/zoo.py`.

/// The rows and the pairs that are looked at.
const SIZE: (usize, usize) = (1 << 13, 1 << 20);
/// The partners of the neighbourhoods that are thrown in, by number and by reach, and the cells of their curves.
const PARTNERS: (usize, f64) = (5, 16.0);
const CELLS: usize = 2;
/// The standard deviations, and the share of what the model explains, from which they are worth a closer look.
const SUSPECT: (f64, f64) = (2.5, 0.03);

pub(super) fn is_suspect(tracks: &Tracks, mut candidate: Candidate) -> Result<bool> {
    if candidate.speed.is_some() {
        candidate.stepping = Stepping::Discrete;
    }
    let sample = &Sample::affording(tracks, &candidate, SIZE.0, SIZE.1);
    let (mut setting, model) = (Setting { tracks, sample, candidate }, candidate.model);
    let rich = Model { alignment: model.inertial, propulsion: false, confinement: Confinement::None, ..model };
    let reach = Survey::new(tracks, Neighbourhood::ALL, GLANCE).radius(PARTNERS.1).min(candidate.limit);
    let mut others = Vec::from_iter([candidate.among(PARTNERS.0), candidate.within(reach)].map(|own| {
        setting.with(Candidate { model: rich, ..candidate.feeling(own) }).layout(CELLS).map(Layout::of_pairs)
    }));
    if model.inertial && !(model.alignment && model.propulsion) {
        others.push(setting.with(Candidate { model: rich.propulsion(true), ..candidate }).layout(2 * CELLS));
    }
    let (ours, state) = (setting.layout(COARSE)?, candidate.past());
    let tables = others.iter().flatten().chain([&ours]).map(|layout| layout.columns(tracks, sample, state));
    let columns = tables.reduce(|all, more| all.beside(&more)).expect("ours is one of them");
    let more = columns.width - ours.width;
    let equations = setting.linearised(setting.predicting(columns, state.history(), 1), ROUNDS, false, 0)?;

    let normal = equations.normal(equations.all());
    let [with, without] = [0, more].map(|first| normal.rough(first).map(|c| equations.residuals(&c, equations.all())));
    let (with, without) = (with?, without?);
    let free = tracks.dimension - usize::from(candidate.speed.is_some());
    let noise = Noise::of(sample, &equations.live, &without, free);
    let (gain, signal) = (squares(&without) - squares(&with), (squares(&equations.y) - squares(&without)).max(0.0));
    let chance = noise.lasting(candidate.lags()).max(noise.variance()) * more as f64;
    let explains =
        deviations(gain / chance * more as f64, more as f64) > SUSPECT.0 && gain - chance > SUSPECT.1 * signal;
    Ok(explains
        || (!model.inertial && noise.outlasts(1, signal))
        || setting.enclosed(&without, &equations.live) != model)
}
