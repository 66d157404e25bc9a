//! A `finale serve` whose kubeconfig is the project's file `conf`.

use std::{
    io::{BufRead, BufReader},
    process::{Child, Command, Stdio},
};

use crate::support::Project;

pub struct Serving(pub Child);

impl Serving {
    pub fn start(project: &Project, backend: &str) -> Self {
        let mut command = project.command(&["serve", "--kubeconfig", "conf", "--backend", backend]);
        let mut child = command.stdout(Stdio::piped()).spawn().unwrap();
        BufReader::new(child.stdout.as_mut().unwrap()).read_line(&mut String::new()).unwrap();
        Self(child)
    }
}

impl Drop for Serving {
    fn drop(&mut self) {
        if let Ok(None) = self.0.try_wait() {
            let _ = Command::new("sh").args(["-c", "kill $0", &self.0.id().to_string()]).status();
            let _ = self.0.wait();
        }
    }
}
