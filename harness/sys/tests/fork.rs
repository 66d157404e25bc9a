//! Forking, tested from the main thread of a process that has no other.

use std::{
    ops::ControlFlow,
    process::{self, Command, ExitCode, Stdio},
    sync::mpsc,
    thread,
};

use finale_sys::isolation::{ForkError, IS_EXACT, ProcessError, in_process, in_processes};
use libtest_mimic::{Arguments, Trial};

fn main() -> ExitCode {
    macro_rules! trials {
        ($($test:ident),*) => { [$(Trial::test(stringify!($test), || { $test(); Ok(()) })),*] };
    }
    let trials = trials![
        a_running_thread_is_refused_by_name,
        a_thread_that_has_just_ended_is_not_refused,
        jemallocs_background_thread_is_not_refused,
        a_child_of_the_caller_is_left_for_the_caller_to_reap,
        an_exit_without_a_result_gives_its_status,
        results_larger_than_a_pipe_arrive_whole
    ];
    let arguments = Arguments { test_threads: Some(1), ..Arguments::from_args() };
    let trials = trials.map(|trial| trial.with_ignored_flag(!IS_EXACT));
    libtest_mimic::run(&arguments, trials.into()).exit_code()
}

fn fork_beside(thread_name: &str) -> Result<u8, ProcessError> {
    let (stop, stopped) = mpsc::channel::<()>();
    let thread = thread::Builder::new().name(thread_name.to_owned()).spawn(move || stopped.recv());
    let result = in_process(|| 7);
    drop(stop);
    thread.unwrap().join().unwrap().unwrap_err();
    result
}

fn a_running_thread_is_refused_by_name() {
    match fork_beside("metrics") {
        Err(ProcessError::Fork(ForkError::OtherThreads(names))) => assert_eq!(names, ["metrics"]),
        other => panic!("{other:?}"),
    }
}

fn a_thread_that_has_just_ended_is_not_refused() {
    for round in 0..200 {
        // A scope waits for the closure to return, and not for its thread to exit.
        thread::scope(|scope| drop(scope.spawn(|| ())));
        assert_eq!(in_process(|| round).unwrap(), round);
    }
}

fn jemallocs_background_thread_is_not_refused() {
    assert_eq!(fork_beside("jemalloc_bg_thd").unwrap(), 7);
}

fn a_child_of_the_caller_is_left_for_the_caller_to_reap() {
    let mut own = Command::new("sh").args(["-c", "exit 5"]).stdout(Stdio::piped()).spawn().unwrap();
    // Its output ends as it exits, so a wait for any child would find it.
    std::io::read_to_string(own.stdout.take().unwrap()).unwrap();
    for _ in 0..10 {
        in_process(|| ()).unwrap();
    }
    assert_eq!(own.wait().unwrap().code(), Some(5));
}

fn an_exit_without_a_result_gives_its_status() {
    match in_process::<()>(|| process::exit(9)) {
        Err(ProcessError::Ended(status)) => assert_eq!(status.code(), Some(9)),
        other => panic!("{other:?}"),
    }
}

fn results_larger_than_a_pipe_arrive_whole() {
    let text = |index: usize| index.to_string().repeat(300_000);
    let mut results = vec![String::new(); 8];
    in_processes(8, 3, text, |index, result| {
        results[index] = result.unwrap();
        ControlFlow::Continue(())
    });
    assert!(results == Vec::from_iter((0..8).map(text)));
}
