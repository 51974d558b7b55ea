//! The minimum of a smooth function of a few numbers of order one.

use faer::{Col, Mat};

use super::linalg::eigen;
use crate::Result;

/// The step of the differences, the longest step of the search, and the most steps.
const NUDGE: f64 = 0.02;
const LONGEST: f64 = 1.5;
const STEPS: usize = 20;
/// The search ends when it gains less than this, which is nothing for a log-likelihood.
const SETTLED: f64 = 0.05;

/// For minus a log-likelihood: where it is least, its value there, and the standard deviation of each number.
pub(crate) fn minimise<const N: usize>(
    cost: impl Fn([f64; N]) -> f64,
    mut at: [f64; N],
) -> Result<([f64; N], f64, [f64; N])> {
    let (mut least, mut doubts) = (cost(at), [0.0; N]);
    for _ in 0..STEPS {
        let near = |moves: &[(usize, f64)]| {
            let mut there = at;
            moves.iter().for_each(|&(k, sign)| there[k] += sign * NUDGE);
            cost(there) - least
        };
        let [up, down] = [1.0, -1.0].map(|sign| std::array::from_fn::<f64, N, _>(|k| near(&[(k, sign)])));
        let mut curvature = Mat::from_fn(N, N, |k, l| if k == l { (up[k] + down[k]) / 2.0 } else { 0.0 });
        for (k, l) in (0..N).flat_map(|k| (0..k).map(move |l| (k, l))) {
            curvature[(k, l)] = near(&[(k, 1.0), (l, 1.0)]) - up[k] - up[l];
        }
        let (values, modes) = eigen((NUDGE.powi(-2) * (&curvature + curvature.transpose())).as_ref())?;
        let slopes = modes.transpose() * Col::from_fn(N, |k| (up[k] - down[k]) / (2.0 * NUDGE));
        // Where the function is flat or bends the wrong way, the step is simply a long one downhill.
        let step = &modes * Col::from_fn(N, |k| -slopes[k] / values[k].max(slopes[k].abs() / LONGEST).max(1e-300));
        doubts =
            std::array::from_fn(|k| (0..N).map(|m| modes[(k, m)].powi(2) / values[m].max(0.1)).sum::<f64>().sqrt());

        let tried = (0..6).map(|halvings| std::array::from_fn(|k| at[k] + step[k] / f64::from(1 << halvings)));
        let Some((there, lower)) = tried.map(|there| (there, cost(there))).find(|own| own.1 < least) else { break };
        let gained = least - lower;
        (at, least) = (there, lower);
        if gained < SETTLED {
            break;
        }
    }
    Ok((at, least, doubts))
}

#[test]
fn finds_the_mean_and_the_spread_of_a_normal_sample_with_their_errors() {
    // Of 400 values with the mean 2 and the variance 9.
    let cost =
        |[mean, log_sd]: [f64; 2]| 400.0 * (log_sd + (9.0 + (mean - 2.0).powi(2)) / (2.0 * (2.0 * log_sd).exp()));
    let ([mean, log_sd], _, doubts) = minimise(cost, [-1.0, -1.0]).unwrap();
    assert!((mean - 2.0).abs() < 0.02 && (log_sd.exp() - 3.0).abs() < 0.02, "{mean} {log_sd}");
    assert!((doubts[0] / 0.15 - 1.0).abs() < 0.05 && (doubts[1] * 800f64.sqrt() - 1.0).abs() < 0.05, "{doubts:?}");
}
