//! Requests that the vault makes with a secret.

use base64::prelude::{BASE64_STANDARD, Engine};
use fixseal_vault::operations::{Call, Create, Update};
use fixseal_vault::{Domain, Draft, Standing, Witness};

use crate::site::Site;
use crate::support::{Scene, agent, consenting, named, refused, tags};

const VALUE: &str = "Call-Value-7f3a";

fn with_secret_for(domain: &str) -> Scene {
    let scene = Scene::new();
    scene.ask(Create(Draft { domain: domain.parse().ok(), ..Draft::new("KEY", VALUE) })).unwrap();
    scene
}

fn call(url: &str, headers: &[(&str, &str)]) -> Call {
    let headers = headers.iter().map(|&(name, text)| (name.to_owned(), text.to_owned())).collect();
    Call { secret: named("KEY", ""), url: url.to_owned(), method: None, headers, body: None }
}

#[test]
fn the_credential_is_added_and_masked_in_all_of_the_reply() {
    let encoded = BASE64_STANDARD.encode(format!("Bearer {VALUE}"));
    let site = Site::start(move |request| {
        (format!("401 No\r\nx-seen: {VALUE}\r\n{VALUE}: 1\r\nset-cookie: session=abc"), format!("{request} {encoded}"))
    });
    let scene = with_secret_for(&site.domain);
    let response = scene.ask(Call { body: Some("a=1".into()), ..call(&site.url("/v1?b=2"), &[]) }).unwrap();
    let request = site.requests.recv().unwrap();
    assert!(request.starts_with("POST /v1?b=2 ") && request.contains(&format!("authorization: Bearer {VALUE}\r\n")));
    assert_eq!((response.status, response.body.matches("[secret:KEY]").count()), (401, 2), "{response:?}");
    assert!(response.headers.keys().eq(["connection", "content-length", "x-seen"]));
    assert!(!format!("{response:?}").contains(VALUE));
    assert_eq!(scene.log().pop().unwrap().detail, Some(format!("POST {}", site.url(""))));

    scene.ask(call(&site.url("/"), &[("X-Api-Key", "key {{secret}}")])).unwrap();
    let request = site.requests.recv().unwrap();
    assert!(request.contains(&format!("x-api-key: key {VALUE}\r\n")) && !request.contains("authorization"));
}

#[test]
fn a_secret_goes_only_to_its_own_domain_and_follows_no_redirect_elsewhere() {
    let elsewhere = Site::echo();
    let away = elsewhere.url("/");
    let site = Site::start(move |request| match request.split(' ').nth(1).unwrap() {
        "/away" => (format!("307 There\r\nlocation: {away}"), String::new()),
        "/moved" => ("302 There\r\nlocation: /away".to_owned(), String::new()),
        _ => ("302 Again\r\nlocation: /loop".to_owned(), String::new()),
    });
    let scene = with_secret_for(&site.domain);
    let response = scene.ask(call(&site.url("/moved"), &[("X-Api-Key", "{{secret}}")])).unwrap();
    assert_eq!((response.status, &response.headers["location"]), (307, &elsewhere.url("/")));
    assert_eq!(scene.ask(call(&site.url("/loop"), &[])).unwrap().status, 302);
    assert_eq!(site.requests.try_iter().count(), 2 + 6);

    refused(scene.ask(call(&elsewhere.url("/"), &[])), "wrong_domain", &format!("only to {}", site.domain));
    refused(scene.ask(call(&format!("http://{}@{}/", site.domain, elsewhere.domain), &[])), "usage", "user name");
    for header in ["Host", "Range", "Accept-Encoding"] {
        refused(scene.ask(call(&site.url("/"), &[(header, "other.test")])), "usage", "cannot be set");
    }
    refused(scene.ask(call(&site.url("/"), &[("A", "1\r\nHost: other.test")])), "usage", "does not allow");
    refused(scene.ask(call(&site.url("/?key={{secret}}"), &[])), "usage", "only a header");
    refused(scene.ask(Call { method: Some("TRACE".into()), ..call(&site.url("/"), &[]) }), "usage", "method");
    let removal = Update { domain: Some(String::new()), ..Update::of(named("KEY", "")) };
    refused(scene.ask(removal.clone()), "approval_required", "remove the domain");
    scene.vault.perform(&consenting(Witness::Asked, agent()), removal).unwrap();
    refused(scene.ask(call(&site.url("/"), &[])), "wrong_domain", "has no domain");
    assert_eq!(elsewhere.requests.try_iter().chain(site.requests.try_iter()).count(), 0);
}

