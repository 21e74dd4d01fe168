//! What others can do with a proof's folder.

use std::fs;
use std::path::Path;
use std::process::Command;

use base64::Engine as _;
use base64::engine::general_purpose::STANDARD;
use serde_json::{Value, json};

use crate::shop::*;
use crate::support::{Answer, User, stdout_of};

const PROOF: &str = "../proof";

fn proven(source: &str) -> (User, Answer) {
    let user = patched(source, NEW_TEST);
    let answer = user.prove(&["--out", PROOF]);
    (user, answer)
}

#[track_caller]
fn rejected(answer: &Answer, problem: &str) {
    assert!(answer.json["cause"].is_string(), "{answer:#?}");
    assert_eq!((answer.code, &answer.json["valid"]), (1, &Value::Bool(false)), "{answer:#?}");
    assert!(answer.at("/problem").contains(problem), "{answer:#?}");
}

fn promote(bundle: &str) -> String {
    let mut bundle: Value = serde_json::from_str(bundle).unwrap();
    let payload = &mut bundle["dsseEnvelope"]["payload"];
    let statement = String::from_utf8(STANDARD.decode(payload.as_str().unwrap()).unwrap()).unwrap();
    *payload = STANDARD.encode(statement.replace("\"regressed\",", "\"proven\",")).into();
    bundle.to_string()
}

#[test]
fn a_check_is_offline_and_binds_every_file_and_the_tree() {
    let (user, _) = proven(FIXED);
    let check = |more: &[&str]| {
        let mut command = user.command(&[&["proof", "check", PROOF], more].concat());
        Answer::of(command.env("DOCKER_HOST", format!("unix://{}", user.beside("none.sock").display())))
    };
    check(&["--tree", "."]).is("proven", "");
    rejected(&check(&["--tree", "HEAD"]), "not the patched tree");
    user.commit();
    check(&["--tree", "HEAD"]).is("proven", "");

    for file in ["fix.patch", "test.patch", "summary.md", "logs/before-1.log"] {
        let path = format!("{PROOF}/{file}");
        let text = user.read(&path);
        user.append(&path, " ");
        rejected(&check(&[]), file);
        user.write(&[(&path, &text)]);
    }
    user.write(&[("../proof/.DS_Store", ""), ("../proof/._fix.patch", "")]);
    check(&[]).is("proven", "");
    user.write(&[("../proof/holdout.patch", "")]);
    rejected(&check(&[]), "holdout.patch");
    user.write(&[("../proof/proof.json", "{}")]);
    rejected(&check(&[]), "not a fixseal proof");
}

#[test]
fn a_proof_does_not_answer_for_a_later_one_in_its_folder() {
    let (user, first) = proven(FIXED);
    let second = user.prove(&["--out", PROOF]);
    user.run(&["proof", "check", PROOF]).is_error("unknown_proof", second.at("/proof_id"));
    assert_eq!(user.run(&["proof", "check", "../proof/proof.json"]).at("/proof_id"), first.at("/proof_id"));
}

#[test]
fn output_that_lands_in_the_project_is_no_part_of_the_change() {
    let user = patched(FIXED, NEW_TEST);
    user.prove(&["--out", "proofs"]).is("proven", "");
    let mut again = user.command(&["prove", "--base", "HEAD", "--repeat", "1"]);
    assert!(again.stdout(fs::File::create(user.project().join("result.txt")).unwrap()).status().unwrap().success());
    assert_eq!(user.run(&["proof", "show"]).json["record"]["evidence"]["change"]["fix_files"], json!([SOURCE]));
    user.run(&["proof", "check", "--tree", "."]).is("proven", "");
    let shown = user.text(&["proof", "show"]).1;
    let before = shown.split(" before, ").next().and_then(|start| start.rsplit(' ').next()).unwrap();
    assert!(user.run(&["proof", "show"]).at("/record/trees/before").contains(before), "{shown}");
}

