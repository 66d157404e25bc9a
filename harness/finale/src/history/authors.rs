//! Matches each change to the write that made it.

use std::collections::BTreeMap;

use super::{Call, Change, History, Receipt};

impl History {
    /// For each change, the call that made it. The control plane made the others.
    pub fn authors(&self) -> Vec<Option<&Call>> {
        self.suspects().into_iter().map(|calls| calls.first().copied()).collect()
    }

    /// For each change, the calls that could have made it.
    ///
    /// A write that changes nothing gets the same reply as the one before it that did.
    pub fn suspects(&self) -> Vec<Vec<&Call>> {
        let mut by_uid: BTreeMap<&str, Vec<(&Call, &Receipt)>> = BTreeMap::new();
        for call in &self.calls {
            for receipt in &call.receipts {
                by_uid.entry(&receipt.uid).or_default().push((call, receipt));
            }
        }
        let suspects = |(index, change): (usize, &Change)| {
            let receipts = by_uid.get(change.object.meta.uid.as_str()).into_iter().flatten();
            let earlier = receipts.filter(|(call, _)| call.changes_before <= index);
            earlier
                .filter(|(_, receipt)| explains(receipt, change))
                .map(|(call, _)| *call)
                .collect()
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

fn explains(receipt: &Receipt, change: &Change) -> bool {
    let meta = &change.object.meta;
    let was_alive = change.before.as_ref().is_some_and(|before| !before.meta.deleting());
    if change.removed {
        receipt.removes || (receipt.deletes && was_alive)
    } else if receipt.revision == 0
        || (receipt.removes && receipt.deletes && meta.finalizers.is_empty())
    {
        // A Pod that goes at once is marked first, and the reply shows only the second change.
        receipt.deletes && was_alive && meta.deleting()
    } else {
        receipt.revision == meta.revision() && (receipt.deletes || !receipt.removes)
    }
}
