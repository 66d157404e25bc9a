//! PATCH, in its four flavours.

use finale_api::json::Json;
use serde_json::Value;

use super::decode::{parse_yaml, place, unsupported_media_type};
use super::options::WriteOptions;
use super::write::forget_version;
use super::{Payload, Request, json_patch};
use crate::catalog::Resource;
use crate::patch;
use crate::registry::{Call, Server};
use crate::schema::Schema;
use crate::status::{Result, Status};
use crate::validation::Report;

const AFTER_ADMISSION: &str = " after mutating admission happens";

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Flavour {
    Json,
    Merge,
    Strategic,
    Apply,
}

impl Flavour {
    pub fn of(request: &Request, resource: &Resource) -> Result<Self> {
        match request.content_type {
            "application/json-patch+json" => Ok(Self::Json),
            "application/merge-patch+json" => Ok(Self::Merge),
            "application/apply-patch+yaml" => Ok(Self::Apply),
            "application/strategic-merge-patch+json" if resource.custom.is_none() => {
                Ok(Self::Strategic)
            }
            _ => Err(unsupported_media_type(match resource.custom {
                Some(_) => {
                    "application/json-patch+json, application/merge-patch+json, application/apply-patch+yaml"
                }
                None => {
                    "application/json-patch+json, application/merge-patch+json, \
                     application/strategic-merge-patch+json, application/apply-patch+yaml"
                }
            })),
        }
    }
}

/// The result of any patch but apply.
pub fn patched(
    flavour: Flavour,
    resource: &Resource,
    current: &Value,
    body: &[u8],
) -> Result<Value> {
    let malformed = |why: &str| Status::bad_request(format!("error decoding patch: {why}"));
    let patch: Value =
        serde_json::from_slice(body).map_err(|error| malformed(&error.to_string()))?;
    if flavour != Flavour::Json && !patch.is_object() {
        return Err(malformed("json: cannot unmarshal the body into an object"));
    }
    if flavour == Flavour::Strategic {
        return Ok(patch::strategic(resource.schema(), current, &patch)?);
    }
    let mut result = current.clone();
    match flavour {
        Flavour::Json => json_patch::apply(&mut result, &patch)?,
        _ => ::json_patch::merge(&mut result, &patch),
    }
    Ok(result)
}

/// The 422 for a patch whose result cannot be decoded.
pub fn undecodable(result: &Value, why: &str) -> Status {
    let mut report = Report::default();
    report.invalid("patch", result.to_string(), why);
    Status::invalid("", "", "", &report.0)
}

fn parse_applied(resource: &Resource, body: &[u8]) -> Result<Value> {
    let applied = parse_yaml(body)
        .map_err(|why| Status::bad_request(format!("error decoding YAML: {why}")))?;
    let (api_version, kind) = (applied["apiVersion"].text(), applied["kind"].text());
    if api_version != resource.api_version || kind != resource.kind {
        let slash = if api_version.contains('/') { "" } else { "/" };
        return Err(Status::bad_request(format!(
            "invalid object type: {slash}{api_version}, Kind={kind}"
        )));
    }
    Ok(applied)
}

impl Server {
    pub(super) fn patch(&mut self, request: &Request, call: Call) -> Result<Payload> {
        let flavour = Flavour::of(request, call.resource)?;
        let options = request.write_options("PatchOptions", flavour == Flavour::Apply)?;
        let call = &Call { dry_run: options.dry_run, ..call };
        if flavour == Flavour::Apply {
            return self.apply(request, call, &options);
        }
        let current = self.load(call)?.ok_or_else(|| call.not_found())?;
        let mut new = patched(flavour, call.resource, &current.value, request.body)?;
        self.decode(call.resource, &mut new, options.unknown_fields)
            .map_err(|why| undecodable(&new, &why.to_string()))?;
        place(call, &mut new, true)?;
        self.record_fields(call, Some(&current.value), &mut new);
        self.drop_repeated_owners(&mut new, AFTER_ADMISSION);
        Ok(Payload::Object(200, self.update(call, &current, new)?))
    }

    fn apply(&mut self, request: &Request, call: &Call, options: &WriteOptions) -> Result<Payload> {
        let resource = call.resource;
        let current = self.load(call)?;
        if current.is_none() && call.subresource.is_some() {
            return Err(call.not_found());
        }
        let applied = parse_applied(resource, request.body)?;
        let old = current.as_ref().map(|current| &current.value);
        let mut new = patch::apply(
            resource.schema(),
            old,
            &applied,
            &call.writer(&self.timestamp()),
            options.force,
        )?;
        self.decode_with(Schema::prune_applied, resource, &mut new, options.unknown_fields)
            .map_err(|why| Status::unclassified(why.to_string()))?;
        let uid = new["metadata"]["uid"].text();
        if current.is_none() && !uid.is_empty() {
            let why = format_args!(
                "uid mismatch: the provided object specified uid {uid}, and no existing object was found"
            );
            return Err(Status::conflict(resource, call.name, why));
        }
        place(call, &mut new, true)?;
        self.drop_repeated_owners(&mut new, AFTER_ADMISSION);
        match current {
            Some(current) => Ok(Payload::Object(200, self.update(call, &current, new)?)),
            None => {
                forget_version(call, &mut new);
                Ok(Payload::Object(201, self.create(call, new)?))
            }
        }
    }
}
