//! ConfigMaps and Secrets.

use finale_api::json::Json;
use finale_api::names;
use serde_json::Value;

use crate::validation::Report;

const SIZE_LIMIT: usize = 1024 * 1024;

fn decoded_length(base64: &Value) -> usize {
    base64.text().trim_end_matches('=').len() * 3 / 4
}

fn check_keys(report: &mut Report, object: &Value, field: &str) {
    for (key, _) in object[field].entries() {
        report.invalid_for(format_args!("{field}[{key}]"), key, names::config_key(key));
    }
}

fn check_immutable(report: &mut Report, new: &Value, old: Option<&Value>) {
    let Some(old) = old.filter(|old| old["immutable"] == true) else { return };
    for field in
        ["immutable", "data", "binaryData"].into_iter().filter(|field| new[field] != old[field])
    {
        report.forbidden(field, "field is immutable when `immutable` is set");
    }
}

pub fn validate_config_map(report: &mut Report, new: &Value, old: Option<&Value>) {
    check_immutable(report, new, old);
    check_keys(report, new, "data");
    check_keys(report, new, "binaryData");
    for (key, _) in new["data"].entries().filter(|(key, _)| new["binaryData"].get(key).is_some()) {
        report.invalid(format_args!("data[{key}]"), key, "duplicate of key present in binaryData");
    }
    let text = new["data"].entries().map(|(_, value)| value.text().len());
    let binary = new["binaryData"].entries().map(|(_, value)| decoded_length(value));
    if text.chain(binary).sum::<usize>() > SIZE_LIMIT {
        report.too_long("[]", SIZE_LIMIT);
    }
}

pub fn validate_secret(report: &mut Report, new: &Value, old: Option<&Value>) {
    if let Some(old) = old {
        report.immutable("type", &new["type"], &old["type"]);
    }
    check_immutable(report, new, old);
    check_keys(report, new, "data");
    let data = &new["data"];
    if data.entries().map(|(_, value)| decoded_length(value)).sum::<usize>() > SIZE_LIMIT {
        report.too_long("data", SIZE_LIMIT);
    }
    let needed: &[&str] = match new["type"].text() {
        "kubernetes.io/tls" => &["tls.crt", "tls.key"],
        "kubernetes.io/dockercfg" => &[".dockercfg"],
        "kubernetes.io/dockerconfigjson" => &[".dockerconfigjson"],
        "kubernetes.io/ssh-auth" => &["ssh-privatekey"],
        "kubernetes.io/basic-auth" if data["username"].is_null() && data["password"].is_null() => {
            &["username", "password"]
        }
        _ => &[],
    };
    for key in needed.iter().filter(|key| data.get(key).is_none()) {
        report.required(format_args!("data[{key}]"), "");
    }
    const ACCOUNT: &str = "kubernetes.io/service-account.name";
    if new["type"] == "kubernetes.io/service-account-token"
        && new["metadata"]["annotations"][ACCOUNT].text().is_empty()
    {
        report.required(format_args!("metadata.annotations[{ACCOUNT}]"), "");
    }
}
