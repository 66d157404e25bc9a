//! The `finale` command.

mod controllers;

fn main() -> std::process::ExitCode {
    controllers::harness().main()
}
