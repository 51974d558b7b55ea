//! A plot as inline SVG.
//!
//! Labels are placed by percentages, and the marks lie in an inner drawing that stretches. So a chart takes any width,
//! while its text and its lines keep their size.

use maud::{Markup, Render, html};

use crate::report::{rounded, ticks};

/// The side of the inner drawing.
const SIDE: f64 = 1000.0;

pub(super) type Point = [f64; 2];

#[derive(Clone)]
pub(super) struct Axis {
    label: String,
    /// Of a logarithmic axis, the exponents.
    pub ends: [f64; 2],
    logarithmic: bool,
}

impl Axis {
    pub fn linear(label: &str, [low, high]: [f64; 2]) -> Self {
        let middle = if low.is_finite() { low } else { 0.0 };
        let spread = (0.1 * middle.abs()).max(f64::from(middle == 0.0));
        let ends = if high - low > 1e-12 * low.abs() { [low, high] } else { [middle - spread, middle + spread] };
        Self { label: label.into(), ends, logarithmic: false }
    }

    /// Whole decades around the positive values.
    pub fn logarithmic(label: &str, values: impl IntoIterator<Item = f64>) -> Self {
        let [low, high] = extent(values.into_iter().map(f64::log10));
        Self { logarithmic: true, ..Self::linear(label, [(low - 0.05).floor(), (high + 0.05).ceil()]) }
    }

    pub fn span(&self) -> f64 {
        self.ends[1] - self.ends[0]
    }

    /// From 0 at the low end to 1 at the high one.
    pub fn share(&self, value: f64) -> f64 {
        (if self.logarithmic { value.log10() } else { value } - self.ends[0]) / self.span()
    }

    /// Each as a percentage, with its label.
    fn ticks(&self, count: f64) -> Vec<(f64, String)> {
        let tick = |tick: f64| {
            let label = if self.logarithmic { power_of_ten(tick) } else { rounded(tick, 12).replace('-', "−") };
            (100.0 * (tick - self.ends[0]) / self.span(), label)
        };
        let all = ticks(self.ends[0], self.ends[1], count).into_iter();
        all.filter(|tick| !self.logarithmic || tick.fract() == 0.0).map(tick).collect()
    }
}

/// The least and the greatest of the finite values.
pub(super) fn extent(values: impl IntoIterator<Item = f64>) -> [f64; 2] {
    let finite = values.into_iter().filter(|value| value.is_finite());
    finite.fold([f64::INFINITY, f64::NEG_INFINITY], |[low, high], value| [low.min(value), high.max(value)])
}

fn power_of_ten(exponent: f64) -> String {
    let raised = |c: char| c.to_digit(10).and_then(|digit| "⁰¹²³⁴⁵⁶⁷⁸⁹".chars().nth(digit as usize)).unwrap_or('⁻');
    format!("10{}", String::from_iter((exponent as i64).to_string().chars().map(raised)))
}

/// Marks are drawn in the order in which they are added. Their classes are those of `style.css`.
#[derive(Clone)]
pub(super) struct Chart {
    pub x: Axis,
    pub y: Axis,
    /// Whether a unit is as long on one axis as on the other.
    to_scale: bool,
    /// The class and the outline of each.
    marks: Vec<(String, String)>,
    keys: Vec<(String, String)>,
}

impl Chart {
    pub fn new(x: Axis, y: Axis) -> Self {
        Self { x, y, to_scale: false, marks: Vec::new(), keys: Vec::new() }
    }

    pub fn to_scale(x: Axis, y: Axis) -> Self {
        Self { to_scale: true, ..Self::new(x, y) }
    }

    /// A map that holds the points, but for a few strays.
    pub fn map(labels: [&str; 2], points: &[Point]) -> Self {
        let [x, y] = [0, 1].map(|axis| bulk(points.iter().map(|point| point[axis])));
        let (width, height) = (x[1] - x[0], y[1] - y[0]);
        let around = |[low, high]: [f64; 2], span: f64| [-0.5, 0.5].map(|side| low.midpoint(high) + side * span);
        // Neither a tower nor a sliver.
        let (x, y) = (around(x, width.max(height)), around(y, height.max(width / 2.0)));
        Self::to_scale(Axis::linear(labels[0], x), Axis::linear(labels[1], y))
    }

    /// A point that is not finite breaks the line.
    pub fn line(&mut self, class: &str, points: impl IntoIterator<Item = Point>) -> &mut Self {
        let places: Vec<Option<String>> = points.into_iter().map(|point| self.place(point)).collect();
        let pieces = places.split(Option::is_none).filter(|piece| piece.len() > 1);
        let outline = pieces.map(|piece| format!("M{}", Vec::from_iter(piece.iter().flatten().cloned()).join(" ")));
        self.mark(format!("line {class}"), outline.collect())
    }

    pub fn dots(&mut self, class: &str, points: impl IntoIterator<Item = Point>) -> &mut Self {
        let outline = points.into_iter().filter_map(|point| Some(format!("M{}h.01", self.place(point)?))).collect();
        self.mark(format!("dots {class}"), outline)
    }

