//! Moves the particles on: by plain updates, by Heun's steps at order 1, or by BAOAB steps at order 2.
//!
//! The length of a step follows the stiffness that the last ones met. A step that meets much more is taken again in
//! parts, along the same Brownian path: drawing its noise anew would favour the paths that avoid the cores.

use rand::RngExt;

use super::System;
use super::forces::Forces;
use super::random::{Rng, normals};
use super::scattered::dot;
use crate::Attribute::{Velocity, Weight};
use crate::frame::Extent;
use crate::{Error, Frame, Result, Stepping};

/// The most that a step may be, over the time in which the force answers a move: for the particles on average, and for
/// any one of them. At order 1, and at order 2.
const STIFFEST: [[f64; 2]; 2] = [[0.07, 0.7], [0.1, 0.4]];
/// Steps aim at this share of what is allowed.
const AIM: f64 = 0.7;
/// How fast a stiffness is forgotten. At order 2 the energy is only kept by steps that seldom change.
const MEMORY: [f64; 2] = [0.9, 0.995];
/// The share of the range of the forces that noise may cover in one step. The drift may cover three times as much.
const STRIDE: f64 = 0.1;
/// Moves below this share of the system's length need no care, or particles would chatter for ever at a jump in φ.
const NEGLIGIBLE: f64 = 2e-4;
/// The most steps between two frames, and after how many their total is foreseen anew from their pace. A force that was
/// fitted to such frames cannot need nearly as many, unless it is wrong.
const MOST_STEPS: (f64, u32) = (1e7, 20_000);
const FITTED_STEPS: (f64, u32) = (2000.0, 2000);
/// Particles that get so many times farther out than at the start have escaped.
const ESCAPE: f64 = 1e9;

pub(crate) struct Motion {
    forces: Forces,
    walls: Vec<[f64; 2]>,
    /// For each coordinate; empty if all have the system's ν.
    nu_factors: Vec<f64>,
    now: State,
    rng: Rng,
    /// The length of a discrete update, and the longest continuous step.
    update: f64,
    longest: f64,
    /// The longest move by drift, and one that is too short to matter.
    stride: f64,
    negligible: f64,
    /// See [`MOST_STEPS`].
    most_steps: (f64, u32),
    /// No coordinate may reach it.
    bound: f64,
    /// One over the longest step that was lately allowed.
    rate: Option<f64>,
}

struct State {
    frame: Frame,
    force: Vec<f64>,
}

impl Motion {
    /// At order 2 the start must have velocities. Continuous steps are no longer than `dt`.
    pub fn new(system: &System, mut frame: Frame, dt: f64, rng: Rng) -> Result<Self> {
        let (forces, walls) = (Forces::new(system, &frame)?, system.walls_in(frame.dimension)?);
        // Any other attribute would be stale after the first step.
        let lasts =
            |(attribute, _): &(_, _)| *attribute == Weight || (*attribute == Velocity && system.friction.is_some());
        frame.attributes = std::mem::take(&mut frame.attributes).into_iter().filter(lasts).collect();
        frame.positions.iter_mut().zip(walls.iter().cycle()).for_each(|(x, &walls)| _ = mirror(x, walls));
        let force = forces.on(&frame);
        if let Some(at) = force.iter().position(|force| !force.is_finite()) {
            return Err(Error::new(
                format!("the force on particle {} is {} at the start", at / frame.dimension, force[at]),
                "Give a formula that is finite at every distance below the cutoff",
            ));
        }
        let nu_factors = system.nu_factors_in(&frame);
        let kinetic = frame.velocities().map_or(0.0, |v| dot(v, v) / v.len() as f64);
        let range = forces.range(if system.friction.is_some() { kinetic } else { system.nu }, frame.dimension);
        let range = walls.iter().map(|[low, high]| high - low).fold(range, f64::min);
        let longest = match system.friction {
            None => (STRIDE * range).powi(2) / (2.0 * system.nu * nu_factors.iter().copied().fold(1.0, f64::max)),
            // Only several kicks give a position its share of the noise.
            Some(friction) => (0.1 / friction.abs()).min(if system.nu > 0.0 { dt / 8.0 } else { dt }),
        };
        let negligible = (NEGLIGIBLE * range.min(Extent::of(&frame).spread)).max(1e-150);
        let size = frame.positions.iter().fold((system.nu * dt).sqrt().max(1.0), |size, x| size.max(x.abs()));
        let bound = (ESCAPE * size).min(1e60);
        let (now, stride, longest) = (State { frame, force }, (3.0 * STRIDE * range).min(bound), longest.min(dt));
        let is_fitted = system.kernels.iter().any(|(_, law)| law.is_fitted());
        let most_steps = if is_fitted { FITTED_STEPS } else { MOST_STEPS };
        Ok(Self {
            forces,
            walls,
            nu_factors,
            now,
            rng,
            update: dt,
            longest,
            stride,
            negligible,
            most_steps,
            bound,
            rate: None,
        })
    }

    /// Its positions are not wrapped into the cell.
    pub fn frame(&self) -> &Frame {
        &self.now.frame
    }

