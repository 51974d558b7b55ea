//! Equations for some of the unknowns, when the others are a Gaussian nuisance. The nuisance then acts as more noise.

use std::ops::Range;

use faer::{Col, Mat, MatRef};

use super::Posterior;
use crate::Result;
use crate::base::Tiles;
use crate::base::linalg::{Cholesky, eigen, gram, side_by_side, submatrix};
use crate::equations::Whitened;

/// A nuisance is given this many times the size of the whole signal, so that only the data limit it. Tuned.
const BROAD: f64 = 10.0;

/// A nuisance's factor, so large that only the data limit it. It has no columns if they do not see it.
pub(super) fn broad(problem: &Whitened, factor: Tiles) -> Tiles {
    let seen = factor.after(problem.design.as_ref()).norm_l2() / (factor.ncols() as f64).sqrt();
    if seen > 0.0 {
        factor.scaled(BROAD * problem.data.norm_l2().max(BROAD) / seen)
    } else {
        Tiles::zeros(problem.design.ncols(), 0)
    }
}

/// For a nuisance of few columns, which is recovered afterwards.
pub(super) struct Marginal<'a> {
    whole: &'a Whitened,
    target: Range<usize>,
    pub problem: Whitened,
    /// The nuisance in the modes that the equations see, how they see them, and each one's variance afterwards.
    modes: Mat<f64>,
    seen: Mat<f64>,
    variances: Col<f64>,
}

impl<'a> Marginal<'a> {
    /// `nuisance` times white noise is added to all unknowns.
    pub fn new(whole: &'a Whitened, target: Range<usize>, nuisance: &Tiles) -> Result<Self> {
        let seen = nuisance.after(whole.design.as_ref());
        let (eigenvalues, vectors) = eigen(gram(seen.as_ref()).as_ref())?;
        let weights = |weight: fn(f64) -> f64| eigenvalues.iter().map(|&value| weight(value)).collect::<Col<f64>>();
        let (seen, modes) = (seen * &vectors, nuisance.times(vectors.as_ref()));
        let shrunk = &seen * weights(|value| (1.0 + value + (1.0 + value).sqrt()).recip()).as_diagonal();
        let whiten = |part: MatRef<'_, f64>| part - &shrunk * (seen.transpose() * part);
        let [data, by_nu] = [&whole.data, &whole.by_nu].map(|part| whiten(part.as_mat()).col(0).to_owned());
        let problem =
            Whitened { design: whiten(whole.design.subcols(target.start, target.len())), data, by_nu, ..*whole };
        Ok(Self { whole, target, problem, modes, seen, variances: weights(|value| (1.0 + value).recip()) })
    }

    /// The posterior of all unknowns, from that of the target.
    pub fn lift(&self, own: Posterior) -> Posterior {
        let Self { whole, target, seen, modes, .. } = self;
        let spread = modes * self.variances.as_diagonal();
        let overlap = seen.transpose() * whole.design.subcols(target.start, target.len());
        // The target itself, less what the nuisance need no longer explain.
        let lift = |columns: MatRef<'_, f64>| {
            let mut lifted = -(&spread * (&overlap * columns));
            let mut own = lifted.subrows_mut(target.start, target.len());
            own += columns;
            lifted
        };
        let mean = |own: &Col<f64>, data: &Col<f64>| lift(own.as_mat()).col(0) + &spread * (seen.transpose() * data);
        Posterior {
            mean: mean(&own.mean, &whole.data),
            by_nu: mean(&own.by_nu, &whole.by_nu),
            covariance: lift(lift(own.covariance.as_ref()).transpose()) + own.noise * &spread * modes.transpose(),
            ..own
        }
    }
}

/// For a nuisance of many columns, of which each target leaves out its own.
pub(super) struct Cavities<'a> {
    whole: &'a Whitened,
    /// How the equations see the nuisance, and the products of that.
    seen: Mat<f64>,
    products: Mat<f64>,
}

impl<'a> Cavities<'a> {
    pub fn new(whole: &'a Whitened, nuisance: &Tiles) -> Self {
        let seen = nuisance.after(whole.design.as_ref());
        Self { whole, products: gram(seen.as_ref()), seen }
    }

    /// The equations of the target, without some columns of the nuisance. They are compressed to a triangle, whose last
    /// two rows hold only what no force explains.
    pub fn of(&self, target: Range<usize>, without: Range<usize>) -> Result<Whitened> {
        let (whole, kept) = (self.whole, Vec::from_iter((0..self.seen.ncols()).filter(|k| !without.contains(k))));
        let parts = [whole.design.subcols(target.start, target.len()), whole.data.as_mat(), whole.by_nu.as_mat()];
        let (columns, rows) = (side_by_side(self.seen.nrows(), &parts), self.seen.nrows());
        let seen = side_by_side(rows, &[self.seen.subcols(0, without.start), self.seen.get(.., without.end..)]);
        let precision = submatrix(self.products.as_ref(), &kept) + Mat::<f64>::identity(kept.len(), kept.len());
        let taken = Cholesky::new(precision.as_ref())?.solve((seen.transpose() * &columns).as_ref());
        // What is left is formed in full. Subtracting products would lose the digits of data with little noise.
        let left = side_by_side(columns.ncols(), &[(&columns - seen * &taken).transpose(), taken.transpose()]);
        let triangle = left.transpose().qr().thin_R().to_owned();
        let [data, by_nu] = [0, 1].map(|k| triangle.col(target.len() + k).to_owned());
        Ok(Whitened { design: triangle.subcols(0, target.len()).to_owned(), data, by_nu, count: whole.count })
    }
}
