//! Planted values, and all that the program says or writes.

use std::collections::BTreeSet;
use std::process::Command;

use serde_json::json;

use super::site::Site;
use super::support::{approve, command, fed, holds, is_in_no_file, remote, text};
use crate::mcp_client::Client;
use crate::service::sessions::Browser;
use crate::service::support::Service;
use crate::support::User;

const VALUE: &str = "planted-7Qx2-value-Zk9";

#[track_caller]
fn check(what: &str, said: &str, is_asked_for: bool) {
    assert_eq!(holds(said.as_bytes(), VALUE), is_asked_for, "{what}: {said}");
}

/// Every command that `--help` lists, with good input and bad.
fn drive_commands(start: &dyn Fn(&str) -> Command, site: &Site, webhook: &Site) {
    let lines = [
        (format!("secret create KEY -t env=production --domain {}", site.domain), VALUE.to_owned(), 0),
        ("secret create KEY -t env=production".to_owned(), VALUE.to_owned(), 2),
        (format!("secret create OTHER {VALUE}"), String::new(), 2),
        (format!("secret create OTHER -d {VALUE}"), VALUE.to_owned(), 2),
        ("secret create OTHER".to_owned(), VALUE.repeat(4000), 2),
        (format!("secret rule add notify --to {}", webhook.url("/")), String::new(), 0),
        ("secret import - --preview".to_owned(), format!("A={VALUE}"), 0),
        ("secret import -".to_owned(), format!("name,value\nA,{VALUE}"), 0),
        ("secret import -".to_owned(), format!("A={VALUE}\n{VALUE}"), 2),
        ("secret import -".to_owned(), format!("B='{VALUE}"), 2),
        ("secret import - --as csv".to_owned(), format!("name,value\nB,1,{VALUE}"), 2),
        ("secret update KEY".to_owned(), VALUE.to_owned(), 0),
        (format!("secret call KEY {}", site.url("/")), String::new(), 0),
        ("run -- env".to_owned(), String::new(), 0),
    ];
    let plain = "list; get KEY; get KEY --reveal; get KEY --out ../asked/one; export --reveal; export --out ../asked/all.csv; \
                 renew KEY --ttl-hours 5; delete A; restore A; !purge A; !leaks; rule list; session wake; session status; \
                 log; log --check; status; !key rotate";
    let plain = plain.split("; ").map(|line| {
        (format!("secret {}", line.trim_start_matches('!')), String::new(), -i32::from(line.starts_with('!')))
    });
    let mut driven = BTreeSet::new();
    for (index, (line, input, code)) in lines.into_iter().chain(plain).enumerate() {
        let output = fed(&mut start(&line), &input);
        assert!(
            output.status.code() == Some(code) || code < 0 && !output.status.success(),
            "{index} {line}: {}",
            text(&output)
        );
        check(&line, &text(&output), line.contains("--reveal"));
        if !line.starts_with("run") && !line.contains("delete") {
            check(&line, &text(&fed(start(&line).args(["--format", "json"]), &input)), line.contains("--reveal"));
        }
        driven.extend(line.split(' ').nth(1).map(str::to_owned));
    }
    let help = text(&start("secret --help").output().unwrap());
    let listed = help.split_once("Commands:\n").unwrap().1.lines().take_while(|line| !line.is_empty());
    for name in
        listed.filter_map(|line| line.strip_prefix("  ")?.split(' ').next()).filter(|name| !["", "help"].contains(name))
    {
        assert!(driven.contains(name), "{name} is not driven");
    }
}

