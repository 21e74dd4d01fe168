//! What an update may not change. A policy sees the old row or the new one, never both, so this takes a trigger.

use fixseal_scanner::database::model::{Operation, Policy, Table};

use super::columns::{Guard, guarding};
use super::conditions::{Writer, all_of, any_of, indented, is_among};
use super::relations::{ASSIGNEE, Tie};
use super::rights::Right;
use crate::catalogue::Catalogue;
use crate::sql::{distinct, ident, literals};
use crate::vocabulary::{LINK, Words};

impl Catalogue {
    /// The columns that say whose a row is and where it lies, which nobody changes.
    pub(super) fn anchors(&self, table: &Table) -> Vec<String> {
        if let Some(roster) = self.roster(&table.name) {
            return vec![roster.members.tenant_column, roster.members.user_column];
        }
        let parents = self.parents(table);
        let is_tenant = |name| self.rosters_of(name).iter().any(|(it, _)| !it.is_of_guests());
        let places = parents.iter().filter(|it| match it.tie {
            Tie::Part | Tie::Inside => it.required && is_tenant(it.table),
            Tie::Addressed => !self.is_speech(&table.name),
            Tie::Mention => false,
        });
        let parties = self.parties(table).into_iter().filter(|it| !ASSIGNEE.occur_in(it));
        let others: Vec<&str> = parties.chain(places.map(|it| it.column)).collect();
        let author = self.author(&table.name).filter(|_| !others.is_empty() || self.is_shared(&table.name));
        author.into_iter().chain(others).map(str::to_owned).collect()
    }

    /// The columns by which a row is shown to further people, which is for its author alone to do.
    fn authors_columns(&self, table: &Table) -> Vec<String> {
        let has_roster = !self.rosters_of(&table.name).is_empty();
        let places = self.parents(table).into_iter().filter(|it| {
            it.tie != Tie::Part && has_roster || it.tie == Tie::Inside && !self.rosters_of(it.table).is_empty()
        });
        let mut columns: Vec<String> = places.map(|it| it.column.to_owned()).collect();
        if self.rosters_of(&table.name).iter().any(|(it, _)| it.is_of_guests()) {
            columns.extend(self.markers(&table.name).into_iter().map(|it| it.column));
            columns.extend(self.columns(&table.name).map(|it| it.name.clone()).filter(|it| LINK.occur_in(it)));
        }
        let anchors = self.anchors(table);
        distinct(columns.into_iter().filter(|it| !anchors.contains(it)))
    }
}

/// That the trigger's row `old` or `new` meets a condition of a policy.
fn holds(table: &Table, row: &str, condition: &str) -> String {
    match condition {
        "true" | "false" => condition.to_owned(),
        _ => {
            format!("exists (select 1 from (select {row}.*) {} where {})", ident(&table.name.name), indented(condition))
        }
    }
}

fn negated(condition: String) -> String {
    match condition.as_str() {
        "true" => "false".to_owned(),
        "false" => "true".to_owned(),
        _ => format!("not ({})", indented(&condition)),
    }
}

impl Writer<'_> {
    /// The trigger that keeps those with these `rights` to update within them, and a sentence about it. What one of
    /// the `others` allows by itself stays allowed.
    pub(super) fn limiting(&mut self, table: &Table, rights: &[Right], others: &[&Policy]) -> (String, String) {
        let catalogue = self.catalogue;
        let grants: Vec<_> = rights.iter().flat_map(|it| &it.grants).collect();
        if grants.is_empty() {
            return Default::default();
        }
        let anchors = catalogue.anchors(table);
        let mut guards: Vec<Guard> = anchors.iter().map(|it| Guard::fixed(it)).collect();
        if let Some(author) = catalogue.author(&table.name).filter(|_| catalogue.roster(&table.name).is_none()) {
            let is_author = self.is_me(&table.name, author, &format!("old.{}", ident(author)));
            let unless = format!("({is_author}) is not true");
            guards.extend(catalogue.authors_columns(table).iter().map(|it| Guard::fixed(it).only_if(&unless)));
            // Where its author moves it, it must be to a place of theirs.
            let moves =
                catalogue.parents(table).into_iter().filter(|it| !anchors.iter().any(|anchor| anchor == it.column));
            let moves: Vec<Guard> = moves.map(|it| Guard::fixed(it.column)).collect();
            if !catalogue.rosters_of(&table.name).is_empty() && !moves.is_empty() {
                let placed = all_of(self.placed(table, Operation::Insert));
                let misplaced = negated(holds(table, "new", &placed));
                guards.extend(moves.into_iter().filter(|_| misplaced != "false").map(|it| it.only_if(&misplaced)));
            }
        }
        let free = any_of(grants.iter().filter(|it| it.columns.is_empty()).map(|it| it.condition.clone()));
        // A generated column has no value yet when the trigger runs.
        let is_automatic =
            |name: &&String| Words("updated modified").occur_in(name) || catalogue.column(&table.name, name).is_none();
        for grant in grants.iter().filter(|it| !it.columns.is_empty()) {
            let automatic = table.columns.iter().map(|it| &it.name).filter(is_automatic);
            let kept = format!("array[{}]", literals(grant.columns.iter().chain(automatic)));
            let first = ident(&grant.columns[0]);
            let other_value = (!grant.values.is_empty()).then(|| {
                format!(
                    "new.{first} is distinct from old.{first} and ({}) is not true",
                    is_among(&format!("new.{first}"), &grant.values)
                )
            });
            let changes = [format!("to_jsonb(new) - {kept} is distinct from to_jsonb(old) - {kept}")];
            let test = [
                holds(table, "old", &grant.condition),
                negated(holds(table, "old", &free)),
                any_of(changes.into_iter().chain(other_value)),
            ];
            guards.push(Guard::new(String::new(), all_of(test)));
        }
        let applies = |it: &&&Policy| it.permissive && it.applies("authenticated", Operation::Update);
        let allowed = others.iter().filter(applies).filter_map(|policy| {
            Some(all_of([
                holds(table, "old", &policy.using.as_ref()?.text),
                holds(table, "new", &policy.check()?.text),
            ]))
        });
        let otherwise = negated(any_of(allowed));
        if guards.is_empty() || otherwise == "false" {
            return Default::default();
        }
        let sentence = match (&anchors[..], otherwise.as_str()) {
            ([], _) => String::new(),
            (_, "true") => format!(" No user can change {}.", anchors.join(", ")),
            _ => format!(" No user can change {}, unless another policy lets them.", anchors.join(", ")),
        };
        (guarding(self, table, &guards, Some(&otherwise), false), sentence)
    }
}
