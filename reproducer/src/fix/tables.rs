//! Turns row-level security on, with the policies that the table then needs.

use fixseal_scanner::database::model::{Name, Operation};

use super::columns::{Guard, guarding};
use super::conditions::is_among;
use super::fellows::sets;
use super::policy_text::{listed, policy_name};
use super::relations::is_kind;
use super::rights::{Right, VERBS, described};
use super::{Change, Draft};
use crate::attempt::{Attempt, Caller, Response};
use crate::bench::Bench;
use crate::error::Result;
use crate::sql::ident;
use crate::vocabulary::{FORM, INTERNAL, SECRET, Words, names_standing};
use crate::world::Row;

const GRANTED: Words = Words("role permission admin subscription entitlement credit wallet balance audit");
/// Granted too, where a state shows that somebody else settles them.
const SETTLED: Words = Words("payment payout refund");
const MONEY: Words = Words("price total amount cent cost fee discount");

impl Bench {
    pub(super) fn draft_protection(&self, name: &Name, attacks: &[Attempt]) -> Result<Draft> {
        let Some(row) = self.world.target(name) else { return Ok(Draft::default()) };
        let (table, owned) = (self.table_of(row), self.is_owned(name));
        let question = format!(
            "Who should be able to read and write {name}? Enable row-level security on it, with policies that say so."
        );
        let mut draft = Draft {
            question,
            rightful: vec![self.access(Caller::Server, row, Operation::Update)?],
            ..Draft::default()
        };
        let enabling = format!("alter table {} enable row level security;\n", name.quoted());
        if table.partition_of.is_some() {
            let summary = format!(
                "Enables row-level security on the partition {name}, so that it is reached only through its parent."
            );
            draft.changes.push(Change { summary, sql: enabling });
            return Ok(draft);
        }
        if !table.policies.is_empty() {
            return self.draft_enforcement(draft, row, attacks, &enabling);
        }

        let is_form = !owned && FORM.occur_in(&name.name);
        let is_internal = INTERNAL.occur_in(&name.name) || table.columns.iter().any(|it| SECRET.occur_in(&it.name));
        let is_open =
            |operation| self.is_open_by_design(name, operation, attacks) && (operation != Operation::Insert || is_form);
        if !owned && !is_form && !is_internal && !is_open(Operation::Select) {
            return Ok(draft);
        }
        let catalogue = &self.catalogue;
        // A user must not write their own role or subscription.
        let is_settled = is_kind(name, SETTLED) && catalogue.states(name).next().is_some();
        let is_granted = (GRANTED.occur_in(&name.name) || is_settled) && catalogue.roster(name).is_none();
        let (shown, drafts) = self.strangers_readings(row, attacks);
        draft.rightful.extend(shown);
        draft.forbidden.extend(drafts);
        if is_open(Operation::Insert) {
            draft.rightful.extend(self.accesses(&Caller::STRANGERS, row, &[Operation::Insert])?);
        }
        self.expect_of_users(&mut draft, row, attacks);
        if owned && !is_granted && catalogue.is_deal(table) {
            draft.question += " Two sides have a say in a row, and the schema does not tell which may add one or change which column.";
            draft.welcome.extend(self.fellow_requests(row).1);
            return Ok(draft);
        }

        if catalogue.author(name).is_none()
            && catalogue.parents(table).is_empty()
            && !catalogue.rosters_of(name).is_empty()
        {
            draft.question += " No column records who makes a row, so they could not read it back before they are its \
                               member. Add one, or make rows through a function that also adds the first member.";
            return Ok(draft);
        }

        let guards = if owned && !is_granted { self.guards_of(row) } else { Vec::new() };
        let mut rights = Vec::new();
        for mut writer in self.writers() {
            let right = |operation| match operation {
                Operation::Select => self.readers(&mut writer, row, attacks),
                _ if is_open(operation) => Right::open(),
                _ if !owned || is_granted || operation == Operation::Delete && catalogue.is_sale(name) => {
                    Right::default()
                }
                _ => writer.rightful(table, operation),
            };
            rights = Operation::ALL.into_iter().zip(Operation::ALL.map(right)).collect();
            let mut sql = enabling.clone();
            for (operation, right) in rights.iter().filter(|(_, it)| it.sql() != "false") {
                let (verb, is_anybodys) = (VERBS[*operation as usize], right.whom().contains("anyone"));
                let stem = match right.sql().as_str() {
                    "true" => format!("Anyone can {verb} rows"),
                    _ if is_anybodys => format!("Anyone can {verb} published rows"),
                    _ => format!("Users can {verb} their rows"),
                };
                let roles = if is_anybodys { "anon, authenticated" } else { "authenticated" };
                let clause = if *operation == Operation::Insert { "with check" } else { "using" };
                let (policy, keyword) = (policy_name(table, &stem, ""), operation.keyword());
                sql += &format!(
                    "\ncreate policy {policy} on {}\n  for {keyword} to {roles}\n  {clause} ({});\n",
                    name.quoted(),
                    right.sql()
                );
            }
            let (trigger, mut limits) = writer.limiting(table, &[rights[Operation::Update as usize].1.clone()], &[]);
            sql += &(trigger + &guarding(&mut writer, table, &guards, None, true));
            if !guards.is_empty() {
                let columns: Vec<&str> = guards.iter().map(|it| it.column.as_str()).collect();
                limits += &format!(" Changing {} is left to the server.", columns.join(", "));
            }
            if writer.unsealed().standing("admin").is_some() {
                limits += " Admins get no more than other users, so add a policy for them if they need one.";
            }
            let outcome = described(rights.iter().map(|(operation, it)| (*operation, it)));
            let summary = format!("Enables row-level security on {name}. {outcome}{limits}");
            draft.changes.push(Change { summary, sql: writer.finish(&sql) });
        }
        for (operation, _) in rights.iter().skip(1).filter(|(_, it)| owned && it.sql() != "false") {
            let request = self.access(Caller::User(row.owner), row, *operation)?;
            let is_joining = *operation == Operation::Insert && catalogue.roster(name).is_some();
            let is_guarded = guards.iter().any(|it| sets(&request, &it.column));
            (if is_joining || is_guarded { &mut draft.welcome } else { &mut draft.rightful }).push(request);
        }
        self.try_fellows(&mut draft, row, &rights, &[])?;
        Ok(draft)
    }

