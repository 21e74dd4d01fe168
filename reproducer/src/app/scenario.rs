//! For each rule: who asks for what, what shows that it worked, and what must go on working.

use fixseal_scanner::app::{Breach, EntryKind, Place, RequestValue};
use fixseal_scanner::database::Actor;
use fixseal_scanner::database::model::{Name, Operation};
use serde_json::{Value, json};

use super::request::{Call, Request, Style};
use super::scene::Scene;
use crate::bench::Bench;
use crate::error::Result;
use crate::sql::{distinct, ident, joined, literal};
use crate::vocabulary::{ELEVATED, ENTITLEMENT, ROLE};
use crate::world::{Person, Row, nested};

const STYLES: [Style; 4] = [
    Style { as_form: false, with_guesses: false },
    Style { as_form: true, with_guesses: false },
    Style { as_form: false, with_guesses: true },
    Style { as_form: true, with_guesses: true },
];

#[derive(Clone, PartialEq)]
pub(super) struct Scenario {
    pub(super) deny: Deed,
    pub(super) allow: Deed,
}

#[derive(Clone, PartialEq)]
pub(super) struct Deed {
    /// `None` is a visitor.
    pub(super) who: Option<Person>,
    /// To follow "can" or "cannot".
    pub(super) aim: String,
    pub(super) guise: Guise,
    pub(super) call: Call,
    pub(super) sign: Sign,
}

#[derive(Clone, PartialEq)]
pub(super) enum Guise {
    Plain,
    /// With Alice's id in the cookie.
    AsAlice,
    /// With this in their `user_metadata`.
    Claiming(Value),
    /// With this there and in their `app_metadata` too.
    Holding(Value),
}

#[derive(Clone, PartialEq)]
pub(super) enum Sign {
    /// The answer holds this text.
    Shown(&'static str),
    /// This query's rows differ afterwards.
    Changes(String),
}

type Scenarios = Result<Vec<Scenario>, String>;

impl Bench {
    /// The likeliest first, or why there are none.
    pub(super) fn scenarios(&self, rule: &str, breach: &Breach, scene: &Scene) -> Result<Scenarios> {
        let refuse = |cause: &str| Ok(Err(cause.to_owned()));
        let table = match (&breach.table, breach.entry.kind) {
            (_, EntryKind::EdgeFunction) => return refuse("the sandbox does not run Edge Functions."),
            _ if rule == "APP-009" => return refuse("fixseal does not make up a payment provider's events."),
            (Some(table), _) if *table == Name::storage_objects() => return refuse("the sandbox has no storage API."),
            (Some(table), _) => table,
            (None, _) => return refuse("the table's name is computed."),
        };
        let Some(row) = self.world.row(table, Person::Alice) else { return refuse(&self.world.why_empty(table)) };
        let mut all = Vec::new();
        if rule == "APP-005" {
            for style in STYLES {
                all.extend(self.setting_columns(breach, table, style)?);
            }
            return if all.is_empty() {
                refuse("no value was found for a protected column.")
            } else {
                Ok(Ok(distinct(all)))
            };
        }
        let Some((sign, verb, object)) = self.sign(breach, row, scene) else {
            return refuse(&format!("nothing in a row of {table} would show that it was read."));
        };
        let who = (breach.who == Actor::User || matches!(rule, "APP-006" | "APP-007")).then_some(Person::Bob);
        // Bob's own tenant in the path may be what lets Alice's id through.
        let rests: &[Person] = if who.is_some() { &[Person::Bob, Person::Alice] } else { &[Person::Alice] };
        for style in STYLES {
            let call =
                |rest| Ok::<_, crate::Error>(self.request(breach, [Person::Alice, rest], style)?.call(breach, style));
            let deed = |who, whose: &str, guise, call| Deed {
                who,
                aim: format!("{verb} {whose} {object}"),
                guise,
                call,
                sign: sign.clone(),
            };
            for &rest in rests {
                for (sham, rightful) in guises(rule, breach) {
                    let deny = deed(who, "Alice's", sham, call(rest)?);
                    all.push(Scenario {
                        deny,
                        allow: deed(Some(Person::Alice), "her own", rightful, call(Person::Alice)?),
                    });
                }
            }
        }
        Ok(Ok(distinct(all)))
    }

