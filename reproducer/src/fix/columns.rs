//! Keeps users from choosing the value of a column in a row that they may otherwise write.
//!
//! A trigger does that better than column grants: an app that sends the whole row back unchanged goes on working,
//! and so do columns that are added later.

use fixseal_scanner::database::Owner;
use fixseal_scanner::database::model::{Name, Operation, Policy, Table};

use super::conditions::{Writer, all_of, any_of, is_among};
use super::fellows::sets;
use super::policy_text::policy_name;
use super::{Change, Draft};
use crate::attack::{Errand, is_usage};
use crate::attempt::{Attempt, Caller, Sign};
use crate::bench::Bench;
use crate::catalogue::{ColumnType, conditions};
use crate::error::Result;
use crate::sql::{distinct, ident, joined, literal, literals, mentions};
use crate::vocabulary::{ELEVATED, ORDINARY, PARTY};
use crate::world::{Person, Row, constant_default};

#[derive(Clone)]
pub(super) struct Guard {
    pub(super) column: String,
    /// That an update gives the user something.
    gains: String,
    /// That a new row does not. `None` if any value may stand in one.
    modest: Option<String>,
}

impl Guard {
    /// `column` is for the error message, and empty for a guard on the rest of the row.
    pub(super) fn new(column: String, gains: String) -> Self {
        Self { column, gains, modest: None }
    }

    pub(super) fn fixed(column: &str) -> Self {
        Self::new(column.to_owned(), format!("new.{0} is distinct from old.{0}", ident(column)))
    }

    pub(super) fn only_if(self, condition: &str) -> Self {
        Self { gains: format!("{} and {condition}", self.gains), ..self }
    }
}

/// `only` limits the guards to some rows. It speaks of the row's columns through `{row}`.
pub(super) fn guarding(
    writer: &mut Writer,
    table: &Table,
    guards: &[Guard],
    only: Option<&str>,
    inserts: bool,
) -> String {
    if guards.is_empty() {
        return String::new();
    }
    let (on, columns) = (table.name.quoted(), joined(distinct(guards.iter().map(|it| &it.column)), ", "));
    let caller = "current_user in ('anon', 'authenticated')".to_owned();
    let test = all_of(
        [caller]
            .into_iter()
            .chain(only.map(|it| it.replace("{row}", "old.")))
            .chain([any_of(guards.iter().map(|it| it.gains.clone()))]),
    );
    let message = literal(&match guards.iter().any(|it| it.column.is_empty()) {
        true => format!("You may not make this change to a row of {}", table.name),
        false => format!("Users cannot change {columns} in {}", table.name),
    });
    let body = format!(
        "begin\n  if {test} then\n    raise insufficient_privilege using message = {message};\n  end if;\n  return new;\nend"
    );
    let stem = format!("guard_{}_{}", table.name.name, guards[0].column);
    let function = writer.define(&stem, "() returns trigger\nlanguage plpgsql", &body);
    let trigger = function.rsplit('.').next().unwrap_or_default();
    let mut sql = writer.usage_for(&test)
        + &format!("\ncreate trigger {trigger} before update on {on}\n  for each row execute function {function}();\n");
    let modest = all_of(guards.iter().filter_map(|it| it.modest.clone()));
    if inserts && modest != "true" {
        let others = only.map(|it| format!("not ({})", it.replace("{row}", "")));
        let name = policy_name(table, &format!("New rows cannot choose {columns}"), "");
        sql += &format!(
            "\ncreate policy {name} on {on}\n  as restrictive for insert to anon, authenticated\n  with check ({});\n",
            any_of([modest].into_iter().chain(others))
        );
    }
    sql
}

impl Bench {
    pub(super) fn guard(&self, row: &Row, column: &ColumnType) -> Guard {
        let (table, name) = (self.table_of(row), ident(&column.name));
        let declared = table.column(&column.name);
        let options = self.catalogue.options(table, column);
        let mut guard = Guard::fixed(&column.name);
        let mut sides: Vec<String> =
            options.iter().filter(|it| PARTY.occur_in(it) && !ELEVATED.occur_in(it)).cloned().collect();
        if sides.len() > 1 && self.catalogue.belonging(&row.table).membership.is_none() {
            guard.gains += &format!(" and (new.{name} in ({})) is not true", literals(&sides));
        } else {
            sides.clear();
        }
        let default = declared.and_then(constant_default).filter(|it| !ELEVATED.occur_in(it));
        let ordinary =
            options.iter().filter(|it| default.is_none() && ORDINARY.occur_in(it) && !ELEVATED.occur_in(it)).cloned();
        let allowed = distinct(default.iter().cloned().chain(ordinary).chain(sides));
        let listed = (!allowed.is_empty()).then(|| is_among(&name, &allowed));
        let empty = declared
            .is_some_and(|it| !it.not_null && (it.default.is_none() || listed.is_none()))
            .then(|| format!("{name} is null"));
        guard.modest = Some(any_of(listed.into_iter().chain(empty)));
        guard
    }

