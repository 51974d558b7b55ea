//! A fit as one page of HTML, with no script and nothing to fetch. Maud escapes every text and attribute.

mod agents;
mod chart;
mod course;
mod curves;
mod fields;
mod frames;
mod live;
mod modes;

use maud::{DOCTYPE, Markup, PreEscaped, Render, html};

use crate::{Fit, Status, Verdict};

impl Fit {
    /// The report: a whole HTML document that needs no network. `command` is shown as what made the fit, unless it is
    /// empty. A fit that was read from JSON has no frames to show.
    pub fn to_html(&self, command: &str) -> String {
        self.to_live_html(command, &[])
    }

    /// While the `course` of the fits so far is given, the page says that it is not final, and reloads itself.
    pub(crate) fn to_live_html(&self, command: &str, course: &[[f64; 2]]) -> String {
        let page = html! {
            (DOCTYPE)
            html lang="en" {
                head {
                    meta charset="utf-8";
                    meta name="viewport" content="width=device-width, initial-scale=1";
                    meta http-equiv="Content-Security-Policy" content="default-src 'none'; style-src 'unsafe-inline'";
                    @if !course.is_empty() { meta http-equiv="refresh" content=(live::RELOAD); }
                    title { "pairlaw: " (headline(self.verdict.status).1) }
                    style { (PreEscaped(include_str!("style.css"))) }
                }
                body {
                    main {
                        (live::banner(course))
                        (verdict(&self.verdict))
                        (curves::forces(self))
                        (live::narrowing(course))
                        (agents::terms(self))
                        @if let Some(own) = &self.course { (course::landscapes(own)) }
                        (self.results())
                        (agents::compared(self))
                        @if !self.spectrum.weighted.is_empty() { (self.checks()) }
                        (frames::frames(self).unwrap_or_default())
                        @if !command.is_empty() {
                            section #command { h2 { "The command" } pre { (prose(command)) } }
                        }
                        footer { "Made by pairlaw " (env!("CARGO_PKG_VERSION")) }
                    }
                }
            }
        };
        page.into_string()
    }

    fn results(&self) -> Markup {
        let facts = html! {
            dl { @for (label, text) in self.all_facts() {
                dt { (label) }
                dd { @match label {
                    "coupling" => (typeset(&text)),
                    "options" => (prose(&text)),
                    _ => (text),
                } }
            } }
        };
        html! {
            section #model {
                h2 { "The model and its potential" }
                p.equation { (typeset(&self.equation())) }
                .panels {
                    (figure("What was fitted", "The data as they were read, and the constants.", facts))
                    (curves::potentials(self))
                    (fields::general(self).unwrap_or_default())
                    (fields::outside(self).unwrap_or_default())
                }
                @if !self.warnings.is_empty() {
                    .warnings {
                        h3 { "Left out or assumed" }
                        ul { @for warning in &self.warnings { li { (prose(warning)) } } }
                    }
                }
            }
        }
    }

    fn checks(&self) -> Markup {
        html! {
            section #modes {
                h2 { "What the data can determine" }
                .panels {
                    (modes::spectra(&self.spectrum))
                    (modes::eigenfunctions(self).unwrap_or_default())
                    (modes::l_curve(&self.solver).unwrap_or_default())
                }
            }
            @if let Some(residuals) = modes::residuals(self) {
                section #residuals { h2 { "What the fit leaves over" } (residuals) }
            }
        }
    }
}

/// The name of a status, and its meaning in short and in full.
fn headline(status: Status) -> (&'static str, &'static str, &'static str) {
    match status {
        Status::Good => ("good", "Nothing speaks against this fit", "No check found the data at odds with the model."),
        Status::Weak => (
            "weak",
            "The data hold too little information",
            "Go by the band, which is still right, and not by the curve.",
        ),
        Status::Misfit => ("misfit", "The data contradict the model", "Rely on neither the curve below nor its band."),
    }
}

fn verdict(Verdict { status, reasons }: &Verdict) -> Markup {
    let (name, short, full) = headline(*status);
    html! {
        header #verdict class=(name) {
            p.status { "Verdict: " (name) }
            h1 { (short) }
            p { (full) }
            @if !reasons.is_empty() { ul { @for reason in reasons { li { (prose(reason)) } } } }
        }
    }
}

/// The title and the caption may be empty.
fn figure(title: &str, caption: &str, body: impl Render) -> Markup {
    html! {
        figure {
            figcaption {
                @if !title.is_empty() { h3 { (title) } }
                @if !caption.is_empty() { p { (caption) } }
            }
            div { (body) }
        }
    }
}

/// Keeps each option on one line. A browser would break it after the dashes.
fn prose(text: &str) -> Markup {
    html! {
        @for word in text.split_inclusive(' ') {
            @let bare = word.trim_end();
            @if bare.starts_with("--") && bare.len() < 20 { code { (bare) } (&word[bare.len()..]) } @else { (word) }
        }
    }
}

/// Lowers the subscripts `_ij` and `_{i<j}`.
fn typeset(formula: &str) -> Markup {
    let mut parts = formula.split('_');
    html! {
        (parts.next().unwrap_or_default())
        @for part in parts {
            @let bare = || part.split_at(part.find(|c: char| !c.is_ascii_lowercase()).unwrap_or(part.len()));
            @let (index, rest) = part.strip_prefix('{').and_then(|part| part.split_once('}')).unwrap_or_else(bare);
            sub { (index) } (rest)
        }
    }
}
