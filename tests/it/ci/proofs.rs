//! What is asked of a fix, and of any other change.

use std::fs;
use std::process::Command;

use super::runner::{Job, commit_id, github, gitlab, gitlab_merged_results, open_topic};
use crate::shop::{BUGGY, FIXED, NEW_TEST, OLD_TESTS, SOURCE, TESTS};
use crate::support::{User, stdout_of};

const BROKEN: &str = "exports.price = () => 0;\n";
const ONE_RUN: &str = "[prove]\nrepeat = 1\n";

fn shop() -> User {
    let user = crate::shop::shop();
    user.write(&[("fixseal.toml", ONE_RUN)]).commit();
    user
}

#[test]
fn a_fix_is_proven_against_its_merge_base_and_the_key_reaches_no_artifact_or_log() {
    let user = shop();
    let key = stdout_of(Command::new("openssl").args(["genpkey", "-algorithm", "ed25519"]));
    let prying = "console.log(process.env, 'seen from the sandbox');\n";
    open_topic(&user, &[(SOURCE, FIXED), (TESTS, &format!("{OLD_TESTS}{NEW_TEST}{prying}"))]);
    user.write(&[("later.js", "// Somebody else's work.\n")]).commit();

    let job = Job::run(&user, github(&user, "fix(price): stop at 0", &[]).env("FIXSEAL_SIGNING_KEY", &key));
    let job = job.ends(0, "Marked as a fix by `fix:` in its title, and proven.");
    assert_eq!((job.output("verdict"), &job.step_summary), (Some("proven"), &job.file("summary.md")));
    assert!(
        job.file("junit.xml").contains("is never negative") && job.file("findings.sarif").contains("\"results\": []")
    );
    let record = job.record(&user);
    assert_eq!(record["base_commit"], commit_id(&user, "topic~1"));
    assert_eq!(record["evidence"]["change"]["fix_files"], serde_json::json!([SOURCE]));
    assert!(record["ephemeral_key"].is_null());
    let mut check = user.command(&["proof", "check", job.proofs()[0].to_str().unwrap(), "--tree", "topic"]);
    stdout_of(check.env("FIXSEAL_SIGNING_KEY", &key));

    let files = ignore::Walk::new(&job.results).filter_map(|entry| fs::read_to_string(entry.unwrap().path()).ok());
    let everything: String = files.chain([job.log.clone()]).collect();
    assert!(everything.contains("seen from the sandbox") && !everything.contains(key.lines().nth(1).unwrap()));
    assert!(!user.beside("home/keys").exists());
}

#[test]
fn a_feature_only_must_not_regress_until_it_is_marked_as_a_fix() {
    let user = shop();
    let test = "test(\"adds tax\", () => assert.equal(require(\"../price.js\").withTax(10), 12));\n";
    let source = format!("{BUGGY}exports.withTax = (net) => net * 1.2;\n");
    open_topic(&user, &[(SOURCE, &source), (TESTS, &format!("{OLD_TESTS}{test}"))]);
    let job = Job::run(&user, &mut github(&user, "feat: add tax", &["enhancement"])).ends(0, "only must not regress");
    assert_eq!(job.output("verdict"), Some("not_reproduced"));

    let job = Job::run(&user, &mut gitlab(&user, "Add tax", "backend,type::bug"));
    assert_eq!(job.ends(1, "by the label `bug`, but no test shows the bug").failed_cases(), ["tests"]);
}

#[test]
fn a_refactor_passes_and_without_a_secret_its_proof_says_that_the_key_is_ephemeral() {
    let user = shop();
    user.run(&["key", "public"]);
    let renamed =
        [(SOURCE, "exports.price = require(\"./net.js\").net;\n"), ("net.js", "exports.net = (a, b) => a - b;\n")];
    open_topic(&user, &renamed);
    user.write(&[("later.js", "// Somebody else's work.\n")]).commit();
    let job = Job::run(&user, &mut gitlab_merged_results(&user, "refactor: split", "")).ends(0, "**ephemeral** key");
    let record = job.record(&user);
    assert_eq!((&record["ephemeral_key"], &record["base_commit"]), (&true.into(), &commit_id(&user, "topic~1").into()));

    let folder = job.proofs().remove(0);
    assert!(fs::read_to_string(folder.join("summary.md")).unwrap().contains("The key is ephemeral"));
    let check = user.run(&["proof", "check", folder.to_str().unwrap(), "--require", "no-regression"]);
    assert!(check.code == 1 && check.at("/problem").contains("ephemeral"), "{check:#?}");
    assert!(job.file("summary.md").contains("is not set, so an ephemeral key"));
    let own_key = folder.join("key.pem");
    let with_own_key = ["proof", "check", folder.to_str().unwrap(), "--key", own_key.to_str().unwrap()];
    assert!(user.run(&with_own_key).at("/problem").contains("--require no-regression"));
    let check = user.run(&[&with_own_key[..], &["--require", "no-regression"]].concat());
    assert!(check.code == 0 && check.json["ephemeral_key"] == true, "{check:#?}");
}

