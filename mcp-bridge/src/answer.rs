//! Makes an answer fit for a model: the repository's text marked and disarmed, and the whole within a client's limit.

use fixseal_audit::{UNTRUSTED_NOTE, disarm};
use rmcp::model::CallToolResult;
use serde::Serialize;
use serde_json::{Value, json};

use crate::error::Failure;
use crate::message::Outcome;

/// Claude Code takes 25,000 tokens. Even hashes, the densest text in an answer, have more than 1.6 bytes to a token.
const MAX_BYTES: usize = 40_000;
const PAGE_BYTES: usize = 24_000;
const MAX_MESSAGE_BYTES: usize = 6_000;
/// How many bytes of a text are kept for each item that is kept of a list.
const BYTES_PER_ITEM: usize = 100;
const MAX_CUTS_LISTED: usize = 20;

pub(crate) fn value(answer: &impl Serialize) -> Value {
    serde_json::to_value(answer).expect("answers are plain data")
}

pub(crate) fn size(value: &Value) -> usize {
    value.to_string().len()
}

/// Puts as many items as fit in the answer, with `total` and `next_offset`.
pub(crate) fn put_page(answer: &mut Value, name: &str, items: &[impl Serialize], offset: usize) {
    let mut bytes = 0;
    let fits = |item: &Value| {
        let is_room = bytes < PAGE_BYTES;
        bytes += size(item);
        is_room
    };
    let page: Vec<Value> = items.iter().skip(offset).map(value).take_while(fits).collect();
    let end = offset.saturating_add(page.len());
    answer[name] = page.into();
    answer["total"] = items.len().into();
    answer["next_offset"] = json!((end < items.len()).then_some(end));
}

/// For all that a worker answers, since any of it may quote the project.
pub(crate) fn for_a_model(outcome: Outcome) -> Outcome {
    let mut answer = outcome.map_err(|failure| Failure { message: disarm(&failure.message), ..failure })?;
    let Value::Object(fields) = &mut answer else { return Ok(answer) };
    // A context is disarmed and bounded already, and must be the very one that a hosted model gets.
    let is_context = fields.contains_key("material");
    // The feedback is too, and disarming it again would spoil its block's tags.
    fields.iter_mut().filter(|(name, _)| !is_context && *name != "feedback").for_each(|(_, field)| disarm_all(field));
    fields.shift_insert(0, "untrusted".to_owned(), UNTRUSTED_NOTE.into());
    if !fields.contains_key("state") {
        fields.shift_insert(0, "state".to_owned(), "done".into());
    }
    Ok(if is_context { answer } else { fitted(answer, MAX_BYTES) })
}

/// Cursor shows its model only `content`, so that holds the whole answer too.
pub(crate) fn result(outcome: Outcome) -> CallToolResult {
    outcome.map_or_else(
        |failure| {
            let error = json!({"code": failure.code, "message": shortened(&failure.message, MAX_MESSAGE_BYTES)});
            CallToolResult::structured_error(
                json!({"untrusted": UNTRUSTED_NOTE, "error": error, "next": failure.next()}),
            )
        },
        CallToolResult::structured,
    )
}

/// Disarms first, because that makes text longer, and because half a secret would not be masked.
pub(crate) fn within(mut value: Value, max_bytes: usize) -> Value {
    disarm_all(&mut value);
    fitted(value, max_bytes)
}

fn disarm_all(value: &mut Value) {
    match value {
        Value::String(text) => *text = disarm(text),
        Value::Array(items) => items.iter_mut().for_each(disarm_all),
        Value::Object(fields) => fields.values_mut().for_each(disarm_all),
        _ => {}
    }
}

/// Cuts an object's longest lists and texts until it fits. `truncated` then gives the full length of each cut list.
fn fitted(whole: Value, max_bytes: usize) -> Value {
    let (mut items, mut answer) = (max_bytes / BYTES_PER_ITEM, whole.clone());
    while size(&answer) > max_bytes && items > 0 {
        let mut cuts = Vec::new();
        answer = cut(&whole, items, "", &mut cuts);
        answer["truncated"] = Value::Object(cuts.into_iter().take(MAX_CUTS_LISTED).collect());
        items = items * 2 / 3;
    }
    answer
}

fn cut(value: &Value, items: usize, pointer: &str, cuts: &mut Vec<(String, Value)>) -> Value {
    match value {
        Value::String(text) => shortened(text, (items + 2) * BYTES_PER_ITEM).into(),
        Value::Array(list) => {
            if list.len() > items {
                cuts.push((pointer.to_owned(), list.len().into()));
            }
            let kept = list.iter().take(items).enumerate();
            kept.map(|(index, item)| cut(item, items, &format!("{pointer}/{index}"), cuts)).collect()
        }
        Value::Object(fields) => {
            fields.iter().map(|(name, field)| (name, cut(field, items, &format!("{pointer}/{name}"), cuts))).collect()
        }
        other => other.clone(),
    }
}

/// Keeps both ends, so that an untrusted block still opens and closes.
fn shortened(text: &str, max_bytes: usize) -> String {
    if text.len() <= max_bytes {
        return text.to_owned();
    }
    let (head, tail) = (text.floor_char_boundary(max_bytes / 2), text.ceil_char_boundary(text.len() - max_bytes / 2));
    format!("{}[… {} bytes left out …]{}", &text[..head], tail - head, &text[tail..])
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_huge_answer_is_cut_to_fit_and_says_how_long_its_lists_were() {
        let names = vec!["é".repeat(400); 5000];
        let feedback = format!("<untrusted-1>{}</untrusted-1>", "\"\n😀".repeat(100_000));
        let answer =
            json!({"verdict": "regressed", "tests": {"regressed": names, "fixed": ["one"]}, "feedback": feedback});
        let answer = for_a_model(Ok(answer)).unwrap();
        assert!((MAX_BYTES / 3..=MAX_BYTES).contains(&size(&answer)), "{}", size(&answer));
        assert_eq!((&answer["verdict"], &answer["tests"]["fixed"]), (&json!("regressed"), &json!(["one"])));
        assert_eq!(answer["truncated"], json!({"/tests/regressed": 5000}));
        let feedback = answer["feedback"].as_str().unwrap();
        assert!(
            feedback.starts_with("<untrusted-1>")
                && feedback.ends_with("</untrusted-1>")
                && feedback.contains("left out")
        );
    }

    #[test]
    fn an_answer_that_fits_is_left_whole() {
        let answer = json!({"list": (0..2000).collect::<Vec<_>>()});
        assert_eq!(fitted(answer.clone(), MAX_BYTES), answer);
    }
}
