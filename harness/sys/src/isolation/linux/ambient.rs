//! Gives a simulation's thread seeded entropy and the virtual clock.
//!
//! The linker prefers the two C functions defined here to libc's, so they reach std's hash maps
//! and clocks in unmodified code. On every other thread they pass straight through.
//! Allocators and signal handlers call them too, so they never panic, allocate or wait for a lock.

#![expect(unsafe_code)]

use std::{
    cell::Cell,
    mem,
    sync::{
        OnceLock,
        atomic::{AtomicBool, AtomicU64, AtomicUsize, Ordering},
    },
    thread,
    time::{Duration, Instant},
};

use libc::{c_int, c_uint, c_void, clockid_t, size_t, ssize_t, timespec};
use rand::{Rng, SeedableRng, rngs::Xoshiro256PlusPlus};

/// As much as a main thread has, since a controller's future runs on it.
const STACK_SIZE: usize = 8 << 20;

static EPOCH_SECONDS: AtomicU64 = AtomicU64::new(0);

// A thread-local with no destructor is never torn down, so it can be read while its thread exits.
const _: () = assert!(!mem::needs_drop::<Xoshiro256PlusPlus>());

thread_local! {
    static ENTROPY: Cell<Option<Xoshiro256PlusPlus>> = const { Cell::new(None) };
    static CLOCK: Cell<Option<Duration>> = const { Cell::new(None) };
}

/// Initialises process-wide state with a fixed seed, so that it is the same for every run.
pub fn prepare(epoch_seconds: u64, build_tables: impl FnOnce() + Send) {
    EPOCH_SECONDS.store(epoch_seconds, Ordering::Relaxed);
    // kube-runtime's stores use ahash, which would mix in an address that varies.
    struct Counter(AtomicUsize);
    impl ahash::random_state::RandomSource for Counter {
        fn gen_hasher_seed(&self) -> usize {
            self.0.fetch_add(1, Ordering::Relaxed).wrapping_add(next_random().unwrap_or(0) as usize)
        }
    }
    let _ = ahash::random_state::set_random_source(Counter(AtomicUsize::new(0)));
    seeded(0, || {
        ahash::RandomState::new();
        // A table built lazily during a run would change the hash keys of that run's later maps.
        build_tables();
    });
}

/// Runs `work` on a fresh thread, whose randomness comes from `seed` and whose clock stands still.
pub fn seeded<T: Send>(seed: u64, work: impl FnOnce() -> T + Send) -> T {
    let isolated = || {
        ENTROPY.set(Some(Xoshiro256PlusPlus::seed_from_u64(seed)));
        CLOCK.set(Some(Duration::ZERO));
        // The jitter of kube-runtime's watch backoff.
        fastrand::seed(seed);
        work()
    };
    thread::scope(|scope| {
        let thread = thread::Builder::new().stack_size(STACK_SIZE).spawn_scoped(scope, isolated);
        thread
            .expect("a thread can be started")
            .join()
            .unwrap_or_else(|panic| std::panic::resume_unwind(panic))
    })
}

/// Moves this thread's clock to a virtual time, if it is a simulation's thread.
pub fn set_clock(now: Duration) {
    CLOCK.set(CLOCK.get().map(|time| time.max(now)));
}

/// The real time, even on a simulation's thread.
pub fn stopwatch() -> Instant {
    let simulated = CLOCK.take();
    let now = Instant::now();
    CLOCK.set(simulated);
    now
}

/// The next seeded number, on a simulation's thread. A signal handler that interrupts it gets `None`.
fn next_random() -> Option<u64> {
    let mut generator = ENTROPY.take()?;
    let number = generator.next_u64();
    ENTROPY.set(Some(generator));
    Some(number)
}

/// # Safety
///
/// As for libc's: `buffer` is null, or valid for writing `length` bytes.
#[unsafe(no_mangle)]
unsafe extern "C" fn getrandom(buffer: *mut c_void, length: size_t, flags: c_uint) -> ssize_t {
    if !buffer.is_null()
        && let Some(mut generator) = ENTROPY.take()
    {
        for offset in 0..length {
            // SAFETY: the caller gives `length` writable bytes.
            unsafe { buffer.cast::<u8>().add(offset).write(generator.next_u64() as u8) };
        }
        ENTROPY.set(Some(generator));
        return length as ssize_t;
    }
    // SAFETY: the caller's arguments, unchanged. The kernel answers a null pointer with EFAULT.
    unsafe { libc::syscall(libc::SYS_getrandom, buffer, length, flags) as ssize_t }
}

