//! The columns that the server prints for the commonest built-in kinds.

use serde_json::{Value, json};

use crate::schema::parse_time;

pub(super) struct Column {
    name: &'static str,
    kind: &'static str,
    /// Above 0, the column shows only under `-o wide`.
    priority: u8,
    pub cell: Cell,
}

type Cell = fn(&Row) -> Value;

impl Column {
    pub fn definition(&self) -> Value {
        let Self { name, kind, priority, .. } = self;
        let format = if *name == "Name" { "name" } else { "" };
        json!({"name": name, "type": kind, "format": format, "description": "", "priority": priority})
    }
}

const fn column(name: &'static str, kind: &'static str, cell: Cell) -> Column {
    Column { name, kind, priority: 0, cell }
}

const fn text(name: &'static str, cell: Cell) -> Column {
    column(name, "string", cell)
}

const fn count(name: &'static str, cell: Cell) -> Column {
    column(name, "integer", cell)
}

const fn wide(name: &'static str, cell: Cell) -> Column {
    Column { priority: 1, ..text(name, cell) }
}

pub(super) const NAME: Column = text("Name", |row| row.text("/metadata/name").into());
const AGE: Column = text("Age", |row| row.since(row.at("/metadata/creationTimestamp")));
const CREATED: Column =
    column("Created At", "date", |row| row.at("/metadata/creationTimestamp").clone());
const CONTAINERS: Column =
    wide("Containers", |row| row.each("/spec/template/spec/containers", "name").into());
const IMAGES: Column =
    wide("Images", |row| row.each("/spec/template/spec/containers", "image").into());
const SELECTOR: Column = wide("Selector", |row| row.pairs("/spec/selector/matchLabels"));
const READY: Column = text("Ready", |row| row.ratio("/status/readyReplicas", "/spec/replicas"));

/// The columns of a custom resource whose CRD names none.
pub(super) const CUSTOM: &[Column] = &[NAME, Column { kind: "date", ..AGE }];

const POD: &[Column] = &[
    NAME,
    text("Ready", |row| {
        let ready = row.items("/status/containerStatuses").iter().filter(|it| it["ready"] == true);
        format!("{}/{}", ready.count(), row.size("/spec/containers")).into()
    }),
    text("Status", pod_status),
    text("Restarts", |row| {
        let statuses = row.items("/status/containerStatuses").iter();
        statuses.filter_map(|it| it["restartCount"].as_i64()).sum::<i64>().to_string().into()
    }),
    AGE,
    wide("IP", |row| or_none(row.text("/status/podIP"))),
    wide("Node", |row| or_none(row.text("/spec/nodeName"))),
];

const SERVICE: &[Column] = &[
    NAME,
    text("Type", |row| row.text("/spec/type").into()),
    text("Cluster-IP", |row| or_none(row.text("/spec/clusterIP"))),
    text("External-IP", external_address),
    text("Port(s)", |row| {
        let port = |port: &Value| {
            let node_port = port.get("nodePort").map(|it| format!(":{it}")).unwrap_or_default();
            format!("{}{node_port}/{}", port["port"], string(&port["protocol"]))
        };
        or_none(&join(row.items("/spec/ports").iter().map(port)))
    }),
    AGE,
    wide("Selector", |row| row.pairs("/spec/selector")),
];

const JOB: &[Column] = &[
    NAME,
    text("Status", job_status),
    text("Completions", |row| {
        let wanted = row.at("/spec/completions").as_i64().unwrap_or(1);
        format!("{}/{wanted}", row.number("/status/succeeded")).into()
    }),
    text("Duration", |row| {
        let seconds = |pointer| parse_time(row.text(pointer)).map(|time| time.timestamp());
        let end = seconds("/status/completionTime").unwrap_or(row.now);
        seconds("/status/startTime").map(|start| duration(end - start)).unwrap_or_default().into()
    }),
    AGE,
    CONTAINERS,
    IMAGES,
    SELECTOR,
];

const CLAIM: &[Column] = &[
    NAME,
    text("Status", |row| {
        if row.is_deleting() { "Terminating" } else { row.text("/status/phase") }.into()
    }),
    text("Volume", |row| row.text("/spec/volumeName").into()),
    text("Capacity", |row| row.text("/status/capacity/storage").into()),
    text("Access Modes", |row| {
        let modes = [
            ("ReadWriteOnce", "RWO"),
            ("ReadOnlyMany", "ROX"),
            ("ReadWriteMany", "RWX"),
            ("ReadWriteOncePod", "RWOP"),
        ];
        let granted = |mode| row.items("/status/accessModes").iter().any(|it| it == mode);
        join(
            modes.into_iter().filter(|(mode, _)| granted(*mode)).map(|(_, short)| short.to_owned()),
        )
        .into()
    }),
    text("StorageClass", |row| row.text("/spec/storageClassName").into()),
    text("VolumeAttributesClass", |row| {
        row.at("/spec/volumeAttributesClassName").as_str().unwrap_or("<unset>").into()
    }),
    AGE,
    wide("VolumeMode", |row| row.text("/spec/volumeMode").into()),
];

