//! The stand-in server's objects, and as much of the API as the controllers use.

use std::collections::BTreeMap;

use futures::channel::mpsc::{UnboundedReceiver, UnboundedSender, unbounded};
use percent_encoding::percent_decode_str;
use serde_json::{Value, json};

const CRDS: &str = "customresourcedefinitions";
const CRD_CLEANUP: &str = "customresourcecleanup.apiextensions.k8s.io";

pub(super) enum Reply {
    Body(Value),
    Watch(UnboundedReceiver<Value>),
}

type Hook = Box<dyn FnOnce(&mut State) + Send>;

struct Watch {
    plural: String,
    /// How much of the history it has been sent.
    sent: usize,
    events: UnboundedSender<Value>,
}

#[derive(Default)]
pub(crate) struct State {
    pub objects: BTreeMap<String, Value>,
    pub events: Vec<Value>,
    pub log: Vec<String>,
    pub(super) hooks: Vec<(String, Hook)>,
    pub(super) refusals: Vec<(String, u16)>,
    pub(super) lagging: Vec<String>,
    /// Each served kind's `apiVersion` and discovery entry.
    kinds: Vec<(String, Value)>,
    /// Every change, with its object's plural. Its length is the resource version.
    history: Vec<(String, Value)>,
    watches: Vec<Watch>,
}

pub(super) fn finalizers(object: &Value) -> Vec<String> {
    serde_json::from_value(object["metadata"]["finalizers"].clone()).unwrap_or_default()
}

fn is_deleting(object: &Value) -> bool {
    object["metadata"]["deletionTimestamp"].is_string()
}

fn plural_of(id: &str) -> &str {
    id.split('/').next().unwrap()
}

impl State {
    pub(super) fn new() -> Self {
        let mut state = Self::default();
        state.serve("v1", "Secret", "secrets", true);
        state.serve("v1", "ConfigMap", "configmaps", true);
        state.serve("v1", "Service", "services", true);
        state.serve("v1", "Event", "events", true);
        state.serve("apps/v1", "Deployment", "deployments", true);
        state.serve("coordination.k8s.io/v1", "Lease", "leases", true);
        state.serve("apiextensions.k8s.io/v1", "CustomResourceDefinition", CRDS, false);
        state
    }

    pub(crate) fn serve(&mut self, api_version: &str, kind: &str, plural: &str, namespaced: bool) {
        let entry = json!({
            "kind": kind, "name": plural, "singularName": kind.to_lowercase(),
            "namespaced": namespaced, "verbs": ["list", "watch", "patch"],
            "shortNames": if kind == "ConfigMap" { vec!["cm"] } else { vec![] },
        });
        self.kinds.push((api_version.to_owned(), entry));
    }

    pub(crate) fn install(&mut self, crd: &Value) {
        let text = |path: &str| crd.pointer(path).and_then(Value::as_str).unwrap();
        let api_version = format!("{}/{}", text("/spec/group"), text("/spec/versions/0/name"));
        let (kind, plural) = (text("/spec/names/kind"), text("/spec/names/plural"));
        self.serve(&api_version, kind, plural, text("/spec/scope") == "Namespaced");
        self.apply(&format!("{CRDS}//{}", text("/metadata/name")), crd.clone());
    }

    /// Creates the object, or merges into it.
    pub(crate) fn apply(&mut self, id: &str, patch: Value) {
        let [_, namespace, name] = id.split('/').collect::<Vec<_>>()[..] else { panic!("{id}") };
        let mut object = self.objects.get(id).cloned().unwrap_or_else(|| {
            let namespace = Some(namespace).filter(|name| !name.is_empty());
            let uid = format!("uid-{}", self.history.len());
            json!({"metadata": {"name": name, "namespace": namespace, "uid": uid, "generation": 1}})
        });
        json_patch::merge(&mut object, &patch);
        self.store(id, object);
    }

