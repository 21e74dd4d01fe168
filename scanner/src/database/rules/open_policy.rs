use std::collections::BTreeSet;

use super::lookups::{only_counts, opened};
use super::wording::{high_if, the_policies, untied_remark, verbs, who};
use super::{Account, DatabaseRule, Found};
use crate::database::access::{Access, Opening, Reach};
use crate::database::hole::{Actor, Hole};
use crate::database::model::{Name, Operation, Table};
use crate::database::ownership::Audience;
use crate::database::vocabulary::{CLAIMS_PUBLIC, Words, promises_less};
use crate::finding::{Confidence, Severity};
use crate::rule::{Category, Rule};

pub(super) static RULE: DatabaseRule = DatabaseRule {
    about: Rule {
        id: "DB-004",
        name: "A policy lets one user read or change another's private rows",
        category: Category::Authorization,
        severity: Severity::High,
        confidence: Confidence::Firm,
        cwe_ids: &[639],
        description: "Permissive policies add up, so one that asks only that the caller be signed in undoes all the \
            careful ones beside it. So does a membership test that never compares the member's tenant with the row's. \
            Reading is reported as high if something shows that the rows are private: their columns, the table's \
            name, a narrower policy, a flag such as `is_public`, or a private parent. With no such sign it is a \
            question. So is an app whose users all share everything, as one staff. Not reported: reference data, \
            published rows, and what is written to be read, such as reviews.",
        recommendation: "Tie the policy to the row's owner or tenant, or drop it.",
        example: "create table invoices (id uuid primary key, user_id uuid references auth.users, total integer);\n\
            alter table invoices enable row level security;\n\
            create policy \"Users read invoices\" on invoices for select using (auth.uid() is not null);",
        remedy: "alter policy \"Users read invoices\" on invoices using (user_id = (select auth.uid()));",
    },
    find,
    explain,
};

const FOR_SALE: Words = Words("product price plan menu catalog catalogue inventory coupon discount");

fn find(access: Access, found: &mut Found) {
    for table in access.secured_tables() {
        let hole =
            |(operations, policies), who| Hole::OpenPolicy { table: table.name.clone(), operations, who, policies };
        let mut reading = Actor::ALL.into_iter().find_map(|who| {
            let (operations, _) = opened(&[Operation::Select], |_| reads(access, table, who))?;
            let both = |_| [who, Actor::User].into_iter().flat_map(|it| reads(access, table, it)).collect();
            Some((opened(&operations, both)?, who))
        });
        if let Some((mut operations, policies)) = opened(&Operation::CHANGES, |it| changes(access, table, it)) {
            // One policy for everything is one finding.
            let is_private = access.belonging(&table.name).audience.is_private();
            if reading.take_if(|((_, all), who)| is_private && *who == Actor::User && *all == policies).is_some() {
                operations.insert(0, Operation::Select);
            }
            found.holes.push(hole((operations, policies), Actor::User));
        }
        found.holes.extend(reading.map(|(opened, who)| hole(opened, who)));
    }
}

fn reads<'a>(access: Access<'a>, table: &'a Table, actor: Actor) -> Vec<Opening<'a>> {
    let least = if access.ownership.is_sensitive(&table.name) { Reach::Listed } else { Reach::Some };
    let mut openings = access.openings(table, actor, Operation::Select);
    openings.retain(|it| it.reach >= least && access.belonging(&table.name).audience != Audience::Public);
    openings
}

/// What visitors can do as well is DB-003's.
fn changes<'a>(access: Access<'a>, table: &'a Table, operation: Operation) -> Vec<Opening<'a>> {
    let visitors: BTreeSet<&String> =
        access.openings(table, Actor::Visitor, operation).iter().map(|it| &it.policy.name).collect();
    let mut openings = access.openings(table, Actor::User, operation);
    openings.retain(|opening| !visitors.contains(&opening.policy.name));
    openings
}

fn explain(access: Access, hole: &Hole) -> Option<Account> {
    let Hole::OpenPolicy { table: name, operations, who: actor, policies } = hole else { return None };
    let table = access.schema.tables.get(name);
    let openings = access.openings_of(name, *actor, operations);
    let reaches: Vec<Reach> = openings.iter().map(|opening| opening.reach).collect();
    let is_partial = !reaches.is_empty() && !reaches.contains(&Reach::All);
    let is_misnamed = policies.iter().any(|policy| promises_less(policy, &name.name))
        || openings.iter().any(|opening| opening.way.is_vacuous());
    let is_staff = *actor == Actor::User && access.ownership.is_shared_by_staff(name) && !is_misnamed;
    let belonging = access.belonging(name);
    let is_private = belonging.audience.is_private();
    let is_sure = if operations == &[Operation::Select] {
        let is_declared = policies.iter().any(|policy| CLAIMS_PUBLIC.occur_in(policy));
        let is_beside_the_point = reaches.contains(&Reach::Some) && access.ownership.is_sensitive(name) && !is_declared;
        is_private && (!is_partial || is_beside_the_point || table.is_some_and(|it| access.secret_column(it).is_some()))
    } else {
        (belonging.owner.is_some() || is_private || is_misnamed || FOR_SALE.end(&name.name))
            && (!is_partial || is_misnamed || reaches.contains(&Reach::Published))
            && !table.is_some_and(|it| only_counts(it, *actor, operations))
    };
    let whose = if belonging.owner.is_some() { "other people's rows" } else { "the rows" };
    let state = if is_partial { " that meet its condition" } else { "" };
    let mut message = format!(
        "{} can {} {whose} of {name}{state}, through {}.",
        who(*actor),
        verbs(operations),
        the_policies(policies)
    );
    message += untied_remark(&openings);
    message += &remark(access, name, operations, is_sure, is_staff);
    let mut hint = access.narrowing_hint(name, policies);
    if operations == &[Operation::Select] {
        hint += &format!(
            " If the table is public by design, add \"{name}\" to `public_tables` under `[scan]` in fixseal.toml."
        );
    }
    Some(Account { severity: high_if(is_sure && !is_staff), origin: access.blame(name, policies), message, hint })
}

fn remark(access: Access, table: &Name, operations: &[Operation], is_sure: bool, is_staff: bool) -> String {
    match &access.belonging(table).audience {
        _ if is_staff => " Is everyone who can sign up meant to share this data?".to_owned(),
        _ if !is_sure => " Is that intended?".to_owned(),
        Audience::Private(reason) if operations.contains(&Operation::Select) => {
            format!(" The table is not public: {reason}.")
        }
        _ if access.ownership.reads(table, Actor::User) <= Reach::Own => {
            " They cannot read those rows, but a statement with no filter reaches them all the same.".to_owned()
        }
        _ => String::new(),
    }
}
