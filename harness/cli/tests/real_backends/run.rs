//! One run of the binary, with a temporary folder of its own so that its leavings can be told.

use std::{
    fs::{self, File},
    path::{Path, PathBuf},
    process::{Child, Command, Stdio},
};

use tempfile::TempDir;

use crate::tools::{ASSETS, docker, eventually, output};

pub struct Run {
    child: Child,
    folder: TempDir,
}

pub struct Ended {
    pub code: Option<i32>,
    pub output: String,
}

impl Run {
    /// `scenario` lacks only `version` and `snapshot`.
    pub fn start(scenario: &str, flags: &[&str]) -> Self {
        Self::with_env(scenario, flags, &[])
    }

    pub fn with_env(scenario: &str, flags: &[&str], env: &[(&str, &Path)]) -> Self {
        let folder = tempfile::tempdir().unwrap();
        let path = |name| folder.path().join(name);
        fs::write(path("scenario.yaml"), format!("version: 1\nsnapshot: false\n{scenario}"))
            .unwrap();
        fs::create_dir(path("tmp")).unwrap();
        let log = File::create(path("output")).unwrap();
        let mut command = Command::new(env!("CARGO_BIN_EXE_finale"));
        command.args(["run", "scenario.yaml"]).args(flags).current_dir(folder.path());
        command.env("TMPDIR", path("tmp")).env("KUBEBUILDER_ASSETS", &*ASSETS);
        // No test may fall back on the clusters of whoever runs it.
        command.env("KUBECONFIG", path("no-kubeconfig")).envs(env.iter().copied());
        command.stdin(Stdio::null()).stdout(log.try_clone().unwrap()).stderr(log);
        Self { child: command.spawn().unwrap(), folder }
    }

    pub fn path(&self, name: &str) -> PathBuf {
        self.folder.path().join(name)
    }

    pub fn signal(&self, name: &str) {
        let mut kill = Command::new("sh");
        output(kill.args(["-c", "kill -s $0 $1", name, &self.child.id().to_string()]), "").unwrap();
    }

    /// Waits for something that must happen while the run goes on.
    pub fn until<T>(&mut self, mut attempt: impl FnMut(&Self) -> Result<T, String>) -> T {
        eventually(|| {
            assert!(self.child.try_wait().unwrap().is_none(), "ended early:\n{}", self.output());
            attempt(self)
        })
    }

    pub fn end(&mut self) -> Ended {
        let status = eventually(|| self.child.try_wait().unwrap().ok_or_else(|| self.output()));
        Ended { code: status.code(), output: self.output() }
    }

    /// The ids of the processes that work in the run's temporary folder.
    pub fn processes(&self) -> Vec<String> {
        let temporary = self.path("tmp");
        let inside = |process: &PathBuf| {
            fs::read_link(process.join("cwd")).is_ok_and(|folder| folder.starts_with(&temporary))
        };
        let name = |process: PathBuf| process.file_name().unwrap().to_string_lossy().into_owned();
        entries(Path::new("/proc")).into_iter().filter(inside).map(name).collect()
    }

    pub fn temporary_files(&self) -> Vec<PathBuf> {
        entries(&self.path("tmp"))
    }

    pub fn containers(&self) -> Vec<String> {
        let filter = format!("label=finale.process={}", self.child.id());
        let listed = docker(&["ps", "--all", "--quiet", "--filter", &filter]).unwrap();
        listed.lines().map(String::from).collect()
    }

    #[track_caller]
    pub fn assert_nothing_left(&self) {
        let left = (self.processes(), self.containers(), self.temporary_files());
        assert_eq!(left, (vec![], vec![], vec![]), "{}", self.output());
    }

    fn output(&self) -> String {
        fs::read_to_string(self.path("output")).unwrap()
    }
}

impl Drop for Run {
    fn drop(&mut self) {
        if self.child.try_wait().is_ok_and(|status| status.is_none()) {
            self.signal("TERM");
            let _ = self.child.wait();
        }
    }
}

impl Ended {
    #[track_caller]
    pub fn assert(&self, code: i32, phrases: &[&str]) {
        assert_eq!(self.code, Some(code), "{}", self.output);
        for phrase in phrases {
            assert!(self.output.contains(phrase), "no {phrase:?} in:\n{}", self.output);
        }
    }
}

fn entries(folder: &Path) -> Vec<PathBuf> {
    fs::read_dir(folder).unwrap().flatten().map(|entry| entry.path()).collect()
}
