//! The user's own rules, and remarks on settings that do not do what they seem to.

use fixseal_project::{CustomRule, ScanSettings};

use crate::finding::{Finding, Location};
use crate::rule::{Category, Rule};

const USUAL_ADVICE: &str = "Change the line, or ask whoever wrote this custom rule what it guards against.";

/// A custom rule in the form of a built-in one. Its text is leaked, so this is for a command that ends soon.
pub fn documented(custom: &CustomRule) -> Rule {
    let patterns: Vec<&str> = custom.patterns.iter().map(|it| it.regex().as_str()).collect();
    Rule {
        id: custom.id.clone().leak(),
        name: custom.name.clone().leak(),
        cwe_ids: cwe_ids(custom).leak(),
        description: message(custom).to_owned().leak(),
        recommendation: advice(custom).to_owned().leak(),
        example: patterns.join("\n").leak(),
        ..rating(custom)
    }
}

pub(super) fn custom_finding(custom: &CustomRule, location: Location, code: &str) -> Finding {
    Finding {
        id: custom.id.clone(),
        name: custom.name.clone(),
        recommendation: advice(custom).to_owned(),
        fix_hint: custom.fix_hint.clone(),
        cwe_ids: cwe_ids(custom),
        ..Finding::new(&rating(custom), &[], location, code, message(custom).to_owned())
    }
}

/// A sentence for each setting that has no effect, or another than its author would think.
pub fn remarks(settings: &ScanSettings) -> Vec<String> {
    let is_built_in = |id: &str| crate::rules().any(|it| it.id.eq_ignore_ascii_case(id));
    let is_disabled = |id: &str| {
        super::rules().any(|it| it.rule.id.eq_ignore_ascii_case(id))
            || settings.rules.iter().any(|it| it.id.eq_ignore_ascii_case(id))
    };
    let idle = settings.disabled_rules.iter().map(|id| id.trim()).filter(|id| !is_disabled(id)).map(|id| {
        match is_built_in(id) {
            true => format!(
                "`disabled_rules` has no effect on {id}, which is not about agent files. Use `[[scan.suppress]]`."
            ),
            false => format!("`disabled_rules` names {id}, but there is no such rule."),
        }
    });
    let taken = settings.rules.iter().filter(|it| is_built_in(&it.id));
    let taken = taken.map(|it| {
        format!("The custom rule {} has the id of a built-in one. Both apply; give yours another id.", it.id)
    });
    let is_no_glob =
        |it: &&String| it.starts_with(['^', '/']) || it.ends_with('$') || it.contains("\\.") || it.contains('|');
    let patterns = settings.ignore.iter().filter(is_no_glob).map(|it| {
        format!("The ignore pattern `{it}` is read as a glob from the project's root. Write it like `**/gen/**` or `**/*.log`.")
    });
    // Any other id may be an imported finding's.
    let is_misspelt =
        |id: &&str| ["DB-", "APP-"].iter().any(|it| id.to_uppercase().starts_with(it)) && !is_built_in(id);
    let suppressed = settings.suppress.iter().filter_map(|it| it.rule.as_deref()).map(str::trim).filter(is_misspelt);
    let suppressed = suppressed.map(|id| format!("A suppression names {id}, but fixseal has no such rule."));
    idle.chain(taken).chain(patterns).chain(suppressed).collect()
}

fn rating(custom: &CustomRule) -> Rule {
    Rule {
        id: "",
        name: "",
        category: Category::named(&custom.category).unwrap_or(Category::Other),
        severity: custom.severity.into(),
        confidence: custom.confidence.into(),
        cwe_ids: &[],
        description: "",
        recommendation: "",
        example: "",
        remedy: "",
    }
}

fn message(custom: &CustomRule) -> &str {
    [&custom.message, &custom.description].into_iter().find(|it| !it.is_empty()).unwrap_or(&custom.name)
}

fn advice(custom: &CustomRule) -> &str {
    [&custom.recommendation, &custom.fix_hint]
        .into_iter()
        .find(|it| !it.is_empty())
        .map_or(USUAL_ADVICE, String::as_str)
}

fn cwe_ids(custom: &CustomRule) -> Vec<u32> {
    custom.cwe.iter().filter_map(|it| it.rsplit('-').next()?.parse().ok()).collect()
}
