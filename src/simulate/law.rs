//! A force as a function of a displacement, typed or fitted, in a form that is fast enough for every pair.

use std::fmt::{self, Debug, Formatter};
use std::str::FromStr;
use std::sync::Arc;

use super::scattered::{Grid, Spline};
use crate::base::vector::dot;
use crate::fit::Curve;
use crate::{Error, Formula, Result};

/// The leading bits of r² number the cells of a table: 512 to an octave, from 2⁻⁷² to 2⁷². So it needs no unit of
/// length and no square root, and is exact for a spring.
const FRACTION_BITS: u32 = 43;
const FIRST_CELL: u64 = (1023 - 72) << 9;
const CELLS: u64 = 144 << 9;

/// The gradient of a potential: K(z) between two particles, or ∇V(x) of an outside force. The force is its negative.
///
/// A [`Formula`] in `r` is radial, and positive attracts. Formulas in `x`, `y`, `z` and `r`, parted by `;`, are the
/// components of a general force.
///
/// ```
/// use pairlaw::Law;
///
/// assert_eq!("-r^2".parse::<Law>()?.at(&[0.0, 2.0]), [0.0, -4.0]);
/// assert_eq!("x; 4*y".parse::<Law>()?.at(&[1.0, 2.0]), [1.0, 8.0]);
/// # Ok::<_, pairlaw::Error>(())
/// ```
#[derive(Clone)]
pub struct Law(Arc<Parts>);

struct Parts {
    radial: Radial,
    /// φ/r at the edges of the cells.
    table: Vec<f64>,
    /// What is added to the radial part.
    general: Option<General>,
}

pub(super) enum Radial {
    Zero,
    Typed(Formula),
    Fitted(Curve),
}

pub(super) enum General {
    Typed(Vec<Formula>),
    Spline(Spline),
    Grid(Grid),
}

impl Radial {
    fn at(&self, r: f64) -> f64 {
        match self {
            Self::Zero => 0.0,
            Self::Typed(formula) => formula.at(r),
            Self::Fitted(curve) => curve.at(r),
        }
    }

    /// Coincident particles have no direction.
    #[cold]
    fn over_r(&self, square: f64) -> f64 {
        if square == 0.0 { 0.0 } else { self.at(square.sqrt()) / square.sqrt() }
    }
}

impl Law {
    pub(super) fn new(radial: Radial, general: Option<General>) -> Self {
        let edges = (FIRST_CELL..=FIRST_CELL + CELLS).map(|cell| f64::from_bits(cell << FRACTION_BITS));
        let table = edges.map(|square| radial.over_r(square)).collect();
        Self(Arc::new(Parts { radial, table, general }))
    }

    /// A [propulsion](super::System::propulsion) f, from a formula in the speed `v`.
    pub fn of_speed(formula: &str) -> Result<Self> {
        Ok(Self::new(Radial::Typed(Formula::of_speed(formula)?), None))
    }

    /// Its value at a displacement, as a simulation finds it. No cutoff is applied.
    pub fn at(&self, z: &[f64]) -> Vec<f64> {
        let mut sum = vec![0.0; z.len()];
        self.add(z, &mut sum);
        sum
    }

    pub(super) fn add(&self, z: &[f64], sum: &mut [f64]) {
        let square = dot(z, z);
        let weight = self.over_r(square);
        sum.iter_mut().zip(z).for_each(|(sum, z)| *sum += weight * z);
        match &self.0.general {
            None => {}
            Some(General::Typed(parts)) => {
                sum.iter_mut().zip(parts).for_each(|(sum, part)| *sum += part.at_point(square.sqrt(), z));
            }
            Some(General::Spline(spline)) => spline.add(z, sum),
            Some(General::Grid(grid)) => grid.add(z, square.sqrt(), sum),
        }
    }

    /// The radial part.
    pub(crate) fn phi(&self, r: f64) -> f64 {
        self.0.radial.at(r)
    }

    /// The same from r², and fast.
    #[inline(always)]
    pub(super) fn radial(&self, square: f64) -> f64 {
        if square > 0.0 { self.over_r(square) * square.sqrt() } else { self.phi(0.0) }
    }

    /// The radial part over r, from r².
    #[inline(always)]
    pub(super) fn over_r(&self, square: f64) -> f64 {
        let bits = square.to_bits();
        let cell = (bits >> FRACTION_BITS).wrapping_sub(FIRST_CELL) as usize;
        if let Some(&[left, right, ..]) = self.0.table.get(cell..) {
            let t = (bits & ((1 << FRACTION_BITS) - 1)) as i64 as f64 / (1_i64 << FRACTION_BITS) as f64;
            let value = left + t * (right - left);
            if value.is_finite() {
                return value;
            }
        }
        self.0.radial.over_r(square)
    }

    pub(super) fn is_fitted(&self) -> bool {
        matches!(self.0.radial, Radial::Fitted(_))
    }

    pub(super) fn is_general(&self) -> bool {
        self.0.general.is_some()
    }

    pub(super) fn check(&self, dimension: usize) -> Result<()> {
        match &self.0.general {
            Some(General::Typed(parts)) if parts.len() != dimension || parts.iter().any(|p| p.axes() > dimension) => {
                Err(Error::new(
                    format!("the force '{self:?}' does not suit particles with {dimension} coordinates"),
                    "Give one formula in r, or one in x, y and z for each axis, parted by ';'; or change --dimension",
                ))
            }
            _ => Ok(()),
        }
    }
}

impl FromStr for Law {
    type Err = Error;

    fn from_str(text: &str) -> Result<Self> {
        let parts: Vec<Formula> = text.split(';').map(Formula::of_point).collect::<Result<_>>()?;
        Ok(match &parts[..] {
            [phi] if phi.axes() == 0 => Self::new(Radial::Typed(phi.clone()), None),
            _ => Self::new(Radial::Zero, Some(General::Typed(parts))),
        })
    }
}

impl Debug for Law {
    fn fmt(&self, f: &mut Formatter<'_>) -> fmt::Result {
        match (&self.0.radial, &self.0.general) {
            (Radial::Typed(formula), _) => f.write_str(formula.text()),
            (_, Some(General::Typed(parts))) => {
                f.write_str(&parts.iter().map(Formula::text).collect::<Vec<_>>().join(";"))
            }
            _ => f.write_str("fitted"),
        }
    }
}
