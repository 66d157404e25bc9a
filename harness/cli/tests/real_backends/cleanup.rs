//! However a run ends, it leaves no process, container or temporary folder.

use std::fs;

use crate::{
    run::Run,
    tools::{STAND_IN, docker, eventually, k3s_kubeconfig, kubectl},
};

pub const PASSES: &str = "
steps:
  - apply: {apiVersion: v1, kind: ConfigMap, metadata: {name: marker}}
  - expect: {ConfigMap/marker: present}
";

const FAILS: &str = "
steps:
  - expect: {ConfigMap/marker: present}
    within: 1s
";

const LINGERS: &str = "
steps:
  - apply: {apiVersion: v1, kind: ConfigMap, metadata: {name: marker}}
  - wait: 1h
";

const SIGNALS: [(&str, i32); 2] = [("INT", 130), ("TERM", 143)];
const LOCAL: [&str; 2] = ["--backend", "local"];

fn stand_in() -> [&'static str; 4] {
    ["--backend", "k3s", "--image", &STAND_IN]
}

fn ends_cleanly(flags: &[&str]) {
    for (scenario, code) in [(PASSES, 0), (FAILS, 1)] {
        let mut run = Run::start(scenario, flags);
        run.end().assert(code, &[]);
        run.assert_nothing_left();
    }
}

fn stops_cleanly(mut run: Run, (signal, code): (&str, i32)) {
    run.signal(signal);
    run.end().assert(code, &[]);
    run.assert_nothing_left();
}

fn local_in_mid_scenario() -> Run {
    let mut run = Run::start(LINGERS, &LOCAL);
    run.until(|run| {
        let folder = run.temporary_files().pop().ok_or("no folder")?;
        kubectl(&folder.join("kubeconfig"), "get configmap marker", "")
    });
    run
}

#[test]
#[ignore = "needs a real control plane"]
fn local_leaves_nothing_after_a_pass_or_a_failure() {
    ends_cleanly(&LOCAL);
}

#[test]
#[ignore = "needs a real control plane"]
fn local_leaves_nothing_after_a_signal() {
    for signal in SIGNALS {
        stops_cleanly(local_in_mid_scenario(), signal);
    }
}

#[test]
#[ignore = "needs a real control plane"]
fn local_leaves_nothing_after_a_signal_while_starting() {
    for signal in SIGNALS {
        let mut run = Run::start(LINGERS, &LOCAL);
        run.until(|run| run.processes().pop().ok_or("no process".into()));
        stops_cleanly(run, signal);
    }
}

#[test]
#[ignore = "needs a real control plane"]
fn local_processes_do_not_outlive_a_killed_run() {
    let mut run = local_in_mid_scenario();
    assert!(!run.processes().is_empty());
    run.signal("KILL");
    assert_eq!(run.end().code, None);
    eventually(|| run.processes().pop().map_or(Ok(()), |id| Err(format!("process {id} lives"))));
}

#[test]
#[ignore = "needs Docker"]
fn k3s_leaves_nothing_after_a_pass_or_a_failure() {
    ends_cleanly(&stand_in());
}

#[test]
#[ignore = "needs Docker"]
fn k3s_listens_on_loopback_and_leaves_nothing_after_a_signal() {
    for signal in SIGNALS {
        let mut run = Run::start(LINGERS, &stand_in());
        let container = run.until(|run| run.containers().pop().ok_or("no container".into()));
        run.until(|run| {
            fs::write(run.path("kubeconfig"), k3s_kubeconfig(&container)?).unwrap();
            kubectl(&run.path("kubeconfig"), "get configmap marker", "")
        });
        let ports = docker(&["port", &container]).unwrap();
        assert!(
            ports.starts_with("6443/tcp -> 127.0.0.1:") && ports.lines().count() == 1,
            "{ports}"
        );
        // The ServiceAccount controller, which k3s runs unless it is told otherwise, is off.
        assert_eq!(kubectl(&run.path("kubeconfig"), "get serviceaccounts -oname", "").unwrap(), "");
        let format = "--format={{range .Mounts}}{{.Name}}{{end}}";
        let volume = docker(&["inspect", format, &container]).unwrap();
        docker(&["volume", "inspect", &volume]).unwrap();

        stops_cleanly(run, signal);
        assert!(docker(&["volume", "inspect", &volume]).is_err());
    }
}

#[test]
#[ignore = "needs Docker"]
fn k3s_leaves_nothing_after_a_signal_while_starting() {
    for signal in SIGNALS {
        let mut run = Run::start(LINGERS, &stand_in());
        run.until(|run| run.containers().pop().ok_or("no container".into()));
        stops_cleanly(run, signal);
    }
}