#[test]
fn a_check_that_passes_names_the_broken_tests_that_were_rewritten() {
    let user = shop();
    open_topic(&user, &[(SOURCE, BROKEN), (TESTS, &OLD_TESTS.replace("3), 7", "3), 0"))]);
    let job =
        Job::run(&user, &mut github(&user, "refactor: simplify", &[])).ends(0, "forbid it with the `strict` policy");
    let summary = job.file("summary.md");
    let line = summary.lines().find(|line| line.starts_with("- `tests`")).unwrap();
    assert!(line.contains("takes the discount off") && !line.contains("Nothing did"), "{line}");
}

#[test]
fn a_change_to_the_docs_passes() {
    let user = shop();
    open_topic(&user, &[("README.md", "# Shop\n")]);
    let job = Job::run(&user, &mut github(&user, "docs: fix a typo", &[])).ends(0, "1 passing on both sides");
    for text in [job.file("summary.md"), job.log] {
        assert!(text.contains("need not fix anything") && !text.contains("the bug"), "{text}");
    }
}

#[test]
fn a_command_that_finds_no_test_passes_only_if_nothing_went_wrong() {
    let manifest = r#"{"scripts": {"test": "node smoke.js"}}"#;
    let smoke = ("smoke.js", "require('./price.js');\n");
    let user = User::with(&[("package.json", manifest), smoke, (SOURCE, BUGGY), ("fixseal.toml", ONE_RUN)]);
    open_topic(&user, &[(SOURCE, FIXED)]);
    Job::run(&user, &mut github(&user, "Tidy up", &[])).ends(0, "Found no tests of `node`");
    open_topic(&user, &[(SOURCE, "process.exitCode = 1;\n")]);
    Job::run(&user, &mut github(&user, "Tidy up", &[])).ends(2, "reported no tests");
}

/// The branch starts before the base branch made its settings stricter, and loosens them further.
#[test]
fn a_pull_request_is_held_to_the_base_branchs_settings_and_policy() {
    let user = shop();
    let loose = "[prove]\nrepeat = 1\npolicy = 'default'\ncommand = 'node --test other.js'\n[ci]\nfix_labels = []\n";
    let rewritten = OLD_TESTS.replace("3), 7", "3), 0");
    open_topic(
        &user,
        &[(SOURCE, BROKEN), (TESTS, &rewritten), ("fixseal.toml", loose), ("policy.toml", "forbid = []\n")],
    );
    let strict = "[prove]\nrepeat = 1\npolicy = 'policy.toml'\n[ci]\nfix_labels = ['defect']\n";
    user.write(&[("fixseal.toml", strict), ("policy.toml", "forbid = ['expectations_changed']\n")]).commit();

    let job = Job::run(&user, &mut gitlab(&user, "Make it free", "defect")).ends(1, "forbids the caveat");
    let evidence = &job.record(&user)["evidence"];
    assert_eq!(evidence["require"], "fix");
    assert!(!evidence["commands"].to_string().contains("other.js"));
}

#[test]
fn a_regression_fails_however_much_of_the_change_is_in_another_project() {
    let user = shop();
    let test =
        "import unittest\n\nclass Tool(unittest.TestCase):\n    def test_runs(self):\n        self.assertTrue(1)\n";
    user.write(&[("test_tool.py", test)]).commit();
    open_topic(&user, &[(SOURCE, BROKEN), ("a.py", "A = 1\n"), ("b.py", "B = 1\n")]);
    let job = Job::run(&user, &mut github(&user, "Add tools", &[])).ends(1, "## Tests of python: `not_reproduced`");
    assert_eq!((job.proofs().len(), job.output("verdict")), (2, Some("regressed")));
    assert!(job.failed_cases()[1].contains("takes the discount off"));
}

#[test]
fn titles_labels_and_test_names_stay_text_in_a_jobs_log_and_reports() {
    const HOSTILE: &str = "<img src=x> ]]> ` [a](https://e.test) ##[error]a\n::error::b\n# c $(touch title-ran)";
    let user = shop();
    let text = serde_json::json!(HOSTILE);
    let test = format!("test({text}, () => {{ throw new Error({text}); }});\n");
    open_topic(&user, &[(SOURCE, FIXED), (TESTS, &format!("{OLD_TESTS}{test}"))]);
    let job = Job::run(&user, &mut github(&user, &format!("fix: {HOSTILE}"), &[HOSTILE])).ends(1, "`not_fixed`");

    assert!(job.failed_cases()[1].contains("<img src=x> ]]>"), "{:?}", job.failed_cases());
    let summary = job.file("summary.md");
    let markup = pulldown_cmark::Parser::new(&summary).filter_map(|event| match event {
        pulldown_cmark::Event::Html(_) | pulldown_cmark::Event::InlineHtml(_) => Some("html"),
        pulldown_cmark::Event::Start(pulldown_cmark::Tag::Link { .. }) => Some("link"),
        pulldown_cmark::Event::Start(pulldown_cmark::Tag::Heading { .. }) => Some("heading"),
        _ => None,
    });
    assert_eq!(markup.collect::<Vec<_>>(), ["heading", "heading"], "{summary}");

    let token = job.log.lines().next().unwrap().strip_prefix("::stop-commands::").unwrap();
    assert!(token.len() == 32 && job.log.ends_with(&format!("\n::{token}::\n")), "{}", job.log);
    assert!(job.log.contains("##[error]a") && job.log.matches(token).count() == 2);
    assert_eq!(user.git(&["status", "--porcelain"]), "");
}
