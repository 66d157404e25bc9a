//! Finds out from a live cluster why an object is not gone. Nothing here can write to it.
//!
//! `reader` and `trace` build a [`Diagnosis`]. `tree`, `advice` and `capture` only read that.

mod advice;
mod capture;
mod diagnosis;
mod item;
mod obstacles;
mod reader;
mod replica;
mod trace;
mod tree;

use std::path::Path;

use self::reader::Reader;
use crate::{error::Failure, scenario::reference::Reference, util::runtime::block_on};

/// Which object, in which cluster.
pub(crate) struct Question<'a> {
    pub object: &'a str,
    pub kubeconfig: Option<&'a Path>,
    pub context: Option<&'a str>,
}

/// A scenario, and what it may lack.
pub(crate) struct Capture {
    pub text: String,
    pub warnings: Vec<String>,
}

pub(crate) fn explain(question: &Question<'_>) -> Result<String, Failure> {
    let diagnosis =
        with_reader(question, async |reader, object| trace::diagnose(reader, object).await)?;
    let sections = [tree::draw(&diagnosis), advice::sections(&diagnosis, question)];
    Ok(sections.concat().join("\n\n"))
}

/// With `is_full`, objects keep all but the values of Secrets and ConfigMaps.
pub(crate) fn capture(question: &Question<'_>, is_full: bool) -> Result<Capture, Failure> {
    with_reader(question, async |reader, object| {
        capture::scenario(reader, &trace::diagnose(reader, object).await?, is_full).await
    })
}

fn with_reader<T>(
    question: &Question<'_>,
    work: impl AsyncFnOnce(&Reader, &Reference) -> Result<T, Failure>,
) -> Result<T, Failure> {
    let object = question.object.parse().map_err(Failure::input)?;
    block_on(async { work(&Reader::open(question).await?, &object).await })
        .map_err(Failure::backend)?
}
