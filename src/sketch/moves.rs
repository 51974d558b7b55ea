//! The particles' own motion about a frame, as columns beside the forces. The pair loop's one product then holds every
//! sum that a regression of the motion on the forces needs. [`Tracking`] says what the columns are.

use super::task::Task;
use crate::Frame;
use crate::model::Tracking;
use crate::pairs::Moves;

/// Frames before and after the one whose acceleration is taken. The fourth-order rule needs two on either side. The
/// acceleration two frames back shares no noise of the motion with it, and so shows the error of measurement alone.
pub(super) const AROUND: [usize; 2] = [3, 2];

pub(super) fn of(task: &Task) -> Option<Moves> {
    let (columns, unit) = (task.terms.move_columns().len(), task.terms.pair.grid.unit());
    match task.terms.tracking {
        Tracking::None => None,
        Tracking::Steps => Some(steps(task, columns, unit)),
        Tracking::Accelerations | Tracking::Velocities => Some(accelerations(task, columns, unit)),
    }
}

/// A step that is not known is zero.
fn steps(Task { frame, before, after, .. }: &Task, columns: usize, unit: f64) -> Moves {
    let (mut values, mut scales) = (vec![0.0; frame.positions.len() * columns], vec![0.0; columns]);
    let (mut steps, inverse) = (Vec::new(), unit.recip());
    for (column, other) in [after.first(), after.first(), before.last()].into_iter().enumerate().take(columns) {
        let Some(other) = other else { continue };
        // Both the step and its time are reversed for the frame after.
        scales[column] = unit / (frame.time - other.time);
        frame.steps(other, &mut steps);
        values[column * steps.len()..].iter_mut().zip(&steps).for_each(|(value, step)| *value = narrow(step * inverse));
    }
    Moves { values, scales, known: Vec::new() }
}

/// The steps from each of some frames to the next, which is `dt` later.
pub(super) fn in_bulk<'a>(intervals: impl Iterator<Item = [&'a Frame; 2]>, dt: f64, unit: f64) -> Moves {
    let (mut values, mut steps, inverse) = (Vec::new(), Vec::new(), unit.recip());
    for [frame, next] in intervals {
        next.steps(frame, &mut steps);
        values.extend(steps.iter().map(|step| narrow(step * inverse)));
    }
    Moves { values, scales: vec![unit / dt], known: Vec::new() }
}

fn accelerations(task: &Task, columns: usize, unit: f64) -> Moves {
    let frames: Vec<&Frame> =
        task.before.iter().chain([&task.frame]).chain(&task.after).map(|frame| &**frame).collect();
    let (now, dimension) = (&*task.frame, task.frame.dimension);
    let dt: [f64; 5] = std::array::from_fn(|k| frames[k + 1].time - frames[k].time);
    let scales: Vec<f64> = (0..columns).map(|column| unit / dt[3].powi(if column < 2 { 1 } else { 2 })).collect();
    let (mut values, mut known) = (vec![0.0; now.positions.len() * columns], vec![false; now.len()]);
    let (mut steps, mut rows) = (vec![0.0; 5 * dimension], Vec::new());
    for particle in 0..now.len() {
        rows.clear();
        rows.extend(frames.iter().map_while(|frame| now.row_in(frame, particle)));
        known[particle] = rows.len() == frames.len();
        if !known[particle] {
            continue;
        }
        for (k, step) in steps.chunks_exact_mut(dimension).enumerate() {
            frames[k + 1].step(rows[k + 1], frames[k].position(rows[k]), step);
        }
        for axis in 0..dimension {
            let u: [f64; 5] = std::array::from_fn(|k| steps[k * dimension + axis] / dt[k]);
            let [earliest, early, middle, late] =
                std::array::from_fn(|k| (u[k + 1] - u[k]) / dt[k].midpoint(dt[k + 1]));
            let stored = |k: usize| Some(frames[k].velocities()?[rows[k] * dimension + axis]);
            let motion = match [1, 2, 3, 4, 5].map(stored) {
                // Positions are left out: their errors, and the order in which an integrator moves them, would pass for noise.
                [Some(first), Some(last), Some(v), Some(next), Some(fifth)]
                    if task.terms.tracking == Tracking::Velocities =>
                {
                    let [a, b, c, d] =
                        [(last - first) / dt[1], (v - last) / dt[2], (next - v) / dt[3], (fifth - next) / dt[4]];
                    let exact = (b * dt[3] + c * dt[2]) / (dt[2] + dt[3]) + (b + c - a - d) / 12.0;
                    [v, v, exact, c, (u[3] - v.midpoint(next)) / dt[3], b]
                }
                _ => {
                    let v = (u[2] * dt[3] + u[3] * dt[2]) / (dt[2] + dt[3]) - dt[3] * (late - early) / 12.0;
                    [v, u[2], middle - (early - 2.0 * middle + late) / 12.0, middle, early, earliest]
                }
            };
            for (column, value) in motion.into_iter().enumerate() {
                values[column * now.positions.len() + particle * dimension + axis] = narrow(value / scales[column]);
            }
        }
    }
    Moves { values, scales, known }
}

/// Its square, added over many rows, is still finite.
pub(super) fn narrow(value: f64) -> f32 {
    value.clamp(-1e15, 1e15) as f32
}
