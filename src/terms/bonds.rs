//! The forces inside molecules: bonds, angles, constraints, and the pair force between atoms of one molecule.
//!
//! They have no columns. The test functions move each molecule as a whole, so that they cancel whatever they are:
//!
//! ```text
//! F_Mk = Σ_{i∈M} Σ_{j∉M} B_k(r_ij) u_ij        A = Σ_M F_M·F_Mᵀ        D_k = Σ_M Σ_{i∈M} Σ_{j∉M} ΔΨ_k(r_ij)
//! ```

use std::ops::Range;

use faer::Mat;
use serde::{Deserialize, Serialize};

use super::priors::{Beliefs, Part};
use super::{Request, Role, Support, Term, Tests};
use crate::{Attribute, Cell, Error, Frame, Model, Result, Sampling};

const AS_ATOMS: &str = "--columns molecule=none takes the atoms for unbonded";

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub(crate) struct Bonds;

impl Bonds {
    /// Refuses a frame with molecules if the model cannot take them.
    pub(super) fn check(model: Model, frame: &Frame) -> Result<()> {
        if frame.attribute(Attribute::Molecule).is_none() {
            return Ok(());
        }
        let options = [
            (model.sampling == Sampling::Independent, "--independent"),
            (model.general, "--kernel general"),
            (model.walls.is_some(), "--walls"),
            (model.window.is_some(), "--window"),
            (model.is_averaged(), "--coupling neighbours"),
            (frame.weights().is_some(), "weights"),
        ];
        let option = model.option_of_agents().or(options.iter().find(|own| own.0).map(|own| own.1));
        let has_forces = model.takes_forces() && frame.attribute(Attribute::Force).is_some();
        let refusal = match option {
            Some(option) => Error::new(
                format!("molecules cannot be fitted with {option}"),
                format!("Leave that out. If nothing holds the molecules together, {AS_ATOMS}"),
            ),
            None if model.sampling == Sampling::Trajectory && !has_forces => Self::in_motion(),
            None => return Ok(()),
        };
        frame.molecules().map_or(Ok(()), |_| Err(refusal))
    }

    /// Atoms also move within their molecule, which changes E by an amount that is not known.
    pub fn in_motion() -> Error {
        Error::new(
            "molecules are fitted from an equilibrium or from stored forces, and not from their motion",
            format!("Add --equilibrium, or store the forces. If nothing holds the molecules together, {AS_ATOMS}"),
        )
    }
}

impl Term for Bonds {
    fn new(request: &Request) -> Option<Self> {
        request.frame.molecules().map(|_| Self)
    }

    fn len(&self) -> usize {
        0
    }

    fn covering(_: &[(&Self, f64)], _: u32) -> Self {
        Self
    }

    fn project(&self, _: &Self, _: Role) -> Mat<f64> {
        Mat::new()
    }

    fn tests(&self, _: Support) -> Tests {
        Tests::default()
    }

    fn add_priors<'a>(&'a self, _: Beliefs<'a>, _: Range<usize>, _: &mut Vec<Part<'a>>) {}

    fn design(&self, points: &[f64], _: usize, _: Option<&Cell>) -> Mat<f64> {
        Mat::zeros(points.len(), 0)
    }
}
