//! CEL expressions over JSON values, with the functions that Kubernetes adds.

use std::{
    collections::HashMap,
    panic::{AssertUnwindSafe, catch_unwind},
    sync::{Arc, LazyLock},
};

use kube_cel::{
    KubeCelExt,
    cel::{
        Context, ExecutionError, IdedExpr, Program, Value as Cel,
        common::ast::{CallExpr, EntryExpr, Expr, LiteralValue, operators::INDEX},
    },
};
use serde_json::Value;

use crate::{input::InvalidInput, util::panics};

static FUNCTIONS: LazyLock<Context<'static>> = LazyLock::new(|| Context::default().with_all());

/// Builds the table of functions now, instead of on first use.
pub(crate) fn prepare() {
    LazyLock::force(&FUNCTIONS);
}

/// The parser and the interpreter recurse once for each operator and bracket.
const MAX_LENGTH: usize = 2000;
const PARSER_STACK: usize = 256 << 20;
/// The interpreter runs on the caller's stack, where an unoptimised frame takes some 20 KiB.
const MAX_DEPTH: usize = 50;

#[derive(Debug, PartialEq, thiserror::Error)]
pub(crate) enum CelError {
    #[error("a CEL expression is limited to {MAX_LENGTH} bytes")]
    TooLong,
    #[error("`{0}` is not valid CEL: it is past the limit of {MAX_DEPTH} levels of operators")]
    TooDeep(String),
    #[error("`{text}` is not valid CEL: {cause}")]
    Syntax { text: String, cause: String },
    #[error("CEL does not know `{name}` here, only `{known}`")]
    UnknownVariable { name: String, known: String },
    #[error("a value is of the wrong type, as when a field of null is read")]
    OperandType,
    #[error(transparent)]
    Execute(ExecutionError),
    #[error("{}", crate::util::needs_feature!("a URL function", "cel-url"))]
    UrlFunction,
    #[error("it cannot be evaluated")]
    Panicked,
    #[error("it gives {actual}, {wanted}")]
    ResultType { actual: String, wanted: &'static str },
}

impl InvalidInput for CelError {}

type Result<T> = std::result::Result<T, CelError>;

#[derive(Clone, Debug)]
pub(crate) struct Expression {
    pub text: String,
    tree: Arc<IdedExpr>,
}

impl Expression {
    pub fn compile(text: &str) -> Result<Self> {
        if text.len() > MAX_LENGTH {
            return Err(CelError::TooLong);
        }
        let syntax = |cause: String| CelError::Syntax { text: text.to_owned(), cause };
        let parse = || {
            let program = Program::compile(text).map_err(|errors| {
                syntax(errors.errors.first().map(|error| error.msg.clone()).unwrap_or_default())
            })?;
            strict(program.expression().clone(), text, 0)
        };
        // The parser's frames are large, and it panics on some malformed input.
        let tree = std::thread::scope(|scope| {
            let parser = std::thread::Builder::new().stack_size(PARSER_STACK);
            let parser = parser.spawn_scoped(scope, || panics::divert(Arc::new(drop), parse));
            let parsed = parser.map_err(|cause| syntax(cause.to_string()))?.join();
            parsed.map_err(|_| syntax("syntax error".to_owned()))?
        })?;
        Ok(Self { text: text.to_owned(), tree: Arc::new(tree) })
    }

    /// Fails if a trial evaluation reaches a variable that is not one of `variables`.
    pub fn check_variables(self, variables: &[&str]) -> Result<Self> {
        let blank = |name: &&str| ((*name).to_owned(), Value::Object(serde_json::Map::new()));
        match self.evaluate(&Vec::from_iter(variables.iter().map(blank))) {
            Err(CelError::Execute(ExecutionError::UndeclaredReference(name))) => {
                let (name, known) = (name.to_string(), variables.join("`, `"));
                Err(CelError::UnknownVariable { name, known })
            }
            _ => Ok(self),
        }
    }

    pub fn is_true(&self, variables: &[(String, Value)]) -> Result<bool> {
        match self.evaluate(variables)? {
            Cel::Bool(value) => Ok(value),
            other => Err(wrong_type(&other, "not true or false")),
        }
    }

    pub fn text_value(&self, variables: &[(String, Value)]) -> Result<String> {
        match self.evaluate(variables)? {
            Cel::String(text) => Ok(text.to_string()),
            Cel::Int(number) => Ok(number.to_string()),
            Cel::UInt(number) => Ok(number.to_string()),
            Cel::Bool(value) => Ok(value.to_string()),
            other => Err(wrong_type(&other, "not text or a whole number")),
        }
    }

    pub fn json_value(&self, variables: &[(String, Value)]) -> Result<Value> {
        as_json(&self.evaluate(variables)?)
    }

