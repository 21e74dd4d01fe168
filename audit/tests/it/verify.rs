//! The way to `verified`, and the ways back, with fixes as an agent would write them.

use std::fs;
use std::sync::Arc;

use fixseal_audit::{Rig, Status, Verification};
use fixseal_orchestrator::{Answer, Expectation, StoredProof};
use fixseal_proof::{PublicKey, Requirement, Verdict};
use fixseal_sandbox::Engine;

use crate::support::{App, MIGRATION, STORE, open_table, review};

const TEST_FILE: &str = "supabase/tests/notes.test.sql";
const FIX_FILE: &str = "supabase/migrations/002_fix.sql";
const ENABLE: &str = "alter table public.notes enable row level security;\n";
const TEST: &str = r#"begin;
select plan(2);
insert into auth.users (id, email) values
  ('00000000-0000-4000-8000-00000000000a', 'alice@example.test'),
  ('00000000-0000-4000-8000-00000000000b', 'bob@example.test');
insert into public.notes (user_id, body) values ('00000000-0000-4000-8000-00000000000a', 'mine');
set local role authenticated;
set local request.jwt.claims = '{"sub": "00000000-0000-4000-8000-00000000000b"}';
select is_empty('select * from public.notes', 'Bob reads nothing');
set local request.jwt.claims = '{"sub": "00000000-0000-4000-8000-00000000000a"}';
select isnt_empty('select * from public.notes', 'Alice reads her note');
select * from finish();
rollback;
"#;

pub(crate) async fn rig() -> Rig {
    Rig { repeat: Some(1), ..Rig::new(Engine::connect().await.unwrap(), Arc::new(|_| {})) }
}

async fn verify(app: &App, fix: &str, test: &str, apply: bool) -> Verification {
    app.scan();
    app.auditor().record_review("1", review(true, 1.0)).unwrap();
    app.propose(&[(TEST_FILE, test), (FIX_FILE, fix)], apply).unwrap();
    app.auditor().verify("1", &rig().await).await.unwrap()
}

/// After a new scan: the status, whether it counts, and why it is not verified.
fn standing(app: &App) -> (Status, bool, String) {
    app.scan();
    let finding = app.first();
    (finding.status, finding.active, finding.fix.and_then(|fix| fix.problem).unwrap_or_default())
}

#[tokio::test]
async fn verified_holds_only_while_the_proof_and_its_files_do() {
    let app = App::with_hole();
    // The app's own command and image are not the database's.
    app.write("fixseal.toml", "[prove]\ncommand = 'npm test'\n[environment]\nimage = 'node:24-trixie-slim'\n");
    let verification = verify(&app, ENABLE, TEST, false).await;
    assert!(verification.verified && verification.rescan.tried, "{verification:#?}");
    let fix = app.first().fix.unwrap();
    assert_eq!(
        (fix.fixed_tests, fix.allow_tests),
        (vec!["Bob reads nothing".into()], vec!["Alice reads her note".into()])
    );
    assert_eq!(standing(&app), (Status::Verified, true, String::new()));

    // Another user trusts another key.
    let theirs = app.auditor_of("stranger").finding("1").unwrap();
    assert_eq!(theirs.status, Status::FixProposed);
    assert!(theirs.fix.unwrap().problem.unwrap().contains("not a trusted key"));

    // What is applied is what was proven.
    let patch = app.read(&fix.patch);
    app.write(&fix.patch, &patch.replace("enable", "force"));
    assert_eq!(app.auditor().fix("1", true, &rig().await).await.unwrap_err().code(), "stale_fix");
    app.write(&fix.patch, &patch);
    let report = app.auditor().fix("1", true, &rig().await).await.unwrap();
    assert_eq!(report.written, [FIX_FILE, TEST_FILE]);
    assert!(report.summary.passed && report.is_settled());
    app.write("README.md", "Not what the proof is about.\n");
    assert_eq!(standing(&app), (Status::Verified, false, String::new()));

    let later = "supabase/migrations/003_later.sql";
    app.write(later, "select 1;\n");
    assert_eq!(standing(&app), (Status::FixProposed, false, format!("It was proven, but {later} has changed since.")));
    app.write(later, "alter table public.notes disable row level security;\n");
    assert_eq!(standing(&app), (Status::Confirmed, true, String::new()));
    fs::remove_file(app.path(later)).unwrap();
    assert_eq!(standing(&app).0, Status::Verified);

    app.write(TEST_FILE, "-- gone\n");
    assert_eq!(standing(&app).0, Status::FixProposed);
    app.write(TEST_FILE, TEST);

    // The proof cannot be lent to another finding.
    app.import("other", &[("other", fixseal_audit::Severity::High)]);
    let mut store: serde_json::Value = serde_json::from_str(&app.read(STORE)).unwrap();
    for key in ["attempt", "proposal"] {
        store["findings"][1][key] = store["findings"][0][key].clone();
    }
    assert_eq!(app.write(STORE, &store.to_string()).auditor().finding("2").unwrap().status, Status::Open);

    let claim = format!(".audit/proofs/{}/findings.json", verification.answer.proof_id);
    app.write(&claim, &(app.read(&claim) + " "));
    assert!(standing(&app).2.contains("not the file that was signed"));
}