    pub(crate) fn delete(&mut self, id: &str) {
        let Some(object) = self.objects.get(id).filter(|object| !is_deleting(object)) else {
            return;
        };
        let mut marked = json!({"deletionTimestamp": "2026-01-01T00:00:00Z", "generation": 2});
        let instances = object["spec"]["names"]["plural"].as_str().map(|p| self.select(p, "", ""));
        if instances.is_some() {
            marked["finalizers"] = json!([CRD_CLEANUP]);
        }
        self.apply(id, json!({"metadata": marked}));
        instances.into_iter().flatten().for_each(|instance| self.delete(&instance));
    }

    fn store(&mut self, id: &str, mut object: Value) {
        if self.objects.get(id) == Some(&object) {
            return;
        }
        object["metadata"]["resourceVersion"] = json!((self.history.len() + 1).to_string());
        let gone = is_deleting(&object) && finalizers(&object).is_empty();
        let change = json!({"type": if gone { "DELETED" } else { "MODIFIED" }, "object": object});
        self.history.push((plural_of(id).to_owned(), change));
        if gone {
            self.objects.remove(id);
        } else {
            self.objects.insert(id.to_owned(), object);
        }
        self.deliver();
        self.finish_deleting_crds();
    }

    fn finish_deleting_crds(&mut self) {
        for id in self.select(CRDS, "", "") {
            let Some(crd) = self.objects.get(&id).filter(|crd| is_deleting(crd)) else { continue };
            let plural = crd["spec"]["names"]["plural"].as_str().unwrap().to_owned();
            if self.select(&plural, "", "").is_empty() {
                self.kinds.retain(|(_, entry)| entry["name"] != plural);
                self.watches.retain(|watch| watch.plural != plural);
                self.objects.remove(&id);
            }
        }
    }

    pub(super) fn deliver(&mut self) {
        for watch in self.watches.iter_mut().filter(|w| !self.lagging.contains(&w.plural)) {
            for (_, change) in self.history[watch.sent..].iter().filter(|c| c.0 == watch.plural) {
                let _ = watch.events.unbounded_send(change.clone());
            }
            watch.sent = self.history.len();
        }
    }

    /// Only `!=` selectors are understood.
    fn select(&self, plural: &str, namespace: &str, selector: &str) -> Vec<String> {
        let prefix = format!("{plural}/{namespace}{}", if namespace.is_empty() { "" } else { "/" });
        let excluded: Vec<_> = selector.split(',').filter_map(|t| t.split_once("!=")).collect();
        (self.objects.range(prefix.clone()..))
            .take_while(|(id, _)| id.starts_with(&prefix))
            .filter(|(_, o)| excluded.iter().all(|(k, v)| o["metadata"]["labels"][k] != *v))
            .map(|(id, _)| id.clone())
            .collect()
    }

    pub(super) fn handle(
        &mut self,
        method: &str,
        uri: &http::Uri,
        body: Value,
    ) -> Result<Reply, u16> {
        let query: BTreeMap<_, _> = (uri.query().unwrap_or_default().split('&'))
            .filter_map(|pair| pair.split_once('='))
            .map(|(name, value)| (name, percent_decode_str(value).decode_utf8_lossy()))
            .collect();
        let param = |name: &str| query.get(name).map_or("", |value| value);
        let path: Vec<_> = uri.path().split('/').skip(1).collect();
        let (api_version, rest) = match path[..] {
            ["api", version, ref rest @ ..] => (version.to_owned(), rest),
            ["apis", group, version, ref rest @ ..] => (format!("{group}/{version}"), rest),
            _ => (String::new(), &[][..]),
        };
        let (namespace, rest) = match rest {
            ["namespaces", namespace, rest @ ..] => (*namespace, rest),
            _ => ("", rest),
        };
        let Some(&plural) = rest.first() else {
            self.arrive(format!("DISCOVER {api_version}"))?;
            return self.discover(&api_version).map(Reply::Body);
        };
        let name = rest.get(1).copied().unwrap_or_default();
        let id = format!("{plural}/{namespace}/{name}");
        let verb = match (method, name) {
            ("GET", "") if param("watch") == "true" => "WATCH",
            ("GET", "") => "LIST",
            _ => method,
        };
        self.arrive(format!("{verb} {id}"))?;
        self.kinds.iter().find(|(v, e)| *v == api_version && e["name"] == plural).ok_or(404u16)?;
        let selected = || self.select(plural, namespace, param("labelSelector"));
        Ok(Reply::Body(match (verb, name) {
            ("WATCH", _) => return Ok(self.watch(plural, param("resourceVersion"))),
            ("LIST", _) => self.page(&selected(), param("continue"), param("limit")),
            ("POST", _) => {
                self.events.push(body.clone());
                body
            }
            ("DELETE", "") => {
                selected().iter().for_each(|id| self.delete(id));
                json!({"kind": "Status"})
            }
            _ => self.on_object(verb, &id, body)?,
        }))
    }

