//! `finale explain` and `finale capture`.

use std::path::{Path, PathBuf};

use clap::Args;

use super::{console, fail};
use crate::{
    check::failure::Fault,
    controller::Registry,
    inspect::{self, Question},
    plan::{Kinds, Plan},
    play::Backend,
    scenario::source::Source,
    verdict::{Baseline, Job},
};

#[derive(Debug, Args)]
pub(super) struct ObjectArgs {
    /// KIND/NAME or KIND/NAMESPACE/NAME
    object: String,
    /// [default: $KUBECONFIG, then ~/.kube/config]
    #[arg(long, value_name = "FILE")]
    kubeconfig: Option<PathBuf>,
    /// [default: the current context]
    #[arg(long, value_name = "NAME")]
    context: Option<String>,
}

impl ObjectArgs {
    fn question(&self) -> Question<'_> {
        Question {
            object: &self.object,
            kubeconfig: self.kubeconfig.as_deref(),
            context: self.context.as_deref(),
        }
    }
}

pub(super) fn explain(args: &ObjectArgs) -> Option<Fault> {
    match inspect::explain(&args.question()) {
        Ok(text) => console::print(&text),
        Err(failure) => return fail(failure.fault, &failure.summary),
    }
    None
}

pub(super) fn capture(args: &ObjectArgs, is_full: bool) -> Option<Fault> {
    let capture = match inspect::capture(&args.question(), is_full) {
        Ok(capture) => capture,
        Err(failure) => return fail(failure.fault, &failure.summary),
    };
    console::print(capture.text.trim_end());
    let doubt = rehearse(&capture.text).err().map(|why| {
        format!("on the simulator this does not end as the cluster is now, so it may need an edit:\n{why}")
    });
    for warning in capture.warnings.into_iter().chain(doubt) {
        console::complain(&format!("warning: {warning}"));
    }
    None
}

fn rehearse(scenario: &str) -> Result<(), String> {
    let source = Source::new(Path::new("the scenario"), scenario);
    let plan =
        Plan::load(&source, &Registry::new(), Kinds::Declared).map_err(|it| it.to_string())?;
    let job = Job {
        plan: &plan,
        backend: &Backend::Sim,
        seed: 0,
        baseline: Baseline::None,
        verbose: false,
        traced: false,
    };
    let verdict = job.verdict();
    verdict.fault.map_or(Ok(()), |_| Err(verdict.explanation))
}
