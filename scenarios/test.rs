//! Every scenario of this folder, as a test of its own.

fn main() -> std::process::ExitCode {
    finale_cli::harness().test(".")
}
