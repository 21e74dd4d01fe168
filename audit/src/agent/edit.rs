//! Search and replace in one file, which keeps its encoding, its line ends and whatever a model was not shown.

use std::ops::Range;

use fixseal_project::decode;

use super::block::CUT_MARK;
use super::view::{MARKER, SECRET, View};

const MAX_LISTED: usize = 8;

/// The file's new contents, or what is wrong with the edit.
pub(super) fn edited(bytes: &[u8], search: &str, replace: &str) -> Result<Vec<u8>, String> {
    let mut text = decode(bytes).into_owned();
    if encoded_like(bytes, &text) != bytes || text.contains('\0') {
        return Err(
            "the file is not UTF-8 or UTF-16 text, and an edit would damage it; have it converted first".to_owned()
        );
    }
    let tidy = |text: &str| text.strip_prefix('\u{feff}').unwrap_or(text).replace("\r\n", "\n");
    let (search, replace) = (tidy(search), tidy(replace));
    if search.is_empty() {
        return Err(
            "`search` is empty; to add text, search for the line beside it and repeat that in `replace`".to_owned()
        );
    }
    if search == replace {
        return Err("`search` and `replace` are the same".to_owned());
    }
    let shown = View::disarmed(&text);
    let span = locate(&text, &shown, &search)?;
    let replace = unmasked(&replace, &text, &shown, &span)?;
    let line_end = text[span.start..].find('\n').map(|at| span.start + at).or_else(|| text.rfind('\n'));
    let is_crlf = line_end.is_some_and(|at| text[..at].ends_with('\r'));
    text.replace_range(span, &if is_crlf { replace.replace('\n', "\r\n") } else { replace });
    Ok(encoded_like(bytes, &text))
}

fn encoded_like(original: &[u8], text: &str) -> Vec<u8> {
    let units = || [0xfeff].into_iter().chain(text.encode_utf16());
    match original {
        [0xef, 0xbb, 0xbf, ..] => [&original[..3], text.as_bytes()].concat(),
        [0xff, 0xfe, ..] => units().flat_map(u16::to_le_bytes).collect(),
        [0xfe, 0xff, ..] => units().flat_map(u16::to_be_bytes).collect(),
        _ => text.as_bytes().to_vec(),
    }
}

/// The search may have been copied from the file itself, or from a context.
fn locate(text: &str, shown: &View, search: &str) -> Result<Range<usize>, String> {
    // Matching a part of a secret would let its letters be guessed one by one.
    let cuts_secret = |at: usize| {
        let before = &shown.swaps[..shown.swaps.partition_point(|swap| swap.source.start < at)];
        before.last().is_some_and(|swap| at < swap.source.end)
    };
    let mut spans = occurrences(&View::plain(text), search);
    spans.retain(|span| !cuts_secret(span.start) && !cuts_secret(span.end));
    if spans.is_empty() {
        spans = occurrences(shown, search);
    }
    match spans.as_slice() {
        [span] => Ok(span.clone()),
        [] => Err(format!("`search` does not occur; {}", hint(&shown.text, search))),
        _ => {
            let line = |span: &Range<usize>| (text[..span.start].matches('\n').count() + 1).to_string();
            let lines: Vec<String> = spans.iter().take(MAX_LISTED).map(line).collect();
            let count = if spans.len() > MAX_LISTED { "many".to_owned() } else { spans.len().to_string() };
            Err(format!(
                "`search` occurs {count} times, at lines {}; add the lines around the one that you mean",
                lines.join(", ")
            ))
        }
    }
}

/// Overlapping ones count, since either could be meant.
fn occurrences(view: &View, search: &str) -> Vec<Range<usize>> {
    let find = |from: usize| Some(from + view.text.get(from..)?.find(search)?);
    let starts = std::iter::successors(find(0), |at| find(view.text.ceil_char_boundary(at + 1)));
    starts.filter_map(|at| view.source(at..at + search.len())).take(MAX_LISTED + 1).collect()
}

/// Where the search comes closest. It gives numbers of lines, and none of the file's text.
fn hint(shown: &str, search: &str) -> String {
    let squeezed = |line: &str| line.split_whitespace().collect::<String>();
    let numbered = |text: &str| -> Vec<(usize, String)> {
        (1..).zip(text.lines().map(squeezed)).filter(|(_, line)| !line.is_empty()).collect()
    };
    let (lines, wanted) = (numbered(shown), numbered(search));
    let agreeing =
        |start: usize| lines[start..].iter().zip(&wanted).take_while(|(it, want)| it.1.contains(&want.1)).count();
    match (0..lines.len()).rev().map(|start| (start, agreeing(start))).max_by_key(|&(_, count)| count) {
        _ if search.contains(CUT_MARK) => {
            format!("{CUT_MARK} N bytes⟧ is not in the file, so end the search before it")
        }
        Some((start, count)) if count > 0 && count == wanted.len() => {
            format!(
                "the text from line {} differs only in spaces, tabs or line breaks, so copy those exactly",
                lines[start].0
            )
        }
        Some((start, count)) if count > 0 => {
            format!("it agrees with the file from line {}, until its own line {}", lines[start].0, wanted[count].0)
        }
        _ => "not even its first line does. Copy it from the file as it is now, with any ⟦…⟧ marker whole".to_owned(),
    }
}

/// Puts back what each marker stood for in the replaced text.
fn unmasked(replace: &str, text: &str, shown: &View, span: &Range<usize>) -> Result<String, String> {
    let inside = || shown.swaps.iter().filter(|swap| span.contains(&swap.source.start));
    let (mut result, mut done) = (String::new(), 0);
    for marker in MARKER.find_iter(replace) {
        let name = marker.as_str();
        let swaps = inside().filter(|swap| shown.text[swap.shown.clone()] == *name);
        let originals: Vec<&str> = swaps.map(|swap| &text[swap.source.clone()]).collect();
        let original = match originals.as_slice() {
            [] if text.contains(name) => name,
            [] => return Err(format!("`replace` holds {name}, which stands for nothing in `search`; take it out")),
            [first, ..] if name != SECRET => first,
            all if all.len() == replace.matches(SECRET).count() => {
                all[replace[..marker.start()].matches(SECRET).count()]
            }
            _ => {
                return Err(format!(
                    "`replace` must keep each {SECRET} of `search` once, or none; make one edit for each"
                ));
            }
        };
        result.extend([&replace[done..marker.start()], original]);
        done = marker.end();
    }
    Ok(result + &replace[done..])
}
