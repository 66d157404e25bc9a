//! Resolves a kind's name the way kubectl does, except that an ambiguous one is an error.

use std::collections::BTreeMap;

use kube::Client;
use kube::api::ApiResource;

use super::Error;
use crate::collection::fan_out;
use crate::discovery::{self, Served};
use crate::{Timers, error};

/// After this many rounds of discovery, a match is accepted even if another API is unavailable.
const ROUNDS_FOR_ALL_APIS: u32 = 3;

/// `name`, `name.group` or `name.version.group`. The core group is the empty one.
pub(super) struct KindName {
    name: String,
    qualifier: Option<String>,
}

impl KindName {
    pub(super) fn parse(text: &str) -> Self {
        let text = text.to_ascii_lowercase();
        match text.split_once('.') {
            Some((name, rest)) => Self { name: name.to_owned(), qualifier: Some(rest.to_owned()) },
            None => Self { name: text, qualifier: None },
        }
    }

    pub(super) fn is(&self, name: &str) -> bool {
        !name.is_empty() && name.eq_ignore_ascii_case(&self.name)
    }

    pub(super) fn allows(&self, group: &str, version: &str) -> bool {
        self.qualifier.as_deref().is_none_or(|qualifier| {
            qualifier == group
                || (qualifier == "core" && group.is_empty())
                || qualifier.split_once('.').unwrap_or((qualifier, "")) == (version, group)
        })
    }

    fn names(&self, served: &Served) -> bool {
        let details = &served.details;
        let full_names = [&details.kind, &details.name, &details.singular_name];
        full_names.into_iter().chain(details.short_names.iter().flatten()).any(|name| self.is(name))
    }
}

pub(super) async fn resolve(
    client: &Client,
    kind: &str,
    timers: Timers,
) -> Result<ApiResource, Error> {
    let name = KindName::parse(kind);
    let mut failures = 0;
    loop {
        let (matches, failure) = search(client, &name).await;
        match failure {
            None => return choose(kind, matches),
            Some(_) if !matches.is_empty() && failures + 1 >= ROUNDS_FOR_ALL_APIS => {
                return choose(kind, matches);
            }
            Some(error) if matches.is_empty() && !error.is_transient() => {
                return Err(Error::Discovery(Box::new(error)));
            }
            Some(error) => tracing::warn!(kind, %error, "discovery is incomplete"),
        }
        tokio::time::sleep(timers.watch.next(&mut failures)).await;
    }
}

/// The matches, preferred versions first, and an error if part of the API did not answer.
async fn search(client: &Client, name: &KindName) -> (Vec<Served>, Option<error::Error>) {
    let mut api_versions = match discovery::api_versions(client).await {
        Ok(all) => all,
        Err(error) => return (Vec::new(), Some(error)),
    };
    api_versions.retain(|api_version| {
        let (group, version) = discovery::split(api_version);
        name.allows(group, version)
    });
    let (mut matches, mut failure) = (Vec::new(), None);
    for reply in fan_out(api_versions.iter().map(|v| discovery::kinds(client, v)).collect()).await {
        match reply {
            Ok(kinds) => matches.extend(kinds.into_iter().filter(|served| name.names(served))),
            Err(error) => failure = Some(error),
        }
    }
    (matches, failure)
}

fn choose(kind: &str, matches: Vec<Served>) -> Result<ApiResource, Error> {
    let mut distinct = BTreeMap::new();
    for served in matches {
        let ApiResource { plural, group, version, .. } = &served.resource;
        let qualifier = if group.is_empty() { version } else { group };
        distinct.entry(format!("{plural}.{qualifier}")).or_insert(served);
    }
    let kind = kind.to_owned();
    if distinct.len() > 1 {
        return Err(Error::AmbiguousKind { kind, candidates: distinct.into_keys().collect() });
    }
    let Some((_, served)) = distinct.pop_first() else { return Err(Error::UnknownKind(kind)) };
    let lacks = |verb: &&str| !served.details.verbs.iter().any(|offered| offered == verb);
    match ["list", "watch", "patch"].into_iter().find(lacks) {
        Some(verb) => Err(Error::UnsupportedKind { kind, verb }),
        None => Ok(served.resource),
    }
}
