//! A server's vault, and its pages.

use serde_json::json;

use super::site::Site;
use super::support::{Terminal, approve, fed, knock, remote, secret, store, text};
use crate::mcp_client::{Client, bridge};
use crate::service::pages::in_chromium;
use crate::service::sessions::Browser;
use crate::service::support::Service;
use crate::support::{Answer, User};

#[test]
fn a_server_holds_an_agent_to_the_rules_whatever_it_claims() {
    let (service, laptop) = (Service::start(&[]), User::with(&[]));
    let token = service.token("agent", "submit");
    store(&service.operator, "KEY -t env=production", "the-value");
    approve(&service, &token, &laptop);
    let run = |token: &str, line: &str| Answer::of(&mut remote(&service, token, &laptop, &format!("secret {line}")));
    assert_eq!(run(&token, "get KEY --reveal").at("/value"), "the-value");
    assert!(!laptop.beside("home/vault/vault.db").exists());
    let log = secret(&service.operator, "log --limit 1");
    assert_eq!([log.at("/lines/0/user"), log.at("/lines/0/address")], ["agent", "127.0.0.1"]);

    approve(&service, &service.admin, &laptop);
    run(&token, "rule add block_always").is_error("forbidden", "only an admin");
    run(&service.admin, "rule add block_always -t env=production");
    run(&token, "get KEY --reveal --acknowledge").is_error("secret_blocked", "only in the dashboard");
    run(&service.admin, "key rotate").is_error("usage", "its own machine");

    let post = |request| {
        let claims = json!({"machine": "forged", "machine_key": "k".repeat(32), "consent": {"witness": "in_person"}});
        let body = json!({"version": 1, "claims": claims, "request": request}).to_string();
        service.api_as(&token, "/vault", &["--json", &body, "--header", "X-Forwarded-For: 192.0.2.1, 192.0.2.7"])
    };
    let pending = post(json!({"list": {}}));
    pending.is_refusal(403, "machine_pending", "forged");
    let (id, browser) = (pending.body.split(['(', ')']).nth(1).unwrap(), Browser::signed_in(&service, &service.admin));
    assert!(browser.get("/vault/access").body.contains("from 127.0.0.1 for 192.0.2.7"));
    for (own_token, status) in [("", 403), (&token, 403), (&service.admin, 303)] {
        assert_eq!(
            browser.post("/vault/access", &format!("intent=approve&id={id}&own_token={own_token}")).status,
            status
        );
    }
    for request in [
        json!({"remove_rule": {"id": 1}}),
        json!({"update": {"secret": {"name": "KEY"}, "tags": {}}}),
        json!({"update": {"secret": {"name": "KEY"}, "domain": "other.test"}}),
        json!({"read": {"way": "dashboard", "secrets": [{"name": "KEY"}]}}),
        json!({"decide_machine": {"id": id, "approve": true}}),
    ] {
        post(request).is_refusal(403, "forbidden", "");
    }
    let member = Browser::signed_in(&service, &token);
    for page in ["/vault", "/vault/secret?name=KEY&id=1", "/vault/rules", "/vault/access", "/vault/log"] {
        assert_eq!([member.get(page).status, service.curl(page, &[]).status], [403, 303], "{page}");
    }
    assert_eq!(member.post("/vault/rules", &format!("id=1&own_token={token}")).status, 403);

    let remove = Terminal::run(&remote(&service, &service.admin, &laptop, "secret rule remove 1"));
    assert_eq!(remove.answer("[y/N] ", "y\r").end().0, 0);
    let output = remote(&service, &token, &laptop, "run -- printenv KEY").output().unwrap();
    assert_eq!(output.stdout, b"[secret:KEY]\n", "{}", text(&output));
    service.operator.run(&["token", "revoke", "agent"]);
    run(&token, "list").is_error("unauthorized", "revoked");
    knock(&service, &service.token("agent", "submit"), &laptop);
}

#[test]
fn the_bridge_warns_when_it_is_older_than_its_server() {
    let (service, user) = (Service::start(&[]), User::with(&[]));
    let mut about = service.api("/about", &[]).json();
    about["version"] = "99.0.0".into();
    let newer = Site::start(move |request| {
        (
            "200 OK".to_owned(),
            if request.contains("/about ") { about.to_string() } else { r#"{"rules": []}"#.to_owned() },
        )
    });
    approve(&service, &service.admin, &user);
    let start = |url: &str| Client::start(bridge(&user).args(["--server", url]).env("FIXSEAL_TOKEN", &service.admin));
    let status = start(&service.url).call("get-status", json!({}));
    assert_eq!(
        (&status["version"], &status["server"], status.get("warning")),
        (&status["client_version"], &json!(service.url), None)
    );
    let warning = start(&newer.url("")).call("get-active-rules", json!({}))["warning"].to_string();
    assert!(warning.contains("older than its server's 99.0.0"), "{warning}");
}

#[test]
fn an_admin_keeps_the_vault_in_a_browser_and_hostile_text_stays_text() {
    let (service, laptop, markup) = (Service::start(&[]), User::with(&[]), r#""><img src=x onerror=alert(1)>"#);
    let (token, operator) = (service.token("agent", "submit"), &service.operator);
    operator.write(&[("many.env", &(0..60).map(|n| format!("SERVICE_{n}_KEY=value-{n}\n")).collect::<String>())]);
    secret(operator, "import many.env -t env=dev");
    assert!(fed(&mut operator.command(&["secret", "update", "SERVICE_1_KEY"]), "a\r\nb\\r\x07").status.success());
    let mut hostile =
        operator.command(&["secret", "create", "HOSTILE", "-t", &format!("note={markup}"), "--model", markup]);
    assert!(
        fed(hostile.args(["-d", &format!("{markup}\u{202e}{}", "w".repeat(300))]), format!("\n{markup}!\n"))
            .status
            .success()
    );
    secret(operator, "session wake --scope env=dev");
    in_chromium(&service, "vault.mjs", json!({"machine": knock(&service, &token, &laptop), "markup": markup}));

    let run = |line: &str| Answer::of(&mut remote(&service, &token, &laptop, &format!("secret {line}")));
    run("get STRIPE_KEY --reveal").is_error("secret_blocked", "rule 1");
    assert_eq!(run("get SERVICE_0_KEY --reveal").at("/value"), "changed\nin the browser");
    assert_eq!(run("get SERVICE_1_KEY --reveal").at("/value"), "pasted");
    secret(operator, "list").is_error("session_asleep", "");
}
