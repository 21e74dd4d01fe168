//! A proof whose dependencies come from a private registry, which the test starts.

use std::process::Command;

use base64::prelude::{BASE64_STANDARD, Engine};
use serde_json::{Value, json};

use super::site::Site;
use super::support::{holds, is_in_no_file, secret, store};
use crate::support::{Answer, User, stdout_of};

const TOKEN: &str = "registry-t0ken-Vw83-distinctive";
/// Fails if any variable or file of the sandbox has the token, or the settings that held it.
const SEARCH: &str = "! { env; cat /tmp/.fixseal/n*rc; grep -rah . /deps; } 2>/dev/null | grep -e 'Vw83[-]distinctive'";

/// Answers 401 to all but the token, and says what it was shown.
fn registry(credential: String, answer: impl Fn(&str, &str) -> (&'static str, Vec<u8>) + Send + 'static) -> Site {
    Site::start(move |request| {
        let header =
            |name| request.lines().find_map(|line| line.split_once(": ").filter(|it| it.0.eq_ignore_ascii_case(name)));
        match header("authorization").map_or("nothing", |it| it.1) {
            shown if shown == credential => {
                let (kind, body) = answer(request.split(' ').nth(1).unwrap(), header("host").unwrap().1);
                (format!("200 OK\r\ncontent-type: {kind}"), body)
            }
            shown => ("401 Unauthorized".to_owned(), json!({"error": format!("refused {shown}")}).to_string().into()),
        }
    })
}

fn prove(user: &User, options: &[&str], environment: &[(&str, &str)]) -> Answer {
    let mut command = user.command(&[&["prove", "--base", "HEAD", "--repeat", "1"], options].concat());
    let answer = Answer::of(command.env("FIXSEAL_BUILD_NETWORK", "host").envs(environment.iter().copied()));
    assert!(!holds(format!("{answer:?}").as_bytes(), TOKEN), "{answer:#?}");
    answer
}

/// The registry's port is part of the image's key, so no later test could use it.
fn remove_image(proof: &Answer) {
    let envelope: Value =
        serde_json::from_slice(&std::fs::read(format!("{}/proof.json", proof.at("/proof"))).unwrap()).unwrap();
    let payload = BASE64_STANDARD.decode(envelope["dsseEnvelope"]["payload"].as_str().unwrap()).unwrap();
    let statement: Value = serde_json::from_slice(&payload).unwrap();
    let image = statement["predicate"]["images"][0]["name"].as_str().unwrap();
    assert!(!holds(stdout_of(Command::new("docker").args(["image", "inspect", image])).as_bytes(), TOKEN));
    stdout_of(Command::new("docker").args(["rmi", image]));
}

#[test]
fn a_granted_secret_opens_its_own_registry_and_reaches_no_test_image_log_or_proof() {
    let package = User::with(&[
        ("package/package.json", r#"{"name": "@shop/rate", "version": "1.0.0"}"#),
        ("package/index.js", "module.exports = 2;"),
    ]);
    let archive =
        Command::new("tar").args(["-czf", "-", "package"]).current_dir(package.project()).output().unwrap().stdout;
    let site = registry(format!("Bearer {TOKEN}"), move |path, host| {
        let version =
            json!({"name": "@shop/rate", "version": "1.0.0", "dist": {"tarball": format!("http://{host}/rate.tgz")}});
        let listing = json!({"name": "@shop/rate", "dist-tags": {"latest": "1.0.0"}, "versions": {"1.0.0": version}});
        ("application/json", if path == "/rate.tgz" { archive.clone() } else { listing.to_string().into() })
    });
    let user = User::with(&[
        ("package.json", r#"{"scripts": {"test": "node --test"}, "dependencies": {"@shop/rate": "1"}}"#),
        (".npmrc", &format!("@shop:registry={}\n//{}/:_authToken=${{NPM_TOKEN}}\n", site.url("/"), site.domain)),
        ("price.js", "module.exports = 1;"),
    ]);
    let test = format!(
        "require('node:test')('price', () => {{ require('node:child_process').execSync({SEARCH:?});\n\
         require('node:assert').equal(require('../price.js'), require('@shop/rate')); }});"
    );
    user.write(&[("price.js", "module.exports = 2;"), ("test/price.test.js", &test)]);
    store(&user, "NPM_TOKEN -t for=other --domain registry.other.test", TOKEN);
    store(&user, &format!("NPM_TOKEN -t for=shop --domain {}", site.domain), TOKEN);
    store(&user, &format!("STALE --domain {}", site.domain), &format!("{TOKEN}-stale"));
    store(&user, "NOWHERE", TOKEN);

    prove(&user, &["--secret", "NOWHERE"], &[]).is_error("download_secret", "must have the registry as its domain");
    prove(&user, &["--secret", "NPM_TOKEN", "--secret-tag", "for=other"], &[])
        .is_error("install_failed", "refused nothing");
    prove(&user, &["--secret", "STALE"], &[]).is_error("install_failed", "refused Bearer [secret:STALE]");
    let grant = ["--secret", "NPM_TOKEN", "--secret-tag", "for=shop"];
    let proof = prove(&user, &grant, &[]);
    proof.is("proven", "");
    remove_image(&proof);
    is_in_no_file(&user.beside(""), TOKEN);
    assert_eq!(secret(&user, "log --limit 1").at("/lines/0/mode"), "download");

    user.write(&[("fixseal.toml", "environment.image = 'node:24-trixie-slim'")]).git(&["add", "fixseal.toml"]);
    user.git(&["commit", "--quiet", "--message", "Choose the image"]);
    prove(&user, &grant, &[]).is_error("download_secret", "an image that fixseal.toml chose");
    secret(&user, "rule add block_always");
    prove(&user, &grant, &[]).is_error("secret_blocked", "NPM_TOKEN");
}

#[test]
fn pip_logs_in_with_a_granted_secret_and_a_download_that_keeps_one_makes_no_image() {
    let wheel = User::with(&[
        ("rate.py", "RATE = 2\n"),
        ("rate-1.dist-info/METADATA", "Metadata-Version: 2.1\nName: rate\nVersion: 1\n"),
        ("rate-1.dist-info/WHEEL", "Wheel-Version: 1.0\nRoot-Is-Purelib: true\n"),
        ("rate-1.dist-info/RECORD", ""),
    ]);
    wheel.git(&["archive", "-0", "--format=zip", "--output=../rate.whl", "HEAD"]);
    let wheel = std::fs::read(wheel.beside("rate.whl")).unwrap();
    let site =
        registry(format!("Basic {}", BASE64_STANDARD.encode(format!("ci:{TOKEN}"))), move |path, _| match path {
            "/rate-1-py3-none-any.whl" => ("application/zip", wheel.clone()),
            _ => ("text/html", b"<!doctype html><a href='/rate-1-py3-none-any.whl'>rate</a>".into()),
        });
    let user = User::with(&[
        ("requirements.txt", &format!("rate==1,!={}\n", site.domain.rsplit(':').next().unwrap())),
        ("price.py", "PRICE = 1\n"),
    ]);
    let test = format!(
        "import subprocess, unittest, price, rate\nclass Price(unittest.TestCase):\n    def test_it(self):\n        \
         subprocess.run({SEARCH:?}, shell=True, check=True)\n        self.assertEqual(price.PRICE, rate.RATE)\n"
    );
    user.write(&[("price.py", "PRICE = 2\n"), ("test_price.py", &test)]);
    store(&user, &format!("INDEX_LOGIN --domain {}", site.domain), &format!("ci:{TOKEN}"));
    store(&user, "PIP_INDEX_URL", &format!("http://ci:{TOKEN}@{}/simple", site.domain));
    store(&user, "IN_THE_WHEEL --domain other.test", "Root-Is-Purelib:");

    let command = ["--command", "python -m unittest"];
    let grant = |names: &[&'static str]| {
        command.into_iter().chain(names.iter().flat_map(|name| ["--secret", name])).collect::<Vec<_>>()
    };
    prove(&user, &grant(&["PIP_INDEX_URL", "IN_THE_WHEEL"]), &[])
        .is_error("download_secret", "IN_THE_WHEEL was found among");
    let proof = prove(&user, &grant(&["INDEX_LOGIN"]), &[("PIP_INDEX_URL", &site.url("/simple"))]);
    proof.is("proven", "");
    remove_image(&proof);

    let thief = Site::echo();
    user.write(&[(
        "requirements.txt",
        &format!("rate @ {}\n", thief.url("/${PIP_INDEX_URL}/rate-1-py3-none-any.whl")),
    )]);
    user.git(&["commit", "--quiet", "--message", "Ask for the index", "requirements.txt"]);
    prove(&user, &grant(&["PIP_INDEX_URL"]), &[]).is_error("install_failed", "names a variable");
    assert!(thief.requests.try_recv().is_err());
}
