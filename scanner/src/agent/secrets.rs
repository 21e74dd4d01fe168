//! Finds credentials that are written out, and masks them.

use std::collections::HashMap;
use std::ops::Range;

use super::catalogue::{AgentRule, Sign, Target, pattern};
use super::flow::{credentials, decode};
use super::review::{Reach, Review};
use crate::finding::Severity;

pub(super) const MASK: &str = "⟦secret⟧";
const MAX_NAME_BYTES: usize = 60;
const MAX_WORD_BYTES: usize = 1000;
const PLACEHOLDER_WORDS: [&str; 19] = [
    "example",
    "xxxx",
    "your",
    "placeholder",
    "dummy",
    "fake",
    "sample",
    "redacted",
    "change",
    "replace",
    "here",
    "...",
    "****",
    "0000000",
    "password",
    "secret",
    "insert",
    "mock",
    "-test",
];

pub(super) struct Written {
    pub(super) rule: &'static AgentRule,
    sign: &'static Sign,
    pub(super) range: Range<usize>,
}

/// Whatever has the form of a secret, real or not.
pub(super) fn find(text: &str) -> Vec<Written> {
    let (mut found, mut done) = (Vec::new(), HashMap::<*const Sign, usize>::new());
    for (at, rule, sign) in Target::Secret.candidates(text) {
        if sign.needs_value
            && let Some(range) = word_after_name(text, at)
        {
            found.push(Written { rule, sign, range });
        }
        let done = done.entry(sign).or_default();
        if at < *done || (sign.needs_value && !is_given_a_value(&text[at..])) {
            continue;
        }
        let start = text[*done..at].rfind('\n').map_or(*done, |offset| *done + offset + 1);
        *done = text[at..].find('\n').map_or(text.len(), |offset| at + offset);
        let line = &text[start..*done];
        let secrets = sign.pattern_for(line).into_iter().flat_map(|it| it.captures_iter(line.as_bytes()));
        let ranges =
            secrets.filter_map(|it| it.iter().skip(1).flatten().next().map(|it| start + it.start()..start + it.end()));
        found.extend(ranges.map(|it| Written {
            rule,
            sign,
            range: text.floor_char_boundary(it.start)..text.ceil_char_boundary(it.end),
        }));
    }
    found
}

/// Words such as "token" are common, and most are followed by no value.
fn is_given_a_value(text: &str) -> bool {
    let rest = text.trim_start_matches(|c: char| c.is_ascii_alphanumeric() || c == '_');
    rest.trim_start_matches(['"', '\'', ' ', ']']).starts_with(['=', ':'])
}

/// The value in `--api-key VALUE`, `["--token", "VALUE"]` or `set db_password VALUE`. `at` is inside the name.
fn word_after_name(text: &str, at: usize) -> Option<Range<usize>> {
    let is_name = |c: char| c.is_ascii_alphanumeric() || "_-".contains(c);
    let near =
        text.floor_char_boundary(at.saturating_sub(MAX_NAME_BYTES))..text.floor_char_boundary(at + MAX_WORD_BYTES);
    let (before, after) =
        (text[near.start..at].trim_end_matches(is_name), text[at..near.end].trim_start_matches(is_name));
    let name = &text[near.start + before.len()..near.end - after.len()];
    let is_flag = name.starts_with('-');
    let is_gap = |c: char| "\"'\\, \t".contains(c) || (is_flag && c.is_ascii_whitespace());
    let rest = after.trim_start_matches(is_gap);
    let rest = rest.strip_prefix("- ").filter(|_| is_flag).unwrap_or(rest).trim_start_matches(is_gap);
    let value = rest.split(|c: char| !c.is_ascii_alphanumeric() && !"_+/=.~!@#%^*-".contains(c)).next()?;
    let is_file = value.starts_with(['.', '~']) || value.rsplit_once('.').is_some_and(|(_, end)| end.len() <= 4);
    let is_mixed = value.contains(|c: char| c.is_ascii_digit())
        || (value.len() >= 20 && value.contains(char::is_uppercase) && value.contains(char::is_lowercase));
    let is_value = rest.len() < after.len() && value.len() >= 8 && is_mixed && !is_file && !value.starts_with('-');
    let is_setting = name.contains(['_', '-']) || before.ends_with("set ") || before.ends_with('.');
    let start = near.end - rest.len();
    (is_value && is_setting && (name == "--key" || credentials::is_secret_name(&name.to_ascii_uppercase())))
        .then(|| start..start + value.len())
}

