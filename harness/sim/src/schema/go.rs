//! What becomes of JSON that is decoded into a Go type, stored, and printed again.

use base64::Engine;
use base64::engine::{GeneralPurpose, GeneralPurposeConfig};
use chrono::{DateTime, SecondsFormat, Utc};
use serde_json::{Map, Value};

use super::builtin::JSON_SCHEMA;
use super::node::{Field, Node, Object, Scalar};
use super::path::Path;
use super::quantity;

const BASE64: GeneralPurpose = GeneralPurpose::new(
    &base64::alphabet::STANDARD,
    GeneralPurposeConfig::new().with_decode_allow_trailing_bits(true),
);

pub(super) fn decode_base64(text: &str) -> Result<Vec<u8>, base64::DecodeError> {
    BASE64.decode(text.replace(['\r', '\n'], ""))
}

pub(super) fn encode_base64(bytes: &[u8]) -> String {
    BASE64.encode(bytes)
}

/// The struct and the fields that lead to a value, as Go's decoder reports them.
#[derive(Clone, Copy)]
pub(super) struct Place<'a> {
    pub owner: &'a str,
    pub path: &'a Path<'a>,
}

/// Fails with the decoder's message if `value` does not fit the type.
pub(super) fn check(node: &Node, value: &Value, place: Place) -> Result<(), String> {
    match (node, value) {
        (_, Value::Null) | (Node::Any, _) => Ok(()),
        (Node::Scalar(scalar), _) => check_scalar(*scalar, value, place),
        (Node::List(list), Value::Array(items)) => {
            items.iter().try_for_each(|item| check(&list.item, item, place))
        }
        (Node::Object(map), Value::Object(entries)) => entries
            .values()
            .try_for_each(|entry| check(map.others.as_ref().unwrap_or(&Node::Any), entry, place)),
        (Node::Struct(named, _), Value::Object(entries)) => {
            entries.iter().try_for_each(|(key, entry)| {
                let Some(field) = named.object().field(key) else { return Ok(()) };
                let path = &Path::Field(place.path, key);
                check(&field.node, entry, Place { owner: named.short_name(), path })
            })
        }
        _ => Err(mismatch(json_type(value), node, place)),
    }
}

fn check_scalar(scalar: Scalar, value: &Value, place: Place) -> Result<(), String> {
    let fits_int32 = value.as_i64().is_some_and(|number| i32::try_from(number).is_ok());
    match (scalar, value) {
        (Scalar::Raw, _)
        | (Scalar::Bool | Scalar::SchemaOrBool, Value::Bool(_))
        | (Scalar::Float, Value::Number(_))
        | (Scalar::String | Scalar::IntOrString, Value::String(_))
        | (Scalar::SchemaOrList | Scalar::SchemaOrStrings, Value::Array(_)) => Ok(()),
        (Scalar::Int32 | Scalar::IntOrString, _) if fits_int32 => Ok(()),
        (Scalar::Int64, _) if value.is_i64() => Ok(()),
        (Scalar::Int32 | Scalar::Int64 | Scalar::IntOrString, Value::Number(number)) => {
            Err(mismatch(&format!("number {number}"), &Node::Scalar(scalar), place))
        }
        (Scalar::Bytes, Value::String(text)) => decode_base64(text).map(drop).map_err(|error| {
            let offset = match error {
                base64::DecodeError::InvalidByte(offset, _) => offset,
                _ => text.len() - text.len() % 4,
            };
            format!("illegal base64 data at input byte {offset}")
        }),
        (Scalar::Time | Scalar::MicroTime, Value::String(text)) => {
            parse_time(text).map(drop).ok_or_else(|| {
                format!("parsing time {text:?} as \"2006-01-02T15:04:05Z07:00\": cannot parse it")
            })
        }
        (Scalar::Quantity, _) => quantity_of(value).map(drop).ok_or_else(|| {
            "quantities must match the regular expression \
             '^([+-]?[0-9.]+)([eEinumkKMGTP]*[-+]?[0-9]*)$'"
                .to_owned()
        }),
        (Scalar::SchemaOrList | Scalar::SchemaOrBool | Scalar::SchemaOrStrings, _) => {
            check(&JSON_SCHEMA, value, place)
        }
        _ => Err(mismatch(json_type(value), &Node::Scalar(scalar), place)),
    }
}

