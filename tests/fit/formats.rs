//! Files saved in every format version still open whole. Never make these fixtures again.

use std::fs;

use pairlaw::{Fit, Given, Sketch};
use serde_json::Value;

use crate::world::*;

fn fixture(name: &str) -> Vec<u8> {
    zstd::decode_all(&fs::read(format!("{}/fixtures/formats/{name}.zst", env!("CARGO_MANIFEST_DIR"))).unwrap()[..])
        .unwrap()
}

/// Later releases add fields, and lose or change none.
fn assert_holds(now: &Value, saved: &Value) {
    match saved {
        Value::Object(fields) => fields.iter().for_each(|(name, field)| assert_holds(&now[name], field)),
        _ => assert_eq!(now, saved),
    }
}

/// The sketch gives the fit that was saved with it.
fn assert_opens(sketch: &str, fit: &str) {
    let saved: Fit = serde_json::from_slice(&fixture(fit)).unwrap();
    assert_holds(&serde_json::to_value(&saved).unwrap(), &serde_json::from_slice(&fixture(fit)).unwrap());
    let fit = Sketch::read(&fixture(sketch)[..]).unwrap().solve(Given::default()).unwrap();
    assert_eq!((&fit.data, fit.kernels.len()), (&saved.data, saved.kernels.len()));
    assert_eq!((&fit.model.walls, fit.model.order), (&saved.model.walls, saved.model.order));
    assert_below((fit.spectrum.weighted[0] / saved.spectrum.weighted[0] - 1.0).abs(), 1e-3);
    // A later solver may differ, but not by more than this one's band.
    assert_below(0.9, coverage(&saved, force(&fit)));
}

/// Two stepped species between walls, and inertial particles with stored velocities.
#[test]
fn version_2() {
    assert_opens("sketch-2", "sketch-2.json");
    assert_opens("checkpoint-2", "checkpoint-2.json");
}
