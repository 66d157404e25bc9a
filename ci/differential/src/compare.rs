//! Compares JSON from the two control planes. Everything that is normalised is normalised here, and
//! docs/fidelity.md gives the reasons.

use std::borrow::Cow;
use std::collections::{BTreeSet, HashMap};
use std::fmt;
use std::sync::LazyLock;

use regex::Regex;
use serde_json::Value;

/// The first place where two values differ.
#[derive(Clone, Debug)]
pub struct Difference {
    pub path: String,
    pub simulated: Value,
    pub real: Value,
}

impl Difference {
    pub fn new(simulated: &Value, real: &Value) -> Box<Self> {
        Box::new(Self { path: String::new(), simulated: simulated.clone(), real: real.clone() })
    }

    pub fn under(mut self: Box<Self>, step: impl fmt::Display) -> Box<Self> {
        self.path = format!("/{step}{}", self.path);
        self
    }
}

pub type Comparison = Result<(), Box<Difference>>;

/// Which of the simulator's uids, resource versions and times stands for which real one.
///
/// Two values are paired when both are new, and must appear together from then on. So a write that
/// raises the resource version on one side only is a difference.
#[derive(Clone, Default)]
pub struct Pairs {
    to_simulated: HashMap<String, String>,
    taken: BTreeSet<String>,
    /// By the object's uid, the field and the simulated time. Real times can coincide, so this goes one way.
    times: HashMap<[String; 3], String>,
}

impl Pairs {
    pub fn compare(&mut self, simulated: &Value, real: &Value) -> Comparison {
        match (simulated, real) {
            // Managed fields name an owner reference by its uid.
            (_, Value::Object(theirs)) if theirs.keys().any(|key| self.quotes_uid(key)) => {
                let entries = theirs.iter().map(|(key, it)| (self.translate(key), it.clone()));
                self.compare(simulated, &Value::Object(entries.collect()))
            }
            (Value::Object(ours), Value::Object(theirs)) => {
                let keys: BTreeSet<_> = ours.keys().chain(theirs.keys()).collect();
                // Compare uids first, since messages quote them, and status codes before bodies.
                let mut keys = Vec::from_iter(keys);
                keys.sort_by_key(|key| {
                    !["code", "type", "metadata", "uid"].contains(&key.as_str())
                });
                keys.into_iter().try_for_each(|key| {
                    if ours.contains_key(key) != theirs.contains_key(key) {
                        let show =
                            |side: &Value| side.get(key).cloned().unwrap_or("(absent)".into());
                        return Err(Difference::new(&show(simulated), &show(real)).under(key));
                    }
                    self.field(key, simulated, real).map_err(|it| it.under(key))
                })
            }
            (Value::Array(ours), Value::Array(theirs)) if ours.len() == theirs.len() => {
                ours.iter().zip(theirs).enumerate().try_for_each(|(index, (ours, theirs))| {
                    self.compare(ours, theirs).map_err(|it| it.under(index))
                })
            }
            (Value::String(ours), Value::String(theirs)) if *ours == self.translate(theirs) => {
                Ok(())
            }
            _ if simulated == real => Ok(()),
            _ => Err(Difference::new(simulated, real)),
        }
    }

    fn field(&mut self, key: &str, our_parent: &Value, their_parent: &Value) -> Comparison {
        let (simulated, real) = (&our_parent[key], &their_parent[key]);
        let (Some(ours), Some(theirs)) = (simulated.as_str(), real.as_str()) else {
            return match key {
                "causes" => self.compare(&without_repeats(simulated), &without_repeats(real)),
                "managedFields" => self.compare(&by_manager(simulated), &by_manager(real)),
                _ => self.compare(simulated, real),
            };
        };
        let agree = match key {
            _ if ours.is_empty() || theirs.is_empty() => ours == theirs,
            // A list's version counts the writes of every sequence.
            "resourceVersion" if our_parent.get("name").is_none() => true,
            "uid" | "resourceVersion" => self.pair(ours, theirs),
            "creationTimestamp" | "deletionTimestamp" => {
                let slot = [our_parent["uid"].to_string(), key.into(), ours.into()];
                self.times.entry(slot).or_insert_with(|| theirs.into()) == theirs
            }
            "time" | "lastTransitionTime" | "continue" => true,
            "message" if ours != theirs => {
                without_go_structs(ours) == without_go_structs(&self.translate(theirs))
            }
            _ => return self.compare(simulated, real),
        };
        if agree { Ok(()) } else { Err(Difference::new(simulated, real)) }
    }

