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
    let (mut steps, kinds) = (Vec::new(), now.kinds_among(&terms.sources));
    now.steps(before, &mut steps);
    for column in odd {
        let forces = [start, end].map(|frame| frame.sums.forces.iter().skip(column).step_by(terms.len()));
        let [early, late] =
            forces.map(|forces| forces.zip(&steps).map(|(&force, step)| f64::from(force) * step).sum::<f64>());
        change[column] += early.midpoint(late);
    }
    let weight = |particle: usize| {
        terms.taper.as_ref().map_or(1.0, |taper| taper.weight(before, particle).midpoint(taper.weight(now, particle)))
    };
    for (axis, _) in terms.field.periodic.iter().enumerate().filter(|(_, periodic)| **periodic || terms.has_twins()) {
        for (kind, first) in terms.receivers().enumerate() {
            let own =
                (0..now.len()).filter(|&particle| kinds.get(particle).is_none_or(|&own| usize::from(own) == kind));
            let work: f64 = own.map(|particle| weight(particle) * steps[particle * now.dimension + axis]).sum();
            change[first + terms.to_test() + terms.field_columns().start + axis] += work;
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
