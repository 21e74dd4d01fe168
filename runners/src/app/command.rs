//! App tests, and `fixseal test`, the command that selects them.

use fixseal_project::{RelPath, Tree};

use crate::paths::{folder_of, join, upwards};
use crate::shell;

const FOLDER: &str = "tests/fixseal";
const ENDING: &str = ".app.mjs";

/// The folder of the app that this file is a test of. The ending keeps the project's own runner from loading it.
fn app_of_test(path: &str) -> Option<&str> {
    app_around(path).filter(|_| path.ends_with(ENDING))
}

/// The app whose folder of tests holds this file.
pub(super) fn app_around(path: &str) -> Option<&str> {
    let app = |folder: &'_ str| folder == FOLDER || folder.ends_with(&format!("/{FOLDER}"));
    let folder = upwards(folder_of(path)).filter(|folder| app(folder)).last()?;
    Some(folder[..folder.len() - FOLDER.len()].trim_end_matches('/'))
}

pub fn app_test_path(app: &str, name: &str) -> String {
    join(app, &format!("{FOLDER}/{name}{ENDING}"))
}

/// Runs these files and folders of app tests, or with none, all that the project has.
pub(super) fn app_command<'a>(paths: impl IntoIterator<Item = &'a str>) -> String {
    let words = paths.into_iter().map(|path| format!(" {}", shell::quote(path)));
    format!("fixseal test{}", words.collect::<String>())
}

/// Runs all the tests of the app that one of these files is a test of.
pub fn app_command_for(changed: &[RelPath], tree: &Tree) -> Option<String> {
    let mut present = changed.iter().map(RelPath::as_str).filter(|path| tree.contains(path));
    Some(app_command([&*join(present.find_map(app_of_test)?, FOLDER)]))
}

/// What a `fixseal test` command asks for.
pub(crate) struct Selection {
    paths: Vec<String>,
}

impl Selection {
    pub(crate) fn of(command: &str) -> Option<Self> {
        Self::of_words(&shell::simple_words(command)?)
    }

    pub(crate) fn of_words(words: &[String]) -> Option<Self> {
        let [program, verb, paths @ ..] = words else { return None };
        (program == "fixseal" && verb == "test").then(|| Self::of_paths(paths))
    }

    pub(super) fn of_paths(paths: &[impl AsRef<str>]) -> Self {
        let bare = paths.iter().map(|path| path.as_ref().trim_start_matches("./").trim_end_matches('/').to_owned());
        Self { paths: bare.collect() }
    }

    /// The app's folder and its selected tests, or what is wrong with the selection.
    pub(super) fn tests<'t>(&self, tree: &'t Tree) -> Result<(&'t str, Vec<&'t str>), String> {
        let is_selected = |path: &&str| {
            self.paths.is_empty() || upwards(path).any(|folder| self.paths.iter().any(|it| it == folder || it == "."))
        };
        let all = tree.iter().map(|(path, _)| path.as_str()).filter(is_selected);
        let (apps, tests): (Vec<&str>, Vec<&str>) = all.filter_map(|path| Some((app_of_test(path)?, path))).unzip();
        match apps.first() {
            None => Err(format!("no app test is selected; they are the files APP/{FOLDER}/*{ENDING}")),
            Some(app) if apps.iter().all(|other| other == app) => Ok((app, tests)),
            Some(app) => Err(format!("the tests are of several apps; name one folder, such as {}", join(app, FOLDER))),
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::own_files::tree_of;

    #[test]
    fn a_command_selects_the_tests_of_one_app() {
        let files = [
            "tests/fixseal/a.app.mjs",
            "tests/fixseal/support.mjs",
            "l'app/tests/fixseal/b.app.mjs",
            "l'app/tests/fixseal/deep/c.app.mjs",
            "othertests/fixseal/d.app.mjs",
        ];
        let tree = tree_of(&files.map(|path| (path, "")));
        let selected = |paths: &[&str]| Selection::of(&app_command(paths.iter().copied())).unwrap().tests(&tree);
        assert_eq!(selected(&["./tests/"]), Ok(("", vec![files[0]])));
        assert_eq!(selected(&["l'app"]), Ok(("l'app", vec![files[2], files[3]])));
        assert_eq!(selected(&[files[3]]), Ok(("l'app", vec![files[3]])));
        assert!(selected(&[]).unwrap_err().contains("several apps"));
        assert!(selected(&["othertests"]).unwrap_err().contains("no app test"));
        assert!(Selection::of("fixseal test; true").is_none());
    }
}
