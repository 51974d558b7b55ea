//! The sums over one frame:
//!
//! ```text
//! A_kl = Σ_i F_ik · F_il        E_k, whose gradient along particle i is F_ik        D_k = Σ_i ∇_i · F_ik
//! ```
//!
//! A is the normal matrix (5.1) of Lang and Lu before its average over time. Each particle gives one row for each axis,
//! with the columns of all terms and its own moves, and one product of the `rows` holds every sum. If the particles have
//! masses, each sum over them is weighted by those.

mod molecules;
mod rows;
mod stack;
mod stratified;
mod tapered;
#[cfg(test)]
mod tests;
mod tiny;
mod weight;

use faer::Mat;
use fearless_simd::{Level, Simd, dispatch};
use serde::{Deserialize, Serialize};

pub(crate) use weight::PartnerWeight;

use super::{Histograms, Meter, Rates};
use crate::Frame;
use crate::basis::Histogram;
use crate::frame::Extent;
use crate::pairs::{Cloud, Job, Neighbourhood, Search};
use crate::terms::{Bonds, Columns, Design, Scene, Span};
use rows::{Gathered, Rows};

/// The most particles in one piece of work, unless that makes more than so many. Pieces are cut and joined in a fixed order, so that the result does not
/// depend on the threads.
const PIECE: (usize, usize) = (512, 32);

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
    /// The mass with which each particle pulls, and that with which its own sums count. Empty if all are one.
    pub masses: &'a [f64],
    pub counted: &'a [f64],
    /// Keep F for the first particle, and for every so many after it, below this one.
    pub track_every: Option<usize>,
    pub track_below: usize,
    /// For a design that has columns for them.
    pub moves: Option<&'a Moves>,
    pub level: Level,
    /// It is told of each piece of work that is done.
    pub meter: Option<&'a Meter>,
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
    /// The pairs that were visited, and the sum over them of the product of their masses.
    pub pairs: u64,
    pub pair_mass: f64,
    /// For a general kernel, some displacements, each after its weight.
    pub displacements: Vec<[f64; 4]>,
    /// The force columns of the tracked particles: `[particle][axis][column]`.
    pub forces: Vec<f32>,
    /// If there are masses: the histogram of each `[receiver][source]` again, with the receiver's mass squared.
    pub squared: Vec<Histogram>,
}

/// The part that each particle plays in a pass.
#[derive(Clone, Copy)]
struct Roles<'a> {
    pass: Pass<'a>,
    cloud: Cloud<'a>,
    /// The taper at each particle; empty if there is none.
    taper: &'a [f64],
    /// What each term has prepared for the frame.
    prepared: &'a [Vec<f64>],
}

impl<'a> Pass<'a> {
    /// With all pairs, and no tracking.
    pub fn new(frame: &'a Frame, extent: &'a Extent, design: &'a Design, weight: f64) -> Self {
        let (partners, masses, counted, track_every, moves, meter) = Default::default();
        let (track_below, level) = (usize::MAX, Level::new());
        Self { frame, extent, design, weight, partners, masses, counted, track_every, track_below, moves, level, meter }
    }

    pub fn with_masses(self, masses: &'a [f64]) -> Self {
        Self { masses, counted: masses, ..self }
    }

    pub fn run(self) -> FrameSums {
        let mut sums = self.gather();
        self.level_counts(&mut sums, self.partners.map_or(1.0, |(own, _)| own as f64 / (self.frame.len() - 1) as f64));
        self.stack(sums)
    }

    /// For masses that pull and count differently.
    pub fn run_unlevelled(self) -> FrameSums {
        self.stack(self.gather())
    }

    /// The sums of each species.
    fn gather(self) -> Vec<Gathered> {
        let random = self.partners.map(|(count, key)| Neighbourhood::Random(count, key));
        let neighbourhood = self.design.cutoff.map(Neighbourhood::Within).or(random).unwrap_or(Neighbourhood::All);
        self.with_roles(|roles| match roles.cloud.molecules {
            [] => roles.cloud.search(neighbourhood, roles),
            _ => vec![molecules::gather(roles)],
        })
    }

    /// The sums over the positions of several tiny frames, whose design suits bulk. Its own frame is one of them, and its
    /// moves are those of all.
    pub fn run_over(self, positions: &[f64]) -> FrameSums {
        self.stack(vec![dispatch!(self.level, simd => tiny::gather(simd, self, positions))])
    }

