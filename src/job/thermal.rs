//! The units of a fit, and its thermal energy in them.

use crate::base::rounded;
use crate::{Error, Result, Units};

/// From here on, a number given as kT may well be meant in kelvin. Tuned: kT is 2.5 kJ/mol at 300 K, and less in every
/// other system but `nano`.
const LIKE_KELVIN: f64 = 20.0;
/// Hardly any condensed matter is simulated above this temperature. By convention.
const HOT: f64 = 5000.0;

/// What the user says.
#[derive(Clone, Copy)]
pub(super) struct Thermal {
    pub kt: Option<f64>,
    pub temperature: Option<f64>,
    pub units: Option<Units>,
}

pub(super) struct Settled {
    pub kt: Option<f64>,
    pub units: Option<Units>,
    pub warnings: Vec<String>,
}

impl Thermal {
    /// `named` are the different units that the inputs name.
    pub fn settle(self, named: &[Units]) -> Result<Settled> {
        if let (None, [one, other, ..]) = (self.units, named) {
            let cause = format!("some inputs are in the units {one}, and others in {other}");
            return Err(Error::new(cause, "Fit them apart; or, if they are all in one system, name it with --units"));
        }
        let units = self.units.or(named.first().copied());
        let overruled = named.iter().find(|&&own| Some(own) != units).zip(units).map(|(own, units)| {
            format!("the data name the units {own}, but are taken to be in {units} as they are, with any stored forces")
        });
        let kt = match self.temperature {
            Some(kelvin) => Some(kelvin * boltzmann(units)?),
            None => self.kt,
        };
        let doubt = self.kt.map(|kt| doubt(kt, units)).transpose()?.flatten();
        Ok(Settled { kt, units, warnings: overruled.into_iter().chain(doubt).collect() })
    }
}

fn boltzmann(units: Option<Units>) -> Result<f64> {
    let unknown = || {
        let remedy = "Name them with --units, such as real, metal or gromacs, or give the energy kT with --kt";
        Error::new("--temperature needs the units of the data, which neither this input nor any sketch names", remedy)
    };
    let reduced = || Error::new("--temperature is in kelvin, which reduced units do not have", "Give --kt instead");
    units.ok_or_else(unknown)?.boltzmann().ok_or_else(reduced)
}

/// A temperature that is given as kT makes the force hundreds of times too strong, and nothing in the positions shows
/// it.
fn doubt(kt: f64, units: Option<Units>) -> Result<Option<String>> {
    let Some(units) = units else {
        return Ok((kt >= LIKE_KELVIN).then(|| {
            format!("--kt is an energy, and φ grows with it; if {kt} is in kelvin, give --temperature {kt} and --units")
        }));
    };
    let Some(kelvin) = units.boltzmann().map(|own| kt / own).filter(|&kelvin| kelvin > HOT) else { return Ok(None) };
    let kelvin = rounded(kelvin, 6);
    let cause = format!("--kt is an energy, and in the units {units}, {kt} stands for {kelvin} K");
    if kt < LIKE_KELVIN {
        return Ok(Some(format!("{cause}; if that is not meant, give --temperature in kelvin")));
    }
    let remedy =
        format!("Give --temperature {kt} for {kt} K, --temperature {kelvin} if that is meant, or other --units");
    Err(Error::new(cause, remedy))
}
