//! The guarded finalizer writes.
//!
//! Each sends the whole new list with the resource version that the decision was made on. A
//! changed object answers 409, and so does a successor of the same name, since versions are never
//! reused. A write therefore cannot disturb another finalizer or reach an unseen object.

use kube::api::Patch;
use serde_json::json;

use crate::Timers;
use crate::cache::Cache;
use crate::collection::Collection;
use crate::error::{Error, found};
use crate::object::{Key, Meta, Observed};
use crate::progress::{Action, report_write};

/// Appends `finalizer`. An object that has gone is a 404.
pub(crate) async fn add(kind: &Collection, seen: &Meta, finalizer: &str) -> Result<(), Error> {
    set(kind, seen, seen.with(finalizer)).await?;
    report_write(Action::AddFinalizer(finalizer), &kind.resource().kind, &seen.key);
    Ok(())
}

/// Removes every copy of `finalizer` and keeps the order of the rest. The object may have gone.
pub(crate) async fn remove(kind: &Collection, seen: &Meta, finalizer: &str) -> Result<(), Error> {
    match set(kind, seen, seen.without(finalizer)).await {
        Ok(()) => {
            report_write(Action::RemoveFinalizer(finalizer), &kind.resource().kind, &seen.key);
            Ok(())
        }
        // Forcing a namespace away strands its held objects, which then refuse writes with a 404.
        Err(error) if !seen.key.namespace.is_empty() && error.is_about_namespace() => Err(error),
        result => found(result).map(drop),
    }
}

async fn set(kind: &Collection, seen: &Meta, finalizers: Vec<String>) -> Result<(), Error> {
    let finalizers = Some(finalizers).filter(|list| !list.is_empty());
    let metadata = json!({"resourceVersion": seen.resource_version, "finalizers": finalizers});
    kind.patch(&seen.key, Patch::Merge(json!({"metadata": metadata}))).await
}

/// Kubermatic's way to change a finalizer: by name, from the cache, whatever object has that name.
pub(crate) struct ByName<'a, T> {
    pub kind: &'a Collection,
    pub cache: &'a Cache<T>,
    pub timers: Timers,
}

impl<T: Observed> ByName<'_, T> {
    const ATTEMPTS: u32 = 5;

    pub(crate) async fn try_add(&self, key: &Key, finalizer: &str) -> Result<(), Error> {
        self.edit(key, |cached| match cached {
            None => Err(Error::Missing {
                kind: self.kind.resource().kind.clone(),
                name: key.to_string(),
            }),
            Some(meta) => {
                Ok((!meta.deleting && !meta.has(finalizer)).then(|| meta.with(finalizer)))
            }
        })
        .await
    }

    pub(crate) async fn try_remove(&self, key: &Key, finalizer: &str) -> Result<(), Error> {
        self.edit(key, |cached| {
            Ok(cached.filter(|meta| meta.has(finalizer)).map(|meta| meta.without(finalizer)))
        })
        .await
    }

    async fn edit(
        &self,
        key: &Key,
        wanted: impl Fn(Option<&Meta>) -> Result<Option<Vec<String>>, Error>,
    ) -> Result<(), Error> {
        let mut attempt = 1;
        loop {
            let cached = self.cache.get(key);
            let seen = cached.as_deref().map(T::meta);
            let (Some(mut finalizers), Some(seen)) = (wanted(seen)?, seen) else { return Ok(()) };
            finalizers.sort();
            finalizers.dedup();
            match set(self.kind, seen, finalizers).await {
                Err(error) if error.code() == Some(409) && attempt < Self::ATTEMPTS => attempt += 1,
                result => return result,
            }
            tokio::time::sleep(self.timers.write_pause).await;
        }
    }
}
