//! The simulation box of one frame, and how it turns fractions and image counts into positions.

use std::array::from_fn;

pub(super) type Vector = [f64; 3];

#[derive(Clone, PartialEq)]
pub(super) struct Region {
    origin: Vector,
    edges: [Vector; 3],
    periodic: [bool; 3],
    /// For a box that points anywhere, the axes in which its edges are (lx, 0, 0), (xy, ly, 0) and (xz, yz, lz).
    rotation: Option<[Vector; 3]>,
}

impl Region {
    /// A box whose edges are (lx, 0, 0), (xy, ly, 0) and (xz, yz, lz).
    pub fn upright(origin: Vector, [lx, ly, lz]: Vector, [xy, xz, yz]: Vector, periodic: [bool; 3]) -> Self {
        Self { origin, edges: [[lx, 0.0, 0.0], [xy, ly, 0.0], [xz, yz, lz]], periodic, rotation: None }
    }

    /// A box that points anywhere. An edge along which it is open may be zero.
    pub fn general(origin: Vector, edges: [Vector; 3], periodic: [bool; 3]) -> Self {
        let [a, b, c]: [Vector; 3] =
            from_fn(|k| if edges[k] == [0.0; 3] { from_fn(|axis| f64::from(axis == k)) } else { edges[k] });
        // Cross products keep a constant z exactly constant when the first two edges lie in the plane.
        let (x, normal) = (unit(a), unit(cross(a, b)));
        let z = normal.map(|n| n * dot(normal, c).signum());
        Self { origin, edges, periodic, rotation: Some([x, cross(normal, x), z]) }
    }

    /// A box at the origin, which is turned only if it must be. `None` if it has no edge that could repeat.
    pub fn of_edges(edges: [Vector; 3], periodic: [bool; 3]) -> Option<Box<Self>> {
        let periodic: [bool; 3] = from_fn(|edge| periodic[edge] && edges[edge] != [0.0; 3]);
        let region = match edges {
            [[lx, 0.0, 0.0], [xy, ly, 0.0], [xz, yz, lz]] => {
                Self::upright([0.0; 3], [lx, ly, lz], [xy, xz, yz], periodic)
            }
            _ => Self::general([0.0; 3], edges, periodic),
        };
        periodic.contains(&true).then(|| Box::new(region))
    }

    /// The same for a periodic box of three dimensions, whose `positions` are turned with it.
    pub fn around(positions: &mut [f64], edges: &[f64; 9]) -> Option<Box<Self>> {
        Self::of_edges(from_fn(|edge| edges.as_chunks().0[edge]), [true; 3]).inspect(|region| region.turn(positions, 3))
    }

    pub fn is_turned(&self) -> bool {
        self.rotation.is_some()
    }

    /// Infinite along open axes.
    pub fn sides(&self) -> Vector {
        from_fn(|axis| if self.periodic[axis] { self.rotate(self.edges[axis])[axis] } else { f64::INFINITY })
    }

    /// `[xy, xz, yz]`
    pub fn tilt(&self) -> Vector {
        let edges = self.edges.map(|edge| self.rotate(edge));
        [edges[1][0], edges[2][0], edges[2][1]]
    }

    /// The position of an atom that has crossed the box `images` times.
    #[inline(always)]
    pub fn position(&self, coordinates: Vector, scaled: bool, images: Vector) -> Vector {
        if !scaled && images == [0.0; 3] {
            return self.rotate(coordinates);
        }
        let (start, steps) =
            if scaled { (self.origin, from_fn(|k| coordinates[k] + images[k])) } else { (coordinates, images) };
        self.rotate(from_fn(|k| start[k] + dot(steps, self.edges.map(|edge| edge[k]))))
    }

    /// Turns vectors of `width` coordinates each as the positions were turned.
    pub fn turn(&self, vectors: &mut [f64], width: usize) {
        for vector in vectors.chunks_exact_mut(width).take_while(|_| self.is_turned()) {
            let turned = self.rotate(from_fn(|k| vector.get(k).copied().unwrap_or(0.0)));
            vector.copy_from_slice(&turned[..width]);
        }
    }

    /// Moves positions of `width` coordinates each into the box, along the axes that are `kept`.
    pub fn wrap(&self, positions: &mut [f64], width: usize, kept: &[usize]) {
        let (origin, edges) = (self.rotate(self.origin), self.edges.map(|edge| self.rotate(edge)));
        for x in positions.chunks_exact_mut(width) {
            let mut rest: Vector = from_fn(|k| x.get(k).map_or(0.0, |x| x - origin[k]));
            for &axis in kept.iter().rev().filter(|&&axis| self.periodic[axis]) {
                let fraction = rest[axis] / edges[axis][axis];
                for k in 0..=axis {
                    rest[k] -= fraction * edges[axis][k];
                    x[k] -= fraction.floor() * edges[axis][k];
                }
            }
        }
    }

    #[inline]
    fn rotate(&self, vector: Vector) -> Vector {
        self.rotation.as_ref().map_or(vector, |axes| axes.map(|axis| dot(axis, vector)))
    }
}

fn dot(a: Vector, b: Vector) -> f64 {
    a[0] * b[0] + a[1] * b[1] + a[2] * b[2]
}

fn cross(a: Vector, b: Vector) -> Vector {
    from_fn(|k| a[(k + 1) % 3] * b[(k + 2) % 3] - a[(k + 2) % 3] * b[(k + 1) % 3])
}

fn unit(a: Vector) -> Vector {
    a.map(|x| x / dot(a, a).sqrt())
}
