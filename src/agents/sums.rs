//! The pair sums of one agent: Σ_j B_k(r_ij) times the unit vector to j, and times V_j − V_i, sixteen pairs at a time.

use fearless_simd::prelude::*;
use fearless_simd::{Level, dispatch, f32x4, f32x16};

use super::knots::Knots;
use super::scene::Scene;
use crate::pairs::{Around, LANES, by_partner};

/// The axes of the unit vector, and then those of the relative velocity, are *channels*. They are summed in groups of
/// four.
pub(super) struct PairSums {
    knots: Knots,
    channels: usize,
    /// By group, species of the partner, and spline.
    sums: Vec<[f32; 4]>,
    kinds: usize,
    /// The squared distances and each channel, partner by partner, and where the sums of each partner's species begin.
    rows: Vec<Vec<f32>>,
    starts: Vec<usize>,
}

impl PairSums {
    pub fn new(knots: Knots, channels: usize, kinds: usize) -> Self {
        let (sums, rows) = (channels.div_ceil(4) * kinds * knots.len(), 1 + channels.next_multiple_of(4));
        Self { knots, channels, sums: vec![[0.0; 4]; sums], kinds, rows: vec![Vec::new(); rows], starts: Vec::new() }
    }

    /// Writes one channel of the sums over the partners of one species, times a weight.
    pub fn copy(&self, channel: usize, kind: usize, weight: f32, into: &mut [f32]) {
        let sums = &self.sums[(channel / 4 * self.kinds + kind) * self.knots.len()..][..self.knots.len()];
        into.iter_mut().zip(sums).for_each(|(into, sums)| *into = weight * sums[channel % 4]);
    }

    pub fn gather(&mut self, scene: &Scene, around: &Around) {
        dispatch!(Level::new(), simd => self.gather_with(simd, scene, around));
    }

    #[inline(always)]
    fn gather_with<S: Simd>(&mut self, simd: S, scene: &Scene, around: &Around) {
        let (d, count, scale) = (around.dimension(), around.squares().len(), self.knots.knee.recip());
        self.sums.fill([0.0; 4]);
        if self.rows[0].len() < count {
            self.rows.iter_mut().for_each(|row| row.resize((2 * count).next_multiple_of(LANES), 0.0));
            self.starts.resize(self.rows[0].len(), 0);
        }
        let narrow = |row: &mut [f32], values: &[f64], factor: f64| {
            row.iter_mut().zip(values).for_each(|(to, from)| *to = (factor * from) as f32);
        };
        narrow(&mut self.rows[0], around.squares(), scale * scale);
        (0..d).for_each(|axis| narrow(&mut self.rows[1 + axis], around.gaps(axis), -scale));
        for (axis, own) in scene.velocity(around.particle).iter().enumerate().take(self.channels - d) {
            let each = self.rows[1 + d + axis].iter_mut().zip(around.partners());
            each.for_each(|(to, partner)| *to = (scene.velocities[partner * d + axis] - own) as f32);
        }
        if self.kinds > 1 {
            let each = self.starts.iter_mut().zip(around.partners());
            each.for_each(|(start, partner)| *start = usize::from(scene.kinds[partner]) * self.knots.len());
        }

        for first in (0..count).step_by(LANES) {
            let load = |row: usize| f32x16::from_slice(simd, &self.rows[row][first..][..LANES]);
            let r = load(0).sqrt();
            let ((cells, splines), inverse) = (self.knots.locate(r), r.max(f32::MIN_POSITIVE.sqrt()).recip());
            let splines = splines.map(|own| own.to_array());
            for (group, sums) in self.sums.chunks_exact_mut(self.kinds * self.knots.len()).enumerate() {
                let mut channels = [r; 4];
                for (channel, own) in (4 * group..).zip(&mut channels) {
                    *own = if channel < d { load(1 + channel) * inverse } else { load(1 + channel) };
                }
                let values = by_partner(channels).map(|own| own.to_array());
                let values = values.as_flattened().as_chunks::<4>().0;
                for (k, start) in self.starts[first..count].iter().enumerate().take(LANES) {
                    let value = f32x4::load_array_ref(simd, &values[k]);
                    for (sum, spline) in sums[start + cells[k] as usize..][..4].iter_mut().zip(&splines) {
                        *sum = value.mul_add(spline[k], f32x4::load_array_ref(simd, sum)).to_array();
                    }
                }
            }
        }
    }
}
