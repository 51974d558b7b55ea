//! Whether the agents of a stepped model are moved one by one, as in Mesa and NetLogo.
//!
//! Each then sees some neighbours after their move. To first order that is a law of the same form, which is the one that
//! is fitted. But a share of the neighbours' own moves is passed on within the frame, and the law is wrong by about that
//! share. If all are moved at once, nothing that the neighbours do in a frame says anything of an agent's residual.

use super::estimate::Estimate;
use super::judge::SURE;
use super::rules::Setting;
use super::scene::State;
use crate::Coupling;

const ROWS: usize = 1 << 15;

impl Estimate<'_> {
    /// The share that is passed on, if there is any.
    pub fn passed_on(&self) -> Option<f64> {
        let (Setting { tracks, sample, candidate }, own) = (self.setting, self.layout.neighbourhood);
        if !candidate.is_stepped() || own.coupling != Coupling::Neighbours {
            return None;
        }
        let ((sample, numbers), d) = (sample.part(tracks, ROWS), tracks.dimension);
        let motion = |slot: usize, axis: usize| match (tracks.slots[slot].seen, candidate.model.inertial) {
            ([_, 0], _) | ([0, _], true) => 0.0,
            (_, true) => tracks.step(slot)[axis] - tracks.step(slot - 1)[axis],
            (_, false) => tracks.step(slot)[axis],
        };
        let parts = sample.visit(tracks, (State::NOW, own), Vec::new, |all, row, scene, around| {
            let (slots, mut sums) = (&tracks.frames[sample.frame(row)].slots, [0.0; 2]);
            for axis in (0..d).filter(|_| self.equations.live[numbers[row]]) {
                let sum: f64 = around.partners().map(|partner| motion(slots[partner] as usize, axis)).sum();
                let theirs = sum * own.weight(around.squares().len(), scene.frame.len());
                sums =
                    [sums[0] + theirs * f64::from(self.residuals[numbers[row] * d + axis]), sums[1] + theirs * theirs];
            }
            all.push((row, sums));
        });
        let mut rows = parts.concat();
        rows.sort_unstable_by_key(|own| own.0);
        let [[product, doubt], [squares, _]] = [0, 1].map(|k| sample.total(rows.iter().map(|own| own.1[k])));
        (product.abs() > SURE * doubt).then(|| product.abs() / squares)
    }
}
