//! Whose rows a query reaches: by the schema where there is one, and else by the columns that the code declares.

use std::collections::HashMap;
use std::rc::Rc;

use fixseal_project::ScanSettings;

use super::models::{Model, models};
use crate::app::flow::{Query, Subject};
use crate::app::sources::Packages;
use crate::database::model::Name;
use crate::database::vocabulary::{
    CONFIDENTIAL, CONTACT, ENTITLEMENT, MEMBERSHIP, ON_SHOW, PERSONAL, ROLE, SECRET, TENANT, USER_COLUMN, Words,
};
use crate::database::{Audience, Database, Summaries, TableSummary};

pub(in crate::app) struct Tables<'a> {
    schemas: &'a [Summaries<'a>],
    public: Vec<Name>,
    models: HashMap<String, Model>,
    known: HashMap<(Option<&'a str>, Name), Rc<TableSummary>>,
}

impl<'a> Tables<'a> {
    pub(in crate::app) fn new(schemas: &'a [Summaries<'a>], settings: &ScanSettings, packages: &mut Packages) -> Self {
        let files: Vec<&str> = packages.paths.iter().copied().filter(|it| it.ends_with(".prisma")).collect();
        let models = files.into_iter().filter_map(|it| packages.read(it)).flat_map(|text| models(&text)).collect();
        let public = settings.public_tables.iter().map(|it| Name::parse(it)).collect();
        Self { schemas, public, models, known: HashMap::new() }
    }

    /// The database whose folder is nearest to the app's.
    pub(super) fn schema(&self, app: &str) -> Option<Summaries<'a>> {
        self.schemas.iter().rev().max_by_key(|it| Database::nearness(it.root(), app)).copied()
    }

    /// Also puts the query in the table's terms: a model's fields as columns, and a function as what it does.
    pub(super) fn resolve(&mut self, app: &str, query: &mut Query) -> Option<Rc<TableSummary>> {
        let schema = self.schema(app);
        let (name, columns) = match &query.subject {
            Subject::Table(name, columns) => (Name::parse(name), columns.iter().map(|it| it.to_string()).collect()),
            Subject::Model(name) => match self.models.get(&name.to_lowercase()) {
                Some(model) => {
                    for pairing in query.filters.iter_mut().chain(&mut query.written) {
                        pairing.column = model.column(&pairing.column).into();
                    }
                    query.fields = model.fields.iter().map(|(it, column)| ((**it).into(), (**column).into())).collect();
                    (Name::parse(&model.table), model.columns())
                }
                None => (Name::parse(name), Vec::new()),
            },
            Subject::Function(name) => {
                let (pick, filter) = schema?.picks(&Name::parse(name)).into_iter().find_map(|pick| {
                    let at = query.filters.iter().position(|it| *it.column == pick.argument && it.has_input())?;
                    Some((pick, at))
                })?;
                (query.filters[filter].column, query.operation) = (pick.column.into(), pick.operation);
                (pick.table, Vec::new())
            }
            Subject::Bucket(_) | Subject::Unknown => return None,
        };
        let is_public = self.public.contains(&name);
        let describe = || {
            let declared = || TableSummary { name: name.clone(), columns, ..TableSummary::default() };
            let mut table = schema.and_then(|it| it.table(&name)).unwrap_or_else(declared);
            if !table.has_row_security || table.name == Name::auth_users() {
                infer(&mut table);
            }
            table.audience = if is_public { Audience::Public } else { table.audience };
            Rc::new(table)
        };
        Some(self.known.entry((schema.map(|it| it.root()), name.clone())).or_insert_with(describe).clone())
    }
}

/// With no policies to say whose the rows are, the names have to.
fn infer(table: &mut TableSummary) {
    let name = &table.name.name;
    let columns =
        |is_wanted: &dyn Fn(&str) -> bool| table.columns.iter().filter(|it| is_wanted(it)).cloned().collect::<Vec<_>>();
    let is_people = Words("user profile").end(name) && !TENANT.occur_in(name);
    let mut users = columns(&|it| USER_COLUMN.occur_in(it));
    if users.is_empty() && is_people && (!table.columns.is_empty() || table.name == Name::auth_users()) {
        users.push("id".to_owned());
    }
    let tenants = columns(&is_tenant_column);
    let is_sensitive = !columns(&|it| SECRET.occur_in(it) || PERSONAL.occur_in(it) || CONTACT.end(it)).is_empty();
    let is_role = |it: &str| ROLE.end(it) || Words("admin").end(it);
    let powers = columns(&|it| is_people && (is_role(it) || ENTITLEMENT.occur_in(it)));

    table.is_tenant_membership |= MEMBERSHIP.end(name) && !is_people && !tenants.is_empty();
    table.is_owned |= !users.is_empty() || !tenants.is_empty() || TENANT.end(name) && !table.columns.is_empty();
    table.owner = table.owner.take().or(users.first().cloned());
    table.user_columns.extend(users);
    table.tenant_columns.extend(tenants);
    table.powers.extend(powers.into_iter().map(|it| (it.clone(), is_role(&it))));
    if table.is_owned && (is_sensitive || !ON_SHOW.end(name)) || !table.columns.is_empty() && CONFIDENTIAL.end(name) {
        table.audience = Audience::Private("its rows have owners".to_owned());
    } else if ON_SHOW.end(name) && table.audience == Audience::Unclear {
        table.audience = Audience::Public;
    }
}

pub(super) fn is_tenant_column(column: &str) -> bool {
    TENANT.occur_in(column) && Words("id").end(column) && !Words("stripe provider external").occur_in(column)
}

/// Drizzle's fields may differ from their columns in case and underscores.
pub(in crate::app) fn is_same_column(a: &str, b: &str) -> bool {
    let letters =
        |it: &'_ str| it.bytes().filter(|it| *it != b'_').map(|it| it.to_ascii_lowercase()).collect::<Vec<_>>();
    a == b || letters(a) == letters(b)
}

pub(super) fn is_among(column: &str, columns: &[String]) -> bool {
    columns.iter().any(|it| is_same_column(it, column))
}
