//! The partners that an agent feels: those within its reach and its field of view, or the nearest of them.

use super::around::{Around, MOST_WITH_ALL, fold};
use crate::Frame;
use crate::frame::squared_distance;

/// Up to so many particles, the nearest are picked from all of them. Tuned.
const FEW: usize = 256;
/// The particles whose neighbours set the first radius that is searched.
const PROBES: usize = 16;

#[derive(Clone, Copy, Default)]
pub(crate) struct Sight<'a> {
    /// In a periodic cell it is never more than the largest.
    pub cutoff: Option<f64>,
    /// They then come in order of distance.
    pub nearest: Option<usize>,
    /// The whole angle in degrees, and each particle's heading, of any length. One without a heading sees all round.
    pub view: Option<(f64, &'a [f64])>,
    /// Which particles are visited. All of them are partners.
    pub wanted: Option<&'a [bool]>,
}

/// Like [`fold_around`](super::fold_around), for the partners that are felt. Far ones come in weighted groups only if
/// the sight has no limit at all.
pub(crate) fn fold_felt<T: Send>(
    frame: &Frame,
    sight: Sight,
    start: impl Fn() -> T + Sync,
    visit: impl Fn(&mut T, &Around) + Sync,
) -> Vec<T> {
    let limit = Some(sight.cutoff.unwrap_or(f64::INFINITY).min(frame.largest_cutoff())).filter(|own| own.is_finite());
    let sight = Sight { cutoff: limit, ..sight };
    let Some(nearest) = sight.nearest.filter(|_| frame.len() > FEW) else {
        let is_plain = limit.is_none() && sight.view.is_none() && sight.wanted.is_none();
        return fold(frame, sight, is_plain && frame.len() > MOST_WITH_ALL, start, visit);
    };
    // The index is asked with a radius that doubles, each time for the particles that have too few partners so far.
    let [mut radius, widest] = radii(frame, nearest);
    let (mut results, mut wanted) = (Vec::new(), sight.wanted.map_or_else(|| vec![true; frame.len()], Vec::from));
    while wanted.contains(&true) {
        let is_last = radius >= limit.unwrap_or(widest);
        let own = Sight { cutoff: if is_last { limit } else { Some(radius) }, wanted: Some(&wanted), ..sight };
        let try_one = |(result, done): &mut (T, Vec<usize>), around: &Around| {
            if is_last || around.squares().len() == nearest {
                visit(result, around);
                done.push(around.particle);
            }
        };
        for (result, done) in fold(frame, own, false, || (start(), Vec::new()), try_one) {
            done.iter().for_each(|&particle| wanted[particle] = false);
            results.extend((!done.is_empty()).then_some(result));
        }
        radius *= 2.0;
    }
    results
}

/// A radius within which particles in the denser parts have so many partners, and one that spans the frame.
fn radii(frame: &Frame, nearest: usize) -> [f64; 2] {
    let (mut radii, mut widest) = (Vec::new(), 0.0f64);
    for probe in frame.particles().step_by(frame.len() / PROBES) {
        let mut squares = Vec::from_iter(frame.particles().map(|x| squared_distance(x, probe)));
        widest = squares.iter().copied().fold(widest, f64::max);
        radii.push(*squares.select_nth_unstable_by((2 * nearest).min(frame.len() - 1), f64::total_cmp).1);
    }
    radii.sort_by(f64::total_cmp);
    [radii[PROBES / 4].max(1e-12 * widest).sqrt(), widest.sqrt()]
}

impl Sight<'_> {
    /// Writes the places among the partners of those that are felt. Returns false if all are, in their order.
    pub(super) fn select(&self, around: &Around, felt: &mut Vec<usize>) -> bool {
        if self.view.is_none() && self.nearest.is_none() {
            return false;
        }
        let squares = around.squares();
        felt.clear();
        felt.extend(0..squares.len());
        if let Some((degrees, headings)) = self.view {
            let least = (degrees / 2.0).to_radians().cos();
            felt.retain(|&k| around.cosine(k, headings) >= least);
        }
        if let Some(nearest) = self.nearest {
            // Squares are never negative, so their bits are in their order.
            if felt.len() > nearest {
                felt.select_nth_unstable_by_key(nearest, |&k| squares[k].to_bits());
                felt.truncate(nearest);
            }
            felt.sort_unstable_by_key(|&k| squares[k].to_bits());
        }
        true
    }
}

impl Around {
    /// Of the angle between the particle's heading and the way to its `k`-th partner. It is one if either is zero.
    pub fn cosine(&self, k: usize, headings: &[f64]) -> f64 {
        let heading = &headings[self.particle * self.dimension()..][..self.dimension()];
        let along: f64 = heading.iter().enumerate().map(|(axis, x)| -x * self.gaps(axis)[k]).sum();
        let lengths = (heading.iter().map(|x| x * x).sum::<f64>() * self.squares()[k]).sqrt();
        if lengths > 0.0 { (along / lengths).clamp(-1.0, 1.0) } else { 1.0 }
    }
}

#[cfg(test)]
mod tests {
    use rand::RngExt;

    use super::*;
    use crate::Cell;

    #[test]
    fn the_felt_partners_are_those_of_brute_force() {
        for (count, d, side) in [(40, 2, f64::INFINITY), (900, 2, 3.0), (700, 3, f64::INFINITY), (400, 5, 3.0)] {
            let mut rng = crate::base::stream([count as u64, 0, 0]);
            // Cubes crowd about the origin, so that the nearest are at very different distances.
            let [positions, headings] =
                [3, 1].map(|power| Vec::from_iter((0..count * d).map(|_| rng.random_range(-1.4..1.4f64).powi(power))));
            let cell = Cell::new(vec![side; d]).unwrap();
            let frame = Frame::new(0.0, d, positions).unwrap().with_cell(cell.clone()).unwrap();
            let wanted = Vec::from_iter((0..count).map(|i| i % 3 > 0));
            let sight = Sight { cutoff: None, nearest: Some(5), view: Some((200.0, &headings)), wanted: Some(&wanted) };
            let list = |all: &mut Vec<_>, own: &Around| all.push((own.particle, Vec::from_iter(own.partners())));
            let mut found = fold_felt(&frame, sight, Vec::new, list).concat();
            found.sort();

            let brute = |i: usize| {
                let (mut gap, heading, mut seen) = (vec![0.0; d], &headings[i * d..][..d], Vec::new());
                for j in (0..count).filter(|&j| j != i) {
                    frame.step(j, frame.position(i), &mut gap);
                    let dot = |a: &[f64], b: &[f64]| a.iter().zip(b).map(|(a, b)| a * b).sum::<f64>();
                    let r = dot(&gap, &gap).sqrt();
                    let angle = (dot(&gap, heading) / r / dot(heading, heading).sqrt()).acos().to_degrees();
                    seen.extend((angle <= 100.0 && r < side / 2.0).then_some((r.to_bits(), j)));
                }
                seen.sort();
                (i, Vec::from_iter(seen.iter().take(5).map(|own| own.1)))
            };
            assert_eq!(found, Vec::from_iter((0..count).filter(|&i| wanted[i]).map(brute)), "{count} in {d}-D");
        }
    }
}
