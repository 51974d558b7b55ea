//! A model as the options that ask for it.

use super::{Bounds, Model};
use crate::base::rounded;
use crate::{Confinement, Coupling, Stepping};

impl Model {
    /// Those of a model of tracks, with its order always.
    pub(crate) fn options(self) -> String {
        let flag = |is_given: bool, name: &str| is_given.then(|| name.to_owned());
        let coupling = self.coupling.filter(|&own| self.nearest.is_none() || own != Coupling::Neighbours);
        let confinement = Some(self.confinement).filter(|&own| own != Confinement::None);
        let options = [
            Some(format!("--order {}", 1 + u8::from(self.inertial))),
            flag(self.stepping == Some(Stepping::Discrete), "--discrete"),
            flag(self.stepping == Some(Stepping::Continuous), "--continuous"),
            flag(self.alignment, "--alignment"),
            flag(self.propulsion, "--propulsion"),
            coupling.map(|own| format!("--coupling {own:?}").to_lowercase()),
            self.nearest.map(|own| format!("--nearest {own}")),
            self.cutoff.map(|own| format!("--cutoff {}", rounded(own, 12))),
            self.view.map(|own| format!("--view {}", rounded(own, 12))),
            confinement.map(|own| format!("--confinement {own:?}").to_lowercase()),
            self.centre.map(|own| format!("--centre {own}")),
            self.walls.map(|own| format!("--walls {}", own.words())),
            self.arena.map(|own| format!("--walls {own}")),
            self.window.map(|own| format!("--window {}", own.words())),
        ];
        Vec::from_iter(options.into_iter().flatten()).join(" ")
    }
}

impl Bounds {
    /// As it is typed.
    pub(crate) fn words(self) -> String {
        let number = |x: f64| if x.is_finite() { rounded(x, 12) } else { String::new() };
        Vec::from_iter(self.ends[..self.given].iter().map(|ends| ends.map(number).join(":"))).join(",")
    }
}
