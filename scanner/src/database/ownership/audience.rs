//! Who is meant to read a table, from what it holds and from what its policies say they are for.

use std::collections::BTreeSet;

use fixseal_project::ScanSettings;

use super::{Audience, Belonging, Owner, Ownership, Published};
use crate::database::access::{Access, Reach, Side};
use crate::database::hole::Actor;
use crate::database::logic::{Fact, Row, Term};
use crate::database::model::{Column, Name, Operation, Policy, Schema, Table};
use crate::database::vocabulary::{
    BUSINESS, CLAIMS_PUBLIC, CONFIDENTIAL, CONTACT, ON_SHOW, PERSONAL, PERSONAL_THINGS, PROFILE, SECRET, SPEECH, Words,
    promises_less,
};

const PEOPLE: Words =
    Words("client contact lead subscriber employee student candidate applicant guest attendee donor waitlist");
/// The last word of a column that says whether a row is shown.
const FLAG: Words = Words("public published visibility private draft sharing privacy");

impl Ownership {
    pub(super) fn find_audiences(&mut self, schema: &Schema, settings: &ScanSettings) {
        let declared: BTreeSet<Name> = settings.public_tables.iter().map(|it| Name::parse(it)).collect();
        for view in declared.iter().filter(|name| schema.views.contains_key(name)) {
            self.tables.entry(view.clone()).or_default().audience = Audience::Public;
        }
        for table in schema.tables.values() {
            let evidence = Evidence::of(Access { schema, ownership: self }, table);
            let content = evidence.content();
            let audience = match (declared.contains(&table.name), &content) {
                (true, _) => Audience::Public,
                (_, Some(reason)) => Audience::Private(reason.clone()),
                _ => evidence.intent(),
            };
            let (published, is_open, is_personal) =
                (evidence.published(), evidence.is_open_to_change(), evidence.tells_users_apart());
            self.open_tables += usize::from(is_open);
            self.personal_tables += usize::from(is_personal);
            self.sensitive.extend(content.map(|_| table.name.clone()));
            let belonging = self.tables.entry(table.name.clone()).or_default();
            (belonging.audience, belonging.published) = (audience, published);
        }
        // A partition holds its parent's rows, whatever it is called.
        for table in schema.tables.values().filter(|it| it.policies.is_empty() && !declared.contains(&it.name)) {
            if let Some(root) = schema.partition_root(table) {
                let belonging = Belonging { membership: None, ..self.table(&root.name).clone() };
                self.tables.insert(table.name.clone(), belonging);
            }
        }
    }
}

impl Access<'_> {
    /// A column that holds a way in, and that a request can read.
    pub(crate) fn secret_column<'t>(&self, table: &'t Table) -> Option<&'t Column> {
        let is_text =
            |it: &Column| ["text", "uuid", "character varying", "character", "bytea"].contains(&&*it.data_type);
        let is_about_one = |it: &Column| Words("type name symbol address id hint").end(&it.name);
        readable(table).find(|it| is_text(it) && SECRET.occur_in(&it.name) && !is_about_one(it))
    }
}

/// Columns that grants keep back say nothing of the rest.
fn readable(table: &Table) -> impl Iterator<Item = &Column> {
    let allows =
        |it: &Column| Actor::ALL.iter().any(|who| table.grants.allows_column(who.role(), Operation::Select, &it.name));
    let is_closed = !table.columns.iter().any(allows);
    table.columns.iter().filter(move |column| is_closed || allows(column))
}

struct Evidence<'a> {
    access: Access<'a>,
    table: &'a Table,
    /// The policies that show every row to any signed-in user or visitor.
    open: Vec<&'a Policy>,
    /// Those for reading alone that show less, and so would be pointless if all were meant to be shown.
    narrow: Vec<(&'a Policy, Reach)>,
    is_owned: bool,
}

impl<'a> Evidence<'a> {
    fn of(access: Access<'a>, table: &'a Table) -> Self {
        let (mut open, mut narrow) = (Vec::new(), Vec::new());
        for actor in Actor::ALL {
            for (policy, ways) in access.ownership.conditions.passes(table, actor, Operation::Select, Side::Old) {
                let honest = ways.iter().filter(|way| !way.trusts_metadata());
                match honest.map(|way| access.reach(way, &Row::subject(&table.name), actor)).max() {
                    Some(Reach::All) => open.push(policy),
                    Some(reach) if policy.command.is_some() => narrow.push((policy, reach)),
                    _ => {}
                }
            }
        }
        Self { access, table, open, narrow, is_owned: access.belonging(&table.name).owner.is_some() }
    }

    /// By a policy's name, or by naming visitors outright.
    fn is_declared_public(&self) -> bool {
        let names_visitors = |it: &Policy| it.roles.iter().any(|role| role == "anon") && it.command.is_some();
        self.open.iter().any(|it| CLAIMS_PUBLIC.occur_in(&it.name) || names_visitors(it) && !self.promises_less(it))
    }

    fn promises_less(&self, policy: &Policy) -> bool {
        promises_less(&policy.name, &self.table.name.name)
    }

    fn is_on_show(&self) -> bool {
        ON_SHOW.end(&self.table.name.name) || Words("public").occur_in(&self.table.name.name)
    }

    /// Whether an address or a telephone number in it is a private person's.
    fn is_about_people(&self) -> bool {
        let name = &self.table.name.name;
        let is_filled_in = || !self.access.openings(self.table, Actor::Visitor, Operation::Insert).is_empty();
        !BUSINESS.end(name)
            && ([PROFILE, PEOPLE, SPEECH, CONFIDENTIAL].iter().any(|words| words.end(name))
                || !self.is_on_show() && (self.is_owned && !self.is_declared_public() || is_filled_in()))
    }

