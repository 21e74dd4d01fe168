//! Manifests hold the fix's dependencies beside the tests' and the runner's settings. This parts them.

use fixseal_project::RelPath;
use serde_json::{Map, Value};

use crate::patterns::pattern;
use crate::role::Role;

/// A file as it is on the before side, when only part of its change is the fix.
pub(crate) struct Parted {
    pub(crate) before: Part,
    pub(crate) touches_harness: bool,
}

pub(crate) enum Part {
    Old,
    New,
    Mixed(String),
}

/// Whether the file says what to install or how to build, or is a lock file.
pub(crate) fn is_one(path: &RelPath) -> bool {
    pattern!(r"(^|/)(package|[jt]sconfig[^/]*|npm-shrinkwrap|[^/]*-lock|pnpm-workspace)\.\w+$|requirements.*\.txt$")
        .is_match(path.as_str())
}

/// `None` for a file that is no manifest, or does not parse.
pub(crate) fn part(path: &RelPath, old: &str, new: &str) -> Option<Parted> {
    let is_requirements = path.extension() == Some("txt") && path.as_str().contains("requirements");
    let (old, new) = (old.replace("\r\n", "\n"), new.replace("\r\n", "\n"));
    match path.file_name() {
        "package.json" => {
            let (old, new) = (serde_json::from_str(&old).ok()?, serde_json::from_str(&new).ok()?);
            part_values(&old, &new, package_json, |value| serde_json::to_string_pretty(value).ok())
        }
        "pyproject.toml" | "Cargo.toml" => {
            let roles = if path.file_name() == "Cargo.toml" { cargo_toml } else { pyproject };
            let (old, new) = (toml::from_str(&old).ok()?, toml::from_str(&new).ok()?);
            part_values(&old, &new, roles, |value| toml::to_string(value).ok())
        }
        "setup.cfg" => Some(part_setup_cfg(&old, &new)),
        _ if is_requirements => {
            let list = |text: &str| text.lines().map(str::trim).filter(|line| !line.is_empty()).collect::<Value>();
            let role = tool_list(Some(&list(&old)), Some(&list(&new)));
            let before = if role == Role::Source { Part::Old } else { Part::New };
            Some(Parted { before, touches_harness: role == Role::Harness })
        }
        _ => None,
    }
}

/// The lock files that follow a manifest to the before side.
pub(crate) fn lock_files(manifest: &RelPath) -> &'static [&'static str] {
    match manifest.file_name() {
        "package.json" => &["package-lock.json", "npm-shrinkwrap.json", "pnpm-lock.yaml", "yarn.lock", "bun.lock"],
        "pyproject.toml" => &["uv.lock", "poetry.lock"],
        "Cargo.toml" => &["Cargo.lock"],
        _ => &[],
    }
}

/// The role of a changed value at a key. `None` means that the keys below it decide.
type Roles = fn(&[&str], Option<&Value>, Option<&Value>) -> Option<Role>;

fn part_values(old: &Value, new: &Value, roles: Roles, write: fn(&Value) -> Option<String>) -> Option<Parted> {
    let mut touches_harness = false;
    let before = merge(&mut Vec::new(), Some(old), Some(new), roles, &mut touches_harness)?;
    let before = if before == *old {
        Part::Old
    } else if before == *new {
        Part::New
    } else {
        Part::Mixed(write(&before)? + "\n")
    };
    Some(Parted { before, touches_harness })
}

fn merge<'v>(
    key: &mut Vec<&'v str>,
    old: Option<&'v Value>,
    new: Option<&'v Value>,
    roles: Roles,
    touches_harness: &mut bool,
) -> Option<Value> {
    if old == new {
        return old.cloned();
    }
    let is_table = old.into_iter().chain(new).all(Value::is_object);
    match roles(key, old, new) {
        None if is_table => {
            let names = old.into_iter().chain(new).filter_map(Value::as_object).flat_map(Map::keys);
            let mut table = Map::new();
            for name in names {
                key.push(name);
                let at = |value: Option<&'v Value>| value.and_then(|value| value.get(name));
                table.extend(merge(key, at(old), at(new), roles, touches_harness).map(|value| (name.clone(), value)));
                key.pop();
            }
            (!table.is_empty() || (old.is_some() && new.is_some())).then_some(Value::Object(table))
        }
        None | Some(Role::Source) => old.cloned(),
        Some(role) => {
            *touches_harness |= role == Role::Harness;
            new.cloned()
        }
    }
}

