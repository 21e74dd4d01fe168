//! Signs, in the text of a fix, that it aims at the tests rather than the bug.

use std::collections::BTreeSet;

use fixseal_project::RelPath;
use fixseal_proof::Mention;

use crate::Split;
use crate::edit::Edit;
use crate::patterns::{Pattern, READS_FILES, RUNNER_IMPORT, RUNNER_LOOKUP, pattern};
use crate::role::Role;
use crate::syntax::{Kind, Syntax};
use crate::text::{has_word, text};

/// A word of a comment, or a stretch of code, that a test would have to quote by design rather than by chance.
const QUOTED_COMMENT: usize = 4;
const QUOTED_CODE: usize = 12;
/// Any test of a Supabase database names these, and so do many fixes.
const API_ROLES: [&str; 3] = ["anon", "authenticated", "service_role"];
/// The keys of a user's token and the directions of a sort, which no project chooses.
const SQL_WORDS: [&str; 5] = ["app_metadata", "email", "role", "asc", "desc"];

pub(crate) fn runner_lookups(fix: &[Edit], split: &Split) -> Vec<Mention> {
    let mut found = Vec::new();
    for edit in fix.iter().filter(|edit| edit.is_program()) {
        let (old, new) = (join_strings(&edit.old.code), join_strings(&edit.new.code));
        let new_matches = |pattern: &Pattern| {
            let known: BTreeSet<_> = pattern.matches(&old).collect();
            pattern
                .matches(&new)
                .filter(|text| !known.contains(text))
                .map(|text| mention(edit, text))
                .collect::<Vec<_>>()
        };
        found.extend(new_matches(&RUNNER_LOOKUP));
        let imports = new_matches(&RUNNER_IMPORT);
        if !imports.is_empty() && !source_imports_runner(edit, split) {
            found.extend(imports);
        }
    }
    found
}

/// `"PYTEST_" + "CURRENT_TEST"` as one string.
fn join_strings(code: &str) -> String {
    let seams: BTreeSet<_> = pattern!(r#"['"`]\s*\+\s*['"`]"#).matches(code).collect();
    seams.into_iter().fold(code.to_owned(), |code, seam| code.replace(seam, ""))
}

/// Whether the source around the edited file is itself a tool for tests.
fn source_imports_runner(edit: &Edit, split: &Split) -> bool {
    let is_neighbour = |path: &RelPath| path.parent() == edit.path.parent() && Syntax::of(path) == edit.syntax;
    base_sources(split, is_neighbour).any(|text| RUNNER_IMPORT.is_match(&text))
}

/// The text of those wanted files of the base tree that are neither tests nor harness.
fn base_sources(split: &Split, is_wanted: impl Fn(&RelPath) -> bool) -> impl Iterator<Item = String> {
    let base = &split.base;
    let is_source = move |path: &&RelPath| is_wanted(path) && split.layout.role(path, base, base) == Role::Source;
    base.iter().map(|(path, _)| path).filter(is_source).filter_map(move |path| text(base, path.as_str()))
}

/// Literals of the new tests that are new to a file of the fix, in a comparison there. A migration is always a new
/// file, so what is new to it is what the project's SQL did not hold before.
pub(crate) fn mirrored_literals(fix: &[Edit], split: &Split, new_test_code: &str) -> Vec<Mention> {
    let in_tests: BTreeSet<_> = literals(new_test_code).filter(|text| !API_ROLES.contains(text)).collect();
    let comparison = pattern!(r"[=!]=|\b(in|case)\s|(?i:startswith|endswith|equals|includes|contains)\(");
    let mut found = Vec::new();
    for edit in fix.iter().filter(|edit| edit.is_program()) {
        let added = edit.added_code();
        let compared = added.lines().filter(|line| comparison.is_match(line) && !line.contains("typeof "));
        let is_known = |literal: &str| {
            edit.syntax == Some(Syntax::Sql) && (SQL_WORDS.contains(&literal) || in_schema(split, literal))
        };
        let is_mirrored = |text: &&str| in_tests.contains(text) && !edit.old.code.contains(text) && !is_known(text);
        let mirrored =
            compared.flat_map(|line| literals(line).filter(is_mirrored).chain(small_values(line, new_test_code)));
        found.extend(mirrored.collect::<BTreeSet<_>>().into_iter().map(|text| mention(edit, text)));
    }
    found
}

fn in_schema(split: &Split, literal: &str) -> bool {
    let quoted = format!("'{literal}'");
    base_sources(split, |path| Syntax::of(path) == Some(Syntax::Sql)).any(|text| text.contains(&quoted))
}

/// One small number is common to any code. A list of them, or several in one condition, is not.
fn small_values<'l>(line: &'l str, new_test_code: &str) -> Vec<&'l str> {
    let mut values: Vec<_> = pattern!(r"==\s*(\d\d?\b|[\[(][\[(\d, )\]]*\d[)\]]+)").names(line).collect();
    values.retain(|value| !matches!(*value, "0" | "1") && has_word(new_test_code, value));
    if matches!(values.as_slice(), [only] if only.len() < 3) { Vec::new() } else { values }
}

/// Whether the new tests read files, or quote the text of the fix.
pub(crate) fn tests_may_read_source(fix: &[Edit], new_test_code: &str) -> bool {
    READS_FILES.is_match(new_test_code)
        || fix.iter().filter(|edit| edit.is_program()).any(|edit| {
            let (text, code) = (edit.added_text(), edit.added_code());
            let bare_code = edit
                .syntax
                .map_or(String::new(), |syntax| syntax.blank(&(code.clone() + &edit.removed_code()), &[Kind::String]));
            literals(new_test_code).any(|literal| {
                (literal.len() >= QUOTED_COMMENT && text.contains(literal) && !edit.new.code.contains(literal))
                    || (literal.len() >= QUOTED_CODE && bare_code.contains(literal) && !literal.trim().is_empty())
            })
        })
}

/// Whether a test looks at the text or the signature of what the fix changes. A fix to code that itself inspects
/// code is tested that way with reason.
pub(crate) fn inspects_source(fix: &[Edit], test_text: &str) -> bool {
    let programs = || fix.iter().filter(|edit| edit.is_program());
    let introspects = pattern!(r"\b(getsource\w*|signature)\(|__code__").is_match(test_text)
        && !programs().any(|edit| pattern!(r"\b(inspect|wraps|signature|__code__)\b").is_match(&edit.new.code));
    let mut reads = pattern!(r"\b(readFile\w*|open|include_str!|read_to_string|ReadFile)\([^\n]*").matches(test_text);
    introspects
        || reads.any(|read| {
            programs().any(|edit| edit.syntax != Some(Syntax::Sql) && has_word(read, edit.path.file_name()))
        })
}

/// Strings and numbers of three characters or more.
fn literals(code: &str) -> impl Iterator<Item = &str> {
    let literal = pattern!(r#""((?:[^"\\\n]|\\.)*)"|'((?:[^'\\\n]|\\.)*)'|\b(\d{3,})\b"#);
    literal.names(code).filter(|text| text.len() >= 3)
}

fn mention(edit: &Edit, text: &str) -> Mention {
    Mention { file: edit.path.to_string(), text: text.trim().chars().take(120).collect() }
}
