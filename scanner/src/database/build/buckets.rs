//! Buckets are rows, so statements on `storage.buckets` are followed.

use super::constant::{Bindings, Value};
use super::{Outcome, Problem, SchemaBuilder};
use crate::database::model::{Bucket, Expr, Operation, Query, Target, Write};

impl SchemaBuilder {
    pub(super) fn write_buckets(&mut self, write: &Write, scope: &mut Bindings) -> Outcome {
        let positional = ["id", "name", "owner", "created_at", "updated_at", "public"].map(str::to_owned);
        let columns = if write.columns.is_empty() { &positional[..] } else { &write.columns };
        let mut rows = Query { with: Vec::new(), selects: write.rows.selects.clone() };
        for select in &mut rows.selects {
            let given =
                |column: &str| Some(select.targets.get(columns.iter().position(|it| it == column)?)?.expr.clone());

            let (id, public) = match write.operation {
                Operation::Insert => (given("id").unwrap_or(Expr::Null), given("public").unwrap_or(Expr::Bool(false))),
                _ => (Expr::column("id"), given("public").unwrap_or(Expr::column("public"))),
            };
            select.targets = [id, public].map(|expr| Target { expr, name: String::new() }).to_vec();
        }
        for row in self.evaluator().rows(&rows, scope).ok_or(Problem::Dynamic)? {
            let [(_, Value::Text(id)), (_, public)] = row.as_slice() else { continue };
            if write.operation == Operation::Delete {
                self.schema.buckets.remove(id);
            } else if write.operation == Operation::Update || write.upsert || !self.schema.buckets.contains_key(id) {
                self.schema
                    .buckets
                    .insert(id.clone(), Bucket { public: public.is_true(), origin: self.origin.clone() });
            }
        }
        Ok(())
    }
}
