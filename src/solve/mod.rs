//! The default solver: treat b = νD − ΔE as data with a covariance, put Gaussian priors on φ, and average their
//! posteriors by their evidence. It sees only the sketch.

mod common;
mod curve;
mod density;
mod general;
mod given;
mod linalg;
mod noise;
mod nu;
mod posterior;
mod prior;
mod replicates;
mod sampling;
mod select;
mod settle;
mod solver;
mod system;
mod theory;
mod verdict;

pub use given::Given;

use crate::fit::{FORMAT, Fitted};
use crate::{Array, Diffusion, Error, Fit, Result, Sampling, Sketch, Study};
use nu::{Estimate, Motion};
use select::Selection;
use solver::{Solution, Solver, Weighing};
use system::System;
use theory::Normal;
use verdict::Case;

/// Fresh samples fix ν only if E changes by this many standard deviations.
const CHANGING: f64 = 5.0;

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
        theory::check(study, self)?;
        let Selection { parts, unsettled, restless, warnings } = Selection::of(self);
        let system = System::new(&parts, self)?;
        let (solution, per_nu) = self.solution(&system, given)?;

        let (common, estimated) = (&system.common, solution.estimated);
        let mut kernel = curve::curve(((0, &common.terms.pair), &common.pairs), &solution.pair)?;
        let verdict =
            Case { sketch: self, system: &system, solution: &solution, kernel: &kernel, given, per_nu, restless }
                .verdict();
        let findings = Normal::new(&system, &solution, sampling).study(study, self, &mut kernel, export)?;
        let radial = (findings.solved.size.is_some()).then_some(&kernel);
        let fit = Fit {
            format: FORMAT,
            data: self.data(),
            model: Fitted {
                sampling,
                coupling: self.coupling(),
                cutoff: common.terms.cutoff,
                order: 1,
                stepping: crate::Stepping::Continuous,
                walls: None,
                window: None,
                general: self.model.angular,
                kt: given.kt,
                unsettled,
                per_nu,
            },
            nu: Diffusion {
                value: if estimated { Some(solution.nu) } else { given.nu },
                sd: solution.estimate.filter(|_| estimated).map(|estimate| estimate.sd),
                estimated,
            },
            friction: None,
            localisation: None,
            at: curve::forces(self, common, &solution.pair, radial, study.at.as_deref()),
            confinement: curve::outside(self, common, solution.outside.as_ref().unwrap_or(&solution.pair))?,
            solver: findings.solved,
            spectrum: findings.spectrum,
            hypothesis: findings.tested,
            verdict,
            warnings: [self.warnings(), warnings].concat(),
            kernels: vec![kernel],
            diagnostics: findings.diagnostics,
            album: self.album.clone(),
        };
        Ok((fit, findings.arrays))
    }

    /// The solution, and whether it is φ/ν: in a stationary state seen at long intervals, that is all there is.
    fn solution(&self, system: &System, given: Given) -> Result<(Solution, bool)> {
        let stationary = |nu: f64| Solver::new(system, self.model, false)?.solve(Some(nu), None, true);
        if self.model.sampling == Sampling::Equilibrium {
            return Ok((stationary(given.kt.unwrap_or(1.0))?, false));
        }
        let (solver, motion) = (Solver::new(system, self.model, true)?, Motion::of(self, system));
        let solution = match &solver.weighing {
            _ if given.nu.is_some() => Some(solver.solve(given.nu, motion.as_ref(), true)?),
            Weighing::Replicates(replicates) if replicates.change_seen()? > CHANGING => {
                let data = self.data();
                solver.solve_fresh(
                    replicates,
                    system.common.terms.field.scale.powi(2) * data.runs as f64 / data.duration,
                )?
            }
            Weighing::Blocks(_) if motion.is_some() && !self.census.motion.frames_are_unrelated() => {
                Some(solver.solve(None, motion.as_ref(), true)?)
                    .filter(|found| !found.estimate.is_some_and(Estimate::is_lost))
            }
            _ => None,
        };
        solution.map_or_else(|| Ok((stationary(1.0)?, true)), |solution| Ok((solution, false)))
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
