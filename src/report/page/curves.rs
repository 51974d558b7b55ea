//! Functions of the distance: the force over the histogram of the pairs, and the potential.

use maud::{Markup, html};

use super::chart::{Axis, Chart, extent};
use super::figure;
use crate::base::rounded;
use crate::report::quantity::{FORCE, Quantity};
use crate::report::units::Measure;
use crate::{Fit, Kernel, Status};

/// The histogram's share of the height.
const HISTOGRAM: f64 = 0.3;
/// A stretch of one sign is put into words if it is this share of the observed distances.
const NOTABLE: f64 = 0.03;

pub(super) fn forces(fit: &Fit) -> Markup {
    let kind = if fit.model.order == 2 { "acceleration" } else { "force" };
    let (label, pairs) = (format!("{kind} φ(r){}", unit(fit)), fit.pairs());
    html! {
        section #force {
            h2 { "The pair " (kind) @if fit.model.general { ", averaged over the directions" } }
            .panels.whole[pairs.len() == 1] {
                @for pair in &pairs { (panel(fit, pair.title(), pair.kernel, FORCE, &label)) }
            }
            p.aside {
                "Positive attracts, negative repels. "
                @match fit.model.units {
                    Some(units) => { "The data are in the units " (units) "." }
                    None => "Lengths and times are in the units of the data.",
                }
            }
        }
    }
}

/// A curve with what its band shows, and its values. `label` is that of the upright axis.
pub(super) fn panel(fit: &Fit, title: Option<String>, kernel: &Kernel, quantity: Quantity, label: &str) -> Markup {
    let caption = (fit.verdict.status != Status::Misfit).then(|| finding(kernel, quantity)).flatten();
    let across = if quantity.variable == FORCE.variable { distance(fit) } else { quantity.variable.join(" ") };
    let chart = banded(kernel, &across, label, quantity.counted);
    figure(&title.unwrap_or_default(), &caption.unwrap_or_default(), html! { (chart) (numbers(kernel, quantity)) })
}

pub(super) fn potentials(fit: &Fit) -> Markup {
    let label =
        format!("potential Ψ(r){}", fit.unit_names().map_or(divisor(fit).into(), |[.., own]| format!(" in {own}")));
    let caption = "The integral of φ, zero at the longest distance seen.";
    html! {
        @for pair in fit.pairs() {
            @if let Some(chart) = potential(pair.kernel, &distance(fit), &label) {
                @let title = pair.title().map_or("Pair potential".into(), |title| format!("{title}: the potential"));
                (figure(&title, caption, chart))
            }
        }
    }
}

/// With its band, unless the fit is of a release that had none.
fn potential(kernel: &Kernel, across: &str, up: &str) -> Option<Chart> {
    let (column, has_band) = (&kernel.potential, kernel.potential_low.iter().any(Option::is_some));
    let [low, high] = if has_band { [&kernel.potential_low, &kernel.potential_high] } else { [column; 2] };
    let chart = shaded(kernel, across, Axis::linear(up, kernel.range(low, high)));
    let mut chart = chart.filter(|_| column.iter().any(Option::is_some))?;
    chart.zero();
    if has_band {
        chart.area("band", edges(kernel, low, high)).key("95% band");
    }
    chart.line("s0 bold", points(kernel, column));
    Some(chart)
}

fn edges(kernel: &Kernel, low: &[Option<f64>], high: &[Option<f64>]) -> impl Iterator<Item = [f64; 3]> {
    kernel.r.iter().zip(low.iter().zip(high)).filter_map(|(&r, (&low, &high))| Some([r, low?, high?]))
}

/// A force with its band, over the histogram of what was `counted`.
pub(super) fn banded(kernel: &Kernel, across: &str, up: &str, counted: &str) -> Markup {
    let Some(mut chart) = shaded(kernel, across, Axis::linear(up, kernel.range(&kernel.low, &kernel.high))) else {
        return html! { p { "Too few " (counted) " were seen to show the force anywhere." } };
    };
    let (floor, height) = (chart.y.ends[0], HISTOGRAM * chart.y.span() / extent(kernel.rho.iter().copied())[1]);
    let histogram = kernel.r.iter().zip(&kernel.rho).map(|(&r, rho)| [r, floor, floor + height * rho]);
    let band = edges(kernel, &kernel.low, &kernel.high);
    chart.area("histogram", histogram).key(&format!("histogram of the {counted}"));
    chart.zero().area("band", band).key("95% band").line("s0 bold", points(kernel, &kernel.phi)).key("estimate");
    html! { (chart) }
}

