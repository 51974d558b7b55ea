//! What the page says while the frames are still being read.

use maud::{Markup, html};

use super::chart::{Axis, Chart, extent};
use super::figure;
use crate::base::rounded;

/// Seconds between two reloads of the page.
pub(super) const RELOAD: u32 = 3;

/// `course` has the frames of each fit so far, and the width of its band as a share of the force.
pub(super) fn banner(course: &[[f64; 2]]) -> Markup {
    html! {
        @if let Some(&[frames, share]) = course.last() {
            p #live .warnings {
                b { "Still reading. " } "This is the fit of the first " (frames) " frames"
                @if share.is_finite() { ", and its band is " (rounded(100.0 * share, 2)) "% of the force" }
                ". The page reloads itself until the fit is final."
            }
        }
    }
}

pub(super) fn narrowing(course: &[[f64; 2]]) -> Markup {
    let points = course.iter().map(|&[frames, share]| [frames, 100.0 * share]).filter(|[_, y]| y.is_normal());
    let points = Vec::from_iter(points);
    html! {
        @if points.len() > 1 {
            @let across = Axis::linear("frames", [0.0, extent(points.iter().map(|point| point[0]))[1]]);
            @let up = Axis::linear("band, in % of the force", [0.0, 1.1 * extent(points.iter().map(|point| point[1]))[1].min(100.0)]);
            @let caption = "The width of the band, as a root mean square over the pairs. --until goes by it.";
            section #course {
                h2 { "How the band narrows" }
                .panels.whole { (figure("", caption, &*Chart::new(across, up).line("s0 bold", points))) }
            }
        }
    }
}
