//! The jobs, as a program runs them.

use std::io;
use std::sync::{Arc, Mutex};

use pairlaw::job::{
    Activity, FitJob, Gather, Input, InspectJob, Interruption, MergeJob, ModelOptions, Observer, Progress, Recorder,
    SimulateJob, SketchJob,
};
use pairlaw::read::ReadOptions;
use pairlaw::read::memory::{Lent, Memory, Pushed};
use pairlaw::{Coupling, Example, Fit, Given, Knots, Partners};

use crate::command::{Folder, table};
use crate::crowds::{Crowd, RING};
use crate::world::*;

/// Keeps what it is told, and interrupts once it has heard of so many frames.
#[derive(Default)]
struct Log {
    progress: Mutex<Vec<Progress>>,
    remarks: Mutex<String>,
    printed: Mutex<Vec<u8>>,
    interrupts: Option<(u64, Interruption)>,
}

impl Observer for Log {
    fn progress(&self, progress: Progress) {
        self.progress.lock().unwrap().push(progress);
    }

    fn note(&self, remark: &str) {
        *self.remarks.lock().unwrap() += remark;
    }

    fn warn(&self, warning: &str) {
        self.note(warning);
    }

    fn print(&self, bytes: &[u8]) -> io::Result<()> {
        self.printed.lock().unwrap().extend(bytes);
        Ok(())
    }

    fn interruption(&self) -> Option<Interruption> {
        let (after, how) = self.interrupts?;
        (self.progress.lock().unwrap().last()?.frames >= after).then_some(how)
    }
}

/// A run of 41 frames for each seed.
fn arrays(seeds: &[u64]) -> Gather {
    let array = |&seed: &u64| {
        let numbers = SWARM.run(seed).iter().flat_map(|frame| frame.positions().to_vec()).collect();
        Input::Memory(format!("run {seed}"), Memory::Array(Lent::numbers("x", vec![41, 60, 2], numbers)))
    };
    let read = ReadOptions { dt: Some(SWARM.dt), ..ReadOptions::default() };
    Gather { inputs: seeds.iter().map(array).collect(), read, ..Gather::default() }
}

fn fit_of(gather: Gather) -> Fit {
    FitJob { gather, ..FitJob::default() }.run(&()).unwrap()
}

#[test]
fn a_job_gives_the_fit_and_the_text_of_the_command() {
    let (folder, log) = (Folder::new(), Log::default());
    let path = folder.0.path().join("swarm.csv");
    let gather = Gather { inputs: vec![Input::Path(path.clone())], ..Gather::default() };
    let found = FitJob { gather, ..FitJob::default() }.run(&log).unwrap();
    assert_eq!(serde_json::to_value(found).unwrap(), folder.json("fit swarm.csv"));
    let text = String::from_utf8(log.printed.into_inner().unwrap()).unwrap();
    assert_eq!(text.replace(path.to_str().unwrap(), "swarm.csv"), folder.run("fit swarm.csv").out);
    let progress = log.progress.into_inner().unwrap();
    let (read, solved) = progress.split_at(progress.partition_point(|own| own.activity == Activity::Reading));
    assert_eq!(read.last().map(|last| (last.frames, last.share)), Some((41, Some(1.0))));
    assert_eq!(solved[0].activity, Activity::Solving);
}

#[test]
fn arrays_sketches_and_pushed_frames_give_one_fit() {
    let whole = fit_of(arrays(&[1]));
    let mut recorder = Recorder::new(&arrays(&[])).unwrap();
    for frame in SWARM.run(1) {
        recorder.push(Pushed { dimension: 2, positions: frame.positions().to_vec(), ..Pushed::default() }).unwrap();
    }
    let sketched = SketchJob { gather: arrays(&[1]), ..SketchJob::default() }.run(&()).unwrap();
    for sketch in [recorder.sketch(), sketched] {
        let inputs = vec![Input::Sketch("sums".into(), Arc::new(sketch))];
        let found = fit_of(Gather { inputs: inputs.clone(), ..Gather::default() });
        assert_below(error(&found, force(&whole)), 1e-4);
        assert_eq!(InspectJob { inputs, ..InspectJob::default() }.run(&()).unwrap().data, whole.data);
    }
}

#[test]
fn an_observer_ends_the_reading_or_cancels_and_a_checkpoint_goes_on() {
    let (folder, after_one_run) = (Folder::new(), |how| Log { interrupts: Some((41, how)), ..Log::default() });
    let [json, checkpoint] = ["fit.json", "saved"].map(|name| Some(folder.0.path().join(name)));
    let job = FitJob { gather: Gather { checkpoint, ..arrays(&[1, 2]) }, json, ..FitJob::default() };
    assert!(job.run(&after_one_run(Interruption::Cancel)).unwrap_err().cause.contains("interrupted"));
    assert!(!folder.0.path().join("fit.json").exists());

    let log = after_one_run(Interruption::EndReading);
    assert_eq!(job.run(&log).unwrap().data.frames, 41);
    let remarks = log.remarks.into_inner().unwrap();
    assert!(remarks.contains("going on from") && remarks.contains("interrupted after 41 frames"), "{remarks}");
    assert_eq!(job.run(&()).unwrap(), fit_of(arrays(&[1, 2])));

    let ended = || after_one_run(Interruption::EndReading);
    assert!(SketchJob { gather: arrays(&[1, 2]), ..SketchJob::default() }.run(&ended()).is_err());
    assert!(InspectJob { inputs: arrays(&[1, 2]).inputs, ..InspectJob::default() }.run(&ended()).is_err());
    let (simulation, output) = (Example::Swarm.simulation(), folder.0.path().join("new.csv"));
    let simulate = SimulateJob { simulation, runs: 50, output, ..SimulateJob::default() };
    assert!(simulate.run(&ended()).unwrap_err().cause.contains("interrupted"));
    assert_eq!(folder.0.path().read_dir().unwrap().count(), 3);
}

