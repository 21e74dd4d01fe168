//! Runs the files in `tests/app`, each case on top of `project.txt`.
//!
//! `--- PATH` starts a file. `=== given` starts the files that the cases below it share. `=== NAME => FINDINGS` starts
//! a case, and lists all that a scan of the code must give, or `clean`. A case's first lines take the place of `CASE`.

use super::case_file::{CaseFile, test_each};
use super::support::scan_app;

fn check(path: &'static str) {
    let (mut file, text) = CaseFile::open(path);
    let (text, mut given) = (format!("\n{text}"), "");
    for part in text.split("\n=== ").skip(1) {
        let (head, body) = part.split_once('\n').unwrap_or((part, ""));
        if head == "given" {
            given = body;
            continue;
        }
        let (inserted, files) = body.split_at(body.find("--- ").unwrap_or(body.len()));
        let code = scan_app(&format!("{}\n{files}", given.replace("CASE", inserted))).code;
        // A case with no entry point would be clean whatever the rules did.
        assert!(code.entries > 0 || !given.contains("CASE"), "{head}: no entry point");
        file.compare(head, code.findings.iter().collect(), code.skipped.iter().collect());
    }
    file.assert_all_passed();
}

test_each!(check, "app", "txt": owners, tenants, gates, fields, entries, orms, browser);
