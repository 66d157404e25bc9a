//! The limit on how deeply a stored object may nest.

use finale_api::json::Json;
use serde_json::Value;

use crate::status::{Result, Status};

/// Leaves room, under serde_json's limit of 128, for a list or an event around an object.
const DEPTH_LIMIT: usize = 120;

/// Refuses a value that, placed `level` deep in an object, would make it too deep to parse again.
pub fn check_depth(value: &Value, level: usize) -> Result<()> {
    if level > DEPTH_LIMIT {
        return Err(Status::unmodelled(format_args!(
            "objects nested more than {DEPTH_LIMIT} levels deep"
        )));
    }
    let mut children = value.items().iter().chain(value.entries().map(|(_, child)| child));
    children.try_for_each(|child| check_depth(child, level + 1))
}