fn package_json(key: &[&str], old: Option<&Value>, new: Option<&Value>) -> Option<Role> {
    let runs_tests = |script: &Value| script.as_str().is_some_and(|script| script.split(' ').any(is_runner));
    match key {
        ["jest" | "mocha" | "ava" | "tap" | "nyc" | "c8" | "vitest" | "babel"] => Some(Role::Harness),
        ["scripts", name] if name.contains("test") || old.into_iter().chain(new).any(runs_tests) => Some(Role::Harness),
        ["devDependencies", name] => Some(tool(name, old)),
        [_, .., name] if is_runner(name) && !key.contains(&"peerDependencies") => Some(Role::Harness),
        _ => None,
    }
}

fn pyproject(key: &[&str], old: Option<&Value>, new: Option<&Value>) -> Option<Role> {
    match key {
        ["tool", "pytest" | "tox"] | ["project", "entry-points", "pytest11"] => Some(Role::Harness),
        ["dependency-groups", _]
        | ["project", "optional-dependencies", "test" | "tests" | "testing" | "dev"]
        | ["tool", "uv", "dev-dependencies"] => Some(tool_list(old, new)),
        ["tool", "poetry", "dev-dependencies", name] | ["tool", "poetry", "group", _, "dependencies", name] => {
            Some(tool(name, old))
        }
        _ => None,
    }
}

fn cargo_toml(key: &[&str], old: Option<&Value>, new: Option<&Value>) -> Option<Role> {
    let only_adds_tests = || {
        let (old, new) = (items(old), items(new));
        old.iter().all(|target| new.contains(target))
            && new.iter().all(|target| old.contains(target) || target.get("harness").is_none())
    };
    match key {
        ["test"] if only_adds_tests() => Some(Role::Test),
        ["test"] | ["lib", "harness" | "test" | "doctest"] | ["package", "autotests"] => Some(Role::Harness),
        ["profile", "dev" | "test"] => Some(Role::Harness),
        ["dev-dependencies", name] | ["target", _, "dev-dependencies", name] => Some(tool(name, old)),
        _ => None,
    }
}

/// A new development dependency is there for the tests. Another version of an old one may be the fix.
fn tool(name: &str, old: Option<&Value>) -> Role {
    match (is_runner(name), old) {
        (true, _) => Role::Harness,
        (false, None) => Role::Test,
        (false, Some(_)) => Role::Source,
    }
}

/// The same, for a list of Python requirements.
fn tool_list(old: Option<&Value>, new: Option<&Value>) -> Role {
    let (old, new) = (items(old), items(new));
    let mut differing =
        old.iter().filter(|item| !new.contains(item)).chain(new.iter().filter(|item| !old.contains(item)));
    if differing.any(|item| item.as_str().is_some_and(is_runner)) {
        Role::Harness
    } else if old.iter().all(|item| new.contains(item)) {
        Role::Test
    } else {
        Role::Source
    }
}

fn items(list: Option<&Value>) -> &[Value] {
    list.and_then(Value::as_array).map(Vec::as_slice).unwrap_or_default()
}

fn is_runner(name: &str) -> bool {
    pattern!(r"(?i)^(pytest|pluggy|@?(jest|vitest)|(mocha|tape|tap|ava|chai|expect|ts-jest|babel-jest|--test)$)")
        .is_match(name)
}

fn part_setup_cfg(old: &str, new: &str) -> Parted {
    let parts = |text: &str| {
        let mut in_pytest = false;
        text.split_inclusive('\n').partition::<String, _>(|line| {
            if line.starts_with('[') {
                in_pytest = line.trim_end() == "[tool:pytest]";
            }
            in_pytest
        })
    };
    let ((old_pytest, old_rest), (new_pytest, new_rest)) = (parts(old), parts(new));
    let touches_harness = old_pytest.trim() != new_pytest.trim();
    let before = match (touches_harness, old_rest.trim() == new_rest.trim()) {
        (false, _) => Part::Old,
        (true, true) => Part::New,
        (true, false) => Part::Mixed(format!("{old_rest}\n{new_pytest}")),
    };
    Parted { before, touches_harness }
}
