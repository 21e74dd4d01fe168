//! What pyproject.toml, setup.cfg and a Pipfile say about one project.

use std::collections::BTreeMap;

use fixseal_project::Tree;
use toml::{Table, Value};

use super::ini::Ini;
use super::poetry;
use super::requirement::{Need, Requirement, canonical};
use super::requirement_files::RequirementFiles;
use crate::Error;
use crate::paths::{folder_of, join, resolve, upwards};

const MOST_NESTED_GROUPS: usize = 5;

pub(super) struct Project {
    pub(super) folder: String,
    pub(super) pyproject: Value,
    pub(super) setup_cfg: Ini,
    pub(super) name: Option<String>,
    pub(super) dependencies: Vec<Need>,
    /// Extras and dependency groups alike, by canonical name.
    pub(super) groups: BTreeMap<String, Vec<Need>>,
    /// Whether only running setup.py tells the rest.
    pub(super) needs_survey: bool,
}

/// An empty table if there is no such file.
pub(super) fn read_toml(tree: &Tree, path: &str) -> Result<Value, Error> {
    let table = tree.text(path).unwrap_or_default().parse::<Table>();
    table.map(Value::Table).map_err(|error| Error::manifest(path, error.to_string().lines().next().unwrap_or_default()))
}

/// The value at a dotted path.
pub(super) fn at<'a>(value: &'a Value, path: &str) -> Option<&'a Value> {
    path.split('.').try_fold(value, |value, key| value.get(key))
}

/// The strings in an array, or a lone string.
pub(super) fn strings(value: Option<&Value>) -> Vec<&str> {
    let values = value.map(|value| value.as_array().map_or(std::slice::from_ref(value), Vec::as_slice));
    values.into_iter().flatten().filter_map(Value::as_str).collect()
}

pub(super) fn entries(value: Option<&Value>) -> impl Iterator<Item = (&String, &Value)> {
    value.and_then(Value::as_table).into_iter().flatten()
}

impl Project {
    pub(super) fn read(tree: &Tree, folder: &str) -> Result<Self, Error> {
        let pyproject = read_toml(tree, &join(folder, "pyproject.toml"))?;
        let setup_cfg = Ini::parse(&tree.text(&join(folder, "setup.cfg")).unwrap_or_default());
        let in_toml = ["project.name", "tool.poetry.name", "tool.flit.metadata.module"]
            .iter()
            .find_map(|path| at(&pyproject, path)?.as_str());
        let name = in_toml.or(setup_cfg.get("metadata", "name").first().map(String::as_str)).map(str::to_owned);
        let is_dynamic = strings(at(&pyproject, "project.dynamic")).iter().any(|field| field.ends_with("dependencies"));
        let says_more = |script: String| name.is_none() || script.contains("_require");
        let needs_survey = (pyproject.get("project").is_none() || is_dynamic)
            && tree.text(&join(folder, "setup.py")).is_some_and(says_more);
        let (dependencies, groups) = (Vec::new(), BTreeMap::new());
        let mut project =
            Self { folder: folder.to_owned(), pyproject, setup_cfg, name, dependencies, groups, needs_survey };
        let mut lists = project.standard_lists(tree)?;
        lists.extend(project.setup_cfg_lists(tree)?);
        lists.extend(project.poetry_lists(tree)?);
        for (group, needs) in lists {
            match group.as_str() {
                "" => project.dependencies.extend(needs),
                group => project.groups.entry(canonical(group)).or_default().extend(needs),
            }
        }
        project.follow_uv_sources(tree)?;
        Ok(project)
    }

    /// Whether it has neither a name nor any need.
    pub(super) fn is_empty(&self) -> bool {
        let has_needs = !self.dependencies.is_empty() || self.groups.values().any(|needs| !needs.is_empty());
        self.name.is_none() && !self.needs_survey && !has_needs
    }

    pub(super) fn text(&self, path: &str) -> Option<&str> {
        at(&self.pyproject, path)?.as_str()
    }

    pub(super) fn list(&self, path: &str) -> Vec<&str> {
        strings(at(&self.pyproject, path))
    }

    fn parse(&self, tree: &Tree, file: &str, lines: Vec<&str>) -> Result<Vec<Need>, Error> {
        let (mut files, file) = (RequirementFiles::default(), join(&self.folder, file));
        let mut needs = Vec::new();
        for line in lines {
            let line = ["/${PROJECT_ROOT}", "{root:uri}"]
                .iter()
                .fold(line.to_owned(), |line, root| line.replace(root, "file:."));
            needs.extend(files.read_line(tree, &self.folder, &file, &line)?);
        }
        Ok(needs)
    }

    /// Each list with the name of its group, which is `""` for the project's own dependencies.
    fn standard_lists(&self, tree: &Tree) -> Result<Vec<(String, Vec<Need>)>, Error> {
        let table = |path| entries(at(&self.pyproject, path));
        let mut lists = vec![
            ("", self.list("project.dependencies")),
            ("", self.list("tool.flit.metadata.requires")),
            ("dev", self.list("tool.uv.dev-dependencies")),
            ("dev", self.list("tool.rye.dev-dependencies")),
            ("dev", self.list("tool.hatch.envs.default.dependencies")),
            ("test", self.list("tool.hatch.envs.test.dependencies")),
            ("test", self.list("tool.hatch.envs.hatch-test.extra-dependencies")),
        ];
        for path in ["project.optional-dependencies", "tool.pdm.dev-dependencies", "tool.flit.metadata.requires-extra"]
        {
            lists.extend(table(path).map(|(name, list)| (name.as_str(), strings(Some(list)))));
        }
        lists.extend(table("dependency-groups").map(|(name, _)| (name.as_str(), self.dependency_group(name, 0))));
        let mut parsed = Vec::new();
        for (group, lines) in lists {
            // A list that tests do not use must not stop them.
            let needs = self.parse(tree, "pyproject.toml", lines);
            parsed.push((group.to_owned(), if group.is_empty() { needs? } else { needs.unwrap_or_default() }));
        }
        let own = at(&self.pyproject, "tool.setuptools.dynamic.dependencies").map(|source| ("", source));
        let optional =
            table("tool.setuptools.dynamic.optional-dependencies").map(|(name, source)| (name.as_str(), source));
        for (group, source) in own.into_iter().chain(optional) {
            let lines: Vec<String> = strings(source.get("file")).iter().map(|file| format!("-r {file}")).collect();
            parsed.push((
                group.to_owned(),
                self.parse(tree, "pyproject.toml", lines.iter().map(String::as_str).collect())?,
            ));
        }
        Ok(parsed)
    }

