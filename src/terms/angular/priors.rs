//! Priors for a general kernel: each harmonic gets the same prior along r as the radial part has.

use faer::{Col, Mat};
use rayon::prelude::*;

use super::{Angular, RIDGE};
use crate::Result;
use crate::base::linalg::{eigen, least_squares};
use crate::terms::Term;
use crate::terms::priors::{Beliefs, Evidence, Prior, Priors};

/// How the size of the harmonics falls with each degree, and the size of the odd ones against the even. Tuned: see
/// `tests/fit/theory.rs`, like all that follow.
const DECAYS: [f64; 4] = [0.6, 0.3, 0.8, 0.45];
const ODD: [f64; 3] = [1.0, 0.02, 0.02];
/// These priors have many columns, so there is time for this share of the radial family, at no less than this
/// tolerance.
const SHARE: f64 = 14.0 / 30.0;
const TOLERANCE: f64 = 1e-7;

pub(super) struct Widened<'a> {
    angular: Angular,
    radial: Box<dyn Priors + 'a>,
    /// From a curve's values at the sites to the coefficients of the R_k′ that are nearest to it where the pairs are.
    fits: Vec<Mat<f64>>,
    /// Whether the odd part is fitted.
    odd: bool,
}

impl<'a> Widened<'a> {
    pub fn new(angular: Angular, radial: Box<dyn Priors + 'a>, Beliefs { support, splines, .. }: Beliefs) -> Self {
        let distances = support.distances.distances();
        let weights: Col<f64> = support.distances.nodes.iter().map(|node| node.weight.powf(0.25)).collect();
        let values = weights.as_diagonal() * splines.design(&distances) * splines.interpolation();
        let slopes = [false, true].into_iter().filter_map(|higher| angular.slopes(higher, &distances));
        let fit = |slopes: Mat<f64>| least_squares((weights.as_diagonal() * slopes).as_ref(), values.as_ref(), RIDGE);
        Self { angular, radial, fits: slopes.map(fit).collect(), odd: support.setting.tracked }
    }

    /// The `number` picks how the harmonics fall off.
    fn widen(&self, factor: &Mat<f64>, number: usize) -> Result<Mat<f64>> {
        let root = |fit: &Mat<f64>| {
            let coefficients = fit * factor;
            let (values, vectors) = eigen((&coefficients * coefficients.transpose()).as_ref())?;
            Ok(vectors * values.iter().map(|value| value.sqrt()).collect::<Col<f64>>().as_diagonal())
        };
        let roots: Vec<Mat<f64>> = self.fits.iter().map(root).collect::<Result<_>>()?;
        let (size, kept) = (self.angular.radial(), |l: usize| l.is_multiple_of(2) || self.odd);
        let mut whole = self.padded(factor, size * self.angular.harmonics().filter(|&(l, ..)| kept(l)).count());
        let harmonics = (factor.nrows()..).step_by(size).zip(self.angular.harmonics()).filter(|(_, (l, ..))| kept(*l));
        for ((row, (l, ..)), column) in harmonics.zip((factor.ncols()..).step_by(size)) {
            let share =
                DECAYS[number % DECAYS.len()].powi(l as i32) * if l % 2 == 1 { ODD[number % ODD.len()] } else { 1.0 };
            whole.submatrix_mut(row, column, size, size).copy_from(share * &roots[usize::from(l > 1)]);
        }
        Ok(whole)
    }

    /// A radial factor, with zeros in the angular rows and in so many more columns.
    fn padded(&self, factor: &Mat<f64>, more: usize) -> Mat<f64> {
        let mut whole = factor.clone();
        whole.resize_with(factor.nrows() + self.angular.len(), factor.ncols() + more, |_, _| 0.0);
        whole
    }
}

impl Priors for Widened<'_> {
    fn pilots(&self, tolerance: f64) -> Result<Vec<Mat<f64>>> {
        self.radial.pilots(tolerance)?.iter().map(|factor| self.widen(factor, 0)).collect()
    }

    fn linear(&self) -> Option<Mat<f64>> {
        Some(self.padded(&self.radial.linear()?, 0))
    }

    fn family(&self, Evidence { tolerance, share, .. }: Evidence) -> Result<Vec<Prior>> {
        let smooth = Evidence { equations: None, tolerance: tolerance.max(TOLERANCE), share: SHARE * share };
        let widen = |(number, prior): (usize, Prior)| Ok(Prior { factor: self.widen(&prior.factor, number)?, ..prior });
        self.radial.family(smooth)?.into_par_iter().enumerate().map(widen).collect()
    }
}
