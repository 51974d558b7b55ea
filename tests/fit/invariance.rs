//! What must not change the result.

use pairlaw::{Cell, Frame, Given, Model};

use crate::world::*;

fn mapped(frames: &[Frame], map: impl Fn(&[f64]) -> [f64; 2]) -> Vec<Frame> {
    frames.iter().map(|frame| anonymous(frame, frame.positions().chunks(2).flat_map(&map).collect())).collect()
}

#[test]
fn shuffling_rotation_and_translation() {
    for world in [SWARM, DISCS] {
        let frames = world.run(3);
        let plain = fit(mapped(&frames, |x| [x[0], x[1]]), world.given());
        // A square box turns into itself only by right angles.
        let (sin, cos) = if world.side.is_some() { (1.0, 0.0) } else { 0.7f64.sin_cos() };
        let turned = mapped(&frames, |x| [cos * x[0] - sin * x[1], sin * x[0] + cos * x[1]]);
        for other in [shuffled(&frames), turned, mapped(&frames, |x| [x[0] + 3e6, x[1] - 1.234])] {
            assert_below(error(&fit(other, world.given()), force(&plain)), 1e-3);
        }
    }
}

#[test]
fn units_of_length_and_time() {
    for world in [SWARM, DISCS] {
        let frames = world.run(4);
        let plain = fit(frames.clone(), Given::default());
        for (length, time) in [(1e-9, 1e-12), (3.7e5, 60.0), (1e-20, 1e20)] {
            let convert = |frame: &Frame| {
                let new = Frame::new(time * frame.time(), 2, frame.positions().iter().map(|x| length * x).collect());
                let cell = Cell::new(vec![length * world.side.unwrap_or(f64::INFINITY); 2]).unwrap();
                new.unwrap().with_ids(frame.ids().unwrap().to_vec()).unwrap().with_cell(cell).unwrap()
            };
            let other = fit(frames.iter().map(convert).collect(), Given::default());
            // Rounding must not put the first distance below the table, where there is no force to look up.
            assert_below(error(&other, |r| length / time * force(&plain)(r / length * (1.0 + 1e-12))), 1e-3);
            assert_below((other.nu.value.unwrap() * time / length.powi(2) / plain.nu.value.unwrap() - 1.0).abs(), 1e-4);
        }
    }
}

#[test]
fn the_number_of_threads() {
    let large = World { particles: 1100, frames: 4, substeps: 1, ..SWARM };
    for (model, runs) in [
        (Model::default(), [large.run(1)]),
        (Model::default().cutoff(0.5), [large.run(2)]),
        (Model::default(), [DISCS.run(1)]),
    ] {
        let [one, two, five] = [1, 2, 5].map(|threads| {
            let pool = rayon::ThreadPoolBuilder::new().num_threads(threads).build().unwrap();
            pool.install(|| sketch(model, &runs).solve(Given::default()).unwrap())
        });
        assert!(one == two && one == five);
    }
}
