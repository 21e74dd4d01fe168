//! Where a text holds secrets, as far as their form or their name tells.

use std::ops::Range;
use std::sync::LazyLock;

use regex::Regex;

use super::compile;
use super::literals::{block_at, value_at};

const NAME: &str = r"(?i:pass(?:word|wd|phrase)|pwd|[_-]pass|secret|token|credential|(?:api|private|access|service|role|secret|signing|encryption|auth)[_-]?key)(?i:s|[_-]?(?:key|value|base))?[0-9]*";
const ISSUED: [&str; 13] = [
    r"sk-[A-Za-z0-9_-]{20,}",
    r"[sr]k_(?:live|test)_[A-Za-z0-9]{10,}",
    r"(?:whsec|sb_secret|github_pat)_[A-Za-z0-9_+/=-]{16,}",
    r"(?:fxs|sbp|gh[pousr]|npm|hf|gsk)_[A-Za-z0-9]{30,}",
    r"re_[A-Za-z0-9]{8}_[A-Za-z0-9]{20,}",
    r"(?:glpat|xox[abeprs]|xapp|pypi)-[A-Za-z0-9_-]{20,}",
    r"(?:AKIA|ASIA)[0-9A-Z]{16}",
    r"AIza[A-Za-z0-9_-]{35}",
    r"GOCSPX-[A-Za-z0-9_-]{20,}",
    r"SG\.[A-Za-z0-9_-]{16,}\.[A-Za-z0-9_-]{16,}",
    r"eyJ[A-Za-z0-9_-]{8,}\.[A-Za-z0-9_-]{8,}\.[A-Za-z0-9_-]*",
    r"T[A-Z0-9]{8,}/B[A-Z0-9]{8,}/[A-Za-z0-9]{20,}",
    r"[0-9]{8,10}:AA[A-Za-z0-9_-]{30,}",
];

/// The first group of each is the secret.
static PATTERNS: LazyLock<Vec<Regex>> = LazyLock::new(|| {
    let patterns = [
        format!(r"(?-u:\b)({})", ISSUED.join("|")),
        format!(r#"(?-u:{NAME})["'], *["']([A-Za-z0-9_+/=!@#$-]*[0-9][A-Za-z0-9_+/=!@#$-]*)["']"#),
        format!(r"(?mR)^[ \t+-]*[A-Za-z0-9_.-]*(?-u:{NAME}) *[:=] *([A-Za-z0-9_+/=!@#-]*[0-9](?:[A-Za-z0-9_+/=!@#-]{{4,}}|[A-Za-z_-]*[0-9][A-Za-z0-9_=-]*)) *$"),
        r#"(?m)^[ \t+-]*(?:export |ENV )?[A-Z0-9_]*(?:KEY|SECRET|TOKEN|PASS|PWD)[A-Z0-9_]*=["']?([^\s"'$(\[]{4,})(?:["'\s]|$)"#
            .to_owned(),
        r#"(?m)^[ \t+-]*(?:export |ENV )?[A-Z0-9_]*(?:KEY|SECRET|TOKEN|PASS|PWD)[A-Z0-9_]*=([^\s"'$(\[][^\s(\[]{2,}[^\s"'(\[,;])(?:\s|$)"#
            .to_owned(),
        r#"://[^\s:/@"']*:([^\s/@"'{$](?:[^\s/"']|'[^\s/"',;)])*)@"#.to_owned(),
        // In a connection string, a query or a command line. An argument, as in `f(a=b, password=c)`, has a comma before it.
        format!(r#"(?:["'`;&?] *|=[^\s,()=]* +|--)[A-Za-z_-]*(?-u:{NAME})=([^\s"'`;&{{$%<:?=@](?:[^\s"'`;&]|'[^\s"'`;&,)+.])*)"#),
        r"(?:Bearer|Basic) ([A-Za-z0-9._~+/=-]{20,})".to_owned(),
    ];
    patterns.iter().map(|pattern| compile(pattern)).collect()
});
/// What leads up to a secret that is written as a string literal.
static LEADS: LazyLock<[Regex; 4]> = LazyLock::new(|| {
    let leads = [
        format!(r#"(?-u:{NAME})["'\]]*(?:: ?[A-Za-z&<>\[\]]+)?\s*(?::=|=>|[=!]==?|[=:])\s*(?:\\\r?\n\s*)?"#),
        r"(?i-u:password +|secret to +|create_secret\( *)".to_owned(),
        r"(?m)^[ \t+-]*(?:export |ENV )?[A-Z0-9_]*(?:KEY|SECRET|TOKEN|PASS|PWD)[A-Z0-9_]*=".to_owned(),
        format!(
            r#"(?:getenv|environ\.get|\benv|ENV\.fetch)\(\s*["'][A-Za-z0-9_]*(?-u:{NAME})["'],\s*|\benv\.[A-Za-z0-9_]*(?-u:{NAME})\s*(?:\|\||\?\?)\s*"#
        ),
    ];
    leads.map(|lead| compile(&lead))
});
static YAML_BLOCK: LazyLock<Regex> =
    LazyLock::new(|| compile(&format!(r"(?m)^([ -]*)[A-Za-z0-9_.-]*(?-u:{NAME}): *[|>][+-]? *\r?\n")));
static PRIVATE_KEY: LazyLock<Regex> =
    LazyLock::new(|| compile(r"-----BEGIN [A-Z ]*PRIVATE KEY[A-Z ]*-----((?:-?[^-])*)"));
static KEY_LINE: LazyLock<Regex> = LazyLock::new(|| compile(r"[A-Za-z0-9+/]{24,}=*|[A-Za-z0-9+/]{2,}=+"));

/// In no order, and they may overlap. None spans lines, so masking keeps the numbers of lines.
pub(super) fn secrets(text: &str) -> Vec<Range<usize>> {
    let groups = |pattern: &'static Regex| pattern.captures_iter(text).filter_map(|found| found.get(1));
    let mut spans: Vec<_> = PATTERNS.iter().flat_map(groups).map(|secret| secret.range()).collect();
    spans.extend(LEADS.iter().flat_map(|lead| lead.find_iter(text)).flat_map(|lead| value_at(text, lead.end())));
    spans.extend(YAML_BLOCK.captures_iter(text).flat_map(|key| block_at(text, key.get_match().end(), key[1].len())));
    for body in groups(&PRIVATE_KEY) {
        spans.extend(KEY_LINE.find_iter(body.as_str()).map(|it| body.start() + it.start()..body.start() + it.end()));
    }
    spans
}
