//! Runs the real binary against the simulator, behind a loopback server that can misbehave.

mod config;
mod running;
mod support;
