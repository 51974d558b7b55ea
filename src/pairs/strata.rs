//! A stratified sample of a large frame, in up to three dimensions.
//!
//! The particles are put in the order of a k-d tree that halves each axis in turn, which is Morton's. Each stratum is a
//! stretch of that order, and gives antithetic twos of picks. So a smooth function adds up over the picks to nearly what
//! it does over all particles. Any particle is picked by the chance of its mass, so no sum has a bias, however rough.
//!
//! Picks keep apart, as particles do not. So there are two *halves*, and pairs are taken only between them.

use std::ops::Range;

use rand::{Rng, RngExt};
use rayon::prelude::*;

use crate::Frame;
use crate::base::stream;
use crate::frame::{Extent, MAX_PARTICLES};

/// The mean number of picks in a stratum. Tuned: see `benches/crowds.py`.
const PICKS: usize = 8;
/// A stratum's share of the picks goes with its mass, times the spacing of its particles to this power. The weak modes
/// lie in the thin tails. Tuned likewise.
const TAILS: f64 = 0.8;
/// A key has the place in the tree above the number of the particle.
const PARTICLE_BITS: u32 = MAX_PARTICLES.ilog2() + 1;
const PLACE_BITS: u32 = 36;

#[derive(Clone, Copy)]
pub(crate) struct Pick {
    pub particle: usize,
    /// The mass that it stands for.
    pub mass: f64,
    /// How far through the particle's own mass it was picked, from 0 to 1.
    pub through: f64,
}

/// One half of the particles of one species.
pub(crate) struct Half {
    pub is_second: bool,
    keys: Vec<u64>,
    /// Ranges of the members, each with its range of the picks.
    pub strata: Vec<[Range<usize>; 2]>,
    pub picks: Vec<Pick>,
}

/// What is to be sampled.
#[derive(Clone, Copy)]
pub(crate) struct Population<'a> {
    pub frame: &'a Frame,
    pub extent: &'a Extent,
    /// The species and the mass of each particle. Either is empty if all are alike.
    pub kinds: &'a [u8],
    pub masses: &'a [f64],
}

