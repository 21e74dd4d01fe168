//! The phrases that the rules share.

use crate::database::access::{Access, Group, Opening};
use crate::database::hole::Actor;
use crate::database::logic::Way;
use crate::database::model::{Name, Operation, quote_identifier};
use crate::database::ownership::Owner;
use crate::finding::Severity;

pub(super) fn high_if(is_sure: bool) -> Severity {
    if is_sure { Severity::High } else { Severity::Medium }
}

pub(super) fn who(actor: Actor) -> &'static str {
    match actor {
        Actor::Visitor => "Anyone, even without signing in,",
        Actor::User => "Any signed-in user",
    }
}

/// "a, b and c".
pub(super) fn listed(items: impl IntoIterator<Item = String>) -> String {
    let items: Vec<String> = items.into_iter().collect();
    match items.split_last() {
        Some((last, rest)) if !rest.is_empty() => format!("{} and {last}", rest.join(", ")),
        _ => items.concat(),
    }
}

pub(super) fn verbs(operations: &[Operation]) -> String {
    listed(operations.iter().map(|it| ["read", "add", "change", "delete"][*it as usize].to_owned()))
}

/// `the policy "a"`, or `the policies "a" and "b"`.
pub(super) fn the_policies(names: &[String]) -> String {
    match names {
        [] => "the table's policies".to_owned(),
        [only] => format!("the policy \"{only}\""),
        _ => format!("the policies {}", listed(names.iter().map(|name| format!("\"{name}\"")))),
    }
}

/// Points out the commonest slip, if every opening has it.
pub(super) fn untied_remark(openings: &[Opening]) -> &'static str {
    let is_untied = |way: &Way| {
        let mut others = way.rows().filter(|row| !row.is_written()).peekable();
        others.peek().is_some() && others.all(|row| !Group::of_row(way, row).has_subject())
    };
    match !openings.is_empty() && openings.iter().all(|opening| is_untied(&opening.way)) {
        true => {
            " Its subquery never refers to the row itself: a bare column name there means the subquery's own column."
        }
        false => "",
    }
}

impl Access<'_> {
    /// A condition that holds for the caller's rows of `table`.
    pub(super) fn owner_test(&self, table: &Name) -> Option<String> {
        let id = quote_identifier;
        Some(match self.belonging(table).owner.as_ref()? {
            Owner::User { column } => format!("{} = (select auth.uid())", id(column)),
            Owner::Parent { column, table: parent, key } => {
                let test = match &self.belonging(parent).owner {
                    Some(Owner::User { .. } | Owner::Members(_)) => self.owner_test(parent)?,
                    _ => "...".to_owned(),
                };
                format!("{} in (select {} from {} where {test})", id(column), id(key), parent.quoted())
            }
            Owner::Members(it) => format!(
                "{} in (select {} from {} where {} = (select auth.uid()))",
                id(it.tenant.as_ref().map_or("id", |(_, key)| key)),
                id(&it.tenant_column),
                it.table.quoted(),
                id(&it.user_column)
            ),
        })
    }

    /// How to narrow policies that reach too far.
    pub(super) fn narrowing_hint(&self, table: &Name, policies: &[String]) -> String {
        let narrow = match self.owner_test(table) {
            Some(test) => format!("require `{test}`"),
            None => "require the role that may do this".to_owned(),
        };
        format!("Drop {}, or {narrow}. The service role needs no policy.", the_policies(policies))
    }
}