#[test]
fn a_domain_is_one_host() {
    let scene = with_secret_for("api.shop.test");
    for url in ["https://api.shop.test.other.test/", "https://x.api.shop.test/", "https://other.test/api.shop.test"] {
        refused(scene.ask(call(url, &[])), "wrong_domain", "only to api.shop.test");
    }
    refused(scene.ask(call("http://api.shop.test/", &[])), "usage", "https");
    for (given, stored) in
        [(" https://API.Shop.test/v1?a ", "api.shop.test"), ("a.test:443", "a.test:443"), ("[::1]:80", "[::1]:80")]
    {
        assert_eq!(given.parse::<Domain>().unwrap().to_string(), stored);
    }
    for bad in ["*.shop.test", "a.test b.test", "user@a.test", "a.test,b.test", ""] {
        refused(bad.parse::<Domain>(), "usage", "one host");
    }
}

#[test]
fn an_agent_cannot_change_a_domain_without_the_person() {
    for old in ["api.shop.test", ""] {
        let scene = with_secret_for(old);
        let change = Update { domain: Some("api.other.test".into()), ..Update::of(named("KEY", "")) };
        let member = consenting(Witness::InPerson, scene.remote(Standing::Member, "agent"));
        refused(scene.vault.perform(&member, change.clone()), "forbidden", "only an admin");
        let by_its_word = scene.vault.perform(&consenting(Witness::Acknowledged, agent()), change.clone());
        refused(by_its_word, "approval_required", "send KEY to api.other.test from now on");
        let changed = scene.vault.perform(&consenting(Witness::Asked, agent()), change).unwrap();
        assert_eq!(changed.secret.domain.unwrap().to_string(), "api.other.test");
    }
}

#[test]
fn a_server_calls_a_private_address_only_if_its_operator_lists_it() {
    let site = Site::echo();
    let scene = with_secret_for(&site.domain);
    scene
        .ask(Create(Draft { tags: tags("for=other"), domain: "other.test".parse().ok(), ..Draft::new("KEY", "other") }))
        .unwrap();
    let member = scene.remote(Standing::Member, "agent");
    refused(scene.vault.perform(&member, call(&site.url("/"), &[])), "wrong_domain", "private_domains");
    assert!(site.requests.try_recv().is_err());
    assert_eq!(scene.log().pop().unwrap().outcome, "wrong_domain");
    scene.configure(&format!("private_domains = [\"{}\"]", site.domain));
    assert_eq!(scene.vault.perform(&member, call(&site.url("/"), &[])).unwrap().status, 200);
}

#[test]
fn a_reply_that_cannot_be_masked_is_left_out_and_a_cut_shows_no_half_value() {
    let site = Site::start(|request| match request.split(' ').nth(1).unwrap() {
        "/packed" => ("200 OK\r\ncontent-encoding: gzip".to_owned(), "packed".to_owned()),
        "/utf-16" => ("200 OK".to_owned(), VALUE.chars().flat_map(|c| [c, '\0']).collect()),
        _ => ("200 OK".to_owned(), VALUE.repeat(200_000)),
    });
    let scene = with_secret_for(&site.domain);
    for (path, reason) in [("/packed", "cannot be masked"), ("/utf-16", "cannot be masked"), ("/long", "first MiB")] {
        let response = scene.ask(call(&site.url(path), &[])).unwrap();
        assert!(
            response.omitted.unwrap().contains(reason) && "[secret:KEY]".repeat(100_000).starts_with(&response.body)
        );
        assert_eq!(response.body.len(), if path == "/long" { 1 << 20 } else { 0 });
    }
}
