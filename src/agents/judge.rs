//! What speaks against a fit of agents, from its own residuals. Whether another model would do better is asked in
//! `rival`.

use faer::Col;

use super::estimate::Estimate;
use super::forecast::squares;
use super::layout::Term;
use super::map::Anisotropy;
use super::rules::Setting;
use crate::Given;
use crate::base::rounded;
use crate::base::statistics::Heterogeneity;
use crate::fit::NO_FORCE;

// As in the verdict of other fits, a finding must be both beyond chance and large enough to matter. The limits are
// tuned: see `benches/flocks.py`.

pub(super) const SURE: f64 = 4.5;
/// The share of the force that may be new in each frame of continuous motion.
const RENEWED: f64 = 0.6;
/// The least correlation between a velocity and what the past says of it.
const REMEMBERED: f64 = 0.2;
/// A given ν may be off by this share.
const OTHER_NU: f64 = 0.25;
/// The pair terms may differ by this share of their size between parts of the data.
const UNEVEN: f64 = 0.25;
const PARTS: usize = 8;
/// This share of their mean square may depend on the direction.
const DIRECTED: f64 = 0.15;

/// The part that a row and an axis belong to.
type Parting<'a> = &'a dyn Fn(usize, usize) -> usize;

impl Estimate<'_> {
    pub fn misfits(&self, anisotropy: Option<&Anisotropy>, given: Given) -> Vec<String> {
        let coarse = ((self.p_value <= NO_FORCE && self.renewal() > RENEWED) || self.is_forgetful()).then(|| {
            "The frames are too far apart, or the positions too rough: most of the force or of the velocity is new in \
             each. Record more often, or give --discrete if each frame is one update."
                .into()
        });
        let directed = anisotropy.filter(|own| own.deviations > SURE && own.share > DIRECTED).map(|own| {
            format!(
                "About {:.0}% of the pair force, in the mean square, depends on whether the neighbour is ahead, behind or to \
                 the side, which no φ(r) can hold. The force map shows how.",
                100.0 * own.share
            )
        });
        [coarse, self.memory(), self.uneven(), directed, self.other_nu(given)].into_iter().flatten().collect()
    }

    /// One less the correlation of the fitted force in successive frames. The rules of continuous motion hold while it is
    /// small, and it is zero for steps.
    pub fn renewal(&self) -> f64 {
        let (Setting { tracks, sample, candidate }, live) = (self.setting, &self.equations.live);
        if candidate.is_stepped() {
            return 0.0;
        }
        let (forces, d) = (self.equations.x.times(&self.joint.mean, sample.all()), tracks.dimension);
        let rows = sample.all().filter(|&row| sample.has(row, [1, 0]) && live[row] && live[row - 1]);
        let pairs =
            rows.flat_map(|row| row * d..(row + 1) * d).map(|line| [forces[line], forces[line - d]].map(f64::from));
        let [change, size] =
            pairs.fold([0.0; 2], |[change, size], [a, b]| [change + (a - b).powi(2), size + a * a + b * b]);
        change / size.max(f64::MIN_POSITIVE)
    }

    /// Whether the past says little of an agent's velocity, or of that relative to its partners. A strong damping then
    /// passes for errors in the positions, and no term can be seen.
    fn is_forgetful(&self) -> bool {
        let (layout, equations) = (self.layout, &self.equations);
        let of_velocity = layout.curves.iter().filter(|own| matches!(own.term, Term::Alignment(_) | Term::Speed));
        of_velocity.map(|own| own.columns.clone()).chain(layout.friction.map(|own| own..own + 1)).any(|columns| {
            let level = Col::from_fn(layout.width, |k| f64::from(columns.contains(&k)));
            let [past, now] = [equations.tests(), &equations.x].map(|own| own.times(&level, equations.all()));
            let product: f64 = past.iter().zip(&now).map(|(a, b)| f64::from(a * b)).sum();
            product < REMEMBERED * (squares(&past) * squares(&now)).sqrt()
        })
    }

    fn other_nu(&self, given: Given) -> Option<String> {
        let (nu, (found, _)) = (given.nu.filter(|&nu| nu > 0.0)?, self.diffusion());
        ((nu - found.value).abs() > (OTHER_NU * nu.max(found.value)).max(SURE * found.sd)).then(|| {
            format!("The steps show ν = {}, and {nu} was given. Try leaving out --nu.", rounded(found.value, 3))
        })
    }

    fn memory(&self) -> Option<String> {
        let signal = squares(&self.equations.x.times(&self.joint.mean, self.equations.all()));
        self.noise.outlasts(self.setting.candidate.lags(), signal).then(|| {
            "What the fit leaves over carries on from frame to frame, as with smoothed tracks, a gait or bursts of \
             swimming, a flow, or a force that was left out. The curves then take up part of it."
                .into()
        })
    }

    /// The factor that each part of the data would put on the pair terms must be the same.
    fn uneven(&self) -> Option<String> {
        let (Setting { tracks, sample, candidate }, c) = (self.setting, self.of_pairs());
        let [tests, forces] = [self.equations.tests(), &self.equations.x].map(|own| own.times(&c, sample.all()));
        let d = tracks.dimension;
        let spread = |part: Parting| {
            let mut sums = [[0.0; 3]; PARTS];
            for (line, &test) in tests.iter().enumerate() {
                let (row, test) = (line / d, f64::from(test));
                let lagged = |lag: usize| 2.0 * self.noise.covariances[lag] * f64::from(tests[line - lag * d]);
                let earlier: f64 = (1..=candidate.lags()).filter(|&lag| sample.has(row, [lag, 0])).map(lagged).sum();
                let terms = [self.residuals[line].into(), forces[line].into(), self.noise.variance() * test + earlier];
                sums[part(row, line % d) % PARTS].iter_mut().zip(terms).for_each(|(sum, term)| *sum += test * term);
            }
            Heterogeneity::of(
                sums.iter().map(|[left, size, variance]| [left / size, variance.abs() / (size * size)]).collect(),
            )
        };
        let parts: [(Parting, &str, &str); 3] = [
            (
                &|row, _| sample.frame(row) * PARTS / tracks.frames.len(),
                "Stretches of time, or runs,",
                "Fit them separately, with --frames.",
            ),
            (
                &|row, _| tracks.slots[sample.slot(row)].name as usize,
                "Groups of agents",
                "If they are of several kinds, name those with --species.",
            ),
            (&|_, axis| axis, "The axes", "Walls, lanes or a flow may act along one of them, and pass for pair terms."),
        ];
        parts.into_iter().find_map(|(part, which, next)| {
            let found = spread(part);
            (found.deviations() > SURE && found.sd() > UNEVEN).then(|| {
                format!("{which} disagree on the strength of the pair terms, by {:.0}%. {next}", 100.0 * found.sd())
            })
        })
    }
}
