//! What the text and the page both say of a fit: its equation, its facts and the names of its kernels.

use super::rounded;
use crate::{
    Alignment, Allowance, Cause, Charge, Coupling, Data, Electrostatics, Estimate, Explained, Fit, Interaction, Kernel,
    Molecules, Outside, Point, Sampling, Solved, Stepping, Tested, Vector,
};

/// A label of up to eleven characters, and what is known of it.
pub(super) type Fact = (&'static str, String);

/// A kernel to show.
#[derive(Clone, Copy)]
pub(super) struct Pair<'a> {
    pub kernel: &'a Kernel,
    pub alignment: Option<&'a Alignment>,
    /// Whether it holds with the two species swapped as well.
    pub mutual: bool,
}

impl Pair<'_> {
    pub fn title(&self) -> Option<String> {
        let [a, b] = self.kernel.between.as_ref()?.each_ref().map(|name| printable(name));
        Some(if self.mutual { format!("Between {a} and {b}") } else { format!("What {b} does to {a}") })
    }
}

impl Fit {
    /// The kernels, with each reciprocal pair once.
    pub(super) fn pairs(&self) -> Vec<Pair<'_>> {
        let alignment = |kernel: &Kernel| self.alignment.iter().find(|own| own.between == kernel.between);
        let curves = |kernel: &Kernel| (kernel.phi.clone(), alignment(kernel).map(|own| &own.psi));
        let mirror = |kernel: &Kernel| {
            let swapped = kernel.between.clone().map(|[a, b]| [b, a]);
            self.kernels.iter().position(|other| other.between == swapped && curves(other) == curves(kernel))
        };
        let mirrored = self.kernels.iter().enumerate().map(|(k, kernel)| (k, kernel, mirror(kernel)));
        let first = mirrored.filter(|(k, _, mirror)| mirror.is_none_or(|mirror| mirror >= *k));
        first
            .map(|(_, kernel, mirror)| Pair { kernel, alignment: alignment(kernel), mutual: mirror.is_some() })
            .collect()
    }

    /// The letter of the outside potential. At order 2, V is the velocity.
    pub(super) fn well(&self) -> char {
        if self.model.order == 2 { 'U' } else { 'V' }
    }

    pub(super) fn equation(&self) -> String {
        let (model, well) = (&self.model, self.well());
        let weight = match model.coupling {
            Coupling::Mean => "(1/N) ",
            Coupling::Sum => "",
            Coupling::Neighbours if model.counts_self => "(1/(n_i + 1)) ",
            Coupling::Neighbours => "(1/n_i) ",
        };
        let ab = if self.kernel().between.is_some() { "_ab" } else { "" };
        let (pair, of, law) = if model.general {
            (format!("K{ab}(X_i − X_j)"), format!("Φ{ab}(X_i − X_j)"), "K = ∇Φ")
        } else {
            (format!("φ{ab}(r_ij) (X_i − X_j)/r_ij"), format!("Ψ{ab}(r_ij)"), "φ = Ψ′")
        };
        let stepped = model.is_stepped();
        let (dt, noise) = if stepped { ("Δt", "√(2νΔt) ξ_i") } else { ("dt", "√(2ν) dB_i") };
        let (potential, force) = match self.confinement {
            _ if self.course.as_ref().is_some_and(|own| own.has_landscape) => (String::new(), " − ∇V(X_i) dt".into()),
            None => Default::default(),
            Some(Outside::Drift { .. }) => (" + Σ_i v·X_i / kT".into(), format!(" + v {dt}")),
            Some(_) => (format!(" − Σ_i {well}(X_i) / kT"), format!(" − ∇{well}(X_i) {dt}")),
        };
        if model.stored_forces {
            return format!("F_i = −{weight}Σ_j {pair}{}", force.trim_end_matches(dt).trim_end());
        }
        if model.sampling == Sampling::Equilibrium {
            let kt = model.kt.map_or("forces in units of kT".into(), |kt| format!("kT = {}", rounded(kt, 6)));
            return format!("p(X) ∝ exp(−{weight}Σ_{{i<j}} {of} / kT{potential}),  {law},  {kt}");
        }
        let terms = [
            (!self.alignment.is_empty(), format!("+ {weight}Σ_j ψ{ab}(r_ij) (V_j − V_i)")),
            (self.propulsion.is_some(), "+ f(|V_i|) V_i/|V_i|".into()),
            (model.order == 2 && self.propulsion.is_none() && model.speed.is_none(), "− γV_i".into()),
            (self.drive.is_some(), "+ U_i".into()),
        ];
        let terms =
            String::from_iter(terms.into_iter().filter(|(has, _)| *has).map(|(_, term)| format!(" {term} {dt}")));
        let kept = match (model.speed, stepped) {
            _ if self.course.is_some() => ",  dividing at the rate g(X_i)",
            (None, _) => "",
            (_, true) => ",  rescaled to its speed",
            (_, false) => ",  across V_i only",
        };
        let change = format!("{weight}Σ_j {pair} {dt}{force}{terms} + {noise}{kept}");
        match (model.order, stepped) {
            (2, true) => format!("V_i ← V_i − {change},  X_i ← X_i + V_i Δt"),
            (2, false) => format!("dX_i = V_i dt,  dV_i = −{change}"),
            (_, true) => format!("X_i ← X_i − {change}"),
            (_, false) => format!("dX_i = −{change}"),
        }
    }

    /// The data, the model's constants and the solver.
    pub(super) fn facts(&self) -> Vec<Fact> {
        let model = &self.model;
        let motion = match (model.sampling, model.stepping) {
            _ if model.stored_forces => Some(("forces", "the stored forces F_i were fitted, and φ is in their units")),
            (Sampling::Equilibrium, _) => None,
            (Sampling::Independent, _) => Some(("sampling", "every frame is a fresh sample of a larger population")),
            (_, Stepping::Continuous) => Some(("stepping", "continuous: the motion goes on between frames")),
            (_, Stepping::Discrete) => Some(("stepping", "discrete: every frame is one update")),
            (_, Stepping::Either) => {
                Some(("stepping", "either: the data cannot tell continuous from discrete, and the band covers both"))
            }
        };
        let nu = match (self.nu.value, self.nu.sd) {
            (Some(value), Some(sd)) => Some(estimated(Estimate { value, sd })),
            (Some(nu), None) => Some(format!("{}, given", rounded(nu, 6))),
            (None, _) => model.per_nu.then(|| "unknown; forces are in units of ν".into()),
        };
        let itself = if model.counts_self { ", and the particle itself" } else { "" };
        let felt = if model.nearest.is_some() || model.view.is_some() { "that are felt" } else { "within the cutoff" };
        let neighbours = format!("the mean over the n_i neighbours {felt}{itself}");
        let [nearest, view, speed, drive] = self.agent_facts();
        let options = model.options.as_deref().filter(|options| !options.is_empty());
        let unsettled = format!("{} at the start of each run, not yet stationary", counted(model.unsettled, "frame"));
        let precision = |error| format!("{}: the localisation error of each coordinate", estimated(error));
        let leading: Vec<String> = self.spectrum.weighted.iter().take(4).map(|&value| rounded(value, 3)).collect();
        let modes = counted(self.spectrum.identifiable as u64, "mode");
        let allowed: Vec<String> = self.allowances.iter().filter_map(Allowance::words).collect();
        let more = [
            model.walls.as_deref().map(|walls| ("walls", rectangle(walls))),
            self.arena_fact(),
            model.window.as_deref().map(|window| ("window", rectangle(window) + ", part of a larger system")),
            self.species().map(|species| ("species", species)),
            model.molecules.map(Molecules::fact),
            self.coulomb.as_ref().map(Electrostatics::charges_fact),
            self.coulomb.as_ref().map(Electrostatics::fact),
            motion.map(|(label, text)| (label, text.into())),
            (model.coupling == Coupling::Neighbours).then_some(("coupling", neighbours)),
            model.cutoff.map(|cutoff| ("cutoff", rounded(cutoff, 4))),
            nearest,
            view,
            speed,
            drive,
            (model.unsettled > 0).then_some(("left out", unsettled)),
            nu.map(|nu| ("ν", nu)),
            self.friction.map(|friction| ("friction γ", estimated(friction))),
            self.localisation.map(|error| ("precision", precision(error))),
            (!allowed.is_empty()).then(|| ("band", format!("allows for {}", allowed.join(", ")))),
            self.interaction.map(Interaction::fact),
            self.explained.map(|own| own.fact(self)),
            self.solver.fact(),
            (!leading.is_empty()).then(|| ("spectrum", format!("{}, …; {modes} above the noise", leading.join(", ")))),
            options.map(|options| ("options", printable(options))),
        ];
        // Between walls, space is not open.
        let walled = (model.walls.is_some() || model.arena.is_some()) && self.data.sides.is_none();
        let data = self.data.facts().into_iter().filter(|(label, _)| !(walled && *label == "space"));
        let course = self.course.iter().flat_map(crate::Course::facts);
        data.chain(more.into_iter().flatten())
            .chain(course)
            .chain(self.hypothesis.iter().flat_map(Tested::facts))
            .collect()
    }

    /// In order of appearance among the kernels.
    pub(super) fn species_names(&self) -> Vec<&String> {
        let mut names = Vec::new();
        for name in self.kernels.iter().flat_map(|kernel| &kernel.between).flatten() {
            names.extend((!names.contains(&name)).then_some(name));
        }
        names
    }

    fn species(&self) -> Option<String> {
        let names: Vec<String> = self.species_names().into_iter().map(|name| printable(name)).collect();
        let law = if self.pairs().iter().all(|pair| pair.mutual) { "reciprocal" } else { "free to be non-reciprocal" };
        (!names.is_empty()).then(|| format!("{}; {law}", names.join(", ")))
    }
}

