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

static FUNCTIONS: LazyLock<Context<'static>> = LazyLock::new(|| Context::default().with_all());

/// Builds the table of functions now, instead of on first use.
pub(crate) fn prepare() {
    LazyLock::force(&FUNCTIONS);
}

/// The parser and the interpreter recurse once for each operator and bracket.
const LONGEST: usize = 2000;
const STACK: usize = 256 << 20;
/// The interpreter runs on the caller's stack, where an unoptimised frame takes some 20 KiB.
const DEEPEST: usize = 50;

#[derive(Clone, Debug)]
pub(crate) struct Expression {
    pub text: String,
    tree: Arc<IdedExpr>,
}

impl Expression {
    pub fn compile(text: &str) -> Result<Self, String> {
        if text.len() > LONGEST {
            return Err(format!("a CEL expression is limited to {LONGEST} bytes"));
        }
        let invalid = |cause: &str| format!("`{text}` is not valid CEL: {cause}");
        // The parser's frames are large, and it panics on some malformed input.
        let parsed = std::thread::scope(|scope| {
            let parser = std::thread::Builder::new().stack_size(STACK).spawn_scoped(scope, || {
                crate::util::panics::divert(Arc::new(drop), || {
                    let program = Program::compile(text).map_err(|errors| {
                        errors.errors.first().map(|error| error.msg.clone()).unwrap_or_default()
                    })?;
                    strict(program.expression().clone(), 0)
                })
            });
            parser
                .map_err(|error| error.to_string())?
                .join()
                .map_err(|_| "syntax error".to_owned())?
        });
        Ok(Self { text: text.to_owned(), tree: Arc::new(parsed.map_err(|cause| invalid(&cause))?) })
    }

    /// Refuses an expression that is seen to use any name but those of `variables`.
    pub fn about(self, variables: &[&str]) -> Result<Self, String> {
        let blank = |name: &&str| ((*name).to_owned(), Value::Object(serde_json::Map::new()));
        match self.execute(&Vec::from_iter(variables.iter().map(blank))) {
            Err(Some(ExecutionError::UndeclaredReference(name))) => {
                let known = variables.join("`, `");
                Err(format!("CEL does not know `{name}` here, only `{known}`"))
            }
            _ => Ok(self),
        }
    }

    pub fn holds(&self, variables: &[(String, Value)]) -> Result<bool, String> {
        match self.evaluate(variables)? {
            Cel::Bool(holds) => Ok(holds),
            other => Err(format!("it gives {}, not true or false", other.type_of())),
        }
    }

    pub fn text_value(&self, variables: &[(String, Value)]) -> Result<String, String> {
        match self.evaluate(variables)? {
            Cel::String(text) => Ok(text.to_string()),
            Cel::Int(number) => Ok(number.to_string()),
            Cel::UInt(number) => Ok(number.to_string()),
            Cel::Bool(value) => Ok(value.to_string()),
            other => Err(format!("it gives {}, not text or a whole number", other.type_of())),
        }
    }

    pub fn json_value(&self, variables: &[(String, Value)]) -> Result<Value, String> {
        as_json(&self.evaluate(variables)?)
    }

    fn evaluate(&self, variables: &[(String, Value)]) -> Result<Cel, String> {
        let describe = |error: Option<ExecutionError>| match error {
            None => "it cannot be evaluated".to_owned(),
            Some(ExecutionError::NoSuchOverload) => {
                "a value is of the wrong type, as when a field of null is read".to_owned()
            }
            Some(error) => error.to_string(),
        };
        self.execute(variables).map_err(describe)
    }

    /// The error is `None` if the interpreter panicked.
    fn execute(&self, variables: &[(String, Value)]) -> Result<Cel, Option<ExecutionError>> {
        let mut scope = FUNCTIONS.new_inner_scope();
        for (name, value) in variables {
            scope.add_variable_from_value(name, convert(value));
        }
        let execute = AssertUnwindSafe(|| Cel::resolve(&self.tree, &scope));
        let result = crate::util::panics::divert(Arc::new(drop), || catch_unwind(execute));
        result.map_err(|_| None)?.map_err(Some)
    }
}

/// The interpreter makes `false` of a field of null, or of anything but a map. An index is an error.
fn strict(mut tree: IdedExpr, depth: usize) -> Result<IdedExpr, String> {
    if depth > DEEPEST {
        return Err(format!("it is past the limit of {DEEPEST} levels of operators"));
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
        *child = strict(std::mem::take(child), depth + 1)?;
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

fn as_json(value: &Cel) -> Result<Value, String> {
    Ok(match value {
        Cel::Null => Value::Null,
        Cel::Bool(value) => (*value).into(),
        Cel::Int(number) => (*number).into(),
        Cel::UInt(number) => (*number).into(),
        Cel::Float(number) => (*number).into(),
        Cel::String(text) => text.as_str().into(),
        Cel::List(items) => items.iter().map(as_json).collect::<Result<_, _>>()?,
        Cel::Map(fields) => {
            let mut fields =
                Vec::from_iter(fields.map.iter().map(|(key, it)| (key.to_string(), it)));
            fields.sort_by(|(one, _), (other, _)| one.cmp(other));
            let fields = fields.into_iter().map(|(key, field)| Ok((key, as_json(field)?)));
            fields.collect::<Result<_, String>>()?
        }
        other => return Err(format!("it gives {}, which an object cannot hold", other.type_of())),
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
            Expression::compile("object.spec.replicas + 1 == 3").unwrap().holds(&object),
            Ok(true)
        );
    }

    #[test]
    fn a_field_of_what_has_none_is_an_error() {
        let variables =
            [("a".to_owned(), json!({"none": null, "text": "x", "list": [{"b": 1}, null]}))];
        let holds = |text| Expression::compile(text).unwrap().holds(&variables);
        for text in [
            "a.none.b != 1",
            "a.text.b != 1",
            "a.b != 1",
            "a.list.all(it, it.b != 2)",
            "[a.none.b] != []",
        ] {
            assert!(holds(text).is_err(), "{text}");
        }
        for text in ["a.none == null || a.none.b", "a.list[0].b == 1", "!has(a.b)", "a.text == 'x'"]
        {
            assert_eq!(holds(text), Ok(true), "{text}");
        }
    }

    #[test]
    fn only_a_boolean_is_a_verdict() {
        assert!(Expression::compile("'true'").unwrap().holds(&[]).is_err());
        assert!(Expression::compile("object.a").unwrap().holds(&[]).is_err());
    }

    #[test]
    fn malformed_expressions_are_errors() {
        for text in ["", "1 +", "a.", "((", "'", "é", "a ? b", &"(".repeat(900), &"1+".repeat(2000)]
        {
            assert!(Expression::compile(text).is_err(), "{text}");
        }
    }
}
