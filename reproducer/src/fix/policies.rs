//! Narrows the policies that let strangers at a table's rows.

use fixseal_scanner::database::model::{Name, Operation, Policy, Table};

use super::conditions::Writer;
use super::policy_text::{listed, narrowed};
use super::publication::Publication;
use super::rights::Right;
use super::{Change, Draft};
use crate::attempt::{Attempt, Caller};
use crate::bench::Bench;
use crate::error::Result;
use crate::sql::joined;
use crate::vocabulary::{FORM, SIGNED_IN, Words};
use crate::world::Row;

impl Bench {
    /// The policies that the finding blames, and any other that lets the attacks through.
    pub(super) fn culprits<'a>(
        &self,
        table: &'a Table,
        blamed: &[String],
        attacks: &[Attempt],
    ) -> Result<Vec<&'a Policy>> {
        let letting = self.letting(table, attacks)?;
        let is_culprit = |policy: &&Policy| {
            letting.iter().any(|it| it.name == policy.name) || policy.permissive && blamed.contains(&policy.name)
        };
        Ok(table.policies.iter().filter(is_culprit).collect())
    }

    /// What the table is there to let anybody do: read what is not private, and fill in a form.
    pub(super) fn is_open_by_design(&self, table: &Name, operation: Operation, attacks: &[Attempt]) -> bool {
        let is_attacked = attacks.iter().any(|it| it.operation == operation);
        !is_attacked
            && match operation {
                Operation::Select => !self.is_private(table),
                Operation::Insert => !self.is_owned(table),
                Operation::Update | Operation::Delete => false,
            }
    }

    fn shown(&self, row: &Row, attacks: &[Attempt]) -> Option<Publication> {
        self.publication(row, self.is_open_by_design(&row.table, Operation::Select, attacks))
    }

    /// The row's own people, and anyone if it is published or the table is there to be read.
    pub(super) fn readers(&self, writer: &mut Writer, row: &Row, attacks: &[Attempt]) -> Right {
        let publication = self.shown(row, attacks);
        if publication.is_none() && self.is_open_by_design(&row.table, Operation::Select, attacks) {
            return Right::open();
        }
        let own = self.is_owned(&row.table).then(|| writer.rightful(self.table_of(row), Operation::Select).grants);
        Right::of(own.into_iter().flatten().chain(publication.map(|it| it.grant())))
    }

    /// What strangers must go on reading, and the drafts that they must not.
    pub(super) fn strangers_readings(&self, row: &Row, attacks: &[Attempt]) -> (Vec<Attempt>, Vec<Attempt>) {
        match self.shown(row, attacks) {
            Some(publication) => self.readings_of(row, &publication),
            None if self.is_open_by_design(&row.table, Operation::Select, attacks) => {
                (Caller::STRANGERS.map(|who| self.reading(who, row)).to_vec(), Vec::new())
            }
            None => Default::default(),
        }
    }

    /// An owner must go on reading the row. Where rows are nobody's, signing in must not let the attacks through.
    pub(super) fn expect_of_users(&self, draft: &mut Draft, row: &Row, attacks: &[Attempt]) {
        if self.is_owned(&row.table) {
            draft.rightful.push(self.reading(Caller::User(row.owner), row));
        } else {
            draft.forbidden.extend(attacks.iter().map(|it| it.by(Caller::BOB)));
        }
    }

    pub(super) fn draft_narrowing(&self, name: &Name, blamed: &[String], attacks: &[Attempt]) -> Result<Draft> {
        let Some(row) = self.world.target(name) else { return Ok(Draft::default()) };
        let (table, owned) = (self.table_of(row), self.is_owned(name));
        let culprits = self.culprits(table, blamed, attacks)?;
        let operations: Vec<Operation> =
            Operation::ALL.into_iter().filter(|it| attacks.iter().any(|attack| attack.operation == *it)).collect();
        let question = format!(
            "Who should be able to {} rows of {name}? Put that into {}.",
            joined(operations.iter().map(|it| it.keyword()), " and "),
            listed(&culprits)
        );
        let mut draft =
            Draft { question, rightful: self.accesses(&[Caller::Server], row, &operations[..1])?, ..Draft::default() };

        let only_visitors = attacks.iter().all(|it| it.who == Caller::Visitor);
        if !owned && only_visitors && culprits.iter().all(|it| SIGNED_IN.occur_in(&it.name)) {
            return self.draft_sign_in(draft, row, &culprits, attacks, &operations);
        }
        let for_owners = culprits.iter().all(|it| self.intent(table, it).includes_owners());
        if operations.contains(&Operation::Select) && self.is_directory(table, &culprits) {
            draft.question = format!(
                "Which columns of {name} may other users see? Move the rest to a table that only its owner can read, or narrow {} and show those through a view.",
                listed(&culprits)
            );
            draft.rightful.push(self.reading(Caller::ALICE, row));
            return Ok(draft);
        }
        let (shown, drafts) = self.strangers_readings(row, attacks);
        let is_open = self.is_open_by_design(name, Operation::Select, attacks);
        (if for_owners || is_open { &mut draft.rightful } else { &mut draft.welcome }).extend(shown);
        if self.is_open_by_design(name, Operation::Insert, attacks) && FORM.occur_in(&name.name) {
            draft.rightful.extend(self.accesses(&Caller::STRANGERS, row, &[Operation::Insert])?);
        }
        self.expect_of_users(&mut draft, row, attacks);

        let mut rights = Vec::new();
        for mut writer in self.writers() {
            match self.narrowing(&mut writer, row, &culprits, attacks) {
                Ok(narrowing) => {
                    let summary = format!("Narrows {} on {name}. {}", listed(&culprits), narrowing.outcome);
                    draft.changes.push(Change { summary, sql: writer.finish(&narrowing.sql) });
                    rights = narrowing.rights;
                }
                Err(why) => return Ok(Draft { question: draft.question + &why, changes: Vec::new(), ..draft }),
            }
        }
        // The owner keeps every write, unless a policy's name gives it to somebody else.
        let is_reassigned = culprits.iter().any(|it| self.catalogue.names_a_party(table, it));
        for operation in
            [Operation::Insert, Operation::Update, Operation::Delete].into_iter().filter(|_| owned && for_owners)
        {
            let is_confined = |(it, right): &(Operation, Right)| {
                *it == operation && right.grants.iter().all(|it| !it.columns.is_empty())
            };
            let list = match () {
                () if is_reassigned || rights.iter().any(is_confined) => &mut draft.welcome,
                () if operations.contains(&operation) => &mut draft.rightful,
                () => &mut draft.unchanged,
            };
            list.push(self.access(Caller::User(row.owner), row, operation)?);
        }
        draft.forbidden.extend(self.only_through(table, &culprits, drafts)?);
        self.try_fellows(&mut draft, row, &rights, &culprits)?;
        Ok(draft)
    }

    /// Whether these are profiles that the project shows on purpose, though with more in them than it should.
    fn is_directory(&self, table: &Table, culprits: &[&Policy]) -> bool {
        let is_for_show = table.columns.iter().any(|it| Words("username handle avatar bio").occur_in(&it.name));
        let is_said = culprits.iter().any(|it| Words("public everyone anyone other directory").occur_in(&it.name));
        self.is_per_user(table) && is_for_show && is_said
    }

    /// For a policy whose name says "authenticated" and whose roles do not.
    fn draft_sign_in(
        &self,
        mut draft: Draft,
        row: &Row,
        culprits: &[&Policy],
        attacks: &[Attempt],
        operations: &[Operation],
    ) -> Result<Draft> {
        draft.rightful.extend(self.accesses(&[Caller::BOB], row, operations)?);
        let keeps_reading = self.is_open_by_design(&row.table, Operation::Select, attacks);
        draft.rightful.extend(keeps_reading.then(|| self.reading(Caller::Visitor, row)));
        let rights = Operation::ALL.map(|it| {
            if it == Operation::Select && keeps_reading { "true" } else { "(select auth.uid()) is not null" }.to_owned()
        });
        let sql = culprits.iter().map(|it| narrowed(self.table_of(row), it, &rights)).collect();
        let summary = format!(
            "Makes {} on {} ask for a signed-in user, as the name says. Anybody who signs up still can.",
            listed(culprits),
            row.table
        );
        draft.changes.push(Change { summary, sql });
        Ok(draft)
    }
}
