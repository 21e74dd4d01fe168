//! The app sandbox's promises, with an app that takes no time to build.

use crate::support::User;

const SETTINGS: &str = "[app]\nbuild = \"node build.js\"\nstart = \"node server.js\"\n";
const BUILD: &str = "require('fs').writeFileSync('built.txt', String(Math.random()));\n";
const SERVER: &str = r#"const fs = require('fs');
const routes = {
  '/env': () => JSON.stringify({ ...process.env, cron: process.env.CRON_SECRET }),
  '/files': () => JSON.stringify(fs.readdirSync('.')),
  '/dotenv': () => fs.readFileSync('.env', 'utf8'),
  '/built': () => fs.readFileSync('built.txt', 'utf8'),
  '/greeting': () => 'helo',
};
require('http').createServer((request, response) => response.end(routes[request.url]())).listen(process.env.PORT);
"#;
const MIGRATION: &str = "create table notes (user_id uuid default auth.uid() references auth.users, body text);
alter table notes enable row level security;
create policy own on notes to authenticated using (user_id = auth.uid());
create table ledger (amount int);
alter table ledger enable row level security;
create policy anyone on ledger using (true);
revoke all on ledger from anon;
create table plans (name text);
insert into plans values ('free');
create function claims() returns jsonb language sql return auth.jwt();
alter table missing add broken int;
";
const HEAD: &str = r#"import assert from "node:assert/strict";
import fs from "node:fs";
import { test } from "node:test";
import { createClient } from "@supabase/supabase-js";
import postgres from "postgres";
import { alice, bob, placeholder, reset, sql, visitor } from "fixseal";
"#;
const PROMISES: &str = include_str!("../fixtures/sandbox-promises.mjs");
const GREETING: &str = r#"test("greets", async () => assert.equal((await visitor.fetch("/greeting")).text, "hello"));
test("is built", async () => console.log(`built ${(await visitor.fetch("/built")).text}`));
"#;
const TEST: &str = "tests/fixseal/a.app.mjs";

fn app() -> User {
    User::with(&[
        ("package.json", r#"{"scripts": {"test": "node --test"}}"#),
        ("test/own.test.js", "require('node:test')('own', () => require('fs').readFileSync('server.js'));\n"),
        ("fixseal.toml", SETTINGS),
        ("build.js", BUILD),
        ("server.js", SERVER),
        (".env", "MAIL_TOKEN=the-real-one\nGREETING=real\n"),
        (".env.example", "GREETING=sample\n"),
        ("supabase/migrations/1_start.sql", MIGRATION),
    ])
}

#[test]
fn the_app_has_a_faithful_api_and_neither_the_tests_nor_the_real_keys() {
    let user = app();
    user.run(&["test"]).is_error("no_tests", "tests/fixseal/*.app.mjs");
    let run = user.write(&[(TEST, &format!("{HEAD}{PROMISES}"))]).run(&["test"]);
    assert_eq!(
        (run.code, run.json["tests"].as_object().unwrap().len()),
        (0, PROMISES.matches("\ntest(").count()),
        "{run:#?}"
    );
    assert!(run.at("/failed_migrations/0/message").contains("\"missing\""));
    assert_eq!(run.at("/app/api"), "@supabase/lite 0.11.0");

    let skipped = format!("{HEAD}test('later', {{ skip: true }}, () => {{}});\n");
    let run = user.write(&[(TEST, &skipped)]).run(&["test"]);
    assert_eq!((run.code, run.json["load_errors"].as_array().map(Vec::len)), (1, Some(0)));
    user.run(&["test", TEST, "tests/fixseal/typo.app.mjs"]).is_error("no_tests", "typo.app.mjs");
}

#[test]
fn a_patch_with_app_tests_is_proven_against_one_build_of_each_side() {
    let user = app();
    user.write(&[(TEST, &format!("{HEAD}{GREETING}")), ("server.js", &SERVER.replace("helo", "hello"))]);
    let proof = user.run(&["prove", "--base", "HEAD"]);
    proof.is("proven", "1 test fails without the patch");
    assert_eq!(proof.json["tests"]["still_passing"], 2, "the project's own suite runs too");
    let built = |run: &str| {
        let log = user.read(format!("{}/logs/{run}.log", proof.at("/proof")));
        log.lines().find(|it| it.starts_with("built ")).unwrap().to_owned()
    };
    assert!(built("before-1") == built("before-2") && built("before-1") != built("after-1"));
    assert_eq!(user.run(&["proof", "replay", proof.at("/proof")]).code, 0);

    // A fix that breaks the build passes no DENY test by the app's silence.
    user.write(&[("build.js", "console.log('Type error in a.ts'); process.exit(1);\n")]);
    user.prove(&[]).is("not_fixed", "the app did not build");
}

#[test]
fn an_app_that_does_not_start_is_reported_with_its_log_and_its_findings_stay_open() {
    let user = User::with(&[]);
    user.copy("examples/notebook").write(&[
        ("package.json", r#"{"dependencies": {"next": "file:./next"}}"#),
        ("next/package.json", r#"{"name": "next", "version": "0.0.0"}"#),
        ("fixseal.toml", "[app]\nbuild = \"true\"\nstart = \"echo REDIS_HOST is not set; exit 3\"\n"),
    ]);
    let scan = user.run(&["audit"]);
    assert!(
        scan.at("/skipped/0/reason").contains("did not start") && scan.at("/skipped/0/reason").ends_with("is not set")
    );
    for finding in scan.json["findings"].as_array().unwrap() {
        assert!(
            finding["status"] == "open" && finding["reproduced"] == false && finding["fix"].is_null(),
            "{finding:#}"
        );
    }
    assert_eq!(
        (scan.code, scan.json["summary"]["high"].as_u64(), scan.json["skipped"].as_array().unwrap().len()),
        (1, Some(2), 1)
    );
}
