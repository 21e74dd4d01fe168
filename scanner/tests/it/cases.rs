//! Runs the files in `tests/cases`.
//!
//! `-- given` starts the SQL that the cases below it share. `-- case NAME => FINDINGS` starts a case, and lists all
//! that a scan of the two must give, or `clean`.

use super::case_file::{CaseFile, test_each};
use super::support::scan_sql;

fn check(path: &'static str) {
    let (mut file, text) = CaseFile::open(path);
    for group in text.split("-- given\n").skip(1) {
        let mut parts = group.split("-- case ");
        let given = parts.next().unwrap();
        for case in parts {
            let (head, sql) = case.split_once('\n').unwrap();
            let scan = scan_sql(&format!("{given}{sql}"));
            file.compare(head, scan.findings().collect(), scan.skipped().collect());
        }
    }
    file.assert_all_passed();
}

test_each!(check, "cases", "sql":
    row_security, history, open_policies, tenants, metadata, functions, dynamic_sql, views, storage, own_columns,
    self_awards, sign_up, impersonation, apps,
);
