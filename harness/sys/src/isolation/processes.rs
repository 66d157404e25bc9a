//! Work in forked copies of this process, which must have no other thread.

#![expect(unsafe_code)]

use std::{
    collections::BTreeMap,
    fs::File,
    io::{
        BufReader, Seek, Write, {self},
    },
    ops::ControlFlow,
    os::unix::process::ExitStatusExt,
    panic::{AssertUnwindSafe, catch_unwind},
    process::ExitStatus,
};

use serde::{Serialize, de::DeserializeOwned};

/// As [`super::on_threads`]. The error says how a process ended without a result.
pub fn in_processes<T: Serialize + DeserializeOwned>(
    count: usize,
    jobs: usize,
    work: impl Fn(usize) -> T,
    mut done: impl FnMut(usize, Result<T, String>) -> ControlFlow<()>,
) {
    let mut unstarted = 0..count;
    let mut running = BTreeMap::new();
    loop {
        let (index, result) = if running.len() < jobs
            && let Some(index) = unstarted.next()
        {
            match fork(|| work(index)) {
                Ok((child, result)) => {
                    running.insert(child, (index, result));
                    continue;
                }
                Err(cause) => (index, Err(format!("could not be started: {cause}"))),
            }
        } else if let Some(&oldest) = running.keys().next() {
            let (child, status) = wait_for_any()
                .map_or_else(|cause| (oldest, Err(cause)), |(child, status)| (child, Ok(status)));
            let Some((index, result)) = running.remove(&child) else { continue };
            (index, read(result, status))
        } else {
            return;
        };
        if done(index, result).is_break() {
            unstarted = 0..0;
        }
    }
}

fn fork<T: Serialize>(work: impl FnOnce() -> T) -> io::Result<(libc::pid_t, File)> {
    let mut result = tempfile::tempfile()?;
    // SAFETY: there is no other thread, so the child inherits no lock that is held.
    match unsafe { libc::fork() } {
        -1 => Err(io::Error::last_os_error()),
        0 => {
            // SAFETY: a system call on plain integers.
            unsafe { libc::prctl(libc::PR_SET_PDEATHSIG, libc::SIGKILL as libc::c_ulong) };
            let deliver = AssertUnwindSafe(|| result.write_all(&serde_json::to_vec(&work())?));
            let status = if matches!(catch_unwind(deliver), Ok(Ok(()))) { 0 } else { 101 };
            // SAFETY: ends the child without running the parent's destructors or flushing its buffers.
            unsafe { libc::_exit(status) }
        }
        child => Ok((child, result)),
    }
}

fn wait_for_any() -> io::Result<(libc::pid_t, ExitStatus)> {
    let mut status = 0;
    // SAFETY: `status` is a valid place for the one integer that it writes.
    match unsafe { libc::wait(&raw mut status) } {
        -1 => Err(io::Error::last_os_error()),
        child => Ok((child, ExitStatus::from_raw(status))),
    }
}

/// A complete result is proof enough. The status only serves to explain a missing one.
fn read<T: DeserializeOwned>(
    mut result: File,
    status: io::Result<ExitStatus>,
) -> Result<T, String> {
    let value =
        result.rewind().ok().and_then(|()| serde_json::from_reader(BufReader::new(result)).ok());
    value.ok_or_else(|| match status {
        Ok(status) => format!("ended without a verdict ({status})"),
        Err(cause) => format!("could not be waited for: {cause}"),
    })
}