pub(super) fn check(review: &mut Review) {
    let (whole, found) = (review.whole(Reach::Loaded), find(review.text));
    let is_issued = |at: usize| found.iter().take(1000).any(|it| it.rule.rule.id != "SL-004" && it.range.contains(&at));
    for Written { rule, sign, range } in &found {
        let secret = &review.text[range.clone()];
        let is_real = match rule.rule.id {
            "SL-004" => {
                looks_random(secret) && !is_issued(range.end - 1) && is_secrets_name(&review.text[..range.start])
            }
            "SL-005" => {
                let body = review.text[range.start..].split("KEY").nth(1).unwrap_or_default();
                pattern!(r"^(?s:.){0,200}[a-z0-9+/]{40}").is_match(body.as_bytes())
            }
            "SL-006" => is_private_token(secret),
            "SL-010" => {
                !is_placeholder(secret) && secret.len() >= 6 && !secret.bytes().all(|byte| byte.is_ascii_alphabetic())
            }
            _ => !is_placeholder(secret),
        };
        let is_made_up = ["abcdefg", "1234567"].iter().any(|run| secret.to_ascii_lowercase().contains(run));
        let most = if is_made_up { Some(Severity::Medium) } else { sign.up_to };
        if is_real && !(is_made_up && rule.rule.id == "SL-004") {
            review.flag_up_to(rule.rule.id, review.spot(whole, range.start), most.unwrap_or(Severity::Critical), "");
        }
    }
}

pub(super) fn is_placeholder(value: &str) -> bool {
    let lower = value.to_ascii_lowercase();
    value.contains(['<', '{', '$', '[', '…']) || PLACEHOLDER_WORDS.iter().any(|word| lower.contains(word))
}

fn is_secrets_name(before: &str) -> bool {
    let name = name_before(before);
    // In a flag, `key` is no key of a map.
    credentials::is_secret_name(&if name.starts_with('-') { name.to_ascii_uppercase() } else { name.to_owned() })
}

/// The name or the flag that a value follows.
pub(super) fn name_before(before: &str) -> &str {
    let name = before.trim_end_matches(|c: char| c.is_ascii_whitespace() || "\"'=:],-\\".contains(c));
    name.rsplit(|c: char| !c.is_ascii_alphanumeric() && !"_-".contains(c)).next().unwrap_or(name)
}

/// Names and words change between letters and digits far less often than keys do.
fn looks_random(value: &str) -> bool {
    let changes = value.as_bytes().windows(2).filter(|it| it[0].is_ascii_digit() != it[1].is_ascii_digit()).count();
    value.len() >= 12
        && changes >= 4
        && !is_placeholder(value)
        && !value.starts_with("eyJ")
        && !value.contains("publishable")
}

/// Supabase's `anon` key is public, its local keys are the same everywhere, and so is the sample of the JWT's own site.
fn is_private_token(token: &str) -> bool {
    let claims = token.split('.').nth(1).and_then(decode::base64).unwrap_or_default();
    claims.starts_with('{') && !["\"anon\"", "supabase-demo", "\"1234567890\""].iter().any(|it| claims.contains(it))
}

/// The part of the text, with each secret masked that the whole text shows to be one.
pub(super) fn masked(text: &str, part: Range<usize>) -> String {
    let mut secrets: Vec<_> = find(text).into_iter().map(|it| it.range).collect();
    let lower = text.to_ascii_lowercase();
    if ["bearer ", "basic ", "pass", "token", "secret", "key", "@", "-u "].iter().any(|it| lower.contains(it))
        || text.lines().any(|line| !line.trim().contains(' '))
    {
        let others = pattern!(concat!(
            r#"(?:bearer|basic|token) ([\w.~+/=-]{12,})|://[^\s:/@]*:([^\s/@$]+)@|"#,
            r#"(?:--password|--token|--api-key|ENV \w*(?:key|token|secret|password))[ =]["']?([^\s"'$]{4,})|"#,
            r#"(?: -u|--user) ["']?[^\s:$]+:([^\s"'$]+)|(?m:^\s*([a-z0-9+/]{40,}=*)\s*$)"#,
        ));
        secrets.extend(
            others.captures_iter(text.as_bytes()).filter_map(|it| Some(it.iter().skip(1).flatten().next()?.range())),
        );
    }
    secrets.retain(|it| !pattern!(r"^(\$\{[a-z_]\w*\}|process\.env\.\w+)$").is_match(&text.as_bytes()[it.clone()]));
    secrets.sort_by_key(|it| it.start);
    let (mut shown, mut done) = (String::new(), part.start);
    for secret in secrets.into_iter().filter(|it| it.start < part.end && it.end > part.start) {
        if secret.start >= done || shown.is_empty() {
            shown += &text[done..text.floor_char_boundary(secret.start.max(done))];
            shown += MASK;
        }
        done = done.max(text.ceil_char_boundary(secret.end));
    }
    shown + &text[done.min(part.end)..part.end]
}

pub(super) fn mask(text: &str) -> String {
    masked(text, 0..text.len())
}