    fn pair(&mut self, ours: &str, theirs: &str) -> bool {
        if !self.to_simulated.contains_key(theirs) && self.taken.insert(ours.into()) {
            self.to_simulated.insert(theirs.into(), ours.into());
        }
        self.to_simulated.get(theirs).is_some_and(|paired| paired == ours)
    }

    fn quotes_uid(&self, key: &str) -> bool {
        key.starts_with("k:") && self.translate(key) != key
    }

    /// Real text, with the uids and resource versions that it quotes in the simulator's terms.
    fn translate(&self, text: &str) -> String {
        let is_break = |letter: char| !letter.is_ascii_alphanumeric() && letter != '-';
        let quotes_versions = text.contains("ResourceVersion");
        let words = text.split_inclusive(is_break).flat_map(|piece| {
            let (word, rest) = piece.split_at(piece.trim_end_matches(is_break).len());
            let paired =
                self.to_simulated.get(word).filter(|_| quotes_versions || word.contains('-'));
            [paired.map_or(word, String::as_str), rest]
        });
        words.collect()
    }
}

/// The server sorts these by the second of each write, and real writes may or may not share one.
fn by_manager(entries: &Value) -> Value {
    let mut entries = entries.clone();
    if let Some(list) = entries.as_array_mut() {
        list.sort_by_key(|it| {
            ["manager", "operation", "subresource"].map(|key| it[key].to_string())
        });
    }
    entries
}

/// The server checks an update's metadata two or three times over, and lists what it finds each time.
fn without_repeats(causes: &Value) -> Value {
    let Some(list) = causes.as_array() else { return causes.clone() };
    let firsts = list.iter().enumerate().filter(|(index, cause)| !list[..*index].contains(cause));
    firsts.map(|(_, cause)| cause.clone()).collect()
}

/// Drops what Go prints in its own way: an immutable struct, the diff of a Pod's spec, and a patch or
/// its result.
fn without_go_structs(message: &str) -> Cow<'_, str> {
    static STRUCTS: LazyLock<Regex> = LazyLock::new(|| {
        let patterns = [
            r"\{\S*\}(: field is immutable)",
            r"(previously negative\))(?:\n[-+@ ].*)+\n",
            r#"Invalid value: ".*"(: strict decoding error)"#,
        ];
        Regex::new(&patterns.join("|")).expect("the pattern is valid")
    });
    STRUCTS.replace_all(message, "$1$2$3")
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    fn object(uid: &str, version: &str, deleted: &str) -> Value {
        json!({"name": "a", "uid": uid, "resourceVersion": version, "deletionTimestamp": deleted})
    }

    fn after_first_sight(simulated: &Value, real: &Value) -> Option<String> {
        let mut pairs = Pairs::default();
        pairs.compare(&object("s-1", "5", "noon"), &object("r-1", "900", "dusk")).unwrap();
        pairs.compare(simulated, real).err().map(|difference| difference.path)
    }

    #[test]
    fn a_version_must_change_on_both_sides_or_on_neither() {
        let differs = |ours, theirs| {
            after_first_sight(&object("s-1", ours, "noon"), &object("r-1", theirs, "dusk"))
        };
        assert_eq!(differs("5", "900"), None);
        assert_eq!(differs("6", "950"), None);
        assert_eq!(differs("6", "900").as_deref(), Some("/resourceVersion"));
        assert_eq!(differs("5", "950").as_deref(), Some("/resourceVersion"));
    }

    #[test]
    fn a_real_uid_or_time_cannot_change_alone() {
        let differs = |real| after_first_sight(&object("s-1", "5", "noon"), &real);
        assert_eq!(differs(object("r-2", "900", "dusk")).as_deref(), Some("/uid"));
        assert_eq!(differs(object("r-1", "900", "dawn")).as_deref(), Some("/deletionTimestamp"));
    }

    #[test]
    fn messages_are_compared_with_their_uids_and_versions_translated() {
        let real = json!("ResourceVersion (900) of r-1.");
        assert_eq!(after_first_sight(&json!("ResourceVersion (5) of s-1."), &real), None);
        assert!(after_first_sight(&json!("ResourceVersion (6) of s-1."), &real).is_some());
        assert!(after_first_sight(&json!("5 seconds"), &json!("900 seconds")).is_some());
    }

    #[test]
    fn null_differs_from_absent() {
        assert_eq!(after_first_sight(&json!({"a": null}), &json!({})).as_deref(), Some("/a"));
    }
}
