//! `.env`: the part that Node's dotenv, Docker Compose and a shell agree on. Nothing is expanded.

use super::{Entries, invalid};
use crate::{Draft, Result};

const QUOTES: [char; 3] = ['\'', '"', '`'];
const JOINED: &str =
    "two quotes in a row were dropped, as a shell does; to keep one, put the other kind around the value";
const UNESCAPED: &str = "a backslash in double quotes was read as an escape; to keep it, use single quotes";
const CUT: &str = "the value was cut at a `#`, which starts a comment; to keep the rest, put quotes around it";
const WRAPPED: &str = "this looks like the end of a base64 key that was wrapped; join its lines, or put quotes around \
                       them. If it is a variable of its own, put quotes around its value";

pub(super) fn parse(text: &str) -> Result<Entries> {
    let text = text.replace("\r\n", "\n");
    let (mut rest, mut line, mut drafts) = (text.as_str(), 1, Vec::new());
    let (mut warnings, mut previous) = (Vec::new(), "");
    while !rest.is_empty() {
        if ends_wrapped_key(previous, first_line(rest).0.trim()) {
            return Err(invalid(line, WRAPPED));
        }
        let mut doubt = None;
        let (draft, after) = statement(rest, &mut doubt).map_err(|problem| invalid(line, problem))?;
        warnings.extend(doubt.map(|doubt| (line, doubt.to_owned())));
        previous = first_line(rest).0;
        drafts.extend(draft.map(|draft| (line, draft)));
        line += rest[..rest.len() - after.len()].matches('\n').count();
        rest = after;
    }
    Ok(Entries { drafts, has_tags: false, warnings, is_table: false })
}

/// Its padding would pass for the `=` after a name, and names are not secret.
fn ends_wrapped_key(previous: &str, line: &str) -> bool {
    let is_base64 = |text: &str| text.chars().all(|c| c.is_ascii_alphanumeric() || "+/-_".contains(c));
    let name = line.trim_end_matches('=');
    let start =
        previous.split_once('=').filter(|_| !previous.trim_start().starts_with('#')).map_or("", |it| it.1.trim());
    let has = |kind: fn(&u8) -> bool| name.as_bytes().iter().any(kind);
    match line.len() - name.len() {
        _ if name.is_empty() || !is_base64(name) => false,
        1 if start.len() >= 8 && is_base64(start) && has(u8::is_ascii_lowercase) && has(u8::is_ascii_uppercase) => {
            (start.len() + line.len()).is_multiple_of(4) || name.len() >= 12 && has(u8::is_ascii_digit)
        }
        padding => padding == 2,
    }
}

/// Reads up to the end of a line, and gives what follows that.
fn statement<'a>(text: &'a str, doubt: &mut Option<&'static str>) -> Result<(Option<Draft>, &'a str), &'static str> {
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
        let (value, comment) = right.split_at(comment.unwrap_or(right.len()));
        let count = |of: &[char]| value.matches(of).count();
        let is_open = count(&['"']) % 2 == 1 || count(&['{', '[']) > count(&['}', ']']);
        let touches = comment.chars().nth(2).is_some_and(|c| !c.is_whitespace() && c != '#');
        *doubt = (!comment.is_empty() && (is_open || touches)).then_some(CUT);
        return Ok((Some(Draft::new(name, value.trim())), next));
    }
    let (value, after) = quoted(text[left.len() + 1..].trim_start(), doubt)?;
    let (trailing, next) = first_line(after);
    match trailing.trim_start().chars().next() {
        None | Some('#') => Ok((Some(Draft::new(name, value)), next)),
        Some(_) => Err(
            "text follows the closing quote; a quote is missing, or one inside the value needs the other kind around it",
        ),
    }
}

/// Pieces that touch are joined, as in a shell's `'it'\''s'`.
fn quoted<'a>(mut rest: &'a str, doubt: &mut Option<&'static str>) -> Result<(String, &'a str), &'static str> {
    const UNCLOSED: &str = "a quote is never closed";
    let (mut value, mut has_control, mut has_pair, mut has_lone) = (String::new(), false, false, false);
    loop {
        let mut chars = rest.chars();
        match chars.next() {
            Some('\\') if rest[1..].starts_with('\'') => value.extend(chars.next()),
            Some('"') => loop {
                match chars.next().ok_or(UNCLOSED)? {
                    '"' => break,
                    '\\' => match chars.next().ok_or(UNCLOSED)? {
                        letter @ ('n' | 'r' | 't') => {
                            has_control = true;
                            value.push(match letter {
                                'n' => '\n',
                                'r' => '\r',
                                _ => '\t',
                            });
                        }
                        plain @ ('\\' | '"' | '$' | '`') => {
                            has_pair |= plain == '\\';
                            value.push(plain);
                        }
                        other => {
                            has_lone = true;
                            value.extend(['\\', other]);
                        }
                    },
                    other => value.push(other),
                }
            },
            Some(quote @ ('\'' | '`')) => {
                let (inside, after) = chars.as_str().split_once(quote).ok_or(UNCLOSED)?;
                value.push_str(inside);
                chars = after.chars();
            }
            _ => break,
        }
        // An export ends a quote after a CR.
        if rest.starts_with(QUOTES) && chars.as_str().starts_with(&rest[..1]) && !value.ends_with('\r') {
            *doubt = Some(JOINED);
        }
        rest = chars.as_str();
    }
    // A PEM key's `\n` is meant. Whoever leaves one backslash alone did not mean two as one.
    if has_control && !value.starts_with("-----BEGIN") || has_pair && has_lone {
        *doubt = Some(UNESCAPED);
    }
    Ok((value, rest))
}

fn first_line(text: &str) -> (&str, &str) {
    text.split_once(['\n', '\r']).unwrap_or((text, ""))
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
