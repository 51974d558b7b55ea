//! Whether the motion is stepped, and whether the positions have errors. Each leaves its own memory in the residuals.
//!
//! At order 2, successive residuals of continuous motion have the correlation 1/4, and those of steps none. Errors of
//! variance σ² add 6σ², −4σ² and σ² to the covariances at the lags 0, 1 and 2. At order 1 they add 2σ² and −σ².

use super::candidate::{Candidate, changes};
use super::drive::Drive;
use super::forecast::{COARSE, ROUNDS, squares};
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
        let said = self.candidate.model.stepping.filter(|&own| own != Stepping::Either);
        let stepped = Candidate { stepping: Stepping::Discrete, is_blurred: false, ..self.candidate };
        if self.candidate.speed.is_some() {
            let [speeding, turning] = changes(self.tracks);
            let is_smooth =
                speeding > CHORD * turning * turning && self.with(stepped).coarse()?.noise.correlation(1) > BETWEEN;
            let stepping = said.unwrap_or(if is_smooth { Stepping::Continuous } else { Stepping::Discrete });
            return Ok(Candidate { stepping, ..stepped });
        }
        if !self.candidate.model.inertial {
            let Coarse { noise, drive, .. } = self.with(stepped).coarse()?;
            let share = -2.0 * (noise.correlation(1) - noise.correlation(2).min(0.0));
            let is_blurred = share > BLURRED + 2.0 * SURE / noise.count.sqrt();
            return Ok(Candidate { is_blurred, drive, stepping: said.unwrap_or(Stepping::Either), ..stepped });
        }
        // This rule is right whatever is found. What the model leaves out adds alike to all three lags and the next.
        let noise =
            self.with(Candidate { stepping: Stepping::Continuous, is_blurred: true, ..stepped }).coarse()?.noise;
        let [whole, next, blur] = [0, 1, 2].map(|lag| noise.covariances[lag] - noise.covariances[3]);
        let doubt = 2.0 * noise.variance() / noise.count.sqrt();
        let is_blurred = 6.0 * blur > BLURRED * whole + 3.0 * SURE * doubt && next < 2.0 * BETWEEN * whole - 2.0 * blur;
        let blur = if is_blurred { blur } else { 0.0 };
        let beyond = (next + 4.0 * blur - BETWEEN * (whole - 6.0 * blur)) / doubt;
        let stepping = said.unwrap_or(match beyond {
            // What is measured with errors is seldom stepped, and those errors hide the difference.
            _ if is_blurred && beyond > -4.0 * SURE => Stepping::Continuous,
            _ if is_blurred => Stepping::Either,
            ..-1.0 => Stepping::Discrete,
            1.0.. => Stepping::Continuous,
            _ => Stepping::Either,
        });
        Ok(Candidate { stepping, is_blurred, ..stepped })
    }

    /// Whether the residuals carry on for longer than the candidate's rule says.
    pub fn has_memory(self) -> Result<bool> {
        self.coarse().map(|own| own.noise.outlasts(self.candidate.lags(), own.signal))
    }

    fn coarse(mut self) -> Result<Coarse> {
        let is_new = self.candidate.is_driven() && self.candidate.drive.is_none();
        let equations = self.linearised(self.exact(&self.layout(COARSE)?), ROUNDS + 1, is_new, 0)?;
        let c = equations.normal(equations.all()).rough(0)?;
        let residuals = equations.residuals(&c, equations.all());
        Ok(Coarse {
            noise: Noise::of(self.sample, &equations.live, &residuals, self.tracks.dimension),
            signal: squares(&equations.x.times(&c, equations.all())),
            drive: self.candidate.drive,
        })
    }
}

/// A fit of coarse curves: what it leaves, the sum of the squares that it explains, and its drive.
struct Coarse {
    noise: Noise,
    signal: f64,
    drive: Option<Drive>,
}
