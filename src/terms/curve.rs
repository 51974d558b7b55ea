//! What the terms made of splines share: a force φ(|z|) z/|z| of one vector z.

use faer::Mat;

use super::{Moments, Role, Tests};
use crate::basis::{Grid, Node, PairDensity, Splines, b_splines};

/// A grid is kept until the distances have shrunk to this share of it. Tuned.
const CORNER: f64 = 1.0 / 6.0;
/// A segment with less than this share of an even part of the samples must be covered, but need not be resolved. Tuned.
const RARE: f64 = 0.1;

pub(super) fn covers(splines: &Splines, span: f64) -> bool {
    (CORNER * splines.grid.span..=splines.grid.span).contains(&span)
}

/// As long as the longest of some splines, and as fine as the finest that served many samples.
pub(super) fn covering<'a>(all: impl Iterator<Item = (&'a Splines, f64)> + Clone, octaves: u32) -> Splines {
    let usual = RARE * all.clone().map(|(_, samples)| samples).sum::<f64>() / all.clone().count() as f64;
    let span = all.clone().map(|(own, _)| own.grid.span).fold(0.0, f64::max);
    let unit = all.filter(|(_, samples)| *samples >= usual).map(|(own, _)| own.grid.unit()).fold(span, f64::min);
    Splines::new(Grid { span, octaves: Grid::resolving(span, span / unit).octaves.min(octaves) })
}

/// Test functions must vanish at both ends of their span, or D gains boundary terms. φ need not.
pub(super) fn project(own: &Splines, other: &Splines, role: Role) -> Mat<f64> {
    let (inner, mut map) = (own.projection(other, role == Role::Test), Mat::zeros(own.len(), other.len()));
    let skip = usize::from(role == Role::Test);
    map.submatrix_mut(skip, skip, inner.nrows(), inner.ncols()).copy_from(inner);
    map
}

/// The inner splines that reach some distance that was seen.
pub(super) fn tests(splines: &Splines, distances: &PairDensity) -> Tests {
    let [low, high] = distances.hull().map(|r| splines.grid.locate(r).0);
    Tests { fitted: (low.max(1)..(high + 4).min(splines.len() - 1)).collect(), probes: Vec::new() }
}

/// Those of the inner splines, which alone are test functions.
pub(super) fn moments(splines: &Splines, nodes: &[Node], dimension: usize) -> Moments {
    let [mass, roughness] = [splines.products(nodes), splines.roughness(nodes, dimension)]
        .map(|form| form.submatrix(1, 1, splines.len() - 2, splines.len() - 2).to_owned());
    Moments { first: 1, mass, roughness }
}

/// So many cubic splines on knots of equal probability, without the one that is not zero at r = 0.
pub(super) fn smooth_tests(splines: &Splines, distances: &PairDensity, count: usize) -> Mat<f64> {
    let inner = (1..count - 2).map(|k| distances.quantile(k as f64 / (count - 2) as f64));
    let breaks: Vec<f64> = [0.0].into_iter().chain(inner).chain([distances.hull()[1]]).collect();
    splines.interpolation() * b_splines(&breaks, 3, &splines.sites()).subcols(1, count)
}

pub(super) fn design(splines: &Splines, points: &[f64], dimension: usize) -> Mat<f64> {
    let mut design = Mat::zeros(points.len(), splines.len());
    for (first, z) in (0..).step_by(dimension).zip(points.chunks_exact(dimension)) {
        let r = z.iter().map(|x| x * x).sum::<f64>().sqrt();
        let (cell, values) = splines.values(r);
        for (axis, m) in (0..dimension).flat_map(|axis| (0..4).map(move |m| (axis, m))).filter(|_| r > 0.0) {
            design[(first + axis, cell + m)] = values[m] * z[axis] / r;
        }
    }
    design
}
