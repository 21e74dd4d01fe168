//! The checks on a model's fix.

use std::fs;

use fixseal_audit::{FixProposal, Result, Stage, Status, Step};
use serde_json::{Value, json};

use crate::contexts::opinion;
use crate::imports::flagged;
use crate::support::{App, MIGRATION};

const SOURCE: &str = "def first(x):\n    run(x)\n\ndef second(x):\n    run(x)\n";
const TEST: &str = "tests/test_new.py";

fn confirmed(app: App) -> App {
    app.scan();
    app.auditor().record_verdict("1", opinion(true, 0.9), None).unwrap();
    app
}

fn python(source: &str) -> App {
    let app = confirmed(flagged("app.py", source, 1));
    app.write("pyproject.toml", "[project]\nname = 'app'\n").write("tests/test_old.py", "import unittest\n");
    app
}

fn edit(file: &str, search: &str, replace: &str) -> Value {
    json!({"edits": [{"file": file, "search": search, "replace": replace}]})
}

fn propose(app: &App, mut fix: Value, apply: bool) -> Result<Step> {
    fix.as_object_mut().unwrap().entry("test").or_insert(json!({"file": TEST, "content": "import app\n"}));
    app.auditor().propose_fix("1", serde_json::from_value::<FixProposal>(fix).unwrap(), Some("test"), apply)
}

#[track_caller]
fn assert_refused(app: &App, fix: Value, reason: &str) {
    let before = app.auditor().project().snapshot().unwrap();
    let error = propose(app, fix, true).unwrap_err();
    assert!(error.code() == "invalid_fix" && error.to_string().contains(reason), "{reason}: {error}");
    assert_eq!(app.auditor().project().snapshot().unwrap(), before);
}

#[test]
fn a_fix_is_saved_and_reaches_the_project_only_when_applied() {
    let (app, fix) = (python(SOURCE), edit("app.py", "first(x):\n    run(x)", "first(x):\n    run([x])"));
    let finding = propose(&app, fix.clone(), false).unwrap().finding;
    let saved = finding.fix.unwrap();
    assert_eq!(
        (finding.status, &*saved.author, app.read("app.py")),
        (Status::FixProposed, "agent:test", SOURCE.into())
    );
    assert!(app.read(&saved.patch).contains("+    run([x])") && !app.path(TEST).exists());
    assert!(propose(&app, fix, true).unwrap().finding.fix.unwrap().applied);
    assert_eq!((app.read("app.py"), app.read(TEST)), (SOURCE.replacen("run(x)", "run([x])", 1), "import app\n".into()));
}

#[test]
fn a_refusal_says_what_to_change_and_writes_nothing() {
    let app = python(SOURCE);
    app.write(".env", "A=1\n").write("../elsewhere/x.py", "x\n").write("other.py", "x\n");
    std::os::unix::fs::symlink(app.path("../elsewhere"), app.path("door")).unwrap();
    std::os::unix::fs::symlink("app.py", app.path("alias.py")).unwrap();
    let good = edit("app.py", "first", "primary")["edits"].clone();
    let adding = |file: &str| json!({"edits": good, "new_files": [{"file": file, "content": "x"}]});
    for (fix, reason) in [
        (edit("app.py", "run(x)", "y"), "edits[0] (app.py): `search` occurs 2 times, at lines 2, 5"),
        (edit("app.py", "def second(x):\n\trun(x)", "y"), "from line 4 differs only in spaces"),
        (edit("app.py", "def second(x):\n    walk(x)", "y"), "from line 4, until its own line 2"),
        (edit("app.py", "def second(x):\n⟦cut short by 11 bytes⟧", "y"), "end the search before it"),
        (edit("app.py", "", "y"), "`search` is empty"),
        (edit("app.py", "first", "first"), "are the same"),
        (edit("src/app.py", "first", "y"), "did you mean app.py?"),
        (edit("APP.py", "first", "y"), "spells it app.py"),
        (
            edit(app.auditor().project().root().join("app.py").to_str().unwrap(), "first", "y"),
            "top of the project, as app.py",
        ),
        (edit("alias.py", "app", "y"), "symbolic link"),
        (edit(".env", "A=1", "A=2"), "no part of the project"),
        (edit("other.py", "x", "y"), "must change that file"),
        (adding("../elsewhere/new.py"), "leaves the project"),
        (adding("door/new.py"), "door is a file or a symbolic link"),
        (adding(".git/hooks/pre-commit"), "inside .git"),
        (adding(".Audit/scan.json"), "may not touch .Audit"),
        (adding("./fixseal.toml"), "may not touch fixseal.toml"),
        (adding("other.py/x"), "not a folder"),
        (adding("tests"), "it is a folder"),
        (adding("pyproject.toml"), "it exists"),
        (adding(TEST), "names this file twice"),
        (json!({}), "only a test"),
        (json!({"edits": good, "test": {"file": "tests/test_old.py", "content": "x"}}), "a file of its own"),
        (json!({"edits": good, "command": "true || pytest"}), "can only name a test runner"),
        (json!({"edits": good, "new_files": [{"file": "big", "content": "x".repeat(3 << 20)}]}), "make it smaller"),
    ] {
        assert_refused(&app, fix, reason);
    }
    assert_refused(&python("aaa\n"), edit("app.py", "aa", "b"), "occurs 2 times");
}

