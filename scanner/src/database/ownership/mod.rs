//! Whose rows each table holds, and who is meant to see them. Inferred from keys, policies and names.

mod audience;
mod files;
mod owners;
mod ties;
mod types;

use std::collections::{BTreeMap, BTreeSet};

pub(crate) use files::bucket;
use fixseal_project::ScanSettings;
pub use types::{Audience, Belonging, Membership, Owner, Published};

use self::ties::Ties;
use super::access::{Access, Conditions, Reach, Side, sign_up_effects};
use super::hole::Actor;
use super::logic::{Row, Way};
use super::model::{Name, Operation, Privilege, Schema, Table};
use super::parse::with_deep_stack;
use super::vocabulary::{ELEVATED, PROFILE, Words};

/// What is known of whose rows each table of a schema holds.
#[derive(Clone, Debug, Default)]
pub struct Ownership {
    tables: BTreeMap<Name, Belonging>,
    nobody: Belonging,
    pub(crate) conditions: Conditions,
    ties: Ties,
    /// How much of each table each actor can read.
    reads: BTreeMap<Name, [Reach; 2]>,
    /// Tables with one row for each user.
    per_user: BTreeSet<Name>,
    /// Tables to which signing up adds a row.
    filled_at_sign_up: BTreeSet<Name>,
    /// Tables in which anyone can come to have a row.
    attainable: BTreeSet<Name>,
    /// Tables whose rows have members.
    tenants: BTreeSet<Name>,
    /// Tables that are private by what they hold, whatever their policies say.
    sensitive: BTreeSet<Name>,
    buckets: BTreeMap<Option<String>, files::BucketPolicies>,
    /// How many tables any signed-in user can change, and how many tell users apart.
    open_tables: usize,
    personal_tables: usize,
}

impl Ownership {
    pub fn of(schema: &Schema, settings: &ScanSettings) -> Self {
        with_deep_stack(|| {
            let conditions = Conditions::of(schema);
            let mut ownership = Self { ties: Ties::of(schema, &conditions), conditions, ..Self::default() };
            ownership.find_owners(schema);
            ownership.find_attainable(schema);
            ownership.find_reads(schema);
            ownership.find_audiences(schema, settings);
            ownership.buckets = files::by_bucket(Access { schema, ownership: &ownership });
            ownership
        })
    }

    pub fn table(&self, name: &Name) -> &Belonging {
        self.tables.get(name).unwrap_or(&self.nobody)
    }

    pub(crate) fn reads(&self, table: &Name, actor: Actor) -> Reach {
        self.reads.get(table).map_or(Reach::Nothing, |both| both[actor as usize])
    }

    pub(crate) fn is_per_user(&self, table: &Name) -> bool {
        self.per_user.contains(table)
    }

    pub(crate) fn is_filled_at_sign_up(&self, table: &Name) -> bool {
        self.filled_at_sign_up.contains(table)
    }

    pub(crate) fn anyone_has_row(&self, table: &Name) -> bool {
        self.attainable.contains(table)
    }

    /// Whether the table is private by what it holds, whatever its policies say.
    pub fn is_sensitive(&self, table: &Name) -> bool {
        self.sensitive.contains(table)
    }

    /// Whether policies take a row of this table as proof that the caller belongs to a tenant.
    pub(crate) fn is_trusted_membership(&self, table: &Name) -> bool {
        self.ties.memberships.contains_key(table)
    }

    /// Whether a policy looks the caller up in this table, and compares a column with itself where it means to join.
    pub fn is_misjoined(&self, table: &Name) -> bool {
        self.ties.misjoined.contains(table)
    }

    /// Whether a policy of the table ties this column to the caller.
    pub(crate) fn is_tied(&self, table: &Name, column: &str) -> bool {
        self.ties.tied.contains(&(table.clone(), column.to_owned()))
    }

    /// The values of the caller's own row for which policies allow something.
    pub(crate) fn trusted_values(&self, table: &Name, column: &str) -> &[String] {
        self.ties.trusted.get(&(table.clone(), column.to_owned())).map_or(&[], Vec::as_slice)
    }

