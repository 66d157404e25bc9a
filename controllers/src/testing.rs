//! Runs a controller against [`finale::Simulator`], and lets a test intercept its requests.
//!
//! An object's id is `plural/namespace/name`, as in `secrets/ns/a` or `clusters//c`. A request is
//! matched by a prefix of `VERB id`, as in `PATCH secrets/ns/a`, `LIST secrets` or `DISCOVER`.

use std::collections::BTreeMap;
use std::sync::{Arc, Mutex};
use std::time::Duration;

use finale::Simulator;
use futures::future::BoxFuture;
use futures::{FutureExt, StreamExt};
use http_body_util::{BodyStream, StreamBody};
use k8s_openapi::api::core::v1::{ConfigMap, Event, Namespace, Secret, Service};
use k8s_openapi::api::{apps::v1::Deployment, coordination::v1::Lease};
use k8s_openapi::apiextensions_apiserver::pkg::apis::apiextensions::v1::CustomResourceDefinition;
use kube::api::{ApiResource, DynamicObject, GroupVersionKind, Patch};
use kube::client::Body;
use kube::{Api, Client, ResourceExt};
use serde_json::{Value, json};
use tokio::sync::watch;

use crate::Timers;
use crate::object::{Key, Meta};
use crate::queue::lock;

/// The timers that a test harness would use.
pub(crate) fn timers() -> Timers {
    Timers::capped(Duration::from_millis(200))
}

/// Lets every timer of the controller expire several times, on a paused clock.
pub(crate) async fn settle() {
    tokio::time::sleep(Duration::from_secs(2)).await;
}

pub(crate) fn meta(name: &str, deleting: bool, finalizers: &[&str]) -> Meta {
    let finalizers = finalizers.iter().map(|&name| name.to_owned()).collect();
    Meta { key: Key::new("ns", name), deleting, finalizers, ..Meta::default() }
}

pub(crate) fn held_by(finalizers: &[&str]) -> Value {
    json!({"metadata": {"finalizers": finalizers}})
}

/// A simulated cluster. Only the requests of [`Self::client`] are counted and intercepted.
#[derive(Clone)]
pub(crate) struct TestServer {
    simulator: Simulator,
    /// By plural.
    kinds: Arc<Mutex<BTreeMap<String, ApiResource>>>,
    rules: Arc<Mutex<Rules>>,
    /// The prefixes of the requests whose replies are held back.
    lagging: watch::Sender<Vec<String>>,
}

#[derive(Default)]
struct Rules {
    log: Vec<String>,
    hooks: Vec<(String, BoxFuture<'static, ()>)>,
    refusals: Vec<(String, u16)>,
}

impl TestServer {
    pub(crate) async fn new(crds: Vec<CustomResourceDefinition>) -> Self {
        let builtin = [
            ApiResource::erase::<ConfigMap>(&()),
            ApiResource::erase::<CustomResourceDefinition>(&()),
            ApiResource::erase::<Deployment>(&()),
            ApiResource::erase::<Lease>(&()),
            ApiResource::erase::<Namespace>(&()),
            ApiResource::erase::<Secret>(&()),
            ApiResource::erase::<Service>(&()),
        ];
        let server = Self {
            simulator: Simulator::start(),
            kinds: Arc::new(Mutex::new(builtin.map(|kind| (kind.plural.clone(), kind)).into())),
            rules: Arc::default(),
            lagging: watch::Sender::default(),
        };
        for crd in &crds {
            server.install(crd).await;
        }
        server
    }

    pub(crate) async fn install(&self, crd: &CustomResourceDefinition) {
        self.simulator.install(crd).await.unwrap();
        let (spec, plural) = (&crd.spec, &crd.spec.names.plural);
        let kind = GroupVersionKind::gvk(&spec.group, &spec.versions[0].name, &spec.names.kind);
        lock(&self.kinds).insert(plural.clone(), ApiResource::from_gvk_with_plural(&kind, plural));
    }

    /// Merges `patch` into the object, status included. Creates it and its namespace if need be.
    pub(crate) async fn apply(&self, id: &str, patch: Value) {
        let (api, kind, Key { namespace, name }) = self.locate(id);
        let merge = Patch::Merge(&patch);
        if self.get(id).await.is_some() {
            api.patch(&name, &Default::default(), &merge).await.unwrap();
        } else {
            if !namespace.is_empty() {
                Box::pin(self.apply(&format!("namespaces//{namespace}"), json!({}))).await;
            }
            let mut object = json!(DynamicObject::new(&name, &kind));
            json_patch::merge(&mut object, &patch);
            let object = serde_json::from_value(object).unwrap();
            api.create(&Default::default(), &object).await.unwrap();
        }
        if patch.get("status").is_some() {
            api.patch_status(&name, &Default::default(), &merge).await.unwrap();
        }
    }

    pub(crate) async fn delete(&self, id: &str) {
        let (api, _, key) = self.locate(id);
        api.delete(&key.name, &Default::default()).await.unwrap();
    }

