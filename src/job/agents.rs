//! From a sketch of agents to a fit.

use std::sync::Arc;

use crate::agents::{self, Tracks};
use crate::base::rounded;
use crate::{Array, Error, Fit, Frame, Given, Model, Result, Sketch, Sketcher, Status, Stepping, Study, Verdict};

/// If the residuals have a memory, `--auto` tries one frame in so many, as long as so many frames are left.
const SPARSER: [u64; 3] = [3, 8, 20];
const FEWEST: usize = 40;

impl Sketch {
    pub(super) fn work_out_agents(&self, given: Given, study: &Study, export: bool) -> Result<(Fit, Vec<Array>)> {
        let attempt = |every: u64| self.fit_frames(every, given, study, export);
        let (mut found, has_memory) = attempt(1)?;
        let sparser = SPARSER.into_iter().filter(|&every| self.footage.frames(every).len() >= FEWEST);
        let tried = Vec::from_iter(sparser.filter(|_| self.model.auto && has_memory));
        match tried.iter().find_map(|&every| attempt(every).ok().filter(|own| !own.1)) {
            Some((better, _)) => found = better,
            None => found.0.verdict.reasons.extend(tried.last().map(|every| {
                format!("That memory is still there in one frame of {every}, so no model that pairlaw offers describes these tracks.")
            })),
        }
        let (fit, kept) = (&mut found.0, self.footage.iter().count() as u64);
        let thinned = (kept < self.data().frames).then(|| {
            format!(
                "{}% of the frames were kept for the fit, in stretches",
                rounded(100.0 * kept as f64 / self.data().frames as f64, 2)
            )
        });
        fit.warnings.splice(..0, self.warnings().into_iter().chain(thinned));
        fit.previews = self.previews.clone();
        if let Some(axis) = self.census.unknown_period() {
            let cause =
                format!("Particles jump from one edge of axis {} to the other, as in a periodic box.", axis + 1);
            fit.verdict = Verdict::of(vec![format!("{cause} Give its sides with --box.")], Vec::new());
        }
        Ok(found)
    }

    /// The fit of one frame in so many, and whether its residuals have a memory.
    fn fit_frames(&self, every: u64, given: Given, study: &Study, export: bool) -> Result<((Fit, Vec<Array>), bool)> {
        let frames = self.footage.frames(every);
        let tracks = &Tracks::new(&frames, &self.census.species)?;
        let known = self.is_stepped.map(|own| if own { Stepping::Discrete } else { Stepping::Continuous });
        let said = self.model.stepping(self.model.stepping.or(known.filter(|_| every == 1)));
        let (model, compared) = if said.auto { agents::choose(tracks, said)? } else { (said, Vec::new()) };

        let ((mut fit, arrays), has_memory) = if !model.is_of_agents() {
            let plain = plain_sketch(&frames, tracks.dt, model)?;
            plain.check_content()?;
            let (fit, arrays) = plain.solved(given, study, export, false)?;
            let has_memory = fit.verdict.status == Status::Misfit && model.inertial;
            ((Fit { data: crate::Data { pairs: fit.data.pairs, ..self.data() }, ..fit }, arrays), has_memory)
        } else if export || !study.is_default() {
            return Err(Error::new(
                "other solvers, spaces, hypotheses, --at and --arrays are not offered for models of agents",
                "Leave them out",
            ));
        } else {
            let (mut fit, has_memory) = agents::fit(tracks, model, given, self.data())?;
            if !said.auto {
                let (settled, is_doubted) = (model.cutoff(fit.model.cutoff), fit.verdict.status == Status::Misfit);
                let rival = agents::rival(tracks, settled, fit.model.counts_self, is_doubted).ok().flatten();
                rival.into_iter().for_each(|rival| rival.overrule(&mut fit.verdict));
            }
            ((fit, Vec::new()), has_memory)
        };
        if said.auto {
            let thinned = if every > 1 { format!(" --frames ::{every}") } else { String::new() };
            (fit.model.options, fit.compared) = (Some(model.options() + &thinned), compared);
            fit.warnings.extend((every > 1).then(|| {
                format!("one frame in {every} was fitted, because the motion has a memory over shorter times")
            }));
        }
        Ok(((fit, arrays), has_memory))
    }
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
