//! What the rules for app code ask of the schema, for a query that no policy will check.

use super::access::{Access, Grant, Reach};
use super::hole::Actor;
use super::model::{Expr, Function, Name, Operation, Relation, Schema, Select, Step};
use super::ownership::{Audience, Owner, Ownership, Published};

#[derive(Clone, Debug, Default)]
pub(crate) struct TableSummary {
    pub(crate) name: Name,
    /// Empty if nothing declares the table.
    pub(crate) columns: Vec<String>,
    pub(crate) is_owned: bool,
    /// The column that holds the owner's user id.
    pub(crate) owner: Option<String>,
    pub(crate) user_columns: Vec<String>,
    pub(crate) tenant_columns: Vec<String>,
    /// Those that refer to a row which only its owners may see.
    pub(crate) parent_columns: Vec<String>,
    /// Those that refer to a row which visitors may not see.
    pub(crate) inner_columns: Vec<String>,
    pub(crate) unique_columns: Vec<String>,
    /// Those that give a role or something paid for, and whether it is a role.
    pub(crate) powers: Vec<(String, bool)>,
    pub(crate) audience: Audience,
    pub(crate) published: Vec<Published>,
    pub(crate) has_row_security: bool,
    /// What its policies let an actor do to every row.
    pub(crate) open: Vec<(Actor, Operation)>,
    /// The actors to whom a request through the API can show rows that are not theirs.
    pub(crate) readers: Vec<Actor>,
    /// A role in it is one within a tenant.
    pub(crate) is_tenant_membership: bool,
}

/// An argument of a database function that picks rows.
pub(crate) struct Pick {
    pub(crate) argument: String,
    pub(crate) table: Name,
    pub(crate) column: String,
    pub(crate) operation: Operation,
}

#[derive(Clone, Copy)]
pub(crate) struct Summaries<'a>(Access<'a>);

impl<'a> Summaries<'a> {
    pub(crate) fn new(schema: &'a Schema, ownership: &'a Ownership) -> Self {
        Self(Access { schema, ownership })
    }

    pub(crate) fn root(&self) -> &'a str {
        &self.0.schema.root
    }

    pub(crate) fn table(&self, name: &Name) -> Option<TableSummary> {
        let Self(access @ Access { schema, ownership }) = self;
        let table = schema.tables.get(name).or_else(|| schema.tables.get(schema.views.get(name)?.written_to()?))?;
        let belonging = access.belonging(&table.name);
        let parents = |is_wanted: &dyn Fn(&Name) -> bool| -> Vec<String> {
            let wanted = belonging.parents.iter().filter(|it| it.table().is_some_and(is_wanted));
            wanted.filter_map(Owner::column).map(str::to_owned).collect()
        };
        let mut tenant_columns = parents(&|parent| ownership.tenant_of(parent) == Some(parent));
        tenant_columns.extend(belonging.membership.iter().map(|it| it.tenant_column.clone()));
        let names = || table.columns.iter().map(|column| column.name.clone());
        let powers = table.columns.iter().filter_map(|column| {
            let power = access.power(table, column).filter(|it| it.is_sure)?;
            Some((column.name.clone(), power.grant == Grant::Role))
        });
        let all = Actor::with_each_operation();
        Some(TableSummary {
            name: table.name.clone(),
            columns: names().collect(),
            is_owned: belonging.owner.is_some(),
            owner: belonging.owner.iter().filter(|it| it.table().is_none()).find_map(Owner::column).map(str::to_owned),
            user_columns: belonging.user_columns.clone(),
            tenant_columns,
            parent_columns: parents(&|parent| ownership.reads(parent, Actor::User) <= Reach::Own),
            inner_columns: parents(&|parent| ownership.reads(parent, Actor::Visitor) <= Reach::Own),
            unique_columns: names().filter(|it| table.is_unique(it)).collect(),
            powers: powers.collect(),
            audience: belonging.audience.clone(),
            published: belonging.published.clone(),
            has_row_security: table.row_security,
            open: all.filter(|(who, it)| table.row_security && access.is_open_anyway(&table.name, *who, *it)).collect(),
            readers: Actor::ALL.into_iter().filter(|it| ownership.reads(&table.name, *it) > Reach::Own).collect(),
            is_tenant_membership: belonging.membership.is_some() && !ownership.is_per_user(&table.name),
        })
    }

    /// Whether the bucket lets the actor do as much to anyone's files.
    pub(crate) fn is_bucket_open(&self, bucket: &str, actor: Actor, operation: Operation) -> bool {
        let openings = self.0.bucket_openings(&Some(bucket.to_owned()), &[operation]);
        operation == Operation::Select && self.0.schema.buckets.get(bucket).is_some_and(|it| it.public)
            || actor == Actor::User && openings.iter().any(|it| it.reach == Reach::All)
    }

    pub(crate) fn has_bucket(&self, bucket: &str) -> bool {
        self.0.schema.buckets.contains_key(bucket)
    }

    /// None for a function that asks who its caller is. Writes come first.
    pub(crate) fn picks(&self, function: &Name) -> Vec<Pick> {
        let overloads = self.0.schema.functions.get(function).into_iter().flatten();
        let mut picks = Vec::new();
        for function in overloads.filter(|it| !it.definition.contains("auth.")) {
            for step in Step::flatten(function.body.as_deref().unwrap_or_default()) {
                let (query, operation) = match step {
                    Step::Write(write) if write.operation != Operation::Insert => (&write.rows, write.operation),
                    Step::Yield(query) => (query, Operation::Select),
                    _ => continue,
                };
                picks.extend(query.selects.iter().flat_map(|select| self.picks_in(function, select, operation)));
            }
        }
        picks.sort_by_key(|it| it.operation == Operation::Select);
        picks
    }

    fn picks_in(&self, function: &Function, select: &Select, operation: Operation) -> Vec<Pick> {
        let name =
            |it: &Expr| if let Expr::Column { name, .. } = it.without_casts() { Some(name.clone()) } else { None };
        let pick = |(column, argument): (&Expr, &Expr)| {
            let (column, argument) = (name(column)?, name(argument)?);
            function.arguments.iter().find(|it| it.name == argument)?;
            let table = select.from.iter().find_map(|source| match &source.relation {
                Relation::Named(name) => self.0.schema.tables.get(name).filter(|it| it.column(&column).is_some()),
                _ => None,
            })?;
            Some(Pick { argument, table: table.name.clone(), column, operation })
        };
        let pairs = select.filters.iter().flat_map(Expr::descendants).flat_map(|test| match test {
            Expr::Binary { operator, left, right } if operator == "=" => vec![(&**left, &**right), (&**right, &**left)],
            Expr::In { value, set } => vec![(&**value, &**set)],
            _ => Vec::new(),
        });
        pairs.filter_map(pick).collect()
    }
}
