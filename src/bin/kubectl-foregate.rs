//! The same command under the name by which kubectl finds it: `kubectl foregate`.

#[path = "../main.rs"]
mod command;

fn main() -> std::process::ExitCode {
    command::main()
}
