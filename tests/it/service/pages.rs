//! The web pages, in Chromium. The steps are in tests/browser.

use std::fs;
use std::process::Command;

use serde_json::{Value, json};

use super::sessions::Browser;
use super::support::Service;
use crate::support::{User, stdout_of};

const MARKUP: &str = r#"</pre>"><img src=x onerror=alert(1)><script>alert(2)</script>"#;
/// Prints TAP: one test of the bug, whose name and message are hostile, among thousands of others and much noise.
const TESTS: &str = r#"markup=$(cat test/markup.txt) long=$(printf '%0300d' 0)
printf '\033[31mred\033[0m \033[2J%s\n' "$markup"
yes "noise $long" | head -n 2000
echo 1..3003
seq 3001 | sed 's/.*/ok & - case &/'
echo 'ok 3002 - later # SKIP'
name=$(printf '%s \342\200\256 \342\200\217 %s' "$markup" "$long")
if [ "$(sh price.sh)" = 0 ]; then echo "ok 3003 - $name"; else
  printf 'not ok 3003 - %s\n  ---\n  message: wanted %s %s\n  ...\n' "$name" "$markup" "$long"
fi
"#;

/// Runs one of the scripts in tests/browser, as the admin.
pub(crate) fn in_chromium(service: &Service, script: &str, mut given: Value) {
    (given["url"], given["token"]) = (service.url.as_str().into(), service.admin.as_str().into());
    let script = format!("{}/../tests/browser/{script}", env!("CARGO_MANIFEST_DIR"));
    stdout_of(Command::new("node").arg(script).arg(given.to_string()));
}

#[test]
fn a_browser_follows_a_job_to_its_proof_and_hostile_text_stays_text() {
    let (service, user) = (Service::start(&["--jobs", "1"]), User::with(&[("price.sh", "echo -20\n")]));
    let table: String = (0..50_000).map(|row| format!("{row},one of many rows\n")).collect();
    let fix = format!("echo 0 # {MARKUP} \u{1b}[2J \u{202e}\n: {}\n", "long".repeat(1000));
    user.write(&[("test/run.sh", TESTS), ("test/markup.txt", MARKUP), ("test/pytest.ini", "[pytest]\n")]);
    user.write(&[("price.sh", &fix), ("rates.dat", &table)]);
    let submit = |project: &str, command: &str| {
        let options = json!({"image": "debian:trixie-slim", "command": command, "repeat": 1});
        service
            .submit(&user, &json!({"project": project, "commit": "0a1b2c3d".repeat(5), "options": options}), &[])
            .id()
    };
    let project = format!("{MARKUP}&state=x\u{202e}{}", "w".repeat(100));
    let (endless, hostile) = (submit("shop", "sleep 1000"), submit(&project, "sh test/run.sh"));
    user.write(&[("../work.patch", &format!("--- a/price.sh\n+++ b/price.sh\n@@ -1 +1 @@\n-{MARKUP}\n+echo 0\n"))]);
    let [tree, patch] = [("tree", "tree.tar.gz"), ("patch", "work.patch")]
        .map(|(field, file)| format!("{field}=@{}", user.beside(file).display()));
    let broken = service.api("/jobs", &["--form-string", "request={}", "--form", &tree, "--form", &patch]).id();

    let given = json!({"endless": endless, "hostile": hostile, "broken": broken, "markup": MARKUP, "project": project});
    in_chromium(&service, "proof.mjs", given);
    a_proof_is_verified_each_time_that_it_is_shown(&service, &user, &hostile);
}

fn a_proof_is_verified_each_time_that_it_is_shown(service: &Service, user: &User, id: &str) {
    let browser = Browser::signed_in(service, &service.admin);
    let page = || browser.get(&format!("/proofs/{id}")).body;
    let says = |heading: &str, text: &str| {
        let page = page();
        assert!(page.contains(&format!("<h1>{heading}</h1>")) && page.contains(text), "{page}");
        assert_eq!(page.contains("signature verified"), heading == "Proven");
    };
    let its_commands_accept_it = || {
        let page = page();
        let commands = page.split_once("id=\"check-commands\">").unwrap().1.split_once("</pre>").unwrap().0;
        let commands = commands.replace("<span>", "").replace("</span>", "").replace("&gt;", ">");
        let mut shell = Command::new("sh");
        shell.args(["-ec", &format!("fixseal() {{ \"$0\" \"$@\"; }}\n{commands}"), env!("CARGO_BIN_EXE_fixseal")]);
        shell.current_dir(user.project()).env("TMPDIR", user.beside("")).env("FIXSEAL_HOME", user.beside("home"));
        assert!(
            stdout_of(shell.env("FIXSEAL_TOKEN", &service.admin).env("no_proxy", "*")).contains("accepted: signed")
        );
    };
    its_commands_accept_it();
    assert_eq!(service.operator.run(&["key", "rotate"]).code, 0);
    says("Proven", "no longer signs with");
    its_commands_accept_it();

    let folder = service.folder().join(format!("output/{id}/proofs/{id}"));
    let with = |name: &str, change: fn(String) -> String, heading: &str, text: &str| {
        let original = fs::read_to_string(folder.join(name)).unwrap();
        fs::write(folder.join(name), change(original.clone())).unwrap();
        says(heading, text);
        fs::write(folder.join(name), original).unwrap();
    };
    with("logs/after-1.log", |log| log + "\n", "Not verified", "logs/after-1.log is missing, or is not the one");
    with("proof.json", |json| json.replace("\"sig\": \"", "\"sig\": \"AAAA"), "Not verified", "does not match");
    with("proof.json", |_| "{}".to_owned(), "This proof cannot be shown", "not a fixseal proof");
    with("proof.json", |json| json + &" ".repeat(12 << 20), "This proof cannot be shown", "at most 12.0 MiB");
    fs::remove_dir_all(service.operator.beside("home/keys/retired")).unwrap();
    says("Not verified", "not a trusted key");
}
