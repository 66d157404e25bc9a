//! Decodes the protobuf bodies that kubectl and client-go send for built-in kinds.

use base64::Engine;
use base64::prelude::BASE64_STANDARD;
use chrono::{DateTime, SecondsFormat};
use serde_json::{Map, Value};

use super::Error;
use crate::schema::builtin::{self, DELETE_OPTIONS, JSON_SCHEMA};
use crate::schema::node::{Field, Node, Object, Scalar};

const MAGIC: &[u8] = b"k8s\0";
/// Only a CRD's schema can nest without end. This keeps it within what JSON decoding allows.
const MAX_DEPTH: usize = 48;
const TRUNCATED: Error = Error::Protobuf("unexpected end");
const WRONG_WIRE_TYPE: Error = Error::Protobuf("a field has the wrong wire type");

type Result<T> = std::result::Result<T, Error>;

/// Decodes an `application/vnd.kubernetes.protobuf` body into the JSON that says the same.
pub fn decode_protobuf(body: &[u8]) -> Result<Value> {
    let envelope = body.strip_prefix(MAGIC).ok_or(Error::Protobuf("it does not start with k8s"))?;
    let envelope = Message::parse(envelope)?;
    let type_meta = Message::parse(envelope.bytes(1)?)?;
    let (api_version, kind) = (type_meta.text(1)?, type_meta.text(2)?);
    let (group, version) = api_version.split_once('/').unwrap_or(("", &api_version));
    let root = match builtin::kind(group, version, &kind) {
        Some(root) => Node::Struct(root, None),
        None if kind == "DeleteOptions" => DELETE_OPTIONS.clone(),
        None => return Err(Error::UnknownKind { api_version, kind }),
    };
    let mut object = decode(&root, Wire::Bytes(envelope.bytes(2)?), 0)?;
    object["apiVersion"] = api_version.into();
    object["kind"] = kind.into();
    Ok(object)
}

#[derive(Clone, Copy)]
enum Wire<'a> {
    Varint(u64),
    Fixed64(u64),
    Fixed32,
    Bytes(&'a [u8]),
}

impl<'a> Wire<'a> {
    fn varint(self) -> Result<u64> {
        if let Self::Varint(number) = self { Ok(number) } else { Err(WRONG_WIRE_TYPE) }
    }

    fn bytes(self) -> Result<&'a [u8]> {
        if let Self::Bytes(bytes) = self { Ok(bytes) } else { Err(WRONG_WIRE_TYPE) }
    }
}

fn take_varint(input: &mut &[u8]) -> Result<u64> {
    let mut number = 0;
    for shift in (0..64).step_by(7) {
        let byte = *input.split_off_first().ok_or(TRUNCATED)?;
        number |= u64::from(byte & 0x7f) << shift;
        if byte < 0x80 {
            return Ok(number);
        }
    }
    Err(Error::Protobuf("an integer overflows"))
}

fn take<'a>(input: &mut &'a [u8], length: u64) -> Result<&'a [u8]> {
    usize::try_from(length).ok().and_then(|length| input.split_off(..length)).ok_or(TRUNCATED)
}

/// The numbered fields of one message, in order.
struct Message<'a>(Vec<(u64, Wire<'a>)>);

impl<'a> Message<'a> {
    fn parse(mut input: &'a [u8]) -> Result<Self> {
        let input = &mut input;
        let mut fields = Vec::new();
        while !input.is_empty() {
            let tag = take_varint(input)?;
            let wire = match (tag >> 3, tag & 7) {
                (0, _) => return Err(Error::Protobuf("a field has the number 0")),
                (_, 0) => Wire::Varint(take_varint(input)?),
                (_, 1) => {
                    let bytes = take(input, 8)?.try_into().map_err(|_| TRUNCATED)?;
                    Wire::Fixed64(u64::from_le_bytes(bytes))
                }
                (_, 2) => Wire::Bytes(take_varint(input).and_then(|length| take(input, length))?),
                (_, 5) => take(input, 4).map(|_| Wire::Fixed32)?,
                _ => return Err(Error::Protobuf("a field has an unknown wire type")),
            };
            fields.push((tag >> 3, wire));
        }
        Ok(Self(fields))
    }

    fn all(&self, number: u64) -> impl Iterator<Item = Wire<'a>> {
        self.0.iter().filter(move |field| field.0 == number).map(|field| field.1)
    }

    fn last(&self, number: u64) -> Option<Wire<'a>> {
        self.all(number).last()
    }

    fn varint(&self, number: u64) -> Result<u64> {
        self.last(number).map_or(Ok(0), Wire::varint)
    }

    fn bytes(&self, number: u64) -> Result<&'a [u8]> {
        self.last(number).map_or(Ok(&[]), Wire::bytes)
    }

    fn text(&self, number: u64) -> Result<String> {
        Ok(String::from_utf8_lossy(self.bytes(number)?).into_owned())
    }

    fn list(&self, number: u64, item: &Node, depth: usize) -> Result<Value> {
        self.all(number).map(|wire| decode(item, wire, depth)).collect()
    }
}

