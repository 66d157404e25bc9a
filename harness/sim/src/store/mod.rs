//! Storage: current objects in key order, and a bounded history of changes.

mod depth;
mod object;

use std::collections::{BTreeMap, VecDeque};
use std::ops::Bound;
use std::sync::Arc;

pub use depth::check_depth;
pub use object::{Key, Object, Owner};

/// How many changes each collection remembers for watches and for the later pages of a list.
const HISTORY_LENGTH: usize = 16_384;
/// Shortens the history of large objects.
const HISTORY_BYTES: usize = 32 * 1024 * 1024;

/// Where the objects of one resource are kept, whichever version or group serves them.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct CollectionId(pub usize);

/// One write. `old` is absent for a create, and `new` for a removal.
#[derive(Clone)]
pub struct Change {
    pub collection: CollectionId,
    pub version: u64,
    pub old: Option<Arc<Object>>,
    pub new: Option<Arc<Object>>,
}

impl Change {
    /// The object's latest state.
    pub fn object(&self) -> &Arc<Object> {
        self.new.as_ref().or(self.old.as_ref()).expect("a change has a before or an after")
    }
}

#[derive(Clone, Default)]
struct Collection {
    objects: BTreeMap<Key, Arc<Object>>,
    history: VecDeque<Change>,
    history_bytes: usize,
    /// The version of the latest change that the history has dropped.
    compacted: u64,
}

static EMPTY: Collection = Collection {
    objects: BTreeMap::new(),
    history: VecDeque::new(),
    history_bytes: 0,
    compacted: 0,
};

/// Which keys of a collection to read.
#[derive(Clone, Copy, Default)]
pub struct Span<'a> {
    /// Empty for every namespace.
    pub namespace: &'a str,
    /// Only keys after this one.
    pub after: Option<&'a str>,
}

impl<'a> Span<'a> {
    pub fn namespace(namespace: &'a str) -> Self {
        Self { namespace, after: None }
    }

    fn of<'m, V>(
        self,
        map: &'m BTreeMap<Key, V>,
    ) -> impl Iterator<Item = (&'m Key, &'m V)> + use<'m, V> {
        let prefix =
            if self.namespace.is_empty() { String::new() } else { format!("{}/", self.namespace) };
        let start = match self.after {
            Some(after) if after >= prefix.as_str() => Bound::Excluded(after),
            _ => Bound::Included(prefix.as_str()),
        };
        map.range::<str, _>((start, Bound::Unbounded))
            .take_while(move |(key, _)| key.as_str().starts_with(&prefix))
    }
}

#[derive(Clone, Default)]
pub struct Store {
    collections: BTreeMap<CollectionId, Collection>,
    version: u64,
    unannounced: VecDeque<Change>,
}

impl Store {
    /// The version of the latest write.
    pub fn version(&self) -> u64 {
        self.version
    }

    fn collection(&self, id: CollectionId) -> &Collection {
        self.collections.get(&id).unwrap_or(&EMPTY)
    }

    pub fn get(&self, id: CollectionId, key: &Key) -> Option<&Arc<Object>> {
        self.collection(id).objects.get(key)
    }

    pub fn scan<'s>(
        &'s self,
        id: CollectionId,
        span: Span,
    ) -> impl Iterator<Item = &'s Arc<Object>> + use<'s> {
        span.of(&self.collection(id).objects).map(|(_, object)| object)
    }

    /// The objects as they were at `version`, or `None` if the history no longer reaches it.
    pub fn scan_at<'s>(
        &'s self,
        id: CollectionId,
        span: Span,
        version: u64,
    ) -> Option<impl Iterator<Item = &'s Arc<Object>> + use<'s>> {
        let mut undone = BTreeMap::new();
        for change in self.changes_after(id, version)? {
            undone.entry(change.object().key.clone()).or_insert(change.old.as_ref());
        }
        let earlier: Vec<_> = span.of(&undone).filter_map(|(_, object)| *object).collect();
        let mut earlier = earlier.into_iter().peekable();
        let mut kept =
            self.scan(id, span).filter(move |object| object.version <= version).peekable();
        Some(std::iter::from_fn(move || match (earlier.peek(), kept.peek()) {
            (Some(old), Some(current)) if old.key > current.key => kept.next(),
            (Some(_), _) => earlier.next(),
            (None, _) => kept.next(),
        }))
    }

    /// The oldest version that the history can start from.
    pub fn oldest_version(&self, id: CollectionId) -> u64 {
        self.collection(id).compacted
    }

    /// The changes since `version`, or `None` if the history no longer reaches it.
    pub fn changes_after(
        &self,
        id: CollectionId,
        version: u64,
    ) -> Option<impl Iterator<Item = &Change>> {
        let Collection { history, compacted, .. } = self.collection(id);
        let start = history.partition_point(|change| change.version <= version);
        (version >= *compacted).then(|| history.range(start..))
    }

    /// Stores an object that was encoded at the next version.
    pub fn put(&mut self, id: CollectionId, object: Arc<Object>) {
        let objects = &mut self.collections.entry(id).or_default().objects;
        let old = objects.insert(object.key.clone(), object.clone());
        self.record(id, old, Some(object));
    }

    pub fn remove(&mut self, id: CollectionId, key: &Key) {
        if let Some(old) = self.collections.entry(id).or_default().objects.remove(key) {
            self.record(id, Some(old), None);
        }
    }

    fn record(&mut self, id: CollectionId, old: Option<Arc<Object>>, new: Option<Arc<Object>>) {
        self.version += 1;
        let change = Change { collection: id, version: self.version, old, new };
        let collection = self.collections.entry(id).or_default();
        collection.history_bytes += change.object().json().len();
        while (collection.history.len() == HISTORY_LENGTH
            || collection.history_bytes > HISTORY_BYTES)
            && let Some(dropped) = collection.history.pop_front()
        {
            collection.history_bytes -= dropped.object().json().len();
            collection.compacted = dropped.version;
        }
        collection.history.push_back(change.clone());
        self.unannounced.push_back(change);
    }

    /// The oldest change that watches and controllers have yet to hear of.
    pub fn next_unannounced(&mut self) -> Option<Change> {
        self.unannounced.pop_front()
    }
}