impl Data {
    pub(super) fn facts(&self) -> Vec<Fact> {
        let (min, max) = (self.particles.min, self.particles.max);
        let count = if min == max { min.to_string() } else { format!("{min} to {max}") };
        let ids = if self.ids { "with" } else { "without" };
        let timing = self.spacing.map_or(String::new(), |spacing| {
            let [shortest, longest] = spacing.map(|dt| rounded(dt, 4));
            let spacing = if shortest == longest { shortest } else { format!("{shortest} to {longest}") };
            format!(", {spacing} apart, {} in all", rounded(self.duration, 6))
        });
        let side = |side: &Option<f64>| side.map_or("open".into(), |side| rounded(side, 5));
        let space = self.sides.as_ref().map_or("open".into(), |sides| {
            format!("periodic, {}", sides.iter().map(side).collect::<Vec<_>>().join(" × "))
        });
        let gaps =
            [(self.gaps, "long interval", "between frames"), (self.lost, "particle", "missing from the next frame")];
        let gaps = gaps
            .iter()
            .filter(|gap| gap.0 > 0)
            .map(|(count, noun, place)| format!("{} {place}", counted(*count, noun)));
        let gaps = gaps.collect::<Vec<_>>().join(", ");
        let facts = [
            Some(("particles", format!("{count} in {}-D, {ids} identities", self.dimension))),
            Some(("frames", format!("{} in {}{timing}", self.frames, counted(self.runs, "run")))),
            Some(("space", space)),
            (self.gaps + self.lost > 0).then_some(("gaps", gaps)),
            self.pairs.map(|pairs| ("pairs", pairs.to_string())),
        ];
        facts.into_iter().flatten().collect()
    }
}

