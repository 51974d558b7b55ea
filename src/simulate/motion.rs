//! Moves the particles on: by plain updates, by Heun's steps at order 1, or by BAOAB steps at order 2. Agents
//! of constant speed are only turned.
//!
//! The length of a step follows the stiffness that the last ones met. A step that meets much more is taken again in
//! parts, along the same Brownian path: drawing its noise anew would favour the paths that avoid the cores.

use rand::RngExt;

use super::System;
use super::forces::Forces;
use super::heading::{self, across, rescale, turn};
use super::random::{Rng, normals};
use super::walls::Enclosure;
use crate::Attribute::{Velocity, Weight};
use crate::base::vector::dot;
use crate::frame::Extent;
use crate::{Error, Frame, Result, Stepping};

/// The most that a step may be, over the time in which the force answers a move: for the particles on average, and for
/// any one of them. At order 1, and at order 2.
const STIFFEST: [[f64; 2]; 2] = [[0.07, 0.7], [0.1, 0.4]];
/// The most that a step may be, over the time in which alignment or propulsion changes a velocity, or a heading is
/// forgotten.
const STEERED: f64 = 0.05;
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
    walls: Enclosure,
    /// For each coordinate; empty if all have the system's ν.
    nu_factors: Vec<f64>,
    now: State,
    /// At order 1: the drive U of each particle, and its last step if it has a field of view. Either may be empty.
    drives: Vec<f64>,
    headings: Vec<f64>,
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
    /// See [`Forces::on`].
    damping: f64,
}

impl State {
    /// `headings` are those of order 1.
    fn new(forces: &Forces, frame: Frame, headings: &[f64]) -> Self {
        let ((mut force, damping), system) = (forces.on(&frame, headings), &forces.system);
        if let Some(v) = frame.velocities().filter(|_| system.speed.is_some() && system.stepping != Stepping::Discrete)
        {
            force
                .chunks_exact_mut(frame.dimension)
                .zip(v.chunks_exact(frame.dimension))
                .for_each(|(f, v)| across(f, v));
        }
        Self { frame, force, damping }
    }
}

