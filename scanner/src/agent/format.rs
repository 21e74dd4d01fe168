//! What kind of text a file or a fenced block holds, and who reads it.

use super::review::{Passage, Reach, Review};
use super::shell::Dialect;
use super::{code, manifest, shell, text};
use crate::paths::split;

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(super) enum Format {
    Markdown,
    Markup,
    Plain,
    Shell(Dialect),
    Code(code::Language),
    Json,
    Yaml,
    Toml,
    Dockerfile,
    Makefile,
    Requirements,
    /// `key = value` lines, as in git's and npm's settings.
    Ini,
}

impl Format {
    pub(super) const SHELL: Self = Self::Shell(Dialect::Posix);

    /// By an extension, a fence's label or an interpreter's name.
    pub(super) fn named(name: &str) -> Option<Self> {
        use code::Language::{Braces, JavaScript, Python, Sigils};
        let name = name.to_ascii_lowercase();
        let unversioned = name.trim_end_matches(|c: char| c.is_ascii_digit() || c == '.');
        Some(match if name.ends_with("1") && name.starts_with("ps") { "pwsh" } else { unversioned } {
            "md" | "mdc" | "mdx" | "markdown" => Self::Markdown,
            "html" | "htm" | "xml" | "svg" | "xhtml" | "xsd" | "plist" | "hta" | "vue" | "svelte" => Self::Markup,
            "sh" | "bash" | "zsh" | "dash" | "ksh" | "ash" | "csh" | "tcsh" | "fish" | "shell" | "command" => {
                Self::SHELL
            }
            "pwsh" | "powershell" | "bat" | "batch" | "cmd" => Self::Shell(Dialect::Windows),
            "py" | "pyw" | "pth" | "python" | "pypy" => Self::Code(Python),
            "js" | "mjs" | "cjs" | "jsx" | "ts" | "mts" | "cts" | "tsx" | "javascript" | "typescript" | "node"
            | "nodejs" | "deno" | "bun" | "ts-node" => Self::Code(JavaScript),
            "rb" | "ruby" | "pl" | "pm" | "perl" | "php" => Self::Code(Sigils),
            "go" | "rs" | "rust" | "java" | "kt" | "cs" | "swift" | "c" | "cpp" | "lua" => Self::Code(Braces),
            "json" | "jsonc" | "ipynb" => Self::Json,
            "yaml" | "yml" => Self::Yaml,
            "toml" => Self::Toml,
            "dockerfile" | "containerfile" => Self::Dockerfile,
            "mk" | "makefile" | "make" | "justfile" => Self::Makefile,
            "npmrc" | "yarnrc" | "gitconfig" | "gitmodules" | "ini" | "cfg" | "conf" | "service" | "desktop" => {
                Self::Ini
            }
            "envrc" | "bashrc" | "zshrc" | "profile" => Self::SHELL,
            "cursorrules" | "windsurfrules" | "clinerules" => Self::Markdown,
            _ => return None,
        })
    }

    pub(super) fn of_path(path: &str) -> Option<Self> {
        let (folder, name) = split(path);
        let lower = name.to_ascii_lowercase();
        if lower.ends_with(".txt") && (lower.starts_with("requirements") || lower.starts_with("constraints")) {
            Some(Self::Requirements)
        } else if name == "config" && split(folder).1 == ".git" {
            Some(Self::Ini)
        } else {
            // As in `Makefile` and `Dockerfile.dev`.
            let by_stem =
                || Self::named(lower.split('.').next()?).filter(|it| matches!(it, Self::Dockerfile | Self::Makefile));
            lower.rsplit_once('.').and_then(|(_, extension)| Self::named(extension)).or_else(by_stem)
        }
    }

    pub(super) fn of_first_line(text: &str) -> Option<Self> {
        let line = text.strip_prefix("#!")?.lines().next()?;
        line.split_whitespace().find_map(|word| Self::named(split(word).1)).filter(|it| it.is_program())
    }

    pub(super) fn is_program(self) -> bool {
        matches!(self, Self::Shell(_) | Self::Code(_))
    }

    pub(super) fn read(self, review: &mut Review, passage: Passage) {
        if !review.admits(passage) {
            return;
        }
        let loaded = if passage.reach() == Reach::Told { passage } else { passage.with(Reach::Loaded) };
        match self {
            Self::Markdown => text::markdown(review, loaded),
            Self::Markup => text::markup(review, loaded),
            Self::Plain => text::plain(review, passage),
            Self::Shell(dialect) => shell::check(review, passage, dialect),
            Self::Code(language) => code::check(review, passage, language),
            Self::Json | Self::Yaml | Self::Toml => manifest::check(review, loaded, self),
            Self::Dockerfile => manifest::dockerfile(review, loaded),
            Self::Makefile => manifest::makefile(review, passage),
            Self::Requirements => manifest::requirements(review, loaded),
            Self::Ini => manifest::ini(review, loaded),
        }
    }
}
