use rand::{RngExt, SeedableRng};
use rand_xoshiro::Xoshiro256PlusPlus;

use crate::{attempt, lammps, npy, table};

#[test]
fn damaged_input_is_refused_or_keeps_the_guarantees() {
    let pieces =
        ["\n", "\"", ",", ";", " ", "#", "-", "0", "9", "e308", "nan", "µ", "[", "ITEM: TIME", "18446744073709551615"];
    let flags = ["", "dt=0.1", "timestep=2", "no-ids box=3", "frames=1:", "columns=time=1,pos=2+3"];
    let originals = [
        table::CLEAN.into(),
        "# run step x0 x1\na 0 1,5 2\na 0 3 4\nb 0 5 6\nb 0 7 8\nb 5 9 1\n".into(),
        lammps::dump([0, 10, 20]).into_bytes(),
        npy::array("2, 2, 3, 2", 0..24),
    ];
    let mut random = Xoshiro256PlusPlus::seed_from_u64(1);
    let mut accepted = 0;
    for original in originals.iter().cycle().take(12_000) {
        let mut bytes = original.clone();
        for _ in 0..random.random_range(1..4) {
            let at = random.random_range(0..=bytes.len());
            let end = bytes.len().min(at + random.random_range(0..3));
            match random.random_range(0..8) {
                0 => bytes.truncate(at),
                1 => drop(bytes.drain(at..end)),
                2 | 3 => random.fill(&mut bytes[at..end]),
                _ => drop(bytes.splice(at..end, pieces[random.random_range(0..pieces.len())].bytes())),
            }
        }
        match attempt(&bytes, flags[random.random_range(0..flags.len())]) {
            Err(error) => assert!(error.to_string().starts_with("in"), "{error}"),
            Ok(reading) => {
                accepted += 1;
                assert!(reading.snapshots[0].starts_run);
                for pair in reading.snapshots.windows(2) {
                    assert_eq!(pair[0].frame.dimension(), pair[1].frame.dimension());
                    assert!(pair[1].starts_run || pair[0].frame.time() < pair[1].frame.time());
                }
            }
        }
    }
    assert!(accepted > 1000, "{accepted}");
}
