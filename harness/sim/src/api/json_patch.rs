//! JSON Patch as the API server applies it, which is looser than RFC 6902.
//!
//! An absent key reads as null, `replace` may add a key, and a negative index counts from the end.

use finale_api::json::Json;
use serde_json::Value;

use crate::status::{Result, Status};
use crate::store::check_depth;

const OPERATIONS_LIMIT: usize = 10_000;
/// Keeps a patch that copies a value into itself again and again from filling memory.
const COPIED_BYTES_LIMIT: usize = 3 * 1024 * 1024;

pub fn apply(document: &mut Value, patch: &Value) -> Result<()> {
    let operations = patch.items();
    let is_text = |value: &Value| value.is_string() || value.is_null();
    let decodes = |operation: &Value| {
        operation.is_object() && ["op", "path", "from"].iter().all(|key| is_text(&operation[key]))
    };
    if !(patch.is_array() || patch.is_null()) || !operations.iter().all(decodes) {
        return Err(Status::bad_request(
            "error decoding patch: json: cannot unmarshal the body into a list of operations",
        ));
    }
    if operations.len() > OPERATIONS_LIMIT {
        let message = format!(
            "Request entity too large: The allowed maximum operations in a JSON patch is {OPERATIONS_LIMIT}, got {}",
            operations.len()
        );
        return Err(Status::new(413, "RequestEntityTooLarge", message));
    }
    let mut copied = 0;
    for operation in operations {
        let source = Slot::at(document, operation["from"].text()).and_then(Slot::read);
        for placed in source.into_iter().chain([&operation["value"]]) {
            check_depth(placed, operation["path"].text().matches('/').count())?;
        }
        perform(document, operation, &mut copied).ok_or_else(Status::unprocessable)?;
    }
    Ok(())
}

fn perform(document: &mut Value, operation: &Value, copied: &mut usize) -> Option<()> {
    let (path, value) = (operation["path"].as_str()?, &operation["value"]);
    match (operation["op"].text(), path) {
        ("test", "") => (document == value).then_some(()),
        ("replace", "") => value.is_object().then(|| *document = value.clone()),
        ("test", _) => (Slot::at(document, path)?.read()? == value).then_some(()),
        ("add", _) => Slot::at(document, path)?.insert(value.clone()),
        ("remove", _) => Slot::at(document, path)?.remove().map(drop),
        ("replace", _) => Slot::at(document, path)?.replace(value.clone()),
        ("move", _) => {
            let moved = Slot::at(document, operation["from"].as_str()?)?.remove()?;
            Slot::at(document, path)?.insert(moved)
        }
        ("copy", _) => {
            let copy = Slot::at(document, operation["from"].as_str()?)?.read()?.clone();
            *copied += copy.to_string().len();
            Slot::at(document, path).filter(|_| *copied <= COPIED_BYTES_LIMIT)?.insert(copy)
        }
        _ => None,
    }
}

/// The position that `token` names among `length` places.
fn index(token: &str, length: usize) -> Option<usize> {
    let number: isize = token.parse().ok()?;
    let index = if number < 0 { length.checked_add_signed(number)? } else { number.unsigned_abs() };
    (index < length).then_some(index)
}

/// A place in an object or an array.
struct Slot<'a> {
    parent: &'a mut Value,
    token: String,
}

impl<'a> Slot<'a> {
    fn at(document: &'a mut Value, path: &str) -> Option<Self> {
        let mut tokens =
            path.split('/').skip(1).map(|token| token.replace("~1", "/").replace("~0", "~"));
        let mut slot = Self { parent: document, token: tokens.next()? };
        for token in tokens {
            let parent = match slot.parent {
                Value::Array(items) => {
                    index(&slot.token, items.len()).map(|index| &mut items[index])?
                }
                other => other.get_mut(&slot.token)?,
            };
            slot = Self { parent, token };
        }
        (slot.parent.is_object() || slot.parent.is_array()).then_some(slot)
    }

    fn read(self) -> Option<&'a Value> {
        match &*self.parent {
            Value::Array(items) => items.get(index(&self.token, items.len())?),
            object => Some(&object[&self.token]),
        }
    }

    fn replace(self, value: Value) -> Option<()> {
        match self.parent {
            Value::Array(items) => {
                index(&self.token, items.len()).map(|index| items[index] = value)?
            }
            object => object[self.token] = value,
        }
        Some(())
    }

    fn insert(self, value: Value) -> Option<()> {
        match self.parent {
            Value::Array(items) if self.token == "-" => items.push(value),
            Value::Array(items) => items.insert(index(&self.token, items.len() + 1)?, value),
            object => object[self.token] = value,
        }
        Some(())
    }

    fn remove(self) -> Option<Value> {
        match self.parent {
            Value::Array(items) => Some(items.remove(index(&self.token, items.len())?)),
            object => object.unset(&self.token),
        }
    }
}
