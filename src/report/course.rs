//! What the text says of the landscape and the growth of a time course.

use std::fmt::{self, Display, Formatter};

use super::rounded;
use super::words::{Fact, printable};
use crate::{Course, Landscape, Vector};

/// The cells at which the text gives them.
const SHOWN: usize = 7;

impl Course {
    /// What the two directions of a landscape's points are called.
    pub(super) fn directions(&self) -> [&'static str; 2] {
        if self.axes.centre.len() > 2 { ["principal axis 1", "principal axis 2"] } else { ["x₁", "x₂"] }
    }

    pub(super) fn facts(&self) -> Vec<Fact> {
        let (shares, dimension) = (&self.axes.shares, self.axes.centre.len());
        let percent = |count: usize| rounded(100.0 * shares.iter().take(count).sum::<f64>(), 2);
        let kept = match shares.len() {
            all if all == dimension => String::new(),
            kept => format!("reduced to {kept} principal axes with {}% of the variance; ", percent(kept)),
        };
        let facts = [
            (dimension > 2).then(|| ("axes", format!("{kept}the two leading ones hold {}%", percent(2)))),
            (self.offset > 0.0).then(|| {
                (
                    "offsets",
                    format!("frames are shifted by about {}, which the bands allow for", rounded(self.offset, 1)),
                )
            }),
            self.p_value_if_changing.map(|p| {
                (
                    "robustness",
                    format!("p = {} if the outside force may change in time, and batches differ", rounded(p, 2)),
                )
            }),
        ];
        facts.into_iter().flatten().collect()
    }
}

impl Landscape {
    /// What follows a heading that is about it.
    pub(super) fn of_species(&self) -> String {
        self.species.as_ref().map_or(String::new(), |name| format!(" of {}", printable(name)))
    }
}

impl Display for Course {
    fn fmt(&self, f: &mut Formatter<'_>) -> fmt::Result {
        let banded = |own: &Vector, k: usize| {
            format!("{} ± {}", rounded(own.value[k], 2), rounded(own.high[k] - own.value[k], 1))
        };
        for own in &self.landscapes {
            let what = if self.has_landscape { "landscape V and the growth g" } else { "growth g" };
            writeln!(f, "\nThe {what}{}, less their means, with 95% bands. --report draws them.", own.of_species())?;
            let mut order = Vec::from_iter(0..own.points.len());
            order.sort_by(|&a, &b| own.points[a][0].total_cmp(&own.points[b][0]));
            let cells = (0..SHOWN).filter_map(|k| order.get((2 * k + 1) * order.len() / (2 * SHOWN))).map(|&k| {
                let [x, y] = own.points[k].map(|x| rounded(x, 3));
                [x, y, banded(&own.growth, k), banded(&own.potential, k)]
            });
            let [x, y] = self.directions();
            for row in [[x, y, "g", "V"].map(String::from)].into_iter().chain(cells) {
                let shown = row.iter().take(3 + usize::from(self.has_landscape));
                writeln!(f, "{}", String::from_iter(shown.map(|cell| format!("{cell:>19}"))))?;
            }
        }
        Ok(())
    }
}
