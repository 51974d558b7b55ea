//! The one place where a band is made: of a curve, of K at some points, of an outside force or of the friction.
//!
//! It is ±1.96 standard deviations of the posterior and of the relative allowances, stretched to hold every shift.

use std::collections::BTreeMap;

use faer::{Col, Mat};

use super::solution::Size;
use super::{Posterior, Solution};
use crate::base::statistics::Z;
use crate::equations::Unknowns;
use crate::rules::Problem;
use crate::terms::Span;
use crate::{Allowance, Cause, Vector};

/// No force is known to better than this share of its size. Derived from single precision in the pair loop.
const ROUNDING: f64 = 1e-4;
/// Nor is Coulomb's to better than this. Derived from the accuracy of Ewald's sum, here and in simulations.
const MESH: f64 = 1e-3;
/// A spline misses a jump by about this share of its own kink there. Tuned: see the opinion model of
/// `benches/accuracy.py`.
const UNRESOLVED: f64 = 0.05;

/// Values that are linear in the coefficients of one force: a kernel, or an outside term.
pub(super) struct Query<'a> {
    pub unknowns: &'a Unknowns,
    pub group: usize,
    /// The span that the force begins with, and a row for each value with the columns from there on.
    pub span: &'a Span,
    pub design: Mat<f64>,
    /// For a force with splines: the distance of each value, and the share of φ there that it is.
    pub places: Vec<(f64, f64)>,
}

impl Solution {
    pub(super) fn band(&self, Query { unknowns, group, span, design, places }: Query) -> Vector {
        let (posterior, first, count) = (self.posterior(group, span), span.columns.start, design.ncols());
        let of = |c: &Col<f64>| &design * c.subrows(first, count);
        let (mean, spread) =
            (of(&posterior.mean), &design * posterior.covariance.submatrix(first, first, count, count));
        let relative = ROUNDING + if span.source.is_some() { self.relative_allowance() } else { 0.0 };
        let size = size(unknowns, span, &posterior.mean);
        let coulomb = unknowns.coulomb().map(|(_, column)| column).filter(|own| (first..first + count).contains(own));
        let widths = Vec::from_iter((0..design.nrows()).map(|row| {
            let allowed = match places.get(row) {
                Some(&(r, share)) => share * unresolved(unknowns, span, &posterior.mean, r).hypot(relative * size),
                None => relative * mean[row],
            };
            let allowed =
                coulomb.map_or(allowed, |k| allowed.hypot(MESH * design[(row, k - first)] * posterior.mean[k]));
            Z * ((spread.row(row) * design.row(row).transpose()).max(0.0) + allowed * allowed).sqrt()
        }));
        let shifts = Vec::from_iter(self.allowances.iter().filter_map(|(_, size)| match size {
            Size::Shift(shift) => Some(of(&shift[group])),
            Size::Relative(_) => None,
        }));
        let edge = |side: f64| {
            let stretch = |row: usize| shifts.iter().map(|shift| (side * shift[row]).max(0.0)).sum::<f64>();
            (0..design.nrows()).map(|row| mean[row] + side * (widths[row] + stretch(row))).collect()
        };
        Vector { value: edge(0.0), low: edge(-1.0), high: edge(1.0) }
    }

    /// The one that has all the priors of a span.
    pub(super) fn posterior(&self, group: usize, span: &Span) -> &Posterior {
        self.outside.as_ref().filter(|_| span.source.is_none()).unwrap_or(&self.groups[group])
    }

    /// What each cause alone would add to the half-width of the band of φ, as a root mean square over the pairs.
    pub fn allowances(&self, problem: &Problem) -> Vec<Allowance> {
        let size = problem.mean_square(self.means()).sqrt();
        let unresolved = problem.sum(self.means(), |equations, c| {
            let unknowns = equations.unknowns();
            let of_kernel = |(number, kernel): (usize, &crate::equations::Pairing)| {
                let span = &unknowns.layout.spans()[unknowns.layout.first_span(number)];
                let squares =
                    kernel.density.nodes.iter().map(|node| node.weight * unresolved(unknowns, span, c, node.r).powi(2));
                kernel.share * squares.sum::<f64>()
            };
            unknowns.kernels.iter().enumerate().map(of_kernel).sum()
        });
        let mut widths =
            BTreeMap::from([(Cause::Rounding, Z * ROUNDING * size), (Cause::Resolution, Z * unresolved.sqrt())]);
        for (cause, own) in &self.allowances {
            *widths.entry(*cause).or_default() += match own {
                Size::Relative(share) => Z * share * size,
                Size::Shift(shift) => problem.mean_square(shift).sqrt(),
            };
        }
        widths.into_iter().map(|(cause, width)| Allowance { cause, width }).collect()
    }
}

/// The root mean square of the splines of a span, over the distances that they were seen at.
fn size(unknowns: &Unknowns, span: &Span, c: &Col<f64>) -> f64 {
    let Some(splines) = unknowns.term(span).splines() else { return 0.0 };
    let nodes = unknowns.support(span).distances.nodes.iter();
    nodes.map(|node| node.weight * splines.combine(node.r, |k| c[span.columns.start + k]).powi(2)).sum::<f64>().sqrt()
}

/// How far they may miss a jump at this distance.
fn unresolved(unknowns: &Unknowns, span: &Span, c: &Col<f64>, r: f64) -> f64 {
    unknowns.term(span).splines().map_or(0.0, |splines| UNRESOLVED * splines.kink(r, |k| c[span.columns.start + k]))
}