    /// Why what the table holds is private.
    fn content(&self) -> Option<String> {
        let (name, ownership) = (&self.table.name.name, self.access.ownership);
        let is_contact = |it: &str| {
            CONTACT.end(it.trim_end_matches("_number"))
                && !Words("wallet contract public business support").occur_in(it)
        };
        let is_personal = |it: &&Column| {
            it.data_type != "boolean" && (PERSONAL.occur_in(&it.name) || is_contact(&it.name) && self.is_about_people())
        };
        if let Some(column) = self.access.secret_column(self.table).or_else(|| readable(self.table).find(is_personal)) {
            return Some(format!("it holds `{}`", column.name));
        }
        let parent = ownership.table(&self.table.name).owner.as_ref().and_then(Owner::table);
        let is_shown =
            self.is_declared_public() || parent.is_some_and(|it| ownership.reads(it, Actor::User) == Reach::All);
        let is_private = |name: &&String| {
            CONFIDENTIAL.end(name) || !is_shown && (CONFIDENTIAL.occur_in(name) || PERSONAL_THINGS.end(name))
        };
        // Renaming a table does not change what it holds.
        let name = [name].into_iter().chain(&self.table.former_names).find(is_private)?;
        (self.is_owned && !self.is_on_show()).then(|| format!("{} are normally private", name.replace('_', " ")))
    }

    /// Why the policies, or the table's place in the schema, show that not every row is for everyone.
    fn restriction(&self) -> Option<String> {
        let (name, ownership) = (&self.table.name, self.access.ownership);
        let (is_declared, is_on_show) = (self.is_declared_public(), self.is_on_show());
        let is_secured = self.table.row_security || !self.table.policies.is_empty();
        if self.open.is_empty() && is_secured && (self.is_owned || self.tells_users_apart()) {
            return Some("its policies do not show every row to everyone".to_owned());
        }
        let mut ways = ownership.conditions.all(self.table);
        let is_open = |policy: &Policy| self.open.iter().any(|it| it.name == policy.name);
        if let Some((policy, _)) = ways.find(|(policy, way)| way.is_vacuous() && is_open(policy)) {
            return Some(format!("the policy \"{}\" tries to show only some of its rows", policy.name));
        }
        let is_flag =
            |it: &&Column| FLAG.end(&it.name) && !it.data_type.starts_with("timestamp") && it.data_type != "date";
        if let Some(flag) = self.table.columns.iter().find(is_flag).filter(|_| self.is_owned) {
            return Some(format!("`{}` marks rows that are not for everyone", flag.name));
        }
        let is_misnamed = self.open.iter().all(|it| self.promises_less(it) && (it.command.is_some() || self.is_owned));
        if let Some(policy) =
            self.open.first().filter(|_| is_misnamed && !is_declared && (self.is_owned || !is_on_show))
        {
            return Some(format!("the name \"{}\" promises less", policy.name));
        }
        let is_pointless = |reach| reach == Reach::Published || reach == Reach::Own && !is_declared && !is_on_show;
        if let Some((policy, _)) = self.narrow.iter().find(|(_, reach)| is_pointless(*reach)) {
            return Some(format!("the policy \"{}\" shows only some of its rows", policy.name));
        }
        let mut parents = ownership.table(name).parents.iter().filter_map(Owner::table);
        let parent = parents.find(|it| !ownership.is_per_user(it) && ownership.reads(it, Actor::User) <= Reach::Own);
        let parent = parent.filter(|_| !is_declared && (!is_on_show || SPEECH.end(&name.name)))?;
        Some(format!("its rows belong to rows of {parent}, which are private"))
    }

    fn intent(&self) -> Audience {
        let (name, is_declared) = (&self.table.name.name, self.is_declared_public());
        let is_doubtful = PERSONAL_THINGS.end(name) && self.is_owned
            || CONFIDENTIAL.end(name) && !is_declared
            || self.open.is_empty() && self.table.row_security;
        match self.restriction() {
            Some(reason) => Audience::Private(reason),
            None if !is_doubtful && (is_declared || self.is_on_show() || !self.is_owned) => Audience::Public,
            None => Audience::Unclear,
        }
    }

    fn tells_users_apart(&self) -> bool {
        self.table.columns.iter().any(|column| self.access.ownership.is_tied(&self.table.name, &column.name))
    }

    /// Whether any signed-in user can change its rows, and no visitor can.
    fn is_open_to_change(&self) -> bool {
        let changes =
            |actor| Operation::CHANGES.iter().any(|it| !self.access.openings(self.table, actor, *it).is_empty());
        !self.table.name.is_platform() && changes(Actor::User) && !changes(Actor::Visitor)
    }

    /// The tests by which policies show some of the rows to strangers.
    fn published(&self) -> Vec<Published> {
        let mut tests = Vec::new();
        let openings =
            Actor::ALL.into_iter().flat_map(|actor| self.access.openings(self.table, actor, Operation::Select));
        for opening in openings.filter(|it| it.reach < Reach::All) {
            for fact in opening.way.facts() {
                let is_join = fact.leaves().filter_map(Term::row).any(|row| !row.is_subject());
                let Some(column) = fact.leaves().find_map(Term::subject_column).filter(|_| !is_join) else { continue };
                let (value, equal) = match fact {
                    Fact::Equal(Term::Field(..), other) => (other.constant(), true),
                    Fact::Differ(Term::Field(..), other) => (other.constant(), false),
                    _ => (None, true),
                };
                let test = Published { column: column.to_owned(), value: value.map(str::to_owned), equal };
                if !tests.contains(&test) {
                    tests.push(test);
                }
            }
        }
        tests
    }
}
