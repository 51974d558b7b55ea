//! What is made of the fit of agents: its text, CSV and page, its simulation and its check. The fit is written here,
//! so that its curves are known.

use std::sync::LazyLock;

use pairlaw::{Agreement, Checker, Fit, Frame, Given, Law, Simulation};
use serde_json::{Value, json};

use crate::report::{edited, section};
use crate::simulation::{Spaced, frames, typed};
use crate::world::*;

/// Of particles, and without a spectrum or diagnostics.
static BARE: LazyLock<Fit> = LazyLock::new(|| {
    edited(&fit(World { particles: 30, frames: 10, ..SWARM }.run(1), Given::default()), |json| {
        ["weighted", "unweighted", "noise"].into_iter().for_each(|name| json["spectrum"][name] = json!([]));
        json["diagnostics"] = json!({"points": [], "eigenfunctions": [], "frames": [], "residuals": []});
        (json["kernels"], json["nu"]) =
            (json!([table(["r", "phi"], |r| r)]), json!({"value": 0.02, "estimated": false}));
    })
});

/// Up to 8, with a band of ±0.1.
fn table([across, up]: [&str; 2], curve: impl Fn(f64) -> f64) -> Value {
    let x = Vec::from_iter((0..=400).map(|k| f64::from(k) / 50.0));
    let [value, low, high] = [0.0, -0.1, 0.1].map(|shift| Vec::from_iter(x.iter().map(|&x| curve(x) + shift)));
    let (rho, observed) = (Vec::from_iter(x.iter().map(|x| (-x).exp())), vec![true; x.len()]);
    let potential = vec![(); x.len()];
    json!({across: x, up: value, "low": low, "high": high, "potential": potential, "rho": rho, "observed": observed})
}

fn flock(psi: f64, speed: f64) -> Fit {
    edited(&BARE, |json| {
        (json["model"]["order"], json["model"]["stepping"]) = (json!(2), json!("continuous"));
        json["alignment"] = json!([table(["r", "psi"], |r| psi * (-r).exp())]);
        json["propulsion"] = table(["speed", "value"], |v| 2.0 * v * (speed - v));
    })
}

fn typed_flock() -> Simulation {
    typed("r", |s| {
        (s.particles, s.dt, s.frames, s.system.nu, s.system.friction, s.speed) =
            (30, 0.05, 81, 0.02, Some(0.0), Some(1.0));
        s.system.alignment = vec![(None, "4*exp(-r)".parse().unwrap())];
        s.system.propulsion = Law::of_speed("2*v*(1 - v)").ok();
    })
}

/// With every result that a fit of order 2 can have.
fn whole() -> Fit {
    edited(&flock(4.0, 1.0), |json| {
        let cell = |value: f64| json!({"value": value, "sd": 0.1});
        json["force_map"] = json!({
            "ahead": [-1, 0, 1], "aside": [0, 1, 2],
            "speeding": [[cell(-1.0), null], [cell(2.0), cell(0.1)]],
            "turning": [[null, null], [cell(-1.0), cell(3.0)]],
        });
        json["compared"] = json!([
            {"options": "--alignment <b>\u{1b}", "error": 0.25, "behind": 0.0, "chosen": true},
            {"options": "", "error": 0.5, "behind": 12.0, "chosen": false},
        ]);
        let model = &mut json["model"];
        (model["coupling"], model["nearest"], model["view"]) = (json!("neighbours"), json!(6), json!(270));
        (model["arena"], model["options"]) = (json!({"centre": [1, 2], "radius": 9}), json!("--alignment --nearest 6"));
        json["explained"] = json!({"total": 0.1, "pairs": 0.05, "longer": {"time": 0.25, "total": 0.4, "pairs": 0.2}});
        json["interaction"] = json!({"p_value": 0.002, "shifted": true});
    })
}

fn swimmers(speed: f64) -> Fit {
    let drive =
        json!({"speed": {"value": speed, "sd": 0.01}, "persistence": {"value": 3, "sd": 0.1}, "fixed_length": true});
    edited(&BARE, |json| (json["drive"], json["model"]["stepping"]) = (drive, json!("continuous")))
}

#[test]
fn the_text_and_the_page_show_every_result() {
    let (fit, text) = (whole(), whole().to_string());
    let rows = Vec::from_iter(text.lines().map(|line| Vec::from_iter(line.split_whitespace()).join(" ")));
    assert!(rows[0].contains("+ (1/n_i) Σ_j ψ(r_ij) (V_j − V_i) dt + f(|V_i|) V_i/|V_i| dt + √(2ν) dB_i"), "{text}");
    for row in [
        "walls round, of radius 9 about (1, 2)",
        "nearest each particle feels only its 6 nearest",
        "view 270° wide, about the velocity",
        "interaction found (p = 0.002 against the same tracks shifted in time)",
        "explained 10.0% of the accelerations, held out; the pair terms add 5.0%. Over a time of 0.25: 40.0% and 20.0%",
        "options --alignment --nearest 6",
        "50% 12.0 no options",
        "1 1.472 1.372 1.572",
        "2 -4 -4.1 -3.9",
        "0.5 + · − +",
        "-0.5 −",
    ] {
        assert!(rows.iter().any(|own| own == row), "{row} is not in {text}");
    }
    assert!(!text.contains("spectrum") && !text.contains('\u{1b}') && !text.contains('γ'), "{text}");
    assert!(swimmers(2.0).to_string().contains("+ U_i dt") && swimmers(2.0).to_string().contains("time 3 ± 0.1"));

    assert!(section(&fit, "alignment").unwrap().contains("the band shows alignment from 0 to 3.7"));
    assert!(section(&fit, "propulsion").unwrap().contains("speeding up from 0.06 to 0.96, then slowing down"));
    // The cell ahead and far aside turns the agent most, on the right and on the left.
    let strongest = r#"shade3" d="M750.0,500.0 1000.0,500.0 1000.0,0.0 750.0,0.0zM250.0,500.0 0.0,500.0"#;
    assert!(section(&fit, "map").unwrap().split_once("The turning force").unwrap().1.contains(strongest));
    assert!(section(&fit, "compared").unwrap().contains("&lt;b&gt;"));
    assert!(section(&fit, "modes").is_none() && !fit.to_html("").contains("NaN"));
}

