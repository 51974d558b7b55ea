//! Fields that the sketch format gained in version 2.
//!
//! Bincode knows fields only by their order. One that is marked `#[serde(deserialize_with = "since::two")]` takes no
//! bytes from an older file and gets its default, which must mean what the older release did.

use std::cell::Cell;

use serde::{Deserialize, Deserializer};

thread_local! {
    /// Serde hands a field no context, so the version of the file that is being decoded waits here.
    static VERSION: Cell<u32> = const { Cell::new(u32::MAX) };
}

pub(crate) fn reading<T>(version: u32, decode: impl FnOnce() -> T) -> T {
    let outer = VERSION.replace(version);
    let decoded = decode();
    VERSION.set(outer);
    decoded
}

pub(crate) fn two<'de, D: Deserializer<'de>, T: Deserialize<'de> + Default>(input: D) -> Result<T, D::Error> {
    if VERSION.get() < 2 { Ok(T::default()) } else { T::deserialize(input) }
}
