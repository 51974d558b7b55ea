use pairlaw::read::Timing;

use crate::lammps::dump;
use crate::npy::array;
use crate::{read, refused};

fn table(name: &str, stamps: &[f64]) -> String {
    stamps.iter().fold(format!("{name},x\n"), |text, stamp| format!("{text}{stamp},1\n{stamp},2\n"))
}

#[test]
fn steps_are_never_taken_for_times_in_silence() {
    let steps = table("step", &[100.0, 200.0, 300.0, 500.0]);
    for (flags, timing, times) in [
        ("", Timing::Frames, [1.0, 2.0, 3.0, 5.0]),
        ("timestep=0.5", Timing::Timestep(0.5), [50.0, 100.0, 150.0, 250.0]),
        ("dt=2 timestep=0.5", Timing::Dt(2.0), [2.0, 4.0, 6.0, 10.0]),
    ] {
        let reading = read(&steps, flags);
        assert_eq!((reading.description.timing, reading.times()), (timing, times.to_vec()));
    }
    let whole = table("time", &[0.0, 1.0]);
    read(&whole, "").warns("if they count steps");
    assert!(read(&whole, "timeless").warnings.is_empty());
    assert_eq!(read(&whole, "timestep=3").times(), [0.0, 3.0]);
    refused(table("time", &[0.0, 0.5]), "timestep=3", &["only times", "--dt"]);
}

#[test]
fn rounded_times_are_kept_or_snapped_to_dt() {
    let stamps = [0.0, 0.033, 0.067, 0.1, 0.167, 0.2];
    assert_eq!(read(table("t", &stamps), "").times(), stamps);
    let snapped = read(table("t", &stamps), "dt=2");
    assert_eq!(snapped.times(), [0.0, 2.0, 4.0, 6.0, 10.0, 12.0]);
    assert!(snapped.warnings.is_empty());
}

#[test]
fn times_that_were_rounded_from_a_grid_are_put_back_on_it() {
    for rate in [30.0, 60.0, 120.0, 240.0] {
        let frames: Vec<f64> = (0..300).filter(|frame| frame % 17 != 5).map(f64::from).collect();
        let text =
            table("time", &frames.iter().map(|frame| (1000.0 * frame / rate).round() / 1000.0).collect::<Vec<_>>());
        assert_eq!(read(&text, "dt=1").times(), frames, "{rate}");
        for (time, frame) in read(&text, "").times().into_iter().zip(&frames) {
            assert!((time * rate - frame).abs() <= 1e-3 * frame, "{rate}: {time}");
        }
    }
    let uneven = [0.0, 0.41, 0.9, 1.7, 2.1, 2.77, 3.2, 4.4, 5.05, 5.5, 6.0];
    assert_eq!(read(table("time", &uneven), "").times(), uneven);
}

#[test]
fn labels_with_one_number_are_times() {
    let labelled = |labels: [&str; 3]| {
        labels.iter().fold("timepoint,x\n".to_owned(), |text, label| format!("{text}{label},1\n{label},2\n"))
    };
    for (labels, times) in [
        (["day 10", "Day 3", "day -1"], [-1.0, 3.0, 10.0]),
        (["E7.5", "E10", "E8.25"], [7.5, 8.25, 10.0]),
        (["1 day", "2 days", "12 days"], [1.0, 2.0, 12.0]),
        (["D-0", "D-2", "D-7"], [0.0, 2.0, 7.0]),
    ] {
        let reading = read(labelled(labels), "");
        assert_eq!(
            (reading.description.timing, reading.times(), reading.warnings),
            (Timing::File, times.to_vec(), vec![])
        );
    }
    assert_eq!(read(labelled(["step 0", "step 5", "step 10"]), "").description.timing, Timing::Frames);
    refused(labelled(["6h", "12h", "2m"]), "", &["line 6", "'2m'", "one unit"]);
    refused(labelled(["week 1 day 2", "week 1 day 3", "week 1 day 4"]), "", &["line 2", "nor a label"]);
}

#[test]
fn an_unusual_smallest_spacing_is_noticed() {
    read(dump([0, 100, 200, 300, 310]), "dt=1").warns("usually 100 apart in the file, but the closest only 10");
    let steps = || (0..100).map(|frame| 100 * frame).chain([9910]);
    refused(dump(steps()), "dt=1", &["frame 100", "10 after", "100 apart", "--timestep"]);
    assert_eq!(read(dump(steps()), "timestep=1").times()[100], 9910.0);
    assert_eq!(read(dump(steps()), "timeless").snapshots.len(), 101);
    let held_whole = table("step", &steps().map(|step| step as f64).collect::<Vec<_>>());
    assert_eq!(read(held_whole, "dt=1").times()[100], 991.0);
}

#[test]
fn frames_are_selected_in_each_run_after_the_time_scale_is_set() {
    let runs = array("2, 6, 2, 1", 0..24);
    let reading = read(&runs, "dt=0.5 frames=1:5:2");
    assert_eq!(reading.times(), [0.5, 1.5, 0.5, 1.5]);
    assert_eq!(reading.starts(), [true, false, true, false]);
    assert_eq!(reading.positions()[3], [18.0, 19.0]);
    refused(&runs, "frames=6:", &["in: --frames selects none of the 12 frames"]);
}

#[test]
fn the_durations_of_polars_become_seconds() {
    for flags in ["", "columns=time=micros"] {
        read(crate::sample("durations.parquet"), flags).is_clean();
    }
}

#[test]
fn the_bare_dates_of_excel_draw_a_warning() {
    let reading = read(crate::sample("serial.xlsx"), "");
    assert_eq!(reading.times(), [45000.25, 45000.75]);
    reading.warns("count days");
    assert!(read(crate::sample("serial.xlsx"), "dt=1").warnings.is_empty());
}

#[test]
fn labels_in_several_units_are_brought_to_one() {
    use pairlaw::read::memory::{Chunk, Lent, Memory, Value};

    let table = |labels: &[&str]| {
        format!("time,x\n{}", String::from_iter(labels.iter().map(|label| format!("{label},1\n{label},2\n"))))
    };
    let mut labels = ["0d", "6h", "36 hours", "D3", "day 4", "2w", "90min"];
    for _ in 0..labels.len() {
        labels.rotate_left(1);
        let reading = read(table(&labels), "");
        crate::trajectories::assert_near(&reading.times(), &[0.0, 0.0625, 0.25, 1.5, 3.0, 4.0, 14.0], 1e-14);
        reading.warns("converted to days");
    }
    assert_eq!(read(table(&["30min", "2h", "120 min"]), "").times(), [0.5, 2.0]);
    assert_eq!(read(table(&["D3", "day 4"]), "").times(), [3.0, 4.0]);
    crate::refused(table(&["3d", "E7.5"]), "", &["line 4", "the unit of the first time"]);

    let texts = || Chunk::Values(["12h", "12h", "1d", "1d"].map(|label| Value::Text(label.into())).to_vec());
    let open = std::sync::Arc::new(move || Ok(Box::new(std::iter::once(Ok(texts()))) as _));
    let obs = Lent { name: "obs/time".into(), lengths: vec![4], is_text: true, open };
    let cells = Memory::AnnData(vec![obs, Lent::numbers("obsm/X_pca", vec![4, 2], (0..8).map(f64::from).collect())]);
    let reader = pairlaw::read::Reader::from_memory("in", &cells, &Default::default()).unwrap();
    assert_eq!(crate::finish(reader).unwrap().times(), [0.5, 1.0]);
}
