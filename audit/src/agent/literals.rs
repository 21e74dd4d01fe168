//! The text of a value that is written as one string literal or several, in any common language.

use std::ops::Range;
use std::sync::LazyLock;

use regex::Regex;

use super::compile;

const MAX_VALUE_BYTES: usize = 16 << 10;
const MIN_SECRET_BYTES: usize = 4;
/// How much of a line is read to tell whether a value stands inside another string.
const LOOK_BACK_BYTES: usize = 400;
const QUOTES: [char; 3] = ['"', '\'', '`'];

/// One of the groups is the text between the quotes.
static LITERAL: LazyLock<Regex> = LazyLock::new(|| {
    compile(
        r##"\A(?:[bBrRuUfFeE@]{1,2})?(?:"""((?s:.*?))"""|'''((?s:.*?))'''|#"((?s:.*?))"#|"((?:\\(?s:.)|[^"\\\r\n])*)"|'((?:\\(?s:.)|[^'\\\r\n])*)'|`([^`]*)`)"##,
    )
});
static BRACKET: LazyLock<Regex> = LazyLock::new(|| compile(r"\A[(\[](?:\s|(?:#|//)[^\n]*\n)*"));
static GAP_IN_BRACKETS: LazyLock<Regex> = LazyLock::new(|| compile(r"\A(?:[\s+,]|(?:#|//)[^\n]*\n)*"));
/// The last form is the shell's way to an apostrophe.
static GAP: LazyLock<Regex> = LazyLock::new(|| compile(r"\A(?:\s*(?:\+|\|\|)\s*|[ \t]*\\\r?\n\s*|\\'|[ \t]*)"));
static PLACEHOLDER: LazyLock<Regex> =
    LazyLock::new(|| compile(r"\A\s*(?:\$?\{.*\}|\$[A-Z_]+|\$\(.*\)|%\(\w+\)s)\s*\z"));
/// What follows the quote where a string is being built, as in `"password = '" + given + "'"`.
static BUILDING: LazyLock<Regex> = LazyLock::new(|| compile(r#"\A[\s"'`$%+,.)|:?<]|["`{\n]"#));
static LINE: LazyLock<Regex> = LazyLock::new(|| compile(r"\S(?:[^\r\n]*\S)?"));

/// Each line of the value that begins at `start`. Nothing if it is computed, since a reviewer must see that.
pub(super) fn value_at(text: &str, start: usize) -> Vec<Range<usize>> {
    let text = &text[..text.floor_char_boundary(start + MAX_VALUE_BYTES)];
    let bracket = BRACKET.find(&text[start..]);
    let (mut at, gap) = bracket.map_or((start, &*GAP), |it| (start + it.end(), &*GAP_IN_BRACKETS));
    let (is_nested, mut first_quote, mut pieces) = (is_in_string(text, start), None, Vec::new());
    while let Some(literal) = LITERAL.captures(&text[at..]) {
        let Some(body) = literal.iter().skip(1).flatten().next() else { break };
        let (opening, content) = (&literal[0][..body.start()], body.as_str());
        let quote = opening.chars().last();
        let is_computed = PLACEHOLDER.is_match(content)
            || content.contains("${")
            || opening.contains(['f', 'F']) && content.contains('{')
            || is_nested && first_quote.is_none() && BUILDING.is_match(content);
        if is_computed || is_nested && first_quote.is_some_and(|it| Some(it) != quote) {
            break;
        }
        first_quote = first_quote.or(quote);
        pieces.extend(LINE.find_iter(content).map(|it| at + body.start() + it.start()..at + body.start() + it.end()));
        at += literal[0].len();
        at += gap.find(&text[at..]).map_or(0, |it| it.end());
    }
    if pieces.iter().map(Range::len).sum::<usize>() < MIN_SECRET_BYTES { Vec::new() } else { pieces }
}

/// Whether a quote earlier in the line is still open. A line too long to tell is taken to have one.
fn is_in_string(text: &str, at: usize) -> bool {
    let from = text.ceil_char_boundary(at.saturating_sub(LOOK_BACK_BYTES));
    let Some(start) = text[from..at].rfind('\n').map(|it| from + it).or((from == 0).then_some(0)) else { return true };
    let toggle = |open: Option<char>, quote: char| match open {
        None => Some(quote),
        open => open.filter(|it| *it != quote),
    };
    text[start..at].chars().filter(|it| QUOTES.contains(it)).fold(None, toggle).is_some()
}

/// Each line of the YAML block that begins at `start`, under a key with this indentation.
pub(super) fn block_at(text: &str, start: usize, indent: usize) -> Vec<Range<usize>> {
    let text = &text[..text.floor_char_boundary(start + MAX_VALUE_BYTES)];
    let lines = LINE.find_iter(&text[start..]).map(|it| start + it.start()..start + it.end());
    lines.take_while(|line| text[..line.start].bytes().rev().take_while(|it| *it == b' ').count() > indent).collect()
}
