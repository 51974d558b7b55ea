//! The angular columns, for sixteen pairs at once.
//!
//! R_k is a Chebyshev polynomial in s ∝ r/(r + a), which spends its resolution where the pairs are. It starts as r²,
//! or as r for l = 1, so that K = ∇Φ is continuous. Under a cutoff it ends flat.

use fearless_simd::prelude::*;
use fearless_simd::{Level, dispatch, f32x16};

use super::Angular;

/// The radial functions and the highest degree, in one, two and three dimensions. Tuned.
const SIZES: [(usize, usize); 3] = [(20, 1), (10, 8), (8, 4)];
const MOST_RADIAL: usize = 20;

/// One column for sixteen pairs, with lengths in units of the span.
pub(super) struct Sample<S: Simd> {
    pub value: f32x16<S>,
    pub gradient: [f32x16<S>; 3],
    pub laplacian: f32x16<S>,
}

impl Angular {
    pub fn radial(self) -> usize {
        SIZES[self.dimension - 1].0
    }

    /// The degree and order of each harmonic, and whether it is the sine. Each has `radial` columns.
    pub fn harmonics(self) -> impl Iterator<Item = (usize, usize, bool)> {
        let orders = move |l: usize| {
            (if self.dimension == 3 { 0 } else { l }..=l).flat_map(move |m| [(l, m, false), (l, m, true)])
        };
        (1..=SIZES[self.dimension - 1].1)
            .flat_map(orders)
            .filter(move |&(_, m, sine)| !sine || (m > 0 && self.dimension > 1))
    }

    /// How many harmonics there are.
    pub(super) fn count(self) -> usize {
        self.harmonics().count()
    }

    /// The degree l and the radial order k of a column.
    pub fn order(self, column: usize) -> (usize, usize) {
        (self.harmonics().nth(column / self.radial()).map_or(0, |(l, ..)| l), column % self.radial())
    }

    /// Calls `take` with every column at the displacements `z`, in units of the span. Lanes not `wanted` give zero.
    #[inline(always)]
    pub(super) fn visit<S: Simd>(
        self,
        z: [f32x16<S>; 3],
        wanted: fearless_simd::mask32x16<S>,
        mut take: impl FnMut(usize, Sample<S>),
    ) {
        let (zero, d) = (f32x16::splat(z[0].simd, 0.0), self.dimension as f32);
        let squared = z[0] * z[0] + z[1] * z[1] + z[2] * z[2];
        let wanted = wanted & squared.simd_lt(1.0) & squared.simd_gt(1e-12);
        let r = wanted.select(squared.sqrt(), zero + 1.0);
        let inverse = r.recip();
        let u = [
            wanted.select(z[0] * inverse, zero),
            wanted.select(z[1] * inverse, zero),
            wanted.select(z[2] * inverse, zero),
        ];
        let families = self.radial_functions(r, wanted.select(zero + 1.0, zero));
        for (number, (l, m, sine)) in self.harmonics().enumerate() {
            let (y, slope) = harmonic(u, l, m, sine, self.dimension);
            let bend = (l * (l + self.dimension - 2)) as f32;
            for (k, &[value, first, second]) in families[usize::from(l > 1)][..self.radial()].iter().enumerate() {
                let (along, across) = (first * y, value * inverse);
                let gradient = [
                    along.mul_add(u[0], across * slope[0]),
                    along.mul_add(u[1], across * slope[1]),
                    along.mul_add(u[2], across * slope[2]),
                ];
                let laplacian = y * (second + (first * (d - 1.0) - across * bend) * inverse);
                take(number * self.radial() + k, Sample { value: value * y, gradient, laplacian });
            }
        }
    }

    /// R_k and its two derivatives at one distance, in the units of the data, for l = 1 and for the others.
    pub(super) fn radial_at(self, r: f64) -> [[[f64; 3]; MOST_RADIAL]; 2] {
        let families = dispatch!(Level::new(), simd => {
            let [r, one] = [(r / self.span) as f32, f32::from(r < self.span)].map(|x| f32x16::splat(simd, x));
            self.radial_functions(r, one).map(|family| family.map(|own| own.map(|lanes| f64::from(lanes[0]))))
        });
        families.map(|family| family.map(|[value, slope, second]| [value * self.span, slope, second / self.span]))
    }