    pub(super) fn draft_column_guard(&self, name: &Name, columns: &[String], attacks: &[Attempt]) -> Result<Draft> {
        let person = if attacks[0].who == Caller::ALICE { Person::Alice } else { Person::Bob };
        let Some((row, exists)) = self.own_row(name, person) else { return Ok(Draft::default()) };
        let (table, who, named) = (self.table_of(&row), Caller::User(person), columns.join(", "));
        let kinds: Vec<&ColumnType> = columns.iter().filter_map(|it| self.catalogue.column(name, it)).collect();
        let question = format!("Who should be able to set {named} in {name}? Take that right from everybody else.");
        let mut draft = Draft { question, rightful: vec![attacks[0].by(Caller::Server)], ..Draft::default() };
        let is_other = |it: &Attempt| !columns.iter().any(|column| sets(it, column));
        if exists {
            draft.rightful.extend([self.reading(who, &row), self.updating(who, &row)?].into_iter().filter(is_other));
            draft.rightful.extend(self.spending(&row, columns)?);
            draft.welcome.push(self.insertion(who, &row));
        }
        if self.catalogue.belonging(name).membership.is_some() && exists {
            draft.question += " Those who lead a tenant probably should keep it.";
            draft.unchanged.extend(self.world.row(name, Person::Alice).map(|hers| self.insertion(Caller::ALICE, hers)));
        }

        // Where another policy lets admins write other people's rows, they keep that right.
        let inserts = attacks.iter().any(|it| it.operation == Operation::Insert);
        let letting = self.letting(table, attacks)?;
        let writes = |it: &&Policy| {
            it.permissive && [Operation::Update, Operation::Insert].iter().any(|to| it.applies("authenticated", *to))
        };
        let has_admins = table.policies.iter().filter(writes).any(|policy| {
            let code = conditions([policy]);
            let reaches_others =
                code.contains(" OR ") || code.contains("EXISTS") || self.catalogue.with_definitions(&code) != code;
            reaches_others
                || policy.command != Some(Operation::Insert) && !letting.iter().any(|it| it.name == policy.name)
        });
        let belonging = self.catalogue.belonging(name);
        let user = belonging.membership.as_ref().map(|it| &it.user_column).or(match &belonging.owner {
            Some(Owner::User { column }) => Some(column),
            _ => None,
        });
        let guards: Vec<Guard> = kinds.iter().map(|it| self.guard(&row, it)).collect();
        let one_way = kinds.iter().zip(&guards).map(|(kind, guard)| match kind.category {
            'N' => {
                let sign = if is_usage(&kind.name) { ">=" } else { "<=" };
                Guard {
                    gains: format!("(new.{0} {sign} old.{0}) is not true and {1}", ident(&kind.name), guard.gains),
                    ..guard.clone()
                }
            }
            _ => guard.clone(),
        });
        for (guards, how) in [(guards.clone(), "setting"), (one_way.collect(), "improving")] {
            let [mut writer, _] = self.writers();
            let only = user.filter(|_| has_admins).map(|it| writer.is_me(name, it, &format!("{{row}}{}", ident(it))));
            let sql = guarding(&mut writer, table, &guards, only.as_deref(), inserts);
            let summary = format!(
                "Stops users {how} {named} in their own row of {name}. They can still change the rest of it, and the server and \
                 security definer functions can still change {named}. Check the values that are there now."
            );
            draft.changes.push(Change { summary, sql: writer.finish(sql.trim_start()) });
        }
        Ok(draft)
    }

    /// Calls of the project's functions that change these columns for their caller, such as spending a credit.
    fn spending(&self, row: &Row, columns: &[String]) -> Result<Vec<Attempt>> {
        let mut calls = Vec::new();
        for function in self
            .catalogue
            .schema
            .all_functions()
            .filter(|it| it.is_callable() && mentions(&it.definition, &row.table.name))
        {
            // One that takes a user's id may be a hole of its own, which a later fix closes.
            let is_own = !function.security_definer || function.arguments.iter().all(|it| it.data_type != "uuid");
            if let Some(column) = columns.iter().find(|it| is_own && mentions(&function.definition, it)) {
                let errand =
                    Errand { person: row.owner, table: Some(&row.table), operation: Operation::Insert, given: None };
                let (aim, sign) =
                    (format!("change {column} through {}", function.name), Sign::Changes(row.select(&ident(column))));
                calls.push(Attempt::new(
                    Caller::User(row.owner),
                    Operation::Update,
                    aim,
                    self.call(function, &errand)?,
                    sign,
                ));
            }
        }
        Ok(calls)
    }
}
