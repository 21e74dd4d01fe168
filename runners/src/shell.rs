//! Reading and writing shell words.

/// `word`, safe to put in a script.
pub(crate) fn quote(word: &str) -> String {
    let plain = |c: char| c.is_ascii_alphanumeric() || "_-./:@+,".contains(c);
    if !word.is_empty() && word.chars().all(plain) {
        word.to_owned()
    } else {
        // With no backslash, so that `simple_words` reads it back.
        format!("'{}'", word.replace('\'', r#"'"'"'"#))
    }
}

/// Everything in a command that could be a program, an option or a path. Good for hints, not for safety.
pub(crate) fn mentions(command: &str) -> impl Iterator<Item = &str> {
    command.split(|c: char| c.is_whitespace() || "\"'`;&|()<>=".contains(c)).filter(|word| !word.is_empty())
}

/// The unquoted words of one simple command. `None` if the shell would do more with it than match file names.
pub(crate) fn simple_words(command: &str) -> Option<Vec<String>> {
    let mut words = Vec::new();
    let mut word: Option<String> = None;
    let mut open_quote = None;
    for c in command.trim().chars() {
        match (open_quote, c) {
            (Some(quote), _) if c == quote => open_quote = None,
            (Some('"'), '$' | '`' | '\\') => return None,
            (Some(_), _) => word.get_or_insert_default().push(c),
            (None, '\'' | '"') => {
                open_quote = Some(c);
                word.get_or_insert_default();
            }
            (None, ' ' | '\t') => words.extend(word.take()),
            // A pattern at the start of a word could match a file whose name is an option.
            (None, '*' | '?' | '[')
                if word.as_deref().is_none_or(|start| start.is_empty() || start.starts_with('-')) =>
            {
                return None;
            }
            (None, _) if c.is_control() || ";&|<>()$`\\#~{}!".contains(c) => return None,
            (None, _) => word.get_or_insert_default().push(c),
        }
    }
    words.extend(word);
    let sets_variable = words.first()?.contains('=');
    (open_quote.is_none() && !sets_variable).then_some(words)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_simple_command_is_split_as_the_shell_splits_it() {
        let words = simple_words(r#" pytest  "a b.py::t[x]" -k 'x or $y' tests/*.py ''"#).unwrap();
        assert_eq!(words, ["pytest", "a b.py::t[x]", "-k", "x or $y", "tests/*.py", ""]);
    }

    #[test]
    fn anything_more_is_refused() {
        let commands =
            ["", "a; b", "a && b", "a | b", "a > f", "a $(b)", "a \"$B\"", "a `b`", "A=1 a", "a\nb", "a 'b", "a *"];
        for command in commands {
            assert_eq!(simple_words(command), None, "{command}");
        }
    }

    #[test]
    fn quoting_leaves_only_plain_words_bare() {
        assert_eq!([quote("a/b.py"), quote(""), quote("it's $x")], ["a/b.py", "''", r#"'it'"'"'s $x'"#]);
    }
}
