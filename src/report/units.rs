//! The units of a fit's numbers, by name.

use super::rounded;
use super::words::Fact;
use crate::{Fit, Sampling, Units};

/// What φ measures.
#[derive(Clone, Copy, PartialEq)]
pub(super) enum Measure {
    /// A force, in the data's own energy per length.
    Force,
    /// The same over kT.
    Thermal,
    /// A velocity or an acceleration, which may be over ν.
    Motion,
}

impl Fit {
    pub(super) fn measure(&self) -> Measure {
        match (self.model.sampling, self.model.kt) {
            _ if self.model.stored_forces => Measure::Force,
            (Sampling::Equilibrium, Some(_)) => Measure::Force,
            (Sampling::Equilibrium, None) => Measure::Thermal,
            _ => Measure::Motion,
        }
    }

    /// The units of a kernel's `r`, `phi` and `potential`, such as `Å`, `eV/Å` and `eV`. `None` if the data's units are
    /// reduced or not known.
    pub fn unit_names(&self) -> Option<[String; 3]> {
        let own = self.model.units?.measures()?;
        let (length, energy, time) = (own.length.0, own.energy.0, self.time_unit()?);
        let time = if self.model.order == 2 { format!("{time}²") } else { time.into() };
        let (force, potential) = match self.measure() {
            Measure::Force => (format!("{energy}/{length}"), energy.into()),
            Measure::Thermal => (format!("kT/{length}"), "kT".into()),
            Measure::Motion if self.model.per_nu => (format!("ν/{length}"), "ν".into()),
            Measure::Motion => (format!("{length}/{time}"), format!("{length}²/{time}")),
        };
        Some([length.into(), force, potential])
    }

    /// The temperature that kT stands for.
    pub fn kelvin(&self) -> Option<f64> {
        Some(self.model.kt? / self.model.units?.boltzmann()?)
    }

    fn time_unit(&self) -> Option<&'static str> {
        let is_counted = self.warnings.iter().any(|warning| warning == Units::PER_FRAME);
        self.model.units?.measures().map(|own| if is_counted { "frame" } else { own.time })
    }

    /// [`facts`](Self::facts), and then the units.
    pub(super) fn all_facts(&self) -> Vec<Fact> {
        let Some(units) = self.model.units else { return self.facts() };
        let named = self.unit_names().zip(self.time_unit()).map(|([length, force, potential], time)| {
            let more = match self.model.kt.zip(self.kelvin()) {
                Some((kt, kelvin)) => format!("; kT = {} {potential} is {} K", rounded(kt, 4), rounded(kelvin, 4)),
                None if self.measure() == Measure::Motion => format!("; the unit of time is 1 {time}"),
                None => String::new(),
            };
            format!("r in {length}, φ in {force}, its potential in {potential}{more}")
        });
        [self.facts(), vec![("units", format!("{units}: {}", named.as_deref().unwrap_or("reduced")))]].concat()
    }
}
