//! Turns Ctrl-C and SIGTERM into a flag, so that every run can clean up before the process ends.

use std::sync::{
    Arc, LazyLock,
    atomic::{AtomicUsize, Ordering},
};

use signal_hook::consts::TERM_SIGNALS;

static SIGNAL: LazyLock<Arc<AtomicUsize>> = LazyLock::new(Arc::default);

/// Makes the signals that would end the process set the flag instead.
pub fn listen() -> std::io::Result<()> {
    #[cfg(unix)]
    let signals = TERM_SIGNALS.iter().chain(&[signal_hook::consts::SIGHUP]);
    #[cfg(not(unix))]
    let signals = TERM_SIGNALS.iter();
    for &signal in signals {
        signal_hook::flag::register_usize(signal, SIGNAL.clone(), signal as usize)?;
    }
    Ok(())
}

/// Sets the flag as if SIGPIPE had arrived, so that the command cleans up and then exits with 141.
pub fn note_lost_output() {
    const SIGPIPE: usize = 13;
    let _ = SIGNAL.compare_exchange(0, SIGPIPE, Ordering::Relaxed, Ordering::Relaxed);
}

/// Whether a signal has asked the process to end.
pub fn requested() -> bool {
    exit_status().is_some()
}

/// The status that a shell reports for the signal received, if there was one.
pub fn exit_status() -> Option<u8> {
    match SIGNAL.load(Ordering::Relaxed) {
        0 => None,
        signal => Some(128 + signal as u8),
    }
}
