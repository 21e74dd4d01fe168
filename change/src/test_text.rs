//! Finds a test's own lines in its file, from the name that the runner reports.

use crate::patterns::pattern;
use crate::text::{has_word, indent};

/// Every declaration in `source` that may be this test. Empty for a test whose title is computed.
pub(crate) fn declarations(source: &str, test: &str) -> Vec<String> {
    let test =
        test.rsplit_once(" #").filter(|(_, number)| number.parse::<u32>().is_ok()).map_or(test, |(name, _)| name);
    let title = test.rsplit(" > ").next().unwrap_or(test);
    let quoted =
        ['\'', '"', '`'].map(|quote| format!("({quote}{}{quote}", title.replace(quote, &format!("\\{quote}"))));
    let function = function_name(test);
    let is_function = |line: &str| pattern!(r"\b(?:def|fn|func) (\w+)").names(line).next() == Some(function);

    let lines: Vec<_> = source.lines().collect();
    let mut found = Vec::new();
    for (at, line) in lines.iter().enumerate() {
        let decorated = has_word(line, function) && is_function(line);
        if !decorated && !quoted.iter().any(|title| line.contains(title)) {
            continue;
        }
        let depth = indent(line);
        let inside =
            |line: &&&str| line.trim().is_empty() || indent(line) > depth || line.trim_start().starts_with(')');
        let decorates =
            |line: &&&str| !line.trim().is_empty() && (inside(line) || line.trim_start().starts_with(['@', '#', ']']));
        let above = if decorated { lines[..at].iter().rev().take_while(decorates).count() } else { 0 };
        let below = lines[at + 1..].iter().take_while(inside).count();
        found.push(lines[at - above..=at + below].join("\n").trim_end().to_owned());
    }
    found
}

/// `test_x` from `tests/a.py::T::test_x[a::b]` or `a.T.test_x`, and `TestX` from `pkg > TestX > case`.
fn function_name(test: &str) -> &str {
    let without_parameters = test.split(['[', '(']).next().unwrap_or(test).trim_end();
    let mut words = without_parameters.split(|c: char| !c.is_alphanumeric() && c != '_');
    let go_test =
        words.clone().find(|word| word.starts_with("Test")).filter(|_| !test.contains("::") && test.contains(" > "));
    let last = words.next_back().unwrap_or_default();
    if last.starts_with("test") { last } else { go_test.unwrap_or(last) }
}
