//! One set of equations from all the segments of a sketch.
//!
//! Itô's formula holds for any test function, so each segment may stand in its nearest one for a test function of
//! the common terms, and the equations can be added.

use std::collections::BTreeMap;

use faer::{Col, Mat, MatRef};
use rayon::prelude::*;

use super::common::{Common, Map};
use super::density::Density;
use super::linalg::congruent;
use super::posterior::Whitened;
use super::sampling::SamplingNoise;
use crate::sketch::{Block, Key, Segment, Steps, Windows};
use crate::{Data, Error, Result, Sampling, Sketch};

/// ν·`laplacian` − `change` = `gram`·c + noise, with a row for each test function.
#[derive(Clone)]
pub(super) struct Equations {
    pub gram: Mat<f64>,
    pub laplacian: Col<f64>,
    pub change: Col<f64>,
    pub samples: f64,
}

impl Equations {
    pub fn data(&self, nu: f64) -> Col<f64> {
        nu * &self.laplacian - &self.change
    }

    pub fn residual(&self, nu: f64, c: &Col<f64>) -> Col<f64> {
        self.data(nu) - &self.gram * c
    }

    /// For other test functions, given as columns of these.
    pub fn tested(&self, tests: MatRef<'_, f64>) -> Self {
        let tests = tests.transpose();
        Self { gram: tests * &self.gram, laplacian: tests * &self.laplacian, change: tests * &self.change, ..*self }
    }

    /// For equations whose noise is white already.
    pub fn whitened(self, nu: f64) -> Whitened {
        Whitened { data: self.data(nu), design: self.gram, by_nu: self.laplacian }
    }

    fn zeros(rows: usize, columns: usize) -> Self {
        Self { gram: Mat::zeros(rows, columns), laplacian: Col::zeros(rows), change: Col::zeros(rows), samples: 0.0 }
    }

    fn add(&mut self, other: &Self) {
        self.gram += &other.gram;
        self.laplacian += &other.laplacian;
        self.change += &other.change;
        self.samples += other.samples;
    }
}

pub(super) struct System {
    pub common: Common,
    pub blocks: BTreeMap<Key, Equations>,
    pub total: Equations,
    /// The noise of the motion has 2ν times this covariance.
    pub variation: Mat<f64>,
    pub sampling: Vec<SamplingNoise>,
    /// The time integral of the number of coordinates.
    pub coordinates: f64,
    /// ∫ A dt between all columns, and what divides it into Ā for the coupling `mean`.
    pub square: Mat<f64>,
    pub mass: f64,
    /// Σ 4w³·dt² over the pairs of all frames.
    pub stiffness: f64,
    pub steps: Steps,
    pub windows: Windows,
    /// For each segment of the sketch that is used, its coefficients of the common columns.
    pub trials: BTreeMap<usize, Mat<f64>>,
}

/// The blocks of a segment that are used, and the weight of their equations.
pub(super) struct Part<'a> {
    pub number: usize,
    pub segment: &'a Segment,
    pub blocks: Vec<(Key, &'a Block)>,
    pub weight: f64,
}

impl Part<'_> {
    /// Of fresh samples, only the first block is a plain sum over time.
    fn is_plain(key: Key, sampling: Sampling) -> bool {
        sampling != Sampling::Independent || key == Key { slot: 0, lane: 0 }
    }

    fn total(&self, sampling: Sampling) -> Block {
        let mut total = Block::zeros(self.segment.terms.len());
        self.blocks.iter().filter(|(key, _)| Self::is_plain(*key, sampling)).for_each(|(_, block)| total.add(block));
        total
    }
}

