//! Molecules, and parts of the force that are known.

use pairlaw::{Attribute, Bounds, Fit, Frame, Given, Known, Model, Sampling, Simulation, Sketch, Sketcher, Species};
use pairlaw::{Status, Study};
use rayon::prelude::*;

use crate::command::Folder;
use crate::world::*;

const MELT: World = World { particles: 72, side: Some(7.0), dt: 0.2, substeps: 50, frames: 130, ..DISCS };
/// Molecules of three atoms, of which the middle one is of its own species.
const LENGTH: usize = 3;

fn thermal() -> (Model, Given) {
    (Model::default().sampling(Sampling::Equilibrium), Given::default().kt(MELT.nu))
}

/// The velocities that springs between the neighbours in each chain add.
fn springs(x: &[f64]) -> Vec<f64> {
    let (side, mut drift) = (MELT.side.unwrap(), vec![0.0; x.len()]);
    for atom in (0..MELT.particles).filter(|atom| atom % LENGTH > 0) {
        let gap = [0, 1].map(|axis| x[2 * atom + axis] - x[2 * atom - 2 + axis]).map(|x| x - side * (x / side).round());
        for (axis, part) in gap.iter().enumerate() {
            let pull = 60.0 * (1.0 - 0.6 / gap[0].hypot(gap[1])) * part;
            drift[2 * atom + axis] -= pull;
            drift[2 * atom - 2 + axis] += pull;
        }
    }
    drift
}

fn chains(seed: u64) -> Vec<Frame> {
    let pull = |x: &mut Vec<f64>, step: f64| springs(x).into_iter().zip(x).for_each(|(drift, x)| *x += step * drift);
    MELT.run_with(seed, pull).split_off(10)
}

fn with(frames: &[Frame], attribute: Attribute, values: impl Fn(&Frame) -> Vec<f64>) -> Vec<Frame> {
    frames.iter().map(|frame| frame.clone().with_attribute(attribute, values(frame)).unwrap()).collect()
}

fn numbered(frames: &[Frame], number: fn(usize) -> usize) -> Vec<Frame> {
    with(frames, Attribute::Molecule, |frame| (0..frame.len()).map(|atom| number(atom) as f64).collect())
}

fn named(frames: &[Frame]) -> Vec<Frame> {
    numbered(frames, |atom| atom / LENGTH)
}

fn with_species(frames: Vec<Frame>) -> Vec<Frame> {
    let kinds = Vec::from_iter((0..MELT.particles).map(|atom| atom % LENGTH % 2));
    frames
        .into_iter()
        .map(|frame| frame.with_species(Species::new(&["end", "middle"], &kinds).unwrap()).unwrap())
        .collect()
}

fn still(frames: Vec<Frame>) -> Fit {
    sketch(thermal().0, &[frames]).solve(thermal().1).unwrap()
}

/// The fit of each kernel on its own.
pub fn each(fit: &Fit) -> impl Iterator<Item = Fit> {
    fit.kernels.iter().map(|kernel| {
        let mut one = fit.clone();
        one.kernels = vec![kernel.clone()];
        one
    })
}

#[test]
fn bonds_cancel_where_molecules_are_named_and_are_a_misfit_where_they_are_not() {
    let trial = |seed: u64| {
        let frames = chains(seed);
        let (fit, unnamed) = (still(named(&frames)), still(frames));
        assert_eq!(fit.verdict.status, Status::Good, "{:?}", fit.verdict);
        assert_eq!(fit.model.molecules.map(|own| (own.count, own.largest)), Some((24, 3)));
        assert!(unnamed.verdict.status == Status::Misfit && unnamed.verdict.reasons[0].contains("never part"));
        assert_below(2.0 * error(&fit, MELT.phi), error(&unnamed, MELT.phi));
        [error(&fit, MELT.phi), coverage(&fit, MELT.phi)].map(|score| score / 6.0)
    };
    let [error, covered] = (1..=6).into_par_iter().map(trial).reduce(|| [0.0; 2], |a, b| [a[0] + b[0], a[1] + b[1]]);
    assert_below(error, 0.12);
    assert_below(0.88, covered);
}

#[test]
fn bonds_between_named_molecules_are_a_misfit() {
    let fit = still(numbered(&chains(1), |atom| atom / LENGTH * 2 + usize::from(atom % LENGTH == 2)));
    assert!(fit.verdict.reasons[0].contains("different molecules"), "{:?}", fit.verdict);
}

#[test]
fn liquids_and_crystals_of_plain_atoms_are_not_taken_for_molecules() {
    let crystal = World { nu: 0.02, particles: 80, frames: 40, ..MELT };
    for world in
        [MELT, World { dt: 0.02, substeps: 5, ..MELT }, World { side: Some(16.0), frames: 30, ..MELT }, crystal]
    {
        let fit = sketch(thermal().0, &[world.run(2).split_off(10)]).solve(Given::default()).unwrap();
        assert!(fit.verdict.reasons.iter().all(|reason| !reason.contains("never part")), "{:?}", fit.verdict);
    }
}