const EVENT: &[Column] = &[
    text("Last Seen", |row| {
        let times = ["/series/lastObservedTime", "/lastTimestamp", "/firstTimestamp", "/eventTime"];
        row.since(row.first_of(&times))
    }),
    text("Type", |row| row.text("/type").into()),
    text("Reason", |row| row.text("/reason").into()),
    text("Object", |row| {
        let object = row.first_of(&["/involvedObject", "/regarding"]);
        let both =
            format!("{}/{}", string(&object["kind"]).to_lowercase(), string(&object["name"]));
        both.trim_end_matches('/').into()
    }),
    text("Message", |row| string(row.first_of(&["/message", "/note"])).trim().into()),
    Column { priority: 1, ..NAME },
];

const API_SERVICE: &[Column] = &[
    NAME,
    text("Service", |row| match row.text("/spec/service/name") {
        "" => "Local".into(),
        name => format!("{}/{name}", row.text("/spec/service/namespace")).into(),
    }),
    text("Available", |row| match row.condition("Available") {
        None => "Unknown".into(),
        Some(it) if it["status"] == "True" || it["reason"].is_null() => it["status"].clone(),
        Some(it) => format!("{} ({})", string(&it["status"]), string(&it["reason"])).into(),
    }),
    AGE,
];

pub(super) fn of(group: &str, kind: &str) -> &'static [Column] {
    const DATA: Column = text("Data", |row| (row.size("/data") + row.size("/binaryData")).into());
    const PHASE: Column = text("Status", |row| row.text("/status/phase").into());
    const TYPE: Column = text("Type", |row| row.text("/type").into());
    const SECRETS: Column = text("Secrets", |row| row.size("/secrets").into());
    const UPDATED: Column = text("Up-to-date", |row| row.number("/status/updatedReplicas").into());
    const AVAILABLE: Column =
        text("Available", |row| row.number("/status/availableReplicas").into());
    const DESIRED: Column = count("Desired", |row| row.number("/spec/replicas").into());
    const CURRENT: Column = count("Current", |row| row.number("/status/replicas").into());
    const READY_COUNT: Column = count("Ready", |row| row.number("/status/readyReplicas").into());
    const HOLDER: Column = text("Holder", |row| row.text("/spec/holderIdentity").into());
    const WEBHOOKS: Column = count("Webhooks", |row| row.size("/webhooks").into());
    const ROLE: Column = text("Role", |row| {
        format!("{}/{}", row.text("/roleRef/kind"), row.text("/roleRef/name")).into()
    });

    match (group.trim_end_matches(".k8s.io"), kind) {
        ("", "ConfigMap") => &[NAME, DATA, AGE],
        ("", "Secret") => &[NAME, TYPE, DATA, AGE],
        ("", "Namespace") => &[NAME, PHASE, AGE],
        ("", "ServiceAccount") => &[NAME, SECRETS, AGE],
        ("", "Pod") => POD,
        ("", "Service") => SERVICE,
        ("", "PersistentVolumeClaim") => CLAIM,
        ("" | "events", "Event") => EVENT,
        ("apps", "Deployment") => {
            &[NAME, READY, UPDATED, AVAILABLE, AGE, CONTAINERS, IMAGES, SELECTOR]
        }
        ("apps", "ReplicaSet") => {
            &[NAME, DESIRED, CURRENT, READY_COUNT, AGE, CONTAINERS, IMAGES, SELECTOR]
        }
        ("apps", "StatefulSet") => &[NAME, READY, AGE, CONTAINERS, IMAGES],
        ("batch", "Job") => JOB,
        ("coordination", "Lease") => &[NAME, HOLDER, AGE],
        ("apiregistration", "APIService") => API_SERVICE,
        ("apiextensions", _) | ("rbac.authorization", "Role" | "ClusterRole") => &[NAME, CREATED],
        ("rbac.authorization", _) => &[NAME, ROLE, AGE],
        ("admissionregistration", _) if kind.ends_with("WebhookConfiguration") => {
            &[NAME, WEBHOOKS, AGE]
        }
        _ => &[NAME, AGE],
    }
}

fn pod_status(row: &Row) -> Value {
    let phase = row.text("/status/phase");
    if row.is_deleting() && !matches!(phase, "Succeeded" | "Failed") {
        return "Terminating".into();
    }
    let of_container = row.items("/status/containerStatuses").iter().find_map(|status| {
        status["state"]["waiting"]["reason"]
            .as_str()
            .or(status["state"]["terminated"]["reason"].as_str())
    });
    of_container.or(row.at("/status/reason").as_str()).unwrap_or(phase).into()
}

