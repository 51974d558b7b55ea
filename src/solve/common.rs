//! The terms that cover all segments, and each segment's stand-ins for them.

use std::ops::Range;

use faer::Mat;

use super::density::Density;
use super::general;
use super::linalg::congruent;
use super::system::Equations;
use crate::basis::{Grid, Splines};
use crate::model::Terms;
use crate::sketch::{Block, Steps, TURNS};
use crate::{Confinement, Sampling, Sketch};

/// The finest common grid, in doublings. It is reached when a cloud changes its size some ten-thousandfold.
const MAX_OCTAVES: u32 = 16;

pub(super) struct Common {
    pub terms: Terms,
    /// The laws of the pair distances, and of the distances from the origin under a radial confinement.
    pub pairs: Density,
    pub radii: Option<Density>,
    /// The share of all pairs that lie within the span.
    pub within: f64,
    /// The column of each test function. The first and last spline are not among them: test functions must vanish at
    /// both ends of their span, or D gains boundary terms. φ need not.
    pub rows: Vec<usize>,
    /// The leading rows give the fit, and the others are probes of it.
    pub fitted: usize,
    /// The columns of the outside force.
    pub outside: Range<usize>,
}

impl Common {
    /// Each segment's terms come with its number of samples.
    pub fn new(all: &[(&Terms, f64)], pairs: Density, radii: Option<Density>, within: f64, sketch: &Sketch) -> Self {
        let (each, samples) =
            (|| all.iter().map(|(terms, _)| *terms), all.iter().map(|(_, samples)| samples).sum::<f64>());
        let common = |curve: usize| {
            let grid = move |terms: &Terms| Some(terms.curves().nth(curve)?.1.grid);
            // A rare segment must be covered, but need not be resolved.
            let usual = all
                .iter()
                .filter(|(_, own)| *own >= samples / (10 * all.len()) as f64)
                .filter_map(|(terms, _)| grid(terms));
            let (span, unit) = (
                each().filter_map(grid).map(|grid| grid.span).reduce(f64::max)?,
                usual.map(Grid::unit).reduce(f64::min)?,
            );
            Some(Splines::new(Grid { span, octaves: Grid::resolving(span, span / unit).octaves.min(MAX_OCTAVES) }))
        };
        let fullest =
            all.iter().max_by(|a, b| a.0.field.modes.len().cmp(&b.0.field.modes.len()).then(a.1.total_cmp(&b.1)));
        let terms = Terms {
            pair: common(0).expect("there are pairs"),
            cutoff: each().filter_map(|terms| terms.cutoff).reduce(f64::max),
            angular: each().filter_map(|terms| terms.angular).max_by(|a, b| a.span.total_cmp(&b.span)),
            radial: common(1),
            field: fullest.expect("there are pairs").0.field.clone(),
        };

        let occupied = |((first, splines), density): ((usize, &Splines), &Density)| {
            let [low, high] = density.hull().map(|r| splines.grid.locate(r).0);
            first + low.max(1)..first + (high + 4).min(splines.len() - 1)
        };
        let mut rows: Vec<usize> = terms.curves().zip([&pairs].into_iter().chain(&radii)).flat_map(occupied).collect();
        let (steps_tell, odd) = (
            sketch.census.is_followed() && sketch.model.sampling == Sampling::Trajectory,
            terms.odd_columns().collect::<Vec<_>>(),
        );
        rows.extend(
            (terms.pair.len()..terms.between_columns().end).filter(|column| steps_tell || !odd.contains(column)),
        );
        let (curves, field, model) = (rows.len(), terms.field_columns(), sketch.model);
        let unknown = |column: &usize| terms.field.periodic.get(column - field.start) == Some(&true) && !steps_tell;
        rows.extend(field.clone().filter(|column| !unknown(column)));

        let linear = field.start..field.start + terms.field.periodic.len();
        let (fitted, outside) = match model.confinement {
            Confinement::None => (curves, field.start..field.start),
            Confinement::Radial => (curves, terms.radial_columns()),
            // Without identities, a drift along a periodic axis shows only in the phases of the waves.
            Confinement::Drift if linear.clone().any(|column| unknown(&column)) => (rows.len(), linear),
            Confinement::Drift => (curves + linear.len(), linear),
            Confinement::General => (rows.len(), field),
        };
        Self { terms, pairs, radii, within, rows, fitted, outside }
    }

    /// The terms made of splines, each with its first column and the law of its distances.
    pub fn curves(&self) -> impl Iterator<Item = ((usize, &Splines), &Density)> {
        self.terms.curves().zip([&self.pairs].into_iter().chain(&self.radii))
    }
}

/// A segment's stand-ins for the common columns and test functions, as columns of its own coefficients.
pub(super) struct Map {
    pub trial: Mat<f64>,
    pub test: Mat<f64>,
}

impl Map {
    pub fn new(own: &Terms, common: &Common, weight: f64) -> Self {
        let project = |inner: bool| {
            let (mut map, skip) = (Mat::zeros(own.len(), common.terms.len()), usize::from(inner));
            let mut place = |row: usize, column: usize, part: Mat<f64>| {
                map.submatrix_mut(row, column, part.nrows(), part.ncols()).copy_from(part)
            };
            for ((row, ours), (column, theirs)) in own.curves().zip(common.terms.curves()) {
                place(row + skip, column + skip, ours.projection(theirs, inner));
            }
            if let Some((ours, theirs)) = own.angular.zip(common.terms.angular) {
                place(own.pair.len(), common.terms.pair.len(), general::projection(ours, theirs));
            }
            place(
                own.field_columns().start,
                common.terms.field_columns().start,
                own.field.projection(&common.terms.field),
            );
            map
        };
        let tests = project(true);
        Self {
            trial: project(false),
            test: Mat::from_fn(own.len(), common.rows.len(), |k, row| weight * tests[(k, common.rows[row])]),
        }
    }

    pub fn equations(&self, block: &Block) -> Equations {
        let test = self.test.transpose();
        let gram = test * &block.gram * &self.trial;
        Equations { gram, laplacian: test * &block.laplacian, change: test * &block.change, samples: block.samples }
    }

    pub fn steps(&self, steps: &Steps) -> Steps {
        let ((rows, columns), more) = (self.trial.shape(), TURNS.len() + 1);
        let mut map = Mat::zeros(rows + more, columns + more);
        map.submatrix_mut(0, 0, rows, columns).copy_from(&self.trial);
        (0..more).for_each(|k| map[(rows + k, columns + k)] = 1.0);
        Steps { moments: congruent(steps.moments.as_ref(), map.as_ref()), ..*steps }
    }
}