/// Decodes one value: a field, an item of a list or a value of a map.
fn decode(node: &Node, wire: Wire, depth: usize) -> Result<Value> {
    if depth > MAX_DEPTH {
        return Err(Error::Protobuf("it is nested too deeply"));
    }
    match (node, node.object()) {
        (Node::Scalar(scalar), _) => decode_scalar(*scalar, wire, depth),
        // A list can be the value of a map only inside a message of its own.
        (Node::List(list), _) => Message::parse(wire.bytes()?)?.list(1, &list.item, depth + 1),
        (_, object) => {
            let mut entries = Map::new();
            decode_fields(object.ok_or(WRONG_WIRE_TYPE)?, "", wire, &mut entries, depth + 1)?;
            Ok(entries.into())
        }
    }
}

/// `inlined` is the start of the numbers of the fields that this message holds.
fn decode_fields(
    object: &Object,
    inlined: &str,
    wire: Wire,
    entries: &mut Map<String, Value>,
    depth: usize,
) -> Result<()> {
    for (number, wire) in Message::parse(wire.bytes()?)?.0 {
        let prefix = format!("{inlined}{number}.");
        let number = prefix.trim_end_matches('.');
        if let Some(field) = object.fields.iter().find(|field| field.go.number == number) {
            decode_field(field, wire, entries, depth)?;
        } else if object.fields.iter().any(|field| field.go.number.starts_with(&prefix)) {
            decode_fields(object, &prefix, wire, entries, depth)?;
        }
    }
    Ok(())
}

fn decode_field(
    field: &Field,
    wire: Wire,
    entries: &mut Map<String, Value>,
    depth: usize,
) -> Result<()> {
    match &field.node {
        Node::List(list) => {
            let mut added = Vec::new();
            match (&list.item, wire) {
                (Node::Scalar(Scalar::Int32 | Scalar::Int64), Wire::Bytes(mut packed)) => {
                    while !packed.is_empty() {
                        added.push(decode(
                            &list.item,
                            Wire::Varint(take_varint(&mut packed)?),
                            depth,
                        )?);
                    }
                }
                _ => added.push(decode(&list.item, wire, depth)?),
            }
            if let Value::Array(items) = entries.entry(&field.name).or_insert(Value::Array(vec![]))
            {
                items.extend(added);
            }
        }
        Node::Object(map) => {
            let entry = Message::parse(wire.bytes()?)?;
            let node = map.others.as_ref().ok_or(WRONG_WIRE_TYPE)?;
            let value = decode(node, entry.last(2).unwrap_or(Wire::Bytes(&[])), depth)?;
            entries.entry(&field.name).or_insert(Value::Null)[entry.text(1)?] = value;
        }
        node => {
            // Go sends every field that is not a pointer, set or not.
            let value = decode(node, wire, depth)?;
            let is_zero = value == "" || value == 0 || value == false;
            if value.is_null() || (is_zero && field.go.omit_empty && !field.go.pointer) {
                entries.remove(&field.name);
            } else {
                entries.insert(field.name.clone(), value);
            }
        }
    }
    Ok(())
}

fn decode_scalar(scalar: Scalar, wire: Wire, depth: usize) -> Result<Value> {
    let message = || Message::parse(wire.bytes()?);
    Ok(match scalar {
        Scalar::Bool => (wire.varint()? != 0).into(),
        Scalar::Int32 => (wire.varint()? as i32).into(),
        Scalar::Int64 => (wire.varint()? as i64).into(),
        Scalar::Float => match wire {
            Wire::Fixed64(bits) => f64::from_bits(bits).into(),
            _ => return Err(WRONG_WIRE_TYPE),
        },
        Scalar::String => String::from_utf8_lossy(wire.bytes()?).into(),
        Scalar::Bytes => BASE64_STANDARD.encode(wire.bytes()?).into(),
        Scalar::Time => decode_time(&message()?, SecondsFormat::Secs)?,
        Scalar::MicroTime => decode_time(&message()?, SecondsFormat::Micros)?,
        Scalar::Quantity => message()?.text(1)?.into(),
        Scalar::IntOrString => match message()? {
            union if union.varint(1)? == 0 => (union.varint(2)? as i32).into(),
            union => union.text(3)?.into(),
        },
        Scalar::Raw => match message()?.bytes(1)? {
            [] => Value::Null,
            json => serde_json::from_slice(json)
                .map_err(|_| Error::Protobuf("a raw field is not JSON"))?,
        },
        Scalar::SchemaOrList | Scalar::SchemaOrBool | Scalar::SchemaOrStrings => {
            let union = message()?;
            match (union.last(if scalar == Scalar::SchemaOrBool { 2 } else { 1 }), scalar) {
                (Some(schema), _) => decode(&JSON_SCHEMA, schema, depth)?,
                (None, Scalar::SchemaOrBool) => (union.varint(1)? != 0).into(),
                (None, Scalar::SchemaOrList) => union.list(2, &JSON_SCHEMA, depth)?,
                (None, _) => union.list(2, &Node::Scalar(Scalar::String), depth)?,
            }
        }
    })
}

fn decode_time(message: &Message, precision: SecondsFormat) -> Result<Value> {
    if message.0.is_empty() {
        return Ok(Value::Null);
    }
    let time = DateTime::from_timestamp(message.varint(1)? as i64, message.varint(2)? as u32);
    Ok(time
        .ok_or(Error::Protobuf("a time is out of range"))?
        .to_rfc3339_opts(precision, true)
        .into())
}
