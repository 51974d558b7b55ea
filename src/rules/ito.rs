//! Continuous motion. By Itô's formula, which is exact at every N and needs no identities,
//!
//! ```text
//! ΔE = ν∫D dt − ∫A dt·c + noise of covariance 2ν∫A dt
//! ```

use std::sync::Arc;

use faer::Col;

use super::{Covariance, Rule};
use crate::equations::{NormalEquations, Sums};

#[derive(Clone, Copy, Default)]
pub(crate) struct Ito {
    /// The persistent residual: ∫ Σ|u|² dt of a force u that is left over and carries on in time, as the noise of the
    /// model does not, times the square of how closely it may resemble any one test function.
    pub persistent: f64,
}

impl Rule for Ito {
    fn equations(&self, sums: &Arc<Sums>, _: usize) -> NormalEquations {
        NormalEquations::plain(sums)
    }

    fn covariance(&self, equations: &NormalEquations, nu: f64, c: &Col<f64>) -> Covariance {
        let partners = Covariance::of_partners(equations, [nu, 0.0], c, true);
        Covariance {
            motion: 2.0 * nu + self.persistent + partners.motion,
            between_frames: equations.sums.sampled(|noise| noise.covariance(nu, true)),
            has_memory: self.persistent > 0.0,
            ..partners
        }
    }
}
