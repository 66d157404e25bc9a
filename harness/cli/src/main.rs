//! The `finale` command.
fn main() {}
