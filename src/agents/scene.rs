//! A frame as an agent knows it: where everybody is and how they move, and whom it feels.

use rayon::prelude::*;

use super::Tracks;
use super::sample::Sample;
use crate::pairs::{Around, Sight, fold_felt};
use crate::{Coupling, Frame};

/// Which positions give the state at a frame t.
#[derive(Clone, Copy, PartialEq)]
pub(super) enum State {
    /// The position at t, and the velocity from t − 1 to t + 1.
    Central,
    /// The mean velocity over `span` frames that end at t − `back`, and the position to which that leads.
    Carried { back: u8, span: u8 },
}

impl State {
    /// The position at t, and the step that led there.
    pub const NOW: Self = Self::Carried { back: 0, span: 1 };

    /// How many frames before t it needs.
    pub fn history(self) -> u8 {
        match self {
            Self::Central => 1,
            Self::Carried { back, span } => back + span,
        }
    }
}

/// Whom an agent feels, and with what weight.
#[derive(Clone, Copy, PartialEq)]
pub(super) struct Neighbourhood {
    pub coupling: Coupling,
    pub counts_self: bool,
    pub cutoff: Option<f64>,
    pub nearest: Option<usize>,
    pub view: Option<f64>,
}

impl Neighbourhood {
    pub const ALL: Self = Self { coupling: Coupling::Sum, counts_self: false, cutoff: None, nearest: None, view: None };

    /// w, for an agent that feels so many of so many particles.
    pub fn weight(&self, felt: usize, all: usize) -> f64 {
        match self.coupling {
            Coupling::Neighbours => 1.0 / (felt + usize::from(self.counts_self)).max(1) as f64,
            coupling => coupling.weight(all),
        }
    }
}

pub(super) struct Scene {
    pub frame: Frame,
    /// In typical steps for each frame.
    pub velocities: Vec<f64>,
    pub kinds: Vec<u8>,
}

impl Scene {
    fn new(tracks: &Tracks, frame: usize, state: State) -> Self {
        let (members, d) = (&tracks.frames[frame], tracks.dimension);
        let [mut positions, mut velocities] = [(); 2].map(|()| vec![0.0; members.slots.len() * d]);
        let (mut lone, each) = (Vec::new(), positions.chunks_exact_mut(d).zip(velocities.chunks_exact_mut(d)));
        for (member, ((x, v), &slot)) in each.zip(&members.slots).enumerate() {
            let (slot, [before, after]) = (slot as usize, tracks.slots[slot as usize].extent.map(usize::from));
            // A partner that has just appeared has no past, and its next step must serve.
            let (from, steps) = match state {
                State::Carried { back, span } if before >= usize::from(back + span) => {
                    (slot - usize::from(back), slot - usize::from(back + span)..slot - usize::from(back))
                }
                _ => (slot, slot - before.min(1)..slot + after.min(1)),
            };
            lone.extend(steps.is_empty().then_some(member));
            for step in steps.clone() {
                v.iter_mut().zip(tracks.step(step)).for_each(|(v, step)| *v += step / steps.len() as f64);
            }
            for ((x, v), start) in x.iter_mut().zip(v).zip(tracks.position(from)) {
                *x = start + (slot - from) as f64 * tracks.unit * *v;
            }
        }
        // One that is seen only once is taken to go with the others.
        for axis in (0..d).filter(|_| !lone.is_empty()) {
            let mean = velocities.iter().skip(axis).step_by(d).sum::<f64>() / members.slots.len() as f64;
            lone.iter().for_each(|member| velocities[member * d + axis] = mean);
        }
        let (ids, species, attributes, widths) = Default::default();
        let frame =
            Frame { time: 0.0, dimension: d, positions, ids, cell: members.cell.clone(), species, attributes, widths };
        Self { frame, velocities, kinds: members.slots.iter().map(|&slot| tracks.slots[slot as usize].kind).collect() }
    }

    pub fn velocity(&self, particle: usize) -> &[f64] {
        &self.velocities[particle * self.frame.dimension..][..self.frame.dimension]
    }
}

impl Sample {
    /// Folds each row, with its scene and the partners that it feels, into one of several results.
    pub fn visit<T: Send>(
        &self,
        tracks: &Tracks,
        (state, Neighbourhood { cutoff, nearest, view, .. }): (State, Neighbourhood),
        start: impl Fn() -> T + Sync,
        visit: impl Fn(&mut T, usize, &Scene, &Around) + Sync,
    ) -> Vec<T> {
        let in_frame = |(frame, rows): &(usize, Vec<[u32; 2]>)| {
            let scene = Scene::new(tracks, *frame, state);
            let (mut wanted, mut numbers) = (vec![false; scene.frame.len()], vec![0; scene.frame.len()]);
            rows.iter().for_each(|&[member, row]| (wanted[member as usize], numbers[member as usize]) = (true, row));
            let view = view.map(|degrees| (degrees, &scene.velocities[..]));
            let sight = Sight { cutoff, nearest, view, wanted: Some(&wanted) };
            fold_felt(&scene.frame, sight, &start, |own, around| {
                visit(own, numbers[around.particle] as usize, &scene, around);
            })
        };
        self.frames.par_iter().flat_map_iter(in_frame).collect()
    }
}
