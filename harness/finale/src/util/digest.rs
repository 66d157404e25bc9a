//! A hash that is the same in every process of one build.

use std::hash::{BuildHasher, BuildHasherDefault, DefaultHasher, Hash};

pub(crate) fn digest(value: impl Hash) -> u64 {
    BuildHasherDefault::<DefaultHasher>::new().hash_one(value)
}
