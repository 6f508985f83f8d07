//! Generates clusters, loads the real server, and prints tables. Linux only, since memory is read from `/proc`.
//!
//! usage: cargo bench --bench scale -- [reviews] [writes] [memory] [growth] [files] [shapes]
//!
//! - `FOREGATE_EARLIER=PROGRAM` makes `reviews` compare with an earlier build.
//! - `FOREGATE_SHAPES=TEXT,...` runs only the shapes whose names have one of those texts.
#![allow(clippy::unwrap_used, clippy::expect_used, clippy::panic)]

mod baseline;
mod files;
mod generate;
mod load;
mod server;
mod shapes;
mod simulated_api;
#[allow(dead_code, unused_imports)]
#[path = "../../tests/it/support/mod.rs"]
mod support;
mod writes;

use crate::generate::Size;

// The do-nothing handler gets the same allocator as Foregate.
#[global_allocator]
static ALLOCATOR: mimalloc::MiMalloc = mimalloc::MiMalloc;

const USUAL: Size = Size { nodes: 500, pods: 10_000, apps: 1_000, namespaces: 20 };
const TENFOLD: Size = Size { nodes: 5_000, pods: 100_000, apps: 10_000, namespaces: 200 };
const LARGE: Size = Size { nodes: 5_000, pods: 150_000, apps: 5_000, namespaces: 100 };
const ROUNDS: usize = 3;
const PARTS: [(&str, fn()); 6] = [
    ("reviews", server::reviews),
    ("writes", writes::all),
    ("memory", server::memory),
    ("files", files::commands),
    ("growth", growth),
    ("shapes", shapes::all),
];

fn main() {
    let arguments: Vec<String> = std::env::args().skip(1).filter(|argument| argument != "--bench").collect();
    if let [mode, port, folder] = arguments.as_slice()
        && mode == "do-nothing"
    {
        return baseline::serve(port.parse().unwrap(), folder.as_ref());
    }
    assert!(arguments.iter().all(|argument| PARTS.iter().any(|(name, _)| name == argument)), "{arguments:?}");
    for (name, run) in PARTS {
        if arguments.is_empty() || arguments.iter().any(|argument| argument == name) {
            run();
            println!();
        }
    }
}

fn growth() {
    println!("| What | {USUAL} | Ten times as many | Factor |\n|---|---|---|---|");
    let [usual, tenfold] = [USUAL, TENFOLD].map(|size| [server::costs(size), files::costs(size)].concat());
    for ((what, unit, small), (.., large)) in usual.into_iter().zip(tenfold) {
        println!("| {what} | {small:.0} {unit} | {large:.0} {unit} | {:.1} |", large / small);
    }
}

/// What is measured, its unit and its amount.
type Cost = (&'static str, &'static str, f64);

fn median(measure: impl FnMut(()) -> f64) -> f64 {
    let mut all = [(); ROUNDS].map(measure);
    all.sort_by(f64::total_cmp);
    all[ROUNDS / 2]
}

fn peak_mib(pid: u32) -> Option<u64> {
    status_mib(pid, "VmHWM:")
}

fn status_mib(pid: u32, field: &str) -> Option<u64> {
    let status = std::fs::read_to_string(format!("/proc/{pid}/status")).ok()?;
    let amount = status.lines().find_map(|line| line.strip_prefix(field))?;
    Some(amount.trim().strip_suffix(" kB")?.parse::<u64>().ok()? / 1024)
}