#[test]
fn a_job_without_the_right_inputs_is_refused() {
    for error in
        [FitJob::default().run(&()).err(), MergeJob::default().run(&()).err(), InspectJob::default().run(&()).err()]
    {
        assert_eq!(error.unwrap().cause, "there are no inputs");
    }
    let error = MergeJob { inputs: arrays(&[1]).inputs, ..MergeJob::default() }.run(&()).unwrap_err();
    assert!(error.to_string().starts_with("run 1: this is not a sketch"));
    assert!(Recorder::new(&arrays(&[1])).is_err());
}

#[test]
fn options_are_read_from_the_words_of_the_command() {
    assert_eq!(["neighbours", "neighbors"].map(str::parse), [Ok(Coupling::Neighbours), Ok(Coupling::Neighbours)]);
    assert_eq!(["all", "64"].map(str::parse), [Ok(Partners::All), Ok(Partners::Random(64))]);
    assert!("even".parse::<Knots>().unwrap_err().remedy.ends_with("uniform, quantile"));
}

#[test]
fn progress_moves_within_one_huge_frame() {
    let folder = Folder::new();
    folder.write("crowd.csv", &table(&Crowd { particles: 40_000, frames: 2, ..RING }.run(1)));
    let inputs = vec![Input::Path(folder.0.path().join("crowd.csv"))];
    let (log, model) = (Log::default(), ModelOptions { partners: Some(Partners::All), ..ModelOptions::default() });
    let job = SketchJob { gather: Gather { inputs, model, ..Gather::default() }, ..SketchJob::default() };
    // On one thread its three billion pairs take several beats on any machine.
    rayon::ThreadPoolBuilder::new().num_threads(1).build().unwrap().install(|| job.run(&log)).unwrap();
    let mut shares = Vec::from_iter(log.progress.into_inner().unwrap().iter().filter_map(|own| own.share));
    shares.dedup();
    assert!(
        shares.is_sorted() && shares.iter().filter(|share| (0.01..0.99).contains(*share)).count() > 2,
        "{shares:?}"
    );
}

fn swarm_job(folder: &Folder) -> FitJob {
    let gather = Gather { inputs: vec![Input::Path(folder.0.path().join("swarm.csv"))], ..Gather::default() };
    FitJob { gather, report: Some(folder.0.path().join("page")), ..FitJob::default() }
}

#[test]
fn the_page_reloads_itself_until_the_fit_is_final_or_fails() {
    for fails in [false, true] {
        let folder = Folder::new();
        let page = folder.0.path().join("page");
        let watch = move |fit: &Fit| {
            let page = std::fs::read_to_string(&page).unwrap();
            assert!(
                page.contains("http-equiv=\"refresh\"") && page.contains(&format!("first {} frames", fit.data.frames))
            );
            assert_eq!(page.contains("How the band narrows"), fit.data.frames > 15);
            if fails { Err(pairlaw::read::memory::withdrawn()) } else { Ok(()) }
        };
        let job = FitJob { every: 15.try_into().ok(), watch: Some(Arc::new(watch)), ..swarm_job(&folder) };
        assert_eq!(job.run(&()).is_err(), fails);
        let page = folder.read("page");
        assert!(!page.contains("refresh") && !page.contains("Still reading") && page.contains("broken off") == fails);
    }
}

#[test]
fn the_reading_stops_once_the_band_is_narrow_enough() {
    let folder = Folder::new();
    let frames = SWARM.run(1);
    let [early, late] = [20, 26].map(|count| fit(frames[..count].to_vec(), Given::default()));
    let (kernel, share) = (late.kernel(), late.band_share());
    let seen = || (1..kernel.r.len()).filter(|&k| kernel.observed[k]);
    let norm = |value: &dyn Fn(usize) -> f64| {
        seen().map(|k| kernel.rho[k] * (kernel.r[k] - kernel.r[k - 1]) * value(k).powi(2)).sum::<f64>().sqrt()
    };
    let width = norm(&|k| kernel.high[k].unwrap() - kernel.low[k].unwrap());
    assert_below((share - width / norm(&|k| kernel.phi[k].unwrap())).abs(), 1e-9);

    let stopped = FitJob { until: Some(share.midpoint(early.band_share())), ..swarm_job(&folder) }.run(&()).unwrap();
    assert_eq!(stopped.data.frames, 26);
    assert!(stopped.warnings.concat().contains("--until stopped the reading after 26 frames"));
    let whole = folder.run("fit swarm.csv --frames :22 --until 0.001");
    assert!(whole.err.contains("was not reached: after 22 frames") && whole.out.contains("verdict"), "{}", whole.err);
}

#[test]
fn files_are_written_though_nobody_reads_the_lines() {
    let folder = Folder::new();
    let (reader, writer) = std::io::pipe().unwrap();
    drop(reader);
    let mut command = std::process::Command::new(env!("CARGO_BIN_EXE_pairlaw"));
    command.current_dir(folder.0.path()).args("fit swarm.csv --every 25 --json f".split(' ')).stdout(writer);
    assert!(command.status().unwrap().success());
    assert_eq!(serde_json::from_str::<Fit>(&folder.read("f")).unwrap().data.frames, 41);
}
