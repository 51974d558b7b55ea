//! Saves a sketcher as it grows, and goes on from a saved one.
//!
//! To go on, the frames that were saved are read again and skipped. That costs little beside their pairs, works on
//! pipes, and proves that they are the same frames. A checkpoint that cannot be continued is replaced only once the
//! same frames have been passed.

use std::fs::File;
use std::path::{Path, PathBuf};
use std::time::{Duration, Instant};

use super::observer::Observer;
use super::output::{save, writable};
use crate::read::{Place, Snapshot, unreadable};
use crate::sketch::Checkpointed;
use crate::{Error, Model, Result, Sketcher, Species};

/// Between saves; longer if saving would take more than a tenth of the time.
const PAUSE: Duration = Duration::from_secs(2);

/// How many frames there have been, and a fingerprint of all that they hold.
#[derive(Clone, Copy, Default, PartialEq)]
struct Mark([u64; 2]);

pub struct Checkpoint {
    path: PathBuf,
    /// The options, beside the model, that decide what is gathered.
    options: String,
    now: Mark,
    saved: Mark,
    /// How many frames the sketcher had when it was opened.
    resumed: u64,
    due: Instant,
}

impl Checkpoint {
    /// Replaces the sketcher by the saved one, if there is one.
    pub fn open(
        path: &Path,
        model: Model,
        options: String,
        sketcher: &mut Sketcher,
        observer: &dyn Observer,
    ) -> Result<Self> {
        let (name, mut saved, mut resumed) = (path.display(), Mark::default(), 0);
        if path.is_file() && path.metadata().is_ok_and(|file| file.len() > 0) {
            let advise = |error: Error| Error {
                remedy: "Delete it to start afresh, or name another checkpoint".into(),
                ..error
            };
            let read = File::open(path).map_err(unreadable).and_then(|file| Checkpointed::read(file).map_err(advise));
            let (earlier, label) = read.map_err(|error| error.at(&name))?;
            let (mark, theirs): ([u64; 2], String) = serde_json::from_slice(&label).unwrap_or_default();
            if !earlier.is_for(model) || theirs != options {
                let remedy = "Give the same, or name another checkpoint";
                return Err(Error::new("this checkpoint was made with other options", remedy).at(name));
            }
            saved = Mark(mark);
            if let Checkpointed::Resumable(earlier) = earlier {
                observer.note(&format!("going on from {name}, after {} frames", mark[0]));
                (*sketcher, resumed) = (*earlier, mark[0]);
            } else {
                observer.note(&format!("starting again from the first frame, because another release wrote {name}"));
            }
        }
        Ok(Self { path: writable(path)?, options, now: Mark::default(), saved, resumed, due: Instant::now() + PAUSE })
    }

    /// Whether the sketcher has this frame already.
    pub fn skips(&mut self, Snapshot { frame, starts_run, .. }: &Snapshot<Place>) -> Result<bool> {
        let numbers =
            frame.positions().iter().chain(frame.cell().map_or(&[][..], |cell| cell.sides())).map(|x| x.to_bits());
        // One species fits like none.
        let kinds = frame.species().filter(|species| species.names().len() > 1).map_or(&[][..], Species::kinds);
        let parts = numbers
            .chain(frame.attributes.iter().flat_map(|(_, values)| values).map(|x| x.to_bits()))
            .chain(kinds.iter().map(|&kind| u64::from(kind)))
            .chain(frame.ids().unwrap_or_default().iter().copied())
            .chain([frame.time().to_bits(), u64::from(*starts_run)]);
        let [count, hash] = self.now.0;
        self.now = Mark([
            count + 1,
            parts.fold(hash, |hash, part| (hash ^ part).wrapping_mul(0x9e37_79b9_7f4a_7c15).rotate_left(29)),
        ]);
        if count + 1 == self.saved.0[0] && self.now != self.saved {
            return Err(self.other_data());
        }
        Ok(count < self.resumed)
    }

    pub fn save_if_due(&mut self, sketcher: &Sketcher) -> Result<()> {
        let start = Instant::now();
        if start >= self.due {
            self.save(sketcher)?;
            self.due = Instant::now() + PAUSE.max(10 * start.elapsed());
        }
        Ok(())
    }

    /// Saves for the last time. If the input was read `whole`, it must have held all the frames that were saved.
    pub fn close(mut self, sketcher: &Sketcher, whole: bool) -> Result<()> {
        if whole && self.now.0[0] < self.saved.0[0] {
            return Err(self.other_data());
        }
        self.save(sketcher)
    }

    fn save(&mut self, sketcher: &Sketcher) -> Result<()> {
        if self.now.0[0] > self.saved.0[0] {
            let label = serde_json::json!([self.now.0, self.options]).to_string();
            save(&self.path, &sketcher.to_bytes(label.as_bytes())?)?;
            self.saved = self.now;
        }
        Ok(())
    }

    fn other_data(&self) -> Error {
        Error::new("this checkpoint is of other data", "Give the same input, or name another checkpoint")
            .at(self.path.display())
    }
}
