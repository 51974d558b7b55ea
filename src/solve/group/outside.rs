//! The outside force, once the pair force is known.

use faer::Mat;

use super::{EXACT, Group, family, pilots};
use crate::Result;
use crate::base::Tiles;
use crate::base::linalg::{congruent, root};
use crate::equations::Whitened;
use crate::solve::marginal::Marginal;
use crate::solve::posterior::{self, Posterior, tolerance};
use crate::terms::priors::Part;

impl<'a> Group<'a> {
    /// The prior that suits the outside force best, as a factor, once a pair force has been `found`.
    ///
    /// If all its modes were free, each would take a little of the pairs' noise for a force, and in a short run the
    /// pair force would come out too strong by about its own error.
    pub fn likely_outside(&self, problem: &Whitened, found: &Posterior) -> Result<Option<Mat<f64>>> {
        let Some(part) = self.chosen() else { return Ok(None) };
        let left = self.without_pairs(problem, found);
        let own = Marginal::new(&left, part.columns.clone(), &self.beside_outside(&left)?)?.problem;
        root(posterior::likely_prior(&own, family(part, &own)?)?.as_ref(), tolerance(&own)).map(Some)
    }

    /// `None` if the outside force has no prior to choose, and so is whole in the posterior of the pairs.
    ///
    /// The pair force is held as it was `found`, and its error is carried over. If it were fitted again in an
    /// equilibrium, the many modes without an outside force would pull it towards one that cancels their diffusion.
    pub fn for_outside(&self, problem: &Whitened, found: &Posterior) -> Result<Option<Posterior>> {
        let Some(part) = self.chosen() else { return Ok(None) };
        let (left, pairs) = (self.without_pairs(problem, found), self.equations.unknowns().layout.pairs());
        let marginal = Marginal::new(&left, part.columns.clone(), &self.beside_outside(&left)?)?;
        let own = posterior::average(&marginal.problem, family(part, &marginal.problem)?)?;
        let (mut outside, design) =
            (marginal.lift(own).mapped(&self.coefficients), self.values.after(problem.design.as_ref()));
        let response = design.get(.., pairs.clone()).transpose() * &design * &outside.covariance / outside.noise;
        outside.covariance += congruent(found.covariance.get(pairs.clone(), pairs), response.as_ref());
        Ok(Some(outside))
    }

    /// The outside term that has priors to choose among.
    pub(super) fn chosen(&self) -> Option<&Part<'a>> {
        self.outside.iter().find(|part| part.priors.linear().is_some())
    }

    /// What is left free beside its priors: its own linear part, and the other outside terms.
    pub(super) fn beside_outside(&self, problem: &Whitened) -> Result<Tiles> {
        let own = |part: &[Part]| match part[0].priors.linear() {
            Some(_) => Ok(self.linear(part)),
            None => Ok(pilots(part, problem.design.ncols(), EXACT)?.swap_remove(0)),
        };
        Ok(self.free(problem, self.outside.chunks(1).map(own).collect::<Result<Vec<_>>>()?))
    }

    fn without_pairs(&self, problem: &Whitened, found: &Posterior) -> Whitened {
        let pairs = self.equations.unknowns().layout.pairs();
        let [data, by_nu] = [(&problem.data, &found.mean), (&problem.by_nu, &found.by_nu)].map(|(whole, c)| {
            whole - problem.design.get(.., pairs.clone()) * self.values.apply(c.as_ref()).get(pairs.clone())
        });
        Whitened { design: problem.design.clone(), data, by_nu, ..*problem }
    }
}
