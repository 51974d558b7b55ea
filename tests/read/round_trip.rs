//! Random runs, written in each text format and as an array, come back bit for bit.

use rand::seq::SliceRandom;
use rand::{RngExt, SeedableRng};
use rand_xoshiro::Xoshiro256PlusPlus;

use crate::{lammps, npy, read};

#[test]
fn what_is_written_is_read() {
    let mut random = Xoshiro256PlusPlus::seed_from_u64(2);
    for _ in 0..200 {
        let (frames, particles, dimension) =
            (random.random_range(1..6), random.random_range(2..9), random.random_range(2..4));
        let scale = 10f64.powi(random.random_range(-9..9));
        let run: Vec<Vec<f64>> = (0..frames)
            .map(|_| (0..particles * dimension).map(|_| scale * random.random_range(-1.0..1.0)).collect())
            .collect();
        let mut rows: Vec<(usize, usize)> =
            (0..frames * particles).map(|row| (row / particles, row % particles)).collect();
        rows.shuffle(&mut random);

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