fn mismatch(found: &str, node: &Node, Place { owner, path }: Place) -> String {
    let target = match path {
        Path::Root => "value".to_owned(),
        _ => format!("struct field {owner}.{path}"),
    };
    format!("json: cannot unmarshal {found} into Go {target} of type {}", go_type(node))
}

fn json_type(value: &Value) -> &'static str {
    match value {
        Value::Null => "null",
        Value::Bool(_) => "bool",
        Value::Number(_) => "number",
        Value::String(_) => "string",
        Value::Array(_) => "array",
        Value::Object(_) => "object",
    }
}

fn go_type(node: &Node) -> String {
    match node {
        Node::List(list) => format!("[]{}", go_type(&list.item)),
        Node::Object(map) => {
            format!("map[string]{}", go_type(map.others.as_ref().unwrap_or(&Node::Any)))
        }
        Node::Struct(named, _) => named.name.split_once('.').unwrap_or_default().1.to_owned(),
        Node::Scalar(Scalar::Bool) => "bool".to_owned(),
        Node::Scalar(Scalar::Int32 | Scalar::IntOrString) => "int32".to_owned(),
        Node::Scalar(Scalar::Int64) => "int64".to_owned(),
        Node::Scalar(Scalar::Float) => "float64".to_owned(),
        Node::Scalar(Scalar::Bytes) => "[]uint8".to_owned(),
        Node::Scalar(_) | Node::Any => "string".to_owned(),
    }
}

/// Parses RFC 3339 as strictly as Go does.
pub(crate) fn parse_time(text: &str) -> Option<DateTime<Utc>> {
    let time = DateTime::parse_from_rfc3339(text).ok()?;
    (!text.contains([' ', 't', 'z'])).then(|| time.to_utc())
}

fn quantity_of(value: &Value) -> Option<String> {
    match value {
        Value::String(text) => quantity::canonical(text),
        Value::Number(number) => quantity::canonical(&number.to_string()),
        _ => None,
    }
}

/// What Go prints for a variable of this type that was never set.
pub(super) fn zero(node: &Node) -> Value {
    match node {
        Node::Scalar(Scalar::Bool) => false.into(),
        Node::Scalar(Scalar::Int32 | Scalar::Int64 | Scalar::Float | Scalar::IntOrString) => {
            0.into()
        }
        Node::Scalar(Scalar::String) => "".into(),
        Node::Scalar(Scalar::Quantity) => "0".into(),
        Node::Struct(named, _) => {
            let mut entries = Map::new();
            add_unset_fields(named.object(), &mut entries);
            entries.into()
        }
        _ => Value::Null,
    }
}

/// Rewrites `value` as the server would print it, and lists the fields that it does not know.
/// A value of the wrong type is left for [`check`] to report.
pub(super) fn normalize(node: &Node, value: &mut Value, path: &Path, unknown: &mut Vec<String>) {
    match (node, &mut *value) {
        (Node::Scalar(Scalar::Bytes), Value::Null) => *value = "".into(),
        (_, Value::Null) => *value = zero(node),
        (Node::Scalar(scalar), _) => normalize_scalar(*scalar, value, path, unknown),
        (Node::List(list), Value::Array(items)) => {
            for (index, item) in items.iter_mut().enumerate() {
                normalize(&list.item, item, &Path::Index(path, index), unknown);
            }
        }
        (Node::Object(map), Value::Object(entries)) => {
            let others = map.others.as_ref().unwrap_or(&Node::Any);
            for (key, entry) in entries {
                normalize(others, entry, &Path::Field(path, key), unknown);
            }
        }
        (Node::Struct(named, _), Value::Object(entries)) => {
            let object = named.object();
            entries.retain(|key, entry| {
                let path = Path::Field(path, key);
                let Some(field) = object.field(key) else {
                    unknown.push(path.to_string());
                    return false;
                };
                if entry.is_null() {
                    return false;
                }
                normalize(&field.node, entry, &path, unknown);
                !is_unset(field, entry)
            });
            add_unset_fields(object, entries);
        }
        _ => {}
    }
}

