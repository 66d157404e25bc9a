//! A user's own `main` with their controllers in it. This binary is both that and its tests.

mod controllers;
mod program;

use std::{
    collections::BTreeSet,
    env, fs,
    path::Path,
    process::{Command, ExitCode},
};

use libtest_mimic::{Arguments, Trial};

use self::program::{
    a_crash_restarts_a_program_and_leaves_no_process, a_program_goes_when_finale_is_killed,
    a_program_is_held_to_its_finalizers, a_retry_slower_than_the_quiet_window_is_waited_for,
    a_saved_failure_runs_its_program_in_the_first_folder,
};

const ROLE: &str = "FINALE_TEST_ROLE";

fn main() -> ExitCode {
    match env::var(ROLE).as_deref() {
        Ok("cli") => return controllers::harness().main(),
        Ok("program") => return program::main(),
        Ok("cargo-test") => return controllers::harness().test("."),
        _ => {}
    }
    macro_rules! trials {
        ($($test:ident),*) => { vec![$(Trial::test(stringify!($test), || Ok($test(tempfile::tempdir()?.path())))),*] };
    }
    let mut trials = trials![
        a_panic_in_a_spawned_task_fails_the_run,
        a_controller_that_never_rests_fails_the_run,
        a_controller_that_returns_fails_the_run_unless_that_is_waived,
        removing_an_undeclared_finalizer_breaks_an_invariant,
        writing_to_an_unseen_successor_breaks_an_invariant,
        a_slow_retry_is_no_false_alarm,
        each_scenario_is_a_test_that_insta_asserts
    ];
    if cfg!(all(target_os = "linux", target_env = "gnu")) {
        trials.extend(trials![
            a_seed_replays_exactly_whatever_ran_before,
            controllers_share_one_clock_and_a_stop_ends_every_task,
            an_abort_fails_only_its_own_scenario,
            a_crash_on_an_error_is_found_and_saved,
            a_crash_restarts_a_program_and_leaves_no_process,
            a_program_goes_when_finale_is_killed,
            a_program_is_held_to_its_finalizers,
            a_retry_slower_than_the_quiet_window_is_waited_for,
            a_saved_failure_runs_its_program_in_the_first_folder
        ]);
    }
    libtest_mimic::run(&Arguments::from_args(), trials).exit_code()
}

fn scenario(folder: &Path, name: &str, controllers: &str, steps: &str) {
    let text =
        format!("version: 1\nsnapshot: false\ncontrollers: [{controllers}]\nsteps: [{steps}]\n");
    fs::write(folder.join(name), text).unwrap();
}

#[track_caller]
fn run(folder: &Path, role: &str, args: &[&str], status: i32) -> String {
    let mut command = Command::new(env::current_exe().unwrap());
    command.args(args).current_dir(folder).env(ROLE, role).env_remove("FINALE_BACKEND");
    let output =
        command.env("INSTA_UPDATE", "new").env("INSTA_WORKSPACE_ROOT", folder).output().unwrap();
    let text = String::from_utf8([output.stdout, output.stderr].concat()).unwrap();
    assert_eq!(output.status.code(), Some(status), "{text}");
    text
}

fn a_seed_replays_exactly_whatever_ran_before(folder: &Path) {
    let controllers = "{use: erratic}, {use: ticker, with: {seconds: 7}}";
    scenario(
        folder,
        "a.yaml",
        controllers,
        "{repeat: {count: 2, steps: [{wait: 9s}, {expect: {'cm/every-${7}': present}}]}}",
    );
    scenario(folder, "b.yaml", controllers, "{wait: 20s}, {stop: erratic}, {start: erratic}");
    let trace = |seed: u32, paths: &[&str]| {
        run(
            folder,
            "cli",
            &[&["run", "--trace", "trace", "--seed", &seed.to_string()], paths].concat(),
            0,
        );
        fs::read_to_string(folder.join("trace"))
            .unwrap()
            .split_once("== b.yaml\n")
            .unwrap()
            .1
            .to_owned()
    };
    let mut writes = BTreeSet::new();
    for seed in 0..10 {
        let alone = trace(seed, &["b.yaml"]);
        assert_eq!(alone, trace(seed, &["a.yaml", "b.yaml", "--jobs", "1"]), "seed {seed}");
        let write = alone.lines().find(|line| line.contains("/configmaps/seen")).unwrap();
        writes.insert(write.rsplit(' ').next().unwrap().to_owned());
    }
    assert_eq!(writes.len(), 10, "each seed should give the controller other randomness");
}

