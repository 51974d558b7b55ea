//! What the command prints: the equation, the data, ν and the force.

use std::fmt::{self, Display, Formatter};

use super::plot::Plot;
use super::{rounded, ticks};
use crate::{Coupling, Data, Fit, Kernel, Outside, Sampling, Solved, Status, Tested, Vector, Verdict};

impl Display for Fit {
    fn fmt(&self, f: &mut Formatter<'_>) -> fmt::Result {
        let model = &self.model;
        let weight = if model.coupling == Coupling::Mean { "(1/N) " } else { "" };
        let (potential, force) = match self.confinement {
            None => ("", ""),
            Some(Outside::Drift { .. }) => (" + Σ_i v·X_i / kT", " + v dt"),
            Some(_) => (" − Σ_i V(X_i) / kT", " − ∇V(X_i) dt"),
        };
        let (pair, of, law) = if model.general {
            ("K(X_i − X_j)", "Φ(X_i − X_j)", "K = ∇Φ")
        } else {
            ("φ(r_ij) (X_i − X_j)/r_ij", "Ψ(r_ij)", "φ = Ψ′")
        };
        if model.sampling == Sampling::Equilibrium {
            let kt = model.kt.map_or("forces in units of kT".into(), |kt| format!("kT = {}", rounded(kt, 6)));
            writeln!(f, "p(X) ∝ exp(−{weight}Σ_{{i<j}} {of} / kT{potential}),  {law},  {kt}")?;
        } else {
            writeln!(f, "dX_i = −{weight}Σ_j {pair} dt{force} + √(2ν) dB_i")?;
        }
        write!(f, "\n{}", self.data)?;
        if model.sampling == Sampling::Independent {
            writeln!(f, "sampling    every frame is a fresh sample of a larger population")?;
        }
        if let Some(cutoff) = model.cutoff {
            writeln!(f, "cutoff      {}", rounded(cutoff, 4))?;
        }
        if model.unsettled > 0 {
            writeln!(
                f,
                "left out    {} at the start of each run, not yet stationary",
                counted(model.unsettled, "frame")
            )?;
        }
        match (self.nu.value, self.nu.sd) {
            (Some(nu), Some(sd)) => writeln!(f, "ν           {} ± {}, estimated", rounded(nu, 4), rounded(sd, 2))?,
            (Some(nu), None) => writeln!(f, "ν           {}, given", rounded(nu, 6))?,
            (None, _) if model.per_nu => writeln!(f, "ν           unknown; forces are in units of ν")?,
            (None, _) => {}
        }
        write!(f, "{}", self.solver)?;
        let leading: Vec<String> = self.spectrum.weighted.iter().take(4).map(|&value| rounded(value, 3)).collect();
        writeln!(
            f,
            "spectrum    {}, …; {} above the noise",
            leading.join(", "),
            counted(self.spectrum.identifiable as u64, "mode")
        )?;
        if let Some(Tested { formula, identifiable, chi_squared, modes, rejected }) = &self.hypothesis {
            let finding = if *rejected { "REJECTED" } else { "not rejected" };
            writeln!(
                f,
                "hypothesis  {formula}: {finding} (χ² = {} on {modes} modes); {:.0}% of it is identifiable",
                rounded(*chi_squared, 3),
                100.0 * identifiable
            )?;
        }
        write!(f, "{}", self.verdict)?;
        if model.general {
            writeln!(
                f,
                "\nBelow is the mean of K over the directions. For K itself, give --json, with --at to choose the places."
            )?;
        }
        let name = if model.per_nu { "φ(r)/ν" } else { "φ(r)" };
        write!(
            f,
            "\n{}",
            Curve { kernel: self.kernel(), name, sign: "Positive attracts, negative repels", counted: "pairs" }
        )?;
        self.confinement.iter().try_for_each(|outside| write!(f, "\n{outside}"))
    }
}