    fn dependency_group(&self, name: &str, depth: usize) -> Vec<&str> {
        let group = entries(self.pyproject.get("dependency-groups")).find(|(key, _)| canonical(key) == canonical(name));
        let items = group.and_then(|(_, items)| items.as_array()).filter(|_| depth < MOST_NESTED_GROUPS);
        let mut lines = Vec::new();
        for item in items.into_iter().flatten() {
            match item.get("include-group").and_then(Value::as_str) {
                Some(included) => lines.extend(self.dependency_group(included, depth + 1)),
                None => lines.extend(item.as_str()),
            }
            lines.sort_unstable();
            lines.dedup();
        }
        lines
    }

    fn setup_cfg_lists(&self, tree: &Tree) -> Result<Vec<(String, Vec<Need>)>, Error> {
        let own = [("", "install_requires"), ("test", "tests_require")]
            .map(|(group, key)| (group, self.setup_cfg.get("options", key)));
        let extras =
            self.setup_cfg.section("options.extras_require").map(|(name, lines)| (name.as_str(), lines.as_slice()));
        let mut lists = Vec::new();
        for (group, lines) in own.into_iter().chain(extras) {
            let lines: Vec<String> = lines
                .iter()
                .filter(|line| !line.starts_with('%'))
                .map(|line| line.replacen("file: ", "-r ", 1))
                .collect();
            lists.push((group.to_owned(), self.parse(tree, "setup.cfg", lines.iter().map(String::as_str).collect())?));
        }
        Ok(lists)
    }

    fn poetry_lists(&self, tree: &Tree) -> Result<Vec<(String, Vec<Need>)>, Error> {
        let all = |table| poetry::needs(&self.folder, table).into_iter().map(|(need, _)| need).collect();
        let own = poetry::needs(&self.folder, at(&self.pyproject, "tool.poetry.dependencies"));
        let pipfile = read_toml(tree, &join(&self.folder, "Pipfile"))?;
        let mut lists = vec![
            (String::new(), own.iter().filter(|(_, optional)| !optional).map(|(need, _)| need.clone()).collect()),
            ("dev".to_owned(), all(at(&self.pyproject, "tool.poetry.dev-dependencies"))),
            (String::new(), all(pipfile.get("packages"))),
            ("dev".to_owned(), all(pipfile.get("dev-packages"))),
        ];
        for (name, group) in entries(at(&self.pyproject, "tool.poetry.group")) {
            lists.push((name.clone(), all(group.get("dependencies"))));
        }
        for (extra, members) in entries(at(&self.pyproject, "tool.poetry.extras")) {
            let members: Vec<String> = strings(Some(members)).into_iter().map(canonical).collect();
            let is_member = |need: &&Need| matches!(need, Need::Package(package) if members.contains(&package.name));
            lists.push((extra.clone(), own.iter().map(|(need, _)| need).filter(is_member).cloned().collect()));
        }
        Ok(lists)
    }

    /// uv says apart from a requirement that it is a member of the workspace, a path or a repository.
    fn follow_uv_sources(&mut self, tree: &Tree) -> Result<(), Error> {
        let mut sources = BTreeMap::new();
        for folder in upwards(&self.folder) {
            let pyproject = if folder == self.folder {
                self.pyproject.clone()
            } else {
                read_toml(tree, &join(folder, "pyproject.toml"))?
            };
            for (name, source) in entries(at(&pyproject, "tool.uv.sources")) {
                sources.entry(canonical(name)).or_insert((folder, source.clone()));
            }
        }
        for need in self.dependencies.iter_mut().chain(self.groups.values_mut().flatten()) {
            let Need::Package(package) = need else { continue };
            let Some((folder, source)) = sources.get(&package.name) else { continue };
            let by_path = source.get("path").and_then(Value::as_str).and_then(|path| resolve(folder, path));
            match by_path.or_else(|| source.get("workspace").and_then(|_| member(tree, package))) {
                Some(path) => *need = Need::Local { path, extras: package.extras.clone() },
                None => package.version = poetry::address(source).unwrap_or(package.version.clone()),
            }
        }
        Ok(())
    }
}

fn member(tree: &Tree, package: &Requirement) -> Option<String> {
    let manifests = tree.iter().map(|(path, _)| path).filter(|path| path.file_name() == "pyproject.toml");
    let is_it = |path: &&fixseal_project::RelPath| {
        let name = read_toml(tree, path.as_str())
            .ok()
            .and_then(|manifest| at(&manifest, "project.name")?.as_str().map(canonical));
        name.as_ref() == Some(&package.name)
    };
    let found = manifests.filter(is_it).min_by_key(|path| path.as_str().len())?;
    Some(folder_of(found.as_str()).to_owned())
}
