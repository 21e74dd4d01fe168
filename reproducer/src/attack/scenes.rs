//! Other states of Alice's rows, for code that lets a stranger through only in some.

use fixseal_scanner::database::model::{Name, Policy, Table};

use super::Plan;
use crate::attempt::Attempt;
use crate::bench::Bench;
use crate::catalogue::{ColumnType, conditions};
use crate::error::Result;
use crate::sql::{constants, distinct, joined, names_in};
use crate::vocabulary::{HIDDEN, LINK, ROLE, SHOWN};
use crate::world::{Person, Row};

const MOST_SCENES: usize = 24;
const MOST_VALUES: usize = 6;

/// One column of one row with another value.
pub(crate) struct Scene {
    statement: String,
    words: String,
    /// A policy shows rows in this state to everyone.
    pub(super) publishes: bool,
}

impl Scene {
    pub(crate) fn new(row: &Row, column: &str, value: &str) -> Self {
        Self {
            statement: row.update(column, Some(value)),
            words: format!("when {column} is {value}"),
            publishes: false,
        }
    }

    pub(crate) fn around(&self, attempt: &Attempt) -> Attempt {
        attempt.clone().given([self.statement.clone()]).qualified(&self.words)
    }
}

impl Bench {
    /// For each column that `code` looks at, its other values. None of them plainly says "public".
    pub(super) fn scenes(&self, code: &str, row: &Row) -> Result<Vec<Scene>> {
        let code = self.catalogue.with_definitions(code);
        let (names, mentioned) = (names_in(&code), constants(&code));
        let others =
            self.catalogue.tables_in(&code).into_iter().filter(|it| it.name != row.table && !it.name.is_platform());
        let mut scenes = Vec::new();
        for row in [row].into_iter().chain(others.filter_map(|table| self.world.target(&table.name))) {
            let table = self.table_of(row);
            let is_state = |it: &&ColumnType| {
                let is_tied = self.is_tied(row, &it.name);
                let is_switch = [SHOWN, HIDDEN, LINK, ROLE].iter().any(|words| words.occur_in(&it.name));
                names.contains(&it.name.to_lowercase()) && !is_tied && !is_switch && row.bucket().is_none()
            };
            for column in self.catalogue.columns(&row.table).filter(is_state) {
                let mut values = self.valid_changes(row, &column.name, distinct(mentioned.iter().cloned()))?;
                values.retain(|_| column.category != 'B');
                values.extend(self.alternatives(row, &column.name)?.into_iter().take(3));
                values.retain(|value| !SHOWN.occur_in(value));
                let scene = |it: &String| Scene {
                    publishes: self.publishes(table, &column.name, it),
                    ..Scene::new(row, &column.name, it)
                };
                scenes.extend(distinct(values).iter().take(MOST_VALUES).map(scene));
            }
        }
        scenes.truncate(MOST_SCENES);
        Ok(scenes)
    }

    /// Bob with the rank in his own tenant that Alice has in hers, which should be worth nothing there.
    fn promotions(&self, code: &str) -> Vec<Scene> {
        let mut scenes = Vec::new();
        for table in self.catalogue.tables_in(code) {
            let rows = [Person::Alice, Person::Bob].map(|it| self.world.row(&table.name, it));
            let is_tenancy = self.catalogue.belonging(&table.name).membership.is_some() && !self.is_per_user(table);
            let ([Some(hers), Some(his)], true) = (rows, is_tenancy) else { continue };
            for column in table.columns.iter().filter(|it| ROLE.occur_in(&it.name)) {
                let Some(rank) = hers.get(&column.name).filter(|it| his.get(&column.name) != Some(it)) else {
                    continue;
                };
                let words = format!("as {rank} of a tenant of his own");
                scenes.push(Scene { words, ..Scene::new(his, &column.name, rank) });
            }
        }
        scenes
    }

    fn publishes(&self, table: &Table, column: &str, value: &str) -> bool {
        let mut tests = self.catalogue.belonging(&table.name).published.iter().filter(|test| test.column == column);
        tests.any(|test| test.value.as_ref().is_none_or(|it| (it == value) == test.equal))
    }

    /// The states in which the project shows `row` to others on purpose.
    pub(crate) fn publications(&self, row: &Row) -> Vec<(String, String)> {
        let table = self.table_of(row);
        let states = self.catalogue.columns(&row.table).flat_map(|column| {
            let values = match column.category {
                'B' if SHOWN.occur_in(&column.name) => vec!["true".to_owned()],
                'B' if HIDDEN.occur_in(&column.name) => vec!["false".to_owned()],
                _ => {
                    let tests = self.catalogue.belonging(&row.table).published.iter();
                    let tested =
                        tests.filter(|it| it.column == column.name && it.equal).filter_map(|it| it.value.clone());
                    distinct(
                        self.catalogue.options(table, column).into_iter().filter(|it| SHOWN.occur_in(it)).chain(tested),
                    )
                }
            };
            values.into_iter().map(|value| (column.name.clone(), value))
        });
        states.filter(|(column, value)| row.get(column) != Some(value)).collect()
    }

    /// The conditions of the policies with these names, or of all the table's if none is named.
    pub(super) fn policy_code(&self, table: &Name, names: &[String]) -> String {
        let policies = self.catalogue.table(table).into_iter().flat_map(|it| &it.policies);
        conditions(policies.filter(|it: &&Policy| names.is_empty() || names.contains(&it.name) || !it.permissive))
    }

    /// If no attack gets through as the rows are, adds each in other states of them.
    pub(super) fn persisting(&self, mut plan: Plan, code: &str, row: &Row) -> Result<Plan> {
        if self.any_succeeds(&plan.attacks)? {
            return Ok(plan);
        }
        let mut scenes = self.scenes(code, row)?;
        scenes.extend(self.promotions(code));
        for publishes in [false, true] {
            let scenes = scenes.iter().filter(|scene| scene.publishes == publishes);
            let worked =
                self.successful(scenes.flat_map(|scene| plan.attacks.iter().map(|it| scene.around(it))).collect())?;
            if !worked.is_empty() {
                return Ok(Plan { attacks: worked, may_be_meant: publishes, ..plan });
            }
        }
        let (table, names) = (self.table_of(row), names_in(&self.catalogue.with_definitions(code)));
        let is_looked_at = |name: &String| names.contains(&name.to_lowercase()) && !self.catalogue.is_link(table, name);
        let looks_at_values = table.columns.iter().any(|it| it.name != "bucket_id" && is_looked_at(&it.name));
        let consulted = self.catalogue.tables_in(code);
        let consulted = joined(consulted.iter().filter(|it| it.name != row.table).map(|it| it.name.to_string()), ", ");
        if !consulted.is_empty() {
            plan.doubt = Some(format!("the attack was refused, but other rows in {consulted} may let it through"));
        } else if looks_at_values {
            plan.doubt = Some("the attack was refused, but a row with other values may let it through".to_owned());
        }
        Ok(plan)
    }
}
