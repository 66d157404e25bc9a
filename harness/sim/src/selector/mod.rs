//! Which objects a list, a watch or a collection delete is about.

mod fields;

pub use fields::FieldSelector;

use finale_api::selector::LabelSelector;

use crate::store::Object;

#[derive(Clone, Default)]
pub struct Selector {
    /// Empty for every namespace.
    pub namespace: String,
    pub labels: LabelSelector,
    pub fields: FieldSelector,
}

impl Selector {
    pub fn matches(&self, stored: &Object) -> bool {
        (self.namespace.is_empty() || self.namespace == stored.key.namespace())
            && self.labels.matches(|key| stored.label(key))
            && self.fields.matches(stored)
    }

    /// Whether it takes everything in its namespace.
    pub fn is_empty(&self) -> bool {
        self.labels.is_empty() && self.fields.is_empty()
    }
}
