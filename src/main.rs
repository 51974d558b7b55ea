//! The `pairlaw` command.

use std::process::ExitCode;

/// Sums of some hundred kilobytes come and go all the time, and the system's allocator maps each anew. This one also
/// asks for huge pages, which spares most page faults.
#[global_allocator]
static ALLOCATOR: mimalloc::MiMalloc = mimalloc::MiMalloc;

fn main() -> ExitCode {
    pairlaw::cli::main(std::env::args_os().collect()).into()
}
