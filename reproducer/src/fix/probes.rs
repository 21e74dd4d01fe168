//! Everyday requests, named so that those of two databases can be compared: one without a fix, and one with it.

use std::collections::{BTreeMap, BTreeSet};

use fixseal_scanner::database::model::{Name, Operation, Table};
use serde_json::Map;

use crate::access::blindly;
use crate::attack::Errand;
use crate::attempt::{Attempt, Caller, Response, Sign};
use crate::bench::Bench;
use crate::catalogue::conditions;
use crate::error::Result;
use crate::report::{Abilities, Ability, Access};
use crate::sql::literal;
use crate::world::Row;

/// Who asks, as seen from the row.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Party {
    Visitor,
    OtherUser,
    /// Any signed-in user, where rows are nobody's.
    Owner,
    Server,
    Newcomer,
}

pub(super) struct Probe {
    pub(super) party: Party,
    pub(super) operation: Operation,
    pub(super) table: Option<Name>,
    /// The function or view that it goes through.
    pub(super) through: Option<Name>,
    /// Tells it from others that agree in all of the above.
    detail: String,
    /// One that gets through is enough.
    pub(super) tries: Vec<Attempt>,
    /// A try counts only if its answer is another once this has run.
    contrast: Option<String>,
    /// It may be meant, so losing it needs a reason.
    may_be_meant: bool,
    /// A refusal shows that it cannot be done, and not just that an argument was badly guessed.
    is_conclusive: bool,
}

impl Probe {
    fn of_table(party: Party, table: &Name, detail: &str, tries: Vec<Attempt>) -> Self {
        Self {
            party,
            operation: tries[0].operation,
            table: Some(table.clone()),
            through: None,
            detail: detail.to_owned(),
            tries,
            contrast: None,
            may_be_meant: true,
            is_conclusive: false,
        }
    }

    pub(super) fn key(&self) -> String {
        let Self { party, operation, table, through, detail, .. } = self;
        format!("{:?}", (party, operation, table, through, detail))
    }

    /// Each try, and after it its contrast.
    fn attempts(&self) -> impl Iterator<Item = Attempt> {
        let contrasted = |it: &Attempt| self.contrast.clone().map(|scene| it.clone().given([scene]));
        self.tries.iter().flat_map(move |it| [it.clone()].into_iter().chain(contrasted(it)))
    }

    fn access(&self, responses: &[Response]) -> Access {
        let got_through = |pair: &[Response]| pair[0].happened() && pair.get(1) != Some(&pair[0]);
        match &responses[0] {
            _ if responses.chunks(1 + usize::from(self.contrast.is_some())).any(got_through) => Access::Allowed,
            Response::Raised(cause) | Response::Failed(cause) => Access::NotTested { cause: cause.clone() },
            Response::Happened(_) | Response::Refused => Access::Denied,
        }
    }
}

impl Bench {
    pub(super) fn abilities(&self, focus: &[Name]) -> Result<Abilities> {
        let (probes, schema) = (self.probes(focus)?, &self.catalogue.schema);
        let ability = |(probe, access): (&Probe, Access)| {
            let (columns, withheld) = self.granted_columns(probe);
            let access = if self.changes_nothing_of_use(probe, &withheld) { Access::Denied } else { access };
            let first = &probe.tries[0];
            let who = if probe.party == Party::Server { "even the server" } else { first.who.name() };
            let ability = Ability {
                who: who.to_owned(),
                aim: first.aim.clone(),
                access,
                may_be_meant: probe.may_be_meant,
                is_conclusive: probe.is_conclusive,
                columns: if probe.operation == Operation::Select { columns } else { BTreeSet::new() },
                withheld,
            };
            (probe.key(), ability)
        };
        let by_key: BTreeMap<_, _> = probes.iter().zip(self.outcomes(None, &probes)?).map(ability).collect();
        let named = |kind: &str, name: &Name| (!name.is_platform()).then(|| format!("the {kind} {name}"));
        let objects = (schema.tables.keys().filter_map(|it| named("table", it)))
            .chain(schema.views.keys().filter_map(|it| named("view", it)))
            .chain(schema.functions.keys().filter_map(|it| named("function", it)))
            .collect();
        Ok(Abilities { objects, by_key })
    }

    /// With `change` in force, if there is one.
    pub(super) fn outcomes(&self, change: Option<&str>, probes: &[Probe]) -> Result<Vec<Access>> {
        let attempts: Vec<Attempt> = probes.iter().flat_map(Probe::attempts).collect();
        let mut responses = self.session.attempt_all(change, &attempts)?.into_iter();
        let access =
            |probe: &Probe| probe.access(&responses.by_ref().take(probe.attempts().count()).collect::<Vec<_>>());
        Ok(probes.iter().map(access).collect())
    }

