//! Every scenario of the repository, as a test of its own.

#[path = "../src/controllers.rs"]
mod controllers;

fn main() -> std::process::ExitCode {
    controllers::harness().test("../../scenarios")
}
