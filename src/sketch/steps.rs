//! The steps of particles with identities, from which ν is estimated once c is known.
//!
//! A step less its drift, ΔX + dt·F̄c with F̄ the mean of F at its two ends, has variance 2ν·dt on each axis. The
//! error is of second order in dt, and under 3% even when dt is the relaxation time.

use std::ops::Range;

use faer::Mat;
use serde::{Deserialize, Serialize};

use crate::base::Symmetric;
use crate::terms::{Design, Layout};

/// The planes in which a rigid rotation is looked for. No pair force or potential can drive one.
pub(crate) const PLANES: [(usize, usize); 3] = [(0, 1), (0, 2), (1, 2)];

/// The entries of the row z that each step gives for each axis. [`Steps`] has those up to ΔX.
///
/// ```text
/// | dt·F̄ | dt·rotations | ΔX | dt·ΔF | the step before |
/// ```
#[derive(Clone, Copy)]
pub(crate) struct StepLayout {
    forces: usize,
}

#[derive(Debug, Clone, Serialize, Deserialize)]
pub(crate) struct Steps {
    /// For each species, the sum of zzᵀ/dt over particles, axes and intervals. Each z has lost its mean over the
    /// particles, so that a common drift does not enter.
    pub products: Vec<Symmetric>,
    pub counts: StepCounts,
    pub moments: Option<StepMoments>,
}

#[derive(Debug, Clone, Copy, Default, Serialize, Deserialize)]
pub(crate) struct StepCounts {
    /// How many free terms the products have.
    pub free: f64,
    /// The squared changes of velocity from one interval to the next, scaled to have the mean 2ν if the noise has no
    /// memory, and their number.
    pub jerks: f64,
    pub jerk_count: f64,
    /// A force from only some of the partners scatters, which adds this multiple of the mass to the products.
    pub scatter: f64,
}

/// More about some of the intervals: what tells steps from continuous motion, and both from localisation errors.
#[derive(Debug, Clone, Serialize, Deserialize)]
pub(crate) struct StepMoments {
    /// Like those of [`Steps`], but of the whole z and with its mean.
    pub products: Vec<Symmetric>,
    /// `[column, species]`: the sum over the same rows of dt times the mean of D for one coordinate, at the end of the
    /// step.
    #[serde(with = "crate::base::dense")]
    pub laplacian: Mat<f64>,
    pub counts: MomentCounts,
}

#[derive(Debug, Clone, Copy, Default, Serialize, Deserialize)]
pub(crate) struct MomentCounts {
    pub rows: f64,
    /// The rows whose step before is known, and the sum of 1/dt over them.
    pub lagged: f64,
    pub lagged_per_time: f64,
    /// The sum over the rows of how far off D may be, as a share of its spread between the particles.
    pub doubt: f64,
}

impl StepLayout {
    pub fn of(layout: &Layout) -> Self {
        Self { forces: layout.forces().len() }
    }

    pub fn forces(self) -> Range<usize> {
        0..self.forces
    }

    pub fn rotations(self) -> Range<usize> {
        self.forces..self.step()
    }

    pub fn step(self) -> usize {
        self.forces + PLANES.len()
    }

    /// Where the change of a force column is.
    pub fn change(self, column: usize) -> usize {
        self.step() + 1 + column
    }

    pub fn before(self) -> usize {
        self.change(self.forces)
    }

    /// The entries that [`Steps`] has, and those of [`StepMoments`].
    pub fn len(self) -> usize {
        self.step() + 1
    }

    pub fn width(self) -> usize {
        self.before() + 1
    }
}

impl Steps {
    pub fn zeros(design: &Design) -> Self {
        let products = vec![Symmetric::zeros(StepLayout::of(&design.layout).len()); design.receivers()];
        Self { products, counts: StepCounts::default(), moments: None }
    }

    pub fn add(&mut self, other: &Self) {
        let add = |ours: &mut [Symmetric], theirs: &[Symmetric]| {
            ours.iter_mut().zip(theirs).for_each(|(ours, theirs)| ours.add(theirs, 1.0));
        };
        add(&mut self.products, &other.products);
        self.counts.add(other.counts);
        match (&mut self.moments, &other.moments) {
            (Some(ours), Some(theirs)) => {
                add(&mut ours.products, &theirs.products);
                ours.laplacian += &theirs.laplacian;
                ours.counts.add(theirs.counts);
            }
            (None, theirs) => self.moments.clone_from(theirs),
            _ => {}
        }
    }
}

impl StepCounts {
    pub fn add(&mut self, other: Self) {
        self.free += other.free;
        self.jerks += other.jerks;
        self.jerk_count += other.jerk_count;
        self.scatter += other.scatter;
    }
}

impl MomentCounts {
    pub fn add(&mut self, other: Self) {
        self.rows += other.rows;
        self.lagged += other.lagged;
        self.lagged_per_time += other.lagged_per_time;
        self.doubt += other.doubt;
    }
}
