//! Random runs, written in each text format and as an array, come back bit for bit.

use rand::seq::SliceRandom;
use rand::{RngExt, SeedableRng};
use rand_xoshiro::Xoshiro256PlusPlus;

use crate::{lammps, npy, read};

#[test]
fn what_is_written_is_read() {
    let mut random = Xoshiro256PlusPlus::seed_from_u64(2);
    for round in 0..200 {
        let (frames, particles, dimension) =
            (random.random_range(1..6), random.random_range(2..9), random.random_range(2..4));
        // Large files take another way through the readers.
        let particles = if round % 20 == 0 { 300 * particles } else { particles };
        let scale = 10f64.powi(random.random_range(-4..9));
        let run: Vec<Vec<f64>> = (0..frames)
            .map(|_| (0..particles * dimension).map(|_| scale * random.random_range(-1.0..1.0)).collect())
            .collect();
        let mut rows: Vec<(usize, usize)> =
            (0..frames * particles).map(|row| (row / particles, row % particles)).collect();
        if random.random() {
            rows.shuffle(&mut random);
        }

        let axes = &["x", "y", "z"][..dimension];
        let x = |frame: usize, id: usize, separator: &str| {
            let numbers = run[frame][id * dimension..][..dimension].iter();
            numbers
                .map(|x| if id.is_multiple_of(2) { format!("{x}") } else { format!("{x:e}") })
                .collect::<Vec<_>>()
                .join(separator)
        };
        let each_row = |row: &dyn Fn(usize, usize) -> String| {
            rows.iter().map(|&(frame, id)| row(frame, id) + "\n").collect::<String>()
        };
        let each_frame = |text: &dyn Fn(usize) -> String| (0..frames).map(text).collect::<String>();
        let each_id =
            |text: &dyn Fn(usize) -> String, separator| (0..particles).map(text).collect::<Vec<_>>().join(separator);
        let s = [",", ";", "\t", " ", "|"][random.random_range(0..5)];

        let texts = [
            format!(
                "step{s}id{s}{}\n{}",
                axes.join(s),
                each_row(&|frame, id| format!("{frame}{s}{id}{s}{}", x(frame, id, s)))
            ),
            format!("step{s}id{s}pos\n{}", each_row(&|frame, id| format!("{frame}{s}{id}{s}[{}]", x(frame, id, " ")))),
            format!("step{s}pos{s}id\n{}", each_row(&|frame, id| format!("{frame}{s}[{}]{s}{id}", x(frame, id, ",")))),
            each_id(&|id| axes.iter().map(|axis| format!("{axis}{id}")).collect::<Vec<_>>().join(s), s)
                + &each_frame(&|frame| format!("\n{}", each_id(&|id| x(frame, id, s), s)))
                + "\n",
            each_row(&|frame, id| format!("{{\"step\":{frame},\"id\":{id},\"pos\":[{}]}}", x(frame, id, ","))),
            each_frame(&|frame| {
                format!("{particles}\n\n{}\n", each_id(&|id| format!("A {}", x(frame, id, " ")), "\n"))
            }),
            each_frame(&|frame| {
                let atoms =
                    format!("{} id\n{}", axes.join(" "), each_id(&|id| format!("{} {id}", x(frame, id, " ")), "\n"));
                lammps::frame(frame as u64, "ff ff ff\n0 1\n0 1\n0 1", &atoms)
            }),
        ];
        let array = npy::array(&format!("{frames}, {particles}, {dimension}"), run.concat());
        for bytes in texts.map(String::into_bytes).into_iter().chain([array]) {
            let (reading, shown) = (read(&bytes, "timestep=1"), String::from_utf8_lossy(&bytes));
            assert_eq!(reading.positions(), run, "{shown}");
            assert_eq!(reading.times(), (0..frames).map(|frame| frame as f64).collect::<Vec<_>>(), "{shown}");
        }
    }
}

/// Lines that end in CR alone, keep rows from being read in batches.
#[test]
fn large_files_give_what_they_give_row_by_row() {
    let mut random = Xoshiro256PlusPlus::seed_from_u64(4);
    for round in 0..24 {
        let mut number = |odd: &[&str]| match odd.get(random.random_range(0..600)) {
            Some(&odd) => odd.to_owned(),
            None => format!("{:.*}", round % 6 * 3, random.random_range(-50.0..50.0)),
        };
        let text = if round % 2 == 0 {
            (0..6000).fold("run,t,type,id,x,y\n".to_owned(), |text, row| {
                let (x, y) =
                    (number(&["", "nan", " 1", "1e3", "\"2\"", ".5"]), number(&["", "3\n", "4\n# note", "5,"]));
                text + &format!("{},{}.5,{},{},{x},{y}\n", row / 3000, row / 70, row / 5000, row % 70 - 1)
            })
        } else {
            let style = ["x y z", "xs ys zs", "x y ix", "xu y z"][round / 2 % 4];
            let atom = |id| {
                format!(
                    "\n{id} {} {}  {}\t{}",
                    id / 690,
                    number(&["1e3", "+1"]),
                    number(&[]),
                    number(&["1 ", "2\n"]).trim_end()
                )
            };
            let atoms: String = (0..700).map(atom).collect();
            let frame = |step| {
                lammps::frame(step, "xy xz yz pp pp pp\n0 9 1\n0 9 1\n0 9 1", &format!("id type {style}{atoms}"))
            };
            (0..8).map(frame).collect()
        };
        let slow = read(text.replace('\n', "\r"), "box=inf");
        for quick in [text.replace('\n', "\r\n"), text].map(|text| read(text, "box=inf")) {
            assert!(quick.snapshots == slow.snapshots, "round {round}");
            assert_eq!(quick.warnings, slow.warnings);
        }
    }
}
