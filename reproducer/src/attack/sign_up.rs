//! Attacks by which a new user asks for standing in the metadata of their sign-up.

use fixseal_scanner::database::model::{Name, Operation};
use serde_json::{Map, Value, json};

use super::Plan;
use crate::attempt::{Attempt, Caller, Sign};
use crate::bench::Bench;
use crate::error::Result;
use crate::sql::{ident, literal};
use crate::world::{Person, nested, sign_up_statement};

const NEWCOMER_ID: &str = "0e3c0000-0000-4000-8000-000000000000";

impl Bench {
    /// Signs up with `value` under `key`, and sees whether a row of `table` gets it.
    pub(crate) fn signing_up(&self, table: &Name, column: &str, key: &[String], value: &str) -> Attempt {
        let kind = self.catalogue.column(table, column);
        let sent = match kind.map(|it| it.category) {
            Some('B' | 'N') => value.parse::<Value>().unwrap_or(json!(value)),
            Some('A') => json!([value]),
            _ => json!(value),
        };
        let test = match kind {
            Some(kind) if "SEBN".contains(kind.category) => format!("{} = {}", ident(column), literal(value)),
            _ => format!("strpos({}::text, {}) > 0", ident(column), literal(value)),
        };
        let sign = Sign::Changes(format!("select {} from {} where {test}", ident(column), table.quoted()));
        let extra = nested(key, sent).as_object().cloned().unwrap_or_default();
        self.newcomer(extra, sign).qualified(&format!("with {} set to {value} in {table}", column))
    }

    pub(crate) fn newcomer(&self, extra: Map<String, Value>, sign: Sign) -> Attempt {
        let metadata = self.world.sign_up_metadata.clone().into_iter().chain(extra).collect();
        let mut statement = sign_up_statement(NEWCOMER_ID, "mallory@fixseal.test", &metadata);
        let mut triggers = self.catalogue.table(&Name::auth_users()).into_iter().flat_map(|users| &users.triggers);
        if triggers.any(|it| it.events.contains(&Operation::Update)) {
            // Confirming the address and editing the metadata are updates, which a trigger may wait for.
            let update = |metadata: &Map<String, Value>, confirmed: &str| {
                let metadata = literal(&json!(metadata).to_string());
                format!(
                    "; update auth.users set raw_user_meta_data = {metadata}, email_confirmed_at = {confirmed} where id = '{NEWCOMER_ID}'"
                )
            };
            statement += &(update(&self.world.sign_up_metadata, "null") + &update(&metadata, "now()"));
        }
        Attempt::new(Caller::Newcomer, Operation::Insert, "sign up".to_owned(), statement, sign)
    }

    pub(super) fn plan_sign_up(&self, table: &Name, column: &str, key: &[String], value: Option<&str>) -> Result<Plan> {
        let mut prizes = match self.own_row(table, Person::Bob).filter(|_| *table != Name::auth_users()) {
            Some((row, true)) => self.prizes(&row, column, value)?,
            _ => Vec::new(),
        };
        prizes.retain(|it| !it.starts_with(['{', '[']));
        if prizes.is_empty() {
            prizes.push(value.unwrap_or("admin").to_owned());
        }
        let attacks: Vec<Attempt> = prizes.iter().take(3).map(|it| self.signing_up(table, column, key, it)).collect();
        // What everybody gets at sign-up is no prize.
        let unasked: Vec<Attempt> = attacks.iter().map(|it| self.newcomer(Map::new(), it.sign.clone())).collect();
        let earned = attacks.into_iter().zip(self.try_all(&unasked)?).filter(|(_, response)| !response.happened());
        let mut attacks: Vec<Attempt> = earned.map(|(attack, _)| attack.refused_by_any_error()).collect();
        if let Some(best) = self.successful(attacks.clone())?.into_iter().next() {
            attacks = vec![best];
        }
        let is_listed = self.catalogue.table(table).zip(self.catalogue.column(table, column));
        let is_listed =
            is_listed.is_some_and(|(table, it)| it.category == 'B' || !self.catalogue.options(table, it).is_empty());
        let doubt = (!is_listed || attacks.is_empty())
            .then(|| format!("{} did not get through, but another value may", prizes[0]));
        Ok(Plan { attacks, controls: vec![self.newcomer(Map::new(), Sign::Rows)], doubt, may_be_meant: false })
    }
}
