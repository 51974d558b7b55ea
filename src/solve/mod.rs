//! The default solver: treat b = νD − ΔE as data with a covariance, put Gaussian priors on φ, and average their
//! posteriors by their evidence. It sees only the sketch.

mod common;
mod curve;
mod density;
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
mod verdict;

pub use given::Given;

use crate::fit::{FORMAT, Fitted};
use crate::{Diffusion, Error, Fit, Result, Sampling, Sketch};
use nu::Motion;
use select::Selection;
use solver::{Solution, Solver, Weighing};
use system::System;
use verdict::Case;

/// Fresh samples fix ν only if E changes by this many standard deviations.
const CHANGING: f64 = 5.0;

impl Sketch {
    /// Finds the pair force, its band and a verdict, on the threads of the current rayon pool.
    pub fn solve(&self, given: Given) -> Result<Fit> {
        let sampling = self.model.sampling;
        given.check(sampling)?;
        self.check_content()?;
        let selection = Selection::of(self);
        let system = System::new(&selection.parts, self)?;
        let (solution, per_nu) = self.solution(&system, given)?;

        let (common, estimated) = (&system.common, given.nu.is_none() && sampling != Sampling::Equilibrium && !per_nu);
        let kernel = curve::curve(((0, &common.terms.pair), &common.pairs), &solution.pair)?;
        let case = Case {
            sketch: self,
            system: &system,
            solution: &solution,
            kernel: &kernel,
            given,
            per_nu,
            restless: selection.restless,
        };
        Ok(Fit {
            format: FORMAT,
            data: self.data(),
            model: Fitted {
                sampling,
                coupling: self.coupling(),
                cutoff: common.terms.cutoff,
                order: 1,
                kt: given.kt,
                unsettled: selection.unsettled,
                per_nu,
            },
            nu: Diffusion {
                value: if estimated { Some(solution.nu) } else { given.nu },
                sd: solution.estimate.filter(|_| estimated).map(|estimate| estimate.sd),
                estimated,
            },
            confinement: curve::outside(self, common, solution.outside.as_ref().unwrap_or(&solution.pair))?,
            verdict: case.verdict(),
            warnings: [self.warnings(), selection.warnings].concat(),
            kernels: vec![kernel],
        })
    }

    /// The solution, and whether it is φ/ν: in a stationary state seen at long intervals, that is all there is.
    fn solution(&self, system: &System, given: Given) -> Result<(Solution, bool)> {
        let stationary = |nu: f64| Solver::new(system, self.model, false)?.solve(Some(nu), None, true);
        if self.model.sampling == Sampling::Equilibrium {
            return Ok((stationary(given.kt.unwrap_or(1.0))?, false));
        }
        let (solver, motion) = (Solver::new(system, self.model, true)?, Motion::of(self, system));
        let tells_nu = match &solver.weighing {
            Weighing::Replicates(replicates) => replicates.change_seen()? > CHANGING,
            Weighing::Blocks(_) => motion.is_some() && !self.census.motion.frames_are_unrelated(),
        };
        if given.nu.is_some() || tells_nu {
            let solution = solver.solve(given.nu, motion.as_ref(), true)?;
            if given.nu.is_some() || !solution.estimate.is_some_and(|estimate| estimate.is_lost()) {
                return Ok((solution, false));
            }
        }
        Ok((stationary(1.0)?, true))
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
