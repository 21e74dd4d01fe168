//! Finds a line of source and the blocks around it. Indentation tells those well enough in any language.

/// How many lines away code is looked for, in a file that has changed since its scan.
const MAX_DRIFT: usize = 5000;
const CONTROL_WORDS: [&str; 15] = [
    "if", "elif", "else", "for", "foreach", "while", "with", "try", "catch", "except", "switch", "match", "case",
    "return", "using",
];

fn indent(line: &str) -> usize {
    line.len() - line.trim_start().len()
}

/// Neither opens nor ends a block: a blank line, a comment, or the rest of a header.
fn is_filler(line: &str) -> bool {
    let line = line.trim_start();
    line.is_empty() || line.starts_with(['#', ')', '{']) || line.starts_with("//")
}

/// The lines that open the blocks around this one, from the inside out. Lines count from 0 here.
pub(crate) fn headers(lines: &[&str], line: usize) -> Vec<usize> {
    let (mut headers, mut depth) = (Vec::new(), lines.get(line).map_or(0, |line| indent(line)));
    for above in (0..line.min(lines.len())).rev() {
        if depth == 0 {
            break;
        }
        if !is_filler(lines[above]) && indent(lines[above]) < depth {
            depth = indent(lines[above]);
            headers.push(above);
        }
    }
    headers
}

/// The line after the block that `header` opens.
pub(crate) fn end(lines: &[&str], header: usize) -> usize {
    let is_outside = |line: &usize| !is_filler(lines[*line]) && indent(lines[*line]) <= indent(lines[header]);
    let outside = (header + 1..lines.len()).find(is_outside);
    outside.map_or(lines.len(), |line| line + usize::from(matches!(lines[line].trim(), "}" | "};" | "});" | "end")))
}

/// The line, from 0, at which `code` begins, of those nearest to `line`, from 1.
pub(crate) fn nearest(lines: &[&str], code: &str, line: u32) -> Option<usize> {
    let wanted = code.lines().map(str::trim).find(|it| !it.is_empty())?;
    let stated = (line as usize).saturating_sub(1);
    let around = (0..=lines.len().max(stated).min(MAX_DRIFT))
        .flat_map(|distance| [stated.checked_sub(distance), Some(stated + distance)]);
    around.flatten().find(|at| lines.get(*at).is_some_and(|line| line.contains(wanted)))
}

/// The name of the function around this line.
pub(crate) fn function<'a>(lines: &[&'a str], line: usize) -> Option<&'a str> {
    let declared = |header: usize| {
        let header = lines[header].trim();
        // A Go method's name follows its receiver.
        let header = header.strip_prefix("func (").and_then(|rest| rest.split_once(')')).map_or(header, |it| it.1);
        let before = header.split_once('(').filter(|_| header.ends_with([':', '{', ')']) || header.contains("def "))?.0;
        let words = || before.split(|c: char| !c.is_alphanumeric() && c != '_').filter(|word| !word.is_empty());
        let name = words().rfind(|word| !matches!(*word, "async" | "function" | "func"));
        name.filter(|_| !words().any(|word| CONTROL_WORDS.contains(&word)))
    };
    headers(lines, line).into_iter().find_map(declared)
}
