//! Ewald's sum. It splits 1/r into erfc(αr)/r, which is summed over a few neighbours, and a smooth rest, which is
//! summed on a `mesh`. The time grows as N log N.

use std::f64::consts::{FRAC_2_SQRT_PI, PI};
use std::sync::LazyLock;

use super::mesh::Mesh;
use crate::Frame;
use crate::pairs::{Around, fold_around_each};

/// The neighbours within the reach of the short part. Tuned, to balance the time of the two: see `benches/molecules.py`.
const NEIGHBOURS: f64 = 60.0;
/// α times that reach, and the steps of the mesh in it. Derived: each leaves an error of under a thousandth of the force.
const SHARPNESS: f64 = 2.9;
const STEPS: f64 = 5.0;
/// The most points of the mesh: so many for each particle, and so many more. Only a very flat cell would need more.
const MOST_POINTS: (usize, usize) = (64, 1 << 18);
const ROWS: usize = 1024;

/// The smooth part's share of the force over (αr)³, at even steps up to the reach.
static SMOOTH: LazyLock<[f64; ROWS + 2]> = LazyLock::new(|| {
    let share = |x: f64| (libm::erf(x) - FRAC_2_SQRT_PI * x * (-x * x).exp()) / x.powi(3);
    std::array::from_fn(|row| share(SHARPNESS * (row as f64).max(0.1) / ROWS as f64))
});

pub(super) struct Ewald<'a> {
    frame: &'a Frame,
    volume: f64,
    pub reach: f64,
    mesh: Mesh,
}

/// The potential of all other charges at one particle.
#[derive(Clone, Copy, Default)]
pub(super) struct Field {
    /// Its gradient, if they are points and if they are smeared.
    pub point: [f64; 3],
    pub smeared: [f64; 3],
    /// 4π times the density there of the smeared charges of other molecules.
    pub overlap: f64,
}

/// The share of a smeared charge within this share of its radius. Its density goes as (1 − x²)².
#[inline]
pub(super) fn enclosed(x: f64) -> f64 {
    let (x, square) = (x.min(1.0), x.min(1.0).powi(2));
    x * square * (35.0 + square * (15.0 * square - 42.0)) / 8.0
}

impl<'a> Ewald<'a> {
    /// `None` unless the frame is periodic along three axes.
    pub fn new(frame: &'a Frame) -> Option<Self> {
        let cell = frame.whole_cell()?;
        let volume: f64 = cell.sides().iter().product();
        let reach = (NEIGHBOURS * volume / frame.len() as f64 / (4.0 / 3.0 * PI)).cbrt().min(cell.largest_cutoff());
        let mesh = Mesh::new(cell, reach / STEPS, MOST_POINTS.0 * frame.len() + MOST_POINTS.1)?;
        Some(Self { frame, volume, reach, mesh })
    }

    /// The Laplacian of the potential of a unit charge, away from it and its images.
    pub fn background(&self) -> f64 {
        4.0 * PI / self.volume
    }

    /// At each particle. Charges are smeared over the radius `core`, which must be within the reach.
    pub fn fields(&self, charges: &[f64], molecules: &[u32], core: f64) -> Vec<Field> {
        let (table, per_length, per_core) = (&*SMOOTH, ROWS as f64 / self.reach, core.recip());
        let alpha = SHARPNESS / self.reach;
        let add = |fields: &mut Vec<(usize, Field)>, around: &Around| {
            let (mut field, gaps) = (Field::default(), [0, 1, 2].map(|axis| around.gaps(axis)));
            let own = molecules[around.particle];
            for (k, (partner, &square)) in around.partners().zip(around.squares()).enumerate() {
                let r = square.sqrt();
                let (row, x) = (((r * per_length) as u32 as usize).min(ROWS), (r * per_core).min(1.0));
                let smooth = table[row] + (r * per_length - row as f64) * (table[row + 1] - table[row]);
                let share = 1.0 - smooth * (r * alpha).powi(3);
                let size = if square > 0.0 { charges[partner] / (square * r) } else { 0.0 };
                let [point, smeared] = [size * share, size * (share - 1.0 + enclosed(x))];
                for (axis, gaps) in gaps.iter().enumerate() {
                    field.point[axis] -= point * gaps[k];
                    field.smeared[axis] -= smeared * gaps[k];
                }
                let is_other = molecules[partner] != own;
                field.overlap += f64::from(is_other) * charges[partner] * (1.0 - x * x).powi(2);
            }
            field.overlap *= 105.0 / 8.0 * per_core.powi(3);
            fields.push((around.particle, field));
        };
        // The particles come in an order that keeps neighbours together, which suits the mesh as well.
        let near = fold_around_each(self.frame, Some(self.reach), Vec::new, add).concat();
        let sources = Vec::from_iter(near.iter().map(|&(own, _)| (self.frame.position(own), charges[own])));
        let slopes = self.mesh.slopes(&sources, alpha, self.background());
        let mut fields = vec![Field::default(); charges.len()];
        for ((particle, field), slope) in near.into_iter().zip(slopes) {
            let [point, smeared] =
                [field.point, field.smeared].map(|own| [0, 1, 2].map(|axis| own[axis] + slope[axis]));
            fields[particle] = Field { point, smeared, ..field };
        }
        fields
    }
}
