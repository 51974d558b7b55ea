//! The part of a general kernel K = ∇Φ(z) that depends on the direction (section 4 of Lang and Lu): radial functions
//! R_k(r) times the spherical harmonics Y(z/r) of degree l ≥ 1. The radial term carries l = 0.
//!
//! The columns of odd l change sign with z. They cancel in E, so only identities show them.

mod columns;
mod harmonics;
mod priors;

use std::ops::Range;

use faer::Mat;
use fearless_simd::dispatch;
use serde::{Deserialize, Serialize};

use super::needs::{Need, Requirement};
use super::priors::{Beliefs, Part};
use super::{Columns, Moments, Request, Role, Scene, Setting, Support, Term, Tests};
use crate::base::linalg::{gram, least_squares};
use crate::basis::Node;
use crate::{Cell, Model};
use columns::Harmonics;
use priors::Widened;

/// Derived from memory: with more species, the sketch of a window would pass the limit of its file.
const MOST_SPECIES: usize = 4;
/// The distances at which two sets of radial functions are matched, and the ridge that keeps that sound.
const MATCHED: usize = 200;
const RIDGE: f64 = 1e-11;

#[derive(Debug, Clone, Copy, PartialEq, Serialize, Deserialize)]
pub(crate) struct Angular {
    pub dimension: usize,
    /// Pairs farther apart are left out.
    pub span: f64,
    /// The distance a within which R_k spends half of its resolution.
    pub scale: f64,
    pub ends_flat: bool,
}

impl Angular {
    /// R_k′ at some distances, for the harmonics of degree 1 or of the higher ones. `None` if there are no such.
    fn slopes(self, higher: bool, distances: &[f64]) -> Option<Mat<f64>> {
        // A cosine of the highest order is largest on the first axis, and has no gradient across it.
        let number = self.harmonics().position(|(l, m, _)| l == 1 + usize::from(higher) && m == l)?;
        let on_axis = |&r: &f64| (0..self.dimension).map(move |axis| if axis == 0 { r } else { 0.0 });
        let gradients = columns::gradients(self, &Vec::from_iter(distances.iter().flat_map(on_axis)));
        let slope = |row: usize, k: usize| gradients[(row * self.dimension, number * self.radial() + k)];
        Some(Mat::from_fn(distances.len(), self.radial(), slope))
    }
}

impl Term for Angular {
    fn needs(model: Model) -> Vec<Need> {
        let (who, radial) = ("a general kernel", "Use --kernel radial");
        let needs = [
            // Fresh samples bear only a few smooth test functions.
            Requirement::WholeSystem.of(who, radial),
            Requirement::Dimensions(3).of(who, radial),
            Requirement::Species(MOST_SPECIES).of(who, "Pool them with --species none, or use --kernel radial"),
        ];
        needs.into_iter().filter(|_| model.general).collect()
    }

    fn new(Request { model, scales, frame, .. }: &Request) -> Option<Self> {
        let (dimension, span) = (frame.dimension, scales.span());
        let scale = (2.0 * scales.spread * (dimension as f64).sqrt()).min(span);
        model.general.then_some(Self { dimension, span, scale, ends_flat: scales.cutoff == Some(span) })
    }

    fn len(&self) -> usize {
        self.count() * self.radial()
    }

    fn is_pair(&self) -> bool {
        true
    }

    fn is_directed(&self) -> bool {
        true
    }

    fn has_energy(&self, column: usize, _: Setting) -> bool {
        self.order(column).0.is_multiple_of(2)
    }

    fn columns<'a>(&'a self, scene: Scene<'a>) -> Option<Box<dyn Columns + 'a>> {
        Some(dispatch!(scene.level, simd => Box::new(Harmonics::new(simd, *self, scene)) as Box<dyn Columns>))
    }

    fn covering(all: &[(&Self, f64)], _: u32) -> Self {
        *all.iter().max_by(|a, b| a.0.span.total_cmp(&b.0.span)).expect("there is one").0
    }

    fn project(&self, other: &Self, _: Role) -> Mat<f64> {
        let place = |k: usize| self.span.min(other.span) * ((k as f64 + 0.5) / MATCHED as f64).powi(2);
        let distances: Vec<f64> = (0..MATCHED).map(place).collect();
        let maps = [false, true].map(|higher| {
            let (ours, theirs) = (self.slopes(higher, &distances)?, other.slopes(higher, &distances)?);
            Some(least_squares(ours.as_ref(), theirs.as_ref(), RIDGE))
        });
        let (mut map, size) = (Mat::zeros(self.len(), self.len()), self.radial());
        for (first, (l, ..)) in (0..).step_by(size).zip(self.harmonics()) {
            maps[usize::from(l > 1)]
                .iter()
                .for_each(|part| map.submatrix_mut(first, first, size, size).copy_from(part));
        }
        map
    }

    fn tests(&self, Support { setting, .. }: Support) -> Tests {
        let fitted = (0..self.len()).filter(|&column| setting.tracked || self.has_energy(column, setting));
        Tests { fitted: fitted.collect(), probes: Vec::new() }
    }

    /// The harmonics are orthonormal, so each has a block of its own.
    fn moments(&self, nodes: &[Node], _: usize) -> Option<Moments> {
        let (size, d, zeros) = (self.radial(), self.dimension as f64, || Mat::zeros(self.len(), self.len()));
        let (mut mass, mut roughness) = (zeros(), zeros());
        let functions = Vec::from_iter(nodes.iter().map(|node| self.radial_at(node.r)));
        for (first, (l, ..)) in (0..).step_by(size).zip(self.harmonics()) {
            let bend = l as f64 * (l as f64 + d - 2.0);
            let products = |part: &dyn Fn(f64, [f64; 3]) -> f64| {
                let own = |n: usize, k: usize| part(nodes[n].r, functions[n][usize::from(l > 1)][k]);
                gram(Mat::from_fn(nodes.len(), size, |n, k| nodes[n].weight.sqrt() * own(n, k)).as_ref())
            };
            let gradients = products(&|_, [_, slope, _]| slope) + bend * products(&|r, [value, ..]| value / r);
            let laplacians = products(&|r, [value, slope, second]| second + ((d - 1.0) * slope - bend * value / r) / r);
            mass.submatrix_mut(first, first, size, size).copy_from(gradients);
            roughness.submatrix_mut(first, first, size, size).copy_from(laplacians);
        }
        Some(Moments { first: 0, mass, roughness })
    }

    /// They follow those of the radial term, and join them.
    fn add_priors<'a>(&'a self, beliefs: Beliefs<'a>, columns: Range<usize>, parts: &mut Vec<Part<'a>>) {
        let radial = parts.pop().expect("the radial term comes first");
        let priors = Box::new(Widened::new(*self, radial.priors, beliefs));
        parts.push(Part { columns: radial.columns.start..columns.end, priors });
    }

    fn design(&self, points: &[f64], _: usize, _: Option<&Cell>) -> Mat<f64> {
        columns::gradients(*self, points)
    }
}