#[test]
fn a_file_keeps_its_line_ends_and_its_byte_order_mark() {
    let forms: [fn(&str) -> Vec<u8>; 4] = [
        |text| text.replace('\n', "\r\n").into(),
        |text| format!("\u{feff}{}", text.replace('\n', "\r\n")).into(),
        |text| format!("{text}# é\r\n").into(),
        |text| format!("\u{feff}{text}").encode_utf16().flat_map(u16::to_le_bytes).collect(),
    ];
    for (form, search) in forms.into_iter().zip(["def first(x):\n", "def first(x):\r\n"].into_iter().cycle()) {
        let app = python(SOURCE);
        fs::write(app.path("app.py"), form(SOURCE)).unwrap();
        propose(&app, edit("app.py", search, "def first(x):\n    check(x)\n"), true).unwrap();
        assert_eq!(fs::read(app.path("app.py")).unwrap(), form(&SOURCE.replacen(":\n", ":\n    check(x)\n", 1)));
    }
    let app = python(SOURCE);
    fs::write(app.path("app.py"), b"first # caf\xe9\n").unwrap();
    assert_refused(&app, edit("app.py", "first", "y"), "not UTF-8");
}

#[test]
fn a_search_copied_from_a_context_matches_and_keeps_what_was_masked() {
    let source = "connect(password=\"hunter2-hunter2\", verify=False)  # a\u{200b}b\r\n";
    let shown = "connect(password=\"⟦secret⟧\", verify=False)  # a⟦U+200B⟧b";
    assert!(python(source).auditor().context("1", Stage::Fix).unwrap().material.contains(shown));
    for (search, replace, expected) in [
        (shown, shown.replace("False", "True"), source.replace("False", "True")),
        ("\"⟦secret⟧\"", "given".to_owned(), source.replace("\"hunter2-hunter2\"", "given")),
        ("\"hunter2-hunter2\"", "given".to_owned(), source.replace("\"hunter2-hunter2\"", "given")),
        ("a⟦U+200B⟧b", "ab".to_owned(), source.replace('\u{200b}', "")),
    ] {
        let app = python(source);
        let step = propose(&app, edit("app.py", search, &replace), true).unwrap();
        assert_eq!(app.read("app.py"), expected);
        assert!(!serde_json::to_string(&step).unwrap().contains("hunter2"));
    }
    let app = python(source);
    assert_refused(&app, edit("app.py", "False", "\"⟦secret⟧\""), "stands for nothing");
    assert_refused(&app, edit("app.py", "⟦secret⟧", "⟦secret⟧⟦secret⟧"), "once, or none");
    assert_refused(&app, edit("app.py", "password=\"hun", "x"), "does not occur");
    assert_refused(&app, edit("app.py", "\"⟦sec", "x"), "does not occur");
}

#[test]
fn a_database_is_fixed_by_a_new_migration_that_comes_last() {
    let app = confirmed(App::with_hole());
    let test = json!({"file": "supabase/tests/notes.test.sql", "content": "select 1;"});
    let adding = |file: &str| json!({"new_files": [{"file": file, "content": "select 2;"}], "test": test});
    let editing = json!({"edits": edit(MIGRATION, "body text", "body varchar")["edits"], "test": test});
    for (fix, reason) in [
        (editing, "is an old migration"),
        (adding("supabase/migrations/000_fix.sql"), "would not be applied after"),
        (adding("supabase/migrations/001_zz.sql"), "number of another migration; name it supabase/migrations/002_"),
        (adding("supabase/migrations/fix.sql"), "NUMBER_name.sql"),
        (adding("docs/fix.sql"), "does not change the database"),
        (json!({"new_files": adding("supabase/migrations/002_fix.sql")["new_files"]}), "a pgTAP file"),
    ] {
        assert_refused(&app, fix, reason);
    }
    propose(&app, adding("supabase/migrations/002_fix.sql"), false).unwrap();
}

#[test]
fn a_second_try_amends_an_applied_one_and_is_measured_against_the_original_code() {
    let app = python(SOURCE);
    propose(&app, edit("app.py", "def first(x)", "def first(x=1)"), true).unwrap();
    let second = edit("app.py", "x=1", "x=2");
    assert!(propose(&app, second.clone(), false).unwrap_err().to_string().contains("send it with `apply`"));
    let fix = propose(&app, second, true).unwrap().finding.fix.unwrap();
    assert!(fix.applied && fix.diff.contains("-def first(x):\n+def first(x=2):"), "{fix:?}");
}
