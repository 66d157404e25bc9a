//! Makes each scenario a test of its own, with its snapshot asserted by insta.

use std::{env, ops::ControlFlow, path::Path, process::ExitCode, sync::Arc};

use clap::ValueEnum;
use finale_sys::interrupt;
use libtest_mimic::{Arguments, Failed, Trial};

use crate::{
    backend::{Backend, Real},
    cli::{self, BackendArgs, BackendName, ClusterArgs},
    input::Source,
    plan::{Plan, registry::Registry},
    report::inert,
    runner::job::{self, Job, Verdict},
    scenario::find,
};

pub(crate) fn main(registry: &Registry, folder: &Path) -> ExitCode {
    let mut arguments = Arguments::from_args();
    let backend = backend_from_environment();
    // The simulator forks, so there must be no other thread. On a cluster, names would collide.
    if matches!(backend, Ok(Backend::Sim | Backend::Real(Real::Cluster { .. }))) {
        arguments.test_threads = Some(1);
    }
    let trials = find::scenarios(&[folder.to_owned()]).into_iter().map(|(path, source)| {
        let (registry, backend) = (registry.clone(), backend.clone());
        Trial::test(test_name(&path, folder), move || test(&source?, &registry, &backend?))
    });
    let conclusion = libtest_mimic::run(&arguments, trials.collect());
    interrupt::exit_status().map_or(conclusion.exit_code(), ExitCode::from)
}

fn backend_from_environment() -> Result<Backend, Failed> {
    let variable = |name| env::var(name).ok().filter(|value: &String| !value.is_empty());
    let name =
        variable("FINALE_BACKEND").map(|name| BackendName::from_str(&name, true)).transpose();
    let arguments = BackendArgs {
        backend: name
            .map_err(|_| "FINALE_BACKEND must be sim, local, k3s or cluster")?
            .unwrap_or_default(),
        image: variable("FINALE_IMAGE"),
    };
    let cluster = ClusterArgs { context: variable("FINALE_CONTEXT"), kubeconfig: None };
    let in_variables = |message: &str| {
        let flags = [
            ("--backend ", "FINALE_BACKEND="),
            ("--image", "FINALE_IMAGE"),
            ("--context", "FINALE_CONTEXT"),
        ];
        flags
            .iter()
            .fold(message.to_owned(), |message, (flag, variable)| message.replace(flag, variable))
    };
    cli::open(&arguments, &cluster).map_err(|failure| in_variables(&failure.summary).into())
}

/// `stuck/app.yaml` is `stuck::app`.
fn test_name(scenario: &Path, folder: &Path) -> String {
    let relative = scenario.strip_prefix(folder).ok().filter(|path| *path != Path::new(""));
    let relative =
        relative.or(scenario.file_name().map(Path::new)).unwrap_or(scenario).with_extension("");
    Vec::from_iter(relative.iter().map(|part| part.to_string_lossy())).join("::")
}

fn test(source: &Arc<Source>, registry: &Registry, backend: &Backend) -> Result<(), Failed> {
    if interrupt::requested() {
        return Err("interrupted".into());
    }
    let plan = Plan::load(source, registry, backend.kinds())?;
    let job = Job { verbose: true, ..Job::new(&plan, backend) };
    let mut verdict = Verdict::default();
    job::of_each(&[job], 1, |_, reached| {
        verdict = reached;
        ControlFlow::Continue(())
    });
    verdict.warnings.iter().for_each(|warning| eprintln!("warning: {}", inert(warning)));
    let report = inert(&verdict.report.to_string());
    let Some(end_state) = verdict.end_state else { return Err(report.into()) };
    if !plan.snapshot {
        return Ok(());
    }
    let mut settings = insta::Settings::clone_current();
    settings.set_snapshot_path(std::path::absolute(source.folder().join("."))?);
    settings.set_prepend_module_to_snapshot(false);
    settings.set_omit_expression(true);
    let name = plan.source.path.file_stem().unwrap_or_default().to_string_lossy().into_owned();
    let assertion =
        std::panic::AssertUnwindSafe(|| settings.bind(|| insta::assert_snapshot!(name, end_state)));
    std::panic::catch_unwind(assertion).map_err(|_| {
        format!(
            "the end state differs from the snapshot{report}\n\nTo review it:\n  cargo insta review"
        )
        .into()
    })
}
