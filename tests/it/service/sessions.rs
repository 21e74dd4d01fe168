//! Signing in, and what a cookie may do.

use std::fs;

use super::support::{Response, Service};

const OWN_PAGE: &str = "Sec-Fetch-Site: same-origin";

/// Sends what a browser would, through curl.
pub(crate) struct Browser<'a> {
    service: &'a Service,
    cookie: String,
}

impl<'a> Browser<'a> {
    pub(crate) fn signed_in(service: &'a Service, token: &str) -> Self {
        let answer = sign_in(service, token, "", &[OWN_PAGE]);
        Self { service, cookie: header(&answer, "set-cookie").split(';').next().unwrap().to_owned() }
    }

    pub(crate) fn get(&self, path: &str) -> Response {
        self.send(path, &[])
    }

    fn send(&self, path: &str, args: &[&str]) -> Response {
        self.service.curl(path, &[&["--cookie", &format!("other=é; {}", self.cookie)], args].concat())
    }

    fn form_token(&self) -> String {
        self.get("/jobs").body.split_once("name=\"form_token\" value=\"").unwrap().1[..64].to_owned()
    }

    pub(crate) fn post(&self, path: &str, fields: &str) -> Response {
        self.send(path, &["--header", OWN_PAGE, "--data", &format!("form_token={}&{fields}", self.form_token())])
    }
}

fn sign_in(service: &Service, token: &str, next: &str, headers: &[&str]) -> Response {
    let (token, next) = (format!("token={token}"), format!("next={next}"));
    let headers = headers.iter().flat_map(|header| ["--header", header]);
    service
        .curl("/sign-in", &headers.chain(["--data-urlencode", &token, "--data-urlencode", &next]).collect::<Vec<_>>())
}

fn header<'a>(response: &'a Response, name: &str) -> &'a str {
    response.headers[name][0].as_str().unwrap_or_default()
}

#[track_caller]
fn is_page(response: &Response, status: u16, text: &str) {
    assert_eq!((response.status, header(response, "content-type")), (status, "text/html; charset=utf-8"));
    assert!(response.body.contains(text), "{}", response.body);
    let policy = header(response, "content-security-policy");
    assert!(policy.starts_with("default-src 'none'") && !policy.contains("unsafe"), "{policy}");
}

#[test]
fn every_page_needs_a_session_and_signing_in_leads_only_to_the_servers_own() {
    let service = Service::start(&["--url", "https://fixseal.team.test"]);
    let pages = ["/jobs", "/jobs/1", "/jobs/1/findings", "/proofs", "/proofs/1", "/proofs/1/tests", "/proofs/1/file"];
    for page in pages.into_iter().chain(["/tokens"]) {
        let answer = service.curl(&format!("{page}?name=a"), &[]);
        assert_eq!(header(&answer, "location"), format!("/sign-in?next={}%3Fname%3Da", page.replace('/', "%2F")));
    }
    let leads_to = |next| header(&sign_in(&service, &service.admin, next, &[OWN_PAGE]), "location").to_owned();
    assert_eq!(leads_to("/proofs?project=a%20b"), "/proofs?project=a%20b");
    for next in
        ["https://other.test", "//other.test", "/\\other.test", "/\t/other.test", "/\r\nA: b", "javascript:1", ""]
    {
        assert_eq!(leads_to(next), "/jobs", "{next:?}");
    }
    is_page(&sign_in(&service, "fxs_mistyped", "", &[OWN_PAGE]), 403, "does not know this token");

    let cookie = |headers: &[&str]| {
        let answer = sign_in(&service, &format!(" {}\n", service.admin), "", headers);
        let (name, rest) = header(&answer, "set-cookie").split_once('=').unwrap();
        format!("{name}{}", &rest[64..])
    };
    let (port, flags) = (service.url.rsplit(':').next().unwrap(), "Max-Age=43200; Path=/; HttpOnly; SameSite=Lax");
    let proxied = "Origin: https://fixseal.team.test";
    assert_eq!(cookie(&[&format!("Origin: {}", service.url)]), format!("fixseal-{port}; {flags}"));
    assert_eq!(cookie(&[proxied, "Host: fixseal.team.test"]), format!("fixseal; {flags}; Secure"));
    assert_eq!(cookie(&[proxied]), format!("fixseal-{port}; {flags}; Secure"));

    let browser = Browser::signed_in(&service, &service.admin);
    is_page(&browser.get("/jobs"), 200, "FIXSEAL_SERVER=https://fixseal.team.test");
    is_page(&browser.get("/nothing"), 404, "no page at this address");
    is_page(&browser.get("/proofs/1"), 404, "There is no proof with this id.");
    is_page(&browser.get("/jobs?limit=many"), 400, "cannot use");
    is_page(&browser.get("/sign-out"), 405, "cannot be opened");
    is_page(&browser.send("/jobs", &["--header", "Host: rebound.test"]), 403, "--url");
}

