//! Offers the tracked particles of an interval to the sketch's panel.

use super::intervals::stride;
use super::measured::Measured;
use crate::Sketch;
use crate::sketch::{Observation, STRETCH};

/// From this weight of the taper on, no step reaches a wall, which would turn it back. Tuned: see `tests/fit/verdicts.rs`.
const CLEAR: f64 = 0.5;

/// The two frames hold the same particles.
pub(super) fn offer(segment: usize, [start, end]: [&Measured; 2], sketch: &mut Sketch) {
    let (task, next) = (&start.task, &end.task.frame);
    let (frame, design, dimension) = (&task.frame, &task.design, next.dimension);
    let (Some(ids), all) = (frame.ids(), design.layout.forces().len()) else { return };
    // The probes of the field are left out, if they are the last columns.
    let field = design.field().filter(|(field, first)| first + field.modes.len() == all);
    let (used, kinds) = (field.map_or(all, |(field, first)| first + field.forces), frame.kinds_among(&design.species));
    for (row, forces) in (0..frame.len()).step_by(stride(task)).zip(start.sums.forces.chunks(dimension * all)) {
        let weight = design.taper.as_ref().map_or(1.0, |taper| taper.weight(frame, row));
        let observe = || {
            let mut step = vec![0.0; dimension];
            next.step(row, frame.position(row), &mut step);
            let observation = Observation {
                run: task.run,
                id: ids[row],
                index: task.index,
                segment,
                kind: kinds.get(row).copied().unwrap_or(0),
                place: std::array::from_fn(|axis| frame.position(row).get(axis).copied().unwrap_or(0.0)),
                is_clear: weight > CLEAR,
                dt: next.time - frame.time,
                step,
                forces: Vec::from_iter(forces.chunks(all).map(|own| &own[..used])).concat(),
            };
            Some((dimension * used, observation))
        };
        if weight > 0.0 {
            sketch.panel.offer(task.run ^ ids[row].wrapping_mul(0x9e37_79b9_7f4a_7c15), task.index / STRETCH, observe);
        }
    }
}
