//! What the command prints: the equation, the data, ν and the force.

use std::fmt::{self, Display, Formatter};

use super::plot::Plot;
use super::quantity::{ALIGNMENT, FORCE, PROPULSION, Quantity};
use super::rounded;
use super::words::{self, Fact, banded};
use crate::{Compared, Data, Fit, Kernel, Outside, Solved, Status, Verdict};

/// More kernels than this get only their tables, or the plots would fill many screens.
const PLOTTED: usize = 4;

impl Display for Fit {
    fn fmt(&self, f: &mut Formatter<'_>) -> fmt::Result {
        writeln!(f, "{}\n", self.equation())?;
        list(f, self.all_facts())?;
        write!(f, "{}", self.verdict)?;
        if self.model.general {
            writeln!(
                f,
                "\nBelow is the mean of K over the directions. For K itself, give --json, with --at to choose the places."
            )?;
        }
        if !self.compared.is_empty() {
            writeln!(f).and_then(|()| Compared::write(&self.compared, f))?;
        }
        let symbol = if self.model.per_nu { "φ(r)/ν" } else { FORCE.symbol };
        let sign = match self.model.order {
            2 => "It is an acceleration: positive attracts, negative repels",
            _ => FORCE.sign,
        };
        let pairs = self.pairs();
        let plotted = pairs.len() <= PLOTTED;
        for pair in &pairs {
            pair.title().iter().try_for_each(|title| write!(f, "\n{title}:"))?;
            write!(f, "\n{}", Curve { kernel: pair.kernel, quantity: Quantity { symbol, sign, ..FORCE }, plotted })?;
            if let Some(alignment) = pair.alignment {
                write!(f, "\n{}", Curve { kernel: &alignment.table(), quantity: ALIGNMENT, plotted })?;
            }
        }
        if let Some(propulsion) = &self.propulsion {
            write!(f, "\n{}", Curve { kernel: &propulsion.table(), quantity: PROPULSION, plotted: true })?;
        }
        self.force_map.iter().try_for_each(|map| write!(f, "\n{map}"))?;
        if let Some(course) = &self.course {
            return write!(f, "{course}");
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
            Self::Radial { pull, centre } => {
                let (symbol, sign) =
                    (&format!("{well}′(r)"), &format!("Positive pulls towards {}", words::centre(*centre)));
                Curve {
                    kernel: pull,
                    quantity: Quantity { symbol, sign, counted: "particles", ..FORCE },
                    plotted: true,
                }
                .fmt(f)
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
    quantity: Quantity<'a>,
    plotted: bool,
}

impl Display for Curve<'_> {
    fn fmt(&self, f: &mut Formatter<'_>) -> fmt::Result {
        let Self { kernel, quantity, plotted } = *self;
        let Quantity { symbol: name, variable: [_, variable], counted, sign, .. } = quantity;
        match Plot::of(kernel, quantity) {
            None => return writeln!(f, "Too few {counted} were seen to show {name} anywhere."),
            Some(plot) if plotted => writeln!(f, "{name}, with its 95% band (░). {sign}.\n\n{plot}")?,
            Some(_) => writeln!(f, "{name}, with its 95% band. {sign}.")?,
        }
        let mut rows = [[variable, name, "low", "high"].map(String::from)].into_iter().chain(kernel.excerpt());
        rows.try_for_each(|[r, phi, low, high]| writeln!(f, "{r:>10}  {phi:>11}  {low:>11}  {high:>11}"))
    }
}
