//! Whether a storage call reaches files that are not the caller's.

use super::standing::Trust;
use super::{Cause, Gap, Judge};
use crate::app::flow::{QueryId, Subject, Term, Way};
use crate::database::Audience;
use crate::database::model::Operation;
use crate::database::vocabulary::PICTURES;

impl Judge<'_> {
    pub(super) fn file_gap(&self, id: QueryId, way: Way, trust: Trust) -> Option<Gap> {
        let (who, query) = (self.actor(id, way, trust)?, &self.trace.queries[id]);
        let Subject::Bucket(bucket) = &query.subject else { return None };
        let term = self.unvouched(query.filters.first()?, way, trust)?;
        let is_new_file = query.operation == Operation::Insert && !query.is_upsert;
        let operation = if query.is_upsert { Operation::Update } else { query.operation };
        let known = self.schema.zip(bucket.as_ref()).filter(|(schema, bucket)| schema.has_bucket(bucket));
        if known.is_some_and(|(schema, bucket)| schema.is_bucket_open(bucket, who, operation)) {
            return None;
        }
        let input = self.origin(term);
        let cause = match term {
            Term::Input(_) => Cause::Path,
            Term::Caller(_) => Cause::Unscoped,
            _ => input.as_ref().map(|_| Cause::Row)?,
        };
        let column = (cause == Cause::Path).then(|| "name".into());
        let is_on_show = bucket.as_ref().is_some_and(|it| PICTURES.occur_in(it));
        let source = if let Term::Field(source, _) = term { self.table(*source) } else { None };
        let is_of_open_row = source.is_some_and(|it| it.audience == Audience::Public);
        Some(
            Gap { input, column, ..Gap::new(cause, id, who) }
                .doubting(is_new_file, "It cannot replace a file. Does it matter whose folder a new one lands in?")
                .doubting(
                    operation == Operation::Select && (is_of_open_row || known.is_none() && is_on_show),
                    "Are the files meant to be seen?",
                )
                .doubting(bucket.is_none(), "The bucket's name is computed. Are its files anyone's own?"),
        )
    }
}
