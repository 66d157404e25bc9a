//! A client that owns its control plane and its clock.

use std::time::Duration;

use finale_sim::{CalloutAnswer, ControlPlane, Reply, WatchId, WatchOutput};
use serde_json::{Value, json};

pub const HOLD: &str = "example.com/hold";
pub const NAMESPACES: &str = "/api/v1/namespaces";
pub const TEAM: &str = "/api/v1/namespaces/team";
pub const MAPS: &str = "/api/v1/namespaces/team/configmaps";
pub const SECRETS: &str = "/api/v1/namespaces/team/secrets";
pub const PODS: &str = "/api/v1/namespaces/team/pods";
pub const SERVICES: &str = "/api/v1/namespaces/team/services";
pub const CRDS: &str = "/apis/apiextensions.k8s.io/v1/customresourcedefinitions";
pub const GADGET_CRD: &str =
    "/apis/apiextensions.k8s.io/v1/customresourcedefinitions/gadgets.example.com";
pub const GADGETS: &str = "/apis/example.com/v1/namespaces/team/gadgets";

#[derive(Debug)]
pub struct Response {
    pub code: u16,
    /// Null if the body is not JSON.
    pub body: Value,
    pub warnings: Vec<String>,
}

impl Response {
    #[track_caller]
    pub fn of(reply: Reply) -> Self {
        let Reply::Complete(response) = reply else { panic!("not a whole response: {reply:?}") };
        let warnings = response.headers().get_all("warning").iter();
        Self {
            code: response.status().as_u16(),
            body: serde_json::from_slice(response.body()).unwrap_or_default(),
            warnings: warnings.map(|warning| warning.to_str().unwrap().to_owned()).collect(),
        }
    }

    #[track_caller]
    pub fn ok(self) -> Value {
        assert!(self.code < 300, "{}", self.body);
        self.body
    }

    pub fn message(&self) -> &str {
        self.body["message"].as_str().unwrap_or_default()
    }

    /// The fields that a 422 blames.
    #[track_caller]
    pub fn invalid_fields(&self) -> Vec<&str> {
        assert_eq!(self.code, 422, "{}", self.body);
        strings(&self.body["details"]["causes"], "/field")
    }
}

/// The string at `pointer` in each item of a list.
pub fn strings<'a>(list: &'a Value, pointer: &str) -> Vec<&'a str> {
    list.as_array()
        .into_iter()
        .flatten()
        .filter_map(|item| item.pointer(pointer)?.as_str())
        .collect()
}

pub fn version(object: &Value) -> &str {
    object["metadata"]["resourceVersion"].as_str().unwrap()
}

pub fn condition<'a>(object: &'a Value, kind: &str) -> &'a Value {
    object["status"]["conditions"].as_array().unwrap().iter().find(|it| it["type"] == kind).unwrap()
}

/// A reference to `owner` that blocks its foreground deletion.
pub fn blocking(owner: &Value) -> Value {
    let metadata = &owner["metadata"];
    json!({
        "apiVersion": owner["apiVersion"], "kind": owner["kind"],
        "name": metadata["name"], "uid": metadata["uid"], "blockOwnerDeletion": true,
    })
}

pub fn gadget_crd() -> Value {
    let schema = json!({"type": "object", "x-kubernetes-preserve-unknown-fields": true});
    json!({
        "metadata": {"name": "gadgets.example.com"},
        "spec": {
            "group": "example.com", "scope": "Namespaced", "names": {"plural": "gadgets", "kind": "Gadget"},
            "versions": [{
                "name": "v1", "served": true, "storage": true,
                "schema": {"openAPIV3Schema": schema}, "subresources": {"status": {}},
            }],
        },
    })
}

pub fn gadget(metadata: Value) -> Value {
    json!({"apiVersion": "example.com/v1", "kind": "Gadget", "metadata": metadata})
}

pub fn pod(name: &str, node: &str) -> Value {
    json!({"metadata": {"name": name}, "spec": {"nodeName": node, "containers": [{"name": "c", "image": "i"}]}})
}

pub struct Cluster {
    pub plane: ControlPlane,
    pub now: Duration,
}

impl Cluster {
    /// A cluster with the namespace `team`.
    pub fn new() -> Self {
        Self::seeded(0)
    }

    pub fn seeded(seed: u64) -> Self {
        let mut cluster = Self { plane: ControlPlane::new(seed), now: Duration::ZERO };
        cluster.add(NAMESPACES, json!({"name": "team"}));
        cluster
    }

    pub fn with_gadgets() -> Self {
        let mut cluster = Self::new();
        cluster.install(gadget_crd());
        cluster
    }

    pub fn install(&mut self, crd: Value) {
        self.post(CRDS, crd).ok();
        self.settle();
    }

    pub fn request(
        &mut self,
        method: &str,
        path: &str,
        header: (&str, &str),
        body: Vec<u8>,
    ) -> Reply {
        let request = http::Request::builder().method(method).uri(path).header(header.0, header.1);
        self.plane.handle(self.now, request.body(body.into()).unwrap())
    }

