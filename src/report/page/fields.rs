//! Forces that depend on more than a distance: a general kernel, and the outside force.

use std::collections::BTreeMap;

use maud::{Markup, html};

use super::chart::{Axis, Chart, Point, bulk};
use super::{curves, figure};
use crate::base::rounded;
use crate::report::words::{self, Pair, banded};
use crate::{Fit, Outside, Vector};

/// The most arrows across a map.
const ARROWS: f64 = 14.0;

/// A vector at a place. Its band may have no width.
pub(super) type Sample<'a> = (&'a [f64], Vector);

pub(super) fn general(fit: &Fit) -> Option<Markup> {
    let at = fit.at.as_ref().filter(|_| fit.model.general)?;
    let minus = |vector: &[f64]| vector.iter().map(|part| -part).collect();
    let sample = |k: usize| {
        (&at.points[k][..], Vector { value: minus(&at.force[k]), low: minus(&at.high[k]), high: minus(&at.low[k]) })
    };
    let caption = "The force −K(z) on a particle at z from a partner at the origin.";
    let of = |pair: Pair| {
        let samples = at.rows_of(pair.kernel).filter(|&k| at.observed[k]).map(sample).collect();
        let title = pair.title().map_or("General kernel".into(), |title| format!("{title}: the general kernel"));
        figure(&title, caption, field("z", &format!("force −K(z){}", curves::unit(fit)), samples))
    };
    Some(html! { @for pair in fit.pairs() { (of(pair)) } })
}

pub(super) fn outside(fit: &Fit) -> Option<Markup> {
    let (well, unit) = (fit.well(), curves::unit(fit));
    let (caption, body) = match fit.confinement.as_ref().filter(|_| fit.course.is_none())? {
        Outside::Drift { velocity } => (
            "The same for all particles, with its 95% band.".into(),
            html! { p.equation { "v" (unit) " = (" (banded(velocity)) ")" } },
        ),
        Outside::Radial { pull, centre } => {
            let (centre, label) = (words::centre(*centre), format!("pull {well}′(r){unit}"));
            let chart = curves::banded(pull, &format!("distance r from {centre}"), &label, "particles");
            (format!("Positive pulls towards {centre}."), chart)
        }
        Outside::General { points, force } => {
            let samples = points.iter().map(Vec::as_slice).zip(force.iter().cloned()).collect();
            ("At places where particles were.".into(), field("x", &format!("force −∇{well}{unit}"), samples))
        }
    };
    Some(figure("Outside force", &caption, body))
}

/// A curve with its band on a line, and otherwise arrows in the plane of the first two axes.
pub(super) fn field(place: &str, name: &str, mut samples: Vec<Sample>) -> Markup {
    match samples.first().map(|(x, _)| x.len()) {
        None => html! { p { "Too little was seen to show it anywhere." } },
        Some(1) => {
            samples.sort_by(|a, b| a.0[0].total_cmp(&b.0[0]));
            let range = bulk(samples.iter().flat_map(|(_, vector)| [vector.low[0], vector.high[0], 0.0]));
            let across = Axis::linear(place, bulk(samples.iter().map(|(x, _)| x[0])));
            let mut chart = Chart::new(across, Axis::linear(name, range));
            chart.zero().area("band", samples.iter().map(|(x, vector)| [x[0], vector.low[0], vector.high[0]]));
            chart.key("95% band").line("s0 bold", samples.iter().map(|(x, vector)| [x[0], vector.value[0]]));
            html! { (chart.key("estimate")) }
        }
        Some(dimension) => html! {
            (arrows([&format!("{place}₁"), &format!("{place}₂")], name, &samples))
            @if dimension > 2 { p.aside { "A slice through the middle, along the first two of " (dimension) " axes." } }
        },
    }
}

pub(super) fn arrows(labels: [&str; 2], name: &str, samples: &[Sample]) -> Chart {
    let points: Vec<Point> = samples.iter().map(|(x, _)| [x[0], x[1]]).collect();
    let mut chart = Chart::map(labels, &points);
    let cell = chart.x.span() / ARROWS;
    let shown = spread(samples, cell);
    let size = |vector: &Vector| vector.value[0].hypot(vector.value[1]);
    let mut sizes: Vec<f64> = shown.iter().map(|(_, vector)| size(vector)).collect();
    sizes.sort_by(f64::total_cmp);
    // A steep core would shrink all other arrows to nothing.
    let full = sizes[sizes.len() * 9 / 10].max(f64::MIN_POSITIVE);
    let arrow = |(x, vector): &Sample| {
        let [u, v] = [0, 1].map(|axis| cell * (vector.value[axis] / size(vector).max(full)));
        let at = |along: f64, aside: f64| [x[0] + along * u - aside * v, x[1] + along * v + aside * u];
        [at(-0.5, 0.0), at(0.5, 0.0), at(0.2, 0.16), at(0.2, -0.16), at(0.5, 0.0), [f64::NAN; 2]]
    };
    let (sure, unsure): (Vec<&Sample>, Vec<&Sample>) =
        shown.into_iter().partition(|(_, vector)| (0..2).any(|axis| vector.low[axis] * vector.high[axis] > 0.0));
    if !unsure.is_empty() {
        chart.line("arrow faint", unsure.into_iter().flat_map(arrow)).key("zero is within the 95% band");
    }
    let key = format!("{name}; the longest arrows are {} or more", rounded(full, 2));
    chart.line("arrow s0", sure.into_iter().flat_map(arrow)).key(&key);
    chart
}

/// In each square of the plane, the sample nearest to its centre, with all further axes at their means.
fn spread<'a>(samples: &'a [Sample<'a>], cell: f64) -> Vec<&'a Sample<'a>> {
    let mean = |axis: usize| samples.iter().map(|(x, _)| x[axis]).sum::<f64>() / samples.len() as f64;
    let (means, mut squares) = (Vec::from_iter((0..samples[0].0.len()).map(mean)), BTreeMap::new());
    for sample @ (x, _) in samples {
        let square = [0, 1].map(|axis| (x[axis] / cell).round());
        let centre = |axis: usize| square.get(axis).map_or(means[axis], |count| count * cell);
        let gap: f64 = x.iter().enumerate().map(|(axis, x)| (x - centre(axis)).powi(2)).sum();
        let best = squares.entry(square.map(|count| count as i64)).or_insert((gap, sample));
        if gap < best.0 {
            *best = (gap, sample);
        }
    }
    squares.into_values().map(|(_, sample)| sample).collect()
}
