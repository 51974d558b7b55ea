//! The force as a sum of terms, each linear in its coefficients c:
//!
//! ```text
//! dX_i = −Σ_k c_k F_ik dt + √(2ν) dB_i
//! ```
//!
//! A [`Term`] knows its columns F_k, which of them serve as test functions, its priors, and its values at any point.
//! A [`Model`] becomes a [`Design`], the list of its terms, and that design's [`Layout`] owns every offset.
//!
//! To add a term, write its file and name it in `terms!` below.

mod angular;
mod bonds;
mod columns;
mod coulomb;
mod curve;
mod design;
mod field;
mod friction;
mod layout;
mod moves;
mod needs;
pub(crate) mod priors;
mod radial;
mod scales;
mod taper;
mod well;

use std::any::Any;
use std::ops::{Deref, DerefMut, Range};

use faer::Mat;
use serde::{Deserialize, Serialize};

pub(crate) use angular::Angular;
pub(crate) use bonds::Bonds;
pub(crate) use columns::{Columns, Row, Scene, Totals};
pub(crate) use coulomb::Coulomb;
pub(crate) use design::{Design, Request};
pub(crate) use field::{Field, Mode};
pub(crate) use friction::Friction;
pub(crate) use layout::{Layout, Role, Span};
pub(crate) use moves::{AROUND, Move, Track, Tracking};
pub(crate) use needs::{check_frame, check_model, check_tracks};
pub(crate) use radial::Radial;
pub(crate) use scales::Scales;
pub(crate) use taper::{Ramp, Taper};
pub(crate) use well::Well;

use crate::base::Symmetric;
use crate::basis::{Node, PairDensity, Splines};
use crate::{Cell, Frame, Model};
use needs::Need;
use priors::{Beliefs, Part};

/// One part of the force. Its columns are counted from its own first.
pub(crate) trait Term: Any + Send + Sync {
    /// What it needs of the time rule and of the frames, if the model has it.
    fn needs(_: Model) -> Vec<Need>
    where
        Self: Sized,
    {
        Vec::new()
    }

    /// The term for some frames, if the model has it.
    fn new(request: &Request) -> Option<Self>
    where
        Self: Sized;

    /// Whether it still serves frames of these scales, about this centre.
    fn covers(&self, _: &Scales, _centre: &[f64]) -> bool {
        true
    }

    /// How many columns it has.
    fn len(&self) -> usize;

    /// Whether it is a sum over the partners. It then has its columns once for each species of partner.
    fn is_pair(&self) -> bool {
        false
    }

    /// Whether it depends on the direction of a pair. It then needs every pair, and a sample of their displacements.
    fn is_directed(&self) -> bool {
        false
    }

    /// Its columns, if they are splines of a distance. That distance then gets a histogram.
    fn splines(&self) -> Option<&Splines> {
        None
    }

    /// The move that is its one column, if it is nothing else.
    fn reads(&self) -> Option<Move> {
        None
    }

    /// Whether the test function of a column is the gradient of some E. If not, only the work Σ F·ΔX tests it.
    fn has_energy(&self, _column: usize, _: Setting) -> bool {
        true
    }

    /// What its columns need that can only be found for a whole frame at once. They get it in their [`Scene`].
    fn prepare(&self, _: &Frame) -> Vec<f64> {
        Vec::new()
    }

    /// What writes its columns. The searches write those of [`Radial`] themselves, and a move needs nothing.
    fn columns<'a>(&'a self, _: Scene<'a>) -> Option<Box<dyn Columns + 'a>> {
        None
    }

    /// Completes A of each species once a whole frame is in. Its columns begin at `first`.
    fn complete(&self, _: &mut [Symmetric], _first: usize) {}

    /// Leaves out the columns that are no part of the force.
    fn drop_probes(&mut self) {}

    /// One that can stand for all of these, each with the samples that it served. Its grid has at most so many octaves.
    fn covering(all: &[(&Self, f64)], octaves: u32) -> Self
    where
        Self: Sized;

    /// Suits the covering one to the pairs of all frames.
    fn adapt(&mut self, _: &PairDensity) {}

    /// Column k holds the coefficients here of column k of `other`.
    fn project(&self, other: &Self, role: Role) -> Mat<f64>
    where
        Self: Sized;

    /// The columns that serve as test functions.
    fn tests(&self, support: Support) -> Tests;

