//! Advice has been tried, so following it ends the misfit. Where nothing helps, the verdict says so.

use pairlaw::{Given, Status};

use crate::command::Folder;
use crate::repairs::fit_discs;
use crate::verdicts::assert_verdict;
use crate::world::*;

#[test]
fn following_the_advice_ends_the_misfit() {
    let discs = "--phi -12*r*(1-r) --cutoff 1 --particles 60 --frames 150 --dt 0.02 --nu 0.3";
    let cases = [
        (format!("{discs} --walls 0:7"), "--cutoff 1", "--walls"),
        (format!("{discs} --box 7 --order 2"), "--cutoff 1", "--order"),
        (format!("{discs} --box 7 --drift 0,-1"), "--cutoff 1", "--confinement"),
    ];
    for (simulate, options, advised) in cases {
        let folder = Folder::new();
        folder.run(&format!("simulate {simulate} -o data"));
        let verdict = folder.json(&format!("fit data {options}"))["verdict"].take();
        let (_, advice) = verdict["reasons"][0].as_str().and_then(|own| own.split_once("Try ")).unwrap();
        let (advice, _) = advice.split_once(": a fit of").unwrap();
        assert!(advice.starts_with(advised), "{verdict}");
        assert_eq!(folder.json(&format!("fit data {options} {advice}"))["verdict"]["status"], "good", "{advice}");
    }
}

#[test]
fn swimmers_are_not_sent_from_one_order_to_the_other() {
    let mut rng = rng(2);
    let headings = Vec::from_iter((0..100).map(|_| normal(&mut rng)));
    let frames = DISCS.run_with(1, |x, step| x.iter_mut().zip(&headings).for_each(|(x, own)| *x += 2.0 * step * own));
    let fit = fit_discs(&[frames]);
    assert_verdict(&fit, Status::Misfit, "Try --order 1 --propulsion");
}

#[test]
fn where_nothing_helps_the_verdict_says_so() {
    let mut rng = rng(3);
    // While the swarm gathers, each particle sways at a pace of its own, as walkers do.
    let (paces, mut time) = (Vec::from_iter((0..120).map(|_| 15.0 * (1.0 + 0.2 * normal(&mut rng)))), 0.0);
    let frames = World { frames: 80, ..SWARM }.run_with(1, |x, step| {
        time += step;
        x.iter_mut().zip(&paces).for_each(|(x, pace)| *x += step * f64::cos(pace * time));
    });
    let fit = fit(frames, Given::default());
    assert_verdict(&fit, Status::Misfit, "Nothing that pairlaw offers helps");
    assert!(!fit.verdict.reasons.concat().contains("Try "), "{:?}", fit.verdict);
}
