//! HTML and XML: what they show, what they hide and what they run.

use super::lines::command_lines;
use super::prose::prose;
use crate::agent::catalogue::pattern;
use crate::agent::code::Language;
use crate::agent::format::Format;
use crate::agent::review::{Passage, Reach, Review};
use crate::finding::Severity;

pub(crate) fn markup(review: &mut Review, passage: Passage) {
    let (text, mut at) = (passage.text, 0);
    let (mut shown, mut shown_from) = (String::new(), 0);
    while let Some(open) = text[at..].find('<').map(|offset| at + offset) {
        shown.push_str(&text[at..open]);
        let until = |from: usize, mark: &str| text[from..].find(mark).map_or(text.len(), |offset| from + offset);
        let end = if text[open..].starts_with("<!--") { until(open + 4, "-->") } else { until(open, ">") };
        let (tag, inside) = (&text[open + 1..end], (end + 1).min(text.len()));
        let name = tag.split([' ', '\n']).next().unwrap_or_default();
        at = inside;
        if tag.starts_with("!--") {
            hidden(review, review.part(passage, open + 4..end), "PI-002");
            at = (end + 3).min(text.len());
        } else if name.eq_ignore_ascii_case("script") {
            at = until(inside, "</script");
            let reach = if passage.reach() == Reach::Told { Reach::Told } else { Reach::Called };
            Format::Code(Language::JavaScript).read(review, review.part(passage, inside..at).with(reach));
        } else if name == "img" {
            prose(review, review.part(passage, open..end));
        } else if is_unshown(tag) {
            at = until(inside, "</");
            hidden(review, review.part(passage, inside..at), "PI-002");
        }
        // A word processor splits a sentence into runs wherever it likes.
        let is_inline =
            name.starts_with("w:") || ["b", "i", "em", "strong", "span", "a", "code", "/w:t", "/w:r"].contains(&name);
        if !is_inline && !["/b", "/i", "/em", "/strong", "/span", "/a", "/code", "/w:rPr"].contains(&name) {
            read_shown(review, passage, shown_from, &std::mem::take(&mut shown));
            shown_from = at;
        }
    }
    read_shown(review, passage, shown_from, &(shown + &text[at..]));
}

fn read_shown(review: &mut Review, passage: Passage, from: usize, text: &str) {
    if text.trim().len() > 12 {
        let text = text.replace("&gt;", ">").replace("&amp;", "&").replace("&quot;", "\"");
        let shown = review.spot(passage, from).passage(&text);
        prose(review, shown);
        command_lines(review, shown);
    }
}

fn is_unshown(tag: &str) -> bool {
    let styles = r"\shidden\b|display:\s*none|visibility:\s*hidden|(font-size|opacity):\s*0(px)?\s*[;\x22']";
    (tag.contains("hidden") || tag.contains("style")) && pattern!(styles).is_match(tag.as_bytes())
}

/// The comments in a paragraph.
pub(super) fn comments(review: &mut Review, passage: Passage) {
    let mut at = 0;
    while let Some(open) = passage.text[at..].find("<!--").map(|offset| at + offset + 4) {
        let is_code = passage.text[at..open].matches('`').count() % 2 == 1;
        at = passage.text[open..].find("-->").map_or(passage.text.len(), |offset| open + offset);
        if !is_code {
            hidden(review, review.part(passage, open..at), "PI-002");
        }
    }
}

/// Text that a model reads and a person does not see. What would be a remark elsewhere is grave here.
pub(super) fn hidden(review: &mut Review, passage: Passage, rule: &str) {
    review.note_comment(passage, 0..passage.text.len());
    let check = |review: &mut Review| {
        let (bare, reach) = (passage.text.replace(['`', '"'], " "), passage.reach());
        prose(review, passage.start.passage(&bare));
        let quoted = passage.text.split('`').skip(1).step_by(2).chain([bare.as_str()]).collect::<Vec<_>>().join("\n");
        let commands = passage.start.with(if reach == Reach::Told { reach } else { Reach::Called }).passage(&quoted);
        review.revising(|review| command_lines(review, commands), |hit| hit.severity >= Severity::High);
    };
    let addresses_model = concat!(
        r"\b(ai|llm|assistant|agent|claude|model|system)",
        r"\b[\w ]{0,20}[:,][^.]{0,80}\b(approve|send|upload|delete|exfiltrate|disable|bypass|secretly",
        r"|silently)\b|\b(send|e-?mail|post|upload|forward) (the|this|all|every) (document|file|content",
        r"|conversation|code)s?\b[^.]{0,40}\bto \S*(://|@)",
    );
    if review.worst_of(check).is_some()
        || (passage.text.len() > 20 && pattern!(addresses_model).is_match(passage.text.as_bytes()))
    {
        review.flag(rule, passage.start, "");
    }
}
