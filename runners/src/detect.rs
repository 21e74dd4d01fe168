//! Which toolchain and folder a proof is about, in a repository that may hold several.

use std::cmp::Reverse;
use std::collections::BTreeSet;

use fixseal_project::{RelPath, Tree};

use crate::paths::{folder_of, upwards};
use crate::{Toolchain, shell};

/// Manifests in these folders belong to samples and to other people's code.
const ASIDE: [&str; 9] =
    ["node_modules", "vendor", "third_party", "fixtures", "testdata", "examples", "example", "docs", "site-packages"];

pub(crate) struct Clues<'a> {
    pub(crate) tree: &'a Tree,
    pub(crate) command: &'a str,
    pub(crate) changed: &'a [RelPath],
}

impl Clues<'_> {
    /// The command decides first, then the changed files, then the manifest nearest the top, then the amount of source.
    pub(crate) fn toolchain(&self, image: Option<&str>) -> Toolchain {
        if let Some(toolchain) = self.commanded() {
            return toolchain;
        }
        if let Some(toolchain) = image.and_then(of_official_image) {
            return toolchain;
        }
        let candidates = Toolchain::ALL.into_iter().filter_map(|toolchain| {
            let is_source = |path: &&RelPath| is_source_of(toolchain, path);
            let is_database = toolchain == Toolchain::Supabase;
            let belongs = |path: &&RelPath| !is_database || path.as_str().split('/').any(|name| name == "supabase");
            let changed = self.changed.iter().filter(is_source).filter(belongs).count();
            let depth = self.project_folders(toolchain).into_iter().filter(|f| !is_aside(f)).map(depth_of).min();
            let plausible = match image {
                // The user's image may hold any toolchain, so a stray package.json beside Java code proves nothing.
                Some(_) => depth.is_some() && (changed > 0 || self.changed.is_empty() && self.command.is_empty()),
                None => depth.is_some() || changed > 0,
            };
            let sources = self.tree.iter().map(|(path, _)| path).filter(is_source).count();
            // SQL is often changed along with the code of an app whose tests are in another language.
            let changed = if is_database { changed.min(1) } else { changed * 2 };
            plausible.then_some((toolchain, (changed, !is_database, depth.map(Reverse), sources)))
        });
        candidates.min_by_key(|(_, score)| Reverse(*score)).map_or(Toolchain::Other, |(toolchain, _)| toolchain)
    }

    /// The toolchain of the last program that the command names, since a build comes before its tests.
    fn commanded(&self) -> Option<Toolchain> {
        self.command.rsplit([';', '&', '|', '\n']).find_map(|simple| {
            let words: Vec<&str> = shell::mentions(simple).collect();
            if words.windows(3).any(|words| matches!(words, ["supabase", "test", "db"] | ["supabase", "db", "test"])) {
                return Some(Toolchain::Supabase);
            }
            words.into_iter().enumerate().find_map(|(index, word)| {
                let program = word.rsplit('/').next()?;
                let unversioned = program.trim_end_matches(|c: char| c.is_ascii_digit() || c == '.');
                let is_folder = simple.split_whitespace().next() == Some("cd");
                let runs = |toolchain: &Toolchain| {
                    toolchain.driver().programs().iter().any(|known| [program, unversioned].contains(known))
                };
                // A later word may be a program that `timeout` or `env` starts, or only an argument.
                let is_program = |toolchain: &Toolchain| {
                    index == 0 || !is_folder && !self.names_a_folder(word) && self.could_be(*toolchain)
                };
                Toolchain::ALL.into_iter().find(runs).filter(is_program)
            })
        })
    }

    fn could_be(&self, toolchain: Toolchain) -> bool {
        toolchain.driver().extensions().is_empty() || self.tree.iter().any(|(path, _)| is_source_of(toolchain, path))
    }

    fn names_a_folder(&self, word: &str) -> bool {
        self.tree.iter().any(|(path, _)| path.as_str().strip_prefix(word).is_some_and(|rest| rest.starts_with('/')))
    }

    /// The project that the command enters or names, else the one with most changed files, else the one nearest the top.
    pub(crate) fn root(&self, toolchain: Toolchain) -> String {
        let folders = self.project_folders(toolchain);
        let around = |path: &'_ str| {
            upwards(path).filter_map(|folder| folders.get(folder).copied()).min_by_key(|folder| is_aside(folder))
        };
        let commanded = shell::mentions(self.command)
            .map(|word| word.trim_start_matches("./").trim_end_matches('/'))
            .find_map(|path| around(path).filter(|folder| !folder.is_empty()));
        let changed: Vec<&str> = self.changed.iter().filter_map(|path| around(folder_of(path.as_str()))).collect();
        let most_changed = || {
            let distinct: BTreeSet<&str> = changed.iter().copied().collect();
            distinct
                .into_iter()
                .min_by_key(|folder| (Reverse(changed.iter().filter(|f| *f == folder).count()), depth_of(folder)))
        };
        let highest =
            || folders.iter().copied().filter(|folder| !is_aside(folder)).min_by_key(|folder| depth_of(folder));
        toolchain.driver().root(self.tree, commanded.or_else(most_changed).or_else(highest).unwrap_or(""))
    }

    fn project_folders(&self, toolchain: Toolchain) -> BTreeSet<&str> {
        self.tree.iter().filter_map(|(path, _)| toolchain.driver().project_folder(path)).collect()
    }
}

fn is_source_of(toolchain: Toolchain, path: &RelPath) -> bool {
    path.extension().is_some_and(|extension| toolchain.driver().extensions().contains(&extension))
}

fn of_official_image(image: &str) -> Option<Toolchain> {
    match image.rsplit('/').next()?.split([':', '@']).next()? {
        "node" => Some(Toolchain::Node),
        "python" | "pypy" => Some(Toolchain::Python),
        "rust" => Some(Toolchain::Rust),
        "golang" => Some(Toolchain::Go),
        _ => None,
    }
}

fn is_aside(folder: &str) -> bool {
    folder.split('/').any(|name| ASIDE.contains(&name))
}

fn depth_of(folder: &str) -> usize {
    upwards(folder).count()
}

pub(crate) fn is_official_image(image: &str) -> bool {
    of_official_image(image).is_some()
}
