//! What only the fits of agents have, in words and as text: their constants, the force map, and the compared models.

use std::fmt::{self, Display, Formatter};

use super::rounded;
use super::words::{Fact, coordinates, printable};
use crate::{Compared, Drive, Estimate, Fit, ForceMap};

/// The most rows and columns of a force map in the terminal.
const CELLS: usize = 16;

/// One of the two parts of a force map.
pub(super) struct Component<'a> {
    pub name: &'static str,
    /// What positive and negative values do.
    pub signs: [&'static str; 2],
    pub values: &'a [Vec<Option<Estimate>>],
}

impl Fit {
    /// Whom an agent feels, and how it moves by itself.
    pub(super) fn agent_facts(&self) -> [Option<Fact>; 4] {
        let (model, heading) = (&self.model, if self.model.order == 2 { "velocity" } else { "last step" });
        [
            model.nearest.map(|count| ("nearest", format!("each particle feels only its {count} nearest"))),
            model.view.map(|degrees| ("view", format!("{}° wide, about the {heading}", rounded(degrees, 4)))),
            model.speed.map(|speed| ("speed", format!("{}, constant: the force only turns", rounded(speed, 4)))),
            self.drive.map(Drive::fact),
        ]
    }

    pub(super) fn arena_fact(&self) -> Option<Fact> {
        let arena = self.model.arena?;
        Some(("walls", format!("round, of radius {} about {}", rounded(arena.radius, 5), coordinates(arena.centre))))
    }
}

impl Drive {
    fn fact(self) -> Fact {
        let [speed, time] =
            [self.speed, self.persistence].map(|own| format!("{} ± {}", rounded(own.value, 4), rounded(own.sd, 2)));
        let kind = if self.fixed_length { "only its direction changes" } else { "its length changes too" };
        ("drive U", format!("speed {speed}, persistence time {time}; {kind}"))
    }
}

impl Compared {
    pub(super) const CAPTION: &str = "The error is the share of the held-out motion that a model fails to predict. \
        It is behind the best by so many standard errors.";

    /// Whether it was chosen, its error, how far it is behind, and its options.
    pub(super) fn cells(&self) -> [String; 4] {
        let options = if self.options.is_empty() { "no options".into() } else { printable(&self.options) };
        let error = format!("{}%", rounded(100.0 * self.error, 4));
        [if self.chosen { "chosen" } else { "" }.into(), error, format!("{:.1}", self.behind), options]
    }

    pub(super) fn write(all: &[Self], f: &mut Formatter<'_>) -> fmt::Result {
        writeln!(f, "The models that were compared. {}\n", Self::CAPTION.replace(". ", ".\n"))?;
        let mut rows =
            [["", "error", "behind", "options"].map(String::from)].into_iter().chain(all.iter().map(Self::cells));
        rows.try_for_each(|[mark, error, behind, options]| {
            writeln!(f, "{mark:>10}  {error:>9}  {behind:>7}  {options}")
        })
    }
}

impl ForceMap {
    /// Those that were seen anywhere.
    pub(super) fn components(&self) -> Vec<Component<'_>> {
        let all = [
            Component { name: "speeding", signs: ["speeds up", "slows down"], values: &self.speeding },
            Component { name: "turning", signs: ["turns towards", "turns away"], values: &self.turning },
        ];
        all.into_iter().filter(|own| self.cells(own).next().is_some()).collect()
    }

    /// The edges ahead and aside of each cell that was seen, and its value.
    pub(super) fn cells<'a>(
        &'a self,
        component: &Component<'a>,
    ) -> impl Iterator<Item = ([[f64; 2]; 2], Estimate)> + use<'a> {
        self.ahead.windows(2).zip(component.values).flat_map(|(ahead, row)| {
            let cell = |(aside, value): (&[f64], &Option<Estimate>)| {
                Some(([[ahead[0], ahead[1]], [aside[0], aside[1]]], (*value)?))
            };
            self.aside.windows(2).zip(row).filter_map(cell)
        })
    }
}

impl Display for ForceMap {
    fn fmt(&self, f: &mut Formatter<'_>) -> fmt::Result {
        let components = self.components();
        let Some(farthest) = self.aside.last().filter(|_| !components.is_empty()) else {
            return writeln!(f, "Too few neighbours were seen to map their force.");
        };
        writeln!(
            f,
            "What a neighbour does to an agent that heads up the page, from 0 to {} aside. Left and right are alike.\n\
             A dot is a cell whose 95% band holds zero. The report and the CSV have the sizes.\n",
            rounded(*farthest, 3)
        )?;
        let shown = |edges: &[f64]| (0..edges.len() - 1).step_by((edges.len() - 1).div_ceil(CELLS));
        let mut line = |label: &str, part: &dyn Fn(&Component) -> String| {
            let parts = String::from_iter(components.iter().map(|own| format!("  {:<1$}", part(own), 2 * CELLS)));
            writeln!(f, "{}", format!("{label:>10}{parts}").trim_end())
        };
        line("ahead", &|own| format!("+ {}, − {}", own.signs[0], own.signs[1]))?;
        for row in shown(&self.ahead).rev() {
            let cell = |own: &Component, column: usize| match own.values.get(row).and_then(|row| *row.get(column)?) {
                None => "  ",
                Some(value) if !value.is_clear() => "· ",
                Some(value) => {
                    if value.value > 0.0 {
                        "+ "
                    } else {
                        "− "
                    }
                }
            };
            let label = rounded(self.ahead[row].midpoint(self.ahead[row + 1]), 3);
            line(&label, &|own| shown(&self.aside).map(|column| cell(own, column)).collect())?;
        }
        Ok(())
    }
}
