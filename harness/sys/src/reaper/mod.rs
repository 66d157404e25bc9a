//! Makes sure that a program and all its descendants end, however Finale ends.
//!
//! On Linux a reaper process stands between Finale and the program. It inherits the program's
//! orphans, so it finds one that left the process group, and it is signalled when Finale dies, even
//! of SIGKILL. Elsewhere only the program itself is killed, and only when its [`Reaper`] is dropped.

#[cfg(target_os = "linux")]
mod linux;

use std::{
    io,
    path::Path,
    process::{Child, Command, ExitStatus},
};

#[cfg(target_os = "linux")]
use self::linux as platform;
pub use self::platform::die_with_this_thread;
#[cfg(not(target_os = "linux"))]
use self::portable as platform;

/// Kills a program when it is dropped, or when the thread that started the program ends.
pub struct Reaper(Child);

impl Reaper {
    /// Starts the program. `temporary_file` is removed once the program has ended.
    pub fn spawn(mut command: Command, temporary_file: &Path) -> io::Result<Self> {
        platform::add_reaper(&mut command, temporary_file)?;
        command.spawn().map(Self)
    }

    /// The peak memory of the program and its descendants, in bytes.
    pub fn peak_memory(&self) -> Option<u64> {
        crate::memory::peak_below(self.0.id())
    }

    /// The program's exit status, if it has ended.
    pub fn try_wait(&mut self) -> io::Result<Option<ExitStatus>> {
        self.0.try_wait()
    }
}

impl Drop for Reaper {
    fn drop(&mut self) {
        if matches!(self.0.try_wait(), Ok(None)) {
            let _ = platform::terminate(&mut self.0);
            let _ = self.0.wait();
        }
    }
}

#[cfg(not(target_os = "linux"))]
mod portable {
    use super::{Child, Command, Path, io};

    pub fn add_reaper(_: &mut Command, _: &Path) -> io::Result<()> {
        Ok(())
    }

    pub fn terminate(program: &mut Child) -> io::Result<()> {
        program.kill()
    }

    /// Does nothing, since only Linux signals a child when its parent dies.
    pub fn die_with_this_thread(_: &mut Command) {}
}