    fn with_roles<T>(self, run: impl FnOnce(Roles) -> T) -> T {
        let Self { frame, design, .. } = self;
        let taper = design.taper.iter().flat_map(|taper| (0..frame.len()).map(|i| taper.weight(frame, i)));
        let (taper, kinds) = (&Vec::from_iter(taper)[..], frame.kinds_among(&design.species));
        let tested = Vec::from_iter(taper.iter().enumerate().map(|(particle, own)| own * self.mass(particle)));
        let lanes = [self.mass_lane().map(|_| self.masses), design.layout.has_tests().then_some(&tested[..])];
        let lanes = &Vec::from_iter(lanes.into_iter().flatten());
        let alike = design.kinds() == 1 && taper.is_empty() && self.masses.is_empty();
        let massless = Vec::from_iter(self.masses.iter().map(|&mass| mass == 0.0));
        let molecules = frame.molecules().filter(|_| design.has::<Bonds>()).map(|own| own.of).unwrap_or_default();
        let prepared = &Vec::from_iter(design.terms.iter().map(|term| term.prepare(frame)));
        let cloud = Cloud {
            frame,
            centre: &self.extent.centre,
            unit: design.splines().grid.unit(),
            kinds: &kinds,
            sources: design.kinds(),
            molecules: &molecules,
            massless: if massless.contains(&true) { &massless } else { &[] },
            lanes,
            mutual: alike && self.moves.is_none_or(|moves| moves.known.is_empty()),
        };
        run(Roles { pass: self, cloud, taper, prepared })
    }

    fn scene(self) -> Scene<'a> {
        let Self { design, frame, extent, weight, level, .. } = self;
        Scene { design, frame, extent, weight, level, prepared: &[] }
    }

    #[inline(always)]
    fn tracks(self, particle: usize) -> bool {
        self.track_every.is_some_and(|every| particle.is_multiple_of(every) && particle < self.track_below)
    }

    #[inline(always)]
    fn mass(self, particle: usize) -> f64 {
        self.masses.get(particle).copied().unwrap_or(1.0)
    }

    /// How much a particle's own sums count.
    #[inline(always)]
    fn share(self, particle: usize) -> f64 {
        self.counted.get(particle).copied().unwrap_or(1.0)
    }

    /// The lanes that weigh the partners: for the forces if there are masses, and for tapered test functions.
    fn mass_lane(self) -> Option<usize> {
        (!self.masses.is_empty()).then_some(0)
    }

    fn test_lane(self) -> usize {
        usize::from(!self.masses.is_empty())
    }
}

impl Job for Roles<'_> {
    type Output = Vec<Gathered>;

    fn run_with(self, search: &impl Search) -> Vec<Gathered> {
        let receiver = |kind: usize| {
            let wanted = |&(_, i): &(u32, u32)| self.cloud.kind(i as usize) == kind && self.receives(i as usize);
            self.gather(search, &Vec::from_iter(search.places().filter(wanted)))
        };
        (0..self.cloud.sources).map(receiver).collect()
    }
}

impl<'a> Roles<'a> {
    /// What writes the columns of a span, unless the search does.
    fn columns(self, span: &Span) -> Option<Box<dyn Columns + 'a>> {
        self.pass.design.term(span).columns(Scene { prepared: &self.prepared[span.term], ..self.pass.scene() })
    }

    /// Whether so many particles are more than one piece of work.
    fn is_too_long(self, particles: usize) -> bool {
        particles > PIECE.0.max(self.pass.frame.len() / PIECE.1)
    }

    /// Whether the particle's motion enters the sums.
    #[inline(always)]
    fn is_inside(&self, particle: usize) -> bool {
        self.taper.get(particle).is_none_or(|&weight| weight > 0.0) && self.pass.share(particle) > 0.0
    }

    /// Whether the force on the particle is wanted.
    fn receives(&self, particle: usize) -> bool {
        let known = self.pass.moves.and_then(|moves| moves.known.get(particle)) != Some(&false);
        known && (self.is_inside(particle) || self.pass.tracks(particle))
    }

    /// Each place comes with its particle.
    fn gather(self, search: &impl Search, places: &[(u32, u32)]) -> Gathered {
        if self.is_too_long(places.len()) {
            let halves = places.split_at(places.len() / 2);
            let (first, second) = rayon::join(|| self.gather(search, halves.0), || self.gather(search, halves.1));
            return first.join(second);
        }
        dispatch!(self.pass.level, simd => self.gather_piece(simd, search, places))
    }

    #[inline(always)]
    fn gather_piece<S: Simd>(self, simd: S, search: &impl Search, places: &[(u32, u32)]) -> Gathered {
        let (places, particles): (Vec<u32>, Vec<usize>) =
            places.iter().map(|&(place, own)| (place, own as usize)).unzip();
        let mut rows = Rows::new(simd, self, search.groups(), &particles);
        search.feed(simd, &places, &mut rows);
        self.pass.meter.inspect(|meter| meter.add(places.len() as f64 / self.pass.frame.len() as f64));
        rows.finish()
    }
}
