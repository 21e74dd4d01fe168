//! Makes a security definer function ask who is calling.

use fixseal_project::Tree;
use fixseal_scanner::database::model::{Function, Name, Operation};

use super::conditions::{all_of, any_of};
use super::guarded_body::guarded;
use super::rosters::Level;
use super::standing::mentions_admins;
use super::{Change, Draft};
use crate::attempt::{Attempt, Caller};
use crate::bench::Bench;
use crate::catalogue::writes_of;
use crate::error::Result;
use crate::sql::{ident, mentions};
use crate::vocabulary::{ADMIN, SHOWCASE, Words, names_standing};

const SPENDS: Words =
    Words("spend use deduct consume charge debit withdraw transfer decrement redeem send cancel pay tip");
const FOR_OTHERS: Words = Words("approve reject verify moderate refund paid");
const PAYEE: Words = Words("to recipient receiver payee dest destination");
const PAYER: Words = Words("from sender payer source src");
/// An answer that is true only if it takes everybody's rows into account.
pub(super) const AVAILABILITY: Words = Words(
    "available availability unavailable free vacant vacancy vacancies taken booked busy occupied occupancy reserved \
     slot capacity conflict overlap exist",
);
const SOURCE_FILES: [&str; 21] = [
    "ts", "tsx", "mts", "cts", "js", "jsx", "mjs", "cjs", "vue", "svelte", "astro", "html", "py", "dart", "swift",
    "kt", "java", "cs", "go", "rb", "rs",
];

/// Whether the code answers with what is not there, so that a row which is hidden from it changes the answer.
pub(super) fn counts_absence(code: &str) -> bool {
    let words: Vec<String> = code
        .split(|c: char| !c.is_alphanumeric() && c != '_')
        .filter(|it| !it.is_empty())
        .map(str::to_lowercase)
        .collect();
    let is_refusal = |at: usize| at > 0 && words[at - 1] == "if";
    words.windows(2).enumerate().any(|(at, pair)| match (pair[0].as_str(), pair[1].as_str()) {
        ("not", "exists") => !is_refusal(at),
        ("in", "select") => at > 0 && words[at - 1] == "not",
        (word, _) => ["except", "overlaps"].contains(&word),
    })
}

impl Bench {
    /// Whether a function that reads is there to tell its caller about other people's rows: that a slot is taken,
    /// who has an address, what a room's bookings are. To show it only the caller's would make it answer wrongly.
    fn answers_for_others(&self, function: &Function, body: &str, table: &Name, column: Option<&str>) -> bool {
        let (catalogue, Some(table)) = (&self.catalogue, self.catalogue.table(table)) else { return false };
        let is_callers_own = |column: &str| match catalogue.reference(table, column) {
            _ if catalogue.holds_user(table, column) || table.primary_key() == [column] => true,
            Some((parent, _)) => self.is_owned(parent) && !catalogue.is_on_show(parent),
            None => false,
        };
        let is_listing = function.returns_set || function.returns.contains("json");
        AVAILABILITY.occur_in(&function.name.name)
            || function.returns == "boolean"
            || counts_absence(body)
            || column.map_or(!is_listing, |it| {
                !is_callers_own(it) && (!is_listing || catalogue.is_link(table, it) || table.is_unique(it))
            })
    }

