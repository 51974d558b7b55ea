//! The field's modes where every axis is periodic. They are then plane waves, and sixteen are evaluated at once.

use fearless_simd::f32x16;
use fearless_simd::prelude::*;

use super::{Field, Mode};
use crate::Cell;
use crate::base::cosine;
use crate::pairs::{LANES, by_partner};
use crate::terms::{Row, Totals};

type Lanes = [f32; LANES];

pub(super) struct Waves {
    /// For each axis of the cell, the vector whose product with a position counts its edges.
    reciprocal: Vec<Vec<f64>>,
    edges: Vec<f32>,
    groups: Vec<Group>,
    scale: f64,
}

struct Group {
    /// The first mode, and how many there are.
    first: usize,
    count: usize,
    /// The phase in turns is `shift` plus the sum of these times the edges.
    numbers: Vec<Lanes>,
    shift: Lanes,
    /// The wave vector times the field's scale, axis by axis.
    vectors: Vec<Lanes>,
    /// Minus the square of the wave vector, which is Δf over f, times the same scale.
    curvatures: [f64; LANES],
}

impl Waves {
    /// `None` unless the field is all waves.
    pub fn new(field: &Field, cell: Option<&Cell>) -> Option<Self> {
        let (axes, cell) = (field.periodic.len(), cell.filter(|_| field.periodic.iter().all(|&periodic| periodic))?);
        let reciprocal: Vec<Vec<f64>> = (0..axes).map(|axis| cell.reciprocal(axis)[..axes].to_vec()).collect();
        let group = |first: usize| {
            let modes = &field.modes[first..field.modes.len().min(first + LANES)];
            let lanes =
                |value: &dyn Fn(&Mode) -> f64| std::array::from_fn(|lane| modes.get(lane).map_or(0.0, value) as f32);
            let along = |mode: &Mode, axis: usize| {
                (0..axes).map(|edge| f64::from(mode.order(edge)) * reciprocal[edge][axis]).sum::<f64>()
            };
            Group {
                first,
                count: modes.len(),
                numbers: (0..axes).map(|edge| lanes(&|mode| mode.order(edge).into())).collect(),
                shift: lanes(&|mode| if mode.is_sine() { -0.25 } else { 0.0 }),
                vectors: (0..axes)
                    .map(|axis| lanes(&|mode| std::f64::consts::TAU * field.scale * along(mode, axis)))
                    .collect(),
                curvatures: std::array::from_fn(|lane| {
                    let squared =
                        |mode| (0..axes).map(|axis| (std::f64::consts::TAU * along(mode, axis)).powi(2)).sum();
                    -field.scale * modes.get(lane).map_or(0.0, squared)
                }),
            }
        };
        let groups = (axes..field.modes.len()).step_by(LANES).map(group).collect();
        Some(Self { reciprocal, edges: vec![0.0; axes], groups, scale: field.scale })
    }

    /// It may zero up to three numbers after each gradient, as the splines do.
    #[inline(always)]
    pub fn add<S: Simd>(&mut self, simd: S, x: &[f64], mut row: Row, totals: &mut Totals) {
        for (edges, reciprocal) in self.edges.iter_mut().zip(&self.reciprocal) {
            let count: f64 = reciprocal.iter().zip(x).map(|(k, x)| k * x).sum();
            *edges = (count - count.round_ties_even()) as f32;
        }
        let load = |lanes: &Lanes| f32x16::from_slice(simd, lanes);
        for group in &self.groups {
            let turns =
                group.numbers.iter().zip(&self.edges).fold(load(&group.shift), |sum, (n, &at)| sum + load(n) * at);
            let (values, slopes) = (cosine(turns).to_array(), cosine(turns + 0.25));
            let modes = group.first..group.first + group.count;
            add_scaled(&mut totals.energy[modes.clone()], &values, &[self.scale; LANES]);
            add_scaled(&mut totals.laplacian[modes], &values, &group.curvatures);
            for (first, vectors) in (0..).step_by(4).zip(group.vectors.chunks(4)) {
                let along = |axis: usize| vectors.get(axis).map_or(slopes * 0.0, |vector| load(vector) * slopes);
                let gradients = by_partner([along(0), along(1), along(2), along(3)]).map(|four| four.to_array());
                for (mode, four) in (group.first..).zip(&gradients.as_flattened().as_chunks::<4>().0[..group.count]) {
                    row.set_four(mode, first, four);
                }
            }
        }
    }
}

#[inline(always)]
fn add_scaled(sums: &mut [f64], values: &Lanes, scales: &[f64; LANES]) {
    let terms: [f64; LANES] = std::array::from_fn(|lane| scales[lane] * f64::from(values[lane]));
    match sums.first_chunk_mut::<LANES>() {
        Some(sums) => (0..LANES).for_each(|lane| sums[lane] += terms[lane]),
        None => sums.iter_mut().zip(terms).for_each(|(sum, term)| *sum += term),
    }
}
