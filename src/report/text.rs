//! What the command prints: the equation, the data, ν and the force.

use std::fmt::{self, Display, Formatter};

use super::plot::Plot;
use super::{rounded, ticks};
use crate::{Coupling, Data, Fit, Kernel, Sampling};

impl Display for Fit {
    fn fmt(&self, f: &mut Formatter<'_>) -> fmt::Result {
        let model = &self.model;
        let weight = if model.coupling == Coupling::Mean { "(1/N) " } else { "" };
        if model.sampling == Sampling::Equilibrium {
            let kt = model.kt.map_or("forces in units of kT".into(), |kt| format!("kT = {}", rounded(kt, 6)));
            writeln!(f, "p(X) ∝ exp(−{weight}Σ_{{i<j}} Ψ(r_ij) / kT),  φ = Ψ′,  {kt}")?;
        } else {
            writeln!(f, "dX_i = −{weight}Σ_j φ(r_ij) (X_i − X_j)/r_ij dt + √(2ν) dB_i")?;
        }
        write!(f, "\n{}", self.data)?;
        if let Some(cutoff) = model.cutoff {
            writeln!(f, "cutoff      {}", rounded(cutoff, 4))?;
        }
        if model.unsettled > 0 {
            writeln!(f, "left out    the first {} of each run, not yet stationary", counted(model.unsettled, "frame"))?;
        }
        match (self.nu.value, self.nu.sd) {
            (Some(nu), Some(sd)) => writeln!(f, "ν           {} ± {}, estimated", rounded(nu, 4), rounded(sd, 2))?,
            (Some(nu), None) => writeln!(f, "ν           {}, given", rounded(nu, 6))?,
            (None, _) => {}
        }
        self.kernels.iter().try_for_each(|kernel| write!(f, "\n{kernel}"))
    }
}

impl Display for Kernel {
    fn fmt(&self, f: &mut Formatter<'_>) -> fmt::Result {
        let Some(plot) = Plot::of(self) else {
            return writeln!(f, "Too few pairs were seen to show φ at any distance.");
        };
        writeln!(f, "φ(r), with its 95% band (░). Positive attracts, negative repels.\n\n{plot}")?;
        writeln!(f, "{:>10}  {:>11}  {:>11}  {:>11}", "r", "φ", "low", "high")?;
        for r in ticks(plot.reach[0], plot.reach[1], 12.0) {
            if let Some((phi, (low, high))) = self.at(r).zip(self.band(r)) {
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
        self.pairs.map_or(Ok(()), |pairs| writeln!(f, "pairs       {pairs}"))
    }
}

fn counted(count: u64, noun: &str) -> String {
    format!("{count} {noun}{}", if count == 1 { "" } else { "s" })
}
