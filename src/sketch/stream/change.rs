//! The left side of Itô's formula over one interval: the change of E, or the work Σ F·ΔX where a column has no E.

use faer::Mat;

use super::measured::Measured;
use crate::Frame;
use crate::terms::{Move, Role};

/// It is `[column, species]`. With `turnover`, it is taken per pair or per particle, so that losing a particle at
/// random does not lower it on average.
pub(super) fn change(start: &Measured, end: &Measured, turnover: bool) -> Mat<f64> {
    let (design, layout) = (&start.task.design, &start.task.design.layout);
    let size = |frame: &Measured, column: usize| match (turnover, frame.partners) {
        (false, _) => 1.0,
        (true, own) if layout.is_pair(column) => own.weight * own.particles * own.used * (own.particles - 1.0),
        (true, own) => own.particles,
    };
    let mut change = Mat::from_fn(layout.width(), design.kinds(), |k, kind| {
        let (early, late) = (size(start, k), size(end, k));
        early.midpoint(late) * (end.sums.energy[(k, kind)] / late - start.sums.energy[(k, kind)] / early)
    });
    take_off_strain(&mut change, [start, end]);
    let Some((next, last)) = layout.of(Move::Step).zip(layout.of(Move::LastStep)) else { return change };
    let (dt, test) = (end.task.frame.time - start.task.frame.time, |column| layout.column(column, Role::Test));
    let work = |column: usize, kind: usize| {
        dt * start.sums.rates.gram[kind][(column, next)].midpoint(end.sums.rates.gram[kind][(column, last)])
    };
    // The E of two species says how their distances change, and each has been given half. The work says who moved.
    for (a, b) in (0..design.kinds()).flat_map(|a| (0..a).map(move |b| (a, b))) {
        for (one, other) in layout.source(b).map(test).zip(layout.source(a).map(test)) {
            let excess = (work(one, a) - work(other, b)) / 2.0;
            change[(one, a)] += excess;
            change[(other, b)] -= excess;
        }
    }
    for column in design.without_energy().into_iter().map(test) {
        (0..design.kinds()).for_each(|kind| change[(column, kind)] = work(column, kind));
    }
    change
}

/// A box that changes its size carries the particles with it, and no force does that work. Stretching all distances by
/// a share ε changes E by ε times the virial w Σ r·B(r).
fn take_off_strain(change: &mut Mat<f64>, ends: [&Measured; 2]) {
    let log_volume = |frame: &Frame| {
        frame
            .cell()
            .iter()
            .flat_map(|cell| cell.sides())
            .filter(|side| side.is_finite())
            .map(|side| side.ln())
            .sum::<f64>()
    };
    let [first, last] = ends.map(|end| &*end.task.frame);
    if first.cell == last.cell {
        return;
    }
    let (design, strain) = (&ends[0].task.design, (log_volume(last) - log_volume(first)) / first.dimension as f64);
    let (layout, splines, kinds) = (&design.layout, design.splines(), design.kinds());
    for (Measured { sums, partners, .. }, pair) in
        ends.into_iter().flat_map(|end| (0..kinds * kinds).map(move |pair| (end, pair)))
    {
        let (receiver, first) = (pair / kinds, layout.column(layout.source(pair % kinds).start, Role::Test));
        let tapered =
            layout.tested_shares(|k, l| sums.rates.gram[receiver][(k, l)], layout.term(0, pair % kinds), Role::Test);
        for node in sums.histograms.between.get(pair).unwrap_or(sums.histograms.pairs()).nodes(splines.grid) {
            let ((cell, values), work) =
                (splines.values(node.r), strain / 2.0 * partners.weight * node.weight * node.r);
            (0..4).for_each(|m| change[(first + cell + m, receiver)] -= work * tapered[cell + m] * values[m]);
        }
    }
}
