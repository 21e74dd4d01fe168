//! A page's front matter. As a whole it is often not valid YAML, so each key is read by itself.

use fixseal_project::{Node, SyntaxError};

/// The lines of one top-level key, and the offset at which they start.
fn block<'a>(page: &'a str, key: &str) -> Option<(usize, &'a str)> {
    let mut lines = page.split_inclusive('\n').scan(0, |end, line| {
        *end += line.len();
        Some((*end - line.len(), line))
    });
    lines.find(|(_, line)| !line.trim().is_empty()).filter(|(_, line)| line.trim() == "---")?;
    let mut lines = lines.take_while(|(_, line)| line.trim_end() != "---");
    let is_key =
        |line: &str| line.split_once(':').is_some_and(|(name, _)| name.trim_end().trim_matches(['"', '\'']) == key);
    let (start, first) = lines.find(|(_, line)| is_key(line))?;
    let rest = lines.take_while(|(_, line)| line.starts_with([' ', '\t', '\r', '\n', '-', '#']));
    Some((start, &page[start..start + first.len() + rest.map(|(_, line)| line.len()).sum::<usize>()]))
}

/// The key's value, and the offset from which its places count.
pub(crate) fn value(page: &str, key: &str) -> Option<(usize, Result<Node, SyntaxError>)> {
    let (start, text) = block(page, key)?;
    let value = Node::from_yaml(text).map(|documents| documents.first()?.get(key).cloned());
    Some((start, value.transpose()?))
}

pub(crate) fn description(page: &str) -> String {
    let parsed = value(page, "description").and_then(|(_, node)| Some(node.ok()?.text()?.to_owned()));
    parsed.or_else(|| Some(block(page, "description")?.1.split_once(':')?.1.trim().to_owned())).unwrap_or_default()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_description_is_found_in_front_matter_that_is_not_valid_yaml() {
        for (page, expected) in [
            ("---\nname: a\ndescription: \"Reads \\\"PDFs\\\"\"\n---\n", "Reads \"PDFs\""),
            ("\r\n---\r\nhint: [a] [b]\r\ndescription: >-\r\n  two\r\n  lines\r\nname: a\r\n---\r\n", "two lines"),
            ("---\ndescription: Use when: asked\n---\n", "Use when: asked"),
            ("---\nname: a\n---\ndescription: of the body\n", ""),
            ("description: with no front matter\n", ""),
        ] {
            assert_eq!(description(page), expected);
        }
    }
}
