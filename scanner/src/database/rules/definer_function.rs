use super::definer_call::exposure;
use super::lookups::{callers, is_privileged};
use super::wording::{high_if, verbs, who};
use super::{Account, DatabaseRule, Found};
use crate::database::access::{Access, Exposure};
use crate::database::hole::{Actor, Hole};
use crate::database::model::Operation;
use crate::finding::{Confidence, Severity};
use crate::rule::{Category, Rule};

pub(super) static RULE: DatabaseRule = DatabaseRule {
    about: Rule {
        id: "DB-006",
        name: "A security definer function acts on anyone's rows without checking the caller",
        category: Category::Authorization,
        severity: Severity::High,
        confidence: Confidence::Firm,
        cwe_ids: &[639, 862],
        description: "A `SECURITY DEFINER` function passes row-level security by, and anyone can call it through the \
            API until `EXECUTE` is revoked from `public`, `anon` and `authenticated`. It is reported if some path \
            through its body, and the functions that it calls, reads or writes rows that nothing ties to the caller. \
            `if auth.uid() <> p_user then raise` does not stop a visitor, for whom the test is null. A name \
            that is quoted with `%I` is no injection, but lets the caller choose the table. Rows that are sent to a URL \
            of the caller's count as read. Not reported: \
            yes-or-no helpers, totals, view counters, and rows that take a token to reach.",
        recommendation: "Check the caller in the function, make it `SECURITY INVOKER`, or revoke it from the API's \
            roles.",
        example: "create table orders (id uuid primary key, user_id uuid references auth.users, total integer);\n\
            alter table orders enable row level security;\n\
            create function orders_of(p_user uuid) returns setof orders language sql security definer\n  \
            as $$ select * from orders where user_id = p_user $$;",
        remedy: "alter function orders_of(uuid) security invoker;",
    },
    find,
    explain,
};

fn find(access: Access, found: &mut Found) {
    for function in access.schema.all_functions().filter(|it| is_privileged(access, it)) {
        let mut worst: Option<(Actor, Exposure)> = None;
        for actor in callers(access, function) {
            let (exposure, partial) = exposure(access, function, actor);
            if partial {
                found.too_involved(&format!("The function {}", function.name), &function.origin);
            }
            let exposure = exposure.filter(|new| worst.as_ref().is_none_or(|(_, old)| new.severity > old.severity));
            worst = exposure.map(|it| (actor, it)).or(worst);
        }
        if let Some((who, Exposure { table, operation, picked, .. })) = worst {
            let (function, arguments, (argument, column)) =
                (function.name.clone(), function.argument_types(), picked.unzip());
            found.holes.push(Hole::Definer {
                function,
                arguments,
                who,
                table,
                operation,
                argument,
                column: column.flatten(),
            });
        }
    }
}

fn explain(access: Access, hole: &Hole) -> Option<Account> {
    let Hole::Definer { function: name, arguments, who: actor, table, operation, argument, column } = hole else {
        return None;
    };
    let function = access.schema.function(name, arguments);
    let known = function.and_then(|function| exposure(access, function, *actor).0);
    let is_private = access.belonging(table).audience.is_private();
    let severity = known.map_or(high_if(is_private || *operation != Operation::Select), |it| it.severity);
    let picks = match (argument, column) {
        (Some(argument), Some(_)) => format!(" by choosing `{argument}`"),
        (Some(argument), None) => format!(", or of another table, by naming it in `{argument}`"),
        (None, _) => String::new(),
    };
    let stops_users = *actor == Actor::Visitor
        && function.is_some_and(|it| exposure(access, it, Actor::User).0.is_none() && callers(access, it).count() == 2);
    let cause = match stops_users {
        true => "Its check on the caller lets a visitor through, because `auth.uid()` is null for them.",
        false => "It runs with its owner's rights, and does not tie those rows to the caller.",
    };
    Some(Account {
        severity,
        origin: access.blame_function(name, arguments),
        message: format!(
            "{} can call {name} to {} other people's rows of {table}{picks}. {cause}{}",
            who(*actor),
            verbs(&[*operation]),
            if severity < Severity::High { " Is that intended?" } else { "" }
        ),
        hint: format!(
            "Raise an error when the rows' owner `is distinct from auth.uid()`. If only the server calls it, run \
             `revoke execute on function {}({}) from public, anon, authenticated`.",
            name.quoted(),
            arguments.join(", ")
        ),
    })
}