    /// `picked` is the argument that picks rows of `table`, and the column that it is compared with.
    pub(super) fn draft_definer(
        &self,
        function: &Function,
        table: &Name,
        picked: Option<(&str, &str)>,
        attacks: &[Attempt],
        tree: &Tree,
    ) -> Result<Draft> {
        let (Some(routine), Some(&row)) = (self.catalogue.routine(function), self.world.targets(table).first()) else {
            return Ok(Draft::default());
        };
        let name = &function.name;
        let question = format!(
            "Who should be able to call {name}, and for whose rows? Make it check auth.uid(), or revoke it from anon and authenticated."
        );
        let mut draft = Draft { question, rightful: vec![attacks[0].by(Caller::Server)], ..Draft::default() };
        let revoking = Change {
            summary: format!(
                "Leaves {name} to the server and to other security definer functions. An app that calls it from the browser must now do so from its server."
            ),
            sql: format!(
                "revoke execute on function {0} from public, anon, authenticated;\ngrant execute on function {0} to service_role;\n",
                routine.signature
            ),
        };

        let writes = writes_of(function);
        let bestows = !SPENDS.occur_in(&name.name)
            && writes.iter().any(|it| it.columns.iter().any(|it| names_standing(it)) || names_standing(&name.name));
        let is_for_admins = ADMIN.occur_in(&name.name) || Words("ban suspend").occur_in(&name.name);
        let is_for_everybodys = picked.is_none() && Words("all").occur_in(&name.name);
        // Admins keep the function only if the table's own policies give them as much.
        let (target, operation) = (self.table_of(row), attacks[0].operation);
        let mut policies = target.policies.iter().filter(|it| it.permissive && it.applies("authenticated", operation));
        let serves_admins = policies.any(|it| mentions_admins(&self.catalogue, it));
        let callers: Vec<&Function> = self
            .catalogue
            .schema
            .all_functions()
            .filter(|it| it.name != *name && mentions(&it.definition, &name.name))
            .collect();
        let in_app = || {
            tree.iter().any(|(path, _)| {
                path.extension().is_some_and(|it| SOURCE_FILES.contains(&it))
                    && tree.text(path.as_str()).is_some_and(|text| {
                        ['\'', '"', '`'].iter().any(|it| text.contains(&format!("{it}{}{it}", name.name)))
                    })
            })
        };
        // Of a payer and a payee, it is the payer who must be the caller.
        let names_payee =
            |argument: &str| PAYEE.occur_in(argument) && function.arguments.iter().any(|it| it.name == argument);
        let payer = function.arguments.iter().find(|it| PAYER.occur_in(&it.name)).map(|it| it.name.as_str());
        let picked =
            picked.map(|(argument, column)| (payer.filter(|_| names_payee(argument)).unwrap_or(argument), column));
        let is_transfer = picked.is_some_and(|(it, _)| PAYER.occur_in(it))
            && function.arguments.iter().any(|it| names_payee(&it.name));
        let bestows = bestows && !is_transfer;
        // Its name says that somebody other than the owner is meant to call it, and not who.
        let names_other_party = picked.is_some_and(|(argument, _)| names_payee(argument));
        if FOR_OTHERS.occur_in(&name.name) || SHOWCASE.occur_in(&name.name) || names_other_party && !bestows {
            return Ok(draft);
        }
        let only_reads = writes.is_empty() && operation == Operation::Select;
        if only_reads
            && !is_for_admins
            && self.answers_for_others(function, &routine.body, table, picked.map(|it| it.1))
        {
            draft.question = format!(
                "What may {name} tell a caller about other people's rows of {table}? It seems to need them all, so with its \
                 caller's rights it would answer wrongly. Make it return only what anybody may know, or leave it to the server."
            );
            return Ok(draft);
        }
        let [mut writer, _] = self.writers();
        if bestows || is_for_admins || is_for_everybodys {
            // Asking that the row be the caller's own would let everybody serve themselves.
            let admin =
                (callers.is_empty() && (is_for_admins || serves_admins)).then(|| writer.standing("admin")).flatten();
            if let Some(sql) = admin.and_then(|it| guarded(function, routine, &it)) {
                let sql = sql.clone() + &writer.usage_for(&sql);
                draft.changes.push(Change {
                    summary: format!("Makes {name} refuse callers who are neither admins nor the server."),
                    sql: writer.finish(&sql),
                });
            }
            draft.changes.extend(callers.iter().all(|it| it.security_definer).then_some(revoking));
            return Ok(draft);
        }
        if !callers.is_empty() {
            // They may call it for other users on purpose, which a check of the caller would break.
            draft.question += &format!(" {} calls it too.", callers[0].name);
            draft.changes.extend((callers.iter().all(|it| it.security_definer) && !in_app()).then_some(revoking));
            return Ok(draft);
        }
        // Either side of a deal may be the one who is meant to call it.
        let is_withdrawal = Words("cancel withdraw").occur_in(&name.name) && self.catalogue.has_plain_author(target);
        let by_key = picked.is_some_and(|(_, column)| !self.catalogue.is_link(target, column));
        if !self.is_owned(table) || !only_reads && by_key && self.catalogue.is_deal(target) && !is_withdrawal {
            return Ok(draft);
        }

        draft.unchanged = self.owners_view(&attacks[0], row)?;
        draft.rightful.extend(draft.unchanged.first().cloned());
        if only_reads {
            let summary =
                format!("Makes {name} run with its caller's rights, so that the policies of {table} apply to it.");
            draft
                .changes
                .push(Change { summary, sql: format!("alter function {} security invoker;\n", routine.signature) });
        }
        let Some((argument, column)) = picked else { return Ok(draft) };
        let spelled = |argument: &str| {
            let place = function.arguments.iter().position(|it| it.name == argument).unwrap_or_default();
            let is_column = self.catalogue.schema.tables.values().any(|it| it.column(argument).is_some());
            if argument.starts_with('$') || is_column { format!("${}", place + 1) } else { ident(argument) }
        };
        let value = spelled(argument);
        let level = match operation {
            _ if only_reads => Level::Read,
            Operation::Insert if self.catalogue.is_speech(table) => Level::Speak,
            Operation::Delete => Level::Lead,
            _ => Level::Write,
        };
        let is_owner = self.catalogue.holds_user(target, column)
            || self.catalogue.reference(target, column).is_some_and(|(it, _)| self.is_owned(it));
        let mine = match self.catalogue.roster(table).filter(|_| !only_reads) {
            Some(roster) if roster.members.tenant_column == column => writer.leads(&roster, &value).0,
            // To ask that the member be the caller would let anybody join, or promote themselves.
            Some(_) if operation != Operation::Delete => return Ok(draft),
            _ if is_owner => writer.names_mine(target, column, &value, level),
            _ => writer.reaches(table, column, &value, level),
        };
        // A payer who may give a negative amount takes the payee's money, and one who spends it makes their own.
        let numbers = ["smallint", "integer", "bigint", "numeric", "real", "double precision"];
        let amounts = function.arguments.iter().filter(|it| {
            let is_amount =
                Words("amount credit point coin cent sum quantity qty cost n value token").occur_in(&it.name);
            is_amount && numbers.contains(&it.data_type.as_str()) && !Words("id").occur_in(&it.name)
        });
        let amounts: Vec<&str> =
            amounts.filter(|_| is_transfer || SPENDS.occur_in(&name.name)).map(|it| it.name.as_str()).collect();
        for amount in &amounts {
            let statement = attacks[0]
                .statement
                .replace(&format!("{} => '1'", ident(amount)), &format!("{} => '-1'", ident(amount)));
            let negative = Attempt { statement, ..attacks[0].by(Caller::User(row.owner)) };
            draft.forbidden.extend(
                (negative.statement != attacks[0].statement)
                    .then(|| negative.aiming(format!("pass {name} a negative {amount}"))),
            );
        }
        let admin = serves_admins.then(|| writer.standing("admin")).flatten();
        let whom = if admin.is_some() { "an admin or the server" } else { "the server" };
        let mine = all_of([mine].into_iter().chain(amounts.iter().map(|it| format!("{} >= 0", spelled(it)))));
        if let Some(sql) = guarded(function, routine, &any_of([mine].into_iter().chain(admin))) {
            let mut summary =
                format!("Makes {name} refuse a caller who has no right to {argument}, unless it is {whom}.");
            summary.extend(amounts.iter().map(|it| format!(" A user cannot pass a negative {it}.")));
            let sql = sql.clone() + &writer.usage_for(&sql);
            draft.changes.push(Change { summary, sql: writer.finish(&sql) });
        }
        Ok(draft)
    }
}
