//! Chooses a model by how well it predicts steps that were held out. One choice is made at a time, with the others at
//! their best so far, and each takes the simplest model that no other clearly beats.

use rayon::prelude::*;

use super::Tracks;
use super::candidate::{Candidate, GLANCE};
use super::edge::SHARP;
use super::forecast::{COARSE, Forecast, squares};
use super::layout::middle;
use super::rules::Setting;
use super::sample::Sample;
use super::scene::Neighbourhood;
use super::survey::Survey;
use crate::base::tidy;
use crate::base::vector::length;
use crate::{Compared, Confinement, Coupling, Model, Point, Result, Stepping};

// All of these are tuned: see `benches/flocks.py`.

/// The rows and the pairs of the forecasts that are compared, and of the first look.
const SIZE: (usize, usize) = (1 << 15, 3 << 20);
const FIRST: (usize, usize) = (1 << 14, 1 << 20);
/// The standard errors by which a model must lead. A term that is not needed costs little, so less is asked of one.
pub(super) const CLEAR: f64 = 3.0;
const TERM: f64 = 2.0;
/// The lead must also be this share of what the simpler model explains.
const WORTH: f64 = 0.01;
/// A cutoff is this many times the distance from which nothing is gained, and holds so many partners at least.
const SAFE: f64 = 1.7;
const FEWEST: f64 = 4.0;
/// With up to the first number of partners an agent needs no cutoff, and with more than the second it always has one.
const FEW: f64 = 256.0;
const CROWD: f64 = 4096.0;
/// The models that are listed, and the most that their scores are shown as.
const SHOWN: usize = 6;
const HOPELESS: f64 = 1e6;

/// The choices so far, and every forecast that was made on the way.
struct Contest<'a> {
    tracks: &'a Tracks,
    sample: Sample,
    /// What the user said.
    said: Model,
    forecasts: Vec<Forecast>,
    best: usize,
}

pub(crate) struct Choice {
    pub model: Model,
    pub compared: Vec<Compared>,
    /// Whether even that model leaves residuals that carry on.
    pub has_memory: bool,
    pub(super) best: Candidate,
}

/// Within what the user `said`.
pub(crate) fn choose(tracks: &Tracks, said: Model) -> Result<Choice> {
    let mut first = Candidate::new(tracks, said);
    let survey = Survey::new(tracks, Neighbourhood::ALL, GLANCE);
    if survey.partners > CROWD && said.nearest.is_none() {
        first.neighbourhood.cutoff = first.neighbourhood.cutoff.or(Some(survey.radius(CROWD / 16.0)));
    }
    let start = |candidate: &Candidate, (rows, pairs)| Contest {
        tracks,
        sample: Sample::affording(tracks, candidate, rows, pairs),
        said,
        forecasts: Vec::new(),
        best: 0,
    };
    let mut contest = start(&first, FIRST);
    contest.dynamics(first)?;
    // Walls change the rows, so the forecasts before and after them cannot be compared.
    let model = contest.setting().enclosed(&contest.forecast().residuals, &contest.forecast().live);
    let enclosed = Candidate::new(tracks, model);
    let neighbourhood = if model.window == said.window { first.neighbourhood } else { enclosed.neighbourhood };
    let walled =
        Candidate { model, neighbourhood, limit: enclosed.limit, ..contest.candidate() }.with_margin(tracks)?;

    contest = start(&walled, SIZE);
    contest.among(CLEAR, vec![walled])?;
    contest.neighbourhood(&survey)?;
    // What the wrong neighbourhood left over may have passed for a drive or for inertia.
    if contest.candidate().neighbourhood.coupling == Coupling::Neighbours && contest.candidate().speed.is_none() {
        contest.dynamics(contest.candidate())?;
    }
    contest.terms()?;
    contest.among(TERM, contest.outside_forces(contest.candidate()))?;
    contest.view()?;
    let best = contest.setting().timed()?;
    let has_memory = contest.setting().with(best).has_memory()?;
    Ok(Choice { model: best.settled(said), compared: contest.compared(), has_memory, best })
}

/// Whether a model is clearly better than a simpler one.
fn beats(ours: &Forecast, simpler: &Forecast, sample: &Sample, deviations: f64) -> bool {
    let [lead, doubt] = ours.lead(simpler, sample);
    lead > deviations * doubt && lead > WORTH * simpler.signal
}