    fn arrive(&mut self, request: String) -> Result<(), u16> {
        if let Some(index) = self.hooks.iter().position(|(start, _)| request.starts_with(start)) {
            self.hooks.remove(index).1(self);
        }
        let refusal = self.refusals.iter().find(|(start, _)| request.starts_with(start));
        self.log.push(request);
        refusal.map_or(Ok(()), |(_, code)| Err(*code))
    }

    fn discover(&self, api_version: &str) -> Result<Value, u16> {
        if api_version.is_empty() {
            let groups = self.kinds.iter().filter_map(|(both, _)| {
                let (group, version) = both.split_once('/')?;
                Some(json!({"name": group, "versions": [{"groupVersion": both, "version": version}]}))
            });
            return Ok(json!({"groups": groups.collect::<Vec<_>>()}));
        }
        let kinds: Vec<_> =
            self.kinds.iter().filter(|k| k.0 == api_version).map(|k| &k.1).collect();
        kinds.first().ok_or(404u16)?;
        Ok(json!({"groupVersion": api_version, "resources": kinds}))
    }

    fn watch(&mut self, plural: &str, from: &str) -> Reply {
        let (events, receiver) = unbounded();
        self.watches.push(Watch { plural: plural.to_owned(), sent: from.parse().unwrap(), events });
        self.deliver();
        Reply::Watch(receiver)
    }

    fn page(&self, ids: &[String], after: &str, limit: &str) -> Value {
        let rest = &ids[ids.partition_point(|id| id.as_str() <= after)..];
        let (page, later) = rest.split_at(rest.len().min(limit.parse().unwrap()));
        let items: Vec<_> = page.iter().map(|id| &self.objects[id]).collect();
        let token = page.last().filter(|_| !later.is_empty());
        let version = self.history.len().to_string();
        json!({"items": items, "metadata": {"resourceVersion": version, "continue": token}})
    }

    fn on_object(&mut self, verb: &str, id: &str, body: Value) -> Result<Value, u16> {
        let old = self.objects.get(id).ok_or(404u16)?.clone();
        let mut new = old.clone();
        match verb {
            "GET" => return Ok(old),
            "DELETE" => {
                let uid = &body["preconditions"]["uid"];
                if uid.is_string() && *uid != old["metadata"]["uid"] {
                    return Err(409);
                }
                self.delete(id);
                return Ok(old);
            }
            "PUT" => new = body,
            _ if body.is_array() => {
                let patch: json_patch::Patch = serde_json::from_value(body).unwrap();
                json_patch::patch(&mut new, &patch).map_err(|_| 422u16)?;
            }
            _ => json_patch::merge(&mut new, &body),
        }
        if new["metadata"]["resourceVersion"] != old["metadata"]["resourceVersion"] {
            return Err(409);
        }
        if is_deleting(&old) && finalizers(&new).iter().any(|f| !finalizers(&old).contains(f)) {
            return Err(422);
        }
        self.store(id, new.clone());
        Ok(self.objects.get(id).cloned().unwrap_or(new))
    }
}
