//! What an earlier fixseal stored opens whole. `scripts/samples` saved it, and it is never written again.

use std::fs;

use serde_json::json;

use crate::service::support::Service;
use crate::support::{Answer, User};

/// With the samples in their places, and their signer trusted.
fn user_with_samples() -> User {
    let user = User::with(&[]).without_engine();
    user.copy("examples/invoices").copy("tests/fixtures/format-1");
    fs::create_dir(user.project().join(".claude")).unwrap();
    assert_eq!(user.run(&["key", "trust", "key.pem"]).code, 0);
    for (from, to) in [
        ("audit", ".audit"),
        ("skills", ".claude/skills"),
        ("server", "../home/server"),
        ("baseline.json", "../baseline.json"),
        ("trial.json", "../trial.json"),
        ("key.pem", "../key.pem"),
    ] {
        fs::rename(user.project().join(from), user.project().join(to)).unwrap();
    }
    user
}

#[test]
fn saved_findings_keep_their_ids_fixes_and_proofs() {
    let user = user_with_samples();
    let scan = user.run(&["scan"]);
    let findings = scan.json["findings"].as_array().unwrap();
    let briefs: Vec<_> = findings.iter().map(|it| json!([it["finding_id"], it["status"]])).collect();
    assert_eq!(briefs, [json!(["AUDIT-001", "verified"]), json!(["AUDIT-002", "verified"])], "{scan:#?}");
    let proof = format!(".audit/proofs/{}", scan.at("/findings/0/proof_id"));
    assert_eq!(user.run(&["proof", "check", &proof]).code, 0);

    let unfixed = User::with(&[]);
    let baseline = user.beside("baseline.json");
    let known = unfixed.copy("examples/invoices").run(&["scan", "--baseline", baseline.to_str().unwrap()]);
    assert_eq!((known.code, known.json["findings"].as_array().unwrap().len()), (0, 2));
}

#[test]
fn a_saved_lock_file_and_a_saved_trial_open() {
    let user = user_with_samples();
    let audit = Answer::of(&mut user.command(&["skill", "audit", "--scope", "project"]));
    assert_eq!(audit.json["skills"][0]["changes"], json!({"added": [], "changed": [], "removed": []}));
    let trial = user.run(&["skill", "check", "../trial.json"]);
    assert_eq!((trial.at("/record/sha256"), trial.at("/record/steps/0/ending")), (audit.at("/skills/0/sha256"), "ran"));
}

#[test]
fn a_saved_server_still_has_its_job_and_its_proof() {
    let user = user_with_samples();
    let token = user.run(&["token", "create", "reader", "--role", "read"]).at("/token").to_owned();
    let server = Service::start_as(user, &["--keep-days", "36500"]);
    let jobs = server.api_as(&token, "/jobs", &[]).json();
    assert_eq!(jobs["jobs"][0]["state"], "done", "{jobs:#}");
    let proofs = server.api_as(&token, "/proofs", &[]).json();
    let id = proofs["proofs"][0]["proof_id"].as_str().unwrap_or_else(|| panic!("{proofs:#}"));
    assert_eq!(server.api_as(&token, &format!("/proofs/{id}"), &[]).json()["verdict"], "proven");
}
