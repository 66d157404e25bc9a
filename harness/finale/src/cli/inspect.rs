//! `finale explain` and `finale capture`.

use std::path::{Path, PathBuf};

use clap::Args;

use super::{CommandResult, console};
use crate::{
    input::Source,
    inspect::{self, Question},
    runner::job,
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

pub(super) fn explain(args: &ObjectArgs) -> CommandResult {
    console::print(&inspect::explain(&args.question())?);
    Ok(None)
}

pub(super) fn capture(args: &ObjectArgs, is_full: bool) -> CommandResult {
    let capture = inspect::capture(&args.question(), is_full)?;
    console::emit(capture.text.trim_end());
    let source = Source::new(Path::new("the scenario"), &capture.text);
    let doubt = job::simulate(&source).err().map(|why| format!("on the simulator this does not end as the cluster is now, so it may need an edit:\n{why}"));
    for warning in capture.warnings.into_iter().chain(doubt) {
        console::complain(&format!("warning: {warning}"));
    }
    Ok(None)
}
