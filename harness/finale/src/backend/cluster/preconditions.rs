//! Rewrites a request so that the server applies it to one uid or not at all.
//!
//! Between the guard's read and the write, someone else can put an object under the same name.

use finale_api::query::Query;
use http::{
    HeaderValue,
    header::{CONTENT_LENGTH, CONTENT_TYPE},
};
use serde_json::{Value, json};

use super::policy::Denial;
use crate::api::{
    Request,
    request::{APPLY_PATCH, JSON, JSON_PATCH, MERGE_PATCH, STRATEGIC_PATCH},
};

/// The revision of an empty store, which no object has.
const NO_OBJECT: &str = "1";

pub(super) fn is_apply(request: &Request) -> bool {
    media_type(request) == APPLY_PATCH
}

pub(super) fn body(request: &Request) -> Result<Value, Denial> {
    // Even for an apply: rewriting YAML could change what the server takes for a boolean.
    let parsed = match media_type(request) {
        JSON | MERGE_PATCH | JSON_PATCH | STRATEGIC_PATCH | APPLY_PATCH => {
            serde_json::from_slice(request.body()).ok()
        }
        _ => None,
    };
    parsed.ok_or_else(|| Denial::Unclassified("a body that is not JSON".into()))
}

/// Makes an update or a patch apply only to `current`, the metadata of the object as it was just read.
pub(super) fn edit(
    request: &Request,
    current: &Value,
    subresource: bool,
) -> Result<Request, Denial> {
    let mut body = body(request)?;
    if media_type(request) == JSON_PATCH {
        let operations = body.as_array_mut().ok_or_else(malformed)?;
        operations
            .insert(0, json!({"op": "test", "path": "/metadata/uid", "value": current["uid"]}));
    } else {
        require(&mut body, "metadata", "uid", &current["uid"])?;
        // A patch of a subresource can have its uid ignored, but never its resource version.
        if subresource && request.method() == http::Method::PATCH {
            require(&mut body, "metadata", "resourceVersion", &current["resourceVersion"])?;
        }
    }
    Ok(with_body(request, &body))
}

/// Makes a server-side apply create its object or conflict.
pub(super) fn creation(request: &Request) -> Result<Request, Denial> {
    let mut body = body(request)?;
    let metadata = body.get_mut("metadata").and_then(Value::as_object_mut).ok_or_else(malformed)?;
    metadata.insert("resourceVersion".into(), NO_OBJECT.into());
    Ok(with_body(request, &body))
}

pub(super) fn deletion(request: &Request, uid: &str) -> Result<Request, Denial> {
    let mut options =
        if request.body().is_empty() { query_options(request)? } else { body(request)? };
    require(&mut options, "preconditions", "uid", &uid.into())?;
    let mut guarded = with_body(request, &options);
    guarded.headers_mut().insert(CONTENT_TYPE, HeaderValue::from_static(JSON));
    Ok(guarded)
}

/// The server reads a deletion's query only if it has no body, so the options move into the body.
fn query_options(request: &Request) -> Result<Value, Denial> {
    let mut options = json!({});
    for (name, value) in Query::of(request.uri()).pairs() {
        match name {
            "propagationPolicy" => options[name] = json!(value),
            "dryRun" => options[name] = json!([value]),
            "gracePeriodSeconds" | "orphanDependents" => {
                options[name] = serde_json::from_str(value).map_err(|_| malformed())?;
            }
            "uid" | "resourceVersion" => options["preconditions"][name] = json!(value),
            _ => {}
        }
    }
    Ok(options)
}

/// Sets a precondition unless the sender set one. The sender's is safe to keep: it names either
/// this object or an older one, never a later one.
fn require(body: &mut Value, part: &str, field: &str, value: &Value) -> Result<(), Denial> {
    let part = body.as_object_mut().ok_or_else(malformed)?.entry(part).or_insert(json!({}));
    if part.is_null() {
        *part = json!({});
    }
    let slot = part.as_object_mut().ok_or_else(malformed)?.entry(field).or_insert(Value::Null);
    // The server takes resource version 0 as none.
    if matches!(slot.as_str(), None | Some("" | "0")) {
        slot.clone_from(value);
    }
    Ok(())
}

