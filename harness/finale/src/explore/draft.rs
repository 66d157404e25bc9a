//! A self-contained copy of a scenario that can be edited, played and saved.

use std::{
    cmp::Reverse,
    path::{Path, PathBuf},
};

use serde_json::{Value, json};

use super::injection::Injection;
use crate::{
    input::InputError,
    plan::{BUILT_INS, Plan},
    scenario::{fault::Effect, manifest::Manifest, yaml},
};

/// Marks the steps that exploration added. It is never written.
const ADDED: &str = "$added";

#[derive(Clone, Debug)]
pub(super) struct Draft {
    pub document: Value,
}

impl Draft {
    /// With its manifests inline, and its other paths valid from `folder`.
    pub fn of(plan: &Plan, folder: &Path) -> Result<Self, InputError> {
        let source = &plan.source;
        let mut document = crate::scenario::parse::documents::<Value>(source)?
            .into_iter()
            .next()
            .unwrap_or_default();
        let paths = Paths { from: source.folder(), to: folder };
        if let Some(setup) = document.get_mut("setup") {
            paths.inline(setup, false)?;
        }
        paths.inline_in_steps(&mut document["steps"], false)?;
        for actor in items(&mut document, "actors") {
            for key in ["steps", "cleanup"] {
                actor.get_mut(key).map(|steps| paths.inline_in_steps(steps, true)).transpose()?;
            }
        }
        for (entry, named) in items(&mut document, "controllers").zip(&plan.controllers) {
            entry.get_mut("with").map(|options| paths.rebase(options, &named.paths)).transpose()?;
            if named.is_program() {
                let own = Path::new(entry["workingDir"].as_str().unwrap_or("."));
                entry["workingDir"] = Path::new(".")
                    .join(paths.relative(own)?)
                    .components()
                    .as_path()
                    .to_string_lossy()
                    .into();
            }
        }
        let name = source.path.file_name().unwrap_or_default().to_string_lossy();
        document["description"] =
            format!("A failure of {name}, found and shrunk by Finale.").into();
        document["snapshot"] = false.into();
        document.as_object_mut().map(|keys| keys.remove("seed"));
        Ok(Self { document })
    }

    pub fn steps(&self) -> &[Value] {
        self.document["steps"].as_array().map_or(&[], Vec::as_slice)
    }

    pub fn edit_steps<T>(&mut self, edit: impl FnOnce(&mut Vec<Value>) -> T) -> Option<T> {
        self.document["steps"].as_array_mut().map(edit)
    }

    pub fn with(&self, injections: &[Injection]) -> Self {
        let added = injections.iter().flat_map(Injection::written);
        let mut added = Vec::from_iter(added.map(|(position, step)| (position, json!(step))));
        // A release belongs to the step before it, and a fault to the step after it.
        let release = |step: &Value| step["release"].as_str().map(str::to_owned);
        added.sort_by_key(|(position, step)| (*position, Reverse(release(step))));
        added.dedup_by(|step, earlier| step == earlier && step.1.get("release").is_some());
        let mut draft = self.clone();
        draft.edit_steps(|steps| {
            for (position, mut step) in added.into_iter().rev() {
                let is_release = step.get("release").is_some();
                let armed =
                    self.steps()[position..].iter().take_while(|it| is_fault(it) && !is_release);
                step[ADDED] = true.into();
                steps.insert(position + armed.count(), step);
            }
        });
        draft
    }

    /// Without the faults that were added.
    pub fn undisturbed(&self) -> Self {
        let mut draft = self.clone();
        draft.edit_steps(|steps| steps.retain(|step| !is_added(step)));
        draft
    }

    /// Without the added faults that name one of the control plane's own controllers, if it has any.
    pub fn without_control_plane_faults(&self) -> Option<Self> {
        let orders_it = |step: &Value| {
            let mut parties =
                ["hold", "until"].into_iter().filter_map(|key| step[key]["by"].as_str());
            is_added(step) && parties.any(|by| BUILT_INS.contains(&by))
        };
        let mut draft = self.clone();
        draft.edit_steps(|steps| steps.retain(|step| !orders_it(step)));
        (draft.steps().len() < self.steps().len()).then_some(draft)
    }

