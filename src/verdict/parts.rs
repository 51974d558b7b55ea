//! Cross-checks on the blocks of a sketch, which need no identities: early and late frames, and different runs, must
//! show the same force.
//!
//! The band grows with the scatter between the blocks, and so hides a force that changes. Here the noise is measured
//! within each part, and compared with what lies between the parts.

use std::collections::BTreeMap;

use faer::{Col, Mat};

use super::{Case, Finding, Remedy, SURE};
use crate::base::linalg::{congruent, range_whitener, side_by_side};
use crate::base::statistics::Heterogeneity;
use crate::equations::NormalEquations;
use crate::rules::{Covariance, MOST_MEMORY};
use crate::sketch::Key;

/// The root mean square by which the force of a part may differ, as a share of the force.
const UNEVEN: f64 = 0.2;
/// A part needs so many blocks to show its noise, and runs are joined into so many parts at most.
const FEWEST: usize = 6;
const RUNS: u64 = 4;
/// Test functions that add less than this share of their variance to the others are left out.
const DEPENDENT: f64 = 1e-3;

/// What one block says along one test function: its residual, and how that would fall with the force along it.
type Equation = (Key, [f64; 2]);

impl Case<'_> {
    pub(super) fn uneven_blocks(&self) -> Option<Finding> {
        let slots = || self.problem.groups[0].blocks.keys().map(|key| key.slot);
        let middle = slots().min().filter(|_| self.sketch.is_timed())?.midpoint(slots().max()? + 1);
        let modes = self.problem.groups.iter().zip(self.solution.means()).filter_map(|(group, c)| self.modes(group, c));
        let modes = Vec::from_iter(modes.flatten());
        let differs = |part: &dyn Fn(Key) -> u64| {
            let (mut all, mut strongest, mut excess) = (Heterogeneity::default(), 0.0f64, 0.0);
            for (equations, least) in &modes {
                let own = Heterogeneity::of(slopes(equations, *least, part));
                (strongest, excess) = (
                    strongest.max(own.deviations()),
                    excess + own.sd().powi(2) * equations.iter().map(|own| own.1[1]).sum::<f64>(),
                );
                all.add(own);
            }
            // A change may lie along one of the modes, or be spread over them.
            let share = (excess / self.force_squared().max(excess)).sqrt();
            (all.deviations().max(strongest - 1.0) > SURE && share > UNEVEN).then_some(100.0 * share)
        };
        let late = differs(&|key| u64::from(key.slot >= middle)).map(|share| {
            Finding::new(format!(
                "The force changes: early and late frames differ from the fit by about {share:.0}% of it."
            ))
            .trying([Remedy::LaterHalf])
            .otherwise("Fit the parts of the run one by one, with --frames.")
        });
        late.or_else(|| {
            let cause = format!(
                "The runs do not share one force: they differ from the fit by about {:.0}% of it.",
                differs(&|key| key.lane % RUNS)?
            );
            Some(Finding::new(cause).otherwise("Check their units and their times, or fit them one by one."))
        })
    }

    /// For the fitted pair force and a few smooth ones, orthonormal in A: the equation of each block, and the variance
    /// that the model gives to their sum.
    fn modes(&self, group: &NormalEquations, c: &Col<f64>) -> Option<Vec<(Vec<Equation>, f64)>> {
        let (unknowns, layout) = (group.unknowns(), &group.unknowns().layout);
        let smooth = layout.spans().iter().filter(|span| span.source.is_some()).map(|span| {
            unknowns.as_tests(
                span.columns.start,
                &unknowns.term(span).smooth_tests(unknowns.support(span), 4 * unknowns.kernels.len()),
            )
        });
        let fitted = unknowns.as_tests(0, &c.get(layout.pairs()).as_mat().to_owned());
        let tests = Vec::from_iter(smooth.chain([fitted]));
        let tests = side_by_side(unknowns.rows.len(), &Vec::from_iter(tests.iter().map(Mat::as_ref)));
        let tests = &tests
            * range_whitener(congruent(group.variation.matrix.as_ref(), tests.as_ref()).as_ref(), DEPENDENT).ok()?;
        let mut forces = Mat::zeros(layout.len(), tests.ncols());
        unknowns.rows.iter().zip(tests.row_iter()).for_each(|(&column, own)| forces.row_mut(column).copy_from(own));

        let nu = self.solution.nu;
        let Covariance { motion, between_frames, rest, .. } =
            self.problem.rule.covariance(group, group.nu_ratio * nu, c);
        let spread = between_frames.plus(rest).times(tests.as_ref());
        let mut modes =
            Vec::from_iter((0..tests.ncols()).map(|m| (Vec::new(), motion + tests.col(m).transpose() * spread.col(m))));
        for (&key, block) in &group.blocks {
            let (residuals, pulls) = (tests.transpose() * block.residual(nu, c), &*block.gram * &forces);
            for (m, (equations, _)) in modes.iter_mut().enumerate() {
                equations.push((key, [residuals[m], tests.col(m).transpose() * pulls.col(m)]));
            }
        }
        Some(modes)
    }
}

/// For each part, how much more force it shows along one test function, and the variance of that. All parts together
/// have at `least` this variance in their residual.
fn slopes(equations: &[Equation], least: f64, part: &dyn Fn(Key) -> u64) -> Vec<[f64; 2]> {
    let (mut parts, whole) =
        (BTreeMap::<u64, BTreeMap<Key, [f64; 2]>>::new(), equations.iter().map(|own| own.1[1]).sum::<f64>());
    equations.iter().for_each(|&(key, own)| _ = parts.entry(part(key)).or_default().insert(key, own));
    let slope = |blocks: BTreeMap<Key, [f64; 2]>| {
        let ([residual, pull], count) =
            ([0, 1].map(|k| blocks.values().map(|own| own[k]).sum::<f64>()), blocks.len() as f64);
        let left = |own: &[f64; 2]| own[0] - residual / pull * own[1];
        let next = |key: &Key| blocks.get(&Key { slot: key.slot + 1, ..*key }).map_or(0.0, left);
        let squares: f64 = blocks.values().map(|own| left(own).powi(2)).sum();
        let memory =
            (blocks.iter().map(|(key, own)| left(own) * next(key)).sum::<f64>() / squares).clamp(0.0, MOST_MEMORY);
        // The inverse of a variance from n blocks is on average too large by n/(n − 3).
        let seen = squares * count / (count - 3.0) * (1.0 + memory) / (1.0 - memory);
        (blocks.len() >= FEWEST && pull > 0.0)
            .then(|| [residual / pull, seen.max(least * pull / whole) / (pull * pull)])
    };
    parts.into_values().filter_map(slope).collect()
}
