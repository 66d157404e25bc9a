//! Work in forked copies of this process.
//!
//! Each child writes its result to a pipe, which closes when the child exits. Polling those pipes
//! shows which child to wait for, so a child that the user's own code started is never reaped.

#![expect(unsafe_code)]

use std::{
    io::{self, PipeReader, Read, Write},
    ops::ControlFlow,
    os::unix::process::ExitStatusExt,
    panic::{AssertUnwindSafe, catch_unwind},
    process::ExitStatus,
};

use rustix::{
    event::{PollFd, PollFlags, poll},
    io::{ioctl_fionbio, retry_on_intr},
    process::{Pid, Signal, WaitOptions, set_parent_process_death_signal, waitpid},
};
use serde::{Serialize, de::DeserializeOwned};

use super::thread_count::check_can_fork;
use crate::isolation::{ForkError, ProcessError};

/// As [`crate::isolation::on_threads`], with a process for each piece of work.
pub fn in_processes<T: Serialize + DeserializeOwned>(
    count: usize,
    jobs: usize,
    work: impl Fn(usize) -> T,
    mut done: impl FnMut(usize, Result<T, ProcessError>) -> ControlFlow<()>,
) {
    let mut unstarted = 0..count;
    let mut running = Vec::new();
    loop {
        let (index, result) = if running.len() < jobs
            && let Some(index) = unstarted.next()
        {
            match Child::fork(index, &work) {
                Ok(child) => {
                    running.push(child);
                    continue;
                }
                Err(error) => (index, Err(error.into())),
            }
        } else if running.is_empty() {
            return;
        } else {
            let child = next_to_exit(&mut running);
            (child.index, child.reap())
        };
        if done(index, result).is_break() {
            unstarted = 0..0;
        }
    }
}

struct Child {
    index: usize,
    id: Pid,
    pipe: PipeReader,
    /// What has been read from the pipe so far.
    output: Vec<u8>,
}

impl Child {
    fn fork<T: Serialize>(index: usize, work: impl Fn(usize) -> T) -> Result<Self, ForkError> {
        let (pipe, mut writer) = io::pipe()?;
        ioctl_fionbio(&pipe, true).map_err(io::Error::from)?;
        check_can_fork()?;
        // SAFETY: no other thread runs, so the child inherits no lock that is held. jemalloc's
        // threads may, but its `pthread_atfork` handlers take their locks.
        let id = unsafe { libc::fork() };
        if id < 0 {
            return Err(io::Error::last_os_error().into());
        }
        if let Some(id) = Pid::from_raw(id) {
            return Ok(Self { index, id, pipe, output: Vec::new() });
        }
        // With no reader left, a write fails instead of blocking if the parent is already dead.
        drop(pipe);
        let _ = set_parent_process_death_signal(Some(Signal::KILL));
        let deliver = AssertUnwindSafe(|| writer.write_all(&serde_json::to_vec(&work(index))?));
        let outcome = catch_unwind(deliver);
        // SAFETY: it has no preconditions. It skips the parent's destructors and buffered output.
        unsafe { libc::_exit(if matches!(outcome, Ok(Ok(()))) { 0 } else { 101 }) }
    }

    /// Reads what is in the pipe, and returns whether more can come.
    fn read(&mut self) -> bool {
        let read = self.pipe.read_to_end(&mut self.output);
        read.is_err_and(|error| error.kind() == io::ErrorKind::WouldBlock)
    }

    /// A complete result counts whatever the exit status is. The status explains a missing one.
    fn reap<T: DeserializeOwned>(self) -> Result<T, ProcessError> {
        let waited = retry_on_intr(|| waitpid(Some(self.id), WaitOptions::empty()));
        serde_json::from_slice(&self.output).map_err(|_| match waited {
            Ok(ended) => {
                let status = ended.map_or(0, |(_, status)| status.as_raw());
                ProcessError::Ended(ExitStatus::from_raw(status))
            }
            Err(cause) => ProcessError::Wait(cause.into()),
        })
    }
}

/// Blocks until the pipe of one of the `running` children closes, and removes that child.
fn next_to_exit(running: &mut Vec<Child>) -> Child {
    loop {
        let pipes = running.iter().map(|child| PollFd::new(&child.pipe, PollFlags::IN));
        let mut pipes = Vec::from_iter(pipes);
        // It fails only on a signal or for lack of memory. No pipe is then ready, and it is retried.
        let _ = poll(&mut pipes, None);
        if let Some(ready) = pipes.iter().position(|pipe| !pipe.revents().is_empty())
            && !running[ready].read()
        {
            return running.remove(ready);
        }
    }
}
