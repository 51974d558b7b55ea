//! A few frames of the data.

use std::collections::BTreeSet;

use maud::{Markup, html};

use super::chart::{Axis, Chart, Point, bulk};
use super::figure;
use crate::Fit;
use crate::base::rounded;
use crate::report::words::printable;
use crate::sketch::Picture;

/// Frames side by side. On a line, all that were kept share one chart.
const SHOWN: usize = 4;
/// More particles than this in one chart get small dots.
const CROWD: usize = 200;

pub(super) fn frames(fit: &Fit) -> Option<Markup> {
    let all: Vec<(&u64, &Picture)> = fit.previews.pictures.iter().collect();
    let last = all.len().checked_sub(1)?;
    let species = all.iter().flat_map(|(_, picture)| &picture.species);
    let names: BTreeSet<&String> = species.flat_map(|species| species.names()).collect();
    let chosen: BTreeSet<usize> = (0..SHOWN).map(|k| k * last / (SHOWN - 1)).collect();
    let points: Vec<Point> = all.iter().flat_map(|(_, picture)| picture.points.iter().copied()).collect();
    Some(html! {
        section #frames {
            h2 { "The data" }
            p.aside {
                "Frames of the first run"
                @if fit.data.particles.max > Picture::PARTICLES { ", thinned to " (Picture::PARTICLES) " particles" }
                @if fit.data.dimension > 2 { ", along the first two of " (fit.data.dimension) " axes" }
                "."
            }
            @if fit.data.dimension == 1 {
                @let across = Axis::linear("frame of the run", bulk(all.iter().map(|(index, _)| **index as f64)));
                @let chart = Chart::new(across, Axis::linear("x", bulk(points.iter().map(|point| point[0]))));
                figure { (scatter(chart, &all, &names, |index, [x, _]| [index as f64, x])) }
            } @else {
                @let map = Chart::map(["x₁", "x₂"], &points);
                .panels.strip {
                    @for k in chosen {
                        @let title = format!("t = {}", rounded(all[k].1.time, 6));
                        (figure(&title, "", scatter(map.clone(), &all[k..=k], &names, |_, point| point)))
                    }
                }
            }
        }
    })
}

/// A species has the same colour in every frame, whichever others are there.
fn scatter(
    mut chart: Chart,
    pictures: &[(&u64, &Picture)],
    names: &BTreeSet<&String>,
    place: fn(u64, Point) -> Point,
) -> Chart {
    let of = |name: Option<&String>| {
        let particles = pictures.iter().flat_map(|&(&index, picture)| {
            let name =
                move |row: usize| picture.species.as_ref().map(|all| &all.names()[usize::from(all.kinds()[row])]);
            picture.points.iter().enumerate().map(move |(row, &point)| (name(row), place(index, point)))
        });
        Vec::from_iter(particles.filter(|(other, _)| *other == name).map(|(_, point)| point))
    };
    let size =
        if pictures.iter().map(|(_, picture)| picture.points.len()).sum::<usize>() > CROWD { " small" } else { "" };
    chart.dots(&format!("s0{size}"), of(None));
    for (k, name) in names.iter().enumerate() {
        chart.dots(&format!("s{k}{size}"), of(Some(name))).key(&printable(name));
    }
    chart
}
