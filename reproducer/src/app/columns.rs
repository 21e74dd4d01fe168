//! The scenarios of APP-005: Bob sends an ordinary body, and then the same with a column that is not his to set.

use fixseal_scanner::app::{Breach, Place, RequestValue};
use fixseal_scanner::database::Actor;
use fixseal_scanner::database::model::{Name, Operation};

use super::request::{Request, Style};
use super::scenario::{Deed, Guise, Scenario, Sign};
use crate::bench::Bench;
use crate::error::Result;
use crate::sql::{ident, literal};
use crate::vocabulary::{ELEVATED, ENTITLEMENT, ROLE};
use crate::world::{Person, Row};

impl Bench {
    pub(super) fn setting_columns(&self, breach: &Breach, table: &Name, style: Style) -> Result<Vec<Scenario>> {
        let Some((row, _)) = self.own_row(table, Person::Bob) else { return Ok(Vec::new()) };
        let deed = |aim, request: &Request, sign| Deed {
            who: (breach.who == Actor::User).then_some(Person::Bob),
            aim,
            guise: Guise::Plain,
            call: request.call(breach, style),
            sign: Sign::Changes(sign),
        };
        let mut all = Vec::new();
        // A handler may need every field, or refuse one that it does not know.
        for texts in [1, usize::MAX] {
            let ordinary = self.ordinary_request(breach, &row, style, texts)?;
            for column in breach.protected_columns.iter().take(2) {
                let Some((prize, field)) = self.prize(&row, column)?.zip(field(breach, column)) else { continue };
                let with = |value: &str| ordinary.clone().with(field.clone(), self.typed(table, column, value));
                let fair = row.get(column).filter(|_| breach.column.is_some()).map_or(ordinary.clone(), with);
                let name = table.quoted();
                let holders = format!("select count(*) from {name} where {} = {}", ident(column), literal(&prize));
                all.push(Scenario {
                    deny: deed(format!("set {column} in {table}"), &with(&prize), holders),
                    allow: deed(format!("write an ordinary row of {table}"), &fair, format!("select xmin from {name}")),
                });
            }
        }
        Ok(all)
    }

    /// Standing or credit, or for an owner or a tenant, Alice's.
    fn prize(&self, row: &Row, column: &str) -> Result<Option<String>> {
        if self.is_plain(row, column) || ROLE.occur_in(column) || ENTITLEMENT.occur_in(column) {
            return Ok(self.prizes(row, column, None)?.into_iter().next());
        }
        Ok(self.world.row(&row.table, Person::Alice).and_then(|hers| hers.get(column)).map(str::to_owned))
    }

    /// With that many texts, and for an insert whatever has no default.
    fn ordinary_request(&self, breach: &Breach, row: &Row, style: Style, texts: usize) -> Result<Request> {
        let (table, mut request) = (self.table_of(row), self.request(breach, [Person::Bob; 2], style)?);
        let is_ordinary = |name: &String| {
            breach.column.is_none()
                && !breach.protected_columns.contains(name)
                && ![ROLE, ELEVATED, ENTITLEMENT].iter().any(|it| it.occur_in(name))
        };
        let columns = || self.catalogue.columns(&row.table).filter(|it| is_ordinary(&it.name));
        let filled =
            columns().filter(|it| it.category == 'S' && self.is_plain(row, &it.name) && row.get(&it.name).is_some());
        let is_needed =
            |name: &str| table.column(name).is_some_and(|it| it.not_null && it.default.is_none() && !it.identity);
        let needed = columns().filter(|it| breach.operation == Operation::Insert && is_needed(&it.name));
        for column in filled.take(texts).chain(needed) {
            if let Some((field, value)) =
                field(breach, &column.name).zip(self.value_for(&row.table, &column.name, Person::Bob, true)?)
            {
                request = request.with(field, value);
            }
        }
        Ok(request)
    }
}

/// Where a request gives the column its value.
fn field(breach: &Breach, column: &str) -> Option<RequestValue> {
    let input = breach.input.as_ref()?;
    Some(match &breach.column {
        Some(_) => input.clone(),
        None if input.name.is_empty() => RequestValue { place: Place::Body, name: column.to_owned() },
        None => RequestValue { place: input.place, name: format!("{}.{column}", input.name) },
    })
}
