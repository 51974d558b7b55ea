//! The sums over one frame:
//!
//! ```text
//! A_kl = Σ_i F_ik · F_il        E_k, whose gradient along particle i is F_ik        D_k = Σ_i ∇_i · F_ik
//! ```
//!
//! A is the normal matrix (5.1) of Lang and Lu before its average over time. Each particle gives one row for each axis,
//! with the columns of all terms and its own moves, and one product of the `rows` holds every sum.

mod rows;
mod stack;
mod tapered;
#[cfg(test)]
mod tests;
mod tiny;
mod weight;

use faer::Mat;
use fearless_simd::{Level, Simd, dispatch};
use serde::{Deserialize, Serialize};

pub(crate) use weight::PartnerWeight;

use super::{Histograms, Rates};
use crate::Frame;
use crate::frame::Extent;
use crate::pairs::{Cloud, Job, Neighbourhood, Search};
use crate::terms::{Design, Scene};
use rows::{Gathered, Rows};

/// The most particles in one piece of work. Pieces are cut and joined in a fixed order, so that the result does not
/// depend on the threads.
const PIECE: usize = 512;

/// One pass over the pairs of a frame.
#[derive(Clone, Copy)]
pub(crate) struct Pass<'a> {
    pub frame: &'a Frame,
    pub extent: &'a Extent,
    /// It must have a cutoff in a periodic cell.
    pub design: &'a Design,
    /// The weight w.
    pub weight: f64,
    /// How many random partners each particle gets, an even number, and the key of their stream. `None` for all.
    pub partners: Option<(usize, [u64; 3])>,
    /// Keep F for the first particle, and for every so many after it.
    pub track_every: Option<usize>,
    /// For a design that has columns for them.
    pub moves: Option<&'a Moves>,
    pub level: Level,
}

/// The values of a design's moves.
pub(crate) struct Moves {
    /// `[move][particle][axis]`, in multiples of each move's scale.
    pub values: Vec<f32>,
    pub scales: Vec<f64>,
    /// Whose motion is known; empty if that of all is.
    pub known: Vec<bool>,
}

#[derive(Debug, Clone, Serialize, Deserialize)]
pub(crate) struct FrameSums {
    pub rates: Rates,
    /// E, as `[column, species]`. It has no meaning for a column without energy.
    #[serde(with = "crate::base::dense")]
    pub energy: Mat<f64>,
    pub histograms: Histograms,
    pub pairs: u64,
    /// For a general kernel, some displacements, each after its weight.
    pub displacements: Vec<[f64; 4]>,
    /// The force columns of the tracked particles: `[particle][axis][column]`.
    pub forces: Vec<f32>,
}

/// The part that each particle plays in a pass.
#[derive(Clone, Copy)]
struct Roles<'a> {
    pass: Pass<'a>,
    cloud: Cloud<'a>,
    /// The taper at each particle; empty if there is none.
    taper: &'a [f64],
}

impl<'a> Pass<'a> {
    /// With all pairs, and no tracking.
    pub fn new(frame: &'a Frame, extent: &'a Extent, design: &'a Design, weight: f64) -> Self {
        Self { frame, extent, design, weight, partners: None, track_every: None, moves: None, level: Level::new() }
    }

    pub fn run(self) -> FrameSums {
        let random = self.partners.map(|(count, key)| Neighbourhood::Random(count, key));
        let neighbourhood = self.design.cutoff.map(Neighbourhood::Within).or(random).unwrap_or(Neighbourhood::All);
        self.with_roles(|roles| roles.cloud.search(neighbourhood, roles))
    }

    /// The sums over several tiny frames of one size, whose design suits bulk. Its own frame is one of them, and its
    /// moves are those of all.
    pub fn run_over(self, frames: &[(&Frame, &Extent)]) -> FrameSums {
        self.stack(vec![dispatch!(self.level, simd => tiny::gather(simd, self, frames))])
    }

    fn with_roles<T>(self, run: impl FnOnce(Roles) -> T) -> T {
        let Self { frame, design, .. } = self;
        let taper = design.taper.iter().flat_map(|taper| (0..frame.len()).map(|i| taper.weight(frame, i)));
        let (taper, kinds) = (&Vec::from_iter(taper)[..], frame.kinds_among(&design.species));
        let cloud = Cloud {
            frame,
            centre: &self.extent.centre,
            unit: design.splines().grid.unit(),
            kinds: &kinds,
            sources: design.kinds(),
            lanes: &[taper][..usize::from(design.layout.has_tests())],
            mutual: design.kinds() == 1 && taper.is_empty() && self.moves.is_none_or(|moves| moves.known.is_empty()),
        };
        run(Roles { pass: self, cloud, taper })
    }

    fn scene(self) -> Scene<'a> {
        Scene { design: self.design, frame: self.frame, extent: self.extent, weight: self.weight, level: self.level }
    }

    #[inline(always)]
    fn tracks(self, particle: usize) -> bool {
        self.track_every.is_some_and(|every| particle.is_multiple_of(every))
    }
}

impl Job for Roles<'_> {
    type Output = FrameSums;

    fn run_with(self, search: &impl Search) -> FrameSums {
        let receiver = |kind: usize| {
            let wanted = |&(_, i): &(u32, u32)| self.cloud.kind(i as usize) == kind && self.receives(i as usize);
            self.gather(search, &search.places().filter(wanted).map(|(place, _)| place).collect::<Vec<_>>())
        };
        self.pass.stack((0..self.cloud.sources).map(receiver).collect())
    }
}

impl Roles<'_> {
    /// Whether the particle's motion enters the sums.
    #[inline(always)]
    fn is_inside(&self, particle: usize) -> bool {
        self.taper.get(particle).is_none_or(|&weight| weight > 0.0)
    }

    /// Whether the force on the particle is wanted.
    fn receives(&self, particle: usize) -> bool {
        let known = self.pass.moves.and_then(|moves| moves.known.get(particle)) != Some(&false);
        known && (self.is_inside(particle) || self.pass.tracks(particle))
    }

    fn gather(self, search: &impl Search, places: &[u32]) -> Gathered {
        if places.len() > PIECE {
            let halves = places.split_at(places.len() / 2);
            let (first, second) = rayon::join(|| self.gather(search, halves.0), || self.gather(search, halves.1));
            return first.join(second);
        }
        dispatch!(self.pass.level, simd => self.gather_piece(simd, search, places))
    }

    #[inline(always)]
    fn gather_piece<S: Simd>(self, simd: S, search: &impl Search, places: &[u32]) -> Gathered {
        let mut rows = Rows::new(simd, self, search.groups(), places.len());
        search.feed(simd, places, &mut rows);
        rows.finish()
    }
}