#[test]
fn the_csv_has_columns_for_every_term() {
    let cell = |fit: Fit, [key, at]: [&str; 2], column: &str| {
        let csv = fit.to_csv();
        let rows = Vec::from_iter(csv.lines().map(|line| Vec::from_iter(line.split(','))));
        assert!(csv.starts_with(pairlaw::CSV_HEADER) && rows.iter().all(|row| row.len() == rows[0].len()));
        let [key, column] = [key, column].map(|name| rows[0].iter().position(|own| *own == name).unwrap());
        rows.iter().find(|row| row[key] == at).unwrap()[column].parse::<f64>().unwrap()
    };
    assert_below((cell(whole(), ["r", "1.0"], "psi_low") - 4.0 / 1f64.exp() + 0.1).abs(), 1e-9);
    assert_below((cell(whole(), ["speed", "2.0"], "f_high") + 3.9).abs(), 1e-9);
    assert_below((cell(whole(), ["ahead", "0.5"], "speeding_high") - 2.196).abs(), 1e-4);
    assert_below((cell(swimmers(2.0), ["drive", "2.0"], "persistence_low") - 2.804).abs(), 1e-4);
}

#[test]
fn lammps_and_a_simulation_refuse_what_they_cannot_run() {
    let with = |name: &str, value: Value| edited(&BARE, |json| json["model"][name] = value);
    for fit in
        [flock(4.0, 1.0), swimmers(1.0), with("speed", json!(1)), with("nearest", json!(3)), with("view", json!(90))]
    {
        assert!(fit.to_lammps_table().unwrap_err().to_string().contains("cannot hold"));
    }
    assert_eq!(frames(&Simulation::from_fit(&whole(), None).unwrap(), 0).len(), 10);
    for (place, value, field) in [
        ("/model/nearest", json!(0), "model.nearest"),
        ("/model/view", json!(361), "model.view"),
        ("/model/speed", json!(-1), "model.speed"),
        ("/model/arena/radius", json!(0), "model.arena"),
        ("/model/arena/centre", json!([1, 2, 3]), "model.arena"),
        ("/model/order", json!(1), "alignment"),
        ("/alignment/0/psi/3", json!(1e300), "alignment"),
        ("/propulsion/speed/0", json!(-1), "propulsion"),
        ("/drive", serde_json::to_value(swimmers(1.0).drive).unwrap(), "drive"),
        ("/force_map/aside", json!([0, 1]), "force_map"),
        ("/compared/0/error", json!(-1), "compared"),
        ("/explained/longer/time", json!(0), "explained.longer"),
    ] {
        let damaged = edited(&whole(), |json| *json.pointer_mut(place).unwrap() = value);
        let error = Simulation::from_fit(&damaged, None).unwrap_err().to_string();
        assert!(error.contains(&format!("its {field} is")), "{error}");
    }
}

#[test]
fn a_fit_runs_as_its_formulas_do() {
    let typed = typed_flock().spaced(0.05, 10);
    let mut fitted = typed.clone();
    fitted.system = Simulation::from_fit(&flock(4.0, 1.0), None).unwrap().system;
    let [typed, fitted] = [typed, fitted].map(|own| frames(&own, 0).remove(9));
    typed.positions().iter().zip(fitted.positions()).for_each(|(a, b)| assert_below((a - b).abs(), 1e-3));
}

#[test]
fn a_check_sees_a_wrong_alignment_or_speed() {
    let check = |fit: Fit, data: &[Frame]| {
        let mut checker = Checker::new(&fit).unwrap();
        let tracked = |frame: &Frame| anonymous(frame, frame.positions().into()).with_ids(frame.ids().unwrap().into());
        data.iter().for_each(|frame| checker.push(tracked(frame).unwrap()).unwrap());
        let check = checker.finish(8, 0, |_| ()).unwrap();
        assert!(check.strength.is_none());
        (check.verdict, check.polarisation.unwrap().agrees(), check.speed.unwrap().agrees())
    };
    let data = frames(&typed_flock(), 0);
    assert_eq!(check(flock(4.0, 1.0), &data), (Agreement::Agrees, true, true));
    assert!(matches!(check(flock(0.0, 1.0), &data), (Agreement::Differs, false, _)));
    assert!(matches!(check(flock(4.0, 1.5), &data), (Agreement::Differs, _, false)));

    let data = frames(&Simulation::from_fit(&swimmers(2.0), None).unwrap().spaced(0.05, 60), 0);
    assert_eq!(check(swimmers(2.0), &data), (Agreement::Agrees, true, true));
    assert!(matches!(check(swimmers(1.5), &data), (Agreement::Differs, _, false)));
}
