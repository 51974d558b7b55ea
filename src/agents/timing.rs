//! Whether the motion is stepped, and whether the positions have errors. Each leaves its own memory in the residuals.
//!
//! At order 2, successive residuals of continuous motion have the correlation 1/4, and those of steps none. Errors of
//! variance σ² add 6σ², −4σ² and σ² to the covariances at the lags 0, 1 and 2. At order 1 they add 2σ² and −σ².

use super::candidate::{Candidate, changes};
use super::forecast::COARSE;
use super::noise::Noise;
use super::rules::Setting;
use crate::{Result, Stepping};

/// Errors matter from this share of the residuals' variance on, if that is so many standard deviations. Tuned.
const BLURRED: f64 = 0.08;
const SURE: f64 = 3.0;
/// Half way between the correlations of steps and of continuous motion.
const BETWEEN: f64 = 0.125;
/// Continuous turns by θ change the length of the chord by about θ²/20. Steps change it by less than this times θ².
const CHORD: f64 = 0.005;

impl Setting<'_> {
    /// The candidate, with its stepping and its errors settled.
    pub fn timed(self) -> Result<Candidate> {
        let mut found = Candidate { is_blurred: false, ..self.candidate };
        let said = found.model.stepping.filter(|&own| own != Stepping::Either);
        if found.speed.is_some() {
            let [speeding, turning] = changes(self.tracks);
            let stepped = Candidate { stepping: Stepping::Discrete, ..found };
            let is_smooth =
                speeding > CHORD * turning * turning && self.with(stepped).noise()?.correlation(1) > BETWEEN;
            found.stepping = said.unwrap_or(if is_smooth { Stepping::Continuous } else { Stepping::Discrete });
            return Ok(found);
        }
        if !found.model.inertial {
            let noise = self.with(Candidate { stepping: Stepping::Discrete, ..found }).noise()?;
            let share = -2.0 * (noise.correlation(1) - noise.correlation(2).min(0.0));
            return Ok(Candidate { is_blurred: share > BLURRED + 2.0 * SURE / noise.count.sqrt(), ..found });
        }
        // This rule is right whatever is found. What the model leaves out adds alike to all three lags and the next.
        let noise = self.with(Candidate { stepping: Stepping::Continuous, is_blurred: true, ..found }).noise()?;
        let [whole, next, blur] = [0, 1, 2].map(|lag| noise.covariances[lag] - noise.covariances[3]);
        let doubt = 2.0 * noise.variance() / noise.count.sqrt();
        found.is_blurred =
            6.0 * blur > BLURRED * whole + 6.0 * SURE * doubt / 2.0 && next < 2.0 * BETWEEN * whole - 2.0 * blur;
        let (blur, doubt) = if found.is_blurred { (blur, 4.0 * doubt) } else { (0.0, doubt) };
        let beyond = (next + 4.0 * blur - BETWEEN * (whole - 6.0 * blur)) / doubt;
        found.stepping = said.unwrap_or(match beyond {
            ..-1.0 => Stepping::Discrete,
            1.0.. => Stepping::Continuous,
            _ => Stepping::Either,
        });
        Ok(found)
    }

    /// That of a coarse fit.
    fn noise(mut self) -> Result<Noise> {
        let is_new = self.candidate.drive.is_none();
        let equations = self.linearised(self.exact(&self.layout(COARSE)?), 3, is_new, 0)?;
        let residuals = equations.residuals(&equations.normal(equations.all()).rough(0)?, equations.all());
        Ok(Noise::of(self.sample, &equations.live, &residuals, self.tracks.dimension))
    }
}
