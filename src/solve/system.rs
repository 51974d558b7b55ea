//! One set of equations from all the segments of a sketch.
//!
//! Itô's formula holds for any test function, so each segment may stand in its nearest one for a test function of
//! the common grid, and the equations can be added. Test functions vanish at both ends of their span, which keeps
//! boundary terms out of D. φ need not.

use std::collections::BTreeMap;
use std::ops::Range;

use faer::{Col, ColRef, Mat, MatRef};

use super::density::Density;
use super::linalg::congruent;
use super::sampling::{SamplingNoise, pair_products};
use crate::basis::{Grid, Splines};
use crate::sketch::{Block, Key, Segment, Steps};
use crate::{Error, Result};

/// The finest common grid, in doublings. It is reached when a cloud changes its size some ten-thousandfold.
const MAX_OCTAVES: u32 = 16;

/// ν·`laplacian` − `change` = `gram`·c + noise, with a row for each test function.
#[derive(Clone)]
pub(super) struct Equations {
    pub gram: Mat<f64>,
    pub laplacian: Col<f64>,
    pub change: Col<f64>,
    pub samples: f64,
}

impl Equations {
    pub fn residual(&self, nu: f64, c: ColRef<'_, f64>) -> Col<f64> {
        nu * &self.laplacian - &self.change - &self.gram * c
    }

    fn plus(mut self, other: &Self) -> Self {
        self.gram += &other.gram;
        self.laplacian += &other.laplacian;
        self.change += &other.change;
        self.samples += other.samples;
        self
    }
}

pub(super) struct System {
    pub splines: Splines,
    pub density: Density,
    pub blocks: BTreeMap<Key, Equations>,
    pub total: Equations,
    /// The noise of the motion has 2ν times this covariance.
    pub variation: Mat<f64>,
    /// Σ ggᵀ over the pairs, where g = B′ + (d − 1)B/r.
    pub roughness: Mat<f64>,
    pub sampling: Vec<SamplingNoise>,
    pub steps: Steps,
}

/// The blocks of a segment that are used, and the weight of their equations.
pub(super) struct Part<'a> {
    pub segment: &'a Segment,
    pub blocks: Vec<(Key, &'a Block)>,
    pub weight: f64,
}

impl Part<'_> {
    fn total(&self) -> Block {
        let mut total = Block::zeros(self.segment.scope.columns());
        self.blocks.iter().for_each(|(_, block)| total.add(block));
        total
    }
}

impl System {
    pub fn new(parts: &[Part], dimension: usize) -> Result<Self> {
        let parts: Vec<_> =
            parts.iter().map(|part| (part, part.total())).filter(|(_, total)| total.pairs > 0.0).collect();
        let grids = || parts.iter().map(|(part, _)| part.segment.scope.grid);
        let density = Density::new(
            (grids().zip(&parts))
                .map(|(grid, (_, total))| (grid, total.histogram.clone(), total.pairs / total.histogram.total()))
                .collect(),
        );
        if density.nodes.is_empty() {
            return Err(Error::new(
                "no two particles ever come within the cutoff",
                "Give a longer --cutoff, in the units of the positions, or leave it out",
            ));
        }
        let span = grids().map(|grid| grid.span).fold(0.0, f64::max);
        let grid = Grid::resolving(span, span / grids().map(Grid::unit).fold(f64::INFINITY, f64::min));
        let splines = Splines::new(Grid { octaves: grid.octaves.min(MAX_OCTAVES), ..grid });
        let [low, high] = density.hull().map(|r| splines.grid.locate(r).0);
        let tests = low.max(1)..(high + 4).min(splines.len() - 1);

        let square = || Mat::zeros(tests.len(), tests.len());
        let (mut variation, mut roughness, mut steps) = (square(), square(), Steps::zeros(splines.len()));
        let (mut blocks, mut sampling) = (BTreeMap::new(), Vec::new());
        for (part, total) in &parts {
            let own = Splines::new(part.segment.scope.grid);
            let map = Map::new(&own, &splines, tests.clone(), part.weight);
            for &(key, block) in &part.blocks {
                let equations = map.equations(block);
                let joined =
                    blocks.remove(&key).map_or_else(|| equations.clone(), |other: Equations| other.plus(&equations));
                blocks.insert(key, joined);
            }
            let (mass, rough) = pair_products(&own, total, dimension);
            variation += congruent(inner(&total.gram), map.test.as_ref());
            roughness += congruent(inner(&rough), map.test.as_ref());
            sampling.push(SamplingNoise::new(
                inner(&mass),
                inner(&rough),
                map.test.as_ref(),
                total.time / total.samples,
            )?);
            steps.add(&map.steps(&part.segment.steps));
        }
        let mut each = blocks.values();
        let total = each.next().cloned().map(|first| each.fold(first, Equations::plus)).expect("there are pairs");
        Ok(Self { splines, density, blocks, total, variation, roughness, sampling, steps })
    }
}

/// A segment's stand-ins for the functions of the common grid, as columns of its own coefficients.
struct Map {
    trial: Mat<f64>,
    test: Mat<f64>,
}

impl Map {
    fn new(own: &Splines, common: &Splines, tests: Range<usize>, weight: f64) -> Self {
        let test = weight * own.projection(common, true).subcols(tests.start - 1, tests.len());
        Self { trial: own.projection(common, false), test }
    }

    fn equations(&self, block: &Block) -> Equations {
        let (test, rows) = (self.test.transpose(), self.test.nrows());
        Equations {
            gram: test * block.gram.subrows(1, rows) * &self.trial,
            laplacian: test * block.laplacian.subrows(1, rows),
            change: test * block.change.subrows(1, rows),
            samples: block.samples,
        }
    }

    fn steps(&self, steps: &Steps) -> Steps {
        let (rows, columns) = self.trial.shape();
        let mut map = Mat::zeros(rows + 1, columns + 1);
        map.submatrix_mut(0, 0, rows, columns).copy_from(&self.trial);
        map[(rows, columns)] = 1.0;
        Steps { moments: congruent(steps.moments.as_ref(), map.as_ref()), count: steps.count }
    }
}

/// Without the first and last spline.
fn inner(matrix: &Mat<f64>) -> MatRef<'_, f64> {
    matrix.submatrix(1, 1, matrix.nrows() - 2, matrix.ncols() - 2)
}
