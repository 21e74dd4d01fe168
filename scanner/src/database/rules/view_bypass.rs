use super::wording::{high_if, verbs, who};
use super::{Account, DatabaseRule, Found, view_write};
use crate::database::access::{Access, Exposure};
use crate::database::hole::{Actor, Hole};
use crate::database::logic::Evaluator;
use crate::database::model::{Name, Operation, Privilege, View};
use crate::database::ownership::Audience;
use crate::finding::{Confidence, Severity};
use crate::rule::{Category, Rule};

pub(super) static RULE: DatabaseRule = DatabaseRule {
    about: Rule {
        id: "DB-008",
        name: "A view bypasses row-level security, or exposes auth.users",
        category: Category::Authorization,
        severity: Severity::High,
        confidence: Confidence::Firm,
        cwe_ids: &[200, 862],
        description: "A view reads its tables with its owner's rights unless it has `security_invoker`, and a \
            materialized view always does. It is reported if it shows columns of rows that the caller could not read \
            directly. A view of only names and pictures is a question. Not reported: views that filter by the caller \
            or show only published rows, totals over everyone, and views listed in `public_tables`. Even those are \
            reported if strangers can update or delete through them: a view of one table passes writes on, and \
            Supabase grants writing on every new view.",
        recommendation: "Set `security_invoker` on the view, or revoke it from the API's roles.",
        example: "create table orders (id uuid primary key, user_id uuid references auth.users, total integer);\n\
            alter table orders enable row level security;\n\
            create view spending as select user_id, sum(total) from orders group by user_id;",
        remedy: "alter view spending set (security_invoker = true);",
    },
    find,
    explain,
};

fn find(access: Access, found: &mut Found) {
    let is_suspect = |it: &&View| !it.security_invoker && !it.name.is_platform();
    for view in access.schema.views.values().filter(is_suspect) {
        let can_read = |who: &Actor| {
            access.belonging(&view.name).audience != Audience::Public
                && access.schema.serves(&view.name, who.role())
                && view.grants.allows(who.role(), Privilege::Rows(Operation::Select))
        };
        let mut exposures = Vec::new();
        for who in Actor::ALL.into_iter().filter(can_read) {
            let (exposure, partial) = exposure(access, view, who);
            if partial {
                found.too_involved(&format!("The view {}", view.name), &view.origin);
            }
            exposures.extend(exposure.map(|it| (who, it)));
        }
        let worst = exposures.into_iter().min_by_key(|(_, it)| std::cmp::Reverse(it.severity));
        // The cure for a plain leak stops writes too, so that is one finding.
        let mut writes = Vec::new();
        match view_write::hole(access, view) {
            Some(Hole::ViewWrite { operations, .. })
                if worst.as_ref().is_some_and(|(_, it)| it.severity >= Severity::High) =>
            {
                writes = operations;
            }
            hole => found.holes.extend(hole),
        }
        found.holes.extend(worst.map(|(who, it)| Hole::View { view: view.name.clone(), who, table: it.table, writes }));
    }
}

fn exposure(access: Access, view: &View, actor: Actor) -> (Option<Exposure>, bool) {
    let mut evaluator = Evaluator::new(access.schema, actor);
    let output = evaluator.view(view);
    let (exposures, partial) = access.shown(&evaluator, &output, &view.name, actor);
    (Exposure::worst(exposures), partial)
}

fn explain(access: Access, hole: &Hole) -> Option<Account> {
    let Hole::View { view: name, who: actor, table, .. } = hole else { return view_write::account(access, hole) };
    let view = access.schema.views.get(name);
    let is_private = access.belonging(table).audience.is_private();
    let known = view.and_then(|view| exposure(access, view, *actor).0);
    let severity = known.map_or(high_if(is_private), |exposure| exposure.severity);
    let hint = match view.is_some_and(|view| view.materialized) || *table == Name::auth_users() {
        true => format!(
            "Run `revoke all on {} from anon, authenticated`, and serve each user their own rows through a function.",
            name.quoted()
        ),
        false => format!("Run `alter view {} set (security_invoker = true)`.", name.quoted()),
    };
    let remark = match view.and_then(|view| view_write::hole(access, view)) {
        _ if severity < Severity::High => " Is that intended?".to_owned(),
        Some(Hole::ViewWrite { operations, .. }) => format!(" It lets strangers {} rows too.", verbs(&operations)),
        _ => String::new(),
    };
    Some(Account {
        severity,
        origin: view.map(|view| view.origin.clone()).unwrap_or_default(),
        message: format!(
            "{} can read other people's rows of {table} through the view {name}, which reads with its owner's \
             rights.{remark}",
            who(*actor)
        ),
        hint,
    })
}