/// An empty chart over the distances, shaded where too few were seen; `None` if that is everywhere.
pub(super) fn shaded(kernel: &Kernel, across: &str, y: Axis) -> Option<Chart> {
    let far = (1.1 * kernel.reach()?[1]).min(*kernel.r.last()?);
    let ([low, high], mut chart) = (y.ends, Chart::new(Axis::linear(across, [0.0, far]), y));
    // One outline, which is flat wherever there is no shade.
    let edges =
        |(ends, _): ([f64; 2], bool)| [(0, low), (0, high), (1, high), (1, low)].map(|(k, y)| [ends[k], low, y]);
    let unseen = Vec::from_iter(stretches(kernel, |k| kernel.observed[k]).filter(|(_, observed)| !observed));
    if !unseen.is_empty() {
        chart.area("unobserved", unseen.into_iter().flat_map(edges)).key("unobserved");
    }
    Some(chart)
}

/// A column where it was observed.
fn points(kernel: &Kernel, column: &[Option<f64>]) -> impl Iterator<Item = [f64; 2]> {
    (0..kernel.r.len()).map(move |k| [kernel.r[k], column[k].filter(|_| kernel.observed[k]).unwrap_or(f64::NAN)])
}

/// The stretches of distance over which the rows are of one kind, with that kind.
fn stretches<T: PartialEq>(kernel: &Kernel, kind: impl Fn(usize) -> T) -> impl Iterator<Item = ([f64; 2], T)> {
    let rows = Vec::from_iter(0..kernel.r.len());
    let stretch = |run: &[usize]| {
        let (first, next) = (run[0], (run[0] + run.len()).min(rows.len() - 1));
        ([kernel.r[first], kernel.r[next]], kind(first))
    };
    Vec::from_iter(rows.chunk_by(|&a, &b| kind(a) == kind(b)).map(stretch)).into_iter()
}

/// Where the band is clear of zero, in words.
fn finding(kernel: &Kernel, Quantity { noun, variable: [variable, _], signs, .. }: Quantity) -> Option<String> {
    let [near, far] = kernel.reach()?;
    let sign = |k: usize| match kernel.low[k].zip(kernel.high[k]).filter(|_| kernel.observed[k])? {
        (low, _) if low > 0.0 => Some(signs[0]),
        (_, high) => (high < 0.0).then_some(signs[1]),
    };
    let notable = |(ends, sign): ([f64; 2], Option<_>)| {
        let [from, to] = ends.map(|r| rounded(r, 3));
        Some((sign.filter(|_| ends[1] - ends[0] > NOTABLE * (far - near))?, format!("from {from} to {to}")))
    };
    let stretches: Vec<(&str, String)> = stretches(kernel, sign).filter_map(notable).collect();
    let words = |alike: &[(&str, String)]| {
        format!("{} {}", alike[0].0, Vec::from_iter(alike.iter().map(|(_, stretch)| &stretch[..])).join(" and "))
    };
    let found: Vec<String> = stretches.chunk_by(|a, b| a.0 == b.0).map(words).collect();
    Some(match found.len() {
        0 => format!("No {noun} stands out from zero."),
        _ => format!("As the {variable} grows, the band shows {}.", found.join(", then ")),
    })
}

fn numbers(kernel: &Kernel, quantity: Quantity) -> Markup {
    html! {
        @if kernel.reach().is_some() {
            details {
                summary { "Values" }
                table {
                    tr { th { (quantity.variable[1]) } th { (quantity.symbol) } th { "low" } th { "high" } }
                    @for row in kernel.excerpt() { tr { @for cell in row { td { (cell) } } } }
                }
            }
        }
    }
}

fn distance(fit: &Fit) -> String {
    fit.unit_names().map_or("distance r".into(), |[length, ..]| format!("distance r in {length}"))
}

/// What follows the name of a force on an axis.
pub(super) fn unit(fit: &Fit) -> String {
    fit.unit_names().map_or(divisor(fit).into(), |[_, force, _]| format!(" in {force}"))
}

/// What forces are divided by, where the data do not fix their size.
fn divisor(fit: &Fit) -> &'static str {
    match fit.measure() {
        Measure::Thermal => " / kT",
        _ if fit.model.per_nu => " / ν",
        _ => "",
    }
}
