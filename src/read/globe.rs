//! Turns longitude and latitude into metres east and north of the middle of the first frames.
//!
//! Points of the WGS 84 ellipsoid are projected stereographically, which keeps angles and has no seam at the date line.

use super::names::{self, LATITUDE, LONGITUDE, is_among};
use super::source::{Layout, RawFrame};
use super::units::Unit;
use super::warnings::Warnings;
use crate::{Error, Result};

const EQUATORIAL_RADIUS: f64 = 6_378_137.0;
const FLATTENING: f64 = 1.0 / 298.257_223_563;
/// The projection stretches lengths this much at about 1300 km from the middle.
const STRETCHED: f64 = 1.01;

pub(super) struct Globe {
    /// The places of the longitude and the latitude among the coordinates, and how many of those there are.
    axes: [usize; 2],
    width: usize,
    middle: Point,
}

/// A point of the surface, from the centre of the earth, and the directions there.
struct Point {
    place: [f64; 3],
    east: [f64; 3],
    north: [f64; 3],
    up: [f64; 3],
}

impl Point {
    fn new([longitude, latitude]: [f64; 2]) -> Self {
        let ((sin_lon, cos_lon), (sin_lat, cos_lat)) =
            (longitude.to_radians().sin_cos(), latitude.to_radians().sin_cos());
        let (up, squash) = ([cos_lat * cos_lon, cos_lat * sin_lon, sin_lat], (1.0 - FLATTENING).powi(2));
        let radius = EQUATORIAL_RADIUS / (1.0 - (1.0 - squash) * sin_lat * sin_lat).sqrt();
        Self {
            place: [radius * up[0], radius * up[1], radius * squash * up[2]],
            east: [-sin_lon, cos_lon, 0.0],
            north: [-sin_lat * cos_lon, -sin_lat * sin_lon, cos_lat],
            up,
        }
    }
}

impl Globe {
    /// `None` unless two of the axes are named as degrees.
    pub fn settle(ahead: &[RawFrame], layout: &mut Layout) -> Option<Self> {
        let find = |ranks| layout.axes.iter().position(|name| is_among(ranks, &names::key(name)));
        let (axes, width) = ([find(LONGITUDE)?, find(LATITUDE)?], layout.axes.len());
        let rows = || ahead.iter().flat_map(|raw| raw.positions.chunks_exact(width)).filter_map(|row| fix(row, axes));
        let middle = [0, 1].map(|axis| {
            let mut degrees: Vec<f64> = rows().map(|fix| fix[axis]).collect();
            let half = degrees.len() / 2;
            if degrees.is_empty() { 0.0 } else { *degrees.select_nth_unstable_by(half, f64::total_cmp).1 }
        });
        layout.units.resize(width, None);
        axes.iter().for_each(|&axis| layout.units[axis] = Some(Unit::METRE));
        layout.summary += &format!("; in metres east and north of {:.4}°, {:.4}°", middle[0], middle[1]);
        Some(Self { axes, width, middle: Point::new(middle) })
    }

    pub fn project(&self, raw: &mut RawFrame, warnings: &mut Warnings) -> Result<()> {
        let dot = |a: [f64; 3], b: [f64; 3]| a[0] * b[0] + a[1] * b[1] + a[2] * b[2];
        for row in raw.positions.chunks_exact_mut(self.width) {
            let degrees = fix(row, self.axes).unwrap_or([f64::NAN; 2]);
            if degrees[0].abs() > 360.0 || degrees[1].abs() > 90.0 {
                let error = Error::new(
                    format!("{}, {} is no longitude and latitude", degrees[0], degrees[1]),
                    "Write them in decimal degrees; if they are lengths, name the columns x and y",
                );
                return Err(raw.origin.iter().fold(error, |error, origin| error.at(origin)));
            }
            let point = Point::new(degrees);
            let stretch = 2.0 / (1.0 + dot(point.up, self.middle.up));
            if stretch > STRETCHED {
                let text = "some positions are more than 1000 km from the middle, where the map stretches lengths by \
                            over 1%; fit each region by itself";
                warnings.once("far", format_args!("{text}"));
            }
            let offset = [0, 1, 2].map(|axis| point.place[axis] - self.middle.place[axis]);
            row[self.axes[0]] = stretch * dot(offset, self.middle.east);
            row[self.axes[1]] = stretch * dot(offset, self.middle.north);
        }
        Ok(())
    }
}

/// A receiver without a fix writes 0, 0.
fn fix(row: &[f64], axes: [usize; 2]) -> Option<[f64; 2]> {
    Some(axes.map(|axis| row[axis])).filter(|fix| fix.iter().all(|x| x.is_finite()) && *fix != [0.0; 2])
}
