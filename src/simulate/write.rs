//! Frames as text that [`read`](crate::read) takes back with every digit.

use std::io::{self, Write};

use crate::Frame;

/// How frames are written.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
#[cfg_attr(feature = "cli", derive(clap::ValueEnum))]
#[non_exhaustive]
pub enum Format {
    /// A row for each particle and time. It has no place for a box.
    Csv,
    /// Extended XYZ, with the box, in up to three dimensions. Runs follow each other, and blanks in names become `_`.
    Xyz,
}

/// Writes frames that all have the same columns.
pub struct Writer<W> {
    out: W,
    format: Format,
    begun: bool,
}

impl<W: Write> Writer<W> {
    /// `out` should be buffered. It is flushed after each frame.
    pub fn new(out: W, format: Format) -> Self {
        Self { out, format, begun: false }
    }

    /// Adds a frame of the run with this number.
    pub fn write(&mut self, frame: &Frame, run: u64) -> io::Result<()> {
        // Fifteen digits drop what rounding adds to a multiple of the spacing.
        let time = crate::base::rounded(frame.time, 15);
        match self.format {
            Format::Csv => self.csv(frame, &format!("{run},{time}"))?,
            Format::Xyz => self.xyz(frame, &time)?,
        }
        self.begun = true;
        self.out.flush()
    }

    fn csv(&mut self, frame: &Frame, when: &str) -> io::Result<()> {
        let (out, d) = (&mut self.out, frame.dimension);
        if !self.begun {
            let axes = |[short, long]: [&str; 2]| -> String {
                let name =
                    |k: usize| if d > 3 { format!(",{long}{k}") } else { format!(",{short}{}", ["x", "y", "z"][k]) };
                (0..d).map(name).collect()
            };
            let (id, species) = (frame.ids().map_or("", |_| ",id"), frame.species().map_or("", |_| ",species"));
            let velocities = frame.velocities().map_or(String::new(), |_| axes(["v", "v"]));
            writeln!(out, "run,time{id}{species}{}{velocities}", axes(["", "x"]))?;
        }
        let names = names(frame, |name| match name.chars().all(char::is_alphanumeric) {
            true => name.into(),
            false => format!("\"{}\"", as_text(name).replace('"', "\"\"").replace(char::is_control, " ")),
        });
        for i in 0..frame.len() {
            out.write_all(when.as_bytes())?;
            frame.ids().map_or(Ok(()), |ids| write!(out, ",{}", ids[i]))?;
            frame.species().map_or(Ok(()), |species| write!(out, ",{}", names[usize::from(species.kinds()[i])]))?;
            vectors(frame, i).flatten().try_for_each(|x| write!(out, ",{x:?}"))?;
            writeln!(out)?;
        }
        Ok(())
    }

    fn xyz(&mut self, frame: &Frame, time: &str) -> io::Result<()> {
        let (out, d) = (&mut self.out, frame.dimension);
        if d > 3 {
            return Err(io::Error::new(io::ErrorKind::InvalidInput, "XYZ holds at most three coordinates"));
        }
        writeln!(out, "{}", frame.len())?;
        if let Some(cell) = frame.cell() {
            let (mut edges, mut flags) = ([0.0; 9], ["F"; 3]);
            for axis in (0..d).filter(|&axis| frame.is_periodic(axis)) {
                cell.shift(&mut edges[3 * axis..], axis, 1.0);
                flags[axis] = "T";
            }
            write!(out, "Lattice=\"{}\" pbc=\"{}\" ", edges.map(|x| format!("{x:?}")).join(" "), flags.join(" "))?;
        }
        let (velocities, id) = (frame.velocities().map_or("", |_| ":velo:R:3"), frame.ids().map_or("", |_| ":id:I:1"));
        writeln!(out, "Properties=species:S:1:pos:R:3{velocities}{id} Time={time}")?;
        let names = names(frame, |name| name.replace(|c: char| c.is_whitespace() || c.is_control(), "_"));
        for i in 0..frame.len() {
            write!(out, "{}", frame.species().map_or("X", |species| &names[usize::from(species.kinds()[i])]))?;
            for vector in vectors(frame, i) {
                (0..3).try_for_each(|axis| write!(out, " {:?}", vector.get(axis).unwrap_or(&0.0)))?;
            }
            frame.ids().map_or(Ok(()), |ids| write!(out, " {}", ids[i]))?;
            writeln!(out)?;
        }
        Ok(())
    }
}

/// A spreadsheet runs a cell that starts like a formula, quoted or not, unless an apostrophe comes first.
/// Bare signs and signed whole numbers, such as charges, are harmless and stay as they are.
pub(crate) fn as_text(name: &str) -> String {
    let formula = name.trim_start().starts_with(['=', '+', '-', '@']) && name.len() > 1 && name.parse::<i64>().is_err();
    format!("{}{name}", if formula { "'" } else { "" })
}

fn names(frame: &Frame, written: impl Fn(&str) -> String) -> Vec<String> {
    frame.species().iter().flat_map(|species| species.names()).map(|name| written(name)).collect()
}

/// A particle's position, and its velocity if it has one.
fn vectors(frame: &Frame, particle: usize) -> impl Iterator<Item = &[f64]> {
    let d = frame.dimension;
    [Some(frame.positions()), frame.velocities()].into_iter().flatten().map(move |all| &all[particle * d..][..d])
}
