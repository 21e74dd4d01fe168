//! What a `cargo test` command line says.

use super::manifests::resolve;
use crate::paths::folder_of;
use crate::shell::simple_words;

/// Cargo's options that decide which dependencies are built, and with which features.
const CHOOSES_DEPENDENCIES: Options = Options {
    alone: &["--workspace", "--all", "--all-features", "--no-default-features"],
    with_value: &["-p", "--package", "--exclude", "-F", "--features"],
};
const OTHERWISE_HARMLESS: Options = Options {
    alone: &[
        "--lib",
        "--bins",
        "--tests",
        "--examples",
        "--benches",
        "--all-targets",
        "--doc",
        "--release",
        "-r",
        "--locked",
        "--frozen",
        "--offline",
        "--no-fail-fast",
        "--quiet",
        "-q",
        "--verbose",
        "-v",
    ],
    with_value: &["--bin", "--test", "--example", "--bench", "--jobs", "-j", "--color"],
};
const LIBTEST_HARMLESS: Options = Options {
    alone: &[
        "--exact",
        "--ignored",
        "--include-ignored",
        "--nocapture",
        "--no-capture",
        "--show-output",
        "--quiet",
        "-q",
    ],
    with_value: &["--skip", "--test-threads", "--color"],
};

struct Options {
    alone: &'static [&'static str],
    with_value: &'static [&'static str],
}

impl Options {
    /// How many of the first `words` make one of these options.
    fn length(&self, words: &[String]) -> Option<usize> {
        let word = words.first()?.as_str();
        let holds_value =
            |name: &&str| word.strip_prefix(name).is_some_and(|rest| rest.starts_with('=') || !name.starts_with("--"));
        if self.with_value.contains(&word) {
            words.get(1).filter(|value| !value.starts_with('-')).map(|_| 2)
        } else {
            (self.alone.contains(&word) || self.with_value.iter().any(holds_value)).then_some(1)
        }
    }
}

/// The arguments of `cargo test`: cargo's own, then libtest's.
fn test_arguments(words: &[String]) -> Option<(&[String], &[String])> {
    let [cargo, test, arguments @ ..] = words else { return None };
    let mut halves = arguments.splitn(2, |word| word == "--");
    (cargo == "cargo" && ["test", "t"].contains(&test.as_str()))
        .then(|| (halves.next().unwrap_or_default(), halves.next().unwrap_or_default()))
}

pub(super) fn only_selects_tests(words: &[String]) -> bool {
    fn all_among(words: &[String], known: &[Options]) -> bool {
        let Some(word) = words.first() else { return true };
        let length =
            if word.starts_with('-') { known.iter().find_map(|options| options.length(words)) } else { Some(1) };
        length.is_some_and(|length| all_among(&words[length..], known))
    }
    test_arguments(words).is_some_and(|(cargo, libtest)| {
        all_among(cargo, &[CHOOSES_DEPENDENCIES, OTHERWISE_HARMLESS]) && all_among(libtest, &[LIBTEST_HARMLESS])
    })
}

/// What to compile ahead. Cargo unifies features over the selected packages, so only the same selection is reused.
#[derive(Debug, Default, PartialEq, Eq)]
pub(super) struct Selection {
    pub(super) arguments: Vec<String>,
    pub(super) profile: Option<String>,
    /// Where `cd` and `--manifest-path` put cargo, which selects the package there.
    pub(super) folder: Option<String>,
}

impl Selection {
    /// That of the first `cargo test` in `command`, or else the whole workspace.
    pub(super) fn of(command: &str) -> Self {
        let mut folder = String::new();
        let from_part = |part: &str| {
            if let Some([cd, path]) = simple_words(part.trim_start_matches([' ', '('])).as_deref()
                && cd == "cd"
            {
                folder = resolve(&folder, path);
            }
            let mut words = simple_words(part[part.find("cargo ")?..].trim_end_matches([' ', ')']))?;
            words.retain(|word| !word.starts_with('+'));
            let arguments = test_arguments(&words)?.0;
            let manifest = resolve(&folder, value_of(arguments, "--manifest-path").unwrap_or("Cargo.toml"));
            Some(Self { folder: Some(folder_of(&manifest).to_owned()), ..Self::from_arguments(arguments) })
        };
        let found = command.split([';', '&', '|', '>', '\n']).find_map(from_part);
        found.unwrap_or_else(|| Self { arguments: vec!["--workspace".to_owned()], ..Self::default() })
    }

    fn from_arguments(mut words: &[String]) -> Self {
        let is_release = words.iter().any(|word| word == "--release" || word == "-r");
        let profile = value_of(words, "--profile").or(is_release.then_some("release")).map(str::to_owned);
        let mut arguments = Vec::new();
        while !words.is_empty() {
            let length = CHOOSES_DEPENDENCIES.length(words);
            arguments.extend_from_slice(&words[..length.unwrap_or(0)]);
            words = &words[length.unwrap_or(1)..];
        }
        Self { arguments, profile, folder: None }
    }
}

fn value_of<'a>(words: &'a [String], option: &str) -> Option<&'a str> {
    words.iter().enumerate().find_map(|(index, word)| match word.strip_prefix(option)? {
        "" => words.get(index + 1).map(String::as_str),
        rest => rest.strip_prefix('='),
    })
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_selection_keeps_what_changes_the_dependencies() {
        let cases: [(&str, &[&str], Option<&str>); 6] = [
            ("", &["--workspace"], None),
            ("make test", &["--workspace"], None),
            ("cargo test --lib parse -- --exact -p", &[], None),
            ("cargo build && A=1 cargo +stable test -p a -pb --test it -r", &["-p", "a", "-pb"], Some("release")),
            (
                "cargo test --features 'x y' --no-default-features",
                &["--features", "x y", "--no-default-features"],
                None,
            ),
            ("cargo t --profile=ci --package=a | tee log", &["--package=a"], Some("ci")),
        ];
        for (command, arguments, profile) in cases {
            let selection = Selection::of(command);
            assert_eq!(selection.arguments, arguments, "{command}");
            assert_eq!(selection.profile.as_deref(), profile, "{command}");
        }
    }

    #[test]
    fn the_selection_follows_cargo_into_a_folder() {
        let cases = [
            ("make test", None),
            ("cargo test", Some("")),
            ("cd crates && (cd ./a/ && cargo test)", Some("crates/a")),
            ("cd a; cargo test --manifest-path ../b/Cargo.toml", Some("b")),
            ("cargo test '--manifest-path=a b/Cargo.toml'", Some("a b")),
        ];
        for (command, folder) in cases {
            assert_eq!(Selection::of(command).folder.as_deref(), folder, "{command}");
        }
    }
}
