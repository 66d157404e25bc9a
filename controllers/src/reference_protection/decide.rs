//! Which objects of a namespace gain or lose the finalizer.

use std::collections::{BTreeMap, BTreeSet};
use std::sync::Arc;

use super::FINALIZER;
use super::shoot::{Kind, Referent, Shoot};
use crate::object::Meta;

/// Whether a change to a Shoot triggers the original behaviour.
pub(super) fn triggers_original(old: Option<&Shoot>, new: Option<&Shoot>) -> bool {
    match (old, new) {
        (_, None) => false,
        (None, Some(_)) => true,
        (Some(old), Some(new)) => old.watched_spec != new.watched_spec || new.is_finished(),
    }
}

/// What the original behaviour releases in a pass over `this`. It counts the references of other
/// finished Shoots too, which is race G1.
pub(super) fn unreferenced<'a>(
    this: &Shoot,
    shoots: &[Arc<Shoot>],
    kind: Kind,
    referents: &'a [Arc<Referent>],
) -> Vec<&'a Meta> {
    let holders = shoots.iter().filter(|s| s.meta.key != this.meta.key || !s.is_finished());
    let references = holders.flat_map(|shoot| &shoot.references).filter(|r| r.kind == kind);
    let held: BTreeSet<_> = references.map(|reference| &reference.name).collect();
    let protected = referents.iter().filter(|r| r.is_protected() && !r.is_exempt(kind));
    protected.map(|r| &r.meta).filter(|meta| !held.contains(&meta.key.name)).collect()
}

/// Everything in one namespace that the hardened behaviour decides on.
#[derive(Debug, Default)]
pub(super) struct Namespace {
    pub shoots: Vec<Arc<Shoot>>,
    pub secrets: Vec<Arc<Referent>>,
    pub config_maps: Vec<Arc<Referent>>,
}

impl Namespace {
    pub(super) fn len(&self) -> usize {
        self.shoots.len() + self.secrets.len() + self.config_maps.len()
    }
}

/// The hardened behaviour's writes for one namespace.
#[derive(Debug, Default)]
pub(super) struct Plan<'a> {
    pub release_referents: Vec<(Kind, &'a Meta)>,
    pub protect_shoots: Vec<&'a Meta>,
    pub protect_referents: Vec<Protection<'a>>,
    /// To be written only after all of `release_referents` have succeeded.
    pub release_shoots: Vec<&'a Meta>,
    /// A Shoot with a referent that was deleted before it could be protected.
    pub unprotectable: Vec<(&'a Meta, Kind, &'a Meta)>,
}

/// A referent to protect, provided that one of its holders has the finalizer by then.
#[derive(Debug)]
pub(super) struct Protection<'a> {
    pub kind: Kind,
    pub referent: &'a Meta,
    pub holders: Vec<&'a Meta>,
}

impl Plan<'_> {
    pub(super) fn has_writes(&self) -> bool {
        !(self.release_referents.is_empty()
            && self.protect_shoots.is_empty()
            && self.protect_referents.is_empty()
            && self.release_shoots.is_empty())
    }
}

pub(super) fn plan(namespace: &Namespace) -> Plan<'_> {
    let secrets = namespace.secrets.iter().map(|secret| (Kind::Secret, secret));
    let config_maps = namespace.config_maps.iter().map(|map| (Kind::ConfigMap, map));
    let mut referents: BTreeMap<_, (&Referent, Vec<&Meta>)> = secrets
        .chain(config_maps)
        .map(|(kind, referent)| ((kind, referent.meta.key.name.as_str()), (&**referent, vec![])))
        .collect();

    let mut plan = Plan::default();
    for shoot in &namespace.shoots {
        let mut holds = false;
        for reference in shoot.all_references().filter(|_| !shoot.is_finished()) {
            if let Some((referent, holders)) = referents.get_mut(&(reference.kind, &reference.name))
                && !referent.is_exempt(reference.kind)
            {
                holders.push(&shoot.meta);
                holds = true;
            }
        }
        match (holds, shoot.meta.has(FINALIZER)) {
            (true, false) if !shoot.meta.deleting => plan.protect_shoots.push(&shoot.meta),
            (false, true) => plan.release_shoots.push(&shoot.meta),
            _ => {}
        }
    }

    for ((kind, _), (Referent { meta: referent, .. }, mut holders)) in referents {
        if referent.has(FINALIZER) {
            plan.release_referents.extend(holders.is_empty().then_some((kind, referent)));
        } else if referent.deleting {
            plan.unprotectable.extend(holders.into_iter().map(|shoot| (shoot, kind, referent)));
        } else {
            // A deleting Shoot cannot gain the finalizer, so it could go before its referents are
            // released. It does not count as a holder.
            holders.retain(|shoot| !shoot.deleting || shoot.has(FINALIZER));
            if !holders.is_empty() {
                plan.protect_referents.push(Protection { kind, referent, holders });
            }
        }
    }
    plan
}