impl Display for Solved {
    fn fmt(&self, f: &mut Formatter<'_>) -> fmt::Result {
        let Some(size) = self.size else { return Ok(()) };
        let norm = self.norm.map(|norm| format!(", norm {norm:?}"));
        let parameter = self
            .lambda
            .map(|lambda| format!(", λ = {}", rounded(lambda, 3)))
            .or(self.rank.map(|rank| format!(", rank {rank}")));
        let line = format!(
            "{:?} on {size} functions{}{}",
            self.method,
            norm.unwrap_or_default(),
            parameter.unwrap_or_default()
        );
        writeln!(
            f,
            "solver      {}{}",
            line.to_lowercase(),
            if self.l_curve.is_empty() { "" } else { " from the L-curve" }
        )
    }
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
        let listed = |values: &[f64]| values.iter().map(|&value| rounded(value, 4)).collect::<Vec<_>>().join(", ");
        let banded = |Vector { value, high, .. }: &Vector| {
            let parts = value
                .iter()
                .zip(high)
                .map(|(&value, high)| format!("{} ± {}", rounded(value, 4), rounded(high - value, 2)));
            parts.collect::<Vec<_>>().join(", ")
        };
        match self {
            Self::Drift { velocity } => writeln!(f, "The drift, with its 95% band: v = ({})", banded(velocity)),
            Self::Radial { pull } => {
                Curve { kernel: pull, name: "V′(r)", sign: "Positive pulls towards the origin", counted: "particles" }
                    .fmt(f)
            }
            Self::General { points, force } => {
                writeln!(
                    f,
                    "The outside force −∇V, with its 95% band, at some of the {} places in the JSON:",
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
}

impl Display for Curve<'_> {
    fn fmt(&self, f: &mut Formatter<'_>) -> fmt::Result {
        let Self { kernel, name, sign, counted } = *self;
        let Some(plot) = Plot::of(kernel, counted) else {
            return writeln!(f, "Too few {counted} were seen to show {name} anywhere.");
        };
        writeln!(f, "{name}, with its 95% band (░). {sign}.\n\n{plot}")?;
        writeln!(f, "{:>10}  {name:>11}  {:>11}  {:>11}", "r", "low", "high")?;
        for r in ticks(plot.reach[0], plot.reach[1], 12.0) {
            if let Some((phi, (low, high))) = kernel.at(r).zip(kernel.band(r)) {
                let [phi, low, high] = [phi, low, high].map(|value| rounded(value, 4));
                writeln!(f, "{:>10}  {phi:>11}  {low:>11}  {high:>11}", rounded(r, 4))?;
            }
        }
        Ok(())
    }
}

impl Display for Data {
    fn fmt(&self, f: &mut Formatter<'_>) -> fmt::Result {
        let (min, max) = (self.particles.min, self.particles.max);
        let count = if min == max { min.to_string() } else { format!("{min} to {max}") };
        let ids = if self.ids { "with" } else { "without" };
        writeln!(f, "particles   {count} in {}-D, {ids} identities", self.dimension)?;
        write!(f, "frames      {} in {}", self.frames, counted(self.runs, "run"))?;
        if let Some([shortest, longest]) = self.spacing.map(|spacing| spacing.map(|dt| rounded(dt, 4))) {
            let spacing = if shortest == longest { shortest } else { format!("{shortest} to {longest}") };
            write!(f, ", {spacing} apart, {} in all", rounded(self.duration, 6))?;
        }
        let side = |side: &Option<f64>| side.map_or("open".into(), |side| rounded(side, 5));
        match &self.sides {
            Some(sides) => {
                writeln!(f, "\nspace       periodic, {}", sides.iter().map(side).collect::<Vec<_>>().join(" × "))?
            }
            None => writeln!(f, "\nspace       open")?,
        }
        if self.gaps + self.lost > 0 {
            writeln!(
                f,
                "gaps        {} between frames, {} missing from the next frame",
                counted(self.gaps, "long interval"),
                counted(self.lost, "particle")
            )?;
        }
        self.pairs.map_or(Ok(()), |pairs| writeln!(f, "pairs       {pairs}"))
    }
}

fn counted(count: u64, noun: &str) -> String {
    format!("{count} {noun}{}", if count == 1 { "" } else { "s" })
}
