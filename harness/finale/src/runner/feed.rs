//! An actor's list and watch, which pass the gate as any controller's do.

use std::{collections::BTreeMap, convert::Infallible, sync::Arc, time::Duration};

use super::stage::Stage;
use crate::{
    api::{
        object::{Key, Object},
        request,
        route::escape,
    },
    error::Failure,
    gate::Answer,
    history::Who,
    scenario::reference::Target,
};

const PAUSE: Duration = Duration::from_millis(100);

/// What an actor knows, and what it has yet to react to.
#[derive(Default)]
pub(super) struct View {
    pub objects: BTreeMap<Key, Arc<Object>>,
    /// Each new state, and the one before it.
    pub changed: Vec<(Arc<Object>, Option<Arc<Object>>)>,
}

/// Keeps `view` up to date with the objects of `target`.
pub(super) async fn follow(
    stage: &Stage<'_>,
    who: Who,
    target: &Target,
    view: &std::cell::RefCell<View>,
) -> Result<Infallible, Failure> {
    let kind = &target.kind;
    let path = kind.resource.path(&kind.version, target.namespace(), None);
    let learn = |object: Object, is_gone: bool| {
        let (mut view, key) = (view.borrow_mut(), object.key.clone());
        if is_gone || !target.includes(&object) {
            view.objects.remove(&key);
        } else {
            let object = Arc::new(object);
            let old = view.objects.insert(key, Arc::clone(&object));
            view.changed.push((object, old));
        }
    };
    // Like client-go, it takes any resource version for its first list, so `replay` applies to it.
    let mut query = "?resourceVersion=0";
    loop {
        if let Answer::Complete(reply, _) =
            stage.ask(who, &request::get(&(path.clone() + query))).await?
            && reply.status().is_success()
            && let Ok((objects, mut revision)) = Object::from_list(&kind.resource, reply.body())
        {
            query = "";
            view.borrow_mut().objects.clear();
            objects.into_iter().for_each(|object| learn(object, false));
            'watches: loop {
                let watch = format!("{path}?watch=true&resourceVersion={}", escape(&revision));
                let Answer::Stream(mut lines) = stage.ask(who, &request::get(&watch)).await? else {
                    break;
                };
                while let Some(line) = futures::StreamExt::next(&mut lines).await {
                    let Some((object, is_gone)) = Object::from_event(&kind.resource, &line) else {
                        break 'watches;
                    };
                    revision.clone_from(&object.meta.resource_version);
                    learn(object, is_gone);
                }
            }
        }
        stage.sleep(PAUSE).await;
    }
}
