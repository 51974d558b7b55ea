//! From a sketch of agents to a fit.

use std::sync::Arc;

use crate::agents::{self, Choice, Tracks};
use crate::base::rounded;
use crate::{Array, Data, Error, Fit, Frame, Given, Model, Result, Sketch, Sketcher, Status, Stepping, Study, Verdict};

/// If the residuals have a memory, `--auto` tries one frame in so many, as long as so many frames are left.
const SPARSER: [u64; 3] = [3, 8, 20];
const FEWEST: usize = 40;

impl Sketch {
    pub(super) fn work_out_agents(&self, given: Given, study: &Study, export: bool) -> Result<(Fit, Vec<Array>)> {
        let known = self.is_stepped.map(|own| if own { Stepping::Discrete } else { Stepping::Continuous });
        let said = self.model.stepping(self.model.stepping.or(known));
        let (mut fit, arrays) = match said.auto {
            true => self.fit_chosen(said, given, study, export)?,
            false => (self.fit_said(said, given, study, export)?, Vec::new()),
        };
        let (kept, all) = (self.footage.iter().count() as f64, self.data().frames as f64);
        let thinned = format!("{}% of the frames were kept for the fit, in stretches", rounded(100.0 * kept / all, 2));
        fit.warnings.splice(..0, self.warnings().into_iter().chain((kept < 0.9 * all).then_some(thinned)));
        fit.previews = self.previews.clone();
        if let Some(axis) = self.census.unknown_period() {
            let cause =
                format!("Particles jump from one edge of axis {} to the other, as in a periodic box.", axis + 1);
            fit.verdict = Verdict::of(vec![format!("{cause} Give its sides with --box.")], Vec::new());
        }
        Ok((fit, arrays))
    }

    /// Those of one frame in so many.
    fn tracks(&self, every: u64) -> Result<Tracks> {
        Tracks::new(&self.footage.frames(every), &self.census.species)
    }

    fn fit_said(&self, model: Model, given: Given, study: &Study, export: bool) -> Result<Fit> {
        refuse_study(study, export)?;
        let tracks = &self.tracks(1)?;
        let mut fit = agents::fit(tracks, model, given, self.data())?;
        let (settled, is_doubted) = (model.cutoff(fit.model.cutoff), fit.verdict.status == Status::Misfit);
        let rival = agents::rival(tracks, settled, fit.model.counts_self, is_doubted).ok().flatten();
        rival.into_iter().for_each(|rival| rival.overrule(&mut fit.verdict, false));
        Ok(fit)
    }

    fn fit_chosen(&self, said: Model, given: Given, study: &Study, export: bool) -> Result<(Fit, Vec<Array>)> {
        let choice = |every: u64| {
            // Frames that are left out between two others cannot be one step.
            let (tracks, said) =
                (self.tracks(every)?, if every > 1 { said.stepping(Stepping::Continuous) } else { said });
            agents::choose(&tracks, said).map(|choice| (every, tracks, choice))
        };
        let fit = |(every, tracks, Choice { model, compared, .. })| {
            let (mut fit, arrays) = if model.is_of_agents() {
                refuse_study(study, export)?;
                (agents::fit(&tracks, model, given, self.data())?, Vec::new())
            } else {
                let plain = plain_sketch(&self.footage.frames(every), tracks.dt, model)?;
                plain.check_content()?;
                let (fit, arrays) = plain.solved(given, study, export, false)?;
                (Fit { data: Data { pairs: fit.data.pairs, ..self.data() }, ..fit }, arrays)
            };
            fit.data.spacing = fit.data.spacing.map(|own| own.map(|dt| every as f64 * dt));
            let thinned = if every > 1 { format!(" --frames ::{every}") } else { String::new() };
            (fit.model.options, fit.compared) = (Some(model.options() + &thinned), compared);
            let remark = format!("one frame in {every} was fitted, because the motion has a memory over shorter times");
            fit.warnings.extend((every > 1).then_some(remark));
            Ok((fit, arrays))
        };
        let first = choice(1)?;
        // A stepped model can only be fitted step by step.
        let has_memory = first.2.has_memory && first.2.model.stepping != Some(Stepping::Discrete);
        let (is_plain, mut found) = (!first.2.model.is_of_agents(), fit(first)?);
        // The full fit of agents has looked for that memory again, and knows better.
        if !has_memory || !(is_plain || found.0.verdict.status == Status::Misfit) {
            return Ok(found);
        }
        let sparser = Vec::from_iter(SPARSER.into_iter().filter(|&every| self.footage.frames(every).len() >= FEWEST));
        if let Some(better) = sparser.iter().filter_map(|&every| choice(every).ok()).find(|own| !own.2.has_memory) {
            return fit(better);
        }
        let tried = sparser.last().map(|every| format!(", even in one frame of {every}")).unwrap_or_default();
        found.0.verdict.add_misfit(format!("Every model that pairlaw offers leaves residuals with a memory{tried}."));
        Ok(found)
    }
}

fn refuse_study(study: &Study, export: bool) -> Result<()> {
    let cause = "other solvers and spaces, --hypothesis, --at and --arrays are not offered for models of agents";
    if export || !study.is_default() { Err(Error::new(cause, "Leave them out")) } else { Ok(()) }
}

/// The sums of some frames that are usually `dt` apart, for a model that needs no more.
fn plain_sketch(frames: &[(u64, &Arc<Frame>)], dt: f64, model: Model) -> Result<Sketch> {
    let mut sketcher = Sketcher::new(model)?;
    // Stretches that were kept from one run are far apart.
    for stretch in frames.chunk_by(|a, b| a.0 == b.0 && b.1.time - a.1.time < 10.0 * dt) {
        stretch.iter().try_for_each(|(_, frame)| sketcher.push(Arc::clone(frame)))?;
        sketcher.end_run();
    }
    Ok(sketcher.finish())
}