    /// The area between a low and a high edge, from rows `[x, low, high]`.
    pub fn area(&mut self, class: &str, rows: impl IntoIterator<Item = [f64; 3]>) -> &mut Self {
        let (low, high): (Vec<Point>, Vec<Point>) =
            rows.into_iter().map(|[x, low, high]| ([x, low], [x, high])).unzip();
        let corners = Vec::from_iter(low.into_iter().chain(high.into_iter().rev()).filter_map(|at| self.place(at)));
        let outline = if corners.is_empty() { String::new() } else { format!("M{}z", corners.join(" ")) };
        self.mark(format!("area {class}"), outline)
    }

    /// Rectangles, each from its ends along both axes.
    pub fn cells(&mut self, class: &str, cells: impl IntoIterator<Item = [[f64; 2]; 2]>) -> &mut Self {
        let outline = |[x, y]: [[f64; 2]; 2]| {
            let corners = [(0, 0), (1, 0), (1, 1), (0, 1)].into_iter().map(|(i, j)| self.place([x[i], y[j]]));
            Some(format!("M{}z", corners.collect::<Option<Vec<_>>>()?.join(" ")))
        };
        self.mark(format!("area {class}"), cells.into_iter().filter_map(outline).collect())
    }

    /// Names the last mark in the legend.
    pub fn key(&mut self, name: &str) -> &mut Self {
        self.keys.extend(self.marks.last().map(|(class, _)| (class.clone(), name.into())));
        self
    }

    pub fn zero(&mut self) -> &mut Self {
        self.line("zero", self.x.ends.map(|x| [x, 0.0]))
    }

    fn mark(&mut self, class: String, outline: String) -> &mut Self {
        self.marks.push((class, outline));
        self
    }

    fn place(&self, [x, y]: Point) -> Option<String> {
        let shares = [self.x.share(x), 1.0 - self.y.share(y)];
        // Browsers give up on paths that go very far outside.
        let [x, y] = shares.map(|share| SIDE * share.clamp(-20.0, 20.0));
        shares.iter().all(|share| share.is_finite()).then(|| format!("{x:.1},{y:.1}"))
    }
}

/// The extent of the values with a margin, less any that lie far from the middle nine tenths.
pub(super) fn bulk(values: impl IntoIterator<Item = f64>) -> [f64; 2] {
    let mut sorted = Vec::from_iter(values);
    sorted.sort_by(f64::total_cmp);
    let [low, high] = extent(sorted[sorted.len() / 20..sorted.len() - sorted.len() / 20].iter().copied());
    let [low, high] = extent(sorted.into_iter().filter(|value| (2.0 * low - high..=2.0 * high - low).contains(value)));
    [low - 0.05 * (high - low), high + 0.05 * (high - low)]
}

/// The outline of a mark in the legend.
fn swatch(class: &str) -> &'static str {
    match class.split(' ').next() {
        Some("area") => "M0,1h22v10H0z",
        Some("dots") => "M11,6h.01",
        _ => "M1,6h20",
    }
}

impl Render for Chart {
    fn render(&self) -> Markup {
        let longest = |ticks: &[(f64, String)]| ticks.iter().map(|(_, text)| text.chars().count()).max().unwrap_or(0);
        // Long labels need more room each, and a phone has little.
        let count = if self.to_scale { 5.0 } else { 7.0 };
        let across = self.x.ticks(if longest(&self.x.ticks(count)) > 3 { 0.7 * count } else { count });
        let up = self.y.ticks(count);
        let (percent, margin) = (|at: f64| format!("{at:.2}%"), 28 + 7 * longest(&up));
        let shape = self.to_scale.then(|| format!("aspect-ratio:{:.3}", self.x.span() / self.y.span()));
        html! {
            .chart style={ "padding-left:" (margin) "px" } {
                svg.plot role="img" aria-label={ (self.y.label) " against " (self.x.label) } style=[shape] {
                    @for (at, text) in &across {
                        line.grid x1=(percent(*at)) x2=(percent(*at)) y2="100%" {}
                        text.tick x=(percent(*at)) y="100%" dy="17" text-anchor="middle" { (text) }
                    }
                    @for (at, text) in &up {
                        @let y = percent(100.0 - at);
                        line.grid y1=(y) y2=(y) x2="100%" {}
                        text.tick x="-6" y=(y) dy="4" text-anchor="end" { (text) }
                    }
                    svg.marks viewBox={ "0 0 " (SIDE) " " (SIDE) } preserveAspectRatio="none" {
                        @for (class, outline) in &self.marks { path class=(class) d=(outline) {} }
                    }
                    rect.frame width="100%" height="100%" {}
                    text.label x="50%" y="100%" dy="36" text-anchor="middle" { (self.x.label) }
                    svg.side y="50%" {
                        @let y = format!("-{}", margin - 14);
                        text.label transform="rotate(-90)" y=(y) text-anchor="middle" { (self.y.label) }
                    }
                }
            }
            @if !self.keys.is_empty() {
                ul.legend {
                    @for (class, name) in &self.keys {
                        li {
                            svg width="22" height="12" aria-hidden="true" { path class=(class) d=(swatch(class)) {} }
                            bdi { (name) }
                        }
                    }
                }
            }
        }
    }
}