    /// The same for sixteen distances, in units of the span.
    #[inline(always)]
    fn radial_functions<S: Simd>(self, r: f32x16<S>, one: f32x16<S>) -> [[[f32x16<S>; 3]; MOST_RADIAL]; 2] {
        let (a, zero) = ((self.scale / self.span) as f32, one * 0.0);
        let over = (r + a).recip();
        let (s, slope) = (r * over * (1.0 + a), over * over * (a * (1.0 + a)));
        let s = [s, slope, slope * over * -2.0];
        let (x, rest) = ([s[0] * 2.0 - 1.0, s[1] * 2.0, s[2] * 2.0], [one - s[0], -s[1], -s[2]]);
        let start = [s[0] * one * a, s[1] * one * a, s[2] * one * a];
        let first = if self.ends_flat { product(start, product(rest, rest)) } else { start };
        let mut families = [[[zero; 3]; MOST_RADIAL]; 2];
        for (family, envelope) in families.iter_mut().zip([first, product(first, s)]) {
            (family[0], family[1]) = (envelope, product(envelope, x));
            for k in 2..self.radial() {
                let (twice, before) = (product(family[k - 1], x), family[k - 2]);
                family[k] = [twice[0] * 2.0 - before[0], twice[1] * 2.0 - before[1], twice[2] * 2.0 - before[2]];
            }
        }
        families
    }
}

/// The product rule, for a value with two derivatives.
#[inline(always)]
fn product<S: Simd>([f, df, ddf]: [f32x16<S>; 3], [g, dg, ddg]: [f32x16<S>; 3]) -> [f32x16<S>; 3] {
    [f * g, df * g + f * dg, ddf * g + df * dg * 2.0 + f * ddg]
}

/// A harmonic with a mean square of one over the sphere, and its gradient along the sphere. It is a Gegenbauer
/// polynomial in u₃ times a part of (u₁ + iu₂)ᵐ.
#[inline(always)]
fn harmonic<S: Simd>(
    u: [f32x16<S>; 3],
    l: usize,
    m: usize,
    sine: bool,
    dimension: usize,
) -> (f32x16<S>, [f32x16<S>; 3]) {
    let zero = u[0] * 0.0;
    let (mut lower, mut power) = ([zero; 2], [zero + 1.0, zero]);
    for _ in 0..m {
        (lower, power) = (power, [power[0] * u[0] - power[1] * u[1], power[0] * u[1] + power[1] * u[0]]);
    }
    let (mut before, mut polar) = ([zero; 2], [zero + 1.0, zero]);
    for n in m + 1..=l {
        let (a, b) = ((2 * n - 1) as f32 / (n - m) as f32, (n + m - 1) as f32 / (n - m) as f32);
        (before, polar) =
            (polar, [polar[0] * u[2] * a - before[0] * b, (polar[0] + polar[1] * u[2]) * a - before[1] * b]);
    }
    let sphere = (2 * l + 1) as f32 * (1..=m).map(|k| ((2 * k - 1) * (2 * k - 1)) as f32).product::<f32>()
        / (l - m + 1..=l + m).map(|k| k as f32).product::<f32>();
    let norm = (if m > 0 && dimension > 1 { 2.0 } else { 1.0 } * if dimension == 3 { sphere } else { 1.0 }).sqrt();
    let (part, flat) = if sine { (power[1], [lower[1], lower[0]]) } else { (power[0], [lower[0], -lower[1]]) };
    let gradient =
        [polar[0] * flat[0] * (norm * m as f32), polar[0] * flat[1] * (norm * m as f32), polar[1] * part * norm];
    let outward = gradient[0] * u[0] + gradient[1] * u[1] + gradient[2] * u[2];
    (polar[0] * part * norm, [gradient[0] - outward * u[0], gradient[1] - outward * u[1], gradient[2] - outward * u[2]])
}
