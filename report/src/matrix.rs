//! The access matrix, laid out for any format: table by role by operation.

use fixseal_audit::{Access, DatabaseReport, Operation, Report, Role, TableAccess};

use crate::inert::inert_line;

pub(crate) const ROLES: [&str; 3] = ["visitor", "other user", "owner"];
pub(crate) const EXPLANATION: &str = "Who could do what to one user's row.";

pub(crate) struct Matrix {
    pub(crate) title: String,
    pub(crate) rows: Vec<Row>,
}

pub(crate) struct Row {
    pub(crate) name: String,
    /// For each role, each operation.
    pub(crate) marks: [[Mark; 4]; 3],
    /// The active findings on this table.
    pub(crate) findings: Vec<String>,
    pub(crate) remarks: Vec<String>,
}

#[derive(Clone, Copy)]
pub(crate) struct Mark {
    pub(crate) operation: Operation,
    pub(crate) state: State,
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum State {
    Allowed,
    /// Allowed to a stranger, on a table that has a finding.
    Exposed,
    Denied,
    NotTested,
}

impl Mark {
    /// The operation's initial where it is allowed.
    pub(crate) fn symbol(self) -> char {
        match (self.state, self.operation) {
            (State::Denied, _) => '-',
            (State::NotTested, _) => '?',
            (_, Operation::Select) => 'S',
            (_, Operation::Insert) => 'I',
            (_, Operation::Update) => 'U',
            (_, Operation::Delete) => 'D',
        }
    }
}

pub(crate) fn matrices(report: &Report) -> Vec<Matrix> {
    let matrix = |database: &DatabaseReport| Matrix {
        title: match database.root.as_str() {
            "" => "Access matrix".to_owned(),
            root => format!("Access matrix of {}", inert_line(root)),
        },
        rows: database.access_matrix.iter().map(|table| row(report, database, table)).collect(),
    };
    report.databases.iter().filter(|database| !database.access_matrix.is_empty()).map(matrix).collect()
}

fn row(report: &Report, database: &DatabaseReport, table: &TableAccess) -> Row {
    let on_table = report.findings.iter().filter(|finding| {
        finding.active
            && finding.database.as_ref() == Some(&database.root)
            && finding.object.as_ref() == Some(&table.table)
            && table.bucket.as_ref().is_none_or(|bucket| names(&finding.message, bucket))
    });
    let findings: Vec<String> = on_table.map(|finding| finding.finding_id.to_string()).collect();
    let mark = |role, operation| {
        let cell = table.cells.iter().find(|cell| (cell.role, cell.operation) == (role, operation));
        let state = match cell.map(|cell| &cell.access) {
            Some(Access::Allowed) if role != Role::Owner && !findings.is_empty() => State::Exposed,
            Some(Access::Allowed) => State::Allowed,
            Some(Access::Denied) => State::Denied,
            Some(Access::NotTested { .. }) | None => State::NotTested,
        };
        Mark { operation, state }
    };
    let mut remarks: Vec<String> = (!table.owned).then(|| "rows have no owner".to_owned()).into_iter().collect();
    for cell in &table.cells {
        if let Access::NotTested { cause } = &cell.access {
            let remark = format!("not tested: {}", inert_line(cause));
            remarks.extend((!remarks.contains(&remark)).then_some(remark));
        }
    }
    let name = table.bucket.as_ref().map_or_else(|| table.table.clone(), |bucket| format!("bucket {bucket}"));
    let marks = Role::ALL.map(|role| Operation::ALL.map(|operation| mark(role, operation)));
    Row { name: inert_line(&name), marks, findings, remarks }
}

/// Whether the bucket's whole name is in the message, and not only as the start or end of another's.
fn names(message: &str, bucket: &str) -> bool {
    let in_name = |c: char| c.is_alphanumeric() || "-_".contains(c);
    message
        .match_indices(bucket)
        .any(|(at, _)| !message[..at].ends_with(in_name) && !message[at + bucket.len()..].starts_with(in_name))
}

#[cfg(test)]
mod tests {
    #[test]
    fn a_bucket_does_not_get_the_findings_of_one_whose_name_holds_its_own() {
        let message = "Anyone can read the bucket `avatars-private`.";
        assert!(super::names(message, "avatars-private") && !super::names(message, "avatars"));
    }
}
