use super::unprotected::{hole, severity};
use super::wording::{verbs, who};
use super::{Account, DatabaseRule, Found};
use crate::database::access::Access;
use crate::database::hole::Hole;
use crate::finding::{Confidence, Severity};
use crate::rule::{Category, Rule};

pub(super) static RULE: DatabaseRule = DatabaseRule {
    about: Rule {
        id: "DB-001",
        name: "A table that the API can reach has no row-level security",
        category: Category::Authorization,
        severity: Severity::High,
        confidence: Confidence::Certain,
        cwe_ids: &[862],
        description: "Supabase grants every new table in `public` to visitors and users alike, so without row-level \
            security anyone with the app's public key can read and change it. The finding is critical if visitors can \
            reach private rows. A partition needs row-level security of its own. \
            Not reported: tables in schemas that the API does not serve, tables whose grants \
            were revoked, and reference data that is granted for reading only.",
        recommendation: "Enable row-level security, and add a policy for each access that the app needs.",
        example: "create table notes (id uuid primary key, user_id uuid references auth.users, body text);",
        remedy: "alter table notes enable row level security;\n\
            create policy \"Owners manage their notes\" on notes to authenticated using (user_id = (select \
            auth.uid()));",
    },
    find,
    explain,
};

fn find(access: Access, found: &mut Found) {
    found
        .holes
        .extend(access.served_tables().filter(|table| table.policies.is_empty()).filter_map(|it| hole(access, it)));
}

fn explain(access: Access, hole: &Hole) -> Option<Account> {
    let Hole::Unprotected { table, operations, who: actor } = hole else { return None };
    let known = access.schema.tables.get(table);
    if known.is_some_and(|it| !it.policies.is_empty()) {
        return None;
    }
    let root = known.and_then(|it| access.schema.partition_root(it));
    let remark =
        root.map(|it| format!(" The policies of {} do not apply to a request that names its partition.", it.name));
    let policy = match access.owner_test(table) {
        _ if root.is_some() => "do the same for each new partition".to_owned(),
        Some(test) => format!("add a policy with `using ({test})`"),
        None => "add a `for select` policy if the rows are meant to be read".to_owned(),
    };
    Some(Account {
        severity: severity(access, table, operations, *actor),
        origin: known.and_then(|it| it.row_security_origin.clone()).unwrap_or_else(|| access.blame(table, &[])),
        message: format!(
            "{} can {} any row of {table}: it has no row-level security.{}",
            who(*actor),
            verbs(operations),
            remark.unwrap_or_default()
        ),
        hint: format!("Run `alter table {} enable row level security`, and {policy}.", table.quoted()),
    })
}
