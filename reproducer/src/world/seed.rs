//! Gives Alice and Bob a row each in every table, from the schema alone.

use std::collections::BTreeSet;

use fixseal_scanner::database::Owner;
use fixseal_scanner::database::model::{Name, Operation, Table};

use super::order::parents_first;
use super::solver::{Choice, Variable};
use super::{Cells, Person, Row, insert_statement};
use crate::bench::Bench;
use crate::catalogue::{ColumnType, conditions};
use crate::error::Result;
use crate::session::parse;
use crate::sql::{ident, joined, literal};
use crate::vocabulary::{ELEVATED, ENTITLEMENT, PROFILE, ROLE};

/// For the rest of one text. Foreign keys are not checked either.
pub(super) const TRIGGERS_OFF: &str = "set local session_replication_role = replica; ";

/// Ids that no seed file or developer's database has reached, and that differ from table to table.
const MOVE_SEQUENCES: &str = "
    select to_json(count(setval(seqrelid, least(seqmax - 1000, 800000 + 100 * place)))) from (
      select *, row_number() over (order by seqrelid) as place from pg_sequence
      where seqincrement > 0 and seqmax > 2000 and seqmin < 1000 and has_sequence_privilege(seqrelid, 'update')) s";

impl Bench {
    pub(crate) fn seed(&mut self) -> Result<()> {
        self.session.run(MOVE_SEQUENCES)?.ok();
        let order = parents_first(&self.catalogue);
        let probes: Vec<String> =
            order.iter().map(|table| format!("select 1 from {} limit 1", table.quoted())).collect();
        let filled = order
            .iter()
            .zip(self.session.run_each(&probes)?)
            .filter(|(_, rows)| rows.as_ref().is_ok_and(|it| !it.is_empty()));
        self.world.prefilled = filled.map(|(table, _)| table.clone()).collect();
        self.world.first_transaction = self.session.query("select txid_current()")?.pop().unwrap_or_default();

        self.sign_up()?;
        for person in Person::ALL {
            let cells = vec![("id".to_owned(), Some(person.id())), ("email".to_owned(), Some(person.email()))];
            let row = Row { table: Name::auth_users(), owner: person, cells, key: vec!["id".to_owned()], found: true };
            self.world.rows.insert((Name::auth_users(), person), row);
        }
        let all_conditions = conditions(self.catalogue.schema.tables.values().flat_map(|table| &table.policies));
        let consulted: BTreeSet<Name> =
            self.catalogue.tables_in(&all_conditions).iter().map(|it| it.name.clone()).collect();
        for name in &order {
            let table = self.catalogue.schema.tables[name].clone();
            self.seed_table(&table, consulted.contains(name) || ELEVATED.occur_in(&name.name))?;
        }
        self.fill_gaps()?;
        self.seed_partitions()?;
        self.give_tenant_claims()?;
        self.seed_files()?;
        self.take_snapshot()?;
        self.sign_dave_up()
    }

    fn seed_table(&mut self, table: &Table, consulted: bool) -> Result<()> {
        let holders: &[Person] = match (consulted && self.is_appointment(table), self.catalogue.children(&table.name)) {
            (true, []) => &[Person::Carol],
            (true, _) => &[Person::Alice],
            // Carol needs a profile to be somebody's second party.
            _ if self.is_per_user(table) => &Person::ALL,
            _ => &[Person::Alice, Person::Bob],
        };
        for person in Person::ALL {
            let mut row = self.made_by_trigger(table, person)?;
            if row.is_none() && holders.contains(&person) {
                match self.insert(table, person)? {
                    Ok(inserted) => row = Some(inserted),
                    Err(_)
                        if self.catalogue.belonging(&table.name).owner.is_none()
                            && self.world.prefilled.contains(&table.name) =>
                    {
                        row =
                            self.find(table, person, "true order by to_jsonb(t.*)::text ~* 'admin|owner|super', ctid")?;
                    }
                    Err(cause) if person == holders[0] => drop(self.world.unseeded.insert(table.name.clone(), cause)),
                    Err(_) => {}
                }
            }
            self.world.rows.extend(row.map(|row| ((table.name.clone(), person), row)));
        }
        Ok(())
    }