#[tokio::test]
async fn a_fix_is_verified_after_it_was_applied() {
    let app = App::with_hole();
    let verification = verify(&app, ENABLE, TEST, true).await;
    assert!(verification.verified, "{verification:#?}");
    assert_eq!(standing(&app), (Status::Verified, false, String::new()));
    for file in [FIX_FILE, TEST_FILE] {
        fs::remove_file(app.path(file)).unwrap();
    }
    assert_eq!(standing(&app), (Status::Verified, true, String::new()));

    // Were a later attack to get past the fix, that would outweigh the proof.
    let mut store: serde_json::Value = serde_json::from_str(&app.read(STORE)).unwrap();
    store["trials"][0]["reproduction"] = store["trials"][1]["reproduction"].clone();
    app.write(STORE, &store.to_string()).write(FIX_FILE, ENABLE).write(TEST_FILE, TEST);
    let (status, active, problem) = standing(&app);
    assert!(status == Status::FixProposed && active && problem.contains("reproduced"), "{problem}");
}

#[tokio::test]
async fn the_proof_of_a_refused_fix_is_accepted_nowhere() {
    let app = App::with_hole();
    let leaky = format!("{ENABLE}create policy most on public.notes for select using (body <> 'mine');\n");
    let Verification { answer, problem, .. } = verify(&app, &leaky, TEST, false).await;
    assert_eq!(answer.judgement.verdict, Verdict::Proven, "{answer:#?}");

    let proof = StoredProof::open(&answer.proof).unwrap();
    let trusted = vec![PublicKey::from_pem(&fs::read_to_string(answer.proof.join("key.pem")).unwrap()).unwrap()];
    let check = proof.check(&Expectation { trusted, policy: None, require: Requirement::Fix, tree: None });
    assert_eq!((check.valid, check.cause, check.problem), (false, Some("refused"), problem));
    assert!(!Answer::of(&proof).accepted);
    assert!(String::from_utf8(proof.file("summary.md").unwrap()).unwrap().contains("proven, but refused"));
}

#[tokio::test]
async fn locking_everyone_out_is_refused() {
    let app = App::with_hole();
    let verification = verify(&app, &format!("{ENABLE}drop policy own on public.notes;\n"), TEST, false).await;
    assert_eq!((verification.verified, verification.answer.judgement.verdict), (false, Verdict::Regressed));
    assert!(verification.answer.next.contains("leave the tests as they are"));
    assert_eq!(standing(&app).0, Status::FixProposed);
}

#[tokio::test]
async fn the_projects_tests_do_not_stand_in_for_an_allow_test() {
    let app = App::with_hole();
    app.write("supabase/tests/own.sql", "select plan(1);\nselect has_table('notes');\n");
    let deny_only = TEST.replace("plan(2)", "plan(1)").replace("select isnt_empty", "-- ");
    let verification = verify(&app, &format!("{ENABLE}drop policy own on public.notes;\n"), &deny_only, false).await;
    assert_eq!((verification.verified, verification.answer.judgement.verdict), (false, Verdict::Proven));
    assert!(verification.problem.unwrap().contains("passes on both sides"));
}

#[tokio::test]
async fn a_proven_fix_that_opens_another_hole_is_not_verified() {
    let app = App::with_hole();
    let verification = verify(&app, &format!("{ENABLE}{}", open_table("copies")), TEST, false).await;
    assert_eq!((verification.answer.judgement.verdict, verification.answer.accepted), (Verdict::Proven, false));
    assert!(verification.rescan.newly_found[0].contains("copies"), "{verification:#?}");

    // The refusal is under the signature, so the store cannot overrule it.
    let mut store: serde_json::Value = serde_json::from_str(&app.read(STORE)).unwrap();
    store["findings"][0]["attempt"]["problem"] = serde_json::Value::Null;
    let (status, _, problem) = standing(app.write(STORE, &store.to_string()));
    assert_eq!(status, Status::FixProposed);
    assert!(problem.contains("new finding"));
}

#[tokio::test]
async fn a_fix_that_satisfies_only_its_test_is_not_verified() {
    let app = App::with_hole();
    let fix = "revoke select on public.notes from authenticated, anon;\ngrant select (id) on public.notes to authenticated;\n";
    let test = TEST
        .replace("is_empty('select * from public.notes',", "throws_ok('select body from public.notes', '42501', null,")
        .replace("select * from public.notes", "select id from public.notes");
    let verification = verify(&app, fix, &test, false).await;
    assert_eq!((verification.verified, verification.answer.judgement.verdict), (false, Verdict::Proven));
    assert_eq!(verification.rescan.still_found.len(), 1, "{verification:#?}");
}

#[tokio::test]
async fn a_model_cannot_hide_what_was_reproduced() {
    let app = App::with_hole();
    let finding = app.auditor().reproduce(&rig().await).await.unwrap().findings.remove(0);
    assert_eq!((finding.status, finding.reproduced), (Status::Confirmed, true));
    assert_eq!(app.auditor().record_review("1", review(false, 1.0)).unwrap().status, Status::Confirmed);
    let report = app.scan();
    assert!(!report.summary.passed && report.findings[0].reproduced && report.databases[0].tried);

    // Evidence is about the files that were tried.
    let report = app.write(MIGRATION, &(open_table("notes") + "select 1;\n")).scan();
    assert!(!report.summary.passed && !report.findings[0].reproduced && !report.databases[0].tried);
    assert!(
        app.write("fixseal.toml", "[[scan.suppress]]\nobject = 'notes'\nreason = 'A demo'\n").scan().summary.passed
    );
}
