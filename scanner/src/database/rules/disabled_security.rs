use super::unprotected::{hole, severity};
use super::wording::{verbs, who};
use super::{Account, DatabaseRule, Found};
use crate::database::access::Access;
use crate::database::hole::Hole;
use crate::finding::{Confidence, Severity};
use crate::rule::{Category, Rule};

pub(super) static RULE: DatabaseRule = DatabaseRule {
    about: Rule {
        id: "DB-002",
        name: "A table has policies, but row-level security is off",
        category: Category::Authorization,
        severity: Severity::High,
        confidence: Confidence::Certain,
        cwe_ids: &[862],
        description: "Policies do nothing until row-level security is enabled. Either no migration enables it, or one \
            turns it off and none turns it on again. `FORCE ROW LEVEL SECURITY` alone does not enable it.",
        recommendation: "Enable row-level security on the table.",
        example: "create table notes (id uuid primary key, user_id uuid references auth.users, body text);\n\
            create policy \"Owners manage their notes\" on notes using (user_id = (select auth.uid()));",
        remedy: "alter table notes enable row level security;",
    },
    find,
    explain,
};

fn find(access: Access, found: &mut Found) {
    found
        .holes
        .extend(access.served_tables().filter(|table| !table.policies.is_empty()).filter_map(|it| hole(access, it)));
}

fn explain(access: Access, hole: &Hole) -> Option<Account> {
    let Hole::Unprotected { table: name, operations, who: actor } = hole else { return None };
    let table = access.schema.tables.get(name)?;
    let cause = if table.row_security_origin.is_some() { "is turned off here" } else { "is never enabled" };
    Some(Account {
        severity: severity(access, name, operations, *actor),
        origin: table.row_security_origin.as_ref().unwrap_or(&table.origin).clone(),
        message: format!(
            "{} can {} any row of {name}: row-level security {cause}, so its policies do nothing.",
            who(*actor),
            verbs(operations)
        ),
        hint: format!("Run `alter table {} enable row level security`.", name.quoted()),
    })
}
