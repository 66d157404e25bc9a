//! Objects as `kubectl get -o yaml` prints them, with the fields that their server set.

use serde_json::Value;

/// Whether an object has been read from some cluster.
pub(super) fn is_exported(object: &Value) -> bool {
    ["uid", "deletionTimestamp"].iter().any(|field| object["metadata"][field].is_string())
}

/// Removes the fields that the source cluster assigned, and that a create would refuse.
pub(crate) fn make_new(object: &mut Value, group: &str, kind: &str) {
    let is_headless = object["spec"]["clusterIP"] == "None";
    let stale: &[&str] = match (group, kind) {
        ("", "Namespace") | ("apiregistration.k8s.io", "APIService") => &["/status"],
        ("", "Service") if !is_headless => &["/spec/clusterIP", "/spec/clusterIPs"],
        ("", "Pod") => {
            &["/spec/ephemeralContainers", "/status/ephemeralContainerStatuses", "/status/qosClass"]
        }
        _ => &[],
    };
    let deletion = ["/metadata/deletionTimestamp", "/metadata/deletionGracePeriodSeconds"];
    for (parent, field) in stale.iter().chain(&deletion).filter_map(|path| path.rsplit_once('/')) {
        object.pointer_mut(parent).and_then(Value::as_object_mut).map(|it| it.remove(field));
    }
    // A Job's generated selector names its old uid.
    if (group, kind) == ("batch", "Job") && object["spec"]["selector"].is_object() {
        object["spec"]["manualSelector"] = true.into();
    }
}