    /// A few smooth combinations of its columns, for data too noisy for more. Kernels share about so many.
    fn smooth_tests(&self, _: Support, _kernels: usize) -> Mat<f64> {
        Mat::zeros(self.len(), 0)
    }

    /// For a term that depends on a distance, its [`Moments`] over these distances. They give the noise of D.
    fn moments(&self, nodes: &[Node], dimension: usize) -> Option<Moments> {
        self.splines().map(|splines| curve::moments(splines, nodes, dimension))
    }

    /// For any other term, about how fast a column oscillates in space.
    fn wavenumber(&self, _column: usize) -> Option<f64> {
        None
    }

    /// Adds its priors, for these columns of the unknowns, after those of the terms before it.
    fn add_priors<'a>(&'a self, beliefs: Beliefs<'a>, columns: Range<usize>, parts: &mut Vec<Part<'a>>);

    /// F at some positions, or of one pair at some displacements: a row for each point and axis.
    fn design(&self, points: &[f64], dimension: usize, cell: Option<&Cell>) -> Mat<f64>;
}

/// What decides the form of the test functions.
#[derive(Clone, Copy)]
pub(crate) struct Setting {
    /// Whether each particle's own motion is known.
    pub tracked: bool,
    /// Whether they carry a [`Taper`].
    pub tapered: bool,
}

/// Where a term was seen, and how.
#[derive(Clone, Copy)]
pub(crate) struct Support<'a> {
    /// The law of the distance that it depends on; for a term that has none, of the pairs.
    pub distances: &'a PairDensity,
    pub setting: Setting,
}

/// The sums of ∇Φ_k·∇Φ_l and of ΔΦ_k ΔΦ_l over some distances, in all directions alike, for the columns from `first`
/// on.
pub(crate) struct Moments {
    pub first: usize,
    pub mass: Mat<f64>,
    pub roughness: Mat<f64>,
}

/// The columns whose equations give the fit, and those that only probe it afterwards.
#[derive(Default)]
pub(crate) struct Tests {
    pub fitted: Vec<usize>,
    pub probes: Vec<usize>,
}

macro_rules! terms {
    ($($name:ident),*) => {
        /// Any [`Term`]. Sketches are saved with these, so a new one goes last, and none changes its fields.
        #[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
        pub(crate) enum AnyTerm {
            $($name($name)),*
        }

        impl AnyTerm {
            #[cfg(test)]
            pub const KINDS: usize = [$(stringify!($name)),*].len();

            fn all_needs(model: Model) -> impl Iterator<Item = Need> {
                std::iter::empty()$(.chain($name::needs(model)))*
            }

            fn all(request: &Request) -> Vec<Self> {
                std::iter::empty()$(.chain($name::new(request).map(Self::$name)))*.collect()
            }

            /// Each kind of term among these, covering all of its kind.
            pub fn covering(all: &[(&Self, f64)], octaves: u32) -> Vec<Self> {
                let mut terms = Vec::new();
                $(
                    let own = Vec::from_iter(all.iter().filter_map(|(term, samples)| Some((term.get()?, *samples))));
                    terms.extend((!own.is_empty()).then(|| Self::$name($name::covering(&own, octaves))));
                )*
                terms
            }

            /// See [`Term::project`]. `None` for a term of another kind.
            pub fn project(&self, other: &Self, role: Role) -> Option<Mat<f64>> {
                match self {
                    $(Self::$name(own) => Some(own.project(other.get()?, role))),*
                }
            }
        }

        impl Deref for AnyTerm {
            type Target = dyn Term;

            fn deref(&self) -> &dyn Term {
                match self {
                    $(Self::$name(term) => term),*
                }
            }
        }

        impl DerefMut for AnyTerm {
            fn deref_mut(&mut self) -> &mut dyn Term {
                match self {
                    $(Self::$name(term) => term),*
                }
            }
        }
    };
}

terms!(Radial, Angular, Well, Field, Friction, Bonds, Coulomb);

impl AnyTerm {
    /// The term, if it is of this kind.
    pub fn get<T: Term>(&self) -> Option<&T> {
        (&**self as &dyn Any).downcast_ref()
    }

    pub fn is_like(&self, other: &Self) -> bool {
        std::mem::discriminant(self) == std::mem::discriminant(other)
    }
}
