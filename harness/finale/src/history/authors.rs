//! Matches each change to the write that made it.

use std::collections::BTreeMap;

use super::{Call, Change, History, Receipt};

impl History {
    /// For each change, the call that made it. The control plane made the others.
    pub fn authors(&self) -> Vec<Option<&Call>> {
        self.candidate_authors().into_iter().map(|calls| calls.first().copied()).collect()
    }

    /// For each change, the calls that could have made it.
    ///
    /// There can be several, since a write that changes nothing gets the same reply as the write
    /// before it that made the change.
    pub fn candidate_authors(&self) -> Vec<Vec<&Call>> {
        let mut by_uid: BTreeMap<&str, Vec<(&Call, &Receipt)>> = BTreeMap::new();
        for call in &self.calls {
            for receipt in call.receipts() {
                by_uid.entry(&receipt.uid).or_default().push((call, receipt));
            }
        }
        let candidate_authors = |(index, change): (usize, &Change)| {
            let receipts = by_uid.get(change.object.meta.uid.as_str()).into_iter().flatten();
            let earlier = receipts.filter(|(call, _)| call.changes_before <= index);
            earlier
                .filter(|(_, receipt)| explains(receipt, change))
                .map(|(call, _)| *call)
                .collect()
        };
        self.changes.iter().enumerate().map(candidate_authors).collect()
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

fn explains(receipt: &Receipt, change: &Change) -> bool {
    let meta = &change.object.meta;
    let was_alive = change.before.as_ref().is_some_and(|before| !before.meta.deleting());
    if change.removed {
        receipt.removes || (receipt.deletes && was_alive)
    } else if receipt.revision == 0
        || (receipt.removes && receipt.deletes && meta.finalizers.is_empty())
    {
        // Deleting an unscheduled Pod sets its deletionTimestamp and then removes it. The reply
        // shows only the removal.
        receipt.deletes && was_alive && meta.deleting()
    } else {
        receipt.revision == meta.revision() && (receipt.deletes || !receipt.removes)
    }
}
