//! Stops a function from running its argument as SQL, and keeps the calls that an app would make.

use fixseal_scanner::database::model::Function;

use super::dynamic_sql::quoted;
use super::guarded_body::redefined;
use super::{Change, Draft};
use crate::bench::Bench;
use crate::error::Result;

impl Bench {
    pub(super) fn draft_quoting(&self, function: &Function, argument: &str) -> Result<Draft> {
        let name = &function.name;
        let question = format!(
            "What may {argument} of {name} hold? Pass a value with USING, and check a name against a fixed list."
        );
        let mut draft = Draft { question, ..Draft::default() };
        let Some(routine) = self.catalogue.routine(function) else { return Ok(draft) };
        let texts =
            function.arguments.iter().filter(|it| ["text", "character varying"].contains(&it.data_type.as_str()));
        let body = quoted(&routine.body, &texts.map(|it| it.name.as_str()).collect::<Vec<_>>());

        // Where a sort key belongs, a number or a quoted value is valid SQL too, but no app sends one.
        let calls = self.honest_calls(function, argument)?;
        let sorts = body.matches("quote_ident(").count() > routine.body.matches("quote_ident(").count()
            || body.contains("then 'desc' else 'asc' end");
        let is_name = |aim: &str| {
            aim.split('"')
                .nth(1)
                .is_some_and(|it| !["true", "false"].contains(&it) && it.starts_with(char::is_alphabetic))
        };
        draft.unchanged = calls.into_iter().filter(|it| !sorts || is_name(&it.aim)).collect();
        draft.unchanged.sort_by_key(|it| !it.aim.contains("alice"));
        draft.rightful.extend(draft.unchanged.iter().take(2).cloned());
        if let Some(sql) = redefined(routine, &body).filter(|_| body != routine.body && !draft.rightful.is_empty()) {
            draft.changes.push(Change {
                summary: format!(
                    "Makes {name} quote what it joins into its SQL, so that {argument} cannot run as SQL."
                ),
                sql,
            });
        }
        Ok(draft)
    }
}
