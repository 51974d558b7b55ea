//! The page, the text and the CSV. `tests/browser` looks at the page in a browser.

use pairlaw::{Fit, Frame, Given, Model, Sampling, Sketch, Sketcher, Species};
use serde_json::{Value, json};

use crate::command::Folder;
use crate::world::*;

const HOSTILE: [&str; 3] = ["=1+1", "</svg><script>alert(\"x\")</script>, & co", "a\n\u{1b}[2Jb"];

fn swarm() -> Fit {
    fit(SWARM.run(1), Given::default())
}

pub fn edited(fit: &Fit, edit: impl FnOnce(&mut Value)) -> Fit {
    let mut json = serde_json::to_value(fit).unwrap();
    edit(&mut json);
    serde_json::from_value(json).unwrap()
}

/// The same kernel for every ordered pair; unless `reciprocal`, changed a little for each.
fn with_species(fit: &Fit, names: &[&str], reciprocal: bool) -> Fit {
    edited(fit, |json| {
        let pairs = names.iter().flat_map(|a| names.iter().map(move |b| [a, b]));
        let kernel = |(number, between)| {
            let mut kernel = json["kernels"][0].clone();
            kernel["between"] = json!(between);
            kernel["phi"][100] = json!(if reciprocal { 0 } else { number });
            kernel
        };
        json["kernels"] = pairs.enumerate().map(kernel).collect();
    })
}

/// The section of a page with this id.
pub fn section(fit: &Fit, id: &str) -> Option<String> {
    let page = fit.to_html("");
    Some(page.split_once(&format!("<section id=\"{id}\">"))?.1.split_once("</section>")?.0.into())
}

#[test]
fn the_command_writes_the_page_of_the_library_and_keeps_off_the_data() {
    let folder = Folder::new();
    for _ in 0..2 {
        assert_eq!(folder.run("fit swarm.csv --report it's.html").status, 0);
    }
    assert_eq!(folder.read("it's.html"), swarm().to_html("pairlaw fit swarm.csv --report \"it's.html\""));
    folder.refuses("fit swarm.csv --report swarm.csv", 1, &["would overwrite"]);
}

#[test]
fn the_force_is_put_into_words() {
    let force = section(&swarm(), "force").unwrap();
    let words: Vec<&str> = force.split_once("shows ").unwrap().1.split([' ', ',']).collect();
    assert_eq!((words[0], words[7]), ("repulsion", "attraction"), "{words:?}");
    // The true force changes its sign at 1.12.
    assert!(words[4].parse::<f64>().unwrap() < 1.12 && words[9].parse::<f64>().unwrap() > 1.12);
    let free = fit(World { phi: |_| 0.0, ..SWARM }.run(1), Given::default());
    assert!(section(&free, "force").unwrap().contains("No force stands out"));
}

#[test]
fn saved_fits_have_no_positions_and_render_without_what_they_lack() {
    let (fit, has) = (swarm(), |fit: &Fit| ["force", "residuals", "frames"].map(|id| section(fit, id).is_some()));
    assert_eq!([has(&fit), has(&edited(&fit, |_| {}))], [[true; 3], [true, true, false]]);
    let bare = edited(&fit, |json| json["diagnostics"] = json!(pairlaw::Diagnostics::default()));
    assert_eq!(has(&bare), [true, false, false]);
    let blind = edited(&fit, |json| json["kernels"][0]["observed"] = json!(vec![false; fit.kernel().r.len()]));
    assert!(section(&blind, "force").unwrap().contains("Too few pairs"));
}

#[test]
fn slices_and_sketch_files_show_the_frames_of_the_whole_first_run() {
    let (frames, shown) = (SWARM.run(1), |sketch: &Sketch| section(&sketch.solve(SWARM.given()).unwrap(), "frames"));
    let slice = |range| {
        let mut sketcher = Sketcher::new(Model::default()).unwrap().slice(range);
        frames.iter().for_each(|frame| sketcher.push(frame.clone()).unwrap());
        Sketch::read(&sketcher.finish().to_bytes().unwrap()[..]).unwrap()
    };
    let (whole, mut joined) = (shown(&slice(0..41)).unwrap(), slice(9..41));
    assert!(whole.contains("t = 0<") && whole.contains("t = 2<") && !whole.contains("thinned"));
    joined.merge(&slice(0..9)).unwrap();
    joined.merge(&sketch(Model::default(), &[SWARM.run(2)])).unwrap();
    assert_eq!(shown(&joined).unwrap(), whole);
}

