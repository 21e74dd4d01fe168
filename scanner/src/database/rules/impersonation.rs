use super::lookups::policy_names;
use super::wording::{high_if, the_policies, who};
use super::{Account, DatabaseRule, Found};
use crate::database::access::{Access, Group, Reach, Side, pins};
use crate::database::hole::{Actor, Hole};
use crate::database::logic::{Row, Way};
use crate::database::model::{Name, Operation, Policy, Table, quote_identifier};
use crate::database::ownership::{Membership, Owner};
use crate::database::vocabulary::{AUTHOR, FORM, PETITION, PROFILE, SPEECH, TENANT, Words};
use crate::finding::{Confidence, Severity};
use crate::rule::{Category, Rule};

pub(super) static RULE: DatabaseRule = DatabaseRule {
    about: Rule {
        id: "DB-013",
        name: "Users can write a row in another's name, or join any tenant",
        category: Category::Authorization,
        severity: Severity::High,
        confidence: Confidence::Firm,
        cwe_ids: &[345, 639],
        description: "The check on a new row does not tie its author to the caller, or its tenant to the caller's. A \
            default of `auth.uid()` is no guard, since a request can give the column. In a membership table, a check \
            on the user alone lets anyone join any tenant. Not reported: columns that a trigger or a column grant \
            protects, forms and analytics with no owner, comments on what is public, and joining by invitation.",
        recommendation: "Check the new row's author and tenant in `WITH CHECK`.",
        example: "create table reviews (id uuid primary key, author_id uuid not null references auth.users, body \
            text);\n\
            alter table reviews enable row level security;\n\
            create policy \"Users post reviews\" on reviews for insert to authenticated with check (true);",
        remedy: "alter policy \"Users post reviews\" on reviews with check (author_id = (select auth.uid()));",
    },
    find,
    explain,
};

const WRITES: [Operation; 2] = [Operation::Insert, Operation::Update];

fn find(access: Access, found: &mut Found) {
    for table in access.secured_tables() {
        let belonging = access.belonging(&table.name);
        let joining = belonging.membership.as_ref().and_then(|membership| joining(access, table, membership));
        let author = belonging.user_columns.iter().find(|column| is_author(access, table, column)).map(String::as_str);
        let parents =
            belonging.parents.iter().filter(|parent| is_container(access, table, parent)).filter_map(Owner::column);
        let forged = author.into_iter().chain(parents).find_map(|column| forging(access, table, column));
        found.holes.extend(joining.or(forged));
    }
}

/// Whether the column says who a row is from, or whose it is.
fn is_author(access: Access, table: &Table, column: &str) -> bool {
    let is_owner = matches!(&access.belonging(&table.name).owner, Some(Owner::User { column: it }) if it == column);
    // A row for each user that sign-up has made already cannot be made again.
    let is_taken = table.is_unique(column) && access.ownership.is_filled_at_sign_up(&table.name);
    !is_taken && (is_owner || AUTHOR.occur_in(column) || SPEECH.end(&table.name.name) && Words("user").occur_in(column))
}

/// Whether a row under this parent is shown to the parent's people, and the parent is not there for all to answer.
fn is_container(access: Access, table: &Table, parent: &Owner) -> bool {
    let is_owner = access.belonging(&table.name).owner.as_ref() == Some(parent);
    let Owner::Parent { column, table: parent, .. } = parent else { return false };
    let is_profile = is_owner && access.ownership.is_per_user(parent) && PROFILE.end(&parent.name);
    access.ownership.is_tied(&table.name, column)
        && (is_profile || access.ownership.reads(parent, Actor::User) <= Reach::Own)
        && access.belonging(&table.name).membership.is_none()
        && !PETITION.end(&table.name.name)
}

/// The policies by which a stranger writes a row that `is_forged`, with no say over `column` from trigger or grant.
fn writers<'a>(
    access: Access<'a>,
    table: &'a Table,
    actor: Actor,
    column: &str,
    is_forged: impl Fn(&Way, Operation) -> bool,
) -> Option<(Vec<Operation>, Vec<String>)> {
    let subject = Row::subject(&table.name);
    let is_usable = |way: &Way| !way.trusts_metadata() && access.reach(way, &subject, actor) > Reach::Nothing;
    // A policy that opens the whole table is reported as that.
    let open: Vec<&Policy> =
        Operation::CHANGES.iter().flat_map(|it| access.openings(table, actor, *it)).map(|it| it.policy).collect();
    let (mut operations, mut policies) = (Vec::new(), Vec::new());
    for operation in WRITES {
        let has_rows =
            || access.passes(table, actor, operation, Side::Old).iter().any(|(_, ways)| ways.iter().any(is_usable));
        let passes = access.passes(table, actor, operation, Side::New).into_iter();
        let passes = passes.filter(|(policy, _)| open.iter().all(|it| it.name != policy.name));
        let forging: Vec<_> =
            passes.filter(|(_, ways)| ways.iter().any(|it| is_usable(it) && is_forged(it, operation))).collect();
        if !forging.is_empty()
            && (operation == Operation::Insert || has_rows())
            && access.can_set(table, actor, operation, column)
        {
            operations.push(operation);
            policies.extend(forging.into_iter().map(|(policy, _)| policy));
        }
    }
    (!operations.is_empty()).then(|| (operations, policy_names(policies)))
}

fn is_free(way: &Way, column: &str) -> bool {
    Group::of_column(way, column).is_alone() && !pins(way, column)
}

