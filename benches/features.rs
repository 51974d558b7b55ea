//! Times each search, model term and solver through the library: `cargo bench`. Items are pairs, or fits.

use divan::Bencher;
use divan::counter::ItemsCount;
use pairlaw::{
    Bounds, Cell, Confinement, Coupling, Frame, Given, Method, Model, Partners, Sampling, Sketch, Sketcher, Species,
    Study,
};
use rand::{RngExt, SeedableRng};
use rand_xoshiro::Xoshiro256PlusPlus;

#[derive(Debug, Clone, Copy)]
enum Layout {
    Uniform,
    /// Ten tight clumps.
    Clustered,
}

/// The layout, the dimension and the particles.
#[derive(Debug, Clone, Copy)]
struct Case(Layout, usize, usize);

fn cases(dimensions: &[usize], counts: &[usize]) -> Vec<Case> {
    let each = |layout| dimensions.iter().flat_map(move |&d| counts.iter().map(move |&n| Case(layout, d, n)));
    [Layout::Uniform, Layout::Clustered].into_iter().flat_map(each).collect()
}

/// A random walk in the unit cube, with enough frames that small cases take a measurable time.
fn frames(Case(layout, dimension, count): Case, periodic: bool) -> Vec<Frame> {
    let mut rng = Xoshiro256PlusPlus::seed_from_u64(0);
    let mut x: Vec<f64> = (0..count * dimension).map(|_| rng.random()).collect();
    if let Layout::Clustered = layout {
        (10 * dimension..x.len()).for_each(|k| x[k] = x[k % (10 * dimension)] + 0.1 * x[k]);
    }
    let cell = Cell::new(vec![if periodic { 1.0 } else { f64::INFINITY }; dimension]).unwrap();
    let frame = |time: usize| {
        x.iter_mut().for_each(|x| *x += 1e-3 * rng.random_range(-1.0..1.0));
        Frame::new(time as f64, dimension, x.clone())?.with_ids((0..count as u64).collect())?.with_cell(cell.clone())
    };
    (0..(20_000 / count).max(4)).map(frame).collect::<Result<_, _>>().unwrap()
}

fn sketch(model: Model, frames: Vec<Frame>) -> Sketch {
    let mut sketcher = Sketcher::new(model).unwrap();
    frames.into_iter().for_each(|frame| sketcher.push(frame).unwrap());
    sketcher.finish()
}

fn gather(bencher: Bencher, model: Model, frames: &[Frame]) {
    let pairs = ItemsCount::new(sketch(model, frames.to_vec()).data().pairs.unwrap());
    bencher.counter(pairs).with_inputs(|| frames.to_vec()).bench_local_values(|frames| sketch(model, frames));
}

#[divan::bench(args = cases(&[1, 2, 3, 10, 100], &[10, 2000]), sample_count = 3)]
fn all_pairs(bencher: Bencher, case: Case) {
    gather(bencher, Model::default(), &frames(case, false));
}

#[divan::bench(args = cases(&[2, 10], &[10_000, 100_000]), sample_count = 1)]
fn random_partners(bencher: Bencher, case: Case) {
    gather(bencher, Model::default().partners(Partners::Enough), &frames(case, false));
}

#[divan::bench(args = cases(&[1, 2, 3], &[1000, 30_000]), sample_count = 3)]
fn cutoff_in_a_box(bencher: Bencher, case: Case) {
    let cutoff = (10.0 / case.2 as f64).powf(1.0 / case.1 as f64);
    gather(bencher, Model::default().cutoff(cutoff), &frames(case, true));
}

const TERMS: [&str; 13] = [
    "plain",
    "equilibrium",
    "independent",
    "drift",
    "radial",
    "general",
    "general kernel",
    "order 2",
    "walls",
    "window",
    "neighbours",
    "2 species",
    "3 species",
];

fn term(name: &str, count: usize) -> (Model, Vec<Frame>) {
    let (plain, square) = (Model::default(), Bounds::new(&[[0.0, 1.0]]).unwrap());
    let model = match name {
        "equilibrium" => plain.sampling(Sampling::Equilibrium),
        "independent" => plain.sampling(Sampling::Independent),
        "drift" => plain.confinement(Confinement::Drift),
        "radial" => plain.confinement(Confinement::Radial),
        "general" => plain.confinement(Confinement::General),
        "general kernel" => plain.general(true),
        "order 2" => plain.inertial(true),
        "walls" => plain.walls(square),
        "window" => plain.window(square),
        "neighbours" => plain.coupling(Coupling::Neighbours).cutoff(0.15),
        _ => plain,
    };
    let names = &["a", "b", "c"][..name[..1].parse().unwrap_or(1)];
    let species = Species::new(names, &Vec::from_iter((0..count).map(|i| i % names.len()))).unwrap();
    let frames = frames(Case(Layout::Uniform, 2, count), false);
    (model, frames.into_iter().map(|frame| frame.with_species(species.clone()).unwrap()).collect())
}

#[divan::bench(args = TERMS, consts = [100, 2000], sample_count = 3)]
fn model_terms<const PARTICLES: usize>(bencher: Bencher, name: &str) {
    let (model, frames) = term(name, PARTICLES);
    gather(bencher, model, &frames);
}

#[divan::bench(args = TERMS, sample_count = 1)]
fn solving_terms(bencher: Bencher, name: &str) {
    let (model, frames) = term(name, 500);
    let sketch = sketch(model, frames);
    bencher.bench_local(|| sketch.solve(Given::default()).unwrap());
}

#[divan::bench(args = [Method::Auto, Method::Lstsq, Method::Tikhonov, Method::Tsvd], sample_count = 5)]
fn solvers(bencher: Bencher, method: Method) {
    let (sketch, study) = (
        sketch(Model::default(), frames(Case(Layout::Clustered, 2, 300), false)),
        Study { method, ..Study::default() },
    );
    bencher.bench_local(|| sketch.study(Given::default(), &study).unwrap());
}

fn main() {
    divan::main();
}
