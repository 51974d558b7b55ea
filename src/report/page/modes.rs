//! What the data can determine, and what the fit leaves over: spectra, eigenfunctions, the L-curve and residuals.

use maud::{Markup, html};

use super::chart::{Axis, Chart, Point, bulk, extent};
use super::{curves, fields, figure};
use crate::base::rounded;
use crate::report::words::counted;
use crate::{Diagnostics, Fit, Sampling, Solved, Spectrum, Vector};

pub(super) fn spectra(spectrum: &Spectrum) -> Markup {
    let Spectrum { weighted, unweighted, picard, noise, identifiable, .. } = spectrum;
    let ratios =
        |parts: &[f64], values: &[f64]| Vec::from_iter(parts.iter().zip(values).map(|(part, value)| part / value));
    let ratios = [ratios(&picard[0], weighted), ratios(&picard[1], unweighted)];
    let series = |k: usize| [("|uᵀb|", &picard[k][..]), ("|uᵀb| / eigenvalue", &ratios[k])];
    let both = by_mode("eigenvalue", &[("weighted, on L²(ρ̄)", weighted), ("unweighted, on L²", unweighted)]);
    let mut first = by_mode("coefficient", &series(0));
    first.line("noise", numbered(noise).map(|[k, sd]| [k, 3.0 * sd])).key("3 × the noise of uᵀb");
    let above = format!("The data rise above their noise in {}.", counted(*identifiable as u64, "mode"));
    let growing = "Where the ratio grows, an inverse without a prior amplifies noise.";
    html! {
        (figure("Spectra", "The smaller its eigenvalue, the less a shape of force shows in the motion.", both))
        (figure("Picard plot, weighted", &above, first))
        (figure("Picard plot, unweighted", growing, by_mode("coefficient", &series(1))))
    }
}

fn numbered(values: &[f64]) -> impl Iterator<Item = Point> {
    (1..).zip(values).map(|(k, &value)| [f64::from(k), value])
}

fn by_mode(label: &str, series: &[(&str, &[f64])]) -> Chart {
    let count = series.iter().map(|(_, values)| values.len()).max().unwrap_or(0);
    let values = || series.iter().flat_map(|(_, values)| values.iter().copied());
    // Anything smaller is rounding.
    let floor = 1e-12 * extent(values())[1];
    let up = Axis::logarithmic(label, values().map(|value| value.max(floor)));
    let mut chart = Chart::new(Axis::linear("mode", [0.0, count.max(5) as f64 + 1.0]), up);
    for (k, (name, values)) in series.iter().enumerate() {
        chart.line(&format!("s{k}"), numbered(values)).key(name).dots(&format!("s{k}"), numbered(values));
    }
    chart
}

pub(super) fn eigenfunctions(fit: &Fit) -> Option<Markup> {
    let Diagnostics { points, eigenfunctions, .. } = &fit.diagnostics;
    if points.first()?.len() > 1 {
        let exact = |value: &Vec<f64>| Vector { value: value.clone(), low: value.clone(), high: value.clone() };
        return Some(html! {
            @for (k, values) in (1..).zip(eigenfunctions) {
                @let samples = points.iter().map(Vec::as_slice).zip(values.iter().map(exact)).collect();
                (figure(&format!("Eigenfunction {k}"), "", fields::field("z", "ψ(z)", samples)))
            }
        });
    }
    let curve = |k: usize| points.iter().zip(&eigenfunctions[k]).map(|(x, value)| [x[0], value[0]]);
    // They grow large where hardly a pair lies, and have a root mean square of one.
    let [low, high] = bulk((0..eigenfunctions.len()).flat_map(curve).map(|[_, value]| value.clamp(-4.0, 4.0)));
    let up = Axis::linear("eigenfunction ψ", [low.min(0.0), high]);
    let mut chart = match &fit.kernels[..] {
        [kernel] if !fit.model.general => curves::shaded(kernel, "distance r", up)?,
        _ => {
            let across = if fit.model.general { "displacement z" } else { "distance r" };
            Chart::new(Axis::linear(across, extent(points.iter().map(|x| x[0]))), up)
        }
    };
    chart.zero();
    for k in 0..eigenfunctions.len() {
        chart.line(&format!("s{k} {}", if k == 0 { "bold" } else { "fine" }), curve(k)).key(&format!("mode {}", k + 1));
    }
    Some(figure("Leading eigenfunctions", "The shapes of force that show best, from the weighted spectrum.", chart))
}

pub(super) fn l_curve(solver: &Solved) -> Option<Markup> {
    let (name, chosen) =
        solver.lambda.map(|lambda| ("λ =", lambda)).or(solver.rank.map(|rank| ("rank", rank as f64)))?;
    let &[_, residual, norm] = solver.l_curve.iter().find(|point| point[0] == chosen)?;
    // The ends run over many decades, and would hide the corner.
    let axis = |label: &str, k: usize, corner: f64| {
        let near = |value: &f64| (1e-3 * corner..=1e3 * corner).contains(value);
        Axis::logarithmic(label, solver.l_curve.iter().map(|point| point[k]).filter(near))
    };
    let mut chart = Chart::new(axis("residual", 1, residual), axis("norm of the estimate", 2, norm));
    let points = || solver.l_curve.iter().map(|&[_, residual, norm]| [residual, norm]);
    chart.line("s0", points()).dots("s0 small", points());
    chart.dots("s1 large", [[residual, norm]]).key(&format!("chosen: {name} {}", rounded(chosen, 3)));
    Some(figure("L-curve", "Its corner trades a close fit against a small estimate.", chart))
}

pub(super) fn residuals(fit: &Fit) -> Option<Markup> {
    let Diagnostics { frames, residuals, eigenfunctions, .. } = &fit.diagnostics;
    let title = "Residuals over time";
    if frames.len() < 2 {
        let why = match (fit.model.sampling, frames.len()) {
            (Sampling::Independent, _) => "Fresh samples are fitted over all times at once, so there are none to show.",
            (_, 0) => "Very many small frames are added out of order, so there are none to show.",
            _ => "The runs are too short to show any.",
        };
        return (!eigenfunctions.is_empty()).then(|| figure(title, why, html! {}));
    }
    let top = 1.1 * extent(residuals.iter().flatten().map(|part| part.abs()))[1].max(3.0);
    let ends = [1.5 * frames[0] - 0.5 * frames[1], frames[frames.len() - 1] + 0.5 * (frames[1] - frames[0])];
    let mut chart = Chart::new(Axis::linear("frame of the run", ends), Axis::linear("residual / scatter", [-top, top]));
    chart.area("band pale", ends.map(|frame| [frame, -2.0, 2.0])).key("twice the scatter").zero();
    for (k, parts) in residuals.iter().enumerate() {
        let points = || frames.iter().zip(parts).map(|(&frame, &part)| [frame, part]);
        chart.line(&format!("s{k} thin"), points()).dots(&format!("s{k}"), points()).key(&format!("mode {}", k + 1));
    }
    let caption = "Along the leading eigenfunctions. Noise has no pattern; a trend or a jump means that something \
                   changes which the model holds fixed.";
    Some(figure(title, caption, chart))
}
