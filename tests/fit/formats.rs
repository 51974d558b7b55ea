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

#[test]
fn version_1() {
    let saved: Fit = serde_json::from_slice(&fixture("fit-1.json")).unwrap();
    assert_holds(&serde_json::to_value(&saved).unwrap(), &serde_json::from_slice(&fixture("fit-1.json")).unwrap());
    for name in ["sketch-1", "checkpoint-1"] {
        let fit = Sketch::read(&fixture(name)[..]).unwrap().solve(Given::default()).unwrap();
        assert_eq!(fit.data, saved.data);
        assert_below((fit.spectrum.weighted[0] / saved.spectrum.weighted[0] - 1.0).abs(), 1e-3);
        // A later solver may differ, but not by more than this one's band.
        assert_below(0.9, coverage(&saved, force(&fit)));
    }
}
