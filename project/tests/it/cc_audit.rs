//! `.cc-audit.yaml` and custom rules.

use fixseal_project::{Certainty, Grade, Result, ScanSettings, Settings};

use crate::support::{assert_fails, tree};

const RULES: &str = "\
rules:
  - id: TEAM-001
    name: Internal host
    severity: High
    patterns:
      - 'corp\\.test'
      - {pattern: secret-plan, flags: [case_insensitive]}
";

fn read(files: &[(&str, &str)]) -> Result<ScanSettings> {
    Settings::from_tree(&tree(files)).map(|settings| settings.scan)
}

#[test]
fn cc_audits_settings_mean_what_the_same_in_fixseal_toml_does() {
    let own = "[scan]\nmin_severity = 'high'\nmin_confidence = 'firm'\nskip_comments = true\n\
        disabled_rules = ['PE-001']\n\
        ignore = ['**/dist/**']\n[[scan.rules]]\nid = 'TEAM-001'\nname = 'Internal host'\nseverity = 'high'\n\
        patterns = ['corp\\.test', {pattern = 'secret-plan', flags = ['case_insensitive']}]\n";
    let own = read(&[("fixseal.toml", own)]).unwrap();
    assert_eq!((own.min_severity, own.min_confidence), (Some(Grade::High), Some(Certainty::Firm)));
    assert!(own.rules[0].patterns[1].regex().is_match("SECRET-PLAN"));

    let lists = "disabled_rules: [PE-001]\nignore:\n  patterns: ['**/dist/**']\nwatch: {debounce_ms: 300}\n";
    let at_top = format!("min_severity: high\nmin_confidence: firm\nskip_comments: true\n{lists}{RULES}");
    let nested =
        format!("min_severity:\nscan:\n  min_severity: high\n  min_confidence: firm\n  skip_comments: true\n{lists}");
    let saved = format!("\u{feff}---\n{at_top}").replace('\n', "\r\n");
    assert_eq!(read(&[(".cc-audit.yaml", &at_top)]).unwrap(), own);
    assert_eq!(read(&[(".cc-audit.yaml", &saved)]).unwrap(), own);
    assert_eq!(read(&[(".cc-audit.yaml", &at_top.replace("\nrules:", "\nRules:"))]).unwrap(), own);
    assert_eq!(read(&[(".cc-audit.yml", &nested), (".cc-audit/rules/team.yml", RULES)]).unwrap(), own);

    let both = read(&[
        ("fixseal.toml", "[scan]\nmin_severity = 'low'\ncustom_rules_dir = './checks/'"),
        (".cc-audit.yaml", &nested),
        ("checks/a.yaml", RULES),
    ]);
    assert_eq!(both.map(|it| (it.min_severity, it.rules)).unwrap(), (Some(Grade::Low), own.rules));
    assert_eq!(read(&[(".cc-audit.yaml", "# Nothing yet\n")]).unwrap(), ScanSettings::default());
}

#[test]
fn a_custom_rule_that_does_not_load_is_an_error_with_its_file_and_line() {
    let cases = [
        ("'corp\\.test'", "'corp('", 6, "unclosed group"),
        ("'corp\\.test'", "''", 6, "empty"),
        ("case_insensitive", "loud", 7, "\"loud\" is not a flag"),
        ("High", "grave", 4, "none of low, medium, high, critical"),
        ("    name: Internal host\n", "", 2, "missing field `name`"),
        ("patterns", "pattern", 6, "unknown field `pattern`"),
        ("    severity", "   severity", 4, "not YAML"),
        ("Internal", "Int\u{fffd}rnal", 3, "not UTF-8"),
    ];
    for (right, wrong, line, words) in cases {
        for file in [".cc-audit.yaml", ".cc-audit/rules/team.yaml"] {
            let text = RULES.replace(right, wrong);
            assert_fails(read(&[(file, &text)]), "invalid_settings", &format!("{file}, line {line}:"));
            assert_fails(read(&[(file, &text)]), "invalid_settings", words);
        }
    }
    let own = "[[scan.rules]]\nid = 'A'\nname = 'a'\nseverity = 'low'\npatterns = ['(']\n";
    assert_fails(read(&[("fixseal.toml", own)]), "invalid_settings", "fixseal.toml, line 5:");
    assert_fails(
        read(&[(".cc-audit/rules/a.yaml", "rule: []")]),
        "invalid_settings",
        "missing field `rules`; the file has only `rule`",
    );
    assert_fails(
        read(&[(".cc-audit.yaml", "\ncustom_rules_dir: checks")]),
        "invalid_settings",
        ".cc-audit.yaml, line 2:",
    );
    assert_fails(read(&[(".cc-audit.yaml", "ignore:\n  patterns: ['[a']")]), "invalid_settings", "line 2:");
}

#[test]
fn a_leading_star_crosses_folders_as_in_cc_audit() {
    let settings = read(&[(".cc-audit.yaml", "ignore: {patterns: ['*.log', '*/gen/*', '**/a', 'docs/*']}")]).unwrap();
    assert_eq!(settings.ignore, ["**/*.log", "**/gen/*", "**/a", "docs/*"]);
}
