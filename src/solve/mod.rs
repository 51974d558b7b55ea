//! The default solver: treat b = νD − ΔE as data with a covariance, put Gaussian priors on φ, and average their
//! posteriors by their evidence. It sees only the sketch.

mod accelerations;
mod choice;
mod common;
mod curve;
mod density;
mod general;
mod given;
mod lateness;
mod linalg;
mod map;
mod noise;
mod noises;
mod nu;
mod posterior;
mod prior;
mod regression;
mod replicates;
mod sampling;
mod select;
mod settle;
mod solution;
mod solver;
mod system;
mod theory;
mod tracks;
mod verdict;

pub use given::Given;

use crate::fit::{FORMAT, Fitted};
use crate::model::untracked;
use crate::{Array, Bounds, Diffusion, Error, Estimate, Fit, Result, Sampling, Sketch, Study};
use choice::{Choice, Chooser};
use select::Selection;
use theory::Normal;
use verdict::Case;

impl Sketch {
    /// Finds the pair force, its band and a verdict, on the threads of the current rayon pool.
    pub fn solve(&self, given: Given) -> Result<Fit> {
        self.study(given, &Study::default())
    }

    /// The same, with the paper's other solvers and spaces, a kernel to test, or places at which to give K.
    pub fn study(&self, given: Given, study: &Study) -> Result<Fit> {
        self.work_out(given, study, false).map(|(fit, _)| fit)
    }

    /// The same, with ρ̄, the eigenfunctions and the integral kernels on the study's space as arrays.
    pub fn export(&self, given: Given, study: &Study) -> Result<(Fit, Vec<Array>)> {
        self.work_out(given, study, true)
    }

    fn work_out(&self, given: Given, study: &Study, export: bool) -> Result<(Fit, Vec<Array>)> {
        let sampling = self.model.sampling;
        given.check(sampling)?;
        self.check_content()?;
        theory::check(study, self, export)?;
        let Selection { parts, unsettled, restless, warnings } = Selection::of(self);
        let Choice { system, solution, found } =
            Chooser { sketch: self, model: self.model, parts: &parts, given, thorough: true }.choose()?;

        let (common, estimated) = (&system.common, solution.estimated);
        let mut kernels = curve::kernels(common, &solution.pair)?;
        let verdict = Case {
            sketch: self,
            system: &system,
            solution: &solution,
            kernels: &kernels,
            given,
            found: &found,
            restless,
        }
        .verdict();
        let findings = Normal::new(&system, &solution, sampling).study(study, self, &mut kernels[0], export)?;
        let radial = (findings.solved.size.is_some()).then_some(&kernels[0]);
        let ends = |bounds: Option<Bounds>| {
            let ends = bounds?.ends(self.data().dimension).ok()?;
            Some(ends.into_iter().map(|ends| ends.map(|end| end.is_finite().then_some(end))).collect())
        };
        let fit = Fit {
            format: FORMAT,
            data: self.data(),
            model: Fitted {
                sampling,
                coupling: self.coupling(),
                cutoff: common.terms.cutoff,
                order: 1 + u8::from(self.model.inertial),
                stepping: found.stepping,
                walls: ends(self.model.walls),
                window: ends(self.model.window),
                counts_self: found.counts_self,
                general: self.model.angular,
                kt: given.kt,
                unsettled,
                per_nu: found.per_nu,
            },
            nu: Diffusion {
                value: if estimated { Some(solution.nu) } else { given.nu },
                sd: solution.estimate.filter(|_| estimated).map(|estimate| estimate.sd),
                estimated,
            },
            friction: curve::friction(common, &solution.pair),
            localisation: found
                .blur
                .map(|blur| Estimate { value: blur.value.sqrt(), sd: blur.sd / (2.0 * blur.value.sqrt()) }),
            at: curve::forces(self, common, &solution.pair, radial, study.at.as_deref()),
            confinement: curve::outside(self, common, solution.outside.as_ref().unwrap_or(&solution.pair))?,
            solver: findings.solved,
            spectrum: findings.spectrum,
            hypothesis: findings.tested,
            verdict,
            warnings: [self.warnings(), warnings, found.remarks, common.unmet(&self.census.species)].concat(),
            kernels,
            diagnostics: findings.diagnostics,
            album: self.album.clone(),
        };
        Ok((fit, findings.arrays))
    }

    fn check_content(&self) -> Result<()> {
        let data = self.data();
        let (cause, remedy) = if data.frames == 0 {
            ("there are no frames", "Push some before solving")
        } else if data.particles.max < 2 {
            ("no frame has two particles, so there are no pairs", "Check with `pairlaw inspect` how the file was read")
        } else if self.census.is_frozen() {
            ("every frame is the same: nothing moves", "Check that a copy of the positions was saved at each step")
        } else if data.frames == data.runs && self.model.sampling != Sampling::Equilibrium {
            (
                "each run has a single frame, so there is no motion",
                "Give more frames, or use --equilibrium if they sample one",
            )
        } else if self.model.needs_tracks() && !self.census.is_followed() {
            return Err(untracked());
        } else if self.segments.is_empty() && self.model.inertial {
            (
                "order 2 needs six evenly spaced frames in a row, and there are none",
                "Give longer runs, with few frames missing",
            )
        } else if self.segments.is_empty() {
            (
                "no two particles are ever seen apart in successive frames",
                "Check with `pairlaw inspect` how the file was read, and try --no-ids",
            )
        } else {
            return Ok(());
        };
        Err(Error::new(cause, remedy))
    }
}