    /// Functions and views are run only if `focus` names them, or a table that they touch.
    pub(super) fn probes(&self, focus: &[Name]) -> Result<Vec<Probe>> {
        let (mut probes, schema) = (Vec::new(), &self.catalogue.schema);
        for table in self.catalogue.own_tables() {
            let row = self.world.target(&table.name);
            if self.catalogue.is_for_users(table) {
                probes.extend(row.map(|row| self.row_probes(row)).transpose()?.into_iter().flatten());
                probes.extend(self.policy_probes(table, row.is_some()));
            }
            if row.is_some_and(|row| row.found) && self.is_owned(&table.name) {
                let arrives = Sign::Changes(format!("select count(*) from {}", table.name.quoted()));
                let aim = format!("sign up and get a row of {}", table.name);
                let tries = vec![self.newcomer(Map::new(), arrives).aiming(aim)];
                probes.push(Probe::of_table(Party::Newcomer, &table.name, "", tries));
            }
        }
        for file in self.world.files.values() {
            probes.extend(self.row_probes(file)?);
        }
        probes.push(Probe::of_table(
            Party::Newcomer,
            &Name::auth_users(),
            "",
            vec![self.newcomer(Map::new(), Sign::Rows)],
        ));
        for name in schema.functions.keys().filter(|it| schema.exposed.contains(&it.schema)) {
            probes.extend(self.function_probes(name, focus)?);
        }
        for view in schema.views.values().filter(|it| schema.exposed.contains(&it.name.schema)) {
            let refresh = view.materialized.then(|| format!("refresh materialized view {}", view.name.quoted()));
            for row in self.rows_behind(&view.name, focus) {
                let statement = format!("select * from {}", view.name.quoted());
                let request = Attempt::new(Caller::Server, Operation::Select, String::new(), statement, Sign::Rows);
                probes.extend(self.indirect_probes(&view.name, row, &[request.given(refresh.clone())]));
            }
        }
        Ok(probes)
    }

    fn row_probes(&self, row: &Row) -> Result<Vec<Probe>> {
        let (table, bucket) = (&row.table, row.bucket().unwrap_or_default());
        let parties = [
            (Party::Visitor, Caller::Visitor),
            (Party::OtherUser, Caller::BOB),
            (Party::Owner, Caller::User(row.owner)),
            (Party::Server, Caller::Server),
        ];
        let mut probes = Vec::new();
        for ((party, who), operation) in parties.into_iter().flat_map(|it| Operation::ALL.map(|to| (it, to))) {
            let request = self.access(who, row, operation)?;
            let is_stranger = matches!(party, Party::Visitor | Party::OtherUser);
            let may_be_meant = match operation {
                _ if !is_stranger => true,
                _ if party == Party::OtherUser && !self.is_owned(table) => false,
                Operation::Select => !self.is_private(table),
                Operation::Insert => !self.is_owned(table),
                Operation::Update | Operation::Delete => false,
            };
            let blind = blindly(&request, row).filter(|_| is_stranger);
            let probe = Probe::of_table(party, table, bucket, [request].into_iter().chain(blind).collect());
            probes.push(Probe { may_be_meant, is_conclusive: party != Party::Server, ..probe });
        }
        if row.bucket().is_none() && self.is_owned(table) {
            let (published, fellows) = self.fellow_requests(row);
            for (party, who) in parties.into_iter().take(2) {
                let mut tries: Vec<Attempt> = published.iter().filter(|it| it.who == who).cloned().collect();
                let may_be_meant = !tries.is_empty();
                // The other database's row may be published as it is.
                tries.push(self.reading(who, row));
                probes.push(Probe { may_be_meant, ..Probe::of_table(party, table, "published", tries) });
            }
            probes.extend((!fellows.is_empty()).then(|| Probe::of_table(Party::OtherUser, table, "fellow", fellows)));
        }
        Ok(probes)
    }

    /// Where no seeded user can show the access, that a grant and a policy are left for it is all that can be seen.
    fn policy_probes(&self, table: &Table, is_seeded: bool) -> Vec<Probe> {
        let probe = |operation: Operation| {
            let policies = table.policies.iter().filter(|it| it.applies("authenticated", operation));
            let needs_claim = self.catalogue.with_definitions(&conditions(policies)).contains("user_meta");
            let (name, keyword) = (literal(&table.name.quoted()), operation.keyword());
            let granted =
                if operation == Operation::Delete { "has_table_privilege" } else { "has_any_column_privilege" };
            let statement = format!(
                "select 1 from pg_catalog.pg_class c where c.oid = {name}::regclass and {granted}(c.oid, '{keyword}') \
                 and (not c.relrowsecurity or exists (select from pg_catalog.pg_policies p \
                 where p.schemaname = {} and p.tablename = c.relname and p.permissive = 'PERMISSIVE' \
                 and p.cmd in ('ALL', upper('{keyword}')) and p.roles && '{{public,authenticated}}' \
                 and coalesce(p.qual, p.with_check) <> 'false'))",
                literal(&table.name.schema)
            );
            let aim = format!("{keyword} rows of {}, whatever his standing", table.name);
            let request = Attempt::new(Caller::BOB, operation, aim, statement, Sign::Rows);
            let may_be_meant = needs_claim || !is_seeded && operation == Operation::Select;
            Probe { may_be_meant, ..Probe::of_table(Party::Owner, &table.name, "policy", vec![request]) }
        };
        Operation::ALL.map(probe).into()
    }

