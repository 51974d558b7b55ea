//! What a fit of a time course holds beside the pair force: the landscape, the growth, and the law that `predict` runs.

use serde::{Deserialize, Serialize};

use super::Vector;

/// The parts of dX = −∇V dt − (K∗ρ) dt + √(2ν) dB, with growth at the rate g, that do not depend on other cells.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct Course {
    /// The principal axes on which the fit was made.
    pub axes: Axes,
    /// False if the user said that there is none.
    pub has_landscape: bool,
    /// One for each species.
    pub landscapes: Vec<Landscape>,
    /// The typical shift of a whole frame that the data show, as between batches. The bands allow for it.
    pub offset: f64,
    /// The chance of so strong a sign of pair forces if there were none, when the outside force is also left free to
    /// change with time. `None` where the runs cannot tell those apart, as a single one never can.
    pub p_value_if_changing: Option<f64>,
    /// For a weak fit, what more data would do, the most useful first.
    pub experiments: Vec<Experiment>,
    /// Its form is not a part of the interface.
    pub(crate) law: Law,
}

/// The principal axes of all cells together.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct Axes {
    /// Their origin.
    pub centre: Vec<f64>,
    /// A unit vector for each, by falling variance. Of more than 100 coordinates, 50 axes are kept.
    pub vectors: Vec<Vec<f64>>,
    /// The share of the whole variance along each.
    pub shares: Vec<f64>,
    /// The root mean square distance from the origin, along these axes.
    pub radius: f64,
}

/// V and g at a sample of the cells of one species, with 95% bands.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct Landscape {
    /// `None` where all cells are alike.
    pub species: Option<String>,
    /// Where to draw each cell: along the two leading axes, or in up to two dimensions at its own coordinates.
    pub points: Vec<[f64; 2]>,
    /// The time of its frame.
    pub times: Vec<f64>,
    /// V, less its mean over these cells.
    pub potential: Vector,
    /// −∇V along the two directions of `points`.
    pub force: [Vector; 2],
    /// The rate of growth g, less its mean over all cells. Samples do not show how the whole population grows.
    pub growth: Vector,
}

/// Data that could be added.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct Experiment {
    /// What to do, in words.
    pub what: String,
    /// The width that the band of φ would then have, as a share of its present one.
    pub band: f64,
}

/// The fitted equation. Lengths are in radii, and the whole course lasts 1.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub(crate) struct Law {
    /// The unit of time.
    pub duration: f64,
    /// Empty where all cells are alike.
    pub species: Vec<String>,
    /// Of V and g, in families that each have a prior of their own.
    pub families: Vec<Vec<Function>>,
    pub ranges: Ranges,
    /// For each species, cells of all frames: the weight of each, and then its coordinates on the axes.
    pub pool: Vec<Vec<Vec<f32>>>,
    /// For each species.
    pub coefficients: Vec<Vec<f64>>,
    /// What is added to g of each species.
    pub levels: Vec<f64>,
}

/// The families that come before the bumps.
pub(crate) const POLYNOMIALS: usize = 2;

/// A function of the leading coordinates and the length of the rest.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub(crate) enum Function {
    Coordinate(usize),
    Product(usize, usize),
    /// A Gaussian of the coordinates from the `first` on.
    Bump {
        first: usize,
        centre: Vec<f32>,
        width: f32,
    },
}

/// The pair functions r, and r·exp(−r²/2s²) for ranges s that fall by factors of √2.
#[derive(Debug, Clone, Copy, PartialEq, Serialize, Deserialize)]
pub(crate) struct Ranges {
    pub longest: f64,
    /// With the first function.
    pub count: usize,
    pub cutoff: Option<f64>,
}

/// Up to so many axes are all resolved. Of more, the second number is, and the rest count only by their length.
pub(crate) const RESOLVED: (usize, usize) = (10, 8);

/// How many of so many axes are resolved.
pub(crate) fn leading(axes: usize) -> usize {
    if axes <= RESOLVED.0 { axes } else { RESOLVED.1 }
}

impl Course {
    /// Whether its law can be run, for cells of so many coordinates.
    pub(super) fn is_usable(&self, dimension: usize) -> bool {
        let (Axes { centre, vectors, radius, .. }, law) = (&self.axes, &self.law);
        let (axes, kinds) = (vectors.len(), law.species.len().max(1));
        let coordinates = leading(axes) + usize::from(leading(axes) < axes);
        let is_moderate = |x: f64| x.abs() < 1e9;
        let is_function = |own: &Function| match own {
            Function::Coordinate(a) => *a < coordinates,
            Function::Product(a, b) => *a.max(b) < coordinates,
            Function::Bump { first, centre, width } => {
                first.saturating_add(centre.len()) <= coordinates && *width > 1e-6
            }
        };
        let count = |first: usize| law.families.iter().skip(first).map(Vec::len).sum::<usize>();
        let unknowns = count(0) + count(POLYNOMIALS) + 2 * kinds * law.ranges.count.min(32) + 1;
        let is_cell =
            |own: &Vec<f32>| own.len() == 1 + axes && own[0] >= 0.0 && own.iter().all(|&x| is_moderate(x.into()));
        let is_set = |own: &Vec<f64>| own.len() == unknowns && own.iter().copied().all(is_moderate);
        (1..=dimension).contains(&axes)
            && vectors.iter().chain([centre]).all(|own| own.len() == dimension)
            && [*radius, law.duration, law.ranges.longest].iter().all(|own| own.is_normal() && *own > 0.0)
            && (2..32).contains(&law.ranges.count)
            && law.families.len() > POLYNOMIALS
            && law.families.iter().flatten().all(is_function)
            && [law.pool.len(), law.coefficients.len(), law.levels.len()] == [kinds; 3]
            && law.pool.iter().flatten().all(is_cell)
            && law.coefficients.iter().all(is_set)
            && law.levels.iter().copied().all(is_moderate)
    }
}
