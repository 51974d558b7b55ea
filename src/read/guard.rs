//! Calls into the libraries of binary formats, which may panic on a damaged file.

use std::cell::Cell;
use std::fmt::Display;
use std::panic::{self, AssertUnwindSafe};
use std::sync::Once;

use super::input::damaged;
use crate::Result;

thread_local!(static GUARDED: Cell<bool> = const { Cell::new(false) });

/// Turns both the library's errors and its panics into ours. After either, the caller must not use it again.
pub(super) fn guarded<T, E: Display>(call: impl FnOnce() -> std::result::Result<T, E>) -> Result<T> {
    // A caught panic would still be printed. All others go to the hook that was there before.
    static QUIET: Once = Once::new();
    QUIET.call_once(|| {
        let hook = panic::take_hook();
        panic::set_hook(Box::new(move |info| {
            if !GUARDED.get() {
                hook(info);
            }
        }));
    });
    let outer = GUARDED.replace(true);
    let outcome = panic::catch_unwind(AssertUnwindSafe(call));
    GUARDED.set(outer);
    outcome.map_err(|_| damaged("its parts do not fit together"))?.map_err(damaged)
}
