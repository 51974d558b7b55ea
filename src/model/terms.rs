//! The columns of F, E and D: the pair splines, the angular part of a general kernel, the splines of a radial
//! confinement, and the field's modes.
//!
//! Each column is a function whose gradient may be part of the force, or serve only to test the fit.

use std::ops::Range;

use serde::{Deserialize, Serialize};

use super::{Angular, Field};
use crate::basis::Splines;

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub(crate) struct Terms {
    pub pair: Splines,
    pub cutoff: Option<f64>,
    /// Of a general kernel.
    pub angular: Option<Angular>,
    /// Splines of the distance from the origin.
    pub radial: Option<Splines>,
    pub field: Field,
}

impl Terms {
    pub fn len(&self) -> usize {
        self.field_columns().end
    }

    /// Whether tiny frames can be added in bulk, which knows only all pairs and no identities.
    pub fn suit_bulk(&self) -> bool {
        self.cutoff.is_none() && self.angular.is_none()
    }

    pub fn pair_columns(&self) -> Range<usize> {
        0..self.pair.len()
    }

    /// All that depend on pairs: the splines, and any angular ones.
    pub fn between_columns(&self) -> Range<usize> {
        0..self.pair.len() + self.angular.map_or(0, Angular::len)
    }

    /// The angular columns that change sign with the displacement. They cancel in E and D.
    pub fn odd_columns(&self) -> impl Iterator<Item = usize> {
        (self.pair.len()..)
            .zip(self.angular.into_iter().flat_map(Angular::orders))
            .filter(|(_, (l, _))| l % 2 == 1)
            .map(|(column, _)| column)
    }

    pub fn radial_columns(&self) -> Range<usize> {
        let start = self.between_columns().end;
        start..start + self.radial.as_ref().map_or(0, Splines::len)
    }

    pub fn field_columns(&self) -> Range<usize> {
        let start = self.radial_columns().end;
        start..start + self.field.modes.len()
    }

    /// The terms made of splines, each with its first column: the pairs, then any radial confinement.
    pub fn curves(&self) -> impl Iterator<Item = (usize, &Splines)> {
        [(0, &self.pair)].into_iter().chain(self.radial.as_ref().map(|radial| (self.radial_columns().start, radial)))
    }
}