    /// A stepped model takes the nearest whole number of updates.
    pub fn advance(&mut self, span: f64) -> Result<()> {
        let discrete = self.forces.system.stepping == Stepping::Discrete;
        if span / self.update > MOST_STEPS.0 || (!discrete && self.update / self.longest > self.most_steps.0) {
            return Err(self.too_stiff());
        }
        if discrete {
            (0..(span / self.update).round() as u64).try_for_each(|_| self.jump())?;
        } else if span > 0.0 {
            self.flow(span)?;
        }
        self.now.frame.time += span;
        Ok(())
    }

    fn noise(&mut self, span: f64) -> Vec<f64> {
        let mut noise = normals(self.now.force.len(), (2.0 * self.forces.system.nu * span).sqrt(), &mut self.rng);
        noise.iter_mut().zip(&self.nu_factors).for_each(|(noise, factor)| *noise *= factor.sqrt());
        noise
    }

    fn jump(&mut self) -> Result<()> {
        let (dt, noise) = (self.update, self.noise(self.update));
        let State { frame, force } = &mut self.now;
        for ((k, x), &walls) in frame.positions.iter_mut().enumerate().zip(self.walls.iter().cycle()) {
            if let Some(friction) = self.forces.system.friction {
                let v = frame.attributes.entry(Velocity);
                v[k] += dt * (force[k] - friction * v[k]) + noise[k];
                *x += dt * v[k];
                v[k] *= mirror(x, walls);
            } else {
                *x += dt * force[k] + noise[k];
                mirror(x, walls);
            }
        }
        self.check_bounded()?;
        self.now.force = self.forces.on(&self.now.frame);
        Ok(())
    }

    fn flow(&mut self, span: f64) -> Result<()> {
        let mut rate = self.rate.map_or_else(|| self.first_rate(), Ok)?;
        // The stretches of the path that lie ahead, each with its noise. The next one is last.
        let mut ahead = vec![(span, self.noise(span))];
        let (mut steps, mut done) = (0, 0.0);
        while let Some((whole, mut rest)) = ahead.pop() {
            let parts = (whole / self.longest.min(AIM / rate) - 1e-9).ceil().max(1.0);
            let h = whole / parts;
            let mut noise = self.noise(h * (1.0 - parts.recip()));
            for (noise, rest) in noise.iter_mut().zip(&mut rest) {
                *noise += *rest / parts;
                *rest -= *noise;
            }
            ahead.extend((parts > 1.0).then_some((whole - h, rest)));

            let (next, excess) = self.step(h, &noise);
            rate = (MEMORY[self.is_inertial()] * rate).max(excess.min(4.0) / h);
            match next {
                Some(next) => (self.now, done) = (next, done + h),
                None => ahead.push((h, noise)),
            }
            self.check_bounded()?;
            steps += 1;
            let (most, patience) = self.most_steps;
            let stalled = steps % patience == 0 && f64::from(patience) * self.update > most * std::mem::take(&mut done);
            if stalled || !rate.is_finite() {
                return Err(self.too_stiff());
            }
        }
        self.rate = Some(rate);
        Ok(())
    }

    /// Found by trial steps that are thrown away. Particles that start inside each other's cores need very short ones.
    fn first_rate(&mut self) -> Result<f64> {
        let mut h = self.longest;
        while h > 1e-150 * self.longest {
            let noise = self.noise(h);
            match self.step(h, &noise) {
                (Some(_), excess) => return Ok((excess / h).max(if h < self.longest { AIM / h } else { 0.0 })),
                (None, _) => h /= 8.0,
            }
        }
        Err(self.too_stiff())
    }

    fn is_inertial(&self) -> usize {
        self.forces.system.friction.is_some().into()
    }

    /// The state after a step, unless it is too long; and its length over the longest that is allowed.
    fn step(&mut self, h: f64, noise: &[f64]) -> (Option<State>, f64) {
        let State { frame, force } = &self.now;
        let speed = |k: usize| frame.velocities().map_or(force[k].abs(), |v| v[k].abs() + h * force[k].abs() / 2.0);
        let farthest = h * (0..force.len()).map(speed).fold(0.0, f64::max);
        let haste = if force.iter().all(|force| force.is_finite()) { farthest / self.stride } else { f64::INFINITY };
        if haste > 1.0 {
            return (None, haste);
        }
        let (next, stiffness) = match self.forces.system.friction {
            None => self.heun(h, noise),
            Some(friction) => self.baoab(h, noise, friction),
        };
        (next, stiffness.max(haste))
    }

