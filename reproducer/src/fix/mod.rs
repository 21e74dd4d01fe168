//! Drafts the ways to close each kind of hole. The `workshop` tries them in the lab before it offers one.

mod addressees;
mod admission;
mod authorship;
mod columns;
mod conditions;
mod dynamic_sql;
mod fellows;
mod files;
mod functions;
mod guarded_body;
mod injection;
mod intent;
mod leeway;
mod limits;
mod metadata;
mod narrowing;
mod policies;
mod policy_text;
mod probes;
mod publication;
mod reach;
mod relations;
mod rights;
mod rosters;
mod sign_up;
mod standing;
mod storage;
mod tables;
mod tenants;
mod views;
mod workshop;

use fixseal_project::Tree;
use fixseal_scanner::database::Hole;
use fixseal_scanner::database::model::Name;

pub(crate) use workshop::Workshop;

use crate::attempt::Attempt;
use crate::bench::Bench;
use crate::error::{Error, Result};

/// One way to close a hole.
#[derive(PartialEq)]
struct Change {
    summary: String,
    sql: String,
}

/// The ways to close a hole, and what one must achieve.
#[derive(Default)]
struct Draft {
    /// Of those that pass, the first that keeps the most of `welcome` is taken.
    changes: Vec<Change>,
    /// What has to be decided if none does.
    question: String,
    /// Further requests that must stop working, beside the hole's attacks.
    forbidden: Vec<Attempt>,
    /// Those that work now must go on working, and become ALLOW tests.
    rightful: Vec<Attempt>,
    /// The same, but too many or too particular for the test.
    unchanged: Vec<Attempt>,
    /// They become ALLOW tests if they happen to work both now and afterwards.
    welcome: Vec<Attempt>,
}

impl Bench {
    /// `attacks` are those that get through.
    fn draft(&self, hole: &Hole, attacks: &[Attempt], tree: &Tree) -> Result<Draft> {
        let function = |name, arguments| {
            self.function(name, arguments).ok_or_else(|| Error::Unreadable(format!("{name} is gone")))
        };
        match hole {
            Hole::Unprotected { table, .. } => self.draft_protection(table, attacks),
            Hole::OpenPolicy { table, policies, .. } | Hole::Impersonation { table, policies, .. }
                if *table == Name::storage_objects() =>
            {
                self.draft_bucket(policies, attacks)
            }
            Hole::OpenPolicy { table, policies, .. } => self.draft_narrowing(table, policies, attacks),
            Hole::Bucket { policies, .. } => self.draft_bucket(policies, attacks),
            Hole::Impersonation { table, column, policies, .. } => {
                self.draft_authorship(table, column, policies, attacks)
            }
            Hole::JoinTenant { table, policies, .. } => self.draft_admission(table, policies, attacks),
            Hole::Metadata { table, policies, key, value, column, .. } => {
                self.draft_trusted_claim(table, policies, key, value.as_deref(), column.as_deref(), attacks)
            }
            Hole::OwnColumn { table, column, other_columns, .. } => {
                self.draft_column_guard(table, &[std::slice::from_ref(column), other_columns].concat(), attacks)
            }
            Hole::SelfAward { function, column, .. } => {
                let question = format!(
                    "Who should be able to raise {column} through {function}? Limit what it writes there, or revoke it from public, anon and authenticated and call it from the server."
                );
                Ok(Draft { question, ..Draft::default() })
            }
            Hole::SignUp { function: name, table, column, key, .. } => self.draft_sign_up(name, table, column, key),
            Hole::View { view, table, .. } => self.draft_view(view, table, attacks),
            Hole::ViewWrite { view, .. } => Ok(views::draft_read_only(view, attacks)),
            Hole::Definer { function: name, arguments, table, argument, column, .. } => self.draft_definer(
                function(name, arguments)?,
                table,
                argument.as_deref().zip(column.as_deref()),
                attacks,
                tree,
            ),
            Hole::Injection { function: name, arguments, argument, .. } => {
                self.draft_quoting(function(name, arguments)?, argument)
            }
        }
    }
}
