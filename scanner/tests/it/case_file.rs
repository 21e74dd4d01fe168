//! What the files of SQL cases and of app cases have in common.

use std::fs;
use std::path::Path;

use fixseal_scanner::{Finding, Skipped};

use super::support::briefs;

/// A file in `tests/`, and how its cases have fared so far.
pub(crate) struct CaseFile {
    path: &'static str,
    count: usize,
    failures: Vec<String>,
}

impl CaseFile {
    /// Also gives its text, with LF line ends.
    pub(crate) fn open(path: &'static str) -> (Self, String) {
        let text = fs::read_to_string(Path::new(env!("CARGO_MANIFEST_DIR")).join("tests").join(path)).unwrap();
        (Self { path, count: 0, failures: Vec::new() }, text.replace("\r\n", "\n"))
    }

    /// `head` is the case's `NAME => FINDINGS`.
    pub(crate) fn compare(&mut self, head: &str, findings: Vec<&Finding>, skipped: Vec<&Skipped>) {
        let (name, expected) = head.split_once(" => ").unwrap();
        let mut expected: Vec<&str> = expected.split(", ").filter(|it| *it != "clean").collect();
        expected.sort_unstable();
        let messages = findings.iter().map(|it| &it.message);
        let said: Vec<&String> = messages.chain(skipped.iter().map(|it| &it.reason)).collect();
        let found = briefs(findings.iter().copied(), skipped.iter().copied());
        self.count += 1;
        if found != expected {
            self.failures.push(format!("{name}: expected {expected:?}, got {found:?} {said:?}"));
        }
    }

    pub(crate) fn assert_all_passed(self) {
        let Self { path, count, failures } = self;
        assert!(count > 0, "{path} has no cases");
        assert!(failures.is_empty(), "{} of {count} cases in {path}:\n{}", failures.len(), failures.join("\n"));
    }
}

/// A test for each name, which gives `check` the path of that name's file.
macro_rules! test_each {
    ($check:ident, $folder:literal, $extension:literal: $($name:ident),* $(,)?) => {$(
        #[test]
        fn $name() {
            $check(concat!($folder, "/", stringify!($name), ".", $extension));
        }
    )*};
}

pub(crate) use test_each;
