//! A backend that cannot start exits with 3, says why and how to fix it, and leaves nothing.

use std::{
    fs,
    io::{Read, Write},
    net::TcpListener,
    os::unix::fs::{PermissionsExt, symlink},
    path::Path,
    process::Command,
    thread,
};

use tempfile::TempDir;

use crate::{
    cleanup::PASSES,
    run::Run,
    tools::{ASSETS, STAND_IN, docker, output},
};

#[track_caller]
fn cannot_start(flags: &[&str], env: &[(&str, &Path)], phrases: &[&str]) {
    let mut run = Run::with_env(PASSES, flags, env);
    run.end().assert(3, phrases);
    run.assert_nothing_left();
}

/// The real programs, but for one that runs `script` first.
fn assets_with(program: &str, script: &str) -> TempDir {
    let folder = tempfile::tempdir().unwrap();
    for name in ["etcd", "kube-apiserver", "kube-controller-manager"] {
        let suffix = if name == program { ".real" } else { "" };
        symlink(ASSETS.join(name), folder.path().join(format!("{name}{suffix}"))).unwrap();
    }
    let path = folder.path().join(program);
    fs::write(&path, format!("#!/bin/sh\n{script}\nexec \"$0.real\" \"$@\"\n")).unwrap();
    fs::set_permissions(path, fs::Permissions::from_mode(0o755)).unwrap();
    folder
}

/// The address of a server that answers every request with 404.
fn empty_server() -> String {
    let listener = TcpListener::bind("127.0.0.1:0").unwrap();
    let address = listener.local_addr().unwrap().to_string();
    thread::spawn(move || {
        for mut stream in listener.incoming().flatten() {
            let _ = stream.read(&mut [0; 4096]);
            let _ = stream.write_all(b"HTTP/1.1 404 Not Found\r\nConnection: close\r\n\r\n");
        }
    });
    address
}

#[test]
#[ignore = "needs a real control plane"]
fn missing_programs_are_named_with_the_command_to_install_them() {
    let folder = tempfile::tempdir().unwrap();
    symlink(ASSETS.join("kube-apiserver"), folder.path().join("kube-apiserver")).unwrap();
    let env = [("KUBEBUILDER_ASSETS", &*folder.path().join("none")), ("PATH", folder.path())];
    let phrases = ["cannot find etcd, kube-controller-manager in", "micromamba create"];
    cannot_start(&["--backend", "local"], &env, &phrases);
}

#[test]
#[ignore = "needs a real control plane"]
fn a_program_that_exits_is_reported_with_its_log() {
    let assets = assets_with("kube-apiserver", "set -- --no-such-flag");
    let phrases = ["kube-apiserver ended while starting", "unknown flag: --no-such-flag"];
    cannot_start(&["--backend", "local"], &[("KUBEBUILDER_ASSETS", assets.path())], &phrases);
}

#[test]
#[ignore = "needs a real control plane"]
fn a_lost_port_is_tried_again() {
    let taken = TcpListener::bind("127.0.0.1:0").unwrap();
    let flag = format!("--listen-peer-urls=https://{}", taken.local_addr().unwrap());
    let assets = assets_with("etcd", &format!("mkdir \"$0.ran\" && set -- \"$@\" {flag}"));
    let env = [("KUBEBUILDER_ASSETS", assets.path())];
    let mut run = Run::with_env(PASSES, &["--backend", "local"], &env);
    run.end().assert(0, &[]);
    assert!(assets.path().join("etcd.ran").exists());
    run.assert_nothing_left();
}

#[test]
#[ignore = "needs Docker"]
fn a_missing_docker_is_reported_with_the_command_to_start_it() {
    let folder = tempfile::tempdir().unwrap();
    let host = format!("unix://{}/docker.sock", folder.path().display());
    let flags = ["--backend", "k3s", "--image", &STAND_IN];
    let phrases = ["cannot reach Docker", "systemctl start docker"];
    cannot_start(&flags, &[("DOCKER_HOST", Path::new(&host))], &phrases);
}

#[test]
#[ignore = "needs Docker"]
fn a_missing_image_is_reported_with_the_command_to_pull_it() {
    let image = format!("{}/k3s:missing", empty_server());
    cannot_start(&["--backend", "k3s", "--image", &image], &[], &[&format!("docker pull {image}")]);
}

#[test]
#[ignore = "needs Docker"]
fn a_container_that_does_not_come_up_is_reported_and_removed() {
    for (entry_point, phrase) in [
        (r#"["/no-such-program"]"#, "cannot start a container"),
        (r#"["/bin/k3s", "server", "--no-such-flag"]"#, "not defined: --no-such-flag"),
    ] {
        let image = format!("finale-broken:{}", std::process::id());
        let recipe = format!("FROM {}\nENTRYPOINT {entry_point}", *STAND_IN);
        output(Command::new("docker").args(["build", "--tag", &image, "-"]), &recipe).unwrap();
        let mut run = Run::start(PASSES, &["--backend", "k3s", "--image", &image]);
        let ended = run.end();
        docker(&["rmi", &image]).unwrap();
        ended.assert(3, &[phrase]);
        run.assert_nothing_left();
    }
}

#[test]
#[ignore = "needs Docker"]
fn a_context_that_is_unknown_or_no_cluster_is_reported() {
    let (folder, server) = (tempfile::tempdir().unwrap(), empty_server());
    let path = folder.path().join("kubeconfig");
    let kubeconfig = format!(
        "clusters: [{{name: a, cluster: {{server: 'http://{server}'}}}}]\n\
         contexts: [{{name: a, context: {{cluster: a}}}}]\n\
         current-context: a"
    );
    fs::write(&path, kubeconfig).unwrap();
    let env = [("KUBECONFIG", &*path)];
    let flags = |context| ["--backend", "cluster", "--context", context];
    cannot_start(&flags("b"), &env, &[r#"cannot load the context "b""#, "get-contexts"]);
    cannot_start(&flags("a"), &env, &["cannot use the API server", &server]);
}
