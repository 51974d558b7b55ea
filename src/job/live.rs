//! The fits that are made while the frames are still being read.

use std::cell::RefCell;

use super::fit::FitJob;
use super::gather::Watcher;
use super::observer::Observer;
use super::output::{Outputs, json_line, print};
use crate::base::rounded;
use crate::{Array, Fit, Frame, Result, Sketch, Units};

/// Without `--every`, `--until` first looks after so many frames, which the tests of the verdict need, and then
/// whenever they have grown by this factor. So it reads at most that much too far, and the fits cost little. Tuned.
const FIRST: u64 = 20;
const GROWTH: f64 = 1.3;

pub(super) struct Live<'a> {
    pub job: &'a FitJob,
    pub points: Option<&'a Frame>,
    pub outputs: &'a Outputs<'a>,
    pub observer: &'a dyn Observer,
    pub seen: RefCell<Seen>,
}

#[derive(Default)]
pub(super) struct Seen {
    /// The frames of each fit so far, and the width of its band as a share of the force.
    course: Vec<[f64; 2]>,
    /// The fit that the files hold.
    saved: Option<(Fit, Vec<Array>)>,
}

impl Watcher for Live<'_> {
    fn check(&self, units: &[Units]) -> Result<()> {
        self.job.thermal().settle(units).map(drop)
    }

    fn next_look(&self, frames: u64) -> Option<u64> {
        let every = self.job.every.map(|every| (frames / every + 1).saturating_mul(every.get()));
        every.or(self.job.until.map(|_| FIRST.max((GROWTH * frames as f64) as u64)))
    }

    fn look(&self, sketch: &Sketch, units: &[Units]) -> Result<bool> {
        let (job, mut seen) = (self.job, self.seen.borrow_mut());
        // Options that do not suit the data never will.
        job.study.study(self.points, sketch.data().dimension)?;
        let (fit, arrays) = match job.solve(sketch, units, self.points) {
            Ok(found) => found,
            Err(error) => {
                job.every.inspect(|_| self.observer.warn(&format!("no fit yet: {}", error.cause)));
                return Ok(false);
            }
        };
        let share = fit.band_share();
        seen.course.push([fit.data.frames as f64, share]);
        let mut is_wanted = true;
        if job.every.is_some() {
            seen.saved = Some((fit.clone(), arrays.clone()));
            let report = || fit.to_live_html(&job.call, &seen.course);
            self.outputs.update(|kind| job.content(kind, &fit, &arrays, report))?;
        }
        match &job.watch {
            Some(watch) => watch(&fit)?,
            // Once nobody reads the lines, as after `head`, only files are a reason to go on.
            None if job.every.is_some() => {
                is_wanted = print(self.observer, json_line(&fit).as_bytes())? || self.outputs.has_files();
            }
            None => {}
        }
        Ok(!is_wanted || job.until.is_some_and(|until| share < until))
    }
}

impl Live<'_> {
    /// After an error, no file may go on saying that more is to come.
    pub fn abandon(&self, cause: &str) {
        if let Some((mut fit, arrays)) = self.seen.take().saved {
            fit.warnings.push(format!("the work was broken off after this fit of its first frames: {cause}"));
            let _ = self.outputs.update(|kind| self.job.content(kind, &fit, &arrays, || fit.to_html(&self.job.call)));
        }
    }
}

/// What `--until` came to.
pub(super) fn remark(until: f64, fit: &Fit, has_stopped: bool) -> Option<String> {
    let (share, frames) = (fit.band_share(), fit.data.frames);
    let width = format!("the band is {}% of the force", rounded(100.0 * share, 2));
    match (share < until, has_stopped) {
        (true, true) => Some(format!("--until stopped the reading after {frames} frames, since {width}")),
        (false, false) => Some(format!("--until {until} was not reached: after {frames} frames, {width}")),
        _ => None,
    }
}