    fn evaluate(&self, variables: &[(String, Value)]) -> Result<Cel> {
        let mut scope = FUNCTIONS.new_inner_scope();
        for (name, value) in variables {
            scope.add_variable_from_value(name, convert(value));
        }
        let execute = AssertUnwindSafe(|| Cel::resolve(&self.tree, &scope));
        let result = panics::divert(Arc::new(drop), || catch_unwind(execute));
        result.map_err(|_| CelError::Panicked)?.map_err(|error| match error {
            ExecutionError::NoSuchOverload => CelError::OperandType,
            error => CelError::Execute(error),
        })
    }
}

fn wrong_type(value: &Cel, wanted: &'static str) -> CelError {
    CelError::ResultType { actual: value.type_of().to_string(), wanted }
}

/// Rewrites each `a.b` as `a["b"]`. Where `a` is not a map, the interpreter evaluates the first to
/// `false`, which would hide a mistake, and the second to an error.
fn strict(mut tree: IdedExpr, text: &str, depth: usize) -> Result<IdedExpr> {
    if depth > MAX_DEPTH {
        return Err(CelError::TooDeep(text.to_owned()));
    }
    if let Expr::Call(call) = &tree.expr
        && matches!(call.func_name.as_str(), "url" | "isURL")
        && !cfg!(feature = "cel-url")
    {
        return Err(CelError::UrlFunction);
    }
    let children = match &mut tree.expr {
        Expr::Call(call) => call.target.as_deref_mut().into_iter().chain(&mut call.args).collect(),
        Expr::Comprehension(each) => {
            vec![&mut each.iter_range, &mut each.loop_cond, &mut each.loop_step, &mut each.result]
        }
        Expr::List(list) => list.elements.iter_mut().collect(),
        Expr::Map(map) => {
            Vec::from_iter(map.entries.iter_mut().flat_map(|entry| match &mut entry.expr {
                EntryExpr::MapEntry(entry) => vec![&mut entry.key, &mut entry.value],
                EntryExpr::StructField(field) => vec![&mut field.value],
            }))
        }
        Expr::Select(select) => vec![&mut *select.operand],
        _ => Vec::new(),
    };
    for child in children {
        *child = strict(std::mem::take(child), text, depth + 1)?;
    }
    if let Expr::Select(select) = &mut tree.expr
        && !select.test
    {
        let field = Expr::Literal(LiteralValue::String(select.field.as_str().into()));
        let args =
            vec![std::mem::take(&mut *select.operand), IdedExpr { id: tree.id, expr: field }];
        tree.expr = Expr::Call(CallExpr { func_name: INDEX.to_owned(), target: None, args });
    }
    Ok(tree)
}

/// Through serde a positive number would become a `uint`, which CEL will not mix with `int`.
fn convert(value: &Value) -> Cel {
    match value {
        Value::Null => Cel::Null,
        Value::Bool(value) => Cel::Bool(*value),
        Value::Number(number) => number
            .as_i64()
            .map_or_else(|| Cel::Float(number.as_f64().unwrap_or(f64::NAN)), Cel::Int),
        Value::String(text) => text.clone().into(),
        Value::Array(items) => Cel::List(Arc::new(items.iter().map(convert).collect())),
        Value::Object(fields) => {
            let fields = fields.iter().map(|(name, value)| (name.clone(), convert(value)));
            fields.collect::<HashMap<_, _>>().into()
        }
    }
}

fn as_json(value: &Cel) -> Result<Value> {
    Ok(match value {
        Cel::Null => Value::Null,
        Cel::Bool(value) => (*value).into(),
        Cel::Int(number) => (*number).into(),
        Cel::UInt(number) => (*number).into(),
        Cel::Float(number) => (*number).into(),
        Cel::String(text) => text.as_str().into(),
        Cel::List(items) => items.iter().map(as_json).collect::<Result<_>>()?,
        Cel::Map(fields) => {
            let mut fields =
                Vec::from_iter(fields.map.iter().map(|(key, field)| (key.to_string(), field)));
            fields.sort_by(|(one, _), (other, _)| one.cmp(other));
            let fields = fields.into_iter().map(|(key, field)| Ok((key, as_json(field)?)));
            fields.collect::<Result<_>>()?
        }
        other => return Err(wrong_type(other, "which an object cannot contain")),
    })
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    #[test]
    fn numbers_in_an_object_mix_with_literals() {
        let object = [("object".to_owned(), json!({"spec": {"replicas": 2}}))];
        assert_eq!(
            Expression::compile("object.spec.replicas + 1 == 3").unwrap().is_true(&object),
            Ok(true)
        );
    }

    #[test]
    fn a_missing_field_is_an_error() {
        let variables =
            [("a".to_owned(), json!({"none": null, "text": "x", "list": [{"b": 1}, null]}))];
        let is_true = |text| Expression::compile(text).unwrap().is_true(&variables);
        for text in [
            "a.none.b != 1",
            "a.text.b != 1",
            "a.b != 1",
            "a.list.all(it, it.b != 2)",
            "[a.none.b] != []",
        ] {
            assert!(is_true(text).is_err(), "{text}");
        }
        for text in ["a.none == null || a.none.b", "a.list[0].b == 1", "!has(a.b)", "a.text == 'x'"]
        {
            assert_eq!(is_true(text), Ok(true), "{text}");
        }
    }

    #[test]
    fn only_a_boolean_is_a_verdict() {
        assert!(Expression::compile("'true'").unwrap().is_true(&[]).is_err());
        assert!(Expression::compile("object.a").unwrap().is_true(&[]).is_err());
    }

    #[test]
    fn malformed_expressions_are_errors() {
        for text in ["", "1 +", "a.", "((", "'", "é", "a ? b", &"(".repeat(900), &"1+".repeat(2000)]
        {
            assert!(Expression::compile(text).is_err(), "{text}");
        }
    }
}
