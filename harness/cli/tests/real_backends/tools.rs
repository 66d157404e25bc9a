//! The programs that the tests drive, other than `finale`.

use std::{
    env,
    io::Write,
    path::{Path, PathBuf},
    process::{Command, Stdio},
    sync::LazyLock,
    thread,
    time::{Duration, Instant},
};

pub static ASSETS: LazyLock<PathBuf> = LazyLock::new(|| {
    env::var_os("KUBEBUILDER_ASSETS")
        .map_or_else(|| script("install-kubernetes").into(), Into::into)
});

pub static STAND_IN: LazyLock<String> = LazyLock::new(|| script("build-k3s-stand-in"));

pub const K3S_KUBECONFIG: &str = "/etc/rancher/k3s/k3s.yaml";

fn script(name: &str) -> String {
    let path = Path::new(env!("CARGO_MANIFEST_DIR")).join("../../ci").join(name);
    output(&mut Command::new(path), "").unwrap()
}

/// What the command printed, or its complaint.
pub fn output(command: &mut Command, input: &str) -> Result<String, String> {
    command.stdin(Stdio::piped()).stdout(Stdio::piped()).stderr(Stdio::piped());
    let mut child = command.spawn().unwrap();
    child.stdin.take().unwrap().write_all(input.as_bytes()).unwrap();
    let output = child.wait_with_output().unwrap();
    if !output.status.success() {
        return Err(format!("{command:?}: {}", String::from_utf8_lossy(&output.stderr)));
    }
    Ok(String::from_utf8(output.stdout).unwrap().trim().to_owned())
}

pub fn docker(arguments: &[&str]) -> Result<String, String> {
    output(Command::new("docker").args(arguments), "")
}

/// The kubeconfig of a k3s container, as it must read outside.
pub fn k3s_kubeconfig(container: &str) -> Result<String, String> {
    let address = docker(&["port", container, "6443"])?;
    let kubeconfig = docker(&["exec", container, "cat", K3S_KUBECONFIG])?;
    Ok(kubeconfig.replace("127.0.0.1:6443", &address))
}

/// `arguments` are separated by spaces.
pub fn kubectl(kubeconfig: &Path, arguments: &str, input: &str) -> Result<String, String> {
    // With an empty kubeconfig, kubectl would try a server on its default port.
    let text = std::fs::read_to_string(kubeconfig).map_err(|error| error.to_string())?;
    if !text.contains("current-context") {
        return Err("the kubeconfig is not written yet".into());
    }
    let mut command = Command::new(ASSETS.join("kubectl"));
    command.arg("--kubeconfig").arg(kubeconfig).arg("--cache-dir=");
    output(command.args(arguments.split(' ')), input)
}

/// The limit only keeps a broken test from hanging.
pub fn eventually<T>(mut attempt: impl FnMut() -> Result<T, String>) -> T {
    let deadline = Instant::now() + Duration::from_secs(240);
    loop {
        match attempt() {
            Ok(value) => return value,
            Err(error) => assert!(Instant::now() < deadline, "gave up waiting: {error}"),
        }
        thread::sleep(Duration::from_millis(250));
    }
}