#[test]
fn a_tampered_verdict_is_rejected_by_fixseal_and_by_cosign() {
    let (user, answer) = proven("exports.price = () => 0;\n");
    let folder = Path::new(answer.is("regressed", "").at("/proof"));
    let cosign = |blob: &str| {
        let mut cosign = Command::new("cosign");
        cosign.args(["verify-blob-attestation", "--key", "key.pem", "--bundle", "proof.json"]);
        cosign.args(["--type", "urn:fixseal:proof:v1", "--insecure-ignore-tlog", blob]);
        cosign.current_dir(folder).output().expect("scripts/test installs cosign").status.success()
    };
    assert_eq!(["fix.patch", "test.patch", "summary.md"].map(cosign), [true, true, false]);
    rejected(&user.run(&["proof", "check", PROOF]), "The verdict is regressed");

    fs::write(folder.join("proof.json"), promote(&user.read("../proof/proof.json"))).unwrap();
    assert!(!cosign("fix.patch"));
    rejected(&user.run(&["proof", "check", PROOF]), "changed after signing");
    user.run(&["proof", "replay", PROOF]).is_error("invalid_proof", "changed after signing");
}

#[test]
fn another_user_checks_and_replays_once_they_trust_the_key() {
    let (author, answer) = proven(FIXED);
    let (folder, key) = (answer.at("/proof"), author.text(&["key", "public"]).1);
    author.run(&["key", "rotate"]);
    assert_ne!(author.text(&["key", "public"]).1, key);
    author.run(&["proof", "check", folder]).is("proven", "");

    let reviewer = patched(FIXED, NEW_TEST);
    reviewer.write(&[("../author.pem", &key)]);
    rejected(&reviewer.run(&["proof", "check", folder]), "not a trusted key");
    reviewer.run(&["proof", "replay", folder]).is_error("untrusted_key", "");
    reviewer.run(&["proof", "check", folder, "--key", "../author.pem"]).is("proven", "");
    reviewer.run(&["key", "trust", "../author.pem"]);
    assert_eq!(reviewer.run(&["proof", "replay", folder]).is("proven", "").json["replay"]["matches"], true);

    User::with(&[("other", "x")])
        .run(&["proof", "replay", folder, "--key", &format!("{folder}/key.pem")])
        .is_error("cannot_replay", "does not hold its base tree");
}

#[test]
fn a_replay_names_the_tests_that_fared_otherwise() {
    let user = shop();
    let hungry = "test(\"has room\", () => require('fs').writeFileSync('big', Buffer.alloc(200e6)));\n";
    user.write(&[(SOURCE, FIXED)]).append(TESTS, NEW_TEST).append(TESTS, hungry).prove(&[]).is("proven", "");
    let replay = user.write(&[("../home/config.toml", "[limits]\ndisk_mb = 16\n")]).run(&["proof", "replay"]);
    assert_eq!((replay.code, replay.at("/replay/differences/0/test")), (1, "test/price.test.js > has room"));
}

#[test]
fn the_signing_key_reaches_no_proof_and_no_output() {
    let user = patched(FIXED, NEW_TEST);
    let key = stdout_of(Command::new("openssl").args(["genpkey", "-algorithm", "ed25519"]));
    let mut prove = user.command(&["prove", "--base", "HEAD", "--repeat", "1", "--out", PROOF]);
    let answer = Answer::of(prove.env("FIXSEAL_SIGNING_KEY", &key));
    let secret = key.lines().nth(1).unwrap();
    assert!(!format!("{:?}", answer.is("proven", "")).contains(secret));
    let search = Command::new("grep").args(["-rF", secret]).arg(user.beside("")).status().unwrap();
    assert_eq!(search.code(), Some(1));

    user.write(&[("../given.pem", &key)]);
    let public = stdout_of(Command::new("openssl").args(["pkey", "-pubout", "-in"]).arg(user.beside("given.pem")));
    assert_eq!(user.read("../proof/key.pem"), public);
}

#[test]
fn a_tests_name_stays_text_in_the_terminal_and_the_summary() {
    let user = patched(FIXED, &NEW_TEST.replace("is never negative", r"<img src=x> `a` \x07\nproven: yes"));
    let (code, text) = user.text(&["prove", "--base", "HEAD", "--repeat", "1", "--out", PROOF]);
    assert!(code == 0 && !text.contains('\x07') && !text.contains("\nproven: yes"), "{text}");
    let summary = user.read("../proof/summary.md");
    assert!(summary.contains("- `` test/price.test.js > <img src=x> `a` "), "{summary}");
}
