//! How reviews, suppressions, imports and proposals move a finding.

use fixseal_audit::{Severity, Status};

use crate::support::{App, MIGRATION, open_table, review};

const TEST: (&str, &str) = ("supabase/tests/notes.sql", "select plan(1);\n");
const FIX: (&str, &str) = ("supabase/migrations/002_fix.sql", "alter table public.notes enable row level security;\n");

#[test]
fn a_review_must_reach_its_threshold() {
    let app = App::with_hole();
    app.scan();
    let cases = [
        (true, 0.75, Status::Confirmed),
        (true, 0.74, Status::Unverified),
        (false, 0.7, Status::Suppressed),
        (false, 0.69, Status::Unverified),
    ];
    for (vulnerable, confidence, status) in cases {
        assert_eq!(app.auditor().record_review("1", review(vulnerable, confidence)).unwrap().status, status);
        assert_eq!(app.scan().summary.passed, status == Status::Suppressed);
    }
    for confidence in [-0.1, 75.0, f64::NAN] {
        assert_eq!(app.auditor().record_review("1", review(true, confidence)).unwrap_err().code(), "usage");
    }
}

#[test]
fn a_review_ends_when_the_code_that_it_judged_changes() {
    let app = App::with_hole();
    let open = |condition: &str| {
        let policy = format!("create policy open on public.notes for update to anon using ({condition});\n");
        let table = format!("{}alter table public.notes enable row level security;\n", open_table("notes"));
        app.write(MIGRATION, &(table + &policy)).scan();
        app.first().status
    };
    open("true");
    app.auditor().record_review("1", review(false, 1.0)).unwrap();
    assert_eq!([open("true"), open("1 = 1")], [Status::Suppressed, Status::Open]);
}

#[test]
fn an_import_replaces_only_the_same_tools_findings() {
    let app = App::empty();
    for (tool, name) in [("first", "old"), ("second", "other"), ("first", "new")] {
        app.import(tool, &[(name, Severity::Low)]);
    }
    assert!(app.scan().findings.iter().map(|finding| &finding.message).eq(["other", "new"]));
}

#[test]
fn a_suppression_needs_all_its_keys_to_match() {
    let app = App::with_hole();
    let found = app.scan().findings.remove(0);
    let cases = [
        (format!("fingerprint = '{}'", found.fingerprint), true),
        (format!("rule = '{}'\nobject = 'public.notes'", found.id.to_lowercase()), true),
        ("object = 'notes'".to_owned(), true),
        ("object = 'Public.Notes'".to_owned(), true),
        ("file = 'supabase/**/*.sql'".to_owned(), true),
        ("file = './supabase/migrations/'".to_owned(), true),
        ("file = 'supabase/mig'".to_owned(), false),
        ("rule = 'DB-009'\nobject = 'public.notes'".to_owned(), false),
        ("object = 'public.note'".to_owned(), false),
    ];
    for (keys, matches) in cases {
        let report = app.write("fixseal.toml", &format!("[[scan.suppress]]\n{keys}\nreason = 'A demo'\n")).scan();
        let finding = &report.findings[0];
        assert_eq!((finding.status == Status::Suppressed, report.summary.passed), (matches, matches), "{keys}");
        assert_eq!((finding.suppression.is_some(), report.risk_score.total == 0), (matches, matches));
    }
    let notes = app.write("fixseal.toml", "[[scan.suppress]]\nrule = 'DB-01'\nreason = 'A demo'\n").scan().notes;
    assert_eq!(notes, ["A suppression names DB-01, but fixseal has no such rule."]);
    app.write("fixseal.toml", "[[scan.suppress]]\nobject = 'notes'\n");
    assert_eq!(app.auditor().scan().unwrap_err().code(), "invalid_settings");
}