    pub(crate) async fn get(&self, id: &str) -> Option<DynamicObject> {
        let (api, _, key) = self.locate(id);
        match api.get(&key.name).await {
            Err(kube::Error::Api(status)) if status.code == 404 => None,
            reply => Some(reply.unwrap()),
        }
    }

    /// Each object's finalizers, joined by commas, or `gone`.
    pub(crate) async fn finalizers(&self, ids: &[&str]) -> Vec<String> {
        let objects = futures::stream::iter(ids).then(|id| self.get(id));
        objects
            .map(|object| object.map_or("gone".into(), |it| it.finalizers().join(",")))
            .collect()
            .await
    }

    /// The reasons of the Events so far, oldest first.
    pub(crate) async fn reasons(&self) -> Vec<String> {
        let api = Api::<Event>::all(self.simulator.client());
        let mut events = api.list(&Default::default()).await.unwrap().items;
        events.sort_by_key(|event| event.resource_version().unwrap().parse::<u64>().unwrap());
        events.into_iter().map(|event| event.reason.unwrap()).collect()
    }

    fn locate(&self, id: &str) -> (Api<DynamicObject>, ApiResource, Key) {
        let [plural, namespace, name] = id.split('/').collect::<Vec<_>>()[..] else {
            panic!("{id}")
        };
        let kind = lock(&self.kinds)[plural].clone();
        let api = match namespace {
            "" => Api::all_with(self.simulator.client(), &kind),
            _ => Api::namespaced_with(self.simulator.client(), namespace, &kind),
        };
        (api, kind, Key::new(namespace, name))
    }

    /// How many matching requests the controller has sent.
    pub(crate) fn count(&self, request: &str) -> usize {
        lock(&self.rules).log.iter().filter(|line| line.starts_with(request)).count()
    }

    /// Runs `hook` just before the next matching request.
    pub(crate) fn before<F>(&self, request: &str, hook: impl FnOnce(Self) -> F)
    where
        F: Future<Output = ()> + Send + 'static,
    {
        lock(&self.rules).hooks.push((request.to_owned(), hook(self.clone()).boxed()));
    }

    /// Answers matching requests with this status code, until [`Self::heal`].
    pub(crate) fn refuse(&self, request: &str, code: u16) {
        lock(&self.rules).refusals.push((request.to_owned(), code));
    }

    /// Holds back a kind's watch events, until [`Self::heal`].
    pub(crate) fn lag(&self, plural: &str) {
        self.lagging.send_modify(|lagging| lagging.push(format!("WATCH {plural}/")));
    }

    pub(crate) fn heal(&self) {
        lock(&self.rules).refusals.clear();
        self.lagging.send_modify(Vec::clear);
    }

    /// The controller's client.
    pub(crate) fn client(&self) -> Client {
        let server = self.clone();
        let service = tower::service_fn(move |request| {
            let (server, line) = (server.clone(), describe(&request));
            async move {
                let response = server.intercept(&line, request).await?;
                Ok::<_, kube::Error>(response.map(|body| {
                    StreamBody::new(BodyStream::new(body).then(move |frame| {
                        server.clone().wait_while_lagging(line.clone()).map(|()| frame)
                    }))
                }))
            }
        });
        Client::new(service, "default")
    }

    async fn intercept(
        &self,
        line: &str,
        request: http::Request<Body>,
    ) -> kube::Result<http::Response<Body>> {
        // The paused clock only moves when the test waits, so a test's own consecutive writes all
        // land before any request that they trigger.
        tokio::time::sleep(Duration::from_millis(1)).await;
        let (hook, refusal) = {
            let Rules { log, hooks, refusals } = &mut *lock(&self.rules);
            log.push(line.to_owned());
            let hook = hooks.extract_if(.., |(prefix, _)| line.starts_with(&*prefix)).next();
            (hook, refusals.iter().find(|(prefix, _)| line.starts_with(prefix)).cloned())
        };
        if let Some((_, hook)) = hook {
            hook.await;
        }
        let Some((_, code)) = refusal else { return self.simulator.client().send(request).await };
        let status = json!({"kind": "Status", "code": code, "message": "refused"}).to_string();
        Ok(http::Response::builder().status(code).body(status.into_bytes().into()).unwrap())
    }

    async fn wait_while_lagging(self, line: String) {
        let is_free = |lagging: &Vec<String>| !lagging.iter().any(|it| line.starts_with(it));
        self.lagging.subscribe().wait_for(is_free).await.unwrap();
    }
}

/// A request as `VERB id`, or as `DISCOVER group/version`.
fn describe(request: &http::Request<Body>) -> String {
    let path: Vec<_> = request.uri().path().split('/').skip(1).collect();
    // kube tags a request for objects with the name of the call, such as `list_metadata`.
    let Some(call) = request.extensions().get::<&str>() else {
        return format!("DISCOVER {}", path[1..].join("/"));
    };
    let verb = call.split('_').next().unwrap().to_uppercase();
    match &path[if path[0] == "api" { 2 } else { 3 }..] {
        ["namespaces", namespace, plural, name @ ..] => {
            format!("{verb} {plural}/{namespace}/{}", name.join("/"))
        }
        rest => format!("{verb} {}//{}", rest[0], rest[1..].join("/")),
    }
}
