//! Simulated frames as the bytes of arrays, which `pairlaw/_simulate.py` gives their shapes.

use pairlaw::Frame;
use pairlaw::job::{Observer, SimulateJob};
use pyo3::prelude::*;

/// The most memory for the positions of a simulation that is kept.
const MOST_BYTES: f64 = (4_u64 << 30) as f64;

/// A row for each particle in each frame. What the frames do not have is empty.
#[derive(Default, IntoPyObject)]
pub struct Simulated {
    runs: u64,
    dimension: usize,
    /// Of each frame.
    times: Vec<f64>,
    counts: Vec<usize>,
    positions: Vec<u8>,
    velocities: Vec<u8>,
    ids: Vec<u8>,
    /// The place of each particle's species among the names.
    kinds: Vec<u8>,
    names: Vec<String>,
    /// The sides and the tilts.
    cell: Option<(Vec<f64>, [f64; 3])>,
}

impl Simulated {
    /// Runs the job. If that has a file to write, nothing is kept.
    pub fn of(job: &SimulateJob, observer: &dyn Observer) -> Result<Option<Self>, String> {
        if job.output.as_os_str() != "-" {
            return job.run(observer).map(|()| None).map_err(|error| error.to_string());
        }
        let own = &job.simulation;
        let numbers = [own.frames, own.particles, own.dimension].map(|count| count as f64).iter().product::<f64>();
        if 8.0 * numbers * job.runs as f64 > MOST_BYTES {
            return Err("these frames take more than 4 GiB. Write them to a file with output=.".into());
        }
        let mut kept = Self { runs: job.runs, ..Self::default() };
        let add = |frame, _| {
            kept.add(&frame);
            Ok(())
        };
        job.visit(observer, add).map_err(|error| error.to_string())?;
        Ok(Some(kept))
    }

    fn add(&mut self, frame: &Frame) {
        self.dimension = frame.dimension();
        self.cell = frame.cell().map(|cell| (cell.sides().to_vec(), cell.tilt()));
        self.times.push(frame.time());
        self.counts.push(frame.len());
        self.positions.extend(frame.positions().iter().flat_map(|x| x.to_ne_bytes()));
        self.velocities.extend(frame.velocities().into_iter().flatten().flat_map(|v| v.to_ne_bytes()));
        self.ids.extend(frame.ids().into_iter().flatten().flat_map(|id| id.to_ne_bytes()));
        if let Some(species) = frame.species() {
            let place = |name: &String| {
                self.names.extend((!self.names.contains(name)).then(|| name.clone()));
                self.names.iter().take_while(|&other| other != name).count() as u8
            };
            let places = Vec::from_iter(species.names().iter().map(place));
            self.kinds.extend(species.kinds().iter().map(|&kind| places[usize::from(kind)]));
        }
    }
}
