//! What the command prints: the equation, the data, ν and the force.

use std::fmt::{self, Display, Formatter};

use super::plot::Plot;
use super::rounded;
use super::words::{Fact, banded};
use crate::{Data, Fit, Kernel, Outside, Solved, Status, Verdict};

/// More kernels than this get only their tables, or the plots would fill many screens.
const PLOTTED: usize = 4;

impl Display for Fit {
    fn fmt(&self, f: &mut Formatter<'_>) -> fmt::Result {
        writeln!(f, "{}\n", self.equation())?;
        list(f, self.facts())?;
        write!(f, "{}", self.verdict)?;
        if self.model.general {
            writeln!(
                f,
                "\nBelow is the mean of K over the directions. For K itself, give --json, with --at to choose the places."
            )?;
        }
        let name = if self.model.per_nu { "φ(r)/ν" } else { "φ(r)" };
        let sign = match self.model.order {
            2 => "It is an acceleration: positive attracts, negative repels",
            _ => "Positive attracts, negative repels",
        };
        let pairs = self.pairs();
        for pair in &pairs {
            pair.title().iter().try_for_each(|title| write!(f, "\n{title}:"))?;
            write!(
                f,
                "\n{}",
                Curve { kernel: pair.kernel, name, sign, counted: "pairs", plotted: pairs.len() <= PLOTTED }
            )?;
        }
        self.confinement.iter().try_for_each(|outside| writeln!(f).and_then(|()| outside.write(f, self.well())))
    }
}

impl Display for Data {
    fn fmt(&self, f: &mut Formatter<'_>) -> fmt::Result {
        list(f, self.facts())
    }
}

impl Display for Solved {
    fn fmt(&self, f: &mut Formatter<'_>) -> fmt::Result {
        list(f, self.fact())
    }
}

fn list(f: &mut Formatter<'_>, facts: impl IntoIterator<Item = Fact>) -> fmt::Result {
    facts.into_iter().try_for_each(|(label, text)| writeln!(f, "{label:<12}{text}"))
}

impl Display for Verdict {
    fn fmt(&self, f: &mut Formatter<'_>) -> fmt::Result {
        let status = match self.status {
            Status::Good => "good",
            Status::Weak => "WEAK: the data hold too little information",
            Status::Misfit => "MISFIT: the data contradict the model, so do not rely on the curve below",
        };
        writeln!(f, "verdict     {status}")?;
        self.reasons.iter().try_for_each(|reason| writeln!(f, "            {reason}"))
    }
}

impl Display for Outside {
    fn fmt(&self, f: &mut Formatter<'_>) -> fmt::Result {
        self.write(f, 'V')
    }
}

impl Outside {
    /// `well` is the letter of its potential.
    fn write(&self, f: &mut Formatter<'_>, well: char) -> fmt::Result {
        let listed = |values: &[f64]| values.iter().map(|&value| rounded(value, 4)).collect::<Vec<_>>().join(", ");
        match self {
            Self::Drift { velocity } => writeln!(f, "The drift, with its 95% band: v = ({})", banded(velocity)),
            Self::Radial { pull } => {
                let (name, sign) = (&format!("{well}′(r)"), "Positive pulls towards the origin");
                Curve { kernel: pull, name, sign, counted: "particles", plotted: true }.fmt(f)
            }
            Self::General { points, force } => {
                writeln!(
                    f,
                    "The outside force −∇{well}, with its 95% band, at some of the {} places in the JSON:",
                    points.len()
                )?;
                let mut shown = points.iter().zip(force).step_by(points.len().div_ceil(8).max(1));
                shown.try_for_each(|(x, force)| writeln!(f, "  at ({}): ({})", listed(x), banded(force)))
            }
        }
    }
}

/// A plot and a short table.
struct Curve<'a> {
    kernel: &'a Kernel,
    name: &'a str,
    sign: &'a str,
    counted: &'a str,
    plotted: bool,
}

impl Display for Curve<'_> {
    fn fmt(&self, f: &mut Formatter<'_>) -> fmt::Result {
        let Self { kernel, name, sign, counted, plotted } = *self;
        match Plot::of(kernel, counted) {
            None => return writeln!(f, "Too few {counted} were seen to show {name} anywhere."),
            Some(plot) if plotted => writeln!(f, "{name}, with its 95% band (░). {sign}.\n\n{plot}")?,
            Some(_) => writeln!(f, "{name}, with its 95% band. {sign}.")?,
        }
        let mut rows = [["r", name, "low", "high"].map(String::from)].into_iter().chain(kernel.excerpt());
        rows.try_for_each(|[r, phi, low, high]| writeln!(f, "{r:>10}  {phi:>11}  {low:>11}  {high:>11}"))
    }
}
