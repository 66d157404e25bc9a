//! Who owns which field after a write that is not an apply.

use serde_json::{Map, Value};

use super::Writer;
use super::field_set::FieldSet;
use super::managers::{self, Manager, Managers};
use super::typed::{self, Difference};
use crate::schema::Schema;

/// Sets the `managedFields` of `new` for a create, an update or any patch but apply.
///
/// Call it on the pruned and defaulted body, before the kind's own rules reset or add anything. It
/// takes the old entries from `old` when `new` has none, and always for a subresource, so a status
/// write must keep the `managedFields` set here. A write that changes nothing leaves them as they were.
pub fn record_update(schema: &Schema, old: Option<&Value>, new: &mut Value, writer: &Writer) {
    let root = schema.root();
    let stored = || old.map(|old| Managers::of(old, root)).unwrap_or_default();
    let mut managers = match managers::entries_of(new).and_then(Value::as_array) {
        Some(sent) if writer.subresource.is_none() => match &sent[..] {
            [] => Managers::default(),
            [only] if only.as_object().is_some_and(Map::is_empty) => Managers::default(),
            _ => Some(Managers::of(new, root))
                .filter(|sent| !sent.0.is_empty())
                .unwrap_or_else(stored),
        },
        _ => stored(),
    };
    managers::set_entries(new, None);
    // Tracking starts with the object's creation or its first apply, and never in between.
    if managers.0.is_empty() && old.is_some() {
        return;
    }
    let misfits = |object: &Value| !typed::check(root, object, true).is_empty();
    // The server forgets every owner of an object that does not fit its type.
    if schema.go_name().is_none() && (misfits(new) || old.is_some_and(misfits)) {
        return;
    }
    match old {
        Some(old) => update(schema, old, new, writer, &mut managers),
        None => update(schema, &schema.blank(), new, writer, &mut managers),
    }
    managers.write_to(new);
}

pub(super) fn update(
    schema: &Schema,
    old: &Value,
    new: &Value,
    writer: &Writer,
    managers: &mut Managers,
) {
    let difference = difference(schema, old, new, writer);
    managers.dispossess(&difference);
    let fields = without_identity(difference.changed);
    if !fields.is_empty() {
        let time = Some(writer.time.to_owned());
        managers.credit(Manager { fields, time, ..Manager::new(writer, false) });
    }
    managers.cap_updaters();
}

/// How `new` differs from `old`, in the fields that the writer's endpoint can write.
pub(super) fn difference(schema: &Schema, old: &Value, new: &Value, writer: &Writer) -> Difference {
    let Difference { changed, removed } = typed::compare(schema.root(), Some(old), Some(new));
    Difference {
        changed: writable(changed, schema, writer),
        removed: writable(removed, schema, writer),
    }
}

/// `set` without the fields that the endpoint resets. Each kind declares its own.
pub(super) fn writable(mut set: FieldSet, schema: &Schema, writer: &Writer) -> FieldSet {
    const SPEC: &[&str] = &["f:spec"];
    let reset: &[&[&str]] = match (writer.subresource, schema.go_name()) {
        (
            Some("status"),
            Some(
                "apiextensions.v1.CustomResourceDefinition"
                | "apiregistration.v1.APIService"
                | "admissionregistration.v1.ValidatingAdmissionPolicy"
                | "flowcontrol.v1.FlowSchema"
                | "flowcontrol.v1.PriorityLevelConfiguration"
                | "storage.v1.VolumeAttachment",
            ),
        ) => &[SPEC, &["f:metadata"]],
        (Some("status"), Some("apps.v1.Deployment")) => &[SPEC, &["f:metadata", "f:labels"]],
        (Some("status"), Some("core.v1.Pod")) => {
            &[SPEC, &["f:metadata", "f:deletionTimestamp"], &["f:metadata", "f:ownerReferences"]]
        }
        (Some("status"), _) => &[SPEC],
        _ if writer.has_status => &[&["f:status"]],
        _ => &[],
    };
    reset.iter().for_each(|path| set.remove_tree(path));
    set
}

/// `set` without the fields that say which object this is. No one owns those.
pub(super) fn without_identity(mut set: FieldSet) -> FieldSet {
    for step in ["f:apiVersion", "f:kind", "f:metadata"] {
        set.remove_member(&[step]);
    }
    for step in [
        "f:name",
        "f:namespace",
        "f:uid",
        "f:resourceVersion",
        "f:generation",
        "f:creationTimestamp",
        "f:selfLink",
        "f:managedFields",
    ] {
        set.remove_member(&["f:metadata", step]);
    }
    set
}

/// Undoes new `managedFields` times if they are all that differs, so that the write is a no-op.
///
/// Call it last, just before comparing `new` with `old`: a write whose changes were all reset or
/// defaulted away has still touched its manager's time.
pub fn ignore_time_only_change(old: &Value, new: &mut Value) {
    let [old_entries, new_entries] = [old, new].map(|it| typed::items(managers::entries_of(it)));
    if old_entries != new_entries
        && old_entries.len() == new_entries.len()
        && equal_but_for(old, new, "metadata")
        && equal_but_for(&old["metadata"], &new["metadata"], "managedFields")
        && old_entries.iter().zip(new_entries).all(|(old, new)| equal_but_for(old, new, "time"))
    {
        managers::set_entries(new, Some(old_entries.into()));
    }
}

fn equal_but_for(a: &Value, b: &Value, ignored: &str) -> bool {
    let within = |a, b: &Value| {
        typed::entries(Some(a)).all(|(key, entry)| key == ignored || b.get(key) == Some(entry))
    };
    within(a, b) && within(b, a)
}
