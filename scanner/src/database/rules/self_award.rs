//! DB-010 and DB-011, where the way in is a `SECURITY DEFINER` function and not a policy.

use super::lookups::{callers, is_privileged};
use super::wording::high_if;
use super::{Account, Found};
use crate::database::access::{Access, Grant, Power, Reach};
use crate::database::hole::{Actor, Hole};
use crate::database::logic::{Effect, Evaluator, Row, Term, Way, Ways};
use crate::database::model::{APP_METADATA, Function, Name, Operation, Table};
use crate::database::vocabulary::{ADMIN, ELEVATED, ENTITLEMENT, ORDINARY, PAID, ROLE, TENANT, Words};

/// Less of these is better, so adding to them is no gain.
const SPENT: Words = Words("used usage spent consumed");

/// A function with such a name means to give something away.
const ON_THE_HOUSE: Words = Words("trial demo bonus reward welcome beta free daily");

pub(super) fn find(access: Access, grant: Grant, found: &mut Found) {
    for function in access.schema.all_functions().filter(|it| is_privileged(access, it)) {
        if !callers(access, function).any(|it| it == Actor::User) {
            continue;
        }
        // What it does to anyone's row it does to the caller's too, and DB-006 has said so.
        let is_known = |award: &Award| {
            found.holes.iter().any(|known| {
                matches!(known, Hole::Definer { function: name, table, operation, .. }
                    if *name == function.name && *table == *award.row.table && *operation != Operation::Select)
            })
        };
        let call = Call { access, function };
        let mut awards = call.awards(None);
        awards.retain(|it| it.power.grant == grant && !is_known(it) && call.takes_prize(it));
        let Some(Award { row, column, argument, power }) = awards.into_iter().min_by_key(|it| it.argument.is_none())
        else {
            continue;
        };
        found.holes.push(Hole::SelfAward {
            function: function.name.clone(),
            arguments: function.argument_types(),
            table: (*row.table).clone(),
            column,
            argument,
            value: power.value,
        });
    }
}

struct Award {
    row: Row,
    column: String,
    /// `None` if the function writes a constant.
    argument: Option<String>,
    power: Power,
}

struct Call<'a> {
    access: Access<'a>,
    function: &'a Function,
}

impl Call<'_> {
    /// What a user can give themselves, with free arguments or with one of them fixed.
    fn awards(&self, fixed: Option<(&str, &str)>) -> Vec<Award> {
        let mut evaluator = Evaluator::new(self.access.schema, Actor::User);
        let effects = evaluator.request_with(self.function, fixed).effects;
        let mut awards = Vec::new();
        for effect in &effects {
            let Some((operation, row)) = effect.change.as_ref().filter(|(_, row)| !row.filtered) else { continue };
            let Some(table) = self.access.schema.tables.get(&row.table) else { continue };
            for (column, cases) in &effect.values {
                for (ways, term) in cases {
                    let power = power(self.access, table, column);
                    let is_meant = |it: &Power| it.is_sure || self.adds_to_ledger(table, *operation, it);
                    let Some(power) = power.filter(is_meant) else { break };
                    let ways = evaluator.reading(&effect.ways.and(ways), row);
                    let argument = match term {
                        Term::Const(value) if fixed.is_some_and(|(_, it)| it == value) => Some(None),
                        Term::Const(_) if fixed.is_some() => None,
                        _ => self.source(term, row, column, &ways, &effects),
                    };
                    if let Some(argument) = argument
                        && self.is_own(effect, *operation, row, &ways)
                        && self.access.triggers_let_set(table, Actor::User, *operation, column)
                    {
                        awards.push(Award { row: row.clone(), column: column.clone(), argument, power });
                    }
                }
            }
        }
        awards
    }

    /// `None` if writing `term` is no gain. Otherwise the argument that it comes from, if it does.
    fn source(&self, term: &Term, row: &Row, column: &str, ways: &Ways, effects: &[Effect]) -> Option<Option<String>> {
        let argument = |terms: &[Term]| {
            terms.iter().find_map(|it| if let Term::Input(name) = it { Some(name.clone()) } else { None })
        };
        let is_gift = |value: &str| self.is_gift(row, column, value) && !effects.iter().any(|it| self.founds(it));
        match term {
            _ if column == APP_METADATA => {
                let mut texts = term.leaves().iter().filter_map(Term::constant);
                let names_power = |it: &str| [ROLE, ADMIN, ENTITLEMENT].iter().any(|words| words.occur_in(it));
                let chosen = argument(term.leaves()).filter(|_| texts.clone().any(names_power));
                (chosen.is_some() || texts.any(is_gift)).then_some(chosen)
            }
            Term::Input(name) => Some(Some(name.clone())),
            Term::Caller => self.access.is_roll(&row.table).then_some(None),
            Term::Const(value) => is_gift(value).then_some(None),
            // The id of a role that is looked up by its name.
            Term::Field(role, _) if self.lists_roles(&role.table) => {
                let tests =
                    ways.iter().flat_map(Way::facts).filter(|it| it.leaves().any(|leaf| leaf.row() == Some(role)));
                let names: Vec<Term> = tests.flat_map(|it| it.leaves().cloned()).collect();
                let chosen = argument(&names);
                (chosen.is_some() || names.iter().filter_map(Term::constant).any(is_gift)).then_some(chosen)
            }
            Term::Derived(operator, leaves) if operator == "+" && !SPENT.occur_in(column) => {
                let is_plain = |it: &Term| *it == row.field(column) || matches!(it, Term::Input(_) | Term::Const(_));
                // A fixed amount is unlimited too, unless the call also records that it was given.
                let is_unrecorded = matches!(effects, [only] if only.values.len() == 1);
                let chosen = argument(leaves);
                (leaves.iter().all(is_plain) && !effects.iter().any(debits) && (chosen.is_some() || is_unrecorded))
                    .then_some(chosen)
            }
            _ => None,
        }
    }

    /// A ledger records spending too, so only the function's name tells that a new row is a gain.
    fn adds_to_ledger(&self, table: &Table, operation: Operation, power: &Power) -> bool {
        let name = &self.function.name.name;
        operation == Operation::Insert
            && power.grant == Grant::Entitlement
            && Words("credit").occur_in(&table.name.name)
            && Words("add grant give award top_up topup").occur_in(name)
    }

    fn lists_roles(&self, table: &Name) -> bool {
        ROLE.end(&table.name) && self.access.belonging(table).user_columns.is_empty()
    }

    /// Tests of an argument alone leave no trace in a way, so the call is followed again with the value that matters.
    fn takes_prize(&self, award: &Award) -> bool {
        let argument = self.function.arguments.iter().find(|it| Some(&it.name) == award.argument.as_ref());
        let is_plain = |data_type: &str| !data_type.starts_with("json") && !data_type.ends_with("[]");
        match (argument.filter(|it| is_plain(&it.data_type)), &award.power.value) {
            (Some(argument), Some(prize)) if prize.parse::<u32>().is_err() && award.column != APP_METADATA => {
                let awards = self.awards(Some((&argument.name, prize)));
                awards.iter().any(|it| it.row.table == award.row.table && it.column == award.column)
            }
            _ => true,
        }
    }

    fn is_gift(&self, row: &Row, column: &str, value: &str) -> bool {
        let name = if value == "true" { column } else { value };
        let is_trusted = self.access.ownership.trusted_values(&row.table, column).iter().any(|it| it == value);
        ADMIN.occur_in(name) || PAID.occur_in(name) || is_trusted && ELEVATED.occur_in(name) && !ORDINARY.occur_in(name)
    }

    /// Whoever founds a tenant is meant to get a rank in it.
    fn founds(&self, effect: &Effect) -> bool {
        matches!(&effect.change, Some((Operation::Insert, row))
            if TENANT.end(&row.table.name) || self.access.ownership.tenant_of(&row.table) == Some(&*row.table))
    }

    /// Whether the row is the caller's, and writing it takes no rank, invitation, voucher or payment.
    fn is_own(&self, effect: &Effect, operation: Operation, row: &Row, ways: &Ways) -> bool {
        let (ownership, belonging) = (self.access.ownership, self.access.belonging(&row.table));
        let is_free = |way: &&Way| {
            let is_peer = |it: &Row| it == row || ownership.is_per_user(&it.table) || self.lists_roles(&it.table);
            way.rows().all(is_peer) && !self.access.takes_rank(way)
        };
        let mut ways = ways.iter().filter(is_free).map(|way| (way, self.access.reach(way, row, Actor::User)));
        if operation == Operation::Update {
            return ways.any(|(_, reach)| reach == Reach::Own);
        }
        let owners = effect.values.iter().filter(|(column, _)| belonging.user_columns.first() == Some(column));
        let names_caller = |way: &Way| owners.clone().flat_map(|(_, cases)| cases).any(|(_, it)| way.is_callers(it));
        let is_taken =
            !effect.upsert && ownership.is_per_user(&row.table) && ownership.is_filled_at_sign_up(&row.table);
        belonging.membership.is_none()
            && !is_taken
            && ways.any(|(way, reach)| reach > Reach::Nothing && names_caller(way))
    }
}