    /// The tenant table that `table` is, or that its rows lie under.
    pub(crate) fn tenant_of<'a>(&'a self, table: &'a Name) -> Option<&'a Name> {
        const MAX_GENERATIONS: usize = 8;
        let parent = |table: &&'a Name| {
            let mut parents = self.table(table).parents.iter().filter_map(Owner::table);
            parents.clone().find(|parent| self.tenants.contains(*parent)).or_else(|| parents.next())
        };
        std::iter::successors(Some(table), parent).take(MAX_GENERATIONS).find(|it| self.tenants.contains(*it))
    }

    /// Whether `membership` says who belongs to the tenants that hold the rows of `table`.
    pub(crate) fn is_tenant_membership_over(&self, membership: &Name, table: &Name) -> bool {
        let tenant = self.table(membership).membership.as_ref().and_then(|it| it.tenant.as_ref());
        !self.is_per_user(membership) && tenant.is_some_and(|(tenant, _)| self.tenant_of(table) == Some(tenant))
    }

    /// Whether all who can sign in look like one staff, who share everything on purpose.
    pub(crate) fn is_shared_by_staff(&self, table: &Name) -> bool {
        const MANY: usize = 4;
        self.open_tables >= MANY.max(2 * self.personal_tables + 1)
            || self.personal_tables == 0 && self.table(table).owner.is_none() && *table != Name::storage_objects()
    }

    fn find_attainable(&mut self, schema: &Schema) {
        let effects = sign_up_effects(schema).into_iter().flat_map(|(_, effects)| effects);
        let inserts =
            effects.filter_map(|effect| effect.change).filter(|(operation, _)| *operation == Operation::Insert);
        self.filled_at_sign_up = inserts.map(|(_, row)| Name::clone(&row.table)).collect();
        let is_attainable = |table: &&Table| {
            let belonging = self.table(&table.name);
            let inserts = self.conditions.passes(table, Actor::User, Operation::Insert, Side::New);
            let is_unconditional = |way: &Way| way.rows().all(Row::is_subject);
            let is_self_made = inserts.iter().flat_map(|(_, ways)| ways.iter()).any(is_unconditional);
            let is_membership = belonging.membership.is_some() && !self.is_per_user(&table.name);
            !ELEVATED.occur_in(&table.name.name)
                && (is_membership
                    || self.is_per_user(&table.name) && lists_everyone(&table.name.name)
                    || self.filled_at_sign_up.contains(&table.name)
                    || is_self_made && (PROFILE.end(&table.name.name) || !self.is_per_user(&table.name)))
        };
        let attainable = schema.tables.values().filter(is_attainable).map(|table| table.name.clone());
        self.attainable = attainable.chain([Name::auth_users()]).collect();
    }

    /// A policy that reads another table sees only what that table's policies show, so this takes several rounds.
    fn find_reads(&mut self, schema: &Schema) {
        const MAX_ROUNDS: usize = 8;
        for _ in 0..MAX_ROUNDS {
            let access = Access { schema, ownership: self };
            let read = |table: &Table, actor: Actor| {
                if !table.grants.allows(actor.role(), Privilege::Rows(Operation::Select)) {
                    return Reach::Nothing;
                } else if !table.row_security {
                    return Reach::All;
                }
                let passes = self.conditions.passes(table, actor, Operation::Select, Side::Old);
                let ways = passes.iter().flat_map(|(_, ways)| ways.iter()).filter(|way| !way.trusts_metadata());
                ways.map(|way| access.reach(way, &Row::subject(&table.name), actor)).max().unwrap_or(Reach::Nothing)
            };
            let reads =
                schema.tables.values().map(|it| (it.name.clone(), Actor::ALL.map(|actor| read(it, actor)))).collect();
            if std::mem::replace(&mut self.reads, reads) == self.reads {
                break;
            }
        }
    }
}

/// Whether the name says that every user has a row, as `user_profiles` does and `beta_users` does not.
fn lists_everyone(table: &str) -> bool {
    table.split('_').all(|word| Words("profile user account app public").occur_in(word))
}