fn drive_tools(mut bridge: Command, user: &User, site: &Site) {
    let log = std::fs::File::create(user.beside("home/bridge.log")).unwrap();
    let mut client = Client::start(bridge.env_remove("CLAUDE_PROJECT_DIR").stderr(log));
    let calls = [
        ("create-secret", json!({"name": "MCP", "value": VALUE, "domain": site.domain}), true),
        ("create-secret", json!({"name": "MCP", "value": VALUE}), false),
        ("create-secret", json!({"name": format!("A={VALUE}"), "value": VALUE}), false),
        ("create-secret", json!({"name": "LIST", "value": [VALUE]}), false),
        ("import-env", json!({"content": format!("C={VALUE}"), "preview": true}), true),
        ("import-env", json!({"file": "leak.env"}), true),
        ("import-env", json!({"content": VALUE}), false),
        ("update-secret", json!({"name": "MCP", "value": VALUE}), true),
        ("renew-secret", json!({"name": "MCP"}), true),
        ("list-secrets", json!({}), true),
        ("get-secret", json!({"name": "MCP"}), true),
        ("get-secret", json!({"name": "MCP", "reveal": true}), true),
        ("export-env", json!({"format": "csv"}), true),
        ("export-env", json!({"reveal": true}), true),
        ("call-with-secret", json!({"name": "MCP", "url": site.url("/"), "headers": {"x-key": "{{secret}}"}}), true),
        ("delete-secret", json!({"name": "MCP"}), true),
        ("get-status", json!({}), true),
        ("get-active-rules", json!({}), true),
        ("sleep-session", json!({}), true),
        ("wake-session", json!({}), true),
        ("session-status", json!({}), true),
        ("byebye", json!({}), true),
    ];
    for tool in client.request("tools/list", json!({}))["result"]["tools"].as_array().unwrap() {
        assert!(calls.iter().any(|(name, ..)| tool["name"] == *name), "{} is not driven", tool["name"]);
    }
    for (tool, arguments, succeeds) in calls {
        let answer = client.call(tool, arguments.clone());
        assert_eq!(answer["error"].is_null(), succeeds, "{tool}: {answer:#}");
        check(tool, &answer.to_string(), arguments["reveal"] == true);
    }
}

fn drive_pages(service: &Service) {
    let browser = Browser::signed_in(service, &service.admin);
    let made = browser.post("/vault", &format!("name=PAGE&value={VALUE}"));
    let address = made.headers["location"][0].as_str().unwrap();
    for page in [
        "/vault",
        "/vault?show=deleted",
        address,
        "/vault/rules",
        "/vault/access",
        "/vault/log?check=true",
        "/api/v1/metrics",
    ] {
        let response = browser.get(page);
        assert_eq!(response.status, 200, "{page}");
        check(page, &format!("{response:?}"), false);
    }
    for (page, fields, status) in [
        ("/vault", format!("name=PAGE&value={VALUE}"), 409),
        (address, format!("intent=update&domain=other.test&value={VALUE}"), 403),
        (address, "intent=reveal".to_owned(), 403),
        (address, format!("intent=reveal&own_token={}", service.admin), 200),
    ] {
        let response = browser.post(page, &fields);
        assert_eq!(response.status, status, "{fields}");
        check(page, &format!("{response:?}"), status == 200);
    }
    let malformed = json!({"version": 1, "claims": {}, "request": {"create": VALUE}}).to_string();
    check("the API", &service.api("/vault", &["--json", &malformed]).body, false);
}

#[test]
fn planted_values_are_found_nowhere_but_where_they_were_asked_for() {
    let (site, webhook) = (Site::echo(), Site::echo());
    let operator = User::with(&[("../home/config.toml", &format!("[vault]\nprivate_domains = [\"{}\"]", site.domain))]);
    let (service, [alone, in_team]) = (Service::start_as(operator, &[]), [(); 2].map(|()| User::with(&[])));
    approve(&service, &service.admin, &in_team);
    let (locally, remotely) =
        (|line: &str| command(&alone, line), |line: &str| remote(&service, &service.admin, &in_team, line));
    for (user, start) in [(&alone, &locally as &dyn Fn(&str) -> Command), (&in_team, &remotely)] {
        user.write(&[("leak.env", &format!("LEAK={VALUE}\n")), ("../asked/.keep", "")]);
        drive_commands(start, &site, &webhook);
        drive_tools(start("mcp --toolsets secrets"), user, &site);
        assert_eq!(user.read("../asked/one"), VALUE);
        is_in_no_file(&user.beside("home"), VALUE);
    }
    drive_pages(&service);
    is_in_no_file(&service.operator.beside(""), VALUE);
    let notices: Vec<_> = webhook.requests.try_iter().collect();
    assert!(!notices.is_empty() && site.requests.try_iter().all(|request| request.contains(VALUE)));
    check("the notices", &notices.concat(), false);
}
