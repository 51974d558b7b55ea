//! Runs any model that can be fitted.
//!
//! A [`System`] is the equation, made of [`Law`]s. A [`Simulation`] adds a [`Start`], the times of the frames and a
//! [`Recording`].

mod examples;
mod fitted;
mod forces;
mod heading;
mod law;
mod motion;
pub(crate) mod random;
mod recording;
mod scattered;
mod start;
mod system;
mod walls;
mod write;

pub use examples::Example;
pub use law::Law;
pub(crate) use motion::Motion;
pub use recording::Recording;
pub use start::Start;
pub use system::System;
pub(crate) use write::as_text;
pub use write::{Format, Writer};

use crate::base::check_positive;
use crate::base::stream;
use crate::{Cell, Frame, Result};
use random::subset;

/// A system, where it starts, and how it is recorded.
///
/// Two particles on a spring close their gap as e⁻ᵗ:
///
/// ```
/// use pairlaw::{Frame, Simulation, Start};
///
/// let mut spring = Simulation::new("r".parse()?);
/// spring.system.nu = 0.0;
/// spring.start = Start::Frame(Frame::new(0.0, 1, vec![0.0, 1.0])?);
/// for frame in spring.run(0)? {
///     let frame = frame?;
///     assert!((frame.positions()[1] - frame.positions()[0] - (-frame.time()).exp()).abs() < 1e-3);
/// }
/// # Ok::<_, pairlaw::Error>(())
/// ```
#[derive(Debug, Clone)]
#[non_exhaustive]
pub struct Simulation {
    /// The equation.
    pub system: System,
    /// Where the particles begin.
    pub start: Start,
    /// How many there are.
    pub particles: usize,
    /// How many coordinates each has.
    pub dimension: usize,
    /// The proportions of the species. By default those that the kernels name are equally common.
    pub species: Vec<(String, usize)>,
    /// The periodic cell.
    pub cell: Option<Cell>,
    /// At order 2, the standard deviation of each component of the first velocities. By default it is √(ν/γ). Agents
    /// of constant speed keep only their directions.
    pub speed: Option<f64>,
    /// The time between frames.
    pub dt: f64,
    /// The frames of a run.
    pub frames: usize,
    /// The least number of steps between frames. A stepped model takes exactly so many updates.
    pub substeps: usize,
    /// So many frames pass before the first that is recorded.
    pub warmup: usize,
    /// If given, so many particles move, and every frame is a fresh sample of them, without identities.
    pub population: Option<usize>,
    /// What is seen.
    pub recording: Recording,
    /// The same seed gives the same frames, with any number of threads.
    pub seed: u64,
}

impl Default for Simulation {
    fn default() -> Self {
        Self {
            system: System::default(),
            start: Start::Uniform,
            particles: 200,
            dimension: 2,
            species: Vec::new(),
            cell: None,
            speed: None,
            dt: 0.02,
            frames: 101,
            substeps: 1,
            warmup: 0,
            population: None,
            recording: Recording::default(),
            seed: 0,
        }
    }
}

impl Simulation {
    /// 200 particles in the plane under this pair force, with ν = 0.1, for 101 frames that are 0.02 apart.
    pub fn new(kernel: Law) -> Self {
        Self { system: System { kernels: vec![(None, kernel)], ..System::default() }, ..Self::default() }
    }

    /// The frames of one run, each computed when it is asked for. Runs of different numbers are independent. There is
    /// no item after an error.
    pub fn run(&self, number: u64) -> Result<impl Iterator<Item = Result<Frame>> + Send + use<>> {
        let Self { dt, warmup, recording, .. } = *self;
        check_positive("the time between frames", Some(dt))?;
        let [mut placing, moving, mut seeing] = [0, 1, 2].map(|purpose| stream([self.seed, number, purpose]));
        let first = self.first_frame(&mut placing)?;
        recording.check(first.dimension)?;
        let (begun, centre) = (first.time, centre(&first, recording)?);
        let sample =
            self.population.map(|_| if let Start::Frame(frame) = &self.start { frame.len() } else { self.particles });
        let mut motion = Motion::new(&self.system, first, dt / self.substeps.max(1) as f64, moving)?;

        let mut next = move |index: usize| {
            (0..if index == 0 { warmup } else { 1 }).try_for_each(|_| motion.advance(dt))?;
            let whole = motion.frame();
            let mut frame = match sample {
                Some(count) => Frame { ids: None, ..whole.select(&subset(count, whole.len(), &mut seeing)) },
                None => whole.clone(),
            };
            frame.time = begun + dt * index as f64;
            wrap_about(&mut frame, &centre);
            recording.record(frame, &mut seeing)
        };
        let mut failed = false;
        Ok((0..self.frames)
            .map_while(move |index| (!failed).then(|| next(index)).inspect(|frame| failed = frame.is_err())))
    }
}

/// The middle of the image of the cell that is shown: that of the window, or else of the cell that has its corner or
/// its centre at the origin, whichever suits the start.
fn centre(first: &Frame, recording: Recording) -> Result<Vec<f64>> {
    let window = recording.window.map(|window| window.ends(first.dimension)).transpose()?;
    let along = |(axis, side): (usize, &f64)| {
        let cornered = side.is_finite() && first.particles().map(|x| x[axis] - side / 4.0).sum::<f64>() > 0.0;
        let seen = window.as_ref().map(|ends| ends[axis][0].midpoint(ends[axis][1])).filter(|x| x.is_finite());
        seen.unwrap_or(if cornered { side / 2.0 } else { 0.0 })
    };
    Ok(first.cell().iter().flat_map(|cell| cell.sides()).enumerate().map(along).collect())
}

fn wrap_about(frame: &mut Frame, centre: &[f64]) {
    let Some(cell) = &frame.cell else { return };
    for x in frame.positions.chunks_exact_mut(frame.dimension) {
        x.iter_mut().zip(centre).for_each(|(x, centre)| *x -= centre);
        cell.wrap(x);
        x.iter_mut().zip(centre).for_each(|(x, centre)| *x += centre);
    }
}