#[test]
fn a_cookie_only_reads_the_api_and_ends_with_sign_out_or_its_token() {
    let service = Service::start(&[]);
    let (admin, token) = (Browser::signed_in(&service, &service.admin), service.token("reader", "read"));
    assert_eq!([admin.get("/api/v1/tokens").status, admin.send("/api/v1/jobs", &["--head"]).status], [200, 200]);
    for (method, route) in
        [("POST", "/tokens"), ("DELETE", "/tokens/reader"), ("POST", "/jobs"), ("POST", "/jobs/1/cancel")]
    {
        let request = ["-X", method, "--header", OWN_PAGE, "--json", r#"{"name": "more", "role": "admin"}"#];
        admin.send(&format!("/api/v1{route}"), &request).is_refusal(401, "unauthorized", "");
    }
    let secret = admin.cookie.split_once('=').unwrap().1;
    service.api_as(secret, "/jobs", &[]).is_refusal(401, "unauthorized", "");
    admin.send("/api/v1/jobs", &["--oauth2-bearer", "fxs_mistyped"]).is_refusal(401, "unauthorized", "");
    for file in ["fixseal.db", "fixseal.db-wal"] {
        assert!(!String::from_utf8_lossy(&fs::read(service.folder().join(file)).unwrap()).contains(secret));
    }

    let [leaving, staying] = [(); 2].map(|()| Browser::signed_in(&service, &token));
    let statuses = |browser: &Browser| ["/jobs", "/api/v1/jobs"].map(|path| browser.get(path).status);
    assert!(header(&leaving.post("/sign-out", ""), "set-cookie").contains("=; Max-Age=0;"));
    assert_eq!([statuses(&leaving), statuses(&staying)], [[303, 401], [200, 200]]);
    is_page(&staying.get("/tokens"), 403, "needs admin");
    for form in ["/tokens", "/tokens/revoke"] {
        is_page(&staying.post(form, &format!("name=admin&role=admin&own_token={token}")), 403, "needs admin");
    }
    is_page(&staying.post("/jobs/1/cancel", ""), 403, "needs submit");
    assert_eq!(admin.post("/tokens/revoke", "name=reader").status, 303);
    service.token("reader", "read");
    assert_eq!(statuses(&staying), [303, 401], "a new token of the same name revives nothing");
}

#[test]
fn no_form_works_from_another_site_or_another_session() {
    let service = Service::start(&[]);
    let [browser, other] = [(); 2].map(|()| Browser::signed_in(&service, &service.admin));
    let own_origin = format!("Origin: {}", service.url);
    let elsewhere = [
        ["Sec-Fetch-Site: cross-site", &own_origin],
        ["Sec-Fetch-Site: same-site", &own_origin],
        [OWN_PAGE, "Origin: http://127.0.0.1:1"],
        [OWN_PAGE, "Origin: null"],
        ["Sec-Fetch-Site:", "Origin:"],
    ];
    let fields = format!("name=admin&role=read&token={0}&own_token={0}", service.admin);
    let (right, wrong) = (browser.form_token(), other.form_token());
    for form in ["/sign-in", "/sign-out", "/jobs/1/cancel", "/tokens", "/tokens/revoke", "/vault/rules"] {
        let send = |[site, origin]: [&str; 2], form_token: &str| {
            browser.send(form, &["-H", site, "-H", origin, "--data", &format!("{fields}&form_token={form_token}")])
        };
        elsewhere.into_iter().for_each(|headers| is_page(&send(headers, &right), 403, "page"));
        for form_token in ["", &wrong].into_iter().filter(|_| form != "/sign-in") {
            is_page(&send([OWN_PAGE, &own_origin], form_token), 403, "not from this session");
        }
    }

    let make = |name: &str, own: &str| browser.post("/tokens", &format!("name={name}&role=read&own_token={own}"));
    is_page(&make("ci", &service.token("colleague", "admin")), 403, "not the token that you signed in with");
    is_page(&make("%3Cb%3E", &service.admin), 400, "value=\"&#60;b&#62;\"");
    is_page(&make("ci", &service.admin), 200, "Copy it now");
    is_page(&make("ci", &service.admin), 409, "revoke it first");
}
