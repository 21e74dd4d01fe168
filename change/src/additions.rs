//! Whether a change to a test file only adds tests. A wrong "no" costs one more run, so doubt says no.

use crate::doc_tests;
use crate::edit::Edit;
use crate::patterns::pattern;
use crate::text::indent;

pub(crate) fn only_adds(edit: &Edit) -> bool {
    if !edit.old.exists {
        return !reaches_other_files(edit);
    }
    let new_lines: Vec<_> = edit.new.code.lines().collect();
    edit.is_plain
        && edit.new.exists
        && edit.removed_code().trim().is_empty()
        && !uncomments(edit)
        && !affects_other_tests(&edit.added_code())
        && !reaches_other_files(edit)
        && !redefines(edit)
        && doc_tests::examples(&edit.old.text).all(|example| edit.new.text.contains(example))
        && edit.hunks.iter().all(|(_, added)| stands_alone(&new_lines[added.clone()]))
}

/// A lone `/*` or `*/` switches old lines off or on without touching them.
fn uncomments(edit: &Edit) -> bool {
    let filled = |code: &str| code.lines().filter(|line| !line.trim().is_empty()).count();
    filled(&edit.new.code) != filled(&edit.old.code) + filled(&edit.added_code())
}

/// Most runners load all test files into one process, where one can skip the others' tests or end the run.
fn reaches_other_files(edit: &Edit) -> bool {
    let reaches = pattern!(
        r"(?mx) ^(before|after)(Each)?\s*\( | func\ (init|TestMain)\( | \bthis\.skip\( | \bSkipTest\b | \bload_tests\b
        | \b(allow_module_level|pytest_plugins|_pytest)\b | \b(process|os|sys|pytest)\._?[eE]xit\("
    );
    // Each app test has a process of its own.
    let is_alone = edit.path.file_name().ends_with(".app.mjs") && edit.path.as_str().contains("tests/fixseal/");
    edit.path.file_name() == "__init__.py" || !is_alone && reaches.is_match(&edit.added_code())
}

fn affects_other_tests(code: &str) -> bool {
    pattern!(
        r"(?x) \.only\b | \bonly\s*: | \b(fit|fdescribe)\( | \bautouse\b | \bpytestmark\b | def\ (setUp|tearDown|setup|teardown)
        | \b(before|after)(Each|All)?\s*\( | \b(jest|vi)\.mock\( | macro_rules!"
    )
    .is_match(code)
}

/// In Python, a second function or class of one name replaces the first.
fn redefines(edit: &Edit) -> bool {
    let definition = pattern!(r"\b(?:def|class) ([Tt]est\w*)");
    let old: Vec<_> = definition.names(&edit.old.code).collect();
    definition.names(&edit.added_code()).any(|name| old.contains(&name))
}

/// Whether the outermost of these lines are all declarations or assertions, which leave their neighbours alone.
fn stands_alone(lines: &[&str]) -> bool {
    let harmless = pattern!(
        r#"(?x) ^( [)\]}] | @ | \#\[
        | (async\ |pub\ )*(def|class|fn|func|function|mod|use|import|from|struct|impl|type|const|let|var)\b
        | (\w+\.)?(test|it|describe|suite|context|Run)\b[\w.]*[(`]
        | (assert|expect)\w*\b | self\.assert | s*t\d?\.(ok|notOk|same|throws|doesNotThrow|match|\w*[eE]qual)\(
        | select\ | "[\w/.-]+"$ )"#
    );
    let filled: Vec<_> = lines.iter().filter(|line| !line.trim().is_empty()).collect();
    let outermost = filled.iter().map(|line| indent(line)).min();
    let mut outer = filled.iter().filter(|line| Some(indent(line)) == outermost).map(|line| line.trim());
    // A decorator at the end falls on the old test that follows.
    let last_opening = outer.clone().rfind(|line| !line.starts_with([')', ']', '}']));
    let dangles = last_opening.is_some_and(|line| line.starts_with('@') || line.starts_with("#["));
    !dangles && outer.all(|line| harmless.is_match(line))
}