    fn heun(&mut self, h: f64, noise: &[f64]) -> (Option<State>, f64) {
        let nu = |k: usize| self.forces.system.nu * self.nu_factors.get(k).unwrap_or(&1.0);
        let walled = self.forces.system.walls.is_some();
        let dips: Vec<f64> = (0..noise.len())
            .filter(|_| walled)
            .map(|k| -4.0 * nu(k) * h * (1.0 - self.rng.random::<f64>()).ln())
            .collect();
        let State { frame, force } = &self.now;
        let moved = |later: &[f64]| {
            let mut frame = frame.clone();
            for ((k, x), &walls) in frame.positions.iter_mut().enumerate().zip(self.walls.iter().cycle()) {
                let step = h * (force[k] + later[k]) / 2.0 + noise[k];
                *x = dips.get(k).map_or(*x + step, |&dip| reflected(*x, step, dip, walls));
            }
            frame
        };
        let guess = moved(force);
        let later = self.forces.on(&guess);
        let stiffness = self.stiffness(h, &guess, |k| later[k] - force[k]);
        let next =
            (stiffness <= 1.0).then(|| moved(&later)).map(|frame| State { force: self.forces.on(&frame), frame });
        (next, stiffness)
    }

    fn baoab(&self, h: f64, noise: &[f64], friction: f64) -> (Option<State>, f64) {
        let (mut frame, before) = (self.now.frame.clone(), &self.now.force);
        let (kept, loss) = ((-friction * h).exp(), 2.0 * friction * h);
        let heat = if loss == 0.0 { 1.0 } else { (-(-loss).exp_m1() / loss).sqrt() };
        let mut v = frame.attributes.remove(Velocity).unwrap_or_default();
        let mut turns = vec![1.0; v.len()];
        for ((k, x), &walls) in frame.positions.iter_mut().enumerate().zip(self.walls.iter().cycle()) {
            let first = v[k] + h * before[k] / 2.0;
            let second = kept * first + heat * noise[k];
            *x += h * (first + second) / 2.0;
            turns[k] = mirror(x, walls);
            v[k] = turns[k] * second;
        }
        let force = self.forces.on(&frame);
        v.iter_mut().zip(&force).for_each(|(v, force)| *v += h * force / 2.0);
        *frame.attributes.entry(Velocity) = v;
        // Seen through a mirror, the force jumps at a wall.
        let stiffness = self.stiffness(h, &frame, |k| turns[k] * force[k] - before[k]);
        ((stiffness <= 1.0).then_some(State { frame, force }), stiffness)
    }

    /// The step over the longest that is allowed, from how the force changed on the way to `there`.
    fn stiffness(&self, h: f64, there: &Frame, change: impl Fn(usize) -> f64) -> f64 {
        let (d, here, count) = (there.dimension, &self.now.frame.positions, there.len());
        let square = |part: &dyn Fn(usize) -> f64| -> Vec<f64> {
            (0..count).map(|i| (i * d..(i + 1) * d).map(|k| part(k).powi(2)).sum()).collect()
        };
        let (moves, changes) = (square(&|k| there.positions[k] - here[k]), square(&change));
        let usual = moves.iter().sum::<f64>() / count as f64 + self.negligible.powi(2);
        let mean = changes.iter().sum::<f64>() / count as f64 / usual;
        let worst = changes.iter().zip(&moves).map(|(change, moved)| change / moved.max(usual)).fold(0.0, f64::max);
        let rate = |square: f64| if self.is_inertial() == 1 { square.sqrt().sqrt() } else { square.sqrt() };
        let [on_average, for_one] = STIFFEST[self.is_inertial()];
        if mean.is_finite() { h * (rate(mean) / on_average).max(rate(worst) / for_one) } else { f64::INFINITY }
    }

    fn check_bounded(&self) -> Result<()> {
        if self.now.frame.positions.iter().all(|x| x.abs() < self.bound) {
            return Ok(());
        }
        Err(Error::new(
            format!("the particles fly apart without bound after time {}", self.now.frame.time),
            "Check the formula and its sign (positive attracts); a stepped model may need a shorter --dt",
        ))
    }

    fn too_stiff(&self) -> Error {
        Error::new(
            format!("the frame after time {} needs more than {} steps", self.now.frame.time, self.most_steps.0),
            match self.most_steps == FITTED_STEPS {
                true => "The fitted force is far too stiff for its frames: see its verdict, or start without overlaps",
                false => {
                    "Soften a singular force, as in 1/max(r, 0.05)^2; start without overlaps; or give a shorter --dt"
                }
            },
        )
    }
}

/// Folds a coordinate back between the walls. Returns −1 if that reverses its direction, and otherwise 1.
fn mirror(x: &mut f64, [low, high]: [f64; 2]) -> f64 {
    if (low..=high).contains(x) {
        return 1.0;
    }
    let (wall, inwards, width) = if *x < low { (low, 1.0, high - low) } else { (high, -1.0, high - low) };
    let depth = (*x - wall).abs() % (2.0 * width);
    *x = wall + inwards * depth.min(2.0 * width - depth);
    if depth <= width { -1.0 } else { 1.0 }
}

/// The end of a Brownian step that the walls push back by as much as its path went through them (Lépingle's scheme).
/// Unlike a mirror it is exact under a constant force. `dip` is −4νh·ln U, which draws the farthest point of the path.
fn reflected(x: f64, step: f64, dip: f64, [low, high]: [f64; 2]) -> f64 {
    let (middle, reach) = (x + step / 2.0, (step * step + dip).sqrt() / 2.0);
    (x + step + (low - middle + reach).max(0.0) - (middle + reach - high).max(0.0)).clamp(low, high)
}
