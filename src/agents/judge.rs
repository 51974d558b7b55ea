//! What speaks against a fit of agents, from its own residuals. Whether another model would do better is asked in
//! `rival`.

use super::estimate::Estimate;
use super::forecast::squares;
use super::map::Anisotropy;
use super::noise::LAGS;
use super::rules::Setting;
use crate::base::statistics::Heterogeneity;

// As in the verdict of other fits, a finding must be both beyond chance and large enough to matter. The limits are
// tuned: see `benches/flocks.py`.

pub(super) const SURE: f64 = 4.5;
/// The memory that the time rule does not expect may change the variance of a long sum by this share, or else carry this
/// share of what the model explains.
const MEMORY: f64 = 0.4;
const CARRIED: f64 = 0.05;
/// The pair terms may differ by this share of their size between parts of the data.
const UNEVEN: f64 = 0.25;
const PARTS: usize = 8;
/// This share of their mean square may depend on the direction.
const DIRECTED: f64 = 0.15;

impl Estimate<'_> {
    pub fn misfits(&self, anisotropy: Option<&Anisotropy>) -> Vec<String> {
        let directed = anisotropy.filter(|own| own.deviations > SURE && own.share > DIRECTED).map(|own| {
            format!(
                "About {:.0}% of the pair force, in the mean square, depends on whether the neighbour is ahead, behind or to \
                 the side, which no φ(r) can hold. The force map shows how.",
                100.0 * own.share
            )
        });
        [self.memory(), self.uneven(), directed].into_iter().flatten().collect()
    }

    /// Whether the residuals carry on for longer than the time rule says.
    pub fn has_memory(&self) -> bool {
        self.memory().is_some()
    }

    fn memory(&self) -> Option<String> {
        let (noise, lags) = (&self.noise, self.setting.candidate.lags());
        let signal = squares(&self.equations.x.times(&self.joint.mean, self.equations.all())) / noise.count;
        let is_long = |last: usize| {
            let sum = 2.0 * noise.covariances[lags + 1..=last].iter().sum::<f64>();
            let doubt = 2.0 * noise.variance() * ((last - lags) as f64 * (1 + lags) as f64 / noise.count).sqrt();
            let matters =
                sum.abs() > MEMORY * noise.lasting(lags) && sum.abs() > CARRIED * signal * 2.0 * (last - lags) as f64;
            matters && sum.abs() > SURE * doubt
        };
        [lags + 1, lags + 4, LAGS].into_iter().any(is_long).then(|| {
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
        let spread = |part: &dyn Fn(usize, usize) -> usize| {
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
        let parts: [(&str, &dyn Fn(usize, usize) -> usize); 3] = [
            ("Stretches of time, or runs,", &|row, _| sample.frame(row) * PARTS / tracks.frames.len()),
            ("Groups of agents", &|row, _| tracks.slots[sample.slot(row)].name as usize),
            ("The axes", &|_, axis| axis),
        ];
        parts.into_iter().find_map(|(which, part)| {
            let found = spread(part);
            (found.deviations() > SURE && found.sd() > UNEVEN).then(|| {
                format!(
                    "{which} disagree on the strength of the pair terms, by {:.0}%. Fit the parts separately, with --frames \
                     or --species, to see how they differ.",
                    100.0 * found.sd()
                )
            })
        })
    }
}
