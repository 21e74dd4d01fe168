//! `fixseal mcp --server`, on a laptop that has no Docker.

use std::net::TcpListener;

use serde_json::{Value, json};

use super::support::{Marked, Service, eventually};
use crate::mcp_client::{Client, open_tables};
use crate::shop::{FIXED, NEW_TEST, patched};
use crate::support::{Answer, User};

fn bridge(service: &Service, user: &User, token: &str) -> Client {
    Client::start(service.command(user, &["-C", ".", "mcp"]).env("FIXSEAL_TOKEN", token))
}

fn failed_checks(diagnosis: &Value) -> Vec<&str> {
    let failed = diagnosis["checks"].as_array().unwrap().iter().filter(|check| check["status"] == "failed");
    failed.map(|check| check["name"].as_str().unwrap()).collect()
}

/// A project whose proofs never end, with a change to prove.
pub(super) fn endless(marked: &Marked) -> User {
    let image = &marked.image;
    let settings = format!("[prove]\ncommand = \"sleep 1000\"\nrepeat = 1\n[environment]\nimage = \"{image}\"\n");
    let user = User::with(&[("fixseal.toml", &settings)]);
    user.write(&[("change", "x")]);
    user
}

pub(super) fn await_last_job(service: &Service, state: &str) {
    eventually(state, || service.api("/jobs", &[]).json()["jobs"][0]["state"] == state);
}

#[test]
fn a_bridge_refuses_a_server_until_it_can_use_it_and_the_doctor_says_why() {
    let (service, user) = (Service::start(&[]), open_tables(1));
    let (cure, reproduce) = (format!("fixseal key trust --server {}", service.url), json!({"reproduce": true}));
    let mut client = bridge(&service, &user, &service.admin);
    client.is_refused("audit_scan", reproduce.clone(), "untrusted_server", &cure);
    client.is_refused("audit_scan", json!({"server": service.url}), "usage", "unknown field `server`");
    assert_eq!(failed_checks(&client.call("audit_doctor", json!({}))), ["key"]);
    let doctor = service.run(&user, &["doctor"]);
    assert_eq!((doctor.code, failed_checks(&doctor.json)), (1, vec!["key"]));

    service.run(&user, &["key", "trust"]);
    assert_eq!(client.call("audit_doctor", json!({}))["healthy"], true);
    assert_eq!(service.run(&user, &["doctor"]).code, 0);
    for (token, code) in [(service.token("reader", "read"), "forbidden"), ("unknown".to_owned(), "unauthorized")] {
        let mut client = bridge(&service, &user, &token);
        client.is_refused("audit_scan", reproduce.clone(), code, "token");
        assert_eq!(failed_checks(&client.call("audit_doctor", json!({}))), ["token"]);
    }
    assert_eq!(service.api("/jobs", &[]).json()["jobs"], json!([]));

    let sql = format!("create table public.notes (user_id uuid, body text default '{}');\n", service.admin);
    user.write(&[("supabase/migrations/2_notes.sql", &sql)]);
    let scan = client.call("audit_scan", json!({})).to_string();
    assert!(scan.contains("body text default") && !scan.contains(&service.admin), "{scan}");
}

#[test]
fn a_bridge_connects_only_for_work_that_needs_containers() {
    let (listener, user) = (TcpListener::bind("127.0.0.1:0").unwrap(), open_tables(1));
    let server =
        [("FIXSEAL_SERVER", format!("http://{}", listener.local_addr().unwrap())), ("FIXSEAL_TOKEN", "t".into())];
    let mut client = Client::start(user.command(&["-C", ".", "mcp"]).envs(server.clone()));
    assert_eq!(client.call("audit_scan", json!({}))["total"], 1);
    listener.set_nonblocking(true).unwrap();
    assert!(listener.accept().is_err());

    drop(listener);
    client.is_refused("audit_scan", json!({"reproduce": true}), "server_unreachable", "cannot reach");
    assert_eq!(failed_checks(&Answer::of(user.command(&["doctor"]).envs(server)).json), ["server"]);
}

#[test]
fn a_bridges_proof_runs_on_the_server_and_a_cancelled_call_cancels_its_job() {
    let (service, user) = (Service::start(&[]), patched(FIXED, NEW_TEST));
    user.write(&[("fixseal.toml", "[prove]\nrepeat = 1\n")]).git(&["add", "fixseal.toml"]);
    user.git(&["commit", "--quiet", "--message", "Settings"]);
    service.run(&user, &["key", "trust"]);
    let (mut client, change) = (bridge(&service, &user, &service.token("agent", "submit")), json!({"base": "HEAD"}));
    let id = crate::mcp_proofs::begin_proof(&mut client, &user, &change);
    let proof = client.call("audit_get_proof", json!({"proof_id": id}));
    assert_eq!((&proof["verdict"], &proof["proof_id"]), (&json!("proven"), &id), "{proof:#}");
    let listed = &service.api("/proofs", &[]).json()["proofs"][0];
    assert_eq!((&listed["proof_id"], &listed["submitter"]), (&id, &json!("agent")));
    assert_eq!(user.run(&["proof", "check", id.as_str().unwrap(), "--policy", "strict", "--tree", "."]).code, 0);
    assert!(!user.beside("home/keys/signing.pem").exists());

    let marked = Marked::new("bridge-on-server", "debian:trixie-slim");
    let user = endless(&marked);
    service.run(&user, &["key", "trust"]);
    let mut client = bridge(&service, &user, &service.admin);
    let first = client.begin("audit_prove_patch", &change);
    marked.await_containers(2);
    // On a slow machine the first call has answered `running` by now.
    let second = client.begin("audit_prove_patch", &change);
    client.await_progress_of(second);
    for call in [first, second] {
        client.notify("notifications/cancelled", json!({"requestId": call}));
    }
    await_last_job(&service, "cancelled");
    marked.await_containers(0);
}

#[test]
fn a_server_lists_the_proof_of_a_refused_fix_as_refused() {
    const TEST: &str = "select plan(2);\n\
        select ok(relrowsecurity, 'DENY') from pg_class where oid = 'public.notes'::regclass;\nselect pass('ALLOW');\n";
    const FIX: &str =
        "alter table public.notes enable row level security;\ncreate policy a on public.notes using (true);\n";
    let table =
        "create table public.notes (id serial primary key, user_id uuid not null references auth.users, body text);\n";
    let (service, user) = (Service::start(&[]), User::with(&[("supabase/migrations/1_notes.sql", table)]));
    service.run(&user, &["key", "trust"]);
    let (mut client, id) = (bridge(&service, &user, &service.admin), "AUDIT-001");
    client.call("audit_scan", json!({"reproduce": true}));
    let fix = json!([{"file": "supabase/migrations/2_fix.sql", "content": FIX}]);
    let test = json!({"file": "supabase/tests/notes.sql", "content": TEST});
    client.call("audit_propose_fix", json!({"finding_id": id, "new_files": fix, "test": test}));
    let answer = client.call("audit_verify_finding", json!({"finding_id": id}));

    let listed = service.api("/proofs", &[]).json()["proofs"][0].take();
    assert_eq!((&listed["verdict"], &listed["refused"]), (&json!("proven"), &json!(true)), "{answer:#}");
    let served = service.api(&format!("/proofs/{}", listed["proof_id"].as_str().unwrap()), &[]).json();
    assert_eq!((&served["accepted"], &served["refusal"]), (&json!(false), &listed["reason"]));
    assert_eq!(user.run(&["proof", "check"]).json["cause"], "refused");
}
