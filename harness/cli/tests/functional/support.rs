use std::{fs, path::PathBuf, process::Command};

use tempfile::TempDir;

/// A ConfigMap that a finalizer holds, to end a `- apply: ` line with.
pub const HELD: &str =
    "{apiVersion: v1, kind: ConfigMap, metadata: {name: held, finalizers: [a.io/x]}}";

pub struct Project(TempDir);

pub struct Outcome {
    pub status: i32,
    pub text: String,
}

impl Project {
    pub fn new() -> Self {
        Self(TempDir::new().unwrap())
    }

    pub fn path(&self, name: &str) -> PathBuf {
        self.0.path().join(name)
    }

    pub fn json(&self, args: &[&str]) -> serde_json::Value {
        let output = self.command(args).args(["--output", "json"]).output().unwrap();
        serde_json::from_slice(&output.stdout).unwrap()
    }

    pub fn write(&self, name: &str, text: &str) -> &Self {
        fs::create_dir_all(self.path(name).parent().unwrap()).unwrap();
        fs::write(self.path(name), text).unwrap();
        self
    }

    pub fn read(&self, name: &str) -> String {
        fs::read_to_string(self.path(name)).unwrap()
    }

    pub fn command(&self, args: &[&str]) -> Command {
        let mut command = Command::new(env!("CARGO_BIN_EXE_finale"));
        command
            .args(args)
            .current_dir(self.0.path())
            .env("NO_COLOR", "1")
            .env_remove("GITHUB_ACTIONS");
        command
    }

    pub fn finale(&self, args: &[&str]) -> Outcome {
        let output = self.command(args).output().unwrap();
        let text = String::from_utf8([output.stderr, output.stdout].concat()).unwrap();
        Outcome { status: output.status.code().unwrap(), text }
    }
}

/// A path from the root of the repository.
pub fn in_repository(path: &str) -> PathBuf {
    PathBuf::from(env!("CARGO_MANIFEST_DIR")).join("../..").join(path)
}

/// The files below a folder of the repository that have this extension.
pub fn repository_files(folder: &str, extension: &str) -> Vec<PathBuf> {
    let entries = walkdir::WalkDir::new(in_repository(folder)).sort_by_file_name().into_iter();
    let paths = entries.map(|entry| entry.unwrap().into_path());
    paths.filter(|path| path.extension().is_some_and(|it| it == extension)).collect()
}

/// A scenario whose steps are on lines 3, 4 and so on.
pub fn scenario(steps: &[&str]) -> String {
    let steps: String =
        steps.iter().map(|step| format!("  - {}\n", step.replace("HELD", HELD))).collect();
    format!("version: 1\nsteps:\n{steps}")
}

pub fn play(steps: &[&str]) -> Outcome {
    Project::new()
        .write("s.yaml", &(scenario(steps) + "snapshot: false\n"))
        .finale(&["run", "s.yaml"])
}

/// The body of the snapshot that the steps leave.
pub fn end_state(steps: &[&str]) -> String {
    let project = Project::new();
    project.write("s.yaml", &scenario(steps)).finale(&["run", "s.yaml", "--update"]).is(0, &[]);
    project.read("s.snap").strip_prefix("---\nsource: s.yaml\n---\n").unwrap().to_owned()
}

impl Outcome {
    #[track_caller]
    pub fn is(&self, status: i32, parts: &[&str]) -> &Self {
        assert_eq!(self.status, status, "{}", self.text);
        for part in parts {
            assert!(self.text.contains(part), "no {part:?} in:\n{}", self.text);
        }
        self
    }
}

/// For the tests that `ci/conformance` repeats on a real control plane.
pub fn backend() -> String {
    std::env::var("FINALE_TEST_BACKEND").unwrap_or("sim".to_owned())
}

/// As `run`, on that backend.
pub fn run_anywhere(body: &str) -> Outcome {
    with_scenario(body).finale(&["run", "s.yaml", "--verbose", "--backend", &backend()])
}

/// Plays a scenario that is given without its `version` and `snapshot`, and tells its story.
pub fn run(body: &str) -> Outcome {
    with_scenario(body).finale(&["run", "s.yaml", "--verbose"])
}

pub fn with_scenario(body: &str) -> Project {
    let project = Project::new();
    project.write("s.yaml", &format!("version: 1\nsnapshot: false\n{}", expand(body)));
    project
}

/// `MAP(a)` is a ConfigMap called a.
fn expand(body: &str) -> String {
    let mut parts = body.split("MAP(");
    let start = parts.next().unwrap().to_owned();
    parts.fold(start, |text, part| {
        let (metadata, rest) = part.split_once(')').unwrap();
        format!("{text}{{apiVersion: v1, kind: ConfigMap, metadata: {{name: {metadata}}}}}{rest}")
    })
}

impl Outcome {
    #[track_caller]
    pub fn tells_in_order(&self, parts: &[&str]) -> &Self {
        parts.iter().fold(self.text.as_str(), |rest, part| {
            rest.split_once(part)
                .unwrap_or_else(|| panic!("no {part:?} in its turn in:\n{}", self.text))
                .1
        });
        self
    }

    #[track_caller]
    pub fn lacks(&self, part: &str) -> &Self {
        assert!(!self.text.contains(part), "{part:?} in:\n{}", self.text);
        self
    }
}