impl Motion {
    /// At order 2 the start must have velocities. At order 1 any that it has give the first drives and headings.
    /// Continuous steps are no longer than `dt`.
    pub fn new(system: &System, mut frame: Frame, dt: f64, mut rng: Rng) -> Result<Self> {
        let d = frame.dimension;
        let (forces, walls) = (Forces::new(system, &frame)?, Enclosure::new(system, d)?);
        let drives = system.drive.map_or(Vec::new(), |drive| drive.first(&frame, &mut rng));
        let mut directions = |length| heading::of_length(&frame, length, &mut rng);
        let headings = if system.view.is_some() && system.friction.is_none() { directions(1.0) } else { Vec::new() };
        if let Some(velocities) = system.speed.map(directions) {
            *frame.attributes.entry(Velocity) = velocities;
        }
        // Any other attribute would be stale after the first step.
        let lasts =
            |(attribute, _): &(_, _)| *attribute == Weight || (*attribute == Velocity && system.friction.is_some());
        frame.attributes = std::mem::take(&mut frame.attributes).into_iter().filter(lasts).collect();
        walls.fold(&mut frame.positions, []);
        let now = State::new(&forces, frame, &headings);
        let State { frame, force, .. } = &now;
        if let Some(at) = force.iter().position(|force| !force.is_finite()) {
            return Err(Error::new(
                format!("the force on particle {} is {} at the start", at / d, force[at]),
                "Give a formula that is finite at every distance below the cutoff",
            ));
        }
        let nu_factors = system.nu_factors_in(frame);
        let kinetic = frame.velocities().map_or(0.0, |v| dot(v, v) / v.len() as f64);
        let range = forces.range(if system.friction.is_some() { kinetic } else { system.nu }, d).min(walls.narrowest());
        let nu = system.nu * nu_factors.iter().copied().fold(1.0, f64::max);
        let longest = match system.friction {
            None => (STRIDE * range).powi(2) / (2.0 * nu),
            // Only several kicks give a position its share of the noise.
            Some(friction) => (0.1 / friction.abs()).min(if system.nu > 0.0 { dt / 8.0 } else { dt }),
        };
        // A drive is held through each step, so it takes several to wander within a frame.
        let turning = system.drive.map(|drive| (STEERED * drive.persistence.value).min(dt / 4.0));
        let turning = turning.or(system.speed.map(|speed| STEERED * speed * speed / (nu * d as f64)));
        let longest = longest.min(turning.unwrap_or(dt)).min(dt);
        let negligible = (NEGLIGIBLE * range.min(Extent::of(frame).spread)).max(1e-150);
        let size = frame.positions.iter().fold((system.nu * dt).sqrt().max(1.0), |size, x| size.max(x.abs()));
        let bound = (ESCAPE * size).min(1e60);
        let stride = (3.0 * STRIDE * range).min(bound);
        let is_fitted = system.kernels.iter().any(|(_, law)| law.is_fitted());
        let most_steps = if is_fitted { FITTED_STEPS } else { MOST_STEPS };
        Ok(Self {
            forces,
            walls,
            nu_factors,
            now,
            drives,
            headings,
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
        } else if span > 0.0 && self.headings.is_empty() {
            self.flow(span)?;
        } else if span > 0.0 {
            // A Brownian path has no direction, so a heading is that of a whole update.
            let updates = (span / self.update).round().max(1.0);
            for _ in 0..updates as u64 {
                let before = self.now.frame.clone();
                self.flow(span / updates)?;
                self.arrive(self.now.frame.clone(), &before);
            }
        }
        self.now.frame.time += span;
        Ok(())
    }

    fn noise(&mut self, span: f64) -> Vec<f64> {
        let mut noise = normals(self.now.force.len(), (2.0 * self.forces.system.nu * span).sqrt(), &mut self.rng);
        noise.iter_mut().zip(&self.nu_factors).for_each(|(noise, factor)| *noise *= factor.sqrt());
        noise
    }

    /// Of one coordinate.
    fn drive(&self, k: usize) -> f64 {
        self.drives.get(k).copied().unwrap_or(0.0)
    }

    fn wander(&mut self, span: f64) {
        let d = self.now.frame.dimension;
        self.forces.system.drive.inspect(|drive| drive.wander(&mut self.drives, d, span, &mut self.rng));
    }

    /// Ends a step that began at `before`.
    fn arrive(&mut self, frame: Frame, before: &Frame) {
        if !self.headings.is_empty() {
            frame.steps(before, &mut self.headings);
        }
        self.now = State::new(&self.forces, frame, &self.headings);
    }

    fn jump(&mut self) -> Result<()> {
        let (dt, noise, before) = (self.update, self.noise(self.update), self.now.frame.clone());
        let (mut frame, force, system) = (before.clone(), &self.now.force, &self.forces.system);
        if let Some(friction) = system.friction {
            let (d, v) = (frame.dimension, frame.attributes.entry(Velocity));
            if let Some(speed) = system.speed {
                for (push, factor) in [(force, dt), (&noise, 1.0)] {
                    v.iter_mut().zip(push).for_each(|(v, push)| *v += factor * push);
                    v.chunks_exact_mut(d).for_each(|v| rescale(v, speed));
                }
            } else {
                v.iter_mut().enumerate().for_each(|(k, v)| *v += dt * (force[k] - friction * *v) + noise[k]);
            }
            frame.positions.iter_mut().zip(&*v).for_each(|(x, v)| *x += dt * v);
            self.walls.fold(&mut frame.positions, [v]);
        } else {
            frame.positions.iter_mut().enumerate().for_each(|(k, x)| *x += dt * (force[k] + self.drive(k)) + noise[k]);
            self.walls.fold(&mut frame.positions, []);
        }
        self.check_bounded(&frame)?;
        self.arrive(frame, &before);
        self.wander(dt);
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
                Some(next) => {
                    (self.now, done) = (next, done + h);
                    self.wander(h);
                }
                None => ahead.push((h, noise)),
            }
            self.check_bounded(&self.now.frame)?;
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
        let State { frame, force, damping } = &self.now;
        let speed = |k: usize| match frame.velocities() {
            Some(v) => v[k].abs() + h * force[k].abs() / 2.0,
            None => (force[k] + self.drive(k)).abs(),
        };
        let farthest = h * (0..force.len()).map(speed).fold(0.0, f64::max);
        let haste = if force.iter().all(|force| force.is_finite()) { farthest / self.stride } else { f64::INFINITY };
        let haste = haste.max(h * damping / STEERED);
        if haste > 1.0 {
            return (None, haste);
        }
        let (next, stiffness) = match self.forces.system.friction {
            None => self.heun(h, noise),
            Some(_) if self.forces.system.speed.is_some() => self.steer(h, noise),
            Some(friction) => self.baoab(h, noise, friction),
        };
        (next, stiffness.max(haste))
    }

