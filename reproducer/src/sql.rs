//! Writing SQL safely, and looking for names in it.

use std::collections::BTreeSet;

pub(crate) use fixseal_scanner::database::model::quote_identifier as ident;
use squawk_lexer::{TokenKind, tokenize};

pub(crate) fn literal(text: &str) -> String {
    format!("'{}'", text.replace('\'', "''"))
}

/// With commas between them.
pub(crate) fn literals<'a>(texts: impl IntoIterator<Item = &'a String>) -> String {
    joined(texts.into_iter().map(|text| literal(text)), ", ")
}

pub(crate) fn value(text: Option<&str>) -> String {
    text.map_or_else(|| "null".to_owned(), literal)
}

/// Dollar-quoted, under a tag that the text cannot end.
pub(crate) fn dollar_quoted(text: &str) -> String {
    let mut tag = "$$".to_owned();
    while format!("{text}$").contains(&tag) {
        tag.insert(1, 'q');
    }
    format!("{tag}{text}{tag}")
}

/// Comment lines, wrapped. No line break in `text` survives to end one.
pub(crate) fn comment(text: &str) -> String {
    const WIDTH: usize = 110;
    let mut lines = vec!["--".to_owned()];
    for word in text.split_whitespace() {
        match lines.last_mut() {
            Some(line) if line.len() + word.len() < WIDTH => *line += &format!(" {word}"),
            _ => lines.push(format!("-- {word}")),
        }
    }
    lines.join("\n") + "\n"
}

pub(crate) fn joined(parts: impl IntoIterator<Item = impl AsRef<str>>, separator: &str) -> String {
    parts.into_iter().map(|part| part.as_ref().to_owned()).collect::<Vec<_>>().join(separator)
}

/// Everything in `sql` that could be a name, in lower case. It errs on the side of too much.
pub(crate) fn names_in(sql: &str) -> BTreeSet<String> {
    let sql = sql.to_lowercase().replace("\"\"", "\0");
    let bare = sql.split(|c: char| !c.is_alphanumeric() && c != '_');
    bare.chain(sql.split('"'))
        .filter(|name| (1..=63).contains(&name.len()))
        .map(|name| name.replace('\0', "\""))
        .collect()
}

pub(crate) fn mentions(sql: &str, name: &str) -> bool {
    names_in(sql).contains(&name.to_lowercase())
}

pub(crate) fn tokens(sql: &str) -> impl Iterator<Item = (TokenKind, &str)> {
    let mut rest = sql;
    tokenize(sql).map(move |token| {
        let (text, after) = rest.split_at(token.len as usize);
        rest = after;
        (token.kind, text)
    })
}

pub(crate) fn is_blank(kind: TokenKind) -> bool {
    matches!(kind, TokenKind::Whitespace | TokenKind::LineComment | TokenKind::BlockComment { .. })
}

/// Splits `sql` at each `separator` word or sign that is outside all brackets.
pub(crate) fn split_at_top<'a>(sql: &'a str, separator: &str) -> Vec<&'a str> {
    let (mut parts, mut start, mut at, mut depth) = (Vec::new(), 0, 0, 0);
    for (_, text) in tokens(sql) {
        match text {
            "(" | "[" => depth += 1,
            ")" | "]" => depth -= 1,
            _ if depth == 0 && text.eq_ignore_ascii_case(separator) => {
                parts.push(&sql[start..at]);
                start = at + text.len();
            }
            _ => {}
        }
        at += text.len();
    }
    parts.push(&sql[start..]);
    parts
}

/// Whether the code asks who the caller is.
pub(crate) fn asks_who(code: &str) -> bool {
    ["auth.uid()", "auth.jwt()", "auth.email()"].iter().any(|call| code.contains(call))
}

/// What a plain or dollar-quoted string token says.
pub(crate) fn string_value(token: &str) -> Option<String> {
    if let Some(quoted) = token.strip_prefix('\'') {
        return Some(quoted.strip_suffix('\'')?.replace("''", "'"));
    }
    let tag = &token[..token.strip_prefix('$')?.find('$')? + 2];
    Some(token[tag.len()..].strip_suffix(tag)?.to_owned())
}

/// The strings and numbers in `sql`, in order.
pub(crate) fn constants(sql: &str) -> Vec<String> {
    let literals = tokens(sql).filter(|(kind, _)| matches!(kind, TokenKind::Literal { .. }));
    literals.map(|(_, text)| string_value(text).unwrap_or_else(|| text.to_owned())).collect()
}

/// Without repeats, in the order of first appearance.
pub(crate) fn distinct<T: PartialEq>(items: impl IntoIterator<Item = T>) -> Vec<T> {
    let mut seen = Vec::new();
    for item in items {
        if !seen.contains(&item) {
            seen.push(item);
        }
    }
    seen
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn quoted_text_is_one_token_that_says_the_same() {
        for text in ["", "it's", "$$", "a$", "$q$ $$ $qq", "'; drop table t; --\n\\"] {
            for quoted in [literal(text), dollar_quoted(text)] {
                assert_eq!(constants(&quoted), [text], "{quoted}");
            }
        }
    }

    #[test]
    fn a_comment_cannot_be_ended_from_within() {
        assert_eq!(comment("a\ndrop table t;\rb"), "-- a drop table t; b\n");
    }

    #[test]
    fn names_are_found_bare_and_quoted() {
        let sql = r#"select Notes.id from "My ""odd"" table""#;
        assert!(mentions(sql, "notes") && mentions(sql, "My \"odd\" table") && !mentions(sql, "note"));
    }
}
