//! The left side of Itô's formula over one interval: the change of E, or the work Σ F·ΔX where a column has no E.

use faer::Col;

use super::measured::Measured;

/// With `turnover`, it is taken per pair or per particle, so that losing a particle at random does not lower it on
/// average.
pub(super) fn change(start: &Measured, end: &Measured, turnover: bool) -> Col<f64> {
    let terms = &start.task.terms;
    let sizes = [start, end].map(|frame| {
        let count = frame.task.frame.len() as f64;
        if turnover { [frame.share.weight * count * frame.share.partners as f64, count] } else { [1.0; 2] }
    });
    let mut change = Col::from_fn(terms.shape().0, |k| {
        let of_one = k % terms.width() % terms.len() >= terms.between_columns().end;
        let [early, late] = sizes.map(|sizes| sizes[usize::from(of_one)]);
        early.midpoint(late) * (end.sums.energy[k] / late - start.sums.energy[k] / early)
    });
    if start.task.followed {
        add_work(start, end, &mut change);
        part_species(start, end, &mut change);
    }
    change
}

/// The odd part of a general kernel has no E, nor has a drift along a periodic axis or under a taper.
fn add_work(start: &Measured, end: &Measured, change: &mut Col<f64>) {
    let (terms, before, now) = (&start.task.terms, &start.task.frame, &end.task.frame);
    let odd: Vec<usize> = terms.odd_columns().collect();
    if now.cell().is_none() && odd.is_empty() && !terms.has_twins() {
        return;
    }
    let (mut step, kinds) = (vec![0.0; now.dimension], now.kinds_among(&terms.sources));
    let linear = terms.to_test() + terms.field_columns().start;
    for particle in 0..now.len() {
        now.step(particle, before.position(particle), &mut step);
        for (&column, (axis, step)) in
            odd.iter().flat_map(|column| step.iter().enumerate().map(move |step| (column, step)))
        {
            let at = (particle * now.dimension + axis) * terms.len() + column;
            change[column] += f64::from(start.sums.forces[at].midpoint(end.sums.forces[at])) * step;
        }
        let first = linear + kinds.get(particle).map_or(0, |&kind| usize::from(kind) * terms.width());
        let taper =
            terms.taper.as_ref().map(|taper| taper.weight(before, particle).midpoint(taper.weight(now, particle)));
        for ((column, step), &periodic) in (first..).zip(&step).zip(&terms.field.periodic) {
            change[column] += taper.unwrap_or(f64::from(periodic)) * step;
        }
    }
}

/// The E of two species says how their distances change, and each has been given half. The work says who moved.
fn part_species(start: &Measured, end: &Measured, change: &mut Col<f64>) {
    let (terms, dt) = (&start.task.terms, end.task.frame.time - start.task.frame.time);
    let moves = terms.move_columns().start;
    let work = |row: usize| dt * start.sums.gram[(row, moves)].midpoint(end.sums.gram[(row, moves + 2)]);
    let rows = |receiver: usize, source: usize| {
        terms.source_columns(source).map(move |column| receiver * terms.width() + terms.to_test() + column)
    };
    for (a, b) in (0..terms.kinds()).flat_map(|a| (0..a).map(move |b| (a, b))) {
        for (one, other) in rows(a, b).zip(rows(b, a)) {
            let excess = (work(one) - work(other)) / 2.0;
            change[one] += excess;
            change[other] -= excess;
        }
    }
}
