//! The reaper process. It is a fork of a process with threads and never calls `exec`, so it may
//! make system calls but must not allocate, lock or panic.

#![expect(unsafe_code)]

use std::{
    ffi::{CStr, CString},
    io, mem,
    os::unix::{ffi::OsStrExt, process::CommandExt},
    path::Path,
    process::{Child, Command},
    ptr,
};

use libc::{SIGCHLD, SIGTERM, c_int, c_uint, sigset_t};
use rustix::{
    fs::{Mode, OFlags, open, unlink},
    io::{Errno, read},
    process::{
        Pid, Signal, WaitOptions, getpid, getppid, kill_process, kill_process_group,
        set_child_subreaper, set_parent_process_death_signal, setsid, wait,
    },
};

/// Has the kernel kill the program when this thread ends. That covers SIGKILL and aborts, which run
/// no destructor.
pub fn die_with_this_thread(command: &mut Command) {
    // SAFETY: the closure makes one system call, and does not allocate.
    unsafe { command.pre_exec(|| Ok(set_parent_process_death_signal(Some(Signal::KILL))?)) };
}

pub fn add_reaper(command: &mut Command, temporary_file: &Path) -> io::Result<()> {
    let (parent, file) = (getpid(), CString::new(temporary_file.as_os_str().as_bytes())?);
    // SAFETY: this is between fork and exec, and `become_reaper` makes only system calls.
    unsafe { command.process_group(0).pre_exec(move || become_reaper(parent, &file)) };
    Ok(())
}

/// The reaper must not have been waited for, or its id could be another process's by now.
pub fn terminate(reaper: &mut Child) -> io::Result<()> {
    Ok(kill_process(Pid::from_child(reaper), Signal::TERM)?)
}

/// Forks again, and returns only in the new process, which goes on to `exec` the program.
///
/// # Safety
///
/// Call it only from `pre_exec`: it closes every file of the calling process.
unsafe fn become_reaper(parent: Pid, temporary_file: &CStr) -> io::Result<()> {
    // SAFETY: a signal set is plain data, and each pointer is to a local one.
    let (all, previous) = unsafe {
        let (mut all, mut previous): (sigset_t, sigset_t) = mem::zeroed();
        libc::sigfillset(&raw mut all);
        libc::sigprocmask(libc::SIG_SETMASK, &raw const all, &raw mut previous);
        (all, previous)
    };
    // A sandbox may refuse these. The program is then still ended by `terminate`.
    let _ = set_child_subreaper(Some(getpid()));
    let _ = set_parent_process_death_signal(Some(Signal::TERM));
    if getppid() != Some(parent) {
        // Finale died before the signal was set up.
        return Err(Errno::SRCH.into());
    }
    // SAFETY: this process has one thread, and the child only returns to std, which calls `exec`.
    let id = unsafe { libc::fork() };
    if id < 0 {
        return Err(io::Error::last_os_error());
    }
    let Some(program) = Pid::from_raw(id) else {
        let _ = setsid();
        let _ = set_parent_process_death_signal(Some(Signal::KILL));
        // SAFETY: the pointer is to a local signal set.
        unsafe { libc::sigprocmask(libc::SIG_SETMASK, &raw const previous, ptr::null_mut()) };
        return Ok(());
    };
    // Finale's sockets must close when Finale closes them, and `spawn` waits for a pipe to close.
    // SAFETY: this process never returns to the code that owns those files.
    unsafe {
        // Kernels before 5.9 have no `close_range`.
        if libc::syscall(libc::SYS_close_range, 0 as c_uint, c_uint::MAX, 0 as c_uint) != 0 {
            for file in 0..c_int::from(u16::MAX) {
                libc::close(file);
            }
        }
    }
    let status = wait_for(program, &all);
    let _ = kill_process_group(program, Signal::KILL);
    while kill_children() {
        let _ = wait(WaitOptions::empty());
    }
    let _ = unlink(temporary_file);
    // SAFETY: it has no preconditions.
    unsafe { libc::_exit(status) }
}

/// Reaps orphans until the program ends or SIGTERM arrives. Returns the status that a shell would.
fn wait_for(program: Pid, signals: &sigset_t) -> c_int {
    loop {
        // SAFETY: the set is initialised, and the second argument may be null.
        match unsafe { libc::sigwaitinfo(signals, ptr::null_mut()) } {
            SIGTERM => return 128 + SIGTERM,
            SIGCHLD => {
                while let Ok(Some((ended, status))) = wait(WaitOptions::NOHANG) {
                    if ended == program {
                        let signal = status.terminating_signal().unwrap_or(0);
                        return status.exit_status().unwrap_or(128 + signal);
                    }
                }
            }
            _ => {}
        }
    }
}

/// Returns whether any child was killed. Its own children then become this process's.
fn kill_children() -> bool {
    let mut list = [0; 4096];
    let file = open(c"/proc/thread-self/children", OFlags::RDONLY, Mode::empty());
    let length = file.and_then(|file| read(file, &mut list)).unwrap_or(0);
    // A space ends each id, so an id that the buffer cut short is left for the next call.
    let ids = str::from_utf8(&list[..length]).unwrap_or_default().split_inclusive(' ');
    let children = ids.filter_map(|id| Pid::from_raw(id.strip_suffix(' ')?.parse().ok()?));
    children.filter(|child| kill_process(*child, Signal::KILL).is_ok()).count() > 0
}
