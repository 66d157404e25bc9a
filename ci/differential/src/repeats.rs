//! Recognises the real collector deleting one object twice, which the simulator never does.
//!
//! Two of its workers can both read an object that has `orphan` or `foregroundDeletion`. If the
//! finalizer is removed between their deletes, the second puts it back, and it is removed again.

use serde_json::Value;

/// Drops each removal of such a finalizer that the next event undoes, with that event.
/// Returns how many there were.
pub fn fold(events: &mut Vec<Value>) -> usize {
    let mut folded = 0;
    while let Some(at) = events.windows(3).position(is_undone) {
        events.drain(at + 1..at + 3);
        folded += 1;
    }
    folded
}

fn is_undone(events: &[Value]) -> bool {
    let [held, released, regained] = [0, 1, 2].map(|index| content(&events[index]));
    let mut without = held.clone();
    let Some(finalizers) = without["metadata"]["finalizers"].as_array_mut() else { return false };
    finalizers.retain(|name| name != "orphan" && name != "foregroundDeletion");
    held["metadata"]["deletionTimestamp"].is_string()
        && held != released
        && without == released
        && held == regained
}

/// The object, less what any write changes and the order of its finalizers.
fn content(event: &Value) -> Value {
    let mut object = event["object"].clone();
    let metadata = &mut object["metadata"];
    for field in ["resourceVersion", "managedFields"] {
        metadata[field] = Value::Null;
    }
    if let Some(finalizers) = metadata["finalizers"].as_array_mut() {
        finalizers.sort_by_key(Value::to_string);
    }
    object
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    fn events(states: &[&[&str]]) -> Vec<Value> {
        let event = |(version, finalizers)| {
            let metadata = json!({"deletionTimestamp": "noon", "finalizers": finalizers, "resourceVersion": version});
            json!({"object": {"metadata": metadata}})
        };
        states.iter().enumerate().map(event).collect()
    }

    #[test]
    fn a_second_delete_leaves_the_first_event_and_the_last() {
        let all = events(&[&["orphan", "a"], &["a"], &["a", "orphan"], &["a"]]);
        let mut folded = all.clone();
        assert_eq!(fold(&mut folded), 1);
        assert_eq!(folded, [all[0].clone(), all[3].clone()]);
    }

    #[test]
    fn any_other_return_of_a_finalizer_stays() {
        assert_eq!(fold(&mut events(&[&["a", "b"], &["a"], &["a", "b"]])), 0);
        assert_eq!(fold(&mut events(&[&["a", "orphan"], &["a"], &["a", "foregroundDeletion"]])), 0);
        assert_eq!(fold(&mut events(&[&["a"], &["a"], &["a"]])), 0);
    }
}
