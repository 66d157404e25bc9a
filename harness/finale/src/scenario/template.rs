//! Fills in the `${...}` expressions of repeated steps.

use std::collections::BTreeMap;

use serde_json::{Map, Value};

use super::cel::{CelError, Expression};
use crate::input::InvalidInput;

#[derive(Debug, thiserror::Error)]
pub(crate) enum TemplateError {
    #[error("`{0}` has a `${{` with no `}}`; write `$${{` for a literal one")]
    Unclosed(String),
    #[error("in `{0}`, `${{{{...}}}}` must be the whole of a value")]
    PartialValue(String),
    #[error("cannot fill in {0}: {1}")]
    Fill(String, #[source] CelError),
    #[error("`if` only works in a `repeat` or an actor")]
    MisplacedCondition,
    #[error("cannot evaluate `{0}`: {1}")]
    Condition(String, #[source] CelError),
}

impl InvalidInput for TemplateError {}

/// The variables of a template: the indexes of the enclosing `repeat`s, and an actor's objects.
/// Where there are none, text is not a template and is left as it is.
#[derive(Clone, Debug, Default)]
pub(crate) struct Scope {
    pub variables: Vec<(String, Value)>,
    /// The values are not known yet, so each expression is only checked.
    pub is_dry_run: bool,
    compiled: BTreeMap<String, Expression>,
}

impl Scope {
    pub fn compile(&mut self, text: &str) -> Result<Expression, CelError> {
        if !self.compiled.contains_key(text) {
            self.compiled.insert(text.to_owned(), Expression::compile(text)?);
        }
        Ok(self.compiled[text].clone())
    }

    pub fn text(&mut self, template: &str) -> Result<String, TemplateError> {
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
            let (expression, after) =
                after.split_once('}').ok_or_else(|| TemplateError::Unclosed(template.into()))?;
            if expression.starts_with('{') {
                return Err(TemplateError::PartialValue(template.into()));
            }
            let value = self.evaluate(expression, "x".to_owned(), Expression::text_value);
            filled += &value
                .map_err(|cause| TemplateError::Fill(format!("`${{{expression}}}`"), cause))?;
            rest = after;
        }
        Ok(filled + rest)
    }

    /// Whether a step's `if` lets it play.
    pub fn allows(&mut self, condition: &str) -> Result<bool, TemplateError> {
        if self.variables.is_empty() {
            return Err(TemplateError::MisplacedCondition);
        }
        self.evaluate(condition, true, Expression::is_true)
            .map_err(|cause| TemplateError::Condition(condition.into(), cause))
    }

    /// A dry run only checks the expression, and returns `placeholder`.
    fn evaluate<T>(
        &mut self,
        text: &str,
        placeholder: T,
        read: impl FnOnce(&Expression, &[(String, Value)]) -> Result<T, CelError>,
    ) -> Result<T, CelError> {
        let expression = self.compile(text)?;
        if !self.is_dry_run {
            return read(&expression, &self.variables);
        }
        let names = Vec::from_iter(self.variables.iter().map(|(name, _)| name.as_str()));
        expression.check_variables(&names).map(|_| placeholder)
    }

    pub fn value(&mut self, template: &Value) -> Result<Value, TemplateError> {
        let whole = template.as_str().and_then(|text| text.strip_prefix("${{")?.strip_suffix("}}"));
        if let Some(expression) = whole.filter(|_| !self.variables.is_empty()) {
            return self
                .evaluate(expression, Value::Null, Expression::json_value)
                .map_err(|cause| TemplateError::Fill(template.to_string(), cause));
        }
        match template {
            Value::String(text) => self.text(text).map(Value::String),
            Value::Array(items) => items.iter().map(|item| self.value(item)).collect(),
            Value::Object(fields) => self.object(fields),
            other => Ok(other.clone()),
        }
    }

    pub fn object(&mut self, fields: &Map<String, Value>) -> Result<Value, TemplateError> {
        fields.iter().map(|(name, value)| Ok((self.text(name)?, self.value(value)?))).collect()
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn fill(template: &str) -> Result<String, TemplateError> {
        Scope { variables: vec![("i".to_owned(), 7.into())], ..Scope::default() }.text(template)
    }

    #[test]
    fn expressions_become_text() {
        assert_eq!(fill("a-${i}-${i % 4}-${i > 3 ? 'x' : 'y'}").unwrap(), "a-7-3-x");
    }

    #[test]
    fn double_braces_keep_the_type() {
        let mut scope = Scope { variables: vec![("i".to_owned(), 7.into())], ..Scope::default() };
        let filled =
            scope.value(&serde_json::json!(["${{ i }}", "${{ [{'a': i > 1}, null] }}", "${i}"]));
        assert_eq!(filled.unwrap(), serde_json::json!([7, [{"a": true}, null], "7"]));
        assert!(
            scope
                .value(&"a ${{i}}".into())
                .unwrap_err()
                .to_string()
                .contains("the whole of a value")
        );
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
