//! What only the fits of agents have: alignment, propulsion, the force map, and the models that were compared.

use maud::{Markup, html};

use super::chart::{Axis, Chart};
use super::{curves, figure, prose};
use crate::base::rounded;
use crate::report::agents::Component;
use crate::report::quantity::{ALIGNMENT, PROPULSION, Quantity};
use crate::report::words::printable;
use crate::{Compared, Fit, ForceMap, Kernel};

/// The shades of each sign in a force map, as in `style.css`.
const SHADES: usize = 4;

pub(super) fn terms(fit: &Fit) -> Markup {
    let alignment = fit.pairs().into_iter().filter_map(|pair| Some((pair.title(), pair.alignment?.table())));
    let propulsion = fit.propulsion.iter().map(|own| (None, own.table()));
    html! {
        (section(fit, "The alignment", ALIGNMENT, alignment.collect()))
        (section(fit, "The control of speed", PROPULSION, propulsion.collect()))
        @if let Some(map) = &fit.force_map { (force_map(map, fit.data.dimension)) }
    }
}

fn section(fit: &Fit, heading: &str, quantity: Quantity, tables: Vec<(Option<String>, Kernel)>) -> Markup {
    let label = format!("{} {}", quantity.noun, quantity.symbol);
    html! {
        @if !tables.is_empty() {
            section id=(quantity.noun) {
                h2 { (heading) }
                .panels.whole[tables.len() == 1] {
                    @for (title, table) in tables { (curves::panel(fit, title, &table, quantity, &label)) }
                }
                p.aside { (quantity.sign) "." }
            }
        }
    }
}

fn force_map(map: &ForceMap, dimension: usize) -> Markup {
    let components = map.components();
    html! {
        section #map {
            h2 { "The force in the agent's own frame" }
            @if components.is_empty() {
                p { "Too few neighbours were seen to map their force." }
            } @else {
                .panels { @for component in &components { (heat(map, component)) } }
                p.aside {
                    "What one neighbour does to an agent that is in the middle and heads up the page. "
                    @if dimension > 2 { "The map turns about the heading." }
                    @else { "Left and right are mirror images." }
                    " Where it is blank, too few neighbours were seen."
                }
            }
        }
    }
}

fn heat(map: &ForceMap, component: &Component) -> Markup {
    let ([behind, ahead], aside) = ([map.ahead[0], map.ahead[map.ahead.len() - 1]], map.aside[map.aside.len() - 1]);
    let mut chart = Chart::to_scale(Axis::linear("aside", [-aside, aside]), Axis::linear("ahead", [behind, ahead]));
    let mut sizes =
        Vec::from_iter(map.cells(component).filter(|cell| cell.1.is_clear()).map(|cell| cell.1.value.abs()));
    sizes.sort_by(f64::total_cmp);
    // A steep core would leave all other cells pale.
    let width = sizes.get(sizes.len() * 9 / 10).map_or(1.0, |full| full / SHADES as f64);
    let mut paint = |class: &str, key: &str, shade: Option<(bool, usize)>| {
        let cells = map.cells(component).filter(|(_, own)| {
            shade == own.is_clear().then(|| (own.value > 0.0, ((own.value.abs() / width) as usize).min(SHADES - 1)))
        });
        let mirrored =
            Vec::from_iter(cells.flat_map(|([ahead, aside], _)| [[aside, ahead], [aside.map(|x| -x), ahead]]));
        if !mirrored.is_empty() {
            chart.cells(class, mirrored).key(key);
        }
    };
    for (positive, shade) in (0..SHADES).rev().map(|k| (false, k)).chain((0..SHADES).map(|k| (true, k))) {
        let (class, sign) = if positive { ("s1", "") } else { ("s0", "−") };
        let [from, to] =
            [shade, shade + 1].map(|k| format!("{}{}", if k > 0 { sign } else { "" }, rounded(k as f64 * width, 2)));
        let key = if shade + 1 == SHADES { format!("beyond {from}") } else { format!("{from} to {to}") };
        paint(&format!("heat {class} shade{shade}"), &key, Some((positive, shade)));
    }
    paint("unobserved", "zero is within the 95% band", None);
    let tip = aside / 25.0;
    chart.area("agent", [[-tip, -tip, -tip], [0.0, -tip / 2.0, 1.5 * tip], [tip, -tip, -tip]]);
    let Component { name, signs: [positive, negative], .. } = component;
    figure(&format!("The {name} force"), &format!("Positive {positive}, negative {negative}."), chart)
}

pub(super) fn compared(fit: &Fit) -> Markup {
    html! {
        @if !fit.compared.is_empty() {
            section #compared {
                h2 { "The models that were compared" }
                p.aside { (Compared::CAPTION) }
                table {
                    tr { th {} th { "error" } th { "behind" } th.words { "options" } }
                    @for [mark, error, behind, options] in fit.compared.iter().map(Compared::cells) {
                        tr { th { (mark) } td { (error) } td { (behind) } td.words { (prose(&options)) } }
                    }
                }
                @if let Some(options) = fit.model.options.as_deref().filter(|options| !options.is_empty()) {
                    p { "These options repeat the choice:" }
                    pre { (prose(&printable(options))) }
                }
            }
        }
    }
}