#[test]
fn a_suppression_leaves_a_quoted_name_that_differs_in_case() {
    let app = App::with_hole();
    app.write("supabase/migrations/20990101000000_twin.sql", &open_table("\"Notes\""));
    let report = app.write("fixseal.toml", "[[scan.suppress]]\nobject = 'notes'\nreason = 'A demo'\n").scan();
    let left = report.findings.iter().filter(|it| it.status != Status::Suppressed);
    assert_eq!(left.map(|it| it.object.as_deref()).collect::<Vec<_>>(), [Some("public.Notes")]);
}

#[test]
fn only_a_confirmed_finding_takes_a_fix_and_it_stays_under_audit() {
    let app = App::with_hole();
    app.scan();
    assert_eq!(app.propose(&[TEST, FIX], false).unwrap_err().code(), "wrong_status");
    app.auditor().record_review("1", review(true, 1.0)).unwrap();

    let finding = app.propose(&[TEST, FIX], false).unwrap();
    let fix = finding.fix.unwrap();
    assert_eq!((finding.status, finding.active, fix.applied), (Status::FixProposed, true, false));
    assert!(app.read(&fix.patch).contains(FIX.1) && !app.read(&fix.patch).contains(TEST.1));
    assert!(app.read(&fix.test_patch).contains(TEST.1));
    assert!(!app.path(FIX.0).exists() && !app.path(TEST.0).exists());
}

#[test]
fn an_applied_fix_keeps_its_finding_listed() {
    let app = App::with_hole();
    app.scan();
    app.auditor().record_review("1", review(true, 1.0)).unwrap();
    app.propose(&[TEST, FIX], true).unwrap();
    assert_eq!((app.read(FIX.0), app.read(TEST.0)), (FIX.1.into(), TEST.1.into()));
    let finding = app.scan().findings.remove(0);
    assert_eq!((finding.status, finding.active, finding.fix.unwrap().applied), (Status::FixProposed, false, true));
}

#[test]
fn a_fix_that_cannot_be_applied_changes_nothing() {
    let app = App::with_hole();
    app.scan();
    app.auditor().record_review("1", review(true, 1.0)).unwrap();
    let old = open_table("notes");
    let refusals: [&[(&str, &str)]; 4] = [
        &[TEST],
        &[TEST, FIX, ("fixseal.toml", "[scan]")],
        &[TEST, FIX, (".AUDIT/scan.json", "{}")],
        &[(MIGRATION, &old), FIX],
    ];
    for files in refusals {
        assert_eq!(app.propose(files, true).unwrap_err().code(), "invalid_fix");
    }
    assert_eq!((app.first().status, app.path(FIX.0).exists()), (Status::Confirmed, false));
}

#[test]
fn a_finding_stays_listed_when_its_applied_fix_is_edited_or_removed() {
    let app = App::with_hole();
    app.scan();
    app.auditor().record_review("1", review(true, 1.0)).unwrap();
    app.propose(&[TEST, FIX], true).unwrap();
    let listed = |next: &str| {
        let finding = app.auditor().findings().unwrap().findings.remove(0);
        assert!(finding.next_step().contains(next), "{}", finding.next_step());
        (finding.status, finding.active)
    };
    app.scan();
    app.write(FIX.0, &format!("-- Reviewed.\n{}", FIX.1));
    assert_eq!(listed("audit_scan"), (Status::FixProposed, true));
    assert!(app.first().note.unwrap().contains(FIX.0));
    app.scan();
    assert_eq!(listed("no proof covers it"), (Status::FixProposed, false));

    app.write(FIX.0, "select 1;\n");
    assert_eq!(listed("audit_scan"), (Status::FixProposed, true));
    app.scan();
    assert_eq!(listed("`fix` stage"), (Status::Confirmed, true));

    app.write(FIX.0, FIX.1).scan();
    std::fs::remove_file(app.path(FIX.0)).unwrap();
    assert_eq!(listed("audit_scan"), (Status::FixProposed, true));
    app.scan();
    assert_eq!(listed("audit_verify_finding"), (Status::FixProposed, true));
}