impl Molecules {
    fn fact(self) -> Fact {
        (
            "molecules",
            format!("{}, of up to {} atoms; φ acts between atoms of different ones", self.count, self.largest),
        )
    }
}

impl Electrostatics {
    fn charges_fact(&self) -> Fact {
        let words = |Charge { species, mean, sd }: &Charge| {
            let name = species.as_ref().map(|name| format!(" on {}", printable(name))).unwrap_or_default();
            let spread = if *sd > 0.0 { format!(" ± {}", rounded(*sd, 3)) } else { String::new() };
            format!("{}{spread}{name}", rounded(*mean, 4))
        };
        ("charges", Vec::from_iter(self.charges.iter().map(words)).join(", "))
    }

    fn fact(&self) -> Fact {
        let mean = if self.charges.iter().any(|own| own.sd > 0.0) { " for the mean charges" } else { "" };
        ("Coulomb", format!("s = {}; φ includes −s q q′/r²{mean}, which has no cutoff", estimated(self.strength)))
    }
}

impl Interaction {
    fn fact(self) -> Fact {
        let p = if self.p_value < 1e-6 { "p < 1e-6".into() } else { format!("p = {}", rounded(self.p_value, 2)) };
        let against = if self.shifted { " against the same tracks shifted in time" } else { "" };
        let finding = match self.ruled_out {
            Some(size) => format!(
                "none found ({p}{against}); a force above {}, as a root mean square over the pairs, is ruled out",
                rounded(size, 2)
            ),
            None if self.shifted => format!("found ({p}{against})"),
            None => format!("found ({p} if there were none)"),
        };
        ("interaction", finding)
    }
}

