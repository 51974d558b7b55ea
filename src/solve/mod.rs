//! The default solver: treat b = νD − ΔE as data with a covariance, put Gaussian-process priors on φ, and average
//! their posteriors by their evidence. It sees only the sketch.

mod curve;
mod density;
mod linalg;
mod noise;
mod nu;
mod posterior;
mod prior;
mod sampling;
mod select;
mod settle;
mod system;

use faer::{Col, Mat};
use rayon::prelude::*;

use crate::fit::{FORMAT, Fitted};
use crate::model::check_positive;
use crate::{Diffusion, Error, Fit, Result, Sampling, Sketch};
use noise::Noise;
use posterior::{Posterior, Whitened};
use prior::Priors;
use select::Selection;
use system::System;

/// Rounds of finding the residuals, the noise and ν from each other, before the last solve.
const ROUNDS: usize = 6;

/// The constants that are known beforehand. By default none is.
#[derive(Debug, Clone, Copy, Default, PartialEq)]
pub struct Given {
    nu: Option<f64>,
    kt: Option<f64>,
}

impl Given {
    /// The diffusion constant ν, which may be zero. It is estimated if it is not given.
    #[must_use]
    pub fn nu(self, nu: impl Into<Option<f64>>) -> Self {
        Self { nu: nu.into(), ..self }
    }

    /// The thermal energy of an equilibrium. Forces are in units of kT if it is not given.
    #[must_use]
    pub fn kt(self, kt: impl Into<Option<f64>>) -> Self {
        Self { kt: kt.into(), ..self }
    }

    /// Refuses constants that are out of range, or that have no part in this kind of data.
    pub fn check(self, sampling: Sampling) -> Result<()> {
        check_positive("ν", self.nu.filter(|&nu| nu != 0.0))?;
        check_positive("kT", self.kt)?;
        match (sampling == Sampling::Equilibrium, self.nu, self.kt) {
            (true, Some(_), _) => Err(Error::new("ν has no part in an equilibrium", "Give --kt instead of --nu")),
            (false, _, Some(_)) => {
                Err(Error::new("kT has a part only in an equilibrium", "Add --equilibrium, or give --nu"))
            }
            _ => Ok(()),
        }
    }
}

impl Sketch {
    /// Finds the pair force and its band, on the threads of the current rayon pool.
    pub fn solve(&self, given: Given) -> Result<Fit> {
        let (data, sampling) = (self.data(), self.model.sampling);
        let related = sampling != Sampling::Equilibrium;
        given.check(sampling)?;
        self.check_content()?;
        let Selection { parts, unsettled, warnings } = Selection::of(self);
        let system = System::new(&parts, data.dimension)?;

        let known = if related { given.nu } else { given.kt.or(Some(1.0)) };
        let mut diffusion = match known {
            Some(_) => Diffusion { value: known, sd: None, estimated: false },
            None if data.ids && system.steps.count > 0.0 => nu::guess(&system.steps),
            None => {
                return Err(Error::new(
                    "ν cannot be estimated without identities that link the frames",
                    "Give it with --nu, or use --equilibrium if the frames sample one",
                ));
            }
        };
        let solver = Solver {
            system: &system,
            noise: Noise::new(&system, related)?,
            interpolation: system.splines.interpolation(),
        };
        let pilot = Priors::pilot(system.splines.sites(), &system.density);
        let mut c = Col::zeros(system.splines.len());
        for _ in 0..ROUNDS {
            let nu = diffusion.value.unwrap_or_default();
            let posterior = solver.solve(nu, &c, &pilot)?;
            if diffusion.estimated {
                diffusion = nu::improve(&system.steps, nu, &posterior);
            }
            c = posterior.mean;
        }
        let full = Priors::full(system.splines.sites(), &system.density);
        let mut posterior = solver.solve(diffusion.value.unwrap_or_default(), &c, &full)?;
        let shift = diffusion.sd.unwrap_or_default() * &posterior.by_nu;
        posterior.covariance += &shift * shift.transpose();

        let cutoff = self.segments.iter().filter_map(|segment| segment.scope.cutoff).reduce(f64::max);
        Ok(Fit {
            format: FORMAT,
            model: Fitted { sampling, coupling: self.coupling(), cutoff, order: 1, kt: given.kt, unsettled },
            nu: if related { diffusion } else { Diffusion { value: None, sd: None, estimated: false } },
            kernels: vec![curve::kernel(&system.splines, &system.density, &posterior)?],
            warnings: [self.census.warnings(), warnings].concat(),
            data,
        })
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

struct Solver<'a> {
    system: &'a System,
    noise: Noise<'a>,
    interpolation: Mat<f64>,
}

impl Solver<'_> {
    /// The posterior for this ν, with the noise that the residuals of `c` show.
    fn solve(&self, nu: f64, c: &Col<f64>, priors: &Priors) -> Result<Posterior> {
        let (whitener, total) = (self.noise.whitener(nu, c.as_ref())?, &self.system.total);
        let by_nu = whitener.transpose() * &total.laplacian;
        let data = nu * &by_nu - whitener.transpose() * &total.change;
        // What is left out of a prior must be far below what the data can see.
        let tolerance = (1e-3 / data.squared_norm_l2()).clamp(1e-13, 1e-5);
        let problem = Whitened { design: whitener.transpose() * &total.gram, data, by_nu };
        let envelopes = priors.envelopes.iter().map(|&envelope| priors.deviations(envelope, &self.system.density));
        let envelopes: Vec<Mat<f64>> =
            envelopes.map(|deviations| &self.interpolation * deviations.as_diagonal()).collect();
        let factors = priors.correlations.par_iter().flat_map_iter(|&correlation| {
            let factor = priors.factor(correlation, tolerance);
            envelopes.iter().map(move |envelope| envelope * &factor)
        });
        Posterior::average(&problem, factors)
    }
}
