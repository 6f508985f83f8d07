//! The `foregate` command.

// Parsing is mostly small allocations, which this makes markedly cheaper than the C library does.
#[global_allocator]
static ALLOCATOR: mimalloc::MiMalloc = mimalloc::MiMalloc;

pub(crate) fn main() -> std::process::ExitCode {
    foregate::run()
}
