//! Explains a run. Nothing here does I/O.

pub(crate) mod bench;
mod blocked;
mod outcome;
mod participants;
mod picture;
pub(crate) mod results;
mod rows;
mod run_report;
mod secrets;
mod timeline;
pub(crate) mod tree;
mod warnings;
mod wording;
mod writes;

pub(crate) use self::{
    picture::{Frame, ObjectState, Picture},
    rows::RowKind,
    run_report::{Error, RunReport, Section},
    secrets::secret_mask,
    warnings::warnings,
    wording::{inert, plural, seconds},
};
use crate::{error::Check, plan::Plan};

pub(crate) const MAX_MISMATCHES: usize = 10;

/// Says which controllers' finalizer removals went unchecked, if any did.
pub(crate) fn unchecked(plan: &Plan) -> Option<String> {
    let silent = plan.controllers.iter().filter(|named| named.controller.finalizers.is_none());
    let names = Vec::from_iter(silent.map(|named| named.name.as_str())).join(", ");
    let applies = !names.is_empty() && !plan.checks.waived.contains(&Check::OwnFinalizers);
    applies.then(|| format!("own-finalizers not checked: no finalizers are declared for {names}"))
}
