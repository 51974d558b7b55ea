//! The longest plane waves of a cell that is periodic along three axes. Only they feel a force beyond every cutoff.

use std::f64::consts::TAU;

use faer::c64;

use crate::base::vector::dot;
use crate::{Cell, Frame};

/// No wave has more periods than this along an edge.
const MOST: i32 = 6;

/// The periods of a wave along each edge of the cell.
pub(crate) type Wave = [i32; 3];

/// A cell's reciprocal vectors: the product of one with a position counts the edges along its axis.
#[derive(Clone, Copy)]
pub(crate) struct Reciprocal(pub [[f64; 3]; 3]);

impl Frame {
    /// Its cell, if that has three axes and all are periodic.
    pub(crate) fn whole_cell(&self) -> Option<&Cell> {
        self.cell().filter(|cell| cell.sides().len() == 3 && cell.sides().iter().all(|side| side.is_finite()))
    }
}

impl Reciprocal {
    pub fn of(cell: &Cell) -> Self {
        Self([0, 1, 2].map(|axis| cell.reciprocal(axis).try_into().expect("the cell has three axes")))
    }

    /// A position in units of the edges.
    #[inline]
    pub fn fractions(&self, x: &[f64]) -> [f64; 3] {
        self.0.map(|own| own[0] * x[0] + own[1] * x[1] + own[2] * x[2])
    }

    /// A gradient with respect to the position, from that with respect to its fractions.
    #[inline]
    pub fn gradient(&self, slopes: [f64; 3]) -> [f64; 3] {
        [0, 1, 2].map(|axis| slopes[0] * self.0[0][axis] + slopes[1] * self.0[1][axis] + slopes[2] * self.0[2][axis])
    }

    #[inline]
    pub fn wavevector(&self, wave: Wave) -> [f64; 3] {
        self.gradient(wave.map(|periods| TAU * f64::from(periods)))
    }

    /// So many of the longest waves, with one of each two that are opposite. Each can be doubled.
    pub fn longest(&self, count: usize) -> Vec<Wave> {
        let periods = || -MOST / 2..=MOST / 2;
        let all = periods().flat_map(|a| periods().flat_map(move |b| periods().map(move |c| [a, b, c])));
        let mut waves = Vec::from_iter(all.filter(|&wave| wave > [0; 3]));
        // Lengths are compared roughly, so that rounding does not decide between equal ones.
        waves.sort_by_cached_key(|&wave| (dot(&self.wavevector(wave), &self.wavevector(wave)).ln() * 1e3) as i64);
        waves.truncate(count);
        waves
    }

    /// exp(ik·x) for each of the waves.
    #[inline]
    pub fn phases<'a>(&self, waves: &'a [Wave], x: &[f64]) -> impl Iterator<Item = c64> + use<'a> {
        const ZERO: usize = MOST as usize;
        let powers = self.fractions(x).map(|fraction| {
            let (mut powers, first) = ([c64::ONE; 2 * ZERO + 1], c64::cis(TAU * fraction));
            for power in 1..=ZERO {
                powers[ZERO + power] = powers[ZERO + power - 1] * first;
                powers[ZERO - power] = powers[ZERO + power].conj();
            }
            powers
        });
        let along = move |axis: usize, wave: &Wave| powers[axis][(wave[axis] + MOST) as usize];
        waves.iter().map(move |wave| along(0, wave) * along(1, wave) * along(2, wave))
    }
}