fn controllers_share_one_clock_and_a_stop_ends_every_task(folder: &Path) {
    let controllers = "{use: ticker, name: fast, with: {seconds: 10}}, {use: ticker, name: slow, with: {seconds: 25}}";
    let shows = |fast: u32, slow: u32| {
        let value = |seconds| format!("{{matches: {{data: {{value: '{seconds}'}}}}}}");
        format!(
            "{{expect: {{cm/every-10: {}, cm/every-25: {}}}, within: 0s}}",
            value(fast),
            value(slow)
        )
    };
    let steps = [
        "{wait: 27s}",
        &shows(20, 25),
        "{stop: fast}",
        "{wait: 1h}",
        &shows(20, 3625),
        "{start: fast}",
        "{wait: 12s}",
        &shows(10, 3625),
    ];
    scenario(folder, "s.yaml", controllers, &steps.join(", "));
    run(folder, "cli", &["run", "s.yaml"], 0);
}

fn a_panic_in_a_spawned_task_fails_the_run(folder: &Path) {
    scenario(folder, "s.yaml", "{use: erratic}, {use: panicking}", "{wait: 1s}");
    let text = run(folder, "cli", &["run", "s.yaml"], 1);
    assert!(
        text.contains("error: panicking panicked at ") && text.contains("lost in a task"),
        "{text}"
    );
}

fn an_abort_fails_only_its_own_scenario(folder: &Path) {
    scenario(folder, "a.yaml", "{use: aborting}", "{wait: 1s}");
    scenario(folder, "b.yaml", "", "{wait: 1s}");
    let text = run(folder, "cli", &["run", "."], 1);
    assert!(text.contains("SIGABRT") && text.contains("1 passed, 1 failed"), "{text}");
}

fn a_controller_that_never_rests_fails_the_run(folder: &Path) {
    scenario(folder, "s.yaml", "{use: restless}", "{wait: 1s}");
    let text = run(folder, "cli", &["run", "s.yaml"], 1);
    assert!(
        text.contains("the cluster never settles: ConfigMap/default/counter changed"),
        "{text}"
    );
}

fn each_scenario_is_a_test_that_insta_asserts(folder: &Path) {
    fs::create_dir(folder.join("theme")).unwrap();
    let steps =
        "version: 1\nsteps: [{apply: {apiVersion: v1, kind: Secret, metadata: {name: a}}}]\n";
    fs::write(folder.join("theme/v1.2.yaml"), steps).unwrap();
    assert_eq!(run(folder, "cargo-test", &["--list"], 0), "theme::v1.2: test\n");

    assert!(run(folder, "cargo-test", &[], 101).contains("cargo insta review"));
    run(folder, "cli", &["run", "."], 1);
    // Accepting in `cargo insta review` comes to this.
    fs::rename(folder.join("theme/v1.2.snap.new"), folder.join("theme/v1.2.snap")).unwrap();
    run(folder, "cli", &["run", "."], 0);

    fs::write(folder.join("theme/v1.2.yaml"), steps.replace("name: a", "name: b")).unwrap();
    run(folder, "cargo-test", &[], 101);
    run(folder, "cli", &["run", ".", "--update"], 0);
    run(folder, "cargo-test", &[], 0);
}

fn map(finalizers: &str) -> String {
    format!(
        "{{apply: {{apiVersion: v1, kind: ConfigMap, metadata: {{name: a, finalizers: [{finalizers}]}}}}}}"
    )
}