/// # Safety
///
/// As for libc's: `time` is null, or valid for writing.
#[unsafe(no_mangle)]
unsafe extern "C" fn clock_gettime(clock: clockid_t, time: *mut timespec) -> c_int {
    if !time.is_null() {
        if let Some(now) = CLOCK.get() {
            let seconds = EPOCH_SECONDS.load(Ordering::Relaxed).saturating_add(now.as_secs());
            // SAFETY: the caller gives a writable `timespec`.
            unsafe {
                (*time).tv_sec = seconds as _;
                (*time).tv_nsec = now.subsec_nanos() as _;
            }
            return 0;
        }
        if let Some(original) = libc_clock_gettime() {
            // SAFETY: the caller's arguments, unchanged.
            return unsafe { original(clock, time) };
        }
    }
    // SAFETY: the caller's arguments, unchanged. The kernel answers a null pointer with EFAULT.
    unsafe { libc::syscall(libc::SYS_clock_gettime, clock, time) as c_int }
}

type ClockGettime = unsafe extern "C" fn(clockid_t, *mut timespec) -> c_int;

/// libc's own function, which is faster than the system call. A static binary has none to find.
///
/// A call made during the look-up gets `None` and does not wait: `dlsym` can allocate, and an
/// allocator can read the clock.
fn libc_clock_gettime() -> Option<ClockGettime> {
    static ORIGINAL: OnceLock<ClockGettime> = OnceLock::new();
    static IS_LOOKED_UP: AtomicBool = AtomicBool::new(false);
    if ORIGINAL.get().is_none() && !IS_LOOKED_UP.swap(true, Ordering::Relaxed) {
        // SAFETY: the name is a C string.
        let address = unsafe { libc::dlsym(libc::RTLD_NEXT, c"clock_gettime".as_ptr()) };
        if !address.is_null() {
            // SAFETY: libc defines the symbol as a function with this signature.
            let _ = ORIGINAL.set(unsafe { mem::transmute::<*mut c_void, ClockGettime>(address) });
        }
    }
    ORIGINAL.get().copied()
}

#[cfg(test)]
mod tests {
    use std::{io, ptr, sync::mpsc, time::SystemTime};

    use super::*;

    fn random_bytes() -> [u8; 16] {
        let mut bytes = [0; 16];
        // SAFETY: the buffer has that length.
        assert_eq!(unsafe { getrandom(bytes.as_mut_ptr().cast(), bytes.len(), 0) }, 16);
        bytes
    }

    #[test]
    fn only_a_simulations_thread_is_seeded() {
        assert_eq!(seeded(1, random_bytes), seeded(1, random_bytes));
        assert_ne!(seeded(1, random_bytes), seeded(2, random_bytes));
        assert_ne!(random_bytes(), random_bytes());
    }

    #[test]
    fn a_null_pointer_is_an_error_on_any_thread() {
        let call_with_null = || {
            let errno = || io::Error::last_os_error().raw_os_error();
            // SAFETY: both functions accept null.
            unsafe {
                assert_eq!((getrandom(ptr::null_mut(), 8, 0), errno()), (-1, Some(libc::EFAULT)));
                let status = clock_gettime(libc::CLOCK_MONOTONIC, ptr::null_mut());
                assert_eq!((status, errno()), (-1, Some(libc::EFAULT)));
            }
        };
        call_with_null();
        seeded(0, call_with_null);
    }

    #[test]
    fn a_thread_locals_destructor_still_gets_the_seed_and_the_virtual_clock() {
        struct Probe(mpsc::Sender<([u8; 16], SystemTime)>);
        impl Drop for Probe {
            fn drop(&mut self) {
                self.0.send((random_bytes(), SystemTime::now())).unwrap();
            }
        }
        thread_local!(static PROBE: Cell<Option<Probe>> = const { Cell::new(None) });

        let (sender, receiver) = mpsc::channel();
        seeded(7, || PROBE.set(Some(Probe(sender))));
        assert_eq!(receiver.recv().unwrap(), seeded(7, || (random_bytes(), SystemTime::now())));
    }
}