fn job_status(row: &Row) -> Value {
    let holds = |name: &&str| row.condition(name).is_some_and(|it| it["status"] == "True");
    let finished = ["Complete", "Failed"].into_iter().find(holds);
    let unfinished = ["Suspended", "FailureTarget", "SuccessCriteriaMet"].into_iter().find(holds);
    finished
        .or(row.is_deleting().then_some("Terminating"))
        .or(unfinished)
        .unwrap_or("Running")
        .into()
}

fn external_address(row: &Row) -> Value {
    let balanced = row.items("/status/loadBalancer/ingress").iter();
    let balanced = balanced.filter_map(|ingress| ingress.get("ip").or(ingress.get("hostname")));
    let all = join(balanced.chain(row.items("/spec/externalIPs")).map(|it| string(it).to_owned()));
    match row.text("/spec/type") {
        "ExternalName" => row.text("/spec/externalName").into(),
        "LoadBalancer" if all.is_empty() => "<pending>".into(),
        _ => or_none(&all),
    }
}

fn string(value: &Value) -> &str {
    value.as_str().unwrap_or_default()
}

fn or_none(text: &str) -> Value {
    if text.is_empty() { "<none>" } else { text }.into()
}

fn join(parts: impl Iterator<Item = String>) -> String {
    parts.collect::<Vec<_>>().join(",")
}

/// An object, and the Unix time at which it is printed.
pub(super) struct Row<'a> {
    pub object: &'a Value,
    pub now: i64,
}

impl Row<'_> {
    fn at(&self, pointer: &str) -> &Value {
        self.object.pointer(pointer).unwrap_or(&Value::Null)
    }

    fn first_of(&self, pointers: &[&str]) -> &Value {
        let mut values = pointers.iter().map(|pointer| self.at(pointer));
        values.find(|value| !value.is_null()).unwrap_or(&Value::Null)
    }

    fn text(&self, pointer: &str) -> &str {
        string(self.at(pointer))
    }

    fn number(&self, pointer: &str) -> i64 {
        self.at(pointer).as_i64().unwrap_or(0)
    }

    fn items(&self, pointer: &str) -> &[Value] {
        self.at(pointer).as_array().map_or(&[], Vec::as_slice)
    }

    fn size(&self, pointer: &str) -> usize {
        self.at(pointer).as_object().map_or(self.items(pointer).len(), |entries| entries.len())
    }

    fn each(&self, pointer: &str, key: &str) -> String {
        join(self.items(pointer).iter().map(|item| string(&item[key]).to_owned()))
    }

    fn pairs(&self, pointer: &str) -> Value {
        let entries = self.at(pointer).as_object().into_iter().flatten();
        or_none(&join(entries.map(|(key, value)| format!("{key}={}", string(value)))))
    }

    fn ratio(&self, part: &str, whole: &str) -> Value {
        format!("{}/{}", self.number(part), self.number(whole)).into()
    }

    fn condition(&self, name: &str) -> Option<&Value> {
        self.items("/status/conditions").iter().find(|condition| condition["type"] == name)
    }

    fn is_deleting(&self) -> bool {
        !self.at("/metadata/deletionTimestamp").is_null()
    }

    pub fn since(&self, time: &Value) -> Value {
        match time.as_str().map(parse_time) {
            None => "<unknown>".into(),
            Some(None) => "<invalid>".into(),
            Some(Some(time)) => duration(self.now - time.timestamp()).into(),
        }
    }
}

/// A duration to two or three figures, as kubectl shows an age.
pub(super) fn duration(seconds: i64) -> String {
    let (minutes, hours, days) = (seconds / 60, seconds / 3600, seconds / 86_400);
    let two_units = |large, large_unit, small, small_unit| match small {
        0 => format!("{large}{large_unit}"),
        _ => format!("{large}{large_unit}{small}{small_unit}"),
    };
    match seconds {
        ..-1 => "<invalid>".to_owned(),
        -1..120 => format!("{}s", seconds.max(0)),
        _ if minutes < 10 => two_units(minutes, 'm', seconds % 60, 's'),
        _ if hours < 3 => format!("{minutes}m"),
        _ if hours < 8 => two_units(hours, 'h', minutes % 60, 'm'),
        _ if hours < 48 => format!("{hours}h"),
        _ if days < 8 => two_units(days, 'd', hours % 24, 'h'),
        _ if days < 2 * 365 => format!("{days}d"),
        _ if days < 8 * 365 => two_units(days / 365, 'y', days % 365, 'd'),
        _ => format!("{}y", days / 365),
    }
}
