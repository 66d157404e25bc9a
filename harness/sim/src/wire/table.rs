//! The tables that `kubectl get` prints.

use serde_json::{Value, json};

use super::columns::{self, Row};
use super::{Error, json_path};
use crate::schema::parse_time;

/// What to print in a table.
#[derive(Clone, Copy, Debug)]
pub struct TableOptions<'a> {
    /// The objects' group; the core group is `""`.
    pub group: &'a str,
    /// The objects' kind.
    pub kind: &'a str,
    /// The CRD version's `additionalPrinterColumns`, or `Value::Null` if it has none. `None` for a built-in.
    pub printer_columns: Option<&'a Value>,
    /// The `includeObject` option; `""` if it was not given.
    pub include_object: &'a str,
    /// Whether to define the columns. A watch does so in its first event only.
    pub headers: bool,
    /// The present, in RFC 3339.
    pub now: &'a str,
}

/// A `meta.k8s.io/v1` Table of `objects`, whose `metadata` is `list_metadata`.
pub fn table<'a>(
    options: &TableOptions,
    objects: impl IntoIterator<Item = &'a Value>,
    list_metadata: Value,
) -> Result<Value, Error> {
    let included: fn(&Value) -> Value = match options.include_object {
        "None" => |_| Value::Null,
        "Object" => Value::clone,
        "" | "Metadata" => |object| {
            let metadata = &object["metadata"];
            json!({"kind": "PartialObjectMetadata", "apiVersion": "meta.k8s.io/v1", "metadata": metadata})
        },
        other => return Err(Error::IncludeObject(other.to_owned())),
    };
    let now = parse_time(options.now).map_or(0, |now| now.timestamp());
    let custom = options.printer_columns.and_then(Value::as_array).filter(|all| !all.is_empty());
    let builtin = match options.printer_columns {
        Some(_) => columns::CUSTOM,
        None => columns::of(options.group, options.kind),
    };
    let row = |object| {
        let row = &Row { object, now };
        let cells: Value = match custom {
            Some(custom) => {
                let cells = custom.iter().map(|column| custom_cell(column, row));
                [object["metadata"]["name"].clone()].into_iter().chain(cells).collect()
            }
            None => builtin.iter().map(|column| (column.cell)(row)).collect(),
        };
        json!({"cells": cells, "object": included(object)})
    };
    let definitions = options.headers.then(|| match custom {
        Some(custom) => [columns::NAME.definition()]
            .into_iter()
            .chain(custom.iter().map(custom_definition))
            .collect(),
        None => builtin.iter().map(columns::Column::definition).collect::<Value>(),
    });
    Ok(Value::from_iter([
        ("kind", Value::from("Table")),
        ("apiVersion", "meta.k8s.io/v1".into()),
        ("metadata", list_metadata),
        ("columnDefinitions", definitions.into()),
        ("rows", objects.into_iter().map(row).collect()),
    ]))
}

fn custom_definition(column: &Value) -> Value {
    let text = |key: &str| column[key].as_str();
    let path = text("jsonPath").unwrap_or_default();
    let fallback = format!("Custom resource definition column (in JSONPath format): {path}");
    json!({
        "name": column["name"],
        "type": column["type"],
        "format": text("format").unwrap_or_default(),
        "description": text("description").unwrap_or(&fallback),
        "priority": column["priority"].as_i64().unwrap_or(0),
    })
}

fn custom_cell(column: &Value, row: &Row) -> Value {
    let found = column["jsonPath"].as_str().and_then(|path| json_path::first(row.object, path));
    match (column["type"].as_str().unwrap_or_default(), found.unwrap_or(&Value::Null)) {
        (_, Value::Null) => Value::Null,
        ("string", value @ Value::String(_))
        | ("boolean", value @ Value::Bool(_))
        | ("number", value @ Value::Number(_)) => value.clone(),
        ("string", value) => value.to_string().into(),
        ("integer", Value::Number(number)) => {
            number.as_i64().or(number.as_f64().map(|number| number as i64)).into()
        }
        ("date", time @ Value::String(_)) => row.since(time),
        _ => Value::Null,
    }
}
