//! Turns findings into reasons. A remedy is suggested only after a fit with it, of the frames at hand, has no misfit.

use super::remedies::Call;
use super::{Case, Finding, Remedy};
use crate::choose::choose;
use crate::equations::Selection;
use crate::solve::{Effort, tables};
use crate::terms::{check_model, check_tracks};
use crate::{Result, Sketcher};

/// Fewer frames than this show too little to try anything on.
const FEWEST: usize = 6;

#[derive(Clone, Copy, PartialEq)]
enum Outcome {
    /// No misfit is left.
    Mended,
    /// The finding is gone, but another is left.
    Eased,
    Failed,
}

impl Case<'_> {
    /// Also gives the remedy that mends them all, if one does.
    pub(super) fn advise(&self, mut findings: Vec<Finding>) -> (Vec<String>, Option<Remedy>) {
        let (model, given, excerpt) = (self.sketch.model, self.given, &self.sketch.excerpt);
        findings.iter_mut().for_each(|finding| finding.remedies.retain(|remedy| self.allows(remedy)));
        findings.sort_by_key(|finding| finding.is_vague);
        let call = Call { model, given, runs: excerpt.runs.clone() };
        let is_whole = excerpt.frames() as u64 >= self.sketch.data().frames;
        // If the misfit does not show in these frames, anything would seem to mend it.
        let can_try = findings.iter().any(|finding| !finding.remedies.is_empty())
            && excerpt.frames() >= FEWEST
            && (is_whole || causes(call.clone()).is_ok_and(|causes| !causes.is_empty()));

        let mut tried: Vec<(&Remedy, Outcome)> = Vec::new();
        for (finding, remedy) in findings.iter().flat_map(|own| own.remedies.iter().map(move |remedy| (own, remedy))) {
            if !can_try || tried.iter().any(|(earlier, _)| *earlier == remedy) {
                continue;
            }
            let outcome = match remedy.apply(call.clone()).and_then(causes) {
                Ok(left) if left.is_empty() => Outcome::Mended,
                Ok(left) if remedy.is_geometry() && !left.contains(&finding.cause) => Outcome::Eased,
                _ => Outcome::Failed,
            };
            if outcome == Outcome::Mended {
                let frames = if is_whole { "these".into() } else { format!("the first {}", excerpt.frames()) };
                // Few or weak forces fit as well in a box as between walls, and the user knows which it is.
                let is_also_right = |other: &&Remedy| {
                    matches!((remedy, other), (Remedy::Periodic(_), Remedy::Walls(_)))
                        && other.apply(call.clone()).and_then(causes).is_ok_and(|left| left.is_empty())
                };
                let all = [remedy].into_iter().chain(finding.remedies.iter().filter(is_also_right));
                let words = Vec::from_iter(all.map(|own| own.words(model, given))).join("; or ");
                let reason = format!("{} Try {words}: a fit of {frames} frames then has no misfit.", finding.cause);
                return (vec![reason], Some(remedy.clone()));
            }
            tried.push((remedy, outcome));
        }

        let any_is_clear = findings.iter().any(|finding| !finding.is_vague);
        let reason = |Finding { cause, remedies, otherwise, .. }: &Finding| {
            let all = Vec::from_iter(remedies.iter().map(|remedy| remedy.words(model, given))).join("; ");
            let eased = remedies.iter().find(|remedy| tried.contains(&(remedy, Outcome::Eased)));
            let advice = match eased {
                Some(remedy) => {
                    return format!(
                        "{cause} Try {}: this misfit then goes, but another shows.",
                        remedy.words(model, given)
                    );
                }
                None if !can_try && !remedies.is_empty() => {
                    format!(" There are too few frames at hand to try what may help: {all}.")
                }
                None if !remedies.is_empty() => format!(" Nothing that pairlaw offers helps; it tried {all}."),
                None if otherwise.is_empty() => " Nothing that pairlaw offers helps.".into(),
                None => String::new(),
            };
            format!("{cause}{advice} {otherwise}").trim_end().into()
        };
        (findings.iter().filter(|finding| !(finding.is_vague && any_is_clear)).map(reason).collect(), None)
    }

    /// Whether a remedy is neither given already nor refused.
    fn allows(&self, remedy: &Remedy) -> bool {
        let bare = Call { model: self.sketch.model, given: self.given, runs: Vec::new() };
        remedy.apply(bare.clone()).is_ok_and(|call @ Call { model, .. }| {
            let is_usable = check_model(model).and(check_tracks(model, self.sketch.census.is_followed())).is_ok();
            is_usable && (remedy.changes_frames() || call != bare)
        })
    }
}

/// What speaks against a quick fit.
fn causes(Call { model, given, runs }: Call) -> Result<Vec<String>> {
    let mut sketcher = Sketcher::new(model)?;
    for run in runs {
        run.into_iter().try_for_each(|frame| sketcher.push(frame))?;
        sketcher.end_run();
    }
    let sketch = sketcher.finish();
    sketch.check_content()?;
    let choice = choose(&sketch, &Selection::of(&sketch), sketch.model, given, Effort::Thorough)?;
    let kernels = tables::kernels(&choice.problem, &choice.solution)?;
    Ok(Case::new(&sketch, &choice, &kernels, given).misfits().into_iter().map(|finding| finding.cause).collect())
}