#[test]
fn large_frames_are_thinned_and_keep_their_species() {
    let kinds: Vec<usize> = (0..1500).map(|row| row % 3).collect();
    let typed = |frame: Frame| frame.with_species(Species::new(&HOSTILE, &kinds).unwrap()).unwrap();
    let frames = World { particles: 1500, frames: 4, substeps: 1, ..SWARM }.run(1).into_iter().map(typed).collect();
    let shown = section(&fit(frames, SWARM.given()), "frames").unwrap();
    // The legends have a dot for each species.
    assert_eq!(shown.matches("h.01").count(), 4 * (600 + 3));
    assert!(shown.contains("thinned to 600") && shown.contains("&lt;script&gt;") && !shown.contains("<script"));
}

#[test]
fn the_first_eigenfunction_of_a_gaussian_cloud_is_linear() {
    let fit = fit(World { phi: |r| r, nu: 1.0, particles: 200, substeps: 2, ..SWARM }.run(1), Given::default());
    let size = mean_over_pairs(&fit, |r, _, _, _| r * r).sqrt();
    let values = fit.diagnostics.points.iter().zip(&fit.diagnostics.eigenfunctions[0]);
    let gaps: Vec<f64> = values.filter(|(r, _)| r[0] < 4.0).map(|(r, value)| (value[0] - r[0] / size).abs()).collect();
    assert!(gaps.len() > 50);
    gaps.into_iter().for_each(|gap| assert_below(gap, 0.1));
}

#[test]
fn residuals_show_when_the_force_changes() {
    let memory = |fit: &Fit| {
        let parts = &fit.diagnostics.residuals[0];
        parts.windows(2).map(|pair| pair[0] * pair[1]).sum::<f64>() / parts.len() as f64
    };
    assert_below(memory(&swarm()).abs(), 0.4);
    let mut time = 0.0;
    let squeezed = SWARM.run_with(1, |x, step| {
        time += step;
        x.iter_mut().for_each(|x| *x *= 1.0 - f64::from(time > 1.0) * 0.5 * step);
    });
    let changed = fit(squeezed, Given::default());
    assert_below(0.6, memory(&changed));
    let (frames, parts) = (&changed.diagnostics.frames, &changed.diagnostics.residuals[0]);
    let jump = (1..parts.len()).max_by(|&a, &b| (parts[a] - parts[a - 1]).total_cmp(&(parts[b] - parts[b - 1])));
    assert_eq!(frames[jump.unwrap()], 20.5);
}

#[test]
fn sums_that_have_no_place_in_time_give_no_residuals() {
    let fresh = sketch(
        Model::default().sampling(Sampling::Independent).confinement(pairlaw::Confinement::None),
        &[SWARM.run(1)],
    );
    let tiny = World { phi: |r| r, nu: 0.5, particles: 6, frames: 20_000, substeps: 1, ..SWARM };
    for (sketch, why) in [(fresh, "Fresh samples"), (sketch(Model::default(), &[tiny.run(1)]), "out of order")] {
        let fit = sketch.solve(Given::default()).unwrap();
        assert!(fit.diagnostics.frames.is_empty() && section(&fit, "residuals").unwrap().contains(why));
    }
}