fn forging(access: Access, table: &Table, column: &str) -> Option<Hole> {
    let (subject, belonging) = (Row::subject(&table.name), access.belonging(&table.name));
    let is_parent = belonging.parent(column).is_some();
    let is_forged = |way: &Way, operation| {
        let is_tied = Group::of_row(way, &subject).has_caller;
        let is_by_parent =
            || belonging.parents.iter().filter_map(Owner::column).any(|it| Group::of_column(way, it).has_caller);
        let is_by_user = || belonging.user_columns.iter().any(|it| way.is_callers(&subject.field(it)));
        // Whoever has a parent may add rows about others to it, but not speak for them.
        let (is_named, is_speech) = (AUTHOR.occur_in(column), SPEECH.end(&table.name.name));
        let speaks_for_others = || is_named && is_speech || (is_named || is_speech) && !is_by_user();
        is_free(way, column)
            && (way.is_vacuous() || !access.takes_rank(way))
            && (!is_tied
                || operation == Operation::Insert && if is_parent { !is_by_parent() } else { speaks_for_others() })
    };
    Actor::ALL.into_iter().find_map(|who| {
        let (operations, policies) = writers(access, table, who, column, is_forged)?;
        Some(Hole::Impersonation { table: table.name.clone(), column: column.to_owned(), operations, who, policies })
    })
}

fn joining(access: Access, table: &Table, membership: &Membership) -> Option<Hole> {
    let Membership { user_column, tenant_column, .. } = membership.clone();
    let is_made_at_sign_up = table.is_unique(&user_column) && access.ownership.is_filled_at_sign_up(&table.name);
    let is_forged = |way: &Way, operation| {
        let awaits_approval = table
            .columns
            .iter()
            .any(|it| Words("status state approved accepted").occur_in(&it.name) && pins(way, &it.name));
        is_free(way, &tenant_column)
            && !awaits_approval
            && (way.is_vacuous() || !access.takes_rank(way))
            && (is_free(way, &user_column) || way.is_callers(&Row::subject(&table.name).field(&user_column)))
            && !(operation == Operation::Insert && is_made_at_sign_up)
    };
    let (operations, policies) = writers(access, table, Actor::User, &tenant_column, is_forged)?;
    Some(Hole::JoinTenant { table: table.name.clone(), user_column, tenant_column, operations, policies })
}

fn explain(access: Access, hole: &Hole) -> Option<Account> {
    match hole {
        Hole::Impersonation { table, column, operations, who, policies } => {
            Some(forged(access, table, column, operations, *who, policies))
        }
        Hole::JoinTenant { table, tenant_column, operations, policies, .. } => {
            Some(joined(access, table, tenant_column, operations, policies))
        }
        _ => None,
    }
}

fn forged(
    access: Access,
    table: &Name,
    column: &str,
    operations: &[Operation],
    actor: Actor,
    policies: &[String],
) -> Account {
    let (ownership, known) = (access.ownership, access.schema.tables.get(table));
    let parent = access.belonging(table).parent(column);
    let is_open = known.is_some_and(|it| !access.openings(it, actor, Operation::Insert).is_empty());
    let is_optional = known.and_then(|it| it.column(column)).is_some_and(|it| !it.not_null);
    let is_record = FORM.end(&table.name) && (is_optional || actor == Actor::Visitor || parent.is_some());
    let is_staff = actor == Actor::User && ownership.is_shared_by_staff(table);
    let is_sure = !is_record
        && !is_staff
        && match parent {
            Some(parent) => is_open || ownership.tenant_of(parent).is_some() || SPEECH.end(&table.name),
            None => is_open || operations.contains(&Operation::Update) || SPEECH.end(&table.name),
        };
    let (what, test) = match parent {
        Some(parent) => {
            (format!("under someone else's row of {parent}"), "that the caller may use that row".to_owned())
        }
        None => ("in another user's name".to_owned(), format!("`{} = (select auth.uid())`", quote_identifier(column))),
    };
    Account {
        severity: high_if(is_sure),
        origin: access.blame(table, policies),
        message: format!(
            "{} can write a row of {table} {what}: nothing in {} checks `{column}`.{}",
            who(actor),
            the_policies(policies),
            if is_sure { "" } else { " Does the app rely on it?" }
        ),
        hint: format!("Require {test} in `with check`. The service role needs no policy."),
    }
}

fn joined(access: Access, table: &Name, column: &str, operations: &[Operation], policies: &[String]) -> Account {
    let tenant =
        access.belonging(table).membership.as_ref().and_then(|it| it.tenant.as_ref()).map(|(tenant, _)| tenant);
    let is_listed =
        tenant.is_some_and(|it| access.ownership.reads(it, Actor::User) > Reach::Own && !TENANT.end(&it.name));
    let is_sure = access.ownership.is_trusted_membership(table) && !is_listed;
    let tenant = tenant.map_or("tenant".to_owned(), |tenant| format!("row of {tenant}"));
    let hint = match operations {
        [Operation::Update] => {
            format!("Revoke `update` on {}, then grant the columns other than `{column}` by name.", table.quoted())
        }
        _ => "Require an invitation, or that the caller already manages the tenant, in `with check`.".to_owned(),
    };
    Account {
        severity: high_if(is_sure),
        origin: access.blame(table, policies),
        message: format!(
            "Any user can make themselves a member of any {tenant} by writing to {table}: nothing in {} checks \
             `{column}`.{}",
            the_policies(policies),
            if is_sure { " Other policies trust that table." } else { " Is everyone free to join?" }
        ),
        hint,
    }
}
