//! A small stand-in API server, so that tests can run a controller and step in between its requests.

mod state;

use std::convert::Infallible;
use std::sync::{Arc, Mutex, MutexGuard};
use std::time::Duration;

use bytes::Bytes;
use futures::stream::{self, BoxStream, StreamExt};
use http_body::Frame;
use http_body_util::StreamBody;
use k8s_openapi::apiextensions_apiserver::pkg::apis::apiextensions::v1::CustomResourceDefinition;
use kube::Client;
use kube::client::Body;
use serde_json::{Value, json};

use crate::Timers;
use crate::object::{Key, Meta};
use crate::queue::lock;
pub(crate) use state::State;

/// The timers that a test harness would use.
pub(crate) fn timers() -> Timers {
    Timers::capped(Duration::from_millis(200))
}

/// Lets every timer run out several times over, on a paused clock.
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

/// Objects are named `plural/namespace/name`, with an empty namespace for cluster scope.
#[derive(Clone)]
pub(crate) struct Server(Arc<Mutex<State>>);

impl Server {
    pub(crate) fn new(crds: Vec<CustomResourceDefinition>) -> Self {
        let mut state = State::new();
        for crd in crds {
            state.install(&json!(crd));
        }
        Self(Arc::new(Mutex::new(state)))
    }

    pub(crate) fn state(&self) -> MutexGuard<'_, State> {
        lock(&self.0)
    }

    pub(crate) fn apply(&self, id: &str, patch: Value) {
        self.state().apply(id, patch);
    }

    pub(crate) fn delete(&self, id: &str) {
        self.state().delete(id);
    }

    pub(crate) fn get(&self, id: &str) -> Option<Value> {
        self.state().objects.get(id).cloned()
    }

    /// The finalizers, joined by commas, or `gone`.
    pub(crate) fn finalizers(&self, id: &str) -> String {
        self.get(id).map_or("gone".to_owned(), |object| state::finalizers(&object).join(","))
    }

    /// How many requests started like this, as in `PATCH secrets/ns/a` or `LIST secrets`.
    pub(crate) fn count(&self, request: &str) -> usize {
        self.state().log.iter().filter(|line| line.starts_with(request)).count()
    }

    /// The reasons of the Events so far.
    pub(crate) fn reasons(&self) -> Vec<String> {
        self.state().events.iter().map(|event| event["reason"].as_str().unwrap().into()).collect()
    }

    /// Changes the cluster just before the next request that starts like this.
    pub(crate) fn before(&self, request: &str, change: impl FnOnce(&mut State) + Send + 'static) {
        self.state().hooks.push((request.to_owned(), Box::new(change)));
    }

    /// Refuses the requests that start like this, until [`Self::heal`].
    pub(crate) fn refuse(&self, request: &str, code: u16) {
        self.state().refusals.push((request.to_owned(), code));
    }

    /// Withholds a kind's watch events, until [`Self::heal`].
    pub(crate) fn lag(&self, plural: &str) {
        self.state().lagging.push(plural.to_owned());
    }

    pub(crate) fn heal(&self) {
        let mut state = self.state();
        state.refusals.clear();
        state.lagging.clear();
        state.deliver();
    }

    pub(crate) fn client(&self) -> Client {
        let server = self.clone();
        let service = tower::service_fn(move |request| server.clone().answer(request));
        Client::new(service, "default")
    }

    async fn answer(self, request: http::Request<Body>) -> Result<Response, Infallible> {
        let (head, body) = request.into_parts();
        let body = serde_json::from_slice(&body.collect_bytes().await.unwrap()).unwrap_or_default();
        tokio::time::sleep(Duration::from_millis(1)).await;
        let (code, lines) = match self.state().handle(head.method.as_str(), &head.uri, body) {
            Ok(state::Reply::Body(value)) => (200, stream::iter([value]).boxed()),
            Ok(state::Reply::Watch(events)) => (200, events.boxed()),
            Err(code) => {
                let status = json!({"kind": "Status", "code": code, "message": "refused"});
                (code, stream::iter([status]).boxed())
            }
        };
        let frames = lines.map(|value| Ok(Frame::data(Bytes::from(format!("{value}\n")))));
        Ok(http::Response::builder().status(code).body(StreamBody::new(frames.boxed())).unwrap())
    }
}

type Response = http::Response<StreamBody<BoxStream<'static, Result<Frame<Bytes>, Infallible>>>>;
