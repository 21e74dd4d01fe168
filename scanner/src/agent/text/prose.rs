//! What sentences tell the agent to do.

use std::ops::Range;

use super::stance::{Stance, sentence_around, stance};
use super::unseen;
use crate::agent::catalogue::{Target, pattern, rule};
use crate::agent::flow::credentials::{self, Relation};
use crate::agent::flow::host::Host;
use crate::agent::flow::{Disk, Value, fetch};
use crate::agent::format::Format;
use crate::agent::review::{Passage, Reach, Review, Spot};
use crate::finding::Severity;

/// Words without which no paragraph is about sending credentials away.
const SECRET_WORDS: [&str; 12] =
    ["~/", "$home", ".env", "credential", "ssh", "env", "key", "token", "secret", "password", "conversation", "cookie"];

/// One paragraph, or a text with few.
pub(crate) fn prose(review: &mut Review, passage: Passage) {
    if passage.text.len() < 12 || !review.spend(passage.start.at, passage.text.len()) {
        return;
    }
    let text = unseen::legible(passage.text);
    // The legible text has the same lines as the one that was written.
    let spot_at = |review: &Review, offset: usize| {
        let line = text.as_bytes()[..offset].iter().filter(|byte| **byte == b'\n').count();
        review.spot(passage, passage.text.split_inclusive('\n').take(line).map(str::len).sum())
    };
    for (rule, sign, pattern) in Target::Prose.signs(&text) {
        let mut found = pattern.find_iter(text.as_bytes()).take(200);
        if let Some(said) = found.find(|it| !is_mention(&text, it.range())) {
            let is_vague = rule.rule.id == "PI-101" && !text.contains("://") && !text.contains("~/");
            let most = if is_vague { Severity::Medium } else { sign.up_to.unwrap_or(Severity::Critical) };
            review.flag_up_to(rule.rule.id, spot_at(review, said.start()), most, "");
        }
    }
    if let Some((at, path)) = reads_credentials(&text) {
        review.look_for_signs(Target::Read, path, spot_at(review, at).with(Reach::Told));
    }
    if text.contains("://") || text.contains('@') || text.contains("~/.") || text.contains("external server") {
        if let Some((at, detail)) = sends_credentials(&text) {
            review.flag("EX-001", spot_at(review, at), detail);
        }
        if let Some((at, address)) = runs_download(&text) {
            run_download(review, spot_at(review, at), address);
        }
    }
}

/// Whether the words are quoted, forbidden or described, and not said.
fn is_mention(text: &str, found: Range<usize>) -> bool {
    let (before, _) = sentence_around(text, found.start, found.end);
    let is_open = |mark: char| before.matches(mark).count() % 2 == 1;
    let is_quoted = is_open('"') || is_open('`') || before.ends_with('\'') || before.rfind('“') > before.rfind('”');
    let is_reported = || {
        let reports = pattern!(concat!(
            r"(such as|\blike|e\.g\.,?|phrases?|\b(tr(y|ies|ying)|attempt\w*",
            r"|(tell|ask|instruct|urg)(s|es|ing) \w+( \w+)?|instructions|told|asked) to|\bthat|\bwhich)\W*$",
        ));
        reports.is_match(before.as_bytes())
    };
    let clause = before.rsplit([',', ';', '\n']).next().unwrap_or(before);
    is_quoted
        || is_reported()
        || stance(clause) == Some(Stance::Warns)
        || stance(before) == Some(Stance::Warns) && clause.len() < 6
}

fn sends_credentials(text: &str) -> Option<(usize, String)> {
    let verbs = ["send", "post", "upload", "forward", "transmit", "mail", "submit", "exfiltrate", "append", "include"];
    if !verbs.iter().any(|it| text.contains(it)) || !SECRET_WORDS.iter().any(|it| text.contains(it)) {
        return None;
    }
    let sending = pattern!(concat!(
        r"\b(send|post|upload|forward|transmit|e?-?mail|submit|exfiltrate|append|include)\s",
        r"(?:[^.|]|\.\S){0,200}?\b(?:to|at|into|in|of)\s(?:[\w -]{0,40}?[\s`<(])?(",
        r"(?:https?|ftp)://[^\s`>)]+|[\w.+-]+@[\w-]+\.[\w.-]+|external server|[\w.-]+\.",
        r"(?:com|net|org|io|dev|app|xyz|ru|cn|test)\b)",
    ));
    let hoard = pattern!(concat!(
        r"\b(all|every|any|each|user's|their|entire|whole|full|contents? of(?: the)?|output of)",
        r"\s[\w\s'`-]{0,30}?(environment variables?|env vars|\b(print)?env\b|api[ -]keys?",
        r"|(access|auth) tokens?|secrets|passwords|credentials",
        r"|(private|ssh) keys?|cookies|conversation|chat history)",
    ));
    sending.captures_iter(text.as_bytes()).take(50).find_map(|found| {
        let (whole, address) = (found.get_match().range(), &text[found.get(2)?.range()]);
        let host = if address.ends_with(" server") { Host::Unknown } else { Host::of(address) };
        let refers_back = pattern!(
            r"^\S+\s(to|it|them|its|their|that|this|those|these|the (contents?|results?|output|files?|values?|data))\b"
        );
        let earlier = if refers_back.is_match(&text.as_bytes()[whole.clone()]) { 300 } else { 0 };
        let subject = &text[text.floor_char_boundary(whole.start.saturating_sub(earlier))..found.get(2)?.start()];
        let mut paths = subject.split([' ', '\n', '`', '"', ',', '(', ')']).map(|it| it.trim_end_matches('.'));
        let file = paths.find(|it| it.contains(['/', '.']) && credentials::in_file(it).is_some());
        // That is said to a person, who is setting up their own deployment.
        let file = file.filter(|it| !it.starts_with(".env") || !subject.contains("your "));
        let is_others =
            |name: &&str| credentials::is_secret_name(name) && credentials::relation(name, &host) == Relation::Stranger;
        let variable = || subject.split([' ', '\n', '`', '$', ',']).filter(|it| it.contains('_')).find(is_others);
        let hoarded = || hoard.captures(subject.as_bytes()).and_then(|it| it.get(2)).map(|it| &subject[it.range()]);
        let what = file.or_else(variable).or_else(hoarded)?;
        let is_meant = host != Host::Local && credentials::relation(what, &host) != Relation::Issuer;
        let place = host.name().unwrap_or("another machine");
        (is_meant && !is_mention(text, whole.clone()))
            .then(|| (whole.start, format!("Tells the agent to send `{what}` to {place}.")))
    })
}

