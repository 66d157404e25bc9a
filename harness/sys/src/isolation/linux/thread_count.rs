//! Checks that the calling thread is the only one, which is what makes a fork sound.

use std::{collections::BTreeSet, fs, io, thread, time::Duration};

use crate::isolation::ForkError;

/// The kernel counts a thread for a moment after it is joined, so the check is repeated. These are
/// attempts and not a deadline, which could pass while the whole process is suspended.
const MAX_ATTEMPTS: usize = 1000;
const PAUSE: Duration = Duration::from_millis(1);

/// jemalloc's `pthread_atfork` handlers take these threads' locks, so a fork is safe beside them.
const ALLOCATOR_THREAD: &str = "jemalloc_bg_thd";

/// Fails if another thread is running. With none, it costs one read of `/proc/self/stat`.
pub fn check_can_fork() -> Result<(), ForkError> {
    let count = || thread_count().map_err(ForkError::CountThreads);
    let mut others = Vec::new();
    for _ in 0..MAX_ATTEMPTS {
        if count()? <= 1 {
            return Ok(());
        }
        others = other_thread_names().map_err(ForkError::CountThreads)?;
        let exempt = others.extract_if(.., |name| name == ALLOCATOR_THREAD).count();
        // The listing can miss a thread that starts meanwhile, so the count has to agree.
        if others.is_empty() && count()? <= 1 + exempt {
            return Ok(());
        }
        thread::sleep(PAUSE);
    }
    Err(ForkError::OtherThreads(Vec::from_iter(BTreeSet::from_iter(others))))
}

fn thread_count() -> io::Result<usize> {
    // The count is field 20. Field 2 is the name, in parentheses, and it can hold any byte.
    let stat = fs::read("/proc/self/stat")?;
    let stat = String::from_utf8_lossy(&stat);
    let count = stat.rsplit(')').next().and_then(|fields| fields.split_whitespace().nth(17));
    count.and_then(|count| count.parse().ok()).ok_or(io::ErrorKind::InvalidData.into())
}

fn other_thread_names() -> io::Result<Vec<String>> {
    let own = fs::read_link("/proc/thread-self")?;
    let threads = fs::read_dir("/proc/self/task")?.flatten();
    let others = threads.filter(|thread| !own.ends_with(thread.file_name()));
    let names = others.filter_map(|thread| fs::read(thread.path().join("comm")).ok());
    Ok(names.map(|name| String::from_utf8_lossy(name.trim_ascii_end()).into_owned()).collect())
}
