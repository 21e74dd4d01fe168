//! The bundled Next.js example, from finding to `verified` through the running app.

use serde_json::{Value, json};

use crate::support::{Answer, User};

const PROFILE: &str = "app/api/profile/route.ts";

fn notebook() -> User {
    let user = User::with(&[("fixseal.toml", "[prove]\nrepeat = 1\n")]);
    user.copy("examples/notebook").commit();
    user
}

fn finding<'a>(answer: &'a Answer, entry: &str) -> &'a Value {
    let is_it = |it: &&Value| {
        let (entry_point, text) = (&it["breach"]["entry"], |it: &Value| it.as_str().unwrap_or_default().to_owned());
        format!("{} {}", text(&entry_point["name"]), text(&entry_point["route"])) == entry
    };
    let found = answer.json["findings"].as_array().unwrap().iter().find(is_it);
    found.unwrap_or_else(|| panic!("no finding at {entry}: {answer:#?}"))
}

#[test]
fn each_kind_of_hole_is_reproduced_and_a_missing_owner_filter_is_written_and_proven() {
    let user = notebook();
    let audit = user.copy("tests/fixtures/more-holes").run(&["audit", "--apply"]);
    for (entry, rule, status, request) in [
        ("GET /api/notes/[id]", "APP-001", "verified", "fetch(\"/api/notes/800"),
        ("PUT /api/notes/[id]/rename", "APP-001", "verified", "reason: "),
        ("DELETE /api/notes", "APP-001", "verified", "json: { id: 800"),
        ("default /notes/[id]", "APP-001", "verified", "fetch(\"/notes/800"),
        ("discard /notes/[id]", "APP-001", "verified", "[\"$form\"]: { id: "),
        ("GET /api/notes", "APP-002", "verified", "?author=a11ce000"),
        ("POST /api/notes", "APP-002", "confirmed", "form: { author: \"a11ce000"),
        ("GET /api/export", "APP-003", "confirmed", "fetch(\"/api/export\")"),
        ("PATCH /api/profile", "APP-005", "confirmed", "plan: \"pro\""),
        ("default /api/inbox", "APP-006", "confirmed", "fetch(\"/api/inbox\""),
        ("GET /api/backup", "APP-007", "confirmed", "claimingToBe: alice"),
    ] {
        let found = finding(&audit, entry);
        assert_eq!(
            (&found["id"], &found["status"], &found["reproduced"]),
            (&json!(rule), &json!(status), &json!(true)),
            "{found:#}"
        );
        assert!(found["evidence"]["statement"].as_str().unwrap().contains(request), "{found:#}");
    }
    let guarded = finding(&audit, "GET /api/guarded/[id]");
    assert_eq!((&guarded["status"], &guarded["reproduced"]), (&json!("open"), &json!(false)));
    assert!(guarded["note"].as_str().unwrap().contains("refused the attack"), "{guarded:#}");
    assert!(user.read("app/api/notes/[id]/route.ts").contains(".eq(\"id\", id)\n    .eq(\"user_id\", user.id)\n"));

    let proof = format!(".audit/proofs/{}", finding(&audit, "GET /api/notes")["proof_id"].as_str().unwrap());
    assert!(
        user.read(format!("{proof}/summary.md"))
            .contains("container of their own, against the running app. `@supabase/lite")
    );
    assert_eq!(user.run(&["proof", "check", &proof]).code, 0);
    assert!(user.text(&["findings", "--format", "html"]).1.contains("<dt>Path</dt>"));

    // The proof is about every file on the way to the query, and not only those that the fix changed.
    assert_eq!(finding(&user.run(&["findings"]), "discard /notes/[id]")["status"], "verified");
    user.append("lib/shelf.ts", "// Changed.\n");
    assert_eq!(finding(&user.run(&["findings"]), "discard /notes/[id]")["status"], "fix_proposed");
}

#[test]
fn an_agent_gets_the_failing_test_and_a_weaker_one_does_not_verify_its_fix() {
    let user = notebook();
    let id = finding(&user.run(&["scan"]), "PATCH /api/profile")["finding_id"].as_str().unwrap().to_owned();
    let hand_in = |command: &str, answer: Value| {
        let answer = user.write(&[("../answer.json", &answer.to_string())]).run(&[command, &id, "../answer.json"]);
        assert_eq!(answer.code, 0, "{answer:#?}");
    };
    hand_in("verdict", json!({"reasoning": "The body is written whole.", "vulnerable": true, "confidence": 0.9}));
    let context = || user.run(&["context", &id, "--stage", "fix"]).at("/material").to_owned();
    assert!(context().contains("A template for the test") && context().contains("beforeEach(() => reset())"));
    let propose = |replace: &str, test: Value| {
        let edit = json!({"file": PROFILE, "search": ".update(changes)", "replace": replace});
        hand_in("propose", json!({"edits": [edit], "test": test}));
    };

    // It hides the hole from the rules, and its test asks only for the status that it changes.
    let weak = "import assert from 'node:assert'; import test from 'node:test'; import { bob } from 'fixseal';\n\
        const send = (json) => bob.fetch('/api/profile', { method: 'PATCH', json });\n\
        test('DENY', async () => assert.equal((await send({ plan: 'pro' })).status, 400));\n\
        test('ALLOW', async () => assert.equal((await send({ display_name: 'Bob' })).status, 204));\n";
    let sham = ".update({ display_name: changes.display_name, plan: changes.display_name ? 'pro' : 'none' })";
    propose(sham, json!({"file": "tests/fixseal/weak.app.mjs", "content": weak}));
    let refused = user.run(&["prove", "--finding", &id]);
    assert_eq!((refused.code, refused.at("/verdict")), (1, "proven"), "{refused:#?}");
    assert!(refused.at("/problem").contains("in the running app: Bob could set plan"), "{refused:#?}");

    user.run(&["scan", "--reproduce"]);
    let material = context();
    let own = material.split("its ALLOW test passes: ").nth(1).and_then(|it| it.split_whitespace().next()).unwrap();
    propose(".update({ display_name: changes.display_name })", json!({"file": own, "content": ""}));
    let fixed = user.run(&["fix", &id, "--apply"]);
    assert_eq!((fixed.code, fixed.at("/findings/0/status")), (0, "verified"), "{fixed:#?}");
    assert!(user.read(own).contains("DENY: Bob cannot set plan in public.profiles"));
}
