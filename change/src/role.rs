//! What a changed file is for: test, harness or source.

use std::collections::BTreeSet;

use fixseal_project::{RelPath, Tree};
use globset::GlobSet;

use crate::patterns::{HARNESS_PATHS, TEST_DECLARATION, TEST_PATHS, globs, pattern};
use crate::syntax::Syntax;
use crate::test_support;
use crate::text::text;

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(crate) enum Role {
    Test,
    Harness,
    Source,
}

#[derive(Debug, thiserror::Error)]
#[error("`test_paths` in fixseal.toml holds a bad glob: {0}")]
pub struct GlobError(#[from] globset::Error);

/// What the user's settings and commands say about which files are tests.
pub struct Layout {
    tests: GlobSet,
    not_tests: GlobSet,
    commands: Vec<String>,
    /// Changed files that only tests use.
    support: BTreeSet<RelPath>,
}

impl Layout {
    /// `test_paths` are globs or folders; one that begins with `!` marks source that only looks like tests.
    pub fn new(test_paths: &[String], commands: Vec<String>) -> Result<Self, GlobError> {
        let with_contents = |path: &str| {
            let path = path.trim_start_matches("./").trim_end_matches('/');
            [path.to_owned(), format!("{path}/**")]
        };
        let negated = test_paths.iter().filter_map(|path| path.strip_prefix('!'));
        let plain = test_paths.iter().map(String::as_str).filter(|path| !path.starts_with('!'));
        Ok(Self {
            tests: globs(plain.flat_map(with_contents))?,
            not_tests: globs(negated.flat_map(with_contents))?,
            commands,
            support: BTreeSet::new(),
        })
    }

    pub(crate) fn for_change(self, base: &Tree, after: &Tree) -> Self {
        Self { support: test_support::find(base, after, &self), ..self }
    }

    /// A file is judged as the base tree has it, so a patch cannot make source pass for a test.
    pub(crate) fn role(&self, path: &RelPath, base: &Tree, head: &Tree) -> Role {
        let is_new = base.get(path.as_str()).is_none_or(|entry| entry.size() == 0);
        let content = || text(if is_new { head } else { base }, path.as_str()).unwrap_or_default();
        if self.not_tests.is_match(path) {
            Role::Source
        } else if HARNESS_PATHS.is_match(path) || configures_runner(path, base, head) {
            Role::Harness
        } else if self.is_test_path(path) || self.support.contains(path) {
            Role::Test
        } else if self.runs_directly(path) {
            if is_new { Role::Test } else { Role::Harness }
        } else if matches!(Syntax::of(path), Some(Syntax::JavaScript | Syntax::Python))
            && TEST_DECLARATION.is_match(&content())
        {
            Role::Test
        } else {
            Role::Source
        }
    }

    pub(crate) fn is_test_path(&self, path: &RelPath) -> bool {
        !self.not_tests.is_match(path) && (self.tests.is_match(path) || TEST_PATHS.is_match(path))
    }

    /// Whether a command has the file as an argument, by its path or as a module or target.
    pub(crate) fn names(&self, path: &RelPath) -> bool {
        let module =
            path.extension().map_or(path.as_str(), |end| &path.as_str()[..path.as_str().len() - end.len() - 1]);
        let target = module.rsplit('/').next().filter(|_| path.extension() == Some("rs"));
        let mut words = self.commands.iter().flat_map(|command| command.split_whitespace()).map(bare);
        words.any(|word| word == path.as_str() || word.replace('.', "/") == module || Some(word) == target)
    }

    /// Whether a command starts the file as a program.
    fn runs_directly(&self, path: &RelPath) -> bool {
        let mut steps = self.commands.iter().flat_map(|command| command.split(['&', '|', ';', '\n']));
        steps.any(|step| {
            let mut words =
                step.split_whitespace().map(bare).filter(|word| !word.contains('=') && !word.starts_with('-'));
            match words.next() {
                Some("make") => matches!(path.file_name(), "Makefile" | "makefile" | "GNUmakefile"),
                Some("sh" | "bash" | "node" | "tsx" | "python" | "python3" | "ruby" | "perl" | "php") => {
                    words.next() == Some(path.as_str())
                }
                program => program == Some(path.as_str()),
            }
        })
    }
}

fn bare(word: &str) -> &str {
    word.trim_matches(['\'', '"', '(', ')']).trim_start_matches("./")
}

/// Files that belong to the harness only by what is in them.
fn configures_runner(path: &RelPath, base: &Tree, head: &Tree) -> bool {
    let section = if path.file_name().starts_with("vite.config.") {
        pattern!(r"\btest\s*:[\s\S]*")
    } else if path.file_name().ends_with("_test.go") {
        pattern!(r"(?m)^func (TestMain|init)\([\s\S]*?^\}")
    } else {
        return false;
    };
    let sections = |tree| section.matches(&text(tree, path.as_str()).unwrap_or_default()).collect::<String>();
    sections(base) != sections(head)
}
