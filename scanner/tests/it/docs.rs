//! The pages of rules are made from the rules, and each rule's example is true.

use std::path::Path;
use std::{env, fs};

use fixseal_scanner::{Rule, rules};

use super::support::{code_outcome, outcome, scan_app, scan_sql};

fn rules_of(prefix: &str) -> impl Iterator<Item = &'static Rule> {
    rules().filter(move |rule| rule.id.starts_with(prefix))
}

fn page(introduction: &str, prefix: &str, language: &str) -> String {
    let mut page = introduction.to_owned();
    page += "\n## Rules\n\n| Id | The hole | Usual severity | CWE |\n|---|---|---|---|\n";
    for Rule { id, name, severity, cwe_ids, .. } in rules_of(prefix) {
        let cwes: Vec<String> = cwe_ids.iter().map(u32::to_string).collect();
        let (anchor, severity) = (id.to_lowercase(), format!("{severity:?}").to_lowercase());
        page += &format!("| [{id}](#{anchor}) | {name} | {severity} | {} |\n", cwes.join(", "));
    }
    for Rule { id, name, description, example, recommendation, remedy, .. } in rules_of(prefix) {
        let (example, remedy) = (example.trim_end(), remedy.trim_end());
        page += &format!(
            "\n### {id}\n\n**{name}.** {description}\n\n```{language}\n{example}\n```\n\n{recommendation}\n\n```{language}\n{remedy}\n```\n"
        );
    }
    page
}

#[test]
fn the_pages_of_rules_are_current() {
    let pages = [
        ("docs/database-rules.md", page(include_str!("introduction.md.in"), "DB-", "sql")),
        ("docs/app-rules.md", page(include_str!("app_introduction.md.in"), "APP-", "ts")),
        ("docs/agent-rules.md", super::agent_rules::page()),
    ];
    for (name, page) in pages {
        let path = Path::new(env!("CARGO_MANIFEST_DIR")).join("..").join(name);
        if env::var_os("UPDATE_DOCS").is_some() {
            fs::write(&path, &page).unwrap();
        }
        let is_current = fs::read_to_string(path).unwrap().replace("\r\n", "\n") == page.replace("\r\n", "\n");
        assert!(is_current, "{name} is stale. Run: UPDATE_DOCS=1 cargo test -p fixseal-scanner docs");
    }
}

#[test]
fn each_example_breaks_its_own_rule_and_its_remedy_mends_it() {
    for rule in rules_of("DB-") {
        let fired: Vec<String> = scan_sql(rule.example).findings().map(|finding| finding.id.clone()).collect();
        assert_eq!(fired, [rule.id]);
        assert_eq!(outcome(&scan_sql(&format!("{}\n{}", rule.example, rule.remedy))), [""; 0], "{}", rule.id);
    }
}

#[test]
fn each_example_of_app_code_breaks_its_own_rule_and_its_remedy_does_not() {
    // The first line is a comment that names the file.
    let scan = |source: &str| scan_app(&source.replacen("// ", "--- ", 1));
    for rule in rules_of("APP-") {
        let fired: Vec<_> = scan(rule.example).code.findings.into_iter().map(|it| (it.id, it.severity)).collect();
        assert_eq!(fired, [(rule.id.to_owned(), rule.severity)]);
        assert_eq!(code_outcome(&scan(rule.remedy)), [""; 0], "{}", rule.id);
    }
}
