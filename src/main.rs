//! The `bugjury` program.

fn main() -> std::process::ExitCode {
    bugjury::cli::main()
}
