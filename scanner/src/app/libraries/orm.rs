//! What Drizzle and Prisma have in common.

use crate::app::flow::{Machine, Value};

/// Whether the SQL makes row-level security apply to the rest of the transaction.
pub(super) fn takes_role(sql: &Value) -> bool {
    let mut texts = sql.pieces().iter().filter_map(Value::text).map(|it| it.to_lowercase());
    texts.any(|it| it.contains("set local role") || it.contains("set_config("))
}

/// Runs a list of queries, one after another.
pub(super) fn batch(machine: &mut Machine, queries: &Value) -> Value {
    machine.promise(|machine| Value::list(queries.items().iter().map(|it| machine.wait(it)).collect::<Vec<_>>()))
}
