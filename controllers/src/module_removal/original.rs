//! The upstream steps: check, delete everything without waiting, and do both again.

use kube::Client;
use kube::api::ApiResource;

use super::decide::{self, Step};
use super::keda::{Keda, Outcome};
use super::manifest::ModuleObject;
use super::{Config, Context, FINALIZER, KEDA, Strategy};
use crate::cache::{Cache, any_change};
use crate::collection::Collection;
use crate::error::{Error, found};
use crate::object::{Key, Observed};
use crate::queue::{self, Next, Reconciler};

pub(super) async fn run(client: Client, config: Config) {
    let (kedas, timers) = (KEDA.collection(&client), config.timers);
    let (cache, changes) = Cache::watch(&kedas, timers, |old, new| {
        any_change(old, new).filter(|_| decide::triggers_original(old, new))
    });
    let controller = Controller(Context::new(client, config, kedas, cache));
    queue::run(controller, vec![changes], 1, timers).await;
}

struct Controller(Context);

impl Reconciler for Controller {
    async fn pass(&self, key: &Key) -> Result<Next, Error> {
        let Context { config, kedas, cache, .. } = &self.0;
        let Some(cached) = cache.get(key) else { return Ok(Next::Idle) };
        let mut keda = Keda::clone(&cached);
        let outcome = match decide::step(&keda, config.behavior) {
            None => return Ok(Next::Idle),
            Some(Step::Elect) => match cache.find(Keda::is_served) {
                Some(peer) => Outcome::Duplicate { served: peer.meta.key.clone() },
                None => Outcome::Served,
            },
            Some(Step::Initialise) => {
                let held = keda.with_finalizers(keda.meta.with(FINALIZER));
                keda = Keda::observe(kedas.replace(&held).await?);
                Outcome::Initialised
            }
            Some(Step::Record(outcome)) => outcome,
            Some(Step::Remove) => self.remove_module().await,
        };
        if outcome == Outcome::Done && keda.deleted() == Some("True") {
            found(kedas.replace(&keda.with_finalizers(keda.meta.without(FINALIZER))).await)?;
            return Ok(Next::Idle);
        }
        self.0.record(&keda, &outcome).await?;
        Ok(Next::Backoff)
    }
}

impl Controller {
    async fn remove_module(&self) -> Outcome {
        let Config { manifest, strategy, .. } = &self.0.config;
        if *strategy == Strategy::Safe {
            for (crd, instances) in manifest.crds() {
                if let Some(blocked) = decide::blocker(crd, self.count(instances).await) {
                    return blocked;
                }
            }
        }
        let mut errors = Vec::new();
        for object in decide::deletions(manifest, *strategy) {
            errors.extend(self.delete(&object).await.err().map(|error| error.to_string()));
        }
        if errors.is_empty() { Outcome::Done } else { Outcome::Failed { errors } }
    }

    async fn count(&self, instances: &ApiResource) -> Result<usize, Error> {
        let served = self.0.mapper.kind(&instances.api_version, &instances.kind).await?;
        Collection::new(&self.0.client, served.resource).count().await
    }

    async fn delete(&self, object: &ModuleObject) -> Result<(), Error> {
        let (kind, key) = self.0.mapper.locate(object).await?;
        kind.delete_by_name(&key).await
    }
}
