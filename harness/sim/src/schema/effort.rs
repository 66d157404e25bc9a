//! Keeps a CEL rule from overflowing the stack or running for minutes.
//!
//! The server refuses such rules by its own cost model, which the evaluator here lacks.

use serde_json::Value;

const DEEPEST: usize = 24;
const MOST_ITERATIONS: usize = 1_000_000;
const LOOPS: [&str; 5] = [".all", ".exists", ".exists_one", ".filter", ".map"];

pub(super) fn is_bounded(rule: &str, value: &Value) -> bool {
    // For each open bracket, whether it is a loop's.
    let mut open = Vec::new();
    let mut nested_loops = 0;
    for (position, bracket) in rule.match_indices(['(', '[', '{', ')', ']', '}']) {
        if ")]}".contains(bracket) {
            open.pop();
            continue;
        }
        open.push(LOOPS.iter().any(|name| rule[..position].trim_end().ends_with(name)));
        if open.len() > DEEPEST {
            return false;
        }
        nested_loops = nested_loops.max(open.iter().filter(|is_loop| **is_loop).count() as u32);
    }
    nested_loops < 2 || widest(value).saturating_pow(nested_loops) <= MOST_ITERATIONS
}

fn widest(value: &Value) -> usize {
    match value {
        Value::Array(items) => items.iter().map(widest).fold(items.len(), usize::max),
        Value::Object(fields) => fields.values().map(widest).fold(fields.len(), usize::max),
        _ => 0,
    }
}
