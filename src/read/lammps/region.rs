//! The simulation box of one frame, and how it turns fractions and image counts into positions.

use std::array::from_fn;

use crate::read::source::Bounds;

type Vector = [f64; 3];

pub(super) struct Region {
    origin: Vector,
    edges: [Vector; 3],
    periodic: [bool; 3],
    /// For a box that points anywhere, the axes in which its edges are (lx, 0, 0), (xy, ly, 0) and (xz, yz, lz).
    rotation: Option<[Vector; 3]>,
}

impl Region {
    /// Each row is a low bound, a high bound and a tilt. The bounds are of the rectangle around the tilted box.
    pub fn tilted([[x0, x1, xy], [y0, y1, xz], [z0, z1, yz]]: [Vector; 3], flags: &[&str]) -> Self {
        let origin = [x0 - xy.min(0.0) - xz.min(0.0), y0 - yz.min(0.0), z0];
        let (lx, ly) = (x1 - x0 - xy.abs() - xz.abs(), y1 - y0 - yz.abs());
        let edges = [[lx, 0.0, 0.0], [xy, ly, 0.0], [xz, yz, z1 - z0]];
        Self { origin, edges, periodic: periodic(flags), rotation: None }
    }

    /// Each row is an edge and one coordinate of the origin.
    pub fn general(rows: [[f64; 4]; 3], flags: &[&str]) -> Self {
        let edges = rows.map(|[x, y, z, _]| [x, y, z]);
        let mut axes = edges;
        for a in 0..3 {
            for b in 0..a {
                let overlap = dot(axes[a], axes[b]);
                axes[a] = from_fn(|k| axes[a][k] - overlap * axes[b][k]);
            }
            let length = dot(axes[a], axes[a]).sqrt();
            axes[a] = axes[a].map(|x| x / length);
        }
        Self { origin: rows.map(|row| row[3]), edges, periodic: periodic(flags), rotation: Some(axes) }
    }

    pub fn bounds(&self) -> Bounds {
        let edges = self.edges.map(|edge| self.rotate(edge));
        Bounds {
            sides: from_fn(|axis| if self.periodic[axis] { edges[axis][axis] } else { f64::INFINITY }),
            tilt: [edges[1][0], edges[2][0], edges[2][1]],
        }
    }

    /// The position of an atom that has crossed the box `images` times.
    pub fn position(&self, coordinates: Vector, scaled: bool, images: Vector) -> Vector {
        let (start, steps) =
            if scaled { (self.origin, from_fn(|k| coordinates[k] + images[k])) } else { (coordinates, images) };
        self.rotate(from_fn(|k| start[k] + dot(steps, self.edges.map(|edge| edge[k]))))
    }

    fn rotate(&self, vector: Vector) -> Vector {
        self.rotation.map_or(vector, |axes| axes.map(|axis| dot(axis, vector)))
    }
}

/// Old dumps have no boundary letters; LAMMPS's default is periodic.
fn periodic(flags: &[&str]) -> [bool; 3] {
    from_fn(|axis| flags.get(axis).is_none_or(|&flag| flag == "pp"))
}

fn dot(a: Vector, b: Vector) -> f64 {
    a[0] * b[0] + a[1] * b[1] + a[2] * b[2]
}
