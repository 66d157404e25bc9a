//! The peak resident memory of processes. It is known only on Linux.

use std::fs;

/// The peak of one running process, in bytes.
pub fn peak(process: u32) -> Option<u64> {
    let status = fs::read_to_string(format!("/proc/{process}/status")).ok()?;
    let line = status.lines().find_map(|line| line.strip_prefix("VmHWM:"))?;
    Some(line.trim_end_matches("kB").trim().parse::<u64>().ok()? * 1024)
}

/// The sum of the peaks of a process's running descendants.
pub fn peak_below(process: u32) -> Option<u64> {
    let children = fs::read_to_string(format!("/proc/{process}/task/{process}/children")).ok()?;
    let children = children.split_whitespace().filter_map(|child| child.parse().ok());
    Some(children.flat_map(|child| [peak(child), peak_below(child)]).flatten().sum())
}
