//! Matches each change to the write that made it.

use std::collections::BTreeMap;

use super::{Call, Change, Claim, History};

impl History {
    /// For each change, the call that made it. The control plane made the others.
    pub fn authors(&self) -> Vec<Option<&Call>> {
        self.suspects().into_iter().map(|calls| calls.first().copied()).collect()
    }

    /// For each change, the calls that could have made it.
    ///
    /// A write that changes nothing gets the same reply as the one before it that did.
    pub fn suspects(&self) -> Vec<Vec<&Call>> {
        let mut by_uid: BTreeMap<&str, Vec<(&Call, &Claim)>> = BTreeMap::new();
        for call in &self.calls {
            for claim in &call.claims {
                by_uid.entry(&claim.uid).or_default().push((call, claim));
            }
        }
        let suspects = |(index, change): (usize, &Change)| {
            let claims = by_uid.get(change.object.meta.uid.as_str()).into_iter().flatten();
            let earlier = claims.filter(|(call, _)| call.changes_before <= index);
            earlier.filter(|(_, claim)| explains(claim, change)).map(|(call, _)| *call).collect()
        };
        self.changes.iter().enumerate().map(suspects).collect()
    }

    /// Who made a change, by the call that was matched to it.
    pub fn author_name(&self, change: &Change, call: Option<&Call>) -> String {
        match call {
            Some(call) => self.name_of(call.who),
            None if change.before.is_none() => "someone else".to_owned(),
            None => "the control plane".to_owned(),
        }
    }
}

impl Change {
    /// The finalizers that it added, and those that it removed.
    pub fn finalizers(&self) -> (Vec<&String>, Vec<&String>) {
        let before = self.before.iter().flat_map(|before| &before.meta.finalizers);
        let mut removed = Vec::from_iter(before);
        let mut added = Vec::new();
        for name in self.object.meta.finalizers.iter().filter(|_| !self.removed) {
            match removed.iter().position(|old| *old == name) {
                Some(position) => drop(removed.remove(position)),
                None => added.push(name),
            }
        }
        (added, removed)
    }
}

fn explains(claim: &Claim, change: &Change) -> bool {
    let meta = &change.object.meta;
    let was_alive = change.before.as_ref().is_some_and(|before| !before.meta.deleting());
    if change.removed {
        claim.removes || (claim.deletes && was_alive)
    } else if claim.revision == 0 || (claim.removes && claim.deletes && meta.finalizers.is_empty())
    {
        // A Pod that goes at once is marked first, and the reply shows only the second change.
        claim.deletes && was_alive && meta.deleting()
    } else {
        claim.revision == meta.revision() && (claim.deletes || !claim.removes)
    }
}
