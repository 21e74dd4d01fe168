use super::own_column::{account, hole};
use super::{Account, DatabaseRule, Found, self_award};
use crate::database::access::{Access, Grant};
use crate::database::hole::Hole;
use crate::finding::{Confidence, Severity};
use crate::rule::{Category, Rule};

pub(super) static RULE: DatabaseRule = DatabaseRule {
    about: Rule {
        id: "DB-011",
        name: "Users can set their own credits or plan",
        category: Category::Authorization,
        severity: Severity::High,
        confidence: Confidence::Firm,
        cwe_ids: &[915],
        description: "As DB-010, for what users pay for: credits, a balance, a plan or a subscription's status, in a \
            user's or a tenant's own row. Points and limits are a question. Not reported: figures that are the user's \
            own notes, such as the balances in a budgeting app's list of accounts.",
        recommendation: "Grant `UPDATE` and `INSERT` only on the columns that users may edit.",
        example: "create table profiles (id uuid primary key references auth.users, name text, credits integer);\n\
            alter table profiles enable row level security;\n\
            create policy \"Users edit their profile\" on profiles for update using (id = (select auth.uid()));",
        remedy: "revoke update on profiles from anon, authenticated;\ngrant update (name) on profiles to \
            authenticated;",
    },
    find,
    explain,
};

fn find(access: Access, found: &mut Found) {
    found.holes.extend(access.secured_tables().filter_map(|table| hole(access, table, Grant::Entitlement)));
    self_award::find(access, Grant::Entitlement, found);
}

fn explain(access: Access, hole: &Hole) -> Option<Account> {
    account(access, hole, Grant::Entitlement).or_else(|| self_award::account(access, hole, Grant::Entitlement))
}