    fn function_probes(&self, name: &Name, focus: &[Name]) -> Result<Vec<Probe>> {
        let overloads: Vec<_> = self.catalogue.schema.functions[name].iter().filter(|it| it.is_callable()).collect();
        if overloads.is_empty() {
            return Ok(Vec::new());
        }
        let statement = format!(
            "select 1 from pg_catalog.pg_proc p join pg_catalog.pg_namespace n on n.oid = p.pronamespace \
             where n.nspname = {} and p.proname = {} and has_function_privilege(p.oid, 'execute')",
            literal(&name.schema),
            literal(&name.name)
        );
        let calling = |(party, who)| {
            let request = Attempt::new(who, Operation::Select, format!("call {name}"), statement.clone(), Sign::Rows);
            Probe {
                table: None,
                through: Some(name.clone()),
                may_be_meant: party != Party::Visitor,
                is_conclusive: party != Party::Server,
                ..Probe::of_table(party, name, "", vec![request])
            }
        };
        let parties =
            [(Party::Visitor, Caller::Visitor), (Party::Owner, Caller::ALICE), (Party::Server, Caller::Server)];
        let mut probes = Vec::from(parties.map(calling));
        for row in self.rows_behind(name, focus) {
            let (mut reads, mut writes) = (Vec::new(), Vec::new());
            for function in &overloads {
                let call = |operation, sign| -> Result<Attempt> {
                    let errand = Errand { person: row.owner, table: Some(&row.table), operation, given: None };
                    Ok(Attempt::new(Caller::Server, operation, String::new(), self.call(function, &errand)?, sign))
                };
                if function.returns != "void" {
                    reads.push(call(Operation::Select, Sign::Rows)?);
                }
                let changes = Sign::Changes(format!("select * from {}", row.table.quoted()));
                writes.push(call(Operation::Update, changes.clone())?);
                writes.push(call(Operation::Update, changes)?.given(self.freeing(row)));
            }
            probes.extend([reads, writes].iter().flat_map(|requests| self.indirect_probes(name, row, requests)));
        }
        Ok(probes)
    }

    fn rows_behind(&self, object: &Name, focus: &[Name]) -> Vec<&Row> {
        let tables = self.catalogue.tables_in(&object.quoted()).into_iter().map(|it| &it.name);
        let is_wanted = |table: &&Name| !table.is_platform() && (focus.contains(object) || focus.contains(table));
        tables.filter(is_wanted).filter_map(|table| self.world.target(table)).collect()
    }

    /// A check of `auth.uid()` refuses the server, which is no lock-out while the owner gets through.
    fn indirect_probes(&self, through: &Name, row: &Row, requests: &[Attempt]) -> Vec<Probe> {
        let Some(reads) = requests.first().map(|it| it.operation == Operation::Select) else { return Vec::new() };
        let owner = Caller::User(row.owner);
        let probe = |party, callers: &[Caller]| {
            let what = if reads {
                format!("read {}", self.describe(callers[0], row))
            } else {
                format!("write to {}", row.table)
            };
            let by = |who: &Caller| requests.iter().map(|it| it.by(*who)).collect::<Vec<_>>();
            let tries = callers.iter().flat_map(by).map(|it| it.aiming(format!("{what} through {through}"))).collect();
            let probe = Probe::of_table(party, &row.table, "", tries);
            Probe { through: Some(through.clone()), contrast: reads.then(|| row.delete()), ..probe }
        };
        vec![probe(Party::Owner, &[owner]), probe(Party::Server, &[Caller::Server, owner])]
    }

    /// An update that is granted only on ids and dates gets through, and is no way to edit the row.
    fn changes_nothing_of_use(&self, probe: &Probe, withheld: &BTreeSet<String>) -> bool {
        let is_owners_update = (probe.party, probe.operation) == (Party::Owner, Operation::Update);
        let table = probe.table.as_ref().filter(|_| is_owners_update).and_then(|it| self.catalogue.table(it));
        table.is_some_and(|table| {
            let is_tied = |name: &String| table.primary_key().contains(name) || self.catalogue.is_link(table, name);
            let content = self.catalogue.columns(&table.name).filter(|it| it.category != 'D' && !is_tied(&it.name));
            let content: Vec<&String> = content.map(|it| &it.name).collect();
            !content.is_empty() && content.into_iter().all(|name| withheld.contains(name))
        })
    }

    /// The columns that the caller is granted, and the rest.
    fn granted_columns(&self, probe: &Probe) -> (BTreeSet<String>, BTreeSet<String>) {
        let has_columns = probe.is_conclusive && matches!(probe.operation, Operation::Select | Operation::Update);
        let table = probe.table.as_ref().filter(|_| has_columns).and_then(|it| self.catalogue.table(it));
        let Some(table) = table else { return Default::default() };
        let is_granted = |name: &String| table.grants.allows_column(probe.tries[0].who.role(), probe.operation, name);
        table.columns.iter().map(|it| it.name.clone()).partition(is_granted)
    }
}
