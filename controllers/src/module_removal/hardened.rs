//! Removes the module in stages, on live reads, and holds the Keda until all of it has gone.

use std::sync::Mutex;

use k8s_openapi::apiextensions_apiserver::pkg::apis::apiextensions::v1::CustomResourceDefinition;
use kube::Client;
use kube::api::{ApiResource, DynamicObject};

use super::decide::{self, Step};
use super::keda::{Keda, Outcome};
use super::manifest::ModuleObject;
use super::{Config, Context, FINALIZER, KEDA, Strategy};
use crate::cache::{Cache, any_change};
use crate::collection::{Collection, fan_out};
use crate::error::{Error, found};
use crate::finalizer;
use crate::object::{Key, Meta, Observed};
use crate::queue::{self, Next, Reconciler, lock};

pub(super) async fn run(client: Client, config: Config) {
    let (kedas, timers) = (KEDA.collection(&client), config.timers);
    let (cache, changes) = Cache::watch(&kedas, timers, any_change);
    let stages = decide::stages(&config.manifest, config.strategy);
    let context = Context::new(client, config, kedas, cache);
    // One worker, so that no two Kedas are elected at once.
    let controller = Controller { context, stages, last_served: Mutex::default() };
    queue::run(controller, vec![changes], 1, timers).await;
}

struct Controller {
    context: Context,
    stages: [Vec<ModuleObject>; 3],
    /// The Keda that last served the module, so that each duplicate costs a get and not a list.
    last_served: Mutex<Option<Key>>,
}

impl Reconciler for Controller {
    async fn pass(&self, key: &Key) -> Result<Next, Error> {
        let Context { config, kedas, cache, .. } = &self.context;
        if cache.get(key).and_then(|cached| decide::step(&cached, config.behavior)).is_none() {
            return Ok(Next::Idle);
        }
        let Some(keda) = kedas.get::<Keda>(key).await? else { return Ok(Next::Idle) };
        match decide::step(&keda, config.behavior) {
            None => return Ok(Next::Idle),
            Some(Step::Elect) => self.elect(&keda).await?,
            Some(Step::Initialise) => finalizer::add(kedas, &keda.meta, FINALIZER).await?,
            Some(Step::Record(outcome)) => drop(self.context.record(&keda, &outcome).await?),
            Some(Step::Remove) => return self.remove(&keda).await,
        }
        // The write triggers the next step too, but a lagging watch should not hold it up.
        Ok(Next::Soon)
    }
}

/// How far one module object is from being gone.
enum Progress {
    Gone,
    JustDeleted,
    Held,
}

impl Controller {
    async fn elect(&self, keda: &Keda) -> Result<(), Error> {
        let Some(served) = self.served().await? else { return Ok(()) };
        if served != keda.meta.key {
            self.context.record(keda, &Outcome::Duplicate { served }).await?;
        }
        Ok(())
    }

    /// The Keda that serves the module. If none does, this elects the first undecided one.
    async fn served(&self) -> Result<Option<Key>, Error> {
        let kedas = &self.context.kedas;
        let last = lock(&self.last_served).clone();
        if let Some(key) = last
            && kedas.get::<Keda>(&key).await?.is_some_and(|keda| keda.is_served())
        {
            return Ok(Some(key));
        }
        let all = kedas.list::<Keda>("", None).await?;
        let Some(chosen) = decide::elected(&all) else { return Ok(None) };
        if !chosen.is_served() {
            self.context.record(chosen, &Outcome::Served).await?;
        }
        *lock(&self.last_served) = Some(chosen.meta.key.clone());
        Ok(Some(chosen.meta.key.clone()))
    }

    async fn remove(&self, keda: &Keda) -> Result<Next, Error> {
        let Some(outcome) = self.advance(&keda.meta.key).await else { return Ok(Next::Soon) };
        let recorded = self.context.record(keda, &outcome).await?;
        Ok(match outcome {
            Outcome::Done => {
                finalizer::remove(&self.context.kedas, &recorded.meta, FINALIZER).await?;
                Next::Idle
            }
            Outcome::Failed { .. } | Outcome::CheckFailed { .. } => Next::Backoff,
            _ => Next::After(self.context.config.timers.revisit),
        })
    }

    /// Deletes the objects of the first stage that has any left. `None` if a delete was sent.
    async fn advance(&self, keda: &Key) -> Option<Outcome> {
        if let Some(blocked) = self.check().await {
            return Some(blocked);
        }
        for stage in &self.stages {
            let (mut errors, mut held, mut deleted) = (Vec::new(), Vec::new(), false);
            for object in stage {
                match self.delete(object).await {
                    Ok(Progress::Gone) => {}
                    Ok(Progress::JustDeleted) => deleted = true,
                    Ok(Progress::Held) if decide::outlives(object, keda) => {}
                    Ok(Progress::Held) => held.push(object.to_string()),
                    Err(error) => errors.push(error.to_string()),
                }
            }
            if !errors.is_empty() {
                return Some(Outcome::Failed { errors });
            } else if deleted {
                return None;
            } else if !held.is_empty() {
                return Some(Outcome::Waiting { objects: held });
            }
        }
        Some(Outcome::Done)
    }

    async fn check(&self) -> Option<Outcome> {
        let Config { manifest, strategy, .. } = &self.context.config;
        if *strategy != Strategy::Safe {
            return None;
        }
        let counts = manifest.crds().map(|(crd, instances)| self.count(crd, instances)).collect();
        let counts = fan_out(counts).await;
        manifest.crds().zip(counts).find_map(|((crd, _), count)| decide::blocker(crd, count))
    }

    async fn count(&self, crd: &ModuleObject, instances: &ApiResource) -> Result<usize, Error> {
        let client = &self.context.client;
        if let Some(count) = found(Collection::new(client, instances.clone()).count().await)? {
            return Ok(count);
        }
        // A 404 also comes from an installed CRD that does not serve the manifest's version.
        let crds = Collection::new(client, ApiResource::erase::<CustomResourceDefinition>(&()));
        let name = &crd.key.name;
        let Some(installed) = crds.get::<InstalledCrd>(&Key::new("", name)).await? else {
            return Ok(0);
        };
        let version = installed.served_version.ok_or_else(|| Error::Unserved(name.clone()))?;
        let api_version = format!("{}/{version}", instances.group);
        Collection::new(client, ApiResource { version, api_version, ..instances.clone() })
            .count()
            .await
    }

    async fn delete(&self, object: &ModuleObject) -> Result<Progress, Error> {
        let (kind, key) = match self.context.mapper.locate(object).await {
            Err(Error::NoMatch { .. }) => return Ok(Progress::Gone),
            located => located?,
        };
        match kind.get::<Meta>(&key).await? {
            None => Ok(Progress::Gone),
            Some(live) if live.deleting => Ok(Progress::Held),
            Some(live) => kind.delete(&live).await.map(|()| Progress::JustDeleted),
        }
    }
}

struct InstalledCrd {
    meta: Meta,
    served_version: Option<String>,
}

impl Observed for InstalledCrd {
    type Wire = DynamicObject;

    fn observe(wire: DynamicObject) -> Self {
        let mut versions = wire.data["spec"]["versions"].as_array().into_iter().flatten();
        let served = versions.find(|version| version["served"] == true);
        let served_version = served.and_then(|v| v["name"].as_str()).map(str::to_owned);
        Self { meta: Meta::of(&wire.metadata), served_version }
    }

    fn meta(&self) -> &Meta {
        &self.meta
    }
}