impl System {
    pub fn new(parts: &[Part], sketch: &Sketch) -> Result<Self> {
        let Data { dimension, .. } = sketch.data();
        let parts: Vec<_> = parts
            .iter()
            .map(|part| (part, part.total(sketch.model.sampling)))
            .filter(|(_, total)| total.samples > 0.0)
            .collect();
        let density = |curve: usize| {
            let histogram = |(part, total): &(&Part, Block)| {
                let (_, splines) = part.segment.terms.curves().nth(curve)?;
                Some((splines.grid, total.histograms[curve].clone(), total.samples / total.time))
            };
            Some(Density::new(parts.iter().filter_map(histogram).collect())).filter(|density| !density.nodes.is_empty())
        };
        let pairs = density(0).ok_or_else(|| {
            Error::new(
                "no two particles ever come within the cutoff",
                "Give a longer --cutoff, in the units of the positions, or leave it out",
            )
        })?;
        let seen = |(part, total): &(&Part, Block)| {
            total.histograms[0]
                .0
                .iter()
                .take(part.segment.terms.pair.grid.cells())
                .map(|[count, ..]| count)
                .sum::<f64>()
        };
        let within = parts.iter().map(seen).sum::<f64>() / parts.iter().map(|(_, total)| total.sizes[2]).sum::<f64>();
        let terms: Vec<_> = parts.iter().map(|(part, total)| (&*part.segment.terms, total.samples)).collect();
        let common = Common::new(&terms, pairs, density(1), within, sketch);

        let (rows, columns) = (common.rows.len(), common.terms.len());
        let mut system = Self {
            common,
            blocks: BTreeMap::new(),
            total: Equations::zeros(rows, columns),
            variation: Mat::zeros(rows, rows),
            sampling: Vec::new(),
            square: Mat::zeros(columns, columns),
            mass: parts.iter().map(|(part, total)| part.weight * total.sizes[1]).sum(),
            stiffness: parts
                .iter()
                .filter(|(_, total)| total.pairs > 0.0)
                .map(|(_, total)| {
                    4.0 * total.sampling * (total.sampling / total.pairs).sqrt() * total.samples / total.time
                })
                .sum(),
            coordinates: parts.iter().map(|(part, total)| part.weight * total.sizes[0] * dimension as f64).sum(),
            steps: Steps::zeros(columns),
            windows: Windows::default(),
            trials: BTreeMap::new(),
        };
        for (part, total) in &parts {
            let (terms, map) = (&part.segment.terms, Map::new(&part.segment.terms, &system.common, part.weight));
            let mapped: Vec<(Key, Equations)> =
                part.blocks.par_iter().map(|&(key, block)| (key, map.equations(block))).collect();
            for (key, equations) in mapped {
                system.blocks.entry(key).or_insert_with(|| Equations::zeros(rows, columns)).add(&equations);
                if Part::is_plain(key, sketch.model.sampling) {
                    system.total.add(&equations);
                }
            }
            system.variation += congruent(total.gram.as_ref(), map.test.as_ref());
            for (curve, (first, splines)) in terms.curves().enumerate() {
                let tests = map.test.subrows(first + 1, splines.len() - 2);
                system.sampling.extend(SamplingNoise::new(splines, total, curve, dimension, tests)?);
            }
            system.steps.add(&map.steps(&part.segment.steps));
            system.square += part.weight * congruent(total.gram.as_ref(), map.trial.as_ref());
            system.windows.add(&part.segment.windows);
            system.trials.insert(part.number, map.trial);
        }
        // Rounding aside, A has at least a good part of what each pair adds on its own.
        let alone: f64 = parts.iter().map(|(_, total)| total.sampling * total.samples / total.time).sum();
        let together: f64 =
            parts.iter().flat_map(|(part, total)| part.segment.terms.pair_columns().map(|k| total.gram[(k, k)])).sum();
        if sketch.model.sampling != Sampling::Independent && together < 1e-5 * alone {
            return Err(Error::new(
                "the pair forces cancel on every particle, as on a perfect lattice, so nothing shows their size",
                "Give frames in which the particles have left the lattice",
            ));
        }
        Ok(system)
    }

    /// ∫ Σ |F|² dt of a force.
    pub fn force_squared(&self, c: &Col<f64>) -> f64 {
        self.common
            .rows
            .iter()
            .zip((&self.total.gram * c).iter())
            .map(|(&column, pull)| c[column] * pull)
            .sum::<f64>()
            .max(0.0)
    }

    /// The sum of a quadratic form over the segments' curves.
    pub fn sampled(&self, form: impl Fn(&SamplingNoise) -> Mat<f64>) -> Mat<f64> {
        self.sampling
            .iter()
            .fold(Mat::zeros(self.variation.nrows(), self.variation.ncols()), |sum, noise| sum + form(noise))
    }

    /// How much each test function curves where the particles are. Beyond the splines it is known only roughly.
    pub fn roughness(&self) -> Mat<f64> {
        let (mut roughness, terms) =
            (self.sampled(|noise| noise.weighted(|eigenvalue| eigenvalue)), &self.common.terms);
        for (row, column) in self.common.rows.iter().enumerate() {
            let angular = terms.angular.and_then(|angular| {
                angular.orders().nth(column.checked_sub(terms.pair.len())?).map(|(l, k)| (l + k) as f64 / angular.scale)
            });
            let field = column
                .checked_sub(terms.field_columns().start)
                .map(|mode| terms.field.modes[mode].degree / terms.field.scale);
            if let Some(rate) = field.or(angular).map(|wavenumber| wavenumber * wavenumber) {
                roughness[(row, row)] = rate * self.sampling[0].dt * self.variation[(row, row)].max(1e-200);
            }
        }
        roughness
    }
}
