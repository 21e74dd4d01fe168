//! Which Python a project pins or allows.

use fixseal_project::Tree;

use super::ini::Ini;
use super::poetry;
use super::project::{at, read_toml};
use crate::Error;
use crate::paths::{join, upwards};
use crate::tool_versions::tool_version;

/// The default, then the others by their distance from it.
const PREFERRED: [u32; 7] = [12, 13, 11, 14, 10, 9, 8];
const OLDEST: u32 = 7;

/// The `N` of Python 3.N.
pub(super) fn minor(tree: &Tree, root: &str) -> Result<u32, Error> {
    let text = |name: &str| upwards(root).find_map(|folder| tree.text(&join(folder, name)));
    let pipfile = read_toml(tree, &join(root, "Pipfile"))?;
    let pins = [
        (".python-version", text(".python-version")),
        (".tool-versions", tool_version(tree, root, &["python"])),
        ("runtime.txt", text("runtime.txt")),
        ("Pipfile", at(&pipfile, "requires.python_version").and_then(|pin| pin.as_str()).map(str::to_owned)),
    ];
    for (file, pin) in pins {
        // pyenv allows several versions, and the names of environments.
        let lines = pin.iter().flat_map(|pin| pin.lines()).filter(|line| !line.starts_with('#'));
        let versions: Vec<Vec<u32>> =
            lines.map(numbers).filter(|version| matches!(version[..], [2 | 3, _, ..])).collect();
        match versions.iter().find(|version| version[0] == 3 && version[1] >= OLDEST) {
            Some(version) => return Ok(version[1]),
            None if versions.is_empty() => {}
            None => {
                return Err(Error::manifest(
                    file,
                    format!("it pins a Python older than 3.{OLDEST}, which fixseal cannot run"),
                ));
            }
        }
    }
    let allowed = allowed(tree, root)?;
    let allows =
        |minor: &u32| allowed.split('|').filter(|either| !either.is_empty()).any(|either| satisfies(*minor, either));
    Ok(PREFERRED.into_iter().find(allows).unwrap_or(PREFERRED[0]))
}

fn allowed(tree: &Tree, root: &str) -> Result<String, Error> {
    let pyproject = read_toml(tree, &join(root, "pyproject.toml"))?;
    let setup_cfg = Ini::parse(&tree.text(&join(root, "setup.cfg")).unwrap_or_default());
    let script = tree.text(&join(root, "setup.py")).unwrap_or_default();
    let allowed = ["project.requires-python", "tool.poetry.dependencies.python"]
        .iter()
        .find_map(|path| at(&pyproject, path)?.as_str())
        .or(setup_cfg.get("options", "python_requires").first().map(String::as_str))
        .or_else(|| script.split_once("python_requires=")?.1.strip_prefix(['"', '\''])?.split(['"', '\'']).next());
    Ok(allowed.unwrap_or("*").to_owned())
}

/// The first run of dotted numbers, as in `cpython@3.11.4` and `3.13t`.
fn numbers(text: &str) -> Vec<u32> {
    let mut runs = text.split(|c: char| !c.is_ascii_digit() && c != '.').filter(|run| run.contains(char::is_numeric));
    runs.next().unwrap_or_default().split('.').map_while(|part| part.parse().ok()).collect()
}

/// Whether some release of 3.`minor` is within the bounds.
fn satisfies(minor: u32, constraint: &str) -> bool {
    poetry::bounds(constraint).iter().all(|bound| {
        let version = numbers(bound);
        let ours = &[3, minor][..version.len().min(2)];
        let order = ours.cmp(&version[..ours.len()]);
        let has_patch = version.get(2).is_some_and(|&patch| patch > 0);
        match bound.split(char::is_numeric).next().unwrap_or_default() {
            "~=" if version.len() > 2 => order.is_eq(),
            ">=" | ">" | "~=" => order.is_ge(),
            "<" => order.is_lt() || order.is_eq() && has_patch,
            "<=" => order.is_le(),
            "!=" => order.is_ne() || !bound.ends_with('*'),
            _ => order.is_eq(),
        }
    })
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::own_files::tree_of;

    #[test]
    fn a_pin_or_the_bounds_choose_the_version() {
        for (file, text, expected) in [
            (".python-version", "\u{feff}3.9.18\r\n", 9),
            (".python-version", "2.7.18\ncpython@3.13t\n", 13),
            (".python-version", "my-env\n", 12),
            (".tool-versions", "nodejs 22.1.0\npython 3.10.4\n", 10),
            ("mise.toml", "[tools]\npython = '3.11'", 11),
            ("runtime.txt", "python-3.8.2", 8),
            ("Pipfile", "[requires]\npython_version = '3.9'", 9),
            ("pyproject.toml", "project.requires-python = '>=3.8'", 12),
            ("pyproject.toml", "project.requires-python = '>=3.14'", 14),
            ("pyproject.toml", "project.requires-python = '>=3.8, <3.11'", 10),
            ("pyproject.toml", "project.requires-python = '~=3.9.2'", 9),
            ("pyproject.toml", "project.requires-python = '==3.11.*'", 11),
            ("pyproject.toml", "tool.poetry.dependencies.python = '~2.7 || ~3.10'", 10),
            ("pyproject.toml", "tool.poetry.dependencies.python = '^3.13'", 13),
            ("setup.cfg", "[options]\npython_requires = >=3,!=3.12.*,<4", 13),
            ("setup.py", "setup(python_requires='>=2.7,<3.9')", 8),
        ] {
            assert_eq!(minor(&tree_of(&[(file, text)]), "").unwrap(), expected, "{text}");
        }
    }

    #[test]
    fn a_version_too_old_is_refused_by_name() {
        let error = minor(&tree_of(&[(".python-version", "2.7")]), "").unwrap_err().to_string();
        assert!(error.starts_with(".python-version cannot be used"), "{error}");
    }
}