fn append(folder: &Path, keys: &str) {
    let text = fs::read_to_string(folder.join("s.yaml")).unwrap();
    fs::write(folder.join("s.yaml"), text + keys).unwrap();
}

fn a_controller_that_returns_fails_the_run_unless_that_is_waived(folder: &Path) {
    scenario(folder, "s.yaml", "{use: returning}", "{wait: 1s}");
    assert!(run(folder, "cli", &["run", "s.yaml"], 1).contains("error: returning exited"));
    append(folder, "knownBug: {check: keeps-running, controller: returning}");
    run(folder, "cli", &["run", "s.yaml"], 0);

    let fail = "{fail: {by: clearing, object: cm/a}}";
    let steps = [&map("example.com/own"), fail, "{delete: cm/a}", "{expect: {cm/a: gone}}"];
    scenario(folder, "s.yaml", "{use: clearing}", &steps.join(", "));
    assert!(run(folder, "cli", &["run", "s.yaml"], 1).contains("error: clearing exited with Err"));
    append(folder, "waive: {keeps-running: it is restarted}");
    run(folder, "cli", &["run", "s.yaml"], 0);
}

fn removing_an_undeclared_finalizer_breaks_an_invariant(folder: &Path) {
    let steps = |finalizers| format!("{}, {{delete: cm/a}}", map(finalizers));
    scenario(folder, "s.yaml", "{use: clearing}", &steps("example.com/own"));
    assert!(!run(folder, "cli", &["run", "s.yaml"], 0).contains("not checked"));

    let both = steps("example.com/own, example.com/other");
    scenario(folder, "s.yaml", "{use: clearing}", &both);
    let text = run(folder, "cli", &["run", "s.yaml"], 1);
    assert!(
        text.contains("clearing removed the finalizer example.com/other from ConfigMap/default/a"),
        "{text}"
    );
    append(folder, "waive: {own-finalizers: it forces objects away}");
    run(folder, "cli", &["run", "s.yaml"], 0);

    scenario(folder, "s.yaml", "{use: undeclared}", &both);
    assert!(run(folder, "cli", &["run", "s.yaml"], 0).contains("own-finalizers not checked"));
}

fn writing_to_an_unseen_successor_breaks_an_invariant(folder: &Path) {
    let setup = "setup: {apiVersion: v1, kind: ConfigMap, metadata: {name: a}}";
    scenario(folder, "s.yaml", "{use: by-name}", "{wait: 2m}, {expect: {cm/a: gone}}");
    append(folder, setup);
    run(folder, "cli", &["run", "s.yaml"], 0);

    scenario(
        folder,
        "s.yaml",
        "{use: by-name}",
        &format!("{{delete: cm/a}}, {}, {{wait: 2m}}", map("")),
    );
    append(folder, setup);
    let text = run(folder, "cli", &["run", "s.yaml"], 1);
    assert!(
        text.contains("by-name changed ConfigMap/default/a with a delete, but had only"),
        "{text}"
    );
}

fn a_slow_retry_is_no_false_alarm(folder: &Path) {
    let protected = "{expect: {cm/a: {finalizers: [example.com/own]}}}";
    let steps = [&map(""), protected, "{delete: cm/a}", "{expect: {cm/a: gone}}"];
    scenario(folder, "s.yaml", "{use: patient}", &steps.join(", "));
    let text = run(folder, "cli", &["explore", "s.yaml", "--runs", "60"], 0);
    assert!(text.contains(" fail"), "no error was injected:\n{text}");
}

fn a_crash_on_an_error_is_found_and_saved(folder: &Path) {
    scenario(
        folder,
        "s.yaml",
        "{use: clearing}",
        &format!("{}, {{delete: cm/a}}", map("example.com/own")),
    );
    let text = run(folder, "cli", &["explore", "s.yaml", "--fail-fast", "--save", "found"], 1);
    assert!(text.contains("keeps-running: clearing") && text.contains("and 1 fault."), "{text}");
    assert!(run(folder, "cli", &["run", "found"], 1).contains("error: clearing exited with Err"));
}
