//! Stops a sign-up trigger from taking a user's word for their role.

use fixseal_scanner::database::model::Name;
use regex::{Captures, Regex};
use serde_json::Map;

use super::{Change, Draft};
use crate::attempt::Sign;
use crate::bench::Bench;
use crate::catalogue::conditions;
use crate::error::Result;
use crate::sql::{constants, joined, literal, literals, mentions};
use crate::vocabulary::{ADMIN, ELEVATED, ENTITLEMENT, Words};

impl Bench {
    pub(super) fn draft_sign_up(&self, function: &Name, table: &Name, column: &str, key: &[String]) -> Result<Draft> {
        let path = key.join(".");
        let question =
            format!("Which values of {path} may somebody choose when signing up? Make {function} accept only those.");
        let arrives = Sign::Changes(format!("select count(*) from {}", table.quoted()));
        let mut draft = Draft { question, rightful: vec![self.newcomer(Map::new(), arrives)], ..Draft::default() };

        // A value that no policy gives any power to stays a free choice.
        let policies = conditions(self.catalogue.schema.tables.values().flat_map(|it| &it.policies));
        let powerful = constants(&self.catalogue.with_definitions(&policies));
        let known = self.catalogue.table(table).zip(self.catalogue.column(table, column));
        let mut free = known
            .filter(|_| !ENTITLEMENT.occur_in(column))
            .map(|(table, it)| self.catalogue.options(table, it))
            .unwrap_or_default();
        let has_admin = free.iter().any(|it| ADMIN.occur_in(it));
        let is_trade = |it: &str| {
            has_admin && Words("teacher instructor").occur_in(it) && !powerful.iter().any(|value| value == it)
        };
        free.retain(|it| !ELEVATED.occur_in(it) && !ENTITLEMENT.occur_in(it) || is_trade(it));
        let choices: Vec<_> = free.iter().map(|it| self.signing_up(table, column, key, it)).collect();
        let worked = self.successful(choices.clone())?;
        let mut chosen = choices.iter().map(|it| worked.contains(it));
        free.retain(|_| chosen.next() == Some(true));
        draft.rightful.extend(worked);

        let steps =
            joined(key.iter().map(|it| format!(r"\s*(?:::jsonb?\s*)?->>?\s*{}", regex::escape(&literal(it)))), "");
        let read =
            Regex::new(&format!(r#"(?i)(?:\([\w."]+(?:::jsonb?)?\)|[\w."]+)({steps})"#)).expect("the keys are escaped");
        let listing = |found: &Captures| format!("(case when {0} in ({1}) then {0} end)", &found[0], literals(&free));
        let moving = |found: &Captures| format!("new.raw_app_meta_data{}", &found[1]);
        let reached = self.catalogue.with_definitions(&function.quoted());
        let routines =
            self.catalogue.routines.iter().filter(|it| mentions(&reached, &it.name.name) && read.is_match(&it.body));
        let rewritten = |with: &dyn Fn(&Captures) -> String| {
            routines
                .clone()
                .map(|it| format!("{};\n", read.replace_all(it.definition.trim_end(), with)))
                .collect::<String>()
        };
        let check = format!("Check the values of {column} that are in {table} now.");
        if free.len() < 2 {
            let summary =
                format!("Makes {function} take {path} from app_metadata, which only the server can set. {check}");
            draft.changes.push(Change { summary, sql: rewritten(&moving) });
        }
        if !free.is_empty() {
            let summary = format!(
                "Makes {function} accept only these values of {path} from somebody who signs up: {}. {check}",
                free.join(", ")
            );
            draft.changes.push(Change { summary, sql: rewritten(&listing) });
        }
        Ok(draft)
    }
}