#[test]
fn every_model_has_its_equation_and_its_constants() {
    let (fit, estimate) = (swarm(), json!({"value": 0.25, "sd": 0.01}));
    let sum = "Σ_j φ(r_ij) (X_i − X_j)/r_ij";
    let cases = [
        (json!({"stepping": "continuous"}), format!("dX_i = −(1/N) {sum} dt + √(2ν) dB_i"), "continuous: "),
        (json!({"stepping": "either"}), format!("dX_i = −(1/N) {sum} dt + √(2ν) dB_i"), "the band covers both"),
        (
            json!({"stepping": "discrete", "coupling": "neighbours", "window": [[0, 5], [1, 2]]}),
            format!("X_i ← X_i − (1/n_i) {sum} Δt + √(2νΔt) ξ_i"),
            "[0, 5] × [1, 2], part of",
        ),
        (
            json!({"order": 2, "coupling": "sum", "walls": [[0, null], [null, 2]]}),
            format!("dX_i = V_i dt,  dV_i = −{sum} dt − γV_i dt + √(2ν) dB_i"),
            "[0, ∞] × [−∞, 2]",
        ),
    ];
    for (model, equation, words) in cases {
        let fit = edited(&fit, |json| {
            json["model"].as_object_mut().unwrap().extend(model.as_object().unwrap().clone());
            (json["friction"], json["localisation"]) = (estimate.clone(), estimate.clone());
        });
        assert_eq!(fit.to_string().lines().next().unwrap(), equation);
        for output in [fit.to_string(), fit.to_html("")] {
            assert!(
                [words, "friction γ", "0.25 ± 0.01, estimated: the local"].iter().all(|part| output.contains(part))
            );
            assert_eq!(output.contains("acceleration"), fit.model.order == 2);
        }
    }
}

#[test]
fn reciprocal_pairs_are_shown_once() {
    let fit = swarm();
    assert_eq!(fit.to_csv(), fit.kernel().to_csv());
    for (reciprocal, titles) in [
        (true, &["Between A and A", "Between A and B", "Between B and B"][..]),
        (false, &["Between A and A", "What B does to A", "What A does to B", "Between B and B"]),
    ] {
        let both = with_species(&fit, &["A", "B"], reciprocal);
        let (text, page) = (both.to_string(), section(&both, "force").unwrap());
        assert_eq!(Vec::from_iter(text.lines().filter_map(|line| line.strip_suffix(':'))), titles);
        assert_eq!(Vec::from_iter(page.split("<h3>").skip(1).map(|rest| rest.split('<').next().unwrap())), titles);
        assert_eq!(both.to_csv().lines().count(), 1 + titles.len() * fit.kernel().r.len());
    }
}

#[test]
fn names_stay_text() {
    let fit = with_species(&swarm(), &[&HOSTILE[..], &["-1", "@x"]].concat(), true);
    let (page, text, csv) = (fit.to_html(HOSTILE[1]), fit.to_string(), fit.to_csv());
    assert!(!page.contains("<script") && page.contains("&lt;/svg&gt;&lt;script&gt;alert(&quot;x&quot;)"));
    assert!([&page, &text, &csv].iter().all(|output| output.contains("a��[2Jb") && !output.contains('\u{1b}')));

    let mut reader = csv::Reader::from_reader(csv.as_bytes());
    assert_eq!(
        Vec::from_iter(reader.headers().unwrap()).join(","),
        format!("{},species,partner,potential_low,potential_high", pairlaw::CSV_HEADER)
    );
    let mut names: Vec<String> = reader.records().map(|row| row.unwrap()[7].into()).collect();
    names.dedup();
    assert_eq!(names, ["'=1+1", HOSTILE[1], "a��[2Jb", "-1", "'@x"]);
}

#[test]
fn the_short_table_shows_a_force_that_acts_only_nearby() {
    let mut fit = swarm();
    let kernel = &mut fit.kernels[0];
    let (far, count) = (kernel.r[kernel.r.len() - 1], kernel.r.len());
    kernel.r.iter_mut().for_each(|r| *r *= 40.0 / far);
    let shifted = |by: f64| Vec::from_iter(kernel.r.iter().map(|r| Some(5.0 * (r - 1.0).min(0.0) + by)));
    (kernel.low, kernel.phi, kernel.high, kernel.observed) =
        (shifted(-0.1), shifted(0.0), shifted(0.1), vec![true; count]);
    let text = fit.to_string();
    let row = |line: &str| line.split_whitespace().map(|word| word.parse().ok()).collect::<Option<Vec<f64>>>();
    let rows = Vec::from_iter(text.lines().filter_map(row).filter(|row| row.len() == 4));
    assert!(rows.iter().filter(|row| row[3] < 0.0).count() >= 3 && rows.last().unwrap()[0] > 30.0, "{text}");
}
