//! The field's modes where every axis is periodic. They are then plane waves, and sixteen are evaluated at once.
//!
//! The loops are over plain arrays, which the compiler turns into the vectors of whichever pass calls them.

use std::f32::consts::TAU;

use super::{Field, Mode};
use crate::Cell;
use crate::pairs::LANES;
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
    /// Minus the square of the wave vector, which is Δf over f.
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
                    -modes.get(lane).map_or(0.0, squared)
                }),
            }
        };
        let groups = (axes..field.modes.len()).step_by(LANES).map(group).collect();
        Some(Self { reciprocal, edges: vec![0.0; axes], groups, scale: field.scale })
    }

    #[inline(always)]
    pub fn add(&mut self, x: &[f64], mut row: Row, totals: &mut Totals) {
        for (edges, reciprocal) in self.edges.iter_mut().zip(&self.reciprocal) {
            let count: f64 = reciprocal.iter().zip(x).map(|(k, x)| k * x).sum();
            *edges = (count - count.round_ties_even()) as f32;
        }
        for group in &self.groups {
            let (mut turns, mut values, mut slopes) = (group.shift, [0.0; LANES], [0.0; LANES]);
            for (numbers, edges) in group.numbers.iter().zip(&self.edges) {
                (0..LANES).for_each(|lane| turns[lane] += numbers[lane] * edges);
            }
            for lane in 0..LANES {
                values[lane] = self.scale * f64::from(cosine(turns[lane]));
                slopes[lane] = cosine(turns[lane] + 0.25);
            }
            let modes = group.first..group.first + group.count;
            totals.energy[modes.clone()].iter_mut().zip(&values).for_each(|(sum, value)| *sum += value);
            let curved = values.iter().zip(&group.curvatures);
            totals.laplacian[modes]
                .iter_mut()
                .zip(curved)
                .for_each(|(sum, (value, curvature))| *sum += value * curvature);
            for (axis, vector) in group.vectors.iter().enumerate() {
                let gradients: Lanes = std::array::from_fn(|lane| vector[lane] * slopes[lane]);
                gradients[..group.count]
                    .iter()
                    .enumerate()
                    .for_each(|(lane, &slope)| *row.at(group.first + lane, axis) = slope);
            }
        }
    }
}

/// Of an angle in turns, by the sine's series within a quarter turn.
#[inline(always)]
fn cosine(turns: f32) -> f32 {
    let angle = TAU * (0.25 - (turns - turns.round_ties_even()).abs());
    let square = angle * angle;
    angle * [110.0, 72.0, 42.0, 20.0, 6.0].iter().fold(1.0, |sum, divisor: &f32| 1.0 - sum * square * divisor.recip())
}
