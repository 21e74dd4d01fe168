//! Makes a view obey the policies of the tables under it, or take no writes.

use fixseal_scanner::database::model::Name;

use super::functions::{AVAILABILITY, counts_absence};
use super::{Change, Draft};
use crate::attempt::{Attempt, Caller, Sign};
use crate::bench::Bench;
use crate::error::Result;
use crate::sql::{ident, mentions};
use crate::vocabulary::SHOWCASE;
use crate::world::Row;

pub(super) fn draft_read_only(view: &Name, attacks: &[Attempt]) -> Draft {
    let summary = format!(
        "Makes {view} read-only for visitors and users. An app that writes through it must now write to its table."
    );
    let sql = format!("revoke insert, update, delete on {} from public, anon, authenticated;\n", view.quoted());
    Draft {
        changes: vec![Change { summary, sql }],
        question: format!("Who should be able to write through {view}? Revoke that from the others."),
        rightful: vec![attacks[0].by(Caller::Server)],
        ..Draft::default()
    }
}

impl Bench {
    /// The attack as the row's owner makes it, once for each thing that it shows her. Nothing of that may be lost.
    pub(super) fn owners_view(&self, attack: &Attempt, row: &Row) -> Result<Vec<Attempt>> {
        let aim = attack.aim.replace(&self.describe(Caller::BOB, row), &self.describe(Caller::ALICE, row));
        let request = attack.by(Caller::ALICE).aiming(aim.replace("Alice's", "her own"));
        if !matches!(attack.sign, Sign::Reveals(_)) {
            return Ok(vec![request]);
        }
        let traces = self.traces(&attack.by(Caller::Server), row)?;
        let others = traces.into_iter().map(|it| Attempt { sign: Sign::Reveals(it), ..request.clone() });
        Ok([request.clone()].into_iter().chain(others).collect())
    }

    pub(super) fn draft_view(&self, name: &Name, table: &Name, attacks: &[Attempt]) -> Result<Draft> {
        let (Some(view), Some(row)) = (self.catalogue.schema.views.get(name), self.world.target(table)) else {
            return Ok(Draft::default());
        };
        let mut draft = Draft { rightful: vec![attacks[0].by(Caller::Server)], ..Draft::default() };
        if view.materialized || *table == Name::auth_users() {
            draft.question = match view.materialized {
                true => format!(
                    "Who needs {name}? A materialized view cannot have policies: revoke it from anon and authenticated, and give users their own rows through a function."
                ),
                false => format!(
                    "Who needs {name}, and which of its columns? Leave out what comes from auth.users, show each user only their own row, or revoke it from anon and authenticated."
                ),
            };
            return Ok(draft);
        }
        let query = self.catalogue.view_query(name).unwrap_or_default();
        let beside = self
            .catalogue
            .tables_in(query)
            .into_iter()
            .filter(|it| it.name != *table && self.is_owned(&it.name) && it.row_security);
        let readings: Vec<Attempt> =
            beside.filter_map(|it| Some(self.reading(Caller::BOB, self.world.target(&it.name)?))).collect();
        let needs_all = AVAILABILITY.occur_in(&name.name) || counts_absence(query);
        if SHOWCASE.occur_in(&name.name) || needs_all || self.any_succeeds(&readings)? {
            draft.question = format!(
                "Which columns of {name} may other users see? It looks meant for them, so leave the rest out of it."
            );
            return Ok(draft);
        }
        draft.question = format!(
            "Who should see which rows of {name}? Give {table} a policy that says so, and set security_invoker on the view."
        );
        if self.is_owned(table) {
            draft.unchanged = self.owners_view(&attacks[0], row)?;
            draft.rightful.extend(draft.unchanged.first().cloned());
        }
        let reached = self.catalogue.with_definitions(query);
        let inner = self.catalogue.schema.views.values().filter(|it| {
            !it.materialized && !it.security_invoker && it.name != *name && mentions(&reached, &it.name.name)
        });
        let invoking = |view: &Name| format!("alter view {} set (security_invoker = true);\n", view.quoted());
        let summary =
            format!("Makes {name} read with its caller's rights, so that the policies of {table} apply to it.");
        draft.changes.push(Change { summary: summary.clone(), sql: invoking(name) });
        draft
            .changes
            .push(Change { summary, sql: invoking(name) + &inner.map(|it| invoking(&it.name)).collect::<String>() });

        // Where users may not read the table itself, the view is their only way to their own rows.
        let user =
            self.catalogue.belonging(table).user_columns.first().filter(|it| self.catalogue.column(name, it).is_some());
        if let Some(user) = user.filter(|_| !self.catalogue.is_shared(table)) {
            let mine = self.writers()[0].is_me(table, user, &ident(user));
            let sql = format!(
                "create or replace view {} with (security_barrier = true) as\nselect * from (\n{query}\n) everyone\n\
                 where {mine} or current_user not in ('anon', 'authenticated');\n",
                name.quoted()
            );
            draft.changes.push(Change {
                summary: format!("Makes {name} show each user only the rows whose {user} is theirs."),
                sql,
            });
        }
        Ok(draft)
    }
}
