//! A round arena.

use std::fmt::{self, Display, Formatter};
use std::str::FromStr;

use serde::{Deserialize, Serialize};

use super::bounds::LEEWAY;
use crate::base::rounded;
use crate::frame::{MAX_MAGNITUDE, squared_distance};
use crate::{Bounds, Error, Frame, Result};

/// A place with up to three coordinates.
#[derive(Debug, Clone, Copy, PartialEq, Serialize, Deserialize)]
#[serde(try_from = "Vec<f64>", into = "Vec<f64>")]
pub struct Point {
    coordinates: [f64; 3],
    dimension: usize,
}

impl Point {
    /// From one to three finite numbers.
    pub fn new(coordinates: &[f64]) -> Result<Self> {
        if !(1..=3).contains(&coordinates.len()) || !coordinates.iter().all(|x| x.abs() <= MAX_MAGNITUDE) {
            return Err(Error::new(format!("{coordinates:?} is not a point"), "Give one to three finite numbers"));
        }
        let dimension = coordinates.len();
        Ok(Self { coordinates: std::array::from_fn(|axis| *coordinates.get(axis).unwrap_or(&0.0)), dimension })
    }

    /// `None` in more than three dimensions.
    pub(crate) fn origin(dimension: usize) -> Option<Self> {
        Self::new([0.0; 3].get(..dimension)?).ok()
    }

    /// One for each axis.
    pub fn coordinates(&self) -> &[f64] {
        &self.coordinates[..self.dimension]
    }

    /// Refuses particles of another dimension. `what` names the point.
    pub(crate) fn check(self, what: &str, dimension: usize) -> Result<()> {
        if self.dimension == dimension {
            return Ok(());
        }
        Err(Error::new(
            format!("{what} has {} coordinates, but particles have {dimension}", self.dimension),
            "Give one number for each axis",
        ))
    }
}

impl TryFrom<Vec<f64>> for Point {
    type Error = Error;

    fn try_from(coordinates: Vec<f64>) -> Result<Self> {
        Self::new(&coordinates)
    }
}

impl From<Point> for Vec<f64> {
    fn from(point: Point) -> Self {
        point.coordinates().to_vec()
    }
}

impl FromStr for Point {
    type Err = Error;

    /// `X,Y` or `X,Y,Z`.
    fn from_str(text: &str) -> Result<Self> {
        let unreadable = || Error::new(format!("'{text}' is not a point"), "Write its coordinates, such as 5,5");
        Self::new(&numbers(text).ok_or_else(unreadable)?)
    }
}

impl Display for Point {
    fn fmt(&self, f: &mut Formatter<'_>) -> fmt::Result {
        f.write_str(&Vec::from_iter(self.coordinates().iter().map(|&x| rounded(x, 12))).join(","))
    }
}

/// A circle, or in three dimensions a sphere, that shuts the particles in.
#[derive(Debug, Clone, Copy, PartialEq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct Circle {
    /// Its centre.
    pub centre: Point,
    /// Its radius.
    pub radius: f64,
}

impl Circle {
    /// The radius must be above zero.
    pub fn new(centre: &[f64], radius: f64) -> Result<Self> {
        crate::base::check_positive("the radius of the arena", Some(radius))?;
        Ok(Self { centre: Point::new(centre)?, radius })
    }

    /// How far a position is from the wall; negative outside.
    pub(crate) fn room(&self, x: &[f64]) -> f64 {
        self.radius - squared_distance(x, self.centre.coordinates()).sqrt()
    }

    /// Refuses an arena that the particles are not within.
    pub(crate) fn check(&self, frame: &Frame) -> Result<()> {
        self.centre.check("the centre of the arena", frame.dimension)?;
        if frame.cell().is_some() {
            return Err(Error::new("a round arena cannot be periodic", "Leave out --box, or --walls"));
        }
        let Some(x) = frame.particles().find(|x| self.room(x) < -2.0 * LEEWAY * self.radius) else { return Ok(()) };
        Err(Error::new(
            format!("a particle is at {x:?}, beyond the walls at {self}"),
            "Give the centre and the radius in the units of the positions, or let --auto find them",
        ))
    }
}

impl FromStr for Circle {
    type Err = Error;

    /// `circle:X,Y,R` or `circle:X,Y,Z,R`.
    fn from_str(text: &str) -> Result<Self> {
        match text.trim().strip_prefix("circle:").and_then(numbers).as_deref() {
            Some([centre @ .., radius]) if centre.len() > 1 => Self::new(centre, *radius),
            _ => Err(Error::new(format!("'{text}' is not a circle"), "Write circle:X,Y,R, such as circle:6,6,5")),
        }
    }
}

impl Display for Circle {
    fn fmt(&self, f: &mut Formatter<'_>) -> fmt::Result {
        write!(f, "circle:{},{}", self.centre, rounded(self.radius, 12))
    }
}

/// Either kind of walls.
#[derive(Debug, Clone, Copy, PartialEq)]
pub enum Walls {
    /// Straight ones.
    Rectangle(Bounds),
    /// A round arena.
    Circle(Circle),
}

impl Walls {
    /// `None` for a circle.
    pub fn rectangle(self) -> Option<Bounds> {
        if let Self::Rectangle(bounds) = self { Some(bounds) } else { None }
    }

    /// `None` for a rectangle.
    pub fn circle(self) -> Option<Circle> {
        if let Self::Circle(circle) = self { Some(circle) } else { None }
    }

    /// How far a position is from the nearest wall; negative outside.
    pub(crate) fn room(&self, x: &[f64]) -> f64 {
        match self {
            Self::Circle(circle) => circle.room(x),
            Self::Rectangle(bounds) => bounds
                .closed(x.len())
                .map(|(axis, [low, high])| (x[axis] - low).min(high - x[axis]))
                .fold(f64::INFINITY, f64::min),
        }
    }
}

impl FromStr for Walls {
    type Err = Error;

    fn from_str(text: &str) -> Result<Self> {
        if text.trim().starts_with("circle") {
            text.parse().map(Self::Circle)
        } else {
            text.parse().map(Self::Rectangle)
        }
    }
}

fn numbers(text: &str) -> Option<Vec<f64>> {
    text.split(',').map(|number| number.trim().parse().ok()).collect()
}
