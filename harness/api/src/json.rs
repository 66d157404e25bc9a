//! Reading and editing JSON as Go does: a missing field reads as its zero value.

use serde_json::Value;

/// Accessors that give the zero value for anything missing or of another type.
pub trait Json {
    fn text(&self) -> &str;
    fn integer(&self) -> i64;
    fn items(&self) -> &[Value];
    fn texts(&self) -> impl Iterator<Item = &str>;
    fn entries(&self) -> impl Iterator<Item = (&str, &Value)>;
    /// Removes a key of an object.
    fn unset(&mut self, key: &str) -> Option<Value>;
    /// Copies a key from `source`, or removes it if `source` lacks it.
    fn copy_from(&mut self, source: &Value, key: &str);
    /// Sets a key of this object unless it has a value.
    fn set_default(&mut self, key: &str, value: impl Into<Value>);
    /// Sets a key to a list, or removes it if the list is empty.
    fn set_list<T: Into<Value>>(&mut self, key: &str, items: Vec<T>);
}

impl Json for Value {
    fn text(&self) -> &str {
        self.as_str().unwrap_or_default()
    }

    fn integer(&self) -> i64 {
        self.as_i64().unwrap_or_default()
    }

    fn items(&self) -> &[Value] {
        self.as_array().map_or(&[], Vec::as_slice)
    }

    fn texts(&self) -> impl Iterator<Item = &str> {
        self.items().iter().map(Json::text)
    }

    fn entries(&self) -> impl Iterator<Item = (&str, &Value)> {
        self.as_object().into_iter().flatten().map(|(key, value)| (key.as_str(), value))
    }

    fn unset(&mut self, key: &str) -> Option<Value> {
        self.as_object_mut()?.remove(key)
    }

    fn copy_from(&mut self, source: &Value, key: &str) {
        match source.get(key) {
            Some(value) if self.get(key) != Some(value) => self[key] = value.clone(),
            Some(_) => {}
            None => drop(self.unset(key)),
        }
    }

    fn set_default(&mut self, key: &str, value: impl Into<Value>) {
        if self[key].is_null() {
            self[key] = value.into();
        }
    }

    fn set_list<T: Into<Value>>(&mut self, key: &str, items: Vec<T>) {
        if items.is_empty() {
            self.unset(key);
        } else {
            self[key] = items.into();
        }
    }
}

/// Whether two objects are equal but for the keys in `ignored`.
pub fn same_except(one: &Value, other: &Value, ignored: &[&str]) -> bool {
    let covers = |one: &Value, other: &Value| {
        one.entries().all(|(key, value)| ignored.contains(&key) || other.get(key) == Some(value))
    };
    covers(one, other)
        && other.entries().all(|(key, _)| ignored.contains(&key) || one.get(key).is_some())
}

/// Appends `value` as JSON.
pub fn write(out: &mut Vec<u8>, value: &(impl serde::Serialize + ?Sized)) {
    serde_json::to_writer(out, value).expect("JSON values and strings serialise into memory");
}