fn normalize_scalar(scalar: Scalar, value: &mut Value, path: &Path, unknown: &mut Vec<String>) {
    let print_time =
        |text: &str, precision| parse_time(text).map(|time| time.to_rfc3339_opts(precision, true));
    let printed = match (scalar, &*value) {
        (Scalar::Time, Value::String(text)) if text == "0001-01-01T00:00:00Z" => {
            return *value = Value::Null;
        }
        (Scalar::Time, Value::String(text)) => print_time(text, SecondsFormat::Secs),
        (Scalar::MicroTime, Value::String(text)) => print_time(text, SecondsFormat::Micros),
        (Scalar::Bytes, Value::String(text)) => {
            decode_base64(text).ok().map(|bytes| encode_base64(&bytes))
        }
        (Scalar::Quantity, _) => quantity_of(value),
        (Scalar::Float, _) => return normalize_numbers(value),
        (
            Scalar::SchemaOrList | Scalar::SchemaOrBool | Scalar::SchemaOrStrings,
            Value::Object(_),
        ) => {
            // These decode themselves, and do not report what they drop.
            let known = unknown.len();
            normalize(&JSON_SCHEMA, value, path, unknown);
            return unknown.truncate(known);
        }
        _ => None,
    };
    if let Some(printed) = printed {
        *value = printed.into();
    }
}

/// Go prints a whole number without a fraction, however it was sent.
pub(super) fn normalize_numbers(value: &mut Value) {
    match value {
        Value::Number(number) if number.is_f64() => {
            if let Some(whole) = number.as_f64().filter(|n| n.fract() == 0.0 && n.abs() < 9e18) {
                *value = (whole as i64).into();
            }
        }
        Value::Array(items) => items.iter_mut().for_each(normalize_numbers),
        Value::Object(entries) => entries.values_mut().for_each(normalize_numbers),
        _ => {}
    }
}

/// Whether `value` is stored in the same way as an unset field.
fn is_unset(field: &Field, value: &Value) -> bool {
    match (&field.node, value) {
        (_, Value::Null) => true,
        _ if field.go.pointer => false,
        // `managedFields: []` clears field ownership, so it is kept until that is done.
        (Node::List(_), Value::Array(items)) => items.is_empty() && field.name != "managedFields",
        (Node::Object(_), Value::Object(entries)) => entries.is_empty(),
        (Node::Scalar(Scalar::String | Scalar::Bytes), Value::String(text)) => text.is_empty(),
        (Node::Scalar(Scalar::Bool), Value::Bool(flag)) => !flag,
        (Node::Scalar(Scalar::Int32 | Scalar::Int64 | Scalar::Float), _) => *value == 0,
        _ => false,
    }
}

fn add_unset_fields(object: &Object, entries: &mut Map<String, Value>) {
    for field in &object.fields {
        if is_always_printed(field) && !entries.contains_key(&field.name) {
            let unset = if field.go.pointer { Value::Null } else { zero(&field.node) };
            entries.insert(field.name.clone(), unset);
        }
    }
}

/// `omitempty` has no effect on a struct, and that includes the scalars that are structs in Go.
fn is_always_printed(field: &Field) -> bool {
    use Scalar::{IntOrString, MicroTime, Quantity, Raw, Time};
    let is_struct = matches!(
        field.node,
        Node::Struct(..) | Node::Scalar(Time | MicroTime | Quantity | IntOrString | Raw)
    );
    !field.go.omit_zero && (!field.go.omit_empty || (is_struct && !field.go.pointer))
}
