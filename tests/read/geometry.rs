//! From files to kernels, for arrangements that trip up searches for neighbours.

use std::f64::consts::TAU;

use pairlaw::{Fit, Given, Model, Sketcher};

use crate::lammps::frame;
use crate::read;

const DT: f64 = 0.003;
const CUTOFF: f64 = 2.0;
const OPEN: &str = "ff ff ff\n0 1\n0 1\n0 1";
/// The edges are (8, 0) and (19, 6).
const TILTED: &str = "xy xz yz pp pp pp\n0 27 19\n0 6 0\n-0.5 0.5 0";

fn phi(r: f64) -> f64 {
    r * (CUTOFF - r).max(0.0).powi(2)
}

/// A dump of particles that move under `phi` without noise. Images are tried one by one.
fn dump(mut x: Vec<[f64; 2]>, bounds: &str, written: impl Fn(usize, [f64; 2]) -> [f64; 2]) -> String {
    let reach = if bounds == TILTED { 8 } else { 0 };
    let shifts =
        (-reach..=reach).flat_map(|a| (-reach / 4..=reach / 4).map(move |b| [8 * a + 19 * b, 6 * b].map(f64::from)));
    let shifts: Vec<[f64; 2]> = shifts.collect();
    let mut text = String::new();
    for step in 0..300 {
        let rows = x.iter().enumerate().map(|(id, &x)| (id, written(id + step, x)));
        text += &frame(
            step as u64,
            bounds,
            &rows.fold("id x y z".to_owned(), |rows, (id, [x, y])| format!("{rows}\n{id} {x} {y} 0")),
        );
        let before = x.clone();
        for (x, from) in x.iter_mut().zip(&before) {
            for z in
                before.iter().flat_map(|other| shifts.iter().map(|shift| [0, 1].map(|k| from[k] - other[k] - shift[k])))
            {
                let r = z[0].hypot(z[1]);
                *x = [0, 1].map(|k| x[k] - if r > 0.0 { DT * phi(r) * z[k] / r } else { 0.0 });
            }
        }
    }
    text
}

fn scattered(count: u32) -> impl Iterator<Item = [f64; 2]> {
    (1..=count).map(f64::from).map(|k| [8.0 * (k * k * 0.754_877).fract(), 6.0 * (k * k * TAU).fract()])
}

fn fit(text: &str) -> Fit {
    let mut sketcher = Sketcher::new(Model::default().cutoff(Some(CUTOFF))).unwrap();
    for snapshot in read(text, &format!("timestep={DT}")).snapshots {
        sketcher.push(snapshot.frame).unwrap();
    }
    sketcher.finish().solve(Given::default().nu(0.0)).unwrap()
}

#[track_caller]
fn gives_phi(text: &str) {
    let fit = fit(text);
    for r in [0.7, 1.0, 1.4] {
        let found = fit.kernel().at(r).unwrap();
        assert!((found - phi(r)).abs() < 0.05, "φ({r}) = {found}, not {}", phi(r));
    }
}

#[test]
fn the_nearest_image_is_found_in_a_strongly_tilted_cell() {
    gives_phi(&dump(scattered(40).collect(), TILTED, |_, x| x));
}

#[test]
fn particles_may_lie_outside_the_primary_cell() {
    let elsewhere = |k: usize, [x, y]: [f64; 2]| {
        let (a, b) = ((k % 7) as f64 - 3.0, (k % 5) as f64 - 2.0);
        [x + 8.0 * a + 19.0 * b, y + 6.0 * b]
    };
    gives_phi(&dump(scattered(40).collect(), TILTED, elsewhere));
}

#[test]
fn coordinates_may_be_in_the_millions() {
    gives_phi(&dump(scattered(40).collect(), OPEN, |_, [x, y]| [x + 4e6, y - 9e6]));
}

#[test]
fn no_pair_is_lost_on_a_lattice_or_on_one_spot() {
    let lattice: Vec<[f64; 2]> = (0..49).map(|k| [k / 7, k % 7].map(|k| 0.75 * f64::from(k))).collect();
    for start in [lattice, scattered(40).chain([[20.0, 21.0]; 100]).collect()] {
        let text = dump(start, OPEN, |_, x| x);
        let near = |x: &[f64]| {
            let pairs = x.chunks(2).enumerate().flat_map(|(i, a)| x.chunks(2).take(i).map(move |b| (a, b)));
            pairs.filter(|(a, b)| (a[0] - b[0]).hypot(a[1] - b[1]) < CUTOFF).count() as u64
        };
        assert_eq!(fit(&text).data.pairs, Some(read(&text, "").positions().into_iter().map(near).sum()));
    }
}

#[test]
fn a_box_that_changes_does_not_move_far_images() {
    let at = |step, side: f64| {
        frame(
            step,
            &format!("pp pp pp\n2 {}\n0 9\n0 9", 2.0 + side),
            &format!("id xu y\n1 {} 1\n2 4 2", 3.0 + 50.0 * side),
        )
    };
    assert_eq!(read(at(0, 8.0) + &at(1, 8.5), "").positions(), [[3.0, 1.0, 4.0, 2.0]; 2]);
}

#[test]
fn a_box_of_the_wrong_size_draws_a_warning() {
    let row =
        |k: u32| format!("{},{},{}\n", k / 50, k % 50, (0.22 * f64::from(k % 50) + 0.013 * f64::from(k / 50)) % 11.0);
    let table = "time,id,x\n".to_owned() + &(0..5000).map(row).collect::<String>();
    for (side, is_wrong) in [(11.0, false), (10.0, true), (12.0, true)] {
        let warnings = read(&table, &format!("box={side}")).warnings.concat();
        assert_eq!(warnings.contains(&format!("11 wide, not {side}")), is_wrong, "{warnings}");
    }
}
