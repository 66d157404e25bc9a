//! From a request's body to an object that the registry can take.

use finale_api::json::Json;
use serde_json::Value;

use super::options::UnknownFields;
use super::{PROTOBUF, Request};
use crate::catalog::Resource;
use crate::registry::{Call, Server};
use crate::schema::{Schema, TypeError};
use crate::status::{Result, Status};
use crate::wire;

/// Why an object does not decode into its kind. The status code depends on the request's verb.
#[derive(Debug, thiserror::Error)]
pub enum DecodeError {
    #[error("the result is not an object")]
    NotAnObject,
    #[error("Object '{0}' is missing")]
    MissingType(&'static str),
    #[error("no kind {kind} is registered for version {version}")]
    UnknownKind { kind: String, version: String },
    #[error(transparent)]
    FieldType(#[from] TypeError),
    #[error("strict decoding error: {}", .0.join(", "))]
    UnknownFields(Vec<String>),
}

pub fn unsupported_media_type(accepted: &str) -> Status {
    let message = format!(
        "the body of the request was in an unknown format - accepted media types include: {accepted}"
    );
    Status::new(415, "UnsupportedMediaType", message)
}

pub fn parse_yaml(body: &[u8]) -> Result<Value, serde_saphyr::Error> {
    serde_json::from_slice(body).or_else(|_| serde_saphyr::from_slice(body))
}

/// Parses the body of a POST, a PUT or a DELETE.
pub fn parse_body(request: &Request, resource: &Resource) -> Result<Value> {
    let parsed = match request.content_type {
        "" | "application/json" => serde_json::from_slice(request.body)
            .map_err(|error| format!("json parse error: {error}")),
        "application/yaml" => parse_yaml(request.body).map_err(|error| error.to_string()),
        PROTOBUF if resource.custom.is_none() => {
            wire::decode_protobuf(request.body).map_err(|error| error.to_string())
        }
        _ => {
            return Err(unsupported_media_type(
                "application/json, application/yaml, application/vnd.kubernetes.protobuf",
            ));
        }
    };
    let object = parsed.and_then(|value| {
        if value.is_object() { Ok(value) } else { Err("the body is not an object".into()) }
    });
    object.map_err(|why| {
        Status::bad_request(format!(
            "the object provided is unrecognized (must be of type {}): {why}",
            resource.kind
        ))
    })
}

/// Checks the name and the namespace against the URL, and fills in the namespace.
pub fn place(call: &Call, object: &mut Value, named: bool) -> Result<()> {
    let metadata = &mut object["metadata"];
    if !call.resource.namespaced {
        metadata.unset("namespace");
    } else if metadata["namespace"].text().is_empty() {
        metadata["namespace"] = call.namespace.into();
    } else if metadata["namespace"] != call.namespace {
        return Err(Status::bad_request(
            "the namespace of the provided object does not match the namespace sent on the request",
        ));
    }
    match metadata["name"].text() {
        name if !named || name == call.name => Ok(()),
        "" => Err(Status::bad_request(format!(
            "the name of the object ({} based on URL) was undeterminable: name must be provided",
            call.name
        ))),
        name => Err(Status::bad_request(format!(
            "the name of the object ({name}) does not match the name on the URL ({})",
            call.name
        ))),
    }
}

impl Server {
    /// Does what decoding into the server's types does: checks, prunes and defaults.
    pub(super) fn decode(
        &mut self,
        resource: &Resource,
        object: &mut Value,
        unknown_fields: UnknownFields,
    ) -> Result<(), DecodeError> {
        self.decode_with(Schema::prune, resource, object, unknown_fields)
    }

    pub(super) fn decode_with(
        &mut self,
        prune: fn(&Schema, &mut Value) -> Vec<String>,
        resource: &Resource,
        object: &mut Value,
        unknown_fields: UnknownFields,
    ) -> Result<(), DecodeError> {
        if !object.is_object() {
            return Err(DecodeError::NotAnObject);
        }
        for (key, label, expected) in
            [("kind", "Kind", &resource.kind), ("apiVersion", "apiVersion", &resource.api_version)]
        {
            match object[key].text() {
                "" if resource.custom.is_some() => {
                    return Err(DecodeError::MissingType(label));
                }
                "" => object[key] = expected.as_str().into(),
                given if given == expected || resource.custom.is_some() => {}
                _ => {
                    return Err(DecodeError::UnknownKind {
                        kind: object["kind"].to_string(),
                        version: object["apiVersion"].to_string(),
                    });
                }
            }
        }
        let schema = resource.schema();
        schema.check_types(object)?;
        let complaints =
            prune(schema, object).into_iter().map(|path| format!("unknown field {path:?}"));
        match unknown_fields {
            UnknownFields::Ignore => {}
            UnknownFields::Warn => complaints.for_each(|complaint| self.warn(complaint)),
            UnknownFields::Strict => {
                let complaints: Vec<_> = complaints.collect();
                if !complaints.is_empty() {
                    return Err(DecodeError::UnknownFields(complaints));
                }
            }
        }
        schema.apply_defaults(object);
        Ok(())
    }

    /// Drops repeated owner references, with a warning that says `when` they were found.
    pub(super) fn drop_repeated_owners(&mut self, object: &mut Value, when: &str) {
        let owners = object["metadata"]["ownerReferences"].items();
        let repeats = |index: &usize| owners[..*index].contains(&owners[*index]);
        let uids: Vec<_> =
            (0..owners.len()).filter(repeats).map(|index| owners[index]["uid"].text()).collect();
        if uids.is_empty() {
            return;
        }
        self.warn(format!(
            ".metadata.ownerReferences contains duplicate entries{when}; API server dedups owner references in 1.20+, \
             and may reject such requests as early as 1.24; please fix your requests; duplicate UID(s) observed: {}",
            uids.join(", ")
        ));
        let kept: Value = (0..owners.len())
            .filter(|index| !repeats(index))
            .map(|index| owners[index].clone())
            .collect();
        object["metadata"]["ownerReferences"] = kept;
    }

    /// The object that a POST or a PUT carries.
    pub(super) fn decode_body(
        &mut self,
        request: &Request,
        resource: &Resource,
        unknown_fields: UnknownFields,
    ) -> Result<Value> {
        let mut object = parse_body(request, resource)?;
        self.decode(resource, &mut object, unknown_fields).map_err(|why| {
            let kind = object["kind"].as_str().unwrap_or(&resource.kind);
            Status::bad_request(format!(
                "{kind} in version {:?} cannot be handled as a {}: {why}",
                resource.version, resource.kind
            ))
        })?;
        if object["apiVersion"] != resource.api_version {
            return Err(Status::bad_request(format!(
                "the API version in the data ({}) does not match the expected API version ({})",
                object["apiVersion"].text(),
                resource.api_version
            )));
        }
        self.drop_repeated_owners(&mut object, "");
        Ok(object)
    }
}
