//! Fills in the `${...}` expressions of repeated steps.

use std::collections::BTreeMap;

use serde_json::{Map, Value};

use crate::cel::Expression;

/// The indexes of the enclosing `repeat`s, and an actor's objects. With none, text is left as it is.
#[derive(Clone, Debug, Default)]
pub(crate) struct Scope {
    pub variables: Vec<(String, Value)>,
    /// The values are not known yet, so each expression is only checked.
    pub is_rehearsal: bool,
    compiled: BTreeMap<String, Expression>,
}

impl Scope {
    pub fn compile(&mut self, text: &str) -> Result<Expression, String> {
        if !self.compiled.contains_key(text) {
            self.compiled.insert(text.to_owned(), Expression::compile(text)?);
        }
        Ok(self.compiled[text].clone())
    }

    pub fn text(&mut self, template: &str) -> Result<String, String> {
        if self.variables.is_empty() {
            return Ok(template.to_owned());
        }
        let (mut filled, mut rest) = (String::new(), template);
        while let Some((before, after)) = rest.split_once("${") {
            filled.push_str(before);
            if before.ends_with('$') {
                filled.push('{');
                rest = after;
                continue;
            }
            let (expression, after) = after.split_once('}').ok_or_else(|| {
                format!("`{template}` has a `${{` with no `}}`; write `$${{` for a literal one")
            })?;
            let compiled = self.compile(expression)?;
            let value = if self.is_rehearsal {
                let names = Vec::from_iter(self.variables.iter().map(|(name, _)| name.as_str()));
                compiled.about(&names).map(|_| "x".to_owned())
            } else {
                compiled.text_value(&self.variables)
            };
            filled +=
                &value.map_err(|cause| format!("cannot fill in `${{{expression}}}`: {cause}"))?;
            rest = after;
        }
        Ok(filled + rest)
    }

    pub fn value(&mut self, template: &Value) -> Result<Value, String> {
        match template {
            Value::String(text) => self.text(text).map(Value::String),
            Value::Array(items) => items.iter().map(|item| self.value(item)).collect(),
            Value::Object(fields) => self.object(fields),
            other => Ok(other.clone()),
        }
    }

    pub fn object(&mut self, fields: &Map<String, Value>) -> Result<Value, String> {
        fields.iter().map(|(name, value)| Ok((self.text(name)?, self.value(value)?))).collect()
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn fill(template: &str) -> Result<String, String> {
        Scope { variables: vec![("i".to_owned(), 7.into())], ..Scope::default() }.text(template)
    }

    #[test]
    fn expressions_become_text() {
        assert_eq!(fill("a-${i}-${i % 4}-${i > 3 ? 'x' : 'y'}").unwrap(), "a-7-3-x");
    }

    #[test]
    fn other_text_is_left_alone() {
        assert_eq!(fill("$i $${HOME} {i}").unwrap(), "$i ${HOME} {i}");
        assert_eq!(Scope::default().text("${HOME} $${").unwrap(), "${HOME} $${");
    }

    #[test]
    fn a_bad_expression_is_an_error() {
        for template in ["${j}", "${i", "${}", "${i / 0}", "${[i]}"] {
            assert!(fill(template).is_err(), "{template}");
        }
    }
}