impl Explained {
    fn fact(self, fit: &Fit) -> Fact {
        let what = match (fit.model.stored_forces, fit.model.order) {
            (true, _) => "stored forces",
            (_, 2) => "accelerations",
            _ => "steps",
        };
        let percent = |share: f64| format!("{:.1}%", 100.0 * share);
        let adds = if fit.alignment.is_empty() { "the pair force adds" } else { "the pair terms add" };
        let longer = self.longer.map_or(String::new(), |own| {
            format!(". Over a time of {}: {} and {}", rounded(own.time, 3), percent(own.total), percent(own.pairs))
        });
        (
            "explained",
            format!("{} of the {what}, held out; {adds} {}{longer}", percent(self.total), percent(self.pairs)),
        )
    }
}

impl Solved {
    pub(super) fn fact(&self) -> Option<Fact> {
        let norm = self.norm.map(|norm| format!(", norm {norm:?}")).unwrap_or_default();
        let lambda = self.lambda.map(|lambda| format!(", λ = {}", rounded(lambda, 3)));
        let parameter = lambda.or(self.rank.map(|rank| format!(", rank {rank}"))).unwrap_or_default();
        let line = format!("{:?} on {} functions{norm}{parameter}", self.method, self.size?).to_lowercase();
        Some(("solver", line + if self.l_curve.is_empty() { "" } else { " from the L-curve" }))
    }
}

impl Tested {
    /// One, or one for each kernel.
    fn facts(&self) -> Vec<Fact> {
        let fact = |Self { formula, identifiable, chi_squared, modes, rejected, between, .. }: &Self| {
            let finding = if *rejected { "REJECTED" } else { "not rejected" };
            let pair = between.as_ref().map(|[a, b]| format!(" for what {} does to {}", printable(b), printable(a)));
            let (pair, chi, share) = (pair.unwrap_or_default(), rounded(*chi_squared, 3), 100.0 * identifiable);
            (
                "hypothesis",
                format!("{formula}: {finding}{pair} (χ² = {chi} on {modes} modes); {share:.0}% of it is identifiable"),
            )
        };
        if self.kernels.is_empty() { vec![fact(self)] } else { self.kernels.iter().map(fact).collect() }
    }
}

impl Allowance {
    /// `None` for those that every band has.
    fn words(&self) -> Option<String> {
        let cause = match self.cause {
            Cause::Rounding | Cause::Resolution => return None,
            Cause::Missed => "missed particles",
            Cause::Localisation => "localisation errors",
            Cause::FrameSpacing => "the time between frames",
            Cause::Stepping => "the stepping",
            Cause::CountsSelf => "whether a particle counts itself",
            Cause::Thermostat => "a thermostat's drag",
            Cause::Solver => "the choice of solver",
        };
        Some(format!("{cause} (±{})", rounded(self.width, 2)))
    }
}

/// Each component with the half width of its band.
pub(super) fn banded(Vector { value, high, .. }: &Vector) -> String {
    let part = |(&value, high): (&f64, &f64)| format!("{} ± {}", rounded(value, 4), rounded(high - value, 2));
    value.iter().zip(high).map(part).collect::<Vec<_>>().join(", ")
}

pub(super) fn coordinates(point: Point) -> String {
    format!("({})", Vec::from_iter(point.coordinates().iter().map(|&x| rounded(x, 6))).join(", "))
}

/// That of a radial confinement.
pub(super) fn centre(centre: Option<Point>) -> String {
    let elsewhere = centre.filter(|centre| centre.coordinates().iter().any(|&x| x != 0.0));
    elsewhere.map_or("the origin".into(), |centre| format!("the centre {}", coordinates(centre)))
}

/// A name from a file must not reach a terminal as a command, nor start a line of its own.
pub(super) fn printable(name: &str) -> String {
    name.replace(char::is_control, "\u{fffd}")
}

fn estimated(Estimate { value, sd }: Estimate) -> String {
    format!("{} ± {}, estimated", rounded(value, 4), rounded(sd, 2))
}

fn rectangle(ends: &[[Option<f64>; 2]]) -> String {
    let end = |end: Option<f64>, open: &str| end.map_or(open.into(), |end| rounded(end, 5));
    let axis = |&[low, high]: &[Option<f64>; 2]| format!("[{}, {}]", end(low, "−∞"), end(high, "∞"));
    ends.iter().map(axis).collect::<Vec<_>>().join(" × ")
}

pub(super) fn counted(count: u64, noun: &str) -> String {
    format!("{count} {noun}{}", if count == 1 { "" } else { "s" })
}