/// What the column grants.
fn power(access: Access, table: &Table, column: &str) -> Option<Power> {
    let role = |value: Option<&str>| Some(Power { grant: Grant::Role, is_sure: true, value: value.map(str::to_owned) });
    if table.name == Name::auth_users() {
        role(Some("admin")).filter(|_| column == APP_METADATA)
    } else if access.is_roll(&table.name)
        && access.belonging(&table.name).user_columns.iter().take(1).any(|it| it == column)
    {
        role(None)
    } else {
        access.power(table, table.column(column)?)
    }
}

/// Whether it takes an amount away, as the other half of a transfer or an exchange does.
fn debits(effect: &Effect) -> bool {
    let mut terms = effect.values.iter().flat_map(|(_, cases)| cases);
    matches!(effect.change, Some((Operation::Update, _)))
        && terms.any(|(_, term)| matches!(term, Term::Derived(operator, _) if operator == "-"))
}

/// `None` if the column grants something else.
pub(super) fn account(access: Access, hole: &Hole, grant: Grant) -> Option<Account> {
    let Hole::SelfAward { function, arguments, table, column, argument, .. } = hole else { return None };
    let power = access.schema.tables.get(table).and_then(|it| power(access, it, column));
    if power.map_or(Grant::Role, |it| it.grant) != grant {
        return None;
    }
    let is_sure = argument.is_some() || grant == Grant::Role || !ON_THE_HOUSE.occur_in(&function.name);
    let what = match access.is_roll(table) {
        true => format!("add themselves to {table}"),
        false => format!("raise `{column}` in their own row of {table}"),
    };
    let how = match argument {
        Some(argument) => format!("with the `{argument}` of their choice. It runs with its owner's rights."),
        None if is_sure => "for nothing. It runs with its owner's rights.".to_owned(),
        None => "for nothing, as often as they like. Is that intended?".to_owned(),
    };
    Some(Account {
        severity: high_if(is_sure),
        origin: access.blame_function(function, arguments),
        message: format!("Any user can {what} by calling {function} {how}"),
        hint: format!(
            "Limit what it writes to `{column}`. If only the server should call it, run `revoke execute on function \
             {}({}) from public, anon, authenticated`.",
            function.quoted(),
            arguments.join(", ")
        ),
    })
}
