//! One set of equations from all the segments of a sketch.
//!
//! Itô's formula holds for any test function, so each segment may stand in its nearest one for a test function of
//! the common terms, and the equations can be added.

use std::borrow::Cow;
use std::collections::BTreeMap;
use std::sync::Arc;

use faer::{Col, Mat, MatRef};
use rayon::prelude::*;

use super::common::{Common, between};
use super::map::Map;
use super::noises::Noises;
use super::posterior::Whitened;
use super::sampling::SamplingNoise;
use crate::model::{Terms, Tracking};
use crate::sketch::{Block, Key, Segment, Steps, Windows};
use crate::{Error, Result, Sampling, Sketch};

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

    pub fn add(&mut self, other: &Self) {
        self.gram += &other.gram;
        self.laplacian += &other.laplacian;
        self.change += &other.change;
        self.samples += other.samples;
    }
}

#[derive(Clone)]
pub(super) struct System {
    pub common: Arc<Common>,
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
    /// Σ 4w²·dt over the same.
    pub pair_weight: f64,
    pub steps: Steps,
    pub windows: Windows,
    /// The mean time between frames.
    pub dt: f64,
    /// ∫ D dt by column, where it is a test function and no move.
    pub curvature: Col<f64>,
    /// The entries of ∫ D dt for the moves.
    pub moves: Col<f64>,
    /// Whether the equations are those of a regression, which owes nothing to the time between the frames.
    pub regressed: bool,
    /// ∫ Σ|u|² dt of a force u that is left over and carries on in time, as the noise of the model does not, times the
    /// square of how closely it may resemble any one test function.
    pub lasting: f64,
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

/// The blocks of a part as one rule sees them, and their sum.
struct Viewed<'a> {
    part: &'a Part<'a>,
    blocks: Vec<(Key, Cow<'a, Block>)>,
    total: Block,
}

/// Of fresh samples, only the first block is a plain sum over time.
fn is_plain(key: Key, sampling: Sampling) -> bool {
    sampling != Sampling::Independent || key == Key { slot: 0, lane: 0 }
}

fn viewed<'a>(
    parts: impl Iterator<Item = &'a Part<'a>>,
    sampling: Sampling,
    view: impl Fn(&'a Block) -> Option<Cow<'a, Block>>,
) -> Vec<Viewed<'a>> {
    let part = |part: &'a Part<'a>| {
        let blocks: Vec<_> = part.blocks.iter().filter_map(|&(key, block)| Some((key, view(block)?))).collect();
        let mut total = Block::zeros(part.segment.terms.shape());
        blocks.iter().filter(|(key, _)| is_plain(*key, sampling)).for_each(|(_, block)| total.add(block));
        Viewed { part, blocks, total }
    };
    parts.map(part).filter(|viewed| viewed.total.samples > 0.0).collect()
}

impl System {
    /// The equations of continuous motion or of an equilibrium. At order 2 they are plain sums, and still need a rule.
    pub fn new(parts: &[Part], sketch: &Sketch, noises: Noises) -> Result<Self> {
        let parts = viewed(parts.iter(), sketch.model.sampling, |block| Some(Cow::Borrowed(block)));
        let totals: Vec<_> = parts.iter().map(|viewed| (&*viewed.part.segment.terms, &viewed.total)).collect();
        let common = Common::new(&totals, sketch, noises)?;
        // Rounding aside, A has at least a good part of what each pair adds on its own.
        let alone: f64 = totals.iter().map(|(_, total)| total.sampling * total.samples / total.time).sum();
        let diagonal = |(terms, total): &(&Terms, &Block)| {
            let tests = || terms.pair_columns().map(|k| k + terms.to_test());
            terms.receivers().flat_map(|first| tests().map(move |k| total.gram[(first + k, k)])).sum::<f64>()
        };
        if sketch.model.sampling != Sampling::Independent
            && common.terms.taper.is_none()
            && totals.iter().map(diagonal).sum::<f64>() < 1e-5 * alone
        {
            return Err(Error::new(
                "the pair forces cancel on every particle, as on a perfect lattice, so nothing shows their size",
                "Give frames in which the particles have left the lattice",
            ));
        }
        Self::of(Arc::new(common), &parts, sketch, false)
    }

    /// The same for a stepped model. With identities they are plain sums, and without they still need
    /// a correction.
    pub fn stepped(&self, parts: &[Part], sketch: &Sketch) -> Result<Self> {
        let (followed, inertial) = (sketch.census.is_followed(), sketch.model.inertial);
        let shortest = parts.iter().map(|part| part.segment.pace).fold(f64::INFINITY, f64::min);
        let usable = |part: &&Part| {
            let tracked = part.segment.terms.tracking != Tracking::None;
            self.trials.contains_key(&part.number)
                && (!followed || inertial || (tracked && part.segment.pace < 1.5 * shortest))
        };
        let parts = viewed(parts.iter().filter(usable), sketch.model.sampling, |block| {
            if inertial {
                return Some(Cow::Borrowed(block));
            }
            let starts = block.starts.as_ref()?;
            // E changes along the straight step. To first order that weighs A at its start by 3/4, and at its end by 1/4.
            let (gram, laplacian) = match followed {
                true => (starts.gram.clone(), starts.laplacian.clone()),
                false => ((&starts.gram + &block.gram) / 2.0, block.laplacian.clone()),
            };
            Some(Cow::Owned(block.with_sums(gram, laplacian)))
        });
        if parts.is_empty() {
            return Err(Error::new(
                "this sketch was made without the sums for a stepped model",
                "Sketch the data again",
            ));
        }
        Self::of(Arc::clone(&self.common), &parts, sketch, followed)
    }

