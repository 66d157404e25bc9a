//! This binary as a `command` controller, and the tests of that.

use std::{
    env, fs,
    path::Path,
    process::{Command, ExitCode, Stdio},
    thread,
    time::Duration,
};

use futures::{StreamExt, TryStreamExt};
use k8s_openapi::api::core::v1::ConfigMap;
use kube::{
    Api, Client, ResourceExt,
    api::{Patch, PatchParams},
    runtime::{WatchStreamExt, watcher},
};
use serde_json::json;

use crate::{ROLE, run};

/// Clears the finalizers of deleting ConfigMaps. It starts a daemon, and on an error it exits,
/// or with `RETRY` tries again after that many seconds.
#[tokio::main(flavor = "current_thread")]
pub async fn main() -> ExitCode {
    let daemon = format!("echo {} $$ >>pids; exec sleep 600", std::process::id());
    Command::new("setsid").args(["--fork", "sh", "-c", &daemon]).status().unwrap();
    let api = Api::<ConfigMap>::default_namespaced(Client::try_default().await.unwrap());
    let mut maps = watcher(api.clone(), Default::default()).applied_objects().boxed();
    let clear = Patch::Merge(json!({"metadata": {"finalizers": null}}));
    while let Ok(Some(map)) = maps.try_next().await {
        while map.metadata.deletion_timestamp.is_some()
            && let Err(error) = api.patch(&map.name_any(), &PatchParams::default(), &clear).await
        {
            eprintln!("cannot release {}: {error}", map.name_any());
            let Ok(seconds) = env::var("RETRY") else { return ExitCode::from(9) };
            tokio::time::sleep(Duration::from_secs(seconds.parse().unwrap())).await;
        }
    }
    ExitCode::SUCCESS
}

fn scenario(folder: &Path, keys: &str, env: &str, steps: &str) {
    let program = json!(env::current_exe().unwrap());
    let text = format!(
        "version: 1
snapshot: false
settle: {{quiet: 1s}}
controllers: [{{name: op, command: [{program}], env: {{{ROLE}: program, {env}}}, {keys}}}]
steps:
  - apply: {{apiVersion: v1, kind: ConfigMap, metadata: {{name: a, finalizers: [a.io/x]}}}}
{steps}"
    );
    fs::write(folder.join("s.yaml"), text).unwrap();
}

fn processes(folder: &Path) -> Vec<String> {
    let ids = fs::read_to_string(folder.join("pids")).unwrap_or_default();
    ids.split_whitespace().map(str::to_owned).collect()
}

fn is_alive(id: &String) -> bool {
    Path::new("/proc").join(id).exists()
}

pub fn a_crash_restarts_a_program_and_leaves_no_process(folder: &Path) {
    scenario(
        folder,
        "",
        "",
        "  - crash: {by: op, object: cm/a}\n  - delete: cm/a\n  - {expect: {cm/a: gone}, within: 0s}",
    );
    let text = run(folder, "cli", &["run", "s.yaml", "-v"], 0);
    assert!(text.contains(">> starts again"), "{text}");
    assert_eq!(processes(folder).len(), 4);
    assert!(!processes(folder).iter().any(is_alive));
}

pub fn a_program_goes_when_finale_is_killed(folder: &Path) {
    scenario(folder, "", "", "  - wait: 10m");
    fs::create_dir(folder.join("tmp")).unwrap();
    let mut command = Command::new(env::current_exe().unwrap());
    command
        .args(["run", "s.yaml"])
        .current_dir(folder)
        .env(ROLE, "cli")
        .env("TMPDIR", folder.join("tmp"));
    let mut finale = command.stdout(Stdio::null()).spawn().unwrap();
    let eventually = |is_done: &dyn Fn() -> bool| {
        (0..1200).any(|_| is_done() || (thread::sleep(Duration::from_millis(50)), false).1)
    };
    let has_started = eventually(&|| processes(folder).len() == 2);
    finale.kill().unwrap();
    finale.wait().unwrap();
    assert!(has_started);
    assert!(eventually(&|| !processes(folder).iter().any(is_alive)));
    assert!(eventually(&|| fs::read_dir(folder.join("tmp")).unwrap().next().is_none()));
}

pub fn a_program_is_held_to_its_finalizers(folder: &Path) {
    scenario(folder, "finalizers: [a.io/y]", "", "  - delete: cm/a\n  - expect: {cm/a: gone}");
    let text = run(folder, "cli", &["run", "s.yaml"], 1);
    assert!(text.contains("op removed the finalizer a.io/x"), "{text}");
}

pub fn a_retry_slower_than_the_quiet_window_is_waited_for(folder: &Path) {
    scenario(
        folder,
        "",
        "RETRY: '3'",
        "  - fail: {by: op, object: cm/a}\n  - delete: cm/a\n  - {expect: {cm/a: gone}, within: 0s}",
    );
    run(folder, "cli", &["run", "s.yaml"], 0);
}

pub fn a_saved_failure_runs_its_program_in_the_first_folder(folder: &Path) {
    scenario(folder, "", "", "  - fail: {by: op, object: cm/a}\n  - delete: cm/a");
    fs::write(
        folder.join("s.yaml"),
        fs::read_to_string(folder.join("s.yaml")).unwrap().replace("quiet: 1s", "quiet: 300ms"),
    )
    .unwrap();
    run(folder, "cli", &["explore", "s.yaml", "--save", "found"], 1);
    fs::remove_file(folder.join("pids")).unwrap();
    let text = run(folder, "cli", &["run", "found"], 1);
    for part in ["op exited with status 9", "The output of op:\n  cannot release a"] {
        assert!(text.contains(part), "{text}");
    }
    assert_eq!(processes(folder).len(), 2);
}