    /// One row for each user, as in `profiles`.
    pub(crate) fn is_per_user(&self, table: &Table) -> bool {
        matches!(&self.catalogue.belonging(&table.name).owner, Some(Owner::User { column }) if table.is_unique(column))
    }

    /// Whether merely having a row may give powers over everybody, as in `admins`. Then Bob must have none.
    fn is_appointment(&self, table: &Table) -> bool {
        let belonging = self.catalogue.belonging(&table.name);
        let is_tenant = |parent: &Owner| match parent {
            Owner::Parent { column, table: parent, .. } => {
                !self.catalogue.holds_user(table, column) && !ROLE.occur_in(&parent.name)
            }
            _ => false,
        };
        let name = &table.name.name;
        let in_tenant =
            belonging.parents.iter().any(is_tenant) || belonging.membership.is_some() && !ROLE.occur_in(name);
        let is_misjoined = self.catalogue.ownership.is_misjoined(&table.name) && !ELEVATED.occur_in(name);
        if belonging.user_columns.is_empty() || in_tenant || is_misjoined {
            return false;
        }
        let can_be_ordinary = |column: &ColumnType| {
            let options = self.catalogue.options(table, column);
            options.is_empty() || options.iter().any(|option| !ELEVATED.occur_in(option))
        };
        let standing =
            self.catalogue.columns(&table.name).find(|it| ROLE.occur_in(&it.name) || ENTITLEMENT.occur_in(&it.name));
        let is_open = table.policies.iter().any(|policy| policy.applies("authenticated", Operation::Insert));
        let has_other_use = is_open || PROFILE.occur_in(name) || !self.catalogue.children(&table.name).is_empty();
        ELEVATED.occur_in(name.rsplit('_').find(|word| !PROFILE.occur_in(word)).unwrap_or_default())
            || standing.map_or(!has_other_use, |column| !can_be_ordinary(column))
    }

    fn made_by_trigger(&self, table: &Table, person: Person) -> Result<Option<Row>> {
        let belonging = self.catalogue.belonging(&table.name);
        let names_them = |column: &ColumnType| {
            let id = match self.catalogue.reference(table, &column.name) {
                // A row that only refers to a country or a plan is nobody's for that.
                Some((parent, key)) => {
                    let is_theirs =
                        |row: &&Row| row.found && !self.world.prefilled.contains(parent) || self.is_owned(parent);
                    self.world.row(parent, person).filter(is_theirs)?.get(key)?.to_owned()
                }
                None if column.base == "uuid" || self.catalogue.holds_user(table, &column.name) => person.id(),
                None => return None,
            };
            Some(format!("{}::text = {}", ident(&column.name), literal(&id)))
        };
        let mut tests: Vec<String> = self.catalogue.columns(&table.name).filter_map(names_them).collect();
        if let Some(Owner::Members(members)) = &belonging.owner
            && let Some((_, key)) = &members.tenant
        {
            let (tenant, user) = (ident(&members.tenant_column), ident(&members.user_column));
            let mine =
                format!("select m.{tenant} from {} m where m.{user}::text = '{}'", members.table.quoted(), person.id());
            tests.push(format!("{} in ({mine})", ident(key)));
        }
        if tests.is_empty() {
            return Ok(None);
        }
        self.find(table, person, &format!("{} and ({})", self.is_new(), tests.join(" or ")))
    }

    pub(super) fn is_new(&self) -> String {
        format!("xmin::text::bigint > {}", self.world.first_transaction)
    }

    fn find(&self, table: &Table, person: Person, condition: &str) -> Result<Option<Row>> {
        let query =
            format!("select {} from {} t where {condition} limit 1", self.as_texts(&table.name), table.name.quoted());
        let values = parse(self.session.run(&query)?.unwrap_or_default())?.pop();
        Ok(values.map(|values| self.row_from(table, person, values, true)))
    }

    pub(super) fn as_texts(&self, table: &Name) -> String {
        let columns = self.catalogue.columns(table).map(|column| format!("{}::text", ident(&column.name)));
        format!("to_json(array[{}]::text[])", joined(columns, ", "))
    }

