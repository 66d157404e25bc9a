//! Matches each change to the write that made it.

use std::collections::BTreeMap;

use super::{Call, Change, Claim, History};

impl History {
    /// For each change, the call that made it. The control plane made the others.
    pub fn authors(&self) -> Vec<Option<&Call>> {
        let mut by_uid: BTreeMap<&str, Vec<(&Call, &Claim)>> = BTreeMap::new();
        for call in &self.calls {
            for claim in &call.claims {
                by_uid.entry(&claim.uid).or_default().push((call, claim));
            }
        }
        let author = |(index, change): (usize, &Change)| {
            let claims = by_uid.get(change.object.meta.uid.as_str())?;
            let mut earlier = claims.iter().filter(|(call, _)| call.changes_before <= index);
            earlier.find(|(_, claim)| explains(claim, change)).map(|(call, _)| *call)
        };
        self.changes.iter().enumerate().map(author).collect()
    }
}

fn explains(claim: &Claim, change: &Change) -> bool {
    let meta = &change.object.meta;
    let was_alive = change.before.as_ref().is_some_and(|before| !before.meta.deleting());
    if change.removed {
        claim.removes || (claim.deletes && was_alive)
    } else if claim.revision == 0 {
        claim.deletes && was_alive && meta.deleting()
    } else {
        claim.revision == meta.revision() && (claim.deletes || !claim.removes)
    }
}