#[test]
fn stored_forces_with_bonds_give_the_force_between_each_two_species() {
    let whole = |frame: &Frame| {
        MELT.drift(frame.positions()).iter().zip(springs(frame.positions())).map(|(a, b)| a + b).collect()
    };
    let frames = with_species(named(&with(&chains(1)[..30], Attribute::Force, whole)));
    let fit = sketch(Model::default(), &[frames]).solve(Given::default()).unwrap();
    assert_eq!((fit.kernels.len(), fit.verdict.status), (4, Status::Good));
    each(&fit).for_each(|one| assert_below(error(&one, MELT.phi), 0.005));
    assert!(Simulation::from_fit(&fit, None).err().unwrap().to_string().contains("molecules"));
}

#[test]
fn slices_and_checkpoints_give_the_fit_of_the_whole() {
    let ((model, given), frames) = (thermal(), with_species(named(&chains(3)[..64])));
    let part = |range| {
        let mut sketcher = Sketcher::new(model).unwrap().slice(range);
        frames[..40].iter().for_each(|frame| sketcher.push(frame.clone()).unwrap());
        let (mut sketcher, _) = Sketcher::read(&sketcher.to_bytes(b"").unwrap()[..]).unwrap();
        frames[40..].iter().for_each(|frame| sketcher.push(frame.clone()).unwrap());
        Sketch::read(&sketcher.finish().to_bytes().unwrap()[..]).unwrap()
    };
    let mut merged = part(0..32);
    merged.merge(&part(32..64)).unwrap();
    let (merged, whole) = (merged.solve(given).unwrap(), still(frames));
    assert_eq!(merged.model, whole.model);
    each(&merged).zip(each(&whole)).for_each(|(merged, whole)| assert_below(error(&merged, force(&whole)), 1e-3));
}

#[test]
fn lone_atoms_and_one_number_for_all_are_plain_atoms() {
    let frames = World { frames: 20, ..MELT }.run(1);
    let plain = still(frames.clone());
    for number in [|atom| atom, |_| 0, |_| 7] {
        let fit = still(numbered(&frames, number));
        assert_eq!((&fit.kernels, fit.model.molecules), (&plain.kernels, None));
    }
}

#[test]
fn what_molecules_cannot_have_is_refused() {
    let (frames, walls) = (named(&World { frames: 3, ..MELT }.run(1)), Bounds::new(&[[0.0, 7.0]]).unwrap());
    let (moving, still) = (Model::default(), thermal().0);
    let models =
        [(moving, "--equilibrium"), (moving.inertial(true), "--equilibrium"), (still.general(true), "--kernel")];
    for (model, word) in models.into_iter().chain([(still.window(walls), "--window")]) {
        let refusal = Sketcher::new(model).unwrap().push(frames[0].clone()).unwrap_err().to_string();
        assert!(refusal.contains(word) && refusal.contains("molecule=none"), "{refusal}");
    }
    let zeros = with(&frames, Attribute::Force, |frame| vec![0.0; 2 * frame.len()]);
    assert!(sketch(moving, &[zeros]).solve(Given::default()).unwrap_err().to_string().contains("--equilibrium"));
}

#[test]
fn a_known_part_sharpens_the_fit_and_a_wrong_one_does_not_bend_it() {
    let sketch = sketch(thermal().0, &[World { frames: 40, ..MELT }.run(4).split_off(10)]);
    let knowing = |known: Known| sketch.study(thermal().1, &Study { known: vec![known], ..Study::default() });
    let formula = |text: &str| Known::formula(text.parse().unwrap());
    let plain = error(&sketch.solve(thermal().1).unwrap(), MELT.phi);
    let table = Known::table((0..=100).map(|k| f64::from(k) / 100.0).map(|r| [r, (MELT.phi)(r)]).collect()).unwrap();
    for known in [formula("-30*r*(1-r)^2*(r<1)"), table] {
        assert_below(error(&knowing(known).unwrap(), MELT.phi), plain / 2.0);
    }
    let wrong = knowing(formula("-60*r*(1-r)^2*(r<1)")).unwrap();
    assert_below(error(&wrong, MELT.phi), 2.0 * plain);
    assert_below(0.8, coverage(&wrong, MELT.phi));
    assert!(knowing(formula("sqrt(r-2)")).unwrap_err().to_string().contains("not finite"));
    assert!(knowing(formula("r").between("a", "b")).unwrap_err().to_string().contains("species \"a\""));
}

#[test]
fn the_command_takes_a_known_part_as_a_formula_or_a_table() {
    let (folder, fit) = (Folder::new(), "fit swarm.csv --nu 0.002 --known");
    let kernel = |known: &str| folder.json(&format!("{fit} {known}"))["kernels"].clone();
    let formula = kernel("-r*(r<=64)");
    for table in
        ["0 0\n64 -64\n", "\u{feff}r,force\r\n0,0\r\n64,-64 # end\r\n\r\n", "r,phi,low\n-1,,\n0,0,1\n64,-64,1\n"]
    {
        folder.write("known.txt", table);
        assert_eq!(kernel("known.txt"), formula);
    }
    folder.write("known.txt", "1 0.5 2\n2 0.6 1\n");
    folder.refuses(&format!("{fit} known.txt"), 1, &["line 1", "two columns"]);
    folder.refuses(&format!("{fit} lost.txt"), 1, &["names no file"]);
    folder.refuses(&format!("{fit} a,b:r"), 1, &["species \"a\""]);
}
