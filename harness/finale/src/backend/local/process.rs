//! Finds and runs the control plane's programs, and makes sure that they end.

use std::{
    env,
    fs::{self, File},
    path::{self, Path, PathBuf},
    process::{Child, Command, Stdio},
};

use crate::backend::StartError;

#[derive(Clone)]
pub(super) struct Program {
    name: &'static str,
    path: PathBuf,
}

impl Program {
    /// Looks for each in `KUBEBUILDER_ASSETS`, then on `PATH`.
    pub fn find<const N: usize>(names: [&'static str; N]) -> Result<[Self; N], StartError> {
        let assets = env::var_os("KUBEBUILDER_ASSETS").map(PathBuf::from);
        let search = env::var_os("PATH").unwrap_or_default();
        let folders: Vec<PathBuf> = (assets.into_iter().chain(env::split_paths(&search)))
            .filter_map(|folder| path::absolute(folder).ok())
            .collect();
        let mut missing = Vec::new();
        let programs = names.map(|name| {
            let file = format!("{name}{}", env::consts::EXE_SUFFIX);
            let path = folders.iter().map(|folder| folder.join(&file)).find(|path| path.is_file());
            missing.extend(path.is_none().then_some(name));
            Self { name, path: path.unwrap_or_default() }
        });
        if missing.is_empty() { Ok(programs) } else { Err(StartError::FindPrograms(missing)) }
    }

    /// Runs in `folder` and logs there. A flag is `name=value`, with no dashes.
    pub fn spawn<'a>(
        &self,
        folder: &Path,
        flags: impl IntoIterator<Item = &'a str>,
    ) -> Result<Process, StartError> {
        let log = folder.join(format!("{}.log", self.name));
        let output = File::create(&log)?;
        let mut command = Command::new(&self.path);
        command.args(flags.into_iter().map(|flag| format!("--{flag}"))).current_dir(folder);
        command.stdin(Stdio::null()).stdout(output.try_clone()?).stderr(output);
        // The user's ETCD_* and proxy settings are not meant for this control plane.
        command.env_clear().envs(env::var_os("PATH").map(|search| ("PATH", search)));
        // Collecting garbage less often trades some memory for a quicker start.
        command.env("TMPDIR", folder).env("GOGC", "300");
        // Ctrl-C must reach only Finale, which ends its controllers before their server.
        #[cfg(unix)]
        std::os::unix::process::CommandExt::process_group(&mut command, 0);
        finale_sys::reaper::die_with_this_thread(&mut command);
        match command.spawn() {
            Ok(child) => Ok(Process { name: self.name, child, log }),
            Err(source) => Err(StartError::Spawn { program: self.path.clone(), source }),
        }
    }
}

/// A child that is killed when dropped.
pub(super) struct Process {
    name: &'static str,
    child: Child,
    log: PathBuf,
}

impl Process {
    pub fn log(&self) -> String {
        String::from_utf8_lossy(&fs::read(&self.log).unwrap_or_default()).into_owned()
    }

    pub fn exited(&mut self) -> Option<StartError> {
        let status = self.child.try_wait().ok()??.to_string();
        Some(StartError::Exited { program: self.name.to_owned(), status, log: self.log() })
    }

    /// Returns a warning if the process survives. It is killed outright, since its data is thrown away.
    pub fn kill(&mut self) -> Option<String> {
        let error = self.child.kill().and_then(|()| self.child.wait()).err()?;
        Some(format!("{} (process {}) could not be ended: {error}", self.name, self.child.id()))
    }
}

impl Drop for Process {
    fn drop(&mut self) {
        self.kill();
    }
}
