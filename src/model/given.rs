//! The constants that a user may know.

use crate::base::check_positive;
use crate::{Error, Result, Sampling};

/// The constants that are known beforehand. By default none is.
#[derive(Debug, Clone, Copy, Default, PartialEq)]
pub struct Given {
    pub(crate) nu: Option<f64>,
    pub(crate) kt: Option<f64>,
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
    pub(crate) fn check(self, sampling: Sampling) -> Result<()> {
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