    /// Without any expectation that an Event was recorded.
    pub fn without_event_expectations(&self) -> Self {
        fn strip(value: &mut Value) {
            if let Some(Value::Object(expected)) = value.get_mut("expect") {
                expected.retain(|_, details| {
                    details
                        .as_object_mut()
                        .is_none_or(|it| it.remove("events").is_none() || !it.is_empty())
                });
                if expected.is_empty() {
                    let settles = value["settle"] != false;
                    *value = if settles {
                        json!({"wait": "0s"})
                    } else {
                        json!({"wait": "0s", "settle": false})
                    };
                }
            }
            nested_steps(value).into_iter().for_each(strip);
        }
        let mut draft = self.clone();
        strip(&mut draft.document["steps"]);
        draft
    }

    pub fn text(&self) -> Result<String, yaml::WriteError> {
        let mut draft = self.clone();
        draft.edit_steps(|steps| {
            steps
                .iter_mut()
                .filter_map(Value::as_object_mut)
                .for_each(|step| drop(step.remove(ADDED)));
        });
        yaml::to_string(&draft.document)
    }
}

pub(super) fn is_added(step: &Value) -> bool {
    step.get(ADDED).is_some()
}

pub(super) fn is_fault(step: &Value) -> bool {
    Effect::ALL.iter().any(|effect| step.get(effect.key()).is_some())
}

fn items<'a>(value: &'a mut Value, key: &str) -> impl Iterator<Item = &'a mut Value> + use<'a> {
    value.get_mut(key).and_then(Value::as_array_mut).into_iter().flatten()
}

/// The entries of a list of steps, or those that a step holds.
fn nested_steps(value: &mut Value) -> Vec<&mut Value> {
    match value {
        Value::Array(steps) => steps.iter_mut().collect(),
        step if step.get("repeat").is_some() => items(&mut step["repeat"], "steps").collect(),
        step if step.get("otherwise").is_some() => items(step, "otherwise").collect(),
        step => items(step, "parallel").collect(),
    }
}

struct Paths<'a> {
    from: &'a Path,
    to: &'a Path,
}

impl Paths<'_> {
    fn inline_in_steps(&self, value: &mut Value, is_template: bool) -> Result<(), InputError> {
        if let Some(manifests) = value.get_mut("apply") {
            self.inline(manifests, is_template)?;
        }
        let is_template = is_template || value.get("repeat").is_some();
        nested_steps(value).into_iter().try_for_each(|step| self.inline_in_steps(step, is_template))
    }

    fn inline(&self, manifests: &mut Value, is_template: bool) -> Result<(), InputError> {
        let entries = match manifests.take() {
            Value::Array(entries) => entries,
            entry => vec![entry],
        };
        let mut inline = Vec::new();
        for entry in entries {
            match entry.as_str() {
                None => inline.push(entry),
                Some(path) if is_template && path.contains("${") => {
                    inline.push(self.relative(Path::new(path))?.to_string_lossy().into());
                }
                Some(path) => {
                    let objects = Manifest::read(&self.from.join(path))?;
                    let objects = objects.iter().map(Manifest::value);
                    inline.extend(objects.map(|it| if is_template { literal(it) } else { it }));
                }
            }
        }
        *manifests = inline.into();
        Ok(())
    }

    fn rebase(&self, option: &mut Value, paths: &[PathBuf]) -> Result<(), InputError> {
        match option {
            Value::String(text) if paths.iter().any(|path| path == Path::new(text)) => {
                *text = self.relative(Path::new(text))?.to_string_lossy().into_owned();
                Ok(())
            }
            Value::Array(items) => items.iter_mut().try_for_each(|item| self.rebase(item, paths)),
            Value::Object(fields) => fields.values_mut().try_for_each(|it| self.rebase(it, paths)),
            _ => Ok(()),
        }
    }

    fn relative(&self, path: &Path) -> Result<PathBuf, InputError> {
        let real = |folder: &Path| {
            std::fs::canonicalize(folder.join("."))
                .map_err(|cause| InputError::in_file(folder, cause))
        };
        let from = real(self.from)?;
        Ok(pathdiff::diff_paths(&from, real(self.to)?).unwrap_or(from).join(path))
    }
}

/// A file's text is never filled in, so in a template its `${` has to be escaped.
fn literal(value: Value) -> Value {
    let escape = |text: String| text.replace("${", "$${");
    match value {
        Value::String(text) => escape(text).into(),
        Value::Array(items) => items.into_iter().map(literal).collect(),
        Value::Object(fields) => fields.into_iter().map(|(k, v)| (escape(k), literal(v))).collect(),
        other => other,
    }
}