    fn of(common: Arc<Common>, parts: &[Viewed], sketch: &Sketch, regression: bool) -> Result<Self> {
        let (rows, columns, dimension) = (common.rows.len(), common.terms.len(), sketch.data().dimension);
        let sum = |term: &dyn Fn(f64, &Block) -> f64| {
            parts.iter().map(|viewed| term(viewed.part.weight, &viewed.total)).sum::<f64>()
        };
        let mut system = Self {
            blocks: BTreeMap::new(),
            total: Equations::zeros(rows, columns),
            variation: Mat::zeros(rows, rows),
            sampling: Vec::new(),
            square: Mat::zeros(columns, columns),
            mass: sum(&|weight, total| weight * total.sizes[1]),
            stiffness: sum(&|_, total| {
                4.0 * total.sampling * (total.sampling / total.pairs.max(f64::MIN_POSITIVE)).sqrt() * total.samples
                    / total.time
            }),
            pair_weight: sum(&|weight, total| 4.0 * weight * total.sampling * total.samples / total.time),
            coordinates: sum(&|weight, total| weight * total.sizes[0] * dimension as f64),
            steps: Steps::zeros(columns, 1),
            windows: Windows::default(),
            dt: sum(&|weight, total| weight * total.time) / sum(&|weight, total| weight * total.samples),
            moves: Col::zeros(common.terms.move_columns().len()),
            curvature: Col::zeros(columns),
            regressed: false,
            lasting: 0.0,
            trials: BTreeMap::new(),
            common: Arc::clone(&common),
        };
        for Viewed { part, blocks, total } in parts {
            let (terms, map) = (&part.segment.terms, Map::new(&part.segment.terms, &common, part.weight, regression));
            let mapped: Vec<(Key, Equations)> =
                blocks.par_iter().map(|(key, block)| (*key, map.equations(block))).collect();
            for (key, equations) in mapped {
                system.blocks.entry(key).or_insert_with(|| Equations::zeros(rows, columns)).add(&equations);
                if is_plain(key, sketch.model.sampling) {
                    system.total.add(&equations);
                }
            }
            system.variation += map.between(&(map.noises.as_diagonal() * &map.test), &total.gram, &map.test);
            // The inner splines of one curve of one species.
            let offset = if regression { 0 } else { terms.to_test() };
            let tests = |receiver: usize, first: usize, count: usize| {
                map.test.subrows(receiver * terms.width() + offset + first + 1, count - 2)
            };
            for [a, b] in (0..terms.kinds()).flat_map(|a| (a..terms.kinds()).map(move |b| [a, b])) {
                let ends = [[a, b], [b, a]]
                    .map(|[receiver, source]| tests(receiver, terms.source_columns(source).start, terms.pair.len()));
                system.sampling.extend(SamplingNoise::of_pairs(
                    &terms.pair,
                    between(terms, total, [a, b]),
                    total,
                    dimension,
                    ends,
                )?);
            }
            if let Some(radial) = &terms.radial {
                let tests = tests(0, terms.radial_columns().start, radial.len());
                system.sampling.extend(SamplingNoise::of_radii(radial, total, dimension, tests)?);
            }
            system.steps.add(&map.steps(&part.segment.steps));
            system.square += part.weight * map.between(&map.trial, &total.gram, &map.trial);
            system.moves += part.weight
                * map.trial.subcols(common.terms.move_columns().start, system.moves.nrows()).transpose()
                * &total.laplacian;
            system.windows.add(&part.segment.windows);
            system.trials.insert(part.number, map.trial);
        }
        let scatter = system.steps.scatter * common.mass();
        let mut pairs = system.steps.moments.submatrix_mut(0, 0, scatter.nrows(), scatter.ncols());
        pairs -= scatter;
        for (&column, &laplacian) in common.rows.iter().zip(system.total.laplacian.iter()) {
            system.curvature[column] = if Some(column) == common.friction() { 0.0 } else { laplacian };
        }
        Ok(system)
    }

    /// How fast a force changes along one coordinate, on average.
    pub fn stiffness_of(&self, c: &Col<f64>) -> f64 {
        self.curvature.transpose() * c / self.coordinates
    }

    pub fn is_thinned(&self) -> bool {
        self.sampling.iter().any(SamplingNoise::is_thinned)
    }

    /// The covariance from seeing D only at the frames.
    pub fn between_frames(&self, nu: f64, related: bool) -> Mat<f64> {
        f64::from(!self.regressed) * self.sampled(|noise| noise.covariance(nu, related))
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
            (self.sampled(|noise| noise.either_end(|eigenvalue| eigenvalue)), &self.common.terms);
        for (row, column) in self.common.rows.iter().enumerate() {
            let angular = terms.angular.and_then(|angular| {
                angular
                    .orders()
                    .nth(column.checked_sub(terms.pair_columns().end)?)
                    .map(|(l, k)| (l + k) as f64 / angular.scale)
            });
            let field = column
                .checked_sub(terms.field_columns().start)
                .map(|mode| terms.field.modes.get(mode).map_or(1.0, |mode| mode.degree) / terms.field.scale);
            if let Some(rate) = field.or(angular).map(|wavenumber| wavenumber * wavenumber) {
                roughness[(row, row)] = rate * self.sampling[0].dt * self.variation[(row, row)].max(1e-200);
            }
        }
        roughness
    }
}
