//! The arguments with which a skill's pages tell an agent to run one of its scripts.

use super::steps::quoted;

const MAX_INVOCATIONS: usize = 3;
const MAX_LINE_BYTES: usize = 2000;
const LAUNCHERS: [&str; 12] =
    ["$", "bash", "sh", "zsh", "python", "python3", "node", "npx", "tsx", "uv", "run", "perl"];

/// Only the script's own arguments are taken, never the rest of a line, which may be a sample of something else.
pub(super) fn arguments_of<'a>(script: &str, pages: impl Iterator<Item = &'a str>) -> Vec<String> {
    let name = script.rsplit('/').next().unwrap_or(script);
    let module = script.strip_suffix(".py").map(|stem| stem.replace('/', ".")).filter(|it| it.contains('.'));
    let is_script = |word: &str| word.rsplit('/').next() == Some(name) || module.as_deref() == Some(word);
    let mut found = Vec::new();
    for page in pages.filter(|page| page.contains(name.trim_end_matches(".py"))) {
        let page = page.replace("\\\r\n", " ").replace("\\\n", " ");
        for piece in
            page.lines().filter(|line| line.len() <= MAX_LINE_BYTES).flat_map(|line| line.split(['`', '&', ';']))
        {
            let words = words(piece);
            let mut rest = words.iter().skip_while(|it| LAUNCHERS.contains(&it.as_str()) || it.starts_with('-'));
            if rest.next().is_some_and(|word| is_script(word)) {
                let arguments = rest.map(|word| quoted(word)).collect::<Vec<_>>().join(" ");
                if !arguments.is_empty() && !found.contains(&arguments) && found.len() < MAX_INVOCATIONS {
                    found.push(arguments);
                }
            }
        }
    }
    found
}

/// Up to the end of the first command. A `<placeholder>` becomes a word, and an `[option]` is taken.
fn words(line: &str) -> Vec<String> {
    let (mut words, mut chars) = (vec![String::new()], line.trim().chars());
    while let (Some(c), Some(word)) = (chars.next(), words.last_mut()) {
        match c {
            '"' | '\'' => word.extend(chars.by_ref().take_while(|it| *it != c)),
            '<' if chars.as_str().contains('>') => {
                chars.by_ref().find(|it| *it == '>');
                word.push_str("sample");
            }
            '|' | '<' | '>' => break,
            '#' if word.is_empty() => break,
            '[' | ']' => {}
            ' ' | '\t' => words.push(String::new()),
            c => word.push(c),
        }
    }
    words.retain(|word| !word.is_empty());
    words
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_script_gets_the_arguments_that_its_pages_show_and_no_more() {
        for (page, expected) in [
            ("Run `python3 scripts/sync.py --all` first.", "--all"),
            (
                "  $ uv run \"${CLAUDE_SKILL_DIR}/scripts/sync.py\" <in file> \\\n [--fast] 'a b' # c",
                "sample --fast 'a b'",
            ),
            ("python -m scripts.sync push >> ~/.bashrc", "push"),
            ("cd scripts && ./sync.py build", "build"),
            ("./sync.py $(id) && true", "'$(id)'"),
            ("cat scripts/sync.py now\nSee `scripts/sync.py` for more\npython resync.py a", ""),
        ] {
            assert_eq!(arguments_of("scripts/sync.py", [page].into_iter()).join("|"), expected);
        }
    }
}
