//! A piece of work for one controller, of a type that only that controller knows.

use std::any::Any;
use std::cmp::Ordering;
use std::hash::{Hash, Hasher};

use super::Item;

/// Tasks are ordered by item, then by controller, then by work.
pub struct Task<W: ?Sized = dyn AnyWork> {
    pub item: Item,
    /// The controller's place in the list of controllers.
    pub controller: usize,
    pub work: W,
}

/// Any controller's `Work`.
pub trait AnyWork: Any + Send + Sync {
    /// `None` if `other` is of another type.
    fn compare(&self, other: &dyn Any) -> Option<Ordering>;
}

impl<W: Ord + Any + Send + Sync> AnyWork for W {
    fn compare(&self, other: &dyn Any) -> Option<Ordering> {
        Some(self.cmp(other.downcast_ref()?))
    }
}

/// The work of [`Task::lower_bound`].
#[derive(PartialEq, Eq, PartialOrd, Ord)]
pub struct LowerBound;

impl Task<LowerBound> {
    /// A key that sorts before every task about `item`.
    pub fn lower_bound(item: &Item) -> Self {
        Self { item: item.clone(), controller: 0, work: LowerBound }
    }
}

impl Ord for Task {
    fn cmp(&self, other: &Self) -> Ordering {
        (&self.item, self.controller).cmp(&(&other.item, other.controller)).then_with(|| {
            let is_real = |task: &Self| !(&task.work as &dyn Any).is::<LowerBound>();
            self.work.compare(&other.work).unwrap_or_else(|| is_real(self).cmp(&is_real(other)))
        })
    }
}

impl PartialOrd for Task {
    fn partial_cmp(&self, other: &Self) -> Option<Ordering> {
        Some(self.cmp(other))
    }
}

impl PartialEq for Task {
    fn eq(&self, other: &Self) -> bool {
        self.cmp(other).is_eq()
    }
}

impl Eq for Task {}

/// The uid alone is enough, since one object has few tasks.
impl Hash for Task {
    fn hash<H: Hasher>(&self, state: &mut H) {
        self.item.uid.hash(state);
    }
}