    /// The columns that a user who may write a row must still not choose: standing, and the terms of a sale.
    fn guards_of(&self, row: &Row) -> Vec<Guard> {
        let (catalogue, table) = (&self.catalogue, self.table_of(row));
        let grants = |name: &str| catalogue.is_account(table) && names_standing(name);
        let mut guards: Vec<Guard> =
            catalogue.columns(&row.table).filter(|it| grants(&it.name)).map(|it| self.guard(row, it)).collect();
        if catalogue.is_sale(&row.table) {
            guards.extend(catalogue.states(&row.table).map(|state| {
                let mut cancelled = catalogue.options(table, state);
                cancelled.retain(|it| it.starts_with("cancel"));
                let is_cancelled = is_among(&format!("new.{}", ident(&state.name)), &cancelled);
                let guard = self.guard(row, state);
                if cancelled.is_empty() { guard } else { guard.only_if(&format!("({is_cancelled}) is not true")) }
            }));
            let prices = catalogue.columns(&row.table).filter(|it| it.category == 'N' && MONEY.occur_in(&it.name));
            guards.extend(prices.map(|it| Guard::fixed(&it.name)));
        }
        guards
    }

    /// The table has policies, which say what is rightful.
    fn draft_enforcement(&self, mut draft: Draft, row: &Row, attacks: &[Attempt], enabling: &str) -> Result<Draft> {
        let (table, name) = (self.table_of(row), &row.table);
        let mut requests = self.accesses(&[Caller::User(row.owner)], row, &Operation::ALL)?;
        requests.extend(
            Caller::STRANGERS
                .map(|who| self.reading(who, row))
                .into_iter()
                .filter(|_| self.is_open_by_design(name, Operation::Select, attacks)),
        );
        let (published, fellows) = self.fellow_requests(row);
        draft.welcome = [requests.clone(), published, fellows].concat();
        let reader = self.reading(Caller::User(row.owner), row);
        let has_reader = table.policies.iter().any(|it| it.applies("authenticated", Operation::Select));
        // An error here is a policy that was never in force and does not work, which is often why security is off.
        let responses = self.session.attempt_all(Some(enabling), &requests)?;
        let broken = requests.iter().zip(&responses).filter(|(_, response)| matches!(response, Response::Failed(_)));
        draft.rightful.extend(broken.map(|(request, _)| request.clone()));
        if self.is_owned(name) {
            draft.rightful.push(reader);
        }
        if !has_reader {
            draft.rightful.extend(self.strangers_readings(row, attacks).0);
        }

        let culprits = if self.is_owned(name) { self.letting(table, attacks)? } else { Vec::new() };
        let mut rights = Vec::new();
        for mut writer in self.writers() {
            let mut sql = enabling.to_owned();
            let mut summary = format!("Enables row-level security on {name}, so that its policies take effect.");
            if !culprits.is_empty() {
                let narrowing = match self.narrowing(&mut writer, row, &culprits, attacks) {
                    Ok(narrowing) => narrowing,
                    Err(why) => {
                        let question = format!("{} Also narrow {}.{why}", draft.question, listed(&culprits));
                        return Ok(Draft { question, ..draft });
                    }
                };
                sql += &narrowing.sql;
                summary += &format!(" Narrows {}. {}", listed(&culprits), narrowing.outcome);
                rights = narrowing.rights;
            }
            let readers = if has_reader { Right::default() } else { self.readers(&mut writer, row, attacks) };
            if readers.sql() != "false" {
                let policy = policy_name(table, "Users can read their rows", "");
                sql += &format!(
                    "\ncreate policy {policy} on {}\n  for select using ({});\n",
                    name.quoted(),
                    readers.sql()
                );
                summary += &format!(" Adds one for reading, which it lacked: {}.", readers.whom());
            }
            draft.changes.push(Change {
                summary: summary + " What no policy allows is refused from now on.",
                sql: writer.finish(&sql),
            });
        }
        if !culprits.is_empty() {
            self.try_fellows(&mut draft, row, &rights, &culprits)?;
        }
        Ok(draft)
    }
}