impl Contest<'_> {
    fn forecast(&self) -> &Forecast {
        &self.forecasts[self.best]
    }

    fn candidate(&self) -> Candidate {
        self.forecast().candidate
    }

    fn setting(&self) -> Setting<'_> {
        Setting { tracks: self.tracks, sample: &self.sample, candidate: self.candidate() }
    }

    /// Those that can be made. A model that has one already is not forecast again.
    fn forecasts_of(&self, all: Vec<Candidate>) -> Vec<Result<Forecast>> {
        let forecast = |candidate: Candidate| {
            let known = self.forecasts.iter().find(|own| own.candidate.is_like(&candidate));
            known
                .cloned()
                .map_or_else(|| Setting { tracks: self.tracks, sample: &self.sample, candidate }.forecast(COARSE), Ok)
        };
        all.into_par_iter().map(forecast).collect()
    }

    /// Chooses among some models, the simplest first.
    fn among(&mut self, deviations: f64, all: Vec<Candidate>) -> Result<()> {
        let mut forecasts = self.forecasts_of(all).into_iter();
        self.best = self.forecasts.len();
        self.forecasts.extend(forecasts.next().transpose()?);
        for own in forecasts.flatten() {
            if beats(&own, self.forecast(), &self.sample, deviations) {
                self.best = self.forecasts.len();
            }
            self.forecasts.push(own);
        }
        Ok(())
    }

    /// Order 1, order 2 with all its terms, or order 1 with a drive. A drive that changes fast is just a velocity.
    fn dynamics(&mut self, so_far: Candidate) -> Result<()> {
        let said = self.said;
        let timed = |(inertial, propulsion): (bool, bool)| {
            let model = Model { alignment: inertial, propulsion, ..so_far.model };
            let candidate = Candidate { model, drive: None, ..so_far }.of_order(self.tracks, inertial);
            let sample = Sample::affording(self.tracks, &candidate, FIRST.0 / 2, FIRST.1);
            Setting { tracks: self.tracks, sample: &sample, candidate }.timed()
        };
        let has_past = self.tracks.spread([4, 1]).next().is_some();
        let is_allowed = |&(inertial, propulsion): &(bool, bool)| match inertial {
            true => said.inertial || (has_past && !said.overdamped),
            false => !said.inertial && (propulsion == said.propulsion || (propulsion && has_past)),
        };
        let kinds = [(false, false), (true, true), (false, true)].into_par_iter().filter(is_allowed);
        let all: Vec<Candidate> = kinds.map(timed).collect::<Result<_>>()?;
        // An outside force is simpler than inertia or a drive, which could both stand in for it.
        let variants = |own: Candidate| if own.has_heading() { vec![own] } else { self.outside_forces(own) };
        self.among(CLEAR, all.into_iter().flat_map(variants).collect())
    }

    /// A sum or a mean over all within a cutoff, or a mean over the neighbours within a reach, or over the nearest.
    fn neighbourhood(&mut self, survey: &Survey) -> Result<()> {
        let (tracks, said, so_far) = (self.tracks, self.said, self.candidate());
        let mut all = Vec::new();
        if said.nearest.is_some() {
            return Ok(());
        }
        if !said.is_averaged() {
            let counts = || tracks.frames.iter().map(|own| own.slots.len());
            let short = said.cutoff.or_else(|| self.cutoff(survey));
            // A cutoff says that the force is exactly zero. Where all pairs cost little, the band can say how small it is.
            let cutoff = match so_far.neighbourhood.cutoff.is_some() || survey.partners > FEW {
                true => short.or(so_far.neighbourhood.cutoff.map(|own| tidy(0.95 * own, 2))),
                false => None,
            };
            let plain = so_far.feeling(Neighbourhood { cutoff, ..so_far.neighbourhood });
            // Both are the same law while the number of particles stays the same.
            let is_local = short.or(cutoff).is_some() || plain.model.all_walls().is_some();
            let couplings = if is_local { [Coupling::Sum, Coupling::Mean] } else { [Coupling::Mean, Coupling::Sum] };
            let couplings = couplings
                .into_iter()
                .take(if counts().min() == counts().max() || plain.model.window.is_some() { 1 } else { 2 });
            let couplings = said.coupling.map_or_else(|| couplings.collect(), |own| vec![own]);
            all.extend(
                couplings.into_iter().map(|coupling| plain.feeling(Neighbourhood { coupling, ..plain.neighbourhood })),
            );
        }
        if said.coupling.is_none_or(|own| own == Coupling::Neighbours) {
            let reach = || match said.cutoff {
                Some(reach) => so_far.feeling(so_far.within(reach)).with_counting(tracks, SHARP),
                None => so_far.with_reach(tracks).map(|own| own.0),
            };
            let (reach, number) = rayon::join(reach, || so_far.with_number(tracks));
            all.extend(if all.is_empty() { Some(reach?) } else { reach.ok() }.into_iter().chain(number.ok()));
        }
        self.among(CLEAR, all)
    }

    /// The cutoff from which nothing is gained, with a safe margin; `None` if that leaves out few pairs.
    fn cutoff(&self, survey: &Survey) -> Option<f64> {
        let so_far = self.candidate();
        let widest = so_far.neighbourhood.cutoff.unwrap_or(survey.radius(0.9 * survey.partners));
        let shortest = survey.radius(FEWEST).max(1e-3 * widest) / SAFE;
        let cutoffs =
            std::iter::successors(Some(widest / SAFE), |own| Some(own / 1.6)).take_while(|&own| own >= shortest);
        let all =
            cutoffs.map(|own| so_far.feeling(Neighbourhood { cutoff: Some(own), ..so_far.neighbourhood })).collect();
        let all =
            Vec::from_iter([self.forecast().clone()].into_iter().chain(self.forecasts_of(all).into_iter().flatten()));
        let is_enough = |k: &usize| {
            all[..*k].iter().all(|longer| {
                let [lead, doubt] = longer.lead(&all[*k], &self.sample);
                lead < (TERM * doubt).max(WORTH / 10.0 * longer.signal)
            })
        };
        let enough = (1..all.len()).take_while(is_enough).last().and_then(|k| all[k].candidate.neighbourhood.cutoff);
        enough.map(|own| tidy(SAFE * own, 2)).filter(|&own| own < 0.9 * widest)
    }

    /// Which of alignment and speed control are needed at order 2.
    fn terms(&mut self) -> Result<()> {
        let (said, so_far) = (self.said, self.candidate());
        let is_allowed = |&(alignment, propulsion): &(bool, bool)| {
            alignment >= said.alignment
                && propulsion >= said.propulsion
                && (so_far.speed.is_none() || propulsion == said.propulsion)
        };
        let with =
            |(alignment, propulsion)| Candidate { model: Model { alignment, propulsion, ..so_far.model }, ..so_far };
        let all = [(false, false), (false, true), (true, false), (true, true)].into_iter().filter(is_allowed).map(with);
        if so_far.model.inertial { self.among(TERM, all.collect()) } else { Ok(()) }
    }

    /// With no outside force, a drift, or a well about the middle.
    fn outside_forces(&self, candidate: Candidate) -> Vec<Candidate> {
        let with = |confinement, centre| Candidate {
            model: candidate.model.confinement(confinement).centre(centre),
            ..candidate
        };
        if self.said.confinement != Confinement::None {
            return vec![candidate];
        }
        let middle = Vec::from_iter(middle(self.tracks).into_iter().map(|own| tidy(own, 4)));
        let centre = candidate.model.arena.map(|own| own.centre).or(Point::new(&middle).ok());
        let well = centre
            .filter(|_| self.tracks.largest_cutoff().is_infinite())
            .map(|own| with(Confinement::Radial, Some(own)));
        [with(Confinement::None, None), with(Confinement::Drift, None)].into_iter().chain(well).collect()
    }

    /// All round, or with a blind angle behind.
    fn view(&mut self) -> Result<()> {
        let so_far = self.candidate();
        if self.said.view.is_some() || !so_far.has_heading() {
            return Ok(());
        }
        let narrower = so_far.with_view(self.tracks).ok().filter(|own| own.neighbourhood.view < Some(355.0));
        self.among(CLEAR, [so_far].into_iter().chain(narrower).collect())
    }

    /// The best few, and the one that was chosen.
    fn compared(&self) -> Vec<Compared> {
        let mut order = Vec::from_iter(&self.forecasts);
        order.sort_by(|a, b| a.error().total_cmp(&b.error()));
        let steps = self
            .sample
            .all()
            .filter(|&row| self.forecast().live[row])
            .map(|row| self.tracks.step(self.sample.slot(row)));
        let (motion, mut all) =
            (steps.map(|step| length(step).powi(2)).sum::<f64>().max(f64::MIN_POSITIVE), Vec::new());
        // The widest cutoff only stood in until one was chosen.
        order.retain(|own| !std::ptr::eq(*own, &self.forecasts[0]) || own.candidate.is_like(&self.candidate()));
        let options =
            |own: &Forecast| Model { stepping: self.said.stepping, ..own.candidate.settled(self.said) }.options();
        for own in &order {
            let ([lead, doubt], options, chosen) =
                (order[0].lead(own, &self.sample), options(own), options(own) == options(self.forecast()));
            if !all.iter().any(|earlier: &Compared| earlier.options == options) && (chosen || all.len() < SHOWN) {
                all.push(Compared {
                    options,
                    error: (squares(&own.residuals) / motion).min(HOPELESS),
                    behind: (lead / doubt.max(f64::MIN_POSITIVE)).clamp(0.0, HOPELESS),
                    chosen,
                });
            }
        }
        all
    }
}

impl Candidate {
    /// The model that asks for it. A reach that nobody `said` is left to be found again.
    pub fn settled(&self, said: Model) -> Model {
        let Neighbourhood { coupling, cutoff, nearest, view, .. } = self.neighbourhood;
        Model {
            coupling: Some(coupling),
            cutoff: if coupling == Coupling::Neighbours { said.cutoff } else { cutoff },
            nearest,
            view,
            stepping: Some(self.stepping).filter(|&own| own != Stepping::Either),
            auto: false,
            overdamped: false,
            ..self.model
        }
    }

    fn is_like(&self, other: &Self) -> bool {
        (self.model, self.neighbourhood, self.is_blurred) == (other.model, other.neighbourhood, other.is_blurred)
    }
}
