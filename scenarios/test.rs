//! Every scenario of this folder, as a test of its own.

#[path = "../harness/cli/src/controllers.rs"]
mod controllers;

fn main() -> std::process::ExitCode {
    controllers::harness().test(".")
}
