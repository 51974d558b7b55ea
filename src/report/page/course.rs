//! The landscape and the growth of a time course, at a sample of the cells.

use maud::{Markup, html};

use super::chart::Chart;
use super::fields::{arrows, field};
use super::figure;
use crate::base::rounded;
use crate::{Course, Landscape, Vector};

/// The shades of each sign.
const SHADES: [&str; 2] = ["shade1", "shade3"];

pub(super) fn landscapes(course: &Course) -> Markup {
    html! {
        section #landscape {
            h2 { @if course.has_landscape { "The landscape and the growth" } @else { "The growth" } }
            @for own in &course.landscapes { .panels { (panels(course, own)) } }
            p.aside { "At cells of all times. V and g are known only up to a constant, and are shown less their means." }
        }
    }
}

fn panels(course: &Course, own: &Landscape) -> Markup {
    let (dimension, of) = (course.axes.centre.len().min(2), own.of_species());
    let samples = |parts: &[&Vector]| {
        let at = |k: usize| {
            let [value, low, high] =
                [0, 1, 2].map(|edge| parts.iter().map(|own| [&own.value, &own.low, &own.high][edge][k]).collect());
            (&own.points[k][..dimension], Vector { value, low, high })
        };
        Vec::from_iter((0..own.points.len()).map(at))
    };
    let scalar = |name: &str, values: &Vector| match dimension {
        1 => field("x", name, samples(&[values])),
        _ => html! { (dots(course, own, values)) },
    };
    html! {
        @if course.has_landscape {
            (figure(&format!("Landscape V{of}"), "Cells drift from high to low.", scalar("V", &own.potential)))
            @if dimension > 1 {
                @let map = arrows(course.directions(), "force −∇V", &samples(&own.force.each_ref()));
                (figure(&format!("Outside force{of}"), "The drift that a cell would have alone.", map))
            }
        }
        (figure(&format!("Growth g{of}"), "Positive divides faster than the mean.", scalar("g", &own.growth)))
    }
}

/// Each cell in the shade of its value.
fn dots(course: &Course, landscape: &Landscape, Vector { value, low, high }: &Vector) -> Chart {
    let (mut chart, is_clear) = (Chart::map(course.directions(), &landscape.points), |k: usize| low[k] * high[k] > 0.0);
    let middle = (0..value.len()).filter(|&k| is_clear(k)).map(|k| value[k].abs()).fold(0.0, f64::max) / 2.0;
    let mut paint = |class: &str, key: &str, shade: Option<(bool, bool)>| {
        let cells =
            (0..value.len()).filter(|&k| shade == is_clear(k).then(|| (value[k] > 0.0, value[k].abs() > middle)));
        let points = Vec::from_iter(cells.map(|k| landscape.points[k]));
        if !points.is_empty() {
            chart.dots(class, points).key(key);
        }
    };
    paint("faint", "zero is within the 95% band", None);
    for (positive, strong) in [(false, true), (false, false), (true, false), (true, true)] {
        let (colour, edge) =
            if positive { ("s1", rounded(middle, 2)) } else { ("s0", format!("−{}", rounded(middle, 2))) };
        let key = if strong { format!("beyond {edge}") } else { format!("0 to {edge}") };
        paint(&format!("{colour} {}", SHADES[usize::from(strong)]), &key, Some((positive, strong)));
    }
    chart
}
