//! An actor's list and watch, which pass the gate as any controller's do.

use std::{cell::RefCell, collections::BTreeMap, convert::Infallible, sync::Arc, time::Duration};

use futures::StreamExt;

use crate::{
    api::{
        object::{Key, Object},
        request,
        route::escape,
    },
    error::Failure,
    gate::Answer,
    history::Who,
    runner::client::Client,
    scenario::reference::Target,
};

const RELIST_DELAY: Duration = Duration::from_millis(100);

/// What an actor knows, and what it has yet to react to.
#[derive(Default)]
pub(super) struct Cache {
    pub objects: BTreeMap<Key, Arc<Object>>,
    /// Each new state, and the one before it.
    pub changed: Vec<(Arc<Object>, Option<Arc<Object>>)>,
}

/// Keeps `cache` up to date with the objects of `target`.
pub(super) async fn run(
    client: &Client<'_>,
    who: Who,
    target: &Target,
    cache: &RefCell<Cache>,
) -> Result<Infallible, Failure> {
    let kind = &target.kind;
    let path = kind.resource.path(&kind.version, target.namespace(), None);
    let learn = |object: Object, is_gone: bool| {
        let (mut cache, key) = (cache.borrow_mut(), object.key.clone());
        if is_gone || !target.includes(&object) {
            cache.objects.remove(&key);
        } else {
            let object = Arc::new(object);
            let old = cache.objects.insert(key, Arc::clone(&object));
            cache.changed.push((object, old));
        }
    };
    // Like client-go, it takes any resource version for its first list, so `replay` applies to it.
    let mut query = "?resourceVersion=0";
    loop {
        if let Answer::Complete(reply, _) =
            client.send(who, &request::get(&(path.clone() + query))).await?
            && reply.status().is_success()
            && let Ok((objects, mut revision)) = Object::from_list(&kind.resource, reply.body())
        {
            query = "";
            cache.borrow_mut().objects.clear();
            objects.into_iter().for_each(|object| learn(object, false));
            'watches: loop {
                let watch = format!("{path}?watch=true&resourceVersion={}", escape(&revision));
                let Answer::Stream(mut lines) = client.send(who, &request::get(&watch)).await?
                else {
                    break;
                };
                while let Some(line) = lines.next().await {
                    let Some((object, is_gone)) = Object::from_event(&kind.resource, &line) else {
                        break 'watches;
                    };
                    revision.clone_from(&object.meta.resource_version);
                    learn(object, is_gone);
                }
            }
        }
        client.engine.sleep(RELIST_DELAY).await;
    }
}
