//! The `foregate` command.

fn main() -> std::process::ExitCode {
    foregate::run()
}
