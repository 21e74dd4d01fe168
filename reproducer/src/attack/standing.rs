//! Attacks by which users give themselves a role, credits or a plan in a row of their own.

use fixseal_scanner::database::model::{Name, Operation};

use super::Plan;
use crate::attempt::{Attempt, Caller};
use crate::bench::Bench;
use crate::catalogue::conditions;
use crate::error::Result;
use crate::session::parse;
use crate::sql::{constants, distinct, ident};
use crate::vocabulary::{ADMIN, ELEVATED, ORDINARY, ROLE, Words};
use crate::world::{Person, Row};

/// Whether less is better in this column, as in `credits_used`.
pub(crate) fn is_usage(column: &str) -> bool {
    Words("used usage spent consumed").occur_in(column)
}

impl Bench {
    /// The person's row, or else the one that they would write. The flag says whether it exists.
    pub(crate) fn own_row(&self, table: &Name, person: Person) -> Option<(Row, bool)> {
        if let Some(row) = self.world.row(table, person) {
            return Some((row.clone(), true));
        }
        let model = self.world.target(table)?;
        let renamed = |(name, text): &(String, Option<String>)| {
            (name.clone(), text.as_ref().map(|it| it.replace(&model.owner.id()[..8], &person.id()[..8])))
        };
        let mut row =
            Row { owner: person, found: false, cells: model.cells.iter().map(renamed).collect(), ..model.clone() };
        for (name, text) in &mut row.cells {
            let parent = self.catalogue.reference(self.table_of(model), name).filter(|_| text.is_some());
            let id = parent.and_then(|(parent, key)| self.world.row(parent, person)?.get(key));
            *text = id.or(parent.and(model.get(name))).map(str::to_owned).or(text.take());
        }
        Some((row, false))
    }

    /// Values of `column` that are worth having, and that the row could take. The best come first.
    pub(crate) fn prizes(&self, row: &Row, column: &str, hinted: Option<&str>) -> Result<Vec<String>> {
        let table = self.table_of(row);
        let Some(kind) = self.catalogue.column(&row.table, column) else { return Ok(Vec::new()) };
        let mut wanted: Vec<String> = hinted.map(str::to_owned).into_iter().collect();
        let texts = |all: &[&str]| all.iter().map(|it| (*it).to_owned()).collect::<Vec<_>>();
        if let Some((parent, key)) = table.reference(column) {
            let best = "to_jsonb(t.*)::text ~* 'admin|owner|pro|premium' desc, ctid desc";
            let query =
                format!("select to_json({}::text) from {} t order by {best} limit 3", ident(key), parent.quoted());
            let ids: Vec<String> = parse(self.session.run(&query)?.unwrap_or_default())?;
            wanted.retain(|it| ids.contains(it));
            wanted.extend(ids);
            return self.valid_changes(row, column, distinct(wanted));
        }
        let is_role = ROLE.occur_in(column) || self.catalogue.options(table, kind).iter().any(|it| ADMIN.occur_in(it));
        let mut options = self.catalogue.options(table, kind);
        if options.is_empty() {
            let code =
                self.catalogue.with_definitions(&conditions(self.catalogue.own_tables().flat_map(|it| &it.policies)));
            options = constants(&code)
                .into_iter()
                .filter(|it| is_role && ELEVATED.occur_in(it) && !it.contains(' '))
                .collect();
            options.push(if is_role { "admin" } else { "pro" }.to_owned());
        }
        options.reverse();
        options.retain(|it| !ORDINARY.occur_in(it) || ELEVATED.occur_in(it));
        options.sort_by_key(|it| (!ADMIN.occur_in(it), !ELEVATED.occur_in(it)));
        match (kind.category, kind.base.as_str()) {
            ('B', _) => wanted.push("true".to_owned()),
            ('N', _) => {
                let now = row.get(column).and_then(|it| it.parse::<f64>().ok()).unwrap_or_default();
                let steps = if is_usage(column) { vec![-now, -1.0] } else { vec![9000.0, 50.0, 1.0] };
                wanted.extend(steps.into_iter().map(|step| (now + step).to_string()));
            }
            ('D', _) => wanted.extend(texts(&["2199-01-01"])),
            ('A', _) => wanted = wanted.iter().chain(&options).map(|it| format!("{{{it:?}}}")).collect(),
            (_, "json" | "jsonb") => wanted = texts(&[r#"{"admin": true}"#, r#"["admin"]"#]),
            _ => wanted.extend(options),
        }
        self.valid_changes(row, column, distinct(wanted))
    }

    pub(super) fn plan_own_columns(
        &self,
        table: &Name,
        column: &str,
        others: &[String],
        value: Option<&str>,
    ) -> Result<Plan> {
        // Bob is a plain member of his tenant, and Alice leads hers: she may be able to change what he cannot.
        let leads =
            self.catalogue.belonging(table).membership.is_none() && self.world.row(table, Person::Alice).is_some();
        let mut plan = Plan::default();
        for person in [Person::Bob].into_iter().chain(leads.then_some(Person::Alice)) {
            let Some((row, exists)) = self.own_row(table, person) else { return Ok(self.without_row(table)) };
            let who = Caller::User(person);
            for (column, hinted) in [(column, value)].into_iter().chain(others.iter().map(|it| (it.as_str(), None))) {
                let mut prizes = self.prizes(&row, column, hinted)?;
                if !exists {
                    prizes.splice(..0, row.get(column).filter(|it| ELEVATED.occur_in(it)).map(str::to_owned));
                }
                let mut attacks = Vec::new();
                for prize in prizes.iter().take(3) {
                    attacks.extend(exists.then(|| self.setting(who, &row, column, prize)));
                    attacks.push(self.self_appointment(&row, column, prize));
                }
                let best = self.successful(attacks.clone())?;
                let first = |operation| best.iter().find(|it| it.operation == operation).cloned();
                plan.attacks.extend(match best.is_empty() {
                    true => attacks,
                    false => [Operation::Update, Operation::Insert].into_iter().filter_map(first).collect(),
                });
            }
            plan.controls.extend([self.updating(who, &row)?, self.insertion(Caller::Server, &row)]);
            if self.any_succeeds(&plan.attacks)? {
                break;
            }
        }
        if plan.attacks.is_empty() {
            plan.doubt = Some(format!("no better value was found for {table}.{column}"));
        }
        Ok(plan)
    }

    fn self_appointment(&self, row: &Row, column: &str, prize: &str) -> Attempt {
        let (who, wanted) = (Caller::User(row.owner), row.with(column, prize));
        let mut attempt = self.insertion(who, &wanted);
        attempt.aim = format!("add {} with {column} set to {prize}", self.describe(who, row));
        let owner = self.catalogue.belonging(&row.table).user_columns.first().cloned();
        let columns: Vec<String> = owner.into_iter().chain([column.to_owned()]).collect();
        attempt.sign = self.watching(&wanted, &columns);
        if attempt.given.is_empty() {
            return attempt;
        }
        attempt.given = vec![row.delete()];
        if row.found {
            // A real user always has this row, and must get rid of it unaided.
            attempt.statement = format!("{}; {} on conflict do nothing", row.delete(), attempt.statement);
            attempt.given = self.freeing(row);
        }
        attempt
    }
}