    pub(super) fn cells_from(&self, table: &Name, values: Vec<Option<String>>) -> Cells {
        self.catalogue.columns(table).map(|column| column.name.clone()).zip(values).collect()
    }

    fn row_from(&self, table: &Table, owner: Person, values: Vec<Option<String>>, found: bool) -> Row {
        let cells = self.cells_from(&table.name, values);
        let mut row = Row { table: table.name.clone(), owner, cells, key: Vec::new(), found };
        let keys = [table.primary_key()].into_iter().chain(table.keys.iter().map(|key| &key.columns[..]));
        let mut complete = keys.filter(|key| !key.is_empty() && key.iter().all(|column| row.get(column).is_some()));
        let comparable =
            self.catalogue.columns(&table.name).filter(|it| "SNE".contains(it.category) || it.base == "uuid");
        row.key = complete.next().map_or_else(|| comparable.take(3).map(|it| it.name.clone()).collect(), <[_]>::to_vec);
        row
    }

    /// As the user, but with full rights; and if the project's triggers will not have it, without them.
    pub(super) fn insert(&self, table: &Table, person: Person) -> Result<Result<Row, String>> {
        let mut cause = String::new();
        for sparse in [false, true] {
            let mut variables = Vec::new();
            for column in self.catalogue.columns(&table.name) {
                match self.choices(table, column, person, sparse) {
                    Ok(choices) if choices.is_empty() => {}
                    Ok(choices) => variables.push(Variable { column, choices }),
                    Err(cause) => return Ok(Err(cause)),
                }
            }
            let chosen = match self.solve(table, &variables)? {
                Ok(chosen) => chosen,
                Err(why) => return Ok(Err(why)),
            };
            let given = variables.iter().zip(chosen).filter_map(|(variable, choice)| match choice {
                Choice::Value(text) => Some((variable.column.name.clone(), text)),
                Choice::Default(_) => None,
            });
            let insert = insert_statement(&table.name, &given.collect(), true);
            let claims = serde_json::json!({ "role": "authenticated", "sub": person.id(), "email": person.email() });
            for prefix in ["", TRIGGERS_OFF] {
                let returning = self.as_texts(&table.name);
                let sql = format!("{prefix}set local request.jwt.claims = '{claims}'; {insert} returning {returning}");
                match self.session.run(&sql)?.map(parse) {
                    Ok(rows) => match rows?.pop() {
                        Some(values) => return Ok(Ok(self.row_from(table, person, values, false))),
                        None => cause = "a trigger drops the row".to_owned(),
                    },
                    Err(error) => cause = error.message,
                }
            }
        }
        Ok(Err(cause))
    }

    /// Completes rows that came before their parents, and makes those of triggers private and worth stealing.
    fn fill_gaps(&self) -> Result<()> {
        let mut updates = Vec::new();
        for row in self.world.rows.values().filter(|row| row.table != Name::auth_users()) {
            let table = &self.catalogue.schema.tables[&row.table];
            let is_trigger_made = row.found && self.catalogue.belonging(&row.table).owner.is_some();
            for column in self.catalogue.columns(&row.table).filter(|_| is_trigger_made || !row.found) {
                let (name, now) = (&column.name, row.get(&column.name));
                let wanted = match self.catalogue.reference(table, name) {
                    Some((parent, key)) if now.is_none() && *parent != row.table || now == Some("0") => {
                        self.world.row(parent, row.owner).and_then(|parent| parent.get(key)).map(str::to_owned)
                    }
                    None if is_trigger_made && !row.key.contains(name) && !ROLE.occur_in(name) => {
                        let private = self.preferred(table, column, row.owner).into_iter().next();
                        let content =
                            self.choices(table, column, row.owner, false).ok().and_then(|it| it.into_iter().next());
                        private.or(match content {
                            Some(Choice::Value(text)) if now.is_none() && column.category == 'S' => text,
                            _ => None,
                        })
                    }
                    _ => None,
                };
                updates.extend(wanted.map(|text| format!("{TRIGGERS_OFF}{}", row.update(name, Some(&text)))));
            }
        }
        self.session.run_each(&updates).map(drop)
    }
}
