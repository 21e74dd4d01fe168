//! Which runner a project uses, and which commands only select tests.

use std::collections::BTreeSet;

use fixseal_project::{RelPath, Tree};

use super::requirement::canonical;
use crate::paths::{folder_of, join, upwards};
use crate::{Setup, shell};

const PYTEST_SECTIONS: [(&str, &str); 6] = [
    ("pytest.ini", "[pytest]"),
    (".pytest.ini", "[pytest]"),
    ("pytest.toml", "[pytest]"),
    ("pyproject.toml", "[tool.pytest"),
    ("tox.ini", "[pytest]"),
    ("setup.cfg", "[tool:pytest]"),
];

/// The options of a runner that load no code and no configuration.
struct Options {
    /// Short ones may be combined, as in `-xvs`.
    letters: &'static str,
    flags: &'static [&'static str],
    with_value: &'static [&'static str],
}

const PYTEST: Options = Options {
    letters: "qvxsl",
    flags: &[
        "--quiet",
        "--verbose",
        "--exitfirst",
        "--no-header",
        "--showlocals",
        "--disable-warnings",
        "--no-cov",
        "-ra",
        "-rA",
    ],
    with_value: &["-k", "-m", "-r", "-n", "--tb", "--deselect", "--ignore", "--maxfail", "--durations", "--color"],
};
const UNITTEST: Options = Options {
    letters: "qvfb",
    flags: &["--quiet", "--verbose", "--failfast", "--buffer", "--locals"],
    with_value: &["-k", "-s", "-p", "-t", "--start-directory", "--pattern", "--top-level-directory"],
};
const DJANGO: Options = Options {
    letters: "b",
    flags: &["--noinput", "--no-input", "--failfast", "--buffer"],
    with_value: &["-k", "-v", "-p", "--verbosity", "--tag", "--exclude-tag", "--pattern"],
};

pub(super) fn only_selects_tests(words: &[String]) -> bool {
    let words: Vec<&str> = words.iter().map(String::as_str).collect();
    let words = match &words[..] {
        ["uv" | "poetry" | "pdm" | "pipenv" | "hatch", "run", rest @ ..] => rest,
        all => all,
    };
    match words {
        ["pytest" | "py.test", rest @ ..] | ["python" | "python3", "-m", "pytest", rest @ ..] => PYTEST.allow(rest),
        ["python" | "python3", "-m", "unittest", rest @ ..] => UNITTEST.allow(rest),
        ["python" | "python3", script, "test", rest @ ..] if !script.starts_with('-') => {
            script.rsplit('/').next() == Some("manage.py") && DJANGO.allow(rest)
        }
        _ => false,
    }
}

impl Options {
    fn allow(&self, words: &[&str]) -> bool {
        // pytest reads more arguments from a file named after `@`. An option's value could pass for an option.
        let is_operand = |word: &&str| !word.starts_with(['-', '@']);
        let mut words = words.iter();
        while let Some(word) = words.next() {
            let is_letters = word.strip_prefix('-').is_some_and(|rest| rest.chars().all(|c| self.letters.contains(c)));
            let allowed = match word.split_once('=') {
                _ if is_operand(word) || is_letters || self.flags.contains(word) => true,
                Some((option, _)) => option.starts_with("--") && self.with_value.contains(&option),
                None => self.with_value.contains(word) && words.next().is_some_and(is_operand),
            };
            if !allowed {
                return false;
            }
        }
        true
    }
}

pub(super) fn default(setup: &Setup, tree: &Tree) -> Option<String> {
    let has = |name: &str| tree.contains(&join(&setup.root, name));
    let prefix = join(&setup.root, "");
    let tests: Vec<&str> =
        test_files(tree, &setup.root).filter_map(|path| path.as_str().strip_prefix(&prefix)).collect();
    // The folder with the runner's own file may lie between the manifests and the tests.
    let between = |name: &str| {
        let holds_all = |folder: &&str| tests.iter().all(|path| path.starts_with(&join(folder, "")));
        let mut folders = upwards(folder_of(tests.first()?)).filter(holds_all);
        folders.find(|folder| !folder.is_empty() && !folder.starts_with(['-', '@']) && has(&join(folder, name)))
    };
    let inner_settings = between("pytest.ini").filter(|_| pytest_settings(tree, &setup.root).is_empty());
    let folder =
        ["tests", "test"].into_iter().find(|folder| tests.iter().any(|path| path.starts_with(&join(folder, ""))));
    Some(match (inner_settings, between("manage.py").map(shell::quote), folder) {
        _ if tests.is_empty() => return None,
        (Some(inner), ..) => format!("pytest {}", shell::quote(inner)),
        _ if uses_pytest(setup, tree) => "pytest".to_owned(),
        _ if has("manage.py") => "python manage.py test".to_owned(),
        (_, Some(site), _) => format!("python {site}/manage.py test {site}"),
        // Discovery enters only packages, unless it starts in the folder.
        (.., Some(folder)) if !has(&format!("{folder}/__init__.py")) => {
            format!("python -m unittest discover -s {folder}")
        }
        _ => "python -m unittest discover".to_owned(),
    })
}

pub(super) fn uses_pytest(setup: &Setup, tree: &Tree) -> bool {
    let is_written_for_it = |path: &RelPath| {
        let is_sign = |line: &str| {
            ["import pytest", "from pytest", "def test_", "async def test_"].iter().any(|sign| line.starts_with(sign))
        };
        let is_plain_class =
            |text: &str| text.contains("\nclass Test") && !text.contains("TestCase") && !text.contains("self.assert");
        path.file_name() == "conftest.py"
            || tree.text(path.as_str()).is_some_and(|text| text.lines().any(is_sign) || is_plain_class(&text))
    };
    setup.command.as_deref().is_some_and(|command| command.contains("pytest") || command.contains("py.test"))
        || !pytest_settings(tree, &setup.root).is_empty()
        || test_files(tree, &setup.root).any(is_written_for_it)
}

/// The text of the sections that configure pytest, without comments.
pub(super) fn pytest_settings(tree: &Tree, root: &str) -> String {
    let sections = PYTEST_SECTIONS.iter().filter_map(|(file, heading)| {
        let text = tree.text(&join(root, file))?;
        let section = text[text.find(heading)?..].split("\n[").next()?;
        Some(section.lines().filter(|line| !line.trim_start().starts_with(['#', ';'])).collect::<Vec<_>>().join("\n"))
    });
    sections.collect()
}

/// The top-level modules that test files import, spelled as names of packages.
pub(super) fn imported_by_tests(tree: &Tree, root: &str) -> BTreeSet<String> {
    let mut modules = BTreeSet::new();
    for text in test_files(tree, root).filter_map(|path| tree.text(path.as_str())) {
        let imports = text
            .lines()
            .map(str::trim_start)
            .filter_map(|line| line.strip_prefix("import ").or(line.strip_prefix("from ")));
        modules.extend(imports.filter_map(|rest| rest.split([' ', '.', ',']).next()).map(canonical));
    }
    modules
}

fn test_files<'a>(tree: &'a Tree, root: &str) -> impl Iterator<Item = &'a RelPath> {
    let prefix = join(root, "");
    tree.iter().map(|(path, _)| path).filter(move |path| {
        let name = path.file_name();
        let is_test =
            name.starts_with("test") && name.ends_with(".py") || name.ends_with("_test.py") || name == "conftest.py";
        is_test && path.as_str().starts_with(&prefix)
    })
}