impl Population<'_> {
    /// Both halves of each species, with about `count` picks in all.
    pub fn sample(self, count: usize, key: [u64; 3]) -> Vec<Half> {
        let mut random = stream(key);
        let (halves, length) = (self.halves(&mut random), PICKS * self.frame.len().div_ceil(count));
        let members: usize = halves.iter().map(Vec::len).sum();
        let seeds = Vec::from_iter(halves.iter().map(|_| random.next_u64()));
        let half = |(number, (mut keys, seed)): (usize, (Vec<u64>, u64))| {
            keys.sort_unstable();
            let mut half = Half { is_second: number % 2 == 1, keys, strata: Vec::new(), picks: Vec::new() };
            let share = half.keys.len() as f64 / members as f64;
            self.draw(&mut half, length, share * count as f64, &mut stream([seed, 0, 0]));
            half
        };
        halves.into_par_iter().zip(seeds).enumerate().map(half).collect()
    }

    /// A particle goes to a random half. A box of a density is no single particle, and is shared by both.
    fn halves(self, random: &mut impl Rng) -> Vec<Vec<u64>> {
        let Self { frame, extent, kinds, .. } = self;
        let (species, last) = (kinds.iter().max().map_or(1, |&most| usize::from(most) + 1), self.last_place());
        let (mut halves, mut coins) = (vec![Vec::with_capacity(frame.len() * 9 / 16 / species); 2 * species], 0);
        let scale = last / (2.0 * extent.radius.max(f64::MIN_POSITIVE));
        for (particle, x) in frame.particles().enumerate() {
            let along = |(x, centre): (&f64, &f64)| (last / 2.0 + scale * (x - centre)).clamp(0.0, last) as u32;
            let place = x.iter().zip(&extent.centre).fold(0, |place, own| place << 1 | spread(along(own), x.len()));
            coins = if particle % 64 == 0 { random.next_u64() } else { coins >> 1 };
            let first = 2 * kinds.get(particle).map_or(0, |&kind| usize::from(kind));
            let key = place << PARTICLE_BITS | particle as u64;
            halves[first + (coins & 1) as usize].push(key);
            if frame.is_density() {
                halves[first + (!coins & 1) as usize].push(key);
            }
        }
        halves
    }

    /// Along one axis.
    fn last_place(self) -> f64 {
        ((1u64 << (PLACE_BITS / self.frame.dimension as u32).min(u32::BITS)) - 1) as f64
    }

    fn mass(self, key: u64) -> f64 {
        self.masses.get(particle(key)).copied().unwrap_or(1.0) / if self.frame.is_density() { 2.0 } else { 1.0 }
    }

    /// Cuts the keys into strata of this length, and takes about `count` picks from them.
    fn draw(self, half: &mut Half, length: usize, count: f64, random: &mut impl Rng) {
        let masses = Vec::from_iter(half.keys.chunks(length).map(|own| own.iter().map(|&key| self.mass(key)).sum()));
        let power = TAILS / self.frame.dimension as f64;
        let share = |(own, &mass): (&[u64], &f64)| {
            mass * ((((own[own.len() - 1] - own[0]) >> PARTICLE_BITS) + 1) as f64 / mass.max(1e-300)).powf(power)
        };
        let shares = Vec::from_iter(half.keys.chunks(length).zip(&masses).map(share));
        let per_share = count / 2.0 / shares.iter().sum::<f64>();
        for (number, keys) in half.keys.chunks(length).enumerate().filter(|&(number, _)| masses[number] > 0.0) {
            let (first, twos) = (half.picks.len(), ((per_share * shares[number]).round() as usize).max(1));
            if 2 * twos >= keys.len() && !self.frame.is_density() {
                let whole = |&key: &u64| Pick { particle: particle(key), mass: self.mass(key), through: 0.5 };
                half.picks.extend(keys.iter().map(whole));
            } else {
                self.pick(keys, masses[number], twos, random, &mut half.picks);
            }
            half.strata.push([number * length..number * length + keys.len(), first..half.picks.len()]);
        }
    }

    /// Cuts a stratum into parts of equal mass, and picks from each at the same distance from its two ends.
    fn pick(self, keys: &[u64], mass: f64, parts: usize, random: &mut impl Rng, picks: &mut Vec<Pick>) {
        let (width, mut at, mut below) = (mass / parts as f64, 0, 0.0);
        for part in 0..parts {
            let inward = random.random::<f64>() / 2.0;
            for wanted in [inward, 1.0 - inward].map(|share| width * (part as f64 + share)) {
                while at + 1 < keys.len() && below + self.mass(keys[at]) <= wanted {
                    (below, at) = (below + self.mass(keys[at]), at + 1);
                }
                let through = ((wanted - below) / self.mass(keys[at])).min(1.0);
                picks.push(Pick { particle: particle(keys[at]), mass: width / 2.0, through });
            }
        }
    }
}

impl Half {
    /// Its particles, in their order.
    pub fn members(&self) -> Vec<usize> {
        self.keys.iter().map(|&key| particle(key)).collect()
    }
}

fn particle(key: u64) -> usize {
    (key & ((1 << PARTICLE_BITS) - 1)) as usize
}

/// Moves the bits of a place apart, to make room for those of the other axes.
#[inline(always)]
fn spread(place: u32, dimension: usize) -> u64 {
    let steps: &[(u32, u64)] = match dimension {
        1 => &[],
        2 => &[
            (16, 0x0000_ffff_0000_ffff),
            (8, 0x00ff_00ff_00ff_00ff),
            (4, 0x0f0f_0f0f_0f0f_0f0f),
            (2, 0x3333_3333_3333_3333),
            (1, 0x5555_5555_5555_5555),
        ],
        _ => &[(16, 0x0000_ff00_00ff), (8, 0x00f0_0f00_f00f), (4, 0x0c30_c30c_30c3), (2, 0x2492_4924_9249)],
    };
    steps.iter().fold(place.into(), |bits, (shift, mask)| (bits | bits << shift) & mask)
}
