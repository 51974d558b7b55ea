//! A curve and its band in the terminal, over the density of the distances.

use std::fmt::{self, Display, Formatter};

use super::quantity::Quantity;
use super::{rounded, ticks};
use crate::Kernel;

const COLUMNS: usize = 66;
const ROWS: usize = 15;
/// The bit of each dot of a braille character, by row and column.
const DOTS: [[u32; 2]; 4] = [[0x01, 0x08], [0x02, 0x10], [0x04, 0x20], [0x40, 0x80]];
const BARS: [char; 9] = [' ', '▁', '▂', '▃', '▄', '▅', '▆', '▇', '█'];

pub(super) struct Plot<'a> {
    kernel: &'a Kernel,
    quantity: Quantity<'a>,
    /// The observed distances.
    reach: [f64; 2],
    range: [f64; 2],
}

impl<'a> Plot<'a> {
    /// `None` if nothing was observed.
    pub fn of(kernel: &'a Kernel, quantity: Quantity<'a>) -> Option<Self> {
        let (reach, range) = (kernel.reach()?, kernel.range(&kernel.low, &kernel.high));
        (range[1] > range[0]).then_some(Self { kernel, quantity, reach, range })
    }

    /// The distance at a place, counted in characters from the left.
    fn distance(&self, across: f64) -> f64 {
        self.reach[1] * across / COLUMNS as f64
    }

    /// The place of a value, counted in characters from the top.
    fn depth(&self, value: f64) -> f64 {
        ROWS as f64 * (self.range[1] - value) / (self.range[1] - self.range[0])
    }

    fn index(&self, r: f64) -> usize {
        self.kernel.r.partition_point(|&x| x < r).min(self.kernel.r.len() - 1)
    }

    fn canvas(&self) -> [[char; COLUMNS]; ROWS] {
        let mut dots = [[0; COLUMNS]; ROWS];
        // Finer than the dots, so that steep parts are drawn unbroken.
        for across in (0..64 * COLUMNS).map(|k| k as f64 / 64.0) {
            let r = self.distance(across);
            let depth = self.kernel.at(r).filter(|_| self.kernel.observed[self.index(r)]).map(|phi| self.depth(phi));
            if let Some(depth) = depth.filter(|depth| (0.0..ROWS as f64).contains(depth)) {
                dots[depth as usize][across as usize] |= DOTS[(4.0 * depth) as usize % 4][(2.0 * across) as usize % 2];
            }
        }
        std::array::from_fn(|row| {
            std::array::from_fn(|column| {
                let band = self.kernel.band(self.distance(column as f64 + 0.5));
                match char::from_u32(0x2800 + dots[row][column]).filter(|_| dots[row][column] > 0) {
                    Some(curve) => curve,
                    None if band.is_some_and(|(low, high)| {
                        (self.depth(high)..self.depth(low)).contains(&(row as f64 + 0.5))
                    }) =>
                    {
                        '░'
                    }
                    None if row == self.depth(0.0) as usize => '┈',
                    None => ' ',
                }
            })
        })
    }
}

impl Display for Plot<'_> {
    fn fmt(&self, f: &mut Formatter<'_>) -> fmt::Result {
        let levels = ticks(self.range[0], self.range[1], 6.0);
        for (row, line) in self.canvas().iter().enumerate() {
            let line = String::from_iter(line);
            match levels.iter().find(|&&level| self.depth(level) as usize == row) {
                Some(&level) => writeln!(f, "{:>10} ┤{}", rounded(level, 3), line.trim_end())?,
                None => writeln!(f, "{:>10} │{}", "", line.trim_end())?,
            }
        }
        let (mut axis, mut labels) = (['─'; COLUMNS], String::new());
        for tick in ticks(0.0, self.reach[1], 7.0) {
            let column = ((tick / self.distance(1.0)) as usize).min(COLUMNS - 1);
            axis[column] = '┬';
            labels = format!("{labels:<column$}{} ", rounded(tick, 3));
        }
        writeln!(
            f,
            "{:>10} └{} {}\n{:>12}{}",
            "",
            String::from_iter(axis),
            self.quantity.variable[1],
            "",
            labels.trim_end()
        )?;

        let density: [f64; COLUMNS] =
            std::array::from_fn(|k| self.kernel.rho[self.index(self.distance(k as f64 + 0.5))]);
        let peak = density.into_iter().fold(0.0, f64::max);
        let bars = density.map(|density| BARS[((8.0 * density / peak).ceil() as usize).min(8)]);
        writeln!(f, "{:>10}  {}", self.quantity.counted, String::from_iter(bars).trim_end())
    }
}
