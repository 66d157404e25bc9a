//! Gives a simulation's thread seeded entropy and the virtual clock.
//!
//! The linker prefers the two C functions defined here to libc's, so they reach std's hash maps
//! and clocks in unmodified code. On every other thread they pass straight through.

#![expect(unsafe_code)]

use std::{
    cell::{Cell, RefCell},
    sync::{
        LazyLock,
        atomic::{AtomicUsize, Ordering},
    },
    thread,
    time::{Duration, Instant},
};

use libc::{c_int, c_uint, c_void, clockid_t, size_t, ssize_t, timespec};
use rand::{Rng, SeedableRng, rngs::Xoshiro256PlusPlus};

/// As much as a main thread has, since a controller's future runs on it.
const STACK: usize = 8 << 20;

static EPOCH_SECONDS: std::sync::atomic::AtomicU64 = std::sync::atomic::AtomicU64::new(0);

thread_local! {
    static ENTROPY: RefCell<Option<Xoshiro256PlusPlus>> = const { RefCell::new(None) };
    static CLOCK: Cell<Option<Duration>> = const { Cell::new(None) };
}

/// Fixes what is set up once for a process, before anything else can do so differently.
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
        // Built during a run, its maps would shift the hash keys of every later one.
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
        let thread = thread::Builder::new().stack_size(STACK).spawn_scoped(scope, isolated);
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

fn next_random() -> Option<u64> {
    ENTROPY.with_borrow_mut(|entropy| entropy.as_mut().map(Rng::next_u64))
}

#[unsafe(no_mangle)]
unsafe extern "C" fn getrandom(buffer: *mut c_void, length: size_t, flags: c_uint) -> ssize_t {
    if ENTROPY.with_borrow(Option::is_none) {
        // SAFETY: the caller's arguments, unchanged, to the system call that libc would make.
        return unsafe { libc::syscall(libc::SYS_getrandom, buffer, length, flags) as ssize_t };
    }
    for offset in 0..length {
        // SAFETY: the caller gives `length` writable bytes.
        unsafe { buffer.cast::<u8>().add(offset).write(next_random().unwrap_or(0) as u8) };
    }
    length as ssize_t
}

#[unsafe(no_mangle)]
unsafe extern "C" fn clock_gettime(clock: clockid_t, time: *mut timespec) -> c_int {
    type Function = unsafe extern "C" fn(clockid_t, *mut timespec) -> c_int;
    // SAFETY: libc defines this symbol with this signature.
    static REAL: LazyLock<Function> = LazyLock::new(|| unsafe {
        std::mem::transmute(libc::dlsym(libc::RTLD_NEXT, c"clock_gettime".as_ptr()))
    });

    let Some(now) = CLOCK.get() else {
        // SAFETY: the caller's arguments, unchanged.
        return unsafe { REAL(clock, time) };
    };
    let seconds = EPOCH_SECONDS.load(Ordering::Relaxed) + now.as_secs();
    // SAFETY: the caller gives a writable `timespec`.
    unsafe {
        (*time).tv_sec = seconds as _;
        (*time).tv_nsec = now.subsec_nanos() as _;
    }
    0
}
