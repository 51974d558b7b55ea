//! Weights, and densities.

use std::f64::consts::TAU;

use pairlaw::read::memory::{Lent, Memory};
use pairlaw::read::{ReadOptions, Reader};
use pairlaw::{Attribute, Frame, Result};

use crate::species::dump;
use crate::{options, read, refused};

fn weights(frame: &Frame) -> Option<&[f64]> {
    frame.attribute(Attribute::Weight)
}

fn from_arrays(arrays: &[(&str, &[u64], &[f64])], options: &ReadOptions) -> Result<Vec<Frame>> {
    let lent =
        |(name, lengths, values): &(&str, &[u64], &[f64])| Lent::numbers(name, lengths.to_vec(), values.to_vec());
    let reader = Reader::from_memory("in", &Memory::Arrays(arrays.iter().map(lent).collect()), options)?;
    reader.map(|snapshot| Ok(snapshot?.frame)).collect()
}

#[test]
fn a_named_column_gives_them_in_every_text_format() {
    for text in [
        "t,id,x,y,mass\n0,2,3,4,0.5\n0,1,1,2,7\n",
        "{\"positions\":[[1,2],[3,4]],\"mass\":[7,0.5]}\n",
        &dump(0, "id mass x y z", "2 0.5 3 4 0\n1 7 1 2 0\n"),
        "2\nProperties=species:S:1:pos:R:3:mass:R:1\nA 1 2 0 7\nA 3 4 0 0.5\n",
    ] {
        assert_eq!(weights(read(text, "dt=1 columns=weight=mass").frames()[0]), Some(&[7.0, 0.5][..]), "{text}");
        assert_eq!(weights(read(text, "dt=1").frames()[0]), None, "{text}");
    }
    // That of an animal's body is no weight in a sum.
    assert_eq!(weights(read("t,x,weight\n0,1,70\n0,2,80\n", "").frames()[0]), None);
}

#[test]
fn an_array_gives_them_once_or_for_each_frame() {
    let positions = ("positions", &[2, 2, 1][..], &[1.0, 2.0, 3.0, 4.0][..]);
    let once = from_arrays(&[positions, ("weights", &[2], &[5.0, 6.0])], &options("")).unwrap();
    assert_eq!(weights(&once[1]), Some(&[5.0, 6.0][..]));
    let each = from_arrays(&[positions, ("m", &[2, 2], &[5.0, 6.0, 7.0, 8.0])], &options("columns=weight=m")).unwrap();
    assert_eq!(weights(&each[1]), Some(&[7.0, 8.0][..]));
    let misfit = from_arrays(&[positions, ("m", &[3], &[5.0, 6.0, 7.0])], &options("columns=weight=m"));
    assert!(misfit.unwrap_err().cause.contains("does not give each particle a weight"));
}

#[test]
fn none_may_be_missing_or_negative() {
    for (rows, words) in
        [("0,1,2\n0,2,\n", "others none"), ("0,1,2\n0,2,-1\n", "the weight -1"), ("0,1,0\n0,2,0\n", "zero")]
    {
        refused(format!("t,x,m\n{rows}"), "columns=weight=m", &[words]);
    }
    refused("t,x,m\n0,1,2\n", "columns=weight=mass", &["'mass'"]);
}

#[test]
fn a_density_keeps_its_mass_and_its_moments_on_a_grid_with_two_spacings() {
    let bell =
        |k: usize, spacing: f64, mean: f64| (-(spacing * k as f64 - mean).powi(2) / 0.5).exp() / (TAU * 0.25).sqrt();
    let values = Vec::from_iter((0..2 * 40 * 30).map(|k| 3.0 * bell(k / 30 % 40, 0.2, 3.5) * bell(k % 30, 0.25, 4.0)));
    let options = ReadOptions { density: Some(vec![0.2, 0.25]), ..options("") };
    let frames = from_arrays(&[("t", &[2], &[0.0, 0.5]), ("u", &[2, 40, 30], &values)], &options).unwrap();
    assert_eq!((frames.len(), frames[1].time(), frames[1].dimension(), frames[1].ids()), (2, 0.5, 2, None));
    let sum = |f: &dyn Fn(&[f64]) -> f64| {
        frames[1].positions().chunks(2).zip(weights(&frames[1]).unwrap()).map(|(x, weight)| weight * f(x)).sum::<f64>()
    };
    let found = [sum(&|_| 1.0), sum(&|x| x[0]), sum(&|x| x[1]), sum(&|x| (x[1] - 4.0).powi(2))];
    assert!(
        found.iter().zip([3.0, 10.5, 12.0, 0.75]).all(|(found, truth)| (found / truth - 1.0).abs() < 1e-3),
        "{found:?}"
    );
}

#[test]
fn what_is_no_density_is_refused() {
    let options = ReadOptions { density: Some(vec![0.1]), ..options("") };
    let cause = |lengths: &[u64], value: fn(usize) -> f64| {
        let values = Vec::from_iter((0..lengths.iter().product::<u64>() as usize).map(value));
        from_arrays(&[("u", lengths, &values)], &options).unwrap_err().cause
    };
    assert!(cause(&[2, 9], |k| if k == 3 { -1.0 } else { 1.0 }).contains("the value -1"));
    assert!(cause(&[2, 9], |k| if k == 12 { f64::NAN } else { 1.0 }).contains("NaN"));
    assert!(cause(&[2, 9], |_| 0.0).contains("zero everywhere"));
    assert!(cause(&[2, 50, 2], |_| 1.0).contains("[50, 2]"));
    assert!(cause(&[1, 6, 6, 6, 6], |_| 1.0).contains("4 axes"));
    assert!(cause(&[9], |_| 1.0).contains("no series"));
    assert!(Reader::new("in", &b"t,x\n0,1\n"[..], &options).err().unwrap().cause.contains("is for arrays"));
}
