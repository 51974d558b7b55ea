//! The columns of F, E and D: the pair splines for each species, the angular part of a general kernel, the splines of a
//! radial confinement, the field's modes, and the particle's own moves.
//!
//! Each column but the moves is a function whose gradient may be part of the force, or serve only to test the fit.
//!
//! Where those functions cannot be their own test functions, each has a *twin* that can: tapered at the edges, and
//! not divided by the neighbours. With several species, the particles of each have all these columns to themselves.
//! A is then block-diagonal, and its blocks are kept one above the other.

use std::ops::Range;

use serde::{Deserialize, Serialize};

use super::{Angular, Field, Taper};
use crate::basis::Splines;
use crate::since;

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub(crate) struct Terms {
    pub pair: Splines,
    pub cutoff: Option<f64>,
    /// Of a general kernel.
    pub angular: Option<Angular>,
    /// Splines of the distance from the origin.
    pub radial: Option<Splines>,
    pub field: Field,
    /// The name of each set of pair splines. Without species there is one set, and no name.
    #[serde(deserialize_with = "since::two")]
    pub sources: Vec<String>,
    #[serde(deserialize_with = "since::two")]
    pub tracking: Tracking,
    /// Particles where it is zero exert forces, but their own motion is not used.
    #[serde(deserialize_with = "since::two")]
    pub taper: Option<Taper>,
    /// Whether the pair force is divided by the number of neighbours. There is then a taper too, if only a flat one.
    #[serde(deserialize_with = "since::two")]
    pub averaged: bool,
}

/// What the columns of the moves hold.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, Serialize, Deserialize)]
pub(crate) enum Tracking {
    #[default]
    None,
    /// The velocity of the next step. If there are species or neighbours, also that over the number of neighbours,
    /// and the velocity of the last step.
    Steps,
    /// The velocity for continuous and for stepped motion, the acceleration for each, and the accelerations one and
    /// two frames earlier.
    Accelerations,
    /// The same from stored velocities, but the last two are the slip of the step against them, and the
    /// acceleration a frame earlier.
    Velocities,
}

impl Terms {
    /// Pair splines and a field, and nothing else.
    #[cfg(test)]
    pub fn plain(pair: Splines, cutoff: Option<f64>, field: Field) -> Self {
        let (angular, radial, sources, tracking, taper, averaged) = Default::default();
        Self { pair, cutoff, angular, radial, field, sources, tracking, taper, averaged }
    }

    /// The sets of pair splines.
    #[inline]
    pub fn kinds(&self) -> usize {
        self.sources.len().max(1)
    }

    /// The columns of one species, without their twins.
    pub fn len(&self) -> usize {
        self.move_columns().end
    }

    /// With them.
    pub fn width(&self) -> usize {
        self.len() + if self.has_twins() { self.field_columns().end } else { 0 }
    }

    /// Of A, as it is kept.
    pub fn shape(&self) -> (usize, usize) {
        (self.kinds() * self.width(), self.width())
    }

    /// The first column of each species.
    pub fn receivers(&self) -> impl Iterator<Item = usize> + Clone + use<> {
        (0..self.shape().0).step_by(self.width())
    }

    pub fn is_inertial(&self) -> bool {
        matches!(self.tracking, Tracking::Accelerations | Tracking::Velocities)
    }

    /// Accelerations are fitted by plain regression, which needs no E.
    pub fn has_twins(&self) -> bool {
        self.taper.is_some() && !self.is_inertial()
    }

    /// How far a column's test function lies after it.
    pub fn to_test(&self) -> usize {
        if self.has_twins() { self.len() } else { 0 }
    }

    /// Whether tiny frames can be added in bulk, which knows only all pairs of one species.
    pub fn suit_bulk(&self) -> bool {
        self.cutoff.is_none() && self.angular.is_none() && self.kinds() == 1 && self.taper.is_none()
    }

    #[inline]
    pub fn pair_columns(&self) -> Range<usize> {
        0..self.kinds() * self.pair.len()
    }

    /// Those of one set of pair splines.
    #[inline]
    pub fn source_columns(&self, source: usize) -> Range<usize> {
        source * self.pair.len()..(source + 1) * self.pair.len()
    }

    /// All that depend on pairs: the splines, and any angular ones.
    #[inline]
    pub fn between_columns(&self) -> Range<usize> {
        0..self.pair_columns().end + self.angular.map_or(0, Angular::len)
    }

    /// The angular columns that change sign with the displacement. They cancel in E and D.
    pub fn odd_columns(&self) -> impl Iterator<Item = usize> {
        (self.pair.len()..)
            .zip(self.angular.into_iter().flat_map(Angular::orders))
            .filter(|(_, (l, _))| l % 2 == 1)
            .map(|(column, _)| column)
    }

    #[inline]
    pub fn radial_columns(&self) -> Range<usize> {
        let start = self.between_columns().end;
        start..start + self.radial.as_ref().map_or(0, Splines::len)
    }

    #[inline]
    pub fn field_columns(&self) -> Range<usize> {
        let start = self.radial_columns().end;
        start..start + self.field.modes.len()
    }

    /// Their entries of D count the coordinates that move.
    #[inline]
    pub fn move_columns(&self) -> Range<usize> {
        let count = match self.tracking {
            Tracking::None => 0,
            Tracking::Steps if self.kinds() == 1 && !self.averaged => 1,
            Tracking::Steps => 3,
            Tracking::Accelerations | Tracking::Velocities => 6,
        };
        self.field_columns().end..self.field_columns().end + count
    }

    /// The terms made of splines, each with its first column: the pairs, then any radial confinement.
    pub fn curves(&self) -> impl Iterator<Item = (usize, &Splines)> {
        let pairs = (0..self.kinds()).map(|source| (self.source_columns(source).start, &self.pair));
        pairs.chain(self.radial.as_ref().map(|radial| (self.radial_columns().start, radial)))
    }
}
