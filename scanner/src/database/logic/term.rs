//! Rows and values, by where they come from.

use std::collections::BTreeSet;
use std::sync::Arc;

use crate::database::model::Name;

/// Some row of a table.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) struct Row {
    pub(crate) id: u32,
    pub(crate) table: Arc<Name>,
    /// It is read with the caller's rights, so its table's policies apply.
    pub(crate) filtered: bool,
}

impl Row {
    pub(crate) const SUBJECT: u32 = 0;
    const FORMER: u32 = 1;
    pub(super) const FIRST_FREE: u32 = 2;

    /// The row that a policy is asked about, and a trigger's `new`.
    pub(crate) fn subject(table: &Name) -> Self {
        Self { id: Self::SUBJECT, table: Arc::new(table.clone()), filtered: false }
    }

    /// A trigger's `old`.
    pub(crate) fn former(table: &Name) -> Self {
        Self { id: Self::FORMER, ..Self::subject(table) }
    }

    pub(crate) fn is_subject(&self) -> bool {
        self.id == Self::SUBJECT
    }

    /// Whether it is the subject, as it was or as it will be.
    pub(crate) fn is_written(&self) -> bool {
        self.id < Self::FIRST_FREE
    }

    pub(crate) fn field(&self, column: &str) -> Term {
        Term::Field(self.clone(), column.to_owned())
    }
}

/// A value, by where it comes from.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) enum Term {
    Field(Row, String),
    /// A value that stands for many rows: a sum, an average, or what they are grouped by.
    Total(Row, String),
    /// Every column of a row.
    Record(Row),
    /// An operation on these terms, none of which is itself derived or a list.
    Derived(String, Vec<Term>),
    /// A path in the metadata that users write for themselves.
    Metadata(Vec<String>),
    /// An argument of the function called, or a header of the request.
    Input(String),
    /// The signed-in user's id.
    Caller,
    /// A path in the caller's token, or anything else that may depend on the caller but that they cannot choose.
    Claim(Vec<String>),
    List(Vec<Term>),
    /// A count above zero.
    Many,
    Const(String),
    Null,
}

impl Term {
    pub(crate) fn text(text: impl ToString) -> Self {
        Term::Const(text.to_string())
    }

    /// The result of code that cannot be followed.
    pub(crate) fn unknown() -> Self {
        Term::Claim(vec![String::new()])
    }

    pub(super) fn derived<'a>(operation: &str, inputs: impl IntoIterator<Item = &'a Term>) -> Self {
        let mut leaves: BTreeSet<Term> = inputs.into_iter().flat_map(Term::leaves).cloned().collect();
        let token = Term::Claim(Vec::new());
        if leaves.contains(&token)
            && let Some(sought) = sought_metadata(operation, &leaves)
        {
            leaves.retain(|it| *it != token && it.constant().is_none());
            leaves.extend(sought);
        }
        Term::Derived(operation.to_owned(), leaves.into_iter().collect())
    }

    /// The terms that it is made of, or itself.
    pub(crate) fn leaves(&self) -> &[Term] {
        match self {
            Term::Derived(_, leaves) | Term::List(leaves) => leaves,
            leaf => std::slice::from_ref(leaf),
        }
    }

    pub(super) fn totalled(&self) -> Self {
        match self {
            Term::Field(row, column) => Term::Total(row.clone(), column.clone()),
            Term::Derived(operation, leaves) => {
                Term::Derived(operation.clone(), leaves.iter().map(Term::totalled).collect())
            }
            other => other.clone(),
        }
    }

    pub(crate) fn row(&self) -> Option<&Row> {
        match self {
            Term::Field(row, _) | Term::Total(row, _) | Term::Record(row) => Some(row),
            _ => None,
        }
    }

    /// The column, if it is one of [`Row::subject`].
    pub(crate) fn subject_column(&self) -> Option<&str> {
        match self {
            Term::Field(row, column) if row.is_subject() => Some(column),
            _ => None,
        }
    }

    pub(crate) fn constant(&self) -> Option<&str> {
        if let Term::Const(text) = self { Some(text) } else { None }
    }

    pub(crate) fn is_caller(&self) -> bool {
        matches!(self, Term::Caller | Term::Claim(_))
    }
}

/// What an operation on the whole token looks for in the user's own metadata: a path, and a value if it names one.
/// A JSON document or a JSON path spells both out, and a search of the token's text finds whatever the user puts there.
fn sought_metadata(operation: &str, leaves: &BTreeSet<Term>) -> Option<Vec<Term>> {
    let mut texts = leaves.iter().filter_map(Term::constant);
    if ["like", "~", "~*", "position", "strpos"].contains(&operation) {
        return Some(vec![Term::Metadata(Vec::new())]);
    } else if texts.clone().any(|it| it.contains("app_metadata")) {
        return None;
    }
    let (_, rest) = texts.find_map(|it| it.split_once("user_metadata"))?;
    let mut words = rest.split(|c: char| !c.is_alphanumeric() && !"_-".contains(c)).filter(|it| !it.is_empty());
    let path = Term::Metadata(words.next().map(str::to_owned).into_iter().collect());
    Some([path].into_iter().chain(words.next().map(Term::text)).collect())
}
