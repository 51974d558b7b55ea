//! The values of a design's [`Move`]s for the particles of a frame.

use super::task::Task;
use crate::Frame;
use crate::sketch::pass::Moves;
use crate::terms::{AROUND, Move, Track, Tracking};

pub(super) fn of(task: &Task) -> Option<Moves> {
    match task.design.tracking {
        Tracking::None => None,
        Tracking::Steps => Some(steps(task)),
        Tracking::Positions | Tracking::Velocities => Some(accelerations(task)),
        Tracking::Forces => task.frame.stored_forces().map(forces),
    }
}

fn forces(stored: &[f64]) -> Moves {
    let largest = stored.iter().fold(0.0, |largest, force| force.abs().max(largest));
    Moves {
        values: stored.iter().map(|force| narrow(force / largest)).collect(),
        scales: vec![largest],
        known: Vec::new(),
    }
}

/// A step that is not known is zero.
fn steps(Task { frame, design, before, after, .. }: &Task) -> Moves {
    let (moves, size, unit) = (design.layout.moves(), frame.positions.len(), design.splines().grid.unit());
    let (mut values, mut scales) = (vec![0.0; size * moves.len()], vec![0.0; moves.len()]);
    let (mut steps, inverse) = (Vec::new(), unit.recip());
    for (k, (kind, _)) in moves.iter().enumerate() {
        let Some(other) = (if *kind == Move::LastStep { before.last() } else { after.first() }) else { continue };
        // Both the step and its time are reversed for the frame after.
        scales[k] = unit / (frame.time - other.time);
        frame.steps(other, &mut steps);
        values[k * size..].iter_mut().zip(&steps).for_each(|(value, step)| *value = narrow(step * inverse));
    }
    Moves { values, scales, known: Vec::new() }
}

fn accelerations(Task { frame: now, design, before, after, .. }: &Task) -> Moves {
    let frames: Vec<&Frame> = before.iter().chain([now]).chain(after).map(|frame| &**frame).collect();
    let (moves, dimension, size) = (design.layout.moves(), now.dimension, now.positions.len());
    let dt: [f64; 5] = std::array::from_fn(|k| frames[k + 1].time - frames[k].time);
    let scale = |(kind, _): &(Move, usize)| design.splines().grid.unit() / dt[AROUND[0]].powi(kind.power());
    let scales: Vec<f64> = moves.iter().map(scale).collect();
    let stored = Vec::from_iter(frames.iter().filter_map(|frame| frame.velocities()));
    let stored = (design.tracking == Tracking::Velocities).then_some(stored);

    // Each move is linear in the five steps and the six velocities, so its weights are found once for all particles.
    let impulse = |at: usize| Track {
        dt,
        steps: std::array::from_fn(|k| f64::from(k == at)),
        stored: stored.as_ref().map(|_| std::array::from_fn(|k| f64::from(k + 5 == at))),
    };
    let weights = |((kind, _), scale): (&(Move, usize), &f64)| std::array::from_fn(|at| kind.of(impulse(at)) / scale);
    let weights: Vec<[f64; 11]> = moves.iter().zip(&scales).map(weights).collect();

    let (mut values, mut known) = (vec![0.0; size * moves.len()], vec![false; now.len()]);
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
            let velocity = |k: usize| stored.as_ref().map_or(0.0, |stored| stored[k][rows[k] * dimension + axis]);
            let track: [f64; 11] =
                std::array::from_fn(|k| if k < 5 { steps[k * dimension + axis] } else { velocity(k - 5) });
            for (k, weights) in weights.iter().enumerate() {
                values[k * size + particle * dimension + axis] =
                    narrow(weights.iter().zip(track).map(|(w, x)| w * x).sum());
            }
        }
    }
    Moves { values, scales, known }
}

/// Its square, added over many rows, is still finite.
pub(super) fn narrow(value: f64) -> f32 {
    value.clamp(-1e15, 1e15) as f32
}
