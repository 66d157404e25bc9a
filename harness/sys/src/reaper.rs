//! Sees to it that a program and all its descendants end, however Finale does.
//!
//! On Linux a keeper process stands between the two. It inherits the program's orphans, so one that
//! leaves its process group is still found, and it is signalled when its parent dies, even of SIGKILL.

use std::{
    io,
    path::Path,
    process::{Child, Command, ExitStatus},
};

/// A program that is killed when dropped, or when the thread that started it ends.
pub struct Kept(Child);

impl Kept {
    /// `litter` is a file to remove once the program has gone.
    pub fn spawn(mut command: Command, litter: &Path) -> io::Result<Self> {
        system::keep(&mut command, litter)?;
        command.spawn().map(Self)
    }

    /// In bytes, with its descendants.
    pub fn peak_memory(&self) -> Option<u64> {
        crate::memory::peak_below(self.0.id())
    }

    /// Its exit status, if it has ended.
    pub fn try_wait(&mut self) -> io::Result<Option<ExitStatus>> {
        self.0.try_wait()
    }
}

impl Drop for Kept {
    fn drop(&mut self) {
        if matches!(self.0.try_wait(), Ok(None)) {
            system::end(&mut self.0);
            let _ = self.0.wait();
        }
    }
}

#[cfg(not(target_os = "linux"))]
mod system {
    use super::{Child, Command, Path, io};

    pub fn keep(_: &mut Command, _: &Path) -> io::Result<()> {
        Ok(())
    }

    pub fn end(program: &mut Child) {
        let _ = program.kill();
    }
}

/// The keeper is a fork of a process with threads, so it may make system calls and nothing else.
#[cfg(target_os = "linux")]
#[expect(unsafe_code)]
mod system {
    use std::{
        ffi::{CStr, CString},
        mem,
        os::unix::{ffi::OsStrExt, process::CommandExt},
        ptr,
    };

    use libc::{SIGCHLD, SIGKILL, SIGTERM, c_int, c_uint, c_ulong, pid_t, sigset_t};

    use super::{Child, Command, Path, io};

    pub fn keep(command: &mut Command, litter: &Path) -> io::Result<()> {
        let (litter, parent) = (CString::new(litter.as_os_str().as_bytes())?, std::process::id());
        // SAFETY: `split` makes only system calls, and allocates nothing.
        unsafe { command.process_group(0).pre_exec(move || split(parent as pid_t, &litter)) };
        Ok(())
    }

    pub fn end(keeper: &mut Child) {
        // SAFETY: a system call on plain integers. The child has not been waited for, so the id is its.
        unsafe { libc::kill(keeper.id() as pid_t, SIGTERM) };
    }

    /// Returns in a new process, which goes on to become the program. This one becomes its keeper.
    fn split(parent: pid_t, litter: &CStr) -> io::Result<()> {
        // SAFETY: system calls, on integers and on signal sets that are ours.
        unsafe {
            let (mut all, mut usual): (sigset_t, sigset_t) = (mem::zeroed(), mem::zeroed());
            libc::sigfillset(&raw mut all);
            libc::sigprocmask(libc::SIG_SETMASK, &raw const all, &raw mut usual);
            libc::prctl(libc::PR_SET_CHILD_SUBREAPER, 1 as c_ulong);
            libc::prctl(libc::PR_SET_PDEATHSIG, SIGTERM as c_ulong);
            if libc::getppid() != parent {
                libc::_exit(1);
            }
            match libc::fork() {
                -1 => Err(io::Error::last_os_error()),
                0 => {
                    libc::setsid();
                    libc::prctl(libc::PR_SET_PDEATHSIG, SIGKILL as c_ulong);
                    libc::sigprocmask(libc::SIG_SETMASK, &raw const usual, ptr::null_mut());
                    Ok(())
                }
                program => {
                    close_files();
                    let status = watch(program, &all);
                    libc::kill(-program, SIGKILL);
                    while kill_children() {
                        libc::wait(ptr::null_mut());
                    }
                    libc::unlink(litter.as_ptr());
                    libc::_exit(status)
                }
            }
        }
    }

    /// Finale's sockets must close when it closes them, and `spawn` waits for a pipe to.
    fn close_files() {
        // SAFETY: system calls on plain integers. Nothing here uses a file afterwards.
        unsafe {
            // Kernels before 5.9 lack it.
            if libc::syscall(libc::SYS_close_range, 0 as c_uint, c_uint::MAX, 0 as c_uint) != 0 {
                for file in 0..c_int::from(u16::MAX) {
                    libc::close(file);
                }
            }
        }
    }

    /// Waits for the program's end or for SIGTERM. Returns the status that a shell would give.
    fn watch(program: pid_t, signals: &sigset_t) -> c_int {
        let mut status = 0;
        loop {
            // SAFETY: system calls on a valid set, and a valid place for one integer.
            match unsafe { libc::sigwaitinfo(signals, ptr::null_mut()) } {
                SIGTERM => return 128 + SIGTERM,
                SIGCHLD => {
                    // SAFETY: as above.
                    while let ended @ 1.. =
                        unsafe { libc::waitpid(-1, &raw mut status, libc::WNOHANG) }
                    {
                        match libc::WIFEXITED(status) {
                            _ if ended != program => {}
                            true => return libc::WEXITSTATUS(status),
                            false => return 128 + libc::WTERMSIG(status),
                        }
                    }
                }
                _ => {}
            }
        }
    }

    /// Returns whether any could be killed. Their own children are then this process's.
    fn kill_children() -> bool {
        let mut list = [0; 4096];
        // SAFETY: system calls, which write no more than the buffer's length into it.
        let length = unsafe {
            let file = libc::open(c"/proc/thread-self/children".as_ptr(), libc::O_RDONLY);
            let length = libc::read(file, list.as_mut_ptr().cast(), list.len());
            libc::close(file);
            usize::try_from(length).unwrap_or(0)
        };
        // A space ends each id, so one that was cut short is left for the next time.
        let ids = str::from_utf8(&list[..length]).unwrap_or_default().split_inclusive(' ');
        let children = ids.filter_map(|id| id.strip_suffix(' ')?.parse::<pid_t>().ok());
        // SAFETY: a system call on plain integers.
        children.filter(|child| unsafe { libc::kill(*child, SIGKILL) } == 0).count() > 0
    }
}

/// Covers SIGKILL and aborts, which run no destructor.
#[cfg(target_os = "linux")]
#[expect(unsafe_code)]
pub fn die_with_this_thread(command: &mut Command) {
    use std::os::unix::process::CommandExt;

    // SAFETY: between fork and exec the closure makes one system call and allocates nothing.
    unsafe {
        command.pre_exec(|| {
            match libc::prctl(libc::PR_SET_PDEATHSIG, libc::SIGKILL as libc::c_ulong) {
                0 => Ok(()),
                _ => Err(std::io::Error::last_os_error()),
            }
        });
    }
}