    fn heun(&mut self, h: f64, noise: &[f64]) -> (Option<State>, f64) {
        let nu = |k: usize| self.forces.system.nu * self.nu_factors.get(k).unwrap_or(&1.0);
        let walled = self.forces.system.walls.is_some() || self.forces.system.arena.is_some();
        let dips: Vec<f64> = (0..noise.len())
            .filter(|_| walled)
            .map(|k| -4.0 * nu(k) * h * (1.0 - self.rng.random::<f64>()).ln())
            .collect();
        let State { frame, force, .. } = &self.now;
        let moved = |later: &[f64]| {
            let (mut frame, step) =
                (frame.clone(), |k: usize| h * (force[k].midpoint(later[k]) + self.drive(k)) + noise[k]);
            self.walls.diffuse(&mut frame.positions, &Vec::from_iter((0..noise.len()).map(step)), &dips);
            State::new(&self.forces, frame, &self.headings)
        };
        let guess = moved(force);
        let stiffness = self.stiffness(h, &guess, force);
        ((stiffness <= 1.0).then(|| moved(&guess.force)), stiffness)
    }

    fn baoab(&self, h: f64, noise: &[f64], friction: f64) -> (Option<State>, f64) {
        let (mut frame, mut before) = (self.now.frame.clone(), self.now.force.clone());
        let (kept, loss) = ((-friction * h).exp(), 2.0 * friction * h);
        let heat = if loss == 0.0 { 1.0 } else { (-(-loss).exp_m1() / loss).sqrt() };
        let mut v = frame.attributes.remove(Velocity).unwrap_or_default();
        for (k, x) in frame.positions.iter_mut().enumerate() {
            let first = v[k] + h * before[k] / 2.0;
            v[k] = kept * first + heat * noise[k];
            *x += h * (first + v[k]) / 2.0;
        }
        // Seen through a mirror, the force jumps at a wall.
        self.walls.fold(&mut frame.positions, [&mut v, &mut before]);
        let kicked = |force: &[f64]| v.iter().zip(force).map(|(v, force)| v + h * force / 2.0).collect();
        // A force that depends on the velocities needs them foreseen, for the step to be of second order.
        *frame.attributes.entry(Velocity) = kicked(&before);
        let mut next = State::new(&self.forces, frame, &[]);
        *next.frame.attributes.entry(Velocity) = kicked(&next.force);
        let stiffness = self.stiffness(h, &next, &before);
        ((stiffness <= 1.0).then_some(next), stiffness)
    }

    /// Heun's step for the headings of agents that keep their speed.
    fn steer(&self, h: f64, noise: &[f64]) -> (Option<State>, f64) {
        let (mut frame, mut before, d) = (self.now.frame.clone(), self.now.force.clone(), self.now.frame.dimension);
        let (v, old) = (frame.attributes.entry(Velocity), self.now.frame.velocities().unwrap_or_default());
        turn(v, before.iter().zip(noise).map(|(force, noise)| h * force + noise).collect(), d);
        frame.positions.iter_mut().enumerate().for_each(|(k, x)| *x += h * old[k].midpoint(v[k]));
        self.walls.fold(&mut frame.positions, [v, &mut before]);
        let mut next = State::new(&self.forces, frame, &[]);
        let rest = next.force.iter().zip(&before).map(|(later, before)| h * (later - before) / 2.0).collect();
        turn(next.frame.attributes.entry(Velocity), rest, d);
        let stiffness = self.stiffness(h, &next, &before);
        ((stiffness <= 1.0).then_some(next), stiffness)
    }

    /// The step over the longest that is allowed, by how the force changed from `before` on the way `there`.
    fn stiffness(&self, h: f64, State { frame: there, force, .. }: &State, before: &[f64]) -> f64 {
        let (d, here, count) = (there.dimension, &self.now.frame.positions, there.len());
        let square = |part: &dyn Fn(usize) -> f64| -> Vec<f64> {
            (0..count).map(|i| (i * d..(i + 1) * d).map(|k| part(k).powi(2)).sum()).collect()
        };
        let (moves, changes) = (square(&|k| there.positions[k] - here[k]), square(&|k| force[k] - before[k]));
        let usual = moves.iter().sum::<f64>() / count as f64 + self.negligible.powi(2);
        let mean = changes.iter().sum::<f64>() / count as f64 / usual;
        let worst = changes.iter().zip(&moves).map(|(change, moved)| change / moved.max(usual)).fold(0.0, f64::max);
        let rate = |square: f64| if self.is_inertial() == 1 { square.sqrt().sqrt() } else { square.sqrt() };
        let [on_average, for_one] = STIFFEST[self.is_inertial()];
        if mean.is_finite() { h * (rate(mean) / on_average).max(rate(worst) / for_one) } else { f64::INFINITY }
    }

    fn check_bounded(&self, frame: &Frame) -> Result<()> {
        if frame.positions.iter().all(|x| x.abs() < self.bound) {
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
