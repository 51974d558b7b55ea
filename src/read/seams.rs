//! Notices a periodic world whose box the file does not give: a particle leaves at one edge and is back at the other.
//!
//! A fit of such data gets the verdict `misfit`. This tells `inspect` too, with the sides that the file hints at.

use super::source::Layout;
use super::text::list;
use super::warnings::Warnings;
use crate::Frame;

/// A step across this share of the particles' extent is a jump, if nearly all others are below `SMALL` of it.
const ACROSS: f64 = 0.9;
const SMALL: f64 = 0.1;
const FEWEST_SMALL: usize = 8;
/// Bounds the cost. A particle of a periodic world that has not crossed by then seldom does.
const WATCHED_NUMBERS: usize = 1 << 19;

pub(super) struct Seams {
    before: Option<Frame>,
    watched: usize,
    remedy: String,
}

impl Seams {
    pub fn new(layout: &Layout) -> Self {
        let sides = list(layout.world.iter().flatten().map(f64::to_string), ",");
        let sides = if sides.is_empty() { "L" } else { &sides };
        let remedy = format!("give its sides with --box {sides}; if the jump is real, say so with --box inf");
        Self { before: None, watched: 0, remedy }
    }

    pub fn see(&mut self, frame: &Frame, starts_run: bool, warnings: &mut Warnings) {
        let before = self.before.take().filter(|_| !starts_run);
        if frame.ids().is_none() || frame.dimension() > 3 || self.watched > WATCHED_NUMBERS {
            return;
        }
        self.before = Some(frame.clone());
        let Some(before) = before else { return };
        self.watched += frame.positions().len();
        if let Some([from, to]) = (0..frame.dimension()).find_map(|axis| jump(&before, frame, axis)) {
            let cause = format!("a particle jumps from {from} to {to}, across all others, as in a periodic world");
            warnings.once("seam", format_args!("{cause}; if it is one, {}", self.remedy));
        }
    }
}

fn jump(before: &Frame, now: &Frame, axis: usize) -> Option<[f64; 2]> {
    let (old, new) = (before.ids()?, now.ids()?);
    let along = before.particles().chain(now.particles()).map(|x| x[axis]);
    let (low, high) = along.fold((f64::INFINITY, f64::NEG_INFINITY), |(low, high), x| (low.min(x), high.max(x)));
    let (mut found, mut small, mut others) = (None, 0, 0);
    let mut row = 0;
    for (id, x) in new.iter().zip(now.particles()) {
        row += old[row..].iter().take_while(|&other| other < id).count();
        if old.get(row) == Some(id) {
            let step = [before.position(row)[axis], x[axis]];
            match (step[1] - step[0]).abs() / (high - low) {
                share if share > ACROSS => found = Some(step),
                share if share < SMALL => small += 1,
                _ => others += 1,
            }
        }
    }
    found.filter(|_| small >= FEWEST_SMALL && 20 * others <= small)
}
