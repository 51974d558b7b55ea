use std::io::{Read, Write, repeat};

use flate2::Compression;
use flate2::write::GzEncoder;
use pairlaw::read::Reader;

use crate::lammps::dump;
use crate::table::CLEAN;
use crate::{options, read, refused, sample};

pub fn gzip(bytes: impl AsRef<[u8]>) -> Vec<u8> {
    let mut encoder = GzEncoder::new(Vec::new(), Compression::fast());
    encoder.write_all(bytes.as_ref()).unwrap();
    encoder.finish().unwrap()
}

pub fn zstd(bytes: impl AsRef<[u8]>) -> Vec<u8> {
    zstd::encode_all(bytes.as_ref(), 1).unwrap()
}

#[test]
fn any_format_may_be_compressed_in_several_parts() {
    for bytes in [CLEAN.into(), sample("long.parquet")] {
        read([gzip(&bytes[..20]), gzip(&bytes[20..])].concat(), "").is_clean();
        read([zstd(&bytes[..20]), zstd(&bytes[20..])].concat(), "").is_clean();
    }
}

#[test]
fn data_that_breaks_off_gives_its_whole_frames() {
    let table = (0..3000)
        .fold("t,id,x\n".to_owned(), |text, row| text + &format!("{}.5,{},{}\n", row / 10, row % 10, row * row));
    for text in [dump(0..300), table] {
        let (whole, packed) = (read(&text, "").snapshots, gzip(&text));
        for end in (packed.len() / 2..packed.len() - 20).step_by(37) {
            let cut = read(&packed[..end], "");
            assert_eq!(cut.snapshots, whole[..cut.snapshots.len()]);
            cut.warns("cut short");
        }
    }
}

#[test]
fn a_wrong_checksum_is_refused() {
    let mut packed = gzip(CLEAN);
    let at = packed.len() - 6;
    packed[at] ^= 1;
    refused(packed, "", &["damaged"]);
}

#[test]
fn an_endless_line_is_refused() {
    let packed = zstd::stream::read::Encoder::new(CLEAN.as_bytes().chain(repeat(b'1')), 1).unwrap();
    let error = Reader::new("in", packed, &options("")).err().unwrap();
    assert!(error.to_string().starts_with("in, line 6: the line is longer than 64 MiB"), "{error}");
}
