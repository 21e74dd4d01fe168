//! `.env`: the part that Node's dotenv, Docker Compose and a shell agree on. Nothing is expanded.

use super::{Entries, invalid};
use crate::{Draft, Result};

const QUOTES: [char; 3] = ['\'', '"', '`'];

pub(super) fn parse(text: &str) -> Result<Entries> {
    let text = text.replace("\r\n", "\n");
    let (mut rest, mut line, mut drafts) = (text.as_str(), 1, Vec::new());
    while !rest.is_empty() {
        let (draft, after) = statement(rest).map_err(|problem| invalid(line, problem))?;
        drafts.extend(draft.map(|draft| (line, draft)));
        line += rest[..rest.len() - after.len()].matches('\n').count();
        rest = after;
    }
    Ok(Entries { drafts, has_tags: false })
}

/// Reads up to the end of a line, and gives what follows that.
fn statement(text: &str) -> Result<(Option<Draft>, &str), &'static str> {
    let (line, next) = first_line(text);
    // Files that were joined keep their byte order marks.
    let is_blank = |c: char| c.is_whitespace() || c == '\u{feff}';
    if matches!(line.trim_start_matches(is_blank).chars().next(), None | Some('#')) {
        return Ok((None, next));
    }
    let (left, right) = line.split_once('=').ok_or("expected NAME=VALUE; a value of several lines needs quotes")?;
    let name = match left.trim_matches(is_blank).split_once(char::is_whitespace) {
        Some(("export", name)) => name.trim_start(),
        _ => left.trim_matches(is_blank),
    };
    if right.trim_start().starts_with(['“', '‘', '„']) {
        return Err("the value starts with a word processor's curly quote; put straight quotes around it");
    }
    if !right.trim_start().starts_with(QUOTES) {
        let comment = [" #", "\t#"].iter().filter_map(|start| right.find(start)).min();
        return Ok((Some(Draft::new(name, right[..comment.unwrap_or(right.len())].trim())), next));
    }
    let (value, after) = quoted(text[left.len() + 1..].trim_start())?;
    let (trailing, next) = first_line(after);
    match trailing.trim_start().chars().next() {
        None | Some('#') => Ok((Some(Draft::new(name, value)), next)),
        Some(_) => Err(
            "text follows the closing quote; a quote is missing, or one inside the value needs the other kind around it",
        ),
    }
}

/// Pieces that touch are joined, as in a shell's `'it'\''s'`.
fn quoted(mut rest: &str) -> Result<(String, &str), &'static str> {
    const UNCLOSED: &str = "a quote is never closed";
    let mut value = String::new();
    loop {
        let mut chars = rest.chars();
        match chars.next() {
            Some('\\') if rest[1..].starts_with('\'') => value.extend(chars.next()),
            Some('"') => loop {
                match chars.next().ok_or(UNCLOSED)? {
                    '"' => break,
                    '\\' => match chars.next().ok_or(UNCLOSED)? {
                        'n' => value.push('\n'),
                        'r' => value.push('\r'),
                        't' => value.push('\t'),
                        plain @ ('\\' | '"' | '$' | '`') => value.push(plain),
                        other => value.extend(['\\', other]),
                    },
                    other => value.push(other),
                }
            },
            Some(quote @ ('\'' | '`')) => {
                let (inside, after) = chars.as_str().split_once(quote).ok_or(UNCLOSED)?;
                value.push_str(inside);
                chars = after.chars();
            }
            _ => return Ok((value, rest)),
        }
        rest = chars.as_str();
    }
}

fn first_line(text: &str) -> (&str, &str) {
    text.split_once('\n').unwrap_or((text, ""))
}

/// Single quotes where they will do, since every reader takes those literally.
pub(super) fn line(name: &str, value: &str) -> String {
    // A quote ends between CR and LF, so that they are not taken for the file's own line ending.
    if !value.contains('\'') {
        return format!("{name}='{}'\n", value.replace("\r\n", "\r''\n"));
    }
    let escaped: String =
        value.chars().flat_map(|c| "\\\"$`".contains(c).then_some('\\').into_iter().chain([c])).collect();
    format!("{name}=\"{}\"\n", escaped.replace("\r\n", "\r\"\"\n"))
}
