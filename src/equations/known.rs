//! The known part of each kernel, on the splines.

use faer::{Col, Mat};

use super::{Pairing, Unknowns};
use crate::base::rounded;
use crate::{Error, Known, Result};

impl Pairing {
    /// The sum of the parts that belong to it.
    pub fn known(&self, parts: &[Known], r: f64) -> f64 {
        parts.iter().filter(|part| part.is_in(self.between.as_ref())).map(|part| part.at(r)).sum()
    }
}

impl Unknowns {
    /// The coefficients of all columns for the known parts alone. `None` if there are none.
    pub(super) fn nearest_to_known(&self) -> Result<Option<Col<f64>>> {
        let (parts, splines) = (&self.basis.known, self.basis.splines());
        if parts.is_empty() {
            return Ok(None);
        }
        let mut c = Col::zeros(self.layout.len());
        for (first, kernel) in self.curves() {
            let values = |r: &[f64]| Mat::from_fn(r.len(), 1, |row, _| kernel.known(parts, r[row]));
            let own = splines.nearest(&kernel.density, values);
            if !own.is_all_finite() {
                let [near, far] = kernel.density.hull().map(|r| rounded(r, 3));
                let cause = format!("the known force is not finite at every distance from {near} to {far}");
                return Err(Error::new(cause, "Give one that is"));
            }
            c.subrows_mut(first, splines.len()).copy_from(own.col(0));
        }
        Ok(Some(c))
    }
}
