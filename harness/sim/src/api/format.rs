//! Choosing a representation from the Accept header, and printing objects in it.

use std::sync::Arc;

use bytes::Bytes;
use finale_api::json::{self, Json};
use serde_json::Value;

use crate::catalog::Resource;
use crate::registry::Page;
use crate::status::{Result, Status};
use crate::store::Object;
use crate::wire;

#[derive(Clone, PartialEq, Eq)]
pub enum Format {
    Whole,
    Metadata,
    MetadataList,
    Table { include_object: String },
}

/// One entry of an Accept header.
pub struct MediaRange<'a>(&'a str);

impl<'a> MediaRange<'a> {
    pub fn list(accept: &'a str) -> impl Iterator<Item = Self> {
        accept.split(',').map(Self)
    }

    pub fn media_type(&self) -> &'a str {
        self.0.split(';').next().unwrap_or_default().trim()
    }

    pub fn is_json(&self) -> bool {
        matches!(self.media_type(), "" | "application/json" | "application/*" | "*/*")
    }

    /// The group, version and kind that it asks for the reply to be converted to.
    pub fn target(&self) -> (&'a str, &'a str, &'a str) {
        let parameter = |name: &str| {
            self.0.split(';').find_map(|part| part.trim().strip_prefix(name)).unwrap_or_default()
        };
        (parameter("g="), parameter("v="), parameter("as="))
    }
}

fn not_acceptable(message: impl Into<String>) -> Status {
    Status::new(406, "NotAcceptable", message)
}

fn write_metadata_only(out: &mut Vec<u8>, object: &Object) {
    out.extend_from_slice(
        br#"{"kind":"PartialObjectMetadata","apiVersion":"meta.k8s.io/v1","metadata":"#,
    );
    out.extend_from_slice(object.metadata());
    out.push(b'}');
}

impl Format {
    pub fn negotiate(accept: &str, include_object: &str) -> Result<Self> {
        let chosen = MediaRange::list(accept).filter(MediaRange::is_json).find_map(|range| {
            match range.target() {
                ("", "", "") => Some(Self::Whole),
                ("meta.k8s.io", "v1", "PartialObjectMetadata") => Some(Self::Metadata),
                ("meta.k8s.io", "v1", "PartialObjectMetadataList") => Some(Self::MetadataList),
                ("meta.k8s.io", "v1", "Table") => {
                    Some(Self::Table { include_object: include_object.into() })
                }
                _ => None,
            }
        });
        chosen.ok_or_else(|| {
            let real_server_could = |range: &MediaRange| {
                range.target().1 == "v1beta1" || matches!(range.media_type(), "application/yaml" | super::PROTOBUF)
            };
            match MediaRange::list(accept).find(real_server_could) {
                Some(range) => Status::unmodelled(format_args!("replies in {}", range.0.trim())),
                None => not_acceptable(
                    "only the following media types are accepted: application/json, application/yaml, \
                     application/vnd.kubernetes.protobuf",
                ),
            }
        })
    }

    /// One object. `headers` says whether a table defines its columns.
    pub fn object(
        &self,
        resource: &Resource,
        object: &Object,
        now: &str,
        headers: bool,
    ) -> Result<Bytes> {
        let mut out = Vec::new();
        match self {
            Self::Whole => return Ok(object.json().clone()),
            Self::Metadata => write_metadata_only(&mut out, object),
            Self::MetadataList => {
                return Err(not_acceptable(
                    "you requested PartialObjectMetadataList, but the requested object is not a list",
                ));
            }
            Self::Table { include_object } => {
                let metadata = serde_json::json!({"resourceVersion": object.version.to_string()});
                let options = table_options(resource, include_object, now, headers);
                json::write(&mut out, &table(&options, &[object.value()], metadata)?);
            }
        }
        Ok(out.into())
    }

    pub fn list(&self, resource: &Resource, page: Page, now: &str) -> Result<Bytes> {
        let Page { objects, mut metadata } = page;
        let (kind, api_version) = match self {
            Self::Whole => (resource.list_kind.as_str(), resource.api_version.as_str()),
            Self::MetadataList => ("PartialObjectMetadataList", "meta.k8s.io/v1"),
            Self::Metadata => {
                return Err(not_acceptable(
                    "you requested PartialObjectMetadata, but the requested object is a list",
                ));
            }
            Self::Table { include_object } => {
                let values: Vec<_> = objects.iter().map(|object| object.value()).collect();
                let table =
                    table(&table_options(resource, include_object, now, true), &values, metadata)?;
                return Ok(table.to_string().into());
            }
        };
        if resource.custom.is_some() && *self == Self::Whole {
            metadata.set_default("continue", "");
        }
        let head = format!(
            r#"{{"kind":"{kind}","apiVersion":"{api_version}","metadata":{metadata},"items":"#
        );
        if objects.is_empty() && *self == Self::MetadataList {
            return Ok(format!("{head}null}}").into());
        }
        let mut out = format!("{head}[").into_bytes();
        out.reserve(objects.iter().map(|object| object.json().len() + 1).sum::<usize>() + 2);
        for (index, object) in objects.iter().enumerate() {
            if index > 0 {
                out.push(b',');
            }
            self.write_item(&mut out, resource, object);
        }
        out.extend_from_slice(b"]}");
        Ok(out.into())
    }

    fn write_item(&self, out: &mut Vec<u8>, resource: &Resource, object: &Arc<Object>) {
        if *self == Self::MetadataList {
            write_metadata_only(out, object);
        } else if resource.custom.is_some() {
            out.extend_from_slice(object.json());
        } else {
            out.push(b'{');
            out.extend_from_slice(object.untyped_fields());
        }
    }
}

fn table_options<'a>(
    resource: &'a Resource,
    include_object: &'a str,
    now: &'a str,
    headers: bool,
) -> wire::TableOptions<'a> {
    let printer_columns =
        resource.custom.as_ref().map(|version| &version["additionalPrinterColumns"]);
    wire::TableOptions {
        group: &resource.group,
        kind: &resource.kind,
        printer_columns,
        include_object,
        headers,
        now,
    }
}

fn table(options: &wire::TableOptions, objects: &[Value], metadata: Value) -> Result<Value> {
    wire::table(options, objects, metadata).map_err(|error| Status::bad_request(error.to_string()))
}
