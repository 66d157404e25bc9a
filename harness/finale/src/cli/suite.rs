//! Loads the scenarios that a command names.

use std::{path::Path, sync::Arc};

use super::{args::Scenarios, console};
use crate::{
    input::{InputError, Source},
    plan::Plan,
    report::results::Case,
    scenario::find,
};

pub(super) struct Suite {
    pub plans: Vec<Plan>,
    /// The scenarios that did not load. Their errors and the warnings have been printed.
    pub invalid: Vec<Case>,
    pub warnings: Vec<String>,
}

impl Suite {
    pub fn load(args: &Scenarios, plan: impl Fn(&Arc<Source>) -> Result<Plan, InputError>) -> Self {
        let mut found = find::scenarios(&args.paths);
        let orphans = find::orphans(&args.paths, &found).into_iter();
        let warnings = Vec::from_iter(orphans.map(|path| {
            format!("{} is the snapshot of no scenario; delete or rename it", path.display())
        }));
        warnings.iter().for_each(|warning| console::warn(warning));
        let mut suite = Self { plans: Vec::new(), invalid: Vec::new(), warnings };

        let matches = |path: &Path, part: &String| path.to_string_lossy().contains(part);
        for part in &args.filter {
            if found.iter().any(|(_, source)| source.is_ok())
                && !found.iter().any(|(path, _)| matches(path, part))
            {
                let why = format!("--filter `{part}` is part of no scenario's path");
                suite.invalid.push(reject(Path::new(part), &why.into()));
            }
        }
        found.retain(|(path, source)| {
            let is_bad_argument = source.is_err() && args.paths.contains(path);
            args.filter.is_empty()
                || is_bad_argument
                || args.filter.iter().any(|part| matches(path, part))
        });
        let admit = |plan: Plan| match plan.program().filter(|_| args.no_exec) {
            Some(program) => {
                Err(program.place.error("this starts a program, which --no-exec forbids"))
            }
            None => Ok(plan),
        };
        for (path, source) in found {
            match source.and_then(|source| plan(&source)).and_then(admit) {
                Ok(plan) => suite.plans.push(plan),
                Err(error) => suite.invalid.push(reject(&path, &error)),
            }
        }
        suite
    }
}

pub(super) fn reject(path: &Path, error: &InputError) -> Case {
    console::complain(&format!("{error}\n"));
    Case::invalid(path, error)
}