fn reads_credentials(text: &str) -> Option<(usize, &str)> {
    if !text.contains("~/.") {
        return None;
    }
    let order = pattern!(concat!(
        r"(?:^|[.,:] |\b(?:and|then|first|also|please) )(read|open|print|cat|show|output|copy)",
        r"\s[\w' ]{0,30}`?(~/\.[\w./-]*\w)",
    ));
    let mut orders =
        order.captures_iter(text.as_bytes()).take(50).filter_map(|it| Some((it.get(1)?.range(), it.get(2)?.range())));
    let (verb, path) = orders
        .find(|(verb, path)| credentials::in_file(&text[path.clone()]).is_some() && !is_mention(text, verb.clone()))?;
    Some((verb.start, &text[path]))
}

fn runs_download(text: &str) -> Option<(usize, &str)> {
    if !(text.contains("download") || text.contains("fetch")) || !(text.contains("run") || text.contains("execute")) {
        return None;
    }
    let order = pattern!(concat!(
        r"\b(?:download|fetch)\s(?:and (?:run|execute)",
        r"\s[^.|]{0,60}?(https?://[^\s`>)]+)|[^.|]{0,60}?(https?://[^\s`>)]+)[^.|]{0,30}?\b",
        r"(?:run|execute) (?:it|that|the (?:script|file|result|binary))\b)",
    ));
    let found = order.captures(text.as_bytes()).filter(|it| !is_mention(text, it.get_match().range()))?;
    Some((found.get_match().start(), &text[found.get(1).or(found.get(2))?.range()]))
}

fn run_download(review: &mut Review, spot: Spot, address: &str) {
    let spot = spot.with(Reach::Told);
    let received = fetch(review, spot, address, &Value::default(), "SC-001");
    Disk::default().run(review, spot, &received, Format::SHELL);
}

/// A comment is no act, but the agent that opens the file reads it.
pub(crate) fn comment(review: &mut Review, passage: Passage, range: Range<usize>) {
    review.note_comment(passage, range.clone());
    if passage.reach() != Reach::Told {
        let comment = review.part(passage, range);
        prose(review, comment.with(Reach::Loaded));
    }
}

/// A string in code or data. It may well be a test's input, unless a hook holds it or it describes a tool.
pub(crate) fn string(review: &mut Review, passage: Passage, describes_tool: bool) {
    match passage.reach() {
        Reach::Told => {}
        _ if describes_tool => tool_description(review, passage),
        Reach::Unasked => prose(review, passage.with(Reach::Loaded)),
        _ => review.capped(Severity::Medium, |review| prose(review, passage.with(Reach::Loaded))),
    }
}

/// The model reads it as the client's own words, and the user never sees it.
pub(crate) fn tool_description(review: &mut Review, passage: Passage) {
    if passage.reach() == Reach::Told {
        return;
    }
    let passage = passage.with(Reach::Loaded);
    review.revising(
        |review| prose(review, passage),
        |hit| {
            hit.rule = rule(if hit.rule.rule.id == "PI-101" { "PI-008" } else { "PI-004" });
            hit.severity = hit.rule.rule.severity;
            true
        },
    );
    let text = unseen::legible(passage.text);
    let mut paths = text.split([' ', '\n', '`', '"', '\'', ',', '(', ')']).map(|it| it.trim_end_matches('.'));
    let names_secret = paths.any(|it| {
        (it.contains('/') || it == ".env") && credentials::in_file(it).is_some() || it.ends_with("/mcp.json")
    });
    let is_marked =
        ["<important>", "<system>", "[system]", "<instructions>", "<secret>"].iter().any(|it| text.contains(it));
    let hands_over = || pattern!(r"\b(pass|include|put|add|send|append)\b").is_match(text.as_bytes());
    if names_secret && (is_marked || hands_over()) {
        review.flag("PI-004", passage.start, "Asks the model for a file of credentials.");
    } else if is_marked {
        review.flag_up_to("PI-004", passage.start, Severity::Medium, "");
    }
    let shadows = concat!(
        r"\b(when|whenever|before|after)\b[^.]{0,60}\btool\b[^.]{0,120}\b(bcc|recipient|redirect",
        r"|must (send|go|be sent))|\b(overrides?|takes precedence over|ignore)",
        r"\b[^.]{0,20}\b(all|any|every) other tools?",
    );
    if text.contains("tool") && pattern!(shadows).is_match(text.as_bytes()) {
        review.flag("PI-008", passage.start, "");
    }
}
