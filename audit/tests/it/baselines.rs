//! Old findings pass, and new ones fail.

use std::path::Path;

use fixseal_audit::{BaselineState, Report};
use serde_json::{Value, json};

use crate::support::{App, MIGRATION, open_table};

const BROKEN: &str = "create tabel x (;\n";

fn committed(app: App) -> App {
    app.git(&["init", "--quiet", "--initial-branch=main"]);
    app.git(&["add", "--all"]);
    app.git(&["-c", "user.name=Test", "-c", "user.email=test@example.test", "commit", "--quiet", "--message=Start"]);
    app
}

fn against(app: &App, name: impl AsRef<Path>) -> Report {
    let mut report = app.scan();
    app.auditor().baseline(name.as_ref()).unwrap().apply(&mut report);
    report
}

fn states(report: &Report) -> Vec<(&str, Option<BaselineState>)> {
    report.findings.iter().map(|finding| (finding.object.as_deref().unwrap(), finding.baseline_state)).collect()
}

fn saved(app: &App) -> Value {
    let mut report = json!(app.scan());
    report["schema_version"] = 1.into();
    report
}

#[test]
fn an_old_finding_passes_wherever_it_moves_and_a_new_one_fails() {
    let app = committed(App::with_hole());
    app.write(MIGRATION, &format!("-- Notes\n\n{}", open_table("notes")));
    let old = against(&app, "main");
    assert_eq!((old.summary.passed, old.summary.errors, old.summary.warnings), (true, 0, 1));

    app.write("supabase/migrations/002_cards.sql", &open_table("cards"));
    let new = against(&app, "main");
    assert_eq!((new.summary.passed, new.summary.errors, new.summary.warnings), (false, 1, 1));
    let expected = [("public.notes", Some(BaselineState::Unchanged)), ("public.cards", Some(BaselineState::New))];
    assert_eq!(states(&new), expected);
}

#[test]
fn what_was_unchecked_before_passes_and_one_more_like_it_fails() {
    let app = App::empty();
    app.write(MIGRATION, BROKEN);
    let app = committed(app);
    app.write(MIGRATION, &format!("\n{BROKEN}"));
    let old = against(&app, "main").summary;
    assert_eq!((old.passed, old.complete), (true, false));
    app.write(MIGRATION, &format!("{BROKEN}select 1;\n{BROKEN}"));
    let new = against(&app, "main");
    assert!(!new.summary.passed && new.notes[0].contains("Newly unchecked: 1"), "{new:#?}");
}

#[test]
fn a_saved_report_is_a_baseline_however_it_was_saved() {
    let app = App::with_hole();
    let (text, path) = (format!("{:#}", saved(&app)).replace('\n', "\r\n"), app.path("../baseline"));
    let utf16: Vec<u8> = format!("\u{feff}{text}").encode_utf16().flat_map(u16::to_le_bytes).collect();
    for bytes in [text.clone().into_bytes(), format!("\u{feff}{text}").into_bytes(), utf16] {
        std::fs::write(&path, bytes).unwrap();
        assert!(against(&app, &path).summary.passed);
    }
}

#[test]
fn a_finding_that_grew_worse_or_was_suppressed_before_is_not_excused() {
    let app = App::with_hole();
    for (field, value, state) in
        [("severity", json!("low"), BaselineState::Updated), ("active", json!(false), BaselineState::New)]
    {
        let mut report = saved(&app);
        report["findings"][0][field] = value;
        app.write("../baseline.json", &report.to_string());
        let report = against(&app, app.path("../baseline.json"));
        assert_eq!((report.summary.passed, states(&report)), (false, vec![("public.notes", Some(state))]));
    }
}

#[test]
fn a_hole_is_excused_if_it_has_shrunk_and_not_if_it_has_grown() {
    const ENABLE: &str = "alter table public.notes enable row level security;\n";
    const OPEN: &str = "create policy a on public.notes for select to authenticated using (true);\n";
    const EDIT: &str = "create policy a on public.notes for update to authenticated using (true);\n";
    const ALL: &str = "create policy a on public.notes using (true);\n";
    const PLAN: &str = "alter table public.notes add unique (user_id), add credits int default 0;\n";
    let cases = [
        (OPEN, "create policy b on public.notes for select to anon using (true);", BaselineState::Updated),
        (EDIT, "create policy b on public.notes for delete to authenticated using (true);", BaselineState::Updated),
        (PLAN, "alter table public.notes add balance int;", BaselineState::Updated),
        (
            OPEN,
            "drop policy a on public.notes; create policy a on public.notes to authenticated using (true);",
            BaselineState::New,
        ),
        (ALL, "alter policy a on public.notes to authenticated;", BaselineState::Unchanged),
        (
            ALL,
            "drop policy a on public.notes; create policy a on public.notes for select using (true);",
            BaselineState::Unchanged,
        ),
        (OPEN, "alter policy a on public.notes rename to b;", BaselineState::Unchanged),
    ];
    for (old, change, state) in cases {
        let app = App::empty();
        app.write(MIGRATION, &format!("{}{ENABLE}{old}", open_table("notes")));
        let app = committed(app);
        app.write("../baseline.json", &saved(&app).to_string()).write("supabase/migrations/009_more.sql", change);
        for baseline in ["main".into(), app.path("../baseline.json")] {
            assert_eq!(states(&against(&app, baseline)), [("public.notes", Some(state))], "{change}");
        }
    }
}

#[test]
fn the_note_says_how_a_view_has_grown() {
    let app = App::empty();
    let view = "alter table public.notes enable row level security;\ncreate view public.all_notes as select * from public.notes;\n\
        revoke update, delete on public.all_notes from anon, authenticated;\n";
    app.write(MIGRATION, &(open_table("notes") + view));
    let app = committed(app);
    app.write("supabase/migrations/009_more.sql", "grant delete on public.all_notes to authenticated;");
    let report = against(&app, "main");
    assert!(report.notes.concat().ends_with("AUDIT-001 reaches further: `delete`."), "{report:#?}");
}

#[tokio::test]
async fn a_trial_of_the_baseline_makes_nothing_newly_unchecked() {
    let app = App::with_hole();
    app.write("supabase/migrations/002_broken.sql", BROKEN);
    let app = committed(app);
    app.auditor().reproduce(&crate::verify::rig().await).await.unwrap();
    app.write("supabase/migrations/009_more.sql", "select 1;");
    assert!(against(&app, "main").summary.passed);
}

#[test]
fn a_baseline_that_cannot_be_used_is_an_error() {
    let app = committed(App::with_hole());
    app.write("log.sarif", r#"{"version": "2.1.0", "runs": []}"#);
    app.write("newer.json", r#"{"schema_version": 2, "findings": [], "skipped": []}"#);
    let code = |name: &Path| app.auditor().baseline(name).err().unwrap().code().to_owned();
    for file in ["log.sarif", "newer.json", "absent.json"] {
        assert_eq!(code(&app.path(file)), "invalid_baseline", "{file}");
    }
    assert_eq!(code(Path::new("no-such-branch")), "unknown_revision");
}
