//! Turns a hole into the requests that would exploit it.

mod arguments;
mod awards;
mod forgery;
mod injection;
mod leaks;
mod rows;
mod scenes;
mod sign_up;
mod standing;
mod view_writes;

use fixseal_scanner::database::model::{Function, Name};
use fixseal_scanner::database::{Actor, Hole};

pub(crate) use arguments::Errand;
pub(crate) use scenes::Scene;
pub(crate) use standing::is_usage;

use crate::attempt::{Attempt, Caller};
use crate::bench::Bench;
use crate::error::Result;

#[derive(Default)]
pub(crate) struct Plan {
    /// The most telling first.
    pub(crate) attacks: Vec<Attempt>,
    /// Like the attacks, by someone who may. A refusal means something only if one of these gets through.
    pub(crate) controls: Vec<Attempt>,
    /// Why there is no attack, or why refusals would not rule the hole out.
    pub(crate) doubt: Option<String>,
    /// The attacks work only on a row in a state that the project may mean to show.
    pub(crate) may_be_meant: bool,
}

impl Plan {
    fn impossible(cause: String) -> Self {
        Self { doubt: Some(cause), ..Self::default() }
    }

    /// The server is the control, since no policy binds it.
    fn of(attacks: Vec<Attempt>) -> Self {
        let controls = attacks.iter().map(|attack| attack.by(Caller::Server)).collect();
        Self { attacks, controls, ..Self::default() }
    }
}

impl Bench {
    pub(crate) fn plan(&self, hole: &Hole) -> Result<Plan> {
        match hole {
            Hole::Unprotected { table, operations, who } => self.plan_unprotected(table, operations, *who),
            Hole::OpenPolicy { table, operations, who, policies } => {
                self.plan_rows(table, &self.world.targets(table), operations, &self.strangers(table, *who), policies)
            }
            Hole::Bucket { bucket, operations, who, policies } => {
                let (table, files) = (Name::storage_objects(), self.files_in(bucket.as_deref()));
                self.plan_rows(&table, &files, operations, &self.strangers(&table, *who), policies)
            }
            Hole::Metadata { table, operations, policies, key, value, column } => {
                self.plan_metadata(table, operations, policies, key, value.as_deref(), column.as_deref())
            }
            Hole::Definer { function, arguments, who, table, operation, argument, column } => {
                let picked = argument.as_deref().map(|argument| (argument, column.as_deref()));
                self.with_function(function, arguments, |it| self.plan_definer(it, *who, table, *operation, picked))
            }
            Hole::Injection { function, arguments, who, argument } => {
                self.with_function(function, arguments, |it| self.plan_injection(it, *who, argument))
            }
            Hole::View { view, who, table, .. } => self.plan_view(view, *who, table),
            Hole::ViewWrite { view, who, table, operations } => self.plan_view_write(view, *who, table, operations),
            Hole::OwnColumn { table, column, other_columns, value, .. } => {
                self.plan_own_columns(table, column, other_columns, value.as_deref())
            }
            Hole::SelfAward { function, arguments, table, column, argument, value } => {
                let (argument, value) = (argument.as_deref(), value.as_deref());
                self.with_function(function, arguments, |it| self.plan_award(it, table, column, argument, value))
            }
            Hole::SignUp { table, column, key, value, .. } => self.plan_sign_up(table, column, key, value.as_deref()),
            Hole::Impersonation { table, column, operations, who, policies } => {
                self.plan_impersonation(table, column, operations, *who, policies)
            }
            Hole::JoinTenant { table, user_column, tenant_column, policies, .. } => {
                self.plan_join(table, user_column, tenant_column, policies)
            }
        }
    }

    /// The one whom the finding names comes first. Where rows are nobody's, a finding about visitors is not about Bob.
    fn strangers(&self, table: &Name, who: Actor) -> Vec<Caller> {
        match who {
            Actor::User => Caller::STRANGERS.to_vec(),
            Actor::Visitor if self.is_owned(table) => vec![Caller::Visitor, Caller::BOB],
            Actor::Visitor => vec![Caller::Visitor],
        }
    }

    pub(crate) fn function(&self, name: &Name, arguments: &[String]) -> Option<&Function> {
        let schema = &self.catalogue.schema;
        schema.function(name, arguments).or_else(|| schema.callee(name, arguments.len()))
    }

    fn with_function(
        &self,
        name: &Name,
        arguments: &[String],
        plan: impl FnOnce(&Function) -> Result<Plan>,
    ) -> Result<Plan> {
        self.function(name, arguments).map_or_else(|| Ok(absent(name)), plan)
    }

    fn without_row(&self, table: &Name) -> Plan {
        Plan::impossible(self.world.why_empty(table))
    }
}

fn absent(object: &Name) -> Plan {
    Plan::impossible(format!("{object} is not in the database that the migrations make"))
}
