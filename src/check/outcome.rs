//! What a check found. Its JSON form is what `pairlaw check --json` writes.

use std::fmt::{self, Display, Formatter};

use serde::{Deserialize, Serialize};

use crate::HeldOut;
use crate::base::rounded;

/// Simulations of a fit, beside the data.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct Check {
    /// Whether all comparisons are within their limits.
    pub verdict: Agreement,
    /// How often the data was simulated.
    pub repeats: usize,
    /// The Wasserstein distance between the laws of the pair distances. For a time course, that between the cells on the
    /// two leading axes.
    pub distance: Comparison,
    /// The gap in the free energy per particle. A time course has none: it is NaN, and `null` in the JSON.
    pub free_energy: Comparison,
    /// The share by which a fit of these data has the force stronger or weaker, where they can be fitted.
    #[serde(default)]
    pub strength: Option<Comparison>,
    /// For agents that have headings: the gap in the length of their mean heading, which is 1 if all are parallel.
    #[serde(default)]
    pub polarisation: Option<Comparison>,
    /// The gap in their mean speed from frame to frame.
    #[serde(default)]
    pub speed: Option<Comparison>,
    /// Successive stretches of time; only one where stationary laws are compared.
    pub stages: Vec<Stage>,
    /// For a time course, its inner times, each predicted by a fit of the others.
    #[serde(default)]
    pub held_out: Vec<HeldOut>,
    /// What was left out or assumed.
    pub warnings: Vec<String>,
}

/// Whether a fit reproduces the data.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Agreement {
    /// The data could be one of the simulations.
    Agrees,
    /// It could not, but it was made in a way that cannot be simulated in full.
    Inconclusive,
    /// It could not.
    Differs,
}

/// How far the data lies from the mean of the simulations, on average over the stages.
#[derive(Debug, Clone, Copy, PartialEq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct Comparison {
    /// What was found.
    pub found: f64,
    /// The median for data that the fitted model made.
    pub typical: f64,
    /// The most that counts as agreement.
    pub limit: f64,
}

/// The means over a stretch of the frames of every run.
#[derive(Debug, Clone, Copy, PartialEq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct Stage {
    /// Since the start of the simulation; `None` for a stationary law.
    pub time: Option<f64>,
    /// The Wasserstein distance of the data from the mean of the simulations.
    pub distance: f64,
    /// The same for one simulation, on average.
    pub repeat_distance: f64,
    /// The free energy per particle of the data.
    pub free_energy: f64,
    /// Its mean over the simulations.
    pub repeat_free_energy: f64,
    /// Its standard deviation between them.
    pub repeat_sd: f64,
    /// For agents that have headings: the polarisation of the data, and its mean over the simulations.
    #[serde(default)]
    pub polarisation: Option<[f64; 2]>,
    /// The same for the mean speed.
    #[serde(default)]
    pub speed: Option<[f64; 2]>,
}

impl Comparison {
    /// Whether what was found is within the limit.
    pub fn agrees(self) -> bool {
        self.found <= self.limit
    }
}

impl Stage {
    fn when(&self) -> String {
        self.time.map_or("stationary".into(), |time| rounded(time, 3))
    }
}

impl Check {
    fn write_held_out(&self, f: &mut Formatter<'_>) -> fmt::Result {
        writeln!(f, "Each inner time is left out and predicted. Below is the Wasserstein distance W1 to its frame.\n")?;
        let cells = |own: &HeldOut| {
            [own.time, own.predicted, own.model_alone, own.no_change, own.transport].map(|x| rounded(x, 3))
        };
        let head = ["time", "predicted", "model alone", "no change", "transport"].map(String::from);
        let mut rows = [head].into_iter().chain(self.held_out.iter().map(cells));
        rows.try_for_each(|row| writeln!(f, "{}", String::from_iter(row.map(|cell| format!("{cell:>13}")))))?;
        writeln!(f)
    }

    fn write_stages(&self, f: &mut Formatter<'_>) -> fmt::Result {
        writeln!(f, "{:>10}  {:^23}  {:^30}", "", "Wasserstein distance", "free energy per particle")?;
        writeln!(f, "{:>10}  {:>10}  {:>11}  {:>10}  {:>11}", "time", "data", "simulations", "data", "simulations")?;
        for stage in &self.stages {
            let time = stage.when();
            let [far, usual, sd] = [stage.distance, stage.repeat_distance, stage.repeat_sd].map(|x| rounded(x, 2));
            let [energy, mean] = [stage.free_energy, stage.repeat_free_energy].map(|x| rounded(x, 4));
            writeln!(f, "{time:>10}  {far:>10}  {usual:>11}  {energy:>10}  {mean:>11} ± {sd}")?;
        }
        writeln!(f)?;
        if self.polarisation.is_some() {
            writeln!(f, "{:>10}  {:^23}  {:^23}", "", "polarisation", "speed")?;
            writeln!(
                f,
                "{:>10}  {:>10}  {:>11}  {:>10}  {:>11}",
                "time", "data", "simulations", "data", "simulations"
            )?;
            for stage in &self.stages {
                write!(f, "{:>10}", stage.when())?;
                let mut pairs =
                    stage.polarisation.into_iter().chain(stage.speed).map(|both| both.map(|x| rounded(x, 3)));
                pairs.try_for_each(|[data, mean]| write!(f, "  {data:>10}  {mean:>11}")).and_then(|()| writeln!(f))?;
            }
            writeln!(f)?;
        }
        Ok(())
    }
}

impl Display for Check {
    fn fmt(&self, f: &mut Formatter<'_>) -> fmt::Result {
        if !self.held_out.is_empty() {
            self.write_held_out(f)?;
        }
        if !self.stages.is_empty() {
            self.write_stages(f)?;
        }
        let comparisons = [
            ("distances", Some(self.distance)),
            ("free energy", Some(self.free_energy).filter(|own| own.found.is_finite())),
            ("strength", self.strength),
            ("polar order", self.polarisation),
            ("speed", self.speed),
        ];
        for (name, comparison) in comparisons.into_iter().filter_map(|(name, own)| Some((name, own?))) {
            let [found, typical, limit] =
                [comparison.found, comparison.typical, comparison.limit].map(|x| rounded(x, 2));
            let finding = if comparison.agrees() { "within" } else { "BEYOND" };
            writeln!(f, "{name:12}off by {found}, {finding} the limit of {limit}; chance gives about {typical}")?;
        }
        let repeats = self.repeats;
        match self.verdict {
            Agreement::Agrees => writeln!(f, "verdict     agrees: the data is like {repeats} simulations of the fit"),
            Agreement::Inconclusive => {
                writeln!(f, "verdict     inconclusive: the data is unlike the simulations, but see the warnings")
            }
            Agreement::Differs => writeln!(
                f,
                "verdict     differs: the fit does not reproduce the data. Read them as for the fit. If they still\n\
                 {:12}differ, fit them themselves, and see what that verdict says.",
                ""
            ),
        }
    }
}
