use super::wording::high_if;
use super::{Account, DatabaseRule, Found};
use crate::database::access::{Access, Grant, Power, sign_up_effects};
use crate::database::hole::Hole;
use crate::database::logic::{Effect, Fact, Term, Way};
use crate::database::model::{APP_METADATA, Name};
use crate::database::vocabulary::{ELEVATED, ENTITLEMENT, KIND, PASS, ROLE};
use crate::finding::{Confidence, Severity};
use crate::rule::{Category, Rule};

pub(super) static RULE: DatabaseRule = DatabaseRule {
    about: Rule {
        id: "DB-012",
        name: "The sign-up trigger copies a role from sign-up metadata",
        category: Category::Authorization,
        severity: Severity::High,
        confidence: Confidence::Firm,
        cwe_ids: &[269, 807],
        description: "`raw_user_meta_data` is whatever the person signing up sends. A trigger on `auth.users` that \
            takes a role, a plan or a tenant from it lets them choose. Not reported: a value that is first limited to \
            ordinary roles, or that comes from an invitation found by its token.",
        recommendation: "Give every new user the lowest role, and raise it from the server.",
        example: "create table profiles (id uuid primary key references auth.users, role text default 'user');\n\
            alter table profiles enable row level security;\n\
            create function add_profile() returns trigger language plpgsql security definer as $$\n\
            begin insert into public.profiles values (new.id, new.raw_user_meta_data ->> 'role'); return new; end $$;\n\
            create trigger add_profile after insert on auth.users for each row execute function add_profile();",
        remedy: "create or replace function add_profile() returns trigger language plpgsql security definer as $$\n\
            begin insert into public.profiles (id) values (new.id); return new; end $$;",
    },
    find,
    explain,
};

fn find(access: Access, found: &mut Found) {
    let mut seen = Vec::new();
    for (trigger, effects) in sign_up_effects(access.schema) {
        let holes = effects.iter().flat_map(|effect| copies(access, &trigger.function, effect));
        if let Some((_, hole)) =
            holes.min_by_key(|(is_sure, _)| !is_sure).filter(|_| !seen.contains(&&trigger.function))
        {
            seen.push(&trigger.function);
            found.holes.push(hole);
        }
    }
}

fn power(access: Access, table: &Name, column: &str) -> Option<Power> {
    let known = access.schema.tables.get(table)?;
    let membership =
        access.belonging(table).membership.as_ref().filter(|_| access.ownership.is_trusted_membership(table));
    if *table == Name::auth_users() && column == APP_METADATA || membership.is_some_and(|it| it.tenant_column == column)
    {
        return Some(Power { grant: Grant::Role, is_sure: true, value: None });
    }
    access.power(known, known.column(column)?)
}

fn copies(access: Access, function: &Name, effect: &Effect) -> Vec<(bool, Hole)> {
    let Some((_, row)) = &effect.change else { return Vec::new() };
    let mut holes = Vec::new();
    for (column, cases) in &effect.values {
        let Some(power) = power(access, &row.table, column) else { continue };
        for (ways, term) in cases {
            let chosen = ways
                .and(&effect.ways)
                .iter()
                .filter(|way| way.is_consistent())
                .find_map(|way| choice(way, term, &power));
            let Some((key, value)) = chosen.filter(|(key, _)| !row.table.is_platform() || names_power(key)) else {
                continue;
            };
            let (function, table, column) = (function.clone(), Name::clone(&row.table), column.clone());
            holes.push((power.is_sure, Hole::SignUp { function, table, column, key, value }));
        }
    }
    holes
}

fn names_power(key: &[String]) -> bool {
    key.last().is_none_or(|key| [ROLE, KIND, ELEVATED, ENTITLEMENT].iter().any(|words| words.occur_in(key)))
}

/// The key of the metadata by which this way gives the column a value that grants something, and what to send.
fn choice(way: &Way, term: &Term, power: &Power) -> Option<(Vec<String>, Option<String>)> {
    let grants = |value: &str| {
        ELEVATED.occur_in(value)
            || value == "true"
            || power.grant == Grant::Entitlement && power.value.as_deref() == Some(value)
    };
    // A rank that takes a code or an invitation is not the sender's to choose.
    if way.metadata().any(|(fact, key)| fact.is_positive() && key.iter().any(|it| PASS.occur_in(it))) {
        return None;
    }
    if let Some(copied @ Term::Metadata(key)) = term.leaves().iter().find(|leaf| matches!(leaf, Term::Metadata(_))) {
        let is_excluded = way.facts().any(|fact| match fact {
            Fact::Differ(it, other) => it == copied && other.constant().is_some_and(grants),
            Fact::Equal(it, Term::Null) => it == copied,
            Fact::Equal(Term::Field(row, _), it) => it == copied && row.table.name.contains("invit"),
            _ => false,
        });
        let value = way.value(copied);
        return (!is_excluded && value.as_deref().is_none_or(grants))
            .then(|| (key.clone(), value.or(power.value.clone())));
    }
    let (fact, key) = way.metadata().find(|(fact, key)| fact.is_positive() && names_power(key))?;
    let is_looked_up = term.row().is_some_and(|row| fact.leaves().any(|leaf| leaf.row() == Some(row)));
    let sent = fact.leaves().find_map(Term::constant).map(str::to_owned);
    (is_looked_up || term.constant().is_some_and(grants)).then(|| (key.to_vec(), sent.or(Some("admin".to_owned()))))
}

fn explain(access: Access, hole: &Hole) -> Option<Account> {
    let Hole::SignUp { function, table, column, key, .. } = hole else { return None };
    let is_sure = ROLE.occur_in(column) || power(access, table, column).is_none_or(|power| power.is_sure);
    let sent = if key.is_empty() { "it".to_owned() } else { format!("`{}`", key.join(".")) };
    Some(Account {
        severity: high_if(is_sure),
        origin: access.blame_function(function, &[]),
        message: format!(
            "Anyone can choose their own `{column}` in {table} by sending {sent} with their sign-up: {function} takes \
             it from `raw_user_meta_data`.{}",
            if is_sure { "" } else { " Does the app grant anything by it?" }
        ),
        hint: format!("Write a constant to `{column}`, or read `raw_app_meta_data`, which only the server can set."),
    })
}
