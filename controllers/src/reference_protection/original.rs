//! The upstream steps: one pass for each Shoot, five at a time, on cached reads.

use kube::Client;

use super::shoot::{Kind, Shoot};
use super::{Cached, FINALIZER, Live, decide};
use crate::cache::{Cache, any_change};
use crate::collection::{Collection, attempt_all, fan_out};
use crate::error::{Error, found};
use crate::object::{Key, Meta};
use crate::queue::{self, Next, Reconciler};
use crate::{Timers, finalizer};

pub(super) async fn run(client: &Client, timers: Timers) {
    let live = Live::new(client);
    let (shoots, changes) = Cache::watch(&live.shoots, timers, |old, new| {
        any_change(old, new).filter(|_| decide::triggers_original(old, new))
    });
    let (secrets, secret_watch) = Cache::watch(&live.secrets, timers, |_, _| None);
    let (config_maps, config_map_watch) = Cache::watch(&live.config_maps, timers, |_, _| None);
    let controller = Controller { live, cached: Cached { shoots, secrets, config_maps } };
    queue::run(controller, vec![changes, secret_watch, config_map_watch], 5, timers).await;
}

struct Controller {
    live: Live,
    cached: Cached,
}

impl Reconciler for Controller {
    async fn pass(&self, key: &Key) -> Result<Next, Error> {
        self.cached.secrets.synced().await;
        self.cached.config_maps.synced().await;
        let Some(shoot) = self.cached.shoots.get(key) else { return Ok(Next::Idle) };
        for kind in Kind::ALL {
            self.release_unreferenced(&shoot, kind).await?;
        }
        let mut holds = false;
        if !shoot.is_finished() {
            for kind in Kind::ALL {
                holds |= self.protect_referents(&shoot, kind).await?;
            }
        }
        match (holds, shoot.meta.has(FINALIZER)) {
            (true, false) => finalizer::add(&self.live.shoots, &shoot.meta, FINALIZER).await?,
            (false, true) => release(&self.live.shoots, &shoot.meta).await?,
            _ => {}
        }
        Ok(Next::Idle)
    }
}

impl Controller {
    async fn release_unreferenced(&self, shoot: &Shoot, kind: Kind) -> Result<(), Error> {
        let namespace = &shoot.meta.key.namespace;
        let referents = self.cached.of(kind).within(namespace);
        let unreferenced =
            decide::unreferenced(shoot, &self.cached.shoots.within(namespace), kind, &referents);
        let releases = unreferenced.iter().map(|r| release(self.live.of(kind), r));
        attempt_all(releases.collect()).await
    }

    /// Returns whether the Shoot has a referent of this kind that is not exempt.
    async fn protect_referents(&self, shoot: &Shoot, kind: Kind) -> Result<bool, Error> {
        let namespace = &shoot.meta.key.namespace;
        let references = shoot.references.iter().filter(|reference| reference.kind == kind);
        let writes = references.map(|r| self.protect(kind, Key::new(namespace, &r.name))).collect();
        fan_out(writes).await.into_iter().try_fold(false, |any, counts| Ok(any | counts?))
    }

    async fn protect(&self, kind: Kind, key: Key) -> Result<bool, Error> {
        let Some(referent) = self.cached.of(kind).get(&key) else {
            return Err(Error::Missing { kind: format!("{kind:?}"), name: key.to_string() });
        };
        if !referent.is_exempt(kind) && !referent.is_protected() {
            finalizer::add(self.live.of(kind), &referent.meta, FINALIZER).await?;
        }
        Ok(!referent.is_exempt(kind))
    }
}

/// Upstream ignores every 404 here, even one for a namespace that was force-deleted.
async fn release(kind: &Collection, object: &Meta) -> Result<(), Error> {
    found(finalizer::remove(kind, object, FINALIZER).await).map(drop)
}