    pub fn send(
        &mut self,
        method: &str,
        path: &str,
        header: (&str, &str),
        body: impl Into<Vec<u8>>,
    ) -> Response {
        Response::of(match self.request(method, path, header, body.into()) {
            Reply::Callout(call) => self.plane.resume(self.now, call, CalloutAnswer::Unsupported),
            reply => reply,
        })
    }

    pub fn call(&mut self, method: &str, path: &str, body: Value) -> Response {
        let body = if body.is_null() { String::new() } else { body.to_string() };
        self.send(method, path, ("content-type", "application/json"), body)
    }

    pub fn get(&mut self, path: &str) -> Response {
        self.call("GET", path, Value::Null)
    }

    pub fn post(&mut self, path: &str, object: Value) -> Response {
        self.call("POST", path, object)
    }

    pub fn delete(&mut self, path: &str) -> Response {
        self.call("DELETE", path, Value::Null)
    }

    pub fn delete_with(&mut self, path: &str, policy: &str) -> Value {
        self.call("DELETE", path, json!({"propagationPolicy": policy})).ok()
    }

    pub fn patch(&mut self, flavour: &str, path: &str, patch: Value) -> Response {
        self.send(
            "PATCH",
            path,
            ("content-type", &format!("application/{flavour}")),
            patch.to_string(),
        )
    }

    pub fn merge(&mut self, path: &str, patch: Value) -> Response {
        self.patch("merge-patch+json", path, patch)
    }

    /// Creates a built-in object that has nothing but metadata.
    #[track_caller]
    pub fn add(&mut self, collection: &str, metadata: Value) -> Value {
        self.post(collection, json!({"metadata": metadata})).ok()
    }

    /// Removes every finalizer.
    pub fn release(&mut self, path: &str) -> Response {
        self.merge(path, json!({"metadata": {"finalizers": null}}))
    }

    pub fn names(&mut self, collection: &str) -> Vec<String> {
        strings(&self.get(collection).ok()["items"], "/metadata/name")
            .into_iter()
            .map(String::from)
            .collect()
    }

    pub fn metadata(&mut self, path: &str) -> Value {
        self.get(path).ok()["metadata"].take()
    }

    pub fn watch(&mut self, path: &str) -> WatchId {
        match self.request("GET", path, ("accept", "application/json"), Vec::new()) {
            Reply::Watch(watch) => watch,
            Reply::Complete(response) => panic!("{response:?}"),
            Reply::Callout(_) => panic!("a watch calls no webhook"),
        }
    }

    /// Watches a collection from the present.
    pub fn follow(&mut self, collection: &str, options: &str) -> WatchId {
        let list = self.get(collection).ok();
        self.watch(&format!("{collection}?watch=true&resourceVersion={}&{options}", version(&list)))
    }

    /// The pending output of all watches. The end of a watch is `{"type": "END"}`.
    pub fn events(&mut self) -> Vec<Value> {
        let parse = |(_, output)| match output {
            WatchOutput::Line(line) => {
                serde_json::from_slice(line.strip_suffix(b"\n").unwrap()).unwrap()
            }
            WatchOutput::End => json!({"type": "END"}),
        };
        std::iter::from_fn(|| self.plane.next_watch_output()).map(parse).collect()
    }

    /// The pending events, as `TYPE name`.
    pub fn story(&mut self) -> Vec<String> {
        let tell = |event: &Value| {
            let name = event["object"]["metadata"]["name"].as_str().unwrap_or_default();
            format!("{} {name}", event["type"].as_str().unwrap()).trim().to_owned()
        };
        self.events().iter().map(tell).collect()
    }

    /// Runs the controllers until nothing can change, with `choose` picking among the ready steps.
    pub fn settle_by(&mut self, mut choose: impl FnMut(usize) -> usize) -> Vec<String> {
        let mut steps = Vec::new();
        while !self.plane.is_settled() {
            assert!(steps.len() < 100_000, "never settles: {:?}", &steps[steps.len() - 5..]);
            match self.plane.ready_steps() {
                0 => {
                    self.now = self.plane.next_timer().unwrap();
                    self.plane.advance(self.now);
                }
                ready => steps.push(self.plane.run_step(self.now, choose(ready)).to_string()),
            }
        }
        steps
    }

    pub fn settle(&mut self) -> Vec<String> {
        self.settle_by(|_| 0)
    }

    /// Settles in the order that `seed` stands for.
    pub fn settle_shuffled(&mut self, mut seed: u64) -> Vec<String> {
        self.settle_by(|ready| {
            seed = seed
                .wrapping_mul(6_364_136_223_846_793_005)
                .wrapping_add(1_442_695_040_888_963_407);
            (seed >> 33) as usize % ready
        })
    }

    /// Lets time pass, stopping at each timer, but runs no step.
    pub fn wait(&mut self, seconds: u64) {
        self.now += Duration::from_secs(seconds);
        while let Some(timer) = self.plane.next_timer().filter(|timer| *timer <= self.now) {
            self.plane.advance(timer);
        }
        self.plane.advance(self.now);
    }
}
