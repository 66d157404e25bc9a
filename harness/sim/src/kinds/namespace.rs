//! Namespaces.

use finale_api::json::Json;
use finale_api::names;
use serde_json::{Value, json};

use crate::validation::Report;
use crate::validation::metadata::{KUBERNETES, check_qualified};

pub const NAME_LABEL: &str = "kubernetes.io/metadata.name";

pub fn prepare_create(namespace: &mut Value) {
    namespace["metadata"]["labels"][NAME_LABEL] = namespace["metadata"]["name"].text().into();
    namespace["status"] = json!({"phase": "Active"});
    let mut finalizers = namespace["spec"]["finalizers"].items().to_vec();
    if !finalizers.iter().any(|finalizer| finalizer == KUBERNETES) {
        finalizers.push(KUBERNETES.into());
    }
    namespace["spec"]["finalizers"] = finalizers.into();
}

pub fn validate(report: &mut Report, new: &Value, old: Option<&Value>) {
    for (index, finalizer) in new["spec"]["finalizers"].texts().enumerate() {
        let field = if old.is_some() {
            format!("spec.finalizers[{index}]")
        } else {
            "spec.finalizers".into()
        };
        report.invalid_for(&field, finalizer, names::qualified_name(finalizer));
        check_qualified(report, &field, finalizer);
    }
}

pub fn validate_status(report: &mut Report, new: &Value) {
    let phase = new["status"]["phase"].text();
    let (expected, detail) = match new["metadata"]["deletionTimestamp"] {
        Value::Null => ("Active", "may only be 'Active' if `deletionTimestamp` is empty"),
        _ => ("Terminating", "may only be 'Terminating' if `deletionTimestamp` is not empty"),
    };
    if phase != expected {
        report.invalid("status.Phase", phase, detail);
    }
}
