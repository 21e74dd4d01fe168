//! Who may do what.

use std::fs;

use serde_json::json;

use super::support::Service;
use crate::support::{Answer, User};

#[test]
fn every_route_but_health_needs_a_token_of_its_role() {
    let service = Service::start(&[]);
    let [reader, submitter] = ["read", "submit"].map(|role| service.token(role, role));
    let document = service.curl("/api/v1/openapi.json", &[]).json();
    let paths = document["paths"].as_object().unwrap();
    assert!(paths.contains_key("/api/v1/proofs"), "{document:#}");
    assert_eq!(document["components"]["schemas"]["JobForm"]["additionalProperties"], false);
    for (path, methods) in paths.iter().filter(|(path, _)| *path != "/api/v1/health") {
        let route = path.replace("/api/v1", "").replace(['{', '}'], "");
        for method in methods.as_object().unwrap().keys().map(|method| method.to_uppercase()) {
            let request = ["-X", &method, "--json", r#"{"name": "intruder", "role": "admin"}"#];
            service.curl(&format!("/api/v1{route}"), &request).is_refusal(401, "unauthorized", "");
            service.api_as(&service.admin[..40], &route, &request).is_refusal(401, "unauthorized", "");
            let is_for_admins = route.starts_with("/tokens");
            assert_eq!(
                service.api_as(&reader, &route, &request).status == 403,
                method != "GET" || is_for_admins,
                "{route}"
            );
            assert_eq!(service.api_as(&submitter, &route, &request).status == 403, is_for_admins, "{route}");
        }
    }
    assert_eq!(service.curl("/api/v1/health", &[]).json(), json!({"status": "ok"}));
    service.api("/nothing", &[]).is_refusal(404, "not_found", "");
    service.api("/jobs?limit=many", &[]).is_refusal(400, "usage", "limit");
    service.api("/jobs?projekt=shop", &[]).is_refusal(400, "usage", "projekt");
    service.api("/proofs?verdict=proven", &[]).is_refusal(400, "usage", "project, commit");
}

#[test]
fn tokens_are_stored_hashed_and_stop_working_when_revoked() {
    let (service, user) = (Service::start(&[]), User::with(&[]));
    let token = service.run(&user, &["token", "create", "ci@shop"]).at("/token").to_owned();
    assert_eq!(service.api_as(&token, "/about", &[]).json()["token"]["role"], "submit");
    for file in fs::read_dir(service.folder()).unwrap().map(|entry| entry.unwrap().path()).filter(|path| path.is_file())
    {
        let text = String::from_utf8_lossy(&fs::read(&file).unwrap()).into_owned();
        assert!(!text.contains(&token[4..]) && !text.contains(&service.admin[4..]), "{file:?}");
    }
    service.operator.run(&["token", "create", "ci@shop"]).is_error("name_taken", "revoke it first");
    service.operator.run(&["token", "create", "<b>"]).is_error("usage", "letters");

    assert_eq!(service.operator.run(&["token", "revoke", "ci@shop"]).code, 0);
    Answer::of(service.command(&user, &["key", "public"]).env("FIXSEAL_TOKEN", &token))
        .is_error("unauthorized", "revoked");
    Answer::of(service.command(&user, &["key", "public"]).env_remove("FIXSEAL_TOKEN"))
        .is_error("unauthorized", "FIXSEAL_TOKEN");
    assert!(service.run(&user, &["token", "list"]).json["tokens"][1]["revoked_at"].is_string());
    assert!(!service.operator.read("../server.log").contains(&token[4..]));
}

#[test]
fn other_hosts_and_origins_are_refused_whatever_the_token() {
    let service = Service::start(&["--url", "https://fixseal.team.test"]);
    let with = |header| service.api("/jobs", &["--header", header]);
    with("Host: rebound.test").is_refusal(403, "wrong_host", "--url");
    with("Origin: https://other.test").is_refusal(403, "wrong_origin", "");
    assert_eq!([with("Host: fixseal.team.test").status, with("Origin: https://fixseal.team.test").status], [200, 200]);
}

#[test]
fn an_https_address_of_a_plain_server_is_told_the_right_one() {
    let service = Service::start(&[]);
    let mut command = service.operator.command(&["key", "public", "--server", &service.url.replace("http:", "https:")]);
    Answer::of(command.env("FIXSEAL_TOKEN", &service.admin)).is_error("server_unreachable", &service.url);
}

#[test]
fn one_server_has_a_data_folder_and_a_client_says_when_there_is_none() {
    let mut service = Service::start(&[]);
    assert!(service.operator.text(&["serve", "--help"]).1.contains("[default: 127.0.0.1:"));
    service.operator.run(&["serve", "--listen", "127.0.0.1:0"]).is_error("already_serving", "FIXSEAL_HOME");
    assert_eq!(service.signal("INT"), Some(0));
    service.run(&service.operator, &["key", "public"]).is_error("server_unreachable", &service.url);
    service.operator.run(&["key", "public", "--server", "fixseal.test:7433"]).is_error("usage", "http://HOST:PORT");
}
