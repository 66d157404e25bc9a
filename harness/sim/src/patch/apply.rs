//! Server-side apply.

use serde_json::Value;

use super::field_set::FieldSet;
use super::managers::{self, Manager, Managers};
use super::{Conflict, Error, Writer, merge, ownership, typed};
use crate::schema::Schema;
use crate::schema::node::Node;

const LAST_APPLIED: &str = "kubectl.kubernetes.io/last-applied-configuration";

/// Server-side apply of `applied`, exactly as it was sent, onto `current`.
///
/// The result carries its new `managedFields`, so [`record_update`](super::record_update) must not
/// follow. It has yet to be checked, pruned with [`Schema::prune_applied`] and defaulted. The
/// caller checks the kind, the name and the namespace.
pub fn apply(
    schema: &Schema,
    current: Option<&Value>,
    applied: &Value,
    writer: &Writer,
    force: bool,
) -> Result<Value, Error> {
    let root = schema.root();
    if managers::entries_of(applied).is_some_and(Value::is_array) {
        return Err(Error::BadRequest("metadata.managedFields must be nil".to_owned()));
    }
    require_fit(root, applied, "patch", false)?;
    let blank = schema.blank();
    let live = current.unwrap_or(&blank);
    require_fit(root, live, "live", true)?;

    let mut others = Managers::of(live, root);
    if others.0.is_empty() {
        let untracked = Writer { manager: "before-first-apply", ..*writer };
        ownership::update(schema, &blank, live, &untracked, &mut others);
    }
    let mut applier = Manager::new(writer, true);
    applier.fields = ownership::writable(typed::fields(root, applied), schema, writer);
    let mut merged = merge::merge(root, Some(live), applied);
    if let Some(before) = others.take(&applier) {
        applier.time = before.time;
        let mut owned = applier.fields.clone();
        others.0.iter().for_each(|other| owned.add(other.fields.clone()));
        merged = drop_abandoned(root, &merged, before.fields, owned);
    }

    let difference = ownership::difference(schema, live, &merged, writer);
    if !force {
        let mut contested = difference.changed.clone();
        if writer.manager == "kubectl" {
            contested.subtract(&client_side_fields(root, live));
        }
        require_no_conflict(&others, &contested)?;
    }
    others.dispossess(&difference);
    if merged != *live {
        applier.time = Some(writer.time.to_owned());
    }
    applier.fields = ownership::without_identity(applier.fields);
    if !applier.fields.is_empty() {
        others.0.push(applier);
    }
    if let Some(error) = schema.go_name().and_then(|_| schema.check_types(&merged).err()) {
        let object = describe(&merged);
        return Err(Error::Internal(format!(
            "failed to convert new object ({object}) to proper version: {error}"
        )));
    }
    others.write_to(&mut merged);
    if writer.manager == "kubectl" {
        refresh_last_applied(&mut merged, applied);
    }
    Ok(merged)
}

fn require_fit(
    root: &Node,
    object: &Value,
    role: &str,
    allow_duplicates: bool,
) -> Result<(), Error> {
    let violations = typed::check(root, object, allow_duplicates);
    let violations: Vec<_> =
        violations.iter().map(|(path, message)| format!("{path}: {message}")).collect();
    let violations = match &violations[..] {
        [] => return Ok(()),
        [only] => only.clone(),
        _ => format!("errors:\n  {}", violations.join("\n  ")),
    };
    let object = describe(object);
    Err(Error::Internal(format!("failed to create typed {role} object ({object}): {violations}")))
}

fn describe(object: &Value) -> String {
    let text = |pointer| object.pointer(pointer).and_then(Value::as_str).unwrap_or_default();
    let (namespace, name) = (text("/metadata/namespace"), text("/metadata/name"));
    let (api_version, kind) = (text("/apiVersion"), text("/kind"));
    let core = if api_version.contains('/') { "" } else { "/" };
    format!("{namespace}/{name}; {core}{api_version}, Kind={kind}")
}

/// Removes what the applier had `before`, unless it or another manager still owns it.
fn drop_abandoned(root: &Node, merged: &Value, before: FieldSet, owned: FieldSet) -> Value {
    let before = before.with_declared_parents(root);
    let present = |value: &Value| typed::fields(root, value).with_declared_parents(root);
    let everything = present(merged);
    let lost_by_removing = |removed: &FieldSet| {
        let mut lost = everything.clone();
        lost.subtract(&present(&merge::without(root, merged, removed)));
        lost
    };
    let mut unowned = lost_by_removing(&before);
    unowned.subtract(&owned.with_declared_parents(root));
    // What no one ever owned, such as a default, stays unless its parent goes.
    merge::without(root, merged, &lost_by_removing(&unowned).intersection(&before))
}

fn require_no_conflict(others: &Managers, changed: &FieldSet) -> Result<(), Error> {
    let mut owners: Vec<_> = others.0.iter().collect();
    owners.sort_by_key(|owner| {
        let (name, updated, version, subresource) = owner.identity();
        (name, updated, version, subresource.is_empty(), subresource)
    });
    let (mut causes, mut lines) = (Vec::new(), Vec::new());
    for owner in owners {
        let paths = owner.fields.intersection(changed).paths();
        if !paths.is_empty() {
            lines.push(format!("conflicts with {}:", owner.describe()));
        }
        for field in paths {
            lines.push(format!("- {field}"));
            causes.push(Conflict { field, message: format!("conflict with {}", owner.describe()) });
        }
    }
    let message = match &causes[..] {
        [] => return Ok(()),
        [only] => format!("Apply failed with 1 conflict: {}: {}", only.message, only.field),
        _ => format!("Apply failed with {} conflicts: {}", causes.len(), lines.join("\n")),
    };
    Err(Error::Conflicts { message, causes })
}

/// The fields that still hold what client-side `kubectl apply` gave them. kubectl may take these.
fn client_side_fields(root: &Node, live: &Value) -> FieldSet {
    let annotation = live["metadata"]["annotations"][LAST_APPLIED].as_str();
    let Some(Ok(last)) = annotation.map(serde_json::from_str::<Value>) else {
        return FieldSet::default();
    };
    let mut fields = typed::fields(root, &last);
    let since = typed::compare(root, Some(&last), Some(live));
    fields.subtract(&since.changed);
    fields.subtract(&since.removed);
    fields
}

/// Keeps kubectl's annotation current, so that its user can go back to client-side apply.
fn refresh_last_applied(merged: &mut Value, applied: &Value) {
    fn annotations(object: &mut Value) -> Option<&mut serde_json::Map<String, Value>> {
        object.pointer_mut("/metadata/annotations")?.as_object_mut()
    }
    if let Some(annotation) = annotations(merged).and_then(|all| all.get_mut(LAST_APPLIED)) {
        let mut applied = applied.clone();
        annotations(&mut applied).map(|all| all.remove(LAST_APPLIED));
        *annotation = format!("{applied}\n").into();
    }
}
