//! The equations that each kind of motion gives.
//!
//! | Motion | y | X | Z |
//! |---|---|---|---|
//! | Order 1, stepped | the step | F_t | F_t |
//! | Order 1, continuous | the step | (5F_t + 8F_{t+1} − F_{t+2})/12 | F_t |
//! | Order 2, stepped | the change of the step | F_t at the last step | the same |
//! | Order 2, continuous | the change of the step | F_t at the central velocity | F carried on from t − 1 |
//!
//! Errors in the positions reach one frame further back, and so must Z. Constant speed and a drive make the equations
//! nonlinear, and they are then linearised about the coefficients found so far.

use faer::Col;
use rayon::prelude::*;

use super::Tracks;
use super::candidate::Candidate;
use super::drive::{Drive, Series};
use super::equations::Equations;
use super::layout::{Layout, Term};
use super::sample::Sample;
use super::scene::State;
use super::table::{Table, add_scaled};
use crate::Result;
use crate::base::vector::{dot, length, unit};

/// Where the force nearly cancels the velocity, the new heading says little. The length of their sum then counts as this
/// share of the speed. Tuned.
const SHORTEST: f64 = 0.3;

/// The rows of all rounds of linearisation but the last.
const EARLY: usize = 1 << 15;

/// Some rows of some tracks, and what is assumed of them.
#[derive(Clone, Copy)]
pub(super) struct Setting<'a> {
    pub tracks: &'a Tracks,
    pub sample: &'a Sample,
    pub candidate: Candidate,
}