    /// With the words before and after the row's owner.
    fn sign(&self, breach: &Breach, row: &Row, scene: &Scene) -> Option<(Sign, &'static str, String)> {
        let (table, object) = (&row.table, format!("row of {}", row.table));
        let reached = breach.parameters.iter().filter_map(|it| Some((it.reaches.as_ref()?, it.is_written)));
        let written =
            reached.filter(|((it, column), is_written)| *is_written && it == table && self.is_plain(row, column));
        // Where the request says what is written, a write to another column, such as a count of views, is no sign.
        let written = joined(written.map(|((_, column), _)| ident(column)), ", ");
        Some(match breach.operation {
            Operation::Select => (Sign::Shown(scene.mark?), "read", object),
            Operation::Update if !written.is_empty() => (Sign::Changes(row.select(&written)), "change", object),
            Operation::Update => (Sign::Changes(row.select("xmin")), "change", object),
            Operation::Delete => (Sign::Changes(row.select("1")), "delete", object),
            Operation::Insert => {
                let owner = self.catalogue.belonging(table).user_columns.first();
                let column = breach.column.as_ref().filter(|it| row.get(it).is_some()).or(owner)?;
                let hers = row.matching(std::slice::from_ref(column));
                (
                    Sign::Changes(format!("select xmin from {} where {hers}", table.quoted())),
                    "add to",
                    format!("rows of {table}"),
                )
            }
        })
    }

    /// Bob sends an ordinary body, and then the same with a column that is not his to set.
    fn setting_columns(&self, breach: &Breach, table: &Name, style: Style) -> Result<Vec<Scenario>> {
        let (Some((row, _)), Some(input)) = (self.own_row(table, Person::Bob), &breach.input) else {
            return Ok(Vec::new());
        };
        let field = |column: &str| match &breach.column {
            Some(_) => input.clone(),
            None if input.name.is_empty() => RequestValue { place: Place::Body, name: column.to_owned() },
            None => RequestValue { place: input.place, name: format!("{}.{column}", input.name) },
        };
        let mut ordinary = self.request(breach, [Person::Bob; 2], style)?;
        if breach.column.is_none() {
            ordinary = self.with_ordinary_fields(ordinary, breach, &row, field)?;
        }
        let who = (breach.who == Actor::User).then_some(Person::Bob);
        let deed = |aim, request: &Request, sign| Deed {
            who,
            aim,
            guise: Guise::Plain,
            call: request.call(breach, style),
            sign: Sign::Changes(sign),
        };
        let mut all = Vec::new();
        for column in breach.protected_columns.iter().take(2) {
            let prize = match self
                .world
                .row(table, Person::Alice)
                .filter(|_| !self.is_plain(&row, column) && !ROLE.occur_in(column))
            {
                Some(hers) => hers.get(column).map(str::to_owned),
                None => self.prizes(&row, column, None)?.into_iter().next(),
            };
            let Some(prize) = prize else { continue };
            let mut fair = ordinary.clone();
            if let (Some(_), Some(now)) = (&breach.column, row.get(column)) {
                fair = fair.with(field(column), self.typed(table, column, now));
            }
            let greedy = fair.clone().with(field(column), self.typed(table, column, &prize));
            let holders =
                format!("select count(*) from {} where {} = {}", table.quoted(), ident(column), literal(&prize));
            all.push(Scenario {
                deny: deed(format!("set {column} in {table}"), &greedy, holders),
                allow: deed(
                    format!("write an ordinary row of {table}"),
                    &fair,
                    format!("select xmin from {}", table.quoted()),
                ),
            });
        }
        Ok(all)
    }

    /// One text for an update, and for an insert whatever has no default.
    fn with_ordinary_fields(
        &self,
        mut request: Request,
        breach: &Breach,
        row: &Row,
        field: impl Fn(&str) -> RequestValue,
    ) -> Result<Request> {
        let table = self.table_of(row);
        let is_ordinary = |name: &String| {
            !breach.protected_columns.contains(name)
                && ![ROLE, ELEVATED, ENTITLEMENT].iter().any(|it| it.occur_in(name))
        };
        let columns = || self.catalogue.columns(&row.table).filter(|it| is_ordinary(&it.name));
        let text =
            columns().find(|it| it.category == 'S' && self.is_plain(row, &it.name) && row.get(&it.name).is_some());
        let is_needed =
            |name: &str| table.column(name).is_some_and(|it| it.not_null && it.default.is_none() && !it.identity);
        let needed = columns().filter(|it| breach.operation == Operation::Insert && is_needed(&it.name));
        for column in text.into_iter().chain(needed) {
            if let Some(value) = self.value_for(&row.table, &column.name, Person::Bob, true)? {
                request = request.with(field(&column.name), value);
            }
        }
        Ok(request)
    }
}

/// Those of the attacker and of Alice.
fn guises(rule: &str, breach: &Breach) -> Vec<(Guise, Guise)> {
    match (rule, &breach.metadata_key) {
        ("APP-006", Some(key)) => {
            let keys: Vec<String> = key.split('.').map(str::to_owned).collect();
            let claims = [json!("admin"), json!(true), json!(["admin"])].map(|value| nested(&keys, value));
            claims.into_iter().map(|it| (Guise::Claiming(it.clone()), Guise::Holding(it))).collect()
        }
        ("APP-007", _) => vec![(Guise::AsAlice, Guise::Plain)],
        _ => vec![(Guise::Plain, Guise::Plain)],
    }
}