fn with_body(request: &Request, body: &Value) -> Request {
    let mut request = request.clone().map(|_| body.to_string().into());
    request.headers_mut().remove(CONTENT_LENGTH);
    request
}

fn media_type(request: &Request) -> &str {
    let header = request.headers().get(CONTENT_TYPE);
    let whole = header.map_or(JSON, |header| header.to_str().unwrap_or_default());
    whole.split(';').next().unwrap_or_default().trim()
}

fn malformed() -> Denial {
    Denial::Unclassified("a malformed request".into())
}

#[cfg(test)]
mod tests {
    use super::*;

    fn request(method: &str, uri: &str, media_type: &str, body: &str) -> Request {
        let builder = http::Request::builder().method(method).uri(uri);
        builder.header(CONTENT_TYPE, media_type).body(body.to_owned().into()).unwrap()
    }

    fn patched(media_type: &str, patch: &str, subresource: bool) -> Result<Value, Denial> {
        let current = json!({"uid": "ours", "resourceVersion": "7"});
        body(&edit(&request("PATCH", "/", media_type, patch), &current, subresource)?)
    }

    #[test]
    fn every_kind_of_patch_names_the_uid() {
        for media_type in [MERGE_PATCH, STRATEGIC_PATCH, APPLY_PATCH] {
            for patch in ["{}", r#"{"metadata": {"uid": null}}"#, r#"{"metadata": {"uid": ""}}"#] {
                assert_eq!(
                    patched(media_type, patch, false),
                    Ok(json!({"metadata": {"uid": "ours"}}))
                );
            }
        }
        assert_eq!(
            patched(JSON_PATCH, r#"[{"op": "remove", "path": "/a"}]"#, false),
            Ok(json!([
                {"op": "test", "path": "/metadata/uid", "value": "ours"},
                {"op": "remove", "path": "/a"},
            ]))
        );
    }

    #[test]
    fn a_patch_of_a_subresource_names_the_resource_version_too() {
        let guarded = patched(MERGE_PATCH, "{}", true).unwrap();
        assert_eq!(guarded["metadata"], json!({"uid": "ours", "resourceVersion": "7"}));
    }

    #[test]
    fn the_senders_own_preconditions_stand() {
        let patch = json!({"metadata": {"uid": "earlier", "resourceVersion": "3"}});
        assert_eq!(patched(MERGE_PATCH, &patch.to_string(), true), Ok(patch));
    }

    #[test]
    fn a_body_that_cannot_take_a_precondition_is_refused() {
        for (media_type, patch) in [
            (MERGE_PATCH, "[]"),
            (MERGE_PATCH, r#"{"metadata": 1}"#),
            (JSON_PATCH, "{}"),
            ("application/vnd.kubernetes.protobuf", "{}"),
        ] {
            assert!(patched(media_type, patch, false).is_err(), "{media_type} {patch}");
        }
    }

    #[test]
    fn a_deletion_keeps_its_options_wherever_they_were() {
        let uri = "/?dryRun=All&propagationPolicy=Orphan&gracePeriodSeconds=0";
        let guarded = |options| body(&deletion(&request("DELETE", uri, JSON, options), "ours")?);
        assert_eq!(
            guarded(""),
            Ok(json!({
                "dryRun": ["All"],
                "propagationPolicy": "Orphan",
                "gracePeriodSeconds": 0,
                "preconditions": {"uid": "ours"},
            }))
        );
        assert_eq!(
            guarded(r#"{"preconditions": {"resourceVersion": "3"}}"#),
            Ok(json!({"preconditions": {"uid": "ours", "resourceVersion": "3"}}))
        );
    }
}