impl Setting<'_> {
    /// Those whose solution is the law itself.
    pub fn exact(self, layout: &Layout) -> Equations {
        if self.candidate.model.inertial { self.second_order(layout) } else { self.first_order(layout) }
    }

    /// Those that predict the motion over so many `frames` from columns that need some `history`. Their solution is the
    /// best forecast, and not the law.
    pub fn predicting(self, columns: Table, history: u8, frames: u8) -> Equations {
        let goes_on = |row: usize| self.tracks.slots[self.sample.slot(row)].seen[1] >= frames;
        let live = self.sample.all().map(|row| goes_on(row) && self.is_live(row, history, 0, 2)).collect();
        Equations::new(columns, None, self.motion(frames.into()), live)
    }

    /// The last of so many steps, or at order 2 how that differs from the one before the first.
    fn motion(self, frames: usize) -> Vec<f32> {
        let (tracks, mut motion) = (self.tracks, Vec::new());
        for slot in self.sample.all().map(|row| self.sample.slot(row)) {
            let last = (slot + frames).min(tracks.len()) - 1;
            let before = |axis| if self.candidate.model.inertial { tracks.step(slot.max(1) - 1)[axis] } else { 0.0 };
            motion.extend(tracks.step(last).iter().enumerate().map(|(axis, step)| (step - before(axis)) as f32));
        }
        motion
    }

    /// Whether a row was seen for so many frames before and in the next, and was clear of the walls for so many
    /// `steps` from `back` frames ago. Judged by a later position, the rows that are left would have biased noise.
    fn is_live(self, row: usize, history: u8, back: usize, steps: usize) -> bool {
        let (tracks, slot) = (self.tracks, self.sample.slot(row));
        let [before, after] = tracks.slots[slot].seen;
        before >= history && after >= 1 && self.candidate.is_clear(tracks, tracks.position(slot - back), steps)
    }

    fn first_order(self, layout: &Layout) -> Equations {
        let (sample, back, is_stepped) = (self.sample, self.candidate.lags(), self.candidate.is_stepped());
        let now = layout.columns(self.tracks, sample, State::NOW);
        let history = (back as u8).max(self.candidate.neighbourhood.view.is_some().into());
        let is_live =
            |row| sample.has(row, [back, usize::from(!is_stepped)]) && self.is_live(row, history, back, 1 + back);
        let live = Vec::from_iter(sample.all().map(is_live));
        let mixed = |first: isize, weights: &(dyn Fn(usize) -> &'static [f32] + Sync)| {
            now.mapped(|row, sum| {
                for (k, &weight) in (first..).zip(weights(row)).filter(|_| live[row]) {
                    add_scaled(sum, weight, now.row(row.wrapping_add_signed(k)));
                }
            })
        };
        const ADAMS_MOULTON: &[f32] = &[5.0 / 12.0, 8.0 / 12.0, -1.0 / 12.0];
        let x =
            (!is_stepped).then(|| mixed(0, &|row| if sample.has(row, [0, 2]) { ADAMS_MOULTON } else { &[0.5, 0.5] }));
        let (x, z) = match (x, (back > 0).then(|| mixed(-1, &|_| &[1.0]))) {
            (Some(x), z) => (x, z.or(Some(now))),
            (None, z) => (now, z),
        };
        Equations::new(x, z, self.motion(1), live)
    }

    fn second_order(self, layout: &Layout) -> Equations {
        let Self { tracks, sample, candidate } = self;
        let (past, back) = (candidate.past(), candidate.lags());
        let live = Vec::from_iter(sample.all().map(|row| self.is_live(row, past.history(), back, back + 2)));
        let columns = |state: State| {
            let mut table = layout.columns(tracks, sample, state);
            if candidate.speed.is_some() && !candidate.is_stepped() {
                // Only the force across the velocity acts.
                table.rows_mut().zip(&sample.rows).zip(&live).filter(|own| *own.1).for_each(|((values, row), _)| {
                    let steps = if state == State::Central { [1, 0] } else { [back + 1; 2] };
                    let [a, b] = steps.map(|before| tracks.step(row.slot as usize - before));
                    let heading = unit(a.iter().zip(b).map(|(a, b)| a + b));
                    let along = lengthwise(values, &heading);
                    values
                        .chunks_exact_mut(along.len())
                        .zip(heading)
                        .for_each(|(own, x)| add_scaled(own, -x as f32, &along));
                });
            }
            table
        };
        let mut x = columns(if candidate.is_stepped() { State::NOW } else { State::Central });
        let mut z = (past != State::NOW).then(|| columns(past));
        if !candidate.is_stepped() {
            // The second difference weighs the force over two frames, which Numerov's weights allow for.
            let forces =
                layout.pairs().filter(|own| matches!(own.term, Term::Force(_))).map(|own| own.columns.len()).sum();
            x = x.mapped(|row, sum| {
                sum.copy_from_slice(x.row(row));
                for (other, weight) in [(0, 1.0), (1, -2.0), (2, 1.0)].into_iter().filter(|_| sample.has(row, [1, 1])) {
                    let lines = sum.chunks_exact_mut(x.width).zip(x.row(row + other - 1).chunks_exact(x.width));
                    lines.for_each(|(sum, line)| add_scaled(&mut sum[..forces], weight / 12.0, line));
                }
            });
        }
        // The errors of successive positions cancel against test functions that change slowly.
        for z in z.iter_mut().filter(|_| candidate.is_blurred) {
            let size = z.axes * z.width;
            for row in sample.all().filter(|&row| sample.has(row, [1, 0]) && live[row - 1]) {
                let (before, own) = z.values[(row - 1) * size..(row + 1) * size].split_at_mut(size);
                own.iter_mut().zip(before).for_each(|(own, before)| *own = (*own + *before + 1e-12) / 2.0 - 5e-13);
            }
        }
        Equations::new(x, z, self.motion(1), live)
    }

    /// Deals with constant speed or a drive, in so many rounds. The drive's constants are sought if it has none yet. If
    /// it is `thorough` they are in every round, and wild turns count less. Only the columns from `first` on are used.
    pub fn linearised(&mut self, plain: Equations, rounds: usize, thorough: bool, first: usize) -> Result<Equations> {
        let solved = |equations: &Equations| equations.normal(equations.all()).rough(first);
        let is_steered = self.candidate.speed.is_some() && self.candidate.is_stepped();
        if !is_steered && !self.candidate.is_driven() {
            return Ok(plain);
        }
        // The last round corrects what the earlier ones miss, so some of the rows serve for those.
        let few = plain.first(EARLY);
        let few = few.as_ref().unwrap_or(&plain);
        if !is_steered {
            let c = (1..rounds).try_fold(solved(few)?, |c, _| solved(&self.driven(few, &c, thorough)?))?;
            return self.driven(&plain, &c, thorough);
        }
        let mut c = (1..rounds).try_fold(Col::zeros(plain.x.width), |c, _| solved(&self.steered(few, &c)))?;
        for _ in (0..2).filter(|_| thorough) {
            let mut equations = self.steered(few, &c);
            if equations.tame(&c, false) {
                c = solved(&equations)?;
            }
        }
        let mut equations = self.steered(&plain, &c);
        if thorough {
            equations.tame(&c, true);
        }
        Ok(equations)
    }

    /// Takes from each row what the particle's own past predicts of it. The drive is `refitted`, or else kept if there is
    /// one.
    fn driven(&mut self, plain: &Equations, c: &Col<f64>, refitted: bool) -> Result<Equations> {
        let (residuals, known) = (plain.residuals(c, plain.all()), self.candidate.drive);
        let series = Series { sample: self.sample, live: &plain.live, residuals: &residuals };
        let drive = known.filter(|_| !refitted).map_or_else(|| Drive::of(series, known), Ok)?;
        self.candidate.drive = Some(drive);
        let filtered = drive.filter(series);
        let apply = |table| filtered.apply(table, self.sample, &plain.live);
        let (x, z) = rayon::join(|| apply(&plain.x), || plain.z.as_ref().map(apply));
        let y = x.times(c, plain.all()).iter().zip(&filtered.surprises).map(|(own, left)| own + left).collect();
        let mut equations = Equations { x, z, y, live: plain.live.clone() };
        equations.weigh(&filtered.weights());
        Ok(equations)
    }

    /// An agent of constant speed heads along u = v + Fc, but for a turn that is as often left as right. So with p the
    /// direction of u and e the new heading, e − p has the mean zero across p. Z is F across p, and X is how e − p
    /// changes with c.
    fn steered(self, plain: &Equations, c: &Col<f64>) -> Equations {
        let (d, width, pushes) = (plain.x.axes, plain.x.width, plain.x.times(c, plain.all()));
        let [mut x, mut z] = [(); 2].map(|()| plain.x.blank());
        let mut y = vec![0.0; plain.y.len()];
        x.rows_mut().zip(z.rows_mut()).zip(y.par_chunks_exact_mut(d)).enumerate().for_each(|(row, ((x, z), y))| {
            if !plain.live[row] {
                return;
            }
            let (slot, push) = (self.sample.slot(row), &pushes[row * d..][..d]);
            let sum = Vec::from_iter(self.tracks.step(slot - 1).iter().zip(push).map(|(v, &push)| v + f64::from(push)));
            let (p, e) = (unit(sum.iter().copied()), unit(self.tracks.step(slot).iter().copied()));
            let speed = length(self.tracks.step(slot));
            let gain = speed / length(&sum).max(SHORTEST * speed).max(f64::MIN_POSITIVE);
            let (along, cosine) = (lengthwise(plain.x.row(row), &p), dot(&e, &p));
            // The part across p is stretched to the length of e − p, or a turn right round would look like none.
            let chord = (2.0 / (1.0 + cosine).max(1e-12)).sqrt();
            let pushed: f64 = push.iter().zip(&p).map(|(&push, p)| f64::from(push) * p).sum();
            for (axis, force) in plain.x.row(row).chunks_exact(width).enumerate() {
                for (line, own, heading) in [(&mut *x, cosine, e[axis]), (&mut *z, 1.0, p[axis])] {
                    add_scaled(&mut line[axis * width..], (gain * own) as f32, force);
                    add_scaled(&mut line[axis * width..], (-gain * heading) as f32, &along);
                }
                let known = gain * (cosine * f64::from(push[axis]) - e[axis] * pushed);
                y[axis] = (speed * chord * (e[axis] - cosine * p[axis]) + known) as f32;
            }
        });
        Equations { x, z: Some(z), y, live: plain.live.clone() }
    }
}

/// The part of each column of a row that lies along a direction.
fn lengthwise(row: &[f32], direction: &[f64]) -> Vec<f32> {
    let mut along = vec![0.0; row.len() / direction.len()];
    row.chunks_exact(along.len()).zip(direction).for_each(|(line, &x)| add_scaled(&mut along, x as f32, line));
    along
}
